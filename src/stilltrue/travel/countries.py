"""Look up time zones, country names and codes, and the country of a passport."""

import re
import tomllib
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

from stilltrue.facts.places import passports
from stilltrue.text.terms import fold_text, split_words


def timezone_at(lat: float, lon: float) -> str:
    from opening_hours import OpeningHours

    [(start, *_)] = OpeningHours("24/7", coords=(lat, lon)).intervals(datetime(2020, 1, 1), datetime(2020, 1, 2))
    return str(start.tzinfo or "UTC")


def code_for_timezone(zone: str) -> str | None:
    return next((row[0] for row in _table("zone") if row[2] == zone), None)


def country_name(code: str | None) -> str | None:
    return next(iter(_names().get(code or "", ())), None)


def country_aliases(code: str | None) -> list[str]:
    return _names().get(code or "", [])


def country_code(name: str) -> str | None:
    return _codes().get(_key(name))


def codes_mentioned_in(text: str) -> list[str]:
    words = split_words(text)
    runs = ("".join(words[start : start + length]) for length in range(5, 0, -1) for start in range(len(words)))
    # "us" is a pronoun too.
    return list(dict.fromkeys(_codes()[run] for run in runs if run in _codes() and (run != "us" or "US" in text)))[:1]


def gov_uk_slug(code: str) -> str:
    return str(_data()["gov_uk"].get(code) or re.sub(r"[^a-z]+", "-", fold_text(country_name(code) or code)).strip("-"))


def nationality_and_country_code(stated: str) -> tuple[str, str | None]:
    """Return the nationality as fact attributes spell it, and its country code if that is known."""
    name = passports.normalize_nationality(stated)
    return name, "GB" if name == "British" else country_code(name)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold_text(name).replace("&", "and"))


def _table(name: str) -> Iterator[list[str]]:
    lines = files("tzdata.zoneinfo").joinpath(f"{name}.tab").read_text(encoding="utf-8").splitlines()
    return (line.split("\t") for line in lines if not line.startswith("#"))


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("countries.toml").read_text(encoding="utf-8"))


@cache
def _names() -> dict[str, list[str]]:
    return {code: [name.replace("&", "and")] for code, name in _table("iso3166")} | dict(_data()["names"])


@cache
def _codes() -> dict[str, str]:
    return {_key(name): code for code, names in _names().items() for name in names}
