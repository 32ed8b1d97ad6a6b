"""Read from a page's pixels what its text does not give: a scan, or type whose characters the file does not name."""

import re
from difflib import SequenceMatcher
from statistics import median
from typing import TYPE_CHECKING

from stilltrue.sources.files.pdf.lines import Box, Line, Span
from stilltrue.text.gibberish import has_lost_characters, is_gibberish

if TYPE_CHECKING:
    from PIL.Image import Image

    from stilltrue.models.ocr import OcrEngine
    from stilltrue.sources.pictures.scans import Scan

# With less evidence than for a page, since PDFium has already said that it guesses.
_ENOUGH_GUESSED = 8
_NOT_ASCII = re.compile("[^ -~]")
_MAX_SPANS = 500


def find_garbled(lines: list[Line]) -> list[Span]:
    """Return the garbled spans, having joined in `lines` those that a code read as a space had split."""
    spans = [span for line in lines for span in line.spans]
    is_all_wrong = is_gibberish(" ".join([span.text for span in spans])[:1000])
    # PDFium guesses that a code is its own character. That is right only for ASCII, as in old TeX fonts.
    guessed = " ".join([span.text for span in spans if span.is_unmapped])
    is_guess_wrong = len(_NOT_ASCII.findall(guessed)) > len(guessed) / 4 or is_gibberish(guessed, _ENOUGH_GUESSED)
    garbled: list[Span] = []
    for line in lines:
        kept: list[Span] = []
        for span in line.spans:
            if is_all_wrong or (is_guess_wrong and span.is_unmapped) or has_lost_characters(span.text):
                if kept and garbled and (last := kept[-1]) is garbled[-1] and _is_near(last.box, span.box):
                    last.text, last.box = f"{last.text} {span.text}", last.box.union(span.box)
                    continue
                garbled.append(span)
            kept.append(span)
        line.spans = kept
    return garbled


def _is_near(one: Box, other: Box) -> bool:
    return one.horizontal_gap(other) < 2 * one.height


def read_spans(spans: list[Span], picture: "Image", page: Box, engine: "OcrEngine") -> list[str]:
    """Return what each span shows, or an empty string. Where OCR bears a span out, its exact text is kept."""
    import numpy as np

    from stilltrue.sources.pictures.layout import line_text
    from stilltrue.sources.pictures.line_detection import Rect
    from stilltrue.sources.pictures.scans import is_legible

    grey, scale, crops = np.asarray(picture), picture.width / page.width, {}
    for index, span in enumerate(spans[:_MAX_SPANS]):
        left, top, right, bottom = span.box
        pad = span.box.height / 8
        sides = left - 5 * pad - page.left, top - pad - page.top, right + 5 * pad - page.left, bottom + pad - page.top
        if (crop := grey[Rect(*(round(side * scale) for side in sides)).slices]).size:
            crops[index] = crop if np.median(crop) > 127 else 255 - crop
    lines = engine.read_lines(list(crops.values()))
    read = dict(zip(crops, map(line_text, lines), strict=True)) if is_legible(lines, list(crops.values())) else {}
    return [_better_text(span.text, read.get(index, "")) for index, span in enumerate(spans)]


def _better_text(drawn: str, read: str) -> str:
    return drawn if SequenceMatcher(None, drawn[:300], read[:300], autojunk=False).ratio() > 0.7 else read


def scanned_lines(scan: "Scan", known_text: str) -> list[Line]:
    """Return a scan's lines, without those that the page has as text too."""
    from stilltrue.sources.pictures.layout import line_box, line_text

    known = set(known_text.lower().split())
    rows = [row for row in scan.rows if not _is_known(row.text, known)]
    spans = [[Span(line_text(line), Box(*line_box(line))) for line in row.lines if line] for row in rows]
    # OCR's boxes are as high as the letters in them, so those of one type differ.
    usual = median([span.box.height for row in spans for span in row] or [0])
    for span in (span for row in spans for span in row if 0.6 * usual < span.box.height < 1.45 * usual):
        span.box = span.box._replace(top=span.box.middle - usual / 2, bottom=span.box.middle + usual / 2)
    return [Line(row) for row in spans if row]


def _is_known(text: str, known: set[str]) -> bool:
    words = text.lower().split()
    return sum(word in known for word in words) > 0.7 * len(words)
