"""Builds an answer from facts: the value, each fact in its source's words, then the value that it replaced."""

from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import FactQuestion, QuotedFact, SelectedFacts
from stilltrue.answer.quotes.select_sentences import Quote
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.messages import user_message
from stilltrue.observations import is_from_feeds
from stilltrue.results.facts import CURRENT_STATUSES, Fact
from stilltrue.results.search import CitedSource
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store.facts import facts, judgement_queue
from stilltrue.text.formatting import format_count
from stilltrue.text.terms import content_terms

# A longer value, such as a paragraph of travel advice, is shown only as a quotation.
_LONGEST_VALUE = 120
_MAX_PENDING_SENTENCES = 200


def answer_from_facts(
    context: Context,
    contextual: ContextualQuestion,
    found: DetailedSearchResult,
    draft: AnswerDraft,
    passages: Sequence[Quote] = (),
) -> AnswerDraft:
    """Write the answer for a draft whose `findings` include facts."""
    findings = draft.findings
    body, sources = answer_text.format_body(findings, passages)
    left_out = user_message("more_facts", count=format_count(findings.left_out, "more fact"))
    draft = replace(draft, text=join_paragraphs(left_out if findings.left_out else "", body), sources=sources)
    draft.facts += findings.facts_and_reminders
    shown = [*(fact.id for fact in findings.facts), *(quote.hit.id for quote in passages)]
    draft.found = follow_up_results(shown, [])
    question = FactQuestion(contextual.text, found.result.range)
    if found.is_listing:
        return draft
    if doubt := _unsure_reason(findings, question) or _pending_check_reason(context, findings):
        return draft.as_unsure(doubt)
    answering, earlier = _answering_facts(findings.facts, question), []
    value = _value(answering) if question.wants_a_value and not findings.left_out else None
    if value and len(answering) == 1 and not question.is_past:
        earlier = _previous_value_sources(context, answering[0], findings.facts)
    text = join_paragraphs(escape_citations(value or ""), draft.text, *map(answer_text.format_earlier_value, earlier))
    return replace(draft, text=text, value=value, earlier=earlier, sources=[*sources, *earlier])


def _answering_facts(selected: list[Fact], question: FactQuestion) -> list[Fact]:
    if question.wants_history:
        return [fact for fact in selected if fact.status not in CURRENT_STATUSES]
    return [fact for fact in selected if question.is_past or fact.status in CURRENT_STATUSES]


def are_plain_notes(findings: SelectedFacts) -> bool:
    """Return whether all the facts are current notes without a slot, which add nothing to their passages."""
    return all(fact.subject is None and fact.status == "current" for fact in findings.facts)


def _unsure_reason(findings: SelectedFacts, question: FactQuestion) -> str | None:
    if any(fact.doubts for fact in findings.facts):
        return "a later statement may have changed it"
    if any(fact.status == "contested" for fact in findings.facts):
        return "the sources disagree"
    if not question.period and all(fact.status == "stale" for fact in findings.facts):
        return "it has not been confirmed for too long"
    return None if findings.is_exact else "this is only the closest that I know"


def _pending_check_reason(context: Context, findings: SelectedFacts) -> str | None:
    current = [fact for fact in findings.facts if fact.status in CURRENT_STATUSES and not is_from_feeds(fact.sources)]
    with context.database.read() as tx:
        for fact in current:
            pending = judgement_queue.pending_sentences_since(
                tx, fact.scope, to_micros(fact.confirmed), _MAX_PENDING_SENTENCES
            )
            for sentence, is_old_note in pending:
                if sentence != fact.text and (not is_old_note or content_terms(fact.value) & content_terms(sentence)):
                    return "a later statement has not been checked against this yet"
    return None


def _value(answering: list[Fact]) -> str | None:
    """Return the facts' values as one short string, or `None` if they are long or belong to several slots."""
    slots = {(fact.scope, fact.subject, fact.attribute) for fact in answering}
    value = ", ".join(dict.fromkeys(" ".join((fact.value or "").split()) for fact in answering))
    return value if len(slots) == 1 and 0 < len(value) <= _LONGEST_VALUE else None


def _previous_value_sources(context: Context, fact: Fact, selected: list[Fact]) -> list[CitedSource]:
    """Return the source of the fact's previous value, unless the answer already includes it."""
    with fact_read_transaction(context) as fact_reader:
        period = facts.by_number(fact_reader.tx, fact.id.number)
        if not period or period.many or is_from_feeds(period.sources):
            return []
        ended = [other for other in facts.in_slot(fact_reader.tx, period.slot) if other.has_ended(fact_reader.at)]
        before = fact_reader.build_facts(sorted(ended, key=lambda other: (other.start, other.number))[-1:])
        shown = {quoted.id for quoted in selected}
        return [
            answer_text.source_from_fact(QuotedFact.from_fact(fact_reader, old, f"Earlier: {old.value}"))
            for old in before
            if old.superseded_by == fact.id and old.id not in shown and len(old.value or "") <= _LONGEST_VALUE
        ]
