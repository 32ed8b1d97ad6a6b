"""`lock`, `backup`, `restore` and `export`."""

import io
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli import keychain_prompts, rendering
from stilltrue.cli.app import CommandContext, ask_yes_no, read_secret
from stilltrue.cli.options import argument, flag
from stilltrue.errors import OtherMemoryFileError, StilltrueError, UsageError

if TYPE_CHECKING:
    from stilltrue.results.upkeep import BackupOrExportReport

FileArgument = Annotated[str, argument("FILE")]
_BACKUP_PASSPHRASE_VARIABLES = ("STILLTRUE_BACKUP_PASSPHRASE", "STILLTRUE_PASSPHRASE")


def lock(
    ctx: CommandContext,
    keychain: Annotated[
        bool, flag("--keychain", "Use the system's keychain instead, with a new recovery key.")
    ] = False,
    off: Annotated[bool, flag("--off", "Keep the key in a plain file again.")] = False,
) -> None:
    """Protect the database key with a passphrase, or change that passphrase."""
    if keychain and off:
        raise UsageError("Choose --keychain or --off, not both.")
    memory = ctx.open_memory(offers_keychain=False)
    if off:
        status = memory.unlock()
    elif keychain and not ctx.json and keychain_prompts.is_interactive():
        if not keychain_prompts.confirm_recovery_key_saved(recovery_key := memory.locking.new_recovery_key()):
            raise StilltrueError("Nothing was changed.")
        status = memory.lock(keychain=True, recovery_key=recovery_key)
    elif keychain:
        status = memory.lock(keychain=True)
        if not ctx.json:
            print(f"Save this recovery key. Without the keychain, nothing else opens the memory: {status.recovery_key}")
    else:
        # On a locked memory, STILLTRUE_PASSPHRASE holds the old passphrase.
        fallback = () if memory.status().key == "passphrase" else ("STILLTRUE_PASSPHRASE",)
        variables = ("STILLTRUE_NEW_PASSPHRASE", *fallback)
        status = memory.lock(read_secret("New passphrase (it cannot be recovered)", variables, twice=True))
    ctx.print(status, lambda _: print(status.protection))


def backup(
    ctx: CommandContext,
    file: FileArgument,
    replace: Annotated[bool, flag("--replace", "Overwrite another memory's backup.")] = False,
) -> None:
    """Copy the whole memory to one file, under a passphrase of its own."""
    memory = ctx.open_memory()
    passphrase = read_secret("Passphrase for the backup", _BACKUP_PASSPHRASE_VARIABLES, twice=True)
    _write_copy(ctx, "Backed up", partial(memory.backup, file, passphrase), replace)


def restore(
    ctx: CommandContext,
    file: FileArgument,
    replace: Annotated[bool, flag("--replace", "Move the current memory to a separate folder first.")] = False,
) -> None:
    """Restore the memory from a backup. If the current memory is locked, the lock stays."""
    from stilltrue.memory import Memory

    if ctx.scope:
        raise UsageError("A backup is restored whole. Leave out the scope.")
    if not os.path.lexists(os.path.expanduser(file)):  # noqa: PTH111
        raise StilltrueError(f"There is no file {file}. Check the path.")
    passphrase = read_secret("The backup's passphrase", _BACKUP_PASSPHRASE_VARIABLES)
    current = _current_passphrase(ctx) if replace and sys.stdin.isatty() else None
    report = Memory.restore(file, passphrase, ctx.home, replace=replace, current_passphrase=current)
    ctx.print(report, partial(rendering.upkeep.print_backup_or_export, "Restored"))


def export(
    ctx: CommandContext,
    file: Annotated[str, argument("[FILE]", "By default, standard output.")] = "-",
    replace: Annotated[bool, flag("--replace", "Overwrite another memory's export.")] = False,
) -> None:
    """Write the text, facts and chats as plain JSON Lines, which `add` reads back."""
    memory = ctx.open_memory()
    if file != "-":
        _write_copy(ctx, "Exported", partial(memory.export, file), replace)
    elif ctx.json:
        memory.export(lines := io.StringIO())
        ctx.print([json.loads(line) for line in lines.getvalue().split("\n") if line], print)
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        memory.export(sys.stdout)


def _write_copy(ctx: CommandContext, verb: str, write: Callable[..., "BackupOrExportReport"], replace: bool) -> None:
    """Write a backup or an export, asking first if that would overwrite another memory's file."""
    try:
        report = write(replace=replace)
    except OtherMemoryFileError as error:
        if ctx.json or not sys.stdin.isatty() or not ask_yes_no(f"{error.problem} Replace it?"):
            raise
        report = write(replace=True)
    ctx.print(report, partial(rendering.upkeep.print_backup_or_export, verb))


def _current_passphrase(ctx: CommandContext) -> str | None:
    from stilltrue.settings import find_home
    from stilltrue.upkeep.restore import required_secret_name

    if not (secret := required_secret_name(find_home(ctx.home))):
        return None
    question = f"The {secret} of the current memory (press Enter if you have lost it)"
    return str(typer.prompt(question, default="", show_default=False, hide_input=True, err=True)) or None
