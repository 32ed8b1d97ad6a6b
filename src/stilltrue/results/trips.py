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
    """A place that a destination's name may refer to."""

    name: str
    label: str
    """The name with its region and country."""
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
    """The date of the destination's newest data."""
    is_online: bool
    """False if the destination came from files, and so is never fetched."""


@dataclass(frozen=True)
class TravelFetchReport:
    """The result of one fetch. The counts are of places, or of the sections of official advice."""

    source: str
    about: str
    as_of: datetime | None
    added: int
    changed: int
    confirmed: int
    retracted: int
    error: str | None
    """Why the fetch failed, in which case nothing was confirmed."""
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
    """A change to a fact that a trip rests on."""

    trip: str
    text: str
    old: Fact | None
    new: Fact | None
    before: str | None
    after: str | None
    """`before` and `after` are the parts of the old and the new value that differ."""
    place: str | None
    """The stop's place, if the notice is about a stop."""


@dataclass(frozen=True)
class StopAlert:
    problem: str | None
    """Why the stop no longer works. If `None`, something has changed but the stop still fits."""
    changes: list[TripNotice]
    replacement: "TripStop | None"


@dataclass(frozen=True)
class TripStop:
    name: str
    start: str
    end: str
    facts: list[Id]
    """The facts that the stop rests on. Each is current."""
    place: str
    """OpenStreetMap's type and id, such as way/123."""
    local_name: str | None
    role: StopRole
    category: str
    lat: float
    lon: float
    url: str
    travel: TravelEstimate | None
    """The way from the previous stop, or from the base."""
    reasons: list[StopReason]
    cautions: list[StopReason]
    """Warnings about data that is stale, unreadable or unconfirmed."""
    flag: StopAlert | None


@dataclass(frozen=True)
class TripCalendarEvent:
    """An event from the user's calendar."""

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
    """The trip's last day."""
    legs: list[TripLeg]
    days: list[TripDay]
    warnings: list[str]
    preferences: list[Fact]
    """The facts about the traveller that the plan follows."""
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
    """The tier of the place's most useful fact."""
    retired: bool
    """Whether the place has gone or closed, or a fact that its stop rested on was retired."""
    date: str | None
    """The date of the visit, if the place is a stop."""


@dataclass(frozen=True)
class TripMap:
    pins: list[MapPin]
    more: int
    """How many minor places have no pin."""
    has_tiles: bool
    credit: str


@dataclass(frozen=True)
class DemoTourState:
    """The progress of the example's guided tour."""

    step: int
    steps: int
    text: str
    """A description of what the last step did."""
    next: str | None
    """The name of the next step."""
    trip: str | None
    chat: str | None
