"""The command line: parse, call `Memory`, render."""

import atexit
import gc

from stilltrue.cli import demo, recall, upkeep
from stilltrue.cli.app import app


def main() -> None:
    # A short command is mostly imports, whose objects the collector would walk again and again, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for command in (demo.demo, recall.add, recall.search, recall.ask, recall.show):
        app.command()(command)
    for chore in (upkeep.status, upkeep.doctor, upkeep.reindex, upkeep.outbound):
        app.command()(chore)
    app.add_typer(upkeep.config, name="config")
    app(prog_name="stilltrue")
