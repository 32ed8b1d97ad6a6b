"""Put OCR lines in reading order (column by column, but a table row by row), and redact secrets in them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from stilltrue.models.ocr import OcrLine
from stilltrue.sources.pictures.line_detection import Rect, bounding_box
from stilltrue.text.secrets.ocr_text import SECRET_PLACEHOLDER, find_ocr_secret_spans

_PROSE = re.compile(r"(?:\S+ ){5}")
_CODE = re.compile(r"[{};=]|\w\(|\w_\w")
# A table's cell is narrower than this many line heights.
_CELL = 14
_HEADER_ROWS = 5


class TextRow(NamedTuple):
    lines: tuple[OcrLine, ...]
    """The lines that stand side by side in this row."""
    separator: str
    """The separator before this row: a space where a paragraph was wrapped, or one or two newlines."""

    @property
    def text(self) -> str:
        return " ".join(map(line_text, self.lines))


class _PositionedLine(NamedTuple):
    box: Rect
    line: OcrLine

    @property
    def height(self) -> int:
        return self.box.bottom - self.box.top

    @property
    def middle(self) -> float:
        return (self.box.top + self.box.bottom) / 2


def line_text(line: OcrLine) -> str:
    return " ".join(word.text for word in line)


def line_box(line: OcrLine) -> Rect:
    return bounding_box(Rect(*word[1:]) for word in line)


def rows_in_reading_order(lines: list[OcrLine]) -> list[TextRow]:
    """Order the lines into rows, dropping the stray letters that OCR reads from icons."""
    positioned = [_PositionedLine(line_box(line), line) for line in lines]
    rows = [
        row for row in _order_rows(positioned) if any(re.search(r"\w\S?\w|\d", line_text(item.line)) for item in row)
    ]
    joints = ["\n\n", *(_row_separator(*pair) for pair in pairwise(rows))]
    return [TextRow(tuple(item.line for item in row), joint) for row, joint in zip(rows, joints, strict=False)]


def redact_secrets(rows: list[TextRow]) -> tuple[list[TextRow], list[Rect]]:
    """Return the redacted rows and the secrets' boxes. Word boxes are inexact, so each reaches its neighbours."""
    spans = find_ocr_secret_spans("\n".join(row.text for row in rows))[::-1]
    kept, secret_boxes, at = [], [], 0
    for row in rows:
        lines = []
        for line in row.lines:
            words, whole = list(line[:0]), line_box(line)
            for index, word in enumerate(line):
                while spans and spans[-1][1] <= at:
                    spans.pop()
                start, at = at, at + len(word.text) + 1
                if not spans or spans[-1][0] >= at - 1:
                    words.append(word)
                    continue
                margin = (word.bottom - word.top) // 2
                left = min(line[index - 1].right, word.left - margin // 2) if index else whole.left - 2 * margin
                right = max(line[index + 1].left, word.right) if index + 1 < len(line) else whole.right + 2 * margin
                secret_boxes.append(Rect(left, word.top - 1, right, word.bottom + 1))
                name = word.text[: max(spans[-1][0] - start, 0)]
                if name or not (words and SECRET_PLACEHOLDER in words[-1].text):
                    words.append(word._replace(text=name + SECRET_PLACEHOLDER))
            lines.append(tuple(words))
        kept.append(TextRow(tuple(lines), row.separator))
    return kept, secret_boxes


def _order_rows(positioned: list[_PositionedLine]) -> Iterator[list[_PositionedLine]]:
    """Group rows for as long as one gutter runs through them all, and read such a group column by column."""
    rows, start, tries = _rows(positioned), 0, 0
    while start < len(rows):
        end, spans = start + 1, _spans(rows[start])
        while end < len(rows) and len(wider := _spans(rows[end], spans)) > 1:
            end, spans = end + 1, wider
        group = [item for row in rows[start:end] for item in row]
        if sides := next(filter(None, (_columns(group, left) for left, _ in spans[1:])), None):
            for side in sides:
                yield from _order_rows(side)
        else:  # It may have begun with a page's header, whose gaps are not those of the columns.
            end = start + 1 if tries < _HEADER_ROWS else end
            yield from rows[start:end]
        start, tries = end, tries + 1 if end == start + 1 and len(group) > len(rows[start]) else 0


def _rows(positioned: list[_PositionedLine]) -> list[list[_PositionedLine]]:
    rows: list[list[_PositionedLine]] = []
    for item in sorted(positioned, key=lambda item: item.middle):
        if rows and item.middle - rows[-1][0].middle < 0.4 * min(item.height, rows[-1][0].height):
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row) for row in rows]


def _spans(row: list[_PositionedLine], known: list[tuple[int, int]] | None = None) -> list[tuple[int, int]]:
    """Return the merged horizontal ranges that the lines cover."""
    spans: list[tuple[int, int]] = []
    for left, right in sorted([*(known or ()), *((item.box.left, item.box.right) for item in row)]):
        if spans and left <= spans[-1][1]:
            left, right = spans[-1][0], max(right, spans.pop()[1])
        spans.append((left, right))
    return spans


def _columns(group: list[_PositionedLine], gutter: int) -> tuple[list[_PositionedLine], list[_PositionedLine]] | None:
    sides = [item for item in group if item.box.left < gutter], [item for item in group if item.box.left >= gutter]
    fewer, more = sorted(sides, key=len)
    first, second = (bounding_box(item.box for item in side) for side in sides)
    if len(fewer) < 3 or min(first.bottom, second.bottom) - max(first.top, second.top) < 2 * fewer[0].height:
        return None
    middles = {round(item.middle) for item in more}
    level = sum(not middles.isdisjoint(range(round(item.middle) - 3, round(item.middle) + 4)) for item in fewer)
    has_cells = any(median((item.box.right - item.box.left) / item.height for item in side) < _CELL for side in sides)
    return None if has_cells and level >= 0.75 * len(fewer) else sides


def _row_separator(above: list[_PositionedLine], below: list[_PositionedLine]) -> str:
    upper, lower = bounding_box(item.box for item in above), bounding_box(item.box for item in below)
    height, text = min(above[0].height, below[0].height), line_text(above[-1].line)
    if not 0 < below[0].middle - above[0].middle < 1.7 * height:
        return "\n\n"
    is_full = upper.right >= lower.right - 0.2 * (lower.right - lower.left) and abs(upper.left - lower.left) < height
    is_prose = len(above) == len(below) == 1 and _PROSE.match(text) and not _CODE.search(text)
    return " " if is_full and is_prose and not re.match(r"[-*•\d]+[.)]? ", line_text(below[0].line)) else "\n"
