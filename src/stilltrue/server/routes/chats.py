"""Asking, and the chats that come of it."""

from fastapi import APIRouter, Response

from stilltrue.results.answers import Answer, Chat, ChatMessage
from stilltrue.server.context import Current, Opened
from stilltrue.server.event_streams import Events, Tell
from stilltrue.server.responses import reply
from stilltrue.server.routes import Body

router = APIRouter(tags=["Answers"])


class Question(Body):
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


class Title(Body):
    title: str | None


@router.post("/ask", response_class=Events, status_code=200, responses={200: {"model": Answer}})
async def ask(context: Current, asked: Question) -> Response:
    """Stream the events of an answer, each named by its `type`, and then `answer` or `error`. Hanging up cancels it."""

    def asking(tell: Tell) -> Answer:
        return context.memory.ask(**asked.model_dump(), on_event=lambda event: tell(event.type, event))

    return Events(asking, "answer", context.closing)


@router.get("/chats", response_model=list[Chat])
def chats(memory: Opened, limit: int = 50) -> Response:
    """The last used comes first. `/forget` erases one."""
    return reply(memory.chats(limit))


@router.get("/chats/{id}", response_model=list[ChatMessage])
def messages(memory: Opened, id: str) -> Response:
    return reply(memory.messages(id))


@router.patch("/chats/{id}", response_model=Chat)
def rename(memory: Opened, id: str, given: Title) -> Response:
    return reply(memory.rename(id, given.title))
