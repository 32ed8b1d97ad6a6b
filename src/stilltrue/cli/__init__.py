"""The command line. Each command parses its arguments, calls `Memory` and prints the result.

To add a command, write a function in `commands/` and list it in `build_cli`. Its docstring is its help text.
`rendering/` formats results for a terminal, and `app.py` handles `--json`, prompts and errors.
"""

import atexit
import gc
from functools import cache

from typer import Typer

from stilltrue.cli.app import add_commands, app
from stilltrue.cli.commands import (
    add_and_search,
    assistants,
    capture,
    changes,
    chats,
    config,
    demo,
    desktop,
    facts,
    forget,
    mcp_tokens,
    models,
    privacy,
    provider_keys,
    relay,
    serve,
    sync,
    tasks,
    trips,
    upkeep,
    watches,
)


def main() -> None:
    # A short command is mostly imports, whose objects the garbage collector would scan repeatedly and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    build_cli()(prog_name="stilltrue")


@cache
def build_cli() -> Typer:
    mcp = assistants.GROUP._replace(commands=[*assistants.GROUP.commands, mcp_tokens.GROUP])
    add_commands("Start", demo.demo, serve.serve, desktop.desktop, mcp, serve.autostart)
    add_commands("Add", add_and_search.add, add_and_search.replace, watches.watch, capture.GROUP)
    add_commands("Ask", add_and_search.search, chats.ask, chats.chat, add_and_search.show, chats.GROUP)
    add_commands("Facts", facts.remember, facts.facts, facts.why, facts.confirm, facts.retract, facts.undo)
    add_commands("Facts", facts.pin, facts.share, facts.alias, facts.brief, facts.project, changes.GROUP)
    add_commands("Plan and act", trips.GROUP, tasks.do, tasks.GROUP)
    add_commands("Privacy", forget.forget, privacy.lock, provider_keys.GROUP, upkeep.outbound)
    add_commands("Copies", sync.sync, relay.GROUP, privacy.backup, privacy.restore, privacy.export)
    add_commands("Upkeep", upkeep.status, config.GROUP, models.GROUP, upkeep.doctor, upkeep.reindex)
    return app
