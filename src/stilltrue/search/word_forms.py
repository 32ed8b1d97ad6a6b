"""Find the other forms under which a query's word may be indexed: inflected, split into words, or misread by OCR.

The index stems every word as English. Other languages are stemmed when searching, so a passage is found even if it is
too short to show its language.
"""

import re
from collections.abc import Iterator
from typing import Any

import Stemmer

from stilltrue.store.database import Transaction
from stilltrue.store.index import keywords
from stilltrue.text.terms import fold_text, stem

_MIN_STEM_LENGTH = 3
# The index has lost its accents, without which a stemmer misses some endings. This short an ending is taken on trust.
_SHORT_ENDING = 2
# The English stemmer may have cut one of these off, as it does from "compramos".
_ENGLISH_ENDINGS = ("", "s", "e", "es")
_MAX_TERMS_READ, _MAX_INFLECTIONS = 300, 40
# Arabic writes its article and some prepositions onto the front of a word.
_PREFIXES = {"ar": ("ال", "و", "ب", "ل", "وال", "بال", "كال", "فال", "لل")}
# Snowball has no stemmer for these, and that of a close language takes off most of their endings.
_RELATED_LANGUAGES = {"uk": "ru", "bg": "ru", "sk": "cs", "hr": "sr", "sl": "sr"}

# Shapes that OCR mistakes for each other. A figure is never taken for another, since that is another number.
_CONFUSIONS = (("rn", "m"), ("cl", "d"), ("vv", "w"), ("l", "i"), ("l", "1"), ("i", "1"), ("o", "0"), ("s", "5"))
_MIN_MISREAD_LENGTH, _MAX_MISREAD_LENGTH = 5, 40


def inflections(tx: Transaction, word: str, language: str) -> set[str]:
    """Return the indexed terms that have the same stem as the word in this language."""
    if not (word.isalpha() or not word.isascii()) or (stemmer := _new_stemmer(language)) is None:
        return set()
    root = fold_text(stemmer.stemWord(word))
    if len(root) < _MIN_STEM_LENGTH:
        return set()
    found = [
        term
        for prefix in ("", *_PREFIXES.get(language, ()))
        for term in keywords.terms_with_prefix(tx, prefix + root, _MAX_TERMS_READ)
        if (len(root) > _MIN_STEM_LENGTH and len(term) - len(prefix + root) <= _SHORT_ENDING)
        or any(fold_text(stemmer.stemWord(term + ending)) == root for ending in _ENGLISH_ENDINGS)
    ]
    return set(sorted(found, key=len)[:_MAX_INFLECTIONS])


def misreadings(word: str) -> set[str]:
    """Return the terms that OCR would give for the word with one of its usual mistakes."""
    folded = fold_text(word)
    if folded.isdigit() or not _MIN_MISREAD_LENGTH <= len(folded) <= _MAX_MISREAD_LENGTH:
        return set()
    return {stem(misread) for pair in _CONFUSIONS for order in (pair, pair[::-1]) for misread in _swap(folded, *order)}


def _swap(word: str, old: str, new: str) -> Iterator[str]:
    """Replace each occurrence alone, and then all of them."""
    if old in word:
        yield from (word[: match.start()] + new + word[match.end() :] for match in re.finditer(old, word))
        yield word.replace(old, new)


def _new_stemmer(language: str) -> Any:
    """A stemmer cannot be shared between threads, and is quick to make."""
    try:
        return Stemmer.Stemmer(_RELATED_LANGUAGES.get(language, language), 0)
    except KeyError:  # Snowball has none for this language.
        return None
