"""Where a query's words are in a text."""

import re

from stilltrue.search.prefix_completion import LEAST_LETTERS, UNFINISHED
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import fold, run_length, stem, words

_WORD = re.compile(r"[^\W_]+(?:\+\+|#)?|\S")


def highlights(query: str, text: str) -> list[tuple[int, int]]:
    asked = {stem(word) for word in words(query) if word not in STOP_WORDS}
    last = UNFINISHED.search(query)
    start = fold(last[1]) if last and len(last[1]) >= LEAST_LETTERS and fold(last[1]) not in STOP_WORDS else None
    spans = []
    for match in _WORD.finditer(text):
        parts = words(match[0])
        if any(map(run_length, parts)):
            letters = enumerate(match[0], match.start())
            spans += [(at, at + 1) for at, letter in letters if asked.intersection(words(letter))]
        elif asked.intersection(map(stem, parts)) or (start and fold(match[0]).startswith(start)):
            spans.append(match.span())
    return spans
