"""Turn a failed request to a provider, for chat or for embeddings, into an error that names the fix."""

import json
import re
from collections.abc import Mapping
from typing import cast

from stilltrue.documents import sanitize_text
from stilltrue.models.chat import ModelError, ModelErrorKind
from stilltrue.models.providers.dialects import ProviderEndpoint
from stilltrue.net import parse_retry_after

MAX_QUOTED_CHARACTERS = 200
# No real error body is longer, and it bounds the work of the patterns.
_READ_CHARACTERS = 10_000

_NOT = r"(not support|n't support|unsupported|not available|unavailable|not enabled|not permitted|not allowed|unknown)"
_TOOLS = r"(\btools?\b|tool.(use|call|choice)|function.call)"
_SCHEMA = r"(response.?format|json.?(schema|mode|object)|output.(format|config)|structured.output|response.?mime)"
_BAD_KEY = r"api.key.(invalid|not valid|expired)|invalid.api.key"
_QUOTA_EXHAUSTED = (
    r"insufficient_quota|credit.balance|spend.limit|billing_(hard|error)|usage.limits?|arrearage|insufficient.balance"
    r"|quotaid\W+\w*perday|limit: 0\b|freetieronly"
)
# DashScope also says `insufficient_quota` when it only limits tokens per minute.
_THROTTLED = r"allocated quota exceeded|#token-limit"
_ERROR_PATTERNS = {
    "too long": r"context.(length|size|window)|prompt is too long|input (is )?too long|input token count"
    r"|range of input length|maximum (model|prompt) length|reduce the length|request_too_large|exceed context limit",
    "refused": r"content.?(filter|policy|management)|data.?inspection.?failed|invalid_prompt",
    "no schema": rf"{_NOT}.{{0,60}}{_SCHEMA}|{_SCHEMA}.{{0,60}}({_NOT}|must be)|invalid schema for response",
    "no tools": rf"{_NOT}.{{0,40}}{_TOOLS}|{_TOOLS}.{{0,60}}{_NOT}|--jinja|--enable-auto-tool-choice"
    r"|support tool use",
}
_STATUS_CAUSES = {404: "not found", 405: "not found", 501: "not found", 408: "down", 409: "down", 413: "too long"}

# What a message says for each cause. These causes are also the error's `fault`.
_CALL_ADVICE = {
    "too long": "found the prompt too long. Ask something shorter, or choose a model with a larger context.",
    "refused": "refused, by its content filter. Put it another way, or choose another provider.",
    "no schema": "cannot keep this model to a JSON schema. Choose another model.",
    "no tools": "cannot give this model tools. Choose another model.",
    "busy": "is limiting requests. Wait a little and try again.",
    "down": "is not answering. {dialect.down_hint}",
    "cut": "broke off its reply. Try again.",
    "slow": "did not answer in time. Try again, choose a faster model, or raise answer.max_seconds.",
}
# These all have the fault "setup".
_SETUP_ADVICE = {
    "bad key": "did not accept the key. Check {key_variable}. {dialect.key_hint}",
    "quota": "says the quota or credit is used up. Check your plan and billing there.",
    "redirect": "redirects, and a key is never sent on. Set {url_setting} to the new address.",
    "not found": "has no such model or path. {dialect.model_hint}",
    "rejected": "rejected the request. Check that model.name is a chat model of this provider.",
    "bad reply": "did not answer as a model's API does. Check model.base_url and model.provider.",
    "bad proxy": "cannot be reached. Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.",
    "bad certificate": "has no trusted https. Check {url_setting}, or name its certificate in SSL_CERT_FILE.",
    "not sent": "could not be asked. Check {name_setting} and {url_setting}.",
}


class NoSuchPathError(ModelError):
    """The server lacks the model or the path. A caller that probes an optional path expects this."""


class BadReplyError(ModelError):
    """The reply does not have the shape that the provider's API documents."""


def provider_error(endpoint: ProviderEndpoint, cause: str, detail: str = "", wait: float | None = None) -> ModelError:
    """Build the error for a cause in the tables above. `detail` is the server's text, and is sanitized."""
    advice = (_CALL_ADVICE | _SETUP_ADVICE | dict(endpoint.advice))[cause].format(
        dialect=endpoint.dialect,
        key_variable=endpoint.service.key_variable or "who may use that server",
        name_setting=endpoint.name_setting,
        url_setting=endpoint.url_setting,
        wait=f"{wait:,.0f} s" if wait else "a while",
    )
    fault = cast(ModelErrorKind, cause) if cause in _CALL_ADVICE else "setup"
    error_class = {"not found": NoSuchPathError, "bad reply": BadReplyError}.get(cause, ModelError)
    return error_class(fault, _message(endpoint, advice.strip(), detail), wait)


def setup_error(endpoint: ProviderEndpoint, advice: str) -> ModelError:
    return ModelError("setup", _message(endpoint, advice, ""))


def error_from_response(endpoint: ProviderEndpoint, status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    text = body[:_READ_CHARACTERS].lower()
    cause = _classify(status, text)
    wait = _retry_delay(headers, text) if cause in ("busy", "down") else None
    detail = "" if cause == "bad key" and not endpoint.quotes_key_errors else _error_text(body)
    return provider_error(endpoint, cause, f"{status} {detail}", wait)


def sanitize_server_text(text: str, key: str) -> str:
    """Make a server's text safe to show: one short line with no key, whole or starred."""
    words = "".join(c if c.isprintable() else " " for c in sanitize_text(text[:_READ_CHARACTERS]))
    words = words.replace(key, "[key]") if key else words
    line = " ".join("[key]" if "***" in word else word for word in words.split())
    return line if len(line) <= MAX_QUOTED_CHARACTERS else line[: MAX_QUOTED_CHARACTERS - 1] + "…"


def _classify(status: int, text: str) -> str:
    if status < 400:
        return "redirect"
    if status == 402 or (re.search(_QUOTA_EXHAUSTED, text) and not re.search(_THROTTLED, text)):
        return "quota"
    if status == 429:
        return "busy"
    if status in (401, 403) or re.search(_BAD_KEY, text):  # Google calls a wrong key a bad request.
        return "bad key"
    for cause, pattern in _ERROR_PATTERNS.items():
        if re.search(pattern, text):
            return cause
    return _STATUS_CAUSES.get(status, "down" if status >= 500 else "rejected")


def _message(endpoint: ProviderEndpoint, advice: str, detail: str) -> str:
    detail = sanitize_server_text(detail, endpoint.key)
    return f"{endpoint.provider} at {endpoint.url} {advice}" + (f" ({detail})" if detail else "")


def _error_text(body: str) -> str:
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        return body
    for name in ("error", "message", "detail"):
        if isinstance(error, dict) and error.get(name):
            error = error[name]
    return str(error)


def _retry_delay(headers: Mapping[str, str], text: str) -> float | None:
    retry_info = re.search(r'"retrydelay":\s*"([0-9.]+)s"', text)  # Google's place for Retry-After.
    return parse_retry_after(headers.get("retry-after") or (retry_info[1] if retry_info else ""))
