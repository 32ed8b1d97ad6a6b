"""Engines that read text from pixels."""

import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stilltrue.errors import StilltrueError, install_hint
from stilltrue.settings import Settings

GreyImage = NDArray[np.uint8]

INSTALL_HINT = install_hint("capture")
# The height in pixels of a line's crop, for type of up to about 16 pixels. Narrowing such type merges its strokes.
SMALL_LINE_HEIGHT = 23


class OcrError(StilltrueError):
    """An engine cannot be used."""


class OcrWord(NamedTuple):
    text: str
    left: int
    top: int
    right: int
    bottom: int

    def offset_by(self, right: int, down: int) -> "OcrWord":
        return OcrWord(self.text, self.left + right, self.top + down, self.right + right, self.bottom + down)


OcrLine = tuple[OcrWord, ...]


class OcrEngine(Protocol):
    """An engine uses one core, writes no file, and drops what it is not confident is text."""

    name: str

    def read_lines(self, crops: Sequence[GreyImage]) -> list[OcrLine]:
        """Read crops that each hold one line, dark on light."""

    def read_page(self, page: GreyImage) -> list[OcrLine]: ...


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "cv2", "PIL", "mss")))


def create_engine(settings: Settings) -> OcrEngine:
    """Create the configured engine. `auto` prefers Tesseract, which is cheaper, if it has the chosen languages."""
    if not is_installed():
        raise OcrError(f"Reading pictures and the screen needs OCR. {INSTALL_HINT}")
    from stilltrue.models.ocr import rapid, tesseract

    name, languages = settings.get("ocr.engine"), settings.get("ocr.languages")
    program = None if name == "rapidocr" else shutil.which("tesseract")
    if program and set(languages.split("+")) <= tesseract.installed_languages(program):
        return tesseract.TesseractEngine(program, languages)
    if name == "tesseract":
        raise OcrError(
            f"Tesseract is not on PATH, or lacks the languages {languages}. Install it, or set ocr.engine to auto."
        )
    return rapid.RapidOcrEngine()
