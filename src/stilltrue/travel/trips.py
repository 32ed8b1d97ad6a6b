"""`Memory.trips`: the library's interface to the trip planner."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import get_args

from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UnreadableInputError, UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import subject_key
from stilltrue.facts.statements import MAX_NAME_LENGTH, validate_text_field
from stilltrue.facts.transactions import fact_read_transaction, fact_write_transaction
from stilltrue.ingest.watch.watcher import Watcher
from stilltrue.models.registry import ModelRegistry
from stilltrue.net import MAX_RESPONSE_BYTES
from stilltrue.results import trips as results
from stilltrue.results.answers import ModelCallEvent
from stilltrue.results.ingest import WatchCheckResult
from stilltrue.results.trips import TravelFetchReport, Trip, TripExportFormat, TripNotice
from stilltrue.search.filters import parse_time_bound
from stilltrue.store import watches
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import StoredDestination, TravelRowRef
from stilltrue.travel import advice, countries, destinations, maps, resolved_trip, warnings
from stilltrue.travel.chat import llm_refine
from stilltrue.travel.editing import edit
from stilltrue.travel.editing.edit import MAX_DAYS, PlaceChoices
from stilltrue.travel.export import files, render
from stilltrue.travel.messages import trip_message
from stilltrue.travel.refresh import FeedRefresher, RefreshTrigger
from stilltrue.travel.resolved_trip import ResolvedTrip
from stilltrue.travel.sources.advisories import entry_rule_attribute

PlaceNames = str | Iterable[str]


class Trips:
    """Plan and manage trips. `id` is a trip's id, name or destination, and defaults to the last changed trip."""

    def __init__(
        self,
        context: Context,
        model_registry: ModelRegistry,
        watch: Callable[..., WatchCheckResult],
        watcher: Callable[[], Watcher],
    ) -> None:
        self._context, self._model_registry, self._watch, self._watcher = context, model_registry, watch, watcher
        self._refresher = FeedRefresher(context)

    def destinations(self) -> list[results.Destination]:
        with fact_read_transaction(self._context) as reader:
            stored = trips.list_destinations(reader.tx).values()
            return [destinations.build_destination_result(reader.tx, destination) for destination in stored]

    def find(self, place: str) -> list[results.DestinationCandidate]:
        """Look up the places of that name. If there are several, pass one's number to `add` as `pick`."""
        self._context.require_owner("look up a destination")
        return destinations.search_candidates(self._refresher.osm_client, _require_text(place, "destination"))

    def add(
        self,
        place: str,
        *,
        file: str | os.PathLike[str] | bytes | None = None,
        pick: int | None = None,
        again: bool = False,
    ) -> TravelFetchReport:
        """Fetch a destination's places, or read a saved reply of Overpass, GOV.UK or the State Department."""
        context, name = self._context, _require_text(place, "destination")
        context.require_owner("add a destination")
        if file is None:
            return destinations.add_online(context, self._refresher.osm_client, name, pick, again)
        data, modified = (file, None) if isinstance(file, bytes) else _read_file(file)
        head = data[:2000].replace(b"\0", b"")
        if b"<osm" in head:
            raise UnreadableInputError("The file is OpenStreetMap's XML. Ask Overpass for [out:json], and save that.")
        reply = data if b"<rss" in head else destinations.parse_json(data)
        if not (isinstance(reply, bytes) or (isinstance(reply, dict) and "details" in reply)):
            return destinations.import_file(context, name, reply, modified, again)
        with fact_read_transaction(context) as reader:
            facts = destinations.find(reader.tx, name)
        fetched = advice.import_file(context, facts[1].country if facts else None, name, reply, again)
        context.embed_newest(fetched.added + fetched.changed)
        return fetched

    def plan(
        self,
        place: str,
        start: date | str | None = None,
        days: int | None = None,
        *,
        name: str | None = None,
        base: str | None = None,
        see: PlaceNames = (),
        skip: PlaceNames = (),
        replace: bool = False,
    ) -> Trip:
        """Plan days at a destination that was added. With the `name` of a trip, it adds a leg or plans one again.

        Without `replace` it refuses to plan an edited leg again, or to move a leg unless `name` is the trip's id.
        """
        choices = PlaceChoices(_optional_name(base, "base"), _names(see), _names(skip))
        self._context.require_owner("plan a trip")
        if days is not None and not (isinstance(days, int) and 1 <= days <= MAX_DAYS):
            raise UsageError(f"The days are a whole number from 1 to {MAX_DAYS}.")
        start, place, name = self._parse_day(start), _require_text(place, "destination"), _optional_name(name, "name")
        with fact_read_transaction(self._context) as reader:
            targets = dict([destinations.require_destination(reader.tx, place)])
        notes = [note for report in self._fetch(targets, "plan") for note in report.notes]
        with fact_write_transaction(self._context) as reader:
            row, destination = destinations.require_destination(reader.tx, place)
            planned = edit.plan_leg(reader, row, destination, start, days, name, choices, may_replace=replace)
            trip = planned.build_trip_result(notes)
            edit.record_fact_uses(reader, trip)
            return trip

    def all(self) -> list[results.TripSummary]:
        """List the trips by start date, with past trips last."""
        with fact_read_transaction(self._context) as reader:
            ordered = sorted(resolved_trip.load_trips(reader), key=lambda trip: (not trip.is_upcoming, trip.dates[0]))
            return [trip.summary() for trip in ordered]

    def show(self, id: str | None = None) -> Trip:
        with fact_read_transaction(self._context) as reader:
            return resolved_trip.require_trip(reader, id).build_trip_result([])

    def notices(self) -> list[TripNotice]:
        with fact_read_transaction(self._context) as reader:
            return [notice for trip in resolved_trip.load_trips(reader) for notice in trip.notices]

    def change(
        self,
        id: str | None = None,
        *,
        base: str | None = None,
        see: PlaceNames = (),
        skip: PlaceNames = (),
        clear: PlaceNames = (),
        without: str | None = None,
    ) -> Trip:
        """Change a trip. `clear` undoes a choice, and `without` drops a leg. With no change, plan it from scratch."""
        choices = PlaceChoices(_optional_name(base, "base"), _names(see), _names(skip), _names(clear))
        without = _optional_name(without, "leg")
        return self._edit(id, lambda old: edit.change_trip(old, choices, without), fetches=True)

    def refine(self, id: str | None, words: str) -> Trip:
        """Have the model turn a free-form request into places to see and to skip."""
        with fact_read_transaction(self._context) as reader:
            id = resolved_trip.require_trip(reader, id).id  # Another trip may be the last changed by the end.
        calls: list[ModelCallEvent] = []
        if (budget := self._model_registry.new_budget(calls.append)) is None:
            raise StilltrueError(trip_message("refining_needs_model"))
        try:
            choices = llm_refine.choose_places(self._context, id, _require_text(words, "request", 2000), budget)
        finally:
            self._context.record_token_usage(calls)
        if not choices:
            return replace(self.show(id), notes=[llm_refine.NONE_CHOSEN_MESSAGE])
        return self.change(id, see=choices.see, skip=choices.skip)

    def repair(self, id: str | None = None, place: str | None = None) -> Trip:
        """Replace one flagged stop, or every stop that no longer works."""
        return self._edit(id, lambda old: edit.replace_flagged_stops(old, _optional_name(place, "place")))

    def dismiss(self, id: str | None = None) -> Trip:
        """Mark the trip's notices as read, except those about stops that no longer work."""
        return self._edit(id, edit.dismiss_notices)

    def refresh(self, id: str | None = None) -> list[TravelFetchReport]:
        """Fetch the advice and the places now, for one trip or for all upcoming trips."""
        self._context.require_owner("fetch a trip's sources")
        with fact_read_transaction(self._context) as reader:
            chosen = [resolved_trip.require_trip(reader, id)] if id else _upcoming_trips(reader)
            targets = {leg.row: leg.destination for trip in chosen for leg in trip.legs}
        fetched = self._fetch(targets, "asked")
        codes = {destination.country for destination in targets.values()}
        subjects = {subject_key(name) for code in codes for name in countries.country_aliases(code)}
        with self._context.database.read() as tx:
            pages = watches.list_watches(tx)
        tied = [page for page in pages if subject_key((page.options["tie"] or {}).get("subject", "")) in subjects]
        return [*fetched, *(_to_fetch_report(self._watcher().check(page)) for page in tied)]

    def watch(
        self,
        id: str | None,
        url: str,
        *,
        country: str | None = None,
        select: str | None = None,
        line: str | None = None,
    ) -> WatchCheckResult:
        """Watch an official page daily, as the source of the entry rule for the traveller's passport."""
        with fact_read_transaction(self._context) as reader:
            found = resolved_trip.require_trip(reader, id)
        passports, visited = list(advice.passport_countries(found.traveller)), found.country_codes
        codes = [code for code in visited if not country or countries.country_code(country) == code]
        if len(codes) != 1:
            names = " or ".join(filter(None, map(countries.country_name, visited)))
            raise UsageError(f"Say which country the page is about: {names or 'this trip is in none'}.")
        if not passports:
            raise UsageError(trip_message("unknown_passport"))
        rule = entry_rule_attribute(next((name for name in passports if name != "British"), passports[0]))
        subject = countries.country_name(codes[0])
        result = self._watch(url, every="1d", subject=subject, attribute=rule, kind="visa", select=select, line=line)
        with self._context.database.write() as tx:
            trips.set_watch_country(tx, result.watch.id.number, codes[0])
        return result

    def export(
        self, id: str | None = None, format: TripExportFormat = "md", *, file: str | os.PathLike[str] | None = None
    ) -> str:
        """Return the trip as text. Also write it to `file`, unless that holds anything but an export of this trip."""
        if format not in get_args(TripExportFormat):
            raise UsageError(f"The format is one of: {', '.join(get_args(TripExportFormat))}.")
        with fact_read_transaction(self._context) as reader:
            found, now = resolved_trip.require_trip(reader, id), reader.tx.clock.now()
            trip = found.build_trip_result([])
        if format == "ics":
            text = render.to_ics(trip, found.row.gid, now)
        else:
            text = render.to_markdown(trip, now) if format == "md" else render.to_html(trip, now)
        if file is not None:
            self._context.require_owner("write a trip to a file")
            files.write(Path(file), text, format, found.row.gid)
        return text

    def map(self, id: str | None = None) -> results.TripMap:
        with fact_read_transaction(self._context) as reader:
            has_tiles = self._context.settings.get("map.tiles") != "none"
            return maps.build_map(resolved_trip.require_trip(reader, id), has_tiles)

    def tile(self, z: int, x: int, y: int) -> tuple[bytes, str]:
        """Return a map tile's image and its media type."""
        return maps.fetch_tile(self._context, z, x, y)

    def _edit(self, id: str | None, change: Callable[[ResolvedTrip], ResolvedTrip], *, fetches: bool = False) -> Trip:
        self._context.require_owner("change a trip")
        with fact_read_transaction(self._context) as reader:
            found = resolved_trip.require_trip(reader, id)
        targets = {leg.row: leg.destination for leg in found.legs if fetches}
        notes = [note for report in self._fetch(targets, "plan") for note in report.notes]
        with fact_write_transaction(self._context) as reader:
            old = resolved_trip.require_trip(reader, found.id)
            before, trip = edit.cited_fact_ids(old.build_trip_result([])), change(old).build_trip_result(notes)
            edit.record_fact_uses(reader, trip, before)
            return trip

    def _fetch(
        self, targets: dict[TravelRowRef, StoredDestination], trigger: RefreshTrigger
    ) -> list[TravelFetchReport]:
        """Refresh the feeds. A failure is not raised, but shows among the trip's warnings."""
        fetched = list(self._refresher.refresh(targets, trigger))
        official = [report for report in fetched if report.source in advice.SOURCE_BY_PASSPORT.values()]
        if sections := sum(report.added + report.changed for report in official):
            self._context.embed_newest(sections)
        return fetched

    def _parse_day(self, value: date | str | None) -> date | None:
        if value is None or (isinstance(value, date) and not isinstance(value, datetime)):
            return value
        return parse_time_bound(value, replace(self._context.calendar(), looks_ahead=True), end=False).date()


def notices_and_fetch_errors(context: Context) -> tuple[list[TripNotice], list[str]]:
    """Return the notices of upcoming trips, and a line for each fetch that is failing."""
    with fact_read_transaction(context) as reader:
        upcoming = _upcoming_trips(reader)
        failing = warnings.fetch_failure_warnings(reader, [leg for trip in upcoming for leg in trip.legs])
        return [notice for trip in upcoming for notice in trip.notices], list(dict.fromkeys(failing))


def _upcoming_trips(reader: FactReader) -> list[ResolvedTrip]:
    return [trip for trip in resolved_trip.load_trips(reader) if trip.is_upcoming]


def _to_fetch_report(result: WatchCheckResult) -> TravelFetchReport:
    page, is_changed = result.watch, bool(result.report.learnt)
    changed, confirmed = int(is_changed), int(not (is_changed or page.error))
    return TravelFetchReport(
        page.location, page.subject or "", page.succeeded, 0, changed, confirmed, 0, page.error, []
    )


def _optional_name(value: object, what: str) -> str | None:
    return validate_text_field(what, value, MAX_NAME_LENGTH)


def _require_text(value: object, what: str, max_length: int = MAX_NAME_LENGTH) -> str:
    if name := validate_text_field(what, value, max_length):
        return name
    raise UsageError(f"The {what} is empty. Give one.")


def _names(value: PlaceNames) -> list[str]:
    return [_require_text(name, "place") for name in ([value] if isinstance(value, str) else value)]


def _read_file(file: str | os.PathLike[str]) -> tuple[bytes, int]:
    try:
        with Path(file).expanduser().open("rb") as opened:
            data, modified = opened.read(MAX_RESPONSE_BYTES + 1), os.fstat(opened.fileno()).st_mtime_ns // 1000
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", error)
        raise UnreadableInputError(f"{file} cannot be read: {reason}. Check the path.") from error
    if len(data) > MAX_RESPONSE_BYTES:
        raise UnreadableInputError(f"{file} is over {MAX_RESPONSE_BYTES // 2**20} MB. Ask for a smaller area.")
    return data, modified
