"""Tell a finished event stream from one that broke off, since the SDKs accept both."""

import json
from contextlib import suppress

import httpx2

SSE_HEADERS = {"content-type": "text/event-stream"}
# Appended to a stream, or a last event with no blank line after it would be lost.
EVENT_TERMINATOR = b"\n\n"


def is_event_stream(body: bytearray) -> bool:
    return body.startswith(b":") or bool(_events(body))


def has_final_event(body: bytearray, wire: str) -> bool:
    return any(_is_final(event.data, wire) for event in reversed(_events(body)))


def _events(body: bytearray) -> list[httpx2.ServerSentEvent]:
    content, request = bytes(body) + EVENT_TERMINATOR, httpx2.Request("POST", "/")
    response = httpx2.Response(200, headers=SSE_HEADERS, content=content, request=request)
    return list(httpx2.EventSource(response, max_event_size=None))  # The transport has bounded the body.


def _is_final(data: str, wire: str) -> bool:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        if wire == "openai":
            return data.startswith("[DONE]") or any(c.get("finish_reason") for c in json.loads(data).get("choices"))
        event = json.loads(data)
        if wire == "anthropic":
            return bool(event.get("type") == "message_stop")
        is_blocked = bool((event.get("promptFeedback") or {}).get("blockReason"))
        return is_blocked or any(candidate.get("finishReason") for candidate in event.get("candidates"))
    return False
