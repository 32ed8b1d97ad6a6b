"""Find the cells under a heading such as "Password", in a Markdown table or in comma-separated text."""

import re
from collections.abc import Iterator
from functools import cache

from stilltrue.text.secrets.label_words import is_secret_column, lower_preserving_offsets
from stilltrue.text.secrets.values import PLACEHOLDER_PATTERN

_LINE = re.compile(r"[^\n]+")
_HEADING = re.compile(r"[^\W\d_][\w ()/'#-]{0,39}")
_LONGEST_ROW = 500


def find(text: str, offsets: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the spans of secret cells. `offsets` are the sorted starts of words that may head such a column."""
    scanned = 0
    for offset in offsets:
        earliest = max(offset - _LONGEST_ROW, 0)
        if offset < scanned or (end := text.find("\n", offset, offset + _LONGEST_ROW)) < 0:
            continue
        start, scanned = max(text.rfind("\n", earliest, offset) + 1, earliest), end
        separator = max("|\t,;", key=text[start:end].count)
        headings = [text[slice(*span)] for span in _cells(text, start, end, separator)]
        if len(headings) < 2 or not all(_HEADING.fullmatch(heading) for heading in headings if heading):
            continue
        rows = []
        for line in _LINE.finditer(text, end):
            if line.start() > scanned + 1 or len(row := _cells(text, *line.span(), separator)) != len(headings):
                break
            rows.append(row)
            scanned = line.end()
        for heading, *spans in zip(headings, *rows, strict=True):
            cells = {span: cell for span in spans if (cell := text[slice(*span)]).strip("-: ")}
            name = " ".join(re.findall(r"[^\W_]+", lower_preserving_offsets(heading)))
            # Prose has commas too, with a space after each.
            is_prose = separator in ",;" and f"{separator} " in text[start:end]
            if not is_prose and is_secret_column(name, list(cells.values())):
                yield from (span for span, cell in cells.items() if not PLACEHOLDER_PATTERN.match(cell))


def _cells(text: str, start: int, end: int, separator: str) -> list[tuple[int, int]]:
    """Return the spans of a row's cells, without padding and quotation marks."""
    spans = []
    for cell in _cell_pattern(separator).finditer(text, start, end):
        at = cell.start(1) + len(cell[1]) - len(cell[1].lstrip(' "`*'))
        spans.append((at, at + len(cell[1].strip(' "`*\r'))))
        if not cell[2]:
            break
    return spans


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    return re.compile(rf'((?:"[^"\n]*"|\\.|[^{separator}])*)([{separator}]?)')
