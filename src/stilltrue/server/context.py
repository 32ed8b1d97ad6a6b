"""The state that the routes share, and the dependencies that pick the real or the example memory for a request."""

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
from stilltrue.server.mcp_endpoint import McpEndpoint

# The app sends this header while it shows the example, so that the example never touches the user's own memory.
EXAMPLE_HEADER = "x-stilltrue-example"


class PendingApproval(NamedTuple):
    """An unanswered approval request. It counts as closed once `stop` is set, even before the task removes it."""

    answers: Queue[ApprovalResponse]
    stop: threading.Event


class ServerState:
    def __init__(self, memory: Memory, clock: Clock, *, is_example: bool = False) -> None:
        self.memory, self.clock, self.is_example = memory, clock, is_example
        self._tour = DemoTour(memory, clock)
        self.mcp = McpEndpoint(memory)
        self.approvals: dict[str, PendingApproval] = {}
        self.closing = threading.Event()
        self._example: ServerState | None = self if is_example else None
        self._example_lock, self._exit_stack = threading.Lock(), ExitStack()

    def example_state(self) -> "ServerState":
        with self._example_lock:
            if self._example is None:
                clock = Clock(example_memory.EXAMPLE_NOW)
                memory = self._exit_stack.enter_context(example_memory.open_example_memory(clock))
                self._example = ServerState(memory, clock, is_example=True)
            return self._example

    def require_real_memory(self) -> "ServerState":
        if self.is_example:
            raise StilltrueError("The example is made up, and does not do that. Leave it first.")
        return self

    def demo_tour(self) -> DemoTour:
        if not self.is_example:
            raise NotFoundError("Only the example has a story. Run `stilltrue demo --web`.")
        return self._tour

    def close(self) -> None:
        self.closing.set()
        self.mcp.close()
        with self._example_lock:
            self._exit_stack.close()


async def _state(request: Request) -> ServerState:
    state: ServerState = request.app.state.server
    return await run_in_threadpool(state.example_state) if EXAMPLE_HEADER in request.headers else state


async def _memory(request: Request) -> Memory:
    return (await _state(request)).memory


async def _real_state(request: Request) -> ServerState:
    return (await _state(request)).require_real_memory()


StateDep = Annotated[ServerState, Depends(_state)]
NonDemoStateDep = Annotated[ServerState, Depends(_real_state)]
"""For a route that reaches beyond the memory, to the screen, the user's files, the network."""
MemoryDep = Annotated[Memory, Depends(_memory)]
