"""Finds the event that a question names, and when it happened."""

import re
from bisect import bisect
from dataclasses import replace
from datetime import time, timedelta
from typing import NamedTuple

from stilltrue.answer.quotes import answer_text, generic_questions
from stilltrue.answer.quotes.relevance import choose_quotes
from stilltrue.answer.quotes.select_sentences import Quote, as_hit, candidate_quotes, quotable_spans
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.documents import CALENDAR_APP, ONGOING_EVENT_PREFIX
from stilltrue.facts import outdated_chunks
from stilltrue.ids import Id
from stilltrue.results.search import Chunk, CitedSource, DuplicateChunk, SearchHit
from stilltrue.search.filters import SearchFilters
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store import chunks
from stilltrue.text.mentioned_dates import find_mentioned_periods
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.periods.spans import LocalTimeSpan, day_span
from stilltrue.text.sentence_types import QUESTION_FILLER_TERMS
from stilltrue.text.terms import content_terms, stemmed_terms

_HITS = 40
# Each further search looks past the latest that has been found, since the best matches need not be the latest.
_MAX_SEARCHES = 8
_REPEATS = 8
_NTH = {"second": 2, "third": 3, "fourth": 4, "fifth": 5}
_ORDER = re.compile(
    rf"\b(?:(?P<nth>first|earliest|{'|'.join(_NTH)})|(?P<next>next|upcoming)|latest|most recent|previous"
    r"|last(?! (?:week|month|year|night|\w+day)\b))\b(?: time(?: that)?)?",
    re.IGNORECASE,
)
_LIGHT = QUESTION_FILLER_TERMS.union(
    generic_questions.MEDIUM_TERMS, stemmed_terms("go take make visit attend speak see big appointment session")
)
# Earlier in the same clause as an event's words, these show that the event is mentioned but did not happen then.
_LEADS_AWAY = re.compile(
    r"\b(?:prep\w*|before|after|ahead of|agenda|remind\w*|should|must|need|have to|want|hope|maybe|cancel\w*|skip\w*"
    r"|miss(?:ed)?|postponed?|not|never|no|todo|tip|try|recommend\w*|follow(?:ing)?[- ]up|recap|book(?:ed)?|re"
    r"|(?:for|about|from|since) (?:the|my|our))\b"
    r"|n['’]t\b",
    re.IGNORECASE,
)
_TRAILS_AWAY = re.compile(
    r"^[^,.;:]{0,40}\b(?:prep\w*|agenda|cancell?ed|postponed|follow[- ]up|recap|takes|costs|opens|closes)\b|^[^.!]*\?",
    re.IGNORECASE,
)
_ONLY_MEANT = re.compile(r"\b(?:should|must|needs? to|is due|some ?time|one day)\b", re.IGNORECASE)
_WAS_DONE = re.compile(r"\b(?:went|had|was|were|did|today|\w{3,}ed)\b", re.IGNORECASE)
_TELLS = re.compile(r"\b(?:I|we|is|was|were|went|had|has|will)\b", re.IGNORECASE)
# The form in which the calendar importer writes an event of several days.
_UNTIL = re.compile(r", (?:until|\d\d:\d\d to) (\d\d? \w{3} \d{4})")
# Ranks for how reliably a passage dates the event.
_MENTION, _ACCOUNT, _ENTRY = range(3)


class EventOccurrence(NamedTuple):
    source: CitedSource
    span: LocalTimeSpan
    rank: int


class EventMatch(NamedTuple):
    occasion: EventOccurrence
    others: list[EventOccurrence]
    """One occurrence for each other day that matches."""
    which: str
    """Which occurrence was chosen, such as "latest"."""
    chunks: frozenset[Id]
    """The chunks that describe the chosen occurrence."""

    @property
    def is_sure(self) -> bool:
        return self.occasion.rank > _MENTION


def event_terms(phrase: str) -> set[str]:
    present = content_terms(_ORDER.sub(" ", phrase))
    return present - _LIGHT or present


def is_calendar_entry(chunk: Chunk) -> bool:
    return "calendar" in (chunk.app or "").lower()


def event_from_source(source: CitedSource, calendar: UserCalendar) -> EventMatch:
    """Treat a cited chunk or fact as the event, for "the day after that"."""
    its = frozenset([source.id] if source.id.kind == "chunk" else [])
    return EventMatch(EventOccurrence(source, _occurrence_from_chunk(source, calendar).span, _ENTRY), [], "one", its)


def find(context: Context, phrase: str, filters: SearchFilters, *, looks_ahead: bool = False) -> EventMatch | None:
    order, calendar = _ORDER.search(phrase), context.calendar()
    which = (order["nth"] or "").lower().replace("first", "earliest") if order else ""
    which = which or ("next" if (order["next"] if order else looks_ahead) else "latest")
    words, is_repeated = _ORDER.sub(" ", phrase), bool(order and "time" in order[0].lower())
    is_repeated = is_repeated or bool(order and not re.search(r"(?i)(?:^|\b(?:the|my|our) )$", phrase[: order.start()]))
    apps = generic_questions.app_name_pattern(words)
    words = (
        " ".join(word for word in words.split() if generic_questions.MEDIUM_TERMS.isdisjoint(stemmed_terms(word)))
        if apps
        else words
    )
    words = words if content_terms(words) else _ORDER.sub(" ", phrase)
    # Only the scope applies here. The other filters restrict the answer, not the event.
    among, fitting, taken = SearchFilters(scope=filters.scope), dict[str, EventOccurrence](), None
    for search in range(_MAX_SEARCHES):
        found = context.searcher.search(words, _HITS, among)
        fitting |= {
            one.source.id: one
            for one in _matching_occurrences(context, found, words, calendar, may_be_loose=not search)
        }
        # "The last mail from the bank" is not the last visit to it.
        carried = [one for one in fitting.values() if apps and apps.search(one.source.app or "")]
        before, taken = taken, _select_occurrence(carried or list(fitting.values()), which, is_repeated, calendar)
        is_all = not found.result.more and not any(hit.copies for hit in found.result.hits)
        if taken is None or is_all or (before and before.occasion == taken.occasion):
            break
        written = taken.occasion.source.time
        later = written + timedelta(seconds=1)
        among = replace(among, since=later) if which in ("latest", "next") else replace(among, until=written)
    return taken


def _matching_occurrences(
    context: Context, found: DetailedSearchResult, words: str, calendar: UserCalendar, *, may_be_loose: bool
) -> list[EventOccurrence]:
    period = found.result.range
    wanted = event_terms(words.replace(period.phrase, " ") if period else words)
    hits = [
        hit
        for hit in outdated_chunks.rerank_outdated_hits(context.database, context.settings, found.result).hits
        if not hit.outdated
    ]
    quotes = [quote for hit in hits if wanted and (quote := _quote_naming_event(hit, wanted))]
    if not quotes and may_be_loose and len(wanted) > 1:
        names = content_terms(" ".join(re.findall(r"(?<=\w )[A-Z]\w+|^[A-Z]\w+", words))) & wanted
        close = choose_quotes(found, candidate_quotes(found, hits[: answer_text.MAX_HITS_READ])) if names else []
        quotes = [quote for quote in close if names <= _terms_with_metadata(quote.hit, quote.text)]
        # "The Acme call" may be "the Acme meeting". Cooking for Dad is not calling him.
        if re.search(r"\b(?:I|we)\b", words, re.IGNORECASE):
            return [_occurrence_from_quote(quote, wanted, calendar)._replace(rank=_MENTION) for quote in quotes]
    # A series has thousands of days, and a question can mean only its first, or those around now or its period.
    moments = [-(2**62), *map(to_micros, (calendar.present, *((period.start, period.end) if period else ())))]
    occasions = [
        _occurrence_from_quote(quote, wanted, calendar)
        for quote in [*quotes, *_recurring_quotes(context, quotes, moments)]
    ]
    with context.database.read() as tx:  # "Still on for the boat trip?" is dated by "Yes, at ten on Sunday".
        asking = chunks.fetch(tx, [quote.hit.id.number for quote in quotes if quote.has_question])
        replies = [
            reply
            for number in asking
            for reply in chunks.fetch_with_neighbours(tx, number, 1).after
            if not reply.outdated
        ]
    for reply in replies:
        if find_mentioned_periods(reply.text, reply.time, calendar):
            dated = _occurrence_from_chunk(reply, calendar)
            occasions.append(dated._replace(rank=min(dated.rank, _ACCOUNT)))
    for quote in quotes:  # A weekly entry is one hit, with its other weeks as copies.
        for copy in _copies_near(quote.hit.copies, moments):
            same = replace(quote.hit, id=copy.id, time=copy.time, ref=copy.ref)
            if len(quote.hit.text) < 80:  # A longer copy need not have the same words.
                occasions.append(_occurrence_from_quote(replace(quote, hit=same), wanted, calendar))
    occasions = [
        one
        for one in occasions
        if not (one.source.app == CALENDAR_APP and one.source.text.startswith(ONGOING_EVENT_PREFIX))
    ]
    if period:
        start, end = (moment.replace(tzinfo=None) for moment in (period.start, period.end))
        return [one for one in occasions if start <= one.span.start < end]
    return occasions


def _copies_near(copies: list[DuplicateChunk], moments: list[int]) -> list[DuplicateChunk]:
    places = [bisect(copies, moment, key=lambda copy: to_micros(copy.time)) for moment in moments]
    return [copy for at, copy in enumerate(copies) if any(-_REPEATS <= at - place < _REPEATS for place in places)]


def _recurring_quotes(context: Context, quotes: list[Quote], moments: list[int]) -> list[Quote]:
    """Return quotes for nearby occurrences of recurring events, which may have more days than a search returns."""
    with context.database.read() as tx:
        found = {
            chunk.id: as_hit(chunk)
            for quote in quotes
            for chunk in chunks.nearby_event_occurrences(tx, quote.hit.id.number, moments, _REPEATS)
        }
    return [Quote(hit, 0, len(hit.text.partition("\n")[0]), 1, 1) for hit in found.values()]


def _terms_with_metadata(hit: SearchHit, text: str) -> set[str]:
    return set(stemmed_terms(f"{hit.title or ''} {hit.author or ''} {text}"))


def _has_all(wanted: set[str], present: set[str]) -> bool:
    """Return whether every wanted term is present. A prefix counts, so that "broke down" matches "breakdown"."""
    return all(len(term) > 4 and any(one.startswith(term) for one in present) for term in wanted - present)


def _quote_naming_event(hit: SearchHit, wanted: set[str]) -> Quote | None:
    quotes = [Quote(hit, start, end, 1, 1) for start, end in quotable_spans(hit)]
    naming = [quote for quote in quotes if _has_all(wanted, _terms_with_metadata(hit, quote.text))]
    return max(naming, key=lambda quote: len(wanted & set(stemmed_terms(quote.text))), default=None)


def _occurrence_from_chunk(chunk: Chunk, calendar: UserCalendar) -> EventOccurrence:
    return _occurrence_from_quote(
        Quote(as_hit(chunk), 0, len(chunk.text), 1, 1), set(stemmed_terms(chunk.text)), calendar
    )


def _occurrence_from_quote(quote: Quote, wanted: set[str], calendar: UserCalendar) -> EventOccurrence:
    hit, text = quote.hit, quote.text
    written = hit.time.replace(tzinfo=None)
    span = day_span(written) if written.time() == time() else LocalTimeSpan(written, written)
    is_entry = is_calendar_entry(hit)
    if hit.app == CALENDAR_APP and (until := _UNTIL.search(hit.text.partition("\n")[0])):
        last = find_period(until[1], calendar, certain=True)
        span = LocalTimeSpan(span.start, max(span.end, last.period.end.replace(tzinfo=None))) if last else span
    spoken = [
        one.period
        for one in find_mentioned_periods(text, hit.time, calendar)
        if not is_entry and wanted & set(stemmed_terms(text[slice(*one.sentence)]))
    ]
    is_moved = bool(spoken) and not spoken[0].start <= hit.time < spoken[0].end
    if is_moved:
        span = LocalTimeSpan(spoken[0].start.replace(tzinfo=None), spoken[0].end.replace(tzinfo=None))
    is_titled = _has_all(wanted, set(stemmed_terms(hit.title or "")))
    about = (hit.title or "") if is_titled else text
    if _ONLY_MEANT.search(about) and not _WAS_DONE.search(about):
        rank = _MENTION
    elif _only_mentions(about, wanted):
        rank = (
            _ACCOUNT if is_moved and span.days <= 1 and not re.search(r"(?i)cancel|n['’]t|\bnot\b", text) else _MENTION
        )
    elif is_entry or is_titled or (spoken and span.days <= 1) or not _TELLS.search(text):
        rank = _ENTRY
    else:
        rank = _ACCOUNT
    return EventOccurrence(answer_text.source_from_chunk(hit, text), span, rank + (is_entry and rank == _ENTRY))


def _only_mentions(text: str, wanted: set[str]) -> bool:
    first = next((match for match in re.finditer(r"\w+", text) if wanted.intersection(stemmed_terms(match[0]))), None)
    before, after = (text[: first.start()], text[first.end() :]) if first else ("", text)
    return bool(_LEADS_AWAY.search(re.split(r"[,.;!] ", before)[-1]) or _TRAILS_AWAY.search(after))


def _select_occurrence(
    fitting: list[EventOccurrence], which: str, is_repeated: bool, calendar: UserCalendar
) -> EventMatch | None:
    in_time = [one for one in fitting if (one.span.start > calendar.local_now) == (which == "next")]
    if not (fitting := in_time or ([] if is_repeated else fitting)):
        return None
    best = max(one.rank for one in fitting)
    # Of something that is done again and again, any account counts.
    least = min(best, _ACCOUNT) if is_repeated else best
    is_latest = (which == "latest") == bool(in_time) and which in ("latest", "next")
    dates = sorted({one.span.start.date() for one in fitting if one.rank >= least}, reverse=is_latest)
    if len(dates) < _NTH.get(which, 1):
        return None
    day = dates[_NTH.get(which, 1) - 1]
    same = [one for one in fitting if one.span.start.date() == day and one.rank >= least]
    taken = max(same, key=lambda one: (one.rank, one.span.start == one.span.end, -one.source.time.timestamp()))
    others = {one.span.start.date(): one for one in fitting if one.rank >= least}
    ordered = [others[date] for date in dates if date != day]
    return EventMatch(taken, ordered, which if in_time else "nearest", frozenset(one.source.id for one in same))
