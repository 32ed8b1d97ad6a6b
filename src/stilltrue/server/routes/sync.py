"""Sync."""

from functools import partial

from fastapi import APIRouter, Response

from stilltrue.errors import NewRemoteError
from stilltrue.results.sync import Synced, SyncStatus
from stilltrue.server.context import Opened, Own
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body, check_whole

router = APIRouter(tags=["Sync"])


class Sync(Body):
    remote: str | None = None
    passphrase: str | None = None
    token: str | None = None
    repair: bool = False
    create: bool | None = None


class Passphrase(Body):
    passphrase: str


@router.get("/sync", response_model=SyncStatus | None)
def sync_status(memory: Opened) -> Response:
    """`null` unless sync is set up."""
    return reply(memory.syncing.status())


@router.post("/sync", response_model=Synced)
def sync(context: Own, given: Sync) -> Response:
    """Sync now. The remote, its passphrase and a relay's token are given once.

    Where there is no remote, `create` says whether to start one, and a refusal is a 404. If it is left out, a
    device's first remote is started unless its address looks mistyped.
    """
    if given.remote is not None:
        check_whole(given.remote, "~/Dropbox/stilltrue, or s3://BUCKET or a relay's https://HOST")
    sync_now = partial(context.memory.sync, token=given.token, repair=given.repair, create=given.create)
    try:
        return reply(sync_now(given.remote, given.passphrase))
    except NewRemoteError as error:
        return reply({"error": str(error), "problem": error.problem}, 404)


@router.put("/sync/passphrase", response_model=SyncStatus)
def change_sync_passphrase(memory: Opened, given: Passphrase) -> Response:
    memory.syncing.change_passphrase(given.passphrase)
    return reply(memory.syncing.status())


@router.delete("/sync", response_model=None)
def stop_sync(memory: Opened) -> Response:
    """Nothing is deleted, here or on the remote."""
    memory.syncing.stop()
    return reply(None)
