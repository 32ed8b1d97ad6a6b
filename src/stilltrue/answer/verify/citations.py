"""Splits a model's stream into sentences, and parses their citations in whatever form the model wrote them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from stilltrue.documents import sanitize_text
from stilltrue.ids import Id
from stilltrue.text.sentences import sentence_spans

# The digits are possessive, or a long number would be tried as every possible list of shorter ones.
_ID = r"(?:chunk|fact|web|query)\\?[_ -]?\d++"
_OPEN, _CLOSE = r"[\[(【]{1,3}", r"[\])】]{1,3}"
_NAMED = (
    rf"{_OPEN}\s?(?:(?:sources?|see|id):? )?\"?{_ID}\"?"
    rf"(?:(?:[,;]| and|\],? ?\[)? ?\"?(?:{_ID}|\d++)\"?){{0,30}}\s?{_CLOSE}|\b(?:chunk|fact|web|query)\\?_\d+\b"
)
# Anything else that looks like a citation is removed too, except in code.
_CITATION = re.compile(rf"{_NAMED}|\[\[[^\[\]\n]{{0,80}}\]\]|(?<!\S)\[\^?\d{{1,3}}\]|【[^】]{{0,80}}】", re.IGNORECASE)
_IN_CODE = re.compile(_NAMED, re.IGNORECASE)
_MAY_END = re.compile(r"[.!?…。！？।\n]")
_GERMAN_DAY = re.compile(r"\b(?:am|den|dem|der|vom|zum|bis) \d\d?\. $")
# A sentence is over once this much of the next has come, and is no citation.
_LOOKAHEAD = 14
_LONGEST_SENTENCE = 1200


class ParsedCitations(NamedTuple):
    text: str
    """The sentence with only the known citations, each written as `[[id]]`."""
    ids: list[Id]
    has_unknown: bool
    unsourced: str
    """The words whose only citation was unknown."""


def normalize(sentence: str, is_known: Callable[[Id], bool], *, is_code: bool = False) -> ParsedCitations:
    cited: list[Id] = []
    has_unknown = False

    # Control characters serve as temporary markers. A sanitised sentence has none of its own.
    def mark(match: re.Match[str]) -> str:
        nonlocal has_unknown
        found = re.findall(r"(chunk|fact|web|query)\\?[_ -]?0*(\d+)", match[0].lower())
        names = [Id(kind, int(number)) for kind, number in found]
        if not names and sentence[: match.start()].count("`") % 2:
            return match[0]
        has_unknown = has_unknown or not (names and all(map(is_known, names)))
        fresh = [name for name in dict.fromkeys(names) if is_known(name) and name not in cited]
        cited.extend(fresh)
        return "".join(f"\0{name}\1" for name in fresh) or ("\3" if any(map(is_known, names)) else "\2")

    marked = (_IN_CODE if is_code else _CITATION).sub(mark, sentence)
    unsourced = " ".join(re.findall(r"(?:^|(?<=[\x01-\x03]))([^\x00-\x03]*)\x02(?![\s,\x02]*[\x00\x03])", marked))
    text = re.sub(r"[ \t]*[\x02\x03]", "", marked)
    while not is_code and "`" not in text and re.search(r"\[\[[^\[\]]*\]\]", text):  # Taking one out can close another.
        text = re.sub(r"\[\[([^\[\]]*)\]\]", r"\1", text)
    text = re.sub(r"\[*[ \t]*\x00", " [[", text).replace("\1", "]]")
    return ParsedCitations(re.sub(r"(?<=\]\]),(?= \[\[|[.!?]|$)", "", text).strip(), cited, has_unknown, unsourced)


def strip(sentence: str) -> str:
    return re.sub(r" ?\[\[\w+\]\]", "", sentence)


class SentenceSplitter:
    """Splits streamed text into sentences. A citation after a full stop belongs to the sentence before it."""

    def __init__(self) -> None:
        self._pending = ""

    def feed(self, fragment: str) -> Iterator[str]:
        """Yield each sentence that is now complete, with its trailing space."""
        self._pending += fragment
        if _MAY_END.search(self._pending[-len(fragment) - 120 :]):
            yield from self._split(is_last=False)
        if len(self._pending) > _LONGEST_SENTENCE:
            yield from self._split(is_last=True)
        if len(self._pending) > _LONGEST_SENTENCE:
            yield self.take_remainder()

    def finish(self) -> Iterator[str]:
        yield from self._split(is_last=True)

    def take_remainder(self) -> str:
        rest, self._pending = sanitize_text(self._pending), ""
        return rest

    def _split(self, is_last: bool) -> Iterator[str]:
        text = self._pending
        masked = _CITATION.sub(lambda match: " " * len(match[0]), text)
        opened = max(masked.rfind(mark, -200) for mark in "[(【")
        if not is_last and opened >= 0 and not re.search(r"[\])】]\W*\w", masked[opened:]):
            masked = masked[:opened].rstrip("[(")
        ends = {end for _, end in sentence_spans(masked) if not _GERMAN_DAY.search(masked[max(end - 9, 0) : end])}
        start = 0
        for end in sorted(ends | {match.end() for match in re.finditer(r"\n\s*", masked)}):
            if len(masked[end:].strip()) >= (1 if is_last else _LOOKAHEAD) and masked[start:end].strip():
                self._pending = text[end:]
                yield sanitize_text(text[start:end])
                start = end
