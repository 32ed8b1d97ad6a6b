"""Give each project a scope of its own. Imports, the MCP server, hooks, the command line and sync all use this."""

import os
import secrets
from collections import defaultdict
from collections.abc import Collection
from functools import cache

from stilltrue.documents import DEFAULT_SCOPE, Document, digest
from stilltrue.errors import UsageError
from stilltrue.ingest.project_matching import (
    find_enclosing_claim,
    find_project_claim,
    reconcile_claims,
    unused_scope_name,
)
from stilltrue.results.projects import ProjectScope
from stilltrue.search.indexing import build_index_entry
from stilltrue.sources.projects import (
    SCOPE_NAME_FILE,
    Project,
    find_repository,
    identify_project,
    is_same_folder,
    is_within,
    normalize_folder,
    validate_scope,
)
from stilltrue.sources.transcripts import claude_code
from stilltrue.store import projects, scope_moves
from stilltrue.store.database import Database, Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.projects import ProjectFolder
from stilltrue.store.sync import outbox, sync_records
from stilltrue.store.tombstones import Tombstones, row_fingerprint


def resolve_scope(database: Database, folder: str, *, choose: str | None = None) -> str:
    """Return the scope of the project in `folder`, and record it the first time. `choose` sets another scope."""
    with database.read() as tx:
        if choose is None and (known := _ScopeResolver(tx).recorded_scope(folder)):
            return known
    with database.write() as tx, tx.as_owner():
        return _ScopeResolver(tx).resolve(folder, choose)


def look_up_project(database: Database, given: str, use: str | None, if_known: bool) -> ProjectScope | None:
    """Implement `Memory.project`."""
    try:
        folder = os.path.realpath(os.path.expanduser(given), strict=True)  # noqa: PTH111
    except (OSError, ValueError):
        folder = ""
    if not os.path.isdir(folder):  # noqa: PTH112
        if if_known:
            return None
        raise UsageError(f"{given} is not a folder. Give the project's folder.")
    project, chosen = identify_project(folder), validate_scope(use)
    if use is not None:
        if chosen in (None, DEFAULT_SCOPE):
            raise UsageError(f"A project cannot have the scope {use}. Start one assistant with --scope {use} instead.")
        if database.scope:
            raise UsageError("A caller that is confined to a scope cannot change a project's. Leave --scope out.")
        if project.configured_scope:
            raise UsageError(f"This repository's scope is set in .git/{SCOPE_NAME_FILE}. Edit or delete that file.")
    if if_known and not project.is_repository:
        with database.read() as tx:
            if not find_project_claim(project, projects.list_folders(tx)):
                return None
    return ProjectScope(project.folder, resolve_scope(database, folder, choose=chosen))


def reconcile(database: Database) -> list[str]:
    """Resolve clashes between this device's projects and those just received. Return notes for the user."""
    with database.read() as tx:
        claims = projects.list_folders(tx)
    is_one_each = len({claim.project for claim in claims}) == len({claim.name for claim in claims})
    if is_one_each and all(claim.scope == claim.name for claim in claims):
        return []
    with database.write() as tx, tx.as_owner():
        outbox.stage_changes(tx)
        before, unsent, notes = (
            {one.number: one for one in projects.list_folders(tx)},
            sync_records.unshared_rows(tx),
            [],
        )
        changed = [
            one
            for one in reconcile_claims(list(before.values()), unsent.get("projects", ()))
            if one != before[one.number]
        ]
        for claim in changed:
            projects.reassign(tx, claim)
        moves = {(old, one.scope): one for one in changed if (old := before[one.number].scope) != one.scope}
        for (old, new), claim in moves.items():
            # What this device has not sent yet can only be from its own project.
            if claim.number in unsent.get("projects", ()):
                _move(tx, unsent.pop("documents", ()), old, new)
                scope_moves.move_aliases_and_watches(tx, unsent.get("aliases", ()), old, new)
                unsent = sync_records.unshared_rows(tx) | {"projects": unsent["projects"]}
            notes.append(
                f"The project in {claim.folder} now has the scope {new}, and not {old}, to agree with your other "
                "devices. `stilltrue project --use NAME` in its folder changes that."
            )
        resolver = _ScopeResolver(tx)
        for name in {one.name for one in projects.list_folders(tx) if one.scope != one.name}:
            resolver.move_misplaced_transcripts(name)
        _derive_moved_facts(tx)
    return notes


class TranscriptScopes:
    """The scopes of the transcripts in one import."""

    def __init__(self, database: Database, notes: list[str]) -> None:
        self._database, self._notes = database, notes
        self._scopes: dict[str, tuple[str, str]] = {}

    def scope_for_folder(self, folder: str) -> str:
        if folder not in self._scopes:
            name, scope = identify_project(folder).name, resolve_scope(self._database, folder)
            if scope != name and all(scope != other for _, other in self._scopes.values()):
                self._notes.append(f"The transcripts of {normalize_folder(folder)} are in the scope {scope}.")
            self._scopes[folder] = name, scope
        return self._scopes[folder][1]

    def was_erased(self, document: Document) -> bool:
        """Whether the message was erased while its project still had the scope of its plain name."""
        name, scope = self._scopes.get(document.folder or "", ("", ""))
        if name == scope:
            return False
        with self._database.read() as tx:
            return Tombstones(tx).has(row_fingerprint(digest(name, document.content)))


class _ScopeResolver:
    """Finds and records projects' scopes, inside one transaction."""

    def __init__(self, tx: Transaction) -> None:
        self._tx, self._claims = tx, projects.list_folders(tx)
        self._project_of, self._folder_of = cache(identify_project), cache(claude_code.transcript_project_folder)

    def recorded_scope(self, folder: str) -> str | None:
        """Return the folder's scope if that needs no write, or else `None`."""
        project, claim = self._find(folder)
        if claim is None or self._new_claims(project, claim):
            return None
        for scope, _, other in self._transcripts(project.name):
            if (found := self._find(other)[1]) is None or self._is_misplaced(other, scope, found.scope):
                return None
        return claim.scope

    def resolve(self, folder: str, choose: str | None) -> str:
        project, claim = self._find(folder)
        if claim is None:
            # Version 0.1.0 did not record whose transcripts it stored. Their projects came first.
            earlier = [other for _, _, other in self._transcripts(project.name)]
            if not any(self._is_part_of(project, other) for other in earlier):
                for other in earlier:
                    self._record(other)
        scope = self._record(folder, choose)
        if self.move_misplaced_transcripts(project.name):
            _derive_moved_facts(self._tx)
        return scope

    def move_misplaced_transcripts(self, name: str) -> bool:
        """Move each transcript of a project of this name to that project's scope. Return whether any moved."""
        moves: dict[tuple[str, str], list[int]] = defaultdict(list)
        for scope, source, folder in self._transcripts(name):
            if self._is_misplaced(folder, scope, own := self._record(folder)):
                moves[scope, own].append(source)
        for (old, new), sources in moves.items():
            _move(self._tx, scope_moves.documents_of_sources(self._tx, sources), old, new)
        return bool(moves)

    def _is_misplaced(self, folder: str, scope: str, own: str) -> bool:
        """A transcript names only a path, so it stays with an earlier repository that was at that path."""
        if scope == own:
            return False
        project, claim = self._find(folder)
        former = [one for one in self._claims if one.scope == scope and is_same_folder(one.folder, project.folder)]
        return not former or claim is None or claim.is_chosen

    def _find(self, folder: str) -> tuple[Project, ProjectFolder | None]:
        project = self._project_of(folder)
        if not os.path.isdir(folder):  # noqa: PTH112 (Path can raise)
            known = find_enclosing_claim(normalize_folder(folder), self._claims)
            if known and not (project.is_repository and len(project.folder) >= len(known.folder)):
                return Project(known.name, known.folder), known
        return project, find_project_claim(project, self._claims)

    def _record(self, folder: str, choose: str | None = None) -> str:
        project, claim = self._find(folder)
        if claim is None:
            claim = _claim(project, secrets.token_bytes(16), unused_scope_name(project, self._claims))
            self._add([] if project.configured_scope else [claim])
        self._add(self._new_claims(project, claim, choose))
        return choose or project.configured_scope or claim.scope

    def _new_claims(self, project: Project, claim: ProjectFolder, choose: str | None = None) -> list[ProjectFolder]:
        """Return the claims that are still to be recorded for the project."""
        chosen = choose or project.configured_scope
        wanted = [_claim(project, claim.project, chosen or claim.scope, is_chosen=bool(chosen or claim.is_chosen))]
        if project.worktree:
            wanted.append(wanted[0]._replace(folder=project.worktree))
        if not (chosen or project.is_repository):
            return []
        known = {one._replace(time=0, number=0) for one in self._claims}
        return [one for one in wanted if one not in known]

    def _add(self, claims: list[ProjectFolder]) -> None:
        for claim in claims:
            projects.add(self._tx, claim)
            self._claims = projects.list_folders(self._tx)

    def _transcripts(self, name: str) -> list[tuple[str, int, str]]:
        """Return the scope, source and folder of each stored transcript of a project of this name."""
        found = []
        for scope in sorted({name, *(claim.scope for claim in self._claims if claim.name == name)}):
            for source, location in projects.transcript_sources(self._tx, scope, claude_code.APP_NAME).items():
                folder = self._folder_of(location, name)
                if folder and self._find(folder)[0].name == name:
                    found.append((scope, source, folder))
        return found

    def _is_part_of(self, project: Project, folder: str) -> bool:
        claim = _claim(project, b"", project.name)
        is_inside = project.is_repository and is_within(normalize_folder(folder), project.folder)
        return bool(find_project_claim(self._project_of(folder), [claim])) or (
            is_inside and not find_repository(folder)
        )


def _claim(project: Project, id: bytes, scope: str, *, is_chosen: bool = False) -> ProjectFolder:
    return ProjectFolder(
        id, scope, project.name, project.folder, project.is_repository, project.origin, project.created, is_chosen
    )


def _move(tx: Transaction, documents: Collection[int], old: str, new: str) -> None:
    writer = DocumentWriter(tx, build_index_entry)
    scope_moves.move_documents(tx, writer, documents, old, new)
    writer.save()


def _derive_moved_facts(tx: Transaction) -> None:
    if scope_moves.has_misplaced_facts(tx):
        from stilltrue.facts import record

        record.rebuild_facts(tx)
