"""A code project: its scope, and what its assistants are told."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.results.facts import Fact

EntryKind = Literal["rule", "decision"]


@dataclass(frozen=True)
class ProjectScope:
    folder: str
    """The repository's root, or the folder itself if it is in no repository. `~` stands for the home folder."""
    scope: str


@dataclass(frozen=True)
class ProjectSummary:
    scope: str
    folders: list[str]
    last_active: datetime | None
    assistants: list[str]
    """Those that took part in its recent conversations, or heard one of its current facts."""
    rules: int
    decisions: int
    in_doubt: int
    is_capturing: bool
    """Whether the hooks of an assistant that has them store this project's conversations."""


@dataclass(frozen=True)
class ProjectEntry:
    kind: EntryKind | None
    """`None` for any other fact in the project's scope."""
    fact: Fact
    heard_by: str | None
    """The assistant that stated it or was told it. `None` if the user told stilltrue directly."""


@dataclass(frozen=True)
class ProjectChange:
    old: Fact
    new: Fact | None
    """`None` if nothing took the old fact's place."""
    time: datetime
    heard_by: str | None
    chunk: Id | None
    """The passage that made the change. `None` if the fact was retracted by its id."""


@dataclass(frozen=True)
class ProjectConversation:
    assistant: str
    title: str | None
    time: datetime
    chunk: Id
    """The last message, whose time `time` is."""


@dataclass(frozen=True)
class ProjectDetails:
    summary: ProjectSummary
    entries: list[ProjectEntry]
    """The facts that have not ended: the pinned ones, and then the newest."""
    history: list[ProjectChange]
    earlier_changes: int
    """How many changes are older than those in `history`."""
    conversations: list[ProjectConversation]
    shared: list[Fact]
    """The facts that the user shares with every project."""
