"""Put each later passage that may change a hit right after that hit, and link the two."""

from dataclasses import replace

from stilltrue.ids import Id
from stilltrue.results.search import Hit
from stilltrue.search.follow_forward import Anchor, Scene, Successor, successors
from stilltrue.store.database import Transaction
from stilltrue.store.facts import reviews

# The best hits are followed, as far as their scores are this close to the first.
MOST_ANCHORS, MOST_SHORTFALL = 2, 3.0
# How many later chunks have their text looked at, and how many of them may be given.
LOOKED_AT, MOST_GIVEN = 12, 3
# Chosen on the calibration lives: a lower one finds few more changes, and pushes other evidence out of the first five.
LEAST_PROBABILITY = 0.02


def anchors_of(hits: list[Hit]) -> list[Anchor]:
    best = [Anchor(hit, max(hits[0].score - hit.score, 0)) for hit in hits[:MOST_ANCHORS]]
    return [anchor for anchor in best if anchor.shortfall <= MOST_SHORTFALL]


def with_later(tx: Transaction, scene: Scene, hits: list[Hit]) -> list[Hit]:
    known = [hit.id.number for hit in hits]
    copies = {copy.id for hit in hits for copy in hit.copies}
    given: dict[str, Successor] = {}
    reviewed = reviews.latest(tx, known[:MOST_ANCHORS]).items()
    dismissed = {(Id("chunk", old), Id("chunk", new)) for (old, new), one in reviewed if one.verdict == "dismissed"}
    for successor in successors(tx, scene, anchors_of(hits), known, LOOKED_AT):
        is_new = successor.chunk.id not in copies and successor.chunk.text != successor.anchor.text
        is_new &= (successor.anchor.id, successor.chunk.id) not in dismissed
        if is_new and successor.probability >= LEAST_PROBABILITY and len(given) < MOST_GIVEN:
            given.setdefault(successor.chunk.id, successor)
    by_id, placed = {hit.id: hit for hit in hits}, dict[str, Hit]()
    for hit in hits:
        later = [successor.chunk for successor in given.values() if successor.anchor.id == hit.id]
        linked = [chunk.id for chunk in later]
        # A hit that has moved up keeps its new place and score.
        placed[hit.id] = replace(placed.get(hit.id, hit), later=linked) if later else placed.get(hit.id, hit)
        for chunk in later:
            found = by_id.get(chunk.id) or Hit(**vars(chunk), score=0, copies=[])
            placed.setdefault(chunk.id, replace(found, score=hit.score))
    return list(placed.values())
