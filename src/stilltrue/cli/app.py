"""What every command shares: the global options, `--json`, and how a failure ends."""

import dataclasses
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from stilltrue.documents import plain
from stilltrue.errors import LockedError, StilltrueError, UsageError

if TYPE_CHECKING:
    from stilltrue.memory import Memory

Result = TypeVar("Result")
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]

# Plain help and plain tracebacks: rich's would double the start-up time, and print the values of variables.
app = typer.Typer(
    help="A private memory that answers with its sources. Try `stilltrue demo`.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@dataclass(frozen=True)
class Options:
    home: str | None
    now: str | None
    scope: str | None
    json: bool


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"stilltrue {version('stilltrue')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    home: Annotated[str | None, typer.Option(metavar="DIR", help="The memory's folder, or set STILLTRUE_HOME.")] = None,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="Act as if it were this time.")] = None,
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="See and add to this scope alone.")] = None,
    as_json: Json = False,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.obj = Options(home, now, scope, as_json)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


class Run:
    """One command's run."""

    def __init__(self, context: typer.Context, as_json: bool) -> None:
        self.options: Options = context.obj
        self.json = as_json or self.options.json

    @contextmanager
    def memory(self) -> Iterator["Memory"]:
        with self.failing(), self._open() as memory:
            yield memory

    def _open(self) -> "Memory":
        from stilltrue.memory import Memory

        opening = partial(Memory, self.options.home, now=self.options.now, scope=self.options.scope)
        try:
            return opening()
        except LockedError:
            if not sys.stdin.isatty():
                raise
        return opening(passphrase=passphrase("Passphrase", ()))

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except StilltrueError as error:
            self._fail(str(error), 2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            self._fail("Stopped. What was stored is safe, and the same command goes on from there.", 130)

    def print(self, result: Result, render: Callable[[Result], None]) -> None:
        if self.json:
            print(json.dumps(result, default=_jsonable))
        else:
            render(result)
        for note in getattr(result, "notes", ()):
            typer.secho(plain(note), err=True, fg="yellow")

    def _fail(self, message: str, status: int) -> None:
        if self.json:
            print(json.dumps({"error": message}))
        typer.secho(plain(message), err=True, fg="red")
        raise typer.Exit(status)


def passphrase(prompt: str, variables: tuple[str, ...], *, twice: bool = False) -> str:
    """From the first of these variables that is set, or else from the keyboard. Never from an argument."""
    if given := next(filter(None, map(os.environ.get, variables)), None):
        return given
    if not sys.stdin.isatty():
        raise StilltrueError(f"There is no terminal to ask for a passphrase in. Set {variables[0]}.")
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))


def _jsonable(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else dataclasses.asdict(value)
