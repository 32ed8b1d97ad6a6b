"""The API's routes. Each reads its arguments, calls `Memory`, and returns the result."""

import re
from pathlib import PurePath

from pydantic import BaseModel, ConfigDict

from stilltrue.errors import UsageError


class StrictBody(BaseModel):
    """A request body that refuses unknown fields, since `forget` without one of its conditions would erase more."""

    model_config = ConfigDict(extra="forbid")


def require_absolute_location(location: str, example: str) -> None:
    """Refuse a relative path, since the user did not choose the server's working directory."""
    if not (re.match(r"~|\w+://", location) or PurePath(location).is_absolute()):
        raise UsageError(f"Give a whole path, such as {example}.")
