"""Puts a decision into words: the value, then its quotation, then the values that it replaced."""

from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, unique_sources, unsure_message
from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.extractive.decide import MAX_SHOWN_CANDIDATES, AnswerDecision, UnsureReason
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_sentences import MAX_WHOLE_QUOTE_CHARACTERS, Quote, as_hit
from stilltrue.facts.fact_text import escape_citations
from stilltrue.results.search import CitedSource
from stilltrue.text.formatting import format_day

UNSURE_MESSAGES: dict[UnsureReason, str] = {
    "changed": "it may have changed",
    "several": "more than one passage could answer",
    "weak": "this may not be what you asked about",
    "ended": "it seems to have ended",
    "due": "it is about to change",
    "incomplete": "I may not have every item, or one may no longer belong",
    "history": "there may have been other values, or one of these may be of another matter",
    "no earlier": "I found no value before this one",
    "marked": "the document that says so no longer applies",
    "other period": "nothing from that period answers, and this is from another time",
    "unchecked": "these passages are on the subject, but I could not check that they answer",
    "scopes": "it differs from one scope to another",
    "waiting": "later text has not been indexed yet, and may change this",
}
# A related passage has this share of the question's words, or this cosine.
_RELATED_COVER, _RELATED_COSINE = 0.2, 0.3


def unsure_line(doubt: UnsureReason) -> str:
    return unsure_message(UNSURE_MESSAGES[doubt])


def build_quote_from_candidate(candidate: AnswerCandidate, decision: AnswerDecision, question: str = "") -> Quote:
    start, end = candidate.quote_range(decision.spans.get(candidate, ()))
    if candidate.speaker or (decision.doubt == "incomplete" and len(candidate.chunk.text) > MAX_WHOLE_QUOTE_CHARACTERS):
        start, end = candidate.best_sentence_range(question)
    # A fact that is only a guess must be as close in meaning as a fact found without the reader.
    cosine = None if decision.certainty == "sure" else candidate.cosine
    standing = f"Marked {candidate.status}" if candidate.status else None
    if decision.doubt == "scopes":
        standing = f"In {candidate.chunk.scope}"
    if candidate.due:
        standing = f"From {format_day(candidate.due)}"
    hit, cover = as_hit(candidate.chunk), candidate.coverage
    return Quote(hit, start, end, cover, cover, cosine, standing, bool(candidate.status))


def format_value(decision: AnswerDecision) -> str:
    items = ", ".join(decision.values)
    return f"{len(decision.values)}: {items}" if decision.is_count else items


def format_decision(
    draft: AnswerDraft, decision: AnswerDecision, body: str, sources: Sequence[CitedSource]
) -> AnswerDraft:
    """Complete the draft. `body` has the formatted quotations, and `sources` are their sources."""
    earlier = [
        replace(_source_of(entry), outdated=True, standing=f"Earlier: {entry.value}")
        for entry in decision.earlier
        if all(entry.chunk.id != source.id for source in sources)
    ]
    value = format_value(decision) if decision.certainty == "sure" else ""
    head = unsure_line(decision.doubt) if decision.doubt else escape_citations(value)
    if decision.doubt and len(decision.values) > 1:
        head += escape_citations(f" I found {format_value(decision)}.")
    cited = unique_sources(*sources, *earlier)
    others = [source.id for source in related_sources(decision) if source.id not in {entry.id for entry in cited}]
    return replace(
        draft,
        text=join_paragraphs(head, body, *map(answer_text.format_earlier_value, earlier)),
        sources=cited,
        is_sure=decision.certainty == "sure",
        value=value or None,
        earlier=earlier,
        found=follow_up_results([source.id for source in cited], others),
    )


def related_sources(decision: AnswerDecision) -> list[CitedSource]:
    """Return the passages most related to the question, whether or not they answer it."""
    near = [candidate for candidate in decision.candidates if candidate.score is not None]
    near = [c for c in near if c.coverage >= _RELATED_COVER or c.cosine >= _RELATED_COSINE]
    return unique_sources(*map(_source_of, sorted(near, key=lambda c: -(c.score or 0))))[:MAX_SHOWN_CANDIDATES]


def _source_of(candidate: AnswerCandidate) -> CitedSource:
    quote = Quote(as_hit(candidate.chunk), *candidate.quote_range(), 0, 0)
    return answer_text.source_from_chunk(candidate.chunk, quote.text)
