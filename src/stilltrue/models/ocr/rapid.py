"""The RapidOCR engine, whose package includes its models."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stilltrue.models.ocr import GreyImage, OcrLine, OcrWord

_MIN_CONFIDENCE = 0.6
# The cost grows with a line's width, and narrowed print is read just as well.
_WIDTH_SCALE = 0.8
_MAX_SIDE = 1600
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
        for text, parts in zip(getattr(result, "txts", None) or (), getattr(result, "word_results", ()), strict=False):
            corners = [np.array(box) for part, _, box in parts for _ in part if box is not None]
            boxes = [(*corner.min(axis=0), *corner.max(axis=0)) for corner in corners]
            lines.append(_words(text, boxes))
        return list(filter(None, lines))

    def _line(self, crop: GreyImage) -> OcrLine:
        height, width = crop.shape
        size = max(round(width * _WIDTH_SCALE * 48 / height), 1), 48
        resized = cv2.cvtColor(cv2.resize(crop, size, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR)
        with _ENGINE_LOCK:
            result = _engine().recognize_txt([resized])
        [text], [confidence], [places] = result.txts, result.scores, result.word_results
        if confidence < _MIN_CONFIDENCE or not text.strip():
            return ()
        middles = [(column + 0.5) * width / places.line_txt_len for columns in places.word_cols for column in columns]
        half, letters = width / len(text) / 2, iter(np.diff(middles, prepend=middles[0]) > height)
        # RapidOCR may leave out the space at a wide gap.
        text = "".join(" " + letter if not letter.isspace() and next(letters, False) else letter for letter in text)
        return _words(text, [(max(x - half, 0), 0, min(x + half, width), height) for x in middles])


def _words(text: str, boxes: Sequence[Sequence[float]]) -> OcrLine:
    """Join character boxes into words. `boxes` has one entry for each character except spaces."""
    words, start = [], 0
    for word in text.split():
        if word_boxes := boxes[start : start + len(word)] or boxes[-1:]:
            left, top, right, bottom = zip(*word_boxes, strict=True)
            words.append(OcrWord(word, round(min(left)), round(min(top)), round(max(right)), round(max(bottom))))
        start += len(word)
    return tuple(words)
