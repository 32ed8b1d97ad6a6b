"""The events of a period, whole and in order: "what's on my calendar on Monday?"."""

import numpy as np

from stilltrue.answer.draft import Draft, joined, listed
from stilltrue.answer.quotes import answer_text
from stilltrue.context import Context
from stilltrue.documents import CALENDAR
from stilltrue.results.search import Period
from stilltrue.search.calendar_queries import apart_from_agenda
from stilltrue.search.filters import Filters
from stilltrue.store import chunks
from stilltrue.text.formatting import counted, written_period
from stilltrue.text.terms import telling

MOST_SHOWN = 25
_FILLERS = telling("show list tell look like please anything got")


def answer(context: Context, question: str, period: Period, within: Filters) -> Draft | None:
    """`None` if the question asks for more than that, or there is no calendar."""
    rest = apart_from_agenda(question)
    if rest is None or telling(rest) - telling(period.phrase) - _FILLERS:
        return None
    with context.database.read() as tx:
        catalog, allowed = context.searcher.allowed(tx, within)
        if (label := catalog.labels["app"].get(CALENDAR)) is None:
            return None
        columns = catalog.columns
        found = np.flatnonzero(allowed & catalog.labelled("app", [label]) & ~columns["outdated"][: len(allowed)])
        # A long description goes on in further chunks.
        found = found[np.sort(np.unique(columns["document"][found], return_index=True)[1])]
        shown = found[np.argsort(columns["time"][found], kind="stable")[:MOST_SHOWN]].tolist()
        rows = chunks.fetch(tx, shown)
    if not shown:  # A note or a message may still speak of that day.
        return None
    hits = [rows[number] for number in shown]
    sources = [answer_text.quoting(hit, hit.text.partition("\n")[0]) for hit in hits]
    head = f"Your calendar has {counted(len(found), 'event')} for {written_period(period)}"
    head += f". These are the first {len(shown)}:" if len(found) > len(shown) else ":"
    draft = Draft(joined(head, *map(answer_text.quoted_line, sources)), range=period, hits=hits)
    draft.sources, draft.found = sources, listed([hit.id for hit in hits], [])
    return draft
