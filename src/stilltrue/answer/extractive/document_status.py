"""Tells whether a passage is in a document that is marked superseded or rejected."""

from stilltrue.answer.extractive import markup
from stilltrue.results.search import Chunk
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.text.terms import content_terms

# A status applies to the chunks that follow it this closely, and from a document's first chunks to all of it.
_NEAREST_CHUNKS, _OPENING_CHUNKS = 8, 2


def retired_status_at(tx: Transaction, chunk: Chunk, position: int, question: str) -> str | None:
    """Return a status such as "superseded", unless the question names that status and so wants such a document."""
    earlier = chunks.preceding_texts(tx, chunk.id.number, _NEAREST_CHUNKS, _OPENING_CHUNKS)
    status = markup.retired_status(chunk.text, position, [chunk.title, *(chunk.heading or "").split(" › ")], earlier)
    return status if status and content_terms(status).isdisjoint(content_terms(question)) else None
