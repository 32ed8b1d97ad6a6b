"""Read a picture whichever way up it is, and leave out what OCR could only guess at."""

from typing import NamedTuple

import numpy as np
import regex

from stilltrue.models.ocr import GreyImage, OcrEngine, OcrLine
from stilltrue.models.ocr.rapid import RapidOcrEngine
from stilltrue.sources.pictures import layout, photos
from stilltrue.text.dictionary import is_english_word, is_mostly_english

# Print rates over 0.95 when it is upright, and under 0.75 when it is upside down.
_LEGIBLE = 0.85
_OTHER_SCRIPT_WORD = regex.compile(r"[^\P{L}\p{Latin}]{4}")
_MIN_ENGLISH_WORDS = 3


class Scan(NamedTuple):
    rows: list[layout.TextRow]
    """In reading order, with secrets redacted."""
    height: int
    """Of the upright picture."""
    has_unread_text: bool


def read_upright(grey: GreyImage, engine: OcrEngine) -> Scan:
    lines, has_unread_text = photos.recognize_lines(grey, engine), False
    if min(grey.shape) >= photos.MIN_SIDE and not _is_upright_english(lines):
        ratings = RapidOcrEngine().rate_turns(grey)
        turns = max(ratings, key=ratings.__getitem__, default=0)
        if ratings and ratings[turns] < _LEGIBLE:
            if not _are_words(lines):
                lines, has_unread_text = list(filter(_has_words, lines)), True
        elif turns:
            grey = np.ascontiguousarray(np.rot90(grey, turns))
            lines = photos.recognize_lines(grey, engine)
    return Scan(layout.redact_secrets(layout.rows_in_reading_order(lines))[0], len(grey), has_unread_text)


def is_legible(lines: list[OcrLine], crops: list[GreyImage]) -> bool:
    """Whether `lines`, which were read from `crops`, are more than guesses."""
    return any(lines) and (_are_words(lines) or RapidOcrEngine().rate_lines(crops) >= _LEGIBLE)


def _are_words(lines: list[OcrLine]) -> bool:
    """RapidOCR's rating says nothing about a script that only Tesseract reads, so the text is judged too."""
    return sum(map(_has_words, lines)) > len(lines) / 2


def _is_upright_english(lines: list[OcrLine]) -> bool:
    """Spare most pictures the second or so that it takes to rate their turns."""
    is_level = sum(box.right - box.left - (box.bottom - box.top) for box in map(layout.line_box, lines)) > 0
    text = " ".join(map(layout.line_text, lines))
    return is_level and _is_english(text)


def _has_words(line: OcrLine) -> bool:
    text = layout.line_text(line)
    return bool(_OTHER_SCRIPT_WORD.search(text)) or _is_english(text)


def _is_english(text: str) -> bool:
    """Noise spells short words by chance, so longer ones are counted."""
    return sum(map(is_english_word, regex.findall(r"\p{L}{4,}", text))) >= _MIN_ENGLISH_WORDS and is_mostly_english(
        text
    )
