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
_BLUR = 16
_NEAR_THE_EDGE, TITLE_BAR_HEIGHT = 10, 40


@dataclass(frozen=True)
class WindowText:
    pane: VisibleWindow
    rows: list[TextRow]
    secrets: list[Rect]
    photos: list[Rect]
    unread: list[Rect]

    def is_partly_covered(self, box: Rect) -> bool:
        """Whether it runs on under another window."""
        whole, middle = bounding_box(self.pane.parts), (box.top + box.bottom) // 2
        ends = (x for x in (box.left - _NEAR_THE_EDGE, box.right + _NEAR_THE_EDGE) if whole.left <= x < whole.right)
        return not all(any(p.left <= x < p.right and p.top <= middle < p.bottom for p in self.pane.parts) for x in ends)


class SceneTextReader:
    def __init__(self, reader: CachedLineRecognizer) -> None:
        self._reader = reader
        self._last: dict[str, dict[object, WindowText]] = {}

    def read(self, scene: MaskedScene, *, with_photos: bool) -> list[WindowText]:
        """A window that is as it was is not looked at again."""
        grey = np.asarray(cv2.cvtColor(scene.pixels, cv2.COLOR_BGRA2GRAY), np.uint8)
        last, texts = self._last.get(scene.monitor, {}), dict[object, WindowText]()
        for pane in scene.panes:
            key = pane, *(zlib.crc32(grey[part.slices].tobytes()) for part in pane.parts)
            texts[key] = last.get(key) or self._text(grey, pane, scene.scale, with_photos)
        self._last[scene.monitor] = texts
        for text in texts.values():
            for box in text.unread:
                _blur(scene.pixels, box)
            for box in text.secrets:
                mask_rect(scene.pixels, box)
        return list(texts.values())

    def _text(self, grey: GreyImage, pane: VisibleWindow, scale: float, with_photos: bool) -> WindowText:
        box = bounding_box(pane.parts)
        own, visible = grey[box.slices], None
        if len(pane.parts) > 1:
            visible = np.zeros(own.shape, bool)
            for part in pane.parts:
                visible[part.offset_by(-box.left, -box.top).slices] = True
            sample = own[::8, ::8][visible[::8, ::8]]
            own = np.where(visible, own, np.uint8(np.median(sample) if len(sample) else 0))
        boxes, photos = line_detection.find_lines_and_photos(own, visible, scale)
        if len(boxes) > MAX_LINES:
            return WindowText(pane, [], [], list(pane.parts), list(pane.parts))
        sliced = line_detection.find_clipped_lines(own, boxes, visible)
        lines, unread = self._reader.read_lines(own, [one for one in boxes if one not in sliced]), sliced.copy()
        for photo in photos:
            found = self._reader.read_photo(own, photo, may_read=with_photos and not pane.is_wallpaper)
            lines += found or ()
            if found is None:
                unread.append(photo)
        placed = [tuple(word.offset_by(box.left, box.top) for word in line) for line in lines]
        trim = {line for line in placed if _is_window_chrome(line, pane, scale)}
        rows, secrets = layout.redact_secrets(
            layout.rows_in_reading_order([line for line in placed if line not in trim])
        )
        secrets += layout.redact_secrets(layout.rows_in_reading_order(list(trim)))[1]

        def shown(boxes: list[Rect]) -> list[Rect]:
            return [
                cut
                for one in boxes
                for part in pane.parts
                if (cut := part.intersection(one.offset_by(box.left, box.top)))
            ]

        return WindowText(pane, rows, secrets, shown(photos), shown(unread))


def _is_window_chrome(line: OcrLine, pane: VisibleWindow, scale: float) -> bool:
    """Of a toolbar or a title bar, whose title is stored once and exactly."""
    bottom, title = line_box(line).bottom - pane.top, pane.stretch.heading.title
    if bottom > TITLE_BAR_HEIGHT * scale or not title:
        return bottom <= pane.toolbar
    return bool(pane.toolbar) or all(word in title for word in re.findall(r"\w{3,}|\d\d", line_text(line)))


def _blur(pixels: Pixels, box: Rect) -> None:
    height, width = pixels[box.slices].shape[:2]
    small = cv2.resize(
        pixels[box.slices], (max(width // _BLUR, 1), max(height // _BLUR, 1)), interpolation=cv2.INTER_AREA
    )
    pixels[box.slices] = cv2.resize(small, (width, height))
