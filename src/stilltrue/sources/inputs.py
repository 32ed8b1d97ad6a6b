"""The input that a format's reader gets: bytes from a file, a URL or a stream, and what is known about them."""

import hashlib
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, BinaryIO, NamedTuple

from stilltrue.clock import localize
from stilltrue.documents import Document, FileKind, Passage, digest, sanitize_text
from stilltrue.errors import UnreadableInputError, UsageError
from stilltrue.sources.written_dates import find_date_in_folders, find_written_date

if TYPE_CHECKING:
    from stilltrue.models.ocr import OcrEngine

LabeledRecords = Iterable[tuple[str, object]]
FormatReader = Callable[["SourceInput"], Iterator[Document]]
"""Records, each with a label for its position, such as "Line 3"."""

MB = 2**20
MAX_FIELD_CHARACTERS = 2000
_DATE_IN_NAME = re.compile(r"(?<![^\W_])((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?![0-9a-f]{2}|\d)")
# As recordings, screenshots and photos are named: GMT20260302-093000, (2026-03-02 09_30), 2026-03-02 at 9.30.00 PM.
_TIME_IN_NAME = re.compile(
    r"(GMT)?((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_T ]| at )"
    r"(\d\d|\d(?=[.:]))[-_.:]?(\d\d)(?:[-_.:]?(\d\d)(?:\d{3})?)?(?!\d)\s?([AP]M\b)?"
)

# What chardet chooses from. It scores pairs of bytes, and so takes the few accents of a short note for Cyrillic, Greek
# or Baltic letters. Those are candidates only for text with three such bytes in a row, or a dozen in all.
# UTF-16 without a byte order mark is left out, since it is only ever a wrong guess at text with a stray NUL.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-32 utf-32-be utf-32-le cp1252 cp1250 iso8859-2 cp1254 "
    "big5hkscs gb18030 cp932 shift_jis_2004 euc_jis_2004 iso2022_jp_2 iso2022_jp_2004 iso2022_jp_ext cp949 euc_kr"
).split()
_ALL_ENCODINGS = [*_ENCODINGS, *"cp1251 koi8-r koi8-u cp1253 cp1255 cp1256 cp1257 cp1258 cp874 tis-620".split()]
_MANY_HIGH_BYTES = re.compile(rb"[\x80-\xff]{3}|(?:[\x80-\xff][\x00-\x7f]*+){12}")


class ZipMember(NamedTuple):
    name: str
    size: int
    time: datetime | None
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True)
class SourceInput:
    stream: BinaryIO
    size: int
    version: bytes
    """A digest of the bytes."""
    name: str | None
    """The file's name without its extension, used as the title of a document that has none."""
    url: str | None
    time: datetime
    """When the file was last changed, or the page fetched."""
    zone: tzinfo
    date_order: str
    problem: Callable[[str], None]
    """Reports a part that could not be read, while the rest goes on."""
    note: Callable[[str], None]
    """Tells the user of something that did not stop the reading."""
    filter_records: Callable[[LabeledRecords], LabeledRecords]
    """Handles the special records of our own exports, and passes the ordinary records on."""
    now: datetime
    ocr: Callable[[], "OcrEngine"]
    """Returns the OCR engine, or raises if none is installed."""
    charset: str | None = None
    path: Path | None = None
    """Set only for a file on this machine."""
    is_named: bool = True
    """Whether the user named this input itself, and not a folder that contains it."""
    depth: int = 0
    """How many attachments and inner ZIPs deep it lies."""
    zip_path: PurePath | None = None
    """Set only for a file in a ZIP."""
    zip_folders: Mapping[PurePath, Mapping[str, ZipMember]] = field(default_factory=dict)
    """The files of that ZIP, by folder and name."""
    upload_path: PurePath | None = None
    """Set only for an upload: its name, after its folders if it came in a dropped folder."""
    find_erased: Callable[[Iterable[Document]], set[str]] | None = None
    """Returns the documents' erased sentences. `None` if the memory has no erasures from an earlier version."""
    has_old_erasure: bool = False
    """Whether text was erased from this file as an earlier version worded it."""
    is_verbatim: bool = False
    """Whether to read text and tables as that version did, with their markup and encoded data."""

    def check_size_limit(self, megabytes: int) -> None:
        if self.size > megabytes * MB:
            raise UnreadableInputError(
                f"It is over the limit of {megabytes} MB for its format. Split it, and add the parts."
            )

    def open_text(self) -> io.TextIOWrapper:
        self.stream.seek(0)
        encoding = self.charset or detect_encoding(self.stream.read(MB))
        self.stream.seek(0)
        return _NonClosingTextStream(self.stream, encoding, errors="replace")

    def choose_wording(self, message: Document, former_passages: Callable[[], list[Passage]]) -> Document:
        """Word a message as version 0.1.0 did, if its new wording would bring erased text back."""
        if self.find_erased and (passages := former_passages()) != message.passages:
            former = replace(message, passages=passages)
            if not self.find_erased([former]) <= self.find_erased([message]):
                return former
        return message

    def single_document(
        self,
        kind: FileKind,
        passages: Iterable[Passage],
        title: str | None = None,
        time: datetime | None = None,
        day_in_text: date | None = None,
    ) -> Iterator[Document]:
        """Yield the document of a format that has one document for each file.

        It is dated by `time`, or else by its name, by `day_in_text` or by its folders.
        """
        name, name_date = clean_field(self.name), None if time else self.date_in_name()
        time, title = time or name_date, clean_field(title) or name
        # The same words under another date, as in two daily notes, are another document.
        content = digest(self.version, name_date.date().isoformat()) if name_date else self.version
        if not time and (day := self._written_date_in_name() or day_in_text or self._date_in_folders()):
            time = datetime(day.year, day.month, day.day, tzinfo=self.zone)
            # In a ZIP or an upload, only this tells 03/14.md from an equal 04/14.md.
            name = f"{day} {name}" if self._date_in_folders() else name
        yield Document(content, kind, passages, time or self.time, time is not None, "", title, self.url, name=name)

    def date_in_name(self) -> datetime | None:
        """Parse a date such as 2026-03-14 in the file's name. It is part of the file's identity: never widen it."""
        match = _DATE_IN_NAME.search(self.name or "")
        try:
            return datetime(int(match[1]), int(match[3]), int(match[4]), tzinfo=self.zone) if match else None
        except ValueError:
            return None

    def _written_date_in_name(self) -> date | None:
        try:
            return find_written_date(self.name or "", self.date_order)
        except UsageError as error:
            self.note(error.as_message("The date in its name was not used. "))
            return None

    def _date_in_folders(self) -> date | None:
        path = self.zip_path or self.path or self.upload_path
        return find_date_in_folders(path.parent.parts, self.name or "") if path else None

    def time_in_name(self) -> datetime | None:
        if not (match := _TIME_IN_NAME.search(self.name or "")):
            return None
        year, month, day, hour, minute, second = map(int, match.groups("0")[1:7])
        hour = hour % 12 + 12 * (match[8] == "PM") if match[8] else hour
        try:
            return localize(datetime(year, month, day, hour, minute, second, 0, UTC if match[1] else None), self.zone)
        except ValueError:
            return None


class _NonClosingTextStream(io.TextIOWrapper):
    def close(self) -> None:
        """Leave the stream open for a second pass."""


def detect_encoding(data: bytes) -> str:
    import chardet

    candidates = _ALL_ENCODINGS if _MANY_HIGH_BYTES.search(data, 0, MB) else _ENCODINGS
    guess = chardet.detect(data, max_bytes=MB, include_encodings=candidates)["encoding"]
    return guess if guess and guess != "ascii" else "utf-8"


def content_digest(*streams: BinaryIO) -> bytes:
    """Hash the streams, reading each to its end."""
    return digest(*(hashlib.file_digest(stream, "sha256").digest() for stream in streams))  # type: ignore[call-overload]


def clean_field(text: str | None) -> str | None:
    """Sanitize a title, a name or the like, and put it on one line."""
    return " ".join(sanitize_text((text or "")[:MAX_FIELD_CHARACTERS]).split()) or None
