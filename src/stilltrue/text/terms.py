"""Turn text into index terms, the same way for chunks and for queries."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

import Stemmer

from stilltrue.text.english import IRREGULAR_FORMS, STOP_WORDS

# "C++" and "C#" are words of their own. "won't" is not "won".
_ASCII_WORD = re.compile(r"[a-z]\+\+(?![a-z0-9])|[a-z]#(?![a-z0-9])|[a-z0-9]+")
_WILL_NOT = re.compile(r"\bwon['’]t\b")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0655\u00ad\u200b-\u200d\ufe0f]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ð": "d", "þ": "th"})
_IDEOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
_ALPHABETIC = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_SCRIPTS = _IDEOGRAPHIC + _ALPHABETIC
"""The scripts in which no space marks the end of a word, as a character class of the `regex` package."""
_LONGEST_TERM = 128

_STEMMER = Stemmer.Stemmer("english", 0)
_STEMMER_LOCK = threading.Lock()


@cache
def _patterns() -> tuple[Any, Any]:
    """Compile the patterns for non-ASCII text on first use. They need `regex`, for scripts and combining marks."""
    import regex

    word = regex.compile(
        rf"[a-z](?:\+\+|#)(?![a-z0-9])|[[{UNSPACED_SCRIPTS}]&&\p{{L}}]\p{{M}}*|\p{{Extended_Pictographic}}"
        rf"|[[\p{{L}}\p{{N}}\p{{M}}]--[[{UNSPACED_SCRIPTS}]&&\p{{L}}]]+",
        regex.V1,
    )
    return word, regex.compile(rf"([{_IDEOGRAPHIC}])|[{_ALPHABETIC}]")


def fold_text(text: str) -> str:
    """Remove case, accents and variant forms, so that "Straße" and "STRASSE" are equal."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_LETTERS).replace("’", "'")


def split_words(text: str) -> list[str]:
    """Split into folded words. In a script without spaces each character is a word, and queries match runs of them."""
    folded = _WILL_NOT.sub("will not", fold_text(text))
    found: list[str] = (_ASCII_WORD if folded.isascii() else _patterns()[0]).findall(folded)
    return found


def script_ngram_size(word: str) -> int:
    """Return how many characters of this word's script make a useful unit, or 0 if the script has spaces."""
    match = None if word.isascii() else _patterns()[1].match(word)
    return 0 if not match else 2 if match[1] else 3


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()) or len(word) > _LONGEST_TERM:
        return word[:_LONGEST_TERM]
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(IRREGULAR_FORMS.get(word, word)))


def stemmed_words(text: str) -> list[str]:
    return list(map(stem, split_words(text)))


def content_terms(text: str | None) -> set[str]:
    """Return the stems of the words that are not stop words."""
    return {stem(word) for word in split_words(text or "") if word not in STOP_WORDS}
