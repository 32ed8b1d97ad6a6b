"""The one way in for observations, and the deriving of facts from them."""

from collections.abc import Iterable
from typing import NamedTuple

from stilltrue.facts import slots, vocabulary
from stilltrue.facts.resolution import Outcome, Resolution, Rules, is_about_user, resolve, voided
from stilltrue.facts.slots import Slots
from stilltrue.observations import ANY, FEEDS, Observation, Placed, Slot, ValuePeriod, is_fetched
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, fetches, judgements, observations
from stilltrue.store.tombstones import Tombstones

_BATCH = 5000
_NEVER = 2**62

Touched = dict[Slot, set[str] | None]
"""The values that were observed in each slot, or `None` where all of it must be resolved again."""


class Entry(NamedTuple):
    observation: Observation
    outcome: Outcome
    is_new: bool


class Change(NamedTuple):
    """What resolving again did."""

    outcomes: dict[int, Outcome]
    before: list[ValuePeriod]
    after: list[ValuePeriod]

    @property
    def restored(self) -> list[int]:
        held = {(fact.slot, fact.value) for fact in self.before if fact.end is None}
        return [fact.number for fact in self.after if fact.end is None and (fact.slot, fact.value) not in held]

    @property
    def retired(self) -> list[int]:
        held = {fact.number for fact in self.before if fact.end is None}
        return [fact.number for fact in self.after if fact.end is not None and fact.number in held]


def enter(tx: Transaction, given: Iterable[Observation]) -> tuple[list[Entry], Change]:
    """Store what is new, and resolve its slots again.

    What was erased stays out, and so do outside text that speaks of the user and a judgement of what is not here.
    """
    keep_up(tx)
    placer, erased = Slots(observations.aliases(tx)), Tombstones(tx)
    touched: Touched = {}
    entered = []
    for observation in given:
        slot, value = placer.place(observation)
        if erased.has_row(observation.gid) or (observation.trust == "outside" and is_about_user(slot)):
            continue
        if observation.about and not all(
            observations.by_gid(tx, gid or b"") for gid in (observation.about, observation.target)
        ):
            continue
        known = observations.by_gid(tx, observation.gid)
        stored = known or observations.insert(tx, observation)
        if not known:
            observations.place(tx, stored.number, slot, value)
        touch(tx, touched, slot, value, whole=observation.act == "void")
        _touch_judged(tx, touched, observation)
        entered.append((stored, not known))
    new = [stored for stored, is_new in entered if is_new]
    judgements.queue(tx, (stored.number for stored in new if stored.source not in FEEDS))
    change = (len(new) == len(entered) == 1 and _append(tx, touched, new[0])) or derive(tx, touched)
    return [Entry(stored, change.outcomes[stored.number], is_new) for stored, is_new in entered], change


def admit(tx: Transaction, numbers: Iterable[int]) -> None:
    """Place and resolve observations that another device let in, or whose uses or fetches it changed."""
    placer, touched = Slots(observations.aliases(tx)), Touched()
    given = observations.by_numbers(tx, numbers).values()
    for observation in given:
        slot, value = placer.place(observation)
        is_new = observations.placing(tx, observation.number) is None
        if is_new:
            observations.place(tx, observation.number, slot, value)
            judgements.queue(tx, [observation.number] * (observation.source not in FEEDS))
        touch(tx, touched, slot, value, whole=not is_new or observation.act == "void")
        _touch_judged(tx, touched, observation)
    derive(tx, touched)
    facts.mark_chunks(tx, {observation.chunk for observation in given})


def touch(tx: Transaction, touched: Touched, slot: Slot, value: str, *, whole: bool) -> None:
    """`whole` is for when an observation goes, since it may be the one that made the slot hold many."""
    values = touched.setdefault(slot, set())
    if (whole or value == ANY) and not slots.holds_many(slot):
        touched[slot] = None
    elif values is not None:
        values.add(value)
    if slot.attribute == slots.TOOL:
        touched.update(dict.fromkeys(filter(slots.broader, observations.slots_with(tx, slot, value))))


def derive(tx: Transaction, touched: Touched) -> Change:
    change = Change({}, [], [])
    chunks: set[bytes] = set()
    # A broad slot comes before those under it, whose word on a retraction is the one that counts.
    for slot, values in sorted(touched.items(), key=lambda item: (item[0].attribute != slots.TOOL, item[0])):
        is_split = values is not None and holds_many(tx, slot)
        for value in sorted(values or ()) if is_split else [None]:
            chunks |= _derive_part(tx, slot, value, change, recount=is_split or values is None)
    facts.mark_chunks(tx, chunks)
    # A fact that now lasts longer, or has other words, has not been judged against all that came after it.
    before = {fact.number: fact for fact in change.before}
    judgements.queue(tx, (new.wording for new in change.after if _lasts_longer(new, before.get(new.number)) and before))
    return change


def holds_many(tx: Transaction, slot: Slot) -> bool:
    """By the vocabulary or by what was said. One value then has no bearing on another, and is resolved alone."""
    return slots.holds_many(slot) or any(fact.many for fact in facts.in_slot(tx, slot, limit=1))


def resolved(
    tx: Transaction, slot: Slot, value: str | None, until: int | None = None
) -> tuple[list[Placed], Resolution]:
    """A whole slot, or one value of a slot that holds many."""
    placed = observations.in_slot(tx, slot, *(() if value is None else (value, ANY)))
    return _resolved(tx, slot, placed, value is not None, until)


def _resolved(
    tx: Transaction, slot: Slot, placed: list[Placed], is_split: bool, until: int | None = None
) -> tuple[list[Placed], Resolution]:
    if placed and (broad := slots.broader(slot)):
        beside = observations.in_slot(tx, broad, *{entry.value for entry in placed})
        undone = voided([entry.observation for entry in beside])
        ending = [
            entry for entry in beside if entry.observation.act == "retract" and entry.observation.concerns is None
        ]
        placed = [*placed, *(entry for entry in ending if entry.observation.gid not in undone)]
    judged = [said.number for said, _ in placed if said.about]
    chunks = observations.chunks_with_a_void(tx, judged) if judged else []
    undone = set[bytes]().union(*(voided(observations.on_chunk(tx, chunk)) for chunk in chunks))
    rules = Rules(is_split or slots.holds_many(slot), slots.usual_kind(slot), slots.compatible(slot), undone)
    return placed, _with_fetches(tx, placed, resolve(slot, placed, rules, until), until)


def _append(tx: Transaction, touched: Touched, new: Observation) -> Change | None:
    """Resolve only the facts that hold, so that a slot with a long history costs no more than a new one.

    That is enough if the new observation is the latest, and those facts' own observations give them as they are.
    """
    placing = observations.placing(tx, new.number)
    if len(touched) > 1 or not placing or holds_many(tx, slot := placing[0]) or not (new.act == "state" or new.about):
        return None
    held = facts.unended(tx, slot)
    placed = [Placed(said, fact.value) for fact in held for said in observations.of_fact(tx, fact.number)]
    own = [new.number, *(said.number for said, _ in placed)]
    if new.many or not observations.are_all_before(tx, slot, new, placing[1], own):
        return None
    if {fact._replace(hits=0, used=None) for fact in held} != set(_resolved(tx, slot, placed, False)[1].facts):
        return None
    placed, resolution = _resolved(tx, slot, [*placed, Placed(new, placing[1])], False)
    if len(placed) > len(own):
        return None
    change = Change({}, [], [])
    facts.mark_chunks(tx, _write(tx, slot, placed, resolution, held, change, recount=False))
    return change


def _touch_judged(tx: Transaction, touched: Touched, observation: Observation) -> None:
    """Undoing a statement undoes what was judged of it, in whichever slots. Both are on its chunk."""
    for said in observations.on_chunk(tx, observation.chunk) if observation.act == "void" else ():
        if said.about and (placing := observations.placing(tx, said.number)):
            touch(tx, touched, *placing[:2], whole=True)


def _lasts_longer(new: ValuePeriod, old: ValuePeriod | None) -> bool:
    if is_fetched(new.sources):
        return False
    return old is None or new.wording != old.wording or (old.end is not None and (new.end or _NEVER) > old.end)


def _with_fetches(tx: Transaction, placed: list[Placed], resolution: Resolution, until: int | None) -> Resolution:
    """A fetch that finds a chunk unchanged confirms the facts that it states."""
    chunks: dict[int | None, list[bytes]] = {}
    for said, _ in placed:
        if said.trust == "outside" and said.act == "state":
            chunks.setdefault(resolution.outcomes[said.number].fact, []).append(said.chunk)

    def confirmed(fact: ValuePeriod) -> ValuePeriod:
        by = min(_NEVER if until is None else until, _NEVER if fact.end is None else fact.end - 1)
        time = fetches.last_of(tx, chunks[fact.number], by) if fact.number in chunks else None
        return fact._replace(confirmed=max(fact.confirmed, time), changed=max(fact.changed, time)) if time else fact

    return resolution._replace(facts=list(map(confirmed, resolution.facts))) if chunks else resolution


def keep_up(tx: Transaction) -> None:
    """Another version's vocabulary may have put observations in other slots."""
    if tx.meta("vocabulary") != vocabulary.version():
        rebuild(tx)


def rebuild(tx: Transaction) -> None:
    """Place every observation and derive every fact again, in all scopes."""
    with tx.as_owner():
        facts.clear(tx)
        placer = Slots(observations.aliases(tx))
        touched: Touched = {}
        number = 0
        while batch := observations.after(tx, number, _BATCH):
            for observation in batch:
                slot, value = placer.place(observation)
                observations.place(tx, observation.number, slot, value)
                touched[slot] = None
            number = batch[-1].number
        derive(tx, touched)
    tx.set_meta("vocabulary", vocabulary.version())


def place_again(tx: Transaction) -> None:
    """After a change of the aliases, move the observations that now belong elsewhere."""
    placer = Slots(observations.aliases(tx))
    touched: Touched = {}
    for number, given, old in observations.placings(tx):
        if (new := placer.of(*given)) != old:
            observations.place(tx, number, *new)
            judgements.queue(tx, [number])
            for slot, value in (old, new):
                touch(tx, touched, slot, value, whole=True)
    derive(tx, touched)


def _derive_part(tx: Transaction, slot: Slot, value: str | None, change: Change, *, recount: bool) -> set[bytes]:
    return _write(tx, slot, *resolved(tx, slot, value), facts.in_slot(tx, slot, value), change, recount=recount)


def _write(
    tx: Transaction,
    slot: Slot,
    placed: list[Placed],
    resolution: Resolution,
    held: list[ValuePeriod],
    change: Change,
    *,
    recount: bool,
) -> set[bytes]:
    """Write what has changed. Returns the chunks whose standing may have.

    `recount` is for when an observation may have left a fact, and taken its uses along.
    """
    before = {fact.number: fact for fact in held}
    said = {observation.number: observation for observation, _ in placed}
    chunks, regrouped = set(), set()
    for number, outcome in resolution.outcomes.items():
        # A retraction from the broader slot belongs there, unless it ends something here.
        is_own = said[number].act != "retract" or (observations.placing(tx, number) or (slot,))[0] == slot
        if outcome.fact or is_own:
            change.outcomes[number] = outcome
            if facts.settle(tx, number, outcome.fact, outcome.stands):
                chunks.add(said[number].chunk)
                regrouped.add(outcome.fact)
    for number in before.keys() - {fact.number for fact in resolution.facts}:
        facts.remove(tx, number, slot)
    for fact in resolution.facts:
        old = before.get(fact.number)
        # An observation that moves to another fact takes its uses along.
        is_regrouped = fact.number in regrouped or (regrouped and old and old.hits)
        if recount or old is None or old._replace(hits=0, used=None) != fact or is_regrouped:
            facts.put(tx, fact, slots.indexed_words(fact, said[fact.wording]))
    change.before.extend(before.values())
    change.after.extend(resolution.facts)
    return chunks
