"""Find rows derived from screen text, directly or not, so that sync can skip them."""

import json
from collections.abc import Collection, Mapping

from stilltrue.documents import SCREEN_KIND
from stilltrue.store.chats import UNKNOWN_SOURCES_GID
from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations, reviews

_IN_CANDIDATES = "IN (SELECT value FROM json_each(?1))"
_IN_DERIVED = "IN (SELECT value FROM json_each(?2))"  # The result of `_derived_statement_chunks`.
_IN_DERIVED_GIDS = f"IN (SELECT gid FROM chunks WHERE id {_IN_DERIVED})"
_IS_SCREEN_CHUNK = f"(id {_IN_DERIVED} OR (SELECT kind = '{SCREEN_KIND}' FROM documents WHERE id = document))"
_IS_JUDGEMENT = f"about IN (SELECT gid FROM observations WHERE chunk {_IN_DERIVED_GIDS})"
_IS_SCREEN_OBSERVATION = (
    f"(chunk {_IN_DERIVED_GIDS} OR {_IS_JUDGEMENT} OR target IN (SELECT gid FROM observations WHERE {_IS_JUDGEMENT}))"
)
_QUERIES = {
    "documents": f"SELECT id FROM documents WHERE id {_IN_CANDIDATES} "
    f"AND (kind = '{SCREEN_KIND}' OR id IN (SELECT document FROM chunks WHERE id {_IN_DERIVED}))",
    "chunks": f"SELECT id FROM chunks WHERE id {_IN_CANDIDATES} AND {_IS_SCREEN_CHUNK}",
    "observations": f"SELECT id FROM observations WHERE id {_IN_CANDIDATES} AND {_IS_SCREEN_OBSERVATION}",
    **{
        table: f"SELECT id FROM {table} WHERE id {_IN_CANDIDATES} "
        f"AND (SELECT {_IS_SCREEN_OBSERVATION} FROM observations WHERE gid = observation)"
        for table in ("uses", "marks")
    },
    "reviews": f"SELECT id FROM reviews r WHERE id {_IN_CANDIDATES} "
    f"AND EXISTS (SELECT 1 FROM chunks WHERE gid IN (r.old, r.new) AND {_IS_SCREEN_CHUNK})",
    "messages": f"""
        WITH RECURSIVE reached (reader, read) AS (
            SELECT NULL, gid FROM messages WHERE id {_IN_CANDIDATES}
            UNION SELECT l.reader, l.read FROM reached r JOIN links l ON l.reader = r.read
        ), derived (gid) AS (
            SELECT read FROM reached WHERE (SELECT {_IS_SCREEN_CHUNK} FROM chunks WHERE gid = read)
                OR (SELECT {_IS_SCREEN_OBSERVATION} FROM observations WHERE gid = read)
                OR (read = x'{UNKNOWN_SOURCES_GID.hex()}'
                    AND EXISTS (SELECT 1 FROM documents WHERE kind = '{SCREEN_KIND}'))
            UNION SELECT reader FROM derived JOIN reached ON read = gid
        )
        SELECT id FROM derived JOIN messages USING (gid) WHERE id {_IN_CANDIDATES}
    """,
}


def find_screen_derived(tx: Transaction, rows: Mapping[str, Collection[int]]) -> dict[str, set[int]]:
    """Return those of `rows` that are derived from screen text, by kind."""
    derived_chunks = _derived_statement_chunks(tx)
    return {
        kind: _filter_derived(tx, kind, numbers, derived_chunks) if kind in _QUERIES else set()
        for kind, numbers in rows.items()
    }


def _derived_statement_chunks(tx: Transaction) -> set[int]:
    """Return the chunks of facts that tasks remembered after reading screen text, or that were accepted from it."""
    remembered = tx.rows(
        "SELECT m.id, chunk FROM statements JOIN tasks t ON t.id = task JOIN messages m ON gid = message"
    )
    reviewed = tx.id_set(
        "SELECT c.id FROM reviews r JOIN chunks c ON c.gid IN (r.old, r.new) "
        "JOIN documents d ON d.id = document WHERE kind = ?",
        SCREEN_KIND,
    )
    created = reviews.created_observation_ids(tx, reviews.by_chunks(tx, reviewed))
    chunks = accepted = set(observations.chunk_numbers(tx, created).values())
    while True:  # One task may have read what another remembered.
        messages = _filter_derived(tx, "messages", {message for message, _ in remembered}, chunks)
        if (more := accepted | {chunk for message, chunk in remembered if message in messages}) == chunks:
            return chunks
        chunks = more


def _filter_derived(tx: Transaction, kind: str, numbers: Collection[int], derived_chunks: Collection[int]) -> set[int]:
    return tx.id_set(_QUERIES[kind], json.dumps(list(numbers)), json.dumps(list(derived_chunks)))
