"""Carry every request to a provider, from an SDK or from us, with only our headers, a deadline and a bounded reply."""

import asyncio
import json
import queue
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx2

from stilltrue.models.chat import CallDeadline, ModelError
from stilltrue.models.providers import failures, openai_compat, stream_end
from stilltrue.models.providers.dialects import ProviderEndpoint
from stilltrue.net import is_loopback, run_in_daemon_thread, ssl_context

T = TypeVar("T")
OnText = Callable[[str], None]

# An event takes about 300 bytes for a token, so this is several times the longest reply that is asked for.
MAX_RESPONSE_BYTES = 8 * 2**20
CONNECT_SECONDS = 10
IDLE_SECONDS = 30
STOP_POLL_SECONDS = 0.05
DRAIN_SECONDS = 0.1
CLOSE_SECONDS = 2


@dataclass
class RequestState:
    """What arrived for one request. The SDKs wrap our errors, and take a broken stream for a whole one."""

    is_stream: bool = False
    body: bytearray = field(default_factory=bytearray)
    error: ModelError | None = None


_state: ContextVar[RequestState] = ContextVar("state")


class _DaemonExecutor(ThreadPoolExecutor):
    """Runs the loop's DNS look-ups. With the usual executor, a stalled one would delay the process's exit."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return run_in_daemon_thread(lambda: function(*args, **kwargs))


class ProviderTransport(httpx2.AsyncBaseTransport):
    """Runs requests on an event loop in its own thread, since only there can a stalled request be cancelled."""

    def __init__(self, endpoint: ProviderEndpoint, max_bytes: int = MAX_RESPONSE_BYTES) -> None:
        self._endpoint, self._max_bytes = endpoint, max_bytes
        limits = httpx2.Limits(keepalive_expiry=IDLE_SECONDS)
        try:
            # A client that is given a transport takes no proxy from the environment.
            direct = httpx2.AsyncHTTPTransport(ssl_context(), limits=limits) if is_loopback(endpoint.url) else None
            self._client = httpx2.AsyncClient(verify=ssl_context(), transport=direct, limits=limits)
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            raise failures.provider_error(endpoint, "bad proxy", type(error).__name__) from None
        self._lock, self._is_closed = threading.Lock(), False
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_DaemonExecutor())
        # An SDK that is cancelled leaves generators behind, whose complaints the loop would print.
        self._loop.set_exception_handler(lambda loop, context: None)
        self._thread = threading.Thread(target=self._loop.run_forever, name="stilltrue-provider", daemon=True)
        self._thread.start()

    def run(
        self,
        work: Callable[[OnText], Awaitable[T]],
        limit: CallDeadline,
        on_text: OnText | None = None,
        is_stream: bool = False,
    ) -> T:
        """Run `work`, which makes one request. The text that it emits goes to `on_text` in the calling thread."""
        deltas: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        with self._lock:
            if self._is_closed:
                raise failures.provider_error(self._endpoint, "slow")
            future = asyncio.run_coroutine_threadsafe(self._run_checked(work, deltas.put, is_stream), self._loop)
        future.add_done_callback(lambda _: deltas.put(None))
        try:
            while (left := limit.deadline - time.monotonic()) > 0 and not limit.stop.is_set():
                try:
                    delta = deltas.get(timeout=min(left, STOP_POLL_SECONDS))
                except queue.Empty:
                    continue
                if delta is None:
                    if future.cancelled():
                        break
                    return future.result()
                if on_text:
                    on_text(delta)
            raise failures.provider_error(self._endpoint, "slow")
        finally:
            with suppress(RuntimeError):  # The loop was closed meanwhile.
                future.cancel()

    def fetch_json(self, url: str, limit: CallDeadline, body: object = None) -> dict[str, Any]:
        """Make a request with no SDK: a GET, or a POST of `body`."""

        async def work(_: OnText) -> dict[str, Any]:
            method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
            response = await self._send(method, url, content, {"accept-encoding": "gzip"})
            return self._parse_object(await self._read_all(response))

        return self.run(work, limit)

    def close(self) -> None:
        async def shut_down() -> None:
            for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._client.aclose()
            await self._loop.shutdown_asyncgens()

        with self._lock:
            self._is_closed = True
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(shut_down(), self._loop).result(CLOSE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(CLOSE_SECONDS)
        if not self._thread.is_alive():
            self._loop.close()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        state, wire = _state.get(), self._endpoint.service.wire
        response = await self._send(request.method, str(request.url), await request.aread(), {})
        parts, body = self._iter_body(response), b""
        async for part in parts:
            body += part
            # A stream is recognised by its first bytes, since servers mislabel their streams.
            if state.is_stream and body.strip() and not body.lstrip().startswith((b"{", b"<")):
                stream = _StreamedBody(body, parts, response, self._has_ended)
                return httpx2.Response(200, headers=stream_end.SSE_HEADERS, stream=stream)
        reply = self._parse_object(body)
        if wire == "openai":
            state.body[:] = body = openai_compat.normalize_reply(reply, state.is_stream)
        elif wire == "google" and not reply.keys() & {"candidates", "promptFeedback"}:
            raise self._error("bad reply", str(reply))  # Google's SDK would call that an empty reply.
        headers = stream_end.SSE_HEADERS if state.is_stream else {"content-type": "application/json"}
        return httpx2.Response(200, headers=headers, content=body)

    async def _run_checked(self, work: Callable[[OnText], Awaitable[T]], emit: OnText, is_stream: bool) -> T:
        _state.set(state := RequestState(is_stream))
        try:
            result = await work(emit)
        except ModelError as error:
            raise (state.error or error) from None
        except Exception as error:  # The SDKs fail in every way on a reply of the wrong shape.
            raise (state.error or self._unreadable_reply_error(error)) from None
        if is_stream and not self._has_ended():
            raise self._unreadable_reply_error(None)
        return result

    async def _send(self, method: str, url: str, content: bytes | None, extra: dict[str, str]) -> httpx2.Response:
        # The SDKs add keys, organisations and any headers that they find in the environment, so theirs are dropped.
        headers = {"user-agent": "stilltrue", "content-type": "application/json"} | extra | self._endpoint.headers
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS).as_dict()
        request = httpx2.Request(method, url, headers=headers, content=content, extensions={"timeout": timeout})
        try:
            response = await self._client.send(request, stream=True)
        except httpx2.HTTPError as error:
            detail = str(error) or type(error).__name__
            raise self._error(
                "bad certificate" if "SSL" in detail and "EOF" not in detail else "down", detail
            ) from None
        if response.is_success:
            return response
        body = (await self._read_all(response)).decode(errors="replace")
        body = response.headers.get("location", body) if response.is_redirect else body
        raise _record_error(failures.error_from_response(self._endpoint, response.status_code, body, response.headers))

    async def _read_all(self, response: httpx2.Response) -> bytes:
        return b"".join([part async for part in self._iter_body(response)])

    async def _iter_body(self, response: httpx2.Response) -> AsyncIterator[bytes]:
        state = _state.get()
        try:
            async for part in response.aiter_bytes():
                state.body += part
                if len(state.body) > self._max_bytes:
                    advice = f"sent over {self._max_bytes // 2**20} MB for one reply. Check the server and its model."
                    raise _record_error(failures.setup_error(self._endpoint, advice))
                yield part
        except httpx2.HTTPError as error:
            if not (state.is_stream and self._has_ended()):
                raise self._error("cut", str(error)) from None
        finally:
            await response.aclose()

    def _parse_object(self, body: bytes) -> dict[str, Any]:
        text = body.decode("utf-8-sig", errors="replace")
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            is_cut = not text.strip() or text.lstrip().startswith("{")
            raise self._error("cut") if is_cut else self._error("bad reply", text)
        if error := reply.get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 500
            raise _record_error(failures.error_from_response(self._endpoint, status, text, {}))
        return reply

    def _has_ended(self) -> bool:
        return stream_end.has_final_event(_state.get().body, self._endpoint.service.wire)

    def _unreadable_reply_error(self, error: Exception | None) -> ModelError:
        state = _state.get()
        if state.is_stream and stream_end.is_event_stream(state.body):
            return self._error("cut")
        if state.body:
            return self._error("bad reply", state.body.decode(errors="replace"))
        return self._error("not sent", str(error))

    def _error(self, cause: str, detail: str = "") -> ModelError:
        return _record_error(failures.provider_error(self._endpoint, cause, detail))


class _StreamedBody(httpx2.AsyncByteStream):
    """Passes a stream's bytes on to the SDK, which parses the events."""

    def __init__(
        self, start: bytes, rest: AsyncIterator[bytes], response: httpx2.Response, has_ended: Callable[[], bool]
    ) -> None:
        self._start, self._rest, self._response, self._has_ended = start, rest, response, has_ended

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._start
        async for part in self._rest:
            yield part
        yield stream_end.EVENT_TERMINATOR

    async def aclose(self) -> None:
        try:
            # OpenAI's SDK stops at the end marker, and a connection with bytes unread cannot be used again.
            if not self._response.is_closed and self._has_ended():
                with suppress(TimeoutError):
                    async with asyncio.timeout(DRAIN_SECONDS):
                        async for _ in self._rest:
                            pass
        finally:
            await self._response.aclose()


def _record_error(error: ModelError) -> ModelError:
    """Keep the error, so that it can be raised in place of the SDK's wrapper."""
    _state.get().error = error
    return error
