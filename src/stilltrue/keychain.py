"""The system's keychain: Keychain on macOS, Credential Manager on Windows, and the Secret Service elsewhere."""

import importlib
import os
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from stilltrue.errors import KeychainError

ResultT = TypeVar("ResultT")

_SERVICE = "stilltrue"
_BUS_VARIABLE = "DBUS_SESSION_BUS_ADDRESS"
# Time to answer the keychain's own dialog, and time for a call that shows none.
_DIALOG_SECONDS, _CALL_SECONDS = 120, 10


def is_available() -> bool:
    """Whether the system's own keychain exists and is unlocked. Shows no dialog."""
    if sys.platform == "linux" and not _find_bus():
        return False

    def is_the_systems(keyring: Any) -> bool:
        # A plug-in may keep its entries in a plain file, or only until the next reboot.
        return type(_backend(keyring)).__module__.startswith("keyring.backends.")

    try:
        return _call(is_the_systems, may_ask=False)
    except KeychainError:
        return False


def get(name: str, *, may_ask: bool = True) -> str | None:
    """Read an entry. With `may_ask`, a locked keychain may show its dialog."""
    return _call(lambda keyring: keyring.get_password(_SERVICE, name) or None, may_ask=may_ask)


def get_if_available(name: str) -> str | None:
    """Read an optional entry without a dialog. A keychain that cannot be used counts as empty."""
    try:
        return get(name, may_ask=False)
    except KeychainError:
        return None


def put(name: str, secret: str) -> None:
    _call(lambda keyring: keyring.set_password(_SERVICE, name, secret), may_ask=True)
    if get(name) != secret:
        raise KeychainError("it did not keep the entry")


def delete(name: str, *, may_ask: bool = True) -> None:
    if get(name, may_ask=may_ask) is not None:
        _call(lambda keyring: keyring.delete_password(_SERVICE, name), may_ask=may_ask)


def is_over_ssh() -> bool:
    """Whether this is an SSH session, where a dialog would open on a screen that the user cannot see."""
    return bool(os.environ.get("SSH_CONNECTION") or os.environ.get("SSH_TTY"))


def _call(work: Callable[[Any], ResultT], *, may_ask: bool) -> ResultT:
    """Run `work` in a thread, since `keyring` would wait for ever on a dialog that nobody answers."""
    import keyring

    _find_bus()
    may_ask = may_ask and not is_over_ssh()
    outcome: queue.Queue[tuple[ResultT] | Exception] = queue.Queue()

    def run() -> None:
        try:
            backend = _backend(keyring)
            if backend.priority <= 0:
                raise KeychainError("there is none here")
            if not may_ask and _is_locked(backend):
                raise KeychainError("it is locked")
            outcome.put((work(keyring),))
        except Exception as error:  # Each backend has errors of its own, such as those of D-Bus.
            outcome.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        result = outcome.get(timeout=_DIALOG_SECONDS if may_ask else _CALL_SECONDS)
    except queue.Empty:
        raise KeychainError("it did not answer") from None
    if isinstance(result, KeychainError):
        raise result
    if isinstance(result, Exception):
        is_locked = isinstance(result, keyring.errors.KeyringLocked)
        raise KeychainError("it is locked" if is_locked else str(result) or type(result).__name__) from result
    return result[0]


def _backend(keyring: Any) -> Any:
    """Return the backend that new entries go to."""
    chosen = keyring.get_keyring()
    return next(iter(getattr(chosen, "backends", ())), chosen)


def _is_locked(backend: Any) -> bool:
    """Only the Secret Service can be asked without a dialog. It raises if there is no default collection."""
    if not type(backend).__module__.endswith(".SecretService"):
        return False
    secretstorage = importlib.import_module("secretstorage")  # It is installed on Linux alone.
    with closing(secretstorage.dbus_init()) as bus:
        return bool(secretstorage.Collection(bus).is_locked())


def _find_bus() -> bool:
    """Find the session bus, also at its usual path, since an assistant or cron starts us with few variables."""
    if sys.platform == "linux" and _BUS_VARIABLE not in os.environ:
        socket = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}", "bus")
        if os.access(socket, os.W_OK):
            os.environ[_BUS_VARIABLE] = f"unix:path={socket}"
    return bool(os.environ.get(_BUS_VARIABLE))
