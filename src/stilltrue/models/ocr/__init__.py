"""Engines that read text from pixels."""

import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stilltrue.errors import StilltrueError, to_install
from stilltrue.settings import Settings

Grey = NDArray[np.uint8]

INSTALL = to_install("capture")


class OcrError(StilltrueError):
    """An engine cannot be used."""


class Word(NamedTuple):
    text: str
    left: int
    top: int
    right: int
    bottom: int

    def moved(self, right: int, down: int) -> "Word":
        return Word(self.text, self.left + right, self.top + down, self.right + right, self.bottom + down)


Line = tuple[Word, ...]


class Engine(Protocol):
    """It works on one core, writes no file, and leaves out what it is not sure is text."""

    name: str

    def read_lines(self, crops: Sequence[Grey]) -> list[Line]:
        """Each is one line, dark on light."""

    def read_page(self, page: Grey) -> list[Line]: ...


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "cv2", "PIL", "mss")))


def engine(settings: Settings) -> Engine:
    """`auto` is Tesseract where it is there with those languages, since it is the cheaper."""
    if not is_installed():
        raise OcrError(f"Reading pictures and the screen needs OCR. {INSTALL}")
    from stilltrue.models.ocr import rapid, tesseract

    name, languages = settings.get("ocr.engine"), settings.get("ocr.languages")
    program = None if name == "rapidocr" else shutil.which("tesseract")
    if program and set(languages.split("+")) <= tesseract.languages_of(program):
        return tesseract.Tesseract(program, languages)
    if name == "tesseract":
        raise OcrError(
            f"Tesseract is not on PATH, or lacks the languages {languages}. Install it, or set ocr.engine to auto."
        )
    return rapid.Rapid()
