"""Routes that show and edit what each code project's assistants are told."""

from fastapi import APIRouter, Response

from stilltrue.results.facts import FactBrief, Verdict
from stilltrue.results.projects import EntryKind, ProjectDetails, ProjectSummary
from stilltrue.server.context import MemoryDep
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody

# A scope may have a slash in it, so it is never part of a route's path.
router = APIRouter(tags=["Projects"])


class AddEntryBody(StrictBody):
    scope: str
    text: str
    kind: EntryKind = "rule"


class EditEntryBody(StrictBody):
    text: str | None = None
    kind: EntryKind | None = None


class ProjectCaptureBody(StrictBody):
    scope: str
    on: bool


@router.get("/projects", response_model=list[ProjectSummary])
def list_projects(memory: MemoryDep) -> Response:
    """List the projects, the most recently active first."""
    return json_response(memory.projects.all())


@router.get("/project", response_model=ProjectDetails)
def show_project(memory: MemoryDep, scope: str) -> Response:
    """Return a project's rules, decisions, history and conversations, and the facts shared with it."""
    return json_response(memory.projects.show(scope))


@router.get("/project/brief", response_model=FactBrief)
def project_brief(memory: MemoryDep, scope: str, tokens: int = 400) -> Response:
    """Return the brief that the project's next conversation starts with."""
    return json_response(memory.projects.brief(scope, tokens))


@router.post("/project/entries", response_model=Verdict)
def add_entry(memory: MemoryDep, body: AddEntryBody) -> Response:
    """State a rule or a decision."""
    return json_response(memory.projects.add(body.scope, body.text, body.kind))


@router.patch("/project/entries/{id}", response_model=Verdict)
def edit_entry(memory: MemoryDep, id: str, body: EditEntryBody) -> Response:
    """Reword a rule or a decision, or turn one into the other."""
    return json_response(memory.projects.edit(id, body.text, body.kind))


@router.put("/project/capture", response_model=ProjectSummary)
def set_project_capture(memory: MemoryDep, body: ProjectCaptureBody) -> Response:
    """Start or stop storing the project's conversations."""
    return json_response(memory.projects.set_capturing(body.scope, body.on))
