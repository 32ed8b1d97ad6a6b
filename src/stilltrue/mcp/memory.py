"""A memory with the calls that only the MCP server makes. They are no part of the library."""

from collections.abc import Iterable

from stilltrue.facts.statements import default_speaker
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ingest import project_scopes
from stilltrue.memory import Memory
from stilltrue.results.facts import ChunkFactStatus
from stilltrue.results.projects import ProjectScope
from stilltrue.results.search import Chunk
from stilltrue.store.logs import assistant_reads


class McpMemory(Memory):
    def chunk_fact_statuses(self, chunks: Iterable[Chunk]) -> list[ChunkFactStatus]:
        """For each hit or other chunk, the facts that it states or repeats, and what holds in their place."""
        from stilltrue.answer import evidence

        own_names = self.config.get("user.name")
        with fact_read_transaction(self._context) as fact_reader:
            return [evidence.chunk_fact_status(fact_reader, chunk, own_names) for chunk in chunks]

    def log_read(self, tool: str, query: str | None, ids: Iterable[str]) -> None:
        """Called before anything is handed over."""
        with self._database.write() as tx:
            assistant_reads.record(tx, default_speaker(self._context).source, tool, query, ids)

    def project_scope(self, folder: str) -> ProjectScope:
        """The scope of the project in `folder`, which may not be the one that this memory is confined to."""
        return ProjectScope(folder, project_scopes.resolve_scope(self._database, folder))
