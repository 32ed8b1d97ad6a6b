"""From a question's hits to a decision: read and follow, score, apply what markup and dates settle, and decide."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from stilltrue.answer.extractive import (
    attribution,
    checks,
    decide,
    effective_dates,
    features,
    known_changes,
    markup,
    read_and_follow,
)
from stilltrue.answer.extractive.candidates import Candidate
from stilltrue.answer.extractive.decide import Decision
from stilltrue.answer.extractive.document_status import status_at
from stilltrue.answer.extractive.question_kinds import QuestionKind, is_plainly_of_the_past
from stilltrue.answer.extractive.read_and_follow import Inquiry
from stilltrue.context import Context
from stilltrue.models.reader.model import Reader
from stilltrue.models.scorers import scorer
from stilltrue.search.follow_forward import is_frequent_author
from stilltrue.search.searcher import Found
from stilltrue.text.sentence_windows import windows
from stilltrue.text.value_kinds import same_value, value_words

# A candidate that is at least this likely to assert a value could be the answer.
PLAUSIBLE = 0.3
# The most that a value counts for if it may be somebody else's. It can put an answer in doubt, and cannot replace it.
_PERHAPS_THEIRS = 0.25
# The reader can only mark words in a passage, so code gives the author, at this probability.
_SAYS_I_DID = 0.9
# The reader needs shared words more than the embedder does, and misses some of what a named person wrote.
_NEAR_IN_MEANING, _NOT_RULED_OUT = 0.35, -3.0
# In a smaller memory all that is on one subject gets read. The second is a share of words, or a cosine.
_LEAST_TO_HAVE_MISSED, _ON_THE_SUBJECT = 100, 0.3
_BEFORE_OR_AFTER = re.compile(r" (before|after) ([^\s?]+(?: [^\s?]+){0,2})[?\s]*$", re.IGNORECASE)


def weigh(
    context: Context,
    reader: Reader,
    inquiry: Inquiry,
    kind: QuestionKind,
    second_opinion: Callable[[str, Decision], Decision] | None = None,
) -> Decision:
    decision = _next_to_a_named_value(context, reader, inquiry) or _decided(
        context, reader, inquiry, kind, second_opinion
    )
    if decision.certainty == "sure" and (doubt := checks.other_doubt(context.database, reader, decision, inquiry)):
        return decision.in_doubt(doubt)
    return decision


def _decided(
    context: Context,
    reader: Reader,
    inquiry: Inquiry,
    kind: QuestionKind,
    second_opinion: Callable[[str, Decision], Decision] | None,
) -> Decision:
    candidates, is_list = _scored(context, reader, inquiry, kind)
    if not candidates:
        return Decision("unknown", unanswerable=1)
    decision = decide.current(
        candidates, lambda ranked: features.verdict(inquiry.text, inquiry.found, candidates, ranked)
    )
    is_of_history = kind in ("previous", "first") and not inquiry.until
    is_of_history &= len(decide.history(candidates)) > 1 or is_plainly_of_the_past(inquiry.text)
    if decision.ranked[0][1].speaker:
        decision = decide.concluded(candidates, decision.ranked, decision.ranked[0][0], 0)
    else:
        if second_opinion and not (is_of_history or is_list or inquiry.until or kind == "history"):
            decision = second_opinion(inquiry.text, replace(decision, candidates=candidates))
        decision = _with_what_may_have_been_missed(decision, inquiry.found, candidates)
    if kind == "history" and not is_list:
        decision = decide.every_value(candidates, decision)
    elif is_of_history:
        decision = decide.past(candidates, decision, "first" if kind == "first" else "previous")
    elif is_list:
        # An item need not resemble the one before it, so what the passage says alone counts in full.
        for candidate in (one for one in candidates if one.states):
            candidate.states = max(candidate.states, candidate.answers_alone)
        decision = decide.items(candidates, decision, is_all_read=_is_all_read(inquiry.found, candidates))
    elif decision.certainty == "sure":
        decision = checks.for_time(decision, inquiry, context.calendar())
    return replace(decision, candidates=candidates, is_count=kind == "count" and is_list)


def _scored(context: Context, reader: Reader, inquiry: Inquiry, kind: QuestionKind) -> tuple[list[Candidate], bool]:
    """The candidates, each with its probability of asserting a value, and whether the values are a list's items."""
    candidates = read_and_follow.read(context.database, reader, inquiry, context.settings.get("user.name"))
    if not candidates:
        return [], False
    chances = scorer("states")(features.states(inquiry.text, inquiry.found, candidates))
    for candidate, chance in zip(candidates, chances.tolist(), strict=True):
        candidate.states = chance
        if attribution.answers_who(inquiry.text, candidate):
            candidate.speaker = "You" if candidate.is_users else candidate.chunk.author
            candidate.states = max(chance, _SAYS_I_DID)
    calendar, is_list = context.calendar(), _asks_for_a_list(kind, candidates)
    for candidate in _notable(candidates):
        # Read as a sequel, "from May it will be" passes for a plan. A day on which it starts makes it an announcement.
        if effective_dates.takes_effect(candidate, calendar) > candidate.chunk.time:
            candidate.states = max(candidate.states, candidate.answers_alone)
    _set_aside(_marked(context, inquiry.text, candidates, is_list), candidates)
    _discount_other_peoples(inquiry, candidates)
    with context.database.read() as tx:
        known_changes.apply(tx, candidates)
    # Of a calendar's events that are still to come, the next one is meant, and not the last.
    coming = [one for one in candidates if one.chunk.time > calendar.present and one.states >= PLAUSIBLE]
    _set_aside(coming[1:], candidates)
    if until := inquiry.until:
        _set_aside(
            [one for one in _notable(candidates) if effective_dates.takes_effect(one, calendar) >= until], candidates
        )
    return candidates, is_list


def _with_what_may_have_been_missed(decision: Decision, found: Found, candidates: Sequence[Candidate]) -> Decision:
    if decision.certainty == "sure":
        return decision
    theirs = _by_a_main_author(found, candidates)
    if decision.certainty == "unsure":
        return replace(decision, shown=list(dict.fromkeys([*decision.shown, *theirs]))[: decide.MOST_SHOWN])
    if missed := theirs or _best_hit_if_missed(found, candidates):
        return replace(decision, certainty="unsure", shown=missed[: decide.MOST_SHOWN], doubt="weak")
    return decision


def _asks_for_a_list(kind: QuestionKind, candidates: Sequence[Candidate]) -> bool:
    """The question's form and the reader each have a say: "what are the opening hours?" has one value."""
    total = sum(one.states for one in candidates) or 1
    items = sum(one.states * (one.span.roles["item"] + one.span.roles["ended"] / 2) for one in candidates) / total
    return items > (0.25 if kind in ("list", "count", "history") else 0.6)


def _is_all_read(found: Found, candidates: Sequence[Candidate]) -> bool:
    texts = {one.chunk.id: one.chunk.text for one in candidates}.values()
    return len(texts) >= found.searched and len(candidates) >= sum(len(windows(text)) for text in texts)


def _next_to_a_named_value(context: Context, reader: Reader, inquiry: Inquiry) -> Decision | None:
    """ "Where did I live before Leeds?" is read as "where did I live?", if Leeds turns out to be one of its values."""
    match = _BEFORE_OR_AFTER.search(inquiry.text)
    if not match or inquiry.period or not (said := value_words(match[2])):
        return None
    if not any(said <= value_words(hit.text) for hit in inquiry.hits[: read_and_follow.HITS_CONSIDERED]):
        return None
    text = f"{inquiry.text[: match.start()]}?"
    found = context.searcher.search(text, read_and_follow.HITS_CONSIDERED, inquiry.filters, spread=False)
    # The first search's hits have been cleared of what may not answer.
    cleared = {hit.id for hit in inquiry.hits}
    hits = [hit for hit in found.result.hits if hit.id in cleared or not hit.outdated]
    candidates = _scored(context, reader, Inquiry(text, found, hits), "value")[0] if found.scene else []
    values = decide.history(candidates)
    named = next((one for one in values if same_value(one.value, match[2])), None)
    if named is None or len(values) < 2:
        return None
    side: Literal["before", "after"] = "before" if match[1].lower() == "before" else "after"
    return replace(decide.next_to(candidates, named, side), candidates=candidates, is_next_to_a_value=True)


def _by_a_main_author(found: Found, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The passages on the subject by whom the question names, if that person wrote much of the memory.

    They will have spoken of it more often than was read, so it is too much to say that nothing answers.
    """
    theirs = [one for one in candidates if one.chunk.author in found.named_people and one.score is not None]
    if not (theirs and found.scene and found.searched >= _LEAST_TO_HAVE_MISSED):
        return []
    if not is_frequent_author(found.scene, np.array([theirs[0].chunk.id.number]))[0]:
        return []
    if not any(one.cover >= _ON_THE_SUBJECT or one.cosine >= _ON_THE_SUBJECT for one in theirs):
        return []
    return sorted(theirs, key=lambda one: -(one.score or 0) - one.reading.evidence / 3)


def _best_hit_if_missed(found: Found, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The search's best hit, where there is cause to think that the reader has missed its answer."""
    named = found.named_people
    best = max(candidates, key=lambda one: -math.inf if one.score is None else one.score)
    is_theirs = best.chunk.author in named and best.reading.evidence > _NOT_RULED_OUT
    return [best] if best.cosine >= _NEAR_IN_MEANING and (is_theirs or not (best.cover or named)) else []


def _notable(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [one for one in candidates if one.states >= decide.WORTH_SHOWING]


def _marked(context: Context, question: str, candidates: Sequence[Candidate], is_list: bool) -> list[Candidate]:
    """Those in a document that is marked superseded or rejected, and those in a to-do item that is still open."""
    marked = []
    with context.database.read() as tx:
        for candidate in _notable(candidates):
            chunk, position = candidate.chunk, candidate.start + candidate.span.start
            candidate.status = status_at(tx, chunk, position, question)
            if candidate.status or (markup.is_unticked(chunk.text, position) and not is_list):
                marked.append(candidate)
    return marked


def _discount_other_peoples(inquiry: Inquiry, candidates: Sequence[Candidate]) -> None:
    owners = {one: attribution.whose(inquiry.text, one) for one in _notable(candidates)}
    theirs = [one for one, owner in owners.items() if owner == "theirs"]
    _set_aside(theirs, candidates)
    has_others = any(one.states >= PLAUSIBLE and not owner for one, owner in owners.items())
    # Until some author is known to be the user, any of them may be.
    if has_others or inquiry.found.query.user:
        for candidate in filter(owners.get, owners):
            candidate.states = min(candidate.states, 0 if candidate in theirs else _PERHAPS_THEIRS)


def _set_aside(these: Sequence[Candidate], candidates: Sequence[Candidate]) -> None:
    """They replace nothing. They can still answer where nothing else does."""
    if any(one.states >= PLAUSIBLE for one in candidates if one not in these):
        for candidate in these:
            candidate.states = 0
