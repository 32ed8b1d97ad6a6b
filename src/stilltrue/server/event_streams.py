"""Run long work in its own thread, and send its progress and result as server-sent events."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from stilltrue.errors import StilltrueError
from stilltrue.server.responses import ErrorBody, error_body, response_for_error, to_json

EmitEvent = Callable[[str, object], None]
"""Sends an event, given its name and data. It raises an exception when the work should stop."""
_POLL_SECONDS = 0.25
_STOPPED = "The server was stopped. What was stored is safe."
_UNEXPECTED = ErrorBody(
    "That failed for an unexpected reason. The server's terminal has the details.", "unexpected", {}
)


class _StreamStopped(BaseException):
    """Stops the work. Like `KeyboardInterrupt`, it passes through handlers of ordinary failures."""


class EventStreamResponse(Response):
    """Streams the events of `work`, and then its return value as the event named `result_event`.

    If the work fails before its first event, the response is a plain HTTP error. `ended` is set when the stream
    ends, for work that must stop without waiting for its next event.
    """

    media_type = "text/event-stream"

    def __init__(
        self,
        work: Callable[[EmitEvent], object],
        result_event: str,
        closing: threading.Event,
        *,
        outlives_client: bool = False,
        ended: threading.Event | None = None,
    ) -> None:
        super().__init__()
        del self.headers["content-length"]
        self._work, self._result_event, self._closing = work, result_event, closing
        self._outlives_client, self._ended = outlives_client, ended or threading.Event()
        self._events = asyncio.Queue[tuple[str, object]]()
        self._context = contextvars.copy_context()  # Carries the request's choice of wording to the thread.
        self._is_disconnected = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arguments = (self._run_work, asyncio.get_running_loop())
        threading.Thread(target=self._context.run, args=arguments, name="stream", daemon=True).start()
        watcher = asyncio.create_task(self._watch_for_disconnect(receive))
        try:
            name, value = await self._next_event()
            if isinstance(value, StilltrueError):
                await response_for_error(value)(scope, receive, send)
                return
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while True:
                data = to_json(error_body(value) if isinstance(value, StilltrueError) else value)
                has_more = name not in (self._result_event, "error")
                body = f"event: {name}\ndata: {data}\n\n".encode()
                await send({"type": "http.response.body", "body": body, "more_body": has_more})
                if not has_more:
                    return
                name, value = await self._next_event()
        finally:
            self._is_disconnected = True
            self._ended.set()
            watcher.cancel()

    async def _watch_for_disconnect(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._is_disconnected = True

    async def _next_event(self) -> tuple[str, object]:
        while not (self._is_disconnected or self._closing.is_set()):
            with suppress(TimeoutError):
                return await asyncio.wait_for(self._events.get(), _POLL_SECONDS)
        return "error", StilltrueError(_STOPPED)

    def _run_work(self, loop: asyncio.AbstractEventLoop) -> None:
        def enqueue(name: str, value: object) -> None:
            with suppress(RuntimeError):  # The event loop has ended.
                loop.call_soon_threadsafe(self._events.put_nowait, (name, value))

        def emit(name: str, value: object) -> None:
            if self._closing.is_set() or (self._is_disconnected and not self._outlives_client):
                raise _StreamStopped
            if not self._is_disconnected:
                enqueue(name, value)

        try:
            enqueue(self._result_event, self._work(emit))
        except StilltrueError as error:
            enqueue("error", error)
        except _StreamStopped:
            enqueue("error", StilltrueError(_STOPPED))
        except Exception:
            logging.getLogger(__name__).exception("A request failed.")
            enqueue("error", _UNEXPECTED)
