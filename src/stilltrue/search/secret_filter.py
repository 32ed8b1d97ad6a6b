"""Stored text as it is for a caller who may not see secrets, so that searching for a guess cannot confirm it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk
from stilltrue.search.bm25 import TermMatches, rarity_of
from stilltrue.search.indexing import indexable_url, title_breadcrumb
from stilltrue.store import chunks
from stilltrue.store.database import Database
from stilltrue.store.index.blocks import ChunkIdArray
from stilltrue.store.secret_context import load_secret_context
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER
from stilltrue.text.secrets.masker import SecretMasker
from stilltrue.text.terms import stemmed_terms


class SecretFilter:
    """For one search, since what is a secret changes with what is stored around it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checked: set[int] = set()
        self._masked: dict[int, Chunk] = {}

    def masked(self, numbers: Iterable[int]) -> dict[int, Chunk]:
        """Those of the chunks that have a secret, with it masked."""
        wanted = set(numbers)
        with self._database.read() as tx:
            for number, chunk in chunks.fetch(tx, sorted(wanted - self._checked)).items():
                masker = self.masker(chunk)
                masker.collect_from_text("\n".join(filter(None, [chunk.title, chunk.heading, chunk.url])))
                if masker.knows_any and (shown := masker.mask_result(chunk)) != chunk:
                    self._masked[number] = shown
        self._checked |= wanted
        return {number: self._masked[number] for number in wanted & self._masked.keys()}

    def masker(self, found: object) -> SecretMasker:
        """One that knows the secrets in a chunk or a fact, or in a list of them."""
        masker = SecretMasker()
        masker.collect_from_result(found, partial(load_secret_context, self._database))
        return masker

    def hidden_terms(self, fact: Fact) -> set[str]:
        """Those that it has only inside a secret."""
        text = f"{fact.subject or ''}\n{fact.attribute or ''}\n{fact.text}\n{fact.value or ''}"
        return set(stemmed_terms(text)) - set(
            stemmed_terms(self.masker(fact).mask(text).replace(SECRET_PLACEHOLDER, " "))
        )

    def without_secrets(self, matches: TermMatches, among: ChunkIdArray, total: int) -> TermMatches:
        """Drops the chunks of `among` that have the key only inside a secret. `total` counts all chunks."""
        phrase = f" {' '.join(matches.key.terms)} "
        masked = self.masked(np.intersect1d(matches.chunks, among).tolist())
        hidden = [number for number, chunk in masked.items() if phrase not in _indexed_terms(chunk)]
        kept = ~np.isin(matches.chunks, hidden)
        rarity = rarity_of(int(kept.sum()), total)
        return replace(matches, rarity=rarity, chunks=matches.chunks[kept], strengths=matches.strengths[kept])


def _indexed_terms(chunk: Chunk) -> str:
    text = f"{chunk.text} {title_breadcrumb(chunk.title, chunk.heading)} {indexable_url(chunk.url)}"
    return " ".join(f" {' '.join(stemmed_terms(part))} " for part in text.split(SECRET_PLACEHOLDER))
