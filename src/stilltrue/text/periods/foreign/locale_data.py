"""Read the Unicode CLDR data in `dateparser`, and rule out at little cost the languages that a text does not use."""

import re
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stilltrue.text.english import STOP_WORDS
from stilltrue.text.periods.foreign.linking_words import LANGUAGES, linking_words
from stilltrue.text.periods.grammar import GRAMMAR
from stilltrue.text.periods.tokens import MONTHS, WEEKDAYS
from stilltrue.text.terms import fold_text

MONTH_NAMES = tuple({number: name for name, number in reversed(MONTHS.items())}.values())
WEEKDAY_NAMES = tuple(name for name in WEEKDAYS if name.endswith("day"))
UNITS = ("minute", "hour", "day", "week", "month", "year")
LETTERS = re.compile(r"[^\W\d_ʼ]+")

_PREFIX_LENGTH = 4
# A text with one of these words is English. A capital may belong to a title, such as "The Crown".
_PLAINLY_ENGLISH = re.compile(
    r"^\W*(?:Wh(?:at|en|ere|ich|o|y)|How|Did|Does)\b"
    r"|(?<!\S)(?:wh(?:at|en|ere|ich|o|y)|how|did|does|the|with|about|from)\s"
)


@cache
def locale_data(language: str) -> dict[str, Any]:
    """Run one data file alone, since importing `dateparser` takes over 0.1 s."""
    package, locale = find_spec("dateparser"), "nb" if language == "no" else language
    assert package and package.origin
    path = Path(package.origin).parent / "data" / "date_translation_data" / f"{locale}.py"
    names: dict[str, dict[str, Any]] = {}
    exec(SourceFileLoader(locale, str(path)).get_code(locale) or "", names)
    return names["info"]


def simplifications(language: str) -> list[tuple[str, str]]:
    """Return the data's patterns for other ways to say something, each with the usual way."""
    return [(old, str(new)) for rule in locale_data(language).get("simplifications", ()) for old, new in rule.items()]


def candidate_languages(text: str) -> list[str]:
    """Return the languages in which a word of the text starts like a word for dates."""
    if _PLAINLY_ENGLISH.search(text):
        return []
    words = LETTERS.findall(fold_text(text))
    prefixes = {word[:_PREFIX_LENGTH] for word in words if word not in STOP_WORDS and word not in GRAMMAR.vocabulary}
    # An ending may follow a word of three letters, as in Turkish "dünkü".
    prefixes |= set() if text.isascii() else {prefix[:-1] for prefix in prefixes}
    return [language for language in LANGUAGES if prefixes and not prefixes.isdisjoint(_prefixes(language))]


@cache
def _prefixes(language: str) -> frozenset[str]:
    data = locale_data(language)
    lists = [*(data[name] for name in MONTH_NAMES + WEEKDAY_NAMES + UNITS), *data["relative-type"].values()]
    aliases = (old for old, _ in simplifications(language) if old.isalpha())
    text = " ".join([*(form for forms in lists for form in forms), *aliases, *linking_words(language)])
    return frozenset(word[:_PREFIX_LENGTH] for word in LETTERS.findall(fold_text(text)))
