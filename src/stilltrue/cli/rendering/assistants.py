"""What `mcp install` and `mcp log` print."""

import json

import typer
from rich.text import Text

from stilltrue.assistants.install import CLIENTS, Installation
from stilltrue.cli.rendering.terminal import latest, one_line, say, when
from stilltrue.results.logs import Read

_MOST_IDS = 12


def changes(result: Installation) -> None:
    for change in result.changes:
        typer.secho(f"{CLIENTS[change.client]}: {change.key} in {change.path}", bold=True)
        for sign, entry, colour in (("-", change.before, "red"), ("+", change.after, "green")):
            for one in entry if isinstance(entry, list) else [] if entry is None else [entry]:
                typer.secho(f"{sign} {json.dumps(one, ensure_ascii=False)}", fg=colour)
        say()
    if not result.changes:
        say("Nothing needs to change.")


def written(result: Installation) -> None:
    say(f"Written. Restart {', '.join(dict.fromkeys(CLIENTS[change.client] for change in result.changes))}.")


def reads(found: list[Read], limit: int) -> None:
    for read in found:
        query = f" “{one_line(read.query)}”" if read.query else ""
        rest = f" and {len(read.ids) - _MOST_IDS} more" if len(read.ids) > _MOST_IDS else ""
        say(f"{when(read.time)}  {read.assistant} in {read.scope}  {read.tool}{query}")
        say(Text(f"{' '.join(read.ids[:_MOST_IDS]) or 'nothing'}{rest}", "dim"), "  ")
    if not found:
        say("No assistant has read anything.")
    latest(found, limit)
