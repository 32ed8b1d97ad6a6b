"""Terminal prompts for moving the database key to the system keychain and saving its recovery key."""

import os
import sys
from typing import TYPE_CHECKING

import typer

from stilltrue.errors import StilltrueError

if TYPE_CHECKING:
    from stilltrue.memory import Memory

_EXPLANATION = (
    "With its key in the system's keychain, a copy of your memory's folder cannot be read.\n"
    "If the keychain is reset, or the folder goes to another computer, only this recovery key opens it:"
)
_SAVING_ADVICE = "Save it in a password manager or on paper, and not in this memory. It is not shown again."


def is_interactive() -> bool:
    """Return whether a prompt can be seen and answered, which rules out pipes and background jobs."""
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        return False
    try:
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # Not this process's controlling terminal, so job control does not apply.
        return True


def confirm_recovery_key_saved(recovery_key: str) -> bool:
    """Show the recovery key, and wait for a yes or a no."""
    typer.echo(f"{_EXPLANATION}\n\n    {typer.style(recovery_key, bold=True)}\n\n{_SAVING_ADVICE}", err=True)
    return typer.confirm("Have you saved it?", default=None, err=True)


def offer_to_move_key_to_keychain(memory: "Memory") -> None:
    """Offer to move the key to the keychain. The command continues whether or not that succeeds."""
    if not (recovery_key := memory.locking.offer().recovery_key):
        return
    if not confirm_recovery_key_saved(recovery_key):
        memory.locking.decline()
        typer.echo("Nothing was changed. `stilltrue lock --keychain` does it later.\n", err=True)
        return
    try:
        if not memory.locking.offer().recovery_key:
            raise StilltrueError("The lock or the keychain has changed in the meantime.")
        memory.lock(keychain=True, recovery_key=recovery_key)
    except StilltrueError as error:
        typer.secho(f"{error} That recovery key is not in use.\n", err=True, fg="yellow")
    else:
        typer.echo("The key is in the keychain.\n", err=True)
