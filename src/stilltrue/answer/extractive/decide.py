"""Decide among the candidates: the newest that is asserted wins, and the result is sure, unsure or unknown.

Fitted scorers say how likely each passage is to assert a value of what is asked. The order in time, and so what
replaces what, is settled here.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.extractive.markup import is_task_unwanted, task_state
from stilltrue.models.reader.model import MAX_SPANS, AnswerSpan
from stilltrue.models.scorers import FeatureColumns, load_scorer
from stilltrue.results.answers import Certainty
from stilltrue.text.value_kinds import is_same_value

MAX_SHOWN_CANDIDATES, MAX_EARLIER_VALUES = 3, 2
# Chosen on the calibration and development data, to keep wrong sure answers under one question in ten.
SURE_THRESHOLD, UNKNOWN_THRESHOLD = 0.65, 0.42
# From this probability on, it is enough that nothing answering is likelier than the best candidate being right.
_PERHAPS_UNKNOWN = 0.25
# The reader misses some changes that following finds. A passage with both these probabilities is shown anyway.
_SUCCESSION, _NOT_RULED_OUT = 0.25, 0.03
# A candidate asserts its value if it is more likely to than not. One under the second figure is not worth showing.
ASSERTED_THRESHOLD, MIN_PROBABILITY_TO_SHOW = 0.5, 0.04
# A list is sure only if no passage is between these, which would leave an item in doubt.
_IN_DOUBT = 0.2, 0.7

UnsureReason = Literal[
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
RankedCandidates = list[tuple[float, AnswerCandidate]]
_ListItem = tuple[AnswerCandidate, AnswerSpan]


@dataclass(frozen=True)
class AnswerDecision:
    certainty: Certainty
    shown: list[AnswerCandidate] = field(default_factory=list)
    """The candidate that answers, the candidates that make up a list, or the few that may answer."""
    values: list[str] = field(default_factory=list)
    """The values of a sure answer, or the items found for an unsure list."""
    earlier: list[AnswerCandidate] = field(default_factory=list)
    """The candidates whose values were replaced, newest first."""
    doubt: UnsureReason | None = None
    spans: dict[AnswerCandidate, list[AnswerSpan]] = field(default_factory=dict)
    """For a list, the items of each passage."""
    ranked: RankedCandidates = field(default_factory=list)
    right: float = 0.0
    """The probability that the first of `ranked` is the answer."""
    unanswerable: float = 0.0
    candidates: Sequence[AnswerCandidate] = ()
    """Every candidate that was read, in time order."""
    is_next_to_a_value: bool = False
    """Whether the answer is the value before or after a value that the question names."""
    is_count: bool = False
    """Whether the question asks how many values there are."""

    def as_unsure(self, doubt: UnsureReason) -> "AnswerDecision":
        shown = _newest_first([*self.shown, *self.earlier])[:MAX_SHOWN_CANDIDATES]
        return replace(self, certainty="unsure", shown=shown, values=[], earlier=[], doubt=doubt)


def rank_candidates(candidates: Sequence[AnswerCandidate]) -> RankedCandidates:
    """Return, for each value, the probability that it was asserted and no later value was, and the passage to cite."""
    groups: list[list[tuple[float, AnswerCandidate]]] = []
    remaining = 1.0
    for candidate in sorted(candidates, key=lambda other: other.time_order, reverse=True):
        share = remaining * candidate.p_asserted
        remaining -= share
        group = next((group for group in groups if _have_same_value(group[0][1], candidate)), None)
        if group is None:
            groups.append(group := [])
        group.append((share, candidate))
    ranked = [(math.fsum(share for share, _ in group), _candidate_to_cite(group)) for group in groups]
    return sorted(ranked, key=lambda entry: -entry[0])


def current_value(
    candidates: Sequence[AnswerCandidate], features_of: Callable[[RankedCandidates], FeatureColumns]
) -> AnswerDecision:
    """Decide which value holds after all the candidates."""
    ranked = rank_candidates(candidates)
    features = features_of(ranked)
    right, unanswerable = (float(load_scorer(name)(features)[0]) for name in ("right", "unanswerable"))
    return apply_thresholds(candidates, ranked, right, unanswerable)


def apply_thresholds(
    candidates: Sequence[AnswerCandidate], ranked: RankedCandidates, right: float, unanswerable: float
) -> AnswerDecision:
    weight, chosen = ranked[0]
    unknown = AnswerDecision("unknown", ranked=ranked, right=right, unanswerable=unanswerable)
    if (unanswerable >= UNKNOWN_THRESHOLD and right < SURE_THRESHOLD) or unanswerable >= max(_PERHAPS_UNKNOWN, right):
        return unknown
    missed = [candidate for candidate in candidates if _may_be_missed_change(candidate, chosen)]
    if right >= SURE_THRESHOLD and weight >= ASSERTED_THRESHOLD and not (missed or chosen.has_ended or chosen.status):
        before = [candidate for candidate in value_history(candidates) if candidate.time_order < chosen.time_order]
        earlier = [c for c in reversed(before) if not _have_same_value(c, chosen)][:MAX_EARLIER_VALUES]
        return replace(unknown, certainty="sure", shown=[chosen], values=[chosen.value], earlier=earlier)
    others = [c for share, c in ranked[1:] if max(share, c.p_asserted / 4) >= MIN_PROBABILITY_TO_SHOW]
    shown = list(dict.fromkeys([chosen, *missed[-1:], *others]))[:MAX_SHOWN_CANDIDATES]
    return replace(unknown, certainty="unsure", shown=shown, doubt=_unsure_reason(shown))


def _may_be_missed_change(candidate: AnswerCandidate, chosen: AnswerCandidate) -> bool:
    is_later_value = candidate.time_order > chosen.time_order and not _have_same_value(candidate, chosen)
    is_likely = candidate.p_successor >= _SUCCESSION and candidate.p_asserted >= _NOT_RULED_OUT
    return is_later_value and is_likely and candidate.is_asserted


def _unsure_reason(shown: list[AnswerCandidate]) -> UnsureReason:
    if shown[0].status:
        return "marked"
    if shown[0].has_ended:
        return "ended"
    is_followed = any(c.anchor and c.anchor in shown and c.chunk.time > c.anchor.chunk.time for c in shown)
    return "weak" if len(shown) == 1 else "changed" if is_followed else "several"


def value_history(candidates: Sequence[AnswerCandidate]) -> list[AnswerCandidate]:
    """Return the first passage of each asserted value, in time order."""
    values: list[AnswerCandidate] = []
    for candidate in sorted(candidates, key=lambda other: other.time_order):
        if candidate.p_asserted >= ASSERTED_THRESHOLD and not (values and _have_same_value(values[-1], candidate)):
            values.append(candidate)
    return values


def past_value(
    candidates: Sequence[AnswerCandidate], now: AnswerDecision, which: Literal["previous", "first"]
) -> AnswerDecision:
    """Decide on the value before the current one, or the first value of all."""
    values = value_history(candidates)
    if now.certainty == "unknown":
        return now
    if len(values) < 2:
        shown = now.shown if now.certainty == "unsure" else [candidate for _, candidate in now.ranked[:1]]
        return AnswerDecision("unsure", shown, doubt="no earlier", ranked=now.ranked)
    chosen = values[0] if which == "first" else values[-2]
    is_clear = chosen.p_asserted >= _IN_DOUBT[1] and not chosen.has_ended
    if is_clear and (which == "first" or not _any_in_doubt(candidates)):
        return AnswerDecision("sure", [chosen], [chosen.value])
    shown = values[:MAX_SHOWN_CANDIDATES] if which == "first" else values[-MAX_SHOWN_CANDIDATES:]
    return AnswerDecision("unsure", _newest_first(shown), doubt="several")


def all_values(candidates: Sequence[AnswerCandidate], now: AnswerDecision) -> AnswerDecision:
    """List all the values, oldest first. The result is never sure, since following may have missed a value."""
    if now.certainty == "unknown":
        return now
    shown = value_history(candidates)[-MAX_SHOWN_CANDIDATES:] or now.shown
    values = [c.value for c in shown if c.p_asserted >= ASSERTED_THRESHOLD and not c.has_ended]
    return AnswerDecision("unsure", _newest_first(shown), values, doubt="history")


def adjacent_value(
    candidates: Sequence[AnswerCandidate], named: AnswerCandidate, side: Literal["before", "after"]
) -> AnswerDecision:
    """Decide on the value just before or after the value that the question names."""
    others = [candidate for candidate in value_history(candidates) if not _have_same_value(candidate, named)]
    before, after = ([c for c in others if (c.time_order > named.time_order) == later] for later in (False, True))
    chosen = before[-1:] if side == "before" else after[:1]
    if chosen and chosen[0].p_asserted >= _IN_DOUBT[1] and not chosen[0].has_ended:
        return AnswerDecision("sure", chosen, [chosen[0].value])
    doubt: UnsureReason = "no earlier" if side == "before" and not chosen else "several" if chosen else "weak"
    return AnswerDecision("unsure", _newest_first([named, *chosen]), doubt=doubt)


def list_items(
    candidates: Sequence[AnswerCandidate], now: AnswerDecision, question: str = "", *, is_all_read: bool
) -> AnswerDecision:
    """Decide on a list's items: all that were added, less those that were removed.

    The list is sure only if the whole memory was read. Otherwise two in three lists that look complete lack an item.
    """
    if now.certainty == "unknown":
        return now
    items, endings = _replay_list(candidates, question)
    spans = {candidate: [span for other, span in items if other is candidate] for candidate, _ in items}
    is_clear = all(was_listed for _, was_listed in endings) and _are_items_clear(items)
    if is_all_read and len(items) > 1 and is_clear and not _any_in_doubt(candidates):
        shown = sorted({*spans, *(candidate for candidate, _ in endings)}, key=lambda candidate: candidate.time_order)
        return AnswerDecision("sure", shown, [candidate.span_text(span) for candidate, span in items], spans=spans)
    likeliest = sorted(candidates, key=lambda c: (c not in spans, -c.p_asserted))[:MAX_SHOWN_CANDIDATES]
    shown = [candidate for candidate in likeliest if candidate.p_asserted >= MIN_PROBABILITY_TO_SHOW] or likeliest[:1]
    # Name only the items that the shown quotations contain.
    values, spans = ([c.span_text(span) for c, span in items if c in shown], {c: c.spans for c in shown})
    return AnswerDecision("unsure", _newest_first(shown), values, doubt="incomplete", spans=spans)


def _replay_list(
    candidates: Sequence[AnswerCandidate], question: str
) -> tuple[list[_ListItem], list[tuple[AnswerCandidate, bool]]]:
    """Return the items left after all additions and removals, and each removal with whether its item was listed."""
    items: list[_ListItem] = []
    endings = []
    for candidate in sorted((c for c in candidates if c.p_asserted >= ASSERTED_THRESHOLD), key=lambda c: c.time_order):
        for span in sorted(candidate.spans, key=lambda span: span.start):
            text = candidate.span_text(span)
            others = [item for item in items if not is_same_value(item[0].span_text(item[1]), text)]
            if span.roles["ended"] > 0.5:
                endings.append((candidate, len(others) < len(items)))
                items = others
            elif is_task_unwanted(
                task_state(candidate.chunk.text, candidate.start + span.start), question, is_list=True
            ):
                items = others
            elif span.roles["unasserted"] < 0.5 and len(others) == len(items):
                items.append((candidate, span))
    return items, endings


def _are_items_clear(items: list[_ListItem]) -> bool:
    if any(candidate.status or len(candidate.best_reading.spans) >= MAX_SPANS for candidate, _ in items):
        return False
    # Open boxes are the items of a shopping list. Beside plain statements they are only plans.
    return len({task_state(c.chunk.text, c.start + span.start) == "open" for c, span in items}) == 1


def _any_in_doubt(candidates: Sequence[AnswerCandidate]) -> bool:
    return any(_IN_DOUBT[0] < candidate.p_asserted < _IN_DOUBT[1] for candidate in candidates)


def _have_same_value(first: AnswerCandidate, other: AnswerCandidate) -> bool:
    return first.has_ended == other.has_ended and is_same_value(first.value, other.value)


def _candidate_to_cite(group: list[tuple[float, AnswerCandidate]]) -> AnswerCandidate:
    """Of passages with one value, return the newest that clearly asserts it, and within one message the clearest."""
    best = max(candidate.p_asserted for _, candidate in group)
    return max((c for _, c in group if c.p_asserted >= 0.8 * best), key=lambda c: (c.chunk.time, c.p_asserted))


def _newest_first(candidates: Sequence[AnswerCandidate]) -> list[AnswerCandidate]:
    return sorted(candidates, key=lambda candidate: candidate.time_order, reverse=True)
