"""Routes that answer questions and list chats."""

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
async def ask(state: StateDep, body: AskBody) -> Response:
    """Stream an answer's events, named by their `type`, and then `answer` or `error`. Disconnecting cancels it."""

    def answer(emit: EmitEvent) -> Answer:
        return state.memory.ask(**body.model_dump(), on_event=lambda event: emit(event.type, event))

    return EventStreamResponse(answer, "answer", state.closing)


@router.get("/chats", response_model=list[Chat])
def chats(memory: MemoryDep, limit: int = 50) -> Response:
    """List the chats, the last used first. `/forget` erases a chat."""
    return json_response(memory.chats(limit))


@router.get("/chats/{id}", response_model=list[ChatMessage])
def messages(memory: MemoryDep, id: str) -> Response:
    return json_response(memory.messages(id))


@router.patch("/chats/{id}", response_model=Chat)
def rename(memory: MemoryDep, id: str, body: RenameChatBody) -> Response:
    return json_response(memory.rename(id, body.title))
