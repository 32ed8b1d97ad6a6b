"""Long work in a thread of its own, told as server-sent events."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from stilltrue.errors import StilltrueError
from stilltrue.server.responses import ErrorBody, response_for_error, to_json

EmitEvent = Callable[[str, object], None]
"""Sends an event by its name. It raises once the work is to stop."""
_POLL_SECONDS = 0.25
_STOPPED = "The server was stopped. What was stored is safe."
_UNEXPECTED = "That failed for an unexpected reason. The server's terminal has the details."


class _StreamStopped(BaseException):
    """As with Ctrl-C, no handler of ordinary failures may go on after it."""


class EventStreamResponse(Response):
    """The work's result is the event `last`. If it fails before its first event, the reply is a plain error."""

    media_type = "text/event-stream"

    def __init__(
        self,
        work: Callable[[EmitEvent], object],
        last: str,
        closing: threading.Event,
        *,
        outlives_client: bool = False,
        ended: threading.Event | None = None,
    ) -> None:
        """`ended` is set when the stream ends, for work that must not wait for its next event to stop."""
        self._ended = ended or threading.Event()
        super().__init__()
        del self.headers["content-length"]
        self._work, self._last, self._closing, self._outlives_client = work, last, closing, outlives_client
        self._is_unheard = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop, events = asyncio.get_running_loop(), asyncio.Queue[tuple[str, object]]()

        def put(name: str, value: object) -> None:
            with suppress(RuntimeError):  # The loop has ended.
                loop.call_soon_threadsafe(events.put_nowait, (name, value))

        async def listen() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            self._is_unheard = True

        async def next_event() -> tuple[str, object]:
            while not (self._is_unheard or self._closing.is_set()):
                with suppress(TimeoutError):
                    return await asyncio.wait_for(events.get(), _POLL_SECONDS)
            return "error", StilltrueError(_STOPPED)

        threading.Thread(target=self._run, args=(put,), name="stream", daemon=True).start()
        listening = asyncio.create_task(listen())
        try:
            name, value = await next_event()
            if isinstance(value, StilltrueError):
                return await response_for_error(value)(scope, receive, send)
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while True:
                data = to_json(ErrorBody(str(value)) if name == "error" else value)
                is_more = name not in (self._last, "error")
                body = f"event: {name}\ndata: {data}\n\n".encode()
                await send({"type": "http.response.body", "body": body, "more_body": is_more})
                if not is_more:
                    return None
                name, value = await next_event()
        finally:
            self._is_unheard = True
            self._ended.set()
            listening.cancel()

    def _run(self, put: EmitEvent) -> None:
        def tell(name: str, value: object) -> None:
            if self._closing.is_set() or (self._is_unheard and not self._outlives_client):
                raise _StreamStopped
            if not self._is_unheard:
                put(name, value)

        try:
            put(self._last, self._work(tell))
        except StilltrueError as error:
            put("error", error)
        except _StreamStopped:
            put("error", StilltrueError(_STOPPED))
        except Exception:
            logging.getLogger(__name__).exception("A request failed.")
            put("error", _UNEXPECTED)
