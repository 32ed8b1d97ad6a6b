"""Read a scene's text, window by window. Mask secrets, and blur whatever could not be searched for them."""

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
        """Return whether a line may continue under another window."""
        whole, middle = bounding_box(self.window.parts), (box.top + box.bottom) // 2
        ends = (x for x in (box.left - _EDGE_MARGIN, box.right + _EDGE_MARGIN) if whole.left <= x < whole.right)
        on_row = [part for part in self.window.parts if part.top <= middle < part.bottom]
        return not all(any(part.left <= x < part.right for part in on_row) for x in ends)


class SceneTextReader:
    def __init__(self, reader: CachedLineRecognizer) -> None:
        self._reader = reader
        self._last: dict[str, dict[object, WindowText]] = {}

    def read(self, scene: MaskedScene, *, with_photos: bool) -> list[WindowText]:
        """Read each window, reusing the last result for a window whose pixels have not changed."""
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
        content = [line for line in placed if line not in chrome]
        rows, secrets = layout.redact_secrets(layout.rows_in_reading_order(content))
        secrets += layout.redact_secrets(layout.rows_in_reading_order(list(chrome)))[1]

        def visible_parts(rects: list[Rect]) -> list[Rect]:
            on_screen = [rect.offset_by(box.left, box.top) for rect in rects]
            return [cut for rect in on_screen for part in window.parts if (cut := part.intersection(rect))]

        return WindowText(window, rows, secrets, visible_parts(photos), visible_parts(unread))


def _is_window_chrome(line: OcrLine, window: VisibleWindow, scale: float) -> bool:
    """Return whether the line is in a toolbar or a title bar. The exact title is stored separately."""
    bottom, title = line_box(line).bottom - window.top, window.session.label.title
    if bottom > TITLE_BAR_HEIGHT * scale or not title:
        return bottom <= window.toolbar
    return bool(window.toolbar) or all(word in title for word in re.findall(r"\w{3,}|\d\d", line_text(line)))


def _blur(pixels: Pixels, box: Rect) -> None:
    height, width = pixels[box.slices].shape[:2]
    size = max(width // _BLUR_FACTOR, 1), max(height // _BLUR_FACTOR, 1)
    small = cv2.resize(pixels[box.slices], size, interpolation=cv2.INTER_AREA)
    pixels[box.slices] = cv2.resize(small, (width, height))
