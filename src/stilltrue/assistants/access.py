"""What the user has granted an assistant: a scope, a name, and whether it may write or forget."""

import os
from dataclasses import dataclass
from pathlib import Path

from stilltrue.clock import Clock
from stilltrue.documents import sanitize_text
from stilltrue.errors import UsageError
from stilltrue.observations import USER
from stilltrue.sources import projects

DEFAULT_ASSISTANT_NAME = "assistant"
_MAX_NAME_CHARS = 60


@dataclass(frozen=True)
class AssistantAccess:
    home: str | None = None
    now: str | None = None
    scope: str | None = None
    """A scope's name, or `all`. `None` means the project's scope."""
    project: str | None = None
    name: str | None = None
    read_only: bool = False
    allow_forget: bool = False

    def __post_init__(self) -> None:
        if self.read_only and self.allow_forget:
            raise UsageError("Choose --read-only or --allow-forget, not both.")
        if self.name is not None and _clean_name(self.name) is None:
            raise UsageError("An assistant needs a name of its own, such as `coder`.")
        projects.validate_scope(self.scope)
        Clock(self.now)  # Raises if the time is invalid.

    @property
    def explicit_scope(self) -> str | None:
        return None if self.scope is None else projects.validate_scope(self.scope) or "all"

    def assistant_name(self, client: str | None) -> str:
        """Return the name that the user gave, or else `client`, the name that the assistant reports."""
        return _clean_name(self.name) or _clean_name(client) or DEFAULT_ASSISTANT_NAME

    def project_folder(self) -> str:
        # With no folder open, an editor passes nothing, or an unexpanded variable.
        project = "" if (self.project or "").startswith("${") else self.project
        folder = os.path.expanduser(project or os.environ.get("CLAUDE_PROJECT_DIR") or ".")  # noqa: PTH111
        try:
            if (path := Path(folder).resolve(strict=True)).is_dir():
                return str(path)
        except OSError as error:
            raise UsageError(f"Cannot use {folder}: {error.strerror}. Give --project DIR or --scope NAME.") from error
        raise UsageError(f"{folder} is not a folder. Give --project DIR or --scope NAME.")


def _clean_name(name: str | None) -> str | None:
    cleaned = " ".join(sanitize_text(name or "").split())[:_MAX_NAME_CHARS].strip()
    return None if cleaned.casefold() in ("", USER, "you") else cleaned
