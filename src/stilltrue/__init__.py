"""A private memory that answers with its sources. `Memory` and `StilltrueError` are the public names."""

TYPE_CHECKING = False  # Importing `typing` would take longer than a hook that captures.
if TYPE_CHECKING:
    from stilltrue.errors import StilltrueError
    from stilltrue.memory import Memory

__all__ = ["Memory", "StilltrueError"]


def __getattr__(name: str) -> "type[Memory | StilltrueError]":
    # Loaded on first use, so that `stilltrue --help` does not wait for numpy and SQLite.
    if name == "Memory":
        from stilltrue.memory import Memory

        return Memory
    if name == "StilltrueError":
        from stilltrue.errors import StilltrueError

        return StilltrueError
    raise AttributeError(f"module 'stilltrue' has no attribute {name!r}")
