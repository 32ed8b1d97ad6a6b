"""The command line: parse, call `Memory`, render."""

import atexit
import gc
from collections.abc import Callable

from stilltrue.cli import (
    assistants,
    capture,
    chats,
    demo,
    desktop,
    facts,
    models,
    privacy,
    recall,
    serving,
    sync,
    tasks,
    trips,
    upkeep,
    watches,
)
from stilltrue.cli.app import app


def main() -> None:
    # A short command is mostly imports, whose objects the collector would walk again and again, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    commands: list[Callable[..., None]] = [
        *(demo.demo, recall.add, watches.watch, recall.search, chats.ask, chats.chat, recall.show),
        *(tasks.do, serving.serve, serving.autostart, desktop.desktop),
        *(facts.remember, facts.facts, facts.why, facts.confirm, facts.retract, facts.undo, facts.alias, facts.brief),
        *(sync.sync, privacy.forget, privacy.lock, privacy.backup, privacy.restore, privacy.export),
        *(upkeep.status, upkeep.doctor, upkeep.reindex, upkeep.outbound),
    ]
    for command in commands:
        app.command()(command)
    app.add_typer(capture.capture, name="capture")
    app.add_typer(trips.trip, name="trip")
    app.add_typer(tasks.tasks, name="tasks")
    app.add_typer(chats.chats, name="chats")
    app.add_typer(assistants.mcp, name="mcp")
    app.add_typer(models.models, name="models")
    app.add_typer(sync.relay, name="relay")
    app.add_typer(upkeep.config, name="config")
    app(prog_name="stilltrue")
