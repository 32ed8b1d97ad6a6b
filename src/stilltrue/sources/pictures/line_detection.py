"""Find the lines of text on a screen.

Drawn text has sharp edges on a flat ground, so its lines can be found with no model, in a few hundredths of a second.
A line's box depends only on its own pixels. So it is the same after a scroll, and need not be read again.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from stilltrue.models.ocr import GreyImage

PixelMask = NDArray[np.bool_]

# In levels of grey. The faintest text of common themes steps by about 30.
_EDGE = 20
# In pixels at the usual scale: a stroke this long is a border, and a line is between these heights.
_BORDER, _LOWEST, _HIGHEST = 48, 6, 120
# A photograph has few equal neighbours, over a block of at least three tiles each way.
_TILE, _FLAT_SHARE = 16, 0.3
# Between two lines that touch, a row has less than this share of the edges of their fullest rows.
_VALLEY = 0.15
# A line with this share of the usual height can be read, though its tails are cut.
_WHOLE = 0.75


class Rect(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(max(self.top, 0), max(self.bottom, 0)), slice(max(self.left, 0), max(self.right, 0))

    def intersection(self, other: "Rect") -> "Rect | None":
        cut = Rect(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return cut if cut.left < cut.right and cut.top < cut.bottom else None

    def offset_by(self, right: int, down: int) -> "Rect":
        return Rect(self.left + right, self.top + down, self.right + right, self.bottom + down)


def find_lines_and_photos(
    grey: GreyImage, visible: PixelMask | None = None, scale: float = 1
) -> tuple[list[Rect], list[Rect]]:
    """Return the boxes of text lines, split at wide gaps, and of photographs, where this method finds no lines."""
    height, width = grey.shape
    if min(height, width) < _LOWEST:
        return [], []
    steps = cv2.absdiff(grey, cv2.copyMakeBorder(grey[:, :-1], 0, 0, 1, 0, cv2.BORDER_REPLICATE))
    if visible is not None:
        steps *= visible & np.roll(visible, 1, axis=1)
    photos = _photographs(np.asarray(steps))
    edges = (steps > _EDGE).view(np.uint8)
    for photo in photos:
        edges[photo.slices] = 0
    upright = _apply_morphology(edges, cv2.MORPH_CLOSE, 3, 1)  # A table's border is broken where another crosses it.
    edges &= ~_apply_morphology(upright, cv2.MORPH_OPEN, _BORDER * scale, 1)
    words = _component_boxes(_apply_morphology(edges, cv2.MORPH_CLOSE, 1, 7 * scale))
    for stroke in words:  # A caret, or the side of a button.
        if stroke.right - stroke.left <= 3 * scale and stroke.bottom - stroke.top >= 16 * scale:
            edges[stroke.slices] = 0
    words = [word for word in words if word.bottom - word.top <= _HIGHEST * scale and edges[word.slices].any()]
    # Words are joined through a band along their middle, which reaches as far as a wide space.
    bands = np.zeros_like(edges)
    for left, top, right, bottom in words:
        high = bottom - top
        reach = round(min(max(0.7 * high, 11 * scale), 20 * scale))
        bands[top + high // 4 : bottom - high // 4, max(left - reach, 0) : right + reach] = 1
    labels = cv2.connectedComponents(bands, connectivity=4)[1]
    groups: dict[int, list[Rect]] = {}
    for word in words:
        groups.setdefault(int(labels[(word.top + word.bottom - 1) // 2, word.left]), []).append(word)
    lines = [line for group in groups.values() for line in _lines_in(edges, bounding_box(group), scale)]
    return [_pad_box(line, width, height) for line in lines], photos


def find_clipped_lines(grey: GreyImage, lines: list[Rect], visible: PixelMask | None = None) -> list[Rect]:
    """Return the lines that have partly scrolled out of their pane, which OCR would misread."""
    usual = np.median([line.bottom - line.top for line in lines]) if lines else 0

    def is_at_an_edge(line: Rect) -> bool:
        if line.top == 0 or line.bottom == len(grey) or (visible is not None and not visible[line.slices].all()):
            return True
        pixels = grey[line._replace(top=line.top - 1).slices]
        return bool(((pixels[1:] != pixels[:-1]).mean(axis=1) > 0.9).any())

    low = (line for line in lines if line.bottom - line.top < _WHOLE * usual)
    return [line for line in low if line.right - line.left > 2 * usual and is_at_an_edge(line)]


def bounding_box(boxes: Iterable[Rect]) -> Rect:
    left, top, right, bottom = zip(*boxes, strict=True)
    return Rect(min(left), min(top), max(right), max(bottom))


def _apply_morphology(mask: GreyImage, how: int, height: float, width: float) -> GreyImage:
    return np.asarray(cv2.morphologyEx(mask, how, np.ones((round(height) | 1, round(width) | 1), np.uint8)), np.uint8)


def _component_boxes(mask: GreyImage) -> list[Rect]:
    found = cv2.connectedComponentsWithStats(mask, connectivity=8)[2][1:, :4].tolist()
    return [Rect(left, top, left + width, top + height) for left, top, width, height in found]


def _photographs(steps: GreyImage) -> list[Rect]:
    rows, columns = (side // _TILE for side in steps.shape)
    if min(rows, columns) < 3:
        return []
    flat = (steps[: rows * _TILE, : columns * _TILE] == 0).view(np.uint8) * np.uint8(255)
    busy = (cv2.resize(flat, (columns, rows), interpolation=cv2.INTER_AREA) < 255 * _FLAT_SHARE).view(np.uint8)
    regions = _component_boxes(_apply_morphology(busy, cv2.MORPH_OPEN, 3, 3))
    found = [Rect(*(side * _TILE for side in region)) for region in regions]
    # A gradient has no equal neighbours either, but its steps are even. What is written on it can be found.
    return [box for box in found if cv2.inRange(steps[box.slices], 3, _EDGE).mean() > 255 * 0.12]


def _lines_in(edges: GreyImage, box: Rect, scale: float) -> Iterator[Rect]:
    """Split a box between lines that touch, and at wide gaps."""
    inside = edges[box.slices]
    counts = inside.sum(axis=1, dtype=np.int32)
    rows = np.flatnonzero(counts)
    if not len(rows) or (high := int(rows[-1] - rows[0]) + 1) < _LOWEST * scale:
        return
    box, counts = box._replace(top=box.top + int(rows[0]), bottom=box.top + int(rows[-1]) + 1), counts[rows[0] :][:high]
    columns = np.flatnonzero(inside.any(axis=0))
    gaps = np.flatnonzero(np.diff(columns) > max(2 * high, 24 * scale))
    if len(gaps):
        for run in np.split(columns, gaps + 1):
            part = box._replace(left=box.left + int(run[0]), right=box.left + int(run[-1]) + 1)
            yield from _lines_in(edges, part, scale)
    elif cut := _valley(counts, round(8 * scale)):
        yield from _lines_in(edges, box._replace(bottom=box.top + cut), scale)
        yield from _lines_in(edges, box._replace(top=box.top + cut), scale)
    elif high <= _HIGHEST * scale and columns[-1] - columns[0] >= 4:
        yield box._replace(left=box.left + int(columns[0]), right=box.left + int(columns[-1]) + 1)


def _valley(counts: NDArray[np.int32], least: int) -> int:
    if len(counts) <= 2 * least:
        return 0
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    depths = (counts / peaks)[least:-least]
    return least + int(depths.argmin()) if depths.min() < _VALLEY else 0


def _pad_box(line: Rect, width: int, height: int) -> Rect:
    """Add room for the dot of an i, and for an underscore."""
    pad = max((line.bottom - line.top) // 6, 2)
    right, bottom = min(line.right + pad, width), min(line.bottom + pad + 2, height)
    return Rect(max(line.left - pad, 0), max(line.top - pad, 0), right, bottom)
