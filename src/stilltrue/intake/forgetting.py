"""`forget`: finds what the user means to erase. A preview is the same work, rolled back."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stilltrue.documents import SCREEN
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.facts import statements
from stilltrue.facts.desk import Desk
from stilltrue.facts.ledger import Ledger
from stilltrue.intake.erasure import Selection, erase, matcher
from stilltrue.intake.unseeing import chunks_read_within
from stilltrue.observations import Observation
from stilltrue.recall.filters import Filters, bounds
from stilltrue.recall.terms import terms
from stilltrue.results.facts import Erasure
from stilltrue.store import (
    chunks,
    erasing,
    facts,
    observations,
    reads,
    records,
    repositories,
    scrubbing,
    staging,
    streams,
    tasks,
    trips,
    watches,
)
from stilltrue.store.chunks import kind_of, number_of
from stilltrue.store.database import Transaction
from stilltrue.store.erasures import above
from stilltrue.store.watches import Stored


@dataclass(frozen=True)
class Request:
    ids: tuple[str, ...]
    matching: str | None
    filters: Filters
    source: str | None
    """As it was given, for a source that is a name and no file."""
    retract: bool
    dry_run: bool


def forget(desk: Desk, request: Request) -> Erasure:
    given = request.matching, request.filters.since, request.filters.until, request.filters.app, request.source
    if not all(isinstance(part, str | None) for part in (request.matching, request.filters.app)):
        raise UsageError("The text to match and the app are strings.")
    if any(isinstance(part, str) and not part.strip() for part in given):
        raise UsageError("An empty text, time, app or source would match everything. Give one, or leave it out.")
    if not request.ids and all(part is None for part in given):
        raise UsageError(
            "Say what to forget: ids such as chunk_12 or fact_3, a text to match, a period, an app or a source."
        )
    since, until = bounds(request.filters, desk.calendar())
    with desk.writing() as ledger:
        tx = ledger.tx
        with tx.tentatively(undo=request.dry_run):
            selection = Selection(matching=request.matching)
            if not request.dry_run:
                staging.stage(tx)
            if any(part is not None for part in given):
                _by_filters(tx, request, since, until, selection)
            _by_ids(ledger, request.ids, selection)
            report = erase(desk, ledger, selection, dry_run=request.dry_run, retract=request.retract)
            report.notes.extend(_of_sync(tx))
    if not request.dry_run:
        desk.listener().judge()  # What holds again has not met the statements that came after the erased one.
        if selection.reworded:
            desk.embed(selection.reworded)
        try:
            scrubbing.scrub(desk.database)
        except StilltrueError as error:
            raise StilltrueError(
                f"It is erased, but traces may be left in the file until `stilltrue reindex --missing` has run. {error}"
            ) from error
    return report


def _of_sync(tx: Transaction) -> list[str]:
    if streams.pairing(tx):
        return [
            "The remote and your other devices follow at the next sync, which `serve` makes at once. "
            "What has not reached this device was not looked through."
        ]
    return ["Sync is off here, so the remote and your other devices keep it."] if tx.meta(records.NAMING) else []


def _by_filters(tx: Transaction, request: Request, since: int | None, until: int | None, into: Selection) -> None:
    """All that are given must hold."""
    matches, app, location = matcher(request.matching), request.filters.app, request.filters.source
    app = app and app.strip()
    found = erasing.chunks_within(tx, since, until, app)
    if grown := chunks_read_within(tx, since, until):
        found |= grown & erasing.chunks_within(tx, None, until, app) if app else grown
    if request.matching is None and location in (None, SCREEN):
        into.screen.take_period(tx, since, until, app)
    if location and request.source:
        url = Path(location).as_uri() if Path(location).is_absolute() else location
        named = erasing.outdated_from(tx, location, url) | erasing.chunks_stated_by(tx, request.source)
        found &= named | set(chunks.from_source(tx, location).tolist())
    if not app and since is None and until is None:
        into.watches = {watch.number for watch in watches.listing(tx) if _names(watch, matches, location)}
        if request.matching is None and location != SCREEN:
            into.addresses = {location} if location else set()
        elif not location:
            into.addresses = {
                one for read in erasing.locations(tx) if matches(read) for one in above(read) if matches(one)
            }
    said = erasing.observations_matching(tx, matches, since, until)
    if app or location:
        said &= erasing.observations_on(tx, found)
    else:
        into.messages = erasing.messages_within(tx, matches, since, until)
        into.requests = erasing.requests_within(tx, matches, since, until)
        into.destinations, into.trips = trips.within(tx, matches, since, until)
        into.queries = {number for number, query in reads.queries(tx, since, until).items() if matches(query)}
        if since is None and until is None:
            into.aliases = erasing.aliases_matching(tx, matches)
            into.messages |= tasks.messages_matching(tx, matches)
            into.rules = tasks.erase_rules(tx, matches)
            into.titles = erasing.titles_matching(tx, matches)
            erasing.delete_empty_sources(tx, matches)
            reads.erase_names(tx, matches)
            repositories.erase(tx, matches)
    into.chunks = found if request.matching is None else found & erasing.chunks_matching(tx, matches)
    into.observations = said
    stating = [
        number for number, observation in observations.by_numbers(tx, said).items() if observation.act == "state"
    ]
    into.chunks.update(observations.chunk_numbers(tx, stating).values())


def _names(watch: Stored, matches: Callable[[str], bool], location: str | None) -> bool:
    """A watch holds an address, names and a slot, and would go on importing from a source that was erased."""
    words = [watch.location, watch.error, *watch.options["me"], *(watch.options["tie"] or {}).values()]
    own = watch.address
    is_under = not location or own == location or own.startswith(tuple(location.rstrip(s) + s for s in ("/", os.sep)))
    return is_under and any(map(matches, filter(None, words)))


def _by_ids(ledger: Ledger, ids: tuple[str, ...], into: Selection) -> None:
    tx = ledger.tx
    named: dict[int, Observation] = {}
    for name in ids:
        kind = kind_of(name, "")
        if kind not in ("chunk", "fact", "observation", "chat", "task", "trip"):
            raise UsageError(
                f"{str(name)[:60]!r} is no id such as chunk_12, fact_3, chat_2 or trip_1. To erase a text, match it."
            )
        number = number_of(name, kind)
        if kind == "chat":
            into.messages |= (found := erasing.messages_of(tx, number))
        elif kind == "task":
            into.messages |= (found := tasks.message_of(tx, number))
        elif kind == "trip":
            into.trips |= (found := {row.number for row in trips.journeys(tx) if row.number == number})
        elif kind == "chunk":
            into.chunks |= (found := set(chunks.fetch(tx, [number])))
        else:
            behind = _behind(tx, number) if kind == "fact" else observations.by_numbers(tx, [number])
            named, found = named | behind, set(behind)
        if not found:
            raise StilltrueError(f"There is no {kind}_{number} here, so nothing was erased. Check the id.")
    into.observations |= named.keys()
    into.values = {said.value or said.sentence for said in named.values()}
    for chunk in {said.chunk for said in named.values()}:
        _take_statement(tx, chunk, named, into)


def _behind(tx: Transaction, number: int) -> dict[int, Observation]:
    """A fact's observations, and those of its value that came to nothing."""
    placing = observations.placing(tx, number)
    if placing is None:
        return {}
    slot, value, fact = placing
    same = [said for said, _ in observations.in_slot(tx, slot, value)]
    idle = [said for said in same if (observations.placing(tx, said.number) or placing)[2] is None]
    return {said.number: said for said in (*idle, *(observations.of_fact(tx, fact) if fact else ()))}


def _take_statement(tx: Transaction, chunk: bytes, named: dict[int, Observation], into: Selection) -> None:
    """The sentence behind a fact goes. Another fact in it stays, in a sentence of its own, where it has one."""
    on_it = observations.on_chunk(tx, chunk)
    going = [said for said in on_it if said.number in named]
    stated = {said.sentence for said in on_it if said.act == "state"}
    if not any(
        s.act == "state"
        or (s.act in ("retract", "end") and not (s.target and s.act == "retract") and s.sentence not in stated)
        for s in going
    ):
        return
    number = observations.chunk_numbers(tx, [going[0].number])[going[0].number]
    if number in into.chunks:
        return
    into.chunks.add(number)
    erased = [f" {' '.join(terms(said.value or said.sentence))} " for said in going]
    text = chunks.fetch(tx, [number])[number].text
    homes: dict[str, bytes] = {}
    scope = tx.scope
    for said in on_it:
        # The "nuts" of "tree nuts" are not those that are being erased.
        rest = f" {' '.join(terms(said.sentence))} ".replace(f" {' '.join(terms(said.value or ''))} ", " | ")
        if said.number not in named and said.sentence != text and not any(value in rest for value in erased):
            tx.scope = said.scope
            if said.sentence not in homes:
                homes[said.sentence] = statements.store_chunk(tx, said.sentence, said.source, said.time)
            erasing.move_observation(tx, said.number, homes[said.sentence])
    tx.scope = scope
    into.reworded += len(homes)
    facts.mark_chunks(tx, homes.values())
