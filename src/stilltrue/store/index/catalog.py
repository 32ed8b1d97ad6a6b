"""The catalog: what ranking and filters need about every chunk, so that a search reads only the rows it returns."""

import json
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import BlockCache, BlockEditor, BoolArray, ColumnArrays

LabelKind = Literal["scope", "author", "app"]
LabelIds = dict[LabelKind, dict[str, int]]

ROW_DTYPE = np.dtype(
    [
        ("time", "<i8"),
        ("scope", "<u4"),  # 0 where there is no chunk
        ("author", "<u4"),
        ("app", "<u4"),
        ("document", "<u4"),
        ("thread", "<u4"),
        ("previous", "<u4"),  # 0 where there is no neighbour
        ("next", "<u4"),
        ("length", "<u2"),
        ("traits", "u1"),
        ("outdated", "?"),
    ]
)
_NAME_KINDS: tuple[LabelKind, ...] = ("author", "app")
_RELINK_BATCH = 2000


@dataclass(frozen=True)
class ChunkCatalog:
    columns: ColumnArrays
    visible: BoolArray
    """The chunks that the caller can find."""
    count: int
    mean_length: float
    labels: LabelIds
    """The id of each scope, author and app name. It stays the same object until the names change."""

    def label_mask(self, kind: LabelKind, labels: Iterable[int]) -> BoolArray:
        # For the usual one or two labels, "sort" is plain comparisons, and far quicker than a table.
        return np.isin(self.columns[kind], np.fromiter(labels, np.uint32), kind="sort")

    def labels_of_apps(self, names: Iterable[str]) -> list[int]:
        return [self.labels["app"][name] for name in names if name in self.labels["app"]]


def chunks_of_deleted_files(tx: Transaction) -> set[int]:
    """Return the chunks of deleted files that are kept only so that an old answer's citation still opens."""
    return tx.id_set(
        "SELECT c.id FROM chunks c JOIN documents d ON d.id = document WHERE c.outdated AND d.outdated "
        "AND NOT EXISTS (SELECT 1 FROM observations WHERE chunk = c.gid)"
    )


class CatalogReader:
    def __init__(self) -> None:
        self._cache = BlockCache("catalog", ROW_DTYPE)
        self._latest: tuple[int, ChunkCatalog] | None = None

    def read(self, tx: Transaction) -> ChunkCatalog:
        columns, version = self._cache.refresh(tx)
        latest = self._latest
        if latest and latest[0] == version:
            return latest[1]
        labels: LabelIds = {"scope": {}, "author": {}, "app": {}}
        for label, kind, name in tx.rows("SELECT id, kind, name FROM labels"):
            labels[kind][name] = label
        scopes = columns["scope"]
        visible = scopes != 0 if tx.confined_to is None else scopes == labels["scope"].get(tx.confined_to, -1)
        visible[[number for number in chunks_of_deleted_files(tx) if number < len(visible)]] = False
        for kind in _NAME_KINDS:  # A name that only another scope uses must not affect a query in this one.
            used = set(np.flatnonzero(np.bincount(columns[kind][visible])).tolist())
            labels[kind] = {name: label for name, label in labels[kind].items() if label in used}
        if latest and labels == latest[1].labels:
            labels = latest[1].labels
        count = int(np.count_nonzero(visible))
        total = int(columns["length"].sum(where=visible))
        catalog = ChunkCatalog(columns, visible, count, max(total / max(count, 1), 1.0), labels)
        # Another thread may have moved the cache past this transaction, whose labels are then out of date.
        if version == tx.value("SELECT max(version) FROM blocks"):
            self._latest = version, catalog
        return catalog


class CatalogEditor:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._rows = BlockEditor(tx, "catalog", ROW_DTYPE)
        self._labels: dict[tuple[str, str], int] = {}
        self._changed = array("q")

    def set_text_features(self, chunk: int, length: int, traits: int) -> None:
        """Set the fields derived from the text. `save` reads the other fields from the chunk's row."""
        row = self._rows[chunk]
        row["length"], row["traits"] = min(length, 0xFFFF), traits
        self.mark_changed(chunk)

    def mark_changed(self, chunk: int) -> None:
        row = self._rows[chunk]
        self._changed.extend(filter(None, (chunk, int(row["previous"]), int(row["next"]))))

    def remove(self, chunk: int) -> None:
        self.mark_changed(chunk)
        self._rows.clear(chunk)

    def save(self) -> None:
        changed = np.unique(self._changed)
        for start in range(0, len(changed), _RELINK_BATCH):
            self._copy_rows(changed[start : start + _RELINK_BATCH].tolist())
        self._rows.save()
        del self._changed[:]

    def _copy_rows(self, chunks: list[int]) -> None:
        # Without the plus signs SQLite seeks by `turn` alone, and walks a whole document for each chunk.
        for chunk, time, scope, author, app, document, thread, outdated, before, after in self._tx.rows(
            """
            SELECT id, time, scope, author, app, document, thread, outdated OR id IN retired,
                (SELECT id FROM chunks n WHERE n.thread = c.thread AND NOT n.outdated AND NOT c.outdated
                    AND (n.turn, n.document, n.position) < (+c.turn, +c.document, +c.position)
                    ORDER BY n.turn DESC, n.document DESC, n.position DESC LIMIT 1),
                (SELECT id FROM chunks n WHERE n.thread = c.thread AND NOT n.outdated AND NOT c.outdated
                    AND (n.turn, n.document, n.position) > (+c.turn, +c.document, +c.position)
                    ORDER BY n.turn, n.document, n.position LIMIT 1)
            FROM chunks c WHERE id IN (SELECT value FROM json_each(?))
            """,
            json.dumps(chunks),
        ):
            row = self._rows[chunk]
            labels = self._label("scope", scope), self._label("author", author), self._label("app", app)
            links = thread & 0xFFFFFFFF, before or 0, after or 0
            self._rows[chunk] = (time, *labels, document, *links, row["length"], row["traits"], outdated)
            if before:
                self._rows[before]["next"] = chunk
            if after:
                self._rows[after]["previous"] = chunk

    def _label(self, kind: LabelKind, name: str | None) -> int:
        if name is None:
            return 0
        if (kind, name) not in self._labels:
            self._labels[kind, name] = self._tx.value(
                "SELECT id FROM labels WHERE kind = ? AND name = ?", kind, name
            ) or self._tx.value("INSERT INTO labels (kind, name) VALUES (?, ?) RETURNING id", kind, name)
        return self._labels[kind, name]
