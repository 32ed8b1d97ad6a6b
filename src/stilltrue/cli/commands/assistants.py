"""`mcp`: run the MCP server, install it in assistants, and list what they read."""

import sys
from typing import TYPE_CHECKING, Annotated

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup, warn
from stilltrue.cli.options import DryRunOption, LimitOption, YesOption, argument, flag, option
from stilltrue.errors import UsageError

if TYPE_CHECKING:
    from stilltrue.assistants.access import AssistantAccess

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
    clients: Annotated[
        list[str] | None, argument("[ASSISTANT]...", "claude-code, claude-desktop or cursor. By default, all found.")
    ] = None,
    scope: AssistantScopeOption = None,
    name: AssistantNameOption = None,
    read_only: ReadOnlyOption = False,
    allow_forget: AllowForgetOption = False,
    remove: Annotated[bool, flag("--remove", "Remove stilltrue from their configuration.")] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Set up Claude Code, Claude Desktop and Cursor.

    Shows the change to their configuration files and asks before writing. The rest of each file is kept.
    """
    from stilltrue.assistants import install

    access = access_from_options(ctx, scope, None, name, read_only, allow_forget)
    result = install.install(access, clients or [], remove=remove, write=yes and not dry_run)
    ctx.print(result, rendering.assistants.print_config_changes)
    if result.changes and not (result.written or dry_run):
        ctx.confirm_or_exit("Write this?", "Nothing was written.")
        # The files are read again, since a running assistant may have changed them meanwhile.
        result = install.install(access, clients or [], remove=remove, write=True)
    if result.written and not ctx.json:
        rendering.assistants.print_restart_hint(result)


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


GROUP = CommandGroup("mcp", serve, [install, log])
