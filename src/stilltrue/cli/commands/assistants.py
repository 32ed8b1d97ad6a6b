"""`mcp`: run the MCP server, install it in assistants, switch capture, and list what they read."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup, ask_yes_no, warn
from stilltrue.cli.options import DryRunOption, LimitOption, YesOption, argument, flag, option
from stilltrue.errors import StilltrueError, UsageError

if TYPE_CHECKING:
    from stilltrue.assistants.access import AssistantAccess
    from stilltrue.memory import Memory

_CLIENTS = "claude-code, claude-desktop, codex, cursor, gemini, opencode or vscode"
AssistantScopeOption = Annotated[str | None, option("NAME|all", "Use this scope instead of the project's.", "--scope")]
ProjectOption = Annotated[str | None, option("DIR", "The project's folder, if not the current one.")]
AssistantNameOption = Annotated[str | None, option("NAME", "The name to record for the assistant.", "--name")]
ReadOnlyOption = Annotated[bool, flag("--read-only", "Do not let the assistant store facts.")]
AllowForgetOption = Annotated[bool, flag("--allow-forget", "Let the assistant erase text.")]


def serve(
    ctx: CommandContext,
    scope: AssistantScopeOption = None,
    project: ProjectOption = None,
    name: AssistantNameOption = None,
    read_only: ReadOnlyOption = False,
    allow_forget: AllowForgetOption = False,
) -> None:
    """Give an assistant this memory, over MCP.

    The server uses standard input and output. The assistant sees only the scope of the project that it starts in.
    """
    ctx.json = False  # Standard output carries only the protocol, even on an error.
    access = access_from_options(ctx, scope, project, name, read_only, allow_forget)
    if sys.stdin.isatty():
        warn("Waiting for an MCP client. `stilltrue mcp install` sets one up. Ctrl-D ends this.", None)
    from stilltrue.mcp import stdio

    stdio.serve(access)


def install(
    ctx: CommandContext,
    clients: Annotated[list[str] | None, argument("[ASSISTANT]...", f"{_CLIENTS}. By default, all found.")] = None,
    scope: AssistantScopeOption = None,
    name: AssistantNameOption = None,
    read_only: ReadOnlyOption = False,
    allow_forget: AllowForgetOption = False,
    no_capture: Annotated[bool, flag("--no-capture", "Do not store their conversations.")] = False,
    import_past: Annotated[bool, flag("--import-past", "Also import their past conversations.")] = False,
    remove: Annotated[bool, flag("--remove", "Remove stilltrue from their configuration.")] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Set up assistants, with hooks that store their conversations and brief them.

    Shows the change to their configuration files and asks before writing. The rest of each file is kept.
    """
    from stilltrue.assistants import install

    access = access_from_options(ctx, scope, None, name, read_only, allow_forget)
    if import_past and (read_only or no_capture or remove):
        raise UsageError("--import-past does not go with --read-only, --no-capture or --remove. Leave one out.")
    set_up = partial(install.install, access, clients or [], remove=remove, capture=not no_capture)
    result = set_up(write=yes and not dry_run)
    ctx.print(result, rendering.assistants.print_config_changes)
    if result.changes and not (result.written or dry_run):
        ctx.confirm_or_exit("Write this?", "Nothing was written.")
        # The files are read again, since a running assistant may have changed them meanwhile.
        result = set_up(write=True)
    if result.written and not ctx.json:
        rendering.assistants.print_restart_hint(result)
    if result.capturing and not dry_run:
        ctx.scope = None if access.explicit_scope == "all" else access.explicit_scope
        try:
            memory = ctx.open_memory(offers_keychain=False)
        except StilltrueError as error:  # The configuration is written, so only an import has failed.
            warn(f"{error} Then run `stilltrue mcp capture`, so that hooks can begin to store conversations.")
            raise typer.Exit(int(import_past)) from error
        _create_inbox(memory)
        _offer_import(ctx, memory, result.capturing, is_agreed=import_past, may_ask=result.written and not yes)


def _create_inbox(memory: "Memory") -> None:
    from stilltrue.assistants.inbox import Inbox

    Inbox(memory._database.home).create(memory._database.key)


def _offer_import(ctx: CommandContext, memory: "Memory", clients: list[str], *, is_agreed: bool, may_ask: bool) -> None:
    from stilltrue.sources.transcripts.locations import find_transcripts

    found = {client: paths for client, paths in find_transcripts().items() if client in clients}
    if not found:
        return warn("They have no past conversations here.", None) if is_agreed else None
    warn(rendering.assistants.describe_transcripts(found, ctx.scope), None)
    if not (is_agreed or (may_ask and ask_yes_no("Import them, and learn your decisions from them?"))):
        return warn("To import them, run this command again with --import-past.", None)
    with rendering.progress.progress_bar() as progress:
        report = memory._import_past_conversations([path for paths in found.values() for path in paths], progress)
    if not ctx.json:
        ctx.print(report, partial(rendering.ingest.print_add_report, learn=True))
    return rendering.ingest.print_skipped_files(report)


def capture(
    ctx: CommandContext,
    state: Annotated[Literal["on", "off"] | None, argument("[on|off]")] = None,
    project: Annotated[str | None, option("DIR", "Only for the project in this folder.")] = None,
    scope: Annotated[str | None, option("NAME", "Only for this scope.", "--scope")] = None,
) -> None:
    """Turn the storing of conversations on or off, or show whether it is on.

    It also takes in what was captured while the memory was locked.
    """
    from stilltrue.assistants import capture_switch

    scope = access_from_options(ctx, scope, None, None, False, False).explicit_scope
    if scope and project:
        raise UsageError("Give --project or --scope, not both.")
    ctx.scope = None
    memory = ctx.open_memory()
    if project and (found := memory.project(project)):
        scope = found.scope
    _create_inbox(memory)
    # Turns from before the switch are treated as they would have been then.
    try:
        memory._take_in()
    finally:
        if state:
            capture_switch.set_capturing(memory.config, None if scope == "all" else scope, state == "on")
    ctx.print(capture_switch.capture_state(memory.config), rendering.assistants.print_capture_state)


def log(ctx: CommandContext, limit: LimitOption = 50) -> None:
    """List what assistants have read, newest first."""
    ctx.print(ctx.open_memory().reads(limit), lambda reads: rendering.assistants.print_read_log(reads, limit))


def access_from_options(
    ctx: CommandContext, scope: str | None, project: str | None, name: str | None, read_only: bool, allow_forget: bool
) -> "AssistantAccess":
    from stilltrue.assistants.access import AssistantAccess

    if None not in (scope, ctx.scope) and scope != ctx.scope:
        raise UsageError("Two scopes are given. Leave one out.")
    scope = ctx.scope if scope is None else scope
    return AssistantAccess(ctx.home, ctx.now, scope, project, name, read_only, allow_forget)


GROUP = CommandGroup("mcp", serve, [install, capture, log])
