"""Stored text as it is for a caller who may not see secrets, so that searching for a guess cannot confirm it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk
from stilltrue.search.bm25 import Matches, rarity_of
from stilltrue.search.indexing import address_of, context_of
from stilltrue.store import chunks
from stilltrue.store.database import Database
from stilltrue.store.index.blocks import Ids
from stilltrue.store.secret_context import surroundings
from stilltrue.text.secrets.detector import REMOVED
from stilltrue.text.secrets.masker import Masker
from stilltrue.text.terms import terms


class SecretFilter:
    """For one search, since what is a secret changes with what is stored around it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: set[int] = set()
        self._masked: dict[int, Chunk] = {}

    def masked(self, numbers: Iterable[int]) -> dict[int, Chunk]:
        """Those of the chunks that have a secret, with it masked."""
        wanted = set(numbers)
        with self._database.read() as tx:
            for number, chunk in chunks.fetch(tx, sorted(wanted - self._read)).items():
                masker = self.masker(chunk)
                masker.learn("\n".join(filter(None, [chunk.title, chunk.heading, chunk.url])))
                if masker.knows_any and (shown := masker.mask_result(chunk)) != chunk:
                    self._masked[number] = shown
        self._read |= wanted
        return {number: self._masked[number] for number in wanted & self._masked.keys()}

    def masker(self, found: object) -> Masker:
        """One that knows the secrets in a chunk or a fact, or in a list of them."""
        masker = Masker()
        masker.learn_from(found, partial(surroundings, self._database))
        return masker

    def hidden_terms(self, fact: Fact) -> set[str]:
        """Those that it has only inside a secret."""
        text = f"{fact.subject or ''}\n{fact.attribute or ''}\n{fact.text}\n{fact.value or ''}"
        return set(terms(text)) - set(terms(self.masker(fact).mask(text).replace(REMOVED, " ")))

    def without_secrets(self, found: Matches, among: Ids, total: int) -> Matches:
        """Drops the chunks of `among` that have the key only inside a secret. `total` counts all chunks."""
        phrase = f" {' '.join(found.key.terms)} "
        masked = self.masked(np.intersect1d(found.chunks, among).tolist())
        hidden = [number for number, chunk in masked.items() if phrase not in _indexed(chunk)]
        kept = ~np.isin(found.chunks, hidden)
        rarity = rarity_of(int(kept.sum()), total)
        return replace(found, rarity=rarity, chunks=found.chunks[kept], strengths=found.strengths[kept])


def _indexed(chunk: Chunk) -> str:
    text = f"{chunk.text} {context_of(chunk.title, chunk.heading)} {address_of(chunk.url)}"
    return " ".join(f" {' '.join(terms(part))} " for part in text.split(REMOVED))
