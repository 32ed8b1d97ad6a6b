"""Open a PDF and its pages with PDFium."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

import pypdfium2
from pypdfium2 import raw

from stilltrue.errors import UnreadableInputError

_PDFIUM_LOCK = threading.Lock()  # PDFium must not be entered by two threads at once.


class PdfFile:
    def __init__(self, stream: BinaryIO) -> None:
        self._document = pypdfium2.PdfDocument(stream)
        self.page_count = len(self._document)
        self.title: str = self._document.get_metadata_value("Title")
        self.is_xfa_form: bool = self._document.get_formtype() == raw.FORMTYPE_XFA_FULL
        # Not `init_forms`, which passes over the fields of merged files, since they have no list of them.
        self._form_settings = raw.FPDF_FORMFILLINFO(version=2)
        self.form = raw.FPDFDOC_InitFormFillEnvironment(self._document, self._form_settings)

    @contextmanager
    def open_page(self, index: int) -> Iterator[Any]:
        """PDFium may be called only inside this block."""
        with _PDFIUM_LOCK, closing(self._document[index]) as page:
            raw.FORM_OnAfterLoadPage(page, self.form)
            try:
                yield page
            finally:
                raw.FORM_OnBeforeClosePage(page, self.form)

    def close(self) -> None:
        with _PDFIUM_LOCK:
            raw.FPDFDOC_ExitFormFillEnvironment(self.form)
            self._document.close()


def open_pdf(stream: BinaryIO) -> closing[PdfFile]:
    try:
        with _PDFIUM_LOCK:
            return closing(PdfFile(stream))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableInputError("It has a password. Save an unlocked copy and add that.") from error
        raise UnreadableInputError("It is damaged, or not a PDF. Download or save it again.") from error
