"""JSON responses for results and failures, with the same fields and time format as `--json`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from starlette.responses import Response

from stilltrue.errors import NotFoundError, StilltrueError, UsageError
from stilltrue.messages import MessageParts

_CODES_BY_STATUS = {
    400: UsageError.code,
    401: "unauthorized",
    403: "forbidden",
    404: NotFoundError.code,
    413: "too_large",
}


@dataclass(frozen=True)
class ErrorBody:
    error: str
    code: str
    parts: MessageParts


def to_json(result: object) -> str:
    return json.dumps(result, default=_json_default, separators=(",", ":"))


def json_response(result: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(result), status, headers, "application/json")


def error_body(error: StilltrueError) -> ErrorBody:
    return ErrorBody(str(error), error.code, error.parts)


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """Report a failure of the request itself, as opposed to one that the library raised."""
    return json_response(ErrorBody(message, _CODES_BY_STATUS.get(status, StilltrueError.code), {}), status, headers)


def response_for_error(error: StilltrueError) -> Response:
    status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, UsageError) else 409
    return json_response(error_body(error), status)


def _json_default(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else vars(value)
