"""What code checks before a decision is given as sure: dates, scopes, and whether all could be read."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stilltrue.answer.extractive import effective_dates
from stilltrue.answer.extractive.candidates import Candidate
from stilltrue.answer.extractive.decide import Decision, Doubt, history
from stilltrue.answer.extractive.read_and_follow import Inquiry
from stilltrue.answer.quotes.relevance import unmentioned
from stilltrue.clock import to_micros
from stilltrue.models.reader.model import Reader
from stilltrue.search.follow_forward import worded_as_change
from stilltrue.search.searcher import Found
from stilltrue.store.database import Database
from stilltrue.store.index import vectors
from stilltrue.text.formatting import written_day
from stilltrue.text.periods import Calendar
from stilltrue.text.terms import stem, telling, words
from stilltrue.text.value_kinds import same_value

_MOST_WAITING = 5000
# In log odds. About one record in four is a change, and this is near that share.
_WORDED_AS_CHANGE = -0.7


def for_time(decision: Decision, inquiry: Inquiry, calendar: Calendar) -> Decision:
    [chosen], period = decision.shown, inquiry.period or inquiry.found.query.period
    starts = effective_dates.takes_effect(chosen, calendar)
    is_due = starts > max(calendar.present, chosen.chunk.time)
    if is_due and decision.earlier:
        chosen.due = starts
        return decision.in_doubt("due")
    # Between an announcement and its day, another value may be a correction, or only the old one said again.
    if any(effective_dates.takes_effect(one, calendar) > chosen.chunk.time for one in decision.earlier):
        return decision.in_doubt("changed")
    if period and inquiry.until and decision.earlier and period.start < starts < period.end:
        return decision.in_doubt("changed")
    if period and inquiry.until and starts >= period.end and starts > chosen.chunk.time:
        return decision.in_doubt("other period")
    if period and not effective_dates.is_of_period(chosen, period, calendar):
        # What "was" so may have been stated long before. What somebody "did" then was not told before it.
        is_state = chosen.chunk.time < period.start and (decision.earlier or "did" not in words(inquiry.text))
        if not is_state:
            return decision.in_doubt("other period")
    value = effective_dates.with_its_date(_with_its_unit(chosen, inquiry.text), chosen, calendar)
    return replace(decision, values=[f"{value} (from {written_day(starts)})" if is_due else value])


def other_doubt(database: Database, reader: Reader, decision: Decision, inquiry: Inquiry) -> Doubt | None:
    if not all(reader.can_read(one.passage.text) for one in decision.shown):
        return "unchecked"
    if any(one.chunk.scope != decision.shown[0].chunk.scope for one in decision.earlier):
        return "scopes"
    if any(_is_another_of_the_kind(inquiry.found, one) for one in decision.shown):
        return "weak"
    if _comes_back_unremarked(decision):
        return "changed"
    return "waiting" if _is_later_text_waiting(database, decision.shown[-1], inquiry) else None


def _is_another_of_the_kind(found: Found, candidate: Candidate) -> bool:
    """The question asks for the car key, no car is mentioned anywhere, and the passage is about the spare key."""
    asked, text = words(found.query.subject), candidate.passage.text
    if not (word := unmentioned(found, [text])):
        return False
    heads = {stem(other) for one, other in pairwise(asked) if one == word and not other.endswith(("ed", "ing"))}
    own = telling(candidate.value) | telling(found.query.subject)
    return any(stem(head) in heads and one.isalpha() and telling(one) - own for one, head in pairwise(words(text)))


def _comes_back_unremarked(decision: Decision) -> bool:
    """An old value that returns with no word of a change may be a quotation, a paste or a slip."""
    chosen, replaced = decision.shown[0], decision.earlier[:1]
    before = [one for one in history(decision.candidates) if replaced and one.order < replaced[0].order]
    is_back = any(same_value(one.value, chosen.value) for one in before)
    return is_back and worded_as_change(words(chosen.passage.text)) < _WORDED_AS_CHANGE


def _is_later_text_waiting(database: Database, chosen: Candidate, inquiry: Inquiry) -> bool:
    """Following goes by vectors, so it cannot find a change that has none yet."""
    scene = inquiry.found.scene
    assert scene
    with database.read() as tx:
        waiting = np.array(vectors.last_waiting(tx, _MOST_WAITING), np.int64)
    waiting = waiting[waiting < len(scene.allowed)]
    return bool(
        (scene.allowed[waiting] & (scene.catalog.columns["time"][waiting] > to_micros(chosen.chunk.time))).any()
    )


def _with_its_unit(chosen: Candidate, question: str) -> str:
    """A bare number, with the next word if that is what the question counts: "5 attempts"."""
    unit = re.match(r" (\w+)", chosen.passage.text[chosen.span.end :])
    is_counted = chosen.value.isdigit() and unit and telling(unit[1]) & telling(question)
    return f"{chosen.value} {unit[1]}" if unit and is_counted else chosen.value
