"""Open the memory confined to the scope that an assistant may see."""

from typing import TYPE_CHECKING, NamedTuple

from stilltrue.assistants.access import AssistantAccess
from stilltrue.clock import Clock
from stilltrue.errors import LockedError, StilltrueError
from stilltrue.sources import projects

if TYPE_CHECKING:
    from stilltrue.mcp.memory import McpMemory


class OpenedMemory(NamedTuple):
    memory: "McpMemory"
    scope: str
    clock: Clock


def open_memory(access: AssistantAccess, client: str | None = None) -> OpenedMemory:
    """Open the scope that the user gave, or else the project's. `client` is the name that the assistant reports."""
    name = access.assistant_name(client)
    if access.explicit_scope:
        return _open_scope(access, access.explicit_scope, name)
    folder = access.project_folder()
    # The project's scope is stored in the memory, so open it under the likely name, and reopen if that was wrong.
    opened = _open_scope(access, projects.identify_project(folder).name, name)
    if (scope := opened.memory.project_scope(folder).scope) == opened.scope:
        return opened
    opened.memory.close()
    return _open_scope(access, scope, name)


def _open_scope(access: AssistantAccess, scope: str, name: str) -> OpenedMemory:
    from stilltrue.mcp.memory import McpMemory

    try:
        memory = McpMemory(access.home, now=access.now, scope=scope, assistant=name)
        return OpenedMemory(memory, scope, Clock(access.now))
    except LockedError as error:
        raise StilltrueError(
            "The user's memory is locked, and nothing can ask for its passphrase here. The user can run "
            "`stilltrue lock --keychain`, or set STILLTRUE_PASSPHRASE in this program's configuration."
        ) from error
