"""What `mcp install`, `mcp capture` and `mcp log` print."""

import json
from pathlib import Path

import typer

from stilltrue.assistants.capture_switch import CaptureState
from stilltrue.assistants.clients import CLIENT_NAMES
from stilltrue.assistants.install import InstallReport
from stilltrue.cli.rendering.terminal import format_datetime, one_line, print_dim, print_limit_hint, print_wrapped
from stilltrue.results.logs import AssistantReadLogEntry
from stilltrue.text.formatting import format_count

_MAX_IDS = 12


def print_config_changes(result: InstallReport) -> None:
    for change in result.changes:
        typer.secho(f"{CLIENT_NAMES[change.client]}: {change.key} in {change.path}", bold=True)
        for sign, entry, colour in (("-", change.before, "red"), ("+", change.after, "green")):
            if entry is None:
                continue
            for item in entry if isinstance(entry, list) else [entry]:
                typer.secho(f"{sign} {json.dumps(item, ensure_ascii=False)}", fg=colour)
        print_wrapped()
    if not result.changes:
        print_wrapped("Nothing needs to change.")


def print_restart_hint(result: InstallReport) -> None:
    clients = dict.fromkeys(CLIENT_NAMES[change.client] for change in result.changes)
    print_wrapped(f"Written. Restart {', '.join(clients)}.")


def describe_transcripts(found: dict[str, list[Path]], scope: str | None) -> str:
    counts = ", ".join(f"{CLIENT_NAMES[name]} ({format_count(len(paths), 'file')})" for name, paths in found.items())
    where = f"the scope {scope}" if scope else "each project's scope, unless capture is off for it"
    return f"Found past conversations, which some assistants delete after 30 days: {counts}. They would go to {where}."


def print_capture_state(state: CaptureState) -> None:
    if not state.is_on:
        print_wrapped("Capture is off for all projects. `stilltrue mcp capture on` turns it on.")
        return
    exceptions = f", except in {', '.join(state.except_in)}" if state.except_in else ""
    print_wrapped(f"Capture is on{exceptions}. It works in the assistants that `stilltrue mcp install` has set up.")


def print_read_log(reads: list[AssistantReadLogEntry], limit: int) -> None:
    for read in reads:
        query = f" “{one_line(read.query)}”" if read.query else ""
        rest = f" and {len(read.ids) - _MAX_IDS} more" if len(read.ids) > _MAX_IDS else ""
        print_wrapped(f"{format_datetime(read.time)}  {read.assistant} in {read.scope}  {read.tool}{query}")
        print_dim(f"{' '.join(read.ids[:_MAX_IDS]) or 'nothing'}{rest}", "  ")
    if not reads:
        print_wrapped("No assistant has read anything.")
    print_limit_hint(reads, limit)
