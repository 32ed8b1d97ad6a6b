"""Decide which language a text's phrases are in: "hier" is yesterday in French, and "here" in German."""

from collections.abc import Iterable

from stilltrue.text.english import STOP_WORDS
from stilltrue.text.languages import stop_words
from stilltrue.text.periods.foreign.lexicon import load_lexicon
from stilltrue.text.periods.foreign.linking_words import LANGUAGES, linking_words
from stilltrue.text.periods.foreign.locale_data import MONTH_NAMES, WEEKDAY_NAMES
from stilltrue.text.periods.foreign.phrases import Phrase, find_phrases
from stilltrue.text.periods.foreign.words import Word, split_text, translate_words
from stilltrue.text.periods.grammar import GRAMMAR

_NAMES = MONTH_NAMES + WEEKDAY_NAMES
# A shorter word, such as "hoy" or "van", is often a name or a word of another language.
_MIN_TELLING_LETTERS = 4
# Related languages share stop words, so another language may have a few more by chance.
_MAX_RIVAL_LEAD = 2


def find_foreign_phrases(text: str, languages: list[str], *, certain: bool) -> list[Phrase]:
    """Return the phrases in the language that fits best. With `certain`, the text is known to be a period."""
    words = split_text(text)
    readings = (_read(text, words, language, certain) for language in languages)
    return max(readings, key=lambda reading: reading[0])[1]


def _read(text: str, words: list[Word], language: str, certain: bool) -> tuple[tuple[int, int], list[Phrase]]:
    """Return how well the language fits, and the phrases that can be trusted."""
    phrases = list(find_phrases(translate_words(text, words, load_lexicon(language)), language))
    if not phrases:
        return (0, 0), []
    inside = [word for phrase in phrases for word in phrase.words]
    others = {word.text for word in words if not any(part.start <= word.start < part.end for part in inside)}
    links = {word.text for word in inside} & linking_words(language).keys()
    support = _count_known(others, stop_words(language)) + len(links)
    english = _count_known(others | links, STOP_WORDS)
    rival = max(_count_known(others | _homographs(inside, other), stop_words(other)) for other in LANGUAGES)
    has_evidence = support > len(links) or any(len(link) >= _MIN_TELLING_LETTERS for link in links)
    if rival > support + _MAX_RIVAL_LEAD:
        return (0, 0), []
    if not (has_evidence and support > english and support >= rival):
        phrases = [phrase for phrase in phrases if support >= english and _is_unmistakable(phrase, certain)]
    score = support + len(inside), sum(word.end - word.start for word in inside)
    return score if phrases else (0, 0), phrases


def _count_known(words: set[str], known: frozenset[str]) -> int:
    # Most lists of stop words have every Latin letter.
    return sum(len(word) > 1 or not word.isascii() for word in words & known)


def _homographs(words: Iterable[Word], language: str) -> set[str]:
    """Return the words that are common in the language with another meaning."""
    common = (word.text for word in words if word.text in stop_words(language))
    return {text for text in common if not load_lexicon(language).phrases.get((text,))}


def _is_unmistakable(phrase: Phrase, certain: bool) -> bool:
    """Return whether the phrase shows its language by itself, as it must among keywords."""
    # "Rio de Janeiro" and "Cinco de Mayo" are English too.
    words = [w for w in phrase.words if w.english != "of" and not (w.english.isdigit() and w.text.isalpha())]
    texts = [text for word in words for text in word.text.split()]
    foreign = [
        text for text in texts if text not in STOP_WORDS and text not in GRAMMAR.vocabulary and text[0].isalpha()
    ]
    if not foreign or not "".join(foreign).isascii() or any(word.ending for word in words):
        return bool(foreign)
    if len(texts) == 1:
        return words[0].english not in _NAMES and (certain or _is_telling(words[0]))
    if len(texts) > 2 or len(foreign[0]) > _MIN_TELLING_LETTERS:
        return True
    if any(word.english in _NAMES for word in words):  # "im Mai" and "bis September", but not "Mars 2020"
        return texts[0] in foreign and words[0].english not in _NAMES
    return len(foreign[0]) == _MIN_TELLING_LETTERS or not texts[-1][0].isdigit()  # "seit 2024", but not "PO 2024"


def _is_telling(word: Word) -> bool:
    is_name = word.is_capitalized and word.start > 0
    is_homograph = any(_homographs([word], language) for language in LANGUAGES)
    return len(word.text) >= _MIN_TELLING_LETTERS and not (is_name or is_homograph)
