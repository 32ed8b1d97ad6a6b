"""Answers one question from its search hits: with the reader's decision, with facts, or with a whole passage."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, unique_sources
from stilltrue.answer.extractive import format_answer, score
from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.extractive.decide import MAX_SHOWN_CANDIDATES, AnswerDecision
from stilltrue.answer.extractive.document_status import retired_status_at
from stilltrue.answer.extractive.format_answer import UNSURE_MESSAGES
from stilltrue.answer.extractive.question_kinds import QuestionKind, changeability_score, classify_question
from stilltrue.answer.extractive.read_and_follow import ReaderQuery
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text, fact_answers, passage_answers, relevance
from stilltrue.answer.quotes.fact_lookup import attach_facts
from stilltrue.answer.quotes.select_facts import FactQuestion
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.errors import LocalModelError
from stilltrue.facts import outdated_chunks
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.models.reader.model import ExtractiveReader
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk, CitedSource
from stilltrue.search.filters import time_bounds
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store import chunks
from stilltrue.store.facts import facts
from stilltrue.text.terms import split_words
from stilltrue.text.value_kinds import is_same_value

_MAX_PINNED = 2
_WANTS_A_PASSAGE: tuple[QuestionKind, ...] = ("passage", "yesno")
# Under this probability, a fact's own sentence does not answer the question, though it has the question's words.
_MIN_FACT_PROBABILITY = 0.05
# Whole passages get less checking than a value does, so less evidence of a change puts them in doubt.
_MAY_CHANGE = 0.15

FactStatingChunks = dict[str, bool]
"""The chunks that state facts and are shown as those facts. The value is `False` if the statement was undone."""


def answer_from_hits(context: Context, question: ContextualQuestion, found: DetailedSearchResult) -> AnswerDraft:
    draft = passage_answers.empty_draft(found)
    with fact_read_transaction(context) as fact_reader:
        has_facts = facts.has_facts(fact_reader.tx)
    if has_facts:
        attach_facts(context, question, found, [], [], draft)
    pinned = _pinned_chunks(context, question, found, draft)
    query = _build_reader_query(context, question, found, pinned)
    statements = _fact_stating_chunks(context, [*query.hits, *pinned]) if has_facts else {}
    hits = [hit for hit in query.hits if statements.get(hit.id, not hit.outdated)]
    if draft.findings.has_exact_answer and all(hit.id in statements for hit in hits):
        return fact_answers.answer_from_facts(context, question, found, draft)
    reader = _load_reader(context, question, found, draft) if hits else None
    if reader is None:
        quoted = passage_answers.answer_with_passages(context, question, found)
        return _as_unchecked(quoted, draft.notes) if hits or quoted.has_answer else quoted

    kind = classify_question(question.text, besides=("two", "followup"))
    draft.decision = decision = _decide(context, question, found, draft, reader, replace(query, hits=hits), kind)
    if has_facts:  # Following finds chunks that the search did not.
        statements |= _fact_stating_chunks(context, [c.chunk for c in decision.candidates if c.score is None])
    if draft.findings.has_exact_answer:
        return _answer_from_facts(context, question, found, draft, decision, statements)
    if passage_draft := _whole_passage_answer(context, question, found, decision, kind, statements):
        return passage_draft
    if decision.certainty == "unknown":
        return _unknown_answer(context, question, found, draft, decision, statements)
    # A yes-or-no question is answered by the passage, not by a value.
    decision = replace(decision, values=[]) if kind == "yesno" else decision
    return _answer_from_decision(context, question, found, draft, decision, statements if has_facts else None)


def _decide(
    context: Context,
    question: ContextualQuestion,
    found: DetailedSearchResult,
    draft: AnswerDraft,
    reader: ExtractiveReader,
    query: ReaderQuery,
    kind: QuestionKind,
) -> AnswerDecision:
    # Given a follow-up with the question before it, a small model answers the wrong one.
    wants_opinion = not (draft.findings.has_exact_answer or question.previous or kind in (*_WANTS_A_PASSAGE, "advice"))
    decision = score.score_and_decide(context, reader, query, kind, question.second_opinion if wants_opinion else None)
    if relevance.asks_for_unknown_identifier(found) or (kind == "advice" and decision.certainty != "sure"):
        return replace(decision, certainty="unknown", ranked=[])
    return decision


def _whole_passage_answer(
    context: Context,
    question: ContextualQuestion,
    found: DetailedSearchResult,
    decision: AnswerDecision,
    kind: QuestionKind,
    statements: FactStatingChunks,
) -> AnswerDraft | None:
    """Answer with whole passages, or return `None` if the reader's decision is the better answer."""
    is_plain = not (decision.earlier or decision.doubt in ("due", "ended"))
    if not ((kind in _WANTS_A_PASSAGE and is_plain) or (question.event_period and decision.certainty != "sure")):
        return None
    quoted = _answer_from_passage(
        context, question, passage_answers.answer_with_passages(context, question, found), decision, kind
    )
    if not (quoted.has_answer or quoted.related):
        quoted.related = _related_sources(context, decision, statements)
    # A long question asks for details, so a passage that has only some of its words is left to the reader.
    wants_details = not question.event_period and relevance.asks_for_details(found)
    is_read = decision.certainty == "sure" and (quoted.has_answer or kind != "passage")
    return quoted if quoted.certainty == "sure" or not (wants_details or is_read) else None


def _build_reader_query(
    context: Context, question: ContextualQuestion, found: DetailedSearchResult, pinned: Sequence[Chunk]
) -> ReaderQuery:
    period = FactQuestion(question.text, found.query.period).period
    if period and not (question.event_period or found.query.authors or "did" in split_words(question.text)):
        # "What was the rent in March?" asks what was newest then, and that is seldom from March itself.
        text = re.sub(rf"(?: (?:in|on|of|as of|during))? {re.escape(period.phrase)}", "", question.full_text)
        (since, until), end = time_bounds(question.filters, context.calendar()), to_micros(period.end)
        if found.result.hits and changeability_score(text) > 0 and (since is None or since < end):
            filters = question.filters if until and until < end else replace(question.filters, until=period.end)
            then = context.searcher.search(text, len(found.result.hits), filters, spread=False)
            if then.state:
                return ReaderQuery(text, then, then.result.hits, pinned, period)
    return ReaderQuery(question.full_text, found, found.result.hits, pinned, period, question.filters)


def _load_reader(
    context: Context, question: ContextualQuestion, found: DetailedSearchResult, draft: AnswerDraft
) -> ExtractiveReader | None:
    """Return the reader, or `None` if it is unusable. Without vectors no change can be found, so nothing is read."""
    if found.state is None:
        return None
    if context.settings.get("answer.reader") == "off":
        draft.notes.append("The setting answer.reader is `off`.")
        return None
    try:
        reader = context.reader.get(question.report_download)
    except LocalModelError as error:
        draft.notes.append(str(error))
        return None
    if found.query.is_foreign or not reader.is_english(question.text):
        draft.notes.append("Answers are checked only in English.")
        return None
    return reader


def _pinned_chunks(
    context: Context, question: ContextualQuestion, found: DetailedSearchResult, draft: AnswerDraft
) -> list[Chunk]:
    """Return the chunks that must be read: those of the facts asked for, or those that the last answer cited."""
    names = [fact.chunk for fact in draft.findings.facts] if draft.findings.has_exact_answer else []
    names += [source.id for source in question.cited if question.previous and source.id.kind == "chunk"]
    numbers = [name.number for name in names]
    allowed = [number for number in numbers if found.state and found.state.allowed[number : number + 1].any()]
    with context.database.read() as tx:
        return list(chunks.fetch(tx, allowed[:_MAX_PINNED]).values())


def _fact_stating_chunks(context: Context, hits: Sequence[Chunk]) -> FactStatingChunks:
    with fact_read_transaction(context) as fact_reader:
        return {name: bool(periods) for name, periods in outdated_chunks.facts_by_chunk(fact_reader.tx, hits).items()}


def _as_unchecked(draft: AnswerDraft, notes: list[str]) -> AnswerDraft:
    draft = replace(draft, notes=list(dict.fromkeys([*draft.notes, *notes])), is_checked=False)
    is_one_fact = draft.findings.has_exact_answer and not any(source.id.kind == "chunk" for source in draft.sources)
    return draft if is_one_fact else draft.as_unsure(UNSURE_MESSAGES["unchecked"])


def _answer_from_decision(
    context: Context,
    question: ContextualQuestion,
    found: DetailedSearchResult,
    draft: AnswerDraft,
    decision: AnswerDecision,
    statements: FactStatingChunks | None,
) -> AnswerDraft:
    """Word the reader's decision. `statements` is `None` if the memory has no facts."""
    quotes = [format_answer.build_quote_from_candidate(entry, decision, question.text) for entry in decision.shown]
    if statements is not None:
        statements = {quote.hit.id: True for quote in quotes if quote.hit.id in statements}
        passages = [quote for quote in quotes if quote.hit.id not in statements]
        quotes = attach_facts(context, question, found, quotes, passages, draft)
        findings = draft.findings
        findings.quoted = [q for q in findings.quoted if q.fact.subject or q.fact.chunk in statements or q.standing]
        if not (quotes or findings.quoted):
            return _unknown_answer(context, question, found, draft, decision, statements)
        # A fact records whether it still holds and a passage does not, so the fact gives the value and standing.
        if len(quotes) < len(passages) or not fact_answers.are_plain_notes(findings):
            is_doubted = decision.doubt and (quotes or not findings.is_exact)
            findings.is_exact = True
            draft = fact_answers.answer_from_facts(context, question, found, draft, quotes)
            return draft.as_unsure(UNSURE_MESSAGES[decision.doubt]) if decision.doubt and is_doubted else draft
    body, sources = answer_text.format_body(draft.findings, quotes)
    draft.facts += draft.findings.facts_and_reminders
    return format_answer.format_decision(draft, decision, body, sources)


def _answer_from_facts(
    context: Context,
    question: ContextualQuestion,
    found: DetailedSearchResult,
    draft: AnswerDraft,
    decision: AnswerDecision,
    statements: FactStatingChunks,
) -> AnswerDraft:
    """Answer from facts. A newer or more relevant passage never replaces a fact, but makes the answer unsure."""
    later, better = _rival_passages(draft.findings.facts, decision, statements)
    is_past = FactQuestion(question.text, None).is_past
    rivals = [] if is_past and not better else list(dict.fromkeys([*later[::-1], *better]))
    quotes = [
        format_answer.build_quote_from_candidate(candidate, decision)
        for candidate in rivals[: MAX_SHOWN_CANDIDATES - 1]
    ]
    quotes = attach_facts(context, question, found, quotes, quotes, draft) if quotes else []
    draft = fact_answers.answer_from_facts(context, question, found, draft, quotes)
    return draft.as_unsure(UNSURE_MESSAGES["changed" if later else "several"]) if quotes else draft


def _rival_passages(
    selected: list[Fact], decision: AnswerDecision, statements: FactStatingChunks
) -> tuple[list[AnswerCandidate], list[AnswerCandidate]]:
    """Return the passages with another value that are newer than the facts, and those that answer better."""
    passages = [candidate for candidate in decision.candidates if candidate.chunk.id not in statements]
    passages = [c for c in passages if not any(is_same_value(c.value, f.value or f.text) for f in selected)]
    newest = max(fact.confirmed for fact in selected)
    later = [c for c in passages if c.p_asserted >= score.PLAUSIBLE_THRESHOLD and c.chunk.time > newest]
    facts_miss = all(c.p_asserted < _MIN_FACT_PROBABILITY for c in decision.candidates if c.chunk.id in statements)
    return later, [c for c in decision.shown if c in passages and facts_miss and decision.certainty == "sure"]


def _answer_from_passage(
    context: Context, question: ContextualQuestion, draft: AnswerDraft, decision: AnswerDecision, kind: QuestionKind
) -> AnswerDraft:
    """Answer with the passage asked for, adding any later passage that may change it."""
    draft = replace(draft, decision=decision)
    cited = {source.id: source for source in draft.sources}
    if not draft.has_answer or draft.findings.has_exact_answer:
        return draft
    later = [entry for entry in decision.candidates if entry.chunk.id not in cited and _may_change(entry, set(cited))]
    if later:
        source = answer_text.source_from_quotes([format_answer.build_quote_from_candidate(later[-1], decision)])
        draft = replace(draft, text=join_paragraphs(draft.text, answer_text.format_quote(source)))
        draft.sources, draft.found = unique_sources(*draft.sources, source), [(source.id, True), *draft.found]
        return draft.as_unsure(UNSURE_MESSAGES["changed"])
    quoted = [(entry, entry.text.find(entry.quote[:20])) for entry in draft.sources if entry.id.kind == "chunk"]
    with context.database.read() as tx:
        is_marked = any(retired_status_at(tx, source, max(position, 0), question.text) for source, position in quoted)
    if is_marked:
        return draft.as_unsure(UNSURE_MESSAGES["marked"])
    return draft if kind in _WANTS_A_PASSAGE else draft.as_unsure(UNSURE_MESSAGES["weak"])


def _may_change(candidate: AnswerCandidate, cited: set[str]) -> bool:
    is_likely = max(candidate.p_asserted, candidate.p_successor) >= _MAY_CHANGE
    return is_likely and candidate.anchor is not None and candidate.anchor.chunk.id in cited


def _unknown_answer(
    context: Context,
    question: ContextualQuestion,
    found: DetailedSearchResult,
    draft: AnswerDraft,
    decision: AnswerDecision,
    statements: FactStatingChunks,
) -> AnswerDraft:
    if draft.findings.quoted:  # A note that has every word of the question.
        return fact_answers.answer_from_facts(context, question, found, draft).as_unsure(UNSURE_MESSAGES["weak"])
    related = _related_sources(context, decision, statements)
    results = follow_up_results([], [source.id for source in related])
    return replace(answer_text.unknown_answer(draft), related=related, found=results)


def _related_sources(context: Context, decision: AnswerDecision, statements: FactStatingChunks) -> list[CitedSource]:
    """Return related passages, except facts' sentences, which would be shown without their standing."""
    related = [source for source in format_answer.related_sources(decision) if source.id not in statements]
    return passage_answers.flag_retired_values(context, related)
