"""Run SQL that a language model wrote: read-only, on two views, with limits on rows and time."""

import json
import re
import secrets
import time
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import apsw

from stilltrue.clock import Clock, from_micros, to_micros
from stilltrue.errors import UsageError
from stilltrue.store import chunks
from stilltrue.store.database import Database
from stilltrue.store.secret_context import load_secret_context
from stilltrue.text.secrets.masker import SecretMasker

MAX_ROWS = 50
MAX_SECONDS = 2.0
MAX_QUERY_CHARACTERS = 4000
_MAX_BYTES = 200_000
_ADVICE = "Write one SELECT on the views chunks and facts."
# Offsets from UTC change only on a quarter of an hour.
_QUARTER_HOUR = 900 * 10**6
_ALLOWED_FUNCTIONS = frozenset(
    """
    abs avg ceil coalesce concat concat_ws count current_date current_timestamp date datetime dense_rank first_value
    floor glob group_concat ifnull iif instr julianday lag last_value lead length like lower ltrim max min ntile nullif
    rank replace round row_number rtrim strftime string_agg substr substring sum time timediff total trim unixepoch
    upper
    """.split()
)


class SqlQueryResult(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]
    is_cut: bool


def _local_time_sql(column: str) -> str:
    return f"datetime({column} / 1000000 + utc_offset({column} / {_QUARTER_HOUR}), 'unixepoch')"


_VIEWS = {
    "chunks": f"""
        SELECT 'chunk_' || c.id AS id, {_local_time_sql("c.time")} AS time, author, app, title, url, d.thread AS thread,
            c.document AS document, c.scope AS scope, {{text}} AS text
        FROM main.chunks c CROSS JOIN main.documents d ON d.id = c.document
        WHERE is_allowed(c.id) AND NOT c.outdated AND d.kind != 'statement' AND c.id NOT IN main.retired""",
    "facts": f"""
        SELECT 'fact_' || f.id AS id, o.subject AS subject, o.attribute AS attribute, {{value}} AS value,
            f.kind AS kind, {_local_time_sql("start")} AS since, f.scope AS scope, {{sentence}} AS text
        FROM main.facts f CROSS JOIN main.observations o ON o.id = wording CROSS JOIN main.chunks c ON c.gid = o.chunk
        WHERE is_allowed(c.id) AND holds(iif(own AND f.subject != '', '', f.kind), start, end, confirmed)""",
}
_PLAIN_COLUMNS = {"text": "text", "value": "o.value", "sentence": "sentence"}
_MASKED_COLUMNS = {
    "text": "masked_text(c.id, text)",
    "value": "masked_fact(o.value, sentence, o.subject, o.attribute, o.value)",
    "sentence": "masked_fact(sentence, sentence, o.subject, o.attribute, o.value)",
}
_TEXT_LIKE = re.compile(
    r"(?i)(?:\b(?:lower|upper)\((?:\w+\.)?text\)|\btext)\s+(?:not\s+)?like\s+('[^']*')(?=\s*(?:\)|;|$|(?:and|or|then|order|group|limit)\b))"
)
_TEXT_IN_SELECT_LIST = re.compile(r"(?i)\A\s*select\s+(?:\w+,\s*)*text(?:,\s*\w+)*\s+from\b")


def run(
    database: Database,
    query: str,
    allowed: bytes,
    fresh_since: Mapping[str, int],
    seconds: float,
    masker: SecretMasker | None,
) -> SqlQueryResult:
    """Run a query. With `masker`, secrets are masked in the rows.

    `allowed` has one byte per chunk id, non-zero if the chunk may be read. `fresh_since` gives, for each kind of fact,
    the earliest confirmation time that still counts as fresh.
    """
    if len(query) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most. Shorten it.")
    if _has_a_constant(query):
        raise UsageError("Each column must be read from the views, and not written out in the query.")
    clock, deadline = database.clock, time.monotonic() + min(seconds, MAX_SECONDS)
    functions, columns = _view_functions(clock, allowed, fresh_since), _PLAIN_COLUMNS
    if masker:
        masked_text = lru_cache(maxsize=2**10)(partial(_masked_text, database))
        functions |= {"masked_text": masked_text, "masked_fact": _masked_fact}
        columns = _MASKED_COLUMNS | {"text": _text_column(query)}
    # The authorizer sees only a view's name, which a WITH clause could imitate. So the real names are random.
    hidden = {name: f"v{secrets.token_hex(12)}" for name in _VIEWS}
    with database.raw_connection() as sql:
        sql.pragma("temp_store", "memory")
        for name, function in functions.items():
            sql.create_scalar_function(name, function)
        for name, view in _VIEWS.items():
            sql.execute(f"CREATE TEMP VIEW {hidden[name]} AS {view.format_map(columns)}")
            sql.execute(f"CREATE TEMP VIEW {name} AS SELECT * FROM {hidden[name]}")
        sql.pragma("query_only", True)
        sql.limit(apsw.SQLITE_LIMIT_LENGTH, _MAX_BYTES)
        sql.set_progress_handler(lambda: time.monotonic() > deadline, 200)
        tables = {name for (name,) in sql.execute("SELECT name FROM pragma_table_list")}
        with_names = set(re.findall(r"(\w+)\W?(?:\([\w, ]*\))?\s*as\s*\(", query.lower())) - tables
        guard = sql.authorizer = _SqlAuthorizer(set(hidden.values()), with_names)
        # SQLite's 'now' is UTC by the system's clock, and the views are in the user's zone.
        present = f"'{clock.now():%Y-%m-%d %H:%M:%S}'"
        try:
            found = _execute(sql, query.replace("'now', 'localtime'", "'now'").replace("'now'", present))
        except apsw.InterruptError as error:
            raise UsageError(f"The query ran for over {MAX_SECONDS:g} seconds. Narrow it.") from error
        except (apsw.Error, ValueError) as error:
            raise UsageError(f"{guard.refusal or str(error)[:200]}. {_ADVICE}") from error
    if not guard.has_read:
        raise UsageError(f"The query reads nothing. {_ADVICE}")
    return found._replace(rows=_masked_rows(database, found.rows, masker)) if masker else found


def _view_functions(clock: Clock, allowed: bytes, fresh_since: Mapping[str, int]) -> dict[str, Callable[..., Any]]:
    """Return the SQL functions that the views call."""
    now = to_micros(clock.now())

    @lru_cache(maxsize=2**16)
    def utc_offset(quarter: int) -> int:
        offset = from_micros(quarter * _QUARTER_HOUR, clock.zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    def holds(kind: str, start: int, end: int | None, confirmed: int) -> bool:
        return start <= now and (end is None or end > now) and confirmed >= fresh_since.get(kind, confirmed)

    def is_allowed(chunk: int) -> int:
        return chunk < len(allowed) and allowed[chunk]

    return {"utc_offset": utc_offset, "holds": holds, "is_allowed": is_allowed}


def _text_column(query: str) -> str:
    """Return the SQL for the `text` column. A condition must see the masked text, or it could test a guess.

    Masking every row is slow. So if the text is only selected or matched by LIKE, only the matching rows are masked.
    """
    rest = _TEXT_LIKE.sub("", _TEXT_IN_SELECT_LIST.sub("", query))
    if re.search(r"(?is)\btext\b|(?<!\()\*|\bselect\b.*\bselect\b|\b(?:union|except|intersect|join)\b", rest):
        return _MASKED_COLUMNS["text"]
    matches = " OR ".join(f"text LIKE {pattern}" for pattern in _TEXT_LIKE.findall(query))
    return f"iif({matches}, {_MASKED_COLUMNS['text']}, text)" if matches else "text"


def _masked_text(database: Database, number: int, text: str) -> str:
    masker = SecretMasker()
    with database.read() as tx:
        masker.collect_from_result(list(chunks.fetch(tx, [number]).values()), partial(load_secret_context, database))
    return masker.mask(text) if masker.knows_any else text


def _masked_fact(
    shown: str | None, sentence: str, subject: str | None, attribute: str | None, value: str | None
) -> str | None:
    masker = SecretMasker()
    masker.collect_from_text(sentence, "", (value,))
    masker.collect_from_slot(subject, attribute, value)
    return masker.mask_result(shown)


def _masked_rows(database: Database, rows: list[tuple[Any, ...]], masker: SecretMasker) -> list[tuple[Any, ...]]:
    """Mask secrets in result rows. A row does not name its chunk, so the chunk is looked up by its text."""
    texts = [cell for row in rows for cell in row if isinstance(cell, str) and not cell.startswith("chunk_")]
    if texts:
        with database.read() as tx:
            query = "SELECT id FROM chunks WHERE text IN (SELECT value FROM json_each(?))"
            found = chunks.fetch(tx, sorted(tx.id_set(query, json.dumps(texts)))[:MAX_ROWS])
        masker.collect_from_result(list(found.values()), partial(load_secret_context, database))
    return masker.mask_result(rows)


def _has_a_constant(query: str) -> bool:
    """Detect a constant column. With "SELECT 47 AS visits", a model could cite itself as the source."""
    bare = re.sub(r"'[^']*'", "0", query)
    while (flatter := re.sub(r"\([^()]*\)", "_", bare)) != bare:
        bare = flatter
    lists = re.findall(r"(?is)\bselect\b(.*?)\bfrom\b", bare)
    return any(
        re.fullmatch(r"(?is)[-+*/.\s]*\d[-+*/|.\d\s]*(?:as\b.*|\w*\s*)", item)
        for select_list in lists
        for item in select_list.split(",")
    )


def _execute(sql: apsw.Connection, query: str) -> SqlQueryResult:
    columns: list[str] = []

    def record_columns(cursor: apsw.Cursor, _: str, __: object) -> bool:
        if cursor.is_explain or (columns and cursor.has_vdbe):
            raise ValueError("That is not one SELECT")
        columns.extend(name for name, _ in cursor.get_description())
        return True

    cursor = sql.cursor()
    cursor.exec_trace = record_columns
    rows = [row for _, row in zip(range(MAX_ROWS + 1), cursor.execute(query), strict=False)]
    cursor.close(force=True)
    return SqlQueryResult(columns, rows[:MAX_ROWS], len(rows) > MAX_ROWS)


class _SqlAuthorizer:
    def __init__(self, hidden: set[str], with_names: set[str]) -> None:
        self._hidden_views, self._with_names = hidden, with_names
        self.has_read = False
        self.refusal: str | None = None

    def __call__(self, action: int, first: str | None, second: str | None, schema: str | None, view: str | None) -> int:
        if view in self._hidden_views:
            self.has_read = True
            return apsw.SQLITE_OK
        if action == apsw.SQLITE_READ:
            is_view = schema == "temp" and (first in _VIEWS or first in self._hidden_views)
            # Counting the rows of a WITH clause is reported as a read of no column.
            is_allowed = is_view or (schema is None and not second and (first or "").lower() in self._with_names)
            refusal = f"The table {first} cannot be read"
        elif action == apsw.SQLITE_FUNCTION:
            is_allowed, refusal = (second or "").lower() in _ALLOWED_FUNCTIONS, f"The function {second} is not allowed"
        else:
            is_allowed, refusal = action == apsw.SQLITE_SELECT, "Only a plain SELECT is allowed"
        if not is_allowed:
            self.refusal = self.refusal or refusal
        return apsw.SQLITE_OK if is_allowed else apsw.SQLITE_DENY
