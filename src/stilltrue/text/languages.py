"""Tell a text's language by its script and its stop words.

A trained identifier such as py3langid is better on short text, but takes 0.7 s and 100 MB to load.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from stilltrue.text.english import STOP_WORDS

ENGLISH = "en"

# Addresses and code are in no language.
_NOT_PROSE = re.compile(r"\S*(?:[/@=_\\{}]|\w\.\w)\S*")
# Indic scripts' vowel signs are not letters to `re`.
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0963\u0981-\u0dff])+")
# Greek begins here, and the Latin letters of Vietnamese lie further on.
_NOT_LATIN = re.compile(r"[\u0370-\u1dff\u1f00-\u1fff\u3040-\ud7ff\uf900-\ufdff]")
# The start of a text tells as much as all of it.
_MAX_CHARACTERS = 1000
# In prose, over a third of the words are stop words. In a list, a few may be so by chance.
_MIN_STOP_WORDS, _MIN_STOP_WORD_SHARE = 2, 0.12
_MIN_SCRIPT_SHARE = 0.25
# Their lists are short or mostly other languages' words, and they are seldom the right guess.
_RARE_LANGUAGES = frozenset("af br eo ga gl ha ku la ms so st sw tl yo zu".split())


def stop_words(language: str) -> frozenset[str]:
    """Return the commonest words of a language, in lower case. They include some nouns and verbs."""
    return _stop_word_lists().get(language, frozenset())


def detect_language(text: str) -> str | None:
    """Return the ISO 639-1 code of the text's language, or `None` if the text does not show it."""
    words = lower_case_words(text)
    counts: Counter[str] = Counter()
    weights: dict[str, float] = {}
    for word in set(words):
        languages = _languages_by_word().get(word, ())
        counts.update(languages)
        for language in languages:
            weights[language] = weights.get(language, 0) + len(languages) ** -0.5
    if not weights:
        return None
    best = max(sorted(weights), key=lambda language: (weights[language], language == ENGLISH))
    if best == ENGLISH or _is_in_another_script(words):
        return best
    # Accents in lower-case words count too, since Finnish or Turkish has endings where others have stop words.
    signs = {word for word in words if word in stop_words(best) and word not in _stop_word_lists()[ENGLISH]}
    signs |= {word for word in _WORD.findall(text[:_MAX_CHARACTERS]) if word.islower() and not word.isascii()}
    is_clear = len(signs) >= max(_MIN_STOP_WORDS, _MIN_STOP_WORD_SHARE * len(set(words)))
    return best if is_clear else None


def is_foreign(text: str) -> bool:
    """Return whether the text is clearly in a language other than English."""
    return (not text.isascii() and _is_in_another_script(lower_case_words(text))) or detect_language(text) not in (
        None,
        ENGLISH,
    )


def has_stop_word_of(languages: Iterable[str], text: str) -> bool:
    """Return whether the text has a stop word of one of these languages that English lacks."""
    words = {word for word in lower_case_words(text) if len(word) > 2} - stop_words(ENGLISH)
    return any(not words.isdisjoint(stop_words(language)) for language in languages)


def lower_case_words(text: str) -> list[str]:
    prose = " ".join(token for token in text[:_MAX_CHARACTERS].split() if not _NOT_PROSE.fullmatch(token[:100]))
    return _WORD.findall(prose.replace("İ", "i").lower())


def _is_in_another_script(words: list[str]) -> bool:
    letters = "".join(words)
    return len(_NOT_LATIN.findall(letters)) > _MIN_SCRIPT_SHARE * len(letters)


@cache
def _stop_word_lists() -> dict[str, frozenset[str]]:
    import stopwordsiso

    return {code: frozenset(stopwordsiso.stopwords(code)) for code in stopwordsiso.langs() - _RARE_LANGUAGES}


@cache
def _languages_by_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, words in (_stop_word_lists() | {ENGLISH: STOP_WORDS}).items():
        for word in words:
            if len(word) > 1 or not word.isascii():
                languages.setdefault(word, []).append(language)
    return languages
