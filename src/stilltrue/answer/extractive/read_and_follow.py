"""Reads the best hits, then follows the best candidate: finds and reads later passages that may change its value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from stilltrue.answer.extractive import change_features, features, known_changes
from stilltrue.answer.extractive.candidates import AnswerCandidate, CandidateBuilder
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.models.reader.model import ExtractiveReader
from stilltrue.models.scorers import load_scorer
from stilltrue.results.search import Chunk, TimeRange
from stilltrue.search import bm25, fusion, successor_chunks
from stilltrue.search.filters import SearchFilters
from stilltrue.search.query import QueryTerm
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store.database import Database, Transaction
from stilltrue.text.sentence_windows import MAX_WINDOW_CHARACTERS
from stilltrue.text.terms import stemmed_words
from stilltrue.text.value_kinds import is_same_value


@dataclass(frozen=True)
class ReadingBudget:
    """A limit on what is read. The reader takes nearly all of an answer's time, in proportion to the text."""

    passages: int
    characters: int


MAX_HITS_CONSIDERED = 12
FIRST_READ_BUDGET = ReadingBudget(6, 1400)
FIRST_FOLLOW_BUDGET, SECOND_FOLLOW_BUDGET = ReadingBudget(7, 1400), ReadingBudget(3, 450)
# The items of a list are spread over more passages than one value is.
LIST_READ_BUDGET = ReadingBudget(11, 2400)
# Set low by hand, since they only skip passages that are almost surely irrelevant.
MIN_PROBABILITY_TO_FOLLOW, MIN_SUCCESSOR_PROBABILITY, MIN_PROBABILITY_TO_REREAD = 0.02, 0.005, 0.1
_MAX_SUCCESSORS = 30
# Points, on the scale of a hit's score, for the words of the question that a passage of a long chunk lacks.
_LOST_COVER, _FURTHER_PASSAGE, _ASSISTANT = 4.0, 1.5, 3.0
_MAX_NAMING = 30


@dataclass(frozen=True)
class ReaderQuery:
    """A question and the search hits that the reader is to read for it."""

    text: str
    found: DetailedSearchResult
    hits: Sequence[Chunk]
    """The search hits that may answer."""
    pinned: Sequence[Chunk] = ()
    period: TimeRange | None = None
    """The past period that the question is about."""
    filters: SearchFilters = SearchFilters()  # noqa: RUF009 (it is immutable)

    @property
    def cutoff_time(self) -> datetime | None:
        """The time after which passages cannot change the answer."""
        return self.period.end if self.period else None


def collect_candidates(
    database: Database, reader: ExtractiveReader, query: ReaderQuery, own_names: str
) -> list[AnswerCandidate]:
    """Return every passage that was read, in time order."""
    builder = CandidateBuilder(query.found, own_names)
    if not (candidates := read_hits(database, reader, builder, query)):
        return []
    chances = load_scorer("answers_alone")(features.standalone_features(query.text, query.found, candidates))
    for candidate, chance in zip(candidates, chances.tolist(), strict=True):
        candidate.p_alone = chance

    best = max(candidate.p_alone for candidate in candidates)
    if best >= MIN_PROBABILITY_TO_FOLLOW:
        # Of the candidates that answer about equally well, the earliest has the most passages after it.
        anchor = min((other for other in candidates if other.p_alone >= 0.6 * best), key=lambda other: other.time_order)
        _follow(database, reader, builder, query, candidates, anchor, FIRST_FOLLOW_BUDGET)
        # A second change often resembles the first more than it does the plain statement.
        changes = [other for other in candidates if _is_likely_change(other, anchor)]
        if changes:
            newest = max(changes, key=lambda other: other.time_order)
            _follow(database, reader, builder, query, candidates, newest, SECOND_FOLLOW_BUDGET)
        with database.read() as tx:
            change_features.add_features(tx, query.found, candidates)
    return sorted(candidates, key=lambda other: other.time_order)


def read_hits(
    database: Database, reader: ExtractiveReader, builder: CandidateBuilder, query: ReaderQuery
) -> list[AnswerCandidate]:
    """Read the search's likeliest passages, each by itself."""
    with database.read() as tx:
        candidates = _first_candidates(tx, builder, query)
    for candidate, reading in zip(candidates, reader.read(query.text, [c.passage for c in candidates]), strict=True):
        candidate.own_reading = reading
    return candidates


def _first_candidates(tx: Transaction, builder: CandidateBuilder, query: ReaderQuery) -> list[AnswerCandidate]:
    found, pinned = query.found, {chunk.id: chunk for chunk in query.pinned}
    scores, period = {hit.id: hit.score for hit in found.result.hits}, found.query.period

    def is_in_period(chunk: Chunk) -> bool:
        return bool(period and period.start <= chunk.time < period.end)

    # Search boosts everything in the named period, but the value at that time was often stated before it.
    outside = [hit for hit in query.hits if period and not is_in_period(hit)][:3]
    selected = list((pinned | {hit.id: hit for hit in (*query.hits[:MAX_HITS_CONSIDERED], *outside)}).values())
    ranked = []
    for chunk, of_chunk in zip(selected, builder.build(tx, selected), strict=True):
        score = scores.get(chunk.id, 0) + (100 if chunk.id in pinned else 0)
        score -= _ASSISTANT * _is_assistants_advice(found, chunk)
        score += fusion.IN_PERIOD_BONUS * (chunk in outside[:2])
        whole = found.query_coverage(chunk.text) if len(of_chunk) > 1 else 0
        for place, candidate in enumerate(of_chunk[:3]):
            candidate.score, candidate.is_pinned = scores.get(chunk.id), chunk.id in pinned
            lost = _LOST_COVER * max(whole - candidate.coverage, 0) + _FURTHER_PASSAGE * place
            ranked.append((score - lost - 100 * (candidate.is_pinned and place > 1), candidate))
    budget = LIST_READ_BUDGET if classify_question(query.text) == "list" else FIRST_READ_BUDGET
    return _fit_to_budget(budget, (candidate for _, candidate in sorted(ranked, key=lambda entry: -entry[0])))


def _follow(
    database: Database,
    reader: ExtractiveReader,
    builder: CandidateBuilder,
    query: ReaderQuery,
    candidates: list[AnswerCandidate],
    anchor: AnswerCandidate,
    budget: ReadingBudget,
) -> None:
    """Add the anchor's likeliest successors to the candidates, each read as its sequel."""
    by_chunk = {other.chunk.id: other for other in sorted(candidates, key=lambda other: other.p_alone)}
    with database.read() as tx:
        already_read = {name for name, other in by_chunk.items() if other.sequel}
        found = [s for s in _successors(tx, query, anchor) if s.chunk.id not in already_read][: budget.passages]
        new = [successor.chunk for successor in found if successor.chunk.id not in by_chunk]
        by_chunk |= {built[0].chunk.id: built[0] for built in builder.build(tx, new, anchor)}
    scores = {hit.id: hit.score for hit in query.found.result.hits}
    for successor in found:
        by_chunk[successor.chunk.id].p_successor = successor.probability
        by_chunk[successor.chunk.id].score = scores.get(successor.chunk.id)
    again = [other for other in candidates if _is_worth_rereading(other, anchor)]
    waiting = dict.fromkeys([*again, *(by_chunk[successor.chunk.id] for successor in found)])
    sequels = _fit_to_budget(budget, (other for other in waiting if not other.sequel))
    readings = reader.read(query.text, [other.passage for other in sequels], anchor.passage)
    for candidate, reading in zip(sequels, readings, strict=True):
        candidate.sequel, candidate.anchor = reading, anchor
        if candidate not in candidates:
            candidates.append(candidate)


def _successors(tx: Transaction, query: ReaderQuery, anchor: AnswerCandidate) -> list[successor_chunks.SuccessorChunk]:
    """Return the later chunks that may change the anchor's value and are worth reading, likeliest first."""
    scene, cutoff = query.found.state, query.cutoff_time
    assert scene
    known = [hit.id.number for hit in query.hits]
    # A change often names the value that it replaces.
    if value_terms := tuple(stemmed_words(anchor.value))[:4]:
        naming = bm25.find_term_matches(tx, scene.catalog, QueryTerm(value_terms, "exact"))
        known += naming.chunks[-_MAX_NAMING:].tolist()
    anchors = [successor_chunks.AnchorChunk(anchor.chunk)]
    found = successor_chunks.find_successors(tx, scene, anchors, known, _MAX_SUCCESSORS)
    return [
        successor
        for successor in known_changes.prepend_known_successors(tx, scene, anchor, found)
        if successor.probability >= MIN_SUCCESSOR_PROBABILITY and (cutoff is None or successor.chunk.time < cutoff)
        if not _is_assistants_advice(query.found, successor.chunk)
    ]


def _is_assistants_advice(found: DetailedSearchResult, chunk: Chunk) -> bool:
    """Detect an assistant's long reply, which repeats what it was told and would use up the reading budget."""
    is_asked_for = found.query.authors & found.query.assistants
    return chunk.author == "assistant" and len(chunk.text) > MAX_WINDOW_CHARACTERS and not is_asked_for


def _is_worth_rereading(candidate: AnswerCandidate, anchor: AnswerCandidate) -> bool:
    return candidate.time_order > anchor.time_order and candidate.p_alone >= MIN_PROBABILITY_TO_REREAD


def _is_likely_change(candidate: AnswerCandidate, anchor: AnswerCandidate) -> bool:
    is_read = bool(candidate.sequel and candidate.sequel.evidence > 0)
    return is_read and candidate.is_asserted and not is_same_value(candidate.value, anchor.value)


def _fit_to_budget(budget: ReadingBudget, candidates: Iterable[AnswerCandidate]) -> list[AnswerCandidate]:
    chosen, size = list[AnswerCandidate](), 0
    for candidate in candidates:
        size += len(candidate.passage.context) + len(candidate.passage.text)
        if len(chosen) == budget.passages or (len(chosen) >= 2 and size > budget.characters):
            break
        chosen.append(candidate)
    return chosen
