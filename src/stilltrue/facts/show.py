"""Open a citation: a fact, or a chunk with its neighbours and the facts that it states."""

from dataclasses import replace

from stilltrue.context import Context
from stilltrue.errors import UsageError
from stilltrue.facts import outdated_chunks
from stilltrue.facts.transactions import read_facts, write_facts
from stilltrue.ids import parse_id
from stilltrue.results.facts import HOLDING, Shown
from stilltrue.store import chunks
from stilltrue.store.facts import observations


def show(context: Context, name: str, neighbours: int) -> Shown:
    given = parse_id(name, "chunk", "fact", "web", "query")
    if given.kind == "fact":
        return _show_fact(context, given.number)
    if given.kind in ("web", "query"):
        raise UsageError("A web or query result belongs to its answer. `stilltrue chats show ID --json` has it.")
    with read_facts(context) as fact_reader:
        shown = chunks.show(fact_reader.tx, given.number, neighbours, is_for_owner=context.is_owner)
        [marked] = outdated_chunks.marked(fact_reader.tx, fact_reader.lives, [shown])
        return replace(marked, facts=fact_reader.stated_in(shown))


def _show_fact(context: Context, number: int) -> Shown:
    """Opening a fact counts as a use of it, so this writes."""
    with write_facts(context) as fact_reader:
        tx, held = fact_reader.tx, fact_reader.held(number)
        observations.add_use(tx, observations.by_number(tx, held.number).gid, tx.now)
        [fact] = fact_reader.numbered([held.number])
        source = chunks.show(tx, fact.chunk.number, 0)
    return replace(source, id=fact.id, text=fact.text, outdated=fact.status not in HOLDING, facts=[fact])
