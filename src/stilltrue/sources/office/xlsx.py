"""Read Excel workbooks: each sheet as a table, with its cells as the sheet shows them."""

import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.files import tables
from stilltrue.sources.files.zip_packages import ZipPackage, open_package
from stilltrue.sources.inputs import MB, SourceInput
from stilltrue.sources.markup import inline
from stilltrue.sources.office.cell_formats import format_cell
from stilltrue.sources.office.strict_ooxml import is_strict, to_transitional
from stilltrue.text.formatting import format_count

_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_DEFAULT_SHEET_NAME = re.compile(r"(?:sheet|tabelle|feuil|hoja|foglio|blad|planilha|лист) ?\d*", re.IGNORECASE)


def read_xlsx(source: SourceInput) -> Iterator[Document]:
    with open_package(source, "XLSX") as package:
        workbook = _load_workbook(source, package)
        readable, refusals = [], []
        for sheet in workbook.worksheets:
            if sheet.sheet_state != "visible":
                source.note(f"The hidden sheet {sheet.title!r} was left out. Unhide it to add it.")
                continue
            cells = _SheetCells(sheet)
            name = None if _DEFAULT_SHEET_NAME.fullmatch(sheet.title) else sheet.title
            table = tables.sheet_table(cells.rows, sheet.title, name)
            if refusal := tables.secret_column_message(table):
                refusals.append(f"The sheet {sheet.title!r} was left out. {refusal}")
            else:
                readable.append((cells, table))
        if refusals and not any(next(table.rows(), None) for _, table in readable):
            raise UnreadableInputError(refusals[0])
        for refusal in refusals:
            source.note(refusal)
        for _, table in readable:
            yield from tables.read_rows(source, table)
        if count := sum(cells.uncalculated for cells, _ in readable):
            formulas = format_count(count, "formula")
            source.note(f"Left out {formulas} with no saved result. Open it in a spreadsheet program and save it.")


def _load_workbook(source: SourceInput, package: ZipPackage) -> Any:
    import openpyxl

    for name in package.parts:  # Only the sheets are streamed.
        if name.endswith((".xml", ".rels")) and not name.startswith(("xl/worksheets/sheet", "xl/pivotCache/")):
            package.check_part_size(name)
    stream = to_transitional(package) if is_strict(package) else source.stream
    with warnings.catch_warnings(action="ignore"):  # It warns of features that it would lose when saving.
        return openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False, rich_text=True)


class _SheetCells:
    """Streams a sheet through openpyxl's own parser, since its read-only sheets drop the strikeout within a cell."""

    def __init__(self, sheet: Any) -> None:
        self._sheet, self._merged = sheet, _merged_downwards(sheet)
        self.uncalculated = 0
        """How many formulas had no saved result, in the latest pass."""

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows that are not empty. A cell that is merged over several rows belongs to each."""
        spans: dict[int, tuple[int, str]] = {}
        for number, cells in self._parse():
            texts = {cell["column"]: text for cell in cells if (text := self._text(cell))}
            if not texts:
                continue
            spans = {column: span for column, span in spans.items() if span[0] >= number}
            for column, text in texts.items():
                if last_row := self._merged.get((number, column)):
                    spans[column] = last_row, text
            texts |= {column: text for column, (_, text) in spans.items()}
            yield number, [texts.get(column, "") for column in range(1, max(texts) + 1)]

    def _parse(self) -> Iterator[tuple[int, list[dict[str, Any]]]]:
        from openpyxl.worksheet._reader import WorkSheetParser

        workbook, self.uncalculated = self._sheet.parent, 0
        with self._sheet._get_source() as stream:
            parser = WorkSheetParser(
                stream,
                self._sheet._shared_strings,
                data_only=True,
                epoch=workbook.epoch,
                date_formats=workbook._date_formats,
                timedelta_formats=workbook._timedelta_formats,
                rich_text=True,
            )
            parser.parse_cell = partial(self._count_uncalculated, parser.parse_cell)
            rows = parser.parse()
            while True:
                with warnings.catch_warnings(action="ignore"):
                    row = next(rows, None)
                if row is None:
                    return
                parser.row_dimensions.clear()
                yield row

    def _count_uncalculated(self, parse_cell: Any, element: Any) -> Any:
        cell = parse_cell(element)
        if cell["value"] is None and element.get("t") != "str" and element.find("{*}f") is not None:
            self.uncalculated += 1
        return cell

    def _text(self, parsed: dict[str, Any]) -> str:
        from openpyxl.cell.read_only import ReadOnlyCell

        if parsed["value"] is None:
            return ""
        cell = ReadOnlyCell(self._sheet, **parsed)
        is_struck = cell.font.strike
        if isinstance(cell.value, list):  # Runs of text. A run without a font of its own has the cell's.
            runs = (run for run in cell.value if not (is_struck if isinstance(run, str) else run.font.strike))
            return inline.finish("".join(map(_run_text, runs))).strip()
        return "" if is_struck else format_cell(cell.value, cell.number_format)


def _run_text(run: Any) -> str:
    return run if isinstance(run, str) else inline.mark_script(run.text, inline.SCRIPTS.get(run.font.vertAlign, ""))


def _merged_downwards(sheet: Any) -> dict[tuple[int, int], int]:
    """Map a merged range's first row and column to its last row. The list follows the rows, so it is searched for."""
    from openpyxl.utils import range_boundaries

    ranges, tail = set(), b""
    with sheet._get_source() as stream:
        while block := stream.read(MB):
            ranges.update(_MERGED_RANGE.findall(tail + block))
            tail = block[-64:]
    boundaries = (range_boundaries(found.decode()) for found in ranges)
    return {(top, left): bottom for left, top, _, bottom in boundaries if bottom > top}
