"""Rebuild the keyword index and the catalog from the chunks."""

import numpy as np

from stilltrue.documents import Passage
from stilltrue.store.database import Transaction
from stilltrue.store.index import catalog, keywords, vectors
from stilltrue.store.index.blocks import BlockCache
from stilltrue.store.index.indexer import IndexEntryBuilder, Indexer


def begin(tx: Transaction) -> int:
    """Remove index entries that have no chunk, queue the chunks that have no vector, and return the chunk count."""
    keywords.rebuild(tx)
    present = np.fromstring(tx.value("SELECT group_concat(id) FROM chunks") or "", np.int64, sep=",")
    listed = np.flatnonzero(BlockCache("catalog", catalog.ROW_DTYPE).refresh(tx)[0]["scope"])
    strays = tx.id_set(
        "SELECT chunk FROM vectors UNION SELECT chunk FROM unembedded UNION SELECT chunk FROM multilingual_vectors "
        "EXCEPT SELECT id FROM chunks"
    )
    indexer = Indexer(tx)
    for chunk in strays.union(np.setdiff1d(listed, present).tolist()):
        indexer.remove(chunk)
    indexer.save()
    tx.rows("INSERT OR IGNORE INTO unembedded (chunk) SELECT id FROM embeddable EXCEPT SELECT chunk FROM vectors")
    tx.set_meta("keywords outdated", int(present.max(initial=0)))
    return len(present)


def last_outdated_chunk(tx: Transaction) -> int:
    """Return the last chunk whose keywords are still to be indexed again, or 0."""
    return int(tx.meta("keywords outdated") or 0)


def reindex_batch(tx: Transaction, limit: int, build_entry: IndexEntryBuilder) -> int:
    """Index the newest of the outdated chunks, and return how many there were."""
    query = "SELECT id, text, heading, title, url FROM chunks WHERE id <= ? ORDER BY id DESC LIMIT ?"
    rows = tx.rows(query, last_outdated_chunk(tx), limit)[::-1]
    tx.set_meta("keywords outdated", rows[0][0] - 1 if len(rows) == limit else 0)
    indexer = Indexer(tx)
    for chunk, text, heading, title, url in rows:
        indexer.put(chunk, build_entry(Passage(text, heading), title, url))
    indexer.save()
    return len(rows)


def requeue_vectors(tx: Transaction) -> None:
    """Queue every chunk for embedding, unless an interrupted rebuild still has some queued."""
    if not tx.value("SELECT 1 FROM unembedded WHERE ticket <= ? LIMIT 1", tx.meta("rebuild") or 0):
        vectors.enqueue_all(tx)
        tx.set_meta("rebuild", tx.value("SELECT max(ticket) FROM unembedded") or 0)
