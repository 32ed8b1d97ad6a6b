"""Searches once and answers without a language model. A model's answer starts from this draft too."""

import re
from dataclasses import replace

import numpy as np

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.extractive import answer_hits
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
from stilltrue.text.terms import stemmed_terms

# More than the reader considers, since a language model reads these too.
MAX_HITS = 24
MAX_DIGEST_PASSAGES = 8


def search(context: Context, asked: ContextualQuestion) -> DetailedSearchResult:
    filters = narrow_to_period(asked.filters, asked.within, context.calendar())
    found = context.searcher.search(asked.full_text, MAX_HITS, filters, spread=False)
    hits = [hit for hit in found.result.hits if hit.id not in asked.without]
    return replace(found, result=replace(found.result, hits=hits, range=asked.within or found.result.range))


def answer(context: Context, asked: ContextualQuestion, found: DetailedSearchResult) -> AnswerDraft:
    period = found.result.range
    filters = narrow_to_period(asked.filters, period, context.calendar())
    if period and (events := agenda.answer(context, asked.text, period, filters)):
        return events
    is_listed = found.is_listing and (found.query.authors or found.query.apps)
    # What somebody else did in a period is often reported after it.
    is_of_others = found.query.authors and not (asked.within or re.search(r"\b(?:I|me|us|we|any\w*)\b", asked.text))
    if period and generic_questions.is_generic_question(asked.full_text, found) and not (is_listed or is_of_others):
        return _digest(context, asked, found, period)
    if found.is_listing:
        return passage_answers.answer(context, asked, found)
    return answer_hits.answer(context, asked, found)


def narrow_to_period(filters: SearchFilters, period: TimeRange | None, calendar: UserCalendar) -> SearchFilters:
    if period is None:
        return filters
    since, until = time_bounds(filters, calendar)
    start, end = to_micros(period.start), to_micros(period.end)
    start = start if since is None else max(start, since)
    end = max(start, end if until is None else min(end, until))
    return replace(filters, since=from_micros(start, calendar.zone), until=from_micros(end, calendar.zone))


def _digest(context: Context, asked: ContextualQuestion, found: DetailedSearchResult, period: TimeRange) -> AnswerDraft:
    worded = [
        match.chunks
        for match in found.matches
        if match.key.role == "word" and match.key.terms[0] not in generic_questions.STOP_WORD_STEMS
    ]
    filters = narrow_to_period(asked.filters, period, context.calendar())
    is_of_reading = not generic_questions.READING_TERMS.isdisjoint(stemmed_terms(asked.text))
    with context.database.read() as tx:
        catalog, allowed = context.searcher.filter_chunks(tx, filters)
        numbers = np.arange(len(allowed))
        allowed = allowed & ~np.isin(numbers, [name.number for name in asked.without])
        if not (asked.filters.app or found.query.apps):  # Fetched feeds are not the user's activity.
            allowed = allowed & ~catalog.label_mask("app", catalog.labels_of_apps(FEED_SOURCES))
        allowed = generic_questions.filter_by_author_and_app(asked.text, found, catalog, allowed)
        favoured = np.isin(numbers, np.concatenate(worded)) if worded else np.zeros(len(allowed), bool)
        summed = summarize_period(catalog, allowed, favoured, MAX_HITS, is_of_reading=is_of_reading)
        rows = chunks.fetch(tx, summed.chunks)
    # List a daily meeting, or a page that is opened every day, only once.
    places = {(rows[n].author, rows[n].text): place for place, n in reversed(list(enumerate(summed.chunks)))}.values()
    hits = [as_hit(rows[summed.chunks[place]]) for place in sorted(places)]
    shown = min(sum(place < summed.leading for place in places), MAX_DIGEST_PASSAGES)
    hits[:shown] = sorted(hits[:shown], key=lambda hit: (hit.time, hit.id.number))
    listing = replace(found, result=replace(found.result, hits=hits[:shown]), is_listing=True)
    draft = passage_answers.answer(context, asked, listing, shown)
    if not summed.total:
        draft.text = f"I found nothing in your memory for {format_period(period)}."
    elif draft.sources and summed.total > shown:
        apps = ", ".join(f"{name} {count:,}" for name, count in list(summed.apps.items())[:5])
        where = f"{summed.threads:,} conversations and documents" if summed.threads > 1 else "one place"
        head = f"That period has {format_count(summed.total, 'passage')} in {where}{f' ({apps})' if apps else ''}."
        draft.text = join_paragraphs(escape_citations(head) + " These stand out:", draft.text)
    draft.hits = list(hits)
    draft.found = follow_up_results([source.id for source in draft.sources], [hit.id for hit in hits[shown:]])
    return draft
