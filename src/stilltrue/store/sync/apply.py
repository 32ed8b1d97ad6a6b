"""Write the rows that other devices have sent, and keep intact the documents that this device's files still have."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection

from stilltrue.documents import HISTORY_KINDS, MAIL_APP, UPLOAD_PREFIX, WHATSAPP_APP, Passage, digest
from stilltrue.store import chats
from stilltrue.store.chunk_writer import insert_chunk, thread_id, unused_chunk_gid
from stilltrue.store.database import Transaction
from stilltrue.store.documents import LOCAL_ORIGINS_SQL, DocumentWriter
from stilltrue.store.index import vectors
from stilltrue.store.index.indexer import IndexEntryBuilder
from stilltrue.store.sync import serialize
from stilltrue.store.sync.serialize import RowPayload

FileUnchangedCheck = Callable[[str, bytes], bool]
"""Returns whether the file at a location still has the version that was imported."""

_HAS_DUPLICATE = (
    "EXISTS (SELECT 1 FROM chunks t WHERE (t.document, t.position) = (c.document, c.position) "
    "AND t.text = c.text AND t.gid < c.gid AND NOT t.outdated)"
)


class IncomingRowWriter:
    """Writes received rows within one write transaction. Call `save` before the transaction ends."""

    def __init__(self, tx: Transaction, build_entry: IndexEntryBuilder, is_unchanged: FileUnchangedCheck) -> None:
        self.to_resend: dict[str, set[int]] = defaultdict(set)
        """By kind, the rows that now differ from what was received, and so must be sent back."""
        self.grown_documents: set[int] = set()
        """The documents that were stored already and received chunks."""
        self.mail_threads: set[int] = set()
        """The mail threads that received chunks."""
        self.whatsapp_times: list[tuple[str, int]] = []
        """The scope and time of each WhatsApp message received."""
        self._tx, self._build_entry, self._is_unchanged = tx, build_entry, is_unchanged
        self._writer = DocumentWriter(tx, build_entry)
        self._new_documents: dict[int, tuple[str, str | None]] = {}
        self._copies: dict[bytes, int] = {}
        self._is_local_cache: dict[int, bool] = {}

    def write(self, kind: str, number: int | None, body: RowPayload) -> int:
        """Insert or update a row, and return its id. A chunk's `document` must be a local id by now."""
        if kind == "documents":
            return self._write_document(number, body)
        if kind == "chunks":
            # Another device may have made the same copy, and sent it in this very batch.
            return self._write_chunk(number or self._copies.get(body["gid"]), body)
        if kind == "messages":
            return self._write_message(number, body)
        if kind == "erasures" and number is None:
            body = body | {"elsewhere": 1}
        # Once the owner has joined a chat, on any device, confined callers can never see it again.
        if kind == "chats" and number:
            stored = serialize.read_rows(self._tx, kind, [number])[number]
            if body["confined"] > stored["confined"]:
                body = body | {"confined": 0}
                self.to_resend[kind].add(number)
        return serialize.write_row(self._tx, kind, number, body)

    def copy_chunk(self, chunk: int, **changes: str | None) -> int:
        """Copy a chunk under a global id that every device would choose, and return the copy's id."""
        body = serialize.read_rows(self._tx, "chunks", [chunk])[chunk] | changes
        gid = unused_chunk_gid(self._tx, digest(body["gid"], body["document"], body["text"]))
        document = self._tx.value("SELECT document FROM chunks WHERE id = ?", chunk)
        device, seq = self._tx.next_device_seq()
        created = self._write_chunk(None, body | {"gid": gid, "document": document, "device": device, "seq": seq})
        self._copies[gid] = created
        vectors.enqueue(self._tx, created)
        self.to_resend["chunks"].add(created)
        return created

    def apply_deletes(self, documents: Collection[int], chunks: Collection[int]) -> None:
        """Drop what another device's file no longer has, unless a local file still has it or something refers to it."""
        for document in documents:
            if not self._has_local_source(document):
                self._flag_for_reimport(document)
                self._writer.remove(document)
        self._writer.drop_chunks(
            chunk for chunk in chunks if serialize.read_rows(self._tx, "chunks", [chunk]) and not self._must_keep(chunk)
        )

    def drop_duplicate_chunks(self, documents: Collection[int]) -> None:
        """Two devices that reached the same version of a file by different edits gave its chunks different ids."""
        among = "document IN (SELECT value FROM json_each(?))"
        query = f"SELECT id FROM chunks c WHERE {among} AND NOT outdated AND {_HAS_DUPLICATE}"
        self._writer.drop_chunks(self._tx.column(query, json.dumps(list(documents))))

    def drop_quoted_mail(self, threads: Collection[int]) -> None:
        """Only a thread's first mail keeps its quoted text, and an earlier mail may just have arrived."""
        for document in self._tx.column(
            "SELECT DISTINCT document FROM chunks c JOIN documents d ON d.id = document "
            "WHERE c.thread IN (SELECT value FROM json_each(?)) AND NOT c.outdated AND kind = 'quoted' "
            "AND turn > (SELECT min(turn) FROM chunks WHERE thread = c.thread AND NOT outdated)",
            json.dumps(list(threads)),
        ):
            self._writer.remove(document)

    def keep_latest_revisions(self, series: Collection[tuple[str, str]]) -> None:
        original_scope = self._tx.scope
        for scope, thread in series:
            self._tx.scope = scope
            self._writer.keep_latest_revisions([thread])
        self._tx.scope = original_scope

    def save(self) -> None:
        self._writer.save()

    def _write_document(self, number: int | None, body: RowPayload) -> int:
        tx, columns = self._tx, dict(body)
        locations = set(columns.pop("locations"))
        if number is None:
            created = serialize.write_row(tx, "documents", None, columns)
            self._writer.set_remote_locations(created, locations, is_new=True)
            self._new_documents[created] = body["scope"], body["thread"]
            return created
        local = set(tx.column(f"SELECT location FROM {LOCAL_ORIGINS_SQL} AND document = ?", number))
        [(revision, outdated)] = tx.rows("SELECT revision, outdated FROM documents WHERE id = ?", number)
        if revision is not None:
            columns["revision"] = max(revision, body["revision"] or 0)
        if local and (outdated or body["outdated"]):
            columns["outdated"] = outdated or int(not self._has_local_source(number))
        if local - locations or columns["revision"] != body["revision"] or columns["outdated"] < body["outdated"]:
            self.to_resend["documents"].add(number)
        self._writer.set_remote_locations(number, locations - local)
        return serialize.write_row(tx, "documents", number, columns)

    def _write_chunk(self, number: int | None, body: RowPayload) -> int:
        tx, document = self._tx, body["document"]
        if document in self._new_documents:
            scope, thread = self._new_documents[document]
        else:
            [(scope, thread)] = tx.rows("SELECT scope, thread FROM documents WHERE id = ?", document)
            self.grown_documents.add(document)
        columns: RowPayload = body | {"scope": scope, "thread": thread_id(scope, document, thread)}
        if body["app"] == MAIL_APP:
            self.mail_threads.add(columns["thread"])
        elif body["app"] == WHATSAPP_APP and number is None:
            self.whatsapp_times.append((scope, body["time"]))
        if number is None:  # Its vector may come in the same batch.
            return insert_chunk(tx, self._writer.indexer, self._build_entry, columns, needs_vector=False)
        [(former, *words)] = tx.rows("SELECT document, title, heading, text FROM chunks WHERE id = ?", number)
        if (former != document or body["outdated"]) and self._must_keep(number):
            if former == document:
                columns["outdated"] = 0
                self.to_resend["chunks"].add(number)
            else:
                self.copy_chunk(number)
        if words != [body["title"], body["heading"], body["text"]]:
            vectors.enqueue(tx, number)
        serialize.write_row(tx, "chunks", number, columns)
        entry = self._build_entry(Passage(body["text"], body["heading"]), body["title"], body["url"])
        self._writer.indexer.put(number, entry)
        return number

    def _write_message(self, number: int | None, body: RowPayload) -> int:
        tx, columns = self._tx, dict(body)
        for read, citation in columns.pop("links"):
            chats.add_source_link(tx, body["gid"], read, citation)
        found = columns.pop("found")
        written = serialize.write_row(tx, "messages", number, columns)
        if number is None:
            chats.add_search_results(tx, body["gid"], found)
        return written

    def _must_keep(self, chunk: int) -> bool:
        """Return whether a chunk must stay in its document. If its file has changed, flag the file for reimport."""
        query = f"SELECT document, outdated OR {_HAS_DUPLICATE} FROM chunks c WHERE id = ?"
        [(document, is_redundant)] = self._tx.rows(query, chunk)
        if is_redundant:
            return False
        if not self._has_local_source(document):
            self._flag_for_reimport(document)
        return self._has_local_source(document)

    def _has_local_source(self, document: int) -> bool:
        """Return whether this device still has the document: as history, direct input, an upload or a current file."""
        if document not in self._is_local_cache:
            history = f"(SELECT kind IN {HISTORY_KINDS} FROM documents WHERE id = document)"
            query = f"SELECT location, sources.version, {history} FROM {LOCAL_ORIGINS_SQL} AND document = ?"
            self._is_local_cache[document] = any(
                is_history
                or not location
                or location.startswith(UPLOAD_PREFIX)
                or self._is_unchanged(location, version)
                for location, version, is_history in self._tx.rows(query, document)
            )
        return self._is_local_cache[document]

    def _flag_for_reimport(self, document: int) -> None:
        """Mark the document outdated, so that the next import of its file restores the missing chunks."""
        sources = f"SELECT source FROM {LOCAL_ORIGINS_SQL} AND document = ?"
        if self._tx.rows(f"UPDATE sources SET whole = 0 WHERE id IN ({sources}) RETURNING 1", document):
            self._tx.rows("UPDATE documents SET outdated = 1 WHERE id = ?", document)
