"""Read the best hits, follow the best of them forward, and read what that finds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from stilltrue.answer.extractive import features, known_changes, link_features
from stilltrue.answer.extractive.candidates import Candidate, CandidateMaker
from stilltrue.answer.extractive.question_kinds import kind_of_question
from stilltrue.models.reader.model import Reader
from stilltrue.models.scorers import scorer
from stilltrue.results.search import Chunk, Period
from stilltrue.search import bm25, follow_forward, fusion
from stilltrue.search.filters import Filters
from stilltrue.search.query import Key
from stilltrue.search.searcher import Found
from stilltrue.store.database import Database, Transaction
from stilltrue.text.sentence_windows import WINDOW
from stilltrue.text.terms import terms
from stilltrue.text.value_kinds import same_value


@dataclass(frozen=True)
class Allowance:
    """The reader takes nearly all of an answer's time, and in proportion to what it reads."""

    passages: int
    characters: int


HITS_CONSIDERED = 12
FIRST_READING, FIRST_SEQUELS, FURTHER_SEQUELS = Allowance(6, 1400), Allowance(7, 1400), Allowance(3, 450)
# The items of a list are spread over more passages than one value is.
FIRST_READING_FOR_A_LIST = Allowance(11, 2400)
# Set low by hand, since they only spare the reader what is almost surely nothing.
LEAST_TO_FOLLOW, LEAST_SUCCESSION, LEAST_TO_READ_AGAIN = 0.02, 0.005, 0.1
_LOOKED_AT = 30
# Points, on the scale of a hit's score, for the words of the question that a passage of a long chunk lacks.
_LOST_COVER, _FURTHER_PASSAGE, _ASSISTANT = 4.0, 1.5, 3.0
_MOST_NAMING = 30


@dataclass(frozen=True)
class Inquiry:
    """One question, as the reader is asked it."""

    text: str
    found: Found
    hits: Sequence[Chunk]
    """Those of the search that may answer."""
    pinned: Sequence[Chunk] = ()
    period: Period | None = None
    """The past time that it is about."""
    filters: Filters = Filters()  # noqa: RUF009 (it is immutable)

    @property
    def until(self) -> datetime | None:
        """What came after this changes nothing."""
        return self.period.end if self.period else None


def read(database: Database, reader: Reader, inquiry: Inquiry, own_names: str) -> list[Candidate]:
    """Every passage that was read, in time order."""
    maker = CandidateMaker(inquiry.found, own_names)
    if not (candidates := read_hits(database, reader, maker, inquiry)):
        return []
    chances = scorer("answers_alone")(features.alone(inquiry.text, inquiry.found, candidates))
    for candidate, chance in zip(candidates, chances.tolist(), strict=True):
        candidate.answers_alone = chance

    best = max(candidate.answers_alone for candidate in candidates)
    if best >= LEAST_TO_FOLLOW:
        # Of those that answer about as well, the earliest has the most after it.
        anchor = min((one for one in candidates if one.answers_alone >= 0.6 * best), key=lambda one: one.order)
        _follow(database, reader, maker, inquiry, candidates, anchor, FIRST_SEQUELS)
        # A second change often resembles the first more than it does the plain statement.
        changes = [one for one in candidates if _is_likely_change(one, anchor)]
        if changes:
            newest = max(changes, key=lambda one: one.order)
            _follow(database, reader, maker, inquiry, candidates, newest, FURTHER_SEQUELS)
        with database.read() as tx:
            link_features.measure(tx, inquiry.found, candidates)
    return sorted(candidates, key=lambda one: one.order)


def read_hits(database: Database, reader: Reader, maker: CandidateMaker, inquiry: Inquiry) -> list[Candidate]:
    """The likeliest passages of the search, each read alone."""
    with database.read() as tx:
        candidates = _first_candidates(tx, maker, inquiry)
    for candidate, reading in zip(candidates, reader.read(inquiry.text, [c.passage for c in candidates]), strict=True):
        candidate.alone = reading
    return candidates


def _first_candidates(tx: Transaction, maker: CandidateMaker, inquiry: Inquiry) -> list[Candidate]:
    found, pinned = inquiry.found, {chunk.id: chunk for chunk in inquiry.pinned}
    scores, period = {hit.id: hit.score for hit in found.result.hits}, found.query.period

    def is_in_period(chunk: Chunk) -> bool:
        return bool(period and period.start <= chunk.time < period.end)

    # The search lifts whatever is from the named period, but a value of that time was often stated before it.
    outside = [hit for hit in inquiry.hits if period and not is_in_period(hit)][:3]
    given = list((pinned | {hit.id: hit for hit in (*inquiry.hits[:HITS_CONSIDERED], *outside)}).values())
    ranked = []
    for chunk, of_chunk in zip(given, maker.make(tx, given), strict=True):
        score = scores.get(chunk.id, 0) + (100 if chunk.id in pinned else 0)
        score -= _ASSISTANT * _is_assistants_advice(found, chunk)
        score += fusion.IN_PERIOD * (chunk in outside[:2])
        whole = found.cover(chunk.text) if len(of_chunk) > 1 else 0
        for place, candidate in enumerate(of_chunk[:3]):
            candidate.score, candidate.is_pinned = scores.get(chunk.id), chunk.id in pinned
            lost = _LOST_COVER * max(whole - candidate.cover, 0) + _FURTHER_PASSAGE * place
            ranked.append((score - lost - 100 * (candidate.is_pinned and place > 1), candidate))
    allowance = FIRST_READING_FOR_A_LIST if kind_of_question(inquiry.text) == "list" else FIRST_READING
    return _within(allowance, (candidate for _, candidate in sorted(ranked, key=lambda entry: -entry[0])))


def _follow(
    database: Database,
    reader: Reader,
    maker: CandidateMaker,
    inquiry: Inquiry,
    candidates: list[Candidate],
    anchor: Candidate,
    allowance: Allowance,
) -> None:
    """Add the anchor's likeliest successors to the candidates, each read as its sequel."""
    scene, by_chunk = inquiry.found.scene, {one.chunk.id: one for one in sorted(candidates, key=_promise)}
    assert scene
    with database.read() as tx:
        known = [hit.id.number for hit in inquiry.hits]
        # A change often names the value that it replaces.
        if value_terms := tuple(terms(anchor.value))[:4]:
            known += bm25.find(tx, scene.catalog, Key(value_terms, "exact")).chunks[-_MOST_NAMING:].tolist()
        found = follow_forward.successors(tx, scene, [follow_forward.Anchor(anchor.chunk)], known, _LOOKED_AT)
        found = known_changes.first(tx, scene, anchor, found)
        found = [
            one
            for one in found
            if one.probability >= LEAST_SUCCESSION and (inquiry.until is None or one.chunk.time < inquiry.until)
            if one.chunk.id not in by_chunk or not by_chunk[one.chunk.id].sequel
            if not _is_assistants_advice(inquiry.found, one.chunk)
        ][: allowance.passages]
        new = [one.chunk for one in found if one.chunk.id not in by_chunk]
        by_chunk |= {made[0].chunk.id: made[0] for made in maker.make(tx, new, anchor)}
    scores = {hit.id: hit.score for hit in inquiry.found.result.hits}
    for successor in found:
        by_chunk[successor.chunk.id].succession = successor.probability
        by_chunk[successor.chunk.id].score = scores.get(successor.chunk.id)
    again = [one for one in candidates if one.order > anchor.order and one.answers_alone >= LEAST_TO_READ_AGAIN]
    waiting = dict.fromkeys([*again, *(by_chunk[one.chunk.id] for one in found)])
    sequels = _within(allowance, (one for one in waiting if not one.sequel))
    readings = reader.read(inquiry.text, [one.passage for one in sequels], anchor.passage)
    for candidate, reading in zip(sequels, readings, strict=True):
        candidate.sequel, candidate.anchor = reading, anchor
    candidates += [one for one in sequels if one not in candidates]


def _is_assistants_advice(found: Found, chunk: Chunk) -> bool:
    """An assistant's long replies repeat what they were told, and would use up the reading. Its short ones report."""
    is_asked_for = found.query.authors & found.query.assistants
    return chunk.author == "assistant" and len(chunk.text) > WINDOW and not is_asked_for


def _promise(candidate: Candidate) -> float:
    return candidate.answers_alone


def _is_likely_change(candidate: Candidate, anchor: Candidate) -> bool:
    is_read = bool(candidate.sequel and candidate.sequel.evidence > 0)
    return is_read and candidate.span.roles["unasserted"] < 0.5 and not same_value(candidate.value, anchor.value)


def _within(allowance: Allowance, candidates: Iterable[Candidate]) -> list[Candidate]:
    chosen, size = list[Candidate](), 0
    for candidate in candidates:
        size += len(candidate.passage.context) + len(candidate.passage.text)
        if len(chosen) == allowance.passages or (len(chosen) >= 2 and size > allowance.characters):
            break
        chosen.append(candidate)
    return chosen
