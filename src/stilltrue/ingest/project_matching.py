"""Decide which folders are one project, and which scope each project gets."""

import os
from collections.abc import Collection, Sequence

from stilltrue.documents import digest
from stilltrue.sources.projects import Project, is_same_folder, is_within
from stilltrue.store.projects import ProjectFolder


def find_project_claim(project: Project, claims: Sequence[ProjectFolder]) -> ProjectFolder | None:
    """Return the recorded folder that gives the project its scope: the latest with the strongest evidence."""
    named = [claim for claim in reversed(claims) if claim.name == project.name]
    automatic = [claim for claim in named if not claim.is_chosen]
    evidence = (
        (claim for claim in named if claim.is_chosen and _is_in_same_place(claim, project)),
        (claim for claim in automatic if _is_in_same_place(claim, project)),
        (claim for claim in automatic if _is_clone(claim, project)),
        (claim for claim in named if _has_moved(claim, project)),
    )
    return next((claim for matches in evidence for claim in matches), None)


def find_enclosing_claim(folder: str, claims: Sequence[ProjectFolder]) -> ProjectFolder | None:
    """Return the innermost recorded project around a folder that cannot be examined."""
    found = [
        claim
        for claim in reversed(claims)
        if is_same_folder(folder, claim.folder) or (claim.is_repository and is_within(folder, claim.folder))
    ]
    return max(found, key=lambda claim: (len(claim.folder), claim.is_chosen), default=None)


def unused_scope_name(project: Project | ProjectFolder, claims: Sequence[ProjectFolder]) -> str:
    """Return the project's name, with a suffix that is the same on every device if another project has that name."""
    taken = {claim.scope for claim in claims if not claim.is_chosen}
    scope, suffix = project.name, project.origin or os.fsencode(project.folder)
    while scope in taken:
        suffix = digest(suffix)
        scope = f"{project.name[:190]}-{suffix.hex()[:6]}"
    return scope


def reconcile_claims(claims: Sequence[ProjectFolder], unsent: Collection[int]) -> list[ProjectFolder]:
    """Return the automatic claims of several devices, changed so that each project has one scope of its own.

    A project that no other device has heard of gives way to one that they have, and a later one to an earlier one.
    """
    projects: dict[bytes, list[ProjectFolder]] = {}
    for claim in claims:
        if not claim.is_chosen:
            projects.setdefault(claim.project, []).append(claim)
    settled: list[ProjectFolder] = []
    for own in sorted(projects.values(), key=lambda own: all(claim.number in unsent for claim in own)):
        first = own[0]
        named = [claim for claim in settled if claim.name == first.name]
        if same := [other for other in named for one in own if _is_in_same_place(other, one) or _is_clone(other, one)]:
            first = same[0]
        elif any(other.scope == first.scope for other in settled):
            first = first._replace(scope=unused_scope_name(first, settled))
        settled += [claim._replace(project=first.project, scope=first.scope) for claim in own]
    return settled


def _is_in_same_place(claim: ProjectFolder, project: Project | ProjectFolder) -> bool:
    """False if another repository was cloned to that path. A mere change of origin keeps the creation time."""
    if not is_same_folder(claim.folder, project.folder):
        return False
    pairs = (claim.origin, project.origin), (claim.created, project.created)
    return not all(None not in pair and pair[0] != pair[1] for pair in pairs)


def _is_clone(claim: ProjectFolder, project: Project | ProjectFolder) -> bool:
    return claim.origin is not None and claim.origin == project.origin


def _has_moved(claim: ProjectFolder, project: Project) -> bool:
    """A copy may have the same time of creation, so the original must be gone."""
    is_same = claim.created is not None and claim.created == project.created
    return is_same and not os.path.isdir(os.path.expanduser(claim.folder))  # noqa: PTH111, PTH112 (Path can raise)
