"""Answers by quotation, first resolving any period that the question counts from an event."""

import re
from dataclasses import replace
from functools import partial

from stilltrue.answer import compound_questions, retrieval
from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, split_headline, unique_sources
from stilltrue.answer.events import find_event, relative_periods
from stilltrue.answer.events.find_event import EventMatch
from stilltrue.answer.events.relative_periods import RelativePeriod
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text, generic_questions
from stilltrue.clock import localize
from stilltrue.context import Context
from stilltrue.errors import UsageError
from stilltrue.facts.fact_text import escape_citations
from stilltrue.ids import Id
from stilltrue.results.search import CitedSource, TimeRange
from stilltrue.search.filters import SearchFilters
from stilltrue.text.formatting import format_count, format_day, format_period
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.periods.spans import DAY, LocalTimeSpan, day_span
from stilltrue.text.sentence_types import capitalised_terms, is_first_person
from stilltrue.text.terms import content_terms, stemmed_words

# "After the meeting" means soon after it, so a digest widens through these spans only until it finds something.
_NEAR_DAYS = (3, 7, 31, 366)
_MAX_NAMED = 3
_MAX_NOTE_CHARACTERS = 80
_THAT = ("that", "this", "it", "then", "that one")
_ASKS_WHEN = re.compile(r"(?:when|what (?:day|date)|how long ago)(?: was| is)?\W*", re.IGNORECASE)
_ASKS_HOW_LONG = re.compile(
    r"how (?:long|much time|many (?:days|weeks|months))"
    r"(?: (?:has|have|had|is|was|were|it|there|been|passed|went|by))*\W*",
    re.IGNORECASE,
)


def answer_in_event_period(context: Context, question: ContextualQuestion) -> AnswerDraft:
    return compound_questions.answer_each_part(question, partial(_answer_one, context))


def _answer_one(context: Context, question: ContextualQuestion) -> AnswerDraft:
    phrase = relative_periods.parse(question.text, context.calendar())
    if phrase is None:
        return _answer_without_event(context, question)
    focus = question.cited[0] if question.cited else None
    points_back = focus and phrase.events[0].lower() in _THAT
    plain = None if phrase.is_sure or points_back else _answer_without_event(context, question)
    if plain and _needs_no_period(plain, phrase):
        return plain
    try:
        spans, matches = _locate_events(context, phrase, question.filters, focus)
    except UsageError as error:
        return _answer_unknown_event(plain or _answer_without_event(context, question), phrase, error)
    if not _is_personal_event(question, phrase, list(matches.values())):
        return plain or _answer_without_event(context, question)
    draft = _answer_relative_to_event(context, question, phrase, spans, matches)
    if plain is None:
        return draft
    if draft.is_answer or not plain.has_answer:
        draft.hits += plain.hits[: len(plain.hits) // 2]
        return draft
    is_dated = phrase.is_past and all(event.is_sure for event in matches.values())
    if not is_dated or _is_answered_in_period(plain, phrase, draft.range):
        return plain
    draft.hits += plain.hits
    return draft


def _needs_no_period(plain: AnswerDraft, phrase: RelativePeriod) -> bool:
    """Return whether the answer found without locating the event is good enough."""
    if plain.decision and plain.decision.is_next_to_a_value:
        return True
    if phrase.is_inside:
        return plain.findings.has_exact_answer
    # How someone felt "during the party" is reported after it.
    return (plain.names_an_author and phrase.side == "of") or _covers_event_and_question(plain, phrase)


def _answer_unknown_event(plain: AnswerDraft, phrase: RelativePeriod, error: UsageError) -> AnswerDraft:
    if not phrase.is_sure or plain.findings.quoted or _covers_event_and_question(plain, phrase):
        return plain
    text = "I found no such time in your memory." if _asks_when(phrase) else escape_citations(str(error))
    return AnswerDraft(text, notes=plain.notes, hits=plain.hits, prefetched=plain.prefetched)


def resolve_period(context: Context, phrase: str, filters: SearchFilters) -> tuple[TimeRange, list[EventMatch]]:
    """Resolve a period that a model gave in words, since models are never asked to work out dates."""
    calendar = context.calendar()
    if mention := find_period(phrase[:200], calendar, certain=True):
        return mention.period, []
    if read := relative_periods.parse(f"What happened {phrase}", calendar):
        spans, matches = _locate_events(context, read, filters, None)
        return _period(read, relative_periods.resolve_span(read, spans, calendar), calendar), list(matches.values())
    if mention := find_period(phrase[:200], calendar):
        return mention.period, []
    raise UsageError('That is no period. Give one such as "last week", "May 2025" or "the day after the move".')


def _locate_events(
    context: Context, phrase: RelativePeriod, filters: SearchFilters, focus: CitedSource | None
) -> tuple[list[LocalTimeSpan], dict[str, EventMatch]]:
    """Return each event's time span, and the matching passage for each event's words."""
    calendar, spans, matches = context.calendar(), [], {}
    for words in phrase.events:
        if date := find_period(words, calendar, certain=True):
            spans.append(LocalTimeSpan(date.period.start.replace(tzinfo=None), date.period.end.replace(tzinfo=None)))
            continue
        if words.lower() in _THAT:
            found = find_event.event_from_source(focus, calendar) if focus else None
        else:
            found = find_event.find(context, words, filters, looks_ahead=not phrase.is_past)
        if found is None:
            raise UsageError(f"I found nothing that tells when “{words}” was. Name the date, or other words for it.")
        spans.append(found.occurrence.span)
        matches[words] = found
    return spans, matches


def _is_personal_event(question: ContextualQuestion, phrase: RelativePeriod, matches: list[EventMatch]) -> bool:
    """Return whether the event is from the user's life. "Who ruled after the war?" is about an article's content."""
    sources = [event.occurrence.source for event in matches]
    if is_first_person(question.text) or all(s.author or find_event.is_calendar_entry(s) for s in sources):
        return True
    # With no author, only its brevity tells a note of the user's from a sentence of an article.
    is_counted = phrase.unit not in (None, "near") and not phrase.is_inside
    is_short = all(
        len(source.text) <= _MAX_NOTE_CHARACTERS and not (source.url or "").startswith("http") for source in sources
    )
    return is_counted or is_short


def _asks_when(phrase: RelativePeriod) -> bool:
    return phrase.side == "of" and bool(_ASKS_WHEN.fullmatch(phrase.rest))


def _answer_without_event(context: Context, question: ContextualQuestion) -> AnswerDraft:
    return retrieval.search_and_answer(context, question, retrieval.search(context, question))


def _covers_event_and_question(draft: AnswerDraft, phrase: RelativePeriod) -> bool:
    """Return whether the draft needs no period, as with "After the road trip we went hiking" or a fact's history."""
    if draft.findings.has_exact_answer:
        return True
    event = {term for words in phrase.events for term in find_event.event_terms(words)}
    rest = find_event.event_terms(phrase.rest) - event if content_terms(phrase.rest) else set()
    names = capitalised_terms(phrase.rest)
    for source in draft.sources:
        present = set(stemmed_words(f"{source.title or ''} {source.text}"))
        author = set(stemmed_words(source.author or ""))
        if subject := rest - author:
            is_covered = 2 * len(subject & present) >= len(subject)
        else:
            is_covered = phrase.phrase.lower() in source.text.lower()
        if 2 * len(event & present) >= len(event) and is_covered and names <= present | author:
            return True
    return False


def _is_answered_in_period(draft: AnswerDraft, phrase: RelativePeriod, period: TimeRange | None) -> bool:
    """Return whether the draft answers the rest of the question from inside the period or the event's own day."""
    rest = find_event.event_terms(phrase.rest)
    times = [s.time for s in draft.sources if not rest.isdisjoint(stemmed_words(f"{s.author} {s.text}"))]
    return period is not None and any(period.start - DAY <= time < period.end + DAY for time in times)


def _answer_relative_to_event(
    context: Context,
    question: ContextualQuestion,
    phrase: RelativePeriod,
    spans: list[LocalTimeSpan],
    matches: dict[str, EventMatch],
) -> AnswerDraft:
    calendar, sources = context.calendar(), unique_sources(*(match.occurrence.source for match in matches.values()))
    paragraphs = (_describe_event(None if _asks_when(phrase) else words, event) for words, event in matches.items())
    opening = AnswerDraft(join_paragraphs(*paragraphs), sources)
    event_chunks = frozenset[Id]().union(*(match.chunks for match in matches.values()))
    events = replace(opening, hits=[source for source in sources if source.id in event_chunks])
    events.found = follow_up_results([source.id for source in sources], [])
    if _asks_when(phrase) and matches:
        [match] = matches.values()
        events.found = follow_up_results([sources[0].id], [other.source.id for other in match.others])
        events.hits += [other.source for other in match.others]
        return replace(events, is_answer=match.is_sure)
    if _ASKS_HOW_LONG.fullmatch(phrase.rest) and phrase.side in ("since", "between"):
        end = spans[1].start if phrase.side == "between" else calendar.local_now
        passed = format_count(abs((end.date() - spans[0].start.date()).days), "day")
        return replace(events, text=join_paragraphs(f"{passed}.", opening.text), value=passed)
    whole = relative_periods.resolve_span(phrase, spans, calendar)
    # What was ordered "the last time I went" is often in the passage that describes the visit.
    without = frozenset[Id]() if phrase.is_inside else event_chunks
    period = _period(phrase, whole, calendar)
    inner = replace(question, text=phrase.rest, previous=None, event_period=period, excluded_chunks=without)
    draft = _answer_in_span(context, inner, phrase, whole)
    if phrase.is_inside and {source.id for source in draft.sources} <= {source.id for source in sources}:
        return replace(events, range=draft.range, notes=draft.notes, hits=[*events.hits, *draft.hits])
    return _with_opening(replace(draft, is_answer=draft.has_answer, is_strict=phrase.is_sure), opening)


def _answer_in_span(
    context: Context, question: ContextualQuestion, phrase: RelativePeriod, whole: LocalTimeSpan
) -> AnswerDraft:
    found = retrieval.search(context, question)
    is_open = phrase.unit is None and phrase.side in ("before", "after")
    if is_open and generic_questions.is_generic_question(question.text, found):
        for span in _widening_spans(whole, phrase):
            period = _period(phrase, span, context.calendar())
            draft = _answer_without_event(context, replace(question, event_period=period))
            if draft.sources:
                return draft
    return retrieval.search_and_answer(context, question, found)


def _with_opening(draft: AnswerDraft, opening: AnswerDraft) -> AnswerDraft:
    """Add the paragraphs that name the event, and the dates of the period that was counted from it."""
    assert draft.range
    dates, sources = format_period(draft.range), opening.sources
    if not draft.is_answer:
        text = join_paragraphs(f"I don't know: I found nothing on that, {dates}.", opening.text)
        return replace(draft, text=text, sources=sources, opening=opening)
    # The value, or the reason for doubt, stays first.
    head, rest = split_headline(draft.text) if draft.value or not draft.is_sure else ("", draft.text)
    text = join_paragraphs(head, opening.text, f"In that period, {dates}:", rest)
    return replace(draft, text=text, sources=unique_sources(*sources, *draft.sources), opening=opening)


def _widening_spans(whole: LocalTimeSpan, phrase: RelativePeriod) -> list[LocalTimeSpan]:
    if phrase.side == "before":
        return [LocalTimeSpan(whole.end - DAY * reach, whole.end) for reach in _NEAR_DAYS]
    return [LocalTimeSpan(whole.start, min(whole.start + DAY * reach, whole.end)) for reach in _NEAR_DAYS]


def _period(phrase: RelativePeriod, span: LocalTimeSpan, calendar: UserCalendar) -> TimeRange:
    return TimeRange(localize(span.start, calendar.zone), localize(span.end, calendar.zone), phrase.phrase)


def _describe_event(words: str | None, event: EventMatch) -> str:
    span = event.occurrence.span
    whole = day_span(span.start) if span.days <= 1 else span
    when = format_period(TimeRange(whole.start, whole.end, ""))
    line = f"The {event.which} that I know of: {when}"
    if words:
        line = f"“{words[0].upper()}{words[1:]}” is taken as {when}"
    if not (words or event.is_sure):
        line = f"Nothing says that it happened. The {event.which} that speaks of it: {when}"
    elif event.others:
        dates = ", ".join(format_day(other.span.start) for other in event.others[:_MAX_NAMED])
        more = " and more" if len(event.others) > _MAX_NAMED else ""
        line += f". {'Others fit too' if words else 'Other times'}: {dates}{more}"
    return join_paragraphs(escape_citations(line) + ".", answer_text.format_quote(event.occurrence.source))
