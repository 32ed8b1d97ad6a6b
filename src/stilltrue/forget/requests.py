"""Carry out `forget`: select, leave out what was unticked, and erase. A preview is the same work, rolled back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import get_args

from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import write_facts
from stilltrue.forget import preview, select, task_logs
from stilltrue.forget.cut_sentences import cut, has_own_sentence
from stilltrue.forget.device_logs import period_marks
from stilltrue.forget.erase import MOST_LISTED, Selection, add_derived, erase
from stilltrue.forget.handlers import Eraser
from stilltrue.forget.select import Candidate, Conditions
from stilltrue.results.erasures import Erasure, Reason
from stilltrue.search.filters import Filters, bounds
from stilltrue.search.indexing import describe
from stilltrue.store import blocklist, delete, projects, tasks, vacuum
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import observations
from stilltrue.store.logs import assistant_reads
from stilltrue.store.sync import outbox, streams, sync_records
from stilltrue.store.tombstones import Mark, Tombstones, above
from stilltrue.text.erasable_parts import split
from stilltrue.text.formatting import counted
from stilltrue.text.phrases import Phrase, without_home


@dataclass(frozen=True)
class Request:
    ids: tuple[str, ...]
    matching: str | None
    partial: bool
    filters: Filters
    source: str | None
    """As it was given."""
    only: Collection[str] | None
    keep: Collection[str]
    retract: bool
    dry_run: bool


def forget(context: Context, request: Request, erasers: list[Eraser], pull: Callable[[], str | None]) -> Erasure:
    """`pull` takes in what other devices have sent, and returns why it could not."""
    given = _conditions(context, request)
    failure = pull() if given.are_given and request.only is None else None
    with write_facts(context) as fact_reader, fact_reader.tx.tentatively(undo=request.dry_run):
        if not request.dry_run:
            outbox.stage(fact_reader.tx)
        going, report = _select_and_erase(context, fact_reader, request, given, erasers)
        report.notes.extend(_of_sync(fact_reader.tx, failure))
    if not request.dry_run:
        finish(context, going.new_chunks)
    return report


def finish(context: Context, new_chunks: int) -> None:
    ClaimExtractor(context).judge()  # What holds again has not met the statements that came after the erased one.
    if new_chunks:
        context.embed_newest(new_chunks)
    try:
        vacuum.scrub(context.database)
    except StilltrueError as error:
        raise StilltrueError(
            f"It is erased, but traces may be left in the file until `stilltrue reindex --missing` has run. {error}"
        ) from error


def lift(context: Context, text: str) -> None:
    context.require_owner("let a forgotten phrase in again")
    if not isinstance(text, str):
        raise UsageError("Give the text that you forgot, as a string.")
    with context.database.write() as tx:
        if not blocklist.lift(Tombstones(tx), tx.confined_to, text):
            raise StilltrueError("That text is not being kept out here. Give it as you did to `forget --matching`.")
        delete.read_filtered_again(tx)


def _conditions(context: Context, request: Request) -> Conditions:
    filters, matching = request.filters, request.matching
    given = matching, filters.since, filters.until, filters.app, request.source
    if not all(isinstance(part, str | None) for part in (matching, filters.app)):
        raise UsageError("The text to match and the app are strings.")
    if any(isinstance(part, str) and not part.strip() for part in given):
        raise UsageError("An empty text, time, app or source would match everything. Give one, or leave it out.")
    if not request.ids and all(part is None for part in given):
        raise UsageError(
            "Say what to forget: ids such as chunk_12 or fact_3, a text to match, a period, an app or a source."
        )
    phrase = None if matching is None else Phrase(matching, bool(request.partial))
    period = bounds(filters, context.calendar())
    return Conditions(phrase, *period, filters.app and filters.app.strip(), filters.source, request.source)


def _select_and_erase(
    context: Context, fact_reader: FactReader, request: Request, given: Conditions, erasers: list[Eraser]
) -> tuple[Selection, Erasure]:
    tx = fact_reader.tx
    found = [*select.by_ids(tx, request.ids, erasers), *select.by_conditions(tx, given, erasers)]
    if not given.phrase and (request.ids or given.location):
        read = {one.number for one in found if one.kind == "chunk"}
        path = None if given.has_period or given.app else given.location
        found += [Candidate("task", number, "text") for number in sorted(task_logs.having_read(tx, path, read))]
    taken, left = _ticked(found, request)
    notes = _notes(tx, given, left, request)
    notes += _of_other_devices(tx, given.location, taken)
    going = Selection(erasers, phrase=given.phrase, kept=_kept_marks(tx, left, given.phrase))
    going.is_blocked = bool(given.phrase) and not given.are_narrowed
    _add_traces(tx, given, going, is_whole=not any(one.kind == "chunk" for one in left))
    stating = _add_candidates(tx, taken, left, going)
    if going.cuts:
        notes.append(f"Only some sentences go from {counted(len(going.cuts), 'chunk')}. The others stay.")
    add_derived(tx, going)
    most = None if request.dry_run else MOST_LISTED
    items = preview.described(tx, [*taken, *preview.derived(taken, going, stating)][:most], going)
    report = erase(context, fact_reader, going, dry_run=request.dry_run, retract=request.retract)
    items += preview.of_facts(items, report.facts)
    return going, replace(report, items=items[:most], notes=[*report.notes, *notes], blocks=going.is_blocked)


def _ticked(found: list[Candidate], request: Request) -> tuple[list[Candidate], list[Candidate]]:
    """Those that go, and those that stay. An id in `keep` keeps its item for every reason."""
    unique = list({one.id: one for one in reversed(found)}.values())[::-1]
    keep = {name.strip().lower() for name in request.keep}
    only = None if request.only is None else set(request.only)
    names = {one.id: {one.id, one.id.partition(":")[0], one.reason} for one in unique}
    if unknown := sorted(keep.difference(get_args(Reason), *names.values())):
        raise UsageError(f"{unknown[0][:60]!r} is not among what matches, so nothing was erased. Check what to keep.")
    taken: list[Candidate] = []
    left: list[Candidate] = []
    for one in unique:
        (taken if keep.isdisjoint(names[one.id]) and (only is None or one.id in only) else left).append(one)
    return taken, left


def _add_candidates(tx: Transaction, taken: list[Candidate], left: list[Candidate], going: Selection) -> set[int]:
    """Returns the chunks that go with the facts among them."""
    tables = {"message": going.messages, "watch": going.watches, "alias": going.aliases, "chat": going.titles}
    to_cut: set[int] = set()
    for one in taken:
        going.observations.update(one.observations)
        if one.kind == "chunk":
            (to_cut if one.reason == "text" else going.chunks).add(one.number)
        elif one.kind == "task":
            going.messages |= tasks.message_of(tx, one.number)
        elif not one.observations:
            tables.get(one.kind, going.feature_rows[one.kind]).add(one.number)
    said = observations.by_numbers(tx, going.observations)
    named = {number for one in taken if one.reason == "named" for number in one.observations}
    going.values = {said[number].value or said[number].sentence for number in named}
    chunk_of = observations.chunk_numbers(tx, said)
    stating = {chunk_of[number] for number, one in said.items() if has_own_sentence(tx, one, going.phrase)}
    cut(tx, to_cut | stating, going, going.phrase, {number for one in left for number in one.observations})
    return stating


def _add_traces(tx: Transaction, given: Conditions, going: Selection, *, is_whole: bool) -> None:
    """Logs and names, which are counted and not listed."""
    matches, location, period = given.matches, given.location, (given.since, given.until)
    if not given.are_given:
        return
    if not (given.app or given.has_period or given.phrase) and location:
        going.addresses = {location} if is_whole else set()
        going.left_files = _leave_to_other_files(tx, location)
    if not (given.app or location):
        going.requests = delete.requests_within(tx, matches, *period)
        going.queries = {number for number, query in assistant_reads.queries(tx, *period).items() if matches(query)}
        if given.has_period and not given.phrase:
            until = tx.now if given.until is None else min(given.until, tx.now)
            going.kept += period_marks(tx.confined_to, given.since, until)
    if not given.are_narrowed:
        paths = (one for read in delete.locations(tx) if is_whole and matches(read) for one in above(read))
        going.addresses = {one for one in paths if matches(without_home(one))}
        going.rules = tasks.erase_rules(tx, matches)
        delete.delete_empty_sources(tx, matches)
        assistant_reads.erase_names(tx, matches)
        projects.erase(tx, matches)


def _leave_to_other_files(tx: Transaction, location: str) -> list[ErasedChunk]:
    shared = delete.chunks_to_erase(tx, delete.also_in_other_files(tx, location))
    left = [one._replace(locations=[its for its in one.locations if location in above(its)]) for one in shared]
    writer, own_scope = DocumentWriter(tx, describe), tx.scope
    for tx.scope, path in {(one.scope, path) for one in left for path in one.locations}:
        writer.lose_shared(path)
    tx.scope = own_scope
    writer.save()
    return left


def _kept_marks(tx: Transaction, left: list[Candidate], phrase: Phrase | None) -> list[Mark]:
    """What was unticked must not be cut when its source is next read."""
    if not phrase:
        return []
    stored = {one.number: one for one in delete.chunks_to_erase(tx, [c.number for c in left if c.kind == "chunk"])}
    marks = []
    for one in (one for one in left if one.kind == "chunk"):
        parts = split(stored[one.number].text, stored[one.number].kind)
        kept = one.names or [parts[index] for index in phrase.among(parts)]
        marks += [mark for text in kept for mark in blocklist.kept_marks(stored[one.number].scope, text)]
    return marks


def _notes(tx: Transaction, given: Conditions, left: list[Candidate], request: Request) -> list[str]:
    notes = []
    if left:
        items = counted(len(left), "matching item")
        notes.append(f"Leaves {items} that you kept, or that came after the preview.")
    if given.phrase and not (given.phrase.partial or given.are_narrowed):
        inside = Phrase(request.matching or "", partial=True)
        if count := sum(inside(text) and not given.phrase(text) for _, text, *_ in delete.searchable_fields(tx)):
            passages = counted(count, "passage")
            notes.append(f"Not included: {passages} where it is only part of a word. A partial match takes those too.")
    return notes


def _of_other_devices(tx: Transaction, location: str | None, taken: list[Candidate]) -> list[str]:
    """Equal files of one name on two devices are one document, and only the user can tell if they should not be."""
    found = delete.locations_elsewhere(tx, [one.number for one in taken if one.kind == "chunk"]) if location else []
    others = [one for one in found if location not in above(one)]
    more = f" and {len(others) - 3:,} more" if others[3:] else ""
    return [f"Another device added the same text from {', '.join(others[:3])}{more}. That goes too."] * bool(others)


def _of_sync(tx: Transaction, failure: str | None) -> list[str]:
    if streams.pairing(tx):
        unseen = [f"What has not reached this device was not looked through. {failure}"] if failure else []
        return ["The remote and your other devices follow at the next sync, which `serve` makes at once.", *unseen]
    return ["Sync is off here, so the remote and your other devices keep it."] if tx.meta(sync_records.NAMING) else []
