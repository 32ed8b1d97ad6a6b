"""Find a query's words in a text, for highlighting."""

import re

from stilltrue.search.prefix_completion import MIN_PREFIX_LENGTH, TRAILING_PREFIX_PATTERN
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import fold_text, script_ngram_size, split_words, stem

_WORD = re.compile(r"[^\W_]+(?:\+\+|#)?|\S")


def highlight_spans(query: str, text: str) -> list[tuple[int, int]]:
    query_terms = {stem(word) for word in split_words(query) if word not in STOP_WORDS}
    last = TRAILING_PREFIX_PATTERN.search(query)
    prefix = fold_text(last[1]) if last and len(last[1]) >= MIN_PREFIX_LENGTH else None
    if prefix in STOP_WORDS:
        prefix = None
    spans = []
    for match in _WORD.finditer(text):
        parts = split_words(match[0])
        if any(map(script_ngram_size, parts)):
            letters = enumerate(match[0], match.start())
            spans += [(at, at + 1) for at, letter in letters if query_terms.intersection(split_words(letter))]
        elif query_terms.intersection(map(stem, parts)) or (prefix and fold_text(match[0]).startswith(prefix)):
            spans.append(match.span())
    return spans
