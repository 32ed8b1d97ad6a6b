"""Answer questions about screen time, such as "how long was I in the editor?" and "what did I work on?"."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.events import event_answers
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.retrieval import narrow_to_period
from stilltrue.capture.screen_time import total_screen_time
from stilltrue.context import Context
from stilltrue.documents import SCREEN_KIND
from stilltrue.facts.fact_text import escape_citations
from stilltrue.ids import Id
from stilltrue.results.screen import ScreenTime
from stilltrue.results.search import TimeRange
from stilltrue.search.filters import time_bounds
from stilltrue.sources import app_names
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.screen import screen_documents
from stilltrue.store.screen.recorder_state import FOREVER_MICROS
from stilltrue.store.screen.screen_documents import FocusSpan
from stilltrue.text.formatting import format_duration, format_period
from stilltrue.text.periods import find_period
from stilltrue.text.terms import content_terms, stemmed_words

MAX_WINDOWS_SHOWN, _MAX_APPS = 8, 6
# A window that was only passed through is left out, if it had less than this share of the time.
_MIN_SHARE = 0.01
_HOW_LONG = re.compile(
    r"\bhow (?:long|much (?:screen ?)?time|many (?:hours|minutes))\b(?=.*\b(?:I|my)\b)|\bscreen ?time\b"
    r"|\btime (?:spent|by app|per app)\b|\b(?:which|what) (?:app|program|application)s? (?:did|do|have|was) I\b",
    re.IGNORECASE,
)
_WHAT_WORK = re.compile(
    r"\bwhat(?:'ve| (?:did|was|have|had|am))? I (?:been )?(?:\w+ly )?(?:do|done|doing|did|work|busy|up to|spend|get)"
    r"|\b(?:where did my time|how did I spend|(?:summari[sz]e|recap) my)\b",
    re.IGNORECASE,
)
_SCREEN_TERMS = content_terms("screen screentime computer laptop pc desktop machine app application program window")
_FILLERS = content_terms(
    "long much many hours minutes time spend spent use used using work working total overall altogether active open "
    "front sit sat go get done busy day week month mainly mostly summarise summarize recap show tell per far stay "
    "read write wrote edit watch look browse play type site website page"
)
_ON_A_SUBJECT = re.compile(r"\b(?:spen[dt]|work)\w*\b.*\bon\b|\b(?:read|writ|edit|watch|look)\w*", re.IGNORECASE)
_ON_A_SITE = re.compile(r"\bwas I on (?!the |an? |my |holiday|leave|hold|call)", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:not|outside|except|apart|besides|away)\b", re.IGNORECASE)
# These words always mean programs. A meeting or a call may have been away from the screen.
_APP_KINDS = re.compile(r"(?:browser|editor|ide|terminal|shell)s?")


@dataclass(frozen=True)
class _AppQuery:
    """The apps, sites or titles that a question asks about. With no words, it is about the whole screen."""

    words: list[str]
    is_negated: bool = False
    matches_any: bool = False

    @property
    def is_compound(self) -> bool:
        return self.is_negated or (self.matches_any and len(self.words) > 1)

    def phrase(self) -> str:
        if not self.is_compound:
            return f"in {_app_phrase(' '.join(self.words))}" if self.words else "at the screen"
        names = (" and " if self.matches_any else " ").join(map(_app_phrase, self.words))
        return f"outside {names}" if self.is_negated else f"in {names}"

    def filter_spans(self, spans: list[FocusSpan], *, may_be_title: bool) -> list[FocusSpan]:
        tests, combine = [_span_matcher(word, may_be_title) for word in self.words], any if self.matches_any else all
        windows = {(span.app, span.title, span.url): span for span in spans}
        matching = {key for key, span in windows.items() if combine(test(span) for test in tests) != self.is_negated}
        return [span for span in spans if (span.app, span.title, span.url) in matching]


def answer_screen_time(context: Context, question: ContextualQuestion) -> AnswerDraft | None:
    """Return `None` if the question is about something else, or no screen time can answer it."""
    filters, asks_duration = question.filters, _HOW_LONG.search(question.text)
    if not (asks_duration or _WHAT_WORK.search(question.text)):
        return None
    if filters.author or filters.source not in (None, SCREEN_KIND):
        return None
    mention = find_period(question.text, context.calendar())
    period = mention.period if mention else None
    text = question.text.replace(period.phrase, " ") if period else question.text
    since, until = time_bounds(narrow_to_period(filters, period, context.calendar()), context.calendar())
    with context.database.read() as tx:
        if not screen_documents.has_focus_spans(tx):
            return None
        start, end = -FOREVER_MICROS if since is None else since, until or FOREVER_MICROS
        spans = screen_documents.focus_spans(tx, start, end, filters.scope)
        if filters.app:
            spans = [span for span in spans if span.app.casefold() == filters.app.strip().casefold()]
        if asks_duration:
            return _answer_duration(tx, spans, text, period)
        if _subject_words(text) or not (period and spans):
            return None
        draft = _duration_reply(tx, spans, _AppQuery([]), period)
        seen = frozenset(Id("chunk", number) for number in screen_documents.chunk_ids(tx, since, until))
    rest = event_answers.answer_in_event_period(context, replace(question, excluded_chunks=seen))
    if rest.has_answer and rest.range == period:
        draft.text = join_paragraphs(draft.text, "Apart from the screen:", rest.text)
        draft.sources, draft.facts, draft.found = draft.sources + rest.sources, rest.facts, draft.found + rest.found
    return draft


def _subject_words(text: str) -> list[str]:
    words = re.findall(r"\w+(?:[.+'-]+\w+)*", text.lower())
    return [word for word in words if content_terms(word) - _FILLERS - _SCREEN_TERMS]


def _answer_duration(
    tx: Transaction, spans: list[FocusSpan], text: str, period: TimeRange | None
) -> AnswerDraft | None:
    words = [word for word in _subject_words(text) if not _NEGATION.fullmatch(word)]
    is_about_screen = bool(content_terms(text) & _SCREEN_TERMS) or any(map(_APP_KINDS.fullmatch, words))
    if not words and re.search(r"(?i)\bbrows", text):
        words = ["browser"]
    is_recorded = bool(period and spans)
    if not words:
        is_about_screen = is_about_screen or (is_recorded and bool(re.search(r"(?i)\bwork", text)))
        return _duration_reply(tx, spans, _AppQuery([]), period) if is_about_screen else None
    query = _AppQuery(words, bool(_NEGATION.search(text)), bool(re.search(r"\b(?:and|or)\b", text)))
    found = query.filter_spans(spans, may_be_title=is_about_screen or bool(period and _ON_A_SUBJECT.search(text)))
    if found or is_about_screen or (is_recorded and _ON_A_SITE.search(text)):
        return _duration_reply(tx, found, query, period)
    is_known_app = any(_matches_app_name(words, app) for app in screen_documents.recorded_apps(tx))
    return _duration_reply(tx, found, query, period) if is_known_app else None


def _duration_reply(tx: Transaction, spans: list[FocusSpan], query: _AppQuery, period: TimeRange | None) -> AnswerDraft:
    where, when = query.phrase(), _period_phrase(period)
    if not spans:
        text = escape_citations(f"No time {where} was recorded {when}.")
        return AnswerDraft(text, range=period, read=[Id("query", 0)])
    time = total_screen_time(spans, tx.clock.zone)
    words, totals, first = query.words, _format_app_totals(time), time.apps[0]
    if words and not query.is_compound:
        if len(words) == 1 and app_names.category_pattern(words[0]):
            totals = totals or f" ({first.app})"
        elif len(time.apps) == 1 and _matches_app_name(words, first.app):
            where = f"in {first.app}"
        else:
            where = f"in windows that match ‘{' '.join(words)}’"
    summary = f"You were {where} for {format_duration(time.seconds)} {when}{totals}."
    return _draft_with_top_windows(tx, summary, time, period)


def _span_matcher(word: str, may_be_title: bool) -> Callable[[FocusSpan], bool]:
    kind, wanted = app_names.category_pattern(word), set(stemmed_words(word))

    def matches(span: FocusSpan) -> bool:
        host = urlsplit(span.url).hostname or "" if span.url else ""
        hosted_app = app_names.hosted_app_name(span.app, span.title, host)
        if kind:
            return bool(kind.search(span.app) or kind.fullmatch(hosted_app))
        names = f"{hosted_app} {host} {host.replace('.', ' ')} {span.title if may_be_title and span.title else ''}"
        return _matches_app_name([word], span.app) or wanted <= set(stemmed_words(names))

    return matches


def _draft_with_top_windows(tx: Transaction, summary: str, time: ScreenTime, period: TimeRange | None) -> AnswerDraft:
    windows = [(window, app.app) for app in time.apps for window in app.windows]
    windows.sort(key=lambda pair: -pair[0].seconds)
    shown = [pair for pair in windows[:MAX_WINDOWS_SHOWN] if pair[0].seconds >= _MIN_SHARE * time.seconds]
    shown = shown or windows[:1]
    rows, sources = chunks.fetch(tx, [window.chunk.number for window, _ in shown]), []
    for window, app in shown:
        row = rows[window.chunk.number]
        source = answer_text.source_from_chunk(row, row.text)
        sources.append(replace(source, standing=f"{format_duration(window.seconds)} in {app}"))
    if len(windows) > len(shown):
        summary += " The longest:"
    text = join_paragraphs(escape_citations(summary), *map(answer_text.format_quote, sources))
    # The answer depends on every span, so any erasure must erase it too.
    draft = AnswerDraft(text, sources, range=period, read=[Id("query", 0)])
    draft.found = follow_up_results([window.chunk for window, _ in shown], [window.chunk for window, _ in windows])
    return draft


def _matches_app_name(words: list[str], app: str) -> bool:
    return set(stemmed_words(" ".join(words))) <= set(stemmed_words(f"{app} {app.replace(' ', '')}"))


def _app_phrase(name: str) -> str:
    return f"the {name}" if _APP_KINDS.fullmatch(name) else f"‘{name}’"


def _format_app_totals(time: ScreenTime) -> str:
    parts = [f"{app.app} {format_duration(app.seconds)}" for app in time.apps[:_MAX_APPS]]
    if rest := sum(app.seconds for app in time.apps[_MAX_APPS:]):
        parts.append(f"others {format_duration(rest)}")
    return f" ({', '.join(parts)})" if len(parts) > 1 else ""


def _period_phrase(period: TimeRange | None) -> str:
    if period is None:
        return "over the whole record"
    written = format_period(period)
    return written if written.startswith("up to") else f"{'from' if ' to ' in written else 'on'} {written}"
