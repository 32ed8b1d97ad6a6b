"""Open a citation: a fact, or a chunk with its neighbours and the facts that it states."""

from dataclasses import replace

from stilltrue.context import Context
from stilltrue.errors import UsageError
from stilltrue.facts import outdated_chunks
from stilltrue.facts.transactions import fact_read_transaction, fact_write_transaction
from stilltrue.ids import parse_id
from stilltrue.messages import user_message
from stilltrue.results.facts import CURRENT_STATUSES, ChunkDetails
from stilltrue.store import chunks
from stilltrue.store.facts import observations


def show_citation(context: Context, name: str, neighbours: int) -> ChunkDetails:
    target = parse_id(name, "chunk", "fact", "web", "query")
    if target.kind == "fact":
        return _show_fact(context, target.number)
    if target.kind in ("web", "query"):
        raise UsageError(user_message("source_of_answer"))
    with fact_read_transaction(context) as reader:
        shown = chunks.fetch_with_neighbours(reader.tx, target.number, neighbours, is_for_owner=context.is_owner)
        [marked] = outdated_chunks.refresh_outdated_flags(reader.tx, reader.half_lives, [shown])
        return replace(marked, facts=reader.facts_in_chunk(shown))


def _show_fact(context: Context, number: int) -> ChunkDetails:
    """Opening a fact counts as a use of it, so this writes."""
    with fact_write_transaction(context) as reader:
        tx, period = reader.tx, reader.get_value_period(number)
        observations.add_use(tx, observations.by_number(tx, period.number).gid, tx.now)
        [fact] = reader.facts_by_numbers([period.number])
        source = chunks.fetch_with_neighbours(tx, fact.chunk.number, 0)
    return replace(source, id=fact.id, text=fact.text, outdated=fact.status not in CURRENT_STATUSES, facts=[fact])
