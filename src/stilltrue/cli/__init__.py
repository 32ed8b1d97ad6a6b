"""The command line: parse, call `Memory`, render."""

import atexit
import gc
from functools import cache

from typer import Typer

from stilltrue.cli.app import CommandGroup, add_commands, app
from stilltrue.cli.commands import (
    assistants,
    capture,
    changes,
    chats,
    config,
    demo,
    desktop,
    facts,
    forget,
    models,
    privacy,
    provider_keys,
    relay,
    search,
    serve,
    sync,
    tasks,
    trips,
    upkeep,
    watches,
)

_MCP = CommandGroup("mcp", assistants.serve, [assistants.install, assistants.log])
_SWITCHES = capture.pause, capture.resume, capture.stop
_CAPTURE = CommandGroup(
    "capture", capture.record, [*_SWITCHES, capture.status, capture.exclude, capture.forget, capture.time]
)
_CHATS = CommandGroup(
    "chats", chats.list_, [chats.list_, chats.show, chats.rename, chats.forget], "List and read chats."
)
_PLANNING = trips.add, trips.plan, trips.list_, trips.show, trips.change
_FOLLOWING = trips.refresh, trips.repair, trips.dismiss, trips.watch, trips.export
_TRIP = CommandGroup("trip", trips.list_, [*_PLANNING, *_FOLLOWING], "Plan trips that never rest on a stale fact.")
_TASKS = CommandGroup(
    "tasks", tasks.list_, [tasks.list_, tasks.show, tasks.undo, tasks.revoke], "List, read and undo tasks."
)
_RELAY = CommandGroup("relay", relay.serve, [relay.add, relay.list_, relay.remove])
_CONFIG = CommandGroup(
    "config", config.list_, [config.list_, config.get, config.set_, config.unset], "See and change settings."
)
_MODELS = CommandGroup(
    "models", models.list_, [models.list_, models.get, models.use], "List, get and choose language models."
)


def main() -> None:
    # A short command is mostly imports, whose objects the collector would walk again and again, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    build_cli()(prog_name="stilltrue")


@cache
def build_cli() -> Typer:
    add_commands("Start", demo.demo, serve.serve, desktop.desktop, _MCP, serve.autostart)
    add_commands("Add", search.add, search.replace, watches.watch, _CAPTURE)
    add_commands("Ask", search.search, chats.ask, chats.chat, search.show, _CHATS)
    add_commands("Facts", facts.remember, facts.facts, facts.why, facts.confirm, facts.retract, facts.undo)
    add_commands("Facts", facts.alias, facts.brief, facts.project, changes.COMMAND_GROUP)
    add_commands("Plan and act", _TRIP, tasks.do, _TASKS)
    add_commands("Privacy", forget.forget, privacy.lock, provider_keys.COMMAND_GROUP, upkeep.outbound)
    add_commands("Copies", sync.sync, _RELAY, privacy.backup, privacy.restore, privacy.export)
    add_commands("Upkeep", upkeep.status, _CONFIG, _MODELS, upkeep.doctor, upkeep.reindex)
    return app
