"""Mask stored text for a caller who may not see secrets, so that searching for a guess cannot confirm it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk
from stilltrue.search.bm25 import TermMatches, rarity_of
from stilltrue.search.indexing import index_terms, indexable_url, title_breadcrumb
from stilltrue.store import chunks
from stilltrue.store.database import Database
from stilltrue.store.index.blocks import ChunkIdArray
from stilltrue.store.secret_context import load_secret_context
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER
from stilltrue.text.secrets.masker import SecretMasker
from stilltrue.text.terms import stemmed_words


class SecretFilter:
    """Use for one search only, since what counts as a secret depends on the text stored around it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checked: set[int] = set()
        self._masked: dict[int, Chunk] = {}

    def masked(self, numbers: Iterable[int]) -> dict[int, Chunk]:
        """Return a masked copy of each of the chunks that has a secret."""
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
        """Return a masker that knows the secrets in a chunk or a fact, or in a list of them."""
        masker = SecretMasker()
        masker.collect_from_result(found, partial(load_secret_context, self._database))
        return masker

    def hidden_terms(self, fact: Fact) -> set[str]:
        """Return the terms that the fact has only inside a secret."""
        text = f"{fact.subject or ''}\n{fact.attribute or ''}\n{fact.text}\n{fact.value or ''}"
        visible = self.masker(fact).mask(text).replace(SECRET_PLACEHOLDER, " ")
        return set(stemmed_words(text)) - set(stemmed_words(visible))

    def without_secrets(self, matches: TermMatches, among: ChunkIdArray, total: int) -> TermMatches:
        """Drop the chunks of `among` that have the term only inside a secret. `total` is the number of all chunks."""
        masked = self.masked(np.intersect1d(matches.chunks, among).tolist())
        hidden = [number for number, chunk in masked.items() if not matches.is_among(_indexed_terms(chunk))]
        kept = ~np.isin(matches.chunks, hidden)
        rarity = rarity_of(int(kept.sum()), total)
        return replace(matches, idf=rarity, chunks=matches.chunks[kept], strengths=matches.strengths[kept])


def _indexed_terms(chunk: Chunk) -> str:
    text = f"{chunk.text} {title_breadcrumb(chunk.title, chunk.heading)} {indexable_url(chunk.url)}"
    return " ".join(f" {' '.join(index_terms(part))} " for part in text.split(SECRET_PLACEHOLDER))
