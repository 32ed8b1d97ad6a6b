"""What has changed."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from stilltrue.results.changes import Change, ChangeSearch
from stilltrue.server.context import Opened
from stilltrue.server.responses import reply

router = APIRouter(tags=["Changes"])

Seconds = Annotated[float, Query(ge=0, le=60)]


@router.get("/changes", response_model=list[Change])
def changes(
    memory: Opened, since: str | None = None, until: str | None = None, dismissed: bool = False, seconds: Seconds = 20
) -> Response:
    """The newest first. New text is looked through for up to `seconds` first."""
    return reply(memory.changes(since, until, dismissed=dismissed, seconds=seconds))


@router.post("/changes/find", response_model=ChangeSearch)
def find(memory: Opened, seconds: Seconds = 2) -> Response:
    """Look through new text for about that long, and say how much still waits."""
    return reply(memory.find_changes(seconds))


@router.post("/changes/{id}/accept", response_model=Change)
def accept(memory: Opened, id: str) -> Response:
    """Make it a fact."""
    return reply(memory.accept_change(id))


@router.post("/changes/{id}/dismiss", response_model=Change)
def dismiss(memory: Opened, id: str) -> Response:
    return reply(memory.dismiss_change(id))
