"""What the user has granted an assistant: a scope, a name, and whether it may write or forget."""

import os
from dataclasses import dataclass
from pathlib import Path

from stilltrue.clock import Clock
from stilltrue.documents import plain
from stilltrue.errors import UsageError
from stilltrue.observations import USER
from stilltrue.sources import projects

UNNAMED = "assistant"
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Access:
    home: str | None = None
    now: str | None = None
    scope: str | None = None
    """A scope, or `all`. Without it, that of the project."""
    project: str | None = None
    name: str | None = None
    read_only: bool = False
    allow_forget: bool = False

    def __post_init__(self) -> None:
        if self.read_only and self.allow_forget:
            raise UsageError("Choose --read-only or --allow-forget, not both.")
        if self.name is not None and _tidied(self.name) is None:
            raise UsageError("An assistant needs a name of its own, such as `coder`.")
        projects.checked_scope(self.scope)
        Clock(self.now)

    @property
    def given_scope(self) -> str | None:
        return None if self.scope is None else projects.checked_scope(self.scope) or "all"

    def assistant_name(self, client: str | None) -> str:
        """`client` is what the assistant calls itself."""
        return _tidied(self.name) or _tidied(client) or UNNAMED

    def folder(self) -> str:
        # With no folder open, an editor passes nothing, or its variable as it was written.
        given = "" if (self.project or "").startswith("${") else self.project
        folder = os.path.expanduser(given or os.environ.get("CLAUDE_PROJECT_DIR") or ".")  # noqa: PTH111
        try:
            if (found := Path(folder).resolve(strict=True)).is_dir():
                return str(found)
        except OSError as error:
            raise UsageError(f"Cannot use {folder}: {error.strerror}. Give --project DIR or --scope NAME.") from error
        raise UsageError(f"{folder} is not a folder. Give --project DIR or --scope NAME.")


def _tidied(name: str | None) -> str | None:
    tidy = " ".join(plain(name or "").split())[:_LONGEST_NAME].strip()
    return None if tidy.casefold() in ("", USER, "you") else tidy
