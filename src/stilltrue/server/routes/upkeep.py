"""Routes for status, settings, models, the lock and the logs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response

from stilltrue.results.answers import ModelList
from stilltrue.results.logs import AssistantReadLogEntry, OutboundLogEntry
from stilltrue.results.upkeep import HealthCheck, LockOffer, MemoryStatus, ProviderKeyStatus
from stilltrue.server.context import MemoryDep, NonDemoStateDep, StateDep
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody

router = APIRouter(tags=["Upkeep"])
LimitQuery = Annotated[int, Query(ge=1, le=10_000)]


@dataclass(frozen=True)
class MemoryRevision:
    revision: int
    now: datetime
    is_example: bool


class SettingValueBody(StrictBody):
    value: str | None


class LockBody(StrictBody):
    passphrase: str | None = None
    keychain: bool = False
    recovery_key: str | None = None
    current: str | None = None


class UnlockBody(StrictBody):
    current: str | None = None


class ApiKeyBody(StrictBody):
    key: str


@router.get("/status", response_model=MemoryStatus)
def status(memory: MemoryDep) -> Response:
    return json_response(memory.status())


@router.get("/revision", response_model=MemoryRevision)
def revision(state: StateDep) -> Response:
    """Return a number that is cheap to poll, and grows whenever any process changes a chunk, a fact or a chat."""
    return json_response(MemoryRevision(state.memory.revision(), state.clock.now(), state.is_example))


@router.get("/config", response_model=dict[str, str])
def settings(memory: MemoryDep) -> Response:
    return json_response(memory.config.list())


@router.put("/config/{name}", response_model=str)
def set_setting(memory: MemoryDep, name: str, body: SettingValueBody) -> Response:
    """Set a setting, or with `null` restore its default, and return the new value."""
    return json_response(memory.config.set(name, body.value))


@router.get("/models", response_model=ModelList)
def models(memory: MemoryDep) -> Response:
    """List the models. This asks the chosen provider which models it offers."""
    return json_response(memory.models())


@router.post("/models/check", response_model=HealthCheck)
def check_model(memory: MemoryDep) -> Response:
    return json_response(memory.check_model())


@router.get("/keys", response_model=list[ProviderKeyStatus])
def provider_keys(memory: MemoryDep) -> Response:
    """List where each provider's key comes from. The keys themselves are never returned."""
    return json_response(memory.provider_keys.list())


@router.put("/keys/{provider}", response_model=ProviderKeyStatus)
def set_provider_key(state: NonDemoStateDep, provider: str, body: ApiKeyBody) -> Response:
    """Keep a provider's key in the system's keychain."""
    return json_response(state.memory.provider_keys.set(provider, body.key))


@router.delete("/keys/{provider}", response_model=ProviderKeyStatus)
def remove_provider_key(state: NonDemoStateDep, provider: str) -> Response:
    return json_response(state.memory.provider_keys.remove(provider))


@router.post("/lock", response_model=MemoryStatus)
def set_key_protection(state: NonDemoStateDep, body: LockBody) -> Response:
    """Keep the key under a passphrase, or in the system's keychain.

    `current` is the passphrase or the recovery key of the current lock. For the keychain, a recovery key is
    made and returned unless the body has one.
    """
    state.memory.locking.verify(body.current)
    return json_response(state.memory.lock(body.passphrase, keychain=body.keychain, recovery_key=body.recovery_key))


@router.delete("/lock", response_model=MemoryStatus)
def remove_key_protection(memory: MemoryDep, body: UnlockBody | None = None) -> Response:
    """Keep the key in a plain file again. `current` is the lock's passphrase or recovery key."""
    memory.locking._verify_removal(body.current if body else None)
    return json_response(memory.unlock())


@router.get("/lock/offer", response_model=LockOffer)
def lock_offer(memory: MemoryDep) -> Response:
    """Return the lock to propose to the user, if any. This changes nothing."""
    return json_response(memory.locking.offer())


@router.delete("/lock/offer", response_model=None)
def decline_lock_offer(memory: MemoryDep) -> Response:
    memory.locking.decline()
    return json_response(None)


@router.get("/lock/recovery-key", response_model=str)
def new_recovery_key(memory: MemoryDep) -> Response:
    """Return a new recovery key to show to the user. It opens nothing until it is posted to `/lock`."""
    return json_response(memory.locking.new_recovery_key())


@router.get("/outbound", response_model=list[OutboundLogEntry])
def outbound(memory: MemoryDep, limit: LimitQuery = 200) -> Response:
    """List the latest requests that left this machine, oldest first."""
    return json_response(memory.outbound()[-limit:])


@router.get("/reads", response_model=list[AssistantReadLogEntry])
def reads(memory: MemoryDep, limit: LimitQuery = 200) -> Response:
    """List what assistants have read, newest first."""
    return json_response(memory.reads(limit))
