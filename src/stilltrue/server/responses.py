"""Results and failures as JSON, with the fields and times that `--json` prints."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from starlette.responses import Response

from stilltrue.errors import MissingError, StilltrueError, UsageError


@dataclass(frozen=True)
class Failure:
    error: str


def encoded(result: object) -> str:
    return json.dumps(result, default=_plain, separators=(",", ":"))


def reply(result: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encoded(result), status, headers, "application/json")


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply(Failure(message), status, headers)


def expected_failure(error: StilltrueError) -> Response:
    return failure(
        404 if isinstance(error, MissingError) else 400 if isinstance(error, UsageError) else 409, str(error)
    )


def _plain(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else vars(value)
