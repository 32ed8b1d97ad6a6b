"""Translate the words of a text that belong to dates into English, one by one."""

import re
from dataclasses import dataclass, replace

from stilltrue.text.periods.foreign.lexicon import Lexicon, Words, normalize
from stilltrue.text.periods.foreign.locale_data import MONTH_NAMES, UNITS
from stilltrue.text.terms import fold_text

_LONGEST_ENTRY = 3
_LONGEST_AGO = 8
_LETTERS = r"(?:[^\W\d_ʼ]|[\u0300-\u036f])+"
_TOKEN = re.compile(
    r"(?P<date>(?:\d{4}-\d\d(?:-\d\d)?|\d+(?:[.,:/]\d+)+)(?![\w-]))"
    r"|(?<!\S)\S*(?:[/@=_\\#]|[^\W\d]\.\w|[^\W\d]-?\d)\S*"  # An address or an identifier stays whole.
    rf"|(?P<number>[0-9]+)(?:[-:'’]?(?P<suffix>{_LETTERS}|°)|(?P<dot>\.))?"
    rf"|{_LETTERS}|(?<=[\d.])\s?(?P<dash>[-–])(?=\s?\d)|,(?! \d{{4}}\b)|[^\w\s'’ʼ,-]"
)
_FIGURED_DATE = re.compile(r"\d{4}|\..*\.|/.*/")
# "2000km", and the decades "1990er", "1990-х", "1990-talet", "1990'lar" and "1990-es". "2025г" is a year.
_NOT_A_YEAR = re.compile(r"\d+(?![гrр]$)[^\W\d]+|\d+0\W(?:[lх].*|tal.*|.s)")


@dataclass(frozen=True)
class Word:
    """A word, or the few that have one translation."""

    text: str
    start: int
    end: int
    is_capitalized: bool
    english: str
    """Empty if the word has nothing to do with dates."""
    is_uncertain: bool = False
    """Whether the data lacks this very form, or gives it two meanings."""
    ending: str = ""
    """The English for an ending that does a preposition's job."""


def split_text(text: str) -> list[Word]:
    """Split a text, and read its figures, which are the same in every language."""
    matches = _TOKEN.finditer(text)
    return [Word(normalize(match[0]), *match.span(), match[0].istitle(), _read_figures(match)) for match in matches]


def _read_figures(match: re.Match[str]) -> str:
    if number := match["number"]:
        if len(number) <= 2:
            return f"{number}th" if match["suffix"] or match["dot"] else number
        return "" if _NOT_A_YEAR.fullmatch(match[0]) else number
    return "to" if match["dash"] else match[0] if _FIGURED_DATE.search(match["date"] or "") else ""


def translate_words(text: str, words: list[Word], lexicon: Lexicon) -> list[Word]:
    if lexicon.language == "tr":
        words = _join_at_apostrophes(text, words)
    translated = _translate(words, lexicon, with_numbers=False)
    # The numbers in words are slow to load, and matter only beside a month or a unit.
    has_month = any(word.english in MONTH_NAMES and word.text != word.english for word in translated)
    has_unit = any(_read_unit((word.text,), lexicon) or word.english.endswith("ago") for word in translated)
    has_neighbour = sum(bool(word.english) for word in translated) > 1 or _has_ago(words, lexicon)
    is_counted = has_month or (has_neighbour and (has_unit or any(word.english in MONTH_NAMES for word in translated)))
    return _translate(words, lexicon, with_numbers=True) if is_counted else translated


def _has_ago(words: list[Word], lexicon: Lexicon) -> bool:
    texts = set(_fold(tuple(word.text for word in words)))
    has_pattern = any(texts.issuperset(_fold(before + after)) for before, after in lexicon.ago_patterns)
    return has_pattern or any(lexicon.phrases.get((word.text,)).endswith("ago") for word in words)


def _join_at_apostrophes(text: str, words: list[Word]) -> list[Word]:
    """Keep an ending with its word, as in "Mart'ta"."""
    joined: list[Word] = []
    for word in words:
        if joined and text[joined[-1].end : word.start] in ("'", "’"):
            joined[-1] = replace(joined[-1], text=f"{joined[-1].text}'{word.text}", end=word.end)
        else:
            joined.append(word)
    return joined


def _translate(words: list[Word], lexicon: Lexicon, *, with_numbers: bool) -> list[Word]:
    translated, index = [], 0
    while index < len(words):
        texts = tuple(word.text for word in words[index : index + _LONGEST_AGO])
        count, english = (with_numbers and _read_ago(texts, lexicon)) or _read_entry(texts, lexicon, with_numbers)
        word = replace(words[index], text=" ".join(texts[:count]), end=words[index + count - 1].end)
        translated.append(_with_english(word, english or word.english, lexicon))
        index += count
    return translated


def _with_english(word: Word, listed: str, lexicon: Lexicon) -> Word:
    base, unit = word.text.partition("'")[0], lexicon.units.get((word.text,))
    # A lone Latin letter is seldom an abbreviated unit.
    english = listed or ("" if len(base) == 1 and base != "r" and base.isascii() else unit)
    english = english or lexicon.phrases.get((base,)) or lexicon.inflected(base)
    has_ending = english and (not (listed or unit) or word.text[0].isdigit())
    ending = next(
        (meaning for ending, meaning in lexicon.endings.items() if has_ending and word.text.endswith(ending)), ""
    )
    return replace(word, english=english, is_uncertain=not listed or bool(unit), ending=ending)


def _read_entry(texts: Words, lexicon: Lexicon, with_numbers: bool) -> tuple[int, str]:
    """Return the length and the English of the longest entry that the words start with."""
    for count in range(min(_LONGEST_ENTRY, len(texts)), 0, -1):
        if english := lexicon.phrases.get(texts[:count]) or (with_numbers and lexicon.numbers.get(texts[:count])):
            return count, english
    return 1, ""


def _read_ago(texts: Words, lexicon: Lexicon) -> tuple[int, str] | None:
    """Read a phrase such as "il y a trois jours"."""
    for before, after in sorted(lexicon.ago_patterns, reverse=True):
        if _fold(texts[: len(before)]) != _fold(before):
            continue
        length, count = _read_count(texts[len(before) :], lexicon)
        at = len(before) + length
        at += bool(count) and lexicon.phrases.get(texts[at : at + 1]) == "of"  # Romanian has "20 de zile".
        unit, end = _read_unit(texts[at : at + 1], lexicon), at + 1 + len(after)
        if unit and _fold(texts[at + 1 : end]) == _fold(after) and (count or lexicon.means_one(unit, texts[:end])):
            return end, f"{count or 1} {unit}s ago"
    return None


def _fold(texts: Words) -> Words:
    return tuple(map(fold_text, texts))


def _read_count(texts: Words, lexicon: Lexicon) -> tuple[int, str]:
    for length in range(min(_LONGEST_ENTRY, len(texts)), 0, -1):
        if count := texts[0] if length == 1 and texts[0].isdigit() else lexicon.count(texts[:length]):
            return length, count
    return 0, ""


def _read_unit(texts: Words, lexicon: Lexicon) -> str:
    english = lexicon.units.get(texts) or lexicon.phrases.get(texts) or lexicon.inflected("".join(texts))
    return unit if (unit := english.removesuffix("s")) in UNITS else ""
