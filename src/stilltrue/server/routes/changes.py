"""Routes that list, find and review changes."""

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
    """Scan new text for up to `seconds`, and then list the changes, newest first."""
    return json_response(memory.changes(since, until, dismissed=dismissed, seconds=seconds))


@router.post("/changes/find", response_model=ChangeScanStatus)
def find(memory: MemoryDep, seconds: ScanSecondsQuery = 2) -> Response:
    """Scan new text for about `seconds`, and return how much is left to scan."""
    return json_response(memory.find_changes(seconds))


@router.post("/changes/{id}/accept", response_model=ValueChange)
def accept(memory: MemoryDep, id: str) -> Response:
    """Make the change a fact."""
    return json_response(memory.accept_change(id))


@router.post("/changes/{id}/dismiss", response_model=ValueChange)
def dismiss(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.dismiss_change(id))
