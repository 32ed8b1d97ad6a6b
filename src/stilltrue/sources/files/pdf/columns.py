"""Put columns of prose one after the other where the file draws them row by row.

Most programs draw text in reading order, so the file's order is kept unless the layout plainly contradicts it.
"""

from itertools import pairwise
from statistics import mean, median

import regex

from stilltrue.sources.files.pdf.lines import Line, Span

Gutter = tuple[float, float]

# In line heights: the narrowest gutter, the narrowest column of prose, and the blank across a page that ends columns.
_MIN_GUTTER, _MIN_WIDTH, _MAX_BLANK = 0.5, 7, 1.8
_MAX_GUTTERS = 8
# Its width in line heights, times its count of lines.
_MIN_GUTTER_AREA = 3.5
# A share of the lines. German, with its capital nouns, comes close to it.
_MIN_RUN_ON = 0.4
# A line that starts with no capital, or has the end of a sentence inside it.
_RUNS_ON = regex.compile(r"^[\p{Ll}\p{Lo}]|\p{Ll}{3}[.?!] \p{Lu}")
_PUNCTUATION = regex.compile(r"[\p{STerm},，、،](?!\d)")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Arabic}\p{Hebrew}]")


def order_columns(lines: list[Line], min_run_on: float = _MIN_RUN_ON) -> list[Line]:
    ordered: list[Line] = []
    start = 0
    while start < len(lines):
        end, gutters = _find_run(lines, start)
        ordered += _read_by_column(lines[start:end], gutters, min_run_on) if gutters else lines[start:end]
        start = end
    return ordered


def _find_run(lines: list[Line], start: int) -> tuple[int, list[Gutter]]:
    """Return where the lines end that leave a gutter free, and their gutters."""
    seed = lines[start].spans
    if len(seed) == 1 and start + 1 < len(lines) and lines[start].box.vertical_gap(lines[start + 1].box) < 0:
        seed = seed + lines[start + 1].spans  # The columns' lines are not level, so they alternate.
    if len(seed) == 1:
        return start + 1, []
    least = _MIN_GUTTER * seed[0].box.height
    boxes = sorted(span.box for span in seed)
    gutters = [(one.right, other.left) for one, other in pairwise(boxes) if other.left - one.right > least]
    end, bottom, gutters = start + 1, lines[start].box.bottom, gutters[:_MAX_GUTTERS]
    while end < len(lines) and lines[end].box.top - bottom < _MAX_BLANK * lines[end].box.height:
        narrowed = [_narrow(gutter, lines[end]) for gutter in gutters]
        if not (narrowed := [(left, right) for left, right in narrowed if right - left > least]):
            break
        end, bottom, gutters = end + 1, max(bottom, lines[end].box.bottom), narrowed
    return end, gutters


def _narrow(gutter: Gutter, line: Line) -> Gutter:
    left, right = gutter
    for span in line.spans:
        if span.box.left < right and span.box.right > left:
            is_on_left = span.box.left - left < right - span.box.right
            left, right = (span.box.right, right) if is_on_left else (left, span.box.left)
    return left, right


def _read_by_column(lines: list[Line], gutters: list[Gutter], min_run_on: float) -> list[Line]:
    for gutter, gutter_end in gutters:
        sides = [_part(lines, gutter, is_left=is_left) for is_left in (True, False)]
        order = [span.box.left < gutter for line in lines for span in line.spans]
        # A table that is drawn cell by cell changes sides only once for each cell.
        is_interleaved = sum(one != other for one, other in pairwise(order)) > 1.4 * min(map(len, sides))
        # A side may be several columns, so only the one beside the gutter is judged.
        columns = [_beside(side, gutter, gutters) for side in sides]
        if is_interleaved and _is_gutter(gutter_end - gutter, *columns) and _are_prose(columns, min_run_on):
            if _RIGHT_TO_LEFT.match(sides[0][0].text):
                sides.reverse()
            # Less evidence is needed for more columns beside these.
            return [line for side in sides for line in order_columns(side, _MIN_RUN_ON / 4)]
    return lines


def _part(lines: list[Line], gutter: float, *, is_left: bool) -> list[Line]:
    parts = (([span for span in line.spans if (span.box.left < gutter) == is_left], line) for line in lines)
    return [Line(spans, has_field=line.has_field) for spans, line in parts if spans]


def _beside(side: list[Line], gutter: float, gutters: list[Gutter]) -> list[Span]:
    low = max((left for left, _ in gutters if left < gutter), default=float("-inf"))
    high = min((left for left, _ in gutters if left > gutter), default=float("inf"))
    rows = ([span for span in line.spans if low <= span.box.left < high] for line in side)
    return [Span(line.text, line.box) for line in map(Line, filter(None, rows))]


def _is_gutter(width: float, left: list[Span], right: list[Span]) -> bool:
    """The spaces of justified lines can line up by chance, but only for a few lines, and with no straight edge."""
    count = min(len(left), len(right))
    if count < 2 or width * count < _MIN_GUTTER_AREA * (height := left[0].box.height):
        return False
    edges = [span.box.right for span in left], [span.box.left for span in right]
    usual = map(median, edges)
    return any(
        mean(abs(edge - straight) < height / 6 for edge in side) > 0.6
        for side, straight in zip(edges, usual, strict=True)
    )


def _are_prose(columns: list[list[Span]], min_run_on: float) -> bool:
    """Lines of prose fill their column, and many start inside a sentence. A table's cells do neither."""
    if not all(map(_is_filled, columns)):
        return False
    shares = [mean(bool(_RUNS_ON.search(span.text)) for span in column[1:]) for column in columns]
    return min(shares) > min_run_on / 4 and mean(shares) > min_run_on


def _is_filled(column: list[Span]) -> bool:
    widths = [span.box.width for span in column]
    is_punctuated = any(_PUNCTUATION.search(span.text) for span in column)
    return is_punctuated and median(widths) > max(_MIN_WIDTH * column[0].box.height, 0.7 * max(widths))
