"""The rule for what supersedes within one slot: derive the slot's facts from its observations.

`resolve` replays the observations in time order. It does no I/O and reads no clock, so the order of arrival does not
matter. A newer value supersedes the current one, with the exceptions in `_SlotHistoryBuilder._supersedes`, where both
values stay and are marked as contested.

A statement that was read from free text supersedes nothing by itself. `judge/rules.py` decides what it ends, and that
judgement arrives here as one more observation.

After changing the rule here, raise `_REVISION` in `vocabulary.py`, so that stored facts are derived again. A change to
the judge needs no such step: it applies to later statements only.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from stilltrue.observations import (
    ANY_ATTRIBUTE,
    ANY_VALUE,
    USER,
    KeyedObservation,
    Observation,
    Slot,
    ValuePeriod,
    VerdictAction,
)

# A single source with confidence below the threshold cannot overturn a value that this many sources gave.
LOW_CONFIDENCE_THRESHOLD = 0.6
MIN_WELL_SOURCED_COUNT = 3
_IN_DOUBT = "A later statement may have changed it."

CompatibilityCheck = Callable[[str, str, Observation], bool]
"""Given the old value, the new value and the new observation, return whether both values can be true at once."""


class SlotRules(NamedTuple):
    """What `resolve` needs to know about a slot besides its observations."""

    many: bool
    kind: str
    compatible: CompatibilityCheck | None = None
    undone: Set[bytes] = frozenset()
    """The ids of statements undone in other slots. Judgements that they caused in this slot are ignored."""


class ObservationOutcome(NamedTuple):
    """The effect that one observation had on its slot."""

    action: VerdictAction | None
    reason: str
    fact: int | None = None
    retired: tuple[int, ...] = ()
    stands: bool | None = None
    """Whether the observation's claim still holds. `None` if it makes no claim of its own."""


class SlotResolution(NamedTuple):
    facts: list[ValuePeriod]
    outcomes: dict[int, ObservationOutcome]
    """Keyed by observation number."""
    rivals: dict[int, list[int]]
    """For each current fact, the numbers of the facts that contest it."""
    doubts: dict[int, list[bytes]]
    """For each current fact, the ids of later statements that may have ended it."""


@dataclass(eq=False)
class _ValuePeriodBuilder:
    """A `ValuePeriod` under construction. `members` are the observations that state or confirm its value."""

    value: str
    wording: Observation
    start: int
    members: list[Observation] = field(default_factory=list)
    sources: dict[str, float] = field(default_factory=dict)
    """The highest confidence that each source gave."""
    kind: str | None = None
    own: bool = False
    changed: int = 0
    end: int | None = None
    successor: bytes | None = None
    reason: str | None = None
    is_end_disputed: bool = False
    """Whether a source with no right to retract this value says that it has ended."""
    opposing_sources: set[str] = field(default_factory=set)
    rivals: set["_ValuePeriodBuilder"] = field(default_factory=set)
    doubts: list[bytes] = field(default_factory=list)
    number: int = 0


class _PendingOutcome(NamedTuple):
    """An `ObservationOutcome` whose facts do not have their final numbers yet."""

    action: VerdictAction | None
    reason: str
    period: _ValuePeriodBuilder | None = None
    retired: tuple[_ValuePeriodBuilder, ...] = ()


def resolve(
    slot: Slot, entries: Iterable[KeyedObservation], rules: SlotRules, until: int | None = None
) -> SlotResolution:
    """Derive a slot's facts from its observations, ignoring observations later than `until`."""
    entries = list(entries)
    undone = _undone_ids([observation for observation, _ in entries], rules)
    active = [entry for entry in entries if entry.observation.act != "void" and entry.observation.gid not in undone]
    history = _SlotHistoryBuilder(slot, rules, active)
    applied = {
        observation.number: history.apply(observation, value)
        for observation, value in sorted(active, key=lambda entry: entry.observation.sort_key)
        if until is None or observation.time <= until
    }
    outcomes = {}
    for observation, value in entries:
        if pending := applied.get(observation.number):
            outcomes[observation.number] = history.build_outcome(observation, value, pending)
        else:
            reason = "It was undone." if observation.gid in undone else "It undoes an earlier statement."
            makes_claim = observation.act == "state" or observation.is_direct_retraction
            outcomes[observation.number] = ObservationOutcome(None, reason, stands=False if makes_claim else None)
    return history.build_resolution(outcomes)


def _undone_ids(observations: list[Observation], rules: SlotRules) -> set[bytes]:
    """Return the ids of voided observations, and of judgements whose later statement was voided."""
    voided = voided_ids(observations)
    judgements = (observation for observation in observations if observation.about)
    voided_anywhere = voided | rules.undone
    return voided | {judgement.gid for judgement in judgements if judgement.target in voided_anywhere}


def voided_ids(observations: list[Observation]) -> set[bytes]:
    """Return the ids of observations that their own source or the user has undone. An undo can itself be undone."""
    by_gid = {observation.gid: observation for observation in observations}
    # Settle whether a void was itself undone before applying it to its target.
    pending_voids = Counter(void.target for void in observations if void.act == "void" and void.target)
    ready = [observation for observation in observations if observation.gid not in pending_voids]
    undone: set[bytes] = set()
    while ready:
        void = ready.pop()
        if void.act == "void" and (target := by_gid.get(void.target or b"")):
            may_undo = void.is_from_user or (void.source, void.trust) == (target.source, target.trust)
            if may_undo and void.gid not in undone:
                undone.add(target.gid)
            pending_voids[target.gid] -= 1
            if not pending_voids[target.gid]:
                ready.append(target)
    return undone


def is_about_user(slot: Slot) -> bool:
    return slot.subject == USER or slot.subject.startswith(USER + "'s")


def _source_key(observation: Observation) -> str:
    return observation.source.casefold()


class _SlotHistoryBuilder:
    """Replays one slot's observations in time order, opening and ending a period for each value."""

    def __init__(self, slot: Slot, rules: SlotRules, active: list[KeyedObservation]) -> None:
        self._sources_at: dict[tuple[int, str], set[str]] = defaultdict(set)
        for observation, value in active:
            if observation.act == "state":
                self._sources_at[observation.time, value].add(_source_key(observation))
        self.periods: list[_ValuePeriodBuilder] = []
        self.current: dict[str, _ValuePeriodBuilder] = {}
        self._slot, self._rules = slot, rules
        # An assistant could otherwise mark a slot as multi-valued, and stop the user's statements replacing each other.
        is_guarded = is_about_user(slot) and any(observation.is_from_user for observation, _ in active)
        trusted = [observation for observation, _ in active if observation.trust == "user" or not is_guarded]
        self._is_multi_valued = rules.many or any(observation.many for observation in trusted)
        self._additive_ids = {observation.target or observation.gid for observation in trusted if observation.beside}
        self._stated_values: set[str] = set()

    def apply(self, observation: Observation, value: str) -> _PendingOutcome:
        if observation.about:
            return self._apply_judgement(observation, value)
        if observation.act == "retract" and not observation.is_direct_retraction:
            return _PendingOutcome("retract", "It says that this has ended.")
        if observation.act == "retract":
            values = list(self.current) if value == ANY_VALUE and self.current else [value]
            outcomes = [self._apply_retraction(observation, ended) for ended in values]
            return outcomes[0]._replace(retired=tuple(period for outcome in outcomes for period in outcome.retired))
        if observation.act == "confirm" and observation.target:
            return _PendingOutcome(None, "It says that the old value and the new are both true.")
        if observation.act == "confirm" and value not in self._stated_values:
            return _PendingOutcome(None, "What it confirmed was undone.")
        self._stated_values.add(value)
        return self._apply_statement(observation, value)

    def _supersedes(
        self, new: Observation, existing: _ValuePeriodBuilder | None, rival: _ValuePeriodBuilder
    ) -> tuple[bool, str]:
        """Decide whether `new` supersedes the current value `rival`, and give the reason. The first match wins.

        `existing` is the open period of the new value, if that value is already contesting `rival`.
        """
        if rival.own and new.trust != "user":
            return False, f"{new.source} disagrees, but only you can retire what you said about yourself."
        if new.is_from_user and (existing or new.act == "confirm"):
            return True, "You settled it for another value."
        if self._sources_at.get((new.time, rival.value), set()) - {_source_key(new)}:
            return False, "Sources gave different values at the same time."
        is_unsure = new.confidence < LOW_CONFIDENCE_THRESHOLD
        if existing:
            if _source_key(new) not in existing.sources:
                return True, f"A second source, {new.source}, gave the other value."
            was_unsure = max(existing.sources.values()) < LOW_CONFIDENCE_THRESHOLD
            if is_unsure or not was_unsure:
                return False, "One source that repeats itself settles nothing."
        elif is_unsure and len(rival.sources) >= MIN_WELL_SOURCED_COUNT:
            return False, f"One unsure source, {new.source}, stands against {len(rival.sources)}."
        return True, f"A newer statement by {'you' if new.is_from_user else new.source} gave another value."

    def _rivals_of(self, new: Observation, value: str) -> list[_ValuePeriodBuilder]:
        """Return the current periods whose values cannot hold together with `value`."""
        if self._is_multi_valued:
            return []
        if existing := self.current.get(value):
            return [period for period in self.current.values() if period is not existing and period in existing.rivals]
        if new.gid in self._additive_ids or new.concerns is not None:
            return []
        compatible = self._rules.compatible
        return [period for period in self.current.values() if not (compatible and compatible(period.value, value, new))]

    def _apply_statement(self, observation: Observation, value: str) -> _PendingOutcome:
        """Add the observation to its value's period, and supersede or contest each conflicting value."""
        existing = self.current.get(value)
        rivals = self._rivals_of(observation, value)
        rulings = [(rival, *self._supersedes(observation, existing, rival)) for rival in rivals]
        period = existing or self._start_period(observation, value)
        self._add_to_period(period, observation)
        retired, objections = [], []
        for rival, wins, reason in rulings:
            if wins:
                self._end_period(rival, observation, observation.gid, reason)
                retired.append(rival)
            elif not existing:
                _mark_contested(rival, period, observation, reason)
                objections.append(reason)
        if objections:
            return _PendingOutcome("contest", objections[0], period, tuple(retired))
        if retired:
            return _PendingOutcome("supersede", retired[0].reason or "", period, tuple(retired))
        if existing:
            return _PendingOutcome("merge", "It is the value that already holds.", period)
        return self._unopposed_outcome(period)

    def _unopposed_outcome(self, period: _ValuePeriodBuilder) -> _PendingOutcome:
        if not self._slot.subject:
            return _PendingOutcome("coexist", "It gives no single value to track, so it is kept as a note.", period)
        if self._is_multi_valued:
            return _PendingOutcome("coexist", "There can be several of these, so it replaces nothing.", period)
        if len(self.current) > 1:
            return _PendingOutcome("coexist", "It can be true together with what holds.", period)
        return _PendingOutcome("add", "There was nothing for it to replace.", period)

    def _apply_judgement(self, judgement: Observation, value: str) -> _PendingOutcome:
        """Apply a judgement, unless the value has ended or been stated again since the statement that was judged."""
        period = self.current.get(value)
        if period is None or period.wording.gid != judgement.about:
            return _PendingOutcome(None, "What it judged no longer stood by then.")
        if judgement.act == "end":
            return self._apply_retraction(judgement._replace(target=None), value)
        wins, reason = self._supersedes(judgement, None, period)
        others = () if self._is_multi_valued else self.current.values()
        successor = next((other for other in others if other.members[-1].gid == judgement.target), None)
        if successor and _only_repeats(successor, period):
            return _PendingOutcome(None, "It only repeats a value that already held beside this one.")
        if judgement.act == "supersede" and wins:
            self._end_period(period, judgement, judgement.target, reason)
            if successor and len(successor.members) == 1:
                successor.start = period.end or successor.start
            return _PendingOutcome("supersede", reason, period, (period,))
        reason = _IN_DOUBT if judgement.act == "doubt" else reason
        if judgement.act == "supersede" and successor:
            _mark_contested(period, successor, judgement, reason)
        else:
            period.doubts.append(judgement.target or b"")
            period.reason, period.changed = reason, judgement.time
        return _PendingOutcome("contest", reason, period)

    def _apply_retraction(self, observation: Observation, value: str) -> _PendingOutcome:
        """End the value, if the retraction comes from the user or from one of the value's own sources."""
        period = self.current.get(value)
        if period is None:
            return _PendingOutcome("retract", "That did not hold then, so nothing changes.")
        is_its_source = _source_key(observation) in period.sources and (observation.trust == "user" or not period.own)
        if not (observation.is_from_user or is_its_source):
            period.is_end_disputed, period.changed = True, observation.time
            period.opposing_sources.add(_source_key(observation))
            period.reason = f"{observation.source} says that it has ended, but only you or its source can end it."
            return _PendingOutcome("contest", period.reason, period)
        what = "named another statement in its place" if observation.target else "said that it no longer holds"
        reason = f"{'You' if observation.is_from_user else observation.source} {what}."
        self._end_period(period, observation, observation.target, reason)
        return _PendingOutcome("retract", reason, period, (period,))

    def _start_period(self, observation: Observation, value: str) -> _ValuePeriodBuilder:
        start = observation.since or observation.time
        period = self.current[value] = _ValuePeriodBuilder(value, observation, start, number=observation.number)
        self.periods.append(period)
        return period

    def _add_to_period(self, period: _ValuePeriodBuilder, observation: Observation) -> None:
        source = _source_key(observation)
        period.members.append(observation)
        period.sources[source] = max(period.sources.get(source, 0), observation.confidence)
        period.number = min(period.number, observation.number)
        period.changed = observation.time
        # Only the user can reword a fact about themselves, change its kind or clear the doubts about it.
        if observation.trust == "user" or not period.own:
            period.is_end_disputed, period.doubts = False, []
            period.kind = observation.kind or period.kind
            if observation.act == "state":
                period.wording = observation
        period.own = period.own or (observation.is_from_user and (is_about_user(self._slot) or not self._slot.subject))

    def _end_period(self, period: _ValuePeriodBuilder, by: Observation, successor: bytes | None, reason: str) -> None:
        period.end, period.changed = max(by.since or by.time, period.members[-1].time), by.time
        period.successor, period.reason = successor, reason
        del self.current[period.value]
        for other in period.rivals - {period}:  # After an alias, a period can be its own rival.
            other.rivals.discard(period)
            other.changed = by.time

    def build_outcome(self, observation: Observation, value: str, pending: _PendingOutcome) -> ObservationOutcome:
        """Finish an outcome, once every observation has been applied."""
        period, stands = pending.period, None
        is_plain_retraction = observation.is_direct_retraction and not observation.target
        if observation.act == "state":
            stands = period is not None and period.end is None
        elif is_plain_retraction or (observation.act == "end" and pending.retired):
            stands = not self.current if value == ANY_VALUE else value not in self.current
        retired = tuple(ended.number for ended in pending.retired)
        return ObservationOutcome(pending.action, pending.reason, period.number if period else None, retired, stands)

    def build_resolution(self, outcomes: dict[int, ObservationOutcome]) -> SlotResolution:
        rivals = {period.number: sorted(rival.number for rival in period.rivals) for period in self.current.values()}
        doubts = {period.number: period.doubts for period in self.current.values()}
        return SlotResolution([self._build_fact(period) for period in self.periods], outcomes, rivals, doubts)

    def _build_fact(self, period: _ValuePeriodBuilder) -> ValuePeriod:
        contested = period.end is None and (period.is_end_disputed or bool(period.rivals or period.doubts))
        names = {_source_key(member): member.source for member in period.members}
        kind = period.kind or self._rules.kind
        return ValuePeriod(
            *(period.number, self._slot, period.value, self._is_multi_valued, kind, period.wording.number),
            *(period.own, period.start, period.end, period.members[-1].time, period.changed, period.successor),
            contested=contested,
            reason=period.reason if contested or period.end is not None else None,
            confidence=max(period.sources.values()),
            contradictions=len(period.opposing_sources),
            sources=tuple(names.values()),
        )


def _only_repeats(new: _ValuePeriodBuilder, old: _ValuePeriodBuilder) -> bool:
    """Return whether the later statement merely restates a value that already coexisted with `old`."""
    is_unsettled = new in old.rivals or any(member.gid in old.doubts for member in new.members)
    return len(new.members) > 1 and ANY_ATTRIBUTE not in (new.members[-1].concerns or "") and not is_unsettled


def _mark_contested(old: _ValuePeriodBuilder, new: _ValuePeriodBuilder, by: Observation, reason: str) -> None:
    old.rivals.add(new)
    new.rivals.add(old)
    old.opposing_sources.add(_source_key(by))
    new.opposing_sources.update(old.sources)
    old.reason = new.reason = reason
    old.changed = by.time
