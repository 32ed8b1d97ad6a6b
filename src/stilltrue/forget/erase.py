"""Erases what was selected, with all that was derived from it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial

from stilltrue.context import Context
from stilltrue.documents import FILE_KINDS
from stilltrue.facts import corrections, record
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import speaker_of
from stilltrue.forget.fingerprints import Marker
from stilltrue.forget.handlers import Eraser
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.ids import Id
from stilltrue.observations import Observation
from stilltrue.results.erasures import Erasure
from stilltrue.results.facts import Fact
from stilltrue.search.indexing import describe
from stilltrue.store import blocklist, chats, chunks, delete, tasks, vacuum, watches
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.facts import facts, fetches, observations, reviews
from stilltrue.store.index import keywords
from stilltrue.store.logs import assistant_reads, outbound
from stilltrue.store.sync import outbox
from stilltrue.store.tombstones import Mark, Tombstones, address_mark, chunk_mark, row_mark, thread_mark
from stilltrue.text.erasable_parts import split, wording
from stilltrue.text.formatting import counted
from stilltrue.text.phrases import Phrase, without_home
from stilltrue.text.terms import terms

MOST_LISTED = 200


@dataclass
class Selection:
    erasers: list[Eraser] = field(default_factory=list)
    phrase: Phrase | None = None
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
    kept: list[Mark] = field(default_factory=list)
    """Further marks to store: of what has the phrase and stays, and of an erased period."""
    left_files: list[ErasedChunk] = field(default_factory=list)
    """The chunks that stay for the sake of another file, each with the locations that have lost it."""


def add_derived(tx: Transaction, going: Selection) -> None:
    """Select the observations, answers and tasks that rest on what is selected."""
    # A change that was made a fact repeats the values of its two sources.
    while more := _made_facts(tx, going.chunks) - going.chunks:
        going.chunks |= more
    said = _with_dependants(tx, going.observations | delete.observations_on(tx, going.chunks))
    readers = partial(delete.messages_that_read, tx, is_echo=going.is_echo)
    while more := tasks.stated_by(tx, tasks.of_messages(tx, readers(going.chunks, said, ()))) - going.chunks:
        going.chunks |= more
        said = _with_dependants(tx, said.keys() | delete.observations_on(tx, more))
    going.observations = set(said)
    of_features = (eraser.dependent_messages(tx, going) for eraser in going.erasers)
    going.messages |= readers(going.chunks, said, going.messages.union(*of_features))


def erase(
    context: Context, fact_reader: FactReader, going: Selection, *, dry_run: bool = False, retract: bool = False
) -> Erasure:
    """Call `staging.stage` before anything is changed, since all that changes then travels as an erasure.

    Call `add_derived` first too.
    """
    tx, is_echo, most = fact_reader.tx, going.is_echo, None if dry_run else MOST_LISTED
    said = observations.by_numbers(tx, going.observations)
    undone = tasks.of_messages(tx, going.messages)
    going.requests |= tasks.requests_of(tx, undone) | outbound.searches_for(tx, going.messages)
    emptied = delete.emptied_locations(tx, going.chunks)
    going.requests |= delete.requests_within(tx, emptied.__contains__, None, None)
    listed = list(chunks.fetch(tx, sorted(going.chunks)[:most]).values())
    touched: record.Touched = {}
    lost = set()
    for number in said:
        if placing := observations.placing(tx, number):
            record.touch(tx, touched, placing[0], placing[1], whole=True)
            lost.add(placing[2] or 0)
    going.queries |= _queries_about(tx, going.chunks, said, lost)
    lost = {n for n in lost if n and all(o.number in said for o in observations.of_fact(tx, n) if o.act == "state")}
    lost_facts = fact_reader.numbered(sorted(lost)[:most])

    # A judgement comes back only with both of its statements, and must then be able to.
    judged = {observation.gid for observation in said.values() if observation.about}
    gids = [gid for gid in delete.delete_observations(tx, said) if gid not in judged] + delete.delete_aliases(
        tx, going.aliases
    )
    change = record.derive(tx, touched)
    facts.mark_chunks(tx, {observation.chunk for observation in said.values()})
    if going.aliases:
        record.place_again(tx)
    revived = fact_reader.as_of(fact_reader.at).numbered(change.restored)
    counts = {"chunks": going.chunks, "facts": lost, "observations": said, "messages": going.messages}
    counts |= {"requests": going.requests, "aliases": going.aliases, "titles": going.titles}
    sizes = {name: len(numbers) for name, numbers in (counts | {"queries": going.queries}).items()}
    feeds = fetches.delete_on(tx, going.chunks)
    fetches.delete_emptied(tx, feeds, ["tries"] if is_echo else ["tries", "fetches"])
    of_features = [eraser.erase(tx, going, gids, set() if is_echo else feeds) for eraser in going.erasers]
    notes = _still_mentioned(tx, going)
    for one in of_features:
        sizes, gids, notes = sizes | one.counts, gids + one.gids, notes + one.notes
    sizes |= {"watches": len(going.watches), "tasks": len(undone), "rules": going.rules}
    if not dry_run:
        if retract:
            revived = _retracted(context, fact_reader, change)
        for chat in going.titles:
            chats.rename(tx, chat, None)
        tombstones, erased = Tombstones(tx), list(delete.chunks_to_erase(tx, going.chunks))
        tombstones.add(thread_mark(*series) for series in delete.whole_series(tx, () if is_echo else going.chunks))
        tombstones.add(address_mark(tx.confined_to, address) for address in going.addresses)
        going.chats |= set() if is_echo else delete.chats_of(tx, going.messages)
        going.documents |= delete.documents_of(tx, going.chunks, only_own=is_echo)
        tombstones.add(map(row_mark, gids + delete.delete_messages(tx, going.messages, going.chats)))
        watches.remove(tx, going.watches)
        delete.delete_requests(tx, going.requests)
        assistant_reads.erase_queries(tx, going.queries)
        delete.read_again(tx, going.documents)
        delete.delete_chunks(tx, going.chunks, going.documents)
        _drop_erased_headings(tx, [one for one in erased if one.number not in going.cuts and not is_echo])
        _leave_marks(tx, going, erased, in_every_scope=context.is_owner)
        delete.delete_loose_ends(tx)
        reviews.delete_loose_ends(tx)
        if (
            any(sizes.values())
            or going.phrase
            or going.left_files
            or is_echo
            or any(one.needs_vacuum for one in of_features)
        ):
            vacuum.make_due(tx)
        outbox.stage(tx, erased=True)
    return Erasure(not dry_run, listed, lost_facts, sizes, revived, notes)


def _made_facts(tx: Transaction, going: set[int]) -> set[int]:
    return set(observations.chunk_numbers(tx, reviews.statements_made(tx, reviews.resting_on(tx, going))).values())


def _drop_erased_headings(tx: Transaction, erased: list[ErasedChunk]) -> None:
    lines: dict[bytes, set[str]] = {}
    for one in (one for one in erased if one.kind in FILE_KINDS and one.heading):
        lines.setdefault(one.document, set()).update(map(wording, one.text.splitlines()))
    for document, own in lines.items():
        delete.drop_labels(tx, document, lambda label, own=own: wording(label) in own, describe)  # type: ignore[misc]


def _leave_marks(tx: Transaction, going: Selection, erased: list[ErasedChunk], *, in_every_scope: bool) -> None:
    tombstones = Tombstones(tx)
    is_repeated = going.is_echo or going.is_marked
    if is_repeated:  # A chunk may have gone for one erased sentence, and its others are then not to be kept out.
        filters = {scope: ImportFilter(tombstones, scope) for scope in {one.scope for one in erased}}
        erased = [one for one in erased if tombstones.has(chunk_mark(one.gid)) or filters[one.scope].is_marked(one)]
    tombstones.add(Marker(tx, in_every_scope and not is_repeated).marks([*erased, *going.left_files], going.cuts))
    if going.phrase:
        for one in erased:  # It may have been unticked before.
            levels = (level for label in (one.title, one.heading) for level in (label or "").split(" › "))
            names = one.thread, one.author, one.app, one.ref, *map(without_home, (one.url, *one.locations))
            for text in filter(None, (*split(one.text, one.kind), *levels, *names)):
                for mark in blocklist.kept_marks(one.scope, text) if going.phrase(text) else ():
                    tombstones.lift(mark)
    tombstones.add(going.kept)
    if going.phrase and going.is_blocked:
        blocklist.block(tombstones, tx.confined_to, going.phrase)


def _queries_about(tx: Transaction, going: set[int], said: dict[int, Observation], of_facts: set[int]) -> set[int]:
    """Assistants' queries that found what goes, since they may paraphrase it, and those that repeat some of it."""
    asked = assistant_reads.queries(tx)
    names = [*(Id("chunk", number) for number in going), *(Id("fact", number) for number in {*said, *of_facts})]
    found = assistant_reads.queries_that_found(tx, names)
    values = {tuple(terms(one.value or one.sentence)) for one in said.values()} if asked else set()
    lengths = {len(value) for value in values if value}

    @cache
    def repeats(query: str) -> bool:
        words = tuple(terms(query))
        if any(words[start : start + length] in values for length in lengths for start in range(len(words))):
            return True
        return bool(words and going) and not going.isdisjoint(keywords.with_phrase(tx, words).tolist())

    return found | {number for number, query in asked.items() if number not in found and repeats(query)}


def _with_dependants(tx: Transaction, numbers: set[int]) -> dict[int, Observation]:
    """Undoings, judgements and replacements repeat what they are about, so they go with it."""
    going = observations.by_numbers(tx, numbers)
    waiting, seen = list(going.values()), set()
    while waiting:
        said = waiting.pop()
        more = observations.aimed_at(tx, said.gid) + observations.judging(tx, said.gid)
        if said.act == "state" and (placing := observations.placing(tx, said.number)) and placing[:2] not in seen:
            seen.add(placing[:2])
            same = [other for other, _ in observations.in_slot(tx, *placing[:2])]
            if all(other.number in going for other in same if other.act == "state"):
                more += [other for other in same if other.target or other.act == "confirm" or not other.subject]
        new = {other.number: other for other in more if other.number not in going}
        going |= new
        waiting += new.values()
    return going


def _retracted(context: Context, fact_reader: FactReader, change: record.Change) -> list[Fact]:
    """Each ends when it had ended before."""
    ends = {fact.number: fact.end for fact in change.before}
    for number in change.restored:
        held = fact_reader.held(number)
        corrections.respond(
            fact_reader.as_of(max(ends.get(number) or fact_reader.at, held.confirmed)),
            speaker_of(context),
            held,
            "retract",
        )
    return fact_reader.as_of(fact_reader.at).numbered(change.restored)


def _still_mentioned(tx: Transaction, going: Selection) -> list[str]:
    notes = []
    for value in sorted(going.values)[:5]:
        found = set(keywords.with_phrase(tx, tuple(terms(value))).tolist()) - going.chunks if terms(value) else set()
        messages = delete.messages_within(tx, Phrase(value), None, None) - going.messages if terms(value) else ()
        counts = {"other chunk": len(chunks.fetch(tx, list(found))), "chat message": len(messages)}
        if where := " and ".join(counted(count, noun) for noun, count in counts.items() if count):
            notes.append(f"“{value[:60]}” is also in {where}. Match it as a text to erase those too.")
    return notes
