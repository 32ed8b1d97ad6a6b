"""Decide among the candidates: the newest that is asserted wins, and the result is sure, unsure or unknown.

Fitted scorers say how likely each passage is to assert a value of what is asked. The order in time, and so what
replaces what, is settled here.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from stilltrue.answer.extractive.candidates import Candidate
from stilltrue.answer.extractive.markup import is_unticked
from stilltrue.models.reader.model import MOST_SPANS, Span
from stilltrue.models.scorers import Features, scorer
from stilltrue.results.answers import Certainty
from stilltrue.text.value_kinds import same_value

MOST_SHOWN, MOST_EARLIER = 3, 2
# Chosen on the calibration and development lives, to keep wrong sure answers under one question in ten.
SURE, UNKNOWN = 0.65, 0.42
# From this probability on, it is enough that nothing answering is likelier than the best candidate being right.
_PERHAPS_UNKNOWN = 0.25
# The reader misses some changes that following finds. With this succession and this much from the reader, one is shown.
_SUCCESSION, _NOT_RULED_OUT = 0.25, 0.03
# A candidate asserts its value if it is more likely to than not. One under the second figure is not worth showing.
ASSERTED, WORTH_SHOWING = 0.5, 0.04
# A list is sure only if no passage is between these, which would leave an item in doubt.
_IN_DOUBT = 0.2, 0.7

Doubt = Literal[
    "changed",
    "several",
    "weak",
    "ended",
    "due",
    "incomplete",
    "history",
    "no earlier",
    "marked",
    "other period",
    "unchecked",
    "scopes",
    "waiting",
]
Ranked = list[tuple[float, Candidate]]


@dataclass(frozen=True)
class Decision:
    certainty: Certainty
    shown: list[Candidate] = field(default_factory=list)
    """The one that answers, the several that make a list, or the few that may answer."""
    values: list[str] = field(default_factory=list)
    """Those of a sure answer, or the items that were found of an unsure list."""
    earlier: list[Candidate] = field(default_factory=list)
    """Those that it replaced, the newest first."""
    doubt: Doubt | None = None
    spans: dict[Candidate, list[Span]] = field(default_factory=dict)
    """For a list, the items of each passage."""
    ranked: Ranked = field(default_factory=list)
    right: float = 0.0
    """The probability that the first of `ranked` is the answer."""
    unanswerable: float = 0.0
    candidates: Sequence[Candidate] = ()
    """All that were read, in time order."""
    is_next_to_a_value: bool = False
    """It is what came before or after a value that the question names."""
    is_count: bool = False
    """The question asks how many values there are."""

    def in_doubt(self, doubt: Doubt) -> "Decision":
        shown = _newest_first([*self.shown, *self.earlier])[:MOST_SHOWN]
        return replace(self, certainty="unsure", shown=shown, values=[], earlier=[], doubt=doubt)


def ranking(candidates: Sequence[Candidate]) -> Ranked:
    """For each value, the probability that it was asserted and that nothing later was, with the passage to cite."""
    groups: list[list[tuple[float, Candidate]]] = []
    remaining = 1.0
    for candidate in sorted(candidates, key=lambda one: one.order, reverse=True):
        share = remaining * candidate.states
        remaining -= share
        group = next((group for group in groups if _agree(group[0][1], candidate)), None)
        if group is None:
            groups.append(group := [])
        group.append((share, candidate))
    ranked = [(math.fsum(share for share, _ in group), _to_cite(group)) for group in groups]
    return sorted(ranked, key=lambda entry: -entry[0])


def current(candidates: Sequence[Candidate], features_of: Callable[[Ranked], Features]) -> Decision:
    """The value that holds after all the candidates."""
    ranked = ranking(candidates)
    features = features_of(ranked)
    right, unanswerable = (float(scorer(name)(features)[0]) for name in ("right", "unanswerable"))
    return concluded(candidates, ranked, right, unanswerable)


def concluded(candidates: Sequence[Candidate], ranked: Ranked, right: float, unanswerable: float) -> Decision:
    chosen = ranked[0][1]
    if (unanswerable >= UNKNOWN and right < SURE) or unanswerable >= max(_PERHAPS_UNKNOWN, right):
        return Decision("unknown", ranked=ranked, right=right, unanswerable=unanswerable)
    missed = [
        one
        for one in candidates
        if one.order > chosen.order and not _agree(one, chosen) and one.span.roles["unasserted"] < 0.5
        if one.succession >= _SUCCESSION and one.states >= _NOT_RULED_OUT
    ]
    if right >= SURE and ranked[0][0] >= ASSERTED and not (missed or chosen.has_ended or chosen.status):
        earlier = [one for one in history(candidates) if one.order < chosen.order and not _agree(one, chosen)]
        return Decision(
            "sure", [chosen], [chosen.value], earlier[::-1][:MOST_EARLIER], None, {}, ranked, right, unanswerable
        )
    others = [one for weight, one in ranked[1:] if max(weight, one.states / 4) >= WORTH_SHOWING]
    shown = list(dict.fromkeys([chosen, *missed[-1:], *others]))[:MOST_SHOWN]
    is_followed = any(one.anchor and one.anchor in shown and one.chunk.time > one.anchor.chunk.time for one in shown)
    doubt: Doubt = "weak" if len(shown) == 1 else "changed" if is_followed else "several"
    doubt = "marked" if chosen.status else "ended" if chosen.has_ended else doubt
    return Decision("unsure", shown, [], [], doubt, {}, ranked, right, unanswerable)


def history(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The first passage of each value that was asserted, in time order."""
    values: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda one: one.order):
        if candidate.states >= ASSERTED and not (values and _agree(values[-1], candidate)):
            values.append(candidate)
    return values


def past(candidates: Sequence[Candidate], now: Decision, which: Literal["previous", "first"]) -> Decision:
    """The value before the present one, or the first of all."""
    values = history(candidates)
    if now.certainty == "unknown":
        return now
    if len(values) < 2:
        shown = now.shown if now.certainty == "unsure" else [one for _, one in now.ranked[:1]]
        return Decision("unsure", shown, doubt="no earlier", ranked=now.ranked)
    chosen = values[0] if which == "first" else values[-2]
    if chosen.states >= _IN_DOUBT[1] and not chosen.has_ended and (which == "first" or not _any_in_doubt(candidates)):
        return Decision("sure", [chosen], [chosen.value])
    return Decision(
        "unsure", _newest_first(values[:MOST_SHOWN] if which == "first" else values[-MOST_SHOWN:]), doubt="several"
    )


def every_value(candidates: Sequence[Candidate], now: Decision) -> Decision:
    """The values that there have been, oldest first. Following may have missed one, so it is never sure."""
    if now.certainty == "unknown":
        return now
    shown = history(candidates)[-MOST_SHOWN:] or now.shown
    values = [one.value for one in shown if one.states >= ASSERTED and not one.has_ended]
    return Decision("unsure", _newest_first(shown), values, doubt="history")


def next_to(candidates: Sequence[Candidate], named: Candidate, side: Literal["before", "after"]) -> Decision:
    """The value that came just before or after the one that the question names."""
    others = [one for one in history(candidates) if not _agree(one, named)]
    before, after = ([one for one in others if (one.order > named.order) == later] for later in (False, True))
    chosen = before[-1:] if side == "before" else after[:1]
    if chosen and chosen[0].states >= _IN_DOUBT[1] and not chosen[0].has_ended:
        return Decision("sure", chosen, [chosen[0].value])
    doubt: Doubt = "no earlier" if side == "before" and not chosen else "several" if chosen else "weak"
    return Decision("unsure", _newest_first([named, *chosen]), doubt=doubt)


def items(candidates: Sequence[Candidate], now: Decision, *, is_all_read: bool) -> Decision:
    """The items of a list: all that were added, less those that were taken off.

    It is sure only if the whole memory was read. Otherwise two in three lists that look complete lack an item.
    """
    if now.certainty == "unknown":
        return now
    held: list[tuple[Candidate, Span]] = []
    asserted = [one for one in sorted(candidates, key=lambda one: one.order) if one.states >= ASSERTED]
    endings = []
    for candidate in asserted:
        for span in sorted(candidate.spans, key=lambda span: span.start):
            others = [item for item in held if not same_value(item[0].words_of(item[1]), candidate.words_of(span))]
            if span.roles["ended"] > 0.5:
                endings.append((candidate, len(others) < len(held)))
                held = others
            elif span.roles["unasserted"] < 0.5 and len(others) == len(held):
                held.append((candidate, span))
    spans = {one: [span for other, span in held if other is one] for one, _ in held}
    values = [one.words_of(span) for one, span in held]
    shown = sorted({*spans, *(one for one, _ in endings)}, key=lambda one: one.order)
    is_clear = all(found for _, found in endings) and not any(one.status for one in spans)
    is_clear &= all(len(one.reading.spans) < MOST_SPANS for one in spans)
    # Open boxes are the items of a shopping list. Beside plain statements they are only plans.
    is_clear &= len({is_unticked(one.chunk.text, one.start + span.start) for one, span in held}) == 1
    if is_all_read and len(held) > 1 and is_clear and not _any_in_doubt(candidates):
        return Decision("sure", shown, values, spans=spans)
    likeliest = sorted(candidates, key=lambda one: (one not in spans, -one.states))[:MOST_SHOWN]
    shown = [one for one in likeliest if one.states >= WORTH_SHOWING] or likeliest[:1]
    # Only what the quotations bear out is named.
    values = [one.words_of(span) for one, span in held if one in shown]
    return Decision("unsure", _newest_first(shown), values, doubt="incomplete", spans={one: one.spans for one in shown})


def _any_in_doubt(candidates: Sequence[Candidate]) -> bool:
    return any(_IN_DOUBT[0] < one.states < _IN_DOUBT[1] for one in candidates)


def _agree(one: Candidate, other: Candidate) -> bool:
    return one.has_ended == other.has_ended and same_value(one.value, other.value)


def _to_cite(group: list[tuple[float, Candidate]]) -> Candidate:
    """Of passages with one value, the newest that plainly asserts it. Of several in one message, the plainest."""
    best = max(candidate.states for _, candidate in group)
    return max((one for _, one in group if one.states >= 0.8 * best), key=lambda one: (one.chunk.time, one.states))


def _newest_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: one.order, reverse=True)
