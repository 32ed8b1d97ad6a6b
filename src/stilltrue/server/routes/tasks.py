"""Tasks, their approvals and their log."""

import queue
import threading
from contextlib import suppress

from fastapi import APIRouter, Response

from stilltrue.errors import MissingError
from stilltrue.results.tasks import Approval, Consent, Task, TaskLine
from stilltrue.server.context import Current, Opened, Own, Question
from stilltrue.server.event_streams import Events, Tell
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body, check_whole

router = APIRouter(tags=["Tasks"])


class Request(Body):
    task: str
    chat: str | None = None
    workspace: str | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    orchestra: bool = False
    attended: bool = False


class Which(Body):
    path: str | None = None


class Answer(Body):
    answer: Consent


@router.post("/do", response_class=Events, status_code=200, responses={200: {"model": Task}})
async def do(context: Own, given: Request) -> Response:
    """Stream a task's events, and then `task` or `error`. Hanging up stops it.

    With `attended`, it sends an `approval` event where it would ask, and waits for that to be answered.
    """
    stop = threading.Event()

    def doing(tell: Tell) -> Task:
        def approve(approval: Approval) -> Consent:
            answers = queue.Queue[Consent]()
            context.approvals[approval.id] = Question(answers, stop)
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
            check_whole(given.workspace or "", "~/notes, as the workspace")
        return context.memory.do(
            **given.model_dump(exclude={"attended"}),
            approve=approve if given.attended else None,
            on_event=lambda event: tell(event.type, event),
            stop=stop,
        )

    return Events(doing, "task", context.closing, ended=stop)


@router.post("/approvals/{id}", response_model=Answer)
def answer_approval(context: Current, id: str, given: Answer) -> Answer:
    if (question := context.approvals.pop(id, None)) is None or question.stop.is_set():
        raise MissingError("That question is no longer open.")
    question.answers.put(given.answer)
    return given


@router.get("/tasks", response_model=list[TaskLine])
def tasks(memory: Opened, limit: int = 50) -> Response:
    return reply(memory.tasks.all(limit))


@router.get("/tasks/{id}", response_model=Task)
def task(memory: Opened, id: str) -> Response:
    return reply(memory.tasks.show(id))


@router.post("/tasks/{id}/undo", response_model=Task)
def undo_task(memory: Opened, id: str, given: Which | None = None) -> Response:
    """Put back the files that its file tools changed, or one of them."""
    return reply(memory.tasks.undo(id, given.path if given else None))


@router.post("/tasks/{id}/revoke", response_model=Task)
def revoke(memory: Opened, id: str) -> Response:
    """Take back every rule and grant of its chat."""
    return reply(memory.tasks.revoke(id))
