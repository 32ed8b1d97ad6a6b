"""The Tesseract engine. It runs the user's installed program, once for each batch."""

import io
import os
import subprocess
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np
from PIL import Image

from stilltrue.models.ocr import SMALL_LINE_HEIGHT, GreyImage, OcrError, OcrLine, OcrWord

# Tesseract misreads print at a screen's size, so a line is enlarged to this height.
_HEIGHT, _MARGIN = 40, 10
# The cost grows with a line's width, and larger print that is narrowed to 0.7 is read just as well.
_WIDTH_SCALE = 0.75
# Small print is not narrowed. Enlarging it less halves the added cost, and keeps most of the gain.
_SMALL_HEIGHT = 32
_MIN_LINE_CONFIDENCE, _MIN_PAGE_CONFIDENCE = 35, 60
_TIMEOUT_SECONDS = 300
_ONE_LINE, _WHOLE_PAGE = "7", "3"


@lru_cache(maxsize=1)
def installed_languages(program: str) -> set[str]:
    try:
        return set(_run([program, "--list-langs"], b"").split())
    except OcrError:
        return set()


class TesseractEngine:
    name = "tesseract"

    def __init__(self, program: str, languages: str) -> None:
        self._command = [program, "stdin", "stdout", "-l", languages, "--dpi", "200", "-c", "tessedit_create_tsv=1"]

    def read_lines(self, crops: Sequence[GreyImage]) -> list[OcrLine]:
        sizes = [(_HEIGHT, _WIDTH_SCALE) if len(crop) > SMALL_LINE_HEIGHT else (_SMALL_HEIGHT, 1) for crop in crops]
        scales = [narrowing * height / len(crop) for crop, (height, narrowing) in zip(crops, sizes, strict=True)]
        pages = []
        for crop, scale, (height, _) in zip(crops, scales, sizes, strict=True):
            large = cv2.resize(crop, (max(round(crop.shape[1] * scale), 1), height), interpolation=cv2.INTER_CUBIC)
            pages.append(np.pad(large, _MARGIN, constant_values=255))
        lines: list[OcrLine] = [()] * len(crops)
        read = self._read(pages, _ONE_LINE, "tessedit_do_invert=0", _MIN_LINE_CONFIDENCE) if crops else []  # type: ignore[arg-type]
        for page, words in read:
            height, width = crops[page].shape
            edges = [min(max(round((x - _MARGIN) / scales[page]), 0), width) for w in words for x in (w.left, w.right)]
            lines[page] += tuple(
                OcrWord(word.text, left, 0, right, height)
                for word, left, right in zip(words, edges[::2], edges[1::2], strict=True)
            )
        return lines

    def read_page(self, page: GreyImage) -> list[OcrLine]:
        read = self._read([page], _WHOLE_PAGE, "thresholding_method=2", _MIN_PAGE_CONFIDENCE)
        return [words for _, words in read]

    def _read(self, pages: list[GreyImage], mode: str, option: str, min_confidence: int) -> list[tuple[int, OcrLine]]:
        """Return each confidently read line, with the index of its page."""
        file, (first, *rest) = io.BytesIO(), map(Image.fromarray, pages)
        first.save(file, "TIFF", save_all=True, append_images=rest)
        lines: dict[tuple[str, ...], list[tuple[OcrWord, float]]] = {}
        for row in _run([*self._command, "--psm", mode, "-c", option], file.getvalue()).splitlines():
            cells = row.split("\t")
            if cells[0] == "5" and cells[11].strip():
                left, top, width, height = map(int, cells[6:10])
                word = OcrWord(cells[11].strip(), left, top, left + width, top + height)
                lines.setdefault(tuple(cells[1:5]), []).append((word, float(cells[10])))
        return [
            (int(position[0]) - 1, _trim_overlaps([word for word, _ in words]))
            for position, words in lines.items()
            if _is_text(words, min_confidence)
        ]


def _is_text(words: list[tuple[OcrWord, float]], min_confidence: int) -> bool:
    """Accept a long word at any confidence: Tesseract doubts keys and addresses, and no icon is that long."""
    letters = sum(len(word.text) for word, _ in words)
    is_long = any(len(word.text) >= 12 for word, _ in words)
    return is_long or sum(len(word.text) * confidence for word, confidence in words) >= min_confidence * letters


def _trim_overlaps(words: list[OcrWord]) -> OcrLine:
    """Cut each word's box where the next word starts, since they sometimes overlap."""
    cut = [word._replace(right=max(min(word.right, after.left), word.left)) for word, after in pairwise(words)]
    return (*cut, words[-1])


def _run(command: list[str], stdin: bytes) -> str:
    # More threads double its work, and hardly shorten it.
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    try:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            check=True,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,  # Keeps Ctrl-C from Tesseract, so that the batch can finish.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError) as error:
        raise OcrError("Tesseract failed. Install it again, or set ocr.engine to rapidocr.") from error
