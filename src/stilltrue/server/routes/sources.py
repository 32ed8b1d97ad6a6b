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
from stilltrue.results.adding import AddReport, Checked, Watch
from stilltrue.server.context import Current, Opened, ServerState
from stilltrue.server.event_streams import Events, Tell
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body, check_whole

router = APIRouter(tags=["Sources"])
_SOURCES = "~/Documents/notes, or a URL that starts with https://"
_REPORTS: dict[str, Any] = {"response_class": Events, "status_code": 200, "responses": {200: {"model": AddReport}}}
_BYTES = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}


class Reading(Body):
    learn: bool = False
    me: tuple[str, ...] = ()
    date_order: str | None = None


class Adding(Reading):
    source: str | list[dict[str, Any]]
    again: bool = False


class File(Reading):
    name: str
    changed: datetime | None = None
    again: bool = False


class Replacing(Body):
    old: str
    new: str


class Watching(Reading):
    source: str
    every: str | None = None
    subject: str | None = None
    attribute: str | None = None
    kind: str | None = None
    select: str | None = None
    line: str | None = None


@router.post("/add", **_REPORTS)
async def add(context: Current, what: Adding) -> Response:
    """Add a whole path, a URL or records. It streams `progress`, and then `report` or `error`."""
    if isinstance(what.source, str):
        check_whole(what.source, _SOURCES)
    return _reading(context, partial(context.memory.add, **what.model_dump()))


@router.post("/files", **_REPORTS, openapi_extra=_BYTES)
async def add_file(context: Current, request: Request, file: Annotated[File, Query()]) -> Response:
    """Add the body as a file of that name. It streams as `/add` does."""
    held = io.BytesIO()  # A temporary file would leave the text unencrypted on the disk.
    async for piece in request.stream():
        held.write(piece)
    held.seek(0)
    if file.changed and not 1970 <= file.changed.year < 9000:
        raise UsageError("`changed` is the time of the file's last change, from 1970 on.")
    upload = Upload(file.name, held, file.changed and localize(file.changed, context.clock.zone))
    return _reading(context, partial(context.memory.add, upload, **file.model_dump(exclude={"name", "changed"})))


@router.post("/replace", response_model=int)
def replace(memory: Opened, what: Replacing) -> Response:
    """Let the older of a report's `unclear` files go. Returns how many chunks went."""
    return reply(memory.replace(what.old, what.new))


@router.get("/watches", response_model=list[Watch])
def watches(memory: Opened) -> Response:
    return reply(memory.watches())


@router.post("/watches", response_class=Events, status_code=200, responses={200: {"model": Checked}})
async def watch(context: Current, what: Watching) -> Response:
    """Add a path or a URL, and keep it current. It streams as `/add` does."""
    check_whole(what.source, _SOURCES)
    return _reading(context, partial(context.memory.watch, **what.model_dump()))


@router.delete("/watches/{id}", response_model=list[Watch])
def unwatch(memory: Opened, id: str) -> Response:
    """What it brought in stays."""
    return reply(memory.unwatch(id))


def _reading(context: ServerState, read: Callable[..., object]) -> Events:
    def reading(tell: Tell) -> object:
        return read(embed=False, progress=partial(tell, "progress"))

    return Events(reading, "report", context.closing, outlives_client=True)
