"""Read PDF files page by page, with OCR for scanned pages."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import chunk_paragraphs
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.pictures import reader
from stilltrue.text.formatting import format_count

MAX_MB = 1024
MAX_PAGES = 20_000
# A line this much shorter than the page's longest was not wrapped, so it ends a paragraph.
_SHORT_LINE = 0.7
# What programs write into the title field when the author left it empty.
_NO_TITLE = re.compile(r"untitled|microsoft word - |\(?anonymous|.*\.(docx?|dvi|pdf|tex|indd|odt)$", re.IGNORECASE)
_MAX_STAMP_CHARACTERS = 60
# About 200 dots to the inch on a sheet of A4.
_SCAN_SIDE = 2300
_PDFIUM_LOCK = threading.Lock()  # PDFium must not be entered by two threads at once.


def read_pdf(source: SourceInput) -> Iterator[Document]:
    import pypdfium2

    source.check_size_limit(MAX_MB)
    try:
        with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(source.stream)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise UnreadableInputError(f"It has over {MAX_PAGES:,} pages. Split it, and add the parts.")
            title = pdf.get_metadata_value("Title")
            pages, scans = [], []
            for index, page in enumerate(pdf):
                with closing(page):
                    pages.append(page.get_textpage().get_text_range())
                    if _is_scan(page, pages[-1]):
                        scans.append(index)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UnreadableInputError("It has a password. Save an unlocked copy and add that.") from error
        raise UnreadableInputError("It is damaged, or not a PDF. Download or save it again.") from error
    read = _ocr_pages(source, scans, has_other_text=any(map(str.strip, pages))) if scans else {}
    paragraphs = (
        Passage(text, page=index + 1)
        for index, page in enumerate(pages)
        for text in read.get(index) or _paragraphs(page)
    )
    return source.single_document("pdf", chunk_paragraphs(paragraphs), None if _NO_TITLE.match(title) else title)


def _is_scan(page: Any, text: str) -> bool:
    """Whether a page is an image with no more text than a scanner's stamp."""
    import pypdfium2

    return len(text.strip()) < _MAX_STAMP_CHARACTERS and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))


def _ocr_pages(source: SourceInput, indexes: list[int], *, has_other_text: bool) -> dict[int, list[str]]:
    import pypdfium2

    try:
        source.ocr()
    except UnreadableInputError as error:
        if not has_other_text:
            raise UnreadableInputError(f"It is a scan. {error}") from error
        source.note(f"The pictures on {format_count(len(indexes), 'page')} were not read. {error}")
        return {}
    if len(indexes) > reader.MAX_PAGES:
        raise UnreadableInputError(f"It has over {reader.MAX_PAGES:,} scanned pages. Split it, and add the parts.")
    read = {}
    for index in indexes:
        with (
            _PDFIUM_LOCK,
            closing(pypdfium2.PdfDocument(source.stream)) as pdf,
            closing(pdf[index]) as page,
            closing(page.render(_SCAN_SIDE / max(page.get_size()), grayscale=True)) as bitmap,
        ):
            picture = bitmap.to_pil().copy()
        read[index] = list(filter(None, reader.ocr_paragraphs(picture, source)))
    return read


def _paragraphs(page: str) -> Iterator[str]:
    # PDFium joins a word that was hyphenated at a line's end, and leaves one of these marks in it.
    # Beside a capital or a figure the hyphen was a real one, as in "Smith-Jones" or "INV-2041".
    page = re.sub("[\x02\ufffe]", "-", re.sub("(?<=[^\\W\\dA-Z])[\x02\ufffe](?=[^\\W\\dA-Z])", "", page))
    lines = [line.strip() for line in page.splitlines()]
    widths = sorted(map(len, lines))
    full = widths[len(widths) * 9 // 10] if widths else 0
    pending: list[str] = []
    for line in lines:
        pending.append(line)
        if len(line) < full * _SHORT_LINE:
            yield " ".join(pending)
            pending = []
    yield " ".join(pending)
