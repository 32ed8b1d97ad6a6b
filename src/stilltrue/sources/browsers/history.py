"""Read the history of Chromium-based browsers, Firefox and Safari from a copy, since a running browser locks it."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from typing import Any

import apsw

from stilltrue.documents import Document, Passage, digest
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.browsers import bookmarks
from stilltrue.sources.inputs import SourceInput

SQLITE_MAGIC = b"SQLite format 3\0"
# The latest visits may be only in these.
JOURNAL_SUFFIXES = ("-wal", "-journal")
_TRIES = 5
_UNREAD_COUNT = re.compile(r"\A\(\d+\+?\) ")

_TABLES = "SELECT name FROM sqlite_schema WHERE rootpage AND type = 'table'"
# Left out: frames, reloads, and each hop of a redirect but the last.
_CHROMIUM = """
    SELECT u.url, u.title, v.visit_time - {epoch} FROM visits v CROSS JOIN urls u ON u.id = v.url
    WHERE {transition} & 0xFF NOT IN (3, 4, 8) AND ({transition} & 0x20000000 OR NOT {transition} & 0xD0000000)
        AND NOT {hidden}
    ORDER BY v.visit_time
"""
_FIREFOX = """
    SELECT p.url, p.title, v.visit_date FROM moz_historyvisits v CROSS JOIN moz_places p ON p.id = v.place_id
    WHERE {visit_type} NOT IN (4, 8, 9) AND NOT {hidden} ORDER BY v.visit_date
"""
# Safari counts seconds from 2001.
_SAFARI = """
    SELECT i.url, v.title, CAST((v.visit_time + 978307200) * 1000000 AS INTEGER)
    FROM history_visits v CROSS JOIN history_items i ON i.id = v.history_item
    WHERE {has_loaded} AND NOT {redirect_destination} ORDER BY v.visit_time
"""
_FIREFOX_BOOKMARKS = """
    SELECT p.url, coalesce(nullif(b.title, ''), p.title), b.dateAdded, f.title
    FROM moz_bookmarks b CROSS JOIN moz_places p ON p.id = b.fk LEFT JOIN moz_bookmarks f ON f.id = b.parent
    WHERE b.type = 1 AND ifnull(f.parent, 0) NOT IN (SELECT id FROM moz_bookmarks WHERE title = 'tags' AND parent = 1)
"""
_FIREFOX_ROOTS = ("menu", "toolbar", "unfiled", "mobile", "")


def is_history(start: bytes, name: str) -> bool:
    """Whether a database found in a folder has the name of a browser's history."""
    return start.startswith(SQLITE_MAGIC) and bool(re.match(r"history|places", name, re.IGNORECASE))


def journal_files(path: Path) -> list[Path]:
    return [other for ending in JOURNAL_SUFFIXES if (other := path.with_name(path.name + ending)).is_file()]


def read_history(source: SourceInput) -> Iterator[Document]:
    try:
        with _open_copy(source) as sql:
            tables = {name for (name,) in sql.execute(_TABLES)}
            if {"urls", "visits"} <= tables:
                columns = _optional_columns(sql, visits="transition", urls="hidden")
                query = _CHROMIUM.format(epoch=bookmarks.CHROMIUM_EPOCH, **columns)
                yield from visit_documents(source, _rows(source, sql, query), bookmarks.detect_browser(source.path))
            elif {"moz_places", "moz_historyvisits"} <= tables:
                query = _FIREFOX.format(**_optional_columns(sql, moz_historyvisits="visit_type", moz_places="hidden"))
                yield from visit_documents(source, _rows(source, sql, query), "Firefox")
                if "moz_bookmarks" in tables:
                    for url, title, added, folder in sql.execute(_FIREFOX_BOOKMARKS):
                        folder = None if folder in _FIREFOX_ROOTS else folder
                        yield from bookmarks.bookmark_documents(source, "Firefox", url, title, added, folder)
            elif {"history_items", "history_visits"} <= tables:
                yield from visit_documents(source, _rows(source, sql, _safari_query(sql)), "Safari")
            else:
                raise UnreadableInputError(
                    "It is a database, but not Chromium's `History`, Firefox's `places.sqlite` or Safari's "
                    "`History.db`. Save its rows as CSV."
                )
    except (apsw.Error, UnicodeDecodeError) as error:
        message = f"It is damaged or cut short ({error}). Close the browser, and add it again."
        raise UnreadableInputError(message) from error


def _safari_query(sql: apsw.Connection) -> str:
    [loaded] = _optional_columns(sql, history_visits="load_successful").values()
    redirect = _optional_columns(sql, history_visits="redirect_destination")
    return _SAFARI.format(has_loaded="1" if loaded == "0" else loaded, **redirect)


def _optional_columns(sql: apsw.Connection, **columns: str) -> dict[str, str]:
    has = "SELECT count(*) FROM pragma_table_info(?) WHERE name = ?"
    return {
        name: f"ifnull({name}, 0)" if sql.execute(has, (table, name)).get else "0" for table, name in columns.items()
    }


def _rows(source: SourceInput, sql: apsw.Connection, query: str) -> Iterator[Any]:
    try:
        yield from sql.execute(query)
    except apsw.CorruptError:
        source.problem("It is damaged or cut short. The visits that could be reached were read. Copy it again.")
        yield from sql.execute(query.partition("ORDER BY")[0])


def visit_documents(source: SourceInput, rows: Iterator[Any], app: str) -> Iterator[Document]:
    """Yield each page once a day, at its first visit. The title is not part of its identity, since titles change."""
    day, seen = None, set[str]()
    for written, title, micros in rows:
        url, time = bookmarks.sanitize_url(written), bookmarks.parse_timestamp(source, micros)
        if not (url and time):
            continue
        if day != (day := time.date()):
            seen.clear()
        if url not in seen:
            seen.add(url)
            text = bookmarks.sanitize_title(_UNREAD_COUNT.sub("", title)) if isinstance(title, str) else None
            content = digest("visit", url, day.isoformat())
            yield Document(content, "visit", [Passage(text or url)], time, True, None, text, url, None, app)


@contextmanager
def _open_copy(source: SourceInput) -> Iterator[apsw.Connection]:
    """Copy the database to a private folder and open it. Copy again if the browser wrote meanwhile."""
    with TemporaryDirectory(prefix="stilltrue-") as folder:
        copy = Path(folder) / "history"
        for attempt in range(_TRIES):
            before = _state(source.path)
            source.stream.seek(0)
            with copy.open("wb") as file:
                shutil.copyfileobj(source.stream, file)
            for ending in JOURNAL_SUFFIXES:
                Path(f"{copy}{ending}").unlink(missing_ok=True)
            try:
                for other in journal_files(source.path) if source.path else ():
                    shutil.copyfile(other, f"{copy}-{other.name.rpartition('-')[2]}")
                if before == _state(source.path):
                    break
            except FileNotFoundError:
                pass
            sleep(0.1 * 2**attempt)
        else:
            raise UnreadableInputError("The browser kept writing to it. Add it again in a moment.")
        with closing(apsw.Connection(str(copy))) as sql:
            # A cut file says that it is longer than it is. A writable schema lets its first pages be read even so.
            sql.execute("PRAGMA trusted_schema = OFF; PRAGMA writable_schema = ON; PRAGMA temp_store = MEMORY")
            sql.execute("PRAGMA locking_mode = EXCLUSIVE; SELECT count(*) FROM sqlite_schema").fetchall()
            # Its files are open now and need no names, so a kill leaves nothing. Windows keeps them until the end.
            shutil.rmtree(folder, ignore_errors=True)
            yield sql


def _state(path: Path | None) -> list[tuple[int, int]]:
    stats = (file.stat() for file in (path, *journal_files(path))) if path else ()
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]
