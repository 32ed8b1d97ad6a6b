"""Pack paragraphs into chunks that follow the text's structure and fit the embedder's window."""

import re
from collections.abc import Iterable, Iterator

from stilltrue.documents import Passage, sanitize_text
from stilltrue.sources.encoded_data import remove_encoded_data
from stilltrue.text.sentences import sentence_spans

# Sizes are estimates, not one tokenizer's counts, so that a file gives the same chunks on every device,
# with any embedder or none. The most is about 800 characters of English, or 200 of MiniLM's tokens.
MAX_CHUNK_TOKENS = 220
# A chunk ends at the first paragraph's end past this size. Ending early keeps a chunk to one subject, and
# lets the boundaries after an edit fall where they fell before.
TARGET_CHUNK_TOKENS = 100

# A Hangul syllable is split into letters, so it is counted twice.
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\d\d|(?=[가-힣])|\S")
_SPACES = re.compile(r"\s+")
# Far more than any layout needs. Spaces are not tokens, so only this bounds a chunk's characters.
_LONG_SPACE = re.compile(r"\s{200,}")


def estimate_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def chunk_paragraphs(paragraphs: Iterable[Passage]) -> Iterator[Passage]:
    """Join paragraphs into chunks. No chunk crosses a heading or a page, and a heading stays with its text."""
    return pack_paragraphs(Passage(remove_encoded_data(one.text), one.heading, one.page) for one in paragraphs)


def pack_paragraphs(paragraphs: Iterable[Passage]) -> Iterator[Passage]:
    texts: list[str] = []
    size, previous, has_body = 0, Passage(""), False
    for paragraph in paragraphs:
        text = _tidy(paragraph.text)
        is_heading = bool(paragraph.heading and paragraph.heading.endswith(text))
        is_new_section = paragraph.page != previous.page or (has_body and paragraph.heading != previous.heading)
        for part, tokens in _split_paragraph(text):
            if texts and (
                is_new_section
                or size + tokens > MAX_CHUNK_TOKENS
                or (size >= TARGET_CHUNK_TOKENS and _may_end_chunk(texts[-1]))
            ):
                yield Passage("\n\n".join(texts), previous.heading, previous.page)
                texts, size, has_body = [], 0, False
            texts.append(part)
            size, previous, is_new_section, has_body = size + tokens, paragraph, False, has_body or not is_heading
    if texts:
        yield Passage("\n\n".join(texts), previous.heading, previous.page)


def chunk_record(text: str) -> list[Passage]:
    """Chunk a record's text, keeping it whole if it fits in one chunk. Messages are identified by these chunks."""
    text = _tidy(text)
    if estimate_tokens(text) <= MAX_CHUNK_TOKENS:
        return [Passage(text)] if text else []
    return list(pack_paragraphs(Passage(part) for part in re.split(r"\n[ \t]*\n", text)))


def chunk_message(text: str) -> list[Passage]:
    return chunk_record(remove_encoded_data(text))


def _tidy(text: str) -> str:
    return _LONG_SPACE.sub(" ", sanitize_text(text)).strip()


def _may_end_chunk(paragraph: str) -> bool:
    """A paragraph that ends in a colon introduces the next one."""
    return not paragraph.endswith(":")


def _split_paragraph(text: str) -> Iterator[tuple[str, int]]:
    """Yield parts of about equal size that fit a chunk, with their token counts. Cut between sentences if possible."""
    total = estimate_tokens(text)
    if total <= MAX_CHUNK_TOKENS:
        if text:
            yield text, total
        return
    # A little under the limit, so that a heading still fits in front of the first part.
    max_tokens = MAX_CHUNK_TOKENS - 20
    target = total / -(-total // max_tokens)
    start = size = 0
    for begin, tokens in _split_points(text, max_tokens):
        if size and (size + tokens > max_tokens or size >= target):
            yield text[start:begin].strip(), size
            start, size = begin, 0
        size += tokens
    yield text[start:].strip(), size


def _split_points(text: str, max_tokens: int) -> Iterator[tuple[int, int]]:
    """Yield the start and token count of each sentence, or of its words or word slices if it is too long."""
    for start, end in sentence_spans(text):
        if (tokens := estimate_tokens(text[start:end])) <= max_tokens:
            yield start, tokens
            continue
        for word_end in (*(space.end() for space in _SPACES.finditer(text, start, end)), end):
            for begin in range(start, word_end, max_tokens // 2):
                if tokens := estimate_tokens(text[begin : min(begin + max_tokens // 2, word_end)]):
                    yield begin, tokens
            start = word_end


class HeadingTracker:
    """Tracks the headings above the paragraph that is being read."""

    def __init__(self) -> None:
        self._headings: list[tuple[int, str]] = []

    def add_heading(self, level: int, text: str) -> Passage:
        text = " ".join(sanitize_text(text).split())
        self._headings = [*((depth, name) for depth, name in self._headings if depth < level), (level, text[:120])]
        return self.paragraph(text)

    def paragraph(self, text: str) -> Passage:
        # The two nearest say what a passage is about. The outermost is mostly the title again.
        return Passage(text, " › ".join(name for _, name in self._headings[-2:] if name) or None)
