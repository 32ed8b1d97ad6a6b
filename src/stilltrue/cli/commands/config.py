"""`config`."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Run


def _settings_from(incomplete: str) -> list[str]:
    from stilltrue.settings import SETTINGS

    return [name for name in SETTINGS if name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(metavar="NAME", autocompletion=_settings_from)]


def get(run: Run, name: Name) -> None:
    """Print one setting."""
    run.print(run.open().config.get(name), print)


def set_(run: Run, name: Name, value: Annotated[str, typer.Argument(metavar="VALUE")]) -> None:
    """Change one setting."""
    _change(run, name, value)


def unset(run: Run, name: Name) -> None:
    """Put one setting back to its default."""
    _change(run, name, None)


def list_(run: Run) -> None:
    """Print every setting, with its meaning."""
    run.print(run.open().config.list(), rendering.upkeep.settings)


def _change(run: Run, name: str, value: str | None) -> None:
    run.print(run.open().config.set(name, value), lambda held: print(f"{name} = {held}"))
