"""`do` and `tasks`."""

import signal
import sys
from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup
from stilltrue.cli.options import LimitOption, argument, flag, option

TaskIdArgument = Annotated[str | None, argument("[ID]", "Such as task_2. By default the latest.")]
_RULE = "TOOL[:PATTERN]"


def do(
    ctx: CommandContext,
    task: Annotated[list[str], argument("TASK")],
    workspace: Annotated[str | None, option("DIR", "The one folder it may touch. By default this one.")] = None,
    allow: Annotated[list[str] | None, option(_RULE, "Allow without asking: write_file, fetch:example.org.")] = None,
    deny: Annotated[list[str] | None, option(_RULE, "Refuse, even if allowed: shell, read_file:.env.")] = None,
    ask: Annotated[list[str] | None, option(_RULE, "Ask first, even to read.")] = None,
    orchestra: Annotated[bool, flag("--orchestra", "Split the task among specialist agents.")] = False,
    chat: Annotated[str | None, option("ID", "Continue this earlier chat, with its permissions.")] = None,
) -> None:
    """Have a model do a task with your memory, files, a sandboxed shell, the web and your calendar.

    It asks before it writes, runs, fetches or remembers. Without a terminal to ask in, it refuses.
    """
    memory, display = ctx.open_memory(), rendering.tasks.LiveTaskDisplay()
    for stop_signal in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(stop_signal, signal.default_int_handler)
    with display:
        try:
            result = memory.do(
                " ".join(task),
                chat,
                workspace=workspace,
                allow=allow or (),
                deny=deny or (),
                ask=ask or (),
                orchestra=orchestra,
                approve=display.ask_approval if sys.stdin.isatty() and sys.stderr.isatty() else None,
                on_event=display,
            )
        except (KeyboardInterrupt, typer.Abort):
            if display.task is None:
                raise KeyboardInterrupt from None
            result = memory.tasks.show(display.task)
    ctx.print(result, rendering.tasks.print_task_result)
    raise typer.Exit({"done": 0, "stopped": 130}.get(result.status, 1))


def list_(ctx: CommandContext, limit: LimitOption = 20) -> None:
    """List tasks, the latest first."""
    ctx.print(ctx.open_memory().tasks.all(limit), lambda tasks: rendering.tasks.print_tasks(tasks, limit))


def show(ctx: CommandContext, which: TaskIdArgument = None) -> None:
    """Print a task's log: every call, and who allowed or refused it."""
    ctx.print(ctx.open_memory().tasks.show(which), rendering.tasks.print_task_log)


def undo(
    ctx: CommandContext,
    which: TaskIdArgument = None,
    path: Annotated[str | None, option("PATH", "Only this file, from the workspace.", "--path")] = None,
) -> None:
    """Restore the files that a task wrote or edited. Changes made by shell commands stay."""
    ctx.print(ctx.open_memory().tasks.undo(which, path), rendering.tasks.print_changed_files)


def revoke(ctx: CommandContext, which: TaskIdArgument = None) -> None:
    """Take back every permission and rule of a task's chat."""
    ctx.print(ctx.open_memory().tasks.revoke(which), lambda _: print("Its chat has no permissions or rules now."))


GROUP = CommandGroup("tasks", list_, [list_, show, undo, revoke], "List, read and undo tasks.")
