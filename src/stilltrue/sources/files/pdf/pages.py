"""Read each page into paragraphs, with OCR where that is needed, and keep count of what could not be read."""

import hashlib
from collections import defaultdict
from typing import TYPE_CHECKING

from pypdfium2 import PdfiumError

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.files.pdf import form_labels, graphics, ocr_text
from stilltrue.sources.files.pdf.annotations import MAX_ANNOTATIONS, read_annotations
from stilltrue.sources.files.pdf.file import PdfFile
from stilltrue.sources.files.pdf.lines import Box, Line, Span
from stilltrue.sources.files.pdf.page_text import PageText
from stilltrue.sources.files.pdf.paragraphs import Paragraph, lay_out
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.pictures import reader
from stilltrue.text.gibberish import without_lost_characters
from stilltrue.text.page_numbers import format_pages

if TYPE_CHECKING:
    from stilltrue.sources.pictures.scans import Scan

# In characters: a page with less has no text of its own, and a stamp puts less outside the margins.
_MIN_TEXT, _MAX_STAMP = 60, 500
# Shares of the page.
_MIN_SCAN_AREA, _MARGIN = 0.25, 0.12
# A page without text that has this many shapes may have its letters drawn as outlines.
_MIN_OUTLINES = 20
# Fewer lost characters are a formula's symbols or a few icons.
_MIN_LOSS = 12
_GARBLED = "a font that does not name its letters"


class PageReader:
    def __init__(self, pdf: PdfFile, source: SourceInput) -> None:
        self._pdf, self._source = pdf, source
        self._unread: dict[tuple[str, str], list[int]] = defaultdict(list)
        """Page numbers, by cause and fix."""
        self._scans: dict[bytes, Scan] = {}
        self._ocr_count = 0

    def read(self, index: int) -> list[Paragraph]:
        try:
            return self._read(index)
        except PdfiumError:
            self._unread["damaged", "Download or save the file again."].append(index + 1)
            return []

    def describe_unread(self) -> str:
        return " ".join(
            f"Not fully read: {format_pages(pages)} ({cause}). {fix}" for (cause, fix), pages in self._unread.items()
        )

    def _read(self, index: int) -> list[Paragraph]:
        with self._pdf.open_page(index) as page:
            text = PageText(page)
            drawn, added = graphics.find_graphics(page, text.turns), read_annotations(page, self._pdf.form, text)
            lines = text.read_lines(drawn.rules + added.strikes, is_form=bool(added.fields))
        if added.is_cut:
            self._unread[f"over {MAX_ANNOTATIONS:,} fields and notes", "Print it to PDF, and add that."].append(
                index + 1
            )
        garbled, scanned = ocr_text.find_garbled(lines), []
        if _is_scan(_without(lines, garbled), drawn, text.box) and not (garbled and _is_small(drawn, text.box)):
            lines = _without(lines, garbled)
            scanned = self._read_scan(index, text.turns, " ".join(line.text for line in lines))
        elif garbled:
            self._read_garbled(index, text, garbled)
        lines = form_labels.join_printed_values(_without_empty(lines))
        paragraphs = lay_out(form_labels.add_fields(lines, added.fields) if added.fields else lines, text.box)
        for stamp in paragraphs if scanned else ():
            stamp.is_aside = True
        return [*scanned, *paragraphs, *(Paragraph(note, is_aside=True) for note in added.notes)]

    def _read_scan(self, index: int, turns: int, known_text: str) -> list[Paragraph]:
        if not self._may_use_ocr(index, "a scan or picture"):
            return []
        with self._pdf.open_page(index) as page:
            picture = graphics.render(page, turns, with_text=False)
        key = hashlib.sha256(picture.tobytes()).digest()  # Slides share their background.
        if key not in self._scans:
            self._scans[key] = reader.read_scan(picture, self._source)
        scan = self._scans[key]
        if scan.has_unread_text:
            self._unread["illegible to OCR", reader.ILLEGIBLE_HINT].append(index + 1)
        elif not (scan.rows or known_text) and picture.entropy() > 0.1:
            self._unread["a picture in which no text was found", reader.ILLEGIBLE_HINT].append(index + 1)
        return lay_out(ocr_text.scanned_lines(scan, known_text), Box(0, 0, 0, scan.height))

    def _read_garbled(self, index: int, text: PageText, spans: list[Span]) -> None:
        size, read = sum(len(span.text) for span in spans), [""] * len(spans)
        if size >= _MIN_LOSS and self._may_use_ocr(index, _GARBLED):
            with self._pdf.open_page(index) as page:
                picture = graphics.render(page, text.turns, with_text=True)
            read = ocr_text.read_spans(spans, picture, text.box, self._source.ocr())
            if sum(len(span.text) for span, new in zip(spans, read, strict=True) if not new) >= _MIN_LOSS:
                self._unread[_GARBLED, "Export it again from the program that made it."].append(index + 1)
        for span, new in zip(spans, read, strict=True):
            span.text = new

    def _may_use_ocr(self, index: int, cause: str) -> bool:
        self._ocr_count += 1
        try:
            self._source.ocr()
            if self._ocr_count <= reader.MAX_PAGES:
                return True
            fix = f"OCR reads {reader.MAX_PAGES:,} pages of a file. Split it, and add the parts."
        except UnreadableInputError as error:
            fix = str(error)
        self._unread[cause, fix].append(index + 1)
        return False


def _is_scan(lines: list[Line], drawn: graphics.Graphics, page: Box) -> bool:
    """Whether a page is a picture, with no more text than a stamp or a caption."""
    if sum(len(line.text) for line in lines) < _MIN_TEXT and drawn.image_area:
        return True
    if _is_small(drawn, page):
        return not lines and drawn.shape_count >= _MIN_OUTLINES
    if drawn.has_hidden_text:
        return False
    inner = (line for line in lines if abs(line.box.middle - page.middle) < (0.5 - _MARGIN) * page.height)
    return sum(len(line.text) for line in inner) < _MAX_STAMP


def _is_small(drawn: graphics.Graphics, page: Box) -> bool:
    return drawn.image_area < _MIN_SCAN_AREA * page.width * page.height


def _without(lines: list[Line], spans: list[Span]) -> list[Line]:
    if not spans:
        return lines
    left_out = set(map(id, spans))
    return [Line(kept) for line in lines if (kept := [span for span in line.spans if id(span) not in left_out])]


def _without_empty(lines: list[Line]) -> list[Line]:
    spans = [span for line in lines for span in line.spans]
    for span in spans:
        span.text = without_lost_characters(span.text).strip()
    return _without(lines, [span for span in spans if not span.text])
