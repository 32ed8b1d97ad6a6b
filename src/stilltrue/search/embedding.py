"""Keep the stored vectors in step with the chunks and with the chosen embedder."""

from contextlib import suppress

from stilltrue.errors import EmbedderError
from stilltrue.messages import user_message
from stilltrue.models import hub
from stilltrue.models.embedders.protocol import Embedder
from stilltrue.net import NetworkClient
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.search import language_survey
from stilltrue.search.indexing import title_breadcrumb, update_keyword_index
from stilltrue.search.multilingual_index import MultilingualIndexer
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.settings import SETTINGS, Settings
from stilltrue.store.database import Database, Transaction
from stilltrue.store.index import multilingual_vectors, rebuild, vectors
from stilltrue.store.index.vectors import EmbeddingSpace


def text_to_embed(title: str | None, heading: str | None, text: str) -> str:
    context = title_breadcrumb(title, heading)[:200]
    return f"{context}\n{text}" if context and not text.startswith(context) else text


class EmbeddingIndexer:
    def __init__(self, database: Database, settings: Settings, network: NetworkClient) -> None:
        self._database = database
        self._settings = settings
        self._network = network
        self.multilingual = MultilingualIndexer(database, network)

    def has_multilingual_vectors(self, tx: Transaction) -> bool:
        return multilingual_vectors.is_enabled(tx) and self._allows_multilingual()

    def _allows_multilingual(self) -> bool:
        """An embedder that the user chose is used alone."""
        is_default = self._settings.get("embedder.model") == SETTINGS["embedder.model"].default
        return is_default and self._settings.get("embedder.multilingual") == "auto"

    def query_embedder(self, tx: Transaction) -> tuple[Embedder, EmbeddingSpace]:
        """Return the embedder that made the stored vectors, without any request. Raise if it is unavailable."""
        model, space = self._model(), vectors.get_embedding_space(tx)
        embedder = self._provider_embedder(model, space)
        if space and space.model != model:
            raise _embedder_mismatch_error(space, model)
        if space and embedder is None:
            embedder = hub.find_embedder(model, space.folder)
        if space is None or embedder is None:
            cause = f"The embedding model {model} is not on this machine" if space else "Only keywords are indexed"
            raise EmbedderError(user_message("not_embedded", cause=cause))
        if embedder.fingerprint != space.fingerprint:
            raise _embedder_mismatch_error(space, model)
        return embedder, space

    def embed_pending(
        self, progress: ProgressCallback, *, afresh: bool = False, newest: int | None = None, may_download: bool = True
    ) -> int:
        """Embed the queued chunks, or only the `newest` of them, and return how many were embedded.

        With `afresh`, embed every chunk and discard the vectors of any other embedder. Without `may_download`, the
        multilingual embedder is used only if the memory has it already. Its backlog is left to `embed_backlog`.
        """
        counts = language_survey.count_new_text(self._database)
        with self._database.read() as tx:
            first_new, is_enabled = vectors.first_queued_id(tx), multilingual_vectors.is_enabled(tx)
        done = self._embed_with_chosen_model(progress, afresh, newest)
        is_wanted = is_enabled or (may_download and language_survey.is_multilingual(counts))
        if is_wanted and self._allows_multilingual():
            if may_download:
                self.multilingual.enable(first_new, progress)
            self.multilingual.embed_queued(progress, with_backlog=False, at_most=newest or -1)
        return done

    def has_backlog(self) -> bool:
        """Return whether older text still has to be indexed again, or embedded for other languages."""
        with self._database.read() as tx:
            is_queued = self.has_multilingual_vectors(tx) and multilingual_vectors.count_queued(tx, at_most=1)
            return bool(is_queued or rebuild.last_outdated_chunk(tx))

    def embed_backlog(self, progress: ProgressCallback, at_most: int | None = None) -> int:
        """Bring older text up to date, or about `at_most` chunks of it. Return how many chunks that took."""
        done = update_keyword_index(self._database, progress, at_most)
        if not (done and at_most) and self._allows_multilingual():
            done += self.multilingual.embed_queued(progress, with_backlog=True, at_most=at_most or -1)
        return done

    def _embed_with_chosen_model(self, progress: ProgressCallback, afresh: bool, newest: int | None) -> int:
        model = self._model()
        with self._database.read() as tx:
            old = vectors.get_embedding_space(tx)
            # Vectors that came by sync are of no use until their model is here, to embed a query.
            lacks_model = old and old.model == model and not (old.folder or _split_provider_model(model))
            if not (afresh or lacks_model or vectors.count_queued(tx, at_most=1)):
                return 0
        # Whoever has just stated the `newest` is waiting for a verdict, so those requests are not retried.
        resume = None if newest else "stilltrue reindex" if afresh else "stilltrue reindex --missing"
        embedder = self._provider_embedder(model, None if afresh else old, resume)
        if old and old.model != model and not afresh:
            raise _embedder_mismatch_error(old, model)
        embedder = embedder or self._find_or_download(model, old, progress)
        return self._embed_queue(embedder, self._save_space(model, embedder, old, afresh), progress, newest)

    def _find_or_download(self, model: str, old: EmbeddingSpace | None, progress: ProgressCallback) -> Embedder:
        if embedder := hub.find_embedder(model, old.folder if old and old.model == model else None):
            return embedder
        progress(Progress("downloading", 0))
        return hub.download_embedder(model, self._network)

    def _embed_queue(
        self, embedder: Embedder, space: EmbeddingSpace, progress: ProgressCallback, newest: int | None
    ) -> int:
        with self._database.read() as tx:
            total = newest or vectors.count_queued(tx)
        done = 0
        progress(Progress("embedding", done, total))
        while True:
            with self._database.read() as tx:
                batch = vectors.queued_chunks(tx, newest - done if newest else embedder.batch)
            if not batch:
                return done
            # A password may be recognisable only by the message before it, or by the attribute of its fact.
            numbers = [chunk.number for chunk in batch]
            masked = {} if embedder.may_see_secrets else SecretFilter(self._database).masked(numbers)
            sent = [masked.get(chunk.number) or chunk for chunk in batch]
            embeddings = embedder.embed([text_to_embed(chunk.title, chunk.heading, chunk.text) for chunk in sent])
            with self._database.write() as tx:
                current = vectors.get_embedding_space(tx) or space
                if current.fingerprint != space.fingerprint:
                    raise EmbedderError(f"Another process is changing the embedder to {current.model}. Let it finish.")
                done += vectors.put(tx, space, [chunk.ticket for chunk in batch], embeddings)
            progress(Progress("embedding", done, max(done, total)))

    def configured_model(self) -> str | None:
        with suppress(EmbedderError):
            return self._model()
        return None

    def _save_space(self, model: str, embedder: Embedder, old: EmbeddingSpace | None, afresh: bool) -> EmbeddingSpace:
        """Record which embedder the stored vectors belong to."""
        folder = str(embedder.folder or "")
        if old and (old.fingerprint, old.folder) == (embedder.fingerprint, folder) and not afresh:
            return old
        space = EmbeddingSpace(model, embedder.fingerprint, embedder.dimensions, folder)
        with self._database.write() as tx:
            old = vectors.get_embedding_space(tx)
            if old and old.fingerprint != space.fingerprint and not afresh:
                raise _embedder_mismatch_error(old, model)
            vectors.set_embedding_space(tx, space)
            if afresh:
                rebuild.requeue_vectors(tx)
        return space

    def _provider_embedder(
        self, model: str, space: EmbeddingSpace | None, resume: str | None = None
    ) -> Embedder | None:
        if not (named := _split_provider_model(model)):
            return None
        from stilltrue.models.embedders.endpoints import resolve_endpoint
        from stilltrue.models.embedders.provider_embedder import ProviderEmbedder

        endpoint = resolve_endpoint(*named, self._settings)
        return ProviderEmbedder(endpoint, self._network, space.dimensions if space else None, resume)

    def _model(self) -> str:
        model = self._settings.get("embedder.model")
        named = _split_provider_model(model)
        if named and named[0] == "none":
            raise EmbedderError("The setting embedder.model is `none`.")
        return ":".join(named) if named else model


def _split_provider_model(model: str) -> tuple[str, str] | None:
    if "/" in model.partition(":")[0]:  # A folder or a hub name, so skip the slow import below.
        return None
    from stilltrue.models.providers import catalog

    return catalog.split_provider_and_model(model)


def _embedder_mismatch_error(space: EmbeddingSpace, model: str) -> EmbedderError:
    made_by = "another version of it" if space.model == model else space.model
    return EmbedderError(user_message("embedder_mismatch", model=model, made_by=made_by))
