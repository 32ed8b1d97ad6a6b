"""Applies changes that were detected earlier, and the user's reviews of them, to an answer's candidates."""

from collections.abc import Sequence

from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.search.successor_chunks import SearchState, SuccessorChunk
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.facts import passage_changes, reviews
from stilltrue.store.facts.passage_changes import PassageChange

# An unreviewed change is enough to put the old value in doubt, but not to replace it.
_FOUND, _ACCEPTED = 0.4, 0.98
_PLAUSIBLE = 0.3


def prepend_known_successors(
    tx: Transaction, scene: SearchState, anchor: AnswerCandidate, successors: list[SuccessorChunk]
) -> list[SuccessorChunk]:
    """Put the chunks that are known to change the anchor's value before the other successors."""
    changes = _changes_to_value(tx, anchor)
    known = {change.new: change.probability for change in changes if scene.allowed[change.new : change.new + 1].any()}
    by_id = {successor.chunk.id: successor for successor in successors}
    rows = chunks.fetch(tx, [*known])
    listed = [by_id.pop(chunk.id, SuccessorChunk(chunk, anchor.chunk, known[n] / 4)) for n, chunk in rows.items()]
    return [*listed, *by_id.values()]


def adjust_scores(tx: Transaction, candidates: Sequence[AnswerCandidate]) -> None:
    for old in (entry for entry in candidates if entry.p_asserted >= _PLAUSIBLE):
        number = old.chunk.id.number
        reviewed = {new: review.verdict for (_, new), review in reviews.latest_by_chunk_pair(tx, [number]).items()}
        found = {entry.new: entry for entry in _changes_to_value(tx, old)}
        for later in candidates:
            change = found.get(new := later.chunk.id.number)
            if reviewed.get(new) == "dismissed" and (change or not _is_of_another_value(tx, number, new)):
                later.p_asserted = later.p_successor = later.p_alone = 0
            elif change and _has_the_value(later, change.new_span):
                later.p_asserted = max(later.p_asserted, _ACCEPTED if new in reviewed else _FOUND * change.probability)


def _changes_to_value(tx: Transaction, candidate: AnswerCandidate) -> list[PassageChange]:
    found = passage_changes.by_earlier_chunks(tx, [candidate.chunk.id.number])
    return [change for change in found if _has_the_value(candidate, change.old_span)]


def _is_of_another_value(tx: Transaction, old: int, new: int) -> bool:
    """Return whether the pair has a known change. A review may sync here before this device has found its change."""
    return any(change.new == new for change in passage_changes.by_earlier_chunks(tx, [old]))


def _has_the_value(candidate: AnswerCandidate, span: tuple[int, int]) -> bool:
    return candidate.start + candidate.best_span.start < span[1] and span[0] < candidate.start + candidate.best_span.end
