"""The server behind a window: a sidecar process that the window starts, or a server that was already running."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.server.discovery import ServerAddress, find_running_server
from stilltrue.store.database_file.keys import PASSPHRASE_VARIABLE

# Time to finish a write. A kill after that loses nothing that was acknowledged.
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class LaunchTarget:
    """The memory that a window shows."""

    home: Path
    now: str | None = None
    scope: str | None = None

    @property
    def may_share_server(self) -> bool:
        """Whether an existing server or window would show the same data."""
        return self.now is None and self.scope is None


class AttachedServer:
    def __init__(self, home: Path, address: ServerAddress) -> None:
        self._home, self._address = home, address

    def poll(self) -> ServerAddress:
        if find_running_server(self._home) != self._address:
            raise StilltrueError(f"The server at {self._address.url}, which this window was showing, has stopped.")
        return self._address

    def stop(self) -> None:
        """Do nothing, since the server belongs to whoever started it."""


class SidecarServer:
    def __init__(self, target: LaunchTarget, passphrase: str | None) -> None:
        values = {"home": target.home, "now": target.now, "scope": target.scope}
        options = [f"--{name}={value}" for name, value in values.items() if value is not None]
        # Only a server of the whole memory takes the usual port, where MCP clients look for it.
        port = [] if target.scope is None and target.now is None else ["--port", "0"]
        serve = ["serve", "--json", *port, "--until-input-closes"]
        self._process = subprocess.Popen(
            # -P: nothing is imported from the folder that the user happens to be in.
            [sys.executable, "-P", "-m", "stilltrue", *options, *serve],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, PASSPHRASE_VARIABLE: passphrase} if passphrase else None,
            text=True,
            errors="replace",
            # Ctrl-C then reaches only the window, and the group holds all that the server starts.
            start_new_session=True,
        )
        self._address: ServerAddress | None = None
        self._error: str | None = None
        self._last_error_line = ""
        self._stopped = False
        self._readers = [
            threading.Thread(target=self._read_output, args=(self._process.stdout,), daemon=True),
            threading.Thread(target=self._read_errors, args=(self._process.stderr,), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def poll(self) -> ServerAddress | None:
        """Return the address, or `None` while the server starts. If it has exited, raise the reason."""
        if (status := self._process.poll()) is None:
            return self._address
        self.stop()
        if self._error:
            raise (UsageError if status == 2 else StilltrueError)(self._error)
        how = f"it was killed by signal {-status}" if status < 0 else self._last_error_line or f"exit status {status}"
        what = "has stopped" if self._address else "could not start"
        raise StilltrueError(
            f"The server {what} ({how}). What was stored is safe. If this goes on, run `stilltrue doctor`."
        )

    def stop(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)
        if sys.platform == "win32":
            self._process.kill()
        else:
            # macOS refuses to signal a group that has only zombies left.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for reader in self._readers:
            reader.join(1)

    def _read_output(self, output: IO[str]) -> None:
        with output:
            for line in output:
                with suppress(ValueError):
                    match json.loads(line):
                        case {"url": str(url), "token": str(token)}:
                            self._address = ServerAddress(url, token)
                        case {"error": str(error)}:
                            self._error = error

    def _read_errors(self, errors: IO[str]) -> None:
        with errors:
            for line in errors:
                self._last_error_line = line.strip() or self._last_error_line
                # A failure to start is told once, by `poll`. The pipe is drained even if the terminal has gone.
                if self._address and sys.stderr:
                    with suppress(OSError):
                        sys.stderr.write(line)


def attach_to_running_server(target: LaunchTarget) -> AttachedServer | None:
    address = find_running_server(target.home) if target.may_share_server else None
    return AttachedServer(target.home, address) if address else None
