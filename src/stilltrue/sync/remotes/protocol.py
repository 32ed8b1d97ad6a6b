"""The interface that every kind of remote implements."""

from collections.abc import Callable
from typing import Protocol

TOKEN_VARIABLE = "STILLTRUE_RELAY_TOKEN"
RequestLogger = Callable[[str], None]
"""Called with the address before each request, and before each write to a folder."""


class Remote(Protocol):
    """A store of blobs, whose names have slashes between their parts. Every failure is a `StilltrueError`."""

    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, data: bytes, *, replace: bool) -> bool:
        """Write a blob atomically. Return false if the name is taken and `replace` is false."""

    def folders(self, under: str) -> list[str]: ...

    def files(self, under: str, after: str = "") -> list[str]:
        """Return the names that sort after `after`. A folder also returns the conflict copies of earlier files."""

    def close(self) -> None: ...
