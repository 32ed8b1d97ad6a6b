"""Which reader takes which input."""

from collections.abc import Callable, Iterator

from stilltrue.documents import Document
from stilltrue.errors import UnreadableError
from stilltrue.sources.docx import read_docx
from stilltrue.sources.html import read_html
from stilltrue.sources.inputs import Input
from stilltrue.sources.pdf import read_pdf
from stilltrue.sources.records import looks_like_records, read_records
from stilltrue.sources.text import read_text

Reader = Callable[[Input], Iterator[Document]]

SNIFF_BYTES = 8192

BY_ENDING: dict[str, Reader] = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".org", ".adoc", ".log"), read_text),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".jsonl", ".ndjson"), read_records),
    ".pdf": read_pdf,
    ".docx": read_docx,
}
BY_MEDIA_TYPE: dict[str, Reader] = {
    "text/html": read_html,
    "application/xhtml+xml": read_html,
    "application/pdf": read_pdf,
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": read_docx,
}


def reader_for(start: bytes, ending: str = "", media_type: str = "") -> Reader:
    """By what the server or the name says, and failing those by the first bytes."""
    if start.lstrip().startswith((b"-----BEGIN", b"Bag Attributes")) and b"PRIVATE KEY" in start:
        raise UnreadableError("It is a private key, which is never stored.")
    if not start:  # An emptied file of any format has no chunks.
        return read_text
    if start.startswith(b"%PDF-"):
        return read_pdf
    if reader := BY_MEDIA_TYPE.get(media_type) or BY_ENDING.get(ending.lower()):
        return reader
    if start.startswith(b"PK\x03\x04") and b"word/" in start:
        return read_docx
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html")):
        return read_html
    return read_records if looks_like_records(start) else read_text
