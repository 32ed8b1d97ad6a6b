"""Questions that the times in focus answer exactly: "how long was I in the editor?", "what did I work on?"."""

import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from stilltrue.answer.draft import Draft, joined, listed
from stilltrue.answer.events import event_answers
from stilltrue.answer.question import Asked
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.retrieval import narrowed
from stilltrue.capture.screen_time import summed
from stilltrue.context import Context
from stilltrue.documents import SCREEN
from stilltrue.facts.fact_text import defused
from stilltrue.ids import Id
from stilltrue.results.screen import ScreenTime
from stilltrue.results.search import Period
from stilltrue.search.filters import bounds
from stilltrue.sources import app_names
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.screen import screen_documents
from stilltrue.store.screen.recorder_state import FOR_EVER
from stilltrue.store.screen.screen_documents import Focus
from stilltrue.text.formatting import written_length, written_period
from stilltrue.text.periods import find_period
from stilltrue.text.terms import telling, terms

MOST_SHOWN, _MOST_APPS = 8, 6
# A window that was only passed through is left out, if it had less than this share of the time.
_LEAST_SHARE = 0.01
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
_AT_A_SCREEN = telling("screen screentime computer laptop pc desktop machine app application program window")
_FILLERS = telling(
    "long much many hours minutes time spend spent use used using work working total overall altogether active open "
    "front sit sat go get done busy day week month mainly mostly summarise summarize recap show tell per far stay "
    "read write wrote edit watch look browse play type site website page"
)
_ON_A_SUBJECT = re.compile(r"\b(?:spen[dt]|work)\w*\b.*\bon\b|\b(?:read|writ|edit|watch|look)\w*", re.IGNORECASE)
_APART = re.compile(r"\b(?:not|outside|except|apart|besides|away)\b", re.IGNORECASE)
# These kinds are programs for sure. A meeting or a call may have been anywhere.
_SURE_KINDS = re.compile(r"(?:browser|editor|ide|terminal|shell)s?")


def answer(context: Context, asked: Asked) -> Draft | None:
    """`None` if it asks something else, or the screen has nothing to say."""
    filters, is_of_length = asked.filters, _HOW_LONG.search(asked.text)
    if not (is_of_length or _WHAT_WORK.search(asked.text)) or filters.author or filters.source not in (None, SCREEN):
        return None
    mention = find_period(asked.text, context.calendar())
    period = mention.period if mention else None
    text = asked.text.replace(period.phrase, " ") if period else asked.text
    words = [
        word for word in re.findall(r"\w+(?:[.+'-]+\w+)*", text.lower()) if telling(word) - _FILLERS - _AT_A_SCREEN
    ]
    since, until = bounds(narrowed(filters, period, context.calendar()), context.calendar())
    with context.database.read() as tx:
        if not screen_documents.has_spans(tx):
            return None
        spans = screen_documents.focus(tx, -FOR_EVER if since is None else since, until or FOR_EVER, filters.scope)
        spans = [span for span in spans if not filters.app or span.app.casefold() == filters.app.strip().casefold()]
        if is_of_length:
            return _how_long(tx, spans, text, words, period)
        if words or not (period and spans):
            return None
        time = summed(spans, tx.clock.zone)
        head = f"You were at the screen for {written_length(time.seconds)} {_during(period)}{_by_app(time)}."
        draft = _with_windows(tx, head, time, period)
        seen = frozenset(Id("chunk", number) for number in screen_documents.chunks(tx, since, until))
    rest = event_answers.answer(context, replace(asked, without=seen))
    if rest.has_answer and rest.range == period:
        draft.text = joined(draft.text, "Apart from the screen:", rest.text)
        draft.sources, draft.facts, draft.found = draft.sources + rest.sources, rest.facts, draft.found + rest.found
    return draft


def _how_long(tx: Transaction, spans: list[Focus], text: str, words: list[str], period: Period | None) -> Draft | None:
    is_apart, is_either = bool(_APART.search(text)), bool(re.search(r"\b(?:and|or)\b", text))
    words = [word for word in words if not _APART.fullmatch(word)]
    is_of_screen = bool(telling(text) & _AT_A_SCREEN) or any(map(_SURE_KINDS.fullmatch, words))
    if not words and re.search(r"\bbrows", text, re.IGNORECASE):
        words = ["browser"]
    if not (words or is_of_screen or (period and spans and re.search(r"\bwork", text, re.IGNORECASE))):
        return None
    name, found = "at the screen", spans
    if words:
        may_be_title = is_of_screen or bool(period and _ON_A_SUBJECT.search(text))
        tests = [_test_for(word, may_be_title) for word in words]
        windows = {(span.app, span.title, span.url): span for span in spans}
        passes = any if is_either else all
        passing = {key for key, span in windows.items() if passes(test(span) for test in tests) != is_apart}
        found = [span for span in spans if (span.app, span.title, span.url) in passing]
        name, known = f"in {_the(' '.join(words))}", screen_documents.apps(tx)
        if is_apart or (is_either and words[1:]):
            name = f"{'outside' if is_apart else 'in'} {(' and ' if is_either else ' ').join(map(_the, words))}"
        is_of_a_site = period and spans and re.search(r"(?i)\bwas I on (?!the |an? |my |holiday|leave|hold|call)", text)
        if not (found or is_of_screen or is_of_a_site or any(_names(words, app) for app in known)):
            return None
    if not found:
        return Draft(defused(f"No time {name} was recorded {_during(period)}."), range=period, read=[Id("query", 0)])
    time = summed(found, tx.clock.zone)
    [first, *others] = time.apps
    if words and (is_apart or (is_either and words[1:])):
        head = f"You were {name} for {written_length(time.seconds)} {_during(period)}{_by_app(time)}."
    elif len(words) == 1 and app_names.pattern_for(words[0]):
        where = _by_app(time) or f" ({first.app})"
        head = f"You were in {_the(words[0])} for {written_length(time.seconds)} {_during(period)}{where}."
    elif words and not others and _names(words, first.app):
        head = f"You were in {first.app} for {written_length(time.seconds)} {_during(period)}."
    else:
        name = f"in windows that match ‘{' '.join(words)}’" if words else name
        head = f"You were {name} for {written_length(time.seconds)} {_during(period)}{_by_app(time)}."
    return _with_windows(tx, head, time, period)


def _test_for(word: str, may_be_title: bool) -> Callable[[Focus], bool]:
    kind, wanted = app_names.pattern_for(word), set(terms(word))

    def passes(span: Focus) -> bool:
        host = urlsplit(span.url).hostname or "" if span.url else ""
        inner = app_names.inside(span.app, span.title, host)
        if kind:
            return bool(kind.search(span.app) or kind.fullmatch(inner))
        named = f"{inner} {host} {host.replace('.', ' ')} {span.title if may_be_title and span.title else ''}"
        return _names([word], span.app) or wanted <= set(terms(named))

    return passes


def _with_windows(tx: Transaction, head: str, time: ScreenTime, period: Period | None) -> Draft:
    windows = sorted(((one, app.app) for app in time.apps for one in app.windows), key=lambda pair: -pair[0].seconds)
    shown = [pair for pair in windows[:MOST_SHOWN] if pair[0].seconds >= _LEAST_SHARE * time.seconds] or windows[:1]
    numbers = [window.chunk.number for window, _ in shown]
    rows = chunks.fetch(tx, numbers)
    sources = [
        replace(
            answer_text.quoting(rows[number], rows[number].text), standing=f"{written_length(one.seconds)} in {app}"
        )
        for number, (one, app) in zip(numbers, shown, strict=True)
    ]
    text = joined(defused(head) + " The longest:" * (len(windows) > len(shown)), *map(answer_text.quoted_line, sources))
    # It rests on every span, so any erasure takes the answer along.
    draft = Draft(text, sources, range=period, read=[Id("query", 0)])
    draft.found = listed([window.chunk for window, _ in shown], [window.chunk for window, _ in windows])
    return draft


def _names(words: list[str], app: str) -> bool:
    return set(terms(" ".join(words))) <= set(terms(f"{app} {app.replace(' ', '')}"))


def _the(named: str) -> str:
    return f"the {named}" if _SURE_KINDS.fullmatch(named) else f"‘{named}’"


def _by_app(time: ScreenTime) -> str:
    parts = [f"{app.app} {written_length(app.seconds)}" for app in time.apps[:_MOST_APPS]]
    if rest := sum(app.seconds for app in time.apps[_MOST_APPS:]):
        parts.append(f"others {written_length(rest)}")
    return f" ({', '.join(parts)})" if len(parts) > 1 else ""


def _during(period: Period | None) -> str:
    if period is None:
        return "over the whole record"
    written = written_period(period)
    return written if written.startswith("up to") else f"{'from' if ' to ' in written else 'on'} {written}"
