"""Routes that set up, run and stop sync."""

from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, Response

from stilltrue.errors import RemoteNotInitializedError
from stilltrue.results.sync import SyncReport, SyncStatus
from stilltrue.server.context import MemoryDep, NonDemoStateDep
from stilltrue.server.responses import ErrorBody, json_response
from stilltrue.server.routes import StrictBody, require_absolute_location

router = APIRouter(tags=["Sync"])


@dataclass(frozen=True)
class NoRemoteBody(ErrorBody):
    problem: str


class SyncBody(StrictBody):
    remote: str | None = None
    passphrase: str | None = None
    token: str | None = None
    repair: bool = False
    create: bool | None = None


class SyncPassphraseBody(StrictBody):
    passphrase: str


@router.get("/sync", response_model=SyncStatus | None)
def sync_status(memory: MemoryDep) -> Response:
    """Return the status, or `null` unless sync is set up."""
    return json_response(memory.syncing.status())


@router.post("/sync", response_model=SyncReport, responses={404: {"model": NoRemoteBody}})
def sync(state: NonDemoStateDep, body: SyncBody) -> Response:
    """Sync now. The remote, its passphrase and a relay's token are needed once.

    Where there is no remote, `create` says whether to start one, and a refusal is a 404. If it is left out, a
    device's first remote is started unless its address looks mistyped.
    """
    if body.remote is not None:
        require_absolute_location(body.remote, "~/Dropbox/stilltrue, or s3://BUCKET or a relay's https://HOST")
    sync_now = partial(state.memory.sync, token=body.token, repair=body.repair, create=body.create)
    try:
        return json_response(sync_now(body.remote, body.passphrase))
    except RemoteNotInitializedError as error:
        return json_response(NoRemoteBody(str(error), error.code, error.parts, error.problem), 404)


@router.put("/sync/passphrase", response_model=SyncStatus)
def change_sync_passphrase(memory: MemoryDep, body: SyncPassphraseBody) -> Response:
    memory.syncing.change_passphrase(body.passphrase)
    return json_response(memory.syncing.status())


@router.delete("/sync", response_model=None)
def stop_sync(memory: MemoryDep) -> Response:
    """Stop syncing. Nothing is deleted, here or on the remote."""
    memory.syncing.stop()
    return json_response(None)
