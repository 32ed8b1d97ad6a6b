"""Reads a provider's complaint, and says what may help."""

import json
import re
from collections.abc import Mapping

from stilltrue.documents import sanitize_text
from stilltrue.models.chat import ModelError, ModelErrorKind
from stilltrue.models.providers.dialects import ProviderEndpoint
from stilltrue.net import parse_retry_after

MAX_QUOTED_CHARACTERS = 200
# No complaint is longer, and it bounds the work of the patterns.
_READ_CHARACTERS = 10_000

_NOT = r"(not support|n't support|unsupported|not available|unavailable|not enabled|not permitted|not allowed|unknown)"
_TOOLS = r"(\btools?\b|tool.(use|call|choice)|function.call)"
_SCHEMA = r"(response.?format|json.?(schema|mode|object)|output.(format|config)|structured.output|response.?mime)"
_BAD_KEY = r"api.key.(invalid|not valid|expired)|invalid.api.key"
_QUOTA_EXHAUSTED = (
    r"insufficient_quota|credit.balance|spend.limit|billing_(hard|error)|usage.limits?|arrearage|insufficient.balance"
    r"|quotaid\W+\w*perday|limit: 0\b|freetieronly"
)
# DashScope says `insufficient_quota` of its tokens a minute, too.
_THROTTLED = r"allocated quota exceeded|#token-limit"
_ERROR_PATTERNS: dict[ModelErrorKind, str] = {
    "too long": r"context.(length|size|window)|prompt is too long|input (is )?too long|input token count"
    r"|range of input length|maximum (model|prompt) length|reduce the length|request_too_large|exceed context limit",
    "refused": r"content.?(filter|policy|management)|data.?inspection.?failed|invalid_prompt",
    "no schema": rf"{_NOT}.{{0,60}}{_SCHEMA}|{_SCHEMA}.{{0,60}}({_NOT}|must be)|invalid schema for response",
    "no tools": rf"{_NOT}.{{0,40}}{_TOOLS}|{_TOOLS}.{{0,60}}{_NOT}|--jinja|--enable-auto-tool-choice"
    r"|support tool use",
}
_ADVICE: dict[ModelErrorKind, str] = {
    "too long": "found the prompt too long. Ask something shorter, or choose a model with a larger context.",
    "refused": "refused, by its content filter. Put it another way, or choose another provider.",
    "no schema": "cannot keep this model to a JSON schema. Choose another model.",
    "no tools": "cannot give this model tools. Choose another model.",
    "busy": "is limiting requests. Wait a little and try again.",
    "cut": "broke off its reply. Try again.",
    "slow": "did not answer in time. Try again, choose a faster model, or raise answer.max_seconds.",
}


class NoSuchPathError(ModelError):
    """The server does not have what was asked for, which for some questions is an answer."""


def call_error(
    endpoint: ProviderEndpoint, fault: ModelErrorKind, said: str = "", wait: float | None = None
) -> ModelError:
    advice = f"is not answering. {endpoint.dialect.down_hint}" if fault == "down" else _ADVICE[fault]
    return ModelError(fault, _message(endpoint, advice, said), wait)


def setup_error(endpoint: ProviderEndpoint, advice: str, said: str = "") -> ModelError:
    return ModelError("setup", _message(endpoint, advice, said))


def protocol_error(endpoint: ProviderEndpoint, said: str) -> ModelError:
    return setup_error(endpoint, "did not answer as a model's API does. Check model.base_url and model.provider.", said)


def error_from_response(endpoint: ProviderEndpoint, status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    text, said, dialect = body[:_READ_CHARACTERS].lower(), _error_text(body), endpoint.dialect
    said = f"{status} {said}"
    if status < 400:
        return setup_error(
            endpoint, "redirects, and a key is never sent on. Set model.base_url to the new address.", said
        )
    if status == 402 or (re.search(_QUOTA_EXHAUSTED, text) and not re.search(_THROTTLED, text)):
        return setup_error(endpoint, "says the quota or credit is used up. Check your plan and billing there.", said)
    if status == 429:
        return call_error(endpoint, "busy", said, _retry_delay(headers, text))
    if status in (401, 403) or re.search(_BAD_KEY, text):
        check = endpoint.service.key_variable or "who may use that server"
        return setup_error(endpoint, f"did not accept the key. Check {check}. {dialect.key_hint}".strip(), said)
    for fault, pattern in _ERROR_PATTERNS.items():
        if re.search(pattern, text):
            return call_error(endpoint, fault, said)
    if status == 413:
        return call_error(endpoint, "too long", said)
    if status in (404, 405, 501):
        return NoSuchPathError("setup", _message(endpoint, f"has no such model or path. {dialect.model_hint}", said))
    if status >= 500 or status in (408, 409):
        return call_error(endpoint, "down", said, _retry_delay(headers, text))
    return setup_error(endpoint, "rejected the request. Check that model.name is a chat model of this provider.", said)


def sanitize_server_text(text: str, key: str) -> str:
    """A server's words, safe to show: one short line with no key, whole or starred."""
    words = "".join(c if c.isprintable() else " " for c in sanitize_text(text[:_READ_CHARACTERS]))
    words = words.replace(key, "[key]") if key else words
    line = " ".join("[key]" if "***" in word else word for word in words.split())
    return line if len(line) <= MAX_QUOTED_CHARACTERS else line[: MAX_QUOTED_CHARACTERS - 1] + "…"


def _message(endpoint: ProviderEndpoint, advice: str, said: str) -> str:
    detail = sanitize_server_text(said, endpoint.key)
    return f"{endpoint.provider} at {endpoint.url} {advice}" + (f" ({detail})" if detail else "")


def _error_text(body: str) -> str:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return body
    for name in ("error", "message", "detail"):
        if isinstance(found, dict) and found.get(name):
            found = found[name]
    return str(found)


def _retry_delay(headers: Mapping[str, str], text: str) -> float | None:
    retry_info = re.search(r'"retrydelay":\s*"([0-9.]+)s"', text)
    return parse_retry_after(headers.get("retry-after") or (retry_info[1] if retry_info else ""))
