"""Trips. Dates are YYYY-MM-DD and times of day HH:MM, both at the destination."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.results.facts import Fact, Tier

StopRole = Literal["sight", "lunch", "dinner", "break"]
PinGroup = Literal["sight", "food", "station", "lodging", "other"]
TripExportFormat = Literal["ics", "md", "html"]

OSM_ATTRIBUTION = "Places © OpenStreetMap contributors, under the ODbL: https://www.openstreetmap.org/copyright"


@dataclass(frozen=True)
class DestinationCandidate:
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
class TravelFetchReport:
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
class StopReason:
    text: str
    facts: list[Id]


@dataclass(frozen=True)
class TravelEstimate:
    """An estimate from the distance in a straight line."""

    mode: Literal["walk", "ride"]
    km: float
    minutes: int


@dataclass(frozen=True)
class TripNotice:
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
class StopAlert:
    problem: str | None
    """Why the stop no longer works. With none, something has changed but the stop still fits."""
    changes: list[TripNotice]
    replacement: "TripStop | None"


@dataclass(frozen=True)
class TripStop:
    name: str
    start: str
    end: str
    facts: list[Id]
    """All that it rests on. Each holds now."""
    place: str
    """OpenStreetMap's type and id, such as way/123."""
    local_name: str | None
    role: StopRole
    category: str
    lat: float
    lon: float
    url: str
    travel: TravelEstimate | None
    """From the stop before, or from the base."""
    reasons: list[StopReason]
    cautions: list[StopReason]
    """What is stale, unreadable or not vouched for."""
    flag: StopAlert | None


@dataclass(frozen=True)
class TripCalendarEvent:
    """An event of the calendar."""

    title: str
    start: str
    end: str
    chunk: Id


@dataclass(frozen=True)
class TripDay:
    date: str
    destination: str
    stops: list[TripStop]
    events: list[TripCalendarEvent]
    walk_km: float


@dataclass(frozen=True)
class NamedLocation:
    name: str
    place: str | None
    lat: float
    lon: float


@dataclass(frozen=True)
class TripLeg:
    destination: str
    country: str | None
    zone: str
    start: str
    days: int
    base: NamedLocation | None
    see: list[NamedLocation]
    skip: list[NamedLocation]


@dataclass(frozen=True)
class Trip:
    id: Id
    name: str
    start: str
    end: str
    """Its last day."""
    legs: list[TripLeg]
    days: list[TripDay]
    warnings: list[str]
    preferences: list[Fact]
    """What is known of the traveller, and honoured."""
    advice: list[Fact]
    """Entry rules and warnings, with those that have been retired since the trip was made."""
    notices: list[TripNotice]
    credit: str
    notes: list[str]
    """What happened in this call, such as a fetch that failed."""


@dataclass(frozen=True)
class TripSummary:
    id: str
    name: str
    start: str
    end: str
    destinations: list[str]
    notices: int


@dataclass(frozen=True)
class MapPin:
    place: str
    name: str
    local_name: str | None
    category: str
    group: PinGroup
    lat: float
    lon: float
    tier: Tier
    """That of its most useful fact."""
    retired: bool
    """It has gone or closed, or a fact that its stop rested on has."""
    date: str | None
    """If it is a stop."""


@dataclass(frozen=True)
class TripMap:
    pins: list[MapPin]
    more: int
    """How many lesser places have no pin."""
    has_tiles: bool
    credit: str


@dataclass(frozen=True)
class DemoTourState:
    """The example's story, as far as it has been told."""

    step: int
    steps: int
    text: str
    """What has just happened."""
    next: str | None
    """The name of the next step."""
    trip: str | None
    chat: str | None
