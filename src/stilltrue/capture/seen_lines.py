"""Track the lines that a window has shown lately, so that text which merely scrolled is not stored again."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from stilltrue.models.ocr import OcrLine
from stilltrue.sources.chunking import MAX_CHUNK_TOKENS, TARGET_CHUNK_TOKENS, estimate_tokens
from stilltrue.sources.pictures.layout import TextRow, line_box, line_text
from stilltrue.sources.pictures.line_detection import Rect
from stilltrue.store.screen.screen_documents import ScreenDocumentWriter, WindowLabel

MICROS_PER_SECOND = 10**6
REVISIT_TIMEOUT_MICROS = 600 * MICROS_PER_SECOND
"""A line or window that returns after longer than this counts as new."""
# A chunk takes new lines for this long, so that its time is near that of each of its lines.
_CHUNK_OPEN_MICROS = 60 * MICROS_PER_SECOND
# A line that was there for one frame only, and then grew, was being typed.
_TYPING_MICROS = 7 * MICROS_PER_SECOND
# A shorter line may be a cell of a table, which says something new in another row.
_MIN_UNIQUE_CHARS = 20
_MAX_SEEN_LINES, _JITTER_PIXELS = 20_000, 8
_BLOCKED = 0
"""The chunk number of a line that must not be stored."""


class NewLine(NamedTuple):
    line: OcrLine
    joint: str
    """The white space that goes before the line."""
    after: str
    """The key of the line before it."""
    replaces: str = ""
    """The key of the partly typed line that this one completes."""


@dataclass
class ClassifiedLines:
    new: list[NewLine] = field(default_factory=list)
    blocked: list[Rect] = field(default_factory=list)
    chunks: set[int] = field(default_factory=set)
    """The chunks that already hold the lines which are neither new nor blocked."""


@dataclass
class _SeenLine:
    chunk: int
    first: int
    seen: int
    box: Rect


@dataclass
class _OpenChunk:
    document: int
    started: int
    number: int = 0
    keys: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """Each line's text, with the white space that goes before it."""
    new_lines: list[OcrLine] = field(default_factory=list)

    def has_room_for(self, entry: NewLine) -> bool:
        size = estimate_tokens("".join(self.texts))
        is_good_end = size >= TARGET_CHUNK_TOKENS and entry.joint == "\n\n"
        return not is_good_end and size + estimate_tokens(line_text(entry.line)) <= MAX_CHUNK_TOKENS

    def replace_line(self, entry: NewLine) -> None:
        index = self.keys.index(entry.replaces)
        joint = self.texts[index].removesuffix(self.texts[index].lstrip())
        self.keys[index], self.texts[index] = line_key(entry.line), joint + line_text(entry.line)


def line_key(line: OcrLine) -> str:
    """Return the line's text without spaces, which OCR reads inconsistently, and without a caret."""
    return "".join(word.text for word in line).strip("|")


class SeenLineTracker:
    """The recent lines of one window. Only the thread that reads frames uses it."""

    def __init__(self) -> None:
        self._lines: dict[str, _SeenLine] = {}
        self._open_chunk: _OpenChunk | None = None
        self._last_time = self._day = 0
        self.erasure_count: int | None = None
        """The erasure count at the last call of `block_erased_chunks`."""

    def chunk_numbers(self) -> set[int]:
        return {known.chunk for known in self._lines.values()} - {_BLOCKED}

    def block_erased_chunks(self, existing: set[int]) -> None:
        """Block the lines of erased chunks, for as long as they keep being shown."""
        self._open_chunk = None
        for known in self._lines.values():
            if known.chunk not in existing:
                known.chunk = _BLOCKED

    def is_blocked(self, row: TextRow) -> bool:
        found = (self._lines.get(key) for key in map(line_key, row.lines) if len(key) >= _MIN_UNIQUE_CHARS)
        return any(known and known.chunk == _BLOCKED for known in found)

    def classify_lines(
        self,
        rows: list[TextRow],
        time: int,
        day: int,
        should_block: Callable[[int, OcrLine, bool], bool],
        is_covered: Callable[[Rect], bool],
    ) -> ClassifiedLines:
        """Classify lines as new, blocked or stored. `should_block` gets a row index, a line and whether it is new."""
        self._forget_old(time, day)
        result, before, seen = ClassifiedLines(), "", {}
        for index, row in enumerate(rows):
            found = [self._find_line(line, is_covered) for line in row.lines]
            joint = row.separator
            for line, known in zip(row.lines, found, strict=True):
                key, box = line_key(line), line_box(line)
                if (known and known.chunk == _BLOCKED) or should_block(index, line, known is None):
                    result.blocked.append(box)
                    seen[key] = _SeenLine(_BLOCKED, time, time, box)
                elif known and (len(key) >= _MIN_UNIQUE_CHARS or known.box == box or all(found)):
                    result.chunks.add(known.chunk)
                    seen[key] = _SeenLine(known.chunk, known.first, time, box)
                elif key:
                    result.new.append(NewLine(line, joint, before, self._grown_from(line, time)))
                    joint = " "
                before = key
        self._lines |= seen
        self._last_time = time
        return result

    def write_new_lines(
        self, writer: ScreenDocumentWriter, document: int, label: WindowLabel, new: Iterable[NewLine]
    ) -> dict[int, list[OcrLine]]:
        """Add the lines to the open chunk, or to new chunks. Return the lines that each chunk received."""
        time, touched = self._last_time, list[_OpenChunk]()
        chunk = self._open_chunk
        if chunk and (chunk.document != document or time - chunk.started > _CHUNK_OPEN_MICROS):
            chunk = None
        for entry in new:
            if chunk and entry.replaces in chunk.keys:
                chunk.replace_line(entry)
            else:
                if chunk is None or not chunk.has_room_for(entry):
                    chunk = _OpenChunk(document, time)
                self._insert_line(chunk, entry)
            chunk.new_lines.append(entry.line)
            if not touched or touched[-1] is not chunk:
                touched.append(chunk)
        self._open_chunk, written = chunk, {}
        for chunk in touched:
            text = "".join(chunk.texts).strip()
            if chunk.number:
                writer.extend_chunk(chunk.number, label, text)
            else:
                chunk.number = writer.add_chunk(document, label, text, time)
            self._lines |= {
                line_key(line): _SeenLine(chunk.number, time, time, line_box(line)) for line in chunk.new_lines
            }
            written[chunk.number], chunk.new_lines = chunk.new_lines, []
        return written

    def _insert_line(self, chunk: _OpenChunk, entry: NewLine) -> None:
        """Insert a line after the line above it on the screen, and after its own earlier versions."""
        follows = entry.after in chunk.keys
        index = len(chunk.keys) - (chunk.keys[::-1].index(entry.after) if follows else 0)
        while index < len(chunk.keys) and self._was_in_place_of(chunk.keys[index], entry.line):
            index += 1
        chunk.keys.insert(index, line_key(entry.line))
        chunk.texts.insert(index, (entry.joint if follows else entry.joint.replace(" ", "\n")) + line_text(entry.line))

    def _forget_old(self, time: int, day: int) -> None:
        """Forget lines that are long gone. On a new day all are new, so that a question about that day finds them."""
        self._lines = {
            key: known
            for key, known in list(self._lines.items())[-_MAX_SEEN_LINES:]
            if (known.seen == self._last_time or time - known.seen < REVISIT_TIMEOUT_MICROS)
            and (day == self._day or known.chunk == _BLOCKED)
        }
        self._day = day

    def _was_in_place_of(self, key: str, line: OcrLine) -> bool:
        old = self._lines.get(key)
        return bool(old and old.seen != self._last_time and _starts_at_same_point(old.box, line_box(line)))

    def _find_line(self, line: OcrLine, is_covered: Callable[[Rect], bool]) -> _SeenLine | None:
        """Find a line that was seen before. If another window covers part of it, match the part that is left."""
        if (known := self._lines.get(line_key(line))) or not is_covered(line_box(line)):
            return known
        inner = line_key(line)[2:-2] or line_key(line)
        return next((known for key, known in self._lines.items() if inner in key), None)

    def _grown_from(self, line: OcrLine, time: int) -> str:
        """Return the key of the line in the open chunk that was typed on to make this line, or ""."""
        key, box = line_key(line), line_box(line)
        for old in self._open_chunk.keys if self._open_chunk else ():
            known = self._lines.get(old)
            if not known or known.seen != self._last_time or not _starts_at_same_point(known.box, box):
                continue
            if any(line_key(line[:count]) == old for count in range(len(line))):
                return old
            # A block caret is read as a letter or two.
            before, now = (re.sub(r"\W", "", text) for text in (old, key))
            if time - known.first < _TYPING_MICROS and len(now) > len(before) and now.startswith(before[:-2] or before):
                return old
        return ""


def _starts_at_same_point(first: Rect, second: Rect) -> bool:
    return max(abs(first.left - second.left), abs(first.top - second.top)) <= _JITTER_PIXELS
