"""Detect signs of a typo in an address that has no remote."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from difflib import SequenceMatcher
from pathlib import Path

from stilltrue.errors import StilltrueError
from stilltrue.sync import sync_key
from stilltrue.sync.remotes.protocol import Remote

RemoteOpener = Callable[[str], Remote]

# Each try of the passphrase costs a run of Argon2id, and each look into a bucket costs a request.
_MAX_REMOTES_TRIED, _MAX_PREFIXES = 5, 20
# Where sync services keep their folders, under the user's home.
_SYNCED_FOLDERS = ("Dropbox*", "Sync", "Syncthing", "Nextcloud", "OneDrive*", "Google Drive", "iCloudDrive")


def typo_warning(address: str, passphrase: str | None, open_at: RemoteOpener) -> str | None:
    """Return a sentence on why the address looks mistyped, or `None`. A relay account has one remote, so is exempt."""
    if "://" not in address and not os.path.isdir(parent := Path(address).parent):  # noqa: PTH112 (the method may raise)
        return f"The folder {parent} does not exist. If it is on a disk, plug that in."
    for other in _remotes_near(address, open_at)[:_MAX_REMOTES_TRIED]:
        if not passphrase or _accepts_passphrase(other, passphrase, open_at):
            return f"Did you mean {other}?"
    return None


def _remotes_near(address: str, open_at: RemoteOpener) -> list[str]:
    """Return the addresses of other remotes beside, inside or above this one, the most similar first."""
    if address.startswith("s3://"):
        prefixes = _most_alike(address, _prefixes_near(address, open_at))[:_MAX_PREFIXES]
        return [other for other in prefixes if _has_key(other, open_at)]
    if "://" in address:
        return []
    folder = Path(address)
    synced = [other for pattern in _SYNCED_FOLDERS for other in Path.home().glob(pattern)]
    children = [child for near in (folder, folder.parent, *synced) for child in _entries(near)]
    folders = {*folder.parents, *synced, *children}
    found = {str(other.resolve()) for other in folders if os.path.isfile(other / sync_key.KEY_FILE)}  # noqa: PTH113
    return _most_alike(address, found)


def _most_alike(address: str, others: set[str]) -> list[str]:
    return sorted(others - {address}, key=lambda other: (-SequenceMatcher(None, other, address).ratio(), other))


def _prefixes_near(address: str, open_at: RemoteOpener) -> set[str]:
    """Return the prefixes around an S3 address. The keys may allow only one prefix, which hides the others."""
    parts = address.removeprefix("s3://").split("/")
    above = ["s3://" + "/".join(parts[:end]) for end in range(1, len(parts))]
    found = set(above)
    for near in (*above[-1:], address):
        with suppress(StilltrueError), closing(open_at(near)) as remote:
            found |= {f"{near}/{name}" for name in remote.folders("")}
    return found


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return list(folder.iterdir())
    return []


def _has_key(address: str, open_at: RemoteOpener) -> bool:
    with suppress(StilltrueError), closing(open_at(address)) as remote:
        return remote.get(sync_key.KEY_FILE) is not None
    return False


def _accepts_passphrase(address: str, passphrase: str, open_at: RemoteOpener) -> bool:
    """All of a user's devices share the passphrase, so a remote that it does not open is somebody else's."""
    with suppress(StilltrueError), closing(open_at(address)) as remote:
        if stored := sync_key.read_key_file(remote, address):
            return bool(sync_key.unwrap(stored, passphrase, address))
    return False
