"""Routes for destinations, trips and the map."""

from fastapi import APIRouter, Response

from stilltrue.results.ingest import WatchCheckResult
from stilltrue.results.trips import (
    DemoTourState,
    Destination,
    DestinationCandidate,
    TravelFetchReport,
    Trip,
    TripExportFormat,
    TripMap,
    TripNotice,
    TripSummary,
)
from stilltrue.server.context import MemoryDep, NonDemoStateDep, StateDep
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody

router = APIRouter(tags=["Trips"])

_MEDIA_TYPES = {"ics": "text/calendar", "md": "text/markdown", "html": "text/html"}


class FindDestinationBody(StrictBody):
    place: str


class AddDestinationBody(FindDestinationBody):
    pick: int | None = None
    reply: str | None = None
    again: bool = False


class TripOptionsBody(StrictBody):
    base: str | None = None
    see: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()


class PlanTripBody(TripOptionsBody):
    place: str
    start: str | None = None
    days: int | None = None
    name: str | None = None
    replace: bool = False


class ChangeTripBody(TripOptionsBody):
    clear: tuple[str, ...] = ()
    without: str | None = None


class RepairTripBody(StrictBody):
    place: str | None = None


class RefineTripBody(StrictBody):
    words: str


class WatchEntryRuleBody(StrictBody):
    url: str
    country: str | None = None
    select: str | None = None
    line: str | None = None


@router.get("/destinations", response_model=list[Destination])
def destinations(memory: MemoryDep) -> Response:
    return json_response(memory.trips.destinations())


@router.post("/destinations/find", response_model=list[DestinationCandidate])
def find_destination(state: NonDemoStateDep, body: FindDestinationBody) -> Response:
    """Ask Nominatim, once for each name. More than one candidate means that the name is ambiguous."""
    return json_response(state.memory.trips.find(body.place))


@router.post("/destinations", response_model=TravelFetchReport)
def add_destination(state: StateDep, body: AddDestinationBody) -> Response:
    """Add a destination. `pick` counts candidates from 1. With `reply`, a saved response's text, nothing is fetched."""
    saved = None if body.reply is None else body.reply.encode(errors="replace")
    trips = (state if saved else state.require_real_memory()).memory.trips
    return json_response(trips.add(body.place, file=saved, pick=body.pick, again=body.again))


@router.get("/trips", response_model=list[TripSummary])
def trips(memory: MemoryDep) -> Response:
    return json_response(memory.trips.all())


@router.post("/trips", response_model=Trip)
def plan_trip(memory: MemoryDep, body: PlanTripBody) -> Response:
    """Plan a trip to a destination that has been added. With an existing trip's `name`, add or replan a leg.

    Without `replace`, it answers 409 if that would replace an edited leg, or move a leg of a trip not named by its id.
    """
    return json_response(memory.trips.plan(**body.model_dump()))


@router.get("/notices", response_model=list[TripNotice])
def notices(memory: MemoryDep) -> Response:
    return json_response(memory.trips.notices())


@router.get("/trips/{id}", response_model=Trip)
def trip(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.trips.show(id))


@router.post("/trips/{id}/change", response_model=Trip)
def change_trip(memory: MemoryDep, id: str, body: ChangeTripBody) -> Response:
    """Plan the trip again. `clear` takes places off both lists, and `without` names a leg to drop."""
    return json_response(memory.trips.change(id, **body.model_dump()))


@router.post("/trips/{id}/refine", response_model=Trip)
def refine_trip(memory: MemoryDep, id: str, body: RefineTripBody) -> Response:
    return json_response(memory.trips.refine(id, body.words))


@router.post("/trips/{id}/repair", response_model=Trip)
def repair_trip(memory: MemoryDep, id: str, body: RepairTripBody | None = None) -> Response:
    """Take the replacement for one flagged stop, or for each that no longer works."""
    return json_response(memory.trips.repair(id, body.place if body else None))


@router.post("/trips/{id}/dismiss", response_model=Trip)
def dismiss_notices(memory: MemoryDep, id: str) -> Response:
    """Dismiss the trip's notices. A stop that no longer works keeps its notice."""
    return json_response(memory.trips.dismiss(id))


@router.post("/trips/{id}/refresh", response_model=list[TravelFetchReport])
def refresh_trip(state: NonDemoStateDep, id: str) -> Response:
    return json_response(state.memory.trips.refresh(id))


@router.post("/trips/{id}/watch", response_model=WatchCheckResult)
def watch_rule(state: NonDemoStateDep, id: str, body: WatchEntryRuleBody) -> Response:
    """Tie an official page to the entry rule for the traveller's passport."""
    return json_response(state.memory.trips.watch(id, **body.model_dump()))


@router.get(
    "/trips/{id}/export", response_class=Response, responses={200: {"content": {t: {} for t in _MEDIA_TYPES.values()}}}
)
def export_trip(memory: MemoryDep, id: str, format: TripExportFormat = "md") -> Response:
    return Response(memory.trips.export(id, format), media_type=_MEDIA_TYPES[format])


@router.get("/trips/{id}/map", response_model=TripMap)
def trip_map(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.trips.map(id))


@router.get("/tiles/{z}/{x}/{y}", response_class=Response, responses={200: {"content": {"image/*": {}}}})
def tile(memory: MemoryDep, z: int, x: int, y: int) -> Response:
    """Return a map tile from the cache, or from the server that `map.tiles` names."""
    data, media_type = memory.trips.tile(z, x, y)
    return Response(data, media_type=media_type)


@router.get("/story", response_model=DemoTourState)
def demo_tour(state: StateDep) -> Response:
    return json_response(state.demo_tour().state())


@router.post("/story", response_model=DemoTourState)
def advance_demo_tour(state: StateDep) -> Response:
    return json_response(state.demo_tour().advance())
