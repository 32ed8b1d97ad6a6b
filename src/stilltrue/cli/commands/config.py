"""`config`."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext


def _complete_setting_name(incomplete: str) -> list[str]:
    from stilltrue.settings import SETTINGS

    return [name for name in SETTINGS if name.startswith(incomplete)]


SettingNameArgument = Annotated[str, typer.Argument(metavar="NAME", autocompletion=_complete_setting_name)]


def get(run: CommandContext, name: SettingNameArgument) -> None:
    """Print one setting."""
    run.print(run.open_memory().config.get(name), print)


def set_(
    run: CommandContext, name: SettingNameArgument, value: Annotated[str, typer.Argument(metavar="VALUE")]
) -> None:
    """Change one setting."""
    _change(run, name, value)


def unset(run: CommandContext, name: SettingNameArgument) -> None:
    """Put one setting back to its default."""
    _change(run, name, None)


def list_(run: CommandContext) -> None:
    """Print every setting, with its meaning."""
    run.print(run.open_memory().config.list(), rendering.upkeep.print_settings)


def _change(run: CommandContext, name: str, value: str | None) -> None:
    run.print(run.open_memory().config.set(name, value), lambda held: print(f"{name} = {held}"))
