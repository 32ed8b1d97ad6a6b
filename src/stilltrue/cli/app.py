"""What all commands share: global options, `--json` output, prompts, and turning errors into exit codes."""

import dataclasses
import inspect
import io
import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, NoReturn, TypeVar

import typer
from typer.core import TyperGroup

from stilltrue.cli import keychain_prompts
from stilltrue.cli.options import flag, option
from stilltrue.documents import sanitize_text
from stilltrue.errors import LockedError, RecoveryKeyNeededError, StilltrueError, UsageError

if TYPE_CHECKING:
    from stilltrue.memory import Memory

Result = TypeVar("Result")
Command = Callable[..., None]
"""A function that takes a `CommandContext`, followed by its own arguments and options."""
JsonOption = Annotated[bool, flag("--json", "Print one JSON value and nothing else.")]
_COMMANDS_BY_HEADING: dict[str, list[str]] = {}
_GLOBAL_OPTIONS = ("--home", "--now", "--scope")


class CommandGroup(NamedTuple):
    name: str
    default: Command
    """Runs when no subcommand is given."""
    commands: Sequence["Command | CommandGroup"]
    description: str | None = None


class _RootGroup(TyperGroup):
    """Lists the commands under headings, and explains where a misplaced global option goes."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, self.commands))
        for heading, names in _COMMANDS_BY_HEADING.items():
            with formatter.section(heading):
                rows = [(name.ljust(widest), self.commands[name].get_short_help_str(100)) for name in names]
                formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:  # typer does not export the class of an unknown option's error.
            if (name := getattr(error, "option_name", None)) in _GLOBAL_OPTIONS:
                ctx.fail(f"{name} goes before the command: stilltrue {name} … {ctx.invoked_subcommand}")
            raise


# Plain help and plain tracebacks: rich's would double the start-up time, and print the values of variables.
app = typer.Typer(
    cls=_RootGroup,
    help="A private memory that answers with its sources. Try `stilltrue demo`.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


@dataclass
class CommandContext:
    """The global options and the open resources of one invocation of a command."""

    home: str | None
    now: str | None
    scope: str | None
    json: bool
    group_options: dict[str, Any] = field(default_factory=dict)
    """The options that came before a subcommand, as in `relay --store DIR list`."""
    cleanup: ExitStack = field(default_factory=ExitStack)

    def open_memory(self, *, offers_keychain: bool = True) -> "Memory":
        """Open the memory until the command ends. In a terminal, offer once to move the key to the keychain."""
        memory = self._open_with_prompts()
        if offers_keychain and not (self.json or self.scope) and keychain_prompts.is_interactive():
            keychain_prompts.offer_to_move_key_to_keychain(memory)
        return memory

    def _open_with_prompts(self) -> "Memory":
        """Open the memory, asking for its passphrase or recovery key if it needs one."""
        from stilltrue.memory import Memory

        open_memory = partial(Memory, self.home, now=self.now, scope=self.scope)
        try:
            return self.cleanup.enter_context(open_memory())
        except (LockedError, RecoveryKeyNeededError) as error:
            if not sys.stdin.isatty():
                raise
            problem = error.problem if isinstance(error, RecoveryKeyNeededError) else None
        if not problem:
            return self.cleanup.enter_context(open_memory(passphrase=read_secret("Passphrase", ())))
        warn(problem)
        memory = self.cleanup.enter_context(open_memory(passphrase=read_secret("Recovery key", ())))
        if not self.scope and memory.locking._put_back_in_keychain():
            warn("The key is in the keychain again.", None)
        return memory

    def warn_of_key_file(self) -> None:
        """Warn, once for each home, that the database key is in a plain file."""
        from stilltrue.settings import find_home
        from stilltrue.upkeep.locking import key_file_warning_once

        if warning := key_file_warning_once(find_home(self.home)):
            warn(warning)

    def print(self, result: Result, render: Callable[[Result], None]) -> None:
        """Print the result as JSON or with `render`, and its notes on standard error."""
        if self.json:
            print(json.dumps(result, default=_jsonable))
        else:
            render(result)
        sys.stdout.flush()
        for note in getattr(result, "notes", ()):
            warn(note)

    def confirm_or_exit(self, question: str, if_refused: str) -> None:
        if self.json or not ask_yes_no(question):
            warn(f"{if_refused} Add --yes to skip this question.")
            raise typer.Exit(1)

    def fail(self, error: StilltrueError, status: int) -> NoReturn:
        if self.json:
            print(json.dumps({"error": str(error), "code": error.code, "parts": error.parts}))
        warn(str(error), "red")
        raise typer.Exit(status)


def add_commands(heading: str, *commands: Command | CommandGroup) -> None:
    _COMMANDS_BY_HEADING.setdefault(heading, []).extend(_add_command(app, command) for command in commands)


def _add_command(parent: typer.Typer, command: Command | CommandGroup) -> str:
    """Add a command or a group of them, and return its name."""
    if not isinstance(command, CommandGroup):
        parent.command(name := command.__name__.rstrip("_"))(_wrap_for_typer(command))
        return name
    group, description = typer.Typer(rich_markup_mode=None), command.description or command.default.__doc__
    group.callback(invoke_without_command=True, help=description)(_wrap_for_typer(command.default))
    for subcommand in command.commands:
        _add_command(group, subcommand)
    parent.add_typer(group, name=command.name)
    return command.name


def warn(message: str, colour: str | None = "yellow") -> None:
    typer.secho(sanitize_text(message), err=True, fg=colour)


def ask_yes_no(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        print(file=sys.stderr)
        return False


def read_secret(prompt: str, variables: tuple[str, ...], *, twice: bool = False) -> str:
    """Return the first of these environment variables that is set, or else prompt. Arguments are never used."""
    if secret := next(filter(None, map(os.environ.get, variables)), None):
        return secret
    if not sys.stdin.isatty():
        raise StilltrueError(f"There is no terminal to ask for a secret in. Set {variables[0]}.")
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"stilltrue {version('stilltrue')}")
        raise typer.Exit


@app.callback()
def _set_global_options(
    context: typer.Context,
    home: Annotated[str | None, option("DIR", "The memory's folder. STILLTRUE_HOME also sets it.")] = None,
    now: Annotated[str | None, option("TIME", "Act as if it were this time.")] = None,
    scope: Annotated[str | None, option("NAME", "Use only this scope, such as one project's.")] = None,
    as_json: JsonOption = False,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.obj = CommandContext(home, now, scope, as_json)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def _wrap_for_typer(command: Command) -> Command:
    """Add `--json` to a command, and turn its expected errors into a message and an exit status."""

    def wrapper(typer_context: typer.Context, as_json: JsonOption = False, **arguments: Any) -> None:
        ctx: CommandContext = typer_context.obj
        ctx.json |= as_json
        typed = {name: value for name, value in arguments.items() if _is_from_command_line(typer_context, name)}
        if typer_context.invoked_subcommand:
            ctx.group_options |= typed
            return
        try:
            if misplaced := ctx.group_options.keys() - arguments.keys():
                name = misplaced.pop().replace("_", "-")
                raise UsageError(f"--{name} does not go with `{typer_context.info_name}`. Leave it out.")
            with ctx.cleanup:
                command(ctx, **arguments | ctx.group_options | typed)
        except StilltrueError as error:
            ctx.fail(error, 2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            ctx.fail(StilltrueError("Stopped. What was stored is safe. Run the same command again to continue."), 130)

    typer_context, as_json, _ = inspect.signature(wrapper).parameters.values()
    _, *parameters = inspect.signature(command).parameters.values()
    vars(wrapper)["__signature__"] = inspect.Signature([typer_context, *parameters, as_json])
    wrapper.__doc__ = command.__doc__
    return wrapper


def _is_from_command_line(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _jsonable(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else dataclasses.asdict(value)
