"""Seal the turn that a hook hands over, and store all that waits unless another worker is at it.

Usage: `worker HOME [RESERVED_FILE HOOK_ARGUMENT ...]`. With only the home, it stores what waits.
"""

import gc
import os
import sys


def main(home: str, arguments: list[str]) -> None:
    payload = sys.stdin.buffer.read()  # Before any import, since the hook waits while the pipe is full.
    gc.set_threshold(100_000)
    os.chdir(home)  # On Windows, a process keeps its folder from being deleted.
    from pathlib import Path

    from stilltrue.assistants.inbox import Inbox

    inbox = Inbox(Path(home))
    if arguments:
        from stilltrue.hooks.payloads import parse_call

        try:
            if (call := parse_call(arguments[1:], payload)) and (turn := call.turn()):
                inbox.put(Path(arguments[0]), turn)
        finally:
            Path(arguments[0]).unlink(missing_ok=True)
    # A turn that arrives while the lock is held is left to its holder, so look again after releasing it.
    while inbox.waiting():
        with inbox.lock(waits=False) as is_free:
            if not is_free:
                return
            from stilltrue.memory import Memory

            with Memory(home) as memory:
                memory._store_waiting_turns(inbox)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
