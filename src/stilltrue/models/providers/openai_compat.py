"""Fill in the fields that OpenAI-compatible servers leave out of a reply, since the SDK requires them."""

import json
from typing import Any


def normalize_reply(reply: dict[str, Any], as_stream: bool) -> bytes:
    """Complete a reply. With `as_stream`, wrap it as one event, for a server that ignored the request to stream."""
    choice = reply["choices"][0]
    message = choice["message"] | {"role": "assistant"}
    message["tool_calls"] = [_call(index, call) for index, call in enumerate(message.get("tool_calls") or [])] or None
    choice = {"index": 0, "finish_reason": choice.get("finish_reason") or "stop"}
    choice["delta" if as_stream else "message"] = message
    completion = {"id": "", "object": "chat.completion", "created": 0, "model": "", "choices": [choice]}
    if isinstance(usage := reply.get("usage"), dict):
        counts = {name: usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens")}
        completion["usage"] = counts | {"total_tokens": sum(counts.values())}
    return (f"data: {json.dumps(completion)}\n\ndata: [DONE]\n\n" if as_stream else json.dumps(completion)).encode()


def _call(index: int, call: dict[str, Any]) -> dict[str, Any]:
    arguments = call["function"].get("arguments") or {}
    function = call["function"] | {"arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return call | {"index": index, "id": call.get("id") or "", "type": "function", "function": function}
