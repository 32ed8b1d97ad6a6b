"""Move documents and their observations to another scope. Their chunks and facts keep their ids."""

from collections.abc import Collection

from stilltrue.documents import digest
from stilltrue.store.chunk_writer import thread_id
from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json
from stilltrue.store.documents import DocumentWriter


def documents_of_sources(tx: Transaction, sources: Collection[int]) -> set[int]:
    return tx.id_set(f"SELECT document FROM origins WHERE source {IN_IDS_SQL}", ids_json(sources))


def move_documents(tx: Transaction, writer: DocumentWriter, documents: Collection[int], old: str, new: str) -> None:
    """Move those of `documents` that are in scope `old` to `new`. The facts may then need to be derived again."""
    query = f"SELECT id, gid, thread FROM documents WHERE id {IN_IDS_SQL} AND scope = ?2"
    for number, gid, thread in tx.rows(query, ids_json(documents), old):
        origins = tx.rows("SELECT source, key, version FROM origins WHERE document = ?", number)
        # The global id comes from the scope and the content, which is the key of a message or a statement.
        contents = [bytes.fromhex(key) for _, key, _ in origins if len(key) == 32 and not key.strip("0123456789abcdef")]
        new_gid = next((digest(new, content) for content in contents if digest(old, content) == gid), gid)
        duplicate = tx.value("SELECT id FROM documents WHERE gid = ? AND id != ?", new_gid, number)
        for source, key, version in origins:
            tx.rows("DELETE FROM origins WHERE source = ? AND key = ?", source, key)
            moved = _copy_source_to_scope(tx, source, new), key, duplicate or number, version
            tx.rows("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, ?)", *moved)
        chunks = tx.rows(
            "UPDATE chunks SET (device, seq, scope, thread) = (?, ?, ?, ?) WHERE document = ? RETURNING id, gid",
            *(*tx.next_device_seq(), new, thread_id(new, number, thread), number),
        )
        tx.update_stamped("documents", number, gid=gid if duplicate else new_gid, scope=new)
        for chunk, chunk_gid in chunks:
            tx.rows("UPDATE observations SET scope = ? WHERE chunk = ?", new, chunk_gid)
            writer.indexer.mark_changed(chunk)
        if duplicate:
            writer.remove(number)
    tx.rows(
        "DELETE FROM sources WHERE scope = ?1 AND location != '' "
        "AND NOT EXISTS (SELECT 1 FROM origins WHERE source = id) "
        "AND location IN (SELECT location FROM sources WHERE scope = ?2)",
        *(old, new),
    )


def move_aliases_and_watches(tx: Transaction, aliases: Collection[int], old: str, new: str) -> None:
    tx.rows(f"UPDATE aliases SET scope = ?3 WHERE id {IN_IDS_SQL} AND scope = ?2", ids_json(aliases), old, new)
    tx.rows("UPDATE OR IGNORE watches SET scope = ? WHERE scope = ?", new, old)


def has_misplaced_facts(tx: Transaction) -> bool:
    """Return whether an observation changed scope, here or on another device, since its fact was derived."""
    query = "SELECT 1 FROM placings p JOIN observations o ON o.id = observation WHERE p.scope != o.scope LIMIT 1"
    return bool(tx.value(query))


def _copy_source_to_scope(tx: Transaction, source: int, scope: str) -> int:
    query = (
        "INSERT INTO sources (scope, location, version, whole, elsewhere) "
        "SELECT ?, location, version, whole, elsewhere FROM sources WHERE id = ? "
        "ON CONFLICT DO UPDATE SET scope = excluded.scope RETURNING id"
    )
    return int(tx.value(query, scope, source))
