"""Builds answer candidates: the passages of a chunk that the reader is given, with the reader's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import numpy as np

from stilltrue.answer.extractive import passages
from stilltrue.answer.quotes.select_sentences import quotable_spans
from stilltrue.models.reader.encoding import ReaderPassage
from stilltrue.models.reader.model import AnswerSpan, PassageReading
from stilltrue.results.search import Chunk
from stilltrue.search.indexing import title_breadcrumb
from stilltrue.search.name_index import NameIndex
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.search.successor_chunks import unit_vectors
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.text.sentence_windows import speaker_label, window_spans
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms
from stilltrue.text.value_kinds import value_kind_flags, value_words

_LONGEST_QUOTATION = 280


@dataclass(eq=False)
class AnswerCandidate:
    chunk: Chunk
    start: int
    """Where the passage starts in the chunk's text."""
    passage: ReaderPassage
    coverage: float
    """The share of the question's terms, weighted by rarity, that the passage and its context contain."""
    is_users: bool
    cosine: float = 0.0
    """The similarity of the whole chunk to the question."""
    score: float | None = None
    """The search score, or `None` if the chunk was found only by following an earlier passage."""
    is_pinned: bool = False
    """Whether it must be read: the last answer cited it, or it states the fact that is asked for."""
    own_reading: PassageReading | None = None
    sequel: PassageReading | None = None
    anchor: "AnswerCandidate | None" = None
    """The earlier passage after which `sequel` was read."""
    p_successor: float = 0.0
    """The probability that this passage changes its anchor, from the search for successors."""
    link_features: dict[str, float] | None = None
    """Features that measure how closely it is related to the anchor."""
    p_alone: float = 0.0
    """The probability that it states a value for the question, before any passage was followed."""
    p_asserted: float = 0.0
    """The same probability given all the evidence. The value need not be the newest."""
    speaker: str | None = None
    """The author, if that is the answer: "I renewed it" says who did."""
    status: str | None = None
    """Such as "superseded", if the passage's document is marked so."""
    due: datetime | None = None
    """When its value takes effect, if that is still to come."""

    @property
    def time_order(self) -> tuple[datetime, int, int]:
        return self.chunk.time, self.chunk.id.number, self.start

    @property
    def best_reading(self) -> PassageReading:
        """The prediction with more evidence, of those made alone and as a sequel."""
        if self.own_reading and not (self.sequel and self.sequel.evidence > self.own_reading.evidence):
            return self.own_reading
        assert self.sequel
        return self.sequel

    @property
    def spans(self) -> list[AnswerSpan]:
        """The answer spans, without any that is only an article, which the reader sometimes marks separately."""
        spans = self.best_reading.spans
        return [span for span in spans if len(spans) == 1 or value_words(self.span_text(span))] or spans

    @property
    def best_span(self) -> AnswerSpan:
        return max(self.spans, key=lambda span: span.probability * (1 - span.roles["unasserted"]))

    @property
    def value(self) -> str:
        return self.speaker or self.span_text(self.best_span)

    @property
    def is_asserted(self) -> bool:
        """Whether the reader takes the value as stated, and not as a wish, a plan or a question."""
        return self.best_span.roles["unasserted"] < 0.5

    @property
    def has_ended(self) -> bool:
        return self.best_span.roles["ended"] > 0.5 and not self.speaker

    def span_text(self, span: AnswerSpan) -> str:
        return " ".join(self.passage.text[span.start : span.end].split())

    def best_sentence_range(self, question: str) -> tuple[int, int]:
        """Return the range in the chunk of the sentence with most question terms, with any list that it introduces."""
        terms, text, end = content_terms(question), self.chunk.text, self.start + len(self.passage.text)
        near = [span for span in quotable_spans(self.chunk) if span[0] < end and self.start < span[1]]
        best = max(reversed(near), key=lambda span: len(terms & content_terms(text[slice(*span)])), default=None)
        return best if best and terms & content_terms(text[slice(*best)]) else self.quote_range(self.spans)

    def quote_range(self, spans: Sequence[AnswerSpan] = ()) -> tuple[int, int]:
        """Return the range in the chunk of the sentences with the spans. A very long range is cut around the spans."""
        text, spans = self.chunk.text, spans or [self.best_span]
        first, last = self.start + min(span.start for span in spans), self.start + max(span.end for span in spans)
        around = [(start, end) for start, end in quotable_spans(self.chunk) if start < last and first < end]
        holding = [(start, end) for start, end in around if start <= first and last <= end]
        start, end = holding[-1] if holding else (min([first, *chain(*around)]), max([last, *chain(*around)]))
        if text[:start].rstrip().endswith(":"):  # The line that opens a list says what it is a list of.
            start = max((at for at, _ in sentence_spans(text[:start])), default=start)
        if end - start > _LONGEST_QUOTATION:
            spare = max(_LONGEST_QUOTATION - (last - first), 0)
            start = max(start, text.rfind(" ", 0, max(first - 2 * spare // 3, 0)) + 1)
            end = min(end, text.find(" ", max(start + _LONGEST_QUOTATION, last)) % (len(text) + 1))
        return start, end


class CandidateBuilder:
    """Cuts chunks down to their likeliest passages, for one question."""

    def __init__(self, found: DetailedSearchResult, own_names: str) -> None:
        self._found, self._own_names = found, own_names

    def build(
        self, tx: Transaction, source_chunks: Sequence[Chunk], like: AnswerCandidate | None = None
    ) -> list[list[AnswerCandidate]]:
        """Return each chunk's passages, likeliest first. With `like`, those likeliest to change its value are first."""
        assert self._found.state
        columns = self._found.state.catalog.columns
        numbers = [chunk.id.number for chunk in source_chunks]
        before = {
            number: earlier
            for number in numbers
            if (earlier := int(columns["previous"][number]))
            if columns["document"][earlier] != columns["document"][number] and self._found.state.allowed[earlier]
        }
        previous, threads = chunks.fetch(tx, list(before.values())), chunks.thread_names_of_records(tx, numbers)
        question = self._found.state.question
        embedded, rows = unit_vectors(tx, np.array(numbers, np.int64), len(question), self._found.state.masked_vectors)
        cosines = dict(zip(embedded.tolist(), np.einsum("ij,j->i", rows, question).tolist(), strict=True))
        built = []
        for chunk, number in zip(source_chunks, numbers, strict=True):
            built.append(self._of_chunk(chunk, threads.get(number), previous.get(before.get(number, 0)), like))
            for candidate in built[-1]:
                candidate.cosine = cosines.get(number, 0)
        return built

    def _of_chunk(
        self, chunk: Chunk, thread: str | None, previous: Chunk | None, like: AnswerCandidate | None
    ) -> list[AnswerCandidate]:
        title = (chunk.heading or "").rpartition(" › ")[2] or chunk.title or thread
        replied = None
        if previous and passages.is_reply(chunk.text, previous.text, (chunk.time - previous.time).total_seconds()):
            replied = speaker_label(previous.author, self._is_user(previous)), previous.text
        is_users, about = self._is_user(chunk), title_breadcrumb(chunk.title, chunk.heading)
        speaker, built = speaker_label(chunk.author, is_users), []
        writer = speaker.partition(" ")[0] if chunk.author in self._found.named_people and not is_users else ""
        for start, end in window_spans(chunk.text):
            passage = passages.build_passage(chunk.text[start:end], speaker, title, None if start else replied)
            passage = passage._replace(writer=writer)
            cover = self._found.query_coverage(f"{about} {passage.context} {passage.text}")
            built.append(AnswerCandidate(chunk, start, passage, cover, is_users))
        if len(built) > 1:
            kinds = value_kind_flags(f"is {like.value}") if like else 0
            old = content_terms(like.passage.text) if like else set()
            built.sort(key=lambda candidate: -_passage_priority(candidate, kinds, old))
        return built

    def _is_user(self, chunk: Chunk) -> bool:
        return bool(chunk.author and NameIndex({chunk.author: 1}).user_labels(self._own_names))


def _passage_priority(candidate: AnswerCandidate, kinds: int, old_terms: set[str]) -> float:
    text = candidate.passage.text
    shared = len(old_terms & content_terms(text)) / (len(old_terms) or 1)
    return candidate.coverage + 0.5 * shared + 0.3 * bool(kinds and kinds & value_kind_flags(text))
