"""What a reader is given: bytes that came from a file, a URL or a stream."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import BinaryIO

from stilltrue.documents import Document, Passage, plain
from stilltrue.errors import UnreadableError

MB = 2**20
MAX_FIELD_CHARACTERS = 2000
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.](\d\d)[-_.](\d\d)(?!\d)")


@dataclass(frozen=True)
class Input:
    stream: BinaryIO
    size: int
    version: bytes
    """A digest of the bytes."""
    name: str | None
    """The file's name without its ending, as a title for a document that has none."""
    url: str | None
    time: datetime
    """When the file was last changed, or the page fetched."""
    zone: tzinfo
    date_order: str
    problem: Callable[[str], None]
    """Reports a part that could not be read, while the rest goes on."""
    charset: str | None = None

    def refuse_over(self, megabytes: int) -> None:
        if self.size > megabytes * MB:
            raise UnreadableError(
                f"It is over the limit of {megabytes} MB for its format. Split it, and add the parts."
            )

    def text(self) -> io.TextIOWrapper:
        import chardet

        guess = chardet.detect(
            self.stream.read(MB),
            max_bytes=MB,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            # Without a byte order mark, these are only ever a wrong guess at text with a stray NUL.
            exclude_encodings=("utf-16-be", "utf-16-le"),
        )["encoding"]
        self.stream.seek(0)
        encoding = self.charset or (guess if guess not in (None, "ascii") else "utf-8")
        return io.TextIOWrapper(self.stream, encoding, errors="replace")

    def document(
        self, kind: str, passages: Iterable[Passage], title: str | None = None, time: datetime | None = None
    ) -> Iterator[Document]:
        """The one document of a format that has one to a file."""
        time = time or self._date_in_name()
        title = field(title) or field(self.name)
        yield Document(self.version, kind, passages, time or self.time, time is not None, "", title, self.url)

    def _date_in_name(self) -> datetime | None:
        """A daily note is of its day, whenever it was last saved or copied."""
        match = _DATE_IN_NAME.search(self.name or "")
        try:
            return datetime(int(match[1]), int(match[2]), int(match[3]), tzinfo=self.zone) if match else None
        except ValueError:
            return None


def field(text: str | None) -> str | None:
    """A title, a name or the like, on one line."""
    return " ".join(plain((text or "")[:MAX_FIELD_CHARACTERS]).split()) or None
