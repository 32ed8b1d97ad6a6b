"""The tokens of MCP clients that connect over HTTP. Each fixes its client's name, scope and rights.

They are kept as hashes in a file of their own. In the database, a backup would carry them, and a restore would bring a
removed token back.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from stilltrue.assistants.access import AssistantAccess
from stilltrue.clock import Clock
from stilltrue.disk import write_private_file
from stilltrue.errors import NotFoundError, StilltrueError, UsageError

_FILE = "mcp-tokens.json"
# The secret detector knows this prefix, so a token that is pasted into a conversation is masked.
_PREFIX = "stilltrue_mcp_"


@dataclass(frozen=True)
class HttpClient:
    name: str
    scope: str
    """A scope's name, or `all`."""
    read_only: bool
    allow_forget: bool
    created: str

    @property
    def access(self) -> AssistantAccess:
        return AssistantAccess(
            scope=self.scope, name=self.name, read_only=self.read_only, allow_forget=self.allow_forget
        )


_CLIENTS_BY_HASH = TypeAdapter(dict[str, HttpClient])


class ClientTokens:
    """Reads the file at each use, so that a running server sees a new or removed token at once."""

    def __init__(self, home: Path) -> None:
        self._path = home / _FILE

    def add(self, access: AssistantAccess) -> tuple[HttpClient, str]:
        """Return the new client and its token, which cannot be read again."""
        if access.explicit_scope is None:
            raise UsageError(
                "Give --scope NAME, or --scope all for the whole memory. `stilltrue project` prints a project's scope."
            )
        name, created = access.assistant_name(None), Clock(access.now).now().isoformat(timespec="seconds")
        client = HttpClient(name, access.explicit_scope, access.read_only, access.allow_forget, created)
        token = _PREFIX + secrets.token_hex(32)
        with self._editing() as clients:
            if _hash_by_name(clients, name):
                raise UsageError(f"{name} has a token already. Choose another name, or remove that token first.")
            clients[_hash(token)] = client
        return client, token

    def remove(self, name: str) -> HttpClient:
        if _hash_by_name(self._read(), name):  # Otherwise there may be no home to lock.
            with self._editing() as clients:
                if found := _hash_by_name(clients, name):
                    return clients.pop(found)
        raise NotFoundError(f"No client is named {name[:60]!r}. `stilltrue mcp token list` shows the names.")

    def clients(self) -> list[HttpClient]:
        return list(self._read().values())

    def find(self, token: str) -> HttpClient | None:
        return self._read().get(_hash(token))

    def _read(self) -> dict[str, HttpClient]:
        try:
            return _CLIENTS_BY_HASH.validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValidationError) as error:
            raise StilltrueError(
                f"Cannot read {_FILE} in the memory's folder. Delete it, and add the tokens again."
            ) from error

    @contextmanager
    def _editing(self) -> Iterator[dict[str, HttpClient]]:
        try:
            with FileLock(self._path.with_name("lock")):
                yield (clients := self._read())
                write_private_file(self._path, json.dumps(clients, indent=2, default=asdict) + "\n")
        except OSError as error:
            raise StilltrueError(f"Cannot write {self._path}: {error.strerror}. Mend that and retry.") from error


def _hash(token: str) -> str:
    """A token has 256 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


def _hash_by_name(clients: dict[str, HttpClient], name: str) -> str | None:
    return next((key for key, client in clients.items() if client.name.casefold() == name.casefold()), None)
