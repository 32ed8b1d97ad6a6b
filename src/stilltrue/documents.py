"""The `Document` type that source readers yield and the store saves, with helpers for its names and text."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import filterfalse
from typing import Literal, get_args

DEFAULT_SCOPE = "personal"
CALENDAR_APP = "Calendar"
# Starts the text of a calendar event on each day after its first.
ONGOING_EVENT_PREFIX = "Ongoing: "
MAIL_APP, WHATSAPP_APP = "Mail", "WhatsApp"
TELEGRAM_APP, SLACK_APP = "Telegram", "Slack"
APPS_WITH_EDITS = (TELEGRAM_APP, SLACK_APP)
"""The apps whose messages can be edited. A message's `ref` is its id, and then the time of the edit, if any."""
EDITED_MARK = " edited "
"""In any other app, a message that can be edited has this after the id in its `ref`."""
CODING_ASSISTANTS = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "cursor": "Cursor",
    "opencode": "OpenCode",
    "vscode": "VS Code",
}
"""The app of each coding assistant's messages."""
ACTIVITY_HEADING = "Files and commands"
"""The heading of the passage that lists what a coding assistant touched in one turn."""
SCREEN_KIND = "screen"
"""The kind of a document of recorded screen text. Also the source name that selects those documents."""
FETCHED_KIND, PLACE_KIND = "fetched", "place"
"""The kinds of document that hold what a watched page or a feed said at one time."""
PARTIAL_MAIL_KIND = "partial"
"""The kind of a truncated mail. The complete mail replaces it."""
# Kinds that record something that happened. They stay when their source drops them, as a browser drops old visits.
HISTORY_KINDS = ("message", PARTIAL_MAIL_KIND, "quoted", "visit")
# Kinds whose document is a whole file, or a row of one.
FileKind = Literal["text", "html", "pdf", "docx", "pptx", "odt", "rtf", "epub", "picture", "row"]
FILE_KINDS = get_args(FileKind)
# Starts the location of an uploaded file, which has a name but no path.
UPLOAD_PREFIX = "upload:"

# Leaves out months that are also people's names.
_MONTHS = "january|february|march|july|september|october|november|december|feb|mar|apr|jul|aug|sep|oct|nov|dec|q[1-4]"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_LONE_SURROGATES = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Passage:
    """A part of a document's text: a paragraph as it was read, or a chunk before it is stored."""

    text: str
    heading: str | None = None
    page: int | None = None


@dataclass(frozen=True, slots=True)
class Document:
    content: bytes
    """A digest of everything that identifies the document. With the scope, it gives the global id."""
    kind: str
    passages: Iterable[Passage]
    time: datetime
    dated: bool = False
    """Whether the source states `time`. If not, chunks that survive an edit keep their earlier time."""
    key: str | None = None
    """Identifies the document within its source, even after an edit."""
    title: str | None = None
    url: str | None = None
    author: str | None = None
    app: str | None = None
    thread: str | None = None
    ref: str | None = None
    folder: str | None = None
    """The folder it was written in. It goes into that folder's project scope, unless the caller is confined."""
    own_words: str | None = None
    """The author's own words, without quotations or attachments. Facts are extracted only from these."""
    revision: int | None = None
    """The revision of its thread, such as a calendar series. The highest replaces the others, from any source."""
    name: str | None = None
    """The file name, if equal text in another file is another document (such as two people's allergy lists)."""
    gid: bytes | None = None
    """The global id of the stored document that this is, when the content alone does not determine it."""
    alias: bytes | None = None
    """The `content` that this message has if a hook gave it before its transcript was read."""


@dataclass(frozen=True)
class SourceVersion:
    """One version of a source (a file, upload or URL) that is being imported."""

    location: str
    version: bytes
    scope: str | None = None
    """The scope to import into, if not the caller's."""
    modified_time: int | None = None
    """The file's modification time."""
    moved_from: str | None = None


# Records that are passed in directly have no location to be read from again, so nothing ever replaces them.
DIRECT_INPUT = SourceVersion("", b"")


def remove_heading_levels(label: str | None, should_remove: Callable[[str], bool]) -> str | None:
    """Return a title or heading such as "A › B" without the levels for which `should_remove` is true."""
    if not label:
        return None
    return " › ".join(filterfalse(should_remove, label.split(" › "))) or None


def strip_copy_suffix(name: str) -> str:
    """Remove the " (1)" or " copy" that a browser or file manager adds to a name that is taken."""
    return re.sub(r"(?i)(?: ?\(\d{1,3}\)|[ _-]+copy(?: \d+)?)+$", "", name)


def undated_file_name(name: str) -> str:
    """Return a file name without dates or a copy suffix: "statement" for "Statement 2026-03 (1)"."""
    dates = rf"(?<!\d)20[0-3]\d(?:[-_. ]?\d\d){{0,5}}|(?<![a-z])(?:{_MONTHS})(?![a-z])"
    return " ".join(re.findall(r"[^\W_]+", re.sub(dates, " ", strip_copy_suffix(name).casefold())))


def event_occurrence_thread(series: str, key: str) -> str:
    """Return the thread of one day of a calendar series. An invitation to that day is revised separately."""
    return f"{series}/{key.partition(' ')[0]}"


def event_series_thread(thread: str) -> str:
    return thread.partition("/")[0]


def editable_message_id(kind: str, app: str | None, ref: str | None) -> str | None:
    """Return the id that all versions of a message share, or `None` if it cannot be edited."""
    has_edits = app in APPS_WITH_EDITS or (app != MAIL_APP and EDITED_MARK in (ref or ""))
    return ref.partition(" ")[0] if ref and kind == "message" and has_edits else None


def digest(*parts: bytes | str | int | None) -> bytes:
    """Return a 128-bit hash of `parts`. Global ids are made with this function, so it must never change."""
    hashed = hashlib.sha256()
    for part in parts:
        data = b"" if part is None else part if isinstance(part, bytes) else str(part).encode()
        hashed.update(len(data).to_bytes(8, "big") + data)
    return hashed.digest()[:16]


def sanitize_text(text: str) -> str:
    """Make text safe to store and print: turn control characters into spaces, and normalise line endings."""
    text = _COLOUR_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _LONE_SURROGATES.sub("\ufffd", _CONTROLS.sub(" ", text))
