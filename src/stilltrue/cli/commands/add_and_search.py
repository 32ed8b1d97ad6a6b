"""`add`, `replace`, `search` and `show`: import text, find it and open a citation."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli import options, rendering
from stilltrue.cli.app import CommandContext, ask_yes_no, warn
from stilltrue.cli.background_indexing import continue_in_background
from stilltrue.cli.options import argument, flag, option
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError
from stilltrue.ids import find_id
from stilltrue.text.formatting import format_count

if TYPE_CHECKING:
    from stilltrue.results.ingest import PossibleFileVersions

_MAX_VERSION_PROMPTS = 5


def add(
    ctx: CommandContext,
    sources: Annotated[list[str], argument("PATH|URL|-...", "What to import. Use - for standard input.")],
    no_embed: Annotated[
        bool, flag("--no-embed", "Import faster. Search is by keyword only until `reindex --missing`.")
    ] = False,
    again: options.ReimportErasedOption = False,
    learn: options.LearnFactsOption = False,
    me: options.OwnNamesOption = None,
    date_order: options.DateOrderOption = None,
) -> None:
    """Import files, folders, exports, web pages and records.

    Reads text, Markdown, HTML, PDF, DOCX, XLSX, PPTX, ODT, RTF, EPUB, CSV and JSON Lines;
    exports of ChatGPT, Claude, WhatsApp, Telegram, Slack and Notion;
    transcripts of Claude Code, Codex, Gemini CLI, Cursor, OpenCode and VS Code;
    mbox, .eml and .msg mail; .ics calendars; VTT and SRT; browser history and bookmarks; and ZIPs of these.
    With the capture extra it reads screenshots, photos of text and scanned PDFs too.
    Adding something again stores only what has changed.
    """
    memory = ctx.open_memory()
    with rendering.progress.progress_bar() as progress:
        inputs = [sys.stdin.buffer if source == "-" else source for source in sources]
        report = memory.add(
            inputs, embed=not no_embed, again=again, learn=learn, me=me, date_order=date_order, progress=progress
        )
    ctx.print(report, lambda result: rendering.ingest.print_add_report(result, learn=learn))
    rendering.ingest.print_skipped_files(report)
    _ask_about_versions(ctx, report.unclear)
    ctx.warn_of_key_file()
    if not no_embed:
        continue_in_background(memory)
    if report.skipped and not report.added + report.unchanged + report.removed + report.observations:
        raise typer.Exit(1)


def _ask_about_versions(ctx: CommandContext, pairs: "list[PossibleFileVersions]") -> None:
    """Ask whether each new file replaces the older one that it resembles, or print the command that says so."""
    for pair in pairs:
        question = f"Is {sanitize_text(pair.new)} a new version of {sanitize_text(pair.old)}?"
        if ctx.json or not sys.stdin.isatty() or len(pairs) > _MAX_VERSION_PROMPTS:
            command = shlex.join(["stilltrue", "replace", pair.old, pair.new])
            warn(f"{question} Both are kept. If so, run: {sanitize_text(command)}")
        elif ask_yes_no(f"{question} If so, the old text is removed."):
            replace(ctx, pair.old, pair.new)


def replace(
    ctx: CommandContext,
    old: Annotated[str, argument("OLD", "The older file.")],
    new: Annotated[str, argument("NEW", "The newer file.")],
) -> None:
    """Mark an imported file as an older version of another, so that only the newer is quoted."""
    removed = ctx.open_memory().replace(old, new)
    ctx.print({"removed": removed}, lambda _: print(f"Removed the old version's {format_count(removed, 'passage')}."))


def search(
    ctx: CommandContext,
    query: Annotated[list[str], argument("QUERY", "Any text. Put -- before one that starts with -.")],
    limit: options.LimitOption = 10,
    since: options.SinceOption = None,
    until: options.UntilOption = None,
    app: options.AppOption = None,
    author: options.AuthorOption = None,
    source: options.SourceOption = None,
    scope: options.ScopeOption = None,
) -> None:
    """Find passages by keyword and by meaning."""
    text = " ".join(query)
    result = ctx.open_memory().search(text, limit, since, until, app, author=author, source=source, scope=scope)
    ctx.print(result, lambda found: rendering.passages.print_hits(text, found))


def show(
    ctx: CommandContext,
    citation: Annotated[str, argument("ID", "Such as chunk_12, fact_3 or frame_7.")],
    neighbours: Annotated[int, option("N", "How many passages to show on each side.")] = 2,
    picture: Annotated[str | None, option("FILE", "Save the screenshot as a new, unencrypted PNG.")] = None,
    words: Annotated[str | None, option("TEXT", "Highlight only these words in the picture.")] = None,
) -> None:
    """Show a cited passage with the text around it, or a fact."""
    memory = ctx.open_memory()
    if picture:
        frame = memory.screen.frame(citation, words)
        _write_new_private_file(picture, memory.screen.picture(frame.id, frame.boxes))
        ctx.print(frame, lambda _: print(f"Saved the screenshot to {picture}."))
    elif (cited := find_id(citation)) and cited.kind == "frame":
        ctx.print(memory.screen.frame(citation, words), rendering.capture.print_frame_details)
    else:
        ctx.print(memory.show(citation, neighbours=neighbours), rendering.facts.print_citation_details)


def _write_new_private_file(name: str, content: bytes) -> None:
    try:
        with open(Path(name).expanduser(), "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(content)
    except OSError as error:
        raise StilltrueError(f"Cannot write {name}: {error.strerror}. Name a new file.") from error
