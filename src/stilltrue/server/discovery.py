"""How other processes find the server that is running on a home."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from stilltrue.disk import write_private_file

_FILE, _LOCK = "server.json", "server.lock"
# Whoever only looks holds the lock for a moment too.
_WAIT_SECONDS = 0.2


@dataclass(frozen=True)
class ServerAddress:
    url: str
    token: str

    @property
    def login_link(self) -> str:
        """It logs a browser in. A fragment is sent to no server."""
        return f"{self.url}/#token={self.token}"


@contextmanager
def publish_address(home: Path, address: ServerAddress) -> Iterator[None]:
    """Of several servers the first is announced. The system frees its lock if it is killed."""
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
