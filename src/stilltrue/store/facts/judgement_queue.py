"""The queue of statements waiting to be judged against other facts, and the lookups that judging needs.

An observation's `concerns` column lists the attributes that it may change. It is null unless it is judged.
"""

import json
from collections.abc import Iterable

from stilltrue.observations import ANY_ATTRIBUTE, Observation
from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations


def enqueue(tx: Transaction, numbers: Iterable[int]) -> None:
    """Queue observations. A statement with an explicit slot is queued only if there are later ones to judge it by."""
    tx.rows(
        "INSERT OR IGNORE INTO unjudged SELECT o.id FROM json_each(?) n CROSS JOIN observations o ON o.id = n.value "
        "WHERE act IN ('state', 'retract') AND (concerns NOTNULL OR (act = 'state' AND subject ISNULL) "
        "OR (act = 'state' AND EXISTS "
        "(SELECT 1 FROM observations WHERE concerns NOTNULL AND scope = o.scope AND time >= o.time)))",
        json.dumps(list(numbers)),
    )


def pending_observations(
    tx: Transaction, among: Iterable[int] | None, *, old_notes: bool, most: int
) -> list[Observation]:
    """Return queued observations by time. Format 1's unjudged notes may be many, and come only with `old_notes`."""
    rows = "unjudged" if among is None else "json_each(?4) n CROSS JOIN unjudged ON observation = n.value"
    found = tx.id_set(
        f"SELECT o.id FROM {rows} CROSS JOIN observations o ON o.id = observation "
        "WHERE (?1 OR concerns NOTNULL OR subject NOTNULL) AND (?2 IS NULL OR scope = ?2) AND ?4 NOTNULL "
        "ORDER BY time, seq LIMIT ?3",
        *(old_notes, tx.confined_to, most, json.dumps(list(among or ()))),
    )
    return sorted(observations.by_numbers(tx, found).values(), key=lambda observation: observation.sort_key)


def is_pending(tx: Transaction, number: int) -> bool:
    return bool(tx.value("SELECT 1 FROM unjudged WHERE observation = ?", number))


def pending_sentences_since(tx: Transaction, scope: str, since: int, limit: int) -> list[tuple[str, bool]]:
    """Return the sentence of each queued statement that may change a fact, and whether it is a format 1 note."""
    return tx.rows(
        "SELECT sentence, concerns ISNULL FROM unjudged CROSS JOIN observations ON id = observation "
        "WHERE scope = ? AND time >= ? AND (concerns != '' OR (concerns ISNULL AND subject ISNULL)) "
        "ORDER BY observation DESC LIMIT ?",
        *(scope, since, limit),
    )


def last_observation_id(tx: Transaction) -> int:
    return int(tx.value("SELECT ifnull(max(id), 0) FROM observations"))


def has_new_earlier_statement(tx: Transaction, observation: Observation, last_seen: int) -> bool:
    """Return whether a statement with an earlier time has been stored since the observation `last_seen`."""
    query = "SELECT 1 FROM observations WHERE id > ? AND act = 'state' AND +scope = ? AND +time < ? LIMIT 1"
    return bool(tx.value(query, last_seen, observation.scope, observation.time))


def dequeue(tx: Transaction, numbers: Iterable[int]) -> None:
    tx.rows("DELETE FROM unjudged WHERE observation IN (SELECT value FROM json_each(?))", json.dumps(list(numbers)))


def later_statements(tx: Transaction, observation: Observation, until: int, limit: int) -> list[tuple[int, str, str]]:
    """Return the id, `concerns` and chunk text of each later statement that has already been judged."""
    return tx.rows(
        "SELECT o.id, concerns, text FROM observations o INDEXED BY observations_judged JOIN chunks c ON c.gid = chunk "
        "WHERE concerns NOTNULL AND concerns != '' AND o.scope = ?1 AND o.time BETWEEN ?2 AND ?3 "
        "AND NOT (o.time = ?2 AND source = ?4 AND o.seq <= ?5) AND o.id NOT IN unjudged ORDER BY o.time LIMIT ?6",
        *(observation.scope, observation.time, until, observation.source, observation.seq, limit),
    )


def is_pair_judged(tx: Transaction, earlier: Observation, later: Observation) -> bool:
    """Return whether the pair has a judgement, or both came from one other device that had the model to judge them.

    The device that this one was restored from may never have judged them, so it counts as this device.
    """
    is_judged = tx.value(
        "SELECT EXISTS (SELECT 1 FROM observations WHERE about = ?1 AND chunk = ?2 AND time = ?3) OR "
        "(SELECT count(DISTINCT device) = 1 AND max(device) NOT IN (?4, ?8) AND count(concerns) AND ?7 "
        "FROM observations WHERE id IN (?5, ?6))",
        *(earlier.gid, later.chunk, later.time, tx.meta("device"), earlier.number, later.number),
        *(later.concerns != ANY_ATTRIBUTE, tx.meta("restored from") or b""),
    )
    return bool(is_judged)


def chunk_text(tx: Transaction, chunk: bytes) -> str:
    return str(tx.value("SELECT text FROM chunks WHERE gid = ?", chunk))
