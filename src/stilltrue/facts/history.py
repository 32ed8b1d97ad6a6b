"""`why`: what replaced what, when, on whose word and by which rule."""

from stilltrue.clock import from_micros
from stilltrue.errors import NotFoundError
from stilltrue.facts import record
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import ObservationOutcome
from stilltrue.ids import Id
from stilltrue.observations import Observation, Slot, ValuePeriod
from stilltrue.results.facts import FactHistory, FactHistoryStep
from stilltrue.store.facts import facts, observations

_ACTS_WITH_SUCCESSOR = ("retract", "supersede", "end", "doubt")
"""The acts whose target is the statement that takes a value's place, or may."""


def build_fact_history(reader: FactReader, number: int) -> FactHistory:
    tx = reader.tx
    placing = observations.slot_assignment(tx, number)
    if placing is None:
        raise NotFoundError(f"There is no fact_{number} here. `stilltrue facts --retired` lists them all.")
    held: dict[int, ValuePeriod] = {}
    steps: dict[int, tuple[Observation, ObservationOutcome]] = {}
    waiting, seen = [number], set[tuple[Slot, str | None]]()
    while waiting:
        slot, value, _ = observations.slot_assignment(tx, waiting.pop()) or placing
        part = slot, value if record.is_multi_valued(tx, slot) else None
        if part in seen:
            continue
        seen.add(part)
        placed, resolution = record.resolve_stored_slot(tx, *part)
        held |= {fact.number: fact for fact in facts.in_slot(tx, *part)}
        for said, _ in placed:
            outcome = resolution.outcomes[said.number]
            if outcome.fact or not (said.target and said.act in _ACTS_WITH_SUCCESSOR):
                steps[said.number] = said, outcome
            # A statement that was named to replace another joins their two histories.
            replacing = said.target and said.act in _ACTS_WITH_SUCCESSOR and observations.by_gid(tx, said.target)
            waiting += [replacing.number] if replacing else []
            waiting += [
                other.number for other in observations.by_target(tx, said.gid) if other.act in _ACTS_WITH_SUCCESSOR
            ]
    # A judgement repeats the words of its statement, and is shown as what came of that.
    stating = {said.gid: number for number, (said, _) in steps.items()}
    for said, outcome in [step for step in steps.values() if step[0].about and step[0].target in stating]:
        own, its = steps[stating[said.target or b""]]
        if outcome.action and (said.source, said.trust) == (own.source, own.trust):
            steps[own.number] = own, outcome._replace(fact=its.fact or outcome.fact)
            del steps[said.number]
    reader = reader.as_of(max([reader.at, *(fact.changed for fact in held.values())]))
    history = reader.build_facts(sorted(held.values(), key=lambda fact: (fact.start, fact.number)))
    chunks = observations.chunk_numbers(tx, steps)
    return FactHistory(
        next((fact for fact in history if fact.id.number == placing[2]), None),
        history,
        [
            FactHistoryStep(
                *(Id("observation", said.number), from_micros(said.time, tx.clock.zone), said.act, said.sentence),
                source=said.source,
                trust=said.trust,
                confidence=said.confidence,
                action=outcome.action,
                reason=outcome.reason,
                fact=Id("fact", outcome.fact) if outcome.fact else None,
                chunk=Id("chunk", chunks[said.number]),
            )
            for said, outcome in sorted(steps.values(), key=lambda step: (step[0].time, step[0].seq))
        ],
    )
