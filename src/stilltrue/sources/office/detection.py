"""Tell the documents that are ZIP files from ordinary ZIPs, and from each other."""

import re
import zipfile
import zlib

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.files.docx import read_docx
from stilltrue.sources.files.epub import read_epub
from stilltrue.sources.inputs import FormatReader, SourceInput
from stilltrue.sources.office.odt import read_odt
from stilltrue.sources.office.pptx import read_pptx
from stilltrue.sources.office.xlsx import read_xlsx

# The name of a ZIP's first file starts at byte 30.
_FIRST_PART = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types\]\.xml|_rels/|docProps/|xl/|ppt/|mimetype|META-INF/|OEBPS/|EPUB/)", re.DOTALL
)
_READERS_BY_MAIN_PART: dict[str, FormatReader] = {
    "xl/workbook.xml": read_xlsx,
    "ppt/presentation.xml": read_pptx,
    "word/document.xml": read_docx,
    "META-INF/container.xml": read_epub,
}
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument."


def starts_like_package(start: bytes) -> bool:
    return bool(_FIRST_PART.match(start))


def find_package_reader(source: SourceInput) -> FormatReader | None:
    """Choose by the ZIP's list of files. Return `None` for an ordinary ZIP, or one whose list is lost."""
    try:
        with zipfile.ZipFile(source.stream) as archive:
            names = set(archive.namelist())
            media_type = _media_type(archive) if "mimetype" in names else b""
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError, EOFError, zlib.error):
        return None
    finally:
        source.stream.seek(0)
    if media_type.startswith(_OPEN_DOCUMENT + b"text"):
        return read_odt
    if media_type.startswith(_OPEN_DOCUMENT) or "xl/workbook.bin" in names:
        raise UnreadableInputError("It is a kind of office file that is not read. Save it as XLSX, PPTX or PDF.")
    if names.isdisjoint(("[Content_Types].xml", "mimetype")):
        return None
    return next((reader for part, reader in _READERS_BY_MAIN_PART.items() if part in names), None)


def _media_type(archive: zipfile.ZipFile) -> bytes:
    info = archive.getinfo("mimetype")
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return b""
    with archive.open(info) as stream:
        return stream.read(100)
