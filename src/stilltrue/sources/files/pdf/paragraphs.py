"""Join a page's lines into paragraphs, and tell its header and footer from its body."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median, median_high

import regex

from stilltrue.sources.files.pdf.columns import order_columns
from stilltrue.sources.files.pdf.hyphens import join_lines
from stilltrue.sources.files.pdf.lines import Box, Line

_SENTENCE_END = regex.compile(r"""[\p{STerm}:]["'”’»)\]」]*$""")
_LIST_ITEM = regex.compile(r"[•◦▪●■☐☑☒] ?|[-–*] |\[[x ]\] |\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-z]|[ivx]{2,4})[.)] |\d\.\d ")
_BROKEN_NUMBER = regex.compile(r"\w[-‐]\d")
# In line heights: the gap between a table's cells, the shortest line that was wrapped, and the blank under a header.
_CELL_GAP, _MIN_FULL_WIDTH, _HEADER_GAP = 1.5, 9, 1.2
# Shares of the page's height, and of the width of the lines nearby.
_MARGIN, _OUTER_MARGIN, _FULL = 0.13, 0.07, 0.75
_MAX_HEADER_LINES = 4


@dataclass(slots=True)
class Paragraph:
    text: str
    size: float = 1
    """The height of its first line, as a multiple of the usual one on its page."""
    is_wrapped: bool = False
    """Whether its last line is full, so that it may go on in the next column or page."""
    starts_column: bool = False
    is_row: bool = False
    """Whether it starts with a row of a table or a form."""
    in_margin: bool = False
    is_set_apart: bool = False
    """Whether a blank parts it from the body, in the margin. It is a header or footer, or a sentence's odd line."""
    is_aside: bool = False
    """Whether it is surely outside the running text, as a repeated header, a stamp or a note is."""


def is_unfinished(text: str) -> bool:
    return not _SENTENCE_END.search(text[-5:])


def is_list_item(text: str) -> bool:
    return bool(_LIST_ITEM.match(text))


def is_same_size(one: float, other: float) -> bool:
    return min(one, other) > 0.8 * max(one, other)


def lay_out(lines: list[Line], page: Box) -> list[Paragraph]:
    header, body, footer = _split_margins(lines, page)
    above, below = _build_paragraphs(header, page), _build_paragraphs(footer, page)
    for paragraph in above + below:
        paragraph.is_set_apart = True
    return [*above, *_build_paragraphs(order_columns(body), page), *below]


def _split_margins(lines: list[Line], page: Box) -> tuple[list[Line], list[Line], list[Line]]:
    """Return the header, the body and the footer. Files draw them in any order."""
    by_height = sorted(lines, key=lambda line: line.box.middle)
    header = _set_apart(by_height, page.top, page.height)
    footer = _set_apart(by_height[len(header) :][::-1], page.bottom, page.height)[::-1]
    return header, [line for line in lines if line not in header and line not in footer], footer


def _set_apart(lines: list[Line], edge: float, page_height: float) -> list[Line]:
    """Return the outermost lines, if they are in the margin and a blank parts them from the rest."""
    count = 0
    for index, (line, inner) in enumerate(pairwise(lines[: _MAX_HEADER_LINES + 1])):
        # Beyond a first blank, only lines close to the edge belong to it.
        if abs(line.box.middle - edge) > (_OUTER_MARGIN if count else _MARGIN) * page_height:
            break
        if line.box.vertical_gap(inner.box) > _HEADER_GAP * min(line.box.height, inner.box.height):
            count = index + 1
    return lines[:count]


def _build_paragraphs(lines: list[Line], page: Box) -> list[Paragraph]:
    steps = [step for above, below in pairwise(lines) if (step := below.box.middle - above.box.middle) > 0]
    usual_step, paragraphs = median(steps or [0]), list[Paragraph]()
    # A line counts by its width, so that headings and labels do not set the usual height.
    heights = [line.box.height for line in lines for _ in range(min(len(line.text) // 20, 5) + 1)]
    usual_height = median_high(heights or [1]) or 1
    groups: list[list[str]] = []
    first = lines[0] if lines else None
    for index, line in enumerate(lines):
        above, nearby = lines[index - 1], lines[max(index - 2, 0) : index + 3]
        is_row = _is_row(line) and not _is_stretched(line, nearby) and not _ends_word(above, line)
        is_next_cell = first and index and paragraphs[-1].is_row and _is_beside(first.box, line.box)
        if not (is_next_cell or (index and not is_row and _continues(above, line, paragraphs[-1], usual_step))):
            in_margin = abs(line.box.middle - page.middle) > (0.5 - _MARGIN) * page.height
            size = line.box.height / usual_height
            starts_column, first = not index or line.box.bottom < above.box.top, line
            paragraphs.append(Paragraph("", size, starts_column=starts_column, is_row=is_row, in_margin=in_margin))
            groups.append([])
        groups[-1].append(line.text)
        paragraphs[-1].is_wrapped = not is_row and _is_full(line, nearby)
    for paragraph, texts in zip(paragraphs, groups, strict=True):
        paragraph.text = join_lines(texts)
    return paragraphs


def _is_row(line: Line) -> bool:
    if line.has_field:
        return not line.text[0].islower()  # A blank may stand inside a sentence.
    # The gap after a list's bullet or number is none between cells.
    cells = line.spans[bool(_LIST_ITEM.fullmatch(line.spans[0].text + " ")) :]
    return any(one.box.horizontal_gap(other.box) > _CELL_GAP * one.box.height for one, other in pairwise(cells))


def _is_stretched(line: Line, nearby: list[Line]) -> bool:
    """Whether a line's gaps are wide only to justify it, which makes it end where the lines around it do."""
    if line.has_field or any(" " in span.text for span in line.spans):
        return False
    offsets = (
        abs(one.box.left - line.box.left) + abs(one.box.right - line.box.right) for one in nearby if not _is_row(one)
    )
    return any(offset < line.box.height / 4 for offset in offsets)


def _ends_word(above: Line, below: Line) -> bool:
    return above.spans[-1].text.endswith("\ufffe") and below.text[0].islower()


def _is_beside(left: Box, right: Box) -> bool:
    return left.right < right.left and left.is_level_with(right)


def _is_full(line: Line, nearby: list[Line]) -> bool:
    box = line.box
    if box.width < _MIN_FULL_WIDTH * box.height:
        return False
    return all(box.width > _FULL * other.box.width or box.horizontal_gap(other.box) > 0 for other in nearby)


def _continues(above: Line, below: Line, paragraph: Paragraph, usual_step: float) -> bool:
    step, height = below.box.middle - above.box.middle, max(above.box.height, below.box.height)
    text, is_open = below.text, is_unfinished(above.text)
    if not 0 < step < 3 * height or above.box.horizontal_gap(below.box) > height:
        return False
    if is_list_item(text) and not (is_open and paragraph.is_wrapped and text[0].isdigit()):
        return False
    is_close = step < 1.25 * max(usual_step, height)
    if above.text[-1] in "\ufffe\xad" or (is_close and _BROKEN_NUMBER.fullmatch(above.text[-2:] + text[0])):
        return True
    if is_open and text[0].islower() and (paragraph.is_wrapped or step < 2 * height):
        return True
    return paragraph.is_wrapped and is_close and is_same_size(above.box.height, below.box.height)
