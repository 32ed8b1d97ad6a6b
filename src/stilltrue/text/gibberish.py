"""Recognise strings that no language would write, as a font without a Unicode map and failed OCR give."""

import re
import unicodedata

import regex

from stilltrue.text.dictionary import is_english_word

_NO_CHARACTER = regex.compile(r"[\p{Co}\ufffd\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LATIN_WORD = regex.compile(r"\p{Latin}{4,}")
_PLAIN_WORD = re.compile("[A-Za-z][a-z]{3,}|[A-Z]{4,}")
_VOWEL = re.compile("[aeiouyæøœıə]")
# Without the marks that rule a page or belong to a number.
_SYMBOL = re.compile(r"""[!"#$%&'()*+;<>?@\[\\\]^`{}~]""")
# The vowels of European languages are over 33% of their letters. In a shifted or shuffled alphabet, about 20% are.
_MIN_VOWEL_SHARE = 0.26
_MAX_SYMBOL_SHARE = 0.3
_ENOUGH_TO_JUDGE = 40


def has_lost_characters(text: str) -> bool:
    """Whether over a quarter of the codes stand for no character. One alone is a bullet or an icon."""
    return not text.isprintable() and len(_NO_CHARACTER.findall(text)) > max(len(text) / 4, 1)


def without_lost_characters(text: str) -> str:
    return text if text.isprintable() else _NO_CHARACTER.sub("", text)


def is_gibberish(text: str, least: int = _ENOUGH_TO_JUDGE) -> bool:
    """Judge by the shares of symbols and of vowels, where there are `least` characters to count."""
    size, symbols = len("".join(text.split())), _SYMBOL.findall(text)
    is_symbols = size >= least and len(symbols) > _MAX_SYMBOL_SHARE * size and len(set(symbols)) > least / 5
    letters = "".join(_LATIN_WORD.findall(text))
    vowels = len(_VOWEL.findall(unicodedata.normalize("NFD", letters.lower())))
    lacks_vowels = len(letters) >= max(least, size / 3) and vowels < _MIN_VOWEL_SHARE * len(letters)
    # Source code and abbreviations can look the same, but have words among them.
    return (is_symbols or lacks_vowels) and sum(
        map(len, filter(is_english_word, _PLAIN_WORD.findall(text)))
    ) < size / 10
