"""Tasks, their approvals and their log."""

import queue
import threading
from contextlib import suppress

from fastapi import APIRouter, Response

from stilltrue.errors import NotFoundError
from stilltrue.results import tasks as task_results
from stilltrue.results.answers import ModelCallEvent
from stilltrue.results.tasks import ApprovalRequest, ApprovalResponse, Task, TaskSummary
from stilltrue.server.context import MemoryDep, NonDemoStateDep, PendingApproval, StateDep
from stilltrue.server.event_streams import EmitEvent, EventStreamResponse
from stilltrue.server.openapi import stream_route, trace_events
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody, require_absolute_location

router = APIRouter(tags=["Tasks"])
_TASK_EVENTS = trace_events(task_results) | {"call": ModelCallEvent, "approval": ApprovalRequest}


class RunTaskBody(StrictBody):
    task: str
    chat: str | None = None
    workspace: str | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    orchestra: bool = False
    attended: bool = False


class UndoTaskBody(StrictBody):
    path: str | None = None


class ApprovalBody(StrictBody):
    answer: ApprovalResponse


@router.post("/do", **stream_route("TaskStream", **_TASK_EVENTS, task=Task))
async def do(context: NonDemoStateDep, given: RunTaskBody) -> Response:
    """Stream a task's events, and then `task` or `error`. Hanging up stops it.

    With `attended`, it sends an `approval` event where it would ask, and waits for that to be answered.
    """
    stop = threading.Event()

    def doing(tell: EmitEvent) -> Task:
        def approve(approval: ApprovalRequest) -> ApprovalResponse:
            answers = queue.Queue[ApprovalResponse]()
            context.approvals[approval.id] = PendingApproval(answers, stop)
            try:
                tell("approval", approval)
                while not stop.is_set():
                    with suppress(queue.Empty):
                        return answers.get(timeout=0.1)
                return "no"
            finally:
                context.approvals.pop(approval.id, None)

        is_known = given.workspace is None and any(task.chat == given.chat for task in context.memory.tasks.all(10_000))
        if not is_known:
            require_absolute_location(given.workspace or "", "~/notes, as the workspace")
        return context.memory.do(
            **given.model_dump(exclude={"attended"}),
            approve=approve if given.attended else None,
            on_event=lambda event: tell(event.type, event),
            stop=stop,
        )

    return EventStreamResponse(doing, "task", context.closing, ended=stop)


@router.post("/approvals/{id}", response_model=ApprovalBody)
def answer_approval(context: StateDep, id: str, given: ApprovalBody) -> ApprovalBody:
    if (question := context.approvals.pop(id, None)) is None or question.stop.is_set():
        raise NotFoundError("That question is no longer open.")
    question.answers.put(given.answer)
    return given


@router.get("/tasks", response_model=list[TaskSummary])
def tasks(memory: MemoryDep, limit: int = 50) -> Response:
    return json_response(memory.tasks.all(limit))


@router.get("/tasks/{id}", response_model=Task)
def task(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.tasks.show(id))


@router.post("/tasks/{id}/undo", response_model=Task)
def undo_task(memory: MemoryDep, id: str, given: UndoTaskBody | None = None) -> Response:
    """Put back the files that its file tools changed, or one of them."""
    return json_response(memory.tasks.undo(id, given.path if given else None))


@router.post("/tasks/{id}/revoke", response_model=Task)
def revoke(memory: MemoryDep, id: str) -> Response:
    """Take back every rule and grant of its chat."""
    return json_response(memory.tasks.revoke(id))
