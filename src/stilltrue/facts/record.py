"""The one way in for observations, and the deriving of facts from them."""

from collections.abc import Iterable
from typing import NamedTuple

from stilltrue.facts import slots, vocabulary
from stilltrue.facts.resolution import ObservationOutcome, SlotResolution, SlotRules, is_about_user, resolve, voided_ids
from stilltrue.facts.slots import SlotMapper
from stilltrue.observations import (
    ANY_VALUE,
    FEED_SOURCES,
    KeyedObservation,
    Observation,
    Slot,
    ValuePeriod,
    is_from_feeds,
)
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, feed_fetches, judgement_queue, observations
from stilltrue.store.tombstones import Tombstones

_BATCH_SIZE = 5000
_NEVER = 2**62

DirtySlots = dict[Slot, set[str] | None]
"""The values that were observed in each slot, or `None` where all of it must be resolved again."""


class RecordedObservation(NamedTuple):
    observation: Observation
    outcome: ObservationOutcome
    is_new: bool


class FactsDiff(NamedTuple):
    """What resolving again did."""

    outcomes: dict[int, ObservationOutcome]
    before: list[ValuePeriod]
    after: list[ValuePeriod]

    @property
    def restored_numbers(self) -> list[int]:
        periods = {(fact.slot, fact.value) for fact in self.before if fact.end is None}
        return [fact.number for fact in self.after if fact.end is None and (fact.slot, fact.value) not in periods]

    @property
    def retired_numbers(self) -> list[int]:
        periods = {fact.number for fact in self.before if fact.end is None}
        return [fact.number for fact in self.after if fact.end is not None and fact.number in periods]


def record_observations(
    tx: Transaction, incoming: Iterable[Observation]
) -> tuple[list[RecordedObservation], FactsDiff]:
    """Store what is new, and resolve its slots again.

    What was erased stays out, and so do outside text that speaks of the user and a judgement of what is not here.
    """
    rebuild_if_vocabulary_changed(tx)
    mapper, tombstones = SlotMapper(observations.aliases(tx)), Tombstones(tx)
    dirty: DirtySlots = {}
    recorded = []
    for observation in incoming:
        slot, value = mapper.locate_observation(observation)
        if tombstones.has_row(observation.gid) or (observation.trust == "outside" and is_about_user(slot)):
            continue
        if observation.about and not all(
            observations.by_gid(tx, gid or b"") for gid in (observation.about, observation.target)
        ):
            continue
        known = observations.by_gid(tx, observation.gid)
        stored = known or observations.insert(tx, observation)
        if not known:
            observations.assign_slot(tx, stored.number, slot, value)
        mark_slot_dirty(tx, dirty, slot, value, whole=observation.act == "void")
        _mark_judged_slots_dirty(tx, dirty, observation)
        recorded.append((stored, not known))
    new = [stored for stored, is_new in recorded if is_new]
    judgement_queue.enqueue(tx, (stored.number for stored in new if stored.source not in FEED_SOURCES))
    diff = (len(new) == len(recorded) == 1 and _try_incremental_resolve(tx, dirty, new[0])) or derive_facts(tx, dirty)
    return [RecordedObservation(stored, diff.outcomes[stored.number], is_new) for stored, is_new in recorded], diff


def index_synced_observations(tx: Transaction, numbers: Iterable[int]) -> None:
    """Place and resolve observations that another device let in, or whose uses or fetches it changed."""
    mapper, dirty = SlotMapper(observations.aliases(tx)), DirtySlots()
    incoming = observations.by_numbers(tx, numbers).values()
    for observation in incoming:
        slot, value = mapper.locate_observation(observation)
        is_new = observations.slot_assignment(tx, observation.number) is None
        if is_new:
            observations.assign_slot(tx, observation.number, slot, value)
            judgement_queue.enqueue(tx, [observation.number] * (observation.source not in FEED_SOURCES))
        mark_slot_dirty(tx, dirty, slot, value, whole=not is_new or observation.act == "void")
        _mark_judged_slots_dirty(tx, dirty, observation)
    derive_facts(tx, dirty)
    facts.update_retired_chunks(tx, {observation.chunk for observation in incoming})


def mark_slot_dirty(tx: Transaction, dirty: DirtySlots, slot: Slot, value: str, *, whole: bool) -> None:
    """`whole` is for when an observation goes, since it may be the one that made the slot hold many."""
    values = dirty.setdefault(slot, set())
    if (whole or value == ANY_VALUE) and not slots.is_multi_valued(slot):
        dirty[slot] = None
    elif values is not None:
        values.add(value)
    if slot.attribute == slots.TOOL_ATTRIBUTE:
        dirty.update(dict.fromkeys(filter(slots.parent_slot, observations.slots_with_value(tx, slot, value))))


def derive_facts(tx: Transaction, dirty: DirtySlots) -> FactsDiff:
    diff = FactsDiff({}, [], [])
    chunks: set[bytes] = set()
    # A broad slot comes before those under it, whose word on a retraction is the one that counts.
    for slot, values in sorted(dirty.items(), key=lambda item: (item[0].attribute != slots.TOOL_ATTRIBUTE, item[0])):
        is_split = values is not None and is_multi_valued(tx, slot)
        for value in sorted(values or ()) if is_split else [None]:
            chunks |= _rederive(tx, slot, value, diff, recount=is_split or values is None)
    facts.update_retired_chunks(tx, chunks)
    # A fact that now lasts longer, or has other words, has not been judged against all that came after it.
    before = {fact.number: fact for fact in diff.before}
    judgement_queue.enqueue(
        tx, (new.wording for new in diff.after if _lasts_longer(new, before.get(new.number)) and before)
    )
    return diff


def is_multi_valued(tx: Transaction, slot: Slot) -> bool:
    """By the vocabulary or by what was said. One value then has no bearing on another, and is resolved alone."""
    return slots.is_multi_valued(slot) or any(fact.many for fact in facts.in_slot(tx, slot, limit=1))


def resolve_stored_slot(
    tx: Transaction, slot: Slot, value: str | None, until: int | None = None
) -> tuple[list[KeyedObservation], SlotResolution]:
    """A whole slot, or one value of a slot that holds many."""
    entries = observations.in_slot(tx, slot, *(() if value is None else (value, ANY_VALUE)))
    return _resolve_observations(tx, slot, entries, value is not None, until)


def _resolve_observations(
    tx: Transaction, slot: Slot, entries: list[KeyedObservation], is_split: bool, until: int | None = None
) -> tuple[list[KeyedObservation], SlotResolution]:
    if entries and (parent := slots.parent_slot(slot)):
        parent_entries = observations.in_slot(tx, parent, *{entry.value for entry in entries})
        undone = voided_ids([entry.observation for entry in parent_entries])
        retractions = [
            entry
            for entry in parent_entries
            if entry.observation.act == "retract" and entry.observation.concerns is None
        ]
        entries = [*entries, *(entry for entry in retractions if entry.observation.gid not in undone)]
    judged = [observation.number for observation, _ in entries if observation.about]
    chunks = observations.chunks_with_undo(tx, judged) if judged else []
    undone = set[bytes]().union(*(voided_ids(observations.by_chunk(tx, chunk)) for chunk in chunks))
    rules = SlotRules(
        is_split or slots.is_multi_valued(slot), slots.default_fact_kind(slot), slots.compatibility_check(slot), undone
    )
    return entries, _apply_fetch_confirmations(tx, entries, resolve(slot, entries, rules, until), until)


def _try_incremental_resolve(tx: Transaction, dirty: DirtySlots, new: Observation) -> FactsDiff | None:
    """Resolve only the facts that hold, so that a slot with a long history costs no more than a new one.

    That is enough if the new observation is the latest, and those facts' own observations give them as they are.
    """
    assignment = observations.slot_assignment(tx, new.number)
    if (
        len(dirty) > 1
        or not assignment
        or is_multi_valued(tx, slot := assignment[0])
        or not (new.act == "state" or new.about)
    ):
        return None
    periods = facts.open_in_slot(tx, slot)
    entries = [
        KeyedObservation(member, fact.value) for fact in periods for member in observations.by_fact(tx, fact.number)
    ]
    numbers = [new.number, *(member.number for member, _ in entries)]
    if new.many or not observations.is_latest_in_slot(tx, slot, new, assignment[1], numbers):
        return None
    if {fact._replace(hits=0, used=None) for fact in periods} != set(
        _resolve_observations(tx, slot, entries, False)[1].facts
    ):
        return None
    entries, resolution = _resolve_observations(tx, slot, [*entries, KeyedObservation(new, assignment[1])], False)
    if len(entries) > len(numbers):
        return None
    diff = FactsDiff({}, [], [])
    facts.update_retired_chunks(tx, _write_resolution(tx, slot, entries, resolution, periods, diff, recount=False))
    return diff


def _mark_judged_slots_dirty(tx: Transaction, dirty: DirtySlots, observation: Observation) -> None:
    """Undoing a statement undoes what was judged of it, in whichever slots. Both are on its chunk."""
    for judgement in observations.by_chunk(tx, observation.chunk) if observation.act == "void" else ():
        if judgement.about and (assignment := observations.slot_assignment(tx, judgement.number)):
            mark_slot_dirty(tx, dirty, *assignment[:2], whole=True)


def _lasts_longer(new: ValuePeriod, old: ValuePeriod | None) -> bool:
    if is_from_feeds(new.sources):
        return False
    return old is None or new.wording != old.wording or (old.end is not None and (new.end or _NEVER) > old.end)


def _apply_fetch_confirmations(
    tx: Transaction, entries: list[KeyedObservation], resolution: SlotResolution, until: int | None
) -> SlotResolution:
    """A fetch that finds a chunk unchanged confirms the facts that it states."""
    chunks: dict[int | None, list[bytes]] = {}
    for observation, _ in entries:
        if observation.trust == "outside" and observation.act == "state":
            chunks.setdefault(resolution.outcomes[observation.number].fact, []).append(observation.chunk)

    def with_confirmation(fact: ValuePeriod) -> ValuePeriod:
        latest = min(_NEVER if until is None else until, _NEVER if fact.end is None else fact.end - 1)
        time = feed_fetches.last_confirmed_time(tx, chunks[fact.number], latest) if fact.number in chunks else None
        return fact._replace(confirmed=max(fact.confirmed, time), changed=max(fact.changed, time)) if time else fact

    return resolution._replace(facts=list(map(with_confirmation, resolution.facts))) if chunks else resolution


def rebuild_if_vocabulary_changed(tx: Transaction) -> None:
    """Another version's vocabulary may have put observations in other slots."""
    if tx.meta("vocabulary") != vocabulary.version():
        rebuild_facts(tx)


def rebuild_facts(tx: Transaction) -> None:
    """Place every observation and derive every fact again, in all scopes."""
    with tx.as_owner():
        facts.clear(tx)
        mapper = SlotMapper(observations.aliases(tx))
        dirty: DirtySlots = {}
        number = 0
        while batch := observations.list_after(tx, number, _BATCH_SIZE):
            for observation in batch:
                slot, value = mapper.locate_observation(observation)
                observations.assign_slot(tx, observation.number, slot, value)
                dirty[slot] = None
            number = batch[-1].number
        derive_facts(tx, dirty)
    tx.set_meta("vocabulary", vocabulary.version())


def reassign_slots(tx: Transaction) -> None:
    """After a change of the aliases, move the observations that now belong elsewhere."""
    mapper = SlotMapper(observations.aliases(tx))
    dirty: DirtySlots = {}
    for number, incoming, old in observations.slot_assignments(tx):
        if (new := mapper.slot_and_value_key(*incoming)) != old:
            observations.assign_slot(tx, number, *new)
            judgement_queue.enqueue(tx, [number])
            for slot, value in (old, new):
                mark_slot_dirty(tx, dirty, slot, value, whole=True)
    derive_facts(tx, dirty)


def _rederive(tx: Transaction, slot: Slot, value: str | None, diff: FactsDiff, *, recount: bool) -> set[bytes]:
    return _write_resolution(
        tx, slot, *resolve_stored_slot(tx, slot, value), facts.in_slot(tx, slot, value), diff, recount=recount
    )


def _write_resolution(
    tx: Transaction,
    slot: Slot,
    entries: list[KeyedObservation],
    resolution: SlotResolution,
    periods: list[ValuePeriod],
    diff: FactsDiff,
    *,
    recount: bool,
) -> set[bytes]:
    """Write what has changed. Returns the chunks whose standing may have.

    `recount` is for when an observation may have left a fact, and taken its uses along.
    """
    before = {fact.number: fact for fact in periods}
    by_number = {observation.number: observation for observation, _ in entries}
    chunks, regrouped = set(), set()
    for number, outcome in resolution.outcomes.items():
        # A retraction from the broader slot belongs there, unless it ends something here.
        is_from_this_slot = (
            by_number[number].act != "retract" or (observations.slot_assignment(tx, number) or (slot,))[0] == slot
        )
        if outcome.fact or is_from_this_slot:
            diff.outcomes[number] = outcome
            if facts.link_observation(tx, number, outcome.fact, outcome.stands):
                chunks.add(by_number[number].chunk)
                regrouped.add(outcome.fact)
    for number in before.keys() - {fact.number for fact in resolution.facts}:
        facts.remove(tx, number, slot)
    for fact in resolution.facts:
        old = before.get(fact.number)
        # An observation that moves to another fact takes its uses along.
        is_regrouped = fact.number in regrouped or (regrouped and old and old.hits)
        if recount or old is None or old._replace(hits=0, used=None) != fact or is_regrouped:
            facts.put(tx, fact, slots.fact_index_text(fact, by_number[fact.wording]))
    diff.before.extend(before.values())
    diff.after.extend(resolution.facts)
    return chunks
