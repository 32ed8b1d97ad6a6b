"""What the routes share: the memory that a request is for, and whether the server is closing."""

import threading
from contextlib import ExitStack
from queue import Queue
from typing import Annotated, NamedTuple

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from stilltrue.clock import Clock
from stilltrue.errors import NotFoundError, StilltrueError
from stilltrue.memory import Memory
from stilltrue.results.tasks import ApprovalResponse
from stilltrue.server import example_memory
from stilltrue.server.demo_tour import DemoTour

# The app sets it while it shows the example, which so never touches the user's own memory.
EXAMPLE_HEADER = "x-stilltrue-example"


class PendingApproval(NamedTuple):
    """An approval that waits. It is closed as soon as its task's `stop` is set, before the asker wakes to remove it."""

    answers: Queue[ApprovalResponse]
    stop: threading.Event


class ServerState:
    def __init__(self, memory: Memory, clock: Clock, *, is_example: bool = False) -> None:
        self.memory, self.clock, self.is_example = memory, clock, is_example
        self._teller = DemoTour(memory, clock)
        self.approvals: dict[str, PendingApproval] = {}
        self.closing = threading.Event()
        self._example: ServerState | None = self if is_example else None
        self._making, self._opened = threading.Lock(), ExitStack()

    def example_state(self) -> "ServerState":
        with self._making:
            if self._example is None:
                clock = Clock(example_memory.EXAMPLE_NOW)
                self._example = ServerState(
                    self._opened.enter_context(example_memory.open_example_memory(clock)), clock, is_example=True
                )
            return self._example

    def require_real_memory(self) -> "ServerState":
        if self.is_example:
            raise StilltrueError("The example is made up, and does not do that. Leave it first.")
        return self

    def demo_tour(self) -> DemoTour:
        if not self.is_example:
            raise NotFoundError("Only the example has a story. Run `stilltrue demo --web`.")
        return self._teller

    def close(self) -> None:
        self.closing.set()
        with self._making:
            self._opened.close()


async def _context(request: Request) -> ServerState:
    context: ServerState = request.app.state.server
    return await run_in_threadpool(context.example_state) if EXAMPLE_HEADER in request.headers else context


async def _memory(request: Request) -> Memory:
    return (await _context(request)).memory


async def _real_state(request: Request) -> ServerState:
    return (await _context(request)).require_real_memory()


StateDep = Annotated[ServerState, Depends(_context)]
NonDemoStateDep = Annotated[ServerState, Depends(_real_state)]
"""For what reaches beyond the memory: the screen, the user's files, the network."""
MemoryDep = Annotated[Memory, Depends(_memory)]
