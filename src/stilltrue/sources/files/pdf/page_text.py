"""Get a page's lines from PDFium, in the order in which the file draws them, without struck-out text."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from ctypes import byref, c_double
from statistics import mode
from typing import Any

from pypdfium2 import raw

from stilltrue.sources.files.pdf.lines import Box, Line, Span, upright_box

# PDFium puts U+FFFE for a hyphen and the line break after it.
_LINE = re.compile(r"(?:[^\r\ufffe]|\r(?!\n))++\ufffe?")
_WORD = re.compile(r"[^ \t\n]+")
_BLANK_TO_FILL = re.compile(r"_{2,}|[.…]{4,}")
# Stands for a struck-out character, so that the words around it keep their places. It is no character itself.
_STRUCK = "\uffff"
# In line heights. A space is about 0.25, and the narrowest gutter between columns 0.85.
_WIDE_GAP = 0.75
_DIRECTION_SAMPLES = 15


class PageText:
    def __init__(self, page: Any) -> None:
        self._text_page = page.get_textpage()  # It is closed with the page.
        self._handle, self._rect = self._text_page.raw, raw.FS_RECTF()
        self.text = self._read_characters()
        self.turns = self._count_turns(page.get_rotation() // 90)
        self.box = upright_box(*page.get_bbox(), self.turns)  # type: ignore[call-arg]

    def read_lines(self, strikes: list[Box], *, is_form: bool) -> list[Line]:
        text = self._without_struck(strikes) if strikes else self.text
        if is_form:
            text = _BLANK_TO_FILL.sub(lambda blank: " " * len(blank[0]), text)
        lines = ([span for span in self._spans(text, *line.span()) if span.text] for line in _LINE.finditer(text))
        return [Line(spans) for spans in lines if spans]

    def text_in(self, box: Box) -> str:
        inner = box._replace(top=box.top + box.height / 4, bottom=box.bottom - box.height / 4)
        turned_back = upright_box(inner.left, -inner.bottom, inner.right, -inner.top, -self.turns % 4)
        left, top, right, bottom = turned_back
        return str(self._text_page.get_text_bounded(left + 1, -bottom, right - 1, -top))

    def _read_characters(self) -> str:
        """Return a string whose indexes are PDFium's."""
        count, text = self._text_page.count_chars(), str(self._text_page.get_text_range())
        if len(text) == count:
            return text
        codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
        return "".join(
            "\ufffe" if raw.FPDFText_IsHyphen(self._handle, index) else chr(code if code < 0x110000 else 0)
            for index, code in enumerate(codes)
        )

    def _count_turns(self, default: int) -> int:
        matrix, turns = raw.FS_MATRIX(), []
        for index in range(0, len(self.text), len(self.text) // _DIRECTION_SAMPLES + 1):
            if not self.text[index].isspace() and raw.FPDFText_GetMatrix(self._handle, index, matrix):
                turns.append(round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4)
        return mode(turns or [default])

    def _box(self, first: int, last: int) -> Box:
        """Return the box of the characters from `first` to `last`, as high as the first one's font."""
        rect = self._rect
        raw.FPDFText_GetLooseCharBox(self._handle, first, rect)
        left, bottom, right, top = rect.left, rect.bottom, rect.right, rect.top
        raw.FPDFText_GetLooseCharBox(self._handle, last, rect)
        if self.turns % 2:
            return upright_box(left, min(bottom, rect.bottom), right, max(top, rect.top), self.turns)
        return upright_box(min(left, rect.left), bottom, max(right, rect.right), top, self.turns)

    def _spans(self, text: str, start: int, end: int) -> Iterator[Span]:
        words: list[tuple[int, int, Box]] = []
        for word in _WORD.finditer(text, start, end):
            first, after = word.span()
            box = self._box(first, after - 1)
            if words and box.horizontal_gap(words[-1][2]) > _WIDE_GAP * box.height:
                yield self._span(text, words)
                words = []
            words.append((first, after, box))
        if words:
            yield self._span(text, words)

    def _span(self, text: str, words: list[tuple[int, int, Box]]) -> Span:
        # The middle word's height, since the first may be a bullet or a footnote's mark.
        middle, _, usual = words[len(words) // 2]
        first, last = words[0][2], words[-1][2]
        box = Box(min(first.left, last.left), usual.top, max(first.right, last.right), usual.bottom)
        if box.horizontal_gap(self.box) > 0 or box.vertical_gap(self.box) > 0:  # It was cropped off.
            return Span("", box)
        text = text[words[0][0] : words[-1][1]]
        if _STRUCK in text:
            text = " ".join(text.replace(_STRUCK, "").split())
        if not text.isascii():  # PDFium counts a character beyond the first 65,536 as two.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Span(text, box, raw.FPDFText_HasUnicodeMapError(self._handle, middle) == 1)

    def _without_struck(self, strikes: list[Box]) -> str:
        words = [(self._box(word.start(), word.end() - 1), word) for word in re.finditer(r"[^\s\ufffe]+", self.text)]
        words.sort(key=lambda word: word[0].middle)
        middles, characters = [box.middle for box, _ in words], list(self.text)
        reach = max((box.height for box, _ in words), default=0) / 3
        for strike in strikes:
            near = words[bisect_left(middles, strike.middle - reach) : bisect_right(middles, strike.middle + reach)]
            crossed = [
                index
                for box, word in near
                if abs(box.middle - strike.middle) < box.height / 3 and box.horizontal_gap(strike) < 0
                for index in range(*word.span())
            ]
            for index in self._struck_by(strike, crossed):
                characters[index] = _STRUCK
        return "".join(characters)

    def _struck_by(self, strike: Box, indexes: list[int]) -> list[int]:
        """A strike is as long as its text, unlike a table's rule, and crosses the letters, unlike an underline."""
        boxes = {index: self._box(index, index) for index in indexes}
        boxes = {index: box for index, box in boxes.items() if strike.left < box.left + box.width / 2 < strike.right}
        if not boxes:
            return []
        left, right = min(box.left for box in boxes.values()), max(box.right for box in boxes.values())
        spare, inks = strike.width - (right - left), [self._ink(i) for i in boxes if self.text[i].isalnum()]
        crossed = sum(ink.top < strike.middle < ink.bottom - ink.height / 4 for ink in inks)
        return list(boxes) if spare < next(iter(boxes.values())).height and crossed > 0.6 * len(inks) else []

    def _ink(self, index: int) -> Box:
        left, right, bottom, top = sides = [c_double() for _ in range(4)]
        raw.FPDFText_GetCharBox(self._handle, index, *map(byref, sides))
        return upright_box(left.value, bottom.value, right.value, top.value, self.turns)
