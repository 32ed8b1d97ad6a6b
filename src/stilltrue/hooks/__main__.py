"""Run one hook. It always prints JSON and exits with 0, since any other status can stop the assistant."""

import os
import sys

from stilltrue.hooks.handover import hand_over


def main(arguments: list[str]) -> None:
    reply = '{"continue": true}' if arguments[1:2] == ["cursor"] else "{}"
    try:
        action, _, home, *options = arguments
        payload = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        try:
            if action != "capture":
                from stilltrue.hooks.replies import build_reply

                reply = build_reply(arguments, payload) or reply
        finally:
            # After the reply, so that a prompt is not quoted back as a fact that bears on itself.
            if action == "capture" or "--capture" in options:
                hand_over(home, arguments, payload)
    except (Exception, SystemExit) as error:
        print(f"stilltrue: {error}", file=sys.stderr, flush=True)
    print(reply, flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    finally:
        os._exit(0)  # A thread may still be waiting for a busy memory.
