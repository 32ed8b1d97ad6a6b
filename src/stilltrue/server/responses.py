"""Results and failures as JSON, with the fields and times that `--json` prints."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from starlette.responses import Response

from stilltrue.errors import NotFoundError, StilltrueError, UsageError


@dataclass(frozen=True)
class ErrorBody:
    error: str


def to_json(result: object) -> str:
    return json.dumps(result, default=_json_default, separators=(",", ":"))


def json_response(result: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(result), status, headers, "application/json")


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response(ErrorBody(message), status, headers)


def response_for_error(error: StilltrueError) -> Response:
    return error_response(
        404 if isinstance(error, NotFoundError) else 400 if isinstance(error, UsageError) else 409, str(error)
    )


def _json_default(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else vars(value)
