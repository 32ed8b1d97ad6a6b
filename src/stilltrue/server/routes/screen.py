"""Routes that control the screen recorder, and read its frames and screen time."""

from fastapi import APIRouter, Response

from stilltrue.results.screen import ExclusionKind, Frame, FrameDetails, RecordingStatus, ScreenTime
from stilltrue.server.context import MemoryDep, NonDemoStateDep
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody

router = APIRouter(prefix="/screen", tags=["Screen"])


class PauseRecordingBody(StrictBody):
    duration: str | None = None


class ExclusionBody(StrictBody):
    kind: ExclusionKind
    pattern: str
    remove: bool = False


@router.get("", response_model=RecordingStatus)
def recording(memory: MemoryDep) -> Response:
    return json_response(memory.screen.status())


@router.post("/start", response_model=RecordingStatus)
def start_recording(state: NonDemoStateDep) -> Response:
    """Turn recording on. The choice is stored, and survives a restart."""
    return json_response(state.memory.screen.start())


@router.post("/stop", response_model=RecordingStatus)
def stop_recording(state: NonDemoStateDep) -> Response:
    return json_response(state.memory.screen.stop())


@router.post("/pause", response_model=RecordingStatus)
def pause_recording(state: NonDemoStateDep, body: PauseRecordingBody | None = None) -> Response:
    """Pause for a `duration` such as 15m, or until `resume`."""
    return json_response(state.memory.screen.pause(body.duration if body else None))


@router.post("/resume", response_model=RecordingStatus)
def resume_recording(state: NonDemoStateDep) -> Response:
    return json_response(state.memory.screen.resume())


@router.post("/exclusions", response_model=RecordingStatus)
def exclude(memory: MemoryDep, rule: ExclusionBody) -> Response:
    return json_response(memory.screen.exclude(rule.kind, rule.pattern, remove=rule.remove))


@router.get("/frames", response_model=list[Frame])
def frames(memory: MemoryDep, since: str | None = None, until: str | None = None) -> Response:
    """List the frames in order of time. The default period is today."""
    return json_response(memory.screen.frames(since, until))


@router.get("/frames/{id}", response_model=FrameDetails)
def frame(memory: MemoryDep, id: str, words: str | None = None) -> Response:
    """Return a frame, or the frame that best shows a chunk, with boxes around the matching words."""
    return json_response(memory.screen.frame(id, words))


@router.get("/frames/{id}/picture", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def picture(memory: MemoryDep, id: str) -> Response:
    return Response(memory.screen.picture(id), media_type="image/png")


@router.get("/time", response_model=ScreenTime)
def screen_time(memory: MemoryDep, since: str | None = None, until: str | None = None) -> Response:
    """Return how long each app and window had the focus. The default period is today."""
    return json_response(memory.screen.time(since, until))
