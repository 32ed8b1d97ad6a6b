"""What one window has shown lately. Only new lines are stored, so text that merely scrolled is not stored again."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import sub
from typing import NamedTuple

from stilltrue.models.ocr import OcrLine
from stilltrue.sources.chunking import MAX_CHUNK_TOKENS, TARGET_CHUNK_TOKENS, estimate_tokens
from stilltrue.sources.pictures.layout import TextRow, line_box, line_text
from stilltrue.sources.pictures.line_detection import Rect
from stilltrue.store.screen.screen_documents import ScreenDocumentWriter, WindowLabel

MICROS_PER_SECOND = 10**6
REVISIT_TIMEOUT_MICROS = 600 * MICROS_PER_SECOND
"""What comes back after longer than this is a new sight of it."""
# So that the time of a chunk is near that of each of its lines.
_CHUNK_OPEN_MICROS = 60 * MICROS_PER_SECOND
# A line that was there for one frame only, and then grew, was being typed.
_TYPING_MICROS = 7 * MICROS_PER_SECOND
# A shorter line may be a cell of a table, which says something new in another row.
_MIN_UNIQUE_CHARS = 20
_MAX_SEEN_LINES, _JITTER_PIXELS = 20_000, 8
_BLOCKED = 0


class NewLine(NamedTuple):
    line: OcrLine
    joint: str
    after: str
    """The key of the line before it."""
    replaces: str = ""


@dataclass
class ClassifiedLines:
    new: list[NewLine] = field(default_factory=list)
    blocked: list[Rect] = field(default_factory=list)
    chunks: set[int] = field(default_factory=set)
    """Those that hold the other lines."""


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
    chunk: int = 0
    keys: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """Each with its joint."""
    new_lines: list[OcrLine] = field(default_factory=list)


def line_key(line: OcrLine) -> str:
    """Without the spaces, in which OCR wavers, and without a caret."""
    return "".join(word.text for word in line).strip("|")


class SeenLineTracker:
    """Only the thread that reads frames uses it."""

    def __init__(self) -> None:
        self._lines: dict[str, _SeenLine] = {}
        self._open_chunk: _OpenChunk | None = None
        self._last_time = self._day = 0
        self.erasure_count: int | None = None
        """The count of erasures that it has been checked against."""

    def chunk_numbers(self) -> set[int]:
        return {known.chunk for known in self._lines.values()} - {_BLOCKED}

    def block_erased_chunks(self, existing: set[int]) -> None:
        """What was erased stays out, for as long as it keeps being shown."""
        self._open_chunk = None
        for known in self._lines.values():
            known.chunk *= known.chunk in existing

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
        """`keeps_out` is given a line's row, the line, and whether it is new."""
        self._forget_old(time, day)
        result, before, seen = ClassifiedLines(), "", {}
        for index, row in enumerate(rows):
            found = [
                self._lines.get(line_key(line))
                or (self._find_containing_line(line) if is_covered(line_box(line)) else None)
                for line in row.lines
            ]
            joint = row.joint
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
        """Returns the new lines of each chunk."""
        time, touched = self._last_time, list[_OpenChunk]()
        chunk = self._open_chunk
        if chunk and (chunk.document != document or time - chunk.started > _CHUNK_OPEN_MICROS):
            chunk = None
        for entry in new:
            key, text = line_key(entry.line), line_text(entry.line)
            size = estimate_tokens("".join(chunk.texts)) if chunk else 0
            if chunk and entry.replaces in chunk.keys:
                at = chunk.keys.index(entry.replaces)
                old = chunk.texts[at]
                chunk.keys[at], chunk.texts[at] = key, old[: len(old) - len(old.lstrip())] + text
            else:
                is_full = size + estimate_tokens(text) > MAX_CHUNK_TOKENS or (
                    size >= TARGET_CHUNK_TOKENS and entry.joint == "\n\n"
                )
                if chunk is None or is_full:
                    chunk = _OpenChunk(document, time)
                follows = entry.after in chunk.keys
                at = len(chunk.keys) - (chunk.keys[::-1].index(entry.after) if follows else 0)
                while at < len(chunk.keys) and self._was_in_place_of(chunk.keys[at], entry.line):
                    at += 1
                chunk.keys.insert(at, key)
                chunk.texts.insert(at, (entry.joint if follows else entry.joint.replace(" ", "\n")) + text)
            chunk.new_lines.append(entry.line)
            touched += [chunk] * (not touched or touched[-1] is not chunk)
        self._open_chunk, written = chunk, {}
        for one in touched:
            if one.chunk:
                writer.extend_chunk(one.chunk, label, "".join(one.texts).strip())
            else:
                one.chunk = writer.add_chunk(document, label, "".join(one.texts).strip(), time)
            written[one.chunk], one.new_lines = one.new_lines, []
            self._lines |= {
                line_key(line): _SeenLine(one.chunk, time, time, line_box(line)) for line in written[one.chunk]
            }
        return written

    def _forget_old(self, time: int, day: int) -> None:
        """On a new day all of it is seen anew, so that a question about that day finds it."""
        self._lines = {
            key: known
            for key, known in list(self._lines.items())[-_MAX_SEEN_LINES:]
            if (known.seen == self._last_time or time - known.seen < REVISIT_TIMEOUT_MICROS)
            and (day == self._day or known.chunk == _BLOCKED)
        }
        self._day = day

    def _was_in_place_of(self, key: str, line: OcrLine) -> bool:
        """An edited line follows its old version."""
        old = self._lines.get(key)
        return bool(
            old
            and old.seen != self._last_time
            and max(map(abs, map(sub, old.box[:2], line_box(line)[:2]))) <= _JITTER_PIXELS
        )

    def _find_containing_line(self, line: OcrLine) -> _SeenLine | None:
        """Another window covers a part of it."""
        inner = line_key(line)[2:-2] or line_key(line)
        return next((known for key, known in self._lines.items() if inner in key), None)

    def _grown_from(self, line: OcrLine, time: int) -> str:
        key, box = line_key(line), line_box(line)
        for old in self._open_chunk.keys if self._open_chunk else ():
            known = self._lines.get(old)
            if (
                not known
                or known.seen != self._last_time
                or max(map(abs, map(sub, known.box[:2], box[:2]))) > _JITTER_PIXELS
            ):
                continue
            if any(line_key(line[:count]) == old for count in range(len(line))):
                return old
            # A block caret is read as a letter or two.
            before, now = (re.sub(r"\W", "", text) for text in (old, key))
            if time - known.first < _TYPING_MICROS and len(now) > len(before) and now.startswith(before[:-2] or before):
                return old
        return ""
