"""Searches once and answers without a language model. A model's answer starts from this draft too."""

import re
from dataclasses import replace

import numpy as np

from stilltrue.answer import other_languages
from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.extractive import answer_hits
from stilltrue.answer.extractive.format_answer import UNSURE_MESSAGES
from stilltrue.answer.named_folders import narrow_to_named_folder
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import agenda, generic_questions, passage_answers
from stilltrue.answer.quotes.select_sentences import as_hit
from stilltrue.clock import from_micros, to_micros
from stilltrue.context import Context
from stilltrue.facts.fact_text import escape_citations
from stilltrue.observations import FEED_SOURCES
from stilltrue.results.search import TimeRange
from stilltrue.search.filters import SearchFilters, time_bounds
from stilltrue.search.period_summary import summarize_period
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store import chunks
from stilltrue.text.formatting import format_count, format_period
from stilltrue.text.periods import UserCalendar
from stilltrue.text.terms import stemmed_words

# More than the reader considers, since a language model reads these too.
MAX_HITS = 24
MAX_DIGEST_PASSAGES = 8


def search(context: Context, question: ContextualQuestion) -> DetailedSearchResult:
    filters = narrow_to_period(question.filters, question.event_period, context.calendar())
    found = context.searcher.search(question.full_text, MAX_HITS, filters, spread=False)
    found = narrow_to_named_folder(question.full_text, found)
    hits = [hit for hit in found.result.hits if hit.id not in question.excluded_chunks]
    return replace(found, result=replace(found.result, hits=hits, range=question.event_period or found.result.range))


def search_and_answer(context: Context, question: ContextualQuestion, found: DetailedSearchResult) -> AnswerDraft:
    period = found.result.range
    filters = narrow_to_period(question.filters, period, context.calendar())
    if period and (events := agenda.list_events_if_asked(context, question.text, period, filters)):
        return events
    is_listed = found.is_listing and (found.query.authors or found.query.apps)
    # What somebody else did in a period is often reported after it.
    mentions_user = re.search(r"\b(?:I|me|us|we|any\w*)\b", question.text)
    is_of_others = found.query.authors and not (question.event_period or mentions_user)
    if period and generic_questions.is_generic_question(question.full_text, found) and not (is_listed or is_of_others):
        return _digest(context, question, found, period)
    # No list tells the verbs of "what did I do?" in other languages. One word that is nowhere in memory may be such.
    words = [match for match in found.matches if match.key.role == "word"]
    if period and found.query.is_foreign and len(words) == 1 and not len(words[0].chunks):
        return _digest(context, question, found, period).as_unsure(UNSURE_MESSAGES["weak"])
    if found.is_listing:
        return passage_answers.answer_with_passages(context, question, found)
    return other_languages.complete_answer(
        context, question, found, answer_hits.answer_from_hits(context, question, found)
    )


def narrow_to_period(filters: SearchFilters, period: TimeRange | None, calendar: UserCalendar) -> SearchFilters:
    if period is None:
        return filters
    since, until = time_bounds(filters, calendar)
    start, end = to_micros(period.start), to_micros(period.end)
    start = start if since is None else max(start, since)
    end = max(start, end if until is None else min(end, until))
    return replace(filters, since=from_micros(start, calendar.zone), until=from_micros(end, calendar.zone))


def _digest(
    context: Context, question: ContextualQuestion, found: DetailedSearchResult, period: TimeRange
) -> AnswerDraft:
    word_matches = [
        match.chunks
        for match in found.matches
        if match.key.role == "word" and match.key.terms[0] not in generic_questions.STOP_WORD_STEMS
    ]
    filters = narrow_to_period(question.filters, period, context.calendar())
    is_of_reading = not generic_questions.READING_TERMS.isdisjoint(stemmed_words(question.text))
    with context.database.read() as tx:
        catalog, allowed = context.searcher.filter_chunks(tx, filters)
        numbers = np.arange(len(allowed))
        allowed = allowed & ~np.isin(numbers, [name.number for name in question.excluded_chunks])
        if not (question.filters.app or found.query.apps):  # Fetched feeds are not the user's activity.
            allowed = allowed & ~catalog.label_mask("app", catalog.labels_of_apps(FEED_SOURCES))
        allowed = generic_questions.filter_by_author_and_app(question.text, found, catalog, allowed)
        favoured = np.isin(numbers, np.concatenate(word_matches)) if word_matches else np.zeros(len(allowed), bool)
        summary = summarize_period(catalog, allowed, favoured, MAX_HITS, is_of_reading=is_of_reading)
        rows = chunks.fetch(tx, summary.chunks)
    # List a daily meeting, or a page that is opened every day, only once.
    positions = {
        (rows[n].author, rows[n].text): position for position, n in reversed(list(enumerate(summary.chunks)))
    }.values()
    hits = [as_hit(rows[summary.chunks[position]]) for position in sorted(positions)]
    shown = min(sum(position < summary.leading for position in positions), MAX_DIGEST_PASSAGES)
    hits[:shown] = sorted(hits[:shown], key=lambda hit: (hit.time, hit.id.number))
    listing = replace(found, result=replace(found.result, hits=hits[:shown]), is_listing=True)
    draft = passage_answers.answer_with_passages(context, question, listing, shown)
    if not summary.total:
        draft.text = f"I found nothing in your memory for {format_period(period)}."
    elif draft.sources and summary.total > shown:
        apps = ", ".join(f"{name} {count:,}" for name, count in list(summary.apps.items())[:5])
        where = f"{summary.threads:,} conversations and documents" if summary.threads > 1 else "one place"
        head = f"That period has {format_count(summary.total, 'passage')} in {where}{f' ({apps})' if apps else ''}."
        draft.text = join_paragraphs(escape_citations(head) + " These stand out:", draft.text)
    draft.hits = list(hits)
    draft.found = follow_up_results([source.id for source in draft.sources], [hit.id for hit in hits[shown:]])
    return draft
