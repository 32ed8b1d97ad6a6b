"""`ask`, `chat` and `chats`."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli import options, rendering
from stilltrue.cli.app import CommandContext, CommandGroup, warn
from stilltrue.cli.commands.forget import preview_and_erase
from stilltrue.cli.options import argument, flag, option
from stilltrue.errors import UsageError
from stilltrue.ids import parse_id

if TYPE_CHECKING:
    from stilltrue.results.answers import Answer

ExplainOption = Annotated[bool, flag("--explain", "Show the route, plan, tool calls, timings and tokens.")]
IncognitoOption = Annotated[bool, flag("--incognito", "Do not store the chat or learn from it.")]
ResumeChatOption = Annotated[str | None, option("ID", "Continue this earlier chat.")]
ChatIdArgument = Annotated[str, argument("ID", "Such as chat_2.")]
_MESSAGES_SHOWN_ON_RESUME = 4


def ask(
    ctx: CommandContext,
    question: Annotated[list[str], argument("QUESTION")],
    chat: ResumeChatOption = None,
    since: options.SinceOption = None,
    until: options.UntilOption = None,
    app: options.AppOption = None,
    author: options.AuthorOption = None,
    source: options.SourceOption = None,
    scope: options.ScopeOption = None,
    web: Annotated[bool, flag("--web", "Search the web too.")] = False,
    incognito: IncognitoOption = False,
    explain: ExplainOption = False,
) -> None:
    """Answer a question from your facts and sources."""
    ask_memory = partial(ctx.open_memory().ask, chat=chat, incognito=incognito, web=web)
    ask_memory = partial(ask_memory, since=since, until=until, app=app, author=author, source=source, scope=scope)
    answer = _ask_and_print(ctx, ask_memory, " ".join(question), explain)
    if ctx.json:
        ctx.print(answer, print)
    elif answer.follow_ups and not (answer.model or incognito) and sys.stderr.isatty():
        typer.secho(f'There is more: stilltrue ask --chat {answer.chat} "what else?"', err=True, dim=True)


def chat(
    ctx: CommandContext,
    chat: ResumeChatOption = None,
    incognito: IncognitoOption = False,
    explain: ExplainOption = False,
) -> None:
    """Chat with your memory. What you say about yourself is remembered."""
    answers, is_terminal = [], sys.stdin.isatty()
    memory = ctx.open_memory()
    earlier = memory.messages(chat) if chat and not incognito else []
    if is_terminal and not ctx.json:
        rendering.answers.print_messages(earlier[-_MESSAGES_SHOWN_ON_RESUME:])
        privacy = "This chat is not stored. " if incognito else ""
        typer.secho(f"Ask, or tell me something. {privacy}Type exit or press Ctrl-D to leave.", err=True, dim=True)
    for line in _read_input_lines(is_terminal):
        try:
            answers.append(_ask_and_print(ctx, partial(memory.ask, chat=chat, incognito=incognito), line, explain))
            chat = answers[-1].chat
        except (KeyboardInterrupt, UsageError) as error:
            if not is_terminal:
                raise
            warn(str(error) or "Stopped.")
    if ctx.json:
        ctx.print(answers, print)
    elif is_terminal and answers and not incognito:
        typer.secho(f"\nTo continue: stilltrue chat --chat {chat}", err=True, dim=True)


def list_(ctx: CommandContext, limit: options.LimitOption = 20) -> None:
    """List chats, most recent first."""
    ctx.print(ctx.open_memory().chats(limit), partial(rendering.answers.print_chats, limit=limit))


def show(ctx: CommandContext, chat: ChatIdArgument) -> None:
    """Print a chat."""
    ctx.print(ctx.open_memory().messages(chat), rendering.answers.print_messages)


def rename(ctx: CommandContext, chat: ChatIdArgument, title: Annotated[list[str], argument("TITLE")]) -> None:
    """Give a chat a title."""
    renamed = ctx.open_memory().rename(chat, " ".join(title))
    ctx.print(renamed, lambda _: print(f"Renamed the chat to “{renamed.title}”."))


def forget(ctx: CommandContext, chat: ChatIdArgument, yes: options.YesOption = False) -> None:
    """Erase a chat for good. Facts learnt from it are kept."""
    preview_and_erase(ctx, partial(ctx.open_memory().forget, parse_id(chat, "chat")), [], yes=yes)


def _ask_and_print(ctx: CommandContext, ask_memory: Callable[..., "Answer"], question: str, explain: bool) -> "Answer":
    with rendering.answers.live_answer_display(is_shown=not ctx.json) as display:
        answer = ask_memory(question, on_event=display)
    if not ctx.json:
        ctx.print(answer, partial(rendering.answers.print_answer, question, explain=explain))
    return answer


def _read_input_lines(is_terminal: bool) -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with suppress(KeyboardInterrupt):
        while True:
            typer.secho("stilltrue> " if is_terminal else "", err=True, nl=False, bold=True)
            line = sys.stdin.readline()
            if not line or line.strip().lower() in ("exit", "quit"):
                return
            if line.strip():
                yield line.strip()


GROUP = CommandGroup("chats", list_, [list_, show, rename, forget], "List and read chats.")
