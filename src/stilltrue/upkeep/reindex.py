"""Rebuild the facts, the keyword index and the vectors from the stored chunks and observations."""

from stilltrue.errors import EmbedderError, UsageError
from stilltrue.facts import record
from stilltrue.results.progress import ProgressCallback
from stilltrue.results.upkeep import ReindexReport
from stilltrue.search import indexing
from stilltrue.search.backlog import backlog_lock
from stilltrue.search.embedding import EmbeddingIndexer
from stilltrue.store import vacuum
from stilltrue.store.database import Database
from stilltrue.store.facts import passage_changes


def reindex(
    database: Database, embedding: EmbeddingIndexer, missing: bool, progress: ProgressCallback
) -> ReindexReport:
    vacuum.run_if_due(database)
    if missing:
        try:
            embedded = embedding.embed_pending(progress)
        finally:  # Keywords need no embedder.
            if embedding.has_backlog():
                with backlog_lock(database.home, waits=True):
                    embedding.embed_backlog(progress)
        return ReindexReport(0, embedded, [])
    if database.scope is not None:
        raise UsageError("A full reindex is of every scope. Run it without a scope.")
    chunks = indexing.rebuild_keyword_index(database, progress)
    with database.write() as tx:
        record.rebuild_facts(tx)
        passage_changes.clear(tx)
    try:
        return ReindexReport(chunks, embedding.embed_pending(progress, afresh=True) if chunks else 0, [])
    except EmbedderError as error:
        return ReindexReport(chunks, 0, [f"Only the facts and the keyword index were rebuilt. {error}"])
