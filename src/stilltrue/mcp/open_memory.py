"""Open the memory as an assistant may see it."""

from typing import TYPE_CHECKING, NamedTuple

from stilltrue.assistants.access import Access
from stilltrue.clock import Clock
from stilltrue.errors import LockedError, StilltrueError
from stilltrue.sources import projects

if TYPE_CHECKING:
    from stilltrue.mcp.memory import AssistantsMemory


class OpenedMemory(NamedTuple):
    memory: "AssistantsMemory"
    scope: str
    clock: Clock


def open_memory(access: Access, client: str | None = None) -> OpenedMemory:
    """`client` is what the assistant calls itself."""
    name = access.assistant_name(client)
    if access.given_scope:
        return _open_scope(access, access.given_scope, name)
    folder = access.folder()
    opened = _open_scope(access, projects.project_of(folder).name, name)
    if (scope := opened.memory.scope_of(folder).scope) == opened.scope:
        return opened
    opened.memory.close()
    return _open_scope(access, scope, name)


def _open_scope(access: Access, scope: str, name: str) -> OpenedMemory:
    from stilltrue.mcp.memory import AssistantsMemory

    try:
        memory = AssistantsMemory(access.home, now=access.now, scope=scope, assistant=name)
        return OpenedMemory(memory, scope, Clock(access.now))
    except LockedError as error:
        raise StilltrueError(
            "The user's memory is locked, and nothing can ask for its passphrase here. The user can run "
            "`stilltrue lock --keychain`, or set STILLTRUE_PASSPHRASE in this program's configuration."
        ) from error
