"""`Memory.trips`: what the library offers for travel."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import get_args

from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UnreadableError, UsageError
from stilltrue.facts.slots import subject_key
from stilltrue.facts.statements import MAX_NAME, checked
from stilltrue.facts.transactions import read_facts, write_facts
from stilltrue.ingest.watch.watcher import Watcher
from stilltrue.models.registry import ModelRegistry
from stilltrue.net import MAX_BYTES
from stilltrue.results.adding import Checked
from stilltrue.results.answers import Called
from stilltrue.results.trips import Candidate, Destination, ExportFormat, Fetched, Map, Notice, Trip, TripLine
from stilltrue.search.filters import read_bound
from stilltrue.store import watches
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Area, Row
from stilltrue.travel import advice, countries, destinations, export_files, exports, maps, review, warnings
from stilltrue.travel import edit as editing
from stilltrue.travel.chat import llm_wishes
from stilltrue.travel.edit import MOST_DAYS, Wishes
from stilltrue.travel.refresh import Occasion, Refresher
from stilltrue.travel.review import Review
from stilltrue.travel.sources.advisories import entry_rule

Names = str | Iterable[str]


class Trips:
    """A trip is named by its id, its name or a destination. With none, it is the one that was last changed."""

    def __init__(
        self,
        context: Context,
        model_registry: ModelRegistry,
        watch: Callable[..., Checked],
        watcher: Callable[[], Watcher],
    ) -> None:
        self._context, self._model_registry, self._watch, self._watcher = context, model_registry, watch, watcher
        self._refresher = Refresher(context)

    def destinations(self) -> list[Destination]:
        with read_facts(self._context) as fact_reader:
            return [destinations.shown(fact_reader.tx, area) for area in trips.areas(fact_reader.tx).values()]

    def find(self, place: str) -> list[Candidate]:
        """What a name may mean. More than one is for `add` to `pick` from."""
        self._context.require_owner("look up a destination")
        return destinations.candidates(self._refresher.services, _name(place, "destination"))

    def add(
        self,
        place: str,
        *,
        file: str | os.PathLike[str] | bytes | None = None,
        pick: int | None = None,
        again: bool = False,
    ) -> Fetched:
        """Fetch a destination's places, or read a saved reply of Overpass, GOV.UK or the State Department."""
        context, name = self._context, _name(place, "destination")
        context.require_owner("add a destination")
        if file is None:
            return destinations.add_online(context, self._refresher.services, name, pick, again)
        data, changed = (file, None) if isinstance(file, bytes) else _contents(file)
        head = data[:2000].replace(b"\0", b"")
        if b"<osm" in head:
            raise UnreadableError("The file is OpenStreetMap's XML. Ask Overpass for [out:json], and save that.")
        reply = data if b"<rss" in head else destinations.parsed(data)
        if not (isinstance(reply, bytes) or (isinstance(reply, dict) and "details" in reply)):
            return destinations.add_file(context, name, reply, changed, again)
        with read_facts(context) as fact_reader:
            known = destinations.find(fact_reader.tx, name)
        fetched = advice.add_file(context, known[1].country if known else None, name, reply, again)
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
        see: Names = (),
        skip: Names = (),
        replace: bool = False,
    ) -> Trip:
        """Plan days at a destination that was added. With the `name` of a trip, it adds a leg or plans one again.

        Without `replace` it refuses to plan an edited leg again, or to move a leg unless `name` is the trip's id.
        """
        context, wishes = self._context, Wishes(checked("base", base, MAX_NAME), _names(see), _names(skip))
        context.require_owner("plan a trip")
        if days is not None and not (isinstance(days, int) and 1 <= days <= MOST_DAYS):
            raise UsageError(f"The days are a whole number from 1 to {MOST_DAYS}.")
        first, place, name = self._day(start), _name(place, "destination"), checked("name", name, MAX_NAME)
        with read_facts(context) as fact_reader:
            areas = dict([destinations.named(fact_reader.tx, place)])
        notes = [note for one in self._fetch(areas, "plan") for note in one.notes]
        with write_facts(context) as fact_reader:
            row, area = destinations.named(fact_reader.tx, place)
            trip = editing.plan(fact_reader, row, area, first, days, name, wishes, may_replace=replace).trip(notes)
            editing.count_uses(fact_reader, trip)
            return trip

    def all(self) -> list[TripLine]:
        """Those that lie ahead come first, the soonest first."""
        with read_facts(self._context) as fact_reader:
            every = sorted(review.all_of(fact_reader), key=lambda one: (not one.is_ahead, one.legs[0].stay.start))
            return [one.line() for one in every]

    def show(self, id: str | None = None) -> Trip:
        with read_facts(self._context) as fact_reader:
            return review.find(fact_reader, id).trip([])

    def notices(self) -> list[Notice]:
        with read_facts(self._context) as fact_reader:
            return [notice for one in review.all_of(fact_reader) for notice in one.notices]

    def change(
        self,
        id: str | None = None,
        *,
        base: str | None = None,
        see: Names = (),
        skip: Names = (),
        clear: Names = (),
        without: str | None = None,
    ) -> Trip:
        """`clear` takes back a wish, and `without` drops a leg. With no wish at all, it is planned afresh."""
        wishes = Wishes(checked("base", base, MAX_NAME), _names(see), _names(skip), _names(clear))
        return self._edit(id, lambda old: editing.change(old, wishes, checked("leg", without, MAX_NAME)), fetches=True)

    def refine(self, id: str | None, words: str) -> Trip:
        """Have the model turn a wish in words into places to see and to skip."""
        with read_facts(self._context) as fact_reader:
            id, calls = review.find(fact_reader, id).id, list[Called]()  # Another may be the last changed by the end.
        if (budget := self._model_registry.budget(calls.append)) is None:
            raise StilltrueError(
                "Refining in words needs a model: see `stilltrue models`. Or name what to see or skip."
            )
        try:
            wishes = llm_wishes.wishes(self._context, id, _name(words, "request", 2000), budget)
        finally:
            self._context.record_token_usage(calls)
        if not wishes:
            return replace(self.show(id), notes=[llm_wishes.NONE_CHOSEN])
        return self.change(id, see=wishes.see, skip=wishes.skip)

    def repair(self, id: str | None = None, place: str | None = None) -> Trip:
        """Take the replacement for one flagged stop, or for each that no longer works."""
        return self._edit(id, lambda old: editing.repair(old, checked("place", place, MAX_NAME)))

    def dismiss(self, id: str | None = None) -> Trip:
        """Mark its notices as read. A stop that no longer works keeps its own."""
        return self._edit(id, editing.dismiss)

    def refresh(self, id: str | None = None) -> list[Fetched]:
        """Fetch the advice and the places now: of one trip, or of all that lie ahead."""
        self._context.require_owner("fetch a trip's sources")
        with read_facts(self._context) as fact_reader:
            chosen = (
                [review.find(fact_reader, id)] if id else [one for one in review.all_of(fact_reader) if one.is_ahead]
            )
            areas = {leg.row: leg.area for one in chosen for leg in one.legs}
        fetched = self._fetch(areas, "asked")
        subjects = {subject_key(name) for area in areas.values() for name in countries.names_of(area.country)}
        with self._context.database.read() as tx:
            every = watches.listing(tx)
        tied = [one for one in every if subject_key((one.options["tie"] or {}).get("subject", "")) in subjects]
        return [*fetched, *(_as_fetched(self._watcher().check(one)) for one in tied)]

    def watch(
        self,
        id: str | None,
        url: str,
        *,
        country: str | None = None,
        select: str | None = None,
        line: str | None = None,
    ) -> Checked:
        """Tie an official page to the entry rule for the traveller's passport. It is fetched daily."""
        with read_facts(self._context) as fact_reader:
            found = review.find(fact_reader, id)
        held, visited = list(advice.passports(found.traveller)), dict.fromkeys(leg.area.country for leg in found.legs)
        codes = [code for code in visited if code and (not country or countries.code_of(country) == code)]
        if len(codes) != 1:
            names = " or ".join(filter(None, map(countries.name_of, visited)))
            raise UsageError(f"Say which country the page is about: {names or 'this trip is in none'}.")
        if not held:
            raise UsageError('First say which passport you hold: `stilltrue remember "I have an Irish passport."`')
        rule = entry_rule(next((name for name in held if name != "British"), held[0]))
        subject = countries.name_of(codes[0])
        look = self._watch(url, every="1d", subject=subject, attribute=rule, kind="visa", select=select, line=line)
        with self._context.database.write() as tx:
            trips.watch_for(tx, look.watch.id.number, codes[0])
        return look

    def export(
        self, id: str | None = None, format: ExportFormat = "md", *, file: str | os.PathLike[str] | None = None
    ) -> str:
        """With `file` it is written there too, unless that would replace anything but an export of this trip."""
        if format not in get_args(ExportFormat):
            raise UsageError(f"The format is one of: {', '.join(get_args(ExportFormat))}.")
        with read_facts(self._context) as fact_reader:
            found, now = review.find(fact_reader, id), fact_reader.tx.clock.now()
            trip = found.trip([])
        if format == "ics":
            text = exports.calendar(trip, found.row.gid, now)
        else:
            text = exports.markdown(trip, now) if format == "md" else exports.page(trip, now)
        if file is not None:
            self._context.require_owner("write a trip to a file")
            export_files.write(Path(file), text, format, found.row.gid)
        return text

    def map(self, id: str | None = None) -> Map:
        with read_facts(self._context) as fact_reader:
            return maps.of(review.find(fact_reader, id), self._context.settings.get("map.tiles") != "none")

    def tile(self, z: int, x: int, y: int) -> tuple[bytes, str]:
        """The picture and its media type."""
        return maps.tile(self._context.database, self._context.settings, self._context.network, z, x, y)

    def _edit(self, id: str | None, edit: Callable[[Review], Review], *, fetches: bool = False) -> Trip:
        self._context.require_owner("change a trip")
        with read_facts(self._context) as fact_reader:
            found = review.find(fact_reader, id)
        areas = {leg.row: leg.area for leg in found.legs if fetches}
        notes = [note for one in self._fetch(areas, "plan") for note in one.notes]
        with write_facts(self._context) as fact_reader:
            old = review.find(fact_reader, found.id)
            before, trip = editing.cited_by(old.trip([])), edit(old).trip(notes)
            editing.count_uses(fact_reader, trip, before)
            return trip

    def _fetch(self, areas: dict[Row, Area], occasion: Occasion) -> list[Fetched]:
        """A failure is among the trip's warnings."""
        fetched = list(self._refresher.refresh(areas, occasion))
        if sections := sum(one.added + one.changed for one in fetched if one.source in advice.SOURCES.values()):
            self._context.embed_newest(sections)
        return fetched

    def _day(self, given: date | str | None) -> date | None:
        if given is None or (isinstance(given, date) and not isinstance(given, datetime)):
            return given
        return read_bound(given, replace(self._context.calendar(), looks_ahead=True), end=False).date()


def troubles(context: Context) -> tuple[list[Notice], list[str]]:
    """For `status`: the notices, and the fetches that are failing."""
    with read_facts(context) as fact_reader:
        ahead = [one for one in review.all_of(fact_reader) if one.is_ahead]
        failing = dict.fromkeys(line for one in ahead for line in warnings.failures(fact_reader, one.legs))
        return [notice for one in ahead for notice in one.notices], list(failing)


def _as_fetched(look: Checked) -> Fetched:
    page, is_changed = look.watch, bool(look.report.learnt)
    changed, confirmed = int(is_changed), int(not (is_changed or page.error))
    return Fetched(page.location, page.subject or "", page.succeeded, 0, changed, confirmed, 0, page.error, [])


def _name(given: object, what: str, most: int = MAX_NAME) -> str:
    if name := checked(what, given, most):
        return name
    raise UsageError(f"The {what} is empty. Give one.")


def _names(given: Names) -> list[str]:
    return [_name(one, "place") for one in ([given] if isinstance(given, str) else given)]


def _contents(file: str | os.PathLike[str]) -> tuple[bytes, int]:
    try:
        with Path(file).expanduser().open("rb") as opened:
            data, changed = opened.read(MAX_BYTES + 1), os.fstat(opened.fileno()).st_mtime_ns // 1000
    except (OSError, ValueError, RuntimeError) as error:
        raise UnreadableError(f"{file} cannot be read: {getattr(error, 'strerror', error)}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise UnreadableError(f"{file} is over {MAX_BYTES // 2**20} MB. Ask for a smaller area.")
    return data, changed
