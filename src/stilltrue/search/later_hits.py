"""Put each later passage that may change a hit right after that hit, and link the two."""

from dataclasses import replace

from stilltrue.results.search import SearchHit
from stilltrue.search.successor_chunks import AnchorChunk, SearchState, SuccessorChunk, find_successors
from stilltrue.store.database import Transaction
from stilltrue.store.facts import reviews

# Look for successors of this many top hits, if they score within this of the first.
MAX_ANCHORS, MAX_ANCHOR_SCORE_GAP = 2, 3.0
# How many later chunks are scored by their text, and how many of those may be inserted.
MAX_SCORED_CHUNKS, MAX_LATER_HITS = 12, 3
# Chosen on the calibration data: a lower value finds few more changes, and pushes other evidence out of the first five.
MIN_CHANGE_PROBABILITY = 0.02


def select_anchors(hits: list[SearchHit]) -> list[AnchorChunk]:
    best = [AnchorChunk(hit, max(hits[0].score - hit.score, 0)) for hit in hits[:MAX_ANCHORS]]
    return [anchor for anchor in best if anchor.shortfall <= MAX_ANCHOR_SCORE_GAP]


def insert_later_hits(tx: Transaction, state: SearchState, hits: list[SearchHit]) -> list[SearchHit]:
    known = [hit.id.number for hit in hits]
    copies = {copy.id for hit in hits for copy in hit.copies}
    chosen: dict[str, SuccessorChunk] = {}
    reviewed = reviews.latest_by_chunk_pair(tx, known[:MAX_ANCHORS]).items()
    dismissed = {pair for pair, review in reviewed if review.verdict == "dismissed"}
    for successor in find_successors(tx, state, select_anchors(hits), known, MAX_SCORED_CHUNKS):
        is_new = successor.chunk.id not in copies and successor.chunk.text != successor.anchor.text
        is_new &= (successor.anchor.id.number, successor.chunk.id.number) not in dismissed
        if is_new and successor.probability >= MIN_CHANGE_PROBABILITY and len(chosen) < MAX_LATER_HITS:
            chosen.setdefault(successor.chunk.id, successor)
    by_id, ordered = {hit.id: hit for hit in hits}, dict[str, SearchHit]()
    for hit in hits:
        later = [successor.chunk for successor in chosen.values() if successor.anchor.id == hit.id]
        linked = [chunk.id for chunk in later]
        # A hit that has moved up keeps its new place and score.
        ordered[hit.id] = replace(ordered.get(hit.id, hit), later=linked) if later else ordered.get(hit.id, hit)
        for chunk in later:
            found = by_id.get(chunk.id) or SearchHit(**vars(chunk), score=0, copies=[])
            ordered.setdefault(chunk.id, replace(found, score=hit.score))
    return list(ordered.values())
