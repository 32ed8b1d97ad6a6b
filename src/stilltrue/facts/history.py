"""Build the history that `why` shows: what replaced what, when, on whose word and by which rule."""

from stilltrue.clock import from_micros
from stilltrue.errors import NotFoundError
from stilltrue.facts import record
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import ObservationOutcome
from stilltrue.ids import Id
from stilltrue.messages import user_message
from stilltrue.observations import Observation, Slot, ValuePeriod
from stilltrue.results.facts import FactHistory, FactHistoryStep
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations

_ACTS_WITH_SUCCESSOR = ("retract", "supersede", "end", "doubt")
"""The acts whose target is the statement that replaces a value, or may replace it."""
_Steps = dict[int, tuple[Observation, ObservationOutcome]]


def build_fact_history(reader: FactReader, number: int) -> FactHistory:
    tx = reader.tx
    assignment = observations.slot_assignment(tx, number)
    if assignment is None:
        raise NotFoundError(user_message("unknown_fact_history", number=number))
    periods, steps = _collect_linked_slots(tx, number)
    _fold_judgements(steps)
    reader = reader.as_of(max([reader.at, *(period.changed for period in periods)]))
    history = reader.build_facts(sorted(periods, key=lambda period: (period.start, period.number)))
    chunks = observations.chunk_numbers(tx, steps)
    ordered = sorted(steps.values(), key=lambda step: (step[0].time, step[0].seq))
    return FactHistory(
        next((fact for fact in history if fact.id.number == assignment[2]), None),
        history,
        [_build_step(tx, observation, outcome, chunks[observation.number]) for observation, outcome in ordered],
    )


def _collect_linked_slots(tx: Transaction, number: int) -> tuple[list[ValuePeriod], _Steps]:
    """Collect the facts and steps of an observation's slot, and of every slot that a replacement links to it."""
    periods: dict[int, ValuePeriod] = {}
    steps: _Steps = {}
    pending, seen = [number], set[tuple[Slot, str | None]]()
    while pending:
        if not (assignment := observations.slot_assignment(tx, pending.pop())):
            continue
        slot, value, _ = assignment
        part = slot, value if record.is_multi_valued(tx, slot) else None
        if part in seen:
            continue
        seen.add(part)
        entries, resolution = record.resolve_stored_slot(tx, *part)
        periods |= {period.number: period for period in facts.in_slot(tx, *part)}
        for observation, _ in entries:
            outcome = resolution.outcomes[observation.number]
            successor_id = observation.target if observation.act in _ACTS_WITH_SUCCESSOR else None
            if outcome.fact or not successor_id:
                steps[observation.number] = observation, outcome
            if successor_id and (successor := observations.by_gid(tx, successor_id)):
                pending.append(successor.number)
            linked = observations.by_target(tx, observation.gid)
            pending += [other.number for other in linked if other.act in _ACTS_WITH_SUCCESSOR]
    return list(periods.values()), steps


def _fold_judgements(steps: _Steps) -> None:
    """Show each judgement as the outcome of the statement that caused it, since both have the same words."""
    numbers = {observation.gid: number for number, (observation, _) in steps.items()}
    for judgement, outcome in [step for step in steps.values() if step[0].about and step[0].target in numbers]:
        statement, statement_outcome = steps[numbers[judgement.target or b""]]
        if outcome.action and (judgement.source, judgement.trust) == (statement.source, statement.trust):
            steps[statement.number] = statement, outcome._replace(fact=statement_outcome.fact or outcome.fact)
            del steps[judgement.number]


def _build_step(tx: Transaction, observation: Observation, outcome: ObservationOutcome, chunk: int) -> FactHistoryStep:
    return FactHistoryStep(
        id=Id("observation", observation.number),
        time=from_micros(observation.time, tx.clock.zone),
        act=observation.act,
        text=observation.sentence,
        source=observation.source,
        trust=observation.trust,
        confidence=observation.confidence,
        action=outcome.action,
        reason=outcome.reason,
        fact=Id("fact", outcome.fact) if outcome.fact else None,
        chunk=Id("chunk", chunk),
    )
