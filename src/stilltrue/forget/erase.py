"""Erases what was selected, with all that was derived from it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial

from stilltrue.context import Context
from stilltrue.documents import FILE_KINDS
from stilltrue.facts import corrections, record
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import default_speaker
from stilltrue.forget.fingerprints import ChunkFingerprinter
from stilltrue.forget.handlers import Eraser
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.ids import Id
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
    Fingerprint,
    Tombstones,
    address_fingerprint,
    chunk_fingerprint,
    row_fingerprint,
    thread_fingerprint,
)
from stilltrue.text.erasable_parts import normalize_sentence, split_erasable_parts
from stilltrue.text.formatting import format_count
from stilltrue.text.phrases import PhraseMatcher, strip_home_directory
from stilltrue.text.terms import stemmed_terms

MAX_LISTED_ITEMS = 200


@dataclass
class ErasureSelection:
    erasers: list[Eraser] = field(default_factory=list)
    phrase: PhraseMatcher | None = None
    is_blocked: bool = False
    """The phrase is to stay out of later imports."""
    is_echo: bool = False
    """It follows another device's erasure. This one may not yet have all that a chat, a document or a feed holds,
    so none of them goes for being empty."""
    is_marked: bool = False
    """It was chosen by the marks of an earlier erasure."""
    chats: set[int] = field(default_factory=set)
    documents: set[int] = field(default_factory=set)
    chunks: set[int] = field(default_factory=set)
    observations: set[int] = field(default_factory=set)
    messages: set[int] = field(default_factory=set)
    requests: set[int] = field(default_factory=set)
    queries: set[int] = field(default_factory=set)
    aliases: set[int] = field(default_factory=set)
    titles: set[int] = field(default_factory=set)
    watches: set[int] = field(default_factory=set)
    feature_rows: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By the kind of their ids."""
    addresses: set[str] = field(default_factory=set)
    """The files, folders and URLs that go as a whole."""
    values: set[str] = field(default_factory=set)
    """Those of the facts that were named."""
    rules: int = 0
    cuts: dict[int, str] = field(default_factory=dict)
    """For each chunk whose other sentences stay, those that go."""
    new_chunks: int = 0
    """About how many were made for what stays."""
    kept: list[Fingerprint] = field(default_factory=list)
    """Further marks to store: of what has the phrase and stays, and of an erased period."""
    left_files: list[ErasedChunk] = field(default_factory=list)
    """The chunks that stay for the sake of another file, each with the locations that have lost it."""


def add_derived_rows(tx: Transaction, going: ErasureSelection) -> None:
    """Select the observations, answers and tasks that rest on what is selected."""
    # A change that was made a fact repeats the values of its two sources.
    while more := _accepted_change_chunks(tx, going.chunks) - going.chunks:
        going.chunks |= more
    said = _with_dependants(tx, going.observations | delete.observations_of_chunks(tx, going.chunks))
    readers = partial(delete.messages_that_read, tx, is_echo=going.is_echo)
    while (
        more := tasks.remembered_chunks(tx, tasks.tasks_of_messages(tx, readers(going.chunks, said, ()))) - going.chunks
    ):
        going.chunks |= more
        said = _with_dependants(tx, said.keys() | delete.observations_of_chunks(tx, more))
    going.observations = set(said)
    of_features = (eraser.dependent_messages(tx, going) for eraser in going.erasers)
    going.messages |= readers(going.chunks, said, going.messages.union(*of_features))


def erase(
    context: Context, fact_reader: FactReader, going: ErasureSelection, *, dry_run: bool = False, retract: bool = False
) -> ErasureReport:
    """Call `staging.stage` before anything is changed, since all that changes then travels as an erasure.

    Call `add_derived` first too.
    """
    tx, is_echo, most = fact_reader.tx, going.is_echo, None if dry_run else MAX_LISTED_ITEMS
    said = observations.by_numbers(tx, going.observations)
    undone = tasks.tasks_of_messages(tx, going.messages)
    going.requests |= tasks.outbound_request_ids(tx, undone) | outbound.web_searches_for_messages(tx, going.messages)
    emptied = delete.emptied_locations(tx, going.chunks)
    going.requests |= delete.requests_matching(tx, emptied.__contains__, None, None)
    listed = list(chunks.fetch(tx, sorted(going.chunks)[:most]).values())
    touched: record.DirtySlots = {}
    lost = set()
    for number in said:
        if placing := observations.slot_assignment(tx, number):
            record.mark_slot_dirty(tx, touched, placing[0], placing[1], whole=True)
            lost.add(placing[2] or 0)
    going.queries |= _queries_about(tx, going.chunks, said, lost)
    lost = {n for n in lost if n and all(o.number in said for o in observations.by_fact(tx, n) if o.act == "state")}
    lost_facts = fact_reader.facts_by_numbers(sorted(lost)[:most])

    # A judgement comes back only with both of its statements, and must then be able to.
    judged = {observation.gid for observation in said.values() if observation.about}
    gids = [gid for gid in delete.delete_observations(tx, said) if gid not in judged] + delete.delete_aliases(
        tx, going.aliases
    )
    change = record.derive_facts(tx, touched)
    facts.update_retired_chunks(tx, {observation.chunk for observation in said.values()})
    if going.aliases:
        record.reassign_slots(tx)
    revived = fact_reader.as_of(fact_reader.at).facts_by_numbers(change.restored_numbers)
    counts = {"chunks": going.chunks, "facts": lost, "observations": said, "messages": going.messages}
    counts |= {"requests": going.requests, "aliases": going.aliases, "titles": going.titles}
    sizes = {name: len(numbers) for name, numbers in (counts | {"queries": going.queries}).items()}
    feeds = feed_fetches.delete_items_of_chunks(tx, going.chunks)
    feed_fetches.delete_empty_feeds(tx, feeds, ["tries"] if is_echo else ["tries", "fetches"])
    of_features = [eraser.erase(tx, going, gids, set() if is_echo else feeds) for eraser in going.erasers]
    notes = _remaining_mentions_notes(tx, going)
    for one in of_features:
        sizes, gids, notes = sizes | one.counts, gids + one.gids, notes + one.notes
    sizes |= {"watches": len(going.watches), "tasks": len(undone), "rules": going.rules}
    if not dry_run:
        if retract:
            revived = _retract_restored_facts(context, fact_reader, change)
        for chat in going.titles:
            chats.rename(tx, chat, None)
        tombstones, erased = Tombstones(tx), list(delete.load_chunks_to_erase(tx, going.chunks))
        tombstones.add(
            thread_fingerprint(*series)
            for series in delete.fully_erased_event_series(tx, () if is_echo else going.chunks)
        )
        tombstones.add(address_fingerprint(tx.confined_to, address) for address in going.addresses)
        going.chats |= set() if is_echo else delete.chats_of_messages(tx, going.messages)
        going.documents |= delete.documents_of_chunks(tx, going.chunks, only_own=is_echo)
        tombstones.add(map(row_fingerprint, gids + delete.delete_messages(tx, going.messages, going.chats)))
        watches.remove(tx, going.watches)
        delete.redact_request_urls(tx, going.requests)
        assistant_reads.erase_queries(tx, going.queries)
        delete.flag_sources_for_reimport(tx, going.documents)
        delete.delete_chunks(tx, going.chunks, going.documents)
        _drop_erased_headings(tx, [one for one in erased if one.number not in going.cuts and not is_echo])
        _write_tombstones(tx, going, erased, in_every_scope=context.is_owner)
        delete.delete_dangling_links(tx)
        reviews.delete_orphaned(tx)
        if (
            any(sizes.values())
            or going.phrase
            or going.left_files
            or is_echo
            or any(one.needs_vacuum for one in of_features)
        ):
            vacuum.schedule(tx)
        outbox.stage_changes(tx, erased=True)
    return ErasureReport(not dry_run, listed, lost_facts, sizes, revived, notes)


def _accepted_change_chunks(tx: Transaction, going: set[int]) -> set[int]:
    return set(
        observations.chunk_numbers(tx, reviews.created_observation_ids(tx, reviews.by_chunks(tx, going))).values()
    )


def _drop_erased_headings(tx: Transaction, erased: list[ErasedChunk]) -> None:
    lines: dict[bytes, set[str]] = {}
    for one in (one for one in erased if one.kind in FILE_KINDS and one.heading):
        lines.setdefault(one.document, set()).update(map(normalize_sentence, one.text.splitlines()))
    for document, own in lines.items():
        delete.remove_erased_headings(
            tx,
            document,
            lambda label, own=own: normalize_sentence(label) in own,  # type: ignore[misc]
            build_index_entry,
        )


def _write_tombstones(
    tx: Transaction, going: ErasureSelection, erased: list[ErasedChunk], *, in_every_scope: bool
) -> None:
    tombstones = Tombstones(tx)
    is_repeated = going.is_echo or going.is_marked
    if is_repeated:  # A chunk may have gone for one erased sentence, and its others are then not to be kept out.
        filters = {scope: ImportFilter(tombstones, scope) for scope in {one.scope for one in erased}}
        erased = [
            one
            for one in erased
            if tombstones.has(chunk_fingerprint(one.gid)) or filters[one.scope].is_chunk_erased(one)
        ]
    tombstones.add(
        ChunkFingerprinter(tx, in_every_scope and not is_repeated).fingerprints(
            [*erased, *going.left_files], going.cuts
        )
    )
    if going.phrase:
        for one in erased:  # It may have been unticked before.
            levels = (level for label in (one.title, one.heading) for level in (label or "").split(" › "))
            names = one.thread, one.author, one.app, one.ref, *map(strip_home_directory, (one.url, *one.locations))
            for text in filter(None, (*split_erasable_parts(one.text, one.kind), *levels, *names)):
                for mark in blocklist.exemption_fingerprints(one.scope, text) if going.phrase(text) else ():
                    tombstones.remove(mark)
    tombstones.add(going.kept)
    if going.phrase and going.is_blocked:
        blocklist.block(tombstones, tx.confined_to, going.phrase)


def _queries_about(tx: Transaction, going: set[int], said: dict[int, Observation], of_facts: set[int]) -> set[int]:
    """Assistants' queries that found what goes, since they may paraphrase it, and those that repeat some of it."""
    asked = assistant_reads.queries(tx)
    names = [*(Id("chunk", number) for number in going), *(Id("fact", number) for number in {*said, *of_facts})]
    found = assistant_reads.queries_that_found(tx, names)
    values = {tuple(stemmed_terms(one.value or one.sentence)) for one in said.values()} if asked else set()
    lengths = {len(value) for value in values if value}

    @cache
    def repeats(query: str) -> bool:
        words = tuple(stemmed_terms(query))
        if any(words[start : start + length] in values for length in lengths for start in range(len(words))):
            return True
        return bool(words and going) and not going.isdisjoint(keywords.search_phrase(tx, words).tolist())

    return found | {number for number, query in asked.items() if number not in found and repeats(query)}


def _with_dependants(tx: Transaction, numbers: set[int]) -> dict[int, Observation]:
    """Undoings, judgements and replacements repeat what they are about, so they go with it."""
    going = observations.by_numbers(tx, numbers)
    waiting, seen = list(going.values()), set()
    while waiting:
        said = waiting.pop()
        more = observations.by_target(tx, said.gid) + observations.judgements_about(tx, said.gid)
        if (
            said.act == "state"
            and (placing := observations.slot_assignment(tx, said.number))
            and placing[:2] not in seen
        ):
            seen.add(placing[:2])
            same = [other for other, _ in observations.in_slot(tx, *placing[:2])]
            if all(other.number in going for other in same if other.act == "state"):
                more += [other for other in same if other.target or other.act == "confirm" or not other.subject]
        new = {other.number: other for other in more if other.number not in going}
        going |= new
        waiting += new.values()
    return going


def _retract_restored_facts(context: Context, fact_reader: FactReader, change: record.FactsDiff) -> list[Fact]:
    """Each ends when it had ended before."""
    ends = {fact.number: fact.end for fact in change.before}
    for number in change.restored_numbers:
        held = fact_reader.get_value_period(number)
        corrections.confirm_or_retract(
            fact_reader.as_of(max(ends.get(number) or fact_reader.at, held.confirmed)),
            default_speaker(context),
            held,
            "retract",
        )
    return fact_reader.as_of(fact_reader.at).facts_by_numbers(change.restored_numbers)


def _remaining_mentions_notes(tx: Transaction, going: ErasureSelection) -> list[str]:
    notes = []
    for value in sorted(going.values)[:5]:
        found = (
            set(keywords.search_phrase(tx, tuple(stemmed_terms(value))).tolist()) - going.chunks
            if stemmed_terms(value)
            else set()
        )
        messages = (
            delete.messages_matching(tx, PhraseMatcher(value), None, None) - going.messages
            if stemmed_terms(value)
            else ()
        )
        counts = {"other chunk": len(chunks.fetch(tx, list(found))), "chat message": len(messages)}
        if where := " and ".join(format_count(count, noun) for noun, count in counts.items() if count):
            notes.append(f"“{value[:60]}” is also in {where}. Match it as a text to erase those too.")
    return notes
