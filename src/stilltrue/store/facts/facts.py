"""Store and query the derived facts and their word index. Queries that find facts keep to the caller's scope."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from stilltrue.observations import Slot, ValuePeriod, is_from_feeds
from stilltrue.store.database import Transaction
from stilltrue.store.index.catalog import CatalogEditor

_COLUMNS = ", ".join(("id", "scope", "subject", "attribute", *ValuePeriod._fields[2:]))
_VISIBLE = "(?1 IS NULL OR scope = ?1)"
_JSON_LIST = "(SELECT value FROM json_each(?2))"
# The older a term's 64th newest fact is, the rarer the term. So no more than that is read for each term.
_BY_RARITY = """
    SELECT value FROM json_each(?) ORDER BY
        (SELECT fact FROM fact_words WHERE term = value ORDER BY fact DESC LIMIT 1 OFFSET 64),
        (SELECT count(*) FROM (SELECT 1 FROM fact_words WHERE term = value LIMIT 64))
"""
_MAX_TERMS = 48


def put(tx: Transaction, fact: ValuePeriod, words: str) -> None:
    """Store a fact. Link its observations first, because its uses are counted through them."""
    [uses] = tx.rows(
        "SELECT count(*), max(u.time) FROM placings p JOIN observations o ON o.id = p.observation "
        "JOIN uses u ON u.observation = o.gid WHERE p.fact = ?",
        fact.number,
    )
    values = fact.number, *fact.slot, *fact[2:-3], json.dumps(fact.sources), *uses, is_from_feeds(fact.sources), words
    _update_word_index(tx, fact.number, tx.value("SELECT words FROM facts WHERE id = ?", fact.number) or "", words)
    tx.rows(f"REPLACE INTO facts ({_COLUMNS}, fetched, words) VALUES ({', '.join('?' * len(values))})", *values)


def remove(tx: Transaction, number: int, slot: Slot) -> None:
    delete = "DELETE FROM facts WHERE (id, scope, subject, attribute) = (?, ?, ?, ?) RETURNING words"
    _update_word_index(tx, number, tx.value(delete, number, *slot) or "", "")


def _update_word_index(tx: Transaction, fact: int, old: str, new: str) -> None:
    old_terms, new_terms = set(old.split()), set(new.split())
    delete = "DELETE FROM fact_words WHERE term = ? AND fact = ?"
    tx.sql.executemany(delete, [(term, fact) for term in old_terms - new_terms])
    tx.sql.executemany("REPLACE INTO fact_words VALUES (?, ?)", [(term, fact) for term in new_terms - old_terms])


def link_observation(tx: Transaction, observation: int, fact: int | None, stands: bool | None) -> bool:
    """Record an observation's fact, and whether what it says still holds (`stands`). Return whether that changed."""
    update = "UPDATE placings SET (fact, stands) = (?2, ?3) WHERE observation = ?1 AND (fact, stands) IS NOT (?2, ?3)"
    return bool(tx.rows(f"{update} RETURNING 1", observation, fact, stands))


def update_retired_chunks(tx: Transaction, chunks: Iterable[bytes]) -> None:
    """Mark each chunk as retired if anything that it states no longer holds, and unmark it otherwise."""
    catalog = CatalogEditor(tx)
    for gid in chunks:
        for chunk, was_retired, is_retired in tx.rows(
            "SELECT id, id IN retired, EXISTS (SELECT 1 FROM observations o JOIN placings p ON p.observation = o.id "
            "WHERE o.chunk = ?1 GROUP BY p.subject, p.attribute, p.value HAVING NOT max(p.stands)) "
            "FROM chunks WHERE gid = ?1",
            gid,
        ):
            if was_retired != is_retired:
                change = "INSERT INTO retired VALUES (?)" if is_retired else "DELETE FROM retired WHERE chunk = ?"
                tx.rows(change, chunk)
                catalog.mark_changed(chunk)
    catalog.save()


def clear(tx: Transaction) -> None:
    for table in ("facts", "placings", "fact_words"):
        tx.rows(f"DELETE FROM {table}")


def by_number(tx: Transaction, number: int | None) -> ValuePeriod | None:
    return next(iter(_select(tx, "id = ?2", number)), None)


def by_numbers(tx: Transaction, numbers: Iterable[int]) -> dict[int, ValuePeriod]:
    return {fact.number: fact for fact in _select(tx, f"id IN {_JSON_LIST}", json.dumps(list(numbers)))}


def in_slot(tx: Transaction, slot: Slot, value: str | None = None, limit: int = -1) -> list[ValuePeriod]:
    where = "(scope, subject, attribute) = (?2, ?3, ?4)"
    if value is None:
        return _select(tx, f"{where} LIMIT ?5", *slot, limit)
    return _select(tx, f"{where} AND value = ?5", *slot, value)


def open_in_slot(tx: Transaction, slot: Slot) -> list[ValuePeriod]:
    return _select(tx, "(scope, subject, attribute) = (?2, ?3, ?4) AND end IS NULL", *slot)


def open_for_attribute_at(
    tx: Transaction, scope: str, subject: str, attribute: str, time: int, limit: int
) -> list[ValuePeriod]:
    """Return the latest facts of an attribute and its sub-attributes that had begun by `time` and were still open."""
    return _select(
        tx,
        "scope = ?2 AND subject = ?3 AND attribute BETWEEN ?4 AND ?4 || ';' "
        "AND (attribute = ?4 OR attribute > ?4 || ':') "
        "AND start <= ?5 AND (end IS NULL OR changed > ?5) ORDER BY start DESC, id DESC LIMIT ?6",
        *(scope, subject, attribute, time, limit),
    )


def latest_open_at(tx: Transaction, scope: str, time: int, limit: int) -> list[ValuePeriod]:
    """Return the latest facts that had begun by `time` and were still open, except those from feeds."""
    where = "+scope = ?2 AND NOT fetched AND start <= ?3 AND (end IS NULL OR changed > ?3) ORDER BY id DESC LIMIT ?4"
    return _select(tx, where, scope, time, limit)


def ended_or_contested(tx: Transaction, since: int | None) -> list[ValuePeriod]:
    """Return the facts that have ended or are contested, except those from feeds."""
    return _select(tx, "NOT fetched AND (end NOTNULL OR contested) AND (?2 IS NULL OR changed >= ?2)", since)


def subjects_with_a_relation(tx: Transaction, scope: str) -> list[str]:
    """Return the subjects that name a relation, as they were given: "Sam (friend)"."""
    query = (
        "SELECT DISTINCT o.subject FROM facts f INDEXED BY facts_of_relations JOIN observations o ON o.id = wording "
        "WHERE f.subject GLOB '*)' AND f.scope = ?"
    )
    return tx.column(query, scope)


def valid_at(tx: Transaction, subject: str, attribute: str, at: int, limit: int) -> list[ValuePeriod]:
    """Return the facts of an attribute and its sub-attributes that held at a time, in every visible scope."""
    return _select(
        tx,
        "subject = ?2 AND attribute BETWEEN ?3 AND ?3 || ';' AND (attribute = ?3 OR attribute > ?3 || ':') "
        "AND start <= ?4 AND (end IS NULL OR end > ?4) LIMIT ?5",
        *(subject, attribute, at, limit),
    )


def list_facts(tx: Transaction, subjects: Sequence[str] | None, at: int, ended: bool) -> list[ValuePeriod]:
    about = "?2 IS NULL" if subjects is None else f"subject IN {_JSON_LIST}"
    listed = None if subjects is None else json.dumps(subjects)
    return _select(tx, f"{about} AND start <= ?3 AND (?4 OR end IS NULL OR end > ?3)", listed, at, ended)


def in_scope(tx: Transaction, scope: str) -> list[ValuePeriod]:
    """Return all of a scope's facts, ended ones too, except those from feeds."""
    return _select(tx, "scope = ?2 AND NOT fetched", scope)


def latest_of_kind(tx: Transaction, kind: str, limit: int) -> list[ValuePeriod]:
    """Return the open facts last used (or, if never used, confirmed). Skip feeds, which would crowd out the rest."""
    where = "kind = ?2 AND end IS NULL AND NOT fetched ORDER BY coalesce(used, confirmed) DESC LIMIT ?3"
    return _select(tx, where, kind, limit)


def open_of_kinds(tx: Transaction, kinds: Sequence[str]) -> list[ValuePeriod]:
    """Return the open facts of these kinds, except those from feeds."""
    return _select(tx, f"kind IN {_JSON_LIST} AND end IS NULL AND NOT fetched", json.dumps(kinds))


def subjects_with_used_facts(tx: Transaction, subjects: Sequence[str]) -> set[str]:
    return {fact.slot.subject for fact in _select(tx, f"subject IN {_JSON_LIST} AND hits", json.dumps(subjects))}


def search_by_terms(tx: Transaction, terms: Iterable[str], limit: int) -> list[int]:
    """Return the ids of the facts that have every term, newest first. Scan the rarest term and look up the others."""
    ordered = sorted(set(terms))
    if len(ordered) > 1:
        ordered = tx.column(_BY_RARITY, json.dumps(ordered))
    if not ordered:
        return []
    also = "AND EXISTS (SELECT 1 FROM fact_words WHERE term = ? AND fact = w.fact) " * len(ordered[1:_MAX_TERMS])
    return tx.column(
        "SELECT fact FROM fact_words w WHERE (?1 IS NULL OR (SELECT scope FROM facts WHERE id = w.fact) = ?1) "
        f"AND term = ? {also}ORDER BY fact DESC LIMIT ?",
        *(tx.confined_to, *ordered[:_MAX_TERMS], limit),
    )


def has_term_with_prefix(tx: Transaction, prefix: str) -> bool:
    return bool(tx.value("SELECT 1 FROM fact_words WHERE term BETWEEN ?1 AND ?1 || char(0x10FFFF) LIMIT 1", prefix))


def indexed_words(tx: Transaction, numbers: Iterable[int]) -> dict[int, str]:
    listed = json.dumps(list(numbers))
    return dict(tx.rows(f"SELECT id, words FROM facts WHERE {_VISIBLE} AND id IN {_JSON_LIST}", tx.confined_to, listed))


def by_chunks(tx: Transaction, chunks: Iterable[int]) -> dict[int, list[ValuePeriod]]:
    """Return the facts that each chunk states or ends. A chunk whose statement was undone gets an empty list."""
    pairs = tx.rows(
        "SELECT DISTINCT c.id, p.fact FROM json_each(?) j CROSS JOIN chunks c ON c.id = j.value "
        "CROSS JOIN observations o ON o.chunk = c.gid CROSS JOIN placings p ON p.observation = o.id "
        "WHERE NOT p.stands OR (p.stands AND p.fact IS NOT NULL)",
        json.dumps(list(chunks)),
    )
    facts = by_numbers(tx, {fact for _, fact in pairs}) if pairs else {}
    found: dict[int, list[ValuePeriod]] = {chunk: [] for chunk, _ in pairs}
    for chunk, fact in pairs:
        if fact in facts:
            found[chunk].append(facts[fact])
    return found


def fact_id_for_observation(tx: Transaction, observation: bytes) -> int | None:
    query = "SELECT fact FROM observations JOIN placings ON observation = id WHERE gid = ?"
    number: int | None = tx.value(query, observation)
    return number


def has_facts(tx: Transaction) -> bool:
    return bool(_select(tx, "1 LIMIT 1"))


def count_open(tx: Transaction) -> int:
    return int(tx.value(f"SELECT count(*) FROM facts WHERE {_VISIBLE} AND end IS NULL", tx.confined_to))


def _select(tx: Transaction, where: str, *values: Any) -> list[ValuePeriod]:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM facts WHERE {_VISIBLE} AND {where}", tx.confined_to, *values)
    return [
        ValuePeriod._make((row[0], Slot(*row[1:4]), *row[4:-3], tuple(json.loads(row[-3])), *row[-2:])) for row in rows
    ]
