"""Computes the features that the fitted scorers use. No feature names a particular topic or wording."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.extractive.change_features import DEFAULT_FEATURES
from stilltrue.answer.extractive.question_kinds import changeability_score
from stilltrue.answer.quotes.relevance import find_unknown_qualifier
from stilltrue.models.reader.model import PassageReading
from stilltrue.models.scorers import FeatureColumns
from stilltrue.search.chunk_flags import ChunkFlag, compute_chunk_flags
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.text.sentence_types import capitalised_terms, is_first_person
from stilltrue.text.terms import content_terms, split_words
from stilltrue.text.value_kinds import is_same_value, value_kind_flags, value_words

FeatureRow = dict[str, float]

# Placeholders for a prediction that was not made, and for the score gap of a chunk that the search did not find.
_UNREAD, _FARTHEST = -8.0, 12.0


def standalone_features(
    question: str, found: DetailedSearchResult, candidates: Sequence[AnswerCandidate]
) -> FeatureColumns:
    """Return features for the probability that each candidate answers, before anything is followed."""
    question_row = _question_features(question, found)
    best = max(_evidence(candidate.own_reading) for candidate in candidates)
    return _columns(
        {
            **question_row,
            **_passage_features(question, found, c),
            "below_best_evidence": best - _evidence(c.own_reading),
        }
        for c in candidates
    )


def assertion_features(
    question: str, found: DetailedSearchResult, candidates: Sequence[AnswerCandidate]
) -> FeatureColumns:
    """Return features for the probability that each candidate asserts a value for the question, at its own time."""
    question_row = _question_features(question, found)
    best = max(candidate.best_reading.evidence for candidate in candidates)
    return _columns(
        {
            **question_row,
            **_passage_features(question, found, c),
            **_sequel_features(c),
            **_comparison_features(c, candidates),
            "below_best_evidence": best - c.best_reading.evidence,
        }
        for c in candidates
    )


def confidence_features(
    question: str,
    found: DetailedSearchResult,
    candidates: Sequence[AnswerCandidate],
    ranked: Sequence[tuple[float, AnswerCandidate]],
) -> FeatureRow:
    """Return features for the probabilities that the first of `ranked` is right, and that nothing answers."""
    weight, chosen = ranked[0]
    rivals = [candidate for candidate in candidates if not is_same_value(candidate.value, chosen.value)]
    later = [candidate for candidate in rivals if candidate.time_order > chosen.time_order]
    earlier = [candidate for candidate in rivals if candidate.time_order < chosen.time_order]
    return {
        **_question_features(question, found),
        "weight": _logit(weight),
        "runner_up": ranked[1][0] if len(ranked) > 1 else 0,
        "states": _logit(chosen.p_asserted),
        "best_states": _logit(max(c.p_asserted for c in candidates)),
        "best_evidence": max(c.best_reading.evidence for c in candidates),
        "best_alone": _logit(max(c.p_alone for c in candidates)),
        "best_cosine": max(c.cosine for c in candidates),
        "best_cover": max(c.coverage for c in candidates),
        "later_rival": _logit(max((c.p_asserted for c in later), default=0)),
        "earlier_rival": max((c.p_asserted for c in earlier), default=0),
        "later_succession": max((c.p_successor for c in later), default=0),
        **_later_rival_features(later),
        **_earlier_rival_features(chosen, earlier),
        "is_by_the_named": bool(chosen.passage.writer),
        "is_sequel": chosen.sequel is not None,
        "succession": chosen.p_successor,
        "evidence": chosen.best_reading.evidence,
        "cover": chosen.coverage,
        "is_of_another_kind": find_unknown_qualifier(found, [chosen.passage.text]) is not None,
        "span_probability": chosen.best_span.probability,
        "unasserted": chosen.best_span.roles["unasserted"],
        "item": chosen.best_span.roles["item"],
        "log_value_words": math.log1p(len(split_words(chosen.value))),
        "lacks_wanted_form": _lacks_wanted_form(found, chosen),
    }


def _earlier_rival_features(chosen: AnswerCandidate, earlier: Sequence[AnswerCandidate]) -> FeatureRow:
    """Return signs that the chosen passage is on another topic and replaces nothing."""
    replaced = max(earlier, key=lambda candidate: candidate.p_asserted, default=None)
    is_replacing = bool(replaced and replaced.p_asserted > 0.5)
    link = chosen.link_features if chosen.link_features and is_replacing else DEFAULT_FEATURES
    return {
        "cover_lost": replaced.coverage - chosen.coverage if replaced and is_replacing else 0,
        "worded_as_change": change_wording_logit(split_words(chosen.passage.text)) * is_replacing,
        **{name: link[name] for name in ("to_anchor", "anchor_lead", "fits_value_beside", "shared_rarity")},
    }


def _later_rival_features(later: Sequence[AnswerCandidate]) -> FeatureRow:
    """Return the strongest sign of each kind that the value has changed, although no single passage was convincing."""
    links = [candidate.link_features for candidate in later if candidate.link_features and candidate.is_asserted]
    names = "value_likeness", "size_likeness", "names_old_value", "shared_rarity"
    wordings = (change_wording_logit(split_words(candidate.passage.text)) for candidate in later)
    return {
        "later_worded_as_change": max(wordings, default=_UNREAD),
        "later_asserted_evidence": max((c.best_reading.evidence for c in later if c.is_asserted), default=_UNREAD),
        "later_evidence": max((c.best_reading.evidence for c in later), default=_UNREAD),
        **{f"later_{name}": max((link[name] for link in links), default=0) for name in names},
    }


def _question_features(question: str, found: DetailedSearchResult) -> FeatureRow:
    keys = [matches for matches in found.matches if matches.key.role == "word"]
    rarity = sum(matches.idf for matches in keys) or 1
    return {
        "unknown_words": sum(matches.idf for matches in keys if not len(matches.chunks)) / rarity,
        "changeability": changeability_score(question),
        "log_chunks": math.log(found.searched),
        "log_question_words": math.log1p(len(keys)),
        "names_an_author": bool(found.named_people),
        "wants_figure": bool(found.query.expected_flags),
    }


def _passage_features(question: str, found: DetailedSearchResult, candidate: AnswerCandidate) -> FeatureRow:
    chunk, reading, text = candidate.chunk, candidate.own_reading, candidate.passage.text
    present = content_terms(f"{chunk.author or ''} {chunk.title or ''} {candidate.passage.context} {chunk.text}")
    is_by_another = bool(found.named_people and chunk.author and chunk.author not in found.named_people)
    best, period = found.result.hits[0].score if found.result.hits else 0, found.query.period
    value = value_words(candidate.value)
    return {
        "evidence": _evidence(reading),
        "span_probability": candidate.best_span.probability,
        "unasserted_alone": _logit(reading.spans[0].roles["unasserted"]) if reading else 0,
        "shortfall": _FARTHEST if candidate.score is None else min(max(best - candidate.score, 0), _FARTHEST),
        "cover": candidate.coverage,
        "cosine": candidate.cosine,
        "sentence_cover": found.query_coverage(chunk.text[slice(*candidate.quote_range())]),
        "worded_as_change": change_wording_logit(split_words(text)),
        "is_pinned": candidate.is_pinned,
        "by_assistant": chunk.author == "assistant",
        "by_another": is_by_another,
        "by_the_named": bool(candidate.passage.writer),
        "another_of_themselves": is_by_another and is_first_person(text),
        "not_by_user": is_first_person(question) and bool(chunk.author) and not candidate.is_users,
        "is_of_another_kind": find_unknown_qualifier(found, [text]) is not None,
        "lacks_a_name": bool(capitalised_terms(question) - present),
        "value_in_question": len(value & value_words(question)) / (len(value) or 1),
        "lacks_wanted_form": _lacks_wanted_form(found, candidate),
        "log_value_words": math.log1p(len(split_words(candidate.value))),
        "value_is_asked": bool(re.match(r"[^.!\n]*\?", text[candidate.best_span.end :])),
        "outside_period": bool(period and not period.start <= chunk.time < period.end),
    }


def _sequel_features(candidate: AnswerCandidate) -> FeatureRow:
    reading, anchor = candidate.sequel, candidate.anchor
    origin = anchor.anchor or anchor if anchor else None
    return {
        "answers_alone": _logit(candidate.p_alone) if candidate.own_reading else _UNREAD,
        "is_read_alone": candidate.own_reading is not None,
        "is_sequel": reading is not None,
        "sequel_evidence": reading.evidence if reading else 0,
        "sequel_unasserted": _logit(reading.spans[0].roles["unasserted"]) if reading else 0,
        "succession": _logit(candidate.p_successor) if reading else 0,
        "anchor_answers": origin.p_alone if origin else 0,
        **(candidate.link_features or DEFAULT_FEATURES),
        "is_second_step": bool(anchor and anchor.anchor),
        "same_value_as_anchor": bool(anchor and is_same_value(candidate.value, anchor.value)),
        "same_author_as_anchor": bool(anchor and anchor.chunk.author == candidate.chunk.author),
    }


def _comparison_features(candidate: AnswerCandidate, candidates: Sequence[AnswerCandidate]) -> FeatureRow:
    others = [other for other in candidates if other is not candidate]
    agreeing = [other.best_reading.evidence for other in others if is_same_value(other.value, candidate.value)]
    sequels = [other.sequel.evidence for other in others if other.sequel]
    words, later = value_words(candidate.value), [other for other in others if other.time_order > candidate.time_order]
    return {
        "is_anchor": any(other.anchor is candidate for other in others),
        "agreement": max(agreeing, default=_UNREAD),
        "below_best_cover": max(other.coverage for other in candidates) - candidate.coverage,
        "below_best_cosine": max(other.cosine for other in candidates) - candidate.cosine,
        "best_other_sequel": max(sequels, default=_UNREAD),
        "is_named_later": any(words <= value_words(other.passage.text) for other in later),
    }


def _lacks_wanted_form(found: DetailedSearchResult, candidate: AnswerCandidate) -> bool:
    """Return whether the question asks when or how many, but the value is neither a time nor a number."""
    is_time_or_number = compute_chunk_flags(candidate.value) & (ChunkFlag.TIME | ChunkFlag.NUMBER)
    return bool(found.query.expected_flags and not (is_time_or_number or value_kind_flags(candidate.value.lower())))


def _evidence(reading: PassageReading | None) -> float:
    return reading.evidence if reading else _UNREAD


def _logit(probability: float) -> float:
    bounded = min(max(probability, 1e-3), 1 - 1e-3)
    return math.log(bounded / (1 - bounded))


def _columns(rows: Iterable[FeatureRow]) -> FeatureColumns:
    table = list(rows)
    return {name: np.array([row[name] for row in table], np.float32) for name in table[0]}
