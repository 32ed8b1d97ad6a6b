"""`mcp token`: add, list and remove the tokens of MCP clients that connect over HTTP."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from stilltrue.cli.app import CommandContext, CommandGroup
from stilltrue.cli.commands.assistants import AllowForgetOption, ReadOnlyOption, access_from_options
from stilltrue.cli.options import argument, option

if TYPE_CHECKING:
    from pathlib import Path

    from stilltrue.assistants.client_tokens import ClientTokens, HttpClient

ClientArgument = Annotated[str, argument("NAME", "The client's name, as the log and its statements will show it.")]
AssistantOption = Annotated[
    Literal["claude-code", "codex", "cursor", "gemini", "opencode", "vscode"] | None,
    option("ASSISTANT", "Write the snippet for claude-code, codex, cursor, gemini, opencode or vscode.", "--for"),
]


@dataclass(frozen=True)
class NewToken:
    name: str
    scope: str
    read_only: bool
    allow_forget: bool
    created: str
    token: str
    url: str
    snippet: str
    notes: list[str]


def add(
    ctx: CommandContext,
    client: ClientArgument,
    scope: Annotated[str | None, option("NAME|all", "The scope that the client may use. Required.", "--scope")] = None,
    read_only: ReadOnlyOption = False,
    allow_forget: AllowForgetOption = False,
    assistant: AssistantOption = None,
) -> None:
    """Make a token for one client, and show it once.

    It comes in a snippet for the client's configuration. Without --for, NAME chooses the snippet's form.
    """
    from stilltrue.assistants.http_snippets import config_snippet
    from stilltrue.settings import find_home

    access = access_from_options(ctx, scope, None, client, read_only, allow_forget)
    memory = ctx.open_memory()  # Only someone who can open a locked memory may let a client into it.
    server_url, scopes = f"http://127.0.0.1:{memory.config.get('server.port')}", memory.status().scopes
    notes = _address_notes(find_home(ctx.home), server_url)
    added, token = _tokens(ctx).add(access)
    if added.scope not in ("all", *scopes):
        notes.append(f"The scope {added.scope} is empty so far. `stilltrue project` prints a project's scope.")
    url = f"{server_url}/mcp"
    snippet = config_snippet(assistant or added.name, url, token)
    advice = "Put this in the client's configuration, and keep it out of version control. It is shown only once."
    text = f"Added {_describe(added)}.\n{advice}\n\n{snippet}\n"
    ctx.print(NewToken(**asdict(added), token=token, url=url, snippet=snippet, notes=notes), lambda _: print(text))


def list_(ctx: CommandContext) -> None:
    """List the clients that have a token."""
    clients = _tokens(ctx).clients()
    lines = [f"{client.created[:10]}  {_describe(client)}" for client in clients]
    empty = "No client has a token. `stilltrue mcp token add NAME --scope SCOPE` makes one."
    ctx.print(clients, lambda _: print("\n".join(lines) or empty))


def remove(ctx: CommandContext, client: ClientArgument) -> None:
    """Remove a client's token. It stops working at once."""
    ctx.print(_tokens(ctx).remove(client), lambda removed: print(f"The token of {removed.name} no longer works."))


def _tokens(ctx: CommandContext) -> "ClientTokens":
    from stilltrue.assistants.client_tokens import ClientTokens
    from stilltrue.settings import find_home

    return ClientTokens(find_home(ctx.home))


def _address_notes(home: "Path", server_url: str) -> list[str]:
    from stilltrue.server.discovery import find_running_server

    if not (running := find_running_server(home)):
        return ["The client needs `stilltrue serve` to be running. `stilltrue autostart on` starts it when you log in."]
    if running.url == server_url:
        return []
    return [
        f"The server is now at {running.url}, and not at {server_url}. Start it again without --port, or run "
        "`stilltrue config set server.port N` and put that port in the snippet."
    ]


def _describe(client: "HttpClient") -> str:
    rights = "read" if client.read_only else "read, remember and forget" if client.allow_forget else "read and remember"
    return f"{client.name}: may {rights} in {'every scope' if client.scope == 'all' else f'the scope {client.scope}'}"


GROUP = CommandGroup("token", list_, [add, list_, remove], "Let clients use MCP over HTTP, through `stilltrue serve`.")
