"""The recorder's switches, and its frames and times."""

from fastapi import APIRouter, Response

from stilltrue.results.screen import ExclusionKind, Frame, OpenedFrame, Recording, ScreenTime
from stilltrue.server.context import Opened, Own
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body

router = APIRouter(prefix="/screen", tags=["Screen"])


class Pause(Body):
    duration: str | None = None


class Rule(Body):
    kind: ExclusionKind
    pattern: str
    remove: bool = False


@router.get("", response_model=Recording)
def recording(memory: Opened) -> Response:
    return reply(memory.screen.status())


@router.post("/start", response_model=Recording)
def start_recording(context: Own) -> Response:
    """The choice is stored, and outlasts a restart."""
    return reply(context.memory.screen.start())


@router.post("/stop", response_model=Recording)
def stop_recording(context: Own) -> Response:
    return reply(context.memory.screen.stop())


@router.post("/pause", response_model=Recording)
def pause_recording(context: Own, given: Pause | None = None) -> Response:
    """For a `duration` such as 15m, or until `resume`."""
    return reply(context.memory.screen.pause(given.duration if given else None))


@router.post("/resume", response_model=Recording)
def resume_recording(context: Own) -> Response:
    return reply(context.memory.screen.resume())


@router.post("/exclusions", response_model=Recording)
def exclude(memory: Opened, rule: Rule) -> Response:
    return reply(memory.screen.exclude(rule.kind, rule.pattern, remove=rule.remove))


@router.get("/frames", response_model=list[Frame])
def frames(memory: Opened, since: str | None = None, until: str | None = None) -> Response:
    """In order of time. With no period, today's."""
    return reply(memory.screen.frames(since, until))


@router.get("/frames/{id}", response_model=OpenedFrame)
def frame(memory: Opened, id: str, words: str | None = None) -> Response:
    """A frame, or the one that best shows a chunk, with boxes around the matching words."""
    return reply(memory.screen.frame(id, words))


@router.get("/frames/{id}/picture", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def picture(memory: Opened, id: str) -> Response:
    return Response(memory.screen.picture(id), media_type="image/png")


@router.get("/time", response_model=ScreenTime)
def screen_time(memory: Opened, since: str | None = None, until: str | None = None) -> Response:
    """How long each app and window had the focus. With no period, today's."""
    return reply(memory.screen.time(since, until))
