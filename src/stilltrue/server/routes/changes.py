"""What has changed."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from stilltrue.results.changes import ChangeScanStatus, ValueChange
from stilltrue.server.context import MemoryDep
from stilltrue.server.responses import json_response

router = APIRouter(tags=["Changes"])

ScanSecondsQuery = Annotated[float, Query(ge=0, le=60)]


@router.get("/changes", response_model=list[ValueChange])
def changes(
    memory: MemoryDep,
    since: str | None = None,
    until: str | None = None,
    dismissed: bool = False,
    seconds: ScanSecondsQuery = 20,
) -> Response:
    """The newest first. New text is looked through for up to `seconds` first."""
    return json_response(memory.changes(since, until, dismissed=dismissed, seconds=seconds))


@router.post("/changes/find", response_model=ChangeScanStatus)
def find(memory: MemoryDep, seconds: ScanSecondsQuery = 2) -> Response:
    """Look through new text for about that long, and say how much still waits."""
    return json_response(memory.find_changes(seconds))


@router.post("/changes/{id}/accept", response_model=ValueChange)
def accept(memory: MemoryDep, id: str) -> Response:
    """Make it a fact."""
    return json_response(memory.accept_change(id))


@router.post("/changes/{id}/dismiss", response_model=ValueChange)
def dismiss(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.dismiss_change(id))
