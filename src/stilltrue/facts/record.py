"""Store observations and keep the derived facts up to date. Every new observation passes `record_observations`."""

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
"""For each slot, the values to resolve again, or `None` for the whole slot."""


class RecordedObservation(NamedTuple):
    observation: Observation
    outcome: ObservationOutcome
    is_new: bool


class FactsDiff(NamedTuple):
    """The affected facts before and after their slots were resolved again."""

    outcomes: dict[int, ObservationOutcome]
    before: list[ValuePeriod]
    after: list[ValuePeriod]

    @property
    def restored_numbers(self) -> list[int]:
        were_open = {(fact.slot, fact.value) for fact in self.before if fact.end is None}
        return [fact.number for fact in self.after if fact.end is None and (fact.slot, fact.value) not in were_open]

    @property
    def retired_numbers(self) -> list[int]:
        were_open = {fact.number for fact in self.before if fact.end is None}
        return [fact.number for fact in self.after if fact.end is not None and fact.number in were_open]


def record_observations(
    tx: Transaction, incoming: Iterable[Observation]
) -> tuple[list[RecordedObservation], FactsDiff]:
    """Store the observations that are new, and resolve their slots again.

    Skip erased observations, outside text about the user, and judgements whose statements are missing.
    """
    rebuild_if_vocabulary_changed(tx)
    mapper, tombstones = SlotMapper(observations.aliases(tx)), Tombstones(tx)
    dirty: DirtySlots = {}
    recorded = []
    for observation in incoming:
        slot, value = mapper.locate_observation(observation)
        if tombstones.has_row(observation.gid) or (observation.trust == "outside" and is_about_user(slot)):
            continue
        judged = observation.about, observation.target
        if observation.about and not all(observations.by_gid(tx, gid or b"") for gid in judged):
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
    diff = _try_incremental_resolve(tx, dirty, new[0]) if len(new) == len(recorded) == 1 else None
    diff = diff or derive_facts(tx, dirty)
    return [RecordedObservation(stored, diff.outcomes[stored.number], is_new) for stored, is_new in recorded], diff


def index_synced_observations(tx: Transaction, numbers: Iterable[int]) -> None:
    """Assign slots to, and resolve, observations that another device added or whose uses or fetches it changed."""
    mapper, dirty = SlotMapper(observations.aliases(tx)), DirtySlots()
    incoming = observations.by_numbers(tx, numbers).values()
    for observation in incoming:
        slot, value = mapper.locate_observation(observation)
        is_new = observations.slot_assignment(tx, observation.number) is None
        if is_new:
            observations.assign_slot(tx, observation.number, slot, value)
            if observation.source not in FEED_SOURCES:
                judgement_queue.enqueue(tx, [observation.number])
        mark_slot_dirty(tx, dirty, slot, value, whole=not is_new or observation.act == "void")
        _mark_judged_slots_dirty(tx, dirty, observation)
    derive_facts(tx, dirty)
    facts.update_retired_chunks(tx, {observation.chunk for observation in incoming})


def mark_slot_dirty(tx: Transaction, dirty: DirtySlots, slot: Slot, value: str, *, whole: bool) -> None:
    """Pass `whole` when an observation is removed, since it may be what made the slot multi-valued."""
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
    # Resolve a parent slot first, so that a child slot's outcome for a shared retraction overrides the parent's.
    for slot, values in sorted(dirty.items(), key=lambda item: (item[0].attribute != slots.TOOL_ATTRIBUTE, item[0])):
        is_split = values is not None and is_multi_valued(tx, slot)
        for value in sorted(values or ()) if is_split else [None]:
            entries, resolution = resolve_stored_slot(tx, slot, value)
            periods, recount = facts.in_slot(tx, slot, value), is_split or values is None
            chunks |= _write_resolution(tx, slot, entries, resolution, periods, diff, recount=recount)
    facts.update_retired_chunks(tx, chunks)
    # A fact that now lasts longer, or has other words, has not been judged against all that came after it.
    before = {fact.number: fact for fact in diff.before}
    extended = (new.wording for new in diff.after if before and _lasts_longer(new, before.get(new.number)))
    judgement_queue.enqueue(tx, extended)
    return diff


def is_multi_valued(tx: Transaction, slot: Slot) -> bool:
    """Return whether the vocabulary or an observation lets the slot hold many values, which are resolved apart."""
    return slots.is_multi_valued(slot) or any(fact.many for fact in facts.in_slot(tx, slot, limit=1))


def resolve_stored_slot(
    tx: Transaction, slot: Slot, value: str | None, until: int | None = None
) -> tuple[list[KeyedObservation], SlotResolution]:
    """Load and resolve a whole slot, or one value of a multi-valued slot."""
    entries = observations.in_slot(tx, slot, *(() if value is None else (value, ANY_VALUE)))
    return _resolve_observations(tx, slot, entries, value is not None, until)


def _resolve_observations(
    tx: Transaction, slot: Slot, entries: list[KeyedObservation], is_split: bool, until: int | None = None
) -> tuple[list[KeyedObservation], SlotResolution]:
    if entries and (parent := slots.parent_slot(slot)):
        parent_entries = observations.in_slot(tx, parent, *{entry.value for entry in entries})
        undone = voided_ids([entry.observation for entry in parent_entries])
        retractions = [entry for entry in parent_entries if entry.observation.is_direct_retraction]
        entries = [*entries, *(entry for entry in retractions if entry.observation.gid not in undone)]
    judged = [observation.number for observation, _ in entries if observation.about]
    chunks = observations.chunks_with_undo(tx, judged) if judged else []
    undone = set[bytes]().union(*(voided_ids(observations.by_chunk(tx, chunk)) for chunk in chunks))
    many = is_split or slots.is_multi_valued(slot)
    rules = SlotRules(many, slots.default_fact_kind(slot), slots.compatibility_rule_for(slot), undone)
    return entries, _apply_fetch_confirmations(tx, entries, resolve(slot, entries, rules, until), until)


def _try_incremental_resolve(tx: Transaction, dirty: DirtySlots, new: Observation) -> FactsDiff | None:
    """Resolve only the current facts, so that a slot with a long history costs no more than a new slot.

    That is valid only if `new` is the latest observation, and the current facts' own observations reproduce them.
    """
    assignment = observations.slot_assignment(tx, new.number)
    if len(dirty) > 1 or not assignment:
        return None
    slot, value, _ = assignment
    if is_multi_valued(tx, slot) or not (new.act == "state" or new.about):
        return None
    periods = facts.open_in_slot(tx, slot)
    entries = [KeyedObservation(old, fact.value) for fact in periods for old in observations.by_fact(tx, fact.number)]
    numbers = [new.number, *(old.number for old, _ in entries)]
    if new.many or not observations.is_latest_in_slot(tx, slot, new, value, numbers):
        return None
    _, reproduced = _resolve_observations(tx, slot, entries, False)
    if {fact._replace(hits=0, used=None) for fact in periods} != set(reproduced.facts):
        return None
    entries, resolution = _resolve_observations(tx, slot, [*entries, KeyedObservation(new, value)], False)
    if len(entries) > len(numbers):
        return None
    diff = FactsDiff({}, [], [])
    facts.update_retired_chunks(tx, _write_resolution(tx, slot, entries, resolution, periods, diff, recount=False))
    return diff


def _mark_judged_slots_dirty(tx: Transaction, dirty: DirtySlots, observation: Observation) -> None:
    """Undoing a statement undoes the judgements that it caused in any slot. They are stored on its chunk."""
    if observation.act != "void":
        return
    for judgement in observations.by_chunk(tx, observation.chunk):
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
    """Assign every observation to its slot and derive every fact again, in all scopes."""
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
    for number, fields, old in observations.slot_assignments(tx):
        if (new := mapper.slot_and_value_key(*fields)) != old:
            observations.assign_slot(tx, number, *new)
            judgement_queue.enqueue(tx, [number])
            for slot, value in (old, new):
                mark_slot_dirty(tx, dirty, slot, value, whole=True)
    derive_facts(tx, dirty)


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
    """Write the facts that differ from `periods`, and return the chunks whose outdated flag may have changed.

    Pass `recount` when an observation may have left a fact and taken its uses along.
    """
    before = {fact.number: fact for fact in periods}
    by_number = {observation.number: observation for observation, _ in entries}
    chunks, regrouped = set(), set()
    for number, outcome in resolution.outcomes.items():
        # A retraction from the parent slot stays linked there, unless it ends a fact in this slot.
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
