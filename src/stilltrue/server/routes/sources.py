"""Routes that add and watch sources. Embedding is left to the background."""

import io
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from stilltrue.clock import localize
from stilltrue.errors import UsageError
from stilltrue.ingest.folder_files import select_dropped_files
from stilltrue.ingest.importer import Upload
from stilltrue.results.ingest import AddReport, FolderSelection, Watch, WatchCheckResult
from stilltrue.results.progress import Progress
from stilltrue.server.context import MemoryDep, ServerState, StateDep
from stilltrue.server.event_streams import EmitEvent, EventStreamResponse
from stilltrue.server.openapi import stream_route
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody, require_absolute_location

router = APIRouter(tags=["Sources"])
_SOURCE_EXAMPLE = "~/Documents/notes, or a URL that starts with https://"
_IMPORT_STREAM = stream_route("ImportStream", progress=Progress, report=AddReport)
_BINARY_BODY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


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
    in_folder: bool = False
    again: bool = False


class FolderListingBody(StrictBody):
    paths: list[str]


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
async def add(state: StateDep, body: AddSourceBody) -> Response:
    """Add a whole path, a URL or records. It streams `progress`, and then `report` or `error`."""
    if isinstance(body.source, str):
        require_absolute_location(body.source, _SOURCE_EXAMPLE)
    return _stream_import(state, partial(state.memory.add, **body.model_dump()))


@router.post("/files", **_IMPORT_STREAM, openapi_extra={"requestBody": _BINARY_BODY})
async def add_file(state: StateDep, request: Request, file: Annotated[FileUploadQuery, Query()]) -> Response:
    """Add the body as a file of that name. It streams as `/add` does."""
    content = io.BytesIO()  # A temporary file would leave the text unencrypted on the disk.
    async for block in request.stream():
        content.write(block)
    content.seek(0)
    if file.changed and not 1970 <= file.changed.year < 9000:
        raise UsageError("`changed` is the time of the file's last change, from 1970 on.")
    upload = Upload(file.name, content, file.changed and localize(file.changed, state.clock.zone), file.in_folder)
    options = file.model_dump(exclude={"name", "changed", "in_folder"})
    return _stream_import(state, partial(state.memory.add, upload, **options))


@router.post("/folder", response_model=FolderSelection)
def select_folder_files(memory: MemoryDep, body: FolderListingBody) -> Response:
    """Say which files of a folder to send to `/files`, given their paths. Nothing is stored."""
    return json_response(select_dropped_files(body.paths, memory.config))


@router.post("/replace", response_model=int)
def replace_file_version(memory: MemoryDep, body: ReplaceFileBody) -> Response:
    """Remove the older file of a report's `unclear` pair, and return how many chunks were removed."""
    return json_response(memory.replace(body.old, body.new))


@router.get("/watches", response_model=list[Watch])
def watches(memory: MemoryDep) -> Response:
    return json_response(memory.watches())


@router.post("/watches", **stream_route("WatchStream", progress=Progress, report=WatchCheckResult))
async def watch(state: StateDep, body: AddWatchBody) -> Response:
    """Add a path or a URL, and keep it current. It streams as `/add` does."""
    require_absolute_location(body.source, _SOURCE_EXAMPLE)
    return _stream_import(state, partial(state.memory.watch, **body.model_dump()))


@router.delete("/watches/{id}", response_model=list[Watch])
def unwatch(memory: MemoryDep, id: str) -> Response:
    """Stop watching. The text that the watch added stays."""
    return json_response(memory.unwatch(id))


def _stream_import(state: ServerState, read: Callable[..., object]) -> EventStreamResponse:
    def run_import(emit: EmitEvent) -> object:
        return read(embed=False, progress=partial(emit, "progress"))

    return EventStreamResponse(run_import, "report", state.closing, outlives_client=True)
