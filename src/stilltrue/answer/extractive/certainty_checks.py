"""Checks that a decision must pass to be given as sure: dates, scopes, and whether everything could be read."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stilltrue.answer.extractive import effective_dates
from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.extractive.decide import AnswerDecision, UnsureReason, value_history
from stilltrue.answer.extractive.read_and_follow import ReaderQuery
from stilltrue.answer.quotes.relevance import find_unknown_qualifier
from stilltrue.clock import to_micros
from stilltrue.models.reader.model import ExtractiveReader
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.store.database import Database
from stilltrue.store.index import vectors
from stilltrue.text.formatting import format_day
from stilltrue.text.languages import is_foreign
from stilltrue.text.periods import UserCalendar
from stilltrue.text.terms import content_terms, split_words, stem
from stilltrue.text.value_kinds import is_same_value

_MAX_WAITING = 5000
# In log odds. About one record in four is a change, and this is near that share.
_WORDED_AS_CHANGE = -0.7


def check_dates(decision: AnswerDecision, query: ReaderQuery, calendar: UserCalendar) -> AnswerDecision:
    [chosen], period = decision.shown, query.period or query.found.query.period
    starts = effective_dates.effective_date(chosen, calendar)
    is_due = starts > max(calendar.present, chosen.chunk.time)
    if is_due and decision.earlier:
        chosen.due = starts
        return decision.as_unsure("due")
    # Between an announcement and its day, another value may be a correction, or only the old one said again.
    if any(effective_dates.effective_date(candidate, calendar) > chosen.chunk.time for candidate in decision.earlier):
        return decision.as_unsure("changed")
    if period and query.cutoff_time and decision.earlier and period.start < starts < period.end:
        return decision.as_unsure("changed")
    if period and query.cutoff_time and starts >= period.end and starts > chosen.chunk.time:
        return decision.as_unsure("other period")
    if period and not effective_dates.is_in_period(chosen, period, calendar):
        # A state ("was") may have been reported long before the period. An action ("did") cannot have been.
        is_state = chosen.chunk.time < period.start and (decision.earlier or "did" not in split_words(query.text))
        if not is_state:
            return decision.as_unsure("other period")
    value = effective_dates.with_absolute_date(_with_its_unit(chosen, query.text), chosen, calendar)
    return replace(decision, values=[f"{value} (from {format_day(starts)})" if is_due else value])


def find_doubt(
    database: Database, reader: ExtractiveReader, decision: AnswerDecision, query: ReaderQuery
) -> UnsureReason | None:
    if any(is_foreign(one.passage.text) or not reader.is_english(one.passage.text) for one in decision.shown):
        return "unchecked"
    if any(candidate.chunk.scope != decision.shown[0].chunk.scope for candidate in decision.earlier):
        return "scopes"
    if any(_is_about_similar_thing(query.found, candidate) for candidate in decision.shown):
        return "weak"
    if _is_unexplained_reversion(decision):
        return "changed"
    return "waiting" if _has_unembedded_later_text(database, decision.shown[-1], query) else None


def _is_about_similar_thing(found: DetailedSearchResult, candidate: AnswerCandidate) -> bool:
    """Detect a question about the car key when no car is mentioned anywhere and the passage is about the spare key."""
    words, text = split_words(found.query.subject), candidate.passage.text
    if not (word := find_unknown_qualifier(found, [text])):
        return False
    heads = {stem(head) for modifier, head in pairwise(words) if modifier == word and not head.endswith(("ed", "ing"))}
    known = content_terms(candidate.value) | content_terms(found.query.subject)
    return any(
        stem(head) in heads and modifier.isalpha() and content_terms(modifier) - known
        for modifier, head in pairwise(split_words(text))
    )


def _is_unexplained_reversion(decision: AnswerDecision) -> bool:
    """Detect an old value that returns with no mention of a change, which may be a quotation, a paste or a slip."""
    chosen, replaced = decision.shown[0], decision.earlier[:1]
    before = [c for c in value_history(decision.candidates) if replaced and c.time_order < replaced[0].time_order]
    is_back = any(is_same_value(candidate.value, chosen.value) for candidate in before)
    return is_back and change_wording_logit(split_words(chosen.passage.text)) < _WORDED_AS_CHANGE


def _has_unembedded_later_text(database: Database, chosen: AnswerCandidate, query: ReaderQuery) -> bool:
    """Return whether later text awaits embedding. Changes are found by vectors, so one there would be missed."""
    scene = query.found.state
    assert scene
    with database.read() as tx:
        waiting = np.array(vectors.last_queued_ids(tx, _MAX_WAITING), np.int64)
    waiting = waiting[waiting < len(scene.allowed)]
    is_later = scene.catalog.columns["time"][waiting] > to_micros(chosen.chunk.time)
    return bool((scene.allowed[waiting] & is_later).any())


def _with_its_unit(chosen: AnswerCandidate, question: str) -> str:
    """Return the value, adding the next word to a bare number if the question counts that: "5 attempts"."""
    unit = re.match(r" (\w+)", chosen.passage.text[chosen.best_span.end :])
    is_counted = chosen.value.isdigit() and unit and content_terms(unit[1]) & content_terms(question)
    return f"{chosen.value} {unit[1]}" if unit and is_counted else chosen.value
