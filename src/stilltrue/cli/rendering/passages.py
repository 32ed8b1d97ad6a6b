"""Print search hits, cited sources and the passage that `show` opens."""

import re
from datetime import time
from pathlib import Path
from urllib.parse import unquote

from rich.text import Text

from stilltrue.cli.rendering.terminal import console, format_datetime, print_dim, print_wrapped, strikethrough
from stilltrue.documents import MAIL_APP, sanitize_text
from stilltrue.results.facts import ChunkDetails
from stilltrue.results.search import Chunk, CitedSource, SearchHit, SearchResult, TimeRange
from stilltrue.search.highlights import highlight_spans
from stilltrue.text.formatting import format_count, format_day, format_period

_SNIPPET_CHARS = 280
_CHARS_BEFORE_MATCH = 60


def print_hits(query: str, result: SearchResult) -> None:
    print_time_range(result.range)
    for hit in result.hits:
        print_wrapped(chunk_header(hit))
        print_wrapped(_snippet(query, hit.text), "  ")
        _print_footer(hit, "  ")
        print_wrapped()
    if not result.hits:
        print_wrapped("Nothing was found.")
    elif result.more:
        print_dim(f"Showing the best {len(result.hits)}. See more with --limit, or narrow it with --since.")


def print_source(question: str, cited: CitedSource) -> None:
    if cited.standing:
        print_wrapped(Text(cited.standing + ":", "red" if cited.outdated else "yellow"))
    print_wrapped(
        strikethrough(cited.quote) if cited.retired else _highlight(question, cited.quote), Text("▌ ", "cyan")
    )
    print_wrapped(chunk_header(cited), "  ")
    _print_footer(cited, "  ")
    print_wrapped()


def print_related_passage(passage: CitedSource) -> None:
    line = chunk_header(passage)
    line.stylize("dim")
    print_wrapped(line, "  ")
    print_dim(": ".join(filter(None, [passage.standing, " ".join(passage.quote.split())])), "    ")


def print_chunk_details(result: ChunkDetails) -> None:
    for chunk in (*result.before, result, *result.after):
        line = chunk_header(chunk)
        if chunk is result:
            print_wrapped(line)
            print_wrapped(chunk.text, Text("▌ ", "cyan"))
        else:
            line.stylize("dim")
            print_wrapped(line)
            print_dim(chunk.text, "  ")
        print_wrapped()
    origins = [_display_location(result.url), *(_shorten_path(sanitize_text(origin)) for origin in result.origins)]
    for origin in dict.fromkeys(filter(None, origins)):
        console().print(Text(f"From {origin}", "dim"), soft_wrap=True)
    if result.frame:
        print_dim("From the screen. --picture FILE saves the screenshot.")


def print_time_range(time_range: TimeRange | None) -> None:
    if time_range:
        print_dim(f"“{time_range.phrase}” read as {format_period(time_range)}")
        print_wrapped()


def chunk_header(chunk: Chunk) -> Text:
    # In a mail, the first level is the attachment's name.
    section = chunk.heading if chunk.app == MAIL_APP else (chunk.heading or "").rpartition(" › ")[2]
    title = " › ".join(dict.fromkeys(filter(None, [chunk.title, section])))
    parts = [
        Text(chunk.id, "cyan"),
        Text(format_day(chunk.time) if chunk.time.time() == time() else format_datetime(chunk.time)),
        Text(chunk.author or "", "bold"),
        Text(chunk.app or ""),
        Text(title, "bold"),
        Text(f"page {chunk.page}" if chunk.page else ""),
        Text("" if chunk.scope == "personal" else f"scope {chunk.scope}"),
        Text("outdated" if chunk.outdated else "", "red"),
    ]
    return Text(" · ").join(part for part in parts if part)


def _print_footer(chunk: Chunk, margin: str) -> None:
    if isinstance(chunk, SearchHit) and chunk.copies:
        times = sorted([chunk.time, *(copy.time for copy in chunk.copies)])
        days = " to ".join(dict.fromkeys(map(format_day, (times[0], times[-1]))))
        print_dim(f"Seen {format_count(len(times), 'time')}, {days}", margin)
    if isinstance(chunk, SearchHit) and chunk.later:
        citations = " ".join(f"[[{later}]]" for later in chunk.later)
        print_wrapped(Text(f"This may have changed later {citations}", "yellow"), margin)
    if place := _display_location(chunk.url):
        # Never wrapped, so that it can be clicked and copied.
        console().print(Text(margin + place, "dim"), soft_wrap=True)


def _display_location(url: str | None) -> str | None:
    if not (url and url.startswith("file:///")):
        return url
    # Not `url2pathname`, whose module takes a twentieth of a search to import.
    return _shorten_path(sanitize_text(unquote(re.sub(r"^file://(/(?=[A-Za-z]:))?", "", url))))


def _shorten_path(location: str) -> str:
    path = Path(location)
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~")):
        if path.is_relative_to(base) and base != base.parent:
            return str(prefix / path.relative_to(base))
    return location


def _highlight(query: str, text: str) -> Text:
    marked = Text(text)
    for start, end in highlight_spans(query, text):
        marked.stylize("bold yellow", start, end)
    return marked


def _snippet(query: str, text: str) -> Text:
    """Return the part of the text that has the most distinct words of the query, highlighted."""
    line = " ".join(text.split())
    if len(line) <= _SNIPPET_CHARS:
        return _highlight(query, line)
    spans = highlight_spans(query, line)

    def distinct_matches(start: int) -> int:
        return len({line[a:b].lower() for a, b in spans if start <= a and b <= start + _SNIPPET_CHARS})

    start = max([0, *(max(at - _CHARS_BEFORE_MATCH, 0) for at, _ in spans)], key=distinct_matches)
    start = min(start, len(line) - _SNIPPET_CHARS)
    # Move both ends to a nearby space, so that no word is cut.
    if start:
        start = line.find(" ", start, start + 20) + 1 or start
    end = start + _SNIPPET_CHARS
    end = len(line) if end >= len(line) else max(line.rfind(" ", end - 20, end), end - 20)
    return _highlight(query, f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}")
