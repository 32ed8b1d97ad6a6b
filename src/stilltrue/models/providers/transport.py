"""Carries a provider's requests, whichever SDK wrote them: our headers alone, a deadline, and a bounded reply."""

import asyncio
import json
import queue
import re
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx2

from stilltrue.models.chat import CallDeadline, ModelError
from stilltrue.models.providers import failures, openai_compat
from stilltrue.models.providers.dialects import ProviderEndpoint
from stilltrue.net import is_loopback

T = TypeVar("T")
OnText = Callable[[str], None]

# An event takes about 300 bytes for a token, so this is several times the longest reply that is asked for.
MAX_RESPONSE_BYTES = 8 * 2**20
CONNECT_SECONDS = 10
IDLE_SECONDS = 30
STOP_POLL_SECONDS = 0.05
DRAIN_SECONDS = 0.1
CLOSE_SECONDS = 2

_EVENT = re.compile(rb"^(data|event):", re.MULTILINE)
# Quotes inside a JSON string are escaped, so a model's own words cannot match these.
_END = {
    "openai": re.compile(rb'^data: ?\[DONE\]|"finish_reason":\s*"\w', re.MULTILINE),
    "anthropic": re.compile(rb'"type":\s*"message_stop"'),
    "google": re.compile(rb'"(finishReason|blockReason)":\s*"\w'),
}


@dataclass
class RequestState:
    """What was seen of one request, since the SDKs wrap errors and take a broken stream for a whole one."""

    is_stream: bool = False
    body: bytearray = field(default_factory=bytearray)
    error: ModelError | None = None


_exchange: ContextVar[RequestState] = ContextVar("exchange")


class ProviderTransport(httpx2.AsyncBaseTransport):
    """Requests run on a loop in a thread of its own: only there can a stalled one be cancelled."""

    def __init__(self, endpoint: ProviderEndpoint) -> None:
        self._endpoint = endpoint
        limits = httpx2.Limits(keepalive_expiry=IDLE_SECONDS)
        try:
            # A client that is given a transport takes no proxy from the environment.
            direct = httpx2.AsyncHTTPTransport(limits=limits) if is_loopback(endpoint.url) else None
            self._client = httpx2.AsyncClient(transport=direct, limits=limits)
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            advice = "cannot be reached. Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            raise failures.setup_error(endpoint, advice, type(error).__name__) from None
        self._lock, self._is_closed = threading.Lock(), False
        self._loop = asyncio.new_event_loop()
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
        """Do `work`, which makes one request. What it emits goes to `on_text` in this thread."""
        pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        with self._lock:
            if self._is_closed:
                raise failures.call_error(self._endpoint, "slow")
            future = asyncio.run_coroutine_threadsafe(
                self._watch(work, pieces.put, RequestState(is_stream)), self._loop
            )
        future.add_done_callback(lambda _: pieces.put(None))
        try:
            while (left := limit.deadline - time.monotonic()) > 0 and not limit.stop.is_set():
                try:
                    piece = pieces.get(timeout=min(left, STOP_POLL_SECONDS))
                except queue.Empty:
                    continue
                if piece is None:
                    if future.cancelled():
                        break
                    return future.result()
                if on_text:
                    on_text(piece)
            raise failures.call_error(self._endpoint, "slow")
        finally:
            with suppress(RuntimeError):  # The loop was closed meanwhile.
                future.cancel()

    def fetch_json(self, url: str, limit: CallDeadline, body: object = None) -> dict[str, Any]:
        async def work(_: OnText) -> dict[str, Any]:
            content = None if body is None else json.dumps(body).encode()
            response = await self._send("GET" if body is None else "POST", url, content)
            return self._object(b"".join([part async for part in self._parts(response)]))

        return self.run(work, limit)

    def close(self) -> None:
        async def wind_up() -> None:
            for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._client.aclose()
            await self._loop.shutdown_asyncgens()

        with self._lock:
            self._is_closed = True
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(wind_up(), self._loop).result(CLOSE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(CLOSE_SECONDS)
        if not self._thread.is_alive():
            self._loop.close()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = _exchange.get()
        response = await self._send(request.method, str(request.url), await request.aread())
        parts, start = self._parts(response), b""
        # By the body, since servers mislabel their streams.
        async for part in parts:
            start += part
            if exchange.is_stream and start.strip() and not start.lstrip().startswith((b"{", b"<")):
                stream = _EventStream(start, parts, response, self._has_ended)
                return httpx2.Response(200, headers={"content-type": "text/event-stream"}, stream=stream)
        whole = self._object(start)
        if self._endpoint.service.wire == "openai":
            start = openai_compat.normalize_reply(whole, exchange.is_stream)
            exchange.body[:] = start
        elif self._endpoint.service.wire == "google" and not whole.keys() & {"candidates", "promptFeedback"}:
            raise _record_error(
                failures.protocol_error(self._endpoint, str(whole))
            )  # Its SDK would call that an empty reply.
        kind = "text/event-stream" if exchange.is_stream else "application/json"
        return httpx2.Response(200, headers={"content-type": kind}, content=start)

    async def _watch(self, work: Callable[[OnText], Awaitable[T]], emit: OnText, exchange: RequestState) -> T:
        _exchange.set(exchange)
        try:
            result = await work(emit)
        except ModelError as error:
            raise (exchange.error or error) from None
        except Exception as error:  # The SDKs fail in every way on a reply of the wrong shape.
            raise (exchange.error or self._unreadable(exchange, error)) from None
        if exchange.is_stream and not self._has_ended():
            raise self._unreadable(exchange, None)
        return result

    async def _send(self, method: str, url: str, content: bytes | None) -> httpx2.Response:
        # The SDKs add keys, organisations and any headers that they find in the environment, so theirs are dropped.
        headers = {"user-agent": "stilltrue", "content-type": "application/json"} | self._endpoint.headers
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS).as_dict()
        request = httpx2.Request(method, url, headers=headers, content=content, extensions={"timeout": timeout})
        try:
            response = await self._client.send(request, stream=True)
        except httpx2.HTTPError as error:
            said = str(error) or type(error).__name__
            if "SSL" in said and "EOF" not in said:
                advice = "has no trusted https. Check model.base_url, or name its certificate in SSL_CERT_FILE."
                raise _record_error(failures.setup_error(self._endpoint, advice, said)) from None
            raise _record_error(failures.call_error(self._endpoint, "down", said)) from None
        if response.is_success:
            return response
        body = b"".join([part async for part in self._parts(response)]).decode(errors="replace")
        said = response.headers.get("location", body) if response.is_redirect else body
        raise _record_error(failures.error_from_response(self._endpoint, response.status_code, said, response.headers))

    async def _parts(self, response: httpx2.Response) -> AsyncIterator[bytes]:
        seen = _exchange.get().body
        try:
            async for part in response.aiter_bytes():
                seen += part
                if len(seen) > MAX_RESPONSE_BYTES:
                    advice = (
                        f"sent over {MAX_RESPONSE_BYTES // 2**20} MB for one reply. Check the server and its model."
                    )
                    raise _record_error(failures.setup_error(self._endpoint, advice))
                yield part
        except httpx2.HTTPError as error:
            if not (_exchange.get().is_stream and self._has_ended()):
                raise _record_error(failures.call_error(self._endpoint, "cut", str(error))) from None
        finally:
            await response.aclose()

    def _object(self, body: bytes) -> dict[str, Any]:
        text = body.decode("utf-8-sig", errors="replace")
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            is_cut = not text.strip() or text.lstrip().startswith("{")
            raise _record_error(
                failures.call_error(self._endpoint, "cut") if is_cut else failures.protocol_error(self._endpoint, text)
            )
        if error := found.get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 500
            raise _record_error(failures.error_from_response(self._endpoint, status, text, {}))
        return found

    def _has_ended(self) -> bool:
        return bool(_END[self._endpoint.service.wire].search(_exchange.get().body))

    def _unreadable(self, exchange: RequestState, error: Exception | None) -> ModelError:
        if exchange.is_stream and (_EVENT.search(exchange.body) or exchange.body.startswith(b":")):
            return failures.call_error(self._endpoint, "cut")
        if exchange.body:
            return failures.protocol_error(self._endpoint, exchange.body.decode(errors="replace"))
        return failures.setup_error(
            self._endpoint, "could not be asked. Check model.name and model.base_url.", str(error)
        )


class _EventStream(httpx2.AsyncByteStream):
    def __init__(
        self, start: bytes, rest: AsyncIterator[bytes], response: httpx2.Response, has_ended: Callable[[], bool]
    ) -> None:
        self._start, self._rest, self._response, self._has_ended = start, rest, response, has_ended

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._start
        async for part in self._rest:
            yield part
        yield b"\n\n"  # Or a last event with no blank line after it would be lost.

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
    _exchange.get().error = error
    return error
