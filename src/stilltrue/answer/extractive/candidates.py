"""A candidate: the part of a chunk that the reader is given, and what the reader made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import numpy as np

from stilltrue.answer.extractive import passages
from stilltrue.answer.quotes.select_sentences import quotable_spans
from stilltrue.models.reader.encoding import Passage
from stilltrue.models.reader.model import Reading, Span
from stilltrue.results.search import Chunk
from stilltrue.search.follow_forward import unit_vectors
from stilltrue.search.indexing import context_of
from stilltrue.search.named_filters import Names
from stilltrue.search.searcher import Found
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.text.sentence_windows import speaker_of, windows
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import telling
from stilltrue.text.value_kinds import kinds_in, value_words

_LONGEST_QUOTATION = 280


@dataclass(eq=False)
class Candidate:
    chunk: Chunk
    start: int
    """Where the passage starts in the chunk's text."""
    passage: Passage
    cover: float
    """The share of the question's words, by rarity, that the passage and its context have."""
    is_users: bool
    cosine: float = 0.0
    """Of its whole chunk with the question."""
    score: float | None = None
    """As a hit of the search. `None` for one that only following found."""
    is_pinned: bool = False
    """The question leans on it: the last answer cited it, or it states the fact that is asked for."""
    alone: Reading | None = None
    sequel: Reading | None = None
    anchor: "Candidate | None" = None
    """The earlier passage after which `sequel` was read."""
    succession: float = 0.0
    """The probability that following gave it."""
    link: dict[str, float] | None = None
    """How closely it is tied to the anchor."""
    answers_alone: float = 0.0
    """The probability that it states a value of what is asked, before anything was followed."""
    states: float = 0.0
    """The same, on all the evidence. The value need not be the newest."""
    speaker: str | None = None
    """Its author, where that is the answer: "I renewed it" says who did."""
    status: str | None = None
    """Such as "superseded", if its document is marked so."""
    due: datetime | None = None
    """When its value takes effect, if that is still to come."""

    @property
    def order(self) -> tuple[datetime, int, int]:
        return self.chunk.time, self.chunk.id.number, self.start

    @property
    def reading(self) -> Reading:
        """The one that found more."""
        if self.alone and not (self.sequel and self.sequel.evidence > self.alone.evidence):
            return self.alone
        assert self.sequel
        return self.sequel

    @property
    def spans(self) -> list[Span]:
        """The reader sometimes marks an article apart from its noun, and that is no value."""
        spans = self.reading.spans
        return [span for span in spans if len(spans) == 1 or value_words(self.words_of(span))] or spans

    @property
    def span(self) -> Span:
        return max(self.spans, key=lambda span: span.probability * (1 - span.roles["unasserted"]))

    @property
    def value(self) -> str:
        return self.speaker or self.words_of(self.span)

    @property
    def has_ended(self) -> bool:
        return self.span.roles["ended"] > 0.5 and not self.speaker

    def words_of(self, span: Span) -> str:
        return " ".join(self.passage.text[span.start : span.end].split())

    def sentences_like(self, question: str) -> tuple[int, int]:
        """The place in the chunk of the sentence with most of the question's words, and of a list that it opens."""
        asked, text, end = telling(question), self.chunk.text, self.start + len(self.passage.text)
        near = [span for span in quotable_spans(self.chunk) if span[0] < end and self.start < span[1]]
        best = max(reversed(near), key=lambda span: len(asked & telling(text[slice(*span)])), default=None)
        return best if best and asked & telling(text[slice(*best)]) else self.quotation(self.spans)

    def quotation(self, spans: Sequence[Span] = ()) -> tuple[int, int]:
        """The place in the chunk of the sentences that have the spans. A very long one is cut around them."""
        text, spans = self.chunk.text, spans or [self.span]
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


class CandidateMaker:
    """Cuts chunks down to their likeliest passages, for one question."""

    def __init__(self, found: Found, own_names: str) -> None:
        self._found, self._own_names = found, own_names

    def make(self, tx: Transaction, given: Sequence[Chunk], like: Candidate | None = None) -> list[list[Candidate]]:
        """Each chunk's passages, the likeliest first. With `like`, that is the likeliest to change its value."""
        assert self._found.scene
        columns = self._found.scene.catalog.columns
        numbers = [chunk.id.number for chunk in given]
        before = {
            number: earlier
            for number in numbers
            if (earlier := int(columns["previous"][number]))
            if columns["document"][earlier] != columns["document"][number] and self._found.scene.allowed[earlier]
        }
        previous, threads = chunks.fetch(tx, list(before.values())), chunks.record_threads(tx, numbers)
        question = self._found.scene.question
        embedded, rows = unit_vectors(tx, np.array(numbers, np.int64), len(question), self._found.scene.masked_vectors)
        cosines = dict(zip(embedded.tolist(), np.einsum("ij,j->i", rows, question).tolist(), strict=True))
        made = []
        for chunk, number in zip(given, numbers, strict=True):
            made.append(self._of_chunk(chunk, threads.get(number), previous.get(before.get(number, 0)), like))
            for candidate in made[-1]:
                candidate.cosine = cosines.get(number, 0)
        return made

    def _of_chunk(
        self, chunk: Chunk, thread: str | None, previous: Chunk | None, like: Candidate | None
    ) -> list[Candidate]:
        title = (chunk.heading or "").rpartition(" › ")[2] or chunk.title or thread
        replied = None
        if previous and passages.is_reply(chunk.text, previous.text, (chunk.time - previous.time).total_seconds()):
            replied = speaker_of(previous.author, self._is_user(previous)), previous.text
        is_users, about = self._is_user(chunk), context_of(chunk.title, chunk.heading)
        speaker, made = speaker_of(chunk.author, is_users), []
        writer = speaker.partition(" ")[0] if chunk.author in self._found.named_people and not is_users else ""
        for start, end in windows(chunk.text):
            passage = passages.passage(chunk.text[start:end], speaker, title, None if start else replied)
            passage = passage._replace(writer=writer)
            cover = self._found.cover(f"{about} {passage.context} {passage.text}")
            made.append(Candidate(chunk, start, passage, cover, is_users))
        if len(made) > 1:
            kinds, old = (kinds_in(f"is {like.value}"), telling(like.passage.text)) if like else (0, set())
            made.sort(key=lambda one: -_promise(one, kinds, old))
        return made

    def _is_user(self, chunk: Chunk) -> bool:
        return bool(chunk.author and Names({chunk.author: 1}).user(self._own_names))


def _promise(candidate: Candidate, kinds: int, old_terms: set[str]) -> float:
    text = candidate.passage.text
    shared = len(old_terms & telling(text)) / (len(old_terms) or 1)
    return candidate.cover + 0.5 * shared + 0.3 * bool(kinds and kinds & kinds_in(text))
