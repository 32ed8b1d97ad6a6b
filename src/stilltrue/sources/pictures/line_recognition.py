"""Run OCR on a screen's lines, with a cache keyed by their pixels, so that a line which moved is not read again."""

import hashlib
import threading
from collections import OrderedDict

import cv2
import numpy as np

from stilltrue.models.ocr import SMALL_LINE_HEIGHT, GreyImage, OcrEngine, OcrLine
from stilltrue.sources.pictures.line_detection import Rect
from stilltrue.sources.pictures.lookalikes import mend_lookalikes

# About a hundred screens, in some 10 MB.
_CACHE_SIZE = 5000
# More lines than a full 4K screen of tables has. What has more is a texture.
MAX_LINES = 3000


class CachedLineRecognizer:
    """Thread-safe."""

    def __init__(self, engine: OcrEngine) -> None:
        self.engine = engine
        self._cache: OrderedDict[bytes, list[OcrLine]] = OrderedDict()
        self._lock = threading.Lock()

    def read_lines(self, grey: GreyImage, boxes: list[Rect]) -> list[OcrLine]:
        crops = [grey[box.slices] for box in boxes]
        keys = [_key(crop) for crop in crops]
        cached = self._get_cached(keys)
        new = {key: crop for key, crop in zip(keys, crops, strict=True) if key not in cached}
        read = self.engine.read_lines([_dark_on_light(crop) for crop in new.values()])
        cached |= self._store(
            {
                key: [mend_lookalikes(line) if len(crop) <= SMALL_LINE_HEIGHT else line]
                for (key, crop), line in zip(new.items(), read, strict=True)
            }
        )
        return [line for key, box in zip(keys, boxes, strict=True) for line in _offset_lines(cached[key], box)]

    def read_photo(self, grey: GreyImage, box: Rect, *, may_read: bool) -> list[OcrLine] | None:
        """Read a photograph's lines. Return `None` if they are not cached and `may_read` is false."""
        crop = np.ascontiguousarray(grey[box.slices])
        cached = self._get_cached([key := _key(crop)])
        if not cached and may_read:
            cached = self._store({key: self.engine.read_page(crop)})
        return _offset_lines(cached[key], box) if cached else None

    def _get_cached(self, keys: list[bytes]) -> dict[bytes, list[OcrLine]]:
        with self._lock:
            cached = {key: self._cache[key] for key in keys if key in self._cache}
            for key in cached:
                self._cache.move_to_end(key)
        return cached

    def _store(self, read: dict[bytes, list[OcrLine]]) -> dict[bytes, list[OcrLine]]:
        with self._lock:
            self._cache |= read
            while len(self._cache) > _CACHE_SIZE:
                self._cache.popitem(last=False)
        return read


def _key(crop: GreyImage) -> bytes:
    return hashlib.sha256(len(crop).to_bytes(4) + crop.tobytes()).digest()[:16]


def _offset_lines(lines: list[OcrLine], box: Rect) -> list[OcrLine]:
    return [tuple(word.offset_by(box.left, box.top) for word in line) for line in lines if line]


def _dark_on_light(crop: GreyImage) -> GreyImage:
    """Normalize against the background beside each letter, since a selection inverts only part of a line."""
    # Not the lowest rows, which a link's underline may fill.
    background = np.median(crop[[0, 1, len(crop) // 2]], axis=0).astype(np.uint8)
    evened = cv2.medianBlur(background[None], min(2 * len(crop) + 1, 199))
    ink = cv2.absdiff(crop, evened.repeat(len(crop), axis=0))
    return np.asarray(255 - cv2.convertScaleAbs(ink, alpha=255 / max(int(ink.max()), 1)), np.uint8)
