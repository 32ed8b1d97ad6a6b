"""Adding and watching. Embedding is left to the background."""

import io
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from stilltrue.clock import localize
from stilltrue.errors import UsageError
from stilltrue.ingest.importer import Upload
from stilltrue.results.ingest import AddReport, Watch, WatchCheckResult
from stilltrue.results.progress import Progress
from stilltrue.server.context import MemoryDep, ServerState, StateDep
from stilltrue.server.event_streams import EmitEvent, EventStreamResponse
from stilltrue.server.openapi import stream_route
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody, require_absolute_location

router = APIRouter(tags=["Sources"])
_SOURCES = "~/Documents/notes, or a URL that starts with https://"
_IMPORT_STREAM = stream_route("ImportStream", progress=Progress, report=AddReport)
_BYTES = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}


class ImportOptionsBody(StrictBody):
    learn: bool = False
    me: tuple[str, ...] = ()
    date_order: str | None = None


class AddSourceBody(ImportOptionsBody):
    source: str | list[dict[str, Any]]
    again: bool = False


class FileUploadQuery(ImportOptionsBody):
    name: str
    changed: datetime | None = None
    again: bool = False


class ReplaceFileBody(StrictBody):
    old: str
    new: str


class AddWatchBody(ImportOptionsBody):
    source: str
    every: str | None = None
    subject: str | None = None
    attribute: str | None = None
    kind: str | None = None
    select: str | None = None
    line: str | None = None


@router.post("/add", **_IMPORT_STREAM)
async def add(context: StateDep, what: AddSourceBody) -> Response:
    """Add a whole path, a URL or records. It streams `progress`, and then `report` or `error`."""
    if isinstance(what.source, str):
        require_absolute_location(what.source, _SOURCES)
    return _stream_import(context, partial(context.memory.add, **what.model_dump()))


@router.post("/files", **_IMPORT_STREAM, openapi_extra=_BYTES)
async def add_file(context: StateDep, request: Request, file: Annotated[FileUploadQuery, Query()]) -> Response:
    """Add the body as a file of that name. It streams as `/add` does."""
    held = io.BytesIO()  # A temporary file would leave the text unencrypted on the disk.
    async for piece in request.stream():
        held.write(piece)
    held.seek(0)
    if file.changed and not 1970 <= file.changed.year < 9000:
        raise UsageError("`changed` is the time of the file's last change, from 1970 on.")
    upload = Upload(file.name, held, file.changed and localize(file.changed, context.clock.zone))
    return _stream_import(context, partial(context.memory.add, upload, **file.model_dump(exclude={"name", "changed"})))


@router.post("/replace", response_model=int)
def replace(memory: MemoryDep, what: ReplaceFileBody) -> Response:
    """Let the older of a report's `unclear` files go. Returns how many chunks went."""
    return json_response(memory.replace(what.old, what.new))


@router.get("/watches", response_model=list[Watch])
def watches(memory: MemoryDep) -> Response:
    return json_response(memory.watches())


@router.post("/watches", **stream_route("WatchStream", progress=Progress, report=WatchCheckResult))
async def watch(context: StateDep, what: AddWatchBody) -> Response:
    """Add a path or a URL, and keep it current. It streams as `/add` does."""
    require_absolute_location(what.source, _SOURCES)
    return _stream_import(context, partial(context.memory.watch, **what.model_dump()))


@router.delete("/watches/{id}", response_model=list[Watch])
def unwatch(memory: MemoryDep, id: str) -> Response:
    """What it brought in stays."""
    return json_response(memory.unwatch(id))


def _stream_import(context: ServerState, read: Callable[..., object]) -> EventStreamResponse:
    def reading(tell: EmitEvent) -> object:
        return read(embed=False, progress=partial(tell, "progress"))

    return EventStreamResponse(reading, "report", context.closing, outlives_client=True)
