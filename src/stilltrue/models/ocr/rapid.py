"""The RapidOCR engine, whose package includes its models."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import cv2
import numpy as np

from stilltrue.models.ocr import SMALL_LINE_HEIGHT, GreyImage, OcrLine, OcrWord

_MIN_CONFIDENCE = 0.6
# The cost grows with a line's width, and larger print is read just as well when narrowed.
_WIDTH_SCALE = 0.8
_MAX_SIDE = 1600
# Print has about two.
_MIN_LETTERS_PER_HEIGHT = 0.6
# Enough to tell which way up a page is.
_SAMPLE_SIDE, _SAMPLE_LINES = 1280, 5
_ENGINE_LOCK = threading.Lock()  # A call's options are kept on the engine.


@cache
def _engine() -> Any:
    import rapidocr

    models = Path(rapidocr.__file__).with_name("models")
    return rapidocr.RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.max_side_len": _MAX_SIDE,
            "Global.return_word_box": True,
            "Global.use_cls": False,
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Det.limit_side_len": 32,
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "Rec.rec_batch_num": 1,
            "Rec.rec_img_shape": [3, 48, 48],
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )


class RapidOcrEngine:
    name = "rapidocr"

    def read_lines(self, crops: Sequence[GreyImage]) -> list[OcrLine]:
        return [self._line(crop) for crop in crops]

    def read_page(self, page: GreyImage) -> list[OcrLine]:
        with _ENGINE_LOCK:
            result = _engine()(cv2.cvtColor(page, cv2.COLOR_GRAY2BGR), text_score=_MIN_CONFIDENCE)
        lines = []
        found = (getattr(result, name, None) for name in ("txts", "word_results", "boxes"))
        for text, parts, outline in zip(*(() if one is None else one for one in found), strict=False):
            short, long = sorted(np.linalg.norm(np.diff(outline[:3], axis=0), axis=1))
            if not _fills_line(text, long / max(short, 1)):
                continue
            corners = [np.array(box) for part, _, box in parts for _ in part if box is not None]
            boxes = [(*corner.min(axis=0), *corner.max(axis=0)) for corner in corners]
            lines.append(_words(text, boxes))
        return list(filter(None, lines))

    def rate_turns(self, page: GreyImage) -> dict[int, float]:
        """Rate how surely the longest lines are read, for the two likely counts of anticlockwise quarter turns."""
        from rapidocr.main import RapidOCRError
        from rapidocr.utils.process_img import get_rotate_crop_image

        picture, shrink = cv2.cvtColor(page, cv2.COLOR_GRAY2BGR), min(_SAMPLE_SIDE / max(page.shape), 1)
        size = [max(round(side * shrink), 1) for side in page.shape[::-1]]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        with _ENGINE_LOCK:
            try:
                boxes = _engine().detect_and_crop(small, {})[1].boxes
            except RapidOCRError:  # No text was found.
                return {}
            sizes = np.ptp(boxes, axis=1)
            turns = int(sizes[:, 1].sum() > sizes[:, 0].sum())  # RapidOCR gives a tall crop one turn.
            longest = boxes[np.argsort(-sizes[:, turns])[:_SAMPLE_LINES]] / shrink
            crops = [get_rotate_crop_image(picture, box.astype(np.float32)) for box in longest]
            return {turns: _rate(crops), turns + 2: _rate([cv2.rotate(crop, cv2.ROTATE_180) for crop in crops])}

    def rate_lines(self, crops: Sequence[GreyImage]) -> float:
        """Rate how surely the longest of these lines are read."""
        longest = sorted(crops, key=lambda crop: -crop.shape[1])[:_SAMPLE_LINES]
        with _ENGINE_LOCK:
            return _rate([cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR) for crop in longest])

    def _line(self, crop: GreyImage) -> OcrLine:
        height, width = crop.shape
        size = max(round(width * (_WIDTH_SCALE if height > SMALL_LINE_HEIGHT else 1) * 48 / height), 1), 48
        resized = cv2.cvtColor(cv2.resize(crop, size, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR)
        with _ENGINE_LOCK:
            result = _engine().recognize_txt([resized])
        [text], [confidence], [places] = result.txts, result.scores, result.word_results
        if confidence < _MIN_CONFIDENCE or not _fills_line(text, width / height):
            return ()
        middles = [(column + 0.5) * width / places.line_txt_len for columns in places.word_cols for column in columns]
        half, letters = width / len(text) / 2, iter(np.diff(middles, prepend=middles[0]) > height)
        # RapidOCR may leave out the space at a wide gap.
        text = "".join(" " + letter if not letter.isspace() and next(letters, False) else letter for letter in text)
        return _words(text, [(max(x - half, 0), 0, min(x + half, width), height) for x in middles])


def _fills_line(text: str, length: float) -> bool:
    """Whether there is enough text for a line that is `length` heights long.

    In a script that it does not know, RapidOCR reads only the stops and a few letters, and is sure of those.
    """
    width = sum(2 if east_asian_width(letter) == "W" else 1 for letter in text if not letter.isspace())
    return width > _MIN_LETTERS_PER_HEIGHT * length


def _rate(crops: list[Any]) -> float:
    read = _engine().recognize_txt(crops)
    lengths = [crop.shape[1] / crop.shape[0] for crop in crops]
    return float(np.average(np.multiply(read.scores, list(map(_fills_line, read.txts, lengths))), weights=lengths))


def _words(text: str, boxes: Sequence[Sequence[float]]) -> OcrLine:
    """Join character boxes into words. `boxes` has one entry for each character except spaces."""
    words, start = [], 0
    for word in text.split():
        if word_boxes := boxes[start : start + len(word)] or boxes[-1:]:
            left, top, right, bottom = zip(*word_boxes, strict=True)
            words.append(OcrWord(word, round(min(left)), round(min(top)), round(max(right)), round(max(bottom))))
        start += len(word)
    return tuple(words)
