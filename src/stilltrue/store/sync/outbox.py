"""Gives each change to a truth row its version and its turn to be sent. Without sync, no change is noted."""

from collections import defaultdict

from stilltrue.store.database import Transaction
from stilltrue.store.sync import row_versions, serialize, streams, sync_records
from stilltrue.store.sync.row_versions import ERASED, Version
from stilltrue.store.sync.serialize import Body
from stilltrue.store.sync.sync_records import Namer, Record

SLICE = 3000
# Added to the turn of what an erasure changed, which so goes before all else.
_FIRST = -(2**61)
_MARKS = ("erasure_keys", "erasures")


def begin(tx: Transaction, key: str, naming: bytes) -> None:
    """Under another key, everything is to be sent: under the same names, also the word of what has gone."""
    if tx.meta("sync key id") == key:
        return
    tx.set_meta("sync key id", key)
    for table in ("streams", "batches", "copies", "waits"):
        tx.rows(f"DELETE FROM {table}")
    if tx.meta(sync_records.NAMING) == naming:
        tx.rows(f"UPDATE records SET turn = id + iif(fate = {ERASED} OR kind IN {_MARKS}, ?, 0)", _FIRST)
        tx.set_meta("sync turn", (tx.meta("sync turn") or 1) + (tx.value("SELECT max(id) FROM records") or 0))
        return
    for table in ("changed", "records"):
        tx.rows(f"DELETE FROM {table}")
    tx.set_meta(sync_records.NAMING, naming)
    for kind in serialize.KINDS:
        if kind == "documents":  # Each with its chunks, so that a new device can search after the first batch.
            tx.rows(
                "INSERT INTO changed (kind, number) SELECT kind, id FROM "
                "(SELECT 'documents' AS kind, id, id AS document FROM documents "
                "UNION ALL SELECT 'chunks', id, document FROM chunks) ORDER BY document, kind DESC, id"
            )
        elif kind != "chunks":
            tx.rows(f"INSERT INTO changed (kind, number) SELECT ?, id FROM {kind} ORDER BY id", kind)


def stage(tx: Transaction, *, erased: bool = False) -> None:
    """With `erased`, the changes are an erasure's."""
    while stage_some(tx, erased=erased):
        pass
    if erased and tx.meta(sync_records.NAMING):
        streams.owe(tx, "redaction")


def stage_some(tx: Transaction, *, erased: bool = False) -> bool:
    """Returns whether there was anything."""
    changed = tx.rows("SELECT id, kind, number FROM changed ORDER BY id LIMIT ?", SLICE)
    if not changed:
        return False
    tx.rows("DELETE FROM changed WHERE id <= ?", changed[-1][0])
    first = tx.meta("sync turn") or 1
    tx.set_meta("sync turn", first + len(changed))
    turns: dict[str, dict[int, int]] = defaultdict(dict)
    for turn, (_, kind, number) in enumerate(changed, first):
        turns[kind][number] = turn + (_FIRST if erased or kind in _MARKS else 0)
    for kind, of_kind in turns.items():
        _stage(tx, kind, of_kind, erased)
    return True


def _stage(tx: Transaction, kind: str, turns: dict[int, int], erased: bool) -> None:
    namer, here = Namer(tx), serialize.read(tx, kind, turns)
    names = {number: namer(serialize.identity(body)) for number, body in here.items()}
    for number, was in sync_records.of_rows(tx, kind, turns).items():
        if number is not None and was.name != names.get(number):
            _bury(tx, was, turns[number], erased)
    known = sync_records.named(tx, names.values())
    for number, body in here.items():
        old = known.get(names[number])
        if old and old.fate == ERASED and old.number == number:  # It is about to go, whatever was done to it.
            continue
        version = _next(tx, Version.of(old.version) if old else row_versions.NONE, body, namer)
        if old and erased:
            version = version._replace(life=version.life + 1)
        sync_records.put(tx, old, names[number], kind, number, bytes(version), turns[number])


def _bury(tx: Transaction, record: Record, turn: int, erased: bool) -> None:
    old = Version.of(record.version)
    if (new := old.erased() if erased else old.dropped()) == old:
        sync_records.lose_row(tx, record)
    else:
        sync_records.put(tx, record, record.name, record.kind, None, bytes(new), turn)


def _next(tx: Transaction, old: Version, body: Body, namer: Namer) -> Version:
    """The row's own stamp, unless the row was changed without getting a new one."""
    device, seq = (body["device"], body["seq"]) if body["seq"] > old.seq else tx.stamp()
    return Version(old.life, seq, device, namer(repr(body).encode())[:4])
