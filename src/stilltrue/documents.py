"""What a reader yields and the store keeps."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import filterfalse

DEFAULT_SCOPE = "personal"
CALENDAR_APP = "Calendar"
# It opens the text of an event on each day after its first.
ONGOING_EVENT_PREFIX = "Ongoing: "
MAIL_APP, WHATSAPP_APP = "Mail", "WhatsApp"
SCREEN_KIND = "screen"
"""The kind of a stretch of screen, and the name of their source."""
FETCHED_KIND, PLACE_KIND = "fetched", "place"
"""The kinds of what a tied page or a feed said at one time."""
PARTIAL_MAIL_KIND = "partial"
"""The kind of a mail that was cut short. The whole one takes its place."""
# Kinds that tell of something that happened. They stay when their source drops them, as a browser does old visits.
HISTORY_KINDS = ("message", PARTIAL_MAIL_KIND, "quoted", "visit")
# Kinds whose document is a whole file, or a row of one.
FILE_KINDS = ("text", "html", "pdf", "docx", "picture", "row")
# The start of the location of a file that a browser sent, which has a name but no path.
UPLOAD_PREFIX = "upload:"

# Not those that are also people's names.
_MONTHS = "january|february|march|july|september|october|november|december|feb|mar|apr|jul|aug|sep|oct|nov|dec|q[1-4]"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_LONE_SURROGATES = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a document's text: a paragraph as it was read, or a chunk before it is stored."""

    text: str
    heading: str | None = None
    page: int | None = None


@dataclass(frozen=True, slots=True)
class Document:
    content: bytes
    """A digest of all that makes it this document. With the scope, it gives the global id."""
    kind: str
    passages: Iterable[Passage]
    time: datetime
    dated: bool = False
    """Whether the source states `time`. If not, chunks that outlive an edit keep the time they had."""
    key: str | None = None
    """What stays the same, inside its source, when the document is edited."""
    title: str | None = None
    url: str | None = None
    author: str | None = None
    app: str | None = None
    thread: str | None = None
    ref: str | None = None
    folder: str | None = None
    """Where it was written. It goes into the scope of that folder's project, unless the caller is confined."""
    said: str | None = None
    """The author's own words, without what they quote or attach. Only these can yield facts."""
    revision: int | None = None
    """Of its thread, as a calendar's series has. The highest replaces the others, from whichever source."""
    name: str | None = None
    """Of its file, if equal text in another file is another document, as two people's lists of allergies are."""
    gid: bytes | None = None
    """Of the stored document that it is, if its content does not tell."""


@dataclass(frozen=True)
class SourceVersion:
    """One pass over one version of a source."""

    location: str
    version: bytes
    scope: str | None = None
    """If it is not the caller's own."""
    changed: int | None = None
    """When its file was last changed."""
    moved_from: str | None = None


# What is given directly has no place that it could be read from again, so nothing ever replaces it.
DIRECT_INPUT = SourceVersion("", b"")


def remove_heading_levels(label: str | None, should_remove: Callable[[str], bool]) -> str | None:
    """A title or a heading, without some of its levels."""
    return " › ".join(filterfalse(should_remove, label.split(" › "))) or None if label else None


def strip_copy_suffix(name: str) -> str:
    """A browser or a file manager adds one to a name that is taken."""
    return re.sub(r"(?i)(?: ?\(\d{1,3}\)|[ _-]+copy(?: \d+)?)+$", "", name)


def undated_file_name(name: str) -> str:
    """What the names of one thing's exports share: "statement" for "Statement 2026-03 (1)"."""
    dates = rf"(?<!\d)20[0-3]\d(?:[-_. ]?\d\d){{0,5}}|(?<![a-z])(?:{_MONTHS})(?![a-z])"
    return " ".join(re.findall(r"[^\W_]+", re.sub(dates, " ", strip_copy_suffix(name).casefold())))


def event_occurrence_thread(series: str, key: str) -> str:
    """An invitation to one day of a series is revised apart from the series, so it has a thread of its own."""
    return f"{series}/{key.partition(' ')[0]}"


def event_series_thread(thread: str) -> str:
    return thread.partition("/")[0]


def digest(*parts: bytes | str | int | None) -> bytes:
    """128 bits that stand for `parts`. Global ids are made with it, so it must never change."""
    hashed = hashlib.sha256()
    for part in parts:
        data = b"" if part is None else part if isinstance(part, bytes) else str(part).encode()
        hashed.update(len(data).to_bytes(8, "big") + data)
    return hashed.digest()[:16]


def sanitize_text(text: str) -> str:
    """Text that is safe to store and print: control characters become spaces, and every line ends alike."""
    text = _COLOUR_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _LONE_SURROGATES.sub("\ufffd", _CONTROLS.sub(" ", text))
