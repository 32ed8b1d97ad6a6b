"""The sync key, which lies on the remote wrapped under the passphrase, and on each device inside its database."""

import json
from collections.abc import Callable
from typing import Any

from stilltrue.errors import SecretError, StilltrueError
from stilltrue.store import keys
from stilltrue.sync.batches import FORMAT, Key
from stilltrue.sync.remotes.connect import Remote

KEY_FILE = "stilltrue.key"
PASSPHRASE_VARIABLE = "STILLTRUE_SYNC_PASSPHRASE"
_PREFIX = "stilltrue-"


def root_of(key: Key) -> str:
    """If two devices start a carried folder at once, the loser's batches are then in nobody's way."""
    return _PREFIX + key.id


def join(
    remote: Remote,
    address: str,
    passphrase: str | None,
    own: Key | None,
    naming: bytes | None,
    before_starting: Callable[[], None] = lambda: None,
) -> tuple[Key, bool]:
    """The remote's key, and whether it was made just now. A passphrase that is given is always checked.

    `before_starting` is called if there is no remote at the address, and may refuse to start one by raising.
    """
    if (stored := stored_key(remote, address)) is None:
        _refuse_batches_without_key(remote, address)
        before_starting()
        return _start(remote, address, passphrase, naming)
    if passphrase:
        return unwrap(stored, passphrase, address), False
    if own and own.id == stored["id"]:
        return own, False
    raise SecretError(f"The remote {address} needs its passphrase. Set {PASSPHRASE_VARIABLE}.", "passphrase")


def unwrap(stored: dict[str, Any], passphrase: str, address: str) -> Key:
    key = Key(keys.unwrap(stored, passphrase, f"the remote {address}"))
    if key.id != stored["id"]:
        raise _damaged(address)
    return key


def confirm(remote: Remote, address: str, own: Key) -> dict[str, Any]:
    """Returns the key file. A disk that is not plugged in looks like an empty remote, and must not become a new one."""
    stored = stored_key(remote, address)
    if stored is None:
        _find(remote, address, own)
        raise StilltrueError(f"{address} has lost its {KEY_FILE}. `stilltrue sync --new-passphrase` writes it again.")
    if stored["id"] != own.id:
        raise StilltrueError(
            f"{address} was started afresh by another device. Run `stilltrue sync --off`, then give --remote again."
        )
    return stored


def rewrap(remote: Remote, address: str, own: Key, passphrase: str) -> None:
    _find(remote, address, own)
    try:
        stored = stored_key(remote, address)
    except _DamagedError:
        stored = None
    if stored:
        confirm(remote, address, own)
    remote.put(KEY_FILE, _wrapped(own, passphrase), replace=True)


def _find(remote: Remote, address: str, own: Key) -> None:
    if root_of(own) not in remote.folders(""):
        raise StilltrueError(
            f"{address} has none of this memory. If it is on a disk, plug that in. If it was emptied, "
            "run `stilltrue sync --off`, and give --remote again with --create."
        )


def _refuse_batches_without_key(remote: Remote, address: str) -> None:
    if any(name.startswith(_PREFIX) and len(name) == len(_PREFIX) + 16 for name in remote.folders("")):
        raise StilltrueError(
            f"{address} has batches but no {KEY_FILE}. If it is still arriving, wait. If it is lost, run "
            "`stilltrue sync --new-passphrase` on a device that syncs there."
        )


def _start(remote: Remote, address: str, passphrase: str | None, naming: bytes | None) -> tuple[Key, bool]:
    if not passphrase:
        needed = f"The remote {address} is new, and needs a passphrase. Set {PASSPHRASE_VARIABLE}."
        raise SecretError(needed, "passphrase", is_new=True)
    key = Key(keys.new_key() + (naming.hex() if naming else keys.new_key()))
    if remote.put(KEY_FILE, _wrapped(key, passphrase), replace=False):
        return key, True
    if stored_key(remote, address) is None:
        raise _damaged(address)
    return join(remote, address, passphrase, None, naming)


def _wrapped(key: Key, passphrase: str) -> bytes:
    return json.dumps({"format": FORMAT, "id": key.id, **keys.wrap(key.secret, passphrase)}).encode()


def stored_key(remote: Remote, address: str) -> dict[str, Any] | None:
    if (data := remote.get(KEY_FILE)) is None:
        return None
    try:
        stored = dict(json.loads(data))
        is_newer, _ = stored["format"] > FORMAT, stored["id"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise _damaged(address) from None
    if is_newer:
        raise StilltrueError(f"{address} was set up by a newer version of stilltrue. Upgrade this one.")
    return stored


class _DamagedError(StilltrueError):
    pass


def _damaged(address: str) -> _DamagedError:
    return _DamagedError(
        f"{KEY_FILE} in {address} is damaged, or is still arriving. If it stays so, run "
        "`stilltrue sync --new-passphrase` on a device that syncs there."
    )
