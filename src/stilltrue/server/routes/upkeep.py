"""Status, settings, models, the lock and the logs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response

from stilltrue.results.answers import ModelList
from stilltrue.results.logs import Read, Request
from stilltrue.results.upkeep import Check, LockOffer, ProviderKey, Status
from stilltrue.server.context import Current, Opened, Own
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body

router = APIRouter(tags=["Upkeep"])
Limit = Annotated[int, Query(ge=1, le=10_000)]


@dataclass(frozen=True)
class Revision:
    revision: int
    now: datetime
    is_example: bool


class Value(Body):
    value: str | None


class Lock(Body):
    passphrase: str | None = None
    keychain: bool = False
    recovery_key: str | None = None
    current: str | None = None


class Unlock(Body):
    current: str | None = None


class ApiKey(Body):
    key: str


@router.get("/status", response_model=Status)
def status(memory: Opened) -> Response:
    return reply(memory.status())


@router.get("/revision", response_model=Revision)
def revision(context: Current) -> Response:
    """It is cheap, and grows whenever any process changes a chunk, a fact or a chat."""
    return reply(Revision(context.memory.revision(), context.clock.now(), context.is_example))


@router.get("/config", response_model=dict[str, str])
def settings(memory: Opened) -> Response:
    return reply(memory.config.list())


@router.put("/config/{name}", response_model=str)
def set_setting(memory: Opened, name: str, given: Value) -> Response:
    """`null` goes back to the default. Returns what now holds."""
    return reply(memory.config.set(name, given.value))


@router.get("/models", response_model=ModelList)
def models(memory: Opened) -> Response:
    """This asks the chosen provider what it offers."""
    return reply(memory.models())


@router.post("/models/check", response_model=Check)
def check_model(memory: Opened) -> Response:
    return reply(memory.check_model())


@router.get("/keys", response_model=list[ProviderKey])
def provider_keys(memory: Opened) -> Response:
    """Where each provider's key comes from. The keys themselves are never given."""
    return reply(memory.provider_keys.list())


@router.put("/keys/{provider}", response_model=ProviderKey)
def set_provider_key(context: Own, provider: str, given: ApiKey) -> Response:
    """Keep it in the system's keychain."""
    return reply(context.memory.provider_keys.set(provider, given.key))


@router.delete("/keys/{provider}", response_model=ProviderKey)
def remove_provider_key(context: Own, provider: str) -> Response:
    return reply(context.memory.provider_keys.remove(provider))


@router.post("/lock", response_model=Status)
def lock(context: Own, how: Lock) -> Response:
    """Keep the key under a passphrase, or in the system's keychain.

    `current` is the passphrase or the recovery key of the lock that holds now. For the keychain, a recovery key is
    made and returned unless one is given.
    """
    context.memory.locking.verify(how.current)
    return reply(context.memory.lock(how.passphrase, keychain=how.keychain, recovery_key=how.recovery_key))


@router.delete("/lock", response_model=Status)
def unlock(memory: Opened, given: Unlock | None = None) -> Response:
    """Keep the key in a plain file again. `current` is the lock's passphrase or recovery key."""
    memory.locking._verify_removal(given.current if given else None)
    return reply(memory.unlock())


@router.get("/lock/offer", response_model=LockOffer)
def lock_offer(memory: Opened) -> Response:
    """The lock to propose to the user, if any. It changes nothing."""
    return reply(memory.locking.offer())


@router.delete("/lock/offer", response_model=None)
def decline_lock_offer(memory: Opened) -> Response:
    memory.locking.decline()
    return reply(None)


@router.get("/lock/recovery-key", response_model=str)
def new_recovery_key(memory: Opened) -> Response:
    """A new one to show to the user. It opens nothing until it is posted to `/lock`."""
    return reply(memory.locking.new_recovery_key())


@router.get("/outbound", response_model=list[Request])
def outbound(memory: Opened, limit: Limit = 200) -> Response:
    """The latest requests that left this machine, oldest first."""
    return reply(memory.outbound()[-limit:])


@router.get("/reads", response_model=list[Read])
def reads(memory: Opened, limit: Limit = 200) -> Response:
    """What assistants have read, newest first."""
    return reply(memory.reads(limit))
