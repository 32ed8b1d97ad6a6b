"""Bring older text up to date in the background, after an upgrade or once a memory has become multilingual."""

import threading
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from stilltrue.disk import try_lock
from stilltrue.errors import StilltrueError
from stilltrue.search.embedding import EmbeddingIndexer

# Closing the memory waits for one step, so a step takes about a second.
_CHUNKS_PER_STEP = 24


def backlog_lock(home: Path, *, waits: bool) -> AbstractContextManager[bool]:
    """Give whether this caller may work on the backlog. Two would do the same work twice."""
    return try_lock(home / "embedding.lock", -1 if waits else 0)


class BacklogThread:
    def __init__(self, home: Path, embedding: EmbeddingIndexer) -> None:
        self._home, self._embedding = home, embedding
        self._thread: threading.Thread | None = None
        self._is_stopped = threading.Event()

    def start_if_needed(self) -> None:
        if not (self._thread and self._thread.is_alive()) and self._embedding.has_backlog():
            self._thread = threading.Thread(target=self._run, name="backlog", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._is_stopped.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        # `status` reports what is left, and why.
        with suppress(StilltrueError, OSError), backlog_lock(self._home, waits=False) as is_free:
            while is_free and not self._is_stopped.is_set():
                is_free = bool(self._embedding.embed_backlog(lambda _: None, _CHUNKS_PER_STEP))
