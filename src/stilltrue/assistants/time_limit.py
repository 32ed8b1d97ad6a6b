"""Give up on a hook's work after a time, since the assistant waits for it."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

from stilltrue.errors import StilltrueError

ResultT = TypeVar("ResultT")


def run_within(seconds: float, work: Callable[[], ResultT], message: str) -> ResultT:
    """Raise `message` if a keychain dialog or a long write holds up the work. Its thread is then left behind."""
    outcome: Future[ResultT] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    try:
        outcome.exception(seconds)
    except TimeoutError:
        raise StilltrueError(message) from None
    return outcome.result()
