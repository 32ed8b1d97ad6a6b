"""Answers with whole passages, chosen by similarity to the question and not by the reader model.

This serves listings, questions that want the text itself, and any question when there is no reader.
"""

from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text, fact_answers, relevance
from stilltrue.answer.quotes.fact_lookup import attach_facts
from stilltrue.answer.quotes.select_sentences import Quote
from stilltrue.answer.verify import retired_values
from stilltrue.context import Context
from stilltrue.facts import outdated_chunks
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.results.search import CitedSource
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store.facts import facts
from stilltrue.text.formatting import format_period

# The term coverage, or else the cosine, that a passage needs in a period counted from an event. With so few chunks the
# relevance threshold is low, and a wrong "yes" costs more.
_MIN_FIT_IN_PERIOD, _MIN_FIT_FOR_YES = (0.01, 0.25), (0.6, 0.5)


def empty_draft(found: DetailedSearchResult) -> AnswerDraft:
    draft = AnswerDraft(range=found.result.range, notes=list(found.result.notes), hits=list(found.result.hits))
    draft.names_an_author = bool(found.named_people)
    return draft


def answer_with_passages(
    context: Context,
    question: ContextualQuestion,
    found: DetailedSearchResult,
    most_listed: int = answer_text.MAX_LISTED,
) -> AnswerDraft:
    with fact_read_transaction(context) as fact_reader:
        has_facts = facts.has_facts(fact_reader.tx)
        statements = set(outdated_chunks.facts_by_chunk(fact_reader.tx, found.result.hits))
    quotes, relevant = answer_text.select_quotes(found, statements, most_listed)
    passages, draft = [quote for quote in quotes if quote.hit.id not in statements], empty_draft(found)
    if has_facts:
        passages = attach_facts(context, question, found, quotes, passages, draft)
    if not found.is_listing:
        passages = _drop_weak_passages(question, draft, passages)
    passed_over = statements | {quote.hit.id for quote in quotes}
    others = [name for name in relevant if name not in passed_over]
    if draft.findings.quoted:
        draft = fact_answers.answer_from_facts(context, question, found, draft, passages)
    elif not passages:
        draft = answer_text.unknown_answer(draft)
    elif _misses_named_author(found, passages):
        lack = escape_citations(f"Nothing by or about {' or '.join(sorted(found.named_authors)[:3])} does.")
        draft = replace(answer_text.unknown_answer(draft, lack), related=answer_text.sources_from_quotes(passages))
        others = [*(quote.hit.id for quote in passages), *others]
    else:
        draft = _answer_from_passages(found, draft, passages)
    return replace(draft, found=follow_up_results([name for name, _ in draft.found], others))


def _drop_weak_passages(question: ContextualQuestion, draft: AnswerDraft, passages: list[Quote]) -> list[Quote]:
    """Drop the passages that rank high only because they are in the question's period."""
    if question.event_period:
        cover, cosine = _MIN_FIT_FOR_YES if classify_question(question.text) == "yesno" else _MIN_FIT_IN_PERIOD
        passages = [quote for quote in passages if quote.chunk_coverage >= cover or (quote.cosine or 0) >= cosine]
    if draft.range and draft.findings.has_exact_answer:
        passages = [quote for quote in passages if quote.coverage]
    return passages


def _misses_named_author(found: DetailedSearchResult, passages: list[Quote]) -> bool:
    if found.is_listing or not found.query.authors:
        return False
    return not any(relevance.matches_named_author(found, quote) for quote in passages)


def flag_retired_values(context: Context, passages: Sequence[CitedSource]) -> list[CitedSource]:
    """Add a warning to each passage that repeats a retired fact."""
    own_names = context.settings.get("user.name")
    with fact_read_transaction(context) as fact_reader:
        if not facts.has_facts(fact_reader.tx):
            return list(passages)
        flagged = []
        for source in passages:
            if repeated := retired_values.find_in_passage(fact_reader, source, source.quote, own_names):
                warning = retired_values.describe_statuses(fact_reader, fact_reader.build_facts(repeated))
                source = replace(source, standing=warning, outdated=True)
            flagged.append(source)
        return flagged


def _answer_from_passages(found: DetailedSearchResult, draft: AnswerDraft, passages: list[Quote]) -> AnswerDraft:
    draft.text, draft.sources = answer_text.format_body(draft.findings, passages)
    draft.facts += [quoted.fact for quoted in draft.findings.reminders]
    draft.found, period = follow_up_results([quote.hit.id for quote in passages], []), found.result.range
    if found.is_listing and len(found.result.hits) > len(passages):
        head = f"These are the latest {len(passages)}. A search lists the rest."
        return replace(draft, text=join_paragraphs(head, draft.text))
    if period and not any(period.start <= quote.hit.time < period.end for quote in passages):
        return draft.as_unsure(f"nothing dated {format_period(period)} answers that, and this is from another time")
    if not found.is_listing and (word := relevance.find_unknown_qualifier(found, [quote.text for quote in passages])):
        return draft.as_unsure(f"nothing in your memory mentions ‘{word}’, and this is only the closest")
    if not (found.is_listing or relevance.is_close_match(found, passages[0])):
        return draft.as_unsure("this is on the subject, but may not be what you asked for")
    return draft
