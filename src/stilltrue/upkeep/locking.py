"""Change where the database key is stored: in a plain file, under a passphrase or in the system keychain."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stilltrue import keychain
from stilltrue.errors import KeychainError, StilltrueError, UsageError
from stilltrue.results.upkeep import LockOffer, MemoryStatus
from stilltrue.store.database import Database
from stilltrue.store.database_file import keys

# Marker files and not settings, so that a backup does not carry these choices to another machine.
_DECLINED_FILE, _WARNED_FILE = "key.declined", "key.warned"
_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/var/folders", "/run/user")


class KeyLockManager:
    def __init__(self, database: Database) -> None:
        self._home, self._key = database.home, database.key

    def offer(self) -> LockOffer:
        """Return the kind of lock to suggest to the user, if any. Nothing is changed."""
        stored = keys.read_key_file(self._home)
        if stored.wrapped or (self._home / _DECLINED_FILE).exists() or _is_temporary_home(self._home):
            return LockOffer(None, None)
        # A keychain that is unlocked during one ssh session may be locked in the next.
        if not keychain.is_over_ssh() and keychain.is_available():
            return LockOffer("keychain", keys.new_recovery_key())
        return LockOffer("passphrase" if stored.mode == "file" else None, None)

    def decline(self) -> None:
        """Stop suggesting a lock for this home."""
        with suppress(OSError):  # On a full disk the offer is made again.
            (self._home / _DECLINED_FILE).touch(mode=0o600)

    def new_recovery_key(self) -> str:
        """Generate a recovery key, which takes effect only when it is passed to `Memory.lock`."""
        return keys.new_recovery_key()

    def verify(self, secret: str | None) -> None:
        """Raise unless `secret` is the lock's passphrase or recovery key. If the lock has neither, do nothing."""
        stored = keys.read_key_file(self._home)
        if not stored.wrapped:
            return
        if not secret:
            secret_name = "recovery key" if stored.mode == "keychain" else "passphrase"
            raise UsageError(f"Changing the lock needs its {secret_name}. Give it as `current`.")
        keys.unlock(self._home, secret)

    def _lock(
        self, passphrase: str | None, in_keychain: bool, recovery_key: str | None, status: Callable[[], MemoryStatus]
    ) -> MemoryStatus:
        if in_keychain and passphrase:
            raise UsageError("Choose a passphrase or the keychain, not both.")
        if recovery_key is not None and not (in_keychain and keys.is_recovery_key(recovery_key)):
            raise UsageError("A recovery key goes with the keychain, and comes from stilltrue. Leave it out.")
        mode: keys.KeyStorageMode = "keychain" if in_keychain else "passphrase"
        recovery_key = (recovery_key or keys.new_recovery_key()) if in_keychain else None
        return replace(self._set_storage_mode(mode, recovery_key or passphrase, status), recovery_key=recovery_key)

    def _unlock(self, status: Callable[[], MemoryStatus]) -> MemoryStatus:
        result = self._set_storage_mode("file", None, status)
        self.decline()
        return result

    def _set_storage_mode(
        self, mode: keys.KeyStorageMode, secret: str | None, status: Callable[[], MemoryStatus]
    ) -> MemoryStatus:
        before = status()  # Read first: a failure after the change would lose the new recovery key.
        notes = keys.set_storage_mode(self._home, self._key, mode, secret)
        return replace(before, key=mode, protection=keys.describe_protection(mode), notes=before.notes + notes)

    def _verify_removal(self, secret: str | None) -> None:
        """Like `verify`, but also refuse a keychain lock that has no recovery key to check."""
        stored = keys.read_key_file(self._home)
        if stored.mode == "keychain" and not stored.wrapped:
            raise StilltrueError("This lock has no recovery key to check. Run `stilltrue lock --off` in a terminal.")
        self.verify(secret)

    def _put_back_in_keychain(self) -> bool:
        """Store the key in the keychain again after a recovery key was used, and return whether that worked.

        This is needed when the keychain was reset, or the memory came from another machine.
        """
        if _is_temporary_home(self._home) or not keychain.is_available():
            return False
        try:
            keychain.put(keys.read_key_file(self._home).entry, self._key)
        except KeychainError:
            return False
        return True


def key_file_warning_once(home: Path) -> str | None:
    """Return a warning if the key is in a plain file that the user did not choose, the first time only."""
    if keys.storage_mode(home) != "file" or (home / _DECLINED_FILE).exists():
        return None
    try:
        (home / _WARNED_FILE).touch(mode=0o600, exist_ok=False)
    except OSError:
        return None
    return "The key is in a file beside the database, so any copy of the folder opens. `stilltrue lock` protects it."


def _is_temporary_home(home: Path) -> bool:
    """Return whether the home is in a temporary folder, unless the user's whole account is there too.

    `tempfile` is not used, because it fails on a full disk.
    """
    from_environment = filter(None, map(os.environ.get, ("TMPDIR", "TEMP", "TMP")))
    user_folder = Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (the method raises for a user with no folder)
    return any(
        home.is_relative_to(folder) and not (home.is_relative_to(user_folder) and folder in user_folder.parents)
        for folder in (Path(name).resolve() for name in (*from_environment, *_TEMPORARY_FOLDERS))
    )
