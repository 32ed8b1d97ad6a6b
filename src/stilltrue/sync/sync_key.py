"""Create, fetch and check the sync key. The remote has it encrypted with the passphrase, and each device has a copy."""

import json
from collections.abc import Callable
from typing import Any

from stilltrue.errors import StilltrueError, SyncSecretNeededError
from stilltrue.messages import user_message
from stilltrue.store.database_file import keys
from stilltrue.sync.batches import FORMAT_VERSION, SyncKey
from stilltrue.sync.remotes.protocol import Remote

KEY_FILE = "stilltrue.key"
PASSPHRASE_VARIABLE = "STILLTRUE_SYNC_PASSPHRASE"
_PREFIX = "stilltrue-"


def remote_root_folder(key: SyncKey) -> str:
    """Name the folder after the key, so that two devices which start one shared folder at once do not collide."""
    return _PREFIX + key.id


def fetch_or_create_key(
    remote: Remote,
    address: str,
    passphrase: str | None,
    own_key: SyncKey | None,
    naming: bytes | None,
    before_starting: Callable[[], None] = lambda: None,
) -> tuple[SyncKey, bool]:
    """Return the remote's key, and whether it was just created. A passphrase that is given is always checked.

    `before_starting` is called if there is no remote at the address, and may raise to prevent creating one.
    """
    if (stored := read_key_file(remote, address)) is None:
        _refuse_batches_without_key(remote, address)
        before_starting()
        return _create_remote_key(remote, address, passphrase, naming)
    if passphrase:
        return unwrap(stored, passphrase, address), False
    if own_key and own_key.id == stored["id"]:
        return own_key, False
    raise SyncSecretNeededError(f"The remote {address} needs its passphrase. Set {PASSPHRASE_VARIABLE}.", "passphrase")


def unwrap(stored: dict[str, Any], passphrase: str, address: str) -> SyncKey:
    key = SyncKey(keys.unwrap(stored, passphrase, f"the remote {address}"))
    if key.id != stored["id"]:
        raise _damaged_key_error(address)
    return key


def verify_remote_key(remote: Remote, address: str, own_key: SyncKey) -> dict[str, Any]:
    """Check and return the key file. An unplugged disk looks like an empty remote, and must not become a new one."""
    stored = read_key_file(remote, address)
    if stored is None:
        _require_root_folder(remote, address, own_key)
        raise StilltrueError(user_message("sync_key_lost", file=KEY_FILE, address=address))
    if stored["id"] != own_key.id:
        raise StilltrueError(user_message("remote_restarted", address=address))
    return stored


def change_passphrase(remote: Remote, address: str, own_key: SyncKey, passphrase: str) -> None:
    _require_root_folder(remote, address, own_key)
    try:
        stored = read_key_file(remote, address)
    except _DamagedKeyFileError:
        stored = None
    if stored:
        verify_remote_key(remote, address, own_key)
    remote.put(KEY_FILE, _serialize_key_file(own_key, passphrase), replace=True)


def _require_root_folder(remote: Remote, address: str, own_key: SyncKey) -> None:
    if remote_root_folder(own_key) not in remote.folders(""):
        raise StilltrueError(
            f"{address} has none of this memory. If it is on a disk, plug that in. If it was emptied, "
            "run `stilltrue sync --off`, and give --remote again with --create."
        )


def _refuse_batches_without_key(remote: Remote, address: str) -> None:
    if any(name.startswith(_PREFIX) and len(name) == len(_PREFIX) + 16 for name in remote.folders("")):
        raise StilltrueError(user_message("sync_key_absent", file=KEY_FILE, address=address))


def _create_remote_key(
    remote: Remote, address: str, passphrase: str | None, naming: bytes | None
) -> tuple[SyncKey, bool]:
    if not passphrase:
        needed = f"The remote {address} is new, and needs a passphrase. Set {PASSPHRASE_VARIABLE}."
        raise SyncSecretNeededError(needed, "passphrase", is_new=True)
    key = SyncKey(keys.new_key() + (naming.hex() if naming else keys.new_key()))
    if remote.put(KEY_FILE, _serialize_key_file(key, passphrase), replace=False):
        return key, True
    if read_key_file(remote, address) is None:
        raise _damaged_key_error(address)
    return fetch_or_create_key(remote, address, passphrase, None, naming)


def _serialize_key_file(key: SyncKey, passphrase: str) -> bytes:
    return json.dumps({"format": FORMAT_VERSION, "id": key.id, **keys.wrap(key.secret, passphrase)}).encode()


def read_key_file(remote: Remote, address: str) -> dict[str, Any] | None:
    if (data := remote.get(KEY_FILE)) is None:
        return None
    try:
        stored = dict(json.loads(data))
        is_newer, _ = stored["format"] > FORMAT_VERSION, stored["id"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise _damaged_key_error(address) from None
    if is_newer:
        raise StilltrueError(f"{address} was set up by a newer version of stilltrue. Upgrade this one.")
    return stored


class _DamagedKeyFileError(StilltrueError):
    pass


def _damaged_key_error(address: str) -> _DamagedKeyFileError:
    return _DamagedKeyFileError(user_message("sync_key_damaged", file=KEY_FILE, address=address))
