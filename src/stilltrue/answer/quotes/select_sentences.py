"""Splits search hits into quotable sentences, and measures how well each fits the question."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from stilltrue.errors import EmbedderError
from stilltrue.models.embedders.protocol import Embedder
from stilltrue.results.search import Chunk, SearchHit
from stilltrue.search.chunk_flags import ChunkFlag, compute_chunk_flags
from stilltrue.search.embedding import text_to_embed
from stilltrue.search.indexing import indexable_url, title_breadcrumb
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store.index.vectors import FloatArray
from stilltrue.text.sentence_types import ends_with_question_mark
from stilltrue.text.sentences import sentence_spans

# A message up to the first length is quoted whole. No quote is extended beyond the second.
MAX_WHOLE_QUOTE_CHARACTERS = 200
MAX_QUOTE_CHARACTERS = 600
# Embedding sentences takes most of an answer's time.
MAX_EMBEDDED_SENTENCES = 24
_MIN_SENTENCE_CHARACTERS = 40
_CODE_LINE = re.compile(r"^>>>|\w\(|[={};]|^[^\s]+$")
_WRAPPED = re.compile(r"(?<=[^\n]{50})\n(?![\s\-*+•|>#]|\d+[.)] )")


@dataclass(frozen=True)
class Quote:
    hit: SearchHit
    start: int
    end: int
    coverage: float
    """The share of the question's terms, weighted by rarity, that the quote contains."""
    chunk_coverage: float
    """The same share for the whole chunk, with its title and heading."""
    cosine: float | None = None
    standing: str | None = None
    """A remark to show with the quote, such as a warning that it repeats a retired fact."""
    is_outdated: bool = False

    @cached_property
    def text(self) -> str:
        """The quoted text with hard-wrapped lines joined. Lists, tables and code keep their line breaks."""
        return re.sub(r"\n\s*\n", "\n", _WRAPPED.sub(" ", self.hit.text)[self.start : self.end]).strip()

    @property
    def is_code(self) -> bool:
        """Whether the quote starts with a line of code or program output, and not with a sentence."""
        line = self.text.partition("\n")[0]
        return bool(_CODE_LINE.search(line)) and not re.search(r"[.!?。][\"”’)]?$|(?: [a-z]+){5}", line)

    @property
    def has_question(self) -> bool:
        return ends_with_question_mark(self.text)

    @property
    def is_only_question(self) -> bool:
        return self.has_question and not re.search(r"[.!。]\s", self.text)


def as_hit(chunk: Chunk) -> SearchHit:
    """Wrap a chunk that no search found as a hit with a score of 0."""
    return SearchHit(**{name: getattr(chunk, name) for name in Chunk.__dataclass_fields__}, score=0, copies=[])


def boost_replies(found: DetailedSearchResult, quotes: list[Quote]) -> list[Quote]:
    """Score a reply as highly as the question that it answers: "It's 4417" after "What's the door code?"."""
    asking = {quote.hit.id: quote for quote in quotes if quote.has_question and not quote.hit.text[quote.end :].strip()}
    fitted = []
    for quote in quotes:
        question = asking.get(found.previous[quote.hit.id]) if quote.hit.id in found.previous else None
        if question and question.is_only_question and quote.start == 0:
            cosine = quote.cosine and max(quote.cosine, question.cosine or 0)
            covers = max(quote.coverage, question.coverage), max(quote.chunk_coverage, question.chunk_coverage)
            quote = Quote(quote.hit, quote.start, quote.end, *covers, cosine)
        fitted.append(quote)
    return fitted


def candidate_quotes(found: DetailedSearchResult, hits: list[SearchHit]) -> list[Quote]:
    quotes, cover = [], found.query_coverage
    for hit in hits:
        whole = cover(f"{title_breadcrumb(hit.title, hit.heading)} {indexable_url(hit.url)} {hit.text}")
        quotes += [Quote(hit, start, end, cover(hit.text[start:end]), whole) for start, end in quotable_spans(hit)]
    if found.vector is None and found.multilingual is None:
        return quotes
    best = sorted(quotes, key=lambda quote: -(quote.hit.score + 3 * quote.coverage))[:MAX_EMBEDDED_SENTENCES]
    scan, cosines = found.multilingual, dict[int, float]()
    foreign = [quote for quote in best if scan and scan.handles_chunk(quote.hit.id.number)]
    try:
        if scan:
            cosines |= _cosines(found, scan.embedder, scan.query, foreign)
        if found.embedder and found.vector is not None:
            cosines |= _cosines(found, found.embedder, found.vector, [one for one in best if one not in foreign])
    except EmbedderError as error:
        found.result.notes.append(f"Sentences were chosen by keyword only. {error}")
        return quotes
    return [replace(quote, cosine=cosines.get(id(quote))) for quote in best]


def _cosines(
    found: DetailedSearchResult, embedder: Embedder, query: FloatArray, quotes: list[Quote]
) -> dict[int, float]:
    texts = [found.masked(text_to_embed(None, _nearest_heading(quote.hit), quote.text)) for quote in quotes]
    return dict(zip(map(id, quotes), (embedder.embed(texts) @ query).tolist(), strict=True)) if quotes else {}


def quotable_spans(hit: Chunk) -> list[tuple[int, int]]:
    """Return each sentence's span, extended to its neighbours where it cannot stand alone."""
    text = hit.text
    spans = sentence_spans(text)
    headings = _headings_end(hit)
    spans = [(max(start, headings), end) for start, end in spans if end > headings] or spans
    if spans[-1][1] - spans[0][0] <= MAX_WHOLE_QUOTE_CHARACTERS:
        return [(spans[0][0], spans[-1][1])]
    found = []
    for index, (start, end) in enumerate(spans):
        refers_back = index and compute_chunk_flags(text[start:end]) & ChunkFlag.LEANS_BACK
        if refers_back and end - spans[index - 1][0] <= MAX_QUOTE_CHARACTERS:
            start = spans[index - 1][0]
        for _, further in spans[index + 1 :]:
            if further - start > MAX_QUOTE_CHARACTERS or not _needs_next_sentence(text[start:end]):
                break
            end = further
        found.append((start, end))
    return found


def _needs_next_sentence(text: str) -> bool:
    """Return whether the text is a question, an introduction or a fragment, and so needs the next sentence."""
    if text.rstrip().endswith(":") or ends_with_question_mark(text):
        return True
    return not text.endswith("\n\n") and (len(text) < _MIN_SENTENCE_CHARACTERS or ":\n" in text)


def _headings_end(hit: Chunk) -> int:
    """Return where the chunk's leading headings end. A heading names a topic but is never the answer."""
    end = 0
    for line in re.finditer(r"(.+)\n\n", hit.text):
        if line.start() != end or line[1] not in (hit.title, *(hit.heading or "").split(" › ")):
            break
        end = line.end()
    return end


def _nearest_heading(hit: SearchHit) -> str | None:
    return hit.heading.rpartition(" › ")[2] if hit.heading else hit.title
