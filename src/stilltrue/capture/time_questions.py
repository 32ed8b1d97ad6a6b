"""Questions that the times in focus answer exactly: "how long was I in the editor?", "what did I work on?"."""

import re
from collections.abc import Callable
from dataclasses import replace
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
from stilltrue.text.terms import content_terms, stemmed_terms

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
_NEGATION = re.compile(r"\b(?:not|outside|except|apart|besides|away)\b", re.IGNORECASE)
# These kinds are programs for sure. A meeting or a call may have been anywhere.
_APP_KINDS = re.compile(r"(?:browser|editor|ide|terminal|shell)s?")


def answer(context: Context, question: ContextualQuestion) -> AnswerDraft | None:
    """`None` if it asks something else, or the screen has nothing to say."""
    filters, is_of_length = question.filters, _HOW_LONG.search(question.text)
    if (
        not (is_of_length or _WHAT_WORK.search(question.text))
        or filters.author
        or filters.source not in (None, SCREEN_KIND)
    ):
        return None
    mention = find_period(question.text, context.calendar())
    period = mention.period if mention else None
    text = question.text.replace(period.phrase, " ") if period else question.text
    words = [
        word
        for word in re.findall(r"\w+(?:[.+'-]+\w+)*", text.lower())
        if content_terms(word) - _FILLERS - _SCREEN_TERMS
    ]
    since, until = time_bounds(narrow_to_period(filters, period, context.calendar()), context.calendar())
    with context.database.read() as tx:
        if not screen_documents.has_focus_spans(tx):
            return None
        spans = screen_documents.focus_spans(
            tx, -FOREVER_MICROS if since is None else since, until or FOREVER_MICROS, filters.scope
        )
        spans = [span for span in spans if not filters.app or span.app.casefold() == filters.app.strip().casefold()]
        if is_of_length:
            return _answer_duration(tx, spans, text, words, period)
        if words or not (period and spans):
            return None
        time = total_screen_time(spans, tx.clock.zone)
        summary = (
            f"You were at the screen for {format_duration(time.seconds)} "
            f"{_period_phrase(period)}{_format_app_totals(time)}."
        )
        draft = _draft_with_top_windows(tx, summary, time, period)
        seen = frozenset(Id("chunk", number) for number in screen_documents.chunk_ids(tx, since, until))
    rest = event_answers.answer(context, replace(question, without=seen))
    if rest.has_answer and rest.range == period:
        draft.text = join_paragraphs(draft.text, "Apart from the screen:", rest.text)
        draft.sources, draft.facts, draft.found = draft.sources + rest.sources, rest.facts, draft.found + rest.found
    return draft


def _answer_duration(
    tx: Transaction, spans: list[FocusSpan], text: str, words: list[str], period: TimeRange | None
) -> AnswerDraft | None:
    is_apart, is_either = bool(_NEGATION.search(text)), bool(re.search(r"\b(?:and|or)\b", text))
    words = [word for word in words if not _NEGATION.fullmatch(word)]
    is_of_screen = bool(content_terms(text) & _SCREEN_TERMS) or any(map(_APP_KINDS.fullmatch, words))
    if not words and re.search(r"\bbrows", text, re.IGNORECASE):
        words = ["browser"]
    if not (words or is_of_screen or (period and spans and re.search(r"\bwork", text, re.IGNORECASE))):
        return None
    name, found = "at the screen", spans
    if words:
        may_be_title = is_of_screen or bool(period and _ON_A_SUBJECT.search(text))
        tests = [_span_matcher(word, may_be_title) for word in words]
        windows = {(span.app, span.title, span.url): span for span in spans}
        matches = any if is_either else all
        passing = {key for key, span in windows.items() if matches(test(span) for test in tests) != is_apart}
        found = [span for span in spans if (span.app, span.title, span.url) in passing]
        name, known = f"in {_app_phrase(' '.join(words))}", screen_documents.recorded_apps(tx)
        if is_apart or (is_either and words[1:]):
            name = f"{'outside' if is_apart else 'in'} {(' and ' if is_either else ' ').join(map(_app_phrase, words))}"
        is_of_a_site = period and spans and re.search(r"(?i)\bwas I on (?!the |an? |my |holiday|leave|hold|call)", text)
        if not (found or is_of_screen or is_of_a_site or any(_matches_app_name(words, app) for app in known)):
            return None
    if not found:
        return AnswerDraft(
            escape_citations(f"No time {name} was recorded {_period_phrase(period)}."),
            range=period,
            read=[Id("query", 0)],
        )
    time = total_screen_time(found, tx.clock.zone)
    [first, *others] = time.apps
    if words and (is_apart or (is_either and words[1:])):
        summary = (
            f"You were {name} for {format_duration(time.seconds)} {_period_phrase(period)}{_format_app_totals(time)}."
        )
    elif len(words) == 1 and app_names.category_pattern(words[0]):
        where = _format_app_totals(time) or f" ({first.app})"
        summary = (
            f"You were in {_app_phrase(words[0])} for {format_duration(time.seconds)} {_period_phrase(period)}{where}."
        )
    elif words and not others and _matches_app_name(words, first.app):
        summary = f"You were in {first.app} for {format_duration(time.seconds)} {_period_phrase(period)}."
    else:
        name = f"in windows that match ‘{' '.join(words)}’" if words else name
        summary = (
            f"You were {name} for {format_duration(time.seconds)} {_period_phrase(period)}{_format_app_totals(time)}."
        )
    return _draft_with_top_windows(tx, summary, time, period)


def _span_matcher(word: str, may_be_title: bool) -> Callable[[FocusSpan], bool]:
    kind, wanted = app_names.category_pattern(word), set(stemmed_terms(word))

    def matches(span: FocusSpan) -> bool:
        host = urlsplit(span.url).hostname or "" if span.url else ""
        hosted_app = app_names.hosted_app_name(span.app, span.title, host)
        if kind:
            return bool(kind.search(span.app) or kind.fullmatch(hosted_app))
        names = f"{hosted_app} {host} {host.replace('.', ' ')} {span.title if may_be_title and span.title else ''}"
        return _matches_app_name([word], span.app) or wanted <= set(stemmed_terms(names))

    return matches


def _draft_with_top_windows(tx: Transaction, summary: str, time: ScreenTime, period: TimeRange | None) -> AnswerDraft:
    windows = sorted(
        ((window, app.app) for app in time.apps for window in app.windows), key=lambda pair: -pair[0].seconds
    )
    shown = [pair for pair in windows[:MAX_WINDOWS_SHOWN] if pair[0].seconds >= _MIN_SHARE * time.seconds] or windows[
        :1
    ]
    numbers = [window.chunk.number for window, _ in shown]
    rows = chunks.fetch(tx, numbers)
    sources = [
        replace(
            answer_text.source_from_chunk(rows[number], rows[number].text),
            standing=f"{format_duration(window.seconds)} in {app}",
        )
        for number, (window, app) in zip(numbers, shown, strict=True)
    ]
    text = join_paragraphs(
        escape_citations(summary) + " The longest:" * (len(windows) > len(shown)),
        *map(answer_text.format_quote, sources),
    )
    # It rests on every span, so any erasure takes the answer along.
    draft = AnswerDraft(text, sources, range=period, read=[Id("query", 0)])
    draft.found = follow_up_results([window.chunk for window, _ in shown], [window.chunk for window, _ in windows])
    return draft


def _matches_app_name(words: list[str], app: str) -> bool:
    return set(stemmed_terms(" ".join(words))) <= set(stemmed_terms(f"{app} {app.replace(' ', '')}"))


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
