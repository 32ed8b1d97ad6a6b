"""Keep a sentence whole where it runs over the end of a column or a page, past headers, footers and footnotes."""

import re
from collections.abc import Iterable

from stilltrue.documents import Passage
from stilltrue.sources.files.pdf.hyphens import join_lines
from stilltrue.sources.files.pdf.paragraphs import Paragraph, is_list_item, is_same_size, is_unfinished
from stilltrue.text.sentences import sentence_spans

_PAGE_NUMBER = re.compile(r"[-–—\s]*\d{1,3}[-–—\s]*")
_MAX_SENTENCE = 800
# How many footers and footnotes may stand between the halves of a sentence.
_MAX_BETWEEN = 20


def join_pages(pages: Iterable[list[Paragraph]]) -> list[Passage]:
    """A sentence belongs to the page on which it starts. A header that repeats is kept once."""
    read = list(pages)
    _mark_running_lines(read)
    before: list[Paragraph] = []
    for page in read:
        _join_sentences(before, page)
        before = page
    passages, last_seen = [], dict[str, int]()
    for number, page in enumerate(read, 1):
        for paragraph in page:
            if paragraph.is_aside and paragraph.in_margin:
                # Left and right pages have their own headers.
                is_repeat, last_seen[paragraph.text] = last_seen.get(paragraph.text, -2) >= number - 2, number
                if is_repeat or _PAGE_NUMBER.fullmatch(paragraph.text):
                    continue
            passages.append(Passage(paragraph.text, page=number))
    return passages


def _mark_running_lines(pages: list[list[Paragraph]]) -> None:
    """Set aside a page's first and last lines if a page nearby has them too, but for their numbers."""
    edges = [
        {re.sub(r"\d+", "", one.text): one for one in page[:1] + page[-1:] if one.in_margin and not one.is_row}
        for page in pages
    ]
    for index, page in enumerate(edges):
        nearby = edges[max(index - 2, 0) : index] + edges[index + 1 : index + 3]
        for text, paragraph in page.items():
            if len(pages[index]) > 1 and any(text in other for other in nearby):
                paragraph.is_aside = True


def _join_sentences(before: list[Paragraph], page: list[Paragraph]) -> None:
    earlier, is_after_break = before[-_MAX_BETWEEN:], False
    for paragraph in page:
        is_after_break |= paragraph.starts_column
        if is_after_break and not paragraph.is_aside:
            is_after_break = False
            body = (one for one in earlier[: -_MAX_BETWEEN - 1 : -1] if one.text and not one.is_aside)
            last = next((one for one in body if one.size > 0.9 * paragraph.size), None)
            if last and _goes_on(last, paragraph):
                _move_rest_of_sentence(last, paragraph)
        earlier.append(paragraph)


def _goes_on(last: Paragraph, first: Paragraph) -> bool:
    if first.is_row or is_list_item(first.text) or not is_same_size(last.size, first.size):
        return False
    if first.text[:1].islower():
        return last.is_wrapped or (is_unfinished(last.text) and not last.is_row)
    is_heading = first.size > 1.1 or (is_unfinished(first.text) and not first.is_wrapped)
    return last.is_wrapped and is_unfinished(last.text) and not is_heading


def _move_rest_of_sentence(last: Paragraph, first: Paragraph) -> None:
    start = first.text[:_MAX_SENTENCE]
    end = sentence_spans(start)[0][1]
    if end == _MAX_SENTENCE:
        end = start.rfind(" ") + 1 or end
    last.text, last.is_wrapped = join_lines([last.text, first.text[:end].rstrip()]), first.is_wrapped
    first.text = first.text[end:]
