"""Routes that run tasks, answer their approval requests and read their logs."""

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
async def do(state: NonDemoStateDep, body: RunTaskBody) -> Response:
    """Stream a task's events, and then `task` or `error`. Disconnecting stops the task.

    With `attended`, a call that needs permission sends an `approval` event, and waits for the answer.
    """
    stop = threading.Event()

    def run_task(emit: EmitEvent) -> Task:
        def approve(approval: ApprovalRequest) -> ApprovalResponse:
            answers = queue.Queue[ApprovalResponse]()
            state.approvals[approval.id] = PendingApproval(answers, stop)
            try:
                emit("approval", approval)
                while not stop.is_set():
                    with suppress(queue.Empty):
                        return answers.get(timeout=0.1)
                return "no"
            finally:
                state.approvals.pop(approval.id, None)

        has_workspace = body.workspace is None and any(
            task.chat == body.chat for task in state.memory.tasks.all(10_000)
        )
        if not has_workspace:
            require_absolute_location(body.workspace or "", "~/notes, as the workspace")
        return state.memory.do(
            **body.model_dump(exclude={"attended"}),
            approve=approve if body.attended else None,
            on_event=lambda event: emit(event.type, event),
            stop=stop,
        )

    return EventStreamResponse(run_task, "task", state.closing, ended=stop)


@router.post("/approvals/{id}", response_model=ApprovalBody)
def answer_approval(state: StateDep, id: str, body: ApprovalBody) -> ApprovalBody:
    if (pending := state.approvals.pop(id, None)) is None or pending.stop.is_set():
        raise NotFoundError("That question is no longer open.")
    pending.answers.put(body.answer)
    return body


@router.get("/tasks", response_model=list[TaskSummary])
def tasks(memory: MemoryDep, limit: int = 50) -> Response:
    return json_response(memory.tasks.all(limit))


@router.get("/tasks/{id}", response_model=Task)
def task(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.tasks.show(id))


@router.post("/tasks/{id}/undo", response_model=Task)
def undo_task(memory: MemoryDep, id: str, body: UndoTaskBody | None = None) -> Response:
    """Put back the files that the task's file tools changed, or one of them."""
    return json_response(memory.tasks.undo(id, body.path if body else None))


@router.post("/tasks/{id}/revoke", response_model=Task)
def revoke(memory: MemoryDep, id: str) -> Response:
    """Remove every rule and grant of the task's chat."""
    return json_response(memory.tasks.revoke(id))
