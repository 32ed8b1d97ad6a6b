"""Read plain text and Markdown, line by line."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice

from stilltrue.clock import parse_time
from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError, UsageError
from stilltrue.messages import user_message
from stilltrue.sources.chunking import HeadingTracker, chunk_paragraphs
from stilltrue.sources.inputs import SourceInput

MAX_MB = 256
# A longer line or paragraph is taken in parts, so that memory does not depend on the file.
_PART_CHARACTERS = 65536
_HEAD_LINES = 100
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_CLOSING_HASHES = re.compile(r"(?<=\s)#{1,6}$")
_RULE = re.compile(r"([=\-~^*#_\"])\1{2,}\s*")
_FENCE = re.compile(r"\s*(```|~~~)")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")
_FRONT_FIELD = re.compile(
    r"(?:(title|date)|(?:date[ _-]?)?(created)(?:[ _-]?(?:at|on|date|time))?|(creation)[ _-]?date)\s*[:=](.*)",
    re.IGNORECASE,
)


def read_text(source: SourceInput) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    file = source.open_text()
    lines = iter(lambda: file.readline(_PART_CHARACTERS), "")
    head = list(islice(lines, _HEAD_LINES))
    sample = "".join(head)[:8192]
    if len(_NOT_TEXT.findall(sample)) > 4 + len(sample) // 10:
        raise UnreadableInputError(user_message("unknown_format"))
    front, head = _front_matter(head)
    title = front.pop("title", None) or _first_heading(head)
    time = _stated_time(source, front.get("date") or front.get("created"))
    return source.single_document("text", chunk_paragraphs(split_paragraphs(chain(head, lines))), title, time)


def split_paragraphs(lines: Iterable[str]) -> Iterator[Passage]:
    """Split lines into paragraphs under `#` and underlined headings, keeping fenced code together."""
    outline = HeadingTracker()
    underlines = {"=": 1}
    pending: list[str] = []
    size, fence = 0, None
    for line in lines:
        marker = _FENCE.match(line)
        heading, ends = None, False
        if fence:
            fence = None if marker and marker[1] == fence else fence
        elif match := _HASH_HEADING.match(line):
            heading = len(match[1]), _CLOSING_HASHES.sub("", match[2].rstrip())
        elif _RULE.fullmatch(line) and len(pending) == 1 and len(pending[0]) <= 120 and _is_underline(line, pending[0]):
            heading = underlines.setdefault(line[0], len(underlines) + 1), pending.pop()
        elif marker and line.count(marker[1][0]) < 6:
            fence = marker[1]
        else:
            ends = line.isspace() or bool(_RULE.fullmatch(line))
        if not (heading or ends):
            pending.append(line)
            size += len(line)
        if pending and (heading or ends or size > _PART_CHARACTERS):
            yield outline.paragraph("".join(pending))
            pending, size = [], 0
        if heading:
            yield outline.add_heading(*heading)
    yield outline.paragraph("".join(pending))


def _is_underline(rule: str, line: str) -> bool:
    """Under "=" and "-" any length will do. Other marks, which may open a fence, must span the line."""
    return rule[0] in "=-" or len(rule.rstrip()) >= len(line.rstrip())


def _first_heading(head: list[str]) -> str | None:
    first = next((paragraph for paragraph in split_paragraphs(head) if paragraph.text.strip()), None)
    return first.heading if first else None


def _front_matter(head: list[str]) -> tuple[dict[str, str], list[str]]:
    """Take the title and date from a YAML or TOML block at the top. Its other lines, such as tags, stay as text."""
    marks = [n for n, line in enumerate(head) if line.rstrip() in ("---", "+++")]
    if len(marks) < 2 or marks[0] != 0:
        return {}, head
    fields, others = {}, []
    for line in head[1 : marks[1]]:
        if match := _FRONT_FIELD.match(line):
            # In Obsidian a date is often a link to that day's note.
            name, value = (match[1] or "created").lower(), match[4].strip().strip("\"'")
            fields[name] = value if name == "title" else value.strip("[]")
        else:
            others.append(line)
    return fields, [*others, "\n", *head[marks[1] + 1 :]]


def _stated_time(source: SourceInput, written: str | None) -> datetime | None:
    # A note template holds a placeholder such as {{date}}, which is no mistake.
    if not written or not any(character.isdigit() for character in written):
        return None
    try:
        return parse_time(written.partition(" #")[0], source.zone, source.date_order)
    except UsageError as error:
        source.note(f"The date in its front matter was not used. {error}")
        return None
