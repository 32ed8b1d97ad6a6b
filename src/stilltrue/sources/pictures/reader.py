"""Read screenshots, photos of text, and the pages of a scan."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from stilltrue.clock import localize
from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import chunk_paragraphs
from stilltrue.sources.inputs import SourceInput
from stilltrue.text.page_numbers import format_pages

if TYPE_CHECKING:
    from PIL.Image import Image

    from stilltrue.sources.pictures.scans import Scan

PICTURE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".avif")
MAX_MB, MAX_MEGAPIXELS, MAX_PAGES = 200, 120, 1000
ILLEGIBLE_HINT = "Scan it more sharply, or set ocr.languages if it is not in Latin script."
_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "AVIF")
_START = re.compile(rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP|II\*\0|MM\0\*|....ftyp(?:avif|hei[cx]|mif1)", re.DOTALL)
_EXIF, _TAKEN, _TAKEN_OFFSET = 0x8769, 0x9003, 0x9011


def is_picture(start: bytes) -> bool:
    return bool(_START.match(start))


def read_picture(source: SourceInput) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    source.ocr()
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(source.stream, formats=_FORMATS) as file:
            count, time = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1, _time_of(file, source)
            if count > MAX_PAGES:
                raise UnreadableInputError(f"It has over {MAX_PAGES:,} pages. Split it, and add the parts.")
            paragraphs, unread = [], list[int]()
            for page in range(count):
                file.seek(page)
                if file.width * file.height > MAX_MEGAPIXELS * 10**6:
                    raise Image.DecompressionBombError
                scan = read_scan(ImageOps.exif_transpose(file), source)
                texts = "".join(row.separator + row.text for row in scan.rows).split("\n\n")
                unread += [page + 1] * scan.has_unread_text
                paragraphs += [Passage(text, page=page + 1 if count > 1 else None) for text in texts]
    except Image.DecompressionBombError as error:
        raise UnreadableInputError(f"It has over {MAX_MEGAPIXELS} million pixels. Save a smaller copy.") from error
    except (OSError, SyntaxError) as error:
        raise UnreadableInputError("It is damaged, or in a format such as HEIC. Save it as PNG or JPEG.") from error
    if unread:
        where = f"on {format_pages(unread)}" if count > 1 else "in it"
        report_unread(source, f"Text {where} could not be read. {ILLEGIBLE_HINT}", paragraphs)
    return source.single_document("picture", chunk_paragraphs(paragraphs), time=time)


def report_unread(source: SourceInput, message: str, paragraphs: list[Passage]) -> None:
    """Refuse a file of which nothing could be read. Otherwise the message is a note, and the rest is stored."""
    if not any(paragraph.text for paragraph in paragraphs):
        raise UnreadableInputError(message)
    source.note(message)


def read_scan(picture: "Image", source: SourceInput) -> "Scan":
    import numpy as np
    from PIL import Image

    from stilltrue.sources.pictures import scans

    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    grey = (np.asarray(picture) >> 8).astype(np.uint8) if picture.mode == "I;16" else np.asarray(picture.convert("L"))
    return scans.read_upright(grey, source.ocr())


def _time_of(file: "Image", source: SourceInput) -> datetime | None:
    """Return when the photo was taken, or the time in a screenshot's name."""
    exif = file.getexif().get_ifd(_EXIF)
    with suppress(ValueError, OverflowError):
        taken = datetime.fromisoformat(str(exif.get(_TAKEN)).replace(":", "-", 2) + str(exif.get(_TAKEN_OFFSET, "")))
        return localize(taken, source.zone)
    return source.time_in_name()
