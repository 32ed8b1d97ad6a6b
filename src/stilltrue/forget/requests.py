"""Carry out `forget`: select, leave out what was unticked, and erase. A preview is the same work, rolled back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import get_args

from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.forget import preview, select
from stilltrue.forget.cut_sentences import erase_sentences, has_own_sentence
from stilltrue.forget.derived_rows import add_derived_rows
from stilltrue.forget.device_logs import period_fingerprints
from stilltrue.forget.erase import MAX_LISTED_ITEMS, erase
from stilltrue.forget.eraser import Eraser
from stilltrue.forget.secret_matches import without_matches_in_secrets
from stilltrue.forget.select import ErasureCandidate, ForgetConditions
from stilltrue.forget.selection import ErasureSelection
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
    """The arguments of `Memory.forget`."""

    ids: tuple[str, ...]
    matching: str | None
    partial: bool
    filters: SearchFilters
    source: str | None
    """The source as the user typed it."""
    only: Collection[str] | None
    keep: Collection[str]
    retract: bool
    dry_run: bool


def forget(
    context: Context, request: ForgetRequest, erasers: list[Eraser], pull: Callable[[], str | None]
) -> ErasureReport:
    """Preview or carry out an erasure. `pull` syncs first, and returns the reason if it could not."""
    conditions = _parse_conditions(context, request)
    failure = pull() if conditions.has_any and request.only is None else None
    with fact_write_transaction(context) as reader, reader.tx.savepoint(undo=request.dry_run):
        if not request.dry_run:
            outbox.stage_changes(reader.tx)
        selection, report = _select_and_erase(context, reader, request, conditions, erasers)
        report.notes.extend(_sync_notes(reader.tx, failure))
    if not request.dry_run:
        clean_up_after_erasure(context, selection.new_chunk_count)
    return report


def clean_up_after_erasure(context: Context, new_chunks: int) -> None:
    """Judge the facts that hold again against later statements, embed the new chunks, and rewrite the file."""
    ClaimExtractor(context).judge_pending()
    if new_chunks:
        context.embed_newest(new_chunks)
    try:
        vacuum.run_if_due(context.database)
    except StilltrueError as error:
        raise StilltrueError(
            f"It is erased, but traces may be left in the file until `stilltrue reindex --missing` has run. {error}"
        ) from error


def lift_blocked_text(context: Context, text: str) -> None:
    context.require_owner("let a forgotten phrase in again")
    if not isinstance(text, str):
        raise UsageError("Give the text that you forgot, as a string.")
    with context.database.write() as tx:
        if not blocklist.unblock(Tombstones(tx), tx.confined_to, text):
            raise StilltrueError("That text is not blocked from imports. Give the same words as when you erased it.")
        delete.flag_filtered_sources_for_reimport(tx)


def _parse_conditions(context: Context, request: ForgetRequest) -> ForgetConditions:
    filters, matching = request.filters, request.matching
    parts = matching, filters.since, filters.until, filters.app, request.source
    if not all(isinstance(part, str | None) for part in (matching, filters.app)):
        raise UsageError("The text to match and the app are strings.")
    if any(isinstance(part, str) and not part.strip() for part in parts):
        raise UsageError("An empty text, time, app or source would match everything. Give one, or leave it out.")
    if not request.ids and all(part is None for part in parts):
        raise UsageError(
            "Say what to forget: ids such as chunk_12 or fact_3, a text to match, a period, an app or a source."
        )
    phrase = None if matching is None else PhraseMatcher(matching, bool(request.partial))
    period = time_bounds(filters, context.calendar())
    return ForgetConditions(phrase, *period, filters.app and filters.app.strip(), filters.source, request.source)


def _select_and_erase(
    context: Context, reader: FactReader, request: ForgetRequest, conditions: ForgetConditions, erasers: list[Eraser]
) -> tuple[ErasureSelection, ErasureReport]:
    tx, phrase = reader.tx, conditions.phrase
    found = select.find_candidates(tx, request.ids, conditions, erasers)
    if phrase and context.hides_secrets:
        found = without_matches_in_secrets(context.database, tx, found, phrase)
    to_erase, kept = _split_erased_and_kept(found, request)
    notes = _selection_notes(tx, conditions, kept, request, counts_parts_of_words=not context.hides_secrets)
    notes += _other_device_notes(tx, conditions.location, to_erase)
    selection = ErasureSelection(erasers, phrase, blocks_phrase=bool(phrase) and not conditions.has_filters)
    selection.extra_tombstones = _exemptions(tx, kept, phrase)
    _add_unlisted_rows(tx, conditions, selection, keeps_chunks=any(candidate.kind == "chunk" for candidate in kept))
    statement_chunks = _add_candidates(tx, to_erase, kept, selection)
    if cut_count := len(selection.cut_sentences):
        notes.append(f"Only some sentences go from {format_count(cut_count, 'passage')}. The others stay.")
    add_derived_rows(tx, selection)
    limit = None if request.dry_run else MAX_LISTED_ITEMS
    listed = [*to_erase, *preview.derived_candidates(to_erase, selection, statement_chunks)]
    items = preview.describe_candidates(tx, listed[:limit], selection)
    report = erase(context, reader, selection, dry_run=request.dry_run, retract=request.retract)
    items += preview.derived_fact_items(items, report.facts)
    return selection, replace(report, items=items[:limit], notes=report.notes + notes, blocks=selection.blocks_phrase)


def _split_erased_and_kept(
    found: list[ErasureCandidate], request: ForgetRequest
) -> tuple[list[ErasureCandidate], list[ErasureCandidate]]:
    """Split by the request's `only` and `keep`. A plain id in `keep` keeps its row for every reason."""
    unique = list({candidate.id: candidate for candidate in reversed(found)}.values())[::-1]
    keep = {name.strip().lower() for name in request.keep}
    only = None if request.only is None else set(request.only)
    names = {candidate.id: {candidate.id, candidate.id.partition(":")[0], candidate.reason} for candidate in unique}
    if unknown := sorted(keep.difference(get_args(ErasureReason), *names.values())):
        raise UsageError(f"{unknown[0][:60]!r} is not among what matches, so nothing was erased. Check what to keep.")
    to_erase: list[ErasureCandidate] = []
    kept: list[ErasureCandidate] = []
    for candidate in unique:
        (to_erase if keep.isdisjoint(names[candidate.id]) and (only is None or candidate.id in only) else kept).append(
            candidate
        )
    return to_erase, kept


def _add_candidates(
    tx: Transaction, to_erase: list[ErasureCandidate], kept: list[ErasureCandidate], selection: ErasureSelection
) -> set[int]:
    """Add the candidates to the selection. Return the chunks that state the facts among them."""
    tables = {
        "message": selection.messages,
        "watch": selection.watches,
        "alias": selection.aliases,
        "chat": selection.titles,
    }
    to_cut: set[int] = set()
    for candidate in to_erase:
        selection.observations.update(candidate.observations)
        if candidate.kind == "chunk":
            (to_cut if candidate.reason == "text" else selection.chunks).add(candidate.number)
        elif candidate.kind == "task":
            selection.messages |= tasks.task_message_ids(tx, [candidate.number])
        elif not candidate.observations:
            tables.get(candidate.kind, selection.feature_rows[candidate.kind]).add(candidate.number)
    erased = observations.by_numbers(tx, selection.observations)
    named = {number for candidate in to_erase if candidate.reason == "named" for number in candidate.observations}
    selection.named_values = {erased[number].value or erased[number].sentence for number in named}
    chunk_of = observations.chunk_numbers(tx, erased)
    statement_chunks = {
        chunk_of[number] for number, row in erased.items() if has_own_sentence(tx, row, selection.phrase)
    }
    erase_sentences(
        tx,
        to_cut | statement_chunks,
        selection,
        selection.phrase,
        {number for candidate in kept for number in candidate.observations},
    )
    return statement_chunks


def _add_unlisted_rows(
    tx: Transaction, conditions: ForgetConditions, selection: ErasureSelection, *, keeps_chunks: bool
) -> None:
    """Select the log entries and source addresses that match. The preview counts them, and does not list them."""
    if not conditions.has_any:
        return
    if conditions.location and not (conditions.app or conditions.has_period or conditions.phrase):
        selection.addresses = set() if keeps_chunks else {conditions.location}
        selection.shared_chunks = _detach_shared_chunks(tx, conditions.location)
    if not (conditions.app or conditions.location):
        _add_log_entries(tx, conditions, selection)
    if not conditions.has_filters:
        _erase_names(tx, conditions.text_matcher, selection, keeps_chunks=keeps_chunks)


def _add_log_entries(tx: Transaction, conditions: ForgetConditions, selection: ErasureSelection) -> None:
    matches, since, until = conditions.text_matcher, conditions.since, conditions.until
    selection.requests = delete.requests_matching(tx, matches, since, until)
    selection.queries = {number for number, text in assistant_reads.queries(tx, since, until).items() if matches(text)}
    if conditions.has_period and not conditions.phrase:
        end = tx.now if until is None else min(until, tx.now)
        selection.extra_tombstones += period_fingerprints(tx.confined_to, since, end)


def _erase_names(
    tx: Transaction, matches: Callable[[str], bool], selection: ErasureSelection, *, keeps_chunks: bool
) -> None:
    """Erase the phrase from the names of sources, permission rules, assistants and projects."""
    if not keeps_chunks:
        paths = (path for source in delete.source_locations(tx) if matches(source) for path in path_and_parents(source))
        selection.addresses = {path for path in paths if matches(strip_home_directory(path))}
    selection.erased_rule_count = tasks.erase_rules(tx, matches)
    delete.delete_empty_sources(tx, matches)
    assistant_reads.erase_assistant_names(tx, matches)
    projects.erase(tx, matches)


def _detach_shared_chunks(tx: Transaction, location: str) -> list[ErasedChunk]:
    """Take the erased file off the chunks that another file has too. Return those chunks, with the erased paths."""
    shared = [
        chunk._replace(locations=[path for path in chunk.locations if location in path_and_parents(path)])
        for chunk in delete.load_chunks_to_erase(tx, delete.chunks_shared_with_other_files(tx, location))
    ]
    writer, own_scope = DocumentWriter(tx, build_index_entry), tx.scope
    for tx.scope, path in {(chunk.scope, path) for chunk in shared for path in chunk.locations}:
        writer.detach_shared_documents(path)
    tx.scope = own_scope
    writer.save()
    return shared


def _exemptions(tx: Transaction, kept: list[ErasureCandidate], phrase: PhraseMatcher | None) -> list[Fingerprint]:
    """Exempt the text that the user kept from the blocked phrase, so that it is not cut when it is next imported."""
    if not phrase:
        return []
    kept = [candidate for candidate in kept if candidate.kind == "chunk"]
    stored = {chunk.number: chunk for chunk in delete.load_chunks_to_erase(tx, [one.number for one in kept])}
    fingerprints = []
    for candidate in kept:
        chunk = stored[candidate.number]
        parts = split_erasable_parts(chunk.text, chunk.kind)
        for text in candidate.names or [parts[index] for index in phrase.matching_parts(parts)]:
            fingerprints += blocklist.exemption_fingerprints(chunk.scope, text)
    return fingerprints


def _selection_notes(
    tx: Transaction,
    conditions: ForgetConditions,
    kept: list[ErasureCandidate],
    request: ForgetRequest,
    *,
    counts_parts_of_words: bool,
) -> list[str]:
    notes = []
    if kept:
        items = format_count(len(kept), "matching item")
        notes.append(f"Leaves {items} that you kept, or that came after the preview.")
    if counts_parts_of_words and conditions.phrase and not (conditions.phrase.partial or conditions.has_filters):
        within_words = PhraseMatcher(request.matching or "", partial=True)
        if count := sum(
            within_words(text) and not conditions.phrase(text) for _, text, *_ in delete.searchable_fields(tx)
        ):
            passages = format_count(count, "passage")
            notes.append(f"Not included: {passages} where it is only part of a word. A partial match takes those too.")
    return notes


def _other_device_notes(tx: Transaction, location: str | None, to_erase: list[ErasureCandidate]) -> list[str]:
    """Equal files of one name on two devices are one document, and only the user can tell if they should not be."""
    if not location:
        return []
    found = delete.locations_on_other_devices(tx, [one.number for one in to_erase if one.kind == "chunk"])
    others = [path for path in found if location not in path_and_parents(path)]
    more = f" and {len(others) - 3:,} more" if others[3:] else ""
    return [f"Another device added the same text from {', '.join(others[:3])}{more}. That goes too."] if others else []


def _sync_notes(tx: Transaction, failure: str | None) -> list[str]:
    if streams.get_remote_config(tx):
        unseen = [f"What has not reached this device was not looked through. {failure}"] if failure else []
        return [
            "The remote, your other devices and their task logs follow at the next sync, which `serve` makes at once.",
            *unseen,
        ]
    has_ever_synced = tx.meta(sync_records.NAME_KEY_SETTING)
    return ["Sync is off here, so the remote and your other devices keep it."] if has_ever_synced else []
