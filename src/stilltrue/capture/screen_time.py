"""Add up screen time by app and by window, from the spans in which each had the focus."""

from collections import Counter, defaultdict
from datetime import tzinfo

from stilltrue.clock import from_micros
from stilltrue.ids import Id
from stilltrue.results.screen import AppFocusSpan, AppTime, ScreenTime, WindowTime
from stilltrue.store.screen.screen_documents import FocusSpan

MAX_WINDOWS_PER_APP = 20


def total_screen_time(spans: list[FocusSpan], zone: tzinfo) -> ScreenTime:
    lengths: dict[str, dict[str | None, Counter[tuple[int, str | None]]]] = defaultdict(lambda: defaultdict(Counter))
    joined: list[FocusSpan] = []
    for span in spans:
        lengths[span.app][span.title][span.chunk, span.url] += span.end - span.start
        if joined and joined[-1].app == span.app and joined[-1].end >= span.start:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    apps = []
    for app, titles in lengths.items():
        windows = []
        for title, sessions in titles.items():
            [((chunk, url), _)] = sessions.most_common(1)
            windows.append(WindowTime(title, url, sessions.total() / 10**6, Id("chunk", chunk)))
        windows.sort(key=lambda window: -window.seconds)
        apps.append(AppTime(app, sum(window.seconds for window in windows), windows[:MAX_WINDOWS_PER_APP]))
    return ScreenTime(
        sum(app.seconds for app in apps),
        sorted(apps, key=lambda app: -app.seconds),
        [AppFocusSpan(from_micros(span.start, zone), from_micros(span.end, zone), span.app) for span in joined],
    )
