"""A code project and its scope."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProjectScope:
    folder: str
    """The repository's root, or the folder itself if it is in no repository. `~` stands for the home folder."""
    scope: str
