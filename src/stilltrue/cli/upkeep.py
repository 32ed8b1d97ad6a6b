"""`status`, `doctor`, `reindex`, `outbound` and `config`."""

from typing import Annotated

import typer

from stilltrue.cli.app import Json, Run


def _settings_from(incomplete: str) -> list[str]:
    from stilltrue.settings import SETTINGS

    return [name for name in SETTINGS if name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(metavar="NAME", autocompletion=_settings_from)]

config = typer.Typer(help="Read and change settings.", rich_markup_mode=None, no_args_is_help=True)


def status(context: typer.Context, as_json: Json = False) -> None:
    """Show what is stored and how it is protected."""
    from stilltrue.cli import reports

    run = Run(context, as_json)
    with run.memory() as memory:
        run.print(memory.status(), reports.status)


def doctor(context: typer.Context, as_json: Json = False) -> None:
    """Check the database, the indexes, the embedder and the model."""
    from stilltrue.cli import reports

    run = Run(context, as_json)
    with run.memory() as memory:
        diagnosis = memory.doctor()
    run.print(diagnosis, reports.diagnosis)
    raise typer.Exit(0 if diagnosis.ok else 1)


def reindex(
    context: typer.Context,
    missing: Annotated[bool, typer.Option("--missing", help="Only embed the chunks that have no vector.")] = False,
    as_json: Json = False,
) -> None:
    """Rebuild the facts, the keyword index and the vectors.

    Search works meanwhile. If it is stopped, running it again goes on from there.
    """
    from stilltrue.cli import reports
    from stilltrue.cli.progress import progress_bar

    run = Run(context, as_json)
    with run.memory() as memory, progress_bar() as progress:
        report = memory.reindex(missing=missing, progress=progress)
    run.print(report, reports.reindexed)


def outbound(context: typer.Context, as_json: Json = False) -> None:
    """List every request that has left this machine."""
    from stilltrue.cli import reports

    run = Run(context, as_json)
    with run.memory() as memory:
        run.print(memory.outbound(), reports.requests)


@config.command("get")
def get_setting(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Print one setting."""
    run = Run(context, as_json)
    with run.memory() as memory:
        run.print(memory.config.get(name), print)


@config.command("set")
def set_setting(
    context: typer.Context, name: Name, value: Annotated[str, typer.Argument(metavar="VALUE")], as_json: Json = False
) -> None:
    """Change one setting."""
    _change(Run(context, as_json), name, value)


@config.command("unset")
def unset_setting(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Put one setting back to its default."""
    _change(Run(context, as_json), name, None)


@config.command("list")
def list_settings(context: typer.Context, as_json: Json = False) -> None:
    """Print every setting, with its meaning."""
    from stilltrue.cli import reports

    run = Run(context, as_json)
    with run.memory() as memory:
        run.print(memory.config.list(), reports.settings)


def _change(run: Run, name: str, value: str | None) -> None:
    with run.memory() as memory:
        run.print(memory.config.set(name, value), lambda held: print(f"{name} = {held}"))
