"""`reindex`: all that is derived, made again from the chunks and observations."""

from stilltrue.errors import EmbedderError, UsageError
from stilltrue.facts import door
from stilltrue.recall import indexing
from stilltrue.recall.embedding import Embedding
from stilltrue.results.progress import OnProgress
from stilltrue.results.upkeep import ReindexReport
from stilltrue.store import passage_changes, scrubbing
from stilltrue.store.database import Database


def reindex(database: Database, embedding: Embedding, missing: bool, progress: OnProgress) -> ReindexReport:
    scrubbing.scrub(database)
    if missing:
        return ReindexReport(0, embedding.catch_up(progress), [])
    if database.scope is not None:
        raise UsageError("A full reindex is of every scope. Run it without a scope.")
    chunks = indexing.rebuild(database, progress)
    with database.write() as tx:
        door.rebuild(tx)
        passage_changes.clear(tx)
    try:
        return ReindexReport(chunks, embedding.catch_up(progress, afresh=True) if chunks else 0, [])
    except EmbedderError as error:
        return ReindexReport(chunks, 0, [f"Only the facts and the keyword index were rebuilt. {error}"])
