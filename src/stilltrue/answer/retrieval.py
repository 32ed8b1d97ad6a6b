"""One search, and the answer that it gives with no language model. A model's answer starts from this too."""

import re
from dataclasses import replace

import numpy as np

from stilltrue.answer.draft import Draft, joined, listed
from stilltrue.answer.extractive import answer_hits
from stilltrue.answer.question import Asked
from stilltrue.answer.quotes import agenda, generic_words, passage_answers
from stilltrue.answer.quotes.select_sentences import as_hit
from stilltrue.clock import from_micros, to_micros
from stilltrue.context import Context
from stilltrue.facts.fact_text import defused
from stilltrue.observations import FEEDS
from stilltrue.results.search import Period
from stilltrue.search.filters import Filters, bounds
from stilltrue.search.period_summary import digest
from stilltrue.search.searcher import Found
from stilltrue.store import chunks
from stilltrue.text.formatting import counted, written_period
from stilltrue.text.periods import Calendar
from stilltrue.text.terms import terms

# A model reads more than is weighed for a quotation.
HITS = 24
IN_A_DIGEST = 8


def search(context: Context, asked: Asked) -> Found:
    filters = narrowed(asked.filters, asked.within, context.calendar())
    found = context.searcher.search(asked.in_full, HITS, filters, spread=False)
    hits = [hit for hit in found.result.hits if hit.id not in asked.without]
    return replace(found, result=replace(found.result, hits=hits, range=asked.within or found.result.range))


def answer(context: Context, asked: Asked, found: Found) -> Draft:
    period = found.result.range
    if events := period and agenda.answer(
        context, asked.text, period, narrowed(asked.filters, period, context.calendar())
    ):
        return events
    is_listed = found.is_listing and (found.query.authors or found.query.apps)
    # What somebody else did in a period is often told after it.
    is_of_others = found.query.authors and not (asked.within or re.search(r"\b(?:I|me|us|we|any\w*)\b", asked.text))
    if found.result.range and generic_words.is_general(asked.in_full, found) and not (is_listed or is_of_others):
        return _digest(context, asked, found, found.result.range)
    return (
        passage_answers.answer(context, asked, found) if found.is_listing else answer_hits.answer(context, asked, found)
    )


def narrowed(filters: Filters, period: Period | None, calendar: Calendar) -> Filters:
    if period is None:
        return filters
    since, until = bounds(filters, calendar)
    start, end = to_micros(period.start), to_micros(period.end)
    start = start if since is None else max(start, since)
    end = max(start, end if until is None else min(end, until))
    return replace(filters, since=from_micros(start, calendar.zone), until=from_micros(end, calendar.zone))


def _digest(context: Context, asked: Asked, found: Found, period: Period) -> Draft:
    worded = [
        match.chunks
        for match in found.matches
        if match.key.role == "word" and match.key.terms[0] not in generic_words.IDLE
    ]
    with context.database.read() as tx:
        catalog, allowed = context.searcher.allowed(tx, narrowed(asked.filters, period, context.calendar()))
        numbers = np.arange(len(allowed))
        allowed = allowed & ~np.isin(numbers, [name.number for name in asked.without])
        if not (asked.filters.app or found.query.apps):  # What was fetched did not happen to the user.
            allowed = allowed & ~catalog.labelled("app", catalog.labels_of_apps(FEEDS))
        allowed = generic_words.meant(asked.text, found, catalog, allowed)
        favoured = np.isin(numbers, np.concatenate(worded)) if worded else np.zeros(len(allowed), bool)
        summed = digest(
            catalog, allowed, favoured, HITS, is_of_reading=not generic_words.READING.isdisjoint(terms(asked.text))
        )
        rows = chunks.fetch(tx, summed.chunks)
    # A daily meeting, or a page that is opened every day, is told once.
    places = {(rows[n].author, rows[n].text): place for place, n in reversed(list(enumerate(summed.chunks)))}.values()
    hits = [as_hit(rows[summed.chunks[place]]) for place in sorted(places)]
    shown = min(sum(place < summed.leading for place in places), IN_A_DIGEST)
    hits[:shown] = sorted(hits[:shown], key=lambda hit: (hit.time, hit.id.number))
    listing = replace(found, result=replace(found.result, hits=hits[:shown]), is_listing=True)
    draft = passage_answers.answer(context, asked, listing, shown)
    if not summed.total:
        draft.text = f"I found nothing in your memory for {written_period(period)}."
    elif draft.sources and summed.total > shown:
        apps = ", ".join(f"{name} {count:,}" for name, count in list(summed.apps.items())[:5])
        where = f"{summed.threads:,} conversations and documents" if summed.threads > 1 else "one place"
        head = f"That period has {counted(summed.total, 'passage')} in {where}{f' ({apps})' if apps else ''}."
        draft.text = joined(defused(head) + " These stand out:", draft.text)
    draft.hits = list(hits)
    draft.found = listed([source.id for source in draft.sources], [hit.id for hit in hits[shown:]])
    return draft
