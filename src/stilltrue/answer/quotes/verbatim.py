"""Finds a source's own words for a fact, since only those may be put in quotation marks."""

import re

from stilltrue.text.terms import fold_text

_WORD = re.compile(r"\w+(?:['’]\w+)?")


def find_verbatim_quote(sentence: str, value: str | None, source: str) -> str:
    """Return the part of `source` that corresponds to a fact's `sentence`.

    A fact's sentence is rewritten to stand alone, so "I live in Leeds and work at Acme" gives "I work at Acme." The
    source has only "work at Acme". Quoting its whole sentence would be wrong, since another value in it may have been
    replaced.
    """
    if sentence in source:
        return sentence
    fact_words, source_words = [fold_text(word) for word in _WORD.findall(sentence)], list(_WORD.finditer(source))
    folded = [fold_text(match[0]) for match in source_words]
    wanted = {fold_text(word) for word in _WORD.findall(value or "")}
    best, lengths = (False, 0, 0), dict[int, int]()
    for end, word in enumerate(folded):
        # For each place in the sentence, the length of the common run of words that ends there and here.
        lengths = {at: lengths.get(at - 1, 0) + 1 for at, fact_word in enumerate(fact_words) if fact_word == word}
        if length := max(lengths.values(), default=0):
            best = max(best, (wanted.issubset(folded[end - length + 1 : end + 1]), length, end))
    _, length, end = best
    if not length:
        return source
    start, stop = source_words[end - length + 1].start(), source_words[end].end()
    # A sign belongs to its value, and a full stop to its sentence.
    before = re.search(r"[^\w\s,;:(]{0,2}$", source[max(start - 2, 0) : start])
    after = re.match(r"[%+#.!]*", source[stop:])
    return source[start - len(before[0] if before else "") : stop + len(after[0] if after else "")]
