"""From the observations of one slot to its facts. It reads no clock, and the order of arrival does not matter."""

from collections import defaultdict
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

# One source that is less sure than this cannot overturn a value that this many sources gave.
LOW_CONFIDENCE_THRESHOLD = 0.6
MIN_WELL_SOURCED_COUNT = 3
_IN_DOUBT = "A later statement may have changed it."

CompatibilityCheck = Callable[[str, str, Observation], bool]
"""Whether an old value goes on holding when this observation gives a new one."""


class SlotRules(NamedTuple):
    """What bears on a slot from outside it."""

    many: bool
    kind: str
    compatible: CompatibilityCheck | None = None
    undone: Set[bytes] = frozenset()
    """Statements that were undone in other slots, whose judgements here do not count."""


class ObservationOutcome(NamedTuple):
    """What came of one observation."""

    action: VerdictAction | None
    reason: str
    fact: int | None = None
    retired: tuple[int, ...] = ()
    stands: bool | None = None
    """Whether what it says still holds. `None` if it says nothing itself."""


class SlotResolution(NamedTuple):
    facts: list[ValuePeriod]
    outcomes: dict[int, ObservationOutcome]
    """By the number of the observation."""
    rivals: dict[int, list[int]]
    """For each fact that holds, those that contest it."""
    doubts: dict[int, list[bytes]]
    """For each fact that holds, the later statements that may have ended it."""


@dataclass(eq=False)
class _ValuePeriodBuilder:
    value: str
    wording: Observation
    start: int
    members: list[Observation] = field(default_factory=list)
    sources: dict[str, float] = field(default_factory=dict)
    """With the highest confidence that each gave."""
    kind: str | None = None
    own: bool = False
    changed: int = 0
    end: int | None = None
    successor: bytes | None = None
    reason: str | None = None
    is_end_disputed: bool = False
    """A source that may not end it says that it has ended."""
    opposing_sources: set[str] = field(default_factory=set)
    rivals: set["_ValuePeriodBuilder"] = field(default_factory=set)
    doubts: list[bytes] = field(default_factory=list)
    number: int = 0


class _PendingOutcome(NamedTuple):
    action: VerdictAction | None
    reason: str
    period: _ValuePeriodBuilder | None = None
    retired: tuple[_ValuePeriodBuilder, ...] = ()


def resolve(
    slot: Slot, entries: Iterable[KeyedObservation], rules: SlotRules, until: int | None = None
) -> SlotResolution:
    """What was said after `until` is left out."""
    entries = list(entries)
    undone = voided_ids([observation for observation, _ in entries])
    undone |= {one.gid for one, _ in entries if one.about and (one.target in rules.undone or one.target in undone)}
    active = [entry for entry in entries if entry.observation.act != "void" and entry.observation.gid not in undone]
    history = _SlotHistoryBuilder(slot, rules, active)
    events = {
        entry.observation.number: history.apply(*entry)
        for entry in sorted(active, key=lambda entry: entry.observation.sort_key)
        if until is None or entry.observation.time <= until
    }
    outcomes = {}
    for observation, value in entries:
        stands = False if observation.act == "state" or _is_direct_retraction(observation) else None
        if event := events.get(observation.number):
            if observation.act == "state":
                stands = event.period is not None and event.period.end is None
            elif (_is_direct_retraction(observation) and not observation.target) or (
                observation.act == "end" and event.retired
            ):
                stands = not history.current if value == ANY_VALUE else value not in history.current
            else:
                stands = None
            fact = event.period.number if event.period else None
            retired = tuple(period.number for period in event.retired)
            outcomes[observation.number] = ObservationOutcome(event.action, event.reason, fact, retired, stands)
        else:
            reason = "It was undone." if observation.gid in undone else "It undoes an earlier statement."
            outcomes[observation.number] = ObservationOutcome(None, reason, stands=stands)
    rivals = {period.number: sorted(rival.number for rival in period.rivals) for period in history.current.values()}
    doubts = {period.number: period.doubts for period in history.current.values()}
    return SlotResolution([history.build_value_period(period) for period in history.periods], outcomes, rivals, doubts)


def voided_ids(observations: list[Observation]) -> set[bytes]:
    """Those that their own source or the user has undone. An undoing can itself be undone."""
    by_gid = {observation.gid: observation for observation in observations}
    pending_voids: dict[bytes, int] = defaultdict(int)
    for observation in observations:
        if observation.act == "void" and observation.target:
            pending_voids[observation.target] += 1
    ready = [observation for observation in observations if observation.gid not in pending_voids]
    undone: set[bytes] = set()
    while ready:
        void = ready.pop()
        if void.act == "void" and (target := by_gid.get(void.target or b"")):
            if void.gid not in undone and (
                void.is_from_user or (void.source, void.trust) == (target.source, target.trust)
            ):
                undone.add(target.gid)
            pending_voids[target.gid] -= 1
            if not pending_voids[target.gid]:
                ready.append(target)
    return undone


def is_about_user(slot: Slot) -> bool:
    return slot.subject == USER or slot.subject.startswith(USER + "'s")


def _is_direct_retraction(observation: Observation) -> bool:
    """One that was read from text ends a value only through a judgement."""
    return observation.act == "retract" and observation.concerns is None


def _source_key(observation: Observation) -> str:
    return observation.source.casefold()


class _SlotHistoryBuilder:
    """Takes a slot's observations in order of time."""

    def __init__(self, slot: Slot, rules: SlotRules, active: list[KeyedObservation]) -> None:
        self._sources_at: dict[tuple[int, str], set[str]] = defaultdict(set)
        for observation, value in active:
            if observation.act == "state":
                self._sources_at[observation.time, value].add(_source_key(observation))
        self.periods: list[_ValuePeriodBuilder] = []
        self.current: dict[str, _ValuePeriodBuilder] = {}
        self._slot, self._rules = slot, rules
        # An assistant could otherwise keep the user's own statements from replacing each other.
        is_guarded = is_about_user(slot) and any(observation.is_from_user for observation, _ in active)
        self._is_multi_valued = rules.many or any(o.many and (o.trust == "user" or not is_guarded) for o, _ in active)
        self._additive_ids = {
            o.target or o.gid for o, _ in active if o.beside and (o.trust == "user" or not is_guarded)
        }
        self._stated_values: set[str] = set()

    def apply(self, observation: Observation, value: str) -> _PendingOutcome:
        if observation.about:
            return self._apply_judgement(observation, value)
        if observation.act == "retract" and not _is_direct_retraction(observation):
            return _PendingOutcome("retract", "It says that this has ended.")
        if observation.act == "retract":
            named = list(self.current) if value == ANY_VALUE else [value]
            events = [self._apply_retraction(observation, value) for value in named or [value]]
            return events[0]._replace(retired=tuple(period for event in events for period in event.retired))
        if observation.act == "confirm" and observation.target:
            return _PendingOutcome(None, "It says that the old value and the new are both true.")
        if observation.act == "confirm" and value not in self._stated_values:
            return _PendingOutcome(None, "What it confirmed was undone.")
        self._stated_values.add(value)
        return self._apply_statement(observation, value)

    def build_value_period(self, period: _ValuePeriodBuilder) -> ValuePeriod:
        contested = period.end is None and (period.is_end_disputed or bool(period.rivals or period.doubts))
        names = {_source_key(member): member.source for member in period.members}
        return ValuePeriod(
            *(
                period.number,
                self._slot,
                period.value,
                self._is_multi_valued,
                period.kind or self._rules.kind,
                period.wording.number,
            ),
            *(period.own, period.start, period.end, period.members[-1].time, period.changed, period.successor),
            contested=contested,
            reason=period.reason if contested or period.end is not None else None,
            confidence=max(period.sources.values()),
            contradictions=len(period.opposing_sources),
            sources=tuple(names.values()),
        )

    def _apply_statement(self, observation: Observation, value: str) -> _PendingOutcome:
        existing = self.current.get(value)
        others = [] if self._is_multi_valued else [period for period in self.current.values() if period is not existing]
        rivals = [
            other
            for other in others
            if (other in existing.rivals if existing else self._conflicts_with(observation, value, other))
        ]
        rulings = [(rival, *self._supersedes(observation, existing, rival)) for rival in rivals]
        period = existing or _ValuePeriodBuilder(
            value, observation, observation.since or observation.time, number=observation.number
        )
        if not existing:
            self.current[value] = period
            self.periods.append(period)
        self._add_to_period(period, observation)
        for rival, wins, reason in rulings:
            if wins:
                self._end_period(rival, observation, observation.gid, reason)
            elif not existing:
                _mark_contested(rival, period, observation, reason)
        retired = tuple(rival for rival, wins, _ in rulings if wins)
        if not existing and (objections := [reason for _, wins, reason in rulings if not wins]):
            return _PendingOutcome("contest", objections[0], period, retired)
        if retired:
            return _PendingOutcome("supersede", retired[0].reason or "", period, retired)
        if existing:
            return _PendingOutcome("merge", "It is the value that already holds.", period)
        if not self._slot.subject:
            return _PendingOutcome("coexist", "No slot was found for it, so it is kept as a note.", period)
        if self._is_multi_valued:
            return _PendingOutcome("coexist", "This slot can hold many values.", period)
        if others:
            return _PendingOutcome("coexist", "It can be true together with what holds.", period)
        return _PendingOutcome("add", "Nothing else held in this slot.", period)

    def _apply_judgement(self, judgement: Observation, value: str) -> _PendingOutcome:
        """It counts only if the statement that it judged was still the fact's last word."""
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

    def _conflicts_with(self, new: Observation, value: str, other: _ValuePeriodBuilder) -> bool:
        compatible = self._rules.compatible
        is_beside = new.gid in self._additive_ids or new.concerns is not None
        return not is_beside and not (compatible and compatible(other.value, value, new))

    def _supersedes(
        self, new: Observation, existing: _ValuePeriodBuilder | None, rival: _ValuePeriodBuilder
    ) -> tuple[bool, str]:
        """Whether the observation retires the rival value, and by which rule."""
        if rival.own and new.trust != "user":
            return False, f"{new.source} disagrees, but only you can retire what you said about yourself."
        if new.is_from_user and (existing or new.act == "confirm"):
            return True, "You settled it for another value."
        if self._sources_at.get((new.time, rival.value), set()) - {_source_key(new)}:
            return False, "Sources gave different values at the same time."
        if existing and _source_key(new) not in existing.sources:
            return True, f"A second source, {new.source}, gave the other value."
        if existing and not max(existing.sources.values()) < LOW_CONFIDENCE_THRESHOLD <= new.confidence:
            return False, "One source that repeats itself settles nothing."
        if new.confidence < LOW_CONFIDENCE_THRESHOLD and len(rival.sources) >= MIN_WELL_SOURCED_COUNT and not existing:
            return False, f"One unsure source, {new.source}, stands against {len(rival.sources)}."
        return True, f"A newer statement by {_source_label(new)} gave another value."

    def _add_to_period(self, period: _ValuePeriodBuilder, observation: Observation) -> None:
        source = _source_key(observation)
        period.members.append(observation)
        period.sources[source] = max(period.sources.get(source, 0), observation.confidence)
        period.number = min(period.number, observation.number)
        period.changed = observation.time
        period.is_end_disputed = period.is_end_disputed and observation.trust != "user" and period.own
        period.doubts = [] if observation.trust == "user" or not period.own else period.doubts
        # What the user said of themselves stays in their words, and of their kind.
        if observation.trust == "user" or not period.own:
            period.kind = observation.kind or period.kind
            if observation.act == "state":
                period.wording = observation
        period.own = period.own or (observation.is_from_user and (is_about_user(self._slot) or not self._slot.subject))

    def _apply_retraction(self, observation: Observation, value: str) -> _PendingOutcome:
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

    def _end_period(self, period: _ValuePeriodBuilder, by: Observation, successor: bytes | None, reason: str) -> None:
        period.end, period.changed = max(by.since or by.time, period.members[-1].time), by.time
        period.successor, period.reason = successor, reason
        del self.current[period.value]
        for other in period.rivals:
            other.rivals.discard(period)
            other.changed = by.time


def _only_repeats(new: _ValuePeriodBuilder, old: _ValuePeriodBuilder) -> bool:
    is_unsettled = new in old.rivals or any(member.gid in old.doubts for member in new.members)
    return len(new.members) > 1 and ANY_ATTRIBUTE not in (new.members[-1].concerns or "") and not is_unsettled


def _mark_contested(old: _ValuePeriodBuilder, new: _ValuePeriodBuilder, by: Observation, reason: str) -> None:
    old.rivals.add(new)
    new.rivals.add(old)
    old.opposing_sources.add(_source_key(by))
    new.opposing_sources.update(old.sources)
    old.reason = new.reason = reason
    old.changed = by.time


def _source_label(observation: Observation) -> str:
    return "you" if observation.is_from_user else observation.source
