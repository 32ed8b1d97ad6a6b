"""Finds the event that a question names, and when it happened."""

import re
from bisect import bisect
from collections.abc import Iterator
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
from stilltrue.results.search import Chunk, CitedSource, SearchHit, TimeRange
from stilltrue.search.filters import SearchFilters
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store import chunks
from stilltrue.text.mentioned_dates import find_mentioned_periods
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.periods.spans import LocalTimeSpan, day_span
from stilltrue.text.sentence_types import QUESTION_FILLER_TERMS
from stilltrue.text.terms import content_terms, stemmed_words

_MAX_HITS = 40
# Each further search looks past the latest that has been found, since the best matches need not be the latest.
_MAX_SEARCHES = 8
_NEARBY_OCCURRENCES = 8
_NTH = {"second": 2, "third": 3, "fourth": 4, "fifth": 5}
_ORDER = re.compile(
    rf"\b(?:(?P<nth>first|earliest|{'|'.join(_NTH)})|(?P<next>next|upcoming)|latest|most recent|previous"
    r"|last(?! (?:week|month|year|night|\w+day)\b))\b(?: time(?: that)?)?",
    re.IGNORECASE,
)
_GENERIC_TERMS = QUESTION_FILLER_TERMS.union(
    generic_questions.MEDIUM_TERMS, stemmed_words("go take make visit attend speak see big appointment session")
)
# Earlier in the same clause as an event's words, these show that the event is mentioned but did not happen then.
_MENTION_PREFIX = re.compile(
    r"\b(?:prep\w*|before|after|ahead of|agenda|remind\w*|should|must|need|have to|want|hope|maybe|cancel\w*|skip\w*"
    r"|miss(?:ed)?|postponed?|not|never|no|todo|tip|try|recommend\w*|follow(?:ing)?[- ]up|recap|book(?:ed)?|re"
    r"|(?:for|about|from|since) (?:the|my|our))\b"
    r"|n['’]t\b",
    re.IGNORECASE,
)
_MENTION_SUFFIX = re.compile(
    r"^[^,.;:]{0,40}\b(?:prep\w*|agenda|cancell?ed|postponed|follow[- ]up|recap|takes|costs|opens|closes)\b|^[^.!]*\?",
    re.IGNORECASE,
)
_INTENTION = re.compile(r"\b(?:should|must|needs? to|is due|some ?time|one day)\b", re.IGNORECASE)
_WAS_DONE = re.compile(r"\b(?:went|had|was|were|did|today|\w{3,}ed)\b", re.IGNORECASE)
_NARRATION = re.compile(r"\b(?:I|we|is|was|were|went|had|has|will)\b", re.IGNORECASE)
# The form in which the calendar importer writes an event of several days.
_UNTIL = re.compile(r", (?:until|\d\d:\d\d to) (\d\d? \w{3} \d{4})")
# Ranks for how reliably a passage dates the event.
_MENTION, _ACCOUNT, _ENTRY = range(3)


class EventOccurrence(NamedTuple):
    source: CitedSource
    span: LocalTimeSpan
    rank: int


class EventMatch(NamedTuple):
    occurrence: EventOccurrence
    others: list[EventOccurrence]
    """One occurrence for each other day that matches."""
    which: str
    """Which occurrence was chosen, such as "latest"."""
    chunks: frozenset[Id]
    """The chunks that describe the chosen occurrence."""

    @property
    def is_sure(self) -> bool:
        return self.occurrence.rank > _MENTION


def event_terms(phrase: str) -> set[str]:
    present = content_terms(_ORDER.sub(" ", phrase))
    return present - _GENERIC_TERMS or present


def is_calendar_entry(chunk: Chunk) -> bool:
    return "calendar" in (chunk.app or "").lower()


def event_from_source(source: CitedSource, calendar: UserCalendar) -> EventMatch:
    """Treat a cited chunk or fact as the event, for "the day after that"."""
    chunk_ids = frozenset([source.id] if source.id.kind == "chunk" else [])
    span = _occurrence_from_chunk(source, calendar).span
    return EventMatch(EventOccurrence(source, span, _ENTRY), [], "one", chunk_ids)


def _parse_order(phrase: str, looks_ahead: bool) -> tuple[str, bool]:
    """Return which occurrence is meant, such as "latest", and whether the event is one that recurs."""
    if not (order := _ORDER.search(phrase)):
        return "next" if looks_ahead else "latest", False
    which = (order["nth"] or "").lower().replace("first", "earliest") or ("next" if order["next"] else "latest")
    is_adjective = re.search(r"(?i)(?:^|\b(?:the|my|our) )$", phrase[: order.start()])
    return which, "time" in order[0].lower() or not is_adjective


def _without_medium(words: str) -> str:
    kept = " ".join(word for word in words.split() if generic_questions.MEDIUM_TERMS.isdisjoint(stemmed_words(word)))
    return kept if content_terms(kept) else words


def find(context: Context, phrase: str, filters: SearchFilters, *, looks_ahead: bool = False) -> EventMatch | None:
    which, is_repeated = _parse_order(phrase, looks_ahead)
    words, calendar = _ORDER.sub(" ", phrase), context.calendar()
    if apps := generic_questions.app_name_pattern(words):
        words = _without_medium(words)
    # Only the scope applies here. The other filters restrict the answer, not the event.
    among, candidates, chosen = SearchFilters(scope=filters.scope), dict[str, EventOccurrence](), None
    for search in range(_MAX_SEARCHES):
        found = context.searcher.search(words, _MAX_HITS, among)
        occurrences = _matching_occurrences(context, found, words, calendar, may_be_loose=not search)
        candidates |= {occurrence.source.id: occurrence for occurrence in occurrences}
        # "The last mail from the bank" is not the last visit to it.
        in_medium = [other for other in candidates.values() if apps and apps.search(other.source.app or "")]
        before = chosen
        chosen = _select_occurrence(in_medium or list(candidates.values()), which, is_repeated, calendar)
        is_all = not found.result.more and not any(hit.copies for hit in found.result.hits)
        if chosen is None or is_all or (before and before.occurrence == chosen.occurrence):
            break
        written = chosen.occurrence.source.time
        later = written + timedelta(seconds=1)
        among = replace(among, since=later) if which in ("latest", "next") else replace(among, until=written)
    return chosen


def _matching_occurrences(
    context: Context, found: DetailedSearchResult, words: str, calendar: UserCalendar, *, may_be_loose: bool
) -> list[EventOccurrence]:
    period = found.result.range
    wanted = event_terms(words.replace(period.phrase, " ") if period else words)
    reranked = outdated_chunks.rerank_outdated_hits(context.database, context.settings, found.result)
    hits = [hit for hit in reranked.hits if not hit.outdated]
    quotes = [quote for hit in hits if wanted and (quote := _quote_naming_event(hit, wanted))]
    if not quotes and may_be_loose and len(wanted) > 1:
        quotes = _quotes_with_names(found, hits, words, wanted)
        # "The Acme call" may be "the Acme meeting". Cooking for Dad is not calling him.
        if re.search(r"\b(?:I|we)\b", words, re.IGNORECASE):
            return [_occurrence_from_quote(quote, wanted, calendar)._replace(rank=_MENTION) for quote in quotes]
    # A series has thousands of days, and a question can mean only its first, or those around now or its period.
    moments = [-(2**62), *map(to_micros, (calendar.present, *((period.start, period.end) if period else ())))]
    occurrences = [
        *(
            _occurrence_from_quote(quote, wanted, calendar)
            for quote in quotes + _recurring_quotes(context, quotes, moments)
        ),
        *_dated_replies(context, quotes, calendar),
        *(_occurrence_from_quote(quote, wanted, calendar) for quote in _copies_near(quotes, moments)),
    ]
    return [occurrence for occurrence in occurrences if _starts_in(occurrence, period)]


def _starts_in(occurrence: EventOccurrence, period: TimeRange | None) -> bool:
    """Return whether the event starts in the period, if any. A later day of a long calendar event is no start."""
    if occurrence.source.app == CALENDAR_APP and occurrence.source.text.startswith(ONGOING_EVENT_PREFIX):
        return False
    return not period or period.start.replace(tzinfo=None) <= occurrence.span.start < period.end.replace(tzinfo=None)


def _quotes_with_names(found: DetailedSearchResult, hits: list[SearchHit], words: str, wanted: set[str]) -> list[Quote]:
    """Return the relevant quotes that have the proper names in `words`, though not all the other words."""
    names = content_terms(" ".join(re.findall(r"(?<=\w )[A-Z]\w+|^[A-Z]\w+", words))) & wanted
    close = choose_quotes(found, candidate_quotes(found, hits[: answer_text.MAX_HITS_READ])) if names else []
    return [quote for quote in close if names <= _terms_with_metadata(quote.hit, quote.text)]


def _dated_replies(context: Context, quotes: list[Quote], calendar: UserCalendar) -> list[EventOccurrence]:
    """Date "Still on for the boat trip?" by its reply, "Yes, at ten on Sunday"."""
    with context.database.read() as tx:
        asking = chunks.fetch(tx, [quote.hit.id.number for quote in quotes if quote.has_question])
        replies = [reply for number in asking for reply in chunks.fetch_with_neighbours(tx, number, 1).after]
    dated = [
        reply for reply in replies if not reply.outdated and find_mentioned_periods(reply.text, reply.time, calendar)
    ]
    occurrences = (_occurrence_from_chunk(reply, calendar) for reply in dated)
    return [occurrence._replace(rank=min(occurrence.rank, _ACCOUNT)) for occurrence in occurrences]


def _copies_near(quotes: list[Quote], moments: list[int]) -> Iterator[Quote]:
    """Yield the quotes' duplicates near the moments. A weekly entry is one hit, with its other weeks as copies."""
    for quote in quotes:
        places = [bisect(quote.hit.copies, moment, key=lambda copy: to_micros(copy.time)) for moment in moments]
        for at, copy in enumerate(quote.hit.copies):
            # A longer copy need not have the same words.
            is_near = any(-_NEARBY_OCCURRENCES <= at - place < _NEARBY_OCCURRENCES for place in places)
            if is_near and len(quote.hit.text) < 80:
                yield replace(quote, hit=replace(quote.hit, id=copy.id, time=copy.time, ref=copy.ref))


def _recurring_quotes(context: Context, quotes: list[Quote], moments: list[int]) -> list[Quote]:
    """Return quotes for nearby occurrences of recurring events, which may have more days than a search returns."""
    with context.database.read() as tx:
        found = {
            chunk.id: as_hit(chunk)
            for quote in quotes
            for chunk in chunks.nearby_event_occurrences(tx, quote.hit.id.number, moments, _NEARBY_OCCURRENCES)
        }
    return [Quote(hit, 0, len(hit.text.partition("\n")[0]), 1, 1) for hit in found.values()]


def _terms_with_metadata(hit: SearchHit, text: str) -> set[str]:
    return set(stemmed_words(f"{hit.title or ''} {hit.author or ''} {text}"))


def _has_all(wanted: set[str], present: set[str]) -> bool:
    """Return whether every wanted term is present. A prefix counts, so that "broke down" matches "breakdown"."""
    return all(len(term) > 4 and any(word.startswith(term) for word in present) for term in wanted - present)


def _quote_naming_event(hit: SearchHit, wanted: set[str]) -> Quote | None:
    quotes = [Quote(hit, start, end, 1, 1) for start, end in quotable_spans(hit)]
    naming = [quote for quote in quotes if _has_all(wanted, _terms_with_metadata(hit, quote.text))]
    return max(naming, key=lambda quote: len(wanted & set(stemmed_words(quote.text))), default=None)


def _occurrence_from_chunk(chunk: Chunk, calendar: UserCalendar) -> EventOccurrence:
    quote = Quote(as_hit(chunk), 0, len(chunk.text), 1, 1)
    return _occurrence_from_quote(quote, set(stemmed_words(chunk.text)), calendar)


def _own_span(chunk: Chunk, calendar: UserCalendar) -> LocalTimeSpan:
    """Return the time of the chunk itself: an instant, a day, or the days of a long calendar event."""
    written = chunk.time.replace(tzinfo=None)
    span = day_span(written) if written.time() == time() else LocalTimeSpan(written, written)
    until = _UNTIL.search(chunk.text.partition("\n")[0]) if chunk.app == CALENDAR_APP else None
    last = find_period(until[1], calendar, certain=True) if until else None
    return LocalTimeSpan(span.start, max(span.end, last.period.end.replace(tzinfo=None))) if last else span


def _occurrence_from_quote(quote: Quote, wanted: set[str], calendar: UserCalendar) -> EventOccurrence:
    hit, text = quote.hit, quote.text
    span, is_entry = _own_span(hit, calendar), is_calendar_entry(hit)
    mentioned = [] if is_entry else _periods_near_terms(quote, wanted, calendar)
    is_moved = bool(mentioned) and not mentioned[0].start <= hit.time < mentioned[0].end
    if is_moved:
        span = LocalTimeSpan(mentioned[0].start.replace(tzinfo=None), mentioned[0].end.replace(tzinfo=None))
    is_titled = _has_all(wanted, set(stemmed_words(hit.title or "")))
    about = (hit.title or "") if is_titled else text
    if _INTENTION.search(about) and not _WAS_DONE.search(about):
        rank = _MENTION
    elif _only_mentions(about, wanted):
        is_denied = re.search(r"(?i)cancel|n['’]t|\bnot\b", text)
        rank = _ACCOUNT if is_moved and span.days <= 1 and not is_denied else _MENTION
    elif is_entry or is_titled or (mentioned and span.days <= 1) or not _NARRATION.search(text):
        rank = _ENTRY
    else:
        rank = _ACCOUNT
    return EventOccurrence(answer_text.source_from_chunk(hit, text), span, rank + (is_entry and rank == _ENTRY))


def _periods_near_terms(quote: Quote, wanted: set[str], calendar: UserCalendar) -> list[TimeRange]:
    """Return the periods that a quote mentions in the same sentence as a wanted term."""
    mentions = find_mentioned_periods(quote.text, quote.hit.time, calendar)
    return [mention.period for mention in mentions if wanted & set(stemmed_words(quote.text[slice(*mention.sentence)]))]


def _only_mentions(text: str, wanted: set[str]) -> bool:
    first = next((match for match in re.finditer(r"\w+", text) if wanted.intersection(stemmed_words(match[0]))), None)
    before, after = (text[: first.start()], text[first.end() :]) if first else ("", text)
    return bool(_MENTION_PREFIX.search(re.split(r"[,.;!] ", before)[-1]) or _MENTION_SUFFIX.search(after))


def _select_occurrence(
    candidates: list[EventOccurrence], which: str, is_repeated: bool, calendar: UserCalendar
) -> EventMatch | None:
    in_time = [other for other in candidates if (other.span.start > calendar.local_now) == (which == "next")]
    if not (candidates := in_time or ([] if is_repeated else candidates)):
        return None
    best = max(other.rank for other in candidates)
    # Of something that is done again and again, any account counts.
    least = min(best, _ACCOUNT) if is_repeated else best
    is_latest = (which == "latest") == bool(in_time) and which in ("latest", "next")
    ranked = [occurrence for occurrence in candidates if occurrence.rank >= least]
    by_date = {occurrence.span.start.date(): occurrence for occurrence in ranked}
    dates = sorted(by_date, reverse=is_latest)
    if len(dates) < _NTH.get(which, 1):
        return None
    day = dates.pop(_NTH.get(which, 1) - 1)
    same = [occurrence for occurrence in ranked if occurrence.span.start.date() == day]
    chosen = max(
        same, key=lambda other: (other.rank, other.span.start == other.span.end, -other.source.time.timestamp())
    )
    others = [by_date[date] for date in dates]
    return EventMatch(chosen, others, which if in_time else "nearest", frozenset(other.source.id for other in same))
