"""Apply one batch from another device. Batches may arrive in any order, and more than once.

Each record is last-write-wins, except that the losing version of a feature's row is merged into the winner.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from stilltrue.facts import record
from stilltrue.facts.reader import FactReader
from stilltrue.store import documents
from stilltrue.store.facts import feed_fetches, observations
from stilltrue.store.feature_tables import FEATURE_TABLES, BodyHandler
from stilltrue.store.index import vectors
from stilltrue.store.index.vectors import EmbeddingSpace
from stilltrue.store.sync import outbox, serialize, streams, sync_records
from stilltrue.store.sync.row_versions import STATE_ERASED, STATE_LIVE, RowVersion
from stilltrue.store.sync.serialize import SYNCED_KINDS, RowPayload
from stilltrue.store.sync.streams import BatchLocation
from stilltrue.store.sync.sync_records import RecordNameHasher, SyncRecord
from stilltrue.store.tombstones import Tombstones
from stilltrue.sync.apply_deletes import DeletionApplier
from stilltrue.sync.batches import BatchEntry, SyncBatch

_PARENTS = {
    "chunks": "document",
    "observations": "chunk",
    "uses": "observation",
    "marks": "observation",
    "contents": "chunk",
    "messages": "chat",
}
_Dependencies = list[tuple[bytes, bool]]
"""The record names that an entry refers to, and whether each must be stored before the entry."""
# A dependency that is never met. It keeps its batch among those that are searched after an erasure.
_NEVER_ARRIVES = b""


def record_name(entry: BatchEntry, hash_name: RecordNameHasher) -> bytes:
    return entry.body if isinstance(entry.body, bytes) else hash_name(serialize.payload_gid(entry.body))


def _dependencies(entry: BatchEntry, handlers: Mapping[str, BodyHandler]) -> Iterator[tuple[bytes, bool]]:
    """Yield the global ids that an entry refers to, and whether each must be stored first or only not be erased."""
    body = entry.body
    if isinstance(body, bytes):
        return
    if entry.kind in _PARENTS:
        yield body[_PARENTS[entry.kind]], True
    if body.get("target"):
        yield body["target"], body["about"] is not None
    yield from ((body[name], True) for name in ("about", "old", "new") if body.get(name))
    for read, citation in body.get("links", ()):
        yield read, citation is not None
    if entry.kind in handlers:
        yield from ((gid, True) for gid in handlers[entry.kind].references(body["body"]))


def _is_mergeable(record: SyncRecord) -> bool:
    """Return whether other versions of the record are merged into the stored row."""
    return record.kind in FEATURE_TABLES.values() and record.number is not None and record.state == STATE_LIVE


class BatchApplier:
    """Applies one batch. With `all_read`, every stream is fully read, so rows that depend on erased rows are erased."""

    def __init__(
        self,
        fact_reader: FactReader,
        deletions: DeletionApplier,
        handlers: Mapping[str, BodyHandler],
        location: BatchLocation,
        batch: SyncBatch,
        *,
        all_read: bool,
    ) -> None:
        self.applied = 0
        self.current_records: list[int] = []
        """The records whose latest version is in this batch."""
        self._fact_reader, self._tx, self._deletions = fact_reader, fact_reader.tx, deletions
        self._location, self._batch, self._all_read = location, batch, all_read
        self._hash_name, self._writer = RecordNameHasher(fact_reader.tx), deletions.new_row_writer(fact_reader.tx)
        self._known: dict[bytes, SyncRecord] = {}
        self._already_stored: list[SyncRecord] = []
        self._new: dict[str, set[int]] = defaultdict(set)
        self._changed_observations: set[int] = set()
        self._fetches: list[RowPayload] = []
        self._vectors: dict[int, bytes] = {}
        self._dead = 0
        self._handlers, self._is_first_read = handlers, streams.find_batch_id(fact_reader.tx, location) is None
        self._losers: list[tuple[SyncRecord, RowPayload]] = []
        """For each feature row to merge: its record from before this batch, and the version that lost."""

    def run(self) -> None:
        tx, batch = self._tx, self._batch
        outbox.stage_changes(tx)
        tx.advance_seq(batch.clock)
        self._batch_id = streams.register_batch(tx, self._location, batch.sender, batch.time)
        entries = sorted(batch.entries, key=lambda entry: SYNCED_KINDS.index(entry.kind))
        names = [record_name(entry, self._hash_name) for entry in entries]
        dependencies = [self._dependency_names(entry) for entry in entries]
        referenced = {name for of_entry in dependencies for name, _ in of_entry}
        self._known = sync_records.by_names(tx, referenced.union(names))
        with sync_records.pause_change_tracking(tx):
            for entry, name, of_entry in zip(entries, names, dependencies, strict=True):
                self._apply_entry(entry, name, of_entry)
            self._writer.save()
        sync_records.link_to_batch(tx, self._batch_id, self.current_records)
        sync_records.mark_sent(tx, [(record, None) for record in self._already_stored if record.is_unsent])
        sync_records.mark_shared(tx, (record.id for record in self._already_stored))
        streams.update_batch_counts(tx, self._batch_id, len(entries), self._dead)
        if batch.format_version == 1:
            documents.mark_read_by_old_version(tx, self._new["documents"])
            if self._new.get("erasures"):
                Tombstones(tx).mark_as_old()
        self._update_derived()
        self._merge_losers()
        self._deletions.after_batch(self._fact_reader, self._writer, self._new)

    def _dependency_names(self, entry: BatchEntry) -> _Dependencies:
        return [(self._hash_name(gid), is_needed) for gid, is_needed in _dependencies(entry, self._handlers)]

    def _apply_entry(self, entry: BatchEntry, name: bytes, dependencies: _Dependencies) -> None:
        known = self._known.get(name)
        if known and entry.version[:4] != known.version[:4]:  # The erasure counts differ, so one of them was erased.
            streams.schedule_job(self._tx, "redaction")
        if known and entry.version < known.version:
            self._dead += 1
            sync_records.mark_shared(self._tx, [known.id])
            if _is_mergeable(known) and isinstance(entry.body, dict):
                self._queue_older_version(entry, entry.body, known, dependencies)
            return
        if known and entry.version == known.version:
            self._already_stored.append(known)
        elif not (known := self._apply_newer_version(entry, name, dependencies)):
            return
        self.current_records.append(known.id)
        if entry.vector and known.number:
            self._vectors[known.number] = entry.vector

    def _apply_newer_version(self, entry: BatchEntry, name: bytes, dependencies: _Dependencies) -> SyncRecord | None:
        """Return the updated record, or `None` if the entry has to wait or depends on an erased row."""
        known = self._known.get(name)
        if isinstance(entry.body, bytes):
            if entry.version[-1] == STATE_LIVE:  # A vector whose chunk has not arrived.
                streams.add_missing_dependency(self._tx, self._batch_id, _NEVER_ARRIVES)
                return None
            return self._record_deletion(entry, name, known)
        if (body := self._body_to_write(entry, entry.body, name, dependencies)) is None:
            return None
        if known and _is_mergeable(known):
            self._losers.append((known, self._stored_body(known)))
        number = self._write(entry.kind, known and known.number, body)
        if body is not entry.body:
            self._writer.to_resend[entry.kind].add(number)
        self._known[name] = sync_records.put(self._tx, known, name, entry.kind, number, entry.version, None)
        self.applied += 1
        return self._known[name]

    def _record_deletion(self, entry: BatchEntry, name: bytes, known: SyncRecord | None) -> SyncRecord:
        """Record a deletion. The row stays until all batches are read, since a later one may need or restore it."""
        number = known and known.number
        if number is not None:
            self.applied += 1
        if number and entry.kind == "erasures":
            serialize.delete_rows(self._tx, entry.kind, [number])
            number = None
        self._known[name] = sync_records.put(self._tx, known, name, entry.kind, number, entry.version, None)
        return self._known[name]

    def _queue_older_version(
        self, entry: BatchEntry, body: RowPayload, known: SyncRecord, dependencies: _Dependencies
    ) -> None:
        """Queue a losing version to merge its edits. Its erased dependencies never erase the stored version."""
        erased, missing = self._unmet(dependencies)
        remaining = self._body_without(entry, body, erased) if erased else body["body"]
        if remaining and (missing or (erased and not self._all_read)):
            streams.add_missing_dependency(self._tx, self._batch_id, (missing or erased)[0])
        elif remaining:
            self._losers.append((known, body | {"body": remaining}))

    def _merge_losers(self) -> None:
        """Merge the losing versions, to be sent like any write. Call after deriving facts: a merge may plan."""
        for known, losing in self._losers:
            are_concurrent = known.is_unsent and self._is_first_read
            merge = self._handlers[known.kind].merge
            if text := merge(self._tx, known.number or 0, self._stored_body(known), losing, are_concurrent):
                self._tx.update_stamped(known.kind, known.number or 0, body=text)
                if self._known[known.name].version == known.version:  # A newer version is counted already.
                    self.applied += 1

    def _stored_body(self, known: SyncRecord) -> RowPayload:
        [body] = serialize.read_rows(self._tx, known.kind, [known.number or 0]).values()
        return body

    def _body_without(self, entry: BatchEntry, body: RowPayload, erased: list[bytes]) -> str | None:
        gids = [gid for gid, _ in _dependencies(entry, self._handlers) if self._hash_name(gid) in erased]
        return self._handlers[entry.kind].without(body["body"], gids)

    def _unmet(self, dependencies: _Dependencies) -> tuple[list[bytes], list[bytes]]:
        """Return the names of the dependencies that were erased, and of the required ones that have not arrived."""
        erased, missing = [], []
        for name, is_needed in dependencies:
            known = self._known.get(name)
            if known and known.state == STATE_ERASED:
                erased.append(name)
            elif is_needed and not (known and known.number):
                missing.append(name)
        return erased, missing

    def _body_to_write(
        self, entry: BatchEntry, body: RowPayload, name: bytes, dependencies: _Dependencies
    ) -> RowPayload | None:
        """Return the body to write now, or `None` if the entry has to wait or is erased with its dependency."""
        erased, missing = self._unmet(dependencies)
        if not (erased or missing):
            return body
        # A feature's row loses only the parts that refer to what was erased.
        remaining = self._body_without(entry, body, erased) if erased and entry.kind in self._handlers else None
        if remaining and self._all_read and not missing:
            return body | {"body": remaining}
        if erased and self._all_read and not remaining:
            known, version = self._known.get(name), bytes(RowVersion.from_bytes(entry.version).as_erased())
            self._known[name] = sync_records.put(self._tx, known, name, entry.kind, known and known.number, version, -1)
            self._dead += 1
            streams.schedule_job(self._tx, "redaction")
        else:
            awaited = missing if remaining and missing else erased or missing
            streams.add_missing_dependency(self._tx, self._batch_id, awaited[0])
        return None

    def _write(self, kind: str, number: int | None, body: RowPayload) -> int:
        tx = self._tx
        if kind == "chunks":
            body = body | {"document": self._known[self._hash_name(body["document"])].number}
        written = self._writer.write(kind, number, body)
        if number is None or kind == "aliases":
            self._new[kind].add(written)
        if kind == "documents" and body["revision"] is not None and body["thread"]:
            self._deletions.event_series.add((body["scope"], body["thread"]))
        elif kind == "observations":
            self._changed_observations.add(written)
        elif kind == "uses":
            self._changed_observations.add(self._known[self._hash_name(body["observation"])].number or 0)
        elif kind == "contents":
            of_chunk = observations.by_chunk(tx, body["chunk"])
            self._changed_observations.update(observation.number for observation in of_chunk)
        elif kind == "fetches":
            self._fetches.append(body)
        return written

    def _update_derived(self) -> None:
        tx = self._tx
        if self._new.get("aliases"):
            record.reassign_slots(tx)
        if self._changed_observations:
            record.index_synced_observations(tx, self._changed_observations)
        for fetch in self._fetches:
            feed_fetches.update_confirmed_times(tx, fetch["feed"], fetch["time"])
        space = self._shared_embedding_space() if self._vectors else None
        if space:
            vectors.put_quantized(tx, space, self._vectors)
        for chunk in sorted(self._new["chunks"] - (self._vectors.keys() if space else set())):
            vectors.enqueue(tx, chunk)

    def _shared_embedding_space(self) -> EmbeddingSpace | None:
        """Return this device's embedding space if the batch's vectors fit it. A device with none adopts the batch's."""
        assert self._batch.space
        own, theirs = vectors.get_embedding_space(self._tx), EmbeddingSpace(*self._batch.space, folder="")
        if own is None and self._deletions.embedder == theirs.model:
            vectors.set_embedding_space(self._tx, own := theirs)
        return own if own and (own.fingerprint, own.dimensions) == (theirs.fingerprint, theirs.dimensions) else None
