"""The text of a scene, window by window. Secrets are painted over, and what was not searched for them is blurred."""

import re
import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from stilltrue.capture.displays import Pixels
from stilltrue.capture.scenes import Pane, Scene, paint
from stilltrue.models.ocr import Grey, Line
from stilltrue.sources.pictures import layout, line_detection
from stilltrue.sources.pictures.layout import Row, box_of, text_of
from stilltrue.sources.pictures.line_detection import Rect, around
from stilltrue.sources.pictures.line_recognition import MOST_LINES, LineReader

# No word of a photograph can be read when it is this many times smaller.
_BLUR = 16
_NEAR_THE_EDGE, TITLE_BAR = 10, 40


@dataclass(frozen=True)
class Text:
    pane: Pane
    rows: list[Row]
    secrets: list[Rect]
    photos: list[Rect]
    unread: list[Rect]

    def is_cut(self, box: Rect) -> bool:
        """Whether it runs on under another window."""
        whole, middle = around(self.pane.parts), (box.top + box.bottom) // 2
        ends = (x for x in (box.left - _NEAR_THE_EDGE, box.right + _NEAR_THE_EDGE) if whole.left <= x < whole.right)
        return not all(any(p.left <= x < p.right and p.top <= middle < p.bottom for p in self.pane.parts) for x in ends)


class SceneReader:
    def __init__(self, reader: LineReader) -> None:
        self._reader = reader
        self._last: dict[str, dict[object, Text]] = {}

    def read(self, scene: Scene, *, with_photos: bool) -> list[Text]:
        """A window that is as it was is not looked at again."""
        grey = np.asarray(cv2.cvtColor(scene.pixels, cv2.COLOR_BGRA2GRAY), np.uint8)
        last, texts = self._last.get(scene.monitor, {}), dict[object, Text]()
        for pane in scene.panes:
            key = pane, *(zlib.crc32(grey[part.slices].tobytes()) for part in pane.parts)
            texts[key] = last.get(key) or self._text(grey, pane, scene.scale, with_photos)
        self._last[scene.monitor] = texts
        for text in texts.values():
            for box in text.unread:
                _blur(scene.pixels, box)
            for box in text.secrets:
                paint(scene.pixels, box)
        return list(texts.values())

    def _text(self, grey: Grey, pane: Pane, scale: float, with_photos: bool) -> Text:
        box = around(pane.parts)
        own, visible = grey[box.slices], None
        if len(pane.parts) > 1:
            visible = np.zeros(own.shape, bool)
            for part in pane.parts:
                visible[part.moved(-box.left, -box.top).slices] = True
            sample = own[::8, ::8][visible[::8, ::8]]
            own = np.where(visible, own, np.uint8(np.median(sample) if len(sample) else 0))
        boxes, photos = line_detection.find(own, visible, scale)
        if len(boxes) > MOST_LINES:
            return Text(pane, [], [], list(pane.parts), list(pane.parts))
        sliced = line_detection.sliced(own, boxes, visible)
        lines, unread = self._reader.lines(own, [one for one in boxes if one not in sliced]), sliced.copy()
        for photo in photos:
            found = self._reader.photograph(own, photo, may_read=with_photos and not pane.is_wallpaper)
            lines += found or ()
            if found is None:
                unread.append(photo)
        placed = [tuple(word.moved(box.left, box.top) for word in line) for line in lines]
        trim = {line for line in placed if _is_trim(line, pane, scale)}
        rows, secrets = layout.without_secrets(layout.rows_of([line for line in placed if line not in trim]))
        secrets += layout.without_secrets(layout.rows_of(list(trim)))[1]

        def shown(boxes: list[Rect]) -> list[Rect]:
            return [cut for one in boxes for part in pane.parts if (cut := part.within(one.moved(box.left, box.top)))]

        return Text(pane, rows, secrets, shown(photos), shown(unread))


def _is_trim(line: Line, pane: Pane, scale: float) -> bool:
    """Of a toolbar or a title bar, whose title is stored once and exactly."""
    bottom, title = box_of(line).bottom - pane.top, pane.stretch.heading.title
    if bottom > TITLE_BAR * scale or not title:
        return bottom <= pane.toolbar
    return bool(pane.toolbar) or all(word in title for word in re.findall(r"\w{3,}|\d\d", text_of(line)))


def _blur(pixels: Pixels, box: Rect) -> None:
    height, width = pixels[box.slices].shape[:2]
    small = cv2.resize(
        pixels[box.slices], (max(width // _BLUR, 1), max(height // _BLUR, 1)), interpolation=cv2.INTER_AREA
    )
    pixels[box.slices] = cv2.resize(small, (width, height))
