"""Keep a sentence whole where it runs over the end of a column or a page, past headers, footers and footnotes."""

import re
from collections.abc import Iterable

import regex

from stilltrue.documents import Passage
from stilltrue.sources.files.pdf.hyphens import join_lines
from stilltrue.sources.files.pdf.paragraphs import Paragraph, is_list_item, is_same_size, is_unfinished
from stilltrue.text.sentences import sentence_spans

_PAGE_NUMBER = re.compile(r"[-–—\s]*(\d{1,5})[-–—\s]*")
# Starts in lower case, and is no web address.
_ENDS_SENTENCE = regex.compile(r"\p{Ll}[^\s.]*\.?(?:\s|$)")
_BROKEN_WORD = regex.compile(r" \p{Ll}+-$")
_MAX_HEADER = 200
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
                if is_repeat or _is_page_number(paragraph.text, number):
                    continue
            passages.append(Passage(paragraph.text, page=number))
    return passages


def _is_page_number(text: str, page: int) -> bool:
    return bool((match := _PAGE_NUMBER.fullmatch(text)) and int(match[1]) <= page)


def _mark_running_lines(pages: list[list[Paragraph]]) -> None:
    """Set aside the short texts at a page's edges that a page nearby has too, but for their numbers."""
    edges = [[(re.sub(r"\d+", "", one.text), one) for one in _at_edges(page)] for page in pages]
    for index, page in enumerate(edges):
        nearby = {
            text for other in edges[max(index - 2, 0) : index] + edges[index + 1 : index + 3] for text, _ in other
        }
        for text, paragraph in page:
            paragraph.is_aside = text in nearby or _is_page_number(paragraph.text, index + 1)


def _at_edges(page: list[Paragraph]) -> list[Paragraph]:
    text = [one for one in page if not one.is_aside]
    outer = (one for one in text if one.is_set_apart or (not one.is_row and (one is text[0] or one is text[-1])))
    return [one for one in outer if len(one.text) < _MAX_HEADER and len(text) > 1]


def _join_sentences(before: list[Paragraph], page: list[Paragraph]) -> None:
    earlier, is_after_break = before[-_MAX_BETWEEN:], False
    for paragraph in page:
        is_after_break |= paragraph.starts_column
        is_text = not paragraph.is_aside and (not paragraph.is_set_apart or _ENDS_SENTENCE.match(paragraph.text))
        if is_after_break and is_text:
            is_after_break = False
            if last := _find_start(earlier[: -_MAX_BETWEEN - 1 : -1], paragraph):
                _move_rest_of_sentence(last, paragraph)
        if is_text:
            earlier.append(paragraph)


def _find_start(latest_first: list[Paragraph], first: Paragraph) -> Paragraph | None:
    """Return the paragraph whose sentence `first` finishes: the body's last, or else a line set apart below that."""
    set_apart = []
    for one in latest_first:
        if not one.text or one.is_aside or one.size < 0.9 * first.size:
            continue
        if not one.is_set_apart:
            if _goes_on(one, first):
                return one
            break
        set_apart.append(one)
    footers = (one for one in reversed(set_apart) if first.text[0].islower() and is_unfinished(one.text))
    return next((one for one in footers if one.text.count(" ") > 1 and _goes_on(one, first)), None)


def _goes_on(last: Paragraph, first: Paragraph) -> bool:
    if first.is_row or is_list_item(first.text) or not is_same_size(last.size, first.size):
        return False
    if first.text[:1].islower():
        return last.is_wrapped or (is_unfinished(last.text) and not last.is_row)
    if _BROKEN_WORD.search(last.text[-40:]):  # Its other half is elsewhere.
        return False
    is_heading = first.size > 1.1 or (is_unfinished(first.text) and not first.is_wrapped)
    return last.is_wrapped and is_unfinished(last.text) and not is_heading


def _move_rest_of_sentence(last: Paragraph, first: Paragraph) -> None:
    start = first.text[:_MAX_SENTENCE]
    end = sentence_spans(start)[0][1]
    if end == _MAX_SENTENCE:
        end = start.rfind(" ") + 1 or end
    last.text, last.is_wrapped = join_lines([last.text, first.text[:end].rstrip()]), first.is_wrapped
    first.text = first.text[end:]
