"""How other processes find the server that is running on a home."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from stilltrue.disk import write_private_file

_FILE, _LOCK = "server.json", "server.lock"
# `find_running_server` also holds the lock for a moment, so wait briefly for it.
_WAIT_SECONDS = 0.2


@dataclass(frozen=True)
class ServerAddress:
    url: str
    token: str

    @property
    def login_link(self) -> str:
        """The link that logs a browser in. The token is in the fragment, which a browser never sends."""
        return f"{self.url}/#token={self.token}"


@contextmanager
def publish_address(home: Path, address: ServerAddress) -> Iterator[None]:
    """Write the address to the home, unless another server has. The system frees the lock of a killed server."""
    lock = FileLock(home / _LOCK)
    try:
        lock.acquire(_WAIT_SECONDS)
    except Timeout:
        yield
        return
    try:
        write_private_file(home / _FILE, json.dumps(asdict(address)))
        yield
    finally:
        (home / _FILE).unlink(missing_ok=True)
        lock.release()


def find_running_server(home: Path) -> ServerAddress | None:
    try:
        address = ServerAddress(**json.loads((home / _FILE).read_bytes()))
        with FileLock(home / _LOCK, timeout=0):
            return None
    except FileNotFoundError:
        return None
    except Timeout:
        return address
