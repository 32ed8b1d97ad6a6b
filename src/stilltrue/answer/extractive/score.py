"""Turns a question's hits into a decision: reads and follows, scores, applies markup and dates, and decides."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from stilltrue.answer.extractive import (
    attribution,
    certainty_checks,
    decide,
    effective_dates,
    features,
    known_changes,
    markup,
    read_and_follow,
)
from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.answer.extractive.document_status import retired_status_at
from stilltrue.answer.extractive.question_kinds import QuestionKind, is_clearly_about_past
from stilltrue.answer.extractive.read_and_follow import ReaderQuery
from stilltrue.context import Context
from stilltrue.models.reader.model import ExtractiveReader
from stilltrue.models.scorers import load_scorer
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.search.successor_chunks import is_frequent_author
from stilltrue.text.sentence_windows import window_spans
from stilltrue.text.value_kinds import is_same_value, value_words

# A candidate that is at least this likely to assert a value could be the answer.
PLAUSIBLE_THRESHOLD = 0.3
# The most that a value counts for if it may be somebody else's. It can put an answer in doubt, and cannot replace it.
_PERHAPS_THEIRS = 0.25
# The reader can only mark words in a passage, so code gives the author, at this probability.
_SAYS_I_DID = 0.9
# The reader needs shared words more than the embedder does, and misses some of what a named person wrote.
_NEAR_IN_MEANING, _NOT_RULED_OUT = 0.35, -3.0
# In a memory with fewer chunks, everything on one subject gets read. The second is a term coverage or a cosine.
_MIN_TO_HAVE_MISSED, _ON_THE_SUBJECT = 100, 0.3
_BEFORE_OR_AFTER = re.compile(r" (before|after) ([^\s?]+(?: [^\s?]+){0,2})[?\s]*$", re.IGNORECASE)


def score_and_decide(
    context: Context,
    reader: ExtractiveReader,
    query: ReaderQuery,
    kind: QuestionKind,
    second_opinion: Callable[[str, AnswerDecision], AnswerDecision] | None = None,
) -> AnswerDecision:
    decision = _decide_adjacent_value(context, reader, query)
    decision = decision or _decide_by_question_kind(context, reader, query, kind, second_opinion)
    if decision.certainty != "sure":
        return decision
    doubt = certainty_checks.find_doubt(context.database, reader, decision, query)
    return decision.as_unsure(doubt) if doubt else decision


def _decide_by_question_kind(
    context: Context,
    reader: ExtractiveReader,
    query: ReaderQuery,
    kind: QuestionKind,
    second_opinion: Callable[[str, AnswerDecision], AnswerDecision] | None,
) -> AnswerDecision:
    candidates, is_list = _score_candidates(context, reader, query, kind)
    if not candidates:
        return AnswerDecision("unknown", unanswerable=1)
    confidence_features = partial(features.confidence_features, query.text, query.found, candidates)
    decision = decide.current_value(candidates, confidence_features)
    is_of_history = kind in ("previous", "first") and not query.cutoff_time
    is_of_history &= len(decide.value_history(candidates)) > 1 or is_clearly_about_past(query.text)
    if decision.ranked[0][1].speaker:
        decision = decide.apply_thresholds(candidates, decision.ranked, decision.ranked[0][0], 0)
    else:
        if second_opinion and not (is_of_history or is_list or query.cutoff_time or kind == "history"):
            decision = second_opinion(query.text, replace(decision, candidates=candidates))
        decision = _with_possible_misses(decision, query.found, candidates)
    if kind == "history" and not is_list:
        decision = decide.all_values(candidates, decision)
    elif is_of_history:
        decision = decide.past_value(candidates, decision, "first" if kind == "first" else "previous")
    elif is_list:
        # An item need not resemble the one before it, so what the passage says alone counts in full.
        for candidate in (other for other in candidates if other.p_asserted):
            candidate.p_asserted = max(candidate.p_asserted, candidate.p_alone)
        decision = decide.list_items(
            candidates, decision, query.text, is_all_read=_is_all_read(query.found, candidates)
        )
    elif decision.certainty == "sure":
        decision = certainty_checks.check_dates(decision, query, context.calendar())
    return replace(decision, candidates=candidates, is_count=kind == "count" and is_list)


def _score_candidates(
    context: Context, reader: ExtractiveReader, query: ReaderQuery, kind: QuestionKind
) -> tuple[list[AnswerCandidate], bool]:
    """Return the candidates with their probabilities set, and whether their values are the items of a list."""
    own_names = context.settings.get("user.name")
    candidates = read_and_follow.collect_candidates(context.database, reader, query, own_names)
    if not candidates:
        return [], False
    chances = load_scorer("states")(features.assertion_features(query.text, query.found, candidates))
    for candidate, chance in zip(candidates, chances.tolist(), strict=True):
        candidate.p_asserted = chance
        if attribution.is_author_the_answer(query.text, candidate):
            candidate.speaker = "You" if candidate.is_users else candidate.chunk.author
            candidate.p_asserted = max(chance, _SAYS_I_DID)
    calendar, is_list = context.calendar(), _asks_for_a_list(kind, candidates)
    for candidate in _showable_candidates(candidates):
        # Read as a sequel, "from May it will be" passes for a plan. A day on which it starts makes it an announcement.
        if effective_dates.effective_date(candidate, calendar) > candidate.chunk.time:
            candidate.p_asserted = max(candidate.p_asserted, candidate.p_alone)
    _rule_out(_retired_or_todo_candidates(context, query.text, candidates, is_list), candidates)
    _discount_other_peoples(query, candidates)
    with context.database.read() as tx:
        known_changes.adjust_scores(tx, candidates)
    # Of a calendar's events that are still to come, the next one is meant, and not the last.
    coming = [c for c in candidates if c.chunk.time > calendar.present and c.p_asserted >= PLAUSIBLE_THRESHOLD]
    _rule_out(coming[1:], candidates)
    if until := query.cutoff_time:
        showable = _showable_candidates(candidates)
        _rule_out([other for other in showable if effective_dates.effective_date(other, calendar) >= until], candidates)
    return candidates, is_list


def _with_possible_misses(
    decision: AnswerDecision, found: DetailedSearchResult, candidates: Sequence[AnswerCandidate]
) -> AnswerDecision:
    if decision.certainty == "sure":
        return decision
    theirs = _frequent_author_candidates(found, candidates)
    if decision.certainty == "unsure":
        return replace(decision, shown=list(dict.fromkeys([*decision.shown, *theirs]))[: decide.MAX_SHOWN_CANDIDATES])
    if missed := theirs or _best_hit_if_missed(found, candidates):
        return replace(decision, certainty="unsure", shown=missed[: decide.MAX_SHOWN_CANDIDATES], doubt="weak")
    return decision


def _asks_for_a_list(kind: QuestionKind, candidates: Sequence[AnswerCandidate]) -> bool:
    """Decide from both the question's form and the reader, since "what are the opening hours?" has only one value."""
    total = sum(candidate.p_asserted for candidate in candidates) or 1
    items = sum(c.p_asserted * (c.best_span.roles["item"] + c.best_span.roles["ended"] / 2) for c in candidates)
    return items / total > (0.25 if kind in ("list", "count", "history") else 0.6)


def _is_all_read(found: DetailedSearchResult, candidates: Sequence[AnswerCandidate]) -> bool:
    texts = {candidate.chunk.id: candidate.chunk.text for candidate in candidates}.values()
    return len(texts) >= found.searched and len(candidates) >= sum(len(window_spans(text)) for text in texts)


def _decide_adjacent_value(context: Context, reader: ExtractiveReader, query: ReaderQuery) -> AnswerDecision | None:
    """Answer "where did I live before Leeds?" from "where did I live?", if Leeds is one of that question's values."""
    match = _BEFORE_OR_AFTER.search(query.text)
    if not match or query.period or not (words := value_words(match[2])):
        return None
    if not any(words <= value_words(hit.text) for hit in query.hits[: read_and_follow.MAX_HITS_CONSIDERED]):
        return None
    text = f"{query.text[: match.start()]}?"
    found = context.searcher.search(text, read_and_follow.MAX_HITS_CONSIDERED, query.filters, spread=False)
    # The first search's hits have been cleared of what may not answer.
    cleared = {hit.id for hit in query.hits}
    hits = [hit for hit in found.result.hits if hit.id in cleared or not hit.outdated]
    candidates = _score_candidates(context, reader, ReaderQuery(text, found, hits), "value")[0] if found.state else []
    values = decide.value_history(candidates)
    named = next((candidate for candidate in values if is_same_value(candidate.value, match[2])), None)
    if named is None or len(values) < 2:
        return None
    side: Literal["before", "after"] = "before" if match[1].lower() == "before" else "after"
    return replace(decide.adjacent_value(candidates, named, side), candidates=candidates, is_next_to_a_value=True)


def _frequent_author_candidates(
    found: DetailedSearchResult, candidates: Sequence[AnswerCandidate]
) -> list[AnswerCandidate]:
    """Return relevant passages by a person whom the question names, if that person wrote much of the memory.

    Such a person has probably mentioned the subject more often than was read, so "nothing answers" would overstate it.
    """
    theirs = [c for c in candidates if c.chunk.author in found.named_people and c.score is not None]
    if not (theirs and found.state and found.searched >= _MIN_TO_HAVE_MISSED):
        return []
    if not is_frequent_author(found.state, np.array([theirs[0].chunk.id.number]))[0]:
        return []
    if not any(candidate.coverage >= _ON_THE_SUBJECT or candidate.cosine >= _ON_THE_SUBJECT for candidate in theirs):
        return []
    return sorted(theirs, key=lambda candidate: -(candidate.score or 0) - candidate.best_reading.evidence / 3)


def _best_hit_if_missed(found: DetailedSearchResult, candidates: Sequence[AnswerCandidate]) -> list[AnswerCandidate]:
    """Return the search's best hit if there is reason to think that the reader missed its answer."""
    named = found.named_people
    best = max(candidates, key=lambda candidate: -math.inf if candidate.score is None else candidate.score)
    is_theirs = best.chunk.author in named and best.best_reading.evidence > _NOT_RULED_OUT
    return [best] if best.cosine >= _NEAR_IN_MEANING and (is_theirs or not (best.coverage or named)) else []


def _showable_candidates(candidates: Sequence[AnswerCandidate]) -> list[AnswerCandidate]:
    return [candidate for candidate in candidates if candidate.p_asserted >= decide.MIN_PROBABILITY_TO_SHOW]


def _retired_or_todo_candidates(
    context: Context, question: str, candidates: Sequence[AnswerCandidate], is_list: bool
) -> list[AnswerCandidate]:
    """Return the candidates in a document marked superseded or rejected, or in a task that is not asked for."""
    marked = []
    with context.database.read() as tx:
        for candidate in _showable_candidates(candidates):
            chunk, position = candidate.chunk, candidate.start + candidate.best_span.start
            candidate.status = retired_status_at(tx, chunk, position, question)
            # A list's tasks are judged one by one, later.
            task = None if is_list else markup.task_state(chunk.text, position)
            if candidate.status or markup.is_task_unwanted(task, question, is_list=False):
                marked.append(candidate)
    return marked


def _discount_other_peoples(query: ReaderQuery, candidates: Sequence[AnswerCandidate]) -> None:
    owners = {other: attribution.value_owner(query.text, other) for other in _showable_candidates(candidates)}
    theirs = [other for other, owner in owners.items() if owner == "theirs"]
    _rule_out(theirs, candidates)
    has_others = any(other.p_asserted >= PLAUSIBLE_THRESHOLD and not owner for other, owner in owners.items())
    # Until some author is known to be the user, any of them may be.
    if has_others or query.found.query.user:
        for candidate in filter(owners.get, owners):
            candidate.p_asserted = min(candidate.p_asserted, 0 if candidate in theirs else _PERHAPS_THEIRS)


def _rule_out(excluded: Sequence[AnswerCandidate], candidates: Sequence[AnswerCandidate]) -> None:
    """Stop `excluded` candidates from replacing a value. They can still answer if no other candidate does."""
    if any(other.p_asserted >= PLAUSIBLE_THRESHOLD for other in candidates if other not in excluded):
        for candidate in excluded:
            candidate.p_asserted = 0
