"""Keeps the vectors in step with the chunks and with the chosen embedder."""

from stilltrue.errors import EmbedderError
from stilltrue.models import hub
from stilltrue.models.embedder import CORES, Embedder
from stilltrue.net import Network
from stilltrue.recall.indexing import context_of
from stilltrue.results import OnProgress, Progress
from stilltrue.settings import Settings
from stilltrue.store import rebuilding, vectors
from stilltrue.store.database import Database, Transaction
from stilltrue.store.vectors import Space

# A few seconds of work: an interruption loses little, and the commits cost nothing.
_BATCH = 64 * CORES


def embedded_text(title: str | None, heading: str | None, text: str) -> str:
    context = context_of(title, heading)[:200]
    return f"{context}\n{text}" if context and not text.startswith(context) else text


class Embedding:
    def __init__(self, database: Database, settings: Settings, network: Network) -> None:
        self._database = database
        self._settings = settings
        self._network = network

    def for_search(self, tx: Transaction) -> tuple[Embedder, Space]:
        """The embedder of the stored vectors. It makes no request, and raises where there is none."""
        model, space = self._model(), vectors.space(tx)
        if space and space.model != model:
            raise _changed(space, model)
        embedder = hub.find(model, space.folder) if space else None
        if space is None or embedder is None:
            cause = f"The embedding model {model} is not on this machine" if space else "Nothing is embedded yet"
            raise EmbedderError(f"{cause}. Run `stilltrue reindex --missing` to search by meaning too.")
        if embedder.fingerprint != space.fingerprint:
            raise _changed(space, model)
        return embedder, space

    def catch_up(self, progress: OnProgress, *, afresh: bool = False, newest: int | None = None) -> int:
        """Embed what is waiting, or only the `newest` of it.

        With `afresh`, embed everything, and let go of another embedder's vectors.
        """
        model = self._model()
        with self._database.read() as tx:
            old = vectors.space(tx)
            if not (afresh or vectors.count_waiting(tx, at_most=1)):
                return 0
        if old and old.model != model and not afresh:
            raise _changed(old, model)
        embedder = hub.find(model, old.folder if old and old.model == model else None)
        if embedder is None:
            progress(Progress("downloading", 0))
            embedder = hub.download(model, self._network)
        space = self._adopt(model, embedder, old, afresh)
        with self._database.read() as tx:
            total = newest or vectors.count_waiting(tx)
        done = 0
        progress(Progress("embedding", done, total))
        while True:
            with self._database.read() as tx:
                batch = vectors.waiting(tx, newest - done if newest else _BATCH)
            if not batch:
                return done
            made = embedder.embed([embedded_text(chunk.title, chunk.heading, chunk.text) for chunk in batch])
            with self._database.write() as tx:
                current = vectors.space(tx) or space
                if current.fingerprint != space.fingerprint:
                    raise EmbedderError(f"Another process is changing the embedder to {current.model}. Let it finish.")
                done += vectors.put(tx, space, [chunk.ticket for chunk in batch], made)
            progress(Progress("embedding", done, max(done, total)))

    def _adopt(self, model: str, embedder: Embedder, old: Space | None, afresh: bool) -> Space:
        """Record the embedder as the index's own."""
        if old and (old.fingerprint, old.folder) == (embedder.fingerprint, str(embedder.folder)) and not afresh:
            return old
        space = Space(model, embedder.fingerprint, embedder.embed([""]).shape[1], str(embedder.folder))
        with self._database.write() as tx:
            old = vectors.space(tx)
            if old and old.fingerprint != space.fingerprint and not afresh:
                raise _changed(old, model)
            vectors.set_space(tx, space)
            if afresh:
                rebuilding.requeue_vectors(tx)
        return space

    def _model(self) -> str:
        model = self._settings.get("embedder.model")
        if model.lower() == "none":
            raise EmbedderError("The setting embedder.model is `none`.")
        return model


def _changed(space: Space, model: str) -> EmbedderError:
    made_by = "another version of it" if space.model == model else space.model
    return EmbedderError(f"The embedder is {model}, but the index was made by {made_by}. Run `stilltrue reindex`.")
