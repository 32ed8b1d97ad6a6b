"""Split text into sentences."""

import re

_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof st jr sr vs etc e.g i.e cf no fig approx ca c inc ltd co corp dept vol p pp al mt gen rev "
    "jan feb mar apr jun jul aug sep sept oct nov dec a.m p.m u.s u.k".split()
)
_BREAK = re.compile(r"""(?<![.!?…])[.!?…]++["'”’)\]*_]*+\s++|[。！？।]++[」』”）]*+\s*+|\n\s*+""")
_ITEM = re.compile(r"[-*+•|>]\s|\d{1,3}[.)]\s")
_LAST_WORD = re.compile(r"[\w.]*$")
# A line this long that ends without punctuation was wrapped by an editor. A shorter one was meant to end.
_WRAPPED_LINE = 50


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return each sentence's span. Each includes its trailing space, so together they cover the text."""
    spans, start = [], 0
    for match in _BREAK.finditer(text):
        if match.end() < len(text) and match.start() > start and _ends_sentence(text, start, match):
            spans.append((start, match.end()))
            start = match.end()
    return [*spans, (start, len(text))]


def _ends_sentence(text: str, start: int, match: re.Match[str]) -> bool:
    mark, at = match[0], match.start()
    if mark.count("\n") > 1 or ("\n" in mark and _ITEM.match(text, match.end())):
        return True
    if mark[0] == "\n":
        return at < _WRAPPED_LINE or "\n" in text[at - _WRAPPED_LINE : at]
    if mark[0] != ".":
        return True
    last = _LAST_WORD.search(text, max(start, at - 12), at)
    word = last[0] if last else ""
    is_initial = len(word) == 1 and word.isupper() and word != "I"
    is_item_number = word.replace(".", "").isdigit() and at - start == len(word)
    return not (is_initial or is_item_number or word.lower() in _ABBREVIATIONS)
