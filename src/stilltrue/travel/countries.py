"""The time zone and the country of a point, and what countries and passports are called."""

import re
import tomllib
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

from stilltrue.facts.places import passports
from stilltrue.text.terms import fold, words


def zone_at(lat: float, lon: float) -> str:
    from opening_hours import OpeningHours

    [(start, *_)] = OpeningHours("24/7", coords=(lat, lon)).intervals(datetime(2020, 1, 1), datetime(2020, 1, 2))
    return str(start.tzinfo or "UTC")


def code_of_zone(zone: str) -> str | None:
    return next((row[0] for row in _table("zone") if row[2] == zone), None)


def name_of(code: str | None) -> str | None:
    return next(iter(_names().get(code or "", ())), None)


def names_of(code: str | None) -> list[str]:
    return _names().get(code or "", [])


def code_of(name: str) -> str | None:
    return _codes().get(_key(name))


def named_in(text: str) -> list[str]:
    said = words(text)
    runs = ("".join(said[start : start + length]) for length in range(5, 0, -1) for start in range(len(said)))
    # "us" is a pronoun too.
    return list(dict.fromkeys(_codes()[run] for run in runs if run in _codes() and (run != "us" or "US" in text)))[:1]


def gov_uk_slug(code: str) -> str:
    return str(_data()["gov_uk"].get(code) or re.sub(r"[^a-z]+", "-", fold(name_of(code) or code)).strip("-"))


def passport_named(stated: str) -> tuple[str, str | None]:
    """What it is called in a slot, and its country if that is known."""
    name = passports.called(stated)
    return name, "GB" if name == "British" else code_of(name)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold(name).replace("&", "and"))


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
