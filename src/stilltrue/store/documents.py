"""Write documents. Adding the same document again changes nothing, and an edit keeps the unchanged chunks.

A source is a file, upload or URL, and an origin links a source to one of its documents. In the `sources` table, `whole`
means that the version was stored completely, and `elsewhere` that another device imported the source.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from stilltrue.clock import to_micros
from stilltrue.disk import is_file_missing
from stilltrue.documents import (
    FILE_KINDS,
    HISTORY_KINDS,
    MAIL_APP,
    PARTIAL_MAIL_KIND,
    UPLOAD_PREFIX,
    Document,
    SourceVersion,
    digest,
    editable_message_id,
    event_occurrence_thread,
    event_series_thread,
)
from stilltrue.errors import UnreadableInputError
from stilltrue.store import file_ids, sources, transcripts
from stilltrue.store.chunk_writer import ChunkCounts, ChunkWriter, thread_id
from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json
from stilltrue.store.index.indexer import IndexEntryBuilder, Indexer
from stilltrue.store.sources import IS_NOT_HISTORY_SQL
from stilltrue.store.tombstones import Tombstones, old_source_fingerprint

LOCAL_ORIGINS_SQL = "origins JOIN sources ON id = source WHERE NOT elsewhere"
# A series is read at least this far ahead, so a day that it lacks before then was deleted.
_SERIES_READ_AHEAD_MICROS = 365 * 86_400 * 10**6


def has_extracted_facts(tx: Transaction, content: bytes) -> bool:
    """Return whether facts were extracted from the document: here, on another device or by an earlier release."""
    query = (
        "SELECT id IN learnt OR EXISTS (SELECT 1 FROM chunks c JOIN observations o ON o.chunk = c.gid "
        "WHERE document = d.id) FROM documents d WHERE gid = ?"
    )
    return bool(tx.value(query, digest(tx.scope, content)))


def mark_facts_extracted(tx: Transaction, content: bytes) -> None:
    tx.rows("INSERT OR IGNORE INTO learnt SELECT id FROM documents WHERE gid = ?", digest(tx.scope, content))


def document_chunks(tx: Transaction, content: bytes) -> list[tuple[bytes, str]]:
    """Return the global id and text of each of a document's chunks."""
    query = "SELECT c.gid, text FROM documents d JOIN chunks c ON c.document = d.id WHERE d.gid = ? ORDER BY position"
    return tx.rows(query, digest(tx.scope, content))


def mark_read_by_old_version(tx: Transaction, numbers: Iterable[int]) -> None:
    kinds = (*FILE_KINDS, "message", "quoted")
    query = f"INSERT OR IGNORE INTO old_wording SELECT id FROM documents WHERE id {IN_IDS_SQL} AND kind IN {kinds}"
    tx.rows(query, ids_json(numbers))


def read_by_old_version(tx: Transaction, gids: Iterable[bytes]) -> set[bytes]:
    """Return those of the documents whose text is still as format 1's readers worded it."""
    query = "SELECT 1 FROM documents JOIN old_wording ON document = id WHERE gid = ?"
    return {gid for gid in gids if tx.value(query, gid)}


class DocumentWriter:
    """Writes documents within one write transaction. Call `save` before the transaction ends."""

    def __init__(self, tx: Transaction, build_entry: IndexEntryBuilder) -> None:
        self.tally = ChunkCounts()
        self.indexer = Indexer(tx)
        self._tx = tx
        self._chunks = ChunkWriter(tx, self.indexer, build_entry, self.tally)
        self._has_lost_origins = False
        self._source_ids: dict[tuple[SourceVersion, str], int] = {}

    def begin_source(self, source: SourceVersion) -> None:
        self._source_ids.clear()
        if source.location:
            Tombstones(self._tx).remove_address(self._tx.scope, source.location)
        if source.moved_from:
            sources.move(self._tx, source.moved_from, source.location)
        self._tx.rows(
            "INSERT INTO sources (scope, location, version, changed, whole) VALUES (?1, ?2, ?3, ?4, 0) "
            "ON CONFLICT DO UPDATE SET (version, changed, whole, left_out, replaced_by) = (?3, ?4, 0, 0, NULL)",
            *(self._tx.scope, source.location, source.version, source.modified_time),
        )

    def put(self, source: SourceVersion, document: Document, *, refill: bool = False) -> int:
        """Store a document and return its id. With `refill`, a stored document gets its erased chunks back."""
        tx, source_id = self._tx, self._source_id(source)
        if document.app == MAIL_APP and document.kind in HISTORY_KINDS and not self._admit_mail(document):
            return 0
        gid = file_ids.document_gid(tx, source, document)
        if not self._admit_message_version(gid, document):
            return 0
        query = "SELECT id, outdated OR kind = ? OR id IN filtered, id IN old_wording FROM documents WHERE gid = ?"
        [(stored, is_incomplete, is_old)] = tx.rows(query, PARTIAL_MAIL_KIND, gid) or [(None, False, False)]
        key, former = self._find_origin(source_id, source, document, stored)
        if stored:
            number = stored
            is_renamed = source.moved_from and document.name
            if refill or is_incomplete or is_renamed or (is_old and not self._has_old_erasure_elsewhere(number)):
                self._update(number, gid, document)
            else:
                count = "SELECT count(*) FROM chunks WHERE document = ? AND NOT outdated"
                self.tally.unchanged += tx.value(count, number)
        else:
            number = self._write_new_version(source, gid, document, former)
        if document.revision is not None:
            update = "UPDATE documents SET revision = max(ifnull(revision, ?1), ?1) WHERE id = ?2"
            tx.rows(update, document.revision, number)
        tx.rows(
            "INSERT INTO origins VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET document = excluded.document, version = excluded.version",
            *(source_id, key, number, source.version),
        )
        if former and former != number:
            self._drop_if_unreferenced(former)
        if stored and not former:
            self._record_new_location(number, source.location, is_whole_file=document.key == "")
        return int(number)

    def _has_old_erasure_elsewhere(self, document: int) -> bool:
        """Return whether another device erased some of the text, which a new wording would bring back."""
        marks = (old_source_fingerprint(self._tx.scope, location) for location in self.remote_locations(document))
        return any(map(Tombstones(self._tx).has, marks))

    def _write_new_version(self, source: SourceVersion, gid: bytes, document: Document, former: int) -> int:
        """Store new content and return its id. Edit the `former` document, unless another origin also points at it."""
        tx = self._tx
        if former and tx.value(f"SELECT count(*) FROM {LOCAL_ORIGINS_SQL} AND document = ?", former) == 1:
            self.set_remote_locations(former, ())  # The other devices' files have not changed with this one.
            self._update(former, gid, document)
            return former
        number = tx.insert_stamped("documents", scope=tx.scope, added=tx.now, **_columns(gid, document))
        self._chunks.write(number, gid, document, is_new=True)
        if document.key == "" and not former:
            self._replace_remote_version(number, source.location)
        return number

    def _update(self, number: int, gid: bytes, document: Document) -> None:
        self._tx.update_stamped("documents", number, outdated=0, **_columns(gid, document))
        self._tx.rows("DELETE FROM old_wording WHERE document = ?", number)
        self._chunks.write(number, gid, document, is_new=False)

    def _record_new_location(self, document: int, location: str, *, is_whole_file: bool) -> None:
        """Note that a stored document was found at another location on this device."""
        self.set_remote_locations(document, self.remote_locations(document) - {location})
        if is_whole_file and Path(location).is_absolute():
            # An export records a file's path but not its bytes, so a move of that file is detected only now.
            for other in self._tx.column(f"SELECT location FROM {LOCAL_ORIGINS_SQL} AND document = ?", document):
                if is_file_missing(other):
                    self.detach_shared_documents(other)

    def record_filtered_count(self, source: SourceVersion, document: int, count: int) -> None:
        """Count erased passages that were left out. `document` is 0, unless it may get that text back later."""
        self._tx.rows("UPDATE sources SET left_out = left_out + ? WHERE id = ?", count, self._source_id(source))
        self._tx.rows("INSERT OR IGNORE INTO filtered SELECT id FROM documents WHERE id = ?", document)

    def first_chunk_gid(self, document: int) -> bytes:
        return bytes(self._tx.value("SELECT gid FROM chunks WHERE document = ? ORDER BY position LIMIT 1", document))

    def finish_source(self, source: SourceVersion) -> None:
        """Mark a source as completely read, and drop the documents that it no longer has, except for history."""
        source_id = self._source_id(source)
        self._delete_origins(f"source = ? AND version != ? AND {IS_NOT_HISTORY_SQL}", source_id, source.version)
        text_file = (
            "SELECT 1 FROM origins JOIN documents ON id = document WHERE source = ?1 AND key = '' AND kind = 'text'"
        )
        if self._tx.value(text_file, source_id):  # Format 1 took some diaries for chats.
            self._delete_origins("source = ? AND key != '' AND document IN old_wording", source_id)
        self._tx.rows("UPDATE sources SET whole = 1 WHERE id = ?", source_id)
        if "://" in source.location:  # A web page is the same page, whichever device read it before.
            other = "SELECT id FROM sources WHERE location = ? AND scope = ? AND elsewhere"
            self._delete_origins(f"source = ({other}) AND {IS_NOT_HISTORY_SQL}", source.location, self._tx.scope)

    def keep_latest_revisions(self, threads: Iterable[str]) -> None:
        """Keep only each thread's highest revision, so that a moved meeting loses the time in an older export."""
        threads = set(threads)
        for thread in threads:
            self._keep_highest(self._revisions(thread))
        for series in set(map(event_series_thread, threads)):
            if invitations := self._invitations(series):
                self._settle_invitations(series, invitations)

    def _invitations(self, series: str) -> list[tuple[int, str, int]]:
        """Return the id, thread and revision of each invitation to one day of the series."""
        return self._tx.rows(
            "SELECT id, thread, revision FROM documents WHERE revision NOTNULL AND instr(thread, '/') "
            "AND thread > ?1 || '/' AND thread < ?1 || '0' AND scope = ?2 AND NOT outdated",
            *(series, self._tx.scope),
        )

    def _settle_invitations(self, series: str, invitations: list[tuple[int, str, int]]) -> None:
        """An invitation replaces its day of an older series, and gives way to a newer series from any device."""
        tx, occurrences = self._tx, self._revisions(series)
        days: dict[str, list[int]] = defaultdict(list)
        for number, _ in occurrences:
            for key in tx.column(f"SELECT DISTINCT key FROM {LOCAL_ORIGINS_SQL} AND document = ?", number):
                days[event_occurrence_thread(series, key)].append(number)
        newest = max((revision for _, revision in occurrences), default=-1)
        for invitation, thread, revision in invitations:
            start = tx.value("SELECT min(time) FROM chunks WHERE document = ?", invitation) or 0
            if revision > newest:
                for number in days.pop(thread, ()):
                    self.remove(number)
            elif thread in days or start < tx.now + _SERIES_READ_AHEAD_MICROS:
                self.remove(invitation)

    def _revisions(self, thread: str) -> list[tuple[int, int]]:
        return self._tx.rows(
            "SELECT DISTINCT d.id, revision FROM chunks c JOIN documents d ON d.id = c.document "
            "WHERE c.thread = ? AND NOT c.outdated AND revision NOTNULL",
            thread_id(self._tx.scope, 0, thread),
        )

    def _keep_highest(self, revisions: list[tuple[int, int]]) -> None:
        highest = max((revision for _, revision in revisions), default=0)
        for number in (number for number, revision in revisions if revision < highest):
            self.remove(number)

    def remove_source(self, location: str, *, is_replaced: bool = False) -> None:
        """Drop the documents of a deleted or replaced file, except for history and those that another file has."""
        self._tx.rows(  # Another file may have an event that this file's later revision had replaced.
            "UPDATE sources SET whole = 0 WHERE scope = ? AND location LIKE '%.ics' AND ? LIKE '%.ics'",
            *(self._tx.scope, location),
        )
        self._detach_source(location, IS_NOT_HISTORY_SQL, keeps_source=is_replaced)

    def detach_shared_documents(self, location: str) -> None:
        """Detach a source from the documents that another local file also has."""
        other = "SELECT 1 FROM origins o JOIN sources s ON s.id = o.source WHERE NOT s.elsewhere AND s.id != ?1"
        self._detach_source(location, f"EXISTS ({other} AND o.document = origins.document)", keeps_source=False)

    def merge_duplicate(self, duplicate: int, kept: int) -> None:
        """Point the duplicate's local sources at the `kept` document, and remove the duplicate."""
        is_local = "source IN (SELECT id FROM sources WHERE NOT elsewhere)"
        self._tx.rows(f"UPDATE origins SET document = ? WHERE document = ? AND {is_local}", kept, duplicate)
        self.remove(duplicate)

    def remove_message(self, content: bytes) -> None:
        if number := transcripts.document_id(self._tx, digest(self._tx.scope, content)):
            self.remove(number)

    def remove_dropped_messages(self, source: SourceVersion, thread: str) -> None:
        for number in transcripts.dropped_messages(self._tx, source, thread):
            self.remove(number)

    def remove(self, document: int) -> None:
        """Remove a document from all of its sources, and drop it."""
        self.set_remote_locations(document, ())
        self._tx.rows("DELETE FROM origins WHERE document = ?", document)
        self._drop_if_unreferenced(document)

    def remote_locations(self, document: int) -> set[str]:
        """Return the document's locations on other devices."""
        query = "SELECT location FROM origins JOIN sources ON id = source WHERE document = ? AND elsewhere"
        return set(self._tx.column(query, document))

    def set_remote_locations(self, document: int, locations: Iterable[str], *, is_new: bool = False) -> None:
        tx, old, new = self._tx, set() if is_new else self.remote_locations(document), set(locations)
        source_sql = (
            "SELECT s.id FROM documents d JOIN sources s ON s.scope = d.scope "
            "WHERE d.id = ?1 AND location = ?2 AND elsewhere"
        )
        for location in new - old:
            tx.rows(
                "INSERT OR IGNORE INTO sources (scope, location, version, whole, elsewhere) "
                "SELECT scope, ?2, x'', 0, 1 FROM documents WHERE id = ?1",
                *(document, location),
            )
            tx.rows(f"INSERT INTO origins VALUES (({source_sql}), printf('%012d', ?1), ?1, x'')", document, location)
        for location in old - new:
            tx.rows(f"DELETE FROM origins WHERE source = ({source_sql}) AND document = ?1", document, location)
            self._has_lost_origins = True

    def save(self) -> None:
        self.indexer.save()
        if self._has_lost_origins:
            is_unused = "NOT EXISTS (SELECT 1 FROM origins WHERE source = id)"
            self._tx.rows(f"DELETE FROM sources WHERE elsewhere AND {is_unused}")

    def _detach_source(self, location: str, condition: str, *, keeps_source: bool) -> None:
        query = "SELECT id FROM sources WHERE location = ? AND scope = ? AND NOT elsewhere"
        source_id = self._tx.value(query, location, self._tx.scope)
        self._delete_origins(f"source = ?1 AND {condition}", source_id)
        self._tx.rows("UPDATE sources SET whole = 0 WHERE id = ?", source_id)
        if not keeps_source:
            empty = "NOT EXISTS (SELECT 1 FROM origins WHERE source = ?1)"
            self._tx.rows(f"DELETE FROM sources WHERE id = ?1 AND {empty}", source_id)

    def _delete_origins(self, condition: str, *values: bytes | str | int) -> None:
        for document in dict(self._tx.rows(f"DELETE FROM origins WHERE {condition} RETURNING document, 0", *values)):
            self._has_lost_origins = True
            self._drop_if_unreferenced(document)

    def _replace_remote_version(self, number: int, location: str) -> None:
        """Remove a similar document that another device read at this path, as when a new laptop replaces an old one.

        That document is taken for an older version. If it is a different file after all, the other device puts it back.
        """
        for other in self._tx.column(
            "SELECT document FROM sources JOIN origins o ON source = id WHERE location = ? AND scope = ? AND elsewhere "
            f"AND {IS_NOT_HISTORY_SQL} AND NOT EXISTS (SELECT 1 FROM {LOCAL_ORIGINS_SQL} AND document = o.document)",
            *(location, self._tx.scope),
        ):
            new, old = self._opening_words(number), self._opening_words(other)
            if 2 * len(new & old) >= len(new | old):
                self.remove(other)

    def _opening_words(self, document: int) -> set[str]:
        query = "SELECT text FROM chunks WHERE document = ? AND NOT outdated ORDER BY position LIMIT 20"
        return {word for text in self._tx.column(query, document) for word in text.split()}

    def _admit_mail(self, mail: Document) -> bool:
        """Return whether to store this mail. Only a thread's first mail keeps its quoted text, so drop any later."""
        thread, time = thread_id(self._tx.scope, 0, mail.thread), to_micros(mail.time)
        first = self._tx.rows(
            "SELECT d.id, kind, turn, d.gid FROM chunks c JOIN documents d ON d.id = c.document "
            "WHERE c.thread = ? AND NOT c.outdated ORDER BY turn, document LIMIT 1",
            thread,
        )
        for number, kind, first_time, gid in first:
            if kind == "quoted" and time < first_time:
                self.remove(number)
            elif mail.kind == "quoted" and (first_time < time or kind == "quoted"):
                return bool(gid == digest(self._tx.scope, mail.content))
        return True

    def _admit_message_version(self, gid: bytes, message: Document) -> bool:
        """Return False if a later edit of this message is stored. Otherwise drop its earlier ones, from any source."""
        if not (message_id := editable_message_id(message.kind, message.app, message.ref)):
            return True
        others = self._tx.rows(
            "SELECT DISTINCT d.id, ref FROM chunks c JOIN documents d ON d.id = c.document "
            "WHERE c.scope = ?1 AND time = ?2 AND app = ?3 AND NOT c.outdated AND d.gid != ?4 AND ref != ?5 "
            "AND instr(ref || ' ', ?6 || ' ') = 1",
            *(self._tx.scope, to_micros(message.time), message.app, gid, message.ref, message_id),
        )
        if any(ref > message.ref for _, ref in others):
            self.tally.unchanged += len(list(message.passages))
            return False
        for number, _ in others:
            self.remove(number)
        return True

    def _source_id(self, source: SourceVersion) -> int:
        source_id: int | None = self._source_ids.get((source, self._tx.scope)) or self._tx.value(
            "SELECT id FROM sources WHERE location = ? AND scope = ? AND version = ? AND NOT elsewhere",
            *(source.location, self._tx.scope, source.version),
        )
        if source_id is None:
            raise UnreadableInputError("Another process began to add a different version of it. Add it again.")
        self._source_ids[source, self._tx.scope] = source_id
        return source_id

    def _find_origin(
        self, source_id: int, source: SourceVersion, document: Document, stored: int | None
    ) -> tuple[str, int]:
        """Return the document's key in its source, and the id of the document that had that key until now, or 0."""
        for key in (document.key, document.content.hex()):
            if key is not None:
                query = "SELECT document, version FROM origins WHERE source = ? AND key = ?"
                rows = self._tx.rows(query, source_id, key)
                former, version = rows[0] if rows else (0, None)
                # If this same version gave the key to another document, the key is not unique: use the content.
                if version != source.version or former == stored or key == "":
                    return key, former
        return document.content.hex(), former

    def drop_chunks(self, chunks: Iterable[int]) -> None:
        """Delete chunks. Those that a citation, observation or review refers to are marked outdated instead."""
        self._chunks.drop(chunks)

    def _drop_if_unreferenced(self, document: int) -> None:
        """Drop a document that has no local origin left. A device whose file still has it will put it back."""
        tx = self._tx
        if origins := tx.rows(f"SELECT location, key FROM {LOCAL_ORIGINS_SQL} AND document = ?", document):
            kind = tx.value("SELECT kind FROM documents WHERE id = ?", document)
            linked = [location for location, key in origins if key == "" or (location and kind in ("row", "speech"))]
            if linked := [location for location in linked if not location.startswith(UPLOAD_PREFIX)]:
                self._chunks.relink(document, linked)
            return
        self.set_remote_locations(document, ())
        self.drop_chunks(tx.column("SELECT id FROM chunks WHERE document = ?", document))
        if tx.value("SELECT 1 FROM chunks WHERE document = ? LIMIT 1", document):
            tx.update_stamped("documents", document, outdated=1)
            for chunk in tx.column("SELECT id FROM chunks WHERE document = ?", document):
                self.indexer.mark_changed(chunk)  # Other processes then see that it is no longer searchable.
                tx.rows("DELETE FROM passage_changes WHERE old = ?1 OR new = ?1", chunk)
        else:
            tx.rows("DELETE FROM documents WHERE id = ?", document)


def _columns(gid: bytes, document: Document) -> dict[str, object]:
    return {"gid": gid, "kind": document.kind, "thread": document.thread, "dated": document.dated}
