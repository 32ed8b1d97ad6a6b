"""Split a chunk into parts that can be erased separately, and recognise an erased part in another layout."""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate, pairwise

from stilltrue.documents import FETCHED_KIND, PLACE_KIND, SCREEN_KIND
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import split_words

INDIVISIBLE_DOCUMENT_KINDS = ("row", "event", "bookmark", "visit", FETCHED_KIND, PLACE_KIND)
"""The kinds of document that are a single entry, whose lines mean nothing apart."""

_LINE_BREAK = re.compile(r"(\w*)\n\s*+(?=\S)")
_ENDS_A_SENTENCE = re.compile(r"[.!?…。！？][\"'”’)]*\s*\Z|\n\s*\n\s*\Z")
_FULL_STOP = re.compile(r"[.!?…。！？][\"'”’)]*[\s>]*\Z")
_QUOTED_BREAK = re.compile(r"\n[\s>]*+|:\s++(?=[\"“])")
_MAX_LINES = 12
_DECORATION = re.compile(
    # A list's number, a checkbox, and what a mail program puts before a subject.
    r"\A[\s>*+•-]*+(?:\d{1,3}[.)]\s+)?(?:\[.\]|(?:TODO|DOING|DONE)\b|x \d{4}-\d\d-\d\d|(?i:(?:subject|re|fwd?): *)+)?"
    # What task apps add to a ticked line, and a link's address in a plain-text mail.
    r"|[✅❌] ?\d{4}-\d\d-\d\d|@done(?:\([^()\n]*\))?|\[\w+:: [^][\n]*\]|\((?i:done)\)|\^[\w-]+\s*\Z"
    r"|<(?:https?|mailto):[^<>\s]*>"
)
_DISTINCTIVE_LETTERS = 16


def split_erasable_parts(text: str, kind: str) -> list[str]:
    """Split into sentences, or a screen into lines. Joining the parts gives back the text."""
    if kind in INDIVISIBLE_DOCUMENT_KINDS:
        return [text]
    if kind == SCREEN_KIND:
        return text.splitlines(keepends=True)
    starts = set()
    for start, end in sentence_spans(text):
        starts.add(start)
        if _FULL_STOP.search(text, start, end):
            continue
        # Long lines that lead to no full stop are list items, and not one wrapped sentence.
        for match in _LINE_BREAK.finditer(text, start, end):
            if text[match.end()].isupper() and match[1] and match[1].lower() not in STOP_WORDS:
                starts.add(match.end())
    return [text[start:end] for start, end in pairwise([*sorted(starts), len(text)])]


def remove_parts(parts: list[str], removed: Collection[int]) -> str:
    """Join the parts that remain. Where a part is removed, keep the wider of the gaps on its two sides."""
    text = ""
    for index, part in enumerate(parts):
        gap = part[len(part.rstrip()) :]
        if index not in removed:
            text += part
        elif gap.count("\n") > text[len(text.rstrip()) :].count("\n"):
            text = text.rstrip() + gap
    return text.strip()


def join_excerpt(parts: list[str], chosen: Collection[int]) -> str:
    return " … ".join(parts[index].strip() for index in sorted(chosen))


def possible_sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield every span that could be one sentence, since a copy can be wrapped at any width."""
    run_start = 0
    for start, end in sentence_spans(text):
        yield start, end
        lines = text[start:end].splitlines(keepends=True)
        if len(lines) > 1:
            yield from pairwise(accumulate(map(len, lines), initial=start))
        if end == len(text) or _ENDS_A_SENTENCE.search(text, start, end):
            if run_start < start:
                yield run_start, end
            run_start = end


def possible_quoted_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield further possible sentences for a mail: any run of lines up to a full stop, and quoted text."""
    edges = [0, *(match.end() for match in _QUOTED_BREAK.finditer(text)), len(text)]
    edges = sorted({*edges, *(start for start, _ in sentence_spans(text))})
    for first, start in enumerate(edges):
        for end in edges[first + 1 : first + 1 + _MAX_LINES]:
            yield start, end
            if _FULL_STOP.search(text, start, end):
                break


def normalize_sentence(sentence: str) -> str:
    """Reduce a sentence to its words, which stay the same whether it is quoted, ticked or in bold."""
    return " ".join(word for word in split_words(_DECORATION.sub("", sentence)) if word[0].isalnum())


def is_distinctive(normalized: str) -> bool:
    """Return whether the same wording elsewhere is more likely a copy than a coincidence."""
    return len(normalized) >= _DISTINCTIVE_LETTERS or (" " in normalized and bool(re.search(r"\d{3}", normalized)))
