"""Find the rows that were derived from erased ones, and so must be erased with them."""

from functools import cache, partial

from stilltrue.forget.selection import ErasureSelection
from stilltrue.ids import Id
from stilltrue.observations import Observation
from stilltrue.store import delete, tasks
from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations, reviews
from stilltrue.store.index import keywords
from stilltrue.store.logs import assistant_reads
from stilltrue.text.terms import stemmed_words


def add_derived_rows(tx: Transaction, selection: ErasureSelection) -> None:
    """Add the chunks, observations and chat messages that were derived from the selected rows."""
    chunks = selection.chunks
    while more := _accepted_change_chunks(tx, chunks) - chunks:
        chunks |= more
    erased = _with_dependants(tx, selection.observations | delete.observations_of_chunks(tx, chunks))
    readers = partial(delete.messages_that_read, tx, is_echo=selection.is_echo)
    # What a task remembered after it read erased text may repeat that text.
    while more := tasks.remembered_chunks(tx, tasks.tasks_of_messages(tx, readers(chunks, erased, ()))) - chunks:
        chunks |= more
        erased = _with_dependants(tx, erased.keys() | delete.observations_of_chunks(tx, more))
    selection.observations = set(erased)
    of_features = (eraser.dependent_messages(tx, selection) for eraser in selection.erasers)
    selection.messages |= readers(chunks, erased, selection.messages.union(*of_features))


def queries_about(tx: Transaction, chunks: set[int], erased: dict[int, Observation], facts: set[int]) -> set[int]:
    """Return the assistants' logged queries that repeat erased text, or that found it and so may paraphrase it."""
    queries = assistant_reads.queries(tx)
    ids = [*(Id("chunk", number) for number in chunks), *(Id("fact", number) for number in {*erased, *facts})]
    found = assistant_reads.queries_that_found(tx, ids)
    values = {tuple(stemmed_words(row.value or row.sentence)) for row in erased.values()} if queries else set()
    lengths = {len(value) for value in values if value}

    @cache
    def repeats_erased_text(query: str) -> bool:
        words = tuple(stemmed_words(query))
        if any(words[start : start + length] in values for length in lengths for start in range(len(words))):
            return True
        return bool(words and chunks) and not chunks.isdisjoint(keywords.search_phrase(tx, words).tolist())

    return found | {number for number, query in queries.items() if number not in found and repeats_erased_text(query)}


def _accepted_change_chunks(tx: Transaction, chunks: set[int]) -> set[int]:
    """A change that the user accepted as a fact repeats the values of its two source chunks."""
    created = reviews.created_observation_ids(tx, reviews.by_chunks(tx, chunks))
    return set(observations.chunk_numbers(tx, created).values())


def _with_dependants(tx: Transaction, numbers: set[int]) -> dict[int, Observation]:
    """Add the undoings, judgements and replacements of these observations, which repeat their words."""
    erased = observations.by_numbers(tx, numbers)
    waiting, seen_values = list(erased.values()), set()
    while waiting:
        observation = waiting.pop()
        more = observations.by_target(tx, observation.gid) + observations.judgements_about(tx, observation.gid)
        assignment = observation.act == "state" and observations.slot_assignment(tx, observation.number)
        if assignment and assignment[:2] not in seen_values:
            seen_values.add(assignment[:2])
            same_value = [other for other, _ in observations.in_slot(tx, *assignment[:2])]
            if all(other.number in erased for other in same_value if other.act == "state"):
                more += [other for other in same_value if other.target or other.act == "confirm" or not other.subject]
        new = {other.number: other for other in more if other.number not in erased}
        erased |= new
        waiting += new.values()
    return erased
