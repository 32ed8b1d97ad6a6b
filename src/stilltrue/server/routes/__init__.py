"""The API. A route reads its arguments, calls `Memory`, and gives back what that returns."""

import re
from pathlib import PurePath

from pydantic import BaseModel, ConfigDict

from stilltrue.errors import UsageError


class StrictBody(BaseModel):
    """A misspelt field is refused, since `forget` without one of its conditions would erase more."""

    model_config = ConfigDict(extra="forbid")


def require_absolute_location(location: str, example: str) -> None:
    """The server's own folder is no choice of the user's, so no path is read from there."""
    if not (re.match(r"~|\w+://", location) or PurePath(location).is_absolute()):
        raise UsageError(f"Give a whole path, such as {example}.")
