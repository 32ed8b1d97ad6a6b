"""`sync`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Run, passphrase, warn
from stilltrue.errors import SecretError, UsageError

if TYPE_CHECKING:
    from stilltrue.memory import Memory
    from stilltrue.results.sync import Synced


def sync(
    run: Run,
    remote: Annotated[
        str | None, typer.Option(metavar="DIR|s3://…|https://…", help="Where to sync. It is remembered.")
    ] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Check every batch, and put back lost ones.")] = False,
    new_passphrase: Annotated[bool, typer.Option("--new-passphrase", help="Change the sync passphrase.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Stop syncing this device. Nothing is deleted.")] = False,
) -> None:
    """Exchange changes with your other devices, encrypted.

    Give each device the same remote and the same passphrase, once. `status` shows how sync stands.
    """
    if off + new_passphrase + (remote is not None or repair) > 1:
        raise UsageError("Give --off or --new-passphrase on its own.")
    memory = run.open()
    if off:
        memory.syncing.stop()
        return run.print(None, lambda _: print("This device does not sync now. Nothing was deleted, here or there."))
    if new_passphrase and memory.syncing.status():  # If it is not set up, syncing says so.
        memory.syncing.change_passphrase(passphrase("New sync passphrase", ("STILLTRUE_NEW_PASSPHRASE",), twice=True))
        return run.print(memory.syncing.status(), lambda _: print("It is changed. Your devices go on as they are."))
    result = _synced(memory, remote, repair)
    run.print(result, rendering.sync.outcome)
    for fault in result.faults:
        warn(fault, "red")
    raise typer.Exit(1 if result.faults else 0)


def _synced(memory: "Memory", remote: str | None, repair: bool) -> "Synced":
    secrets: dict[str, Any] = {}
    while True:
        try:
            with rendering.progress.bar() as progress:
                return memory.sync(remote, repair=repair, progress=progress, **secrets)
        except SecretError as error:
            if not sys.stdin.isatty() or error.secret in secrets:
                raise
            prompt = "The relay's token" if error.secret == "token" else "Sync passphrase"
            prompt = "Choose a sync passphrase for this new remote" if error.is_new else prompt
            secrets[error.secret] = passphrase(prompt, (), twice=error.is_new)
