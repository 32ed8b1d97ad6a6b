"""Read a project's current facts and its history, each with the assistant that heard it."""

from stilltrue.clock import from_micros
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.ids import Id
from stilltrue.observations import Observation, ValuePeriod
from stilltrue.results.projects import EntryKind, ProjectChange, ProjectEntry
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations

MAX_CHANGES = 100
_KINDS: dict[str, EntryKind] = {"rule": "rule", "decision": "decision"}


def entry_kind(fact: ValuePeriod) -> EntryKind | None:
    return _KINDS.get(fact.slot.attribute) if fact.slot.subject == WE_SUBJECT else None


def list_entries(reader: FactReader, scope: str) -> list[ProjectEntry]:
    """Return the facts that have not ended: the pinned ones, and then the newest."""
    tx = reader.tx
    periods = [fact for fact in facts.in_scope(tx, scope) if reader.is_valid(fact)]
    wordings = observations.by_numbers(tx, [fact.wording for fact in periods])
    hearers = _hearers(tx, list(wordings.values()))
    entries = [
        ProjectEntry(entry_kind(period), fact, hearers[period.wording])
        for period, fact in zip(periods, reader.build_facts(periods), strict=True)
    ]
    return sorted(entries, key=lambda one: (one.fact.pinned, one.fact.valid_from, one.fact.id.number), reverse=True)


def list_history(reader: FactReader, scope: str) -> tuple[list[ProjectChange], int]:
    """Return the latest changes, newest first, and how many earlier ones there are."""
    ended = [fact for fact in facts.in_scope(reader.tx, scope) if fact.has_ended(reader.at)]
    ended.sort(key=lambda fact: (fact.end, fact.number), reverse=True)
    latest = ended[:MAX_CHANGES]
    return [_build_change(reader, fact) for fact in latest], len(ended) - len(latest)


def _build_change(reader: FactReader, period: ValuePeriod) -> ProjectChange:
    tx, [old] = reader.tx, reader.build_facts([period])
    new = next(iter(reader.facts_by_ids([old.superseded_by] if old.superseded_by else [])), None)
    time = from_micros(period.end or 0, tx.clock.zone)
    if (cause := _ending_statement(tx, period)) is None:
        return ProjectChange(old, new, time, None, None)
    # A retraction by id has no words of its own, and is stored on the chunk of the fact that it ends.
    if cause.act == "retract" and cause.chunk == observations.by_number(tx, period.wording).chunk:
        return ProjectChange(old, new, time, cause.source if cause.trust == "assistant" else None, None)
    chunk = Id("chunk", observations.chunk_numbers(tx, [cause.number])[cause.number])
    return ProjectChange(old, new, time, _hearers(tx, [cause])[cause.number], chunk)


def _ending_statement(tx: Transaction, fact: ValuePeriod) -> Observation | None:
    if fact.successor:
        return observations.by_gid(tx, fact.successor)
    endings = [one for one in observations.by_fact(tx, fact.number) if one.act in ("retract", "end")]
    return max(endings, key=lambda one: one.sort_key, default=None)


def _hearers(tx: Transaction, statements: list[Observation]) -> dict[int, str | None]:
    """Return, by statement, the assistant that made it, or else the app of the conversation that it was made in."""
    numbers = observations.chunk_numbers(tx, [one.number for one in statements])
    found = chunks.fetch(tx, list(set(numbers.values())))
    return {
        one.number: one.source if one.trust == "assistant" else found[numbers[one.number]].app for one in statements
    }
