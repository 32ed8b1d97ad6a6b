"""Trips. Dates are YYYY-MM-DD and times of day HH:MM, both at the destination."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.results.facts import Fact, Tier

Role = Literal["sight", "lunch", "dinner", "break"]
Group = Literal["sight", "food", "station", "lodging", "other"]
ExportFormat = Literal["ics", "md", "html"]

CREDIT = "Places © OpenStreetMap contributors, under the ODbL: https://www.openstreetmap.org/copyright"


@dataclass(frozen=True)
class Candidate:
    """What a name may mean."""

    name: str
    label: str
    """With its region and country."""
    lat: float
    lon: float


@dataclass(frozen=True)
class Destination:
    name: str
    label: str
    country: str | None
    zone: str
    lat: float
    lon: float
    places: int
    as_of: datetime | None
    """The date of its newest data."""
    is_online: bool
    """If not, it came from files and is never fetched."""


@dataclass(frozen=True)
class Fetched:
    """What came of one reply. The counts are of places, or of the sections of official advice."""

    source: str
    about: str
    as_of: datetime | None
    added: int
    changed: int
    confirmed: int
    retracted: int
    error: str | None
    """If the fetch failed. Nothing was confirmed then."""
    notes: list[str]


@dataclass(frozen=True)
class Reason:
    text: str
    facts: list[Id]


@dataclass(frozen=True)
class Travel:
    """An estimate from the distance in a straight line."""

    mode: Literal["walk", "ride"]
    km: float
    minutes: int


@dataclass(frozen=True)
class Notice:
    """Something under a trip has changed."""

    trip: str
    text: str
    old: Fact | None
    new: Fact | None
    before: str | None
    after: str | None
    """The part of each that differs."""
    place: str | None
    """If it is about a stop."""


@dataclass(frozen=True)
class Flag:
    problem: str | None
    """Why the stop no longer works. With none, something has changed but the stop still fits."""
    changes: list[Notice]
    replacement: "Stop | None"


@dataclass(frozen=True)
class Stop:
    name: str
    start: str
    end: str
    facts: list[Id]
    """All that it rests on. Each holds now."""
    place: str
    """OpenStreetMap's type and id, such as way/123."""
    local_name: str | None
    role: Role
    category: str
    lat: float
    lon: float
    url: str
    travel: Travel | None
    """From the stop before, or from the base."""
    reasons: list[Reason]
    cautions: list[Reason]
    """What is stale, unreadable or not vouched for."""
    flag: Flag | None


@dataclass(frozen=True)
class Booked:
    """An event of the calendar."""

    title: str
    start: str
    end: str
    chunk: Id


@dataclass(frozen=True)
class Day:
    date: str
    destination: str
    stops: list[Stop]
    events: list[Booked]
    walk_km: float


@dataclass(frozen=True)
class Spot:
    name: str
    place: str | None
    lat: float
    lon: float


@dataclass(frozen=True)
class Leg:
    destination: str
    country: str | None
    zone: str
    start: str
    days: int
    base: Spot | None
    see: list[Spot]
    skip: list[Spot]


@dataclass(frozen=True)
class Trip:
    id: Id
    name: str
    start: str
    end: str
    """Its last day."""
    legs: list[Leg]
    days: list[Day]
    warnings: list[str]
    preferences: list[Fact]
    """What is known of the traveller, and honoured."""
    advice: list[Fact]
    """Entry rules and warnings, with those that have been retired since the trip was made."""
    notices: list[Notice]
    credit: str
    notes: list[str]
    """What happened in this call, such as a fetch that failed."""


@dataclass(frozen=True)
class TripLine:
    id: str
    name: str
    start: str
    end: str
    destinations: list[str]
    notices: int


@dataclass(frozen=True)
class Pin:
    place: str
    name: str
    local_name: str | None
    category: str
    group: Group
    lat: float
    lon: float
    tier: Tier
    """That of its most useful fact."""
    retired: bool
    """It has gone or closed, or a fact that its stop rested on has."""
    date: str | None
    """If it is a stop."""


@dataclass(frozen=True)
class Map:
    pins: list[Pin]
    more: int
    """How many lesser places have no pin."""
    has_tiles: bool
    credit: str


@dataclass(frozen=True)
class Story:
    """The example's story, as far as it has been told."""

    step: int
    steps: int
    text: str
    """What has just happened."""
    next: str | None
    """The name of the next step."""
    trip: str | None
    chat: str | None
