"""Carry out `forget`: select, leave out what was unticked, and erase. A preview is the same work, rolled back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import get_args

from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.forget import preview, select, task_logs
from stilltrue.forget.cut_sentences import erase_sentences, has_own_sentence
from stilltrue.forget.device_logs import period_marks
from stilltrue.forget.erase import MAX_LISTED_ITEMS, ErasureSelection, add_derived_rows, erase
from stilltrue.forget.handlers import Eraser
from stilltrue.forget.select import ErasureCandidate, ForgetConditions
from stilltrue.results.erasures import ErasureReason, ErasureReport
from stilltrue.search.filters import SearchFilters, time_bounds
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import blocklist, delete, projects, tasks, vacuum
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import observations
from stilltrue.store.logs import assistant_reads
from stilltrue.store.sync import outbox, streams, sync_records
from stilltrue.store.tombstones import Fingerprint, Tombstones, path_and_parents
from stilltrue.text.erasable_parts import split_erasable_parts
from stilltrue.text.formatting import format_count
from stilltrue.text.phrases import PhraseMatcher, strip_home_directory


@dataclass(frozen=True)
class ForgetRequest:
    ids: tuple[str, ...]
    matching: str | None
    partial: bool
    filters: SearchFilters
    source: str | None
    """As it was given."""
    only: Collection[str] | None
    keep: Collection[str]
    retract: bool
    dry_run: bool


def forget(
    context: Context, request: ForgetRequest, erasers: list[Eraser], pull: Callable[[], str | None]
) -> ErasureReport:
    """`pull` takes in what other devices have sent, and returns why it could not."""
    given = _parse_conditions(context, request)
    failure = pull() if given.has_any and request.only is None else None
    with fact_write_transaction(context) as fact_reader, fact_reader.tx.savepoint(undo=request.dry_run):
        if not request.dry_run:
            outbox.stage_changes(fact_reader.tx)
        going, report = _select_and_erase(context, fact_reader, request, given, erasers)
        report.notes.extend(_sync_notes(fact_reader.tx, failure))
    if not request.dry_run:
        clean_up_after_erasure(context, going.new_chunks)
    return report


def clean_up_after_erasure(context: Context, new_chunks: int) -> None:
    ClaimExtractor(
        context
    ).judge_pending()  # What holds again has not met the statements that came after the erased one.
    if new_chunks:
        context.embed_newest(new_chunks)
    try:
        vacuum.run_if_due(context.database)
    except StilltrueError as error:
        raise StilltrueError(
            f"It is erased, but traces may be left in the file until `stilltrue reindex --missing` has run. {error}"
        ) from error


def unblock_phrase(context: Context, text: str) -> None:
    context.require_owner("let a forgotten phrase in again")
    if not isinstance(text, str):
        raise UsageError("Give the text that you forgot, as a string.")
    with context.database.write() as tx:
        if not blocklist.unblock(Tombstones(tx), tx.confined_to, text):
            raise StilltrueError("That text is not being kept out here. Give it as you did to `forget --matching`.")
        delete.flag_filtered_sources_for_reimport(tx)


def _parse_conditions(context: Context, request: ForgetRequest) -> ForgetConditions:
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
    phrase = None if matching is None else PhraseMatcher(matching, bool(request.partial))
    period = time_bounds(filters, context.calendar())
    return ForgetConditions(phrase, *period, filters.app and filters.app.strip(), filters.source, request.source)


def _select_and_erase(
    context: Context, fact_reader: FactReader, request: ForgetRequest, given: ForgetConditions, erasers: list[Eraser]
) -> tuple[ErasureSelection, ErasureReport]:
    tx = fact_reader.tx
    found = [*select.find_by_ids(tx, request.ids, erasers), *select.find_by_conditions(tx, given, erasers)]
    if not given.phrase and (request.ids or given.location):
        read = {one.number for one in found if one.kind == "chunk"}
        path = None if given.has_period or given.app else given.location
        found += [
            ErasureCandidate("task", number, "text")
            for number in sorted(task_logs.find_tasks_that_read(tx, path, read))
        ]
    taken, left = _split_erased_and_kept(found, request)
    notes = _selection_notes(tx, given, left, request)
    notes += _other_device_notes(tx, given.location, taken)
    going = ErasureSelection(erasers, phrase=given.phrase, kept=_kept_fingerprints(tx, left, given.phrase))
    going.is_blocked = bool(given.phrase) and not given.has_filters
    _erase_logs_and_names(tx, given, going, is_whole=not any(one.kind == "chunk" for one in left))
    stating = _add_candidates(tx, taken, left, going)
    if going.cuts:
        notes.append(f"Only some sentences go from {format_count(len(going.cuts), 'chunk')}. The others stay.")
    add_derived_rows(tx, going)
    most = None if request.dry_run else MAX_LISTED_ITEMS
    items = preview.describe_candidates(tx, [*taken, *preview.derived_candidates(taken, going, stating)][:most], going)
    report = erase(context, fact_reader, going, dry_run=request.dry_run, retract=request.retract)
    items += preview.derived_fact_items(items, report.facts)
    return going, replace(report, items=items[:most], notes=[*report.notes, *notes], blocks=going.is_blocked)


def _split_erased_and_kept(
    found: list[ErasureCandidate], request: ForgetRequest
) -> tuple[list[ErasureCandidate], list[ErasureCandidate]]:
    """Those that go, and those that stay. An id in `keep` keeps its item for every reason."""
    unique = list({one.id: one for one in reversed(found)}.values())[::-1]
    keep = {name.strip().lower() for name in request.keep}
    only = None if request.only is None else set(request.only)
    names = {one.id: {one.id, one.id.partition(":")[0], one.reason} for one in unique}
    if unknown := sorted(keep.difference(get_args(ErasureReason), *names.values())):
        raise UsageError(f"{unknown[0][:60]!r} is not among what matches, so nothing was erased. Check what to keep.")
    taken: list[ErasureCandidate] = []
    left: list[ErasureCandidate] = []
    for one in unique:
        (taken if keep.isdisjoint(names[one.id]) and (only is None or one.id in only) else left).append(one)
    return taken, left


def _add_candidates(
    tx: Transaction, taken: list[ErasureCandidate], left: list[ErasureCandidate], going: ErasureSelection
) -> set[int]:
    """Returns the chunks that go with the facts among them."""
    tables = {"message": going.messages, "watch": going.watches, "alias": going.aliases, "chat": going.titles}
    to_cut: set[int] = set()
    for one in taken:
        going.observations.update(one.observations)
        if one.kind == "chunk":
            (to_cut if one.reason == "text" else going.chunks).add(one.number)
        elif one.kind == "task":
            going.messages |= tasks.task_message_ids(tx, one.number)
        elif not one.observations:
            tables.get(one.kind, going.feature_rows[one.kind]).add(one.number)
    said = observations.by_numbers(tx, going.observations)
    named = {number for one in taken if one.reason == "named" for number in one.observations}
    going.values = {said[number].value or said[number].sentence for number in named}
    chunk_of = observations.chunk_numbers(tx, said)
    stating = {chunk_of[number] for number, one in said.items() if has_own_sentence(tx, one, going.phrase)}
    erase_sentences(tx, to_cut | stating, going, going.phrase, {number for one in left for number in one.observations})
    return stating


def _erase_logs_and_names(tx: Transaction, given: ForgetConditions, going: ErasureSelection, *, is_whole: bool) -> None:
    """Logs and names, which are counted and not listed."""
    matches, location, period = given.text_matcher, given.location, (given.since, given.until)
    if not given.has_any:
        return
    if not (given.app or given.has_period or given.phrase) and location:
        going.addresses = {location} if is_whole else set()
        going.left_files = _leave_to_other_files(tx, location)
    if not (given.app or location):
        going.requests = delete.requests_matching(tx, matches, *period)
        going.queries = {number for number, query in assistant_reads.queries(tx, *period).items() if matches(query)}
        if given.has_period and not given.phrase:
            until = tx.now if given.until is None else min(given.until, tx.now)
            going.kept += period_marks(tx.confined_to, given.since, until)
    if not given.has_filters:
        paths = (
            one for read in delete.source_locations(tx) if is_whole and matches(read) for one in path_and_parents(read)
        )
        going.addresses = {one for one in paths if matches(strip_home_directory(one))}
        going.rules = tasks.erase_rules(tx, matches)
        delete.delete_empty_sources(tx, matches)
        assistant_reads.erase_assistant_names(tx, matches)
        projects.erase(tx, matches)


def _leave_to_other_files(tx: Transaction, location: str) -> list[ErasedChunk]:
    shared = delete.load_chunks_to_erase(tx, delete.chunks_shared_with_other_files(tx, location))
    left = [
        one._replace(locations=[its for its in one.locations if location in path_and_parents(its)]) for one in shared
    ]
    writer, own_scope = DocumentWriter(tx, build_index_entry), tx.scope
    for tx.scope, path in {(one.scope, path) for one in left for path in one.locations}:
        writer.detach_shared_documents(path)
    tx.scope = own_scope
    writer.save()
    return left


def _kept_fingerprints(
    tx: Transaction, left: list[ErasureCandidate], phrase: PhraseMatcher | None
) -> list[Fingerprint]:
    """What was unticked must not be cut when its source is next read."""
    if not phrase:
        return []
    stored = {one.number: one for one in delete.load_chunks_to_erase(tx, [c.number for c in left if c.kind == "chunk"])}
    marks = []
    for one in (one for one in left if one.kind == "chunk"):
        parts = split_erasable_parts(stored[one.number].text, stored[one.number].kind)
        kept = one.names or [parts[index] for index in phrase.matching_parts(parts)]
        marks += [mark for text in kept for mark in blocklist.exemption_fingerprints(stored[one.number].scope, text)]
    return marks


def _selection_notes(
    tx: Transaction, given: ForgetConditions, left: list[ErasureCandidate], request: ForgetRequest
) -> list[str]:
    notes = []
    if left:
        items = format_count(len(left), "matching item")
        notes.append(f"Leaves {items} that you kept, or that came after the preview.")
    if given.phrase and not (given.phrase.partial or given.has_filters):
        inside = PhraseMatcher(request.matching or "", partial=True)
        if count := sum(inside(text) and not given.phrase(text) for _, text, *_ in delete.searchable_fields(tx)):
            passages = format_count(count, "passage")
            notes.append(f"Not included: {passages} where it is only part of a word. A partial match takes those too.")
    return notes


def _other_device_notes(tx: Transaction, location: str | None, taken: list[ErasureCandidate]) -> list[str]:
    """Equal files of one name on two devices are one document, and only the user can tell if they should not be."""
    found = (
        delete.locations_on_other_devices(tx, [one.number for one in taken if one.kind == "chunk"]) if location else []
    )
    others = [one for one in found if location not in path_and_parents(one)]
    more = f" and {len(others) - 3:,} more" if others[3:] else ""
    return [f"Another device added the same text from {', '.join(others[:3])}{more}. That goes too."] * bool(others)


def _sync_notes(tx: Transaction, failure: str | None) -> list[str]:
    if streams.get_remote_config(tx):
        unseen = [f"What has not reached this device was not looked through. {failure}"] if failure else []
        return ["The remote and your other devices follow at the next sync, which `serve` makes at once.", *unseen]
    return (
        ["Sync is off here, so the remote and your other devices keep it."]
        if tx.meta(sync_records.NAME_KEY_SETTING)
        else []
    )
