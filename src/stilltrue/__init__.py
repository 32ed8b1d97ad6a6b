"""A private memory that answers with its sources. `Memory` and `StilltrueError` are the public names."""

from typing import TYPE_CHECKING

from stilltrue.errors import StilltrueError

if TYPE_CHECKING:
    from stilltrue.memory import Memory

__all__ = ["Memory", "StilltrueError"]


def __getattr__(name: str) -> "type[Memory]":
    # Loaded on first use, so that `stilltrue --help` does not wait for numpy and SQLite.
    if name == "Memory":
        from stilltrue.memory import Memory

        return Memory
    raise AttributeError(f"module 'stilltrue' has no attribute {name!r}")
