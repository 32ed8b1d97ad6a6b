"""`ask`, `chat` and `chats`."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Run, warn
from stilltrue.cli.commands.forget import with_preview
from stilltrue.cli.options import App, Author, Limit, Scope, Since, Source, Until, Yes
from stilltrue.errors import UsageError
from stilltrue.ids import parse_id

if TYPE_CHECKING:
    from stilltrue.results.answers import Answer

Explain = Annotated[bool, typer.Option("--explain", help="Show the route, plan, tool calls, timings and tokens.")]
Incognito = Annotated[bool, typer.Option("--incognito", help="Store no message, and learn nothing.")]
Earlier = Annotated[str | None, typer.Option(metavar="ID", help="Go on in this earlier chat.")]
ChatId = Annotated[str, typer.Argument(metavar="ID", help="Such as chat_2.")]
_RECALLED = 4


def ask(
    run: Run,
    question: Annotated[list[str], typer.Argument(metavar="QUESTION")],
    chat: Earlier = None,
    since: Since = None,
    until: Until = None,
    app: App = None,
    author: Author = None,
    source: Source = None,
    scope: Scope = None,
    web: Annotated[bool, typer.Option("--web", help="Search the web too.")] = False,
    incognito: Incognito = False,
    explain: Explain = False,
) -> None:
    """Answer a question from your facts and sources."""
    filtered = partial(run.open().ask, since=since, until=until, app=app, author=author, source=source, scope=scope)
    asking = partial(filtered, chat=chat, incognito=incognito, web=web)
    answer = _answered(run, asking, " ".join(question), explain)
    if run.json:
        run.print(answer, print)
    elif answer.follow_ups and not (answer.model or incognito) and sys.stderr.isatty():
        typer.secho(f'There is more: stilltrue ask --chat {answer.chat} "what else?"', err=True, dim=True)


def chat(
    run: Run,
    chat: Earlier = None,
    incognito: Incognito = False,
    explain: Explain = False,
) -> None:
    """Ask and tell, a line at a time. What you state about yourself is remembered."""
    answers, is_typed = [], sys.stdin.isatty()
    memory = run.open()
    earlier = memory.messages(chat) if chat and not incognito else []
    if is_typed and not run.json:
        rendering.answers.messages(earlier[-_RECALLED:])
        kept = "Nothing of this chat is stored. " if incognito else ""
        typer.secho(f"Ask, or tell me something. {kept}Type exit or press Ctrl-D to leave.", err=True, dim=True)
    for line in _lines(is_typed):
        try:
            answers.append(_answered(run, partial(memory.ask, chat=chat, incognito=incognito), line, explain))
            chat = answers[-1].chat
        except (KeyboardInterrupt, UsageError) as error:
            if not is_typed:
                raise
            warn(str(error) or "Stopped.")
    if run.json:
        run.print(answers, print)
    elif is_typed and answers and not incognito:
        typer.secho(f"\n`stilltrue chat --chat {chat}` goes on from here.", err=True, dim=True)


def list_(run: Run, limit: Limit = 20) -> None:
    """List chats, the last used first."""
    run.print(run.open().chats(limit), partial(rendering.answers.chats, limit=limit))


def show(run: Run, chat: ChatId) -> None:
    """Print a chat."""
    run.print(run.open().messages(chat), rendering.answers.messages)


def rename(
    run: Run,
    chat: ChatId,
    title: Annotated[list[str], typer.Argument(metavar="TITLE")],
) -> None:
    """Give a chat a title."""
    run.print(run.open().rename(chat, " ".join(title)), lambda named: print(f"{named.id} is now “{named.title}”."))


def forget(run: Run, chat: ChatId, yes: Yes = False) -> None:
    """Erase a chat for good. The facts that it taught stay."""

    with_preview(run, partial(run.open().forget, parse_id(chat, "chat")), [], yes=yes)


def _answered(run: Run, asking: Callable[..., "Answer"], question: str, explain: bool) -> "Answer":
    with rendering.answers.live(is_shown=not run.json) as watcher:
        answer = asking(question, on_event=watcher)
    if not run.json:
        run.print(answer, partial(rendering.answers.answer, question, explain=explain))
    return answer


def _lines(is_typed: bool) -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with suppress(KeyboardInterrupt):
        while True:
            typer.secho("stilltrue> " if is_typed else "", err=True, nl=False, bold=True)
            line = sys.stdin.readline()
            if not line or line.strip().lower() in ("exit", "quit"):
                return
            if line.strip():
                yield line.strip()
