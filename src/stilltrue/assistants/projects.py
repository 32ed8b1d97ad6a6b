"""`Memory.projects`: what each code project's assistants are told, and the user's edits to it."""

from dataclasses import replace
from typing import get_args

from stilltrue.assistants import project_entries
from stilltrue.assistants.access import DEFAULT_ASSISTANT_NAME
from stilltrue.assistants.brief import build_brief
from stilltrue.assistants.capture_switch import is_capturing, set_capturing
from stilltrue.assistants.hook_text import frame_brief
from stilltrue.clock import from_micros
from stilltrue.context import Context
from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.errors import NotFoundError, StilltrueError, UsageError
from stilltrue.facts.prefetch import check_token_budget
from stilltrue.facts.reader import FactReader
from stilltrue.facts.service import FactService
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.facts.statements import Speaker
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id, parse_id
from stilltrue.messages import user_message
from stilltrue.results.facts import FactBrief, Verdict
from stilltrue.results.projects import EntryKind, ProjectConversation, ProjectDetails, ProjectEntry, ProjectSummary
from stilltrue.sources.projects import validate_scope
from stilltrue.store import project_activity, projects
from stilltrue.store.facts import marks

MAX_CONVERSATIONS = 20


class Projects:
    """A project is named by its scope. `Memory.pin`, `retract` and `undo` work on its rules and decisions too."""

    def __init__(self, context: Context) -> None:
        context.require_owner("look through or edit projects")
        self._context = context

    def all(self) -> list[ProjectSummary]:
        """List the projects, the most recently active first."""
        with fact_read_transaction(self._context) as reader:
            summaries = [
                self._summarize(reader, scope, project_entries.list_entries(reader, scope))
                for scope in project_activity.list_scopes(reader.tx, WE_SUBJECT)
            ]
        return sorted(summaries, key=lambda one: (-one.last_active.timestamp() if one.last_active else 0, one.scope))

    def show(self, scope: str) -> ProjectDetails:
        """Return a project's rules, decisions, history and conversations, and the facts shared with it."""
        with fact_read_transaction(self._context) as reader:
            tx, scope = reader.tx, _known_scope(reader, scope)
            entries, zone = project_entries.list_entries(reader, scope), tx.clock.zone
            shared = reader.facts_by_numbers(sorted(marks.marked_facts(tx, "shared")))
            return ProjectDetails(
                self._summarize(reader, scope, entries),
                entries,
                *project_entries.list_history(reader, scope),
                conversations=[
                    ProjectConversation(row.app, row.title, from_micros(row.end, zone), Id("chunk", row.last_chunk))
                    for row in project_activity.recent_conversations(tx, scope)[:MAX_CONVERSATIONS]
                ],
                shared=shared,
            )

    def brief(self, scope: str, tokens: int = 400) -> FactBrief:
        """Return the brief that the project's next conversation starts with. This is not logged as a read."""
        check_token_budget(tokens)
        context = replace(self._confined(scope), assistant=DEFAULT_ASSISTANT_NAME)
        return frame_brief(build_brief(context, tokens), context.database.scope or scope, read_only=False)

    def add(self, scope: str, text: str, kind: EntryKind = "rule") -> Verdict:
        """State a rule or a decision. It may replace an earlier one, as the verdict then says."""
        return _state(self._confined(scope), text, kind, None)

    def edit(self, id: str, text: str | None = None, kind: EntryKind | None = None) -> Verdict:
        """Reword a rule or a decision, or turn one into the other. It keeps its pin, and its history has the old."""
        with fact_read_transaction(self._context) as reader:
            period = reader.get_value_period(parse_id(id, "fact").number)
            if period.has_ended(reader.at):
                raise StilltrueError(user_message("fact_retired", number=period.number))
            [fact] = reader.build_facts([period])
        if not (kind := kind or project_entries.entry_kind(period)):
            raise UsageError(f"{fact.id} is not a rule or a decision. Say which it should be, or correct it as a fact.")
        return _state(self._confined(fact.scope), fact.text if text is None else text, kind, fact.id)

    def set_capturing(self, scope: str, on: bool) -> ProjectSummary:
        """Start or stop storing the project's conversations. What is stored stays."""
        if on and not is_capturing(self._context.settings, None):
            raise StilltrueError("Capture is off for all projects. Run `stilltrue config set assistants.capture on`.")
        with fact_read_transaction(self._context) as reader:
            scope = _known_scope(reader, scope)
            set_capturing(self._context.settings, scope, on)
            return self._summarize(reader, scope, project_entries.list_entries(reader, scope))

    def _confined(self, given: str) -> Context:
        scope, database = validate_scope(given), self._context.database
        if scope is None or scope == DEFAULT_SCOPE or database.scope not in (None, scope):
            raise _unknown_project(given)
        return replace(self._context, database=database.with_scope(scope))

    def _summarize(self, reader: FactReader, scope: str, entries: list[ProjectEntry]) -> ProjectSummary:
        tx = reader.tx
        folders = [row.folder for row in projects.list_folders(tx) if row.scope == scope]
        names = [row.app for row in project_activity.recent_conversations(tx, scope)]
        names += [entry.heard_by for entry in entries if entry.heard_by]
        time = project_activity.last_chunk_time(tx, scope)
        return ProjectSummary(
            scope,
            folders=[folder for folder in dict.fromkeys(folders) if not folder.startswith(projects.HASHED_PATH_PREFIX)],
            last_active=None if time is None else from_micros(time, tx.clock.zone),
            assistants=_distinct_names(names),
            rules=sum(entry.kind == "rule" for entry in entries),
            decisions=sum(entry.kind == "decision" for entry in entries),
            in_doubt=sum(entry.fact.status == "contested" for entry in entries),
            is_capturing=is_capturing(self._context.settings, scope),
        )


def _known_scope(reader: FactReader, given: str) -> str:
    scope = validate_scope(given)
    if scope is None or scope not in project_activity.list_scopes(reader.tx, WE_SUBJECT):
        raise _unknown_project(given)
    return scope


def _unknown_project(name: str) -> NotFoundError:
    return NotFoundError(f"There is no project {name!r} here. `stilltrue project`, in its folder, prints its name.")


def _state(context: Context, text: str, kind: EntryKind, replaces: str | None) -> Verdict:
    if kind not in get_args(EntryKind):
        raise UsageError("The kind is `rule` or `decision`.")
    if not (isinstance(text, str) and text.strip()):
        raise UsageError(f"The {kind} is blank. Write it as one sentence.")
    slot = WE_SUBJECT, kind, text
    return FactService(context).remember(text, slot, Speaker(), None, replaces, None, lambda _: None)[0]


def _distinct_names(names: list[str]) -> list[str]:
    """Keep the first spelling of each: an assistant is "Claude Code" in a transcript, and "claude-code" over MCP."""
    by_letters: dict[str, str] = {}
    for name in names:
        by_letters.setdefault("".join(filter(str.isalnum, name.casefold())), name)
    return list(by_letters.values())
