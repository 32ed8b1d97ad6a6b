"""Answers "what's on my calendar on Monday?" with all of the period's events in order."""

import numpy as np

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.quotes import answer_text
from stilltrue.context import Context
from stilltrue.documents import CALENDAR_APP
from stilltrue.results.search import TimeRange
from stilltrue.search.calendar_queries import strip_calendar_phrases
from stilltrue.search.filters import SearchFilters
from stilltrue.store import chunks
from stilltrue.text.formatting import format_count, format_period
from stilltrue.text.terms import content_terms

MAX_EVENTS_SHOWN = 25
_FILLERS = content_terms("show list tell look like please anything got")


def list_events_if_asked(
    context: Context, question: str, period: TimeRange, within: SearchFilters
) -> AnswerDraft | None:
    """List the events, or return `None` if the question asks for more than that or there are none."""
    rest = strip_calendar_phrases(question)
    if rest is None or content_terms(rest) - content_terms(period.phrase) - _FILLERS:
        return None
    with context.database.read() as tx:
        catalog, allowed = context.searcher.filter_chunks(tx, within)
        if (label := catalog.labels["app"].get(CALENDAR_APP)) is None:
            return None
        columns = catalog.columns
        found = np.flatnonzero(allowed & catalog.label_mask("app", [label]) & ~columns["outdated"][: len(allowed)])
        # Keep only each event's first chunk, since a long description has several.
        found = found[np.sort(np.unique(columns["document"][found], return_index=True)[1])]
        shown = found[np.argsort(columns["time"][found], kind="stable")[:MAX_EVENTS_SHOWN]].tolist()
        rows = chunks.fetch(tx, shown)
    if not shown:  # A note or a message may still speak of that day.
        return None
    hits = [rows[number] for number in shown]
    sources = [answer_text.source_from_chunk(hit, hit.text.partition("\n")[0]) for hit in hits]
    head = f"Your calendar has {format_count(len(found), 'event')} for {format_period(period)}"
    head += f". These are the first {len(shown)}:" if len(found) > len(shown) else ":"
    draft = AnswerDraft(join_paragraphs(head, *map(answer_text.format_quote, sources)), range=period, hits=hits)
    draft.sources, draft.found = sources, follow_up_results([hit.id for hit in hits], [])
    return draft
