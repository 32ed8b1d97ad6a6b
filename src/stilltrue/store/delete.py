"""The queries behind `forget`: find the rows to erase, and delete them with everything that refers to them."""

import json
import os
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from stilltrue.documents import FILE_KINDS, MAIL_APP, UPLOAD_PREFIX, Passage, remove_heading_levels
from stilltrue.store.chats import SOURCE_TABLES, UNKNOWN_SOURCES_GID, VISIBLE_MESSAGES_SQL
from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json
from stilltrue.store.documents import LOCAL_ORIGINS_SQL
from stilltrue.store.feature_tables import FEATURE_TABLES
from stilltrue.store.index import vectors
from stilltrue.store.index.indexer import IndexEntryBuilder, Indexer

TextMatcher = Callable[[str], bool]
_IN_PERIOD = "(?2 IS NULL OR time >= ?2) AND (?3 IS NULL OR time < ?3)"
_BY_ID = "WHERE id = ?2 AND (?1 IS NULL OR scope = ?1)"
_DESCRIBE_MESSAGE = f"SELECT m.text, 'chat_' || c.id || ' · ' || m.role, m.time FROM {VISIBLE_MESSAGES_SQL}"
DESCRIPTION_QUERIES = {
    "message": f"{_DESCRIBE_MESSAGE} AND m.id = ?2",
    "task": f"{_DESCRIBE_MESSAGE} AND m.gid = (SELECT message FROM tasks WHERE id = ?2)",
    "chat": f"SELECT title, 'its title', time FROM chats {_BY_ID}",
    "alias": f"SELECT name || ' means ' || means, NULL, NULL FROM aliases {_BY_ID}",
    "watch": f"SELECT location, NULL, NULL FROM watches {_BY_ID}",
    **{kind: f"SELECT body ->> 'name', NULL, time FROM {table} {_BY_ID}" for kind, table in FEATURE_TABLES.items()},
}


class ErasedChunk(NamedTuple):
    """The fields needed to fingerprint a chunk, so that it is recognised if it is imported again."""

    scope: str
    text: str
    time: int
    author: str | None
    kind: str
    is_dated: bool
    document: bytes
    thread: str | None
    number: int
    title: str | None
    heading: str | None
    url: str | None
    app: str | None
    ref: str | None
    gid: bytes
    locations: list[str]


def searchable_fields(tx: Transaction) -> Iterator[Any]:
    """Yield each chunk's id, text, author, app, title, heading, thread, URL and ref."""
    return tx.sql.execute(
        "SELECT c.id, text, author, app, title, heading, d.thread, url, ref "
        "FROM chunks c JOIN documents d ON d.id = c.document WHERE ?1 IS NULL OR c.scope = ?1 ORDER BY c.id",
        (tx.confined_to,),
    )


def chunks_at_location(tx: Transaction, location: str) -> set[int]:
    """Return the chunks of a source, or of the document whose global id is `location` in hexadecimal."""
    return tx.id_set(
        "SELECT c.id FROM sources s JOIN origins ON source = s.id JOIN chunks c USING (document) WHERE location = ?1 "
        "UNION SELECT c.id FROM documents d JOIN chunks c ON document = d.id WHERE d.gid = unhex(?1)",
        location,
    )


def chunk_gid(tx: Transaction, chunk: int) -> bytes:
    return bytes(tx.value("SELECT gid FROM chunks WHERE id = ?", chunk))


def filter_statement_chunks(tx: Transaction, chunks: Collection[int]) -> set[int]:
    kind = "(SELECT kind FROM documents WHERE id = document)"
    return tx.id_set(f"SELECT id FROM chunks WHERE id {IN_IDS_SQL} AND {kind} = 'statement'", ids_json(chunks))


def uploads_named(tx: Transaction, name: str) -> list[str]:
    uploads = (location for location in source_locations(tx) if location.startswith(UPLOAD_PREFIX))
    return [location for location in uploads if name in (location, location.partition("/")[2])]


def other_file_versions(tx: Transaction, location: str) -> list[str]:
    """Return the files that this file replaced, whose text may be kept for a citation, and its own replacement."""
    query = (
        "SELECT o.location FROM sources s JOIN sources o ON o.id = s.replaced_by OR o.replaced_by = s.id "
        "WHERE s.location = ?2 AND (?1 IS NULL OR s.scope = ?1)"
    )
    return tx.column(query, tx.confined_to, location)


def locations_on_other_devices(tx: Transaction, chunks: Collection[int]) -> list[str]:
    """Return the locations from which other devices imported these chunks."""
    return tx.column(
        "SELECT DISTINCT location FROM chunks c JOIN origins USING (document) JOIN sources s ON s.id = source "
        f"WHERE c.id {IN_IDS_SQL} AND elsewhere AND location != '' ORDER BY location",
        ids_json(chunks),
    )


def remove_erased_headings(
    tx: Transaction, document: bytes, is_erased: TextMatcher, build_entry: IndexEntryBuilder
) -> None:
    """Remove erased lines from the title and headings that a document's remaining chunks repeat."""
    indexer = Indexer(tx)
    for number, text, url, *labels in tx.rows(
        "SELECT c.id, text, url, title, heading FROM chunks c JOIN documents d ON d.id = document WHERE d.gid = ?",
        document,
    ):
        title, heading = (remove_heading_levels(label, is_erased) for label in labels)
        if [title, heading] != labels:
            tx.update_stamped("chunks", number, title=title, heading=heading)
            indexer.put(number, build_entry(Passage(text, heading), title, url))
            vectors.remove(tx, [number])
            vectors.enqueue(tx, number)
    indexer.save()


def chunks_shared_with_other_files(tx: Transaction, location: str) -> set[int]:
    """Return the chunks from this file or folder that another file also has, as overlapping table exports do."""
    under = "(location = ?1 OR location BETWEEN ?2 AND ?2 || char(0x10FFFF))"
    return tx.id_set(
        f"SELECT id FROM chunks WHERE document IN (SELECT document FROM {LOCAL_ORIGINS_SQL} AND {under} "
        f"AND (SELECT kind IN {FILE_KINDS} FROM documents WHERE id = document) AND EXISTS (SELECT 1 FROM origins o "
        f"JOIN sources s ON s.id = o.source WHERE o.document = origins.document AND NOT s.elsewhere AND NOT {under})) "
        "AND (?3 IS NULL OR scope = ?3)",
        *(location, location.rstrip(os.sep) + os.sep, tx.confined_to),
    )


def describe_row(tx: Transaction, kind: str, number: int) -> tuple[str, str | None, int | None] | None:
    """Return the text, origin and time to show the user for a row. `kind` is a key of `DESCRIPTION_QUERIES`."""
    return next(iter(tx.rows(DESCRIPTION_QUERIES[kind], tx.confined_to, number)), None)


def observations_matching(tx: Transaction, matches: TextMatcher, since: int | None, until: int | None) -> set[int]:
    rows = tx.sql.execute(
        "SELECT id, concat_ws(char(0), subject, attribute, value, sentence, source) FROM observations "
        f"WHERE (?1 IS NULL OR scope = ?1) AND {_IN_PERIOD}",
        (tx.confined_to, since, until),
    )
    return {number for number, text in rows if matches(text)}


def chunks_in_period(tx: Transaction, since: int | None, until: int | None, app: str | None) -> set[int]:
    query = f"SELECT id, app FROM chunks WHERE (?1 IS NULL OR scope = ?1) AND {_IN_PERIOD}"
    rows = tx.sql.execute(query, (tx.confined_to, since, until))
    return {number for number, name in rows if app is None or (name or "").casefold() == app.casefold()}


def chunks_stated_by(tx: Transaction, source: str) -> set[int]:
    rows = tx.rows(
        "SELECT c.id, o.source FROM observations o JOIN chunks c ON c.gid = o.chunk "
        "WHERE o.act = 'state' AND (?1 IS NULL OR o.scope = ?1)",
        tx.confined_to,
    )
    return {number for number, name in rows if name.casefold() == source.casefold()}


def observations_of_chunks(tx: Transaction, chunks: Collection[int]) -> set[int]:
    query = f"SELECT o.id FROM chunks c JOIN observations o ON o.chunk = c.gid WHERE c.id {IN_IDS_SQL}"
    return tx.id_set(query, ids_json(chunks))


def messages_matching(tx: Transaction, matches: TextMatcher, since: int | None, until: int | None) -> set[int]:
    rows = tx.sql.execute(
        "SELECT id, concat_ws(char(0), text, (SELECT group_concat(atom, char(0)) FROM json_tree(outside))) "
        f"FROM messages WHERE {_IN_PERIOD} "
        "AND (?1 IS NULL OR chat IN (SELECT gid FROM chats WHERE scope = ?1 AND confined))",
        (tx.confined_to, since, until),
    )
    return {number for number, text in rows if matches(text)}


def messages_of_chat(tx: Transaction, chat: int) -> set[int]:
    return tx.id_set(f"SELECT m.id FROM {VISIBLE_MESSAGES_SQL} AND c.id = ?2", tx.confined_to, chat)


def chats_with_matching_title(tx: Transaction, matches: TextMatcher) -> set[int]:
    query = "SELECT id, title FROM chats WHERE title NOTNULL AND (?1 IS NULL OR (scope = ?1 AND confined))"
    return {number for number, title in tx.rows(query, tx.confined_to) if matches(title)}


def messages_that_read(
    tx: Transaction, chunks: Collection[int], observations: Collection[int], messages: Collection[int], is_echo: bool
) -> set[int]:
    """Return the messages that read these rows, directly or not, in any scope: the owner's chats quote every scope.

    `is_echo` means that another device's erasure is being applied. Messages with unknown sources then count only if
    this device wrote them, because the other device may have written its own after the erasure.
    """
    return tx.id_set(
        f"""
        WITH RECURSIVE erased (gid) AS (
            SELECT gid FROM chunks WHERE id {IN_IDS_SQL}
            UNION SELECT gid FROM observations WHERE id IN (SELECT value FROM json_each(?2))
            UNION SELECT gid FROM messages WHERE id IN (SELECT value FROM json_each(?3))
            UNION SELECT reader FROM links JOIN messages ON gid = reader WHERE read = ?4 AND device = ifnull(?5, device)
            UNION SELECT reader FROM erased JOIN links ON read = gid
        )
        SELECT id FROM erased JOIN messages USING (gid)
        """,
        *map(ids_json, (chunks, observations, messages)),
        UNKNOWN_SOURCES_GID if chunks or observations else None,
        tx.meta("device") if is_echo else None,
    )


def requests_matching(tx: Transaction, matches: TextMatcher, since: int | None, until: int | None) -> set[int]:
    query = f"SELECT id, url FROM outbound WHERE (?1 IS NULL OR scope = ?1) AND {_IN_PERIOD}"
    return {number for number, url in tx.rows(query, tx.confined_to, since, until) if matches(url)}


def aliases_matching(tx: Transaction, matches: TextMatcher) -> set[int]:
    rows = tx.rows("SELECT id, name, means FROM aliases WHERE ?1 IS NULL OR scope = ?1", tx.confined_to)
    return {number for number, *names in rows if any(map(matches, names))}


def source_locations(tx: Transaction) -> list[str]:
    return tx.column("SELECT location FROM sources WHERE location != '' AND (?1 IS NULL OR scope = ?1)", tx.confined_to)


def emptied_locations(tx: Transaction, chunks: Collection[int]) -> set[str]:
    """Return the files and URLs that would have no chunks left without these."""
    query = (
        "SELECT location FROM sources s WHERE location != '' AND id IN "
        f"(SELECT source FROM chunks JOIN origins USING (document) WHERE id {IN_IDS_SQL}) AND NOT EXISTS "
        f"(SELECT 1 FROM origins JOIN chunks c USING (document) WHERE source = s.id AND c.id NOT {IN_IDS_SQL})"
    )
    return set(tx.column(query, ids_json(chunks)))


def load_chunks_to_erase(tx: Transaction, chunks: Collection[int]) -> Iterator[ErasedChunk]:
    for *row, locations in tx.rows(
        "SELECT c.scope, text, time, author, d.kind, d.dated, d.gid, d.thread, c.id, title, heading, url, app, "
        "ref, c.gid, (SELECT json_group_array(location) FROM origins JOIN sources s ON s.id = source "
        "WHERE document = d.id AND location != '') "
        f"FROM chunks c JOIN documents d ON d.id = c.document WHERE c.id {IN_IDS_SQL}",
        ids_json(chunks),
    ):
        yield ErasedChunk._make((*row, json.loads(locations)))


def fully_erased_event_series(tx: Transaction, chunks: Collection[int]) -> list[tuple[str, str]]:
    """Return the scope and thread of each calendar series that has no current chunks besides these."""
    return tx.rows(
        "SELECT c.scope, d.thread FROM chunks c JOIN documents d ON d.id = c.document "
        f"WHERE c.id {IN_IDS_SQL} AND kind = 'event' AND NOT c.outdated GROUP BY c.thread "
        "HAVING count(*) = (SELECT count(*) FROM chunks WHERE thread = c.thread AND NOT outdated)",
        ids_json(chunks),
    )


def move_observation(tx: Transaction, number: int, chunk: bytes) -> None:
    tx.update_stamped("observations", number, chunk=chunk)


def delete_observations(tx: Transaction, numbers: Collection[int]) -> list[bytes]:
    """Delete observations, with their slot assignments (the `placings` table). Return their global ids."""
    tx.rows(f"DELETE FROM placings WHERE observation {IN_IDS_SQL}", ids_json(numbers))
    return _delete(tx, "observations", numbers)


def chats_of_messages(tx: Transaction, messages: Collection[int]) -> set[int]:
    query = f"SELECT c.id FROM messages m JOIN chats c ON c.gid = chat WHERE m.id {IN_IDS_SQL}"
    return tx.id_set(query, ids_json(messages))


def documents_of_chunks(tx: Transaction, chunks: Collection[int], *, only_local: bool) -> set[int]:
    local = f"AND document IN (SELECT document FROM {LOCAL_ORIGINS_SQL})" if only_local else ""
    return tx.id_set(f"SELECT document FROM chunks WHERE id {IN_IDS_SQL} {local}", ids_json(chunks))


def attachment_chunks(tx: Transaction, chunk: int) -> list[int]:
    """If this is a mail's first chunk, return those of its attachments. Their headings differ from the body's."""
    return tx.column(
        "SELECT c.id FROM chunks first JOIN chunks c ON c.document = first.document "
        "WHERE first.id = ? AND first.app = ? AND first.position = 0 AND c.heading IS NOT first.heading",
        *(chunk, MAIL_APP),
    )


def delete_messages(tx: Transaction, numbers: Collection[int], chats: Collection[int]) -> list[bytes]:
    """Delete the messages, and any of `chats` that are then empty. Return the messages' global ids."""
    gids = _delete(tx, "messages", numbers)
    tx.sql.executemany("DELETE FROM links WHERE reader = ?", ((gid,) for gid in gids))
    tx.rows(f"DELETE FROM chats WHERE id {IN_IDS_SQL} AND gid NOT IN (SELECT chat FROM messages)", ids_json(chats))
    return gids


def delete_dangling_links(tx: Transaction) -> None:
    """Delete links to rows that no longer exist. A chunk's global id is an unkeyed hash of its text."""
    for table, column in (("found", "gid"), ("links", "read")):
        absent = " AND ".join(f"{column} NOT IN (SELECT gid FROM {read})" for read in SOURCE_TABLES)
        tx.rows(f"DELETE FROM {table} WHERE {column} != ? AND {absent}", UNKNOWN_SOURCES_GID)


def delete_aliases(tx: Transaction, numbers: Collection[int]) -> list[bytes]:
    return _delete(tx, "aliases", numbers)


def redact_request_urls(tx: Transaction, numbers: Collection[int]) -> None:
    """Erase the URLs in the outbound log, but keep the fact that the requests were made."""
    tx.rows(f"UPDATE outbound SET url = '(erased)' WHERE id {IN_IDS_SQL}", ids_json(numbers))


def flag_sources_for_reimport(tx: Transaction, documents: Collection[int]) -> None:
    """Make the next import read these documents' sources again, so that it reports how much it left out."""
    sources = f"SELECT source FROM origins WHERE document {IN_IDS_SQL}"
    tx.rows(f"UPDATE sources SET whole = 0 WHERE id IN ({sources})", ids_json(documents))


def flag_filtered_sources_for_reimport(tx: Transaction) -> None:
    tx.rows("UPDATE sources SET whole = 0 WHERE left_out")


def delete_chunks(tx: Transaction, numbers: Collection[int], documents: Collection[int]) -> None:
    """Delete the chunks, any of `documents` that are then empty, and the sources and labels that are left unused."""
    indexer = Indexer(tx)
    tx.rows(f"DELETE FROM chunks WHERE id {IN_IDS_SQL}", ids_json(numbers))
    for number in numbers:
        indexer.remove(number)
    indexer.save()
    has_no_chunks = "NOT EXISTS (SELECT 1 FROM chunks WHERE document = d.id)"
    query = f"SELECT id FROM documents d WHERE id {IN_IDS_SQL} AND {has_no_chunks}"
    empty = ids_json(tx.id_set(query, ids_json(documents)))
    sources = ids_json(tx.id_set(f"DELETE FROM origins WHERE document {IN_IDS_SQL} RETURNING source", empty))
    tx.rows(f"DELETE FROM documents WHERE id {IN_IDS_SQL}", empty)
    # An older version of an erased file must not take its place.
    is_emptied = "NOT EXISTS (SELECT 1 FROM origins WHERE source = replaced_by)"
    tx.rows(f"UPDATE sources SET replaced_by = id WHERE replaced_by {IN_IDS_SQL} AND {is_emptied}", sources)
    is_unused = "NOT EXISTS (SELECT 1 FROM origins WHERE source = s.id)"
    tx.rows(f"DELETE FROM sources AS s WHERE id {IN_IDS_SQL} AND location != '' AND {is_unused}", sources)
    for kind in ("author", "app"):
        used = f"SELECT {kind} FROM chunks WHERE {kind} NOTNULL"
        tx.rows(f"DELETE FROM labels WHERE kind = ? AND name NOT IN ({used})", kind)


def delete_empty_sources(tx: Transaction, matches: TextMatcher) -> None:
    """Delete the matching sources that have no text left, since a file's name stays on record without its text."""
    for source, location in tx.rows(
        "SELECT id, location FROM sources s WHERE location != '' AND (?1 IS NULL OR scope = ?1) "
        "AND NOT EXISTS (SELECT 1 FROM origins WHERE source = s.id)",
        tx.confined_to,
    ):
        if matches(location):
            tx.rows("DELETE FROM sources WHERE id = ?", source)


def outdated_chunks_of_source(tx: Transaction, location: str, url: str) -> set[int]:
    """Return the chunks with no origin left: earlier versions of a file or folder, and a watched page's values."""
    return tx.id_set(
        "SELECT id FROM chunks WHERE (?1 IS NULL OR scope = ?1) "
        "AND (outdated OR (SELECT kind IN ('fetched', 'place') FROM documents WHERE id = document)) "
        "AND (url IN (?2, ?3) OR url BETWEEN ?3 || '/' AND ?3 || '/' || char(0x10FFFF))",
        *(tx.confined_to, location, url.rstrip("/" + os.sep)),
    )


def _delete(tx: Transaction, table: str, numbers: Collection[int]) -> list[bytes]:
    return tx.column(f"DELETE FROM {table} WHERE id {IN_IDS_SQL} RETURNING gid", ids_json(numbers))
