"""Read a table (CSV, TSV or a workbook's sheet) as one document for each row, with the column headings in its text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice, zip_longest
from typing import NamedTuple, TextIO

from stilltrue.clock import parse_time
from stilltrue.documents import Document, digest
from stilltrue.errors import UnreadableInputError, UsageError
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.date_orders import DateOrderDetector, NumericDate
from stilltrue.sources.encoded_data import remove_encoded_data
from stilltrue.sources.files.table_headings import FIGURE, classify_by_figures, classify_first_row
from stilltrue.sources.inputs import MB, SourceInput, clean_field
from stilltrue.text.secrets.label_words import is_secret_column, mentions_a_secret

MAX_MB = 1024
MAX_ROW_MB = 16
_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 100
_MAX_ROWS_TRACKED = 500_000
_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4})(?!\d)")
# A spreadsheet saves a date cell that lost its format as the days since 30 December 1899.
_SERIAL = re.compile(r"[345]\d{4}(?:\.\d+)?")
_NOTIONS_ZONE = re.compile(r"\(GMT([+-])(\d\d?)(?::(\d\d))?\)$")
_AUTHOR = re.compile(r"author|sender|speaker|user ?name")
_CLOCK = re.compile(r"(?:start )?time|uhrzeit|heure|hora")
# In order of preference. A birthday or a deadline is not when a row happened.
_WHEN = (
    re.compile(r"date|date ?(?:and )?time|time ?stamp|day|when|datum|fecha|data|日付|日期|дата"),
    re.compile(r"(?!.*(?:birth|due|expir|end|next|until|renew|publi|releas))(?:.*\b(?:date|timestamp|datum)\b.*)"),
    re.compile(r"(?:created|sent|posted|added|started|start)(?: at| on| time)?|time|buchungstag"),
)


_NumberedRows = Iterator[tuple[int, list[str]]]


class _TableLayout(NamedTuple):
    above: list[str]
    """The lines above the headings."""
    headings: list[str]
    first_line: int
    is_guessed: bool = False
    """Whether the headings could as well be a row of data."""


class Table(NamedTuple):
    layout: _TableLayout
    rows: Callable[[], _NumberedRows]
    """Starts a pass over the rows below the headings that are not empty."""
    row_label: str = "Line"
    """What a message puts before a row's number."""
    sheet_name: str | None = None


def read_table(source: SourceInput) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    separator, layout = _separator_and_layout(source)

    def rows(problem: Callable[[str], None] | None = None) -> _NumberedRows:
        return _rows(source.open_text(), separator, layout.first_line, problem)

    table = Table(layout, rows)
    if refusal := secret_column_message(table):
        raise UnreadableInputError(refusal)
    yield from _documents(source, table, partial(rows, source.problem))


def sheet_table(rows: Callable[[], _NumberedRows], label: str, name: str | None) -> Table:
    """Find the headings of a sheet, whose rows differ in length and may all start with empty cells."""
    sample = list(islice(rows(), _SAMPLE_ROWS))
    margin = min((next(n for n, cell in enumerate(cells) if cell) for _, cells in sample), default=0)
    width = max((len(cells) for _, cells in sample), default=0)
    padded = [(number, cells[margin:] + [""] * (width - len(cells))) for number, cells in sample]
    layout = _find_headings(padded, width - margin)
    headings = [""] * margin + layout.headings
    while headings and not headings[-1]:
        headings.pop()
    table = Table(
        layout._replace(headings=headings),
        lambda: (row for row in rows() if row[0] >= layout.first_line),
        f"Sheet {label!r}, row",
        name,
    )
    labels = (_normalize_heading(cells[0]) for _, cells in padded)
    if width - margin == 2 and any(map(mentions_a_secret, labels)) and not secret_column_message(table):
        # The labels run down the side. A password must stay beside its label, or it would not be masked.
        return table._replace(
            layout=_TableLayout([], [], 1),
            rows=lambda: ((number, [": ".join(filter(None, cells))]) for number, cells in rows()),
        )
    return table


def read_rows(source: SourceInput, table: Table) -> Iterator[Document]:
    """Read a sheet. Its name heads each row, and makes an equal row on another sheet another document."""
    for document in _documents(source, table, table.rows):
        passages = [replace(passage, heading=clean_field(table.sheet_name)) for passage in document.passages]
        yield replace(document, content=digest(document.content, table.sheet_name), passages=passages)


def _documents(source: SourceInput, table: Table, rows: Callable[[], _NumberedRows]) -> Iterator[Document]:
    layout = table.layout
    names = [_normalize_heading(heading) for heading in layout.headings]
    dates, author_column = _RowDates(source, table, names), _column(_AUTHOR, names)
    title = clean_field(layout.above[0] if layout.above else source.name)
    make_document = partial(Document, title=title, url=source.url, name=clean_field(source.name))
    if preface := chunk_record("\n".join(layout.above[1:])):
        yield make_document(digest("row", *layout.above), "row", preface, source.time, False)
    if layout.is_guessed:
        place = f"{table.row_label} {layout.first_line - 1}"
        source.note(f"{place} was taken for the headings. If it is data, put a row of headings above it.")
    last, repeats = None, Counter[bytes]()
    for number, row in rows():
        pairs = zip_longest(layout.headings, row, fillvalue="")
        text = "\n".join(f"{name}: {value}" if name else value for name, value in pairs if value)
        passages = chunk_record(text if source.is_verbatim else remove_encoded_data(text))
        if not passages or row == layout.headings:
            continue
        written, time = dates.read(number, row)
        # Two fares on one day are two rows. With no date, a row that is repeated says nothing new.
        if written != last and len(repeats) > _MAX_ROWS_TRACKED:
            repeats.clear()
        last, words = written, digest(*(passage.text for passage in passages))
        if written:
            repeats[words] += 1
        content = digest("row", words, repeats[words], f"{time:%F}" if time else None)
        author = clean_field(_cell(row, author_column))
        yield make_document(content, "row", passages, time or source.time, bool(time), author=author)


class _RowDates:
    """Finds a table's date and time columns, and dates each row by them."""

    def __init__(self, source: SourceInput, table: Table, names: list[str]) -> None:
        self._source, self._row_label, self._has_warned = source, table.row_label, False
        self._day = next((column for pattern in _WHEN if (column := _column(pattern, names)) is not None), None)
        self._clock = _column(_CLOCK, names)
        self._order = source.date_order if self._day is None else _detect_date_order(source, table, self._day)

    def read(self, number: int, row: list[str]) -> tuple[str, datetime | None]:
        """Return the row's date as written and as parsed. Warn of the first date that cannot be parsed."""
        written, is_day = _cell(row, self._day), self._clock != self._day
        time = _time(self._source, written, _cell(row, self._clock) if is_day else "", self._order, is_day=is_day)
        if is_day and not time and not self._has_warned and re.search(r"\d.*\d{2}", start := written[:40]):
            place = f"{self._row_label} {number}"
            self._source.note(f"{place}: {start!r} is not read as a date, so the file's last change dates it.")
            self._has_warned = True
        return written, time


def _normalize_heading(heading: str) -> str:
    """Turn "createdAt" or "Created_At" into "created at"."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)).strip().lower()


def secret_column_message(table: Table) -> str | None:
    """Return why a table with a column of secrets is refused. Cells count too: "Pass" may head exam results."""
    names = [_normalize_heading(heading) for heading in table.layout.headings]
    columns = [column for column, name in enumerate(names) if mentions_a_secret(name) or "pass" in name]
    rows = list(islice(table.rows(), _SAMPLE_ROWS)) if columns else []
    for column in columns:
        if is_secret_column(names[column], [cell for _, row in rows if (cell := _cell(row, column))]):
            heading = table.layout.headings[column][:60]
            return f"It has a column of passwords or keys ({heading}), and those are never stored. Remove it first."
    return None


def _column(pattern: re.Pattern[str], names: list[str]) -> int | None:
    return next((column for column, name in enumerate(names) if pattern.fullmatch(name)), None)


def _cell(row: list[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _rows(
    file: TextIO, separator: str, first_line: int = 1, problem: Callable[[str], None] | None = None
) -> _NumberedRows:
    """Yield the rows that are not empty, each with the number of its first line."""
    number, size, is_over = 1, 0, False

    def lines() -> Iterator[str]:
        nonlocal size, is_over
        while line := file.readline(MAX_ROW_MB * MB + 1):
            if (size := size + len(line)) > MAX_ROW_MB * MB:
                raise UnreadableInputError(
                    f"Line {number}: The row is over {MAX_ROW_MB} MB. Look for an unclosed quote."
                )
            yield line
        is_over = True

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_MB * MB + 1))
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if is_over and problem:
            problem(f"Line {number}: A quote is never closed, so the rest was read as one row. Is it cut short?")
        cells = [cell.strip() for cell in row]
        if number >= first_line and any(cells) and not (len(cells) == 1 and re.fullmatch(r"```\w*", cells[0])):
            yield number, cells
        number, size = reader.line_num + 1, 0


def _separator_and_layout(source: SourceInput) -> tuple[str, _TableLayout]:
    """Pick the separator that gives most rows the same width."""
    samples, start = {}, source.open_text().read(MB // 4)
    for separator in _SEPARATORS:
        sample = islice(_rows(io.StringIO(start), separator), _SAMPLE_ROWS)
        rows = [(number, cells) for number, cells in sample if not cells[0].startswith("sep=")]
        widths = Counter(len(cells) for _, cells in rows)
        width = max(widths, key=lambda size: (widths[size] * (size > 1), size), default=1)
        samples[separator] = rows, width, widths[width] if width > 1 else 0
    separator = max(samples, key=lambda mark: (samples[mark][2], samples[mark][1] if mark != "," else 0))
    rows, width, agreeing = samples[separator]
    if 3 * agreeing < len(rows) and max(map(len, (cells for _, cells in rows))) > len(rows[0][1]) == 1:
        separator = "\t"  # One column, with a stray comma here and there.
        rows, width, _ = samples[separator]
    return separator, _find_headings(rows, width, by_figures=source.is_verbatim)


def _find_headings(rows: list[tuple[int, list[str]]], width: int, *, by_figures: bool = False) -> _TableLayout:
    """The headings are the first row to fill the table's width. With `by_figures`, only figures mark it as data."""
    filled = max((sum(map(bool, cells)) for _, cells in rows), default=0)
    top = next((n for n, (_, row) in enumerate(rows) if _may_be_header(row, width, filled)), 0)
    if not rows:
        return _TableLayout([], [], 1)
    number, cells = rows[top]
    above = [" ".join(filter(None, cells)) for _, cells in rows[:top]]
    first_row = (
        classify_by_figures(cells) if by_figures else classify_first_row(cells, [row for _, row in rows[top + 1 :]])
    )
    if first_row == "data" or len(rows) == 1:
        return _TableLayout(above, [], number)
    return _TableLayout(above, [" ".join(cell.split()) for cell in cells], number + 1, first_row == "unclear")


def _may_be_header(cells: list[str], width: int, filled: int) -> bool:
    count = sum(map(bool, cells))
    is_remark = cells[0].startswith("# ") or (cells[0].endswith(":") and count == 2)
    is_filled = 2 * count > filled or (count == 1 and not cells[0] and width == 2)
    return not is_remark and len(cells) >= width - 1 and is_filled


def _detect_date_order(source: SourceInput, table: Table, column: int) -> str:
    detector = DateOrderDetector(in_sequence=False)
    for number, row in table.rows():
        if match := _NUMERIC_DATE.match(_cell(row, column)):
            detector.add_date(NumericDate(*match.groups()), f"{table.row_label} {number}")
    return detector.detect_order(source.date_order)


def _time(source: SourceInput, day: str, clock: str, order: str, *, is_day: bool) -> datetime | None:
    # Notion writes a span with an arrow, and a zone as "(GMT+1)".
    day = _NOTIONS_ZONE.sub(lambda zone: f"{zone[1]}{int(zone[2]):02}:{zone[3] or '00'}", day.partition(" → ")[0])
    if match := _NUMERIC_DATE.match(day):
        if (read := NumericDate(*match.groups()).to_date(order)) is None:
            return None
        day = read.isoformat() + day[match.end() :]
    elif _SERIAL.fullmatch(day) and is_day:
        day = (datetime(1899, 12, 30) + timedelta(seconds=round(float(day) * 86400))).isoformat()
        day = day.removesuffix("T00:00:00")
    elif FIGURE.fullmatch(day) and not re.fullmatch(r"1\d{9}(?:\d{3})?(?:\.\d+)?|(?:19|20)\d{6}", day):
        return None
    for written in (f"{day} {clock}", day) if clock else (day,):
        try:
            return parse_time(written, source.zone, order) if day else None
        except UsageError:
            continue
    return None
