"""Get a page's lines from PDFium, in the order in which the file draws them, without struck-out text."""

import math
import re
from bisect import bisect, bisect_left
from collections.abc import Iterator
from ctypes import byref, c_double
from itertools import pairwise
from operator import attrgetter
from statistics import mode
from typing import Any

from pypdfium2 import raw

from stilltrue.sources.files.pdf.lines import Box, Line, Span, upright_box
from stilltrue.sources.files.pdf.right_to_left import restore_reading_order

# PDFium puts U+FFFE for a hyphen and the line break after it.
_LINE = re.compile(r"[^\r\ufffe]+\ufffe?")
_WORD = re.compile(r"[^ \t\n]+")
# Figures that may end in an exponent or a footnote's number. PDFium may put a line break before that.
_FIGURES = re.compile(r"(?<=[^\s\ufffe])(?:\r\n)?[-−]?\d++")
# In heights of the line: how far a superscript is raised, and the most that it measures.
_MIN_RISE, _MAX_SCRIPT_SIZE = 0.2, 0.9
_BLANK_TO_FILL = re.compile(r"_{2,}|[.…]{4,}")
# In line heights. A space is 0.25, or up to 0.6 in a typewriter's font. A gutter between columns is wider.
_WIDE_GAP = 0.62
_FLUSH = 0.4
_NO_GAP = 0.08
_DIRECTION_SAMPLES = 15
# For one span.
_MAX_STRIKES = 50
_MIDDLE = attrgetter("middle")

_Range = tuple[int, int]


def _follows(before: Box, after: Box) -> bool:
    return abs(after.left - before.right) < _WIDE_GAP * before.height and before.is_level_with(after)


def _join(line: Line, spans: list[Span]) -> Line:
    before, after = line.spans[-1], spans[0]
    box = max(before, after, key=lambda span: span.box.width).box._replace(left=before.box.left, right=after.box.right)
    touches = after.box.left - before.box.right < _NO_GAP * box.height
    space = "" if after.text[0] == "^" or (touches and after.text[0] in ".,;:)?!") else " "
    return Line([*line.spans[:-1], Span(before.text + space + after.text, box, before.is_unmapped), *spans[1:]])


def _is_raised(base: Box, script: Box) -> bool:
    is_above = base.top < script.bottom < base.bottom - _MIN_RISE * base.height
    return is_above and script.height < _MAX_SCRIPT_SIZE * base.height


class PageText:
    def __init__(self, page: Any) -> None:
        self._rect = raw.FS_RECTF()
        self._load(page)
        self.turns = self._count_turns(page.get_rotation() // 90)
        if self.turns != page.get_rotation() // 90:  # PDFium orders the text as it is shown.
            page.set_rotation(90 * self.turns)
            self._load(page)
        self.box = upright_box(*page.get_bbox(), self.turns)  # type: ignore[call-arg]
        self.text: str = restore_reading_order(self.text, self._box)
        self._superscripts = list(self._find_superscripts())

    def read_lines(self, strikes: list[Box], *, is_form: bool) -> list[Line]:
        text = _BLANK_TO_FILL.sub(lambda blank: " " * len(blank[0]), self.text) if is_form else self.text
        strikes = sorted(strikes, key=_MIDDLE)
        lines: list[Line] = []
        for found in _LINE.finditer(text):
            spans = (self._span(text, words, strikes) for words in self._split_at_gaps(text, *found.span()))
            if shown := [span for span in spans if span]:
                # PDFium starts a new line at a superscript.
                is_same = lines and _follows(lines[-1].spans[-1].box, shown[0].box)
                lines.append(_join(lines.pop(), shown) if is_same else Line(shown))
        return lines

    def text_in(self, box: Box) -> str:
        inner = box._replace(top=box.top + box.height / 4, bottom=box.bottom - box.height / 4)
        turned_back = upright_box(inner.left, -inner.bottom, inner.right, -inner.top, -self.turns % 4)
        left, top, right, bottom = turned_back
        return str(self._text_page.get_text_bounded(left + 1, -bottom, right - 1, -top))

    def _load(self, page: Any) -> None:
        self._text_page = page.get_textpage()  # It is closed with the page.
        self._handle, self.text = self._text_page.raw, self._read_characters()

    def _read_characters(self) -> str:
        """Return a string whose indexes are PDFium's."""
        count, text = self._text_page.count_chars(), str(self._text_page.get_text_range())
        if len(text) == count:
            return text
        codes = (raw.FPDFText_GetUnicode(self._text_page, index) for index in range(count))
        return "".join(
            "\ufffe" if raw.FPDFText_IsHyphen(self._text_page, index) else chr(code if code < 0x110000 else 0)
            for index, code in enumerate(codes)
        )

    def _count_turns(self, default: int) -> int:
        matrix, turns = raw.FS_MATRIX(), []
        for index in range(0, len(self.text), len(self.text) // _DIRECTION_SAMPLES + 1):
            if not self.text[index].isspace() and raw.FPDFText_GetMatrix(self._handle, index, matrix):
                turns.append(round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4)
        return mode(turns or [default])

    def _find_superscripts(self) -> Iterator[int]:
        """Yield the index at which each raised number starts, so that ten cubed is not read as 103."""
        for found in _FIGURES.finditer(self.text):
            base = self._box(found.start() - 1)
            if _is_raised(base, self._box(found.end() - 1)):
                shown = [index for index in range(found.start() - 1, found.end()) if not self.text[index].isspace()]
                before, start = next(pair for pair in pairwise(shown) if _is_raised(base, self._box(pair[1])))
                if _follows(self._box(before), self._box(start)):
                    yield start

    def _box(self, index: int) -> Box:
        """Return a character's box, which is as high as its font."""
        raw.FPDFText_GetLooseCharBox(self._handle, index, rect := self._rect)
        return upright_box(rect.left, rect.bottom, rect.right, rect.top, self.turns)

    def _split_at_gaps(self, text: str, start: int, end: int) -> Iterator[list[_Range]]:
        """Yield runs of words. This is the one loop over every word, so it makes no `Box`."""
        get_box, handle, first, last = raw.FPDFText_GetLooseCharBox, self._handle, self._rect, raw.FS_RECTF()
        words: list[_Range] = []
        for word in _WORD.finditer(text, start, end):
            if words:
                get_box(handle, words[-1][1] - 1, last)
                get_box(handle, word.start(), first)
                if self.turns % 2:
                    gap, height = max(first.bottom - last.top, last.bottom - first.top), first.right - first.left
                else:
                    gap, height = max(first.left - last.right, last.left - first.right), first.top - first.bottom
                if gap > _WIDE_GAP * height:
                    yield words
                    words = []
            words.append(word.span())
        if words:
            yield words

    def _span(self, text: str, words: list[_Range], strikes: list[Box]) -> Span | None:
        # The middle word's height, since the first may be a bullet or a footnote's mark.
        start, middle, end = words[0][0], words[len(words) // 2][0], words[-1][1]
        first, usual, last = self._box(start), self._box(middle), self._box(end - 1)
        box = Box(min(first.left, last.left), usual.top, max(first.right, last.right), usual.bottom)
        if box.horizontal_gap(self.box) > 0 or box.vertical_gap(self.box) > 0:  # It was cropped off.
            return None
        low, high = (bisect(strikes, box.middle + side * box.height / 3, key=_MIDDLE) for side in (-1, 1))
        crossing = [strike for strike in strikes[low:high] if strike.horizontal_gap(box) < 0]
        raised = set(self._superscripts[bisect_left(self._superscripts, start) : bisect_left(self._superscripts, end)])
        if crossing or raised:
            boxes = {index: self._box(index) for word in words for index in range(*word)}
            struck = {index for strike in crossing[:_MAX_STRIKES] for index in self._struck_by(strike, boxes)}
            shown = ("^" * (index in raised) + text[index] for index in range(start, end) if index not in struck)
            text = " ".join("".join(shown).split())
        else:
            text = text[start:end]
        if not text.isascii():  # PDFium counts a character beyond the first 65,536 as two.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Span(text, box, raw.FPDFText_HasUnicodeMapError(self._handle, middle) == 1) if text else None

    def _struck_by(self, strike: Box, characters: dict[int, Box]) -> list[int]:
        """A strike crosses the letters, unlike an underline, and ends with them, unlike a chart's or a table's rule."""
        under = {
            index: box for index, box in characters.items() if strike.left < box.left + box.width / 2 < strike.right
        }
        if not under:
            return []
        # A strike may run on to the next cell or past a wide space, so one flush end is enough.
        spare = (
            min(box.left for box in under.values()) - strike.left,
            strike.right - max(box.right for box in under.values()),
        )
        is_flush = min(spare) < _FLUSH * next(iter(under.values())).height
        inks = [self._ink(index) for index in under if self.text[index].isalnum()]
        crossed = sum(ink.top < strike.middle < ink.bottom - ink.height / 4 for ink in inks)
        return list(under) if is_flush and crossed > 0.6 * len(inks) else []

    def _ink(self, index: int) -> Box:
        left, right, bottom, top = sides = [c_double() for _ in range(4)]
        raw.FPDFText_GetCharBox(self._handle, index, *map(byref, sides))
        return upright_box(left.value, bottom.value, right.value, top.value, self.turns)
