"""Allow one window for each home. A second `stilltrue desktop` asks the first to come to the front."""

import time
from pathlib import Path

from filelock import FileLock, Timeout

from stilltrue.errors import StilltrueError

# Longer than a window takes to start, or to quit.
_TIMEOUT_SECONDS = 60


class SingleInstanceLock:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = FileLock(home / "desktop.lock")
        self._raise_request = home / "desktop.knock"

    def acquire(self) -> bool:
        """Return false if another window exists and has answered. The system frees a killed process's lock."""
        try:
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            return self._acquire_or_request_raise()
        except OSError as error:
            raise StilltrueError(
                f"Cannot use {self._home} as the home folder: {error.strerror}. "
                "Mend that, or choose another with --home."
            ) from error

    def release(self) -> None:
        self._lock.release()

    def take_raise_request(self) -> bool:
        try:
            self._raise_request.unlink()
        except FileNotFoundError:
            return False
        return True

    def _acquire_or_request_raise(self) -> bool:
        if self._acquire(0):
            return True
        self._raise_request.touch()
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self._raise_request.exists():
            if self._acquire(0.1):
                return True
            if time.monotonic() > deadline:
                raise StilltrueError(
                    f"A window on {self._home} is open but does not answer. End that `stilltrue desktop` first."
                )
        return False

    def _acquire(self, seconds: float) -> bool:
        try:
            self._lock.acquire(seconds)
        except Timeout:
            return False
        self._raise_request.unlink(missing_ok=True)
        return True
