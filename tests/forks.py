"""The command in a process of its own, forked from one that has done the imports, which are most of a start."""

import atexit
import multiprocessing
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

_FORKS = multiprocessing.get_context("forkserver")
# Only what nearly every command loads, and nothing that reads the environment as it is imported.
_FORKS.set_forkserver_preload(["stilltrue.cli", "stilltrue.memory", "mcp.server.stdio"])


class Fork:
    """`relay` is a program whose standard streams are joined to the fork's. It ends when those close."""

    def __init__(self, arguments, environment, folder):
        self._folder = TemporaryDirectory()
        pipes = [Path(self._folder.name, name) for name in ("input", "output", "errors")]
        for pipe in pipes:
            os.mkfifo(pipe)
        self.relay = ["sh", "-c", 'cat "$1" & cat "$2" >&2 & cat >"$0"; wait', *pipes]
        self._process = _FORKS.Process(target=_run, args=(list(map(str, arguments)), environment, folder, pipes))
        self._process.start()

    def wait(self):
        """Its exit status, once the relay has ended."""
        self._process.join(60)
        assert self._process.exitcode is not None, "The command did not end."
        return self._process.exitcode

    def close(self):
        self._process.kill()
        self._folder.cleanup()


def _run(arguments, environment, folder, pipes):
    from stilltrue.cli import main

    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.chdir(folder)
    for number, path in enumerate(pipes):
        opened = os.open(path, os.O_WRONLY if number else os.O_RDONLY)
        os.dup2(opened, number)
        if opened != number:
            os.close(opened)
    # As Python opens them in its UTF-8 mode.
    sys.stdin, sys.stdout, sys.stderr = (
        open(number, mode, encoding="utf-8", errors=errors, closefd=False)  # noqa: SIM115
        for number, mode, errors in (
            (0, "r", "surrogateescape"),
            (1, "w", "surrogateescape"),
            (2, "w", "backslashreplace"),
        )
    )
    sys.argv = ["stilltrue", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # A fork ends without them.
