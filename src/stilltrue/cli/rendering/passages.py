"""Hits, sources and citations in a terminal."""

import re
from datetime import time
from pathlib import Path
from urllib.parse import unquote

from rich.text import Text

from stilltrue.cli.rendering.terminal import console, say, struck, when
from stilltrue.documents import plain
from stilltrue.results.facts import Shown
from stilltrue.results.search import Chunk, Hit, Period, SearchResult, Source
from stilltrue.search.highlights import highlights
from stilltrue.text.formatting import counted, written_day, written_period

_SNIPPET = 280
_LEAD = 60


def hits(query: str, result: SearchResult) -> None:
    period(result.range)
    for hit in result.hits:
        say(header(hit))
        say(_snippet(query, hit.text), "  ")
        _footer(hit, "  ")
        say()
    if not result.hits:
        say("No hits.")
    elif result.more:
        say(Text(f"Showing the best {len(result.hits)}. See more with --limit, or narrow it with --since.", "dim"))


def source(question: str, cited: Source) -> None:
    if cited.standing:
        say(Text(cited.standing + ":", "red" if cited.outdated else "yellow"))
    is_over = cited.id.kind == "fact" and (cited.standing or "").startswith("No longer")
    say(struck(cited.quote) if is_over else _marked(question, cited.quote), Text("▌ ", "cyan"))
    say(header(cited), "  ")
    _footer(cited, "  ")
    say()


def related(passage: Source) -> None:
    line = header(passage)
    line.stylize("dim")
    say(line, "  ")
    say(Text(": ".join(filter(None, [passage.standing, " ".join(passage.quote.split())])), "dim"), "    ")


def shown(result: Shown) -> None:
    for chunk in (*result.before, result, *result.after):
        line = header(chunk)
        if chunk is result:
            say(line)
            say(chunk.text, Text("▌ ", "cyan"))
        else:
            line.stylize("dim")
            say(line)
            say(Text(chunk.text, "dim"), "  ")
        say()
    for origin in dict.fromkeys(filter(None, [_place(result.url), *map(_short, map(plain, result.origins))])):
        console().print(Text(f"From {origin}", "dim"), soft_wrap=True)
    if result.frame:
        say(Text(f"Seen in {result.frame}. --picture FILE saves the screen as it was.", "dim"))


def period(read: Period | None) -> None:
    if read:
        say(Text(f"“{read.phrase}” read as {written_period(read)}", "dim"))
        say()


def header(chunk: Chunk) -> Text:
    section = (chunk.heading or "").rpartition(" › ")[2]
    title = " › ".join(dict.fromkeys(filter(None, [chunk.title, section])))
    parts = [
        Text(chunk.id, "cyan"),
        Text(written_day(chunk.time) if chunk.time.time() == time() else when(chunk.time)),
        Text(chunk.author or "", "bold"),
        Text(chunk.app or ""),
        Text(title, "bold"),
        Text(f"page {chunk.page}" if chunk.page else ""),
        Text("" if chunk.scope == "personal" else f"scope {chunk.scope}"),
        Text("outdated" if chunk.outdated else "", "red"),
    ]
    return Text(" · ").join(part for part in parts if part)


def _footer(chunk: Chunk, margin: str) -> None:
    if isinstance(chunk, Hit) and chunk.copies:
        times = sorted([chunk.time, *(copy.time for copy in chunk.copies)])
        days = " to ".join(dict.fromkeys(map(written_day, (times[0], times[-1]))))
        say(Text(f"Seen {counted(len(times), 'time')}, {days}", "dim"), margin)
    if isinstance(chunk, Hit) and chunk.later:
        say(Text(f"May have been changed by {', '.join(chunk.later)}", "yellow"), margin)
    if place := _place(chunk.url):
        # Never wrapped, so that it can be clicked and copied.
        console().print(Text(margin + place, "dim"), soft_wrap=True)


def _place(url: str | None) -> str | None:
    if not (url and url.startswith("file:///")):
        return url
    # Not `url2pathname`, whose module takes a twentieth of a search to import.
    return _short(plain(unquote(re.sub(r"^file://(/(?=[A-Za-z]:))?", "", url))))


def _short(location: str) -> str:
    path = Path(location)
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~")):
        if path.is_relative_to(base) and base != base.parent:
            return str(prefix / path.relative_to(base))
    return location


def _marked(query: str, text: str) -> Text:
    marked = Text(text)
    for start, end in highlights(query, text):
        marked.stylize("bold yellow", start, end)
    return marked


def _snippet(query: str, text: str) -> Text:
    """The stretch that has the most different words of the query."""
    line = " ".join(text.split())
    if len(line) <= _SNIPPET:
        return _marked(query, line)
    spans = highlights(query, line)

    def variety(start: int) -> int:
        return len({line[a:b].lower() for a, b in spans if start <= a and b <= start + _SNIPPET})

    start = max([0, *(max(at - _LEAD, 0) for at, _ in spans)], key=variety)
    start = min(start, len(line) - _SNIPPET)
    start = line.find(" ", start, start + 20) + 1 or start if start else 0
    end = start + _SNIPPET
    end = len(line) if end >= len(line) else max(line.rfind(" ", end - 20, end), end - 20)
    return _marked(query, "…" * (start > 0) + line[start:end] + "…" * (end < len(line)))
