"""Encode a frame's picture as its difference from an earlier picture.

Each tile is unchanged, scrolled or new. New tiles go into a lossless WebP, or a lossy one if they are part of a
photograph. A stored picture, or layer, is a header, the deflated kind of each tile, and those two images.
"""

import io
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from stilltrue.capture.change_detection import TILE_PIXELS, differing_tiles
from stilltrue.capture.displays import Pixels
from stilltrue.results.screen import WordBox
from stilltrue.sources.pictures.line_detection import Rect

_SAME, _SCROLLED, _SHARP, _PHOTO = range(4)
# The format's number, the width, the height, the scroll, and the lengths of the first two parts.
_HEADER = struct.Struct("<BHHhII")
_FORMAT = 1
_LOSSLESS = {"lossless": True, "method": 3, "quality": 30}
_LOSSY = {"method": 2, "quality": 45}
_STRIP_PIXELS, _STRIP_COUNT = 64, 5
# The edges of letters are rounded to six levels, which saves two fifths and cannot be seen beside so sharp a step.
_ROUNDED, _SHARP_STEP = (np.rint(np.arange(256) / 51) * 51).astype(np.uint8), 60


def encode(pixels: Pixels, base: Pixels | None, photos: Sequence[Rect] = ()) -> bytes:
    height, width = pixels.shape[:2]
    kinds, scroll = np.full((-(-height // TILE_PIXELS), -(-width // TILE_PIXELS)), _SHARP, np.uint8), 0
    for photo in photos:
        inner = Rect(*(-(-side // TILE_PIXELS) for side in photo[:2]), *(side // TILE_PIXELS for side in photo[2:]))
        kinds[inner.slices] = _PHOTO
    if base is not None:
        changed = differing_tiles(pixels, base)
        if scroll := _detect_scroll(pixels, base, changed):
            kinds[~differing_tiles(pixels, np.roll(base, scroll, axis=0))] = _SCROLLED
        kinds[~changed] = _SAME
    tiles, sharp = zlib.compress(kinds.tobytes()), _encode_tiles(pixels, kinds == _SHARP, _LOSSLESS)
    header = _HEADER.pack(_FORMAT, width, height, scroll, len(tiles), len(sharp))
    return header + tiles + sharp + _encode_tiles(pixels, kinds == _PHOTO, _LOSSY)


def decode(layers: Sequence[bytes]) -> Image.Image:
    """Decode a chain of layers. The first is a whole picture, and each other is a difference from the one before."""
    _, width, height, *_ = _HEADER.unpack_from(layers[0])
    rows, columns = -(-height // TILE_PIXELS), -(-width // TILE_PIXELS)
    canvas = np.zeros((rows * TILE_PIXELS, columns * TILE_PIXELS, 3), np.uint8)
    for layer in layers:
        *_, scroll, tiles, sharp = _HEADER.unpack_from(layer)
        data = io.BytesIO(layer[_HEADER.size :])
        kinds = np.frombuffer(zlib.decompress(data.read(tiles)), np.uint8).reshape(rows, columns)
        if scroll:
            moved = canvas.copy()
            moved[:height] = np.roll(canvas[:height], scroll, axis=0)
            _tile_view(canvas)[kinds == _SCROLLED] = _tile_view(moved)[kinds == _SCROLLED]
        for kind, image in ((_SHARP, data.read(sharp)), (_PHOTO, data.read())):
            if image:
                box = _bounding_rect(kinds == kind)
                wanted = (kinds == kind)[box.slices]
                new = np.asarray(Image.open(io.BytesIO(image)).convert("RGB"))
                _tile_view(canvas)[box.slices][wanted] = _tile_view(new)[wanted]
    return Image.fromarray(canvas[:height, :width])


def render_png(layers: Sequence[bytes], boxes: Iterable[WordBox]) -> bytes:
    picture = decode(layers)
    pen = ImageDraw.Draw(picture, "RGBA")
    for box in boxes:
        corners = box.left - 2, box.top - 1, box.left + box.width + 2, box.top + box.height
        pen.rectangle(corners, "#ffc80040", "#e08a00")
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _tile_view(pixels: Pixels) -> Pixels:
    """Return a view of the pixels that is indexed by the row and column of a tile."""
    return pixels.reshape(len(pixels) // TILE_PIXELS, TILE_PIXELS, -1, TILE_PIXELS, pixels.shape[2]).swapaxes(1, 2)


def _bounding_rect(tiles: NDArray[np.bool_]) -> Rect:
    rows, columns = np.flatnonzero(tiles.any(axis=1)), np.flatnonzero(tiles.any(axis=0))
    return Rect(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)


def _encode_tiles(pixels: Pixels, tiles: NDArray[np.bool_], options: dict[str, int]) -> bytes:
    if not tiles.any():
        return b""
    box = _bounding_rect(tiles)
    part = pixels[Rect(*(side * TILE_PIXELS for side in box)).slices][..., 2::-1]
    part = np.pad(part, ((0, -part.shape[0] % TILE_PIXELS), (0, -part.shape[1] % TILE_PIXELS), (0, 0)), mode="edge")
    part = _quantize_edges(np.ascontiguousarray(part)) if options is _LOSSLESS else np.ascontiguousarray(part)
    _tile_view(part)[~tiles[box.slices]] = 0
    Image.fromarray(part).save(file := io.BytesIO(), "WEBP", **options)
    return file.getvalue()


def _quantize_edges(part: Pixels) -> Pixels:
    """Round the colours at sharp edges. A run of three equal pixels is a flat colour, and stays as it is."""
    grey, run = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY), np.ones((1, 3), np.uint8)
    is_flat = cv2.dilate((cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, run) == 0).view(np.uint8), run)
    is_rim = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 5), np.uint8)) > _SHARP_STEP) & (is_flat == 0)
    return np.asarray(cv2.copyTo(cv2.LUT(part, _ROUNDED), is_rim.view(np.uint8), part), np.uint8)


def _detect_scroll(pixels: Pixels, base: Pixels, changed: NDArray[np.bool_]) -> int:
    """Return how far down most rows have moved. Narrow strips are compared, since side bars do not scroll."""
    columns = np.flatnonzero(changed.any(axis=0)) * TILE_PIXELS
    votes: Counter[int] = Counter()
    for left in columns[len(columns) // (2 * _STRIP_COUNT) :: max(len(columns) // _STRIP_COUNT, 1)]:
        old, new = ([row.tobytes() for row in image[:, left : left + _STRIP_PIXELS]] for image in (base, pixels))
        counts = Counter(old)
        positions = {row: y for y, row in enumerate(old) if counts[row] == 1}
        votes.update(y - positions[row] for y, row in enumerate(new) if positions.get(row, y) != y)
    return next((scroll for scroll, count in votes.most_common(1) if count >= TILE_PIXELS), 0)
