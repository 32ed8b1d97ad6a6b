"""Write an export, and import one. The format is in docs/storage.md."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC
from functools import partial
from typing import Any, TextIO

from stilltrue.clock import from_micros
from stilltrue.documents import digest
from stilltrue.facts import record
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.observations import Observation
from stilltrue.results.facts import Alias
from stilltrue.results.upkeep import BackupOrExportReport
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import chats, exports, feature_tables
from stilltrue.store.chunk_writer import ChunkCounts
from stilltrue.store.database import Database, Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.exports import ExportRow
from stilltrue.store.facts import feed_fetches, marks, observations, reviews
from stilltrue.store.feature_tables import FEATURE_TABLES, BodyHandler
from stilltrue.store.index.indexer import Indexer
from stilltrue.store.tombstones import Tombstones, row_fingerprint

RECORD_TYPE_KEY = "stilltrue"
_BATCH = 1000
_EXPORTERS: dict[str, Callable[[Transaction], Iterable[ExportRow]]] = {
    "alias": exports.alias_rows,
    "chunk": exports.chunk_rows,
    "observation": lambda tx: _observation_rows(tx),
    "content": feed_fetches.export_item_rows,
    "fetch": feed_fetches.export_fetch_rows,
    **{kind: partial(feature_tables.export_rows, kind=kind) for kind in FEATURE_TABLES},
    "message": exports.message_rows,
    "review": reviews.export_rows,
    "mark": marks.export_rows,
}
"""By kind, in the order of an export. Each kind refers only to those before it."""
_KINDS_WITHOUT_TOMBSTONES = ("chunk", "content", "fetch")
"""An erased chunk is recognised by its text, and not by its id."""
_OBSERVATION_FIELDS = (
    "text time act subject attribute value kind many beside source trust confidence scope id chunk target about "
    "concerns since"
).split()


def export(database: Database, file: TextIO) -> BackupOrExportReport:
    counts = dict.fromkeys(_EXPORTERS, 0)
    with database.read() as tx:
        for kind, rows_of in _EXPORTERS.items():
            for row in rows_of(tx):
                for name in ("time", "until", "since"):
                    if row.get(name) is not None:
                        row[name] = from_micros(row[name], tx.clock.zone).isoformat()
                file.write(json.dumps({RECORD_TYPE_KEY: kind, **row}, ensure_ascii=False, default=bytes.hex) + "\n")
                counts[kind] += 1
    return BackupOrExportReport(None, counts["chunk"], counts["observation"], [])


def _observation_rows(tx: Transaction) -> Iterator[ExportRow]:
    """Yield the observations in the order in which they were stored, which decides between equal times."""
    number = 0
    while batch := observations.list_after(tx, number, _BATCH):
        for observation in batch:
            row = {"text": observation.sentence, **observation._asdict(), "id": observation.gid}
            uses = [
                (gid, from_micros(time, UTC).isoformat()) for gid, time in observations.list_uses(tx, observation.gid)
            ]
            yield {name: row[name] for name in _OBSERVATION_FIELDS} | {"uses": uses}
        number = batch[-1].number


def is_export_record(record: object) -> bool:
    return (
        isinstance(record, Mapping)
        and isinstance(record.get(RECORD_TYPE_KEY), str)
        and record[RECORD_TYPE_KEY] in _EXPORTERS
    )


class ExportImporter:
    def __init__(
        self,
        database: Database,
        again: bool,
        tally: ChunkCounts,
        body_handlers: Callable[[], Mapping[str, BodyHandler]],
    ) -> None:
        self._body_handlers = body_handlers
        self.observations = 0
        self.unplaced = 0
        """How many observations were left out because their chunk is missing."""
        self._database, self._again, self._tally = database, again, tally
        self._waiting: list[tuple[str, ExportRow]] = []

    def add_record(self, record: Any) -> None:
        """Raises `UsageError` for a line that was changed into something that makes no sense."""
        from stilltrue.ingest.export_rows import invalid_field_error, validate_row

        kind, own_scope = record[RECORD_TYPE_KEY], self._database.scope
        row = validate_row(kind, record)
        # A confined caller takes everything into its own scope, under ids that no other scope has.
        change_ids = partial(_with_scoped_ids, None if own_scope == row["scope"] else own_scope)
        row = {name: change_ids(value) for name, value in row.items()}
        if kind in FEATURE_TABLES:
            try:
                row["body"] = self._body_handlers()[FEATURE_TABLES[kind]].from_export(row["body"], change_ids)
            except (TypeError, ValueError) as error:
                raise invalid_field_error("body") from error
        self._waiting.append((kind, row | {"scope": own_scope, "confined": True} if own_scope else row))
        if len(self._waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        rows, self._waiting = self._waiting, []
        if not rows:
            return
        with self._database.write() as tx:
            tombstones = Tombstones(tx)
            filters = {row["scope"]: ImportFilter(tombstones, row["scope"], self._again) for _, row in rows}
            by_kind: dict[str, list[ExportRow]] = defaultdict(list)
            for kind, row in rows:
                if kind in _KINDS_WITHOUT_TOMBSTONES or not filters[row["scope"]].is_any_blocked(
                    row_fingerprint(row["id"])
                ):
                    by_kind[kind].append(row)
            self._import_chunks(tx, by_kind["chunk"], filters if tombstones.exist else {})
            _import_aliases(tx, by_kind["alias"])
            self._import_observations(tx, by_kind["observation"])
            _import_fetches(tx, [(kind, row) for kind, row in rows if kind in ("content", "fetch")])
            self._import_feature_rows(tx, by_kind)
            for row in by_kind["message"]:
                exports.import_message(tx, row)
            _import_reviews(tx, by_kind["review"])
            _import_marks(tx, by_kind["mark"])

    def _import_chunks(self, tx: Transaction, rows: list[ExportRow], filters: dict[str, ImportFilter]) -> None:
        indexer = Indexer(tx)
        for row in rows:
            is_filtered = filters and not exports.has_chunk(tx, row["id"])
            filtered = _without_erased_text(row, filters[row["scope"]]) if is_filtered else row
            self._tally.erased += filtered is not row
            if exports.has_chunk(tx, filtered["id"]):
                self._tally.unchanged += 1
            elif filtered["text"]:
                self._tally.added += 1
                exports.import_chunk(tx, filtered, indexer, build_index_entry)
        indexer.save()

    def _import_observations(self, tx: Transaction, rows: list[ExportRow]) -> None:
        placed = [
            row | {"gid": row["id"], "sentence": row["text"]} for row in rows if exports.has_chunk(tx, row["chunk"])
        ]
        self.unplaced += len(rows) - len(placed)
        given = (Observation(*(row[name] for name in Observation._fields[:-2])) for row in placed)
        entries, _ = record.record_observations(tx, given)
        self.observations += sum(entry.is_new for entry in entries)
        recorded = {entry.observation.gid for entry in entries}
        for row in (row for row in placed if row["id"] in recorded):
            for gid, time in row["uses"]:
                observations.add_use(tx, row["id"], time, gid)

    def _import_feature_rows(self, tx: Transaction, by_kind: dict[str, list[ExportRow]]) -> None:
        for kind, table in FEATURE_TABLES.items():
            for row in by_kind[kind]:
                if not feature_tables.has_gid(tx, row["id"]):
                    self._body_handlers()[table].restore(tx, row["id"], row["scope"], row["body"])


def _import_aliases(tx: Transaction, rows: list[ExportRow]) -> None:
    for row in rows:
        observations.add_alias(tx, Alias(row["part"], row["name"], row["means"], row["scope"]), row["id"])
    if rows:
        record.reassign_slots(tx)


def _import_reviews(tx: Transaction, rows: list[ExportRow]) -> None:
    for row in rows:
        if exports.has_chunk(tx, row["old"]) and exports.has_chunk(tx, row["new"]):
            reviews.add(tx, reviews.ChangeReview(row["id"], *(row[name] for name in reviews.ChangeReview._fields[1:])))


def _import_marks(tx: Transaction, rows: list[ExportRow]) -> None:
    for row in rows:
        if row["mark"] != "shared" or tx.confined_to is None:  # A confined caller cannot reach other projects.
            marks.restore(tx, row["id"], row["observation"], row["mark"], row["is_on"], row["time"])


def _with_scoped_ids(scope: str | None, value: Any) -> Any:
    if scope and isinstance(value, bytes) and value != chats.UNKNOWN_SOURCES_GID:
        return digest(scope, value)
    return [_with_scoped_ids(scope, item) for item in value] if isinstance(value, list | tuple) else value


def _without_erased_text(row: ExportRow, erased: ImportFilter) -> ExportRow:
    """Return the row itself if nothing was erased, or else the rest of it, under the id that an erasure would give."""
    derived = {
        "is_dated": row["dated"],
        "number": 0,
        "gid": row["id"],
        "locations": [at for at, _ in row["origins"] if at],
    }
    chunk = ErasedChunk(*((row | derived)[name] for name in ErasedChunk._fields))
    if (left := erased.filter_stored_chunk(chunk)) == chunk:
        return row
    text = "" if chunk.kind == "statement" else left.text
    return row | {
        "id": digest(chunk.gid, chunk.document, text),
        "text": text,
        "title": left.title,
        "heading": left.heading,
    }


def _import_fetches(tx: Transaction, rows: list[tuple[str, ExportRow]]) -> None:
    for kind, row in rows:
        if kind == "fetch" and feed_fetches.current_item_keys(tx, [row["feed"]]):
            feed_fetches.record_fetch(tx, row["scope"], row["feed"], row["time"])
        elif kind == "content" and exports.has_chunk(tx, row["chunk"]):
            feed_fetches.add_item(tx, row["feed"], row["key"], row["chunk"], row["time"], row["until"])
