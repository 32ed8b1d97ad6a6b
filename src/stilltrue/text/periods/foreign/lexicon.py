"""A language's words for dates, and their English."""

import re
import threading
import unicodedata
from collections import defaultdict
from functools import cache, cached_property

import Stemmer

from stilltrue.text.periods.foreign.linking_words import linking_words
from stilltrue.text.periods.foreign.locale_data import (
    LETTERS,
    MONTH_NAMES,
    UNITS,
    WEEKDAY_NAMES,
    locale_data,
    simplifications,
)

Words = tuple[str, ...]

SLAVIC = frozenset({"cs", "pl", "ru", "uk"})
_AGGLUTINATIVE = frozenset({"fi", "hu", "tr"})
# Only these are stemmed. Elsewhere a stem would join "mayo" to "maya", and "pasado" to "pasó", so endings are listed.
_STEMMED = SLAVIC | _AGGLUTINATIVE | {"el"}
_ENDING = re.compile(r"(?<=\w{4})(?:es|[smnr])$")
# Snowball has no Ukrainian. The Russian stemmer does well on it, once these vowels are Russian.
_UKRAINIAN_VOWELS = str.maketrans("іїє", "иие")
_STEMMER_LOCK = threading.Lock()
_STEPS = {-1: "last", 0: "this", 1: "next"}
_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow", 2: "the day after tomorrow"}
# In a shorter word an accent is often the only difference: Swedish "år" is a year, and "är" is a verb.
_MIN_LETTERS_TO_IGNORE_ACCENTS = 5


def normalize(word: str) -> str:
    return unicodedata.normalize("NFC", word).replace("İ", "i").lower()


def _split(phrase: str) -> Words:
    return tuple(LETTERS.findall(normalize(phrase)))


def _strip_accents(word: str) -> str:
    return word if word.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))


class PhraseTable:
    """Phrases and their English. The first entry for a phrase stays, and accents may be left out."""

    def __init__(self) -> None:
        self._exact: dict[Words, str] = {}
        self._unaccented: dict[Words, str] = {}

    def add(self, words: Words, english: str) -> None:
        self._exact.setdefault(words, english)
        self._unaccented.setdefault(tuple(map(_strip_accents, words)), english)

    def get(self, words: Words) -> str:
        loose = tuple(_strip_accents(word) if len(word) >= _MIN_LETTERS_TO_IGNORE_ACCENTS else word for word in words)
        return self._exact.get(words) or self._unaccented.get(loose, "")


class Lexicon:
    """In the English of an entry, a leading "<" says that the word may follow the one that it belongs to."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.phrases, self.units = PhraseTable(), PhraseTable()
        self.endings: dict[str, str] = {}
        self.ago_patterns: set[tuple[Words, Words]] = set()
        """The words before the number and after the unit, as in "för 3 dagar sedan"."""
        self._data = locale_data(language)
        self._stemmer = Stemmer.Stemmer(language.replace("uk", "ru"), 0) if language in _STEMMED else None
        self._forms_by_stem: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._add_linking_words()
        self._add_names()
        for unit in UNITS:
            self._add_unit(unit)
        self._add_relative_phrases()

    def inflected(self, word: str) -> str:
        """Return the English for a form that the data does not list, such as "марте" or "letzter"."""
        # A stem alone joins too much: Turkish "yarın" (tomorrow) and "yarda" (yard) share one.
        kept = None if self.language in _AGGLUTINATIVE else -2
        stems = [self._stem(word), *(_strip_accents(word.removesuffix(ending)) for ending in self.endings)]
        forms = (entry for stem in stems for entry in self._forms_by_stem.get(stem, ()))
        return next((english for form, english in forms if _strip_accents(word).startswith(form[:kept])), "")

    @cached_property
    def numbers(self) -> PhraseTable:
        """The numbers in words, in every gender and case. "One" is "a", since it is also the article."""
        from unicode_rbnf import RbnfEngine

        engine, table = RbnfEngine.for_language(self.language), PhraseTable()
        for kind, form in (("cardinal", "{}"), ("ordinal", "{}th")):
            rulesets = [name for name in engine.rulesets if name.startswith(f"spellout-{kind}")]
            for number in (*range(1, 32), *range(40, 101, 10)) if rulesets else ():
                for text in engine.format_number(number, ruleset_names=rulesets).text_by_ruleset.values():
                    table.add(_split(text), "a" if (english := form.format(number)) == "1" else english)
        return table

    def count(self, words: Words) -> str:
        """Return the figures for a count in words. `dateparser` has some cases that CLDR lacks, such as "třemi"."""
        if (number := self.numbers.get(words) or self.phrases.get(words)) == "a" or number.isdigit():
            return number.replace("a", "1")
        rules = ((old, new) for old, new in simplifications(self.language) if new.isdigit() and "(?" not in old)
        return next((new for old, new in rules if not number and re.fullmatch(old, " ".join(words))), "")

    def means_one(self, unit: str, words: Words) -> bool:
        """Return whether a phrase with no number, such as "неделю назад", means one of the unit."""
        if self.language not in SLAVIC:
            return False
        import regex  # The patterns look behind by varying lengths.

        rules = (old for old, new in simplifications(self.language) if new.startswith("1 "))
        return self._singular(unit) in words or any(regex.search(old, " ".join(words)) for old in rules)

    def _singular(self, unit: str) -> str:
        return self._without_abbreviations(self._data[unit])[0]

    def _stem(self, word: str) -> str:
        if not self._stemmer:
            return _strip_accents(_ENDING.sub("", word))
        with _STEMMER_LOCK:
            return _strip_accents(self._stemmer.stemWord(word.translate(_UKRAINIAN_VOWELS)))

    def _add(self, words: Words, english: str, *, inflects: bool = True) -> None:
        self.phrases.add(words, english)
        if inflects:
            form = _strip_accents(words[-1])
            for stem in {self._stem(words[-1]), form}:
                self._forms_by_stem[stem].append((form, english))

    def _add_linking_words(self) -> None:
        for word, english in linking_words(self.language).items():
            if word.startswith("-"):
                self.endings[word[1:]] = f"<{english}" if english in ("since", "until") else english
            else:
                self.phrases.add(_split(word), f"<{english}" if word.startswith("…") else english)

    def _add_names(self) -> None:
        for name in MONTH_NAMES + WEEKDAY_NAMES:
            for words in map(_split, self._without_abbreviations(self._data[name])):
                self._add(words, name, inflects=len(words) == 1 and (name in WEEKDAY_NAMES or bool(self._stemmer)))

    def _without_abbreviations(self, forms: list[str]) -> list[str]:
        """Leave out short forms, which are mostly other words too: "ago" is August, and "die" is Tuesday."""
        names = [normalize(form) for form in forms if not form.isupper()]

        def is_abbreviation(name: str) -> bool:
            longer = [other for other in names if other != name and other.startswith(name)]
            if any(self._stem(other) == self._stem(name) and self._stemmer for other in longer) and len(name) > 2:
                return False
            return bool(longer) or (len(name) <= 3 and max(map(len, names)) > len(name) + 2)

        return [name for name in names if not is_abbreviation(name)]

    def _add_unit(self, unit: str) -> None:
        forms = [_split(form) for form in self._data[unit]]
        for pattern in self._data["relative-type-regex"].get(rf"\1 {unit} ago", ()):
            before, after = map(_split, re.split(r"\(.*\)", pattern))
            form, *suffix = (word for word in after if self.phrases.get((word,)) != "of")
            if before or suffix:
                forms.append((form,))
                self.ago_patterns.add((before, tuple(suffix)))
            elif pattern.startswith("("):  # Hungarian has an ending for "ago".
                self.phrases.add((form,), f"{unit}s ago")
        known = {words for pattern in self.ago_patterns for words in pattern}
        self.ago_patterns |= {((), words) for words in map(_split, self._data.get("ago", ())) if words not in known}
        for words in forms:
            self.units.add(words, unit if self._is_singular(unit, words[0]) else f"{unit}s")

    def _is_singular(self, unit: str, form: str) -> bool:
        """Tell "letzten Monat" from "letzten Monaten", which is recent months."""
        if self.language in SLAVIC and unit != "day":  # Cases blur the number, unless the root differs: "rok", "lata".
            return form[0] == self._singular(unit)[0]
        phrases = self._data["relative-type"].get(f"1 {unit} ago", ()) if unit != "day" else ()
        return any(word.startswith(form) for phrase in phrases for word in _split(phrase))

    def _add_relative_phrases(self) -> None:
        for old, new in simplifications(self.language):
            if old.isalpha() and new.startswith("2 ") and new.endswith(tuple(self._data["ago"])):  # "przedwczoraj"
                self.phrases.add((old,), f"2 {self.units.get(_split(new)[:1])} ago")
        for meaning, forms in self._data["relative-type"].items():
            if english := _relative_english(meaning):
                aliases = [old for old, new in simplifications(self.language) if old.isalpha() and new in forms]
                phrases = [_split(form) for form in forms + aliases]
                for words in phrases:
                    if not any(_is_shortened(words, other) for other in phrases):
                        self._add_relative_phrase(words, english)

    def _add_relative_phrase(self, words: Words, english: str) -> None:
        """Add "letzten Monat", and learn "letzten" from it, so that "letzten Freitag" is read too."""
        content = tuple(word for word in words if self.phrases.get((word,)) not in ("in", "the"))
        step, _, unit = english.partition(" ")
        if len(content) < 2 or step not in _STEPS.values():
            self._add(words, english, inflects=len(words[0]) > 2 and not words[1:] and self.language in _AGGLUTINATIVE)
            return
        starts = tuple(form[:4] for form in self._data[unit] if len(form) > 1)
        at = next((index for index, word in enumerate(content) if word.startswith(starts)), len(content) - 1)
        self.phrases.add(content, english if at else f"{unit} <{step}")
        self._add(content[at : at + 1], unit)
        self._add(content[:at] or content[1:], step if at else f"<{step}")


def _relative_english(meaning: str) -> str:
    """Turn `dateparser`'s name for a phrase, such as "1 week ago", into what the grammar reads."""
    if not (match := re.fullmatch(r"(in )?(\d) (day|week|month|year)( ago)?", meaning)):
        return ""
    step, unit = int(match[2]) * (1 if match[1] else -1), match[3]
    if step < -1:
        return f"{-step} {unit}s ago"
    return _DAYS.get(step, "") if unit == "day" else f"{_STEPS[step]} {unit}" if step in _STEPS else ""


def _is_shortened(words: Words, other: Words) -> bool:
    if len(words) != len(other) or len("".join(words)) > len("".join(other)) - 2:
        return False
    length = None if len(words) == 1 else 1
    return all(full.startswith(word[:length]) for word, full in zip(words, other, strict=True))


load_lexicon = cache(Lexicon)
