"""Delete the selected rows, derive the facts again, and leave tombstones."""

from collections.abc import Collection
from functools import partial

from stilltrue.context import Context
from stilltrue.documents import FILE_KINDS, MAIL_APP
from stilltrue.facts import corrections, record
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import default_speaker
from stilltrue.forget.derived_rows import queries_about
from stilltrue.forget.eraser import ErasedRows
from stilltrue.forget.fingerprints import ChunkFingerprinter
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.forget.mail_passwords import delete_passwords
from stilltrue.forget.old_erasures import mark_erased_in_old_wording
from stilltrue.forget.selection import ErasureSelection
from stilltrue.observations import Observation
from stilltrue.results.erasures import ErasureReport
from stilltrue.results.facts import Fact
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import blocklist, chats, chunks, delete, tasks, vacuum, watches
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.facts import facts, feed_fetches, observations, reviews
from stilltrue.store.index import keywords
from stilltrue.store.logs import assistant_reads, outbound
from stilltrue.store.sync import outbox
from stilltrue.store.tombstones import (
    Tombstones,
    address_fingerprint,
    chunk_fingerprint,
    row_fingerprint,
    thread_fingerprint,
)
from stilltrue.text.erasable_parts import normalize_sentence, split_erasable_parts
from stilltrue.text.formatting import format_count
from stilltrue.text.phrases import PhraseMatcher, strip_home_directory
from stilltrue.text.terms import stemmed_words

MAX_LISTED_ITEMS = 200
_MAX_VALUES_NOTED = 5
_NOUNS = {"chunks": "passage", "observations": "statement", "messages": "chat message", "requests": "logged URL"}
_NOUNS |= {"aliases": "aliased name", "titles": "chat title", "queries": "logged question", "tasks": "task log"}
_NOUNS |= {"watches": "watched source", "rules": "permission pattern"}


def erase(
    context: Context, reader: FactReader, selection: ErasureSelection, *, dry_run: bool = False, retract: bool = False
) -> ErasureReport:
    """Erase the selection. With `dry_run`, do only what the report needs; the caller must then roll back.

    Call `add_derived_rows` first. Call `outbox.stage_changes` before changing anything, since every change after that
    is synced as an erasure. With `retract`, older facts that would hold again are retracted.
    """
    tx, limit = reader.tx, None if dry_run else MAX_LISTED_ITEMS
    erased = observations.by_numbers(tx, selection.observations)
    erased_tasks = tasks.tasks_of_messages(tx, selection.messages)
    selection.requests |= _derived_requests(tx, selection, erased_tasks)
    listed_chunks = list(chunks.fetch(tx, sorted(selection.chunks)[:limit]).values())
    dirty_slots, affected_facts = _affected_slots_and_facts(tx, erased)
    selection.queries |= queries_about(tx, selection.chunks, erased, affected_facts)
    lost_facts = {number for number in affected_facts if _loses_every_statement(tx, number, erased)}
    listed_facts = reader.facts_by_numbers(sorted(lost_facts)[:limit])

    gids, diff = _delete_observations_and_aliases(tx, selection, erased, dirty_slots)
    revived = reader.as_of(reader.at).facts_by_numbers(diff.restored_numbers)
    counts = {"chunks": len(selection.chunks), "facts": len(lost_facts), "observations": len(erased)}
    counts |= {name: len(getattr(selection, name)) for name in ("messages", "requests", "aliases", "titles", "queries")}
    feeds = _delete_feed_items(tx, selection)
    of_features = [eraser.erase(tx, selection, gids, feeds) for eraser in selection.erasers]
    notes = _remaining_mentions_notes(tx, selection)
    for rows in of_features:
        counts, gids, notes = counts | rows.counts, gids + rows.gids, notes + rows.notes
    counts |= {"watches": len(selection.watches), "tasks": len(erased_tasks), "rules": selection.erased_rule_count}
    if not dry_run:
        if retract:
            revived = _retract_restored_facts(context, reader, diff)
        ended = [watch for watch in watches.list_watches(tx) if watch.number in selection.watches]
        _delete_text(tx, selection, gids, in_every_scope=context.is_owner)
        notes += delete_passwords(ended, may_ask=False)  # A dialog would hold up every other writer.
        for eraser in selection.erasers:
            eraser.clean_up(tx)
        has_traces = any(counts.values()) or any(rows.needs_vacuum for rows in of_features)
        if has_traces or selection.phrase or selection.shared_chunks or selection.is_echo:
            vacuum.schedule(tx)
        outbox.stage_changes(tx, erased=True)
    summary = _summarize(counts, of_features)
    return ErasureReport(not dry_run, listed_chunks, listed_facts, counts, revived, notes, summary=summary)


def _summarize(counts: dict[str, int], of_features: list[ErasedRows]) -> str:
    nouns = _NOUNS | {key: noun for rows in of_features for key, noun in rows.nouns.items()}
    return ", ".join(
        format_count(count, nouns.get(key, key.removesuffix("s"))) for key, count in counts.items() if count
    )


def _derived_requests(tx: Transaction, selection: ErasureSelection, erased_tasks: Collection[int]) -> set[int]:
    """Return the logged requests that an erased task or answer made, or that fetched a source which is now empty."""
    emptied = delete.emptied_locations(tx, selection.chunks)
    requests = tasks.outbound_request_ids(tx, erased_tasks) | outbound.web_searches_for_messages(tx, selection.messages)
    return requests | delete.requests_matching(tx, emptied.__contains__, None, None)


def _affected_slots_and_facts(tx: Transaction, erased: Collection[int]) -> tuple[record.DirtySlots, set[int]]:
    dirty_slots: record.DirtySlots = {}
    affected_facts = set()
    for slot, value, fact in filter(None, (observations.slot_assignment(tx, number) for number in erased)):
        record.mark_slot_dirty(tx, dirty_slots, slot, value, whole=True)
        if fact:
            affected_facts.add(fact)
    return dirty_slots, affected_facts


def _loses_every_statement(tx: Transaction, fact: int, erased: Collection[int]) -> bool:
    return all(row.number in erased for row in observations.by_fact(tx, fact) if row.act == "state")


def _delete_observations_and_aliases(
    tx: Transaction, selection: ErasureSelection, erased: dict[int, Observation], dirty_slots: record.DirtySlots
) -> tuple[list[bytes], record.FactsDiff]:
    """Return the global ids that need a tombstone, and how the facts changed."""
    # A judgement gets no tombstone: it must be made again if the user brings back both of its statements.
    judgements = {observation.gid for observation in erased.values() if observation.about}
    gids = [gid for gid in delete.delete_observations(tx, erased) if gid not in judgements]
    gids += delete.delete_aliases(tx, selection.aliases)
    diff = record.derive_facts(tx, dirty_slots)
    facts.update_retired_chunks(tx, {observation.chunk for observation in erased.values()})
    if selection.aliases:
        record.reassign_slots(tx)
    return gids, diff


def _delete_feed_items(tx: Transaction, selection: ErasureSelection) -> set[bytes]:
    """Return the feeds that lost items, and whose emptiness may be acted on."""
    feeds = feed_fetches.delete_items_of_chunks(tx, selection.chunks)
    feed_fetches.delete_empty_feeds(tx, feeds, ["tries"] if selection.is_echo else ["tries", "fetches"])
    return set() if selection.is_echo else feeds


def _delete_text(tx: Transaction, selection: ErasureSelection, gids: list[bytes], *, in_every_scope: bool) -> None:
    """Delete the chunks, messages, watches and log entries, and write the tombstones."""
    tombstones, erased = Tombstones(tx), list(delete.load_chunks_to_erase(tx, selection.chunks))
    for chat in selection.titles:
        chats.rename(tx, chat, None)
    whole_series = delete.fully_erased_event_series(tx, () if selection.is_echo else selection.chunks)
    tombstones.add(thread_fingerprint(*series) for series in whole_series)
    tombstones.add(address_fingerprint(tx.confined_to, address) for address in selection.addresses)
    if not selection.blocks_phrase:  # A blocked phrase is recognised in any wording.
        mark_erased_in_old_wording(tx, erased)
    if not selection.is_echo:
        selection.chats |= delete.chats_of_messages(tx, selection.messages)
    selection.documents |= delete.documents_of_chunks(tx, selection.chunks, only_local=selection.is_echo)
    tombstones.add(map(row_fingerprint, gids + delete.delete_messages(tx, selection.messages, selection.chats)))
    watches.remove(tx, selection.watches)
    delete.redact_request_urls(tx, selection.requests)
    assistant_reads.erase_queries(tx, selection.queries)
    delete.flag_sources_for_reimport(tx, selection.documents)
    delete.delete_chunks(tx, selection.chunks, selection.documents)
    if not selection.is_echo:
        _drop_erased_headings(tx, [chunk for chunk in erased if chunk.number not in selection.cut_sentences])
    _write_text_tombstones(tx, selection, erased, in_every_scope=in_every_scope)
    delete.delete_dangling_links(tx)
    reviews.delete_orphaned(tx)


def _drop_erased_headings(tx: Transaction, erased: list[ErasedChunk]) -> None:
    """An erased line may be the heading of the other chunks of a file or an attachment."""
    lines_by_document: dict[bytes, set[str]] = {}
    for chunk in erased:
        if (chunk.kind in FILE_KINDS or chunk.app == MAIL_APP) and chunk.heading:
            lines_by_document.setdefault(chunk.document, set()).update(map(normalize_sentence, chunk.text.splitlines()))
    for document, lines in lines_by_document.items():
        delete.remove_erased_headings(tx, document, partial(_is_among, lines), build_index_entry)


def _is_among(lines: set[str], heading: str) -> bool:
    return normalize_sentence(heading) in lines


def _write_text_tombstones(
    tx: Transaction, selection: ErasureSelection, erased: list[ErasedChunk], *, in_every_scope: bool
) -> None:
    tombstones, is_repeated = Tombstones(tx), selection.is_echo or selection.is_reapplied
    if is_repeated:  # A chunk may have gone for one erased sentence, and its other sentences must not be blocked.
        erased = wholly_erased_chunks(tombstones, erased)
    fingerprinter = ChunkFingerprinter(tx, in_every_scope and not is_repeated)
    tombstones.add(fingerprinter.fingerprints([*erased, *selection.shared_chunks], selection.cut_sentences))
    if selection.phrase:
        for chunk in erased:
            _remove_exemptions(tombstones, chunk, selection.phrase)
    tombstones.add(selection.extra_tombstones)
    if selection.phrase and selection.blocks_phrase:
        blocklist.block(tombstones, tx.confined_to, selection.phrase)


def wholly_erased_chunks(tombstones: Tombstones, erased: list[ErasedChunk]) -> list[ErasedChunk]:
    """Return the chunks that an earlier erasure took as a whole, and not for one of their sentences."""
    filters = {scope: ImportFilter(tombstones, scope) for scope in {chunk.scope for chunk in erased}}
    return [c for c in erased if tombstones.has(chunk_fingerprint(c.gid)) or filters[c.scope].is_chunk_erased(c)]


def _remove_exemptions(tombstones: Tombstones, chunk: ErasedChunk, phrase: PhraseMatcher) -> None:
    """The user may have kept this chunk's sentences or names in an earlier erasure of the phrase."""
    levels = (level for label in (chunk.title, chunk.heading) for level in (label or "").split(" › "))
    names = chunk.thread, chunk.author, chunk.app, chunk.ref, *map(strip_home_directory, (chunk.url, *chunk.locations))
    for text in (*split_erasable_parts(chunk.text, chunk.kind), *levels, *names):
        if text and phrase(text):
            for fingerprint in blocklist.exemption_fingerprints(chunk.scope, text):
                tombstones.remove(fingerprint)


def _retract_restored_facts(context: Context, reader: FactReader, diff: record.FactsDiff) -> list[Fact]:
    """Retract each fact that holds again, as of the time at which it had ended before."""
    ends = {fact.number: fact.end for fact in diff.before}
    for number in diff.restored_numbers:
        period = reader.get_value_period(number)
        at_its_end = reader.as_of(max(ends.get(number) or reader.at, period.confirmed))
        corrections.confirm_or_retract(at_its_end, default_speaker(context), period, "retract")
    return reader.as_of(reader.at).facts_by_numbers(diff.restored_numbers)


def _remaining_mentions_notes(tx: Transaction, selection: ErasureSelection) -> list[str]:
    """Tell the user where the value of an erased fact is still mentioned."""
    notes = []
    for value in sorted(selection.named_values)[:_MAX_VALUES_NOTED]:
        if not (terms := tuple(stemmed_words(value))):
            continue
        found = set(keywords.search_phrase(tx, terms).tolist()) - selection.chunks
        messages = delete.messages_matching(tx, PhraseMatcher(value), None, None) - selection.messages
        counts = {"other passage": len(chunks.fetch(tx, list(found))), "chat message": len(messages)}
        if where := " and ".join(format_count(count, noun) for noun, count in counts.items() if count):
            notes.append(f"“{value[:60]}” is also in {where}. Match it as a text to erase those too.")
    return notes
