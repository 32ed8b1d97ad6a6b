"""The library's front door."""

import os
import re
from datetime import date, datetime
from functools import partial
from types import TracebackType
from typing import Self

from stilltrue.answer import quotation
from stilltrue.clock import Clock
from stilltrue.errors import EmbedderError, UsageError
from stilltrue.intake.adding import Addable, Import, location_of
from stilltrue.net import Network
from stilltrue.recall.embedding import Embedding
from stilltrue.recall.filters import Filters
from stilltrue.recall.search import Searcher
from stilltrue.results import (
    AddReport,
    Answer,
    Diagnosis,
    OnProgress,
    Progress,
    ReindexReport,
    Request,
    SearchResult,
    Shown,
    Status,
)
from stilltrue.settings import Settings, find_home
from stilltrue.store import chunks, outbound
from stilltrue.store.database import Database
from stilltrue.upkeep import doctor, reindex, status

Location = str | os.PathLike[str]
Time = datetime | date | str


class Memory:
    """A person's memory, in the folder `home`. Threads may share one, and processes may share a home.

    `now` fixes the clock. `scope` confines it: it then sees and adds to that scope alone.
    """

    def __init__(self, home: Location | None = None, *, now: Time | None = None, scope: str | None = None) -> None:
        self._database = Database(find_home(home), _scope(scope), Clock(now))
        self.config = Settings(self._database.home)
        self._network = Network(partial(outbound.record, self._database))
        self._embedding = Embedding(self._database, self.config, self._network)
        self._searcher = Searcher(self._database, self.config, self._embedding)

    def add(self, source: Addable, *, embed: bool = True, progress: OnProgress | None = None) -> AddReport:
        """Take in a path, a URL, an open file, a record, or any number of those.

        Text can be searched as soon as it is read. Embedding follows, unless `embed` is false.
        """
        progress = progress or _silent
        taking = Import(self._database, self._network, self.config.get("time.date_order"), progress)
        taking.run(source)
        tally, notes, embedded = taking.tally, taking.notes, 0
        try:
            embedded = self._embedding.catch_up(progress) if embed and tally.added + tally.unchanged else 0
        except EmbedderError as error:
            notes.append(f"Stored for keyword search only. {error}")
        return AddReport(tally.added, tally.unchanged, tally.removed, embedded, taking.skipped, notes)

    def search(
        self,
        query: str,
        limit: int = 10,
        since: Time | None = None,
        until: Time | None = None,
        app: str | None = None,
        *,
        author: str | None = None,
        source: Location | None = None,
        scope: str | None = None,
    ) -> SearchResult:
        """Find chunks by keyword and meaning. The filters are strict; a period in the query only ranks."""
        return self._searcher.search(query, limit, _filters(since, until, app, author, source, scope)).result

    def ask(
        self,
        question: str,
        chat: str | None = None,
        *,
        since: Time | None = None,
        until: Time | None = None,
        app: str | None = None,
        author: str | None = None,
        source: Location | None = None,
        scope: str | None = None,
    ) -> Answer:
        """Quote the sentences that answer, or say that nothing does. `chat` is an earlier answer's."""
        filters = _filters(since, until, app, author, source, scope)
        return quotation.answer(self._database, self._searcher, question, chat, filters)

    def show(self, id: str, *, neighbours: int = 2) -> Shown:
        """Open a citation, with up to `neighbours` chunks on each side."""
        with self._database.read() as tx:
            return chunks.show(tx, chunks.number_of(id, "chunk"), neighbours)

    def status(self) -> Status:
        return status.status(self._database, self._embedding)

    def doctor(self) -> Diagnosis:
        return doctor.diagnose(self._database, self.config, self._embedding)

    def reindex(self, *, missing: bool = False, progress: OnProgress | None = None) -> ReindexReport:
        """Rebuild all that is derived, or with `missing` only embed what has no vector. Both resume."""
        return reindex.reindex(self._database, self._embedding, missing, progress or _silent)

    def outbound(self) -> list[Request]:
        """Every request that has left this machine, oldest first."""
        with self._database.read() as tx:
            return outbound.requests(tx)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def _filters(
    since: Time | None,
    until: Time | None,
    app: str | None,
    author: str | None,
    source: Location | None,
    scope: str | None,
) -> Filters:
    return Filters(since, until, app, author, location_of(source) if source else None, _scope(scope))


def _scope(name: str | None) -> str | None:
    if name is None:
        return None
    scope = str(name).strip().casefold()
    if not re.fullmatch(r"\w[\w .:/@+-]{0,199}", scope):
        raise UsageError(f"{name!r} cannot name a scope. Use letters, digits and hyphens, as in `web-shop`.")
    return None if scope == "all" else scope


def _silent(_: Progress) -> None:
    pass
