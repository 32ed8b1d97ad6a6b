"""`Memory` with the extra methods that only the MCP server needs. They are not part of the public library."""

from collections.abc import Iterable
from typing import Self

from stilltrue.facts.statements import default_speaker
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ingest import project_scopes
from stilltrue.memory import Memory
from stilltrue.results.facts import ChunkFactStatus
from stilltrue.results.projects import ProjectScope
from stilltrue.results.search import Chunk
from stilltrue.sources.projects import validate_scope
from stilltrue.store.database import Database
from stilltrue.store.logs import assistant_reads


class McpMemory(Memory):
    @classmethod
    def from_owner(cls, owner: Memory, scope: str, assistant: str) -> Self:
        """Open the owner's memory again for an assistant. It reuses the key, so a lock needs no second passphrase."""
        memory, source = cls.__new__(cls), owner._database
        memory._set_up(Database(source.home, validate_scope(scope), source.clock, key=source.key), assistant)
        return memory

    def chunk_fact_statuses(self, chunks: Iterable[Chunk]) -> list[ChunkFactStatus]:
        """Return, for each chunk, the facts that it states or repeats, and the facts that have replaced them."""
        from stilltrue.answer import evidence

        own_names = self.config.get("user.name")
        with fact_read_transaction(self._context) as fact_reader:
            return [evidence.chunk_fact_status(fact_reader, chunk, own_names) for chunk in chunks]

    def log_read(self, tool: str, query: str | None, ids: Iterable[str]) -> None:
        """Record what an assistant is about to receive, for `mcp log`."""
        with self._database.write() as tx:
            assistant_reads.record(tx, default_speaker(self._context).source, tool, query, ids)

    def project_scope(self, folder: str) -> ProjectScope:
        """Return the scope of the project in `folder`, which may differ from this memory's own scope."""
        return ProjectScope(folder, project_scopes.resolve_scope(self._database, folder))
