"""`export`, and reading one back. The format is in docs/storage.md."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC
from functools import partial
from typing import Any, TextIO, get_args

from stilltrue.clock import from_micros, read_moment, to_micros
from stilltrue.documents import digest, plain
from stilltrue.errors import UsageError
from stilltrue.facts import record
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.observations import Act, Observation, Trust
from stilltrue.results.facts import Alias
from stilltrue.results.upkeep import Saved
from stilltrue.search.indexing import describe
from stilltrue.settings import HALF_LIVES
from stilltrue.store import chats, exports
from stilltrue.store.database import Database, Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.documents import Tally
from stilltrue.store.exports import Row
from stilltrue.store.facts import fetches, observations, reviews
from stilltrue.store.index.indexer import Indexer
from stilltrue.store.tombstones import Tombstones, row_mark
from stilltrue.store.travel import trips

MARK = "stilltrue"
_BATCH = 1000
_Reader = Callable[[Any], Any]


def export(database: Database, file: TextIO) -> Saved:
    counts = dict.fromkeys(
        ("alias", "chunk", "observation", "content", "fetch", "destination", "trip", "message", "review"), 0
    )
    with database.read() as tx:
        kinds: list[Iterable[Row]] = [exports.alias_rows(tx), exports.chunk_rows(tx), _observation_rows(tx)]
        kinds += [fetches.content_rows(tx), fetches.fetch_rows(tx), *trips.plain_rows(tx), exports.message_rows(tx)]
        kinds.append(reviews.plain_rows(tx))
        for kind, rows in zip(counts, kinds, strict=True):
            for row in rows:
                for name in ("time", "until", "since"):
                    if row.get(name) is not None:
                        row[name] = from_micros(row[name], tx.clock.zone).isoformat()
                file.write(json.dumps({MARK: kind, **row}, ensure_ascii=False, default=bytes.hex) + "\n")
                counts[kind] += 1
    return Saved(None, counts["chunk"], counts["observation"], [])


def _observation_rows(tx: Transaction) -> Iterator[Row]:
    """In the order in which they came, which is what settles equal times."""
    number = 0
    while batch := observations.after(tx, number, _BATCH):
        for said in batch:
            row = {"text": said.sentence, **said._asdict(), "id": said.gid}
            uses = [(gid, from_micros(time, UTC).isoformat()) for gid, time in observations.uses_of(tx, said.gid)]
            yield {name: row[name] for name in _FIELDS["observation"] if name != "uses"} | {"uses": uses}
        number = batch[-1].number


def is_exported(record: object) -> bool:
    return isinstance(record, Mapping) and isinstance(record.get(MARK), str) and record[MARK] in _FIELDS


class ReadingBack:
    def __init__(self, database: Database, again: bool, tally: Tally) -> None:
        self.observations = 0
        self.unplaced = 0
        """Observations whose chunk is not here."""
        self._database, self._again, self._tally = database, again, tally
        self._waiting: list[tuple[str, Row]] = []

    def take(self, record: Any) -> None:
        """Raises `UsageError` for a line that was changed into something that makes no sense."""
        row = {}
        for name, read in _FIELDS[record[MARK]].items():
            try:
                row[name] = read(record.get(name))
            except (TypeError, ValueError, UsageError) as error:
                raise UsageError(f'Its "{name}" is missing or wrong. Export it again.') from error
        # What is said about a note has the note as its value.
        slot = ("subject", "attribute") if row.get("target") else ("subject", "attribute", "value")
        if record[MARK] == "observation" and len({row[name] is None for name in slot}) > 1:
            raise UsageError("It needs a subject, an attribute and a value, or none of them. Export it again.")
        self._waiting.append((record[MARK], self._confined(row)))
        if len(self._waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        rows, self._waiting = self._waiting, []
        if not rows:
            return
        with self._database.write() as tx:
            tombstones, indexer = Tombstones(tx), Indexer(tx)

            filters = {row["scope"]: ImportFilter(tombstones, row["scope"], self._again) for _, row in rows}

            def admitted(kind: str) -> Iterable[Row]:
                own = (row for its_kind, row in rows if its_kind == kind)
                return (row for row in own if not filters[row["scope"]].stops(row_mark(row["id"])))

            for row in (row for kind, row in rows if kind == "chunk"):
                is_filtered = tombstones.exist and not exports.has_chunk(tx, row["id"])
                left = _filtered(row, filters[row["scope"]]) if is_filtered else row
                self._tally.erased += left is not row
                if exports.has_chunk(tx, left["id"]):
                    self._tally.unchanged += 1
                elif left["text"]:
                    self._tally.added += 1
                    exports.put_chunk(tx, left, indexer, describe)
            indexer.save()
            if aliases := list(admitted("alias")):
                for row in aliases:
                    observations.add_alias(tx, Alias(row["part"], row["name"], row["means"], row["scope"]), row["id"])
                record.place_again(tx)
            said = list(admitted("observation"))
            placed = [row for row in said if exports.has_chunk(tx, row["chunk"])]
            self.unplaced += len(said) - len(placed)
            self._enter(tx, placed)
            _put_travel(tx, [(kind, row) for kind, row in rows if kind in ("content", "fetch")])
            for row in (*admitted("destination"), *admitted("trip")):
                trips.put_back(tx, row["id"], row["scope"], row["body"])
            for row in admitted("message"):
                exports.put_message(tx, row)
            for row in admitted("review"):
                if exports.has_chunk(tx, row["old"]) and exports.has_chunk(tx, row["new"]):
                    reviews.add(tx, reviews.Review(*(row[name] for name in ("id", *reviews.Review._fields[1:]))))

    def _enter(self, tx: Transaction, rows: list[Row]) -> None:
        given = [row | {"gid": row["id"], "sentence": row["text"]} for row in rows]
        entries, _ = record.enter(tx, (Observation(*(row[name] for name in Observation._fields[:-2])) for row in given))
        self.observations += sum(entry.is_new for entry in entries)
        entered = {entry.observation.gid for entry in entries}
        for row in rows:
            for gid, time in row["uses"] if row["id"] in entered else ():
                observations.add_use(tx, row["id"], time, gid)

    def _confined(self, row: Row) -> Row:
        """A confined caller takes everything into its own scope, under ids that no other scope has."""
        scope = self._database.scope
        if scope is None:
            return row

        def moved(value: Any) -> Any:
            if isinstance(value, bytes) and value != chats.EVERYTHING:
                return digest(scope, value)
            return [moved(item) for item in value] if isinstance(value, list | tuple) else value

        if row["scope"] != scope:
            row = {name: moved(value) for name, value in row.items()}
            row |= (
                {"body": trips.with_gids(row["body"], lambda gid: moved(bytes.fromhex(gid)).hex())}
                if "body" in row
                else {}
            )
        return row | {"scope": scope, "confined": True}


def _filtered(row: Row, erased: ImportFilter) -> Row:
    """The same row if nothing of it was erased. If not, what is left has the id that an erasure would give it."""
    derived = {
        "is_dated": row["dated"],
        "number": 0,
        "gid": row["id"],
        "locations": [at for at, _ in row["origins"] if at],
    }
    chunk = ErasedChunk(*((row | derived)[name] for name in ErasedChunk._fields))
    if (left := erased.stored(chunk)) == chunk:
        return row
    text = "" if chunk.kind == "statement" else left.text
    return row | {
        "id": digest(chunk.gid, chunk.document, text),
        "text": text,
        "title": left.title,
        "heading": left.heading,
    }


def _put_travel(tx: Transaction, rows: list[tuple[str, Row]]) -> None:
    for kind, row in rows:
        if kind == "fetch" and fetches.keys(tx, [row["feed"]]):
            fetches.confirm(tx, row["scope"], row["feed"], row["time"])
        elif kind == "content" and exports.has_chunk(tx, row["chunk"]):
            fetches.hold(tx, row["feed"], row["key"], row["chunk"], row["time"], row["until"])


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise TypeError
    return plain(value)


def _id(value: Any) -> bytes:
    if not re.fullmatch("[0-9a-f]{32}", value):
        raise ValueError
    return bytes.fromhex(value)


def _time(value: Any) -> int:
    return to_micros(read_moment(_text(value), UTC))


def _number(value: Any, most: float = 2**31) -> Any:
    if not 0 <= value <= most:
        raise ValueError
    return value


def _whole(value: Any) -> int:
    return int(_number(value))


def _optional(read: _Reader) -> _Reader:
    return lambda value: None if value in (None, "") else read(value)


def _one_of(choices: Iterable[str]) -> _Reader:
    listed = list(choices)
    return lambda value: listed[listed.index(value)]


def _pairs(first: _Reader, second: _Reader) -> _Reader:
    return lambda value: [(first(one), second(other)) for one, other in value or ()]


def _outside(value: Any) -> str | None:
    sources = [{name: _optional(_text)(dict(one).get(name)) for name in chats.OUTSIDE} for one in value or ()]
    for source in sources:
        _text(source["id"]), _text(source["text"]), _time(source["time"])
    return json.dumps(sources, ensure_ascii=False) if sources else None


_FIELDS: dict[str, dict[str, _Reader]] = {
    "alias": {"id": _id, "scope": _text, "part": _one_of(("subject", "attribute")), "name": _text, "means": _text},
    "chunk": {
        "text": _text,
        "time": _time,
        "scope": _text,
        "kind": _text,
        "id": _id,
        "document": _id,
        **dict.fromkeys(("author", "app", "title", "url", "ref", "heading", "thread"), _optional(_text)),
        "page": _optional(_whole),
        "revision": _optional(lambda value: int(_number(value, 2**62))),
        "position": _whole,
        "outdated": bool,
        "dated": bool,
        "origins": _pairs(plain, plain),
    },
    "observation": {
        "text": _text,
        "time": _time,
        "act": _one_of(get_args(Act)),
        **dict.fromkeys(("subject", "attribute", "value"), _optional(_text)),
        "kind": _optional(_one_of(HALF_LIVES)),
        "many": bool,
        "beside": bool,
        "source": _text,
        "trust": _one_of(get_args(Trust)),
        "confidence": lambda value: float(_number(value, 1)),
        "scope": _text,
        "id": _id,
        "chunk": _id,
        "target": _optional(_id),
        "about": _optional(_id),
        "concerns": lambda value: value if value in (None, "") else _text(value),
        "since": _optional(_time),
        "uses": _pairs(_id, _time),
    },
    "message": {
        "text": _text,
        "time": _time,
        "role": _text,
        "intent": _optional(_text),
        "cited": _whole,
        "warm": _whole,
        "id": _id,
        "chat": _id,
        "scope": _text,
        "confined": bool,
        "title": _optional(_text),
        "read": _pairs(_id, _optional(_whole)),
        "found": _pairs(_id, bool),
        "outside": _outside,
    },
    "review": {
        **dict.fromkeys(("id", "old", "new"), _id),
        "scope": _text,
        "time": _time,
        "verdict": _one_of(get_args(reviews.Verdict)),
        "statement": _optional(_id),
    },
    "content": {"scope": _text, "feed": _id, "key": _text, "chunk": _id, "time": _time, "until": _optional(_time)},
    "fetch": {"scope": _text, "feed": _id, "time": _time},
    "destination": {"id": _id, "scope": _text, "body": partial(trips.checked, trips.Area)},
    "trip": {"id": _id, "scope": _text, "body": partial(trips.checked, trips.Journey)},
}
