"""Run a program that cannot outlive this process, and keep the end of its output."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from stilltrue.documents import sanitize_text

STOP_TIMEOUT_SECONDS = 10.0
"""The time between SIGTERM and SIGKILL."""
MAX_LOG_BYTES = 16_384
_WATCHDOG = Path(__file__).with_name("watchdog.py")


class SupervisedProcess:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.ended = threading.Event()
        self._log = b""
        read_end, write_end = os.pipe()
        # Detach from the terminal, whose Ctrl-C is meant for one answer and not for the server.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        try:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", _WATCHDOG, str(os.getpid()), str(STOP_TIMEOUT_SECONDS), *command],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=write_end,
                stderr=write_end,
                env=environment,
                start_new_session=True,
                creationflags=flags,
            )
        except OSError:
            os.close(read_end)
            raise
        finally:
            os.close(write_end)
        self._reader = threading.Thread(target=self._read, args=(read_end,), daemon=True)
        self._reader.start()
        threading.Thread(target=self._watch, daemon=True).start()

    def log_tail(self) -> str:
        """Return the last `MAX_LOG_BYTES` of output. It is never saved, since a verbose server prints its prompts."""
        return sanitize_text(self._log.decode(errors="replace"))

    def stop(self) -> None:
        """Stop the program, and wait until it has ended."""
        if self._watchdog.stdin:
            with contextlib.suppress(OSError, ValueError):  # It has ended already.
                self._watchdog.stdin.write(b"\n")
        if not self.ended.wait(STOP_TIMEOUT_SECONDS + 2):
            self._watchdog.kill()
            self.ended.wait(5)

    def _read(self, read_end: int) -> None:
        with os.fdopen(read_end, "rb", buffering=0) as pipe:
            while block := pipe.read(MAX_LOG_BYTES):
                self._log = (self._log + block)[-MAX_LOG_BYTES:]

    def _watch(self) -> None:
        self._watchdog.wait()
        if sys.platform != "win32":
            # Someone may have killed the watchdog. If nobody did, its group is empty by now.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
        self._reader.join(2)
        if self._watchdog.stdin:
            self._watchdog.stdin.close()
        self.ended.set()
