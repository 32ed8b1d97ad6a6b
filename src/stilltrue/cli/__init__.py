"""The command line: parse, call `Memory`, render."""

from stilltrue.cli import demo, recall, upkeep
from stilltrue.cli.app import app


def main() -> None:
    for command in (demo.demo, recall.add, recall.search, recall.ask, recall.show):
        app.command()(command)
    for chore in (upkeep.status, upkeep.doctor, upkeep.reindex, upkeep.outbound):
        app.command()(chore)
    app.add_typer(upkeep.config, name="config")
    app(prog_name="stilltrue")
