"""`sync`: exchange changes with other devices."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, ask_yes_no, read_secret, warn
from stilltrue.cli.background_indexing import continue_in_background
from stilltrue.cli.options import flag, option
from stilltrue.errors import RemoteNotInitializedError, StilltrueError, SyncSecretNeededError, UsageError

if TYPE_CHECKING:
    from stilltrue.memory import Memory
    from stilltrue.results.sync import SyncReport


def sync(
    ctx: CommandContext,
    remote: Annotated[str | None, option("DIR|s3://…|https://…", "Where to sync. Needed only once.")] = None,
    create: Annotated[bool, flag("--create", "If the remote is empty, set it up without asking.")] = False,
    repair: Annotated[bool, flag("--repair", "Check the remote, and send again what it has lost.")] = False,
    new_passphrase: Annotated[bool, flag("--new-passphrase", "Change the sync passphrase.")] = False,
    off: Annotated[bool, flag("--off", "Stop syncing this device. Nothing is deleted.")] = False,
) -> None:
    """Exchange changes with your other devices, encrypted.

    Give each device the same remote and the same passphrase, once. `status` shows the state of sync.
    """
    if off + new_passphrase + (remote is not None or repair) > 1:
        raise UsageError("Give --off or --new-passphrase on its own.")
    if create and remote is None:
        raise UsageError("--create goes with --remote.")
    memory = ctx.open_memory()
    if off:
        memory.syncing.stop()
        return ctx.print(None, lambda _: print("This device no longer syncs. Nothing was deleted, here or remotely."))
    if new_passphrase and memory.syncing.status():  # If sync is not set up, the sync below reports that.
        memory.syncing.change_passphrase(read_secret("New sync passphrase", ("STILLTRUE_NEW_PASSPHRASE",), twice=True))
        message = "The sync passphrase is changed. Your other devices keep syncing."
        return ctx.print(memory.syncing.status(), lambda _: print(message))
    result = _sync_with_prompts(memory, remote, repair, create)
    ctx.print(result, rendering.sync.print_sync_report)
    continue_in_background(memory)
    for fault in result.faults:
        warn(fault, "red")
    raise typer.Exit(1 if result.faults else 0)


def _sync_with_prompts(memory: "Memory", remote: str | None, repair: bool, create: bool) -> "SyncReport":
    """Sync, and retry after asking for a missing secret or for permission to create the remote."""
    secrets: dict[str, Any] = {}
    # `None` lets a script create a device's first remote, unless the address looks mistyped.
    always_asks = sys.stdin.isatty() and not os.environ.get("STILLTRUE_SYNC_PASSPHRASE")
    may_create = True if create else False if always_asks else None
    while True:
        try:
            with rendering.progress.progress_bar() as progress:
                return memory.sync(remote, repair=repair, create=may_create, progress=progress, **secrets)
        except RemoteNotInitializedError as error:
            if not sys.stdin.isatty():
                raise
            warn(error.problem)
            may_create = ask_yes_no("Start a new remote there? Say no if another device of yours should be there")
            if not may_create:
                raise StilltrueError("Nothing was changed. Give the address that your other devices use.") from error
        except SyncSecretNeededError as error:
            if not sys.stdin.isatty() or error.secret in secrets:
                raise
            prompt = "The relay's token" if error.secret == "token" else "Sync passphrase"
            prompt = "Choose a sync passphrase for this new remote" if error.is_new else prompt
            secrets[error.secret] = read_secret(prompt, (), twice=error.is_new)
