"""Read plain text and Markdown."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TextIO

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.messages import user_message
from stilltrue.sources.chunking import HeadingTracker, chunk_paragraphs, pack_paragraphs
from stilltrue.sources.encoded_data import remove_encoded_data
from stilltrue.sources.files.markdown import resolve_markup
from stilltrue.sources.files.note_properties import read_properties
from stilltrue.sources.inputs import MB, SourceInput

MAX_MB = 256
# Markup can span any number of lines, so a note is read whole. A larger file is streamed, and keeps its markup.
MAX_WHOLE_MB = 32
# A longer line or paragraph is taken in parts, so that memory does not depend on the file.
_PART_CHARACTERS = 65536
_HEAD_LINES = 100
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_CLOSING_HASHES = re.compile(r"(?<=\s)#{1,6}$")
_RULE = re.compile(r"([=\-~^*#_\"])\1{2,}\s*")
_FENCE = re.compile(r"\s*(```|~~~)")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")


def read_text(source: SourceInput) -> Iterator[Document]:
    return _read(source, remove_encoded_data)


def read_markdown(source: SourceInput) -> Iterator[Document]:
    return _read(source, lambda text: remove_encoded_data(resolve_markup(text)))


def _read(source: SourceInput, clean: Callable[[str], str]) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    file: TextIO = source.open_text()
    sample = file.read(8192)
    if len(_NOT_TEXT.findall(sample)) > 4 + len(sample) // 10:
        raise UnreadableInputError(user_message("unknown_format"))
    file.seek(0)
    if source.size <= MAX_WHOLE_MB * MB and not source.is_verbatim:
        file = io.StringIO(clean(file.read()))
    lines = iter(lambda: file.readline(_PART_CHARACTERS), "")
    note = read_properties(source, head := list(islice(lines, _HEAD_LINES)))
    if source.is_verbatim:
        chunks = pack_paragraphs(split_paragraphs(chain(head, lines)))
        return source.single_document("text", chunks, _first_heading(head), note.time, note.day)
    chunks = chunk_paragraphs(split_paragraphs(chain(note.lines, lines)))
    passages = (replace(one, heading=" › ".join(filter(None, [*note.labels, one.heading])) or None) for one in chunks)
    return source.single_document("text", passages, note.title or _first_heading(note.lines), note.time, note.day)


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
