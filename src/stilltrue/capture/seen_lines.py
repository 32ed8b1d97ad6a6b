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
_GROWS = 60 * MICROS_PER_SECOND
# A line that was there for one frame only, and then grew, was being typed.
_TYPED = 7 * MICROS_PER_SECOND
# A shorter line may be a cell of a table, which says something new in another row.
_CELL = 20
_MAX_SEEN_LINES, _JITTER = 20_000, 8
_KEPT_OUT = 0


class NewLine(NamedTuple):
    line: OcrLine
    joint: str
    after: str
    """The key of the line before it."""
    replaces: str = ""


@dataclass
class ClassifiedLines:
    new: list[NewLine] = field(default_factory=list)
    kept_out: list[Rect] = field(default_factory=list)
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
    fresh: list[OcrLine] = field(default_factory=list)


def line_key(line: OcrLine) -> str:
    """Without the spaces, in which OCR wavers, and without a caret."""
    return "".join(word.text for word in line).strip("|")


class SeenLineTracker:
    """Only the thread that reads frames uses it."""

    def __init__(self) -> None:
        self._known: dict[str, _SeenLine] = {}
        self._growing: _OpenChunk | None = None
        self._last = self._day = 0
        self.tombstones: int | None = None
        """The count of erasures that it has been checked against."""

    def chunk_numbers(self) -> set[int]:
        return {known.chunk for known in self._known.values()} - {_KEPT_OUT}

    def block_erased_chunks(self, existing: set[int]) -> None:
        """What was erased stays out, for as long as it keeps being shown."""
        self._growing = None
        for known in self._known.values():
            known.chunk *= known.chunk in existing

    def is_blocked(self, row: TextRow) -> bool:
        found = (self._known.get(key) for key in map(line_key, row.lines) if len(key) >= _CELL)
        return any(known and known.chunk == _KEPT_OUT for known in found)

    def classify_lines(
        self,
        rows: list[TextRow],
        time: int,
        day: int,
        keeps_out: Callable[[int, OcrLine, bool], bool],
        is_cut: Callable[[Rect], bool],
    ) -> ClassifiedLines:
        """`keeps_out` is given a line's row, the line, and whether it is new."""
        self._forget_old(time, day)
        result, before, seen = ClassifiedLines(), "", {}
        for index, row in enumerate(rows):
            found = [
                self._known.get(line_key(one)) or (self._whole(one) if is_cut(line_box(one)) else None)
                for one in row.lines
            ]
            joint = row.joint
            for line, known in zip(row.lines, found, strict=True):
                key, box = line_key(line), line_box(line)
                if (known and known.chunk == _KEPT_OUT) or keeps_out(index, line, known is None):
                    result.kept_out.append(box)
                    seen[key] = _SeenLine(_KEPT_OUT, time, time, box)
                elif known and (len(key) >= _CELL or known.box == box or all(found)):
                    result.chunks.add(known.chunk)
                    seen[key] = _SeenLine(known.chunk, known.first, time, box)
                elif key:
                    result.new.append(NewLine(line, joint, before, self._grown_from(line, time)))
                    joint = " "
                before = key
        self._known |= seen
        self._last = time
        return result

    def write_new_lines(
        self, writer: ScreenDocumentWriter, document: int, heading: WindowLabel, new: Iterable[NewLine]
    ) -> dict[int, list[OcrLine]]:
        """Returns the new lines of each chunk."""
        time, touched = self._last, list[_OpenChunk]()
        growing = self._growing
        if growing and (growing.document != document or time - growing.started > _GROWS):
            growing = None
        for entry in new:
            key, text = line_key(entry.line), line_text(entry.line)
            size = estimate_tokens("".join(growing.texts)) if growing else 0
            if growing and entry.replaces in growing.keys:
                at = growing.keys.index(entry.replaces)
                old = growing.texts[at]
                growing.keys[at], growing.texts[at] = key, old[: len(old) - len(old.lstrip())] + text
            else:
                is_full = size + estimate_tokens(text) > MAX_CHUNK_TOKENS or (
                    size >= TARGET_CHUNK_TOKENS and entry.joint == "\n\n"
                )
                if growing is None or is_full:
                    growing = _OpenChunk(document, time)
                follows = entry.after in growing.keys
                at = len(growing.keys) - (growing.keys[::-1].index(entry.after) if follows else 0)
                while at < len(growing.keys) and self._was_in_place_of(growing.keys[at], entry.line):
                    at += 1
                growing.keys.insert(at, key)
                growing.texts.insert(at, (entry.joint if follows else entry.joint.replace(" ", "\n")) + text)
            growing.fresh.append(entry.line)
            touched += [growing] * (not touched or touched[-1] is not growing)
        self._growing, written = growing, {}
        for one in touched:
            if one.chunk:
                writer.extend_chunk(one.chunk, heading, "".join(one.texts).strip())
            else:
                one.chunk = writer.add_chunk(document, heading, "".join(one.texts).strip(), time)
            written[one.chunk], one.fresh = one.fresh, []
            self._known |= {
                line_key(line): _SeenLine(one.chunk, time, time, line_box(line)) for line in written[one.chunk]
            }
        return written

    def _forget_old(self, time: int, day: int) -> None:
        """On a new day all of it is seen anew, so that a question about that day finds it."""
        self._known = {
            key: known
            for key, known in list(self._known.items())[-_MAX_SEEN_LINES:]
            if (known.seen == self._last or time - known.seen < REVISIT_TIMEOUT_MICROS)
            and (day == self._day or known.chunk == _KEPT_OUT)
        }
        self._day = day

    def _was_in_place_of(self, key: str, line: OcrLine) -> bool:
        """An edited line follows its old version."""
        old = self._known.get(key)
        return bool(
            old and old.seen != self._last and max(map(abs, map(sub, old.box[:2], line_box(line)[:2]))) <= _JITTER
        )

    def _whole(self, line: OcrLine) -> _SeenLine | None:
        """Another window covers a part of it."""
        inner = line_key(line)[2:-2] or line_key(line)
        return next((known for key, known in self._known.items() if inner in key), None)

    def _grown_from(self, line: OcrLine, time: int) -> str:
        key, box = line_key(line), line_box(line)
        for old in self._growing.keys if self._growing else ():
            known = self._known.get(old)
            if not known or known.seen != self._last or max(map(abs, map(sub, known.box[:2], box[:2]))) > _JITTER:
                continue
            if any(line_key(line[:count]) == old for count in range(len(line))):
                return old
            # A block caret is read as a letter or two.
            before, now = (re.sub(r"\W", "", one) for one in (old, key))
            if time - known.first < _TYPED and len(now) > len(before) and now.startswith(before[:-2] or before):
                return old
        return ""
