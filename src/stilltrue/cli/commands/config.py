"""`config`: read and change settings."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup
from stilltrue.cli.options import argument


def _complete_setting_name(incomplete: str) -> list[str]:
    from stilltrue.memory import ALL_SETTINGS

    return [name for name in ALL_SETTINGS if name.startswith(incomplete)]


SettingNameArgument = Annotated[str, typer.Argument(metavar="NAME", autocompletion=_complete_setting_name)]


def get(ctx: CommandContext, name: SettingNameArgument) -> None:
    """Print one setting."""
    ctx.print(ctx.open_memory().config.get(name), print)


def set_(ctx: CommandContext, name: SettingNameArgument, value: Annotated[str, argument("VALUE")]) -> None:
    """Change one setting."""
    _change(ctx, name, value)


def unset(ctx: CommandContext, name: SettingNameArgument) -> None:
    """Reset one setting to its default."""
    _change(ctx, name, None)


def list_(ctx: CommandContext) -> None:
    """Print every setting, with its meaning."""
    ctx.print(ctx.open_memory().config.list(), rendering.upkeep.print_settings)


def _change(ctx: CommandContext, name: str, value: str | None) -> None:
    ctx.print(ctx.open_memory().config.set(name, value), lambda stored: print(f"{name} = {stored}"))


GROUP = CommandGroup("config", list_, [list_, get, set_, unset], "See and change settings.")
