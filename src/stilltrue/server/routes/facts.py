"""Stating, listing, correcting and erasing."""

from fastapi import APIRouter, Response

from stilltrue.results.erasures import Erasure
from stilltrue.results.facts import Brief, Fact, Trail, Undone, Verdict
from stilltrue.server.context import Opened
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body

router = APIRouter(tags=["Facts"])


class Statement(Body):
    text: str
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    kind: str | None = None
    many: bool = False
    source: str = "user"
    confidence: float = 1.0
    time: str | None = None
    replaces: str | None = None


class Undoing(Body):
    keep_both: bool = False


class Forgetting(Body):
    ids: tuple[str, ...] = ()
    matching: str | None = None
    partial: bool = False
    since: str | None = None
    until: str | None = None
    app: str | None = None
    source: str | None = None
    only: tuple[str, ...] | None = None
    keep: tuple[str, ...] = ()
    retract: bool = False
    dry_run: bool = False


class Lifting(Body):
    text: str


@router.get("/facts", response_model=list[Fact])
def facts(
    memory: Opened,
    q: str | None = None,
    subject: str | None = None,
    as_of: str | None = None,
    retired: bool = False,
    expiring: float | None = None,
    limit: int | None = None,
) -> Response:
    """What holds now, or held at `as_of`. With `expiring`, only what goes stale within that many days."""
    return reply(memory.facts(q, subject, as_of, retired, expiring=expiring, limit=limit))


@router.post("/facts", response_model=list[Verdict])
def remember(memory: Opened, said: Statement) -> Response:
    """State something, as the user."""
    return reply(memory.remember(**said.model_dump()))


@router.get("/facts/{id}", response_model=Trail)
def why(memory: Opened, id: str) -> Response:
    """What replaced what, when, on whose word and by which rule."""
    return reply(memory.why(id))


@router.post("/facts/{id}/confirm", response_model=Verdict)
def confirm(memory: Opened, id: str) -> Response:
    return reply(memory.confirm(id))


@router.post("/facts/{id}/retract", response_model=Verdict)
def retract(memory: Opened, id: str) -> Response:
    return reply(memory.retract(id))


@router.post("/facts/{id}/undo", response_model=Undone)
def undo(memory: Opened, id: str, given: Undoing | None = None) -> Response:
    """`id` is a fact's or an observation's."""
    return reply(memory.undo(id, keep_both=bool(given and given.keep_both)))


@router.get("/brief", response_model=Brief)
def brief(memory: Opened, tokens: int = 400) -> Response:
    """The facts that matter most, within about that many tokens."""
    return reply(memory.brief(tokens))


@router.post("/forget", response_model=Erasure)
def forget(memory: Opened, what: Forgetting) -> Response:
    """Erase for good. With `dry_run`, only list what would go."""
    return reply(memory.forget(*what.ids, **what.model_dump(exclude={"ids"})))


@router.post("/forget/lift", response_model=None)
def lift(memory: Opened, what: Lifting) -> Response:
    """Let later imports have a phrase that was forgotten."""
    memory.lift(what.text)
    return reply({"lifted": True})
