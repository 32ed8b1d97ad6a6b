"""Asking, and the chats that come of it."""

from fastapi import APIRouter, Response

from stilltrue.results import answers
from stilltrue.results.answers import Answer, Chat, ChatMessage
from stilltrue.server.context import MemoryDep, StateDep
from stilltrue.server.event_streams import EmitEvent, EventStreamResponse
from stilltrue.server.openapi import stream_route, trace_events
from stilltrue.server.responses import json_response
from stilltrue.server.routes import StrictBody

router = APIRouter(tags=["Answers"])


class AskBody(StrictBody):
    question: str
    chat: str | None = None
    since: str | None = None
    until: str | None = None
    app: str | None = None
    author: str | None = None
    source: str | None = None
    scope: str | None = None
    incognito: bool = False
    web: bool = False
    trip: str | None = None


class RenameChatBody(StrictBody):
    title: str | None


@router.post("/ask", **stream_route("AnswerStream", **trace_events(answers), answer=Answer))
async def ask(context: StateDep, asked: AskBody) -> Response:
    """Stream the events of an answer, each named by its `type`, and then `answer` or `error`. Hanging up cancels it."""

    def asking(tell: EmitEvent) -> Answer:
        return context.memory.ask(**asked.model_dump(), on_event=lambda event: tell(event.type, event))

    return EventStreamResponse(asking, "answer", context.closing)


@router.get("/chats", response_model=list[Chat])
def chats(memory: MemoryDep, limit: int = 50) -> Response:
    """The last used comes first. `/forget` erases one."""
    return json_response(memory.chats(limit))


@router.get("/chats/{id}", response_model=list[ChatMessage])
def messages(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.messages(id))


@router.patch("/chats/{id}", response_model=Chat)
def rename(memory: MemoryDep, id: str, given: RenameChatBody) -> Response:
    return json_response(memory.rename(id, given.title))
