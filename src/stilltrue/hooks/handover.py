"""Hand a hook's payload to a worker that outlives the hook. It goes through a pipe, and never to disk unsealed."""

# Importing pathlib would take longer than all the rest.
# ruff: noqa: PTH103, PTH118, PTH123

import os
import sys
import time

_WORKER = [sys.executable, "-P", "-m", "stilltrue.hooks.worker"]


def hand_over(home: str, arguments: list[str], payload: bytes) -> None:
    """Reserve a place in the inbox first, so that a brief or a `forget` knows at once that a turn is on its way."""
    for folder in (home, inbox := os.path.join(home, "inbox")):
        os.makedirs(folder, 0o700, exist_ok=True)
    reserved = os.path.join(inbox, f"{time.time_ns()}-{os.getpid()}.reserved")
    os.close(os.open(reserved, os.O_WRONLY | os.O_CREAT, 0o600))
    start_worker([home, reserved, *arguments], payload)


def start_worker(arguments: list[str], payload: bytes = b"") -> None:
    """The worker has none of the hook's streams, since the assistant waits until those are closed."""
    reading, writing = os.pipe()
    if sys.platform == "win32":
        import subprocess

        flags, nowhere = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP, subprocess.DEVNULL
        subprocess.Popen([*_WORKER, *arguments], stdin=reading, stdout=nowhere, stderr=nowhere, creationflags=flags)
    else:
        silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
        streams = [(os.POSIX_SPAWN_DUP2, reading, 0), *silenced]
        os.posix_spawn(sys.executable, [*_WORKER, *arguments], os.environ, file_actions=streams, setsid=True)
    os.close(reading)
    with open(writing, "wb") as pipe:
        pipe.write(payload)
