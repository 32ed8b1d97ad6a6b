"""Store observations, their slot assignments (the `placings` table), aliases and the uses of facts."""

import json
import secrets
from collections.abc import Iterable
from typing import Any

from stilltrue.observations import ANY_VALUE, KeyedObservation, Observation, Slot
from stilltrue.results.facts import Alias
from stilltrue.store.database import IN_IDS_SQL, Transaction

_FIELDS = ", ".join(Observation._fields[:-2])
_SEQ = "iif(o.about ISNULL, o.seq, ifnull((SELECT seq FROM observations WHERE gid = o.target), o.seq))"
_COLUMNS = ", ".join([*(f"o.{name}" for name in Observation._fields[:-2]), "o.id", _SEQ])
_VISIBLE = "(?1 IS NULL OR o.scope = ?1)"


def insert(tx: Transaction, observation: Observation) -> Observation:
    device, seq = tx.next_device_seq()
    values = observation[:-2]
    insert = f"INSERT INTO observations (device, seq, added, {_FIELDS}) VALUES (?, ?, ?{', ?' * len(values)})"
    tx.rows(insert, device, seq, tx.now, *values)
    number = tx.sql.last_insert_rowid()
    return by_number(tx, number) if observation.about else observation._replace(number=number, seq=seq)


def by_gid(tx: Transaction, gid: bytes) -> Observation | None:
    return next(iter(_select(tx, "o.gid = ?2", gid)), None)


def by_number(tx: Transaction, number: int) -> Observation:
    """Return an observation that is known to exist."""
    [found] = _select(tx, "o.id = ?2", number)
    return found


def by_numbers(tx: Transaction, numbers: Iterable[int]) -> dict[int, Observation]:
    found = _select(tx, "o.id IN (SELECT value FROM json_each(?2))", json.dumps(list(numbers)))
    return {observation.number: observation for observation in found}


def list_after(tx: Transaction, number: int, limit: int) -> list[Observation]:
    return _select(tx, "o.id > ?2 ORDER BY o.id LIMIT ?3", number, limit)


def by_chunk(tx: Transaction, chunk: bytes) -> list[Observation]:
    return _select(tx, "o.chunk = ?2 ORDER BY o.id", chunk)


def by_target(tx: Transaction, gid: bytes) -> list[Observation]:
    return _select(tx, "o.target = ?2", gid)


def judgements_about(tx: Transaction, gid: bytes) -> list[Observation]:
    """Return the judgements about an earlier statement."""
    return _select(tx, "o.about = ?2", gid)


def chunks_with_undo(tx: Transaction, judgements: Iterable[int]) -> list[bytes]:
    query = (
        "SELECT DISTINCT v.chunk FROM json_each(?) n CROSS JOIN observations j ON j.id = n.value "
        "CROSS JOIN observations v ON v.chunk = j.chunk WHERE v.act = 'void'"
    )
    return tx.column(query, json.dumps(list(judgements)))


def is_latest_in_slot(tx: Transaction, slot: Slot, new: Observation, value: str, besides: Iterable[int]) -> bool:
    """Return whether the slot's observations, except `besides`, are all earlier than `new` and do not affect it."""
    return not tx.value(
        "SELECT 1 FROM placings p INDEXED BY placings_by_slot CROSS JOIN observations o ON o.id = p.observation "
        "WHERE (p.scope, p.subject, p.attribute) = (?1, ?2, ?3) AND (o.act = 'void' OR o.many OR o.beside "
        "OR (o.act IN ('retract', 'end') AND p.value IN (?4, ?5)) "
        "OR o.time > ?6 OR (o.time = ?6 AND o.about ISNULL AND NOT ((o.source, o.trust) = (?7, ?8) AND o.seq < ?9))) "
        "AND o.id NOT IN (SELECT value FROM json_each(?10)) LIMIT 1",
        *(*slot, value, ANY_VALUE, new.time, new.source, new.trust, new.seq, json.dumps(list(besides))),
    )


def by_fact(tx: Transaction, fact: int) -> list[Observation]:
    """Return the observations that state, confirm or end a fact."""
    return _select(tx, "o.id IN (SELECT observation FROM placings WHERE fact = ?2) ORDER BY o.id", fact)


def in_slot(tx: Transaction, slot: Slot, *values: str) -> list[KeyedObservation]:
    """Return a slot's observations of these values, or of all values if none is given."""
    among = "AND p.value IN (SELECT value FROM json_each(?4))" if values else "AND ?4 IS NOT NULL"
    rows = tx.rows(
        f"SELECT {_COLUMNS}, p.value FROM placings p INDEXED BY placings_by_slot "
        f"JOIN observations o ON o.id = p.observation WHERE (p.scope, p.subject, p.attribute) = (?1, ?2, ?3) {among}",
        *(*slot, json.dumps(values)),
    )
    return [KeyedObservation(_observation(row[:-1]), row[-1]) for row in rows]


def assign_slot(tx: Transaction, number: int, slot: Slot, value: str) -> None:
    tx.rows("REPLACE INTO placings VALUES (?, ?, ?, ?, ?, NULL, NULL)", number, *slot, value)


def slot_assignment(tx: Transaction, number: int) -> tuple[Slot, str, int | None] | None:
    """Return an observation's slot, the key of its value, and its fact."""
    query = f"SELECT scope, subject, attribute, value, fact FROM placings o WHERE observation = ?2 AND {_VISIBLE}"
    rows = tx.rows(query, tx.confined_to, number)
    return (Slot(*rows[0][:3]), rows[0][3], rows[0][4]) if rows else None


def slot_assignments(tx: Transaction) -> list[tuple[int, tuple[str, str, str, str], tuple[Slot, str]]]:
    """Return each observation's id, its scope, subject, attribute and value as given, and its slot and value key."""
    rows = tx.rows(
        "SELECT o.id, o.scope, o.subject, o.attribute, o.value, p.subject, p.attribute, p.value "
        f"FROM observations o JOIN placings p ON p.observation = o.id WHERE {_VISIBLE} AND o.subject IS NOT NULL",
        tx.confined_to,
    )
    return [(row[0], row[1:5], (Slot(row[1], *row[5:7]), row[7])) for row in rows]


def slots_with_value(tx: Transaction, slot: Slot, value: str) -> list[Slot]:
    """Return the slots of the same subject in which the value was observed."""
    rows = tx.rows(
        "SELECT DISTINCT attribute FROM placings INDEXED BY placings_by_value "
        "WHERE (scope, subject, value) = (?, ?, ?)",
        *(slot.scope, slot.subject, value),
    )
    return [slot._replace(attribute=attribute) for (attribute,) in rows]


def chunk_numbers(tx: Transaction, numbers: Iterable[int]) -> dict[int, int]:
    query = f"SELECT o.id, c.id FROM observations o JOIN chunks c ON c.gid = o.chunk WHERE o.id {IN_IDS_SQL}"
    return dict(tx.rows(query, json.dumps(list(numbers))))


def source_urls_and_dates(tx: Transaction, numbers: Iterable[int]) -> dict[int, tuple[str | None, int | None]]:
    """Return the URL of each observation's chunk, and the chunk's time if its source states one."""
    rows = tx.rows(
        "SELECT o.id, url, iif(dated, c.time, NULL) FROM observations o JOIN chunks c ON c.gid = o.chunk "
        "JOIN documents d ON d.id = document WHERE o.id IN (SELECT value FROM json_each(?))",
        json.dumps(list(numbers)),
    )
    return {number: (url, time) for number, url, time in rows}


def subject_attribute_values(tx: Transaction, numbers: Iterable[int]) -> dict[int, tuple[str, str, str]]:
    """Return only each observation's subject, attribute and value, which is fast enough for thousands."""
    query = f"SELECT id, subject, attribute, value FROM observations WHERE id {IN_IDS_SQL}"
    return {row[0]: row[1:] for row in tx.rows(query, json.dumps(list(numbers)))}


def first_and_closing_seqs(tx: Transaction, facts: Iterable[int]) -> dict[int, tuple[int, int]]:
    """Return the sequence numbers at which each fact was first observed and was ended (0 if it is open)."""
    rows = tx.rows(
        "SELECT f.id, o.seq, coalesce((SELECT seq FROM observations WHERE gid = f.successor), "
        "(SELECT max(seq) FROM placings JOIN observations ON id = observation "
        "WHERE fact = f.id AND act IN ('retract', 'end')), 0) "
        "FROM facts f JOIN observations o USING (id) WHERE f.id IN (SELECT value FROM json_each(?))",
        json.dumps(list(facts)),
    )
    return {row[0]: row[1:] for row in rows}


def aliases(tx: Transaction) -> list[Alias]:
    query = f"SELECT part, name, means, scope FROM aliases o WHERE {_VISIBLE} ORDER BY seq, device, gid"
    return [Alias(*row) for row in tx.rows(query, tx.confined_to)]


def add_alias(tx: Transaction, alias: Alias, gid: bytes | None = None) -> None:
    tx.rows(
        "INSERT OR IGNORE INTO aliases (gid, device, seq, scope, part, name, means) VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(gid or secrets.token_bytes(16), *tx.next_device_seq(), alias.scope, alias.part, alias.name, alias.means),
    )


def add_use(tx: Transaction, observation: bytes, time: int, gid: bytes | None = None) -> None:
    if tx.rows(
        "INSERT OR IGNORE INTO uses (gid, device, seq, observation, time) VALUES (?, ?, ?, ?, ?) RETURNING id",
        *(gid or secrets.token_bytes(16), *tx.next_device_seq(), observation, time),
    ):
        tx.rows(
            "UPDATE facts SET hits = hits + 1, used = max(coalesce(used, ?2), ?2) WHERE id = "
            "(SELECT fact FROM observations JOIN placings ON observation = id WHERE gid = ?1)",
            *(observation, time),
        )


def list_uses(tx: Transaction, observation: bytes) -> list[tuple[bytes, int]]:
    return tx.rows("SELECT gid, time FROM uses WHERE observation = ? ORDER BY id", observation)


def _select(tx: Transaction, where: str, *values: Any) -> list[Observation]:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM observations o WHERE {_VISIBLE} AND {where}", tx.confined_to, *values)
    return list(map(_observation, rows))


def _observation(row: Any) -> Observation:
    observation = Observation._make(row)
    return observation._replace(many=bool(observation.many), beside=bool(observation.beside))
