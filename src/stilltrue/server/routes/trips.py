"""Destinations, trips and the map."""

from fastapi import APIRouter, Response

from stilltrue.results.adding import Checked
from stilltrue.results.trips import Candidate, Destination, ExportFormat, Fetched, Map, Notice, Story, Trip, TripLine
from stilltrue.server.context import Current, Opened, Own
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body

router = APIRouter(tags=["Trips"])

_TYPES = {"ics": "text/calendar", "md": "text/markdown", "html": "text/html"}


class Name(Body):
    place: str


class Addition(Name):
    pick: int | None = None
    reply: str | None = None
    again: bool = False


class Wishes(Body):
    base: str | None = None
    see: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()


class Planning(Wishes):
    place: str
    start: str | None = None
    days: int | None = None
    name: str | None = None
    replace: bool = False


class Change(Wishes):
    clear: tuple[str, ...] = ()
    without: str | None = None


class Repair(Body):
    place: str | None = None


class Words(Body):
    words: str


class Page(Body):
    url: str
    country: str | None = None
    select: str | None = None
    line: str | None = None


@router.get("/destinations", response_model=list[Destination])
def destinations(memory: Opened) -> Response:
    return reply(memory.trips.destinations())


@router.post("/destinations/find", response_model=list[Candidate])
def find_destination(context: Own, given: Name) -> Response:
    """Ask Nominatim, once for each name. More than one means that the name is ambiguous."""
    return reply(context.memory.trips.find(given.place))


@router.post("/destinations", response_model=Fetched)
def add_destination(context: Current, given: Addition) -> Response:
    """`pick` counts the candidates from 1. `reply` is the text of a saved reply, and nothing is fetched then."""
    saved = None if given.reply is None else given.reply.encode(errors="replace")
    trips = (context if saved else context.own()).memory.trips
    return reply(trips.add(given.place, file=saved, pick=given.pick, again=given.again))


@router.get("/trips", response_model=list[TripLine])
def trips(memory: Opened) -> Response:
    return reply(memory.trips.all())


@router.post("/trips", response_model=Trip)
def plan_trip(memory: Opened, given: Planning) -> Response:
    """For a destination that has been added. With the `name` of a trip, it adds a leg or plans one again.

    Without `replace`, it answers 409 if that would replace an edited leg, or move a leg of a trip not given by its id.
    """
    return reply(memory.trips.plan(**given.model_dump()))


@router.get("/notices", response_model=list[Notice])
def notices(memory: Opened) -> Response:
    return reply(memory.trips.notices())


@router.get("/trips/{id}", response_model=Trip)
def trip(memory: Opened, id: str) -> Response:
    return reply(memory.trips.show(id))


@router.post("/trips/{id}/change", response_model=Trip)
def change_trip(memory: Opened, id: str, given: Change) -> Response:
    """Plan it again. `clear` takes places off both lists, and `without` names a leg to drop."""
    return reply(memory.trips.change(id, **given.model_dump()))


@router.post("/trips/{id}/refine", response_model=Trip)
def refine_trip(memory: Opened, id: str, given: Words) -> Response:
    return reply(memory.trips.refine(id, given.words))


@router.post("/trips/{id}/repair", response_model=Trip)
def repair_trip(memory: Opened, id: str, given: Repair | None = None) -> Response:
    """Take the replacement for one flagged stop, or for each that no longer works."""
    return reply(memory.trips.repair(id, given.place if given else None))


@router.post("/trips/{id}/dismiss", response_model=Trip)
def dismiss_notices(memory: Opened, id: str) -> Response:
    """A stop that no longer works keeps its notice."""
    return reply(memory.trips.dismiss(id))


@router.post("/trips/{id}/refresh", response_model=list[Fetched])
def refresh_trip(context: Own, id: str) -> Response:
    return reply(context.memory.trips.refresh(id))


@router.post("/trips/{id}/watch", response_model=Checked)
def watch_rule(context: Own, id: str, given: Page) -> Response:
    """Tie an official page to the entry rule for the traveller's passport."""
    return reply(context.memory.trips.watch(id, **given.model_dump()))


@router.get(
    "/trips/{id}/export", response_class=Response, responses={200: {"content": {t: {} for t in _TYPES.values()}}}
)
def export_trip(memory: Opened, id: str, format: ExportFormat = "md") -> Response:
    return Response(memory.trips.export(id, format), media_type=_TYPES[format])


@router.get("/trips/{id}/map", response_model=Map)
def trip_map(memory: Opened, id: str) -> Response:
    return reply(memory.trips.map(id))


@router.get("/tiles/{z}/{x}/{y}", response_class=Response, responses={200: {"content": {"image/*": {}}}})
def tile(memory: Opened, z: int, x: int, y: int) -> Response:
    """From the cache, or from the server that `map.tiles` names."""
    data, media_type = memory.trips.tile(z, x, y)
    return Response(data, media_type=media_type)


@router.get("/story", response_model=Story, include_in_schema=False)
def story(context: Current) -> Response:
    return reply(context.story().told())


@router.post("/story", response_model=Story, include_in_schema=False)
def tell_story(context: Current) -> Response:
    return reply(context.story().go_on())
