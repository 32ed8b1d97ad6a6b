"""Read a PDF as its reader sees it: in reading order, with its form fields, notes and scanned pages."""

import re
from collections.abc import Iterator

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import chunk_paragraphs
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.pictures.reader import report_unread

MAX_MB = 1024
MAX_PAGES = 20_000
# What programs write into the title field when the author left it empty.
_NO_TITLE = re.compile(r"untitled|microsoft word - |\(?anonymous|.*\.(docx?|dvi|pdf|tex|indd|odt)$", re.IGNORECASE)


def read_pdf(source: SourceInput) -> Iterator[Document]:
    from stilltrue.sources.files.pdf import file, hyphens, page_breaks, pages

    source.check_size_limit(MAX_MB)
    with file.open_pdf(source.stream) as pdf:
        if pdf.page_count > MAX_PAGES:
            raise UnreadableInputError(f"It has over {MAX_PAGES:,} pages. Split it, and add the parts.")
        if pdf.is_xfa_form:
            source.note("It is an XFA form, whose entries cannot be read. Print it to PDF, and add that.")
        reader = pages.PageReader(pdf, source)
        paragraphs = hyphens.resolve_hyphens(page_breaks.join_pages(map(reader.read, range(pdf.page_count))))
    if message := reader.describe_unread():
        report_unread(source, message, paragraphs)
    title = None if _NO_TITLE.match(pdf.title) else pdf.title
    return source.single_document("pdf", chunk_paragraphs(paragraphs), title)
