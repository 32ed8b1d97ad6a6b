"""The text of a scene, window by window. Secrets are painted over, and what was not searched for them is blurred."""

import re
import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from stilltrue.capture.displays import Pixels
from stilltrue.capture.scenes import MaskedScene, VisibleWindow, mask_rect
from stilltrue.models.ocr import GreyImage, OcrLine
from stilltrue.sources.pictures import layout, line_detection
from stilltrue.sources.pictures.layout import TextRow, line_box, line_text
from stilltrue.sources.pictures.line_detection import Rect, bounding_box
from stilltrue.sources.pictures.line_recognition import MAX_LINES, CachedLineRecognizer

# No word of a photograph can be read when it is this many times smaller.
_BLUR_FACTOR = 16
_EDGE_MARGIN, TITLE_BAR_HEIGHT = 10, 40


@dataclass(frozen=True)
class WindowText:
    window: VisibleWindow
    rows: list[TextRow]
    secrets: list[Rect]
    photos: list[Rect]
    unread: list[Rect]

    def is_partly_covered(self, box: Rect) -> bool:
        """Whether it runs on under another window."""
        whole, middle = bounding_box(self.window.parts), (box.top + box.bottom) // 2
        ends = (x for x in (box.left - _EDGE_MARGIN, box.right + _EDGE_MARGIN) if whole.left <= x < whole.right)
        return not all(
            any(p.left <= x < p.right and p.top <= middle < p.bottom for p in self.window.parts) for x in ends
        )


class SceneTextReader:
    def __init__(self, reader: CachedLineRecognizer) -> None:
        self._reader = reader
        self._last: dict[str, dict[object, WindowText]] = {}

    def read(self, scene: MaskedScene, *, with_photos: bool) -> list[WindowText]:
        """A window that is as it was is not looked at again."""
        grey = np.asarray(cv2.cvtColor(scene.pixels, cv2.COLOR_BGRA2GRAY), np.uint8)
        last, texts = self._last.get(scene.monitor, {}), dict[object, WindowText]()
        for window in scene.windows:
            key = window, *(zlib.crc32(grey[part.slices].tobytes()) for part in window.parts)
            texts[key] = last.get(key) or self._read_window(grey, window, scene.scale, with_photos)
        self._last[scene.monitor] = texts
        for text in texts.values():
            for box in text.unread:
                _blur(scene.pixels, box)
            for box in text.secrets:
                mask_rect(scene.pixels, box)
        return list(texts.values())

    def _read_window(self, grey: GreyImage, window: VisibleWindow, scale: float, with_photos: bool) -> WindowText:
        box = bounding_box(window.parts)
        image, visible = grey[box.slices], None
        if len(window.parts) > 1:
            visible = np.zeros(image.shape, bool)
            for part in window.parts:
                visible[part.offset_by(-box.left, -box.top).slices] = True
            sample = image[::8, ::8][visible[::8, ::8]]
            image = np.where(visible, image, np.uint8(np.median(sample) if len(sample) else 0))
        boxes, photos = line_detection.find_lines_and_photos(image, visible, scale)
        if len(boxes) > MAX_LINES:
            return WindowText(window, [], [], list(window.parts), list(window.parts))
        clipped = line_detection.find_clipped_lines(image, boxes, visible)
        lines, unread = self._reader.read_lines(image, [rect for rect in boxes if rect not in clipped]), clipped.copy()
        for photo in photos:
            found = self._reader.read_photo(image, photo, may_read=with_photos and not window.is_wallpaper)
            lines += found or ()
            if found is None:
                unread.append(photo)
        placed = [tuple(word.offset_by(box.left, box.top) for word in line) for line in lines]
        chrome = {line for line in placed if _is_window_chrome(line, window, scale)}
        rows, secrets = layout.redact_secrets(
            layout.rows_in_reading_order([line for line in placed if line not in chrome])
        )
        secrets += layout.redact_secrets(layout.rows_in_reading_order(list(chrome)))[1]

        def shown(boxes: list[Rect]) -> list[Rect]:
            return [
                cut
                for line_rect in boxes
                for part in window.parts
                if (cut := part.intersection(line_rect.offset_by(box.left, box.top)))
            ]

        return WindowText(window, rows, secrets, shown(photos), shown(unread))


def _is_window_chrome(line: OcrLine, window: VisibleWindow, scale: float) -> bool:
    """Of a toolbar or a title bar, whose title is stored once and exactly."""
    bottom, title = line_box(line).bottom - window.top, window.session.label.title
    if bottom > TITLE_BAR_HEIGHT * scale or not title:
        return bottom <= window.toolbar
    return bool(window.toolbar) or all(word in title for word in re.findall(r"\w{3,}|\d\d", line_text(line)))


def _blur(pixels: Pixels, box: Rect) -> None:
    height, width = pixels[box.slices].shape[:2]
    small = cv2.resize(
        pixels[box.slices],
        (max(width // _BLUR_FACTOR, 1), max(height // _BLUR_FACTOR, 1)),
        interpolation=cv2.INTER_AREA,
    )
    pixels[box.slices] = cv2.resize(small, (width, height))
