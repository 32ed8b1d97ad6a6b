"""Routes that state, list, correct and erase facts."""

from typing import Literal

from fastapi import APIRouter, Response

from stilltrue.results.erasures import ErasureReport
from stilltrue.results.facts import Fact, FactBrief, FactHistory, UndoReport, Verdict
from stilltrue.server.context import MemoryDep
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody

router = APIRouter(tags=["Facts"])


class RememberBody(StrictBody):
    text: str
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    kind: str | None = None
    many: bool = False
    source: str = "user"
    confidence: float = 1.0
    time: str | None = None
    replaces: str | None = None


class UndoFactBody(StrictBody):
    keep_both: bool = False


class MarkBody(StrictBody):
    on: bool = True


class ForgetBody(StrictBody):
    ids: tuple[str, ...] = ()
    matching: str | None = None
    partial: bool = False
    since: str | None = None
    until: str | None = None
    app: str | None = None
    source: str | None = None
    only: tuple[str, ...] | None = None
    keep: tuple[str, ...] = ()
    retract: bool = False
    dry_run: bool = False


class UnblockTextBody(StrictBody):
    text: str


@router.get("/facts", response_model=list[Fact])
def facts(
    memory: MemoryDep,
    q: str | None = None,
    subject: str | None = None,
    as_of: str | None = None,
    retired: bool = False,
    expiring: float | None = None,
    limit: int | None = None,
) -> Response:
    """List the facts that hold now, or held at `as_of`. With `expiring`, only those going stale in that many days."""
    return json_response(memory.facts(q, subject, as_of, retired, expiring=expiring, limit=limit))


@router.post("/facts", response_model=list[Verdict])
def remember(memory: MemoryDep, body: RememberBody) -> Response:
    """State something, as the user."""
    return json_response(memory.remember(**body.model_dump()))


@router.get("/facts/{id}", response_model=FactHistory)
def why(memory: MemoryDep, id: str) -> Response:
    """Return a fact's history: what replaced what, when, from which source and by which rule."""
    return json_response(memory.why(id))


@router.post("/facts/{id}/confirm", response_model=Verdict)
def confirm(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.confirm(id))


@router.post("/facts/{id}/retract", response_model=Verdict)
def retract(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.retract(id))


@router.post("/facts/{id}/undo", response_model=UndoReport)
def undo(memory: MemoryDep, id: str, body: UndoFactBody | None = None) -> Response:
    """Undo a statement, given the id of its fact or its observation."""
    return json_response(memory.undo(id, keep_both=bool(body and body.keep_both)))


@router.post("/facts/{id}/pin", response_model=Fact)
def pin(memory: MemoryDep, id: str, body: MarkBody | None = None) -> Response:
    """Put a fact first in its project's brief, or with `on` false, unpin it."""
    return json_response(memory.pin(id, on=body is None or body.on))


@router.post("/facts/{id}/share", response_model=Fact)
def share(memory: MemoryDep, id: str, body: MarkBody | None = None) -> Response:
    """Give a fact to the assistants of every project, or with `on` false, stop."""
    return json_response(memory.share(id, on=body is None or body.on))


@router.get("/brief", response_model=FactBrief)
def brief(memory: MemoryDep, tokens: int = 400) -> Response:
    """Return the facts that matter most, within about that many tokens."""
    return json_response(memory.brief(tokens))


@router.post("/forget", response_model=ErasureReport)
def forget(memory: MemoryDep, body: ForgetBody) -> Response:
    """Erase for good. With `dry_run`, only list what would be erased."""
    return json_response(memory.forget(*body.ids, **body.model_dump(exclude={"ids"})))


@router.post("/forget/lift", response_model=dict[Literal["lifted"], bool])
def lift_blocked_text(memory: MemoryDep, body: UnblockTextBody) -> Response:
    """Allow a forgotten phrase in later imports."""
    memory.lift(body.text)
    return json_response({"lifted": True})
