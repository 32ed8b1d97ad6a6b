"""Group translated words into phrases, and put each into the order that the English grammar reads.

A phrase is read whole or not at all, since a part of it would name another period.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from stilltrue.text.periods.foreign.lexicon import SLAVIC
from stilltrue.text.periods.foreign.locale_data import MONTH_NAMES, UNITS, WEEKDAY_NAMES
from stilltrue.text.periods.foreign.words import Word

_PARTS = {
    "MONTH": "|".join(MONTH_NAMES),
    "WEEKDAY": "|".join(WEEKDAY_NAMES),
    "UNIT": f"(?:{'|'.join(UNITS)})s?",
    "YEAR": r"(?:19|20)\d\d",
    "NUMBER": r"\d{1,3}(?:th)?",
    "STEP": "last|this|next",
    "BOUND": "since|until|before|after|between",
    "FILLER": "in|the|of|from",
    "DAYS": "today|yesterday|tomorrow",
}


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(re.sub("[A-Z]{4,}", lambda name: rf"(?:\b(?:{_PARTS[name[0]]})\b)", source))


# These languages write months with a capital. In the others, "Julio" and "Марта" are people.
_CAPITALIZING = frozenset({"de", "tr"})

_NAME = _pattern("MONTH|WEEKDAY")
_ANCHOR = _pattern(r"MONTH|WEEKDAY|YEAR|DAYS|\bago\b|STEP.* UNIT|UNIT <STEP|\d[-./]\d")
_LINK = _pattern("FILLER|BOUND|to|and|every")
_BOUND = _pattern("BOUND")
# A number, a unit or a word like "last" belongs to a date only beside certain others. Each pattern is matched against
# the words before, the word itself in brackets, and the words after.
_NEEDS_NEIGHBOURS = _pattern("a|NUMBER|UNIT|<?STEP")
_HAS_NEIGHBOURS = _pattern(
    r"\[NUMBER\] (?:(?:to|until|before|and) (?:FILLER )?NUMBER )?(?:of )?MONTH|\[NUMBER\] (?:<?STEP )?UNIT"
    r"|\[<?STEP\] (?:the )?(?:NUMBER )?(?:UNIT|MONTH|WEEKDAY)|(?:UNIT|MONTH|WEEKDAY) \[<STEP\]"
    r"|(?:STEP|NUMBER|MONTH|WEEKDAY|YEAR) \[UNIT\]|\[UNIT\] (?:<STEP|YEAR|NUMBER|(?:FILLER )?MONTH)"
    r"|STEP the \[UNIT\]|\[a\] UNIT"
)
_DAY_AFTER_MONTH = _pattern(r"MONTH \[NUMBER\]")
_REWRITES = [
    (_pattern(old), new)
    for old, new in (
        ("FILLER ", ""),
        (r"((?:NUMBER )?UNIT|(?:NUMBER )?MONTH|WEEKDAY) <(STEP)", r"\2 \1"),
        (r"(.*) <since (.*) <until ", r"\1 to \2 "),
        (r"(.*) <(BOUND)", r"\2 \1"),
        ("<", ""),
        (r"(NUMBER) (STEP) (UNIT)", r"\2 \1 \3"),
        # "El día 3", "Salı günü" and "в 2025 году" name a unit that English leaves out.
        (r"\bdays? (?=NUMBER)|\bmonths? (?=MONTH)|\byears? (?=YEAR)", ""),
        (r"(WEEKDAY) days?\b|(MONTH) months?\b|(YEAR) years?\b", r"\1\2\3"),
        (r"^((?:BOUND )?)(STEP year) (.*MONTH.*) ", r"\1\3 \2 "),
        (r"^((?:BOUND )?)(YEAR) (MONTH NUMBER)", r"\1\3 \2"),
        (r"((?:last|\dth) (?:week|WEEKDAY)) (MONTH)", r"\1 of \2"),
        (r"^(?:since )?(\w.*) (?:to|until|before) ", r"from \1 to "),
        ("^to ", ""),
    )
]
# These may be amounts or decades: "de 2000 habitantes", "la década de 1990".
_NOT_A_YEAR = _pattern(r"(?:the |to )?YEAR|(?:of|from) (?:the )?\d{3}0|.*years \d{3}0")
# Each of these is matched against the words before, the phrase in brackets, and the words after. "?" is any other word.
_DOUBTFUL = _pattern(
    r"BOUND (?:FILLER )?\? \[(?:of |the )*(?:MONTH|WEEKDAY|<?STEP|YEAR|UNIT <)"  # seit Ende März
    r"|(?:MONTH|WEEKDAY)\] (?:\S+ ){0,2}(?:year|week)"  # im März vorigen Jahres
    r"|(?:year|week)s? (?:\? )?(?:FILLER )?\[(?:FILLER )*(?:NUMBER )?(?:MONTH|WEEKDAY)(?: in)?\]"  # vorig jaar in maart
    r"|last (?:NUMBER )?UNIT\] of"  # la dernière semaine du stage
    r"|\[to WEEKDAY\]"  # по средам
)
_MORNING = _pattern(r"(?:in|the|STEP|DAYS) \[tomorrow")
_NUMBER_BESIDE = re.compile(r"\d(?:th)?(?: of)? \[|\] (?:of )?\d")


@dataclass(frozen=True)
class Phrase:
    words: tuple[Word, ...]
    english: str
    """Empty if the words around make the meaning doubtful."""


def find_phrases(words: list[Word], language: str) -> Iterator[Phrase]:
    kept = [word if _fits(words, at, language) else replace(word, english="") for at, word in enumerate(words)]
    for is_known, group in groupby(range(len(kept)), lambda index: bool(kept[index].english)):
        if not (is_known and (indexes := _trim(list(group), kept))):
            continue
        first, end = indexes[0], indexes[-1] + 1
        english = " ".join(f"{word.english} {word.ending}".strip() for word in kept[first:end])
        if _ANCHOR.search(english) and not _NOT_A_YEAR.fullmatch(english):
            if _DOUBTFUL.search(_context(words, first, end)):
                yield Phrase(tuple(kept[first:end]), "")
            elif not _lacks_a_cue(kept[first:end], language):
                yield Phrase(tuple(kept[first:end]), _to_english_order(english))


def _context(words: list[Word], first: int, end: int) -> str:
    parts = words[:first][-3:], words[first:end], words[end:][:5]
    return "{} [{}] {}".format(*(" ".join(word.english or "?" for word in part) for part in parts))


def _fits(words: list[Word], index: int, language: str) -> bool:
    """Return whether a word's neighbours allow it to be part of a date."""
    word, context = words[index], _context(words, index, index + 1)
    if _NEEDS_NEIGHBOURS.fullmatch(word.english):
        return bool(_HAS_NEIGHBOURS.search(context) or (language == "hu" and _DAY_AFTER_MONTH.search(context)))
    if word.english == "tomorrow":  # It is also "morning": "guten Morgen", "esta mañana".
        return not ((word.is_capitalized and index) or _MORNING.search(context))
    if not _NAME.fullmatch(word.english) or _NUMBER_BESIDE.search(context):
        return True
    if language == "el":  # In lower case, "τρίτη" is "third".
        return word.is_capitalized or word.english in MONTH_NAMES
    if language == "ro" and word.text == "mai":  # It is also "more": "în mai multe".
        return not any(later.text.isalpha() and not later.english for later in words[index + 1 : index + 2])
    return language in _CAPITALIZING or not word.is_capitalized or (index == 0 and word.english in WEEKDAY_NAMES)


def _trim(indexes: list[int], words: list[Word]) -> list[int]:
    """Drop the linking words at either end that belong to the rest of the sentence."""
    while indexes and _LINK.fullmatch(words[indexes[-1]].english):
        indexes.pop()
    while len(indexes) > 1 and _is_loose_at_start(words[indexes[0]].english, words[indexes[1]].english):
        indexes.pop(0)
    return indexes


def _is_loose_at_start(first: str, second: str) -> bool:
    if first == "and" or (first.startswith("<") and _BOUND.search(first)):
        return True
    return bool(_LINK.fullmatch(first) and _BOUND.fullmatch(second)) or (first == "the" and second in _PARTS["DAYS"])


def _lacks_a_cue(phrase: list[Word], language: str) -> bool:
    """Detect a name that may be another word, and has no word such as "in" with it."""
    word, *others = (word for word in phrase if word.english != "the")
    if others or word.ending not in ("", "the") or not _NAME.fullmatch(word.english):
        return False
    if word.english in WEEKDAY_NAMES:
        return word.is_uncertain or language in SLAVIC  # "среда" is also "environment".
    return word.is_uncertain or word.text == word.english or (len(word.text) < 6 and word.text.isascii())


def _to_english_order(english: str) -> str:
    english += " "
    for old, new in _REWRITES:
        english = old.sub(new, english)
    return english.strip()
