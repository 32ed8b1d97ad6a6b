"""Run a search, from the query to the hits. Keyword and vector search run in parallel."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from stilltrue.documents import sanitize_text
from stilltrue.errors import EmbedderError, UsageError, check_result_limit
from stilltrue.ids import Id
from stilltrue.messages import user_message
from stilltrue.models.embedders.protocol import Embedder
from stilltrue.observations import OSM_SOURCE
from stilltrue.results.search import Chunk, SearchHit, SearchResult
from stilltrue.search import candidates, fusion, hits, later_hits, repetition_penalty
from stilltrue.search.bm25 import TermMatches
from stilltrue.search.embedding import EmbeddingIndexer, text_to_embed
from stilltrue.search.filters import SearchFilters, apply_filters, calendar_from_settings
from stilltrue.search.indexing import index_terms
from stilltrue.search.language_survey import query_languages
from stilltrue.search.multilingual_index import backlog_notes, embed_chunks, embed_query, open_embedder
from stilltrue.search.multilingual_scan import MultilingualScan
from stilltrue.search.name_index import NameIndex
from stilltrue.search.prefix_completion import complete_last_word
from stilltrue.search.query import ParsedQuery, parse_query
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.search.successor_chunks import SearchState
from stilltrue.search.term_matching import match_terms
from stilltrue.search.vector_search import VectorScan
from stilltrue.settings import Settings, may_see_secrets
from stilltrue.store.database import Database, Transaction
from stilltrue.store.index import languages, multilingual_vectors, vectors
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray, ColumnArrays
from stilltrue.store.index.catalog import CatalogReader, ChunkCatalog
from stilltrue.store.index.vectors import FloatArray, SignBitColumns, SignBitsReader
from stilltrue.text.formatting import format_count
from stilltrue.text.periods import find_ambiguous_date
from stilltrue.text.secrets.masker import SecretMasker

SearchMode = Literal["hybrid", "keyword", "semantic"]

MAX_HITS = 10_000
MAX_QUERY_CHARACTERS = 100_000
# Candidates from each of keyword and vector search. The depth grows when duplicates of one chunk fill it.
CANDIDATES_PER_RETRIEVER = 100
CANDIDATE_DEPTH_FACTORS = (1, 8, 64)
# Only this much of a pasted page is read for a period, names and keywords. The embedder reads less.
_MAX_PARSED_CHARACTERS = 4000
# If less than this share of a query is in the embedder's vocabulary, the query's vector is meaningless.
_MIN_KNOWN_SHARE = 0.35
# Counting further would slow every search during a large import.
_MAX_PENDING_COUNTED = 5000


@dataclass(frozen=True)
class DetailedSearchResult:
    """A search's result, with what an answer needs to weigh it."""

    result: SearchResult
    query: ParsedQuery
    matches: list[TermMatches]
    searched: int
    """How many chunks passed the filters."""
    is_listing: bool = False
    """Whether the query has no subject, so that the hits simply list its period or author, newest first."""
    embedder: Embedder | None = None
    vector: FloatArray | None = None
    previous: Mapping[Id, Id] = field(default_factory=dict)
    """For each hit, the id of the chunk before it."""
    named_authors: frozenset[str] = frozenset()
    state: SearchState | None = None
    """What is needed to find a hit's successors. `None` if the search used no vectors."""
    masked_vectors: Mapping[int, FloatArray] = field(default_factory=dict)
    """Vectors that replace the stored ones, for chunks with a secret that the caller may not see."""
    masker: SecretMasker | None = None
    """Knows the secrets in the hits, if the caller or the embedder may not see them."""
    hides_secrets: bool = False
    """Whether secrets are hidden from the caller, and not only from the embedder."""
    multilingual: MultilingualScan | None = None
    """Set if the memory has text in other languages."""

    @property
    def named_people(self) -> frozenset[str]:
        """The named authors, unless the question names only an assistant, or just says "I"."""
        return self.named_authors if self.query.authors - self.query.assistants else frozenset()

    @cached_property
    def term_idfs(self) -> dict[str, float]:
        """The inverse document frequency of each of the query's words."""
        return {" ".join(term.key.terms): term.idf for term in self.matches if term.key.role == "word"}

    def masked(self, text: str) -> str:
        return self.masker.mask(text) if self.masker else text

    def query_coverage(self, text: str) -> float:
        """Return the share of the query's words that the text has, weighted by rarity."""
        present = f" {' '.join(index_terms(self.masked(text) if self.hides_secrets else text))} "
        covered = sum(term.idf for term in self.matches if term.key.role == "word" and term.is_among(present))
        return covered / (sum(self.term_idfs.values()) or 1)


class Searcher:
    def __init__(
        self, database: Database, settings: Settings, embedding: EmbeddingIndexer, assistant: str | None
    ) -> None:
        self._assistant, self._is_for_a_hosted_model = assistant, False
        self._database = database
        self._settings = settings
        self._embedding = embedding
        self._catalog = CatalogReader()
        self._bits = SignBitsReader()
        self._multilingual_bits = multilingual_vectors.new_block_cache()
        self._active_searches: list[None] = []  # A counter. List operations need no lock.
        self._names: tuple[object, NameIndex, NameIndex] = (None, NameIndex({}), NameIndex({}))

    def for_a_hosted_model(self) -> "Searcher":
        """Return a searcher that shares these indexes, but finds nothing by a secret."""
        searcher = copy(self)
        searcher._is_for_a_hosted_model = True
        return searcher

    def secret_filter(self) -> SecretFilter | None:
        """Return a new filter, or `None` if the caller may see secrets."""
        may_see = self._assistant is None or may_see_secrets(self._settings, "assistants", self._assistant)
        return None if may_see and not self._is_for_a_hosted_model else SecretFilter(self._database)

    def search(
        self,
        text: str,
        limit: int,
        filters: SearchFilters,
        *,
        spread: bool = True,
        mode: SearchMode = "hybrid",
        follow: bool = False,
    ) -> DetailedSearchResult:
        """Search. `spread` penalises repeated documents, and `follow` adds the later chunks that may change a hit."""
        self._active_searches.append(None)
        try:
            return self._search(_validate_query(text, limit), limit, filters, spread, mode, follow)
        finally:
            self._active_searches.pop()

    def _search(
        self, text: str, limit: int, filters: SearchFilters, spread: bool, mode: SearchMode, follow: bool
    ) -> DetailedSearchResult:
        settings, secrets = self._settings.list(), self.secret_filter()
        calendar = calendar_from_settings(self._database.clock, settings)
        with self._database.read() as tx:
            catalog = self._catalog.read(tx)
            authors, apps = self._name_indexes(catalog)
            allowed, notes = apply_filters(tx, filters, catalog, authors, apps, calendar)
            text = complete_last_word(tx, catalog, text, authors, apps, secrets)
            counts = languages.get_counts(tx)
            query = parse_query(text, calendar, authors, apps, settings["user.name"], query_languages(counts, text))
            if date := find_ambiguous_date(text, calendar):
                notes.append(f"{date} could have the day or the month first. Write YYYY-MM-DD, or set time.date_order.")
            if not catalog.count:
                notes = [user_message("empty_memory")]
            empty = SearchResult([], query.period, False, notes)
            found = DetailedSearchResult(empty, query, [], int(np.count_nonzero(allowed)))
            if not found.searched:
                return found
            listed = None
            if not query.has_subject:
                listed = candidates.list_without_subject(tx, query, catalog, allowed, filters != SearchFilters())
            if listed is not None:
                found = replace(found, is_listing=True)
                listed = listed[: CANDIDATE_DEPTH_FACTORS[-1] * CANDIDATES_PER_RETRIEVER + limit]
                shown, _ = hits.build_hits(tx, query, listed, np.zeros(len(listed)), limit + 1, {})
            else:
                found, scan = self._match_terms_and_scan(tx, found, catalog, mode)
                if mode != "keyword" and query.has_subject and self._embedding.has_multilingual_vectors(tx):
                    found = replace(found, multilingual=self._multilingual_scan(tx, found, scan, catalog, counts))
                found, shown = _rank_hits(tx, found, scan, catalog, allowed, limit + 1, spread, secrets)
                if scan and shown:
                    state = SearchState(catalog, allowed, scan.words, scan.query, found.matches, found.masked_vectors)
                    found = replace(found, state=state)
                    shown = later_hits.insert_later_hits(tx, state, shown) if follow else shown
        is_masked = secrets or (found.embedder and not found.embedder.may_see_secrets)
        before, named = catalog.columns["previous"], query.authors or query.user
        return replace(
            found,
            result=replace(found.result, hits=shown[:limit], more=len(shown) > limit),
            previous={hit.id: Id("chunk", before[hit.id.number]) for hit in shown},
            named_authors=frozenset(map(authors.name_for_label, named)),
            masker=SecretFilter(self._database).masker(shown) if is_masked else None,
            hides_secrets=secrets is not None,
        )

    def filter_chunks(self, tx: Transaction, filters: SearchFilters) -> tuple[ChunkCatalog, BoolArray]:
        """Return the catalog, and a mask of the chunks that the caller may see and that pass the filters."""
        catalog, calendar = self._catalog.read(tx), calendar_from_settings(self._database.clock, self._settings.list())
        return catalog, apply_filters(tx, filters, catalog, *self._name_indexes(catalog), calendar)[0]

    def load_columns_and_bits(
        self, tx: Transaction, space: vectors.EmbeddingSpace
    ) -> tuple[ColumnArrays, SignBitColumns]:
        """Return the catalog's columns and the vectors' sign bits, for every scope."""
        return self._catalog.read(tx).columns, self._bits.read(tx, space)

    def _match_terms_and_scan(
        self, tx: Transaction, found: DetailedSearchResult, catalog: ChunkCatalog, mode: SearchMode
    ) -> tuple[DetailedSearchResult, VectorScan | None]:
        query, notes = found.query, found.result.notes

        def keywords() -> list[TermMatches]:
            return match_terms(tx, catalog, query)

        if mode == "keyword":
            return replace(found, matches=keywords()), None
        try:
            embedder, space = self._embedding.query_embedder(tx)
            if pending := vectors.count_queued(tx, _MAX_PENDING_COUNTED):
                least = "At least " if pending == _MAX_PENDING_COUNTED else ""
                problem = f"{least}{format_count(pending, 'passage')} can be found only by keyword until embedded."
                notes.append(user_message("embedding_pending", problem=problem))
            if not query.has_subject or embedder.vocabulary_coverage(query.subject) < _MIN_KNOWN_SHARE:
                return replace(found, matches=keywords()), None
            bits = self._bits.read(tx, space)
            if len(self._active_searches) > 1:  # The other cores have searches of their own.
                scan = VectorScan(bits, embedder.embed([query.subject])[0])
                matched = keywords() if mode == "hybrid" else []
            else:
                with ThreadPoolExecutor(1) as pool:
                    scanning = pool.submit(lambda: VectorScan(bits, embedder.embed_one(query.subject)))
                    matched = keywords() if mode == "hybrid" else []
                    scan = scanning.result()
        except EmbedderError as error:
            notes.append(f"Searched by keyword only. {error}")
            return replace(found, matches=keywords()), None
        return replace(found, matches=matched, embedder=embedder, vector=scan.query), scan

    def _multilingual_scan(
        self,
        tx: Transaction,
        found: DetailedSearchResult,
        usual: VectorScan | None,
        catalog: ChunkCatalog,
        counts: languages.LanguageCounts,
    ) -> MultilingualScan | None:
        try:
            embedder = open_embedder()
            vector = embed_query(embedder, found.query.subject)
        except EmbedderError as error:
            found.result.notes.append(f"Other languages were searched by keyword only. {error}")
            return None
        found.result.notes.extend(backlog_notes(tx))
        columns, is_memory_foreign = (
            self._multilingual_bits.refresh(tx)[0],
            2 * counts.foreign_passages > counts.passages,
        )
        return MultilingualScan(
            usual,
            embedder,
            vector,
            columns,
            len(catalog.visible),
            is_query_foreign=found.query.is_foreign,
            is_memory_foreign=is_memory_foreign,
        )

    def _name_indexes(self, catalog: ChunkCatalog) -> tuple[NameIndex, NameIndex]:
        names = self._names
        if names[0] is not catalog.labels:
            labels = catalog.labels
            names = self._names = labels, NameIndex(labels["author"]), NameIndex(labels["app"])
        return names[1], names[2]


def _rank_hits(
    tx: Transaction,
    found: DetailedSearchResult,
    scan: VectorScan | None,
    catalog: ChunkCatalog,
    allowed: BoolArray,
    wanted: int,
    spread: bool,
    secrets: SecretFilter | None,
) -> tuple[DetailedSearchResult, list[SearchHit]]:
    masked: dict[int, Chunk] = {}
    if secrets:  # Filter the rare words first, since their matches would decide the candidates.
        rare = [term.chunks for term in found.matches if len(term.chunks) <= CANDIDATES_PER_RETRIEVER]
        found = _without_secrets(found, np.concatenate([np.zeros(0, np.int64), *rare]), catalog, secrets)
    for factor in CANDIDATE_DEPTH_FACTORS:
        depth = max(CANDIDATES_PER_RETRIEVER * factor, wanted)
        pool, is_full = candidates.select_candidates(
            tx, found.query, found.matches, found.multilingual or scan, catalog, allowed, depth
        )
        if not len(pool.chunks):
            return found, []
        if secrets:
            masked = secrets.masked(pool.chunks.tolist())
            found, pool = _with_masked_vectors(_without_secrets(found, pool.chunks, catalog, secrets), pool, masked)
            pool = _with_masked_multilingual_scores(found.multilingual, pool, masked)
        scores = fusion.fuse_scores(found.query, found.matches, pool, catalog.columns)
        for label in catalog.labels_of_apps([OSM_SOURCE]):
            scores += fusion.OSM_PLACE_PENALTY * (catalog.columns["app"][pool.chunks] == label)
        if found.query.is_sentence:
            best = np.argsort(-scores)[: repetition_penalty.MAX_RESCORED_CHUNKS]
            scores[best] -= repetition_penalty.repetition_penalties(
                tx, found.matches, found.vector, pool.chunks[best], catalog.columns, found.masked_vectors
            )
        # Between equal scores, the chunk nearer to now is likelier to be still true.
        distances = np.abs(catalog.columns["time"][pool.chunks] - tx.now)
        order: ChunkIdArray = np.lexsort((distances, -scores))[: np.isfinite(scores).sum()]
        ranked, scores = pool.chunks[order], scores[order]
        if spread:
            scores = hits.diversify_by_document(scores, catalog.columns["document"][ranked])
            order = np.argsort(-scores, kind="stable")
            ranked, scores = ranked[order], scores[order]
        shown, needs_more = hits.build_hits(tx, found.query, ranked, scores, wanted, masked)
        if not (
            is_full and (needs_more or any(len(hit.copies) >= depth // 2 for hit in shown)) and len(ranked) >= depth
        ):
            break
    return found, shown


def _without_secrets(
    found: DetailedSearchResult, chunks: ChunkIdArray, catalog: ChunkCatalog, secrets: SecretFilter
) -> DetailedSearchResult:
    return replace(found, matches=[secrets.without_secrets(term, chunks, catalog.count) for term in found.matches])


def _with_masked_vectors(
    found: DetailedSearchResult, pool: fusion.CandidateChunks, masked: dict[int, Chunk]
) -> tuple[DetailedSearchResult, fusion.CandidateChunks]:
    """Embed the masked texts and use those vectors, since a stored vector is close to the secret in its text."""
    if not (masked and found.embedder and found.vector is not None):
        return found, pool
    rows, cosines = pool.chunks.searchsorted(list(masked)), pool.cosines.copy()
    try:
        texts = [text_to_embed(chunk.title, chunk.heading, chunk.text) for chunk in masked.values()]
        embeddings = found.embedder.embed(texts)
    except EmbedderError as error:
        found.result.notes.append(f"Some passages were searched by keyword only. {error}")
        embeddings = np.zeros((len(masked), len(found.vector)), np.float32)
    cosines[rows] = embeddings @ found.vector * pool.has_meaning[rows]
    return replace(found, masked_vectors=dict(zip(masked, embeddings, strict=True))), replace(pool, cosines=cosines)


def _with_masked_multilingual_scores(
    scan: MultilingualScan | None, pool: fusion.CandidateChunks, masked: dict[int, Chunk]
) -> fusion.CandidateChunks:
    if not (scan and (handled := {number: chunk for number, chunk in masked.items() if scan.handles_chunk(number)})):
        return pool
    matrices = embed_chunks(scan.embedder, [(chunk.title, chunk.heading, chunk.text) for chunk in handled.values()])
    cosines = pool.cosines.copy()
    cosines[pool.chunks.searchsorted(list(handled))] = scan.scores(dict(zip(handled, matrices, strict=True)))
    return replace(pool, cosines=cosines)


def _validate_query(text: str, limit: int) -> str:
    if not isinstance(text, str):
        raise UsageError("A query is a string.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most. Shorten it.")
    check_result_limit(limit, MAX_HITS)
    return sanitize_text(text[:_MAX_PARSED_CHARACTERS]).strip()
