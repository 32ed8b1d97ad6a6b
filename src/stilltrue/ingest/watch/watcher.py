"""Runs the watches: each when it is due, and a folder also as soon as something in it changes."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.ingest.importer import embed_pending
from stilltrue.ingest.watch.check import RESCAN_INTERVAL_SECONDS, FileStates, check_watch
from stilltrue.net import TOTAL_TIMEOUT_SECONDS, NetworkClient
from stilltrue.results.changes import ChangeScanStatus
from stilltrue.results.ingest import WatchCheckResult
from stilltrue.results.progress import ProgressCallback
from stilltrue.sources.folders import MAILDIR_FOLDERS, is_hidden
from stilltrue.store import watches
from stilltrue.store.logs import outbound
from stilltrue.store.watches import WatchRow

_TICK_SECONDS = 0.25
# Other processes may add and remove watches.
_RELOAD_SECONDS = 1
# A folder that never rests, such as a browser's, is read for at most a twentieth of the time.
_REST = 20
_CHORE_SECONDS = 60
_EMBEDDED_AT_ONCE = 32
_LONGEST_EMBEDDER_WAIT = 600


@dataclass
class _FolderState:
    stamps: FileStates = field(default_factory=dict)
    changed: threading.Event = field(default_factory=threading.Event)
    closed: threading.Event = field(default_factory=threading.Event)
    extractor: threading.Thread | None = None
    rested: float = 0
    took: float = 0

    def start_cooldown(self, seconds: float) -> None:
        """By the quicker of its last two checks, since one large change says nothing of the next."""
        self.rested, self.took = time.monotonic() + min(_REST * min(seconds, self.took), 60), seconds


class Watcher:
    def __init__(
        self,
        context: Context,
        progress: ProgressCallback,
        chore: Callable[[], None],
        find_changes: Callable[[], ChangeScanStatus],
    ) -> None:
        """`chore` keeps its own schedule, and is called now and then. `find_changes` does a little each time."""
        self._chore, self._find_changes = chore, find_changes
        self._context, self._database, self._progress = context, context.database, progress
        self._folders: dict[int, _FolderState] = {}
        self._embedder_wait = _RELOAD_SECONDS

    def check(self, watch: WatchRow) -> WatchCheckResult:
        database = self._database.with_scope(watch.scope) if watch.confined else self._database
        context = replace(self._context, database=database, network=NetworkClient(partial(outbound.record, database)))
        stamps = self._folders[watch.number].stamps if watch.number in self._folders else {}
        return check_watch(context, watch, stamps, self._progress)

    def first_check(self, watch: WatchRow, was: WatchRow | None, *, embed: bool) -> WatchCheckResult:
        """A watch that fails at once is most likely a mistake, so it is not kept. Nor is such a change to one."""
        checked = self.check(watch)
        if checked.watch.error and not (was and was.options == watch.options):
            with self._database.write() as tx:
                if was:
                    watches.restore(tx, was)
                else:
                    watches.remove(tx, {watch.number})
            outcome = "Its watch stays as it was." if was else "It is not watched."
            raise StilltrueError(f"{checked.watch.location}: {checked.watch.error} {outcome}")
        return self._embedded(checked) if embed else checked

    def check_all(self, *, embed: bool) -> list[WatchCheckResult]:
        self._chore()
        every = [self.check(watch) for watch in self._stored()]
        return [*every[:-1], *map(self._embedded, every[-1:])] if embed else every

    def run(self, stop: threading.Event) -> Generator[WatchCheckResult, None, None]:
        """Until `stop` is set. Between checks it embeds and then looks for changes, a little at a time."""
        stored, loaded, embeds_from, chore_from = [], 0.0, 0.0, 0.0
        try:
            while not stop.is_set():
                if time.monotonic() >= loaded:
                    stored, loaded = self._stored(), time.monotonic() + _RELOAD_SECONDS
                    self._listen_to(stored)
                for watch in stored:
                    if not stop.is_set() and self._takes_its_turn(watch):
                        started = time.monotonic()
                        checked, loaded = self.check(watch), 0
                        if folder := self._folders.get(watch.number):
                            folder.start_cooldown(time.monotonic() - started)
                        yield checked
                if time.monotonic() >= chore_from:
                    self._chore()
                    chore_from = time.monotonic() + _CHORE_SECONDS
                if time.monotonic() >= embeds_from:
                    embeds_from = self._embed_some() + time.monotonic()
                if time.monotonic() < embeds_from:
                    stop.wait(_TICK_SECONDS)
        finally:
            self._listen_to([])

    def _embed_some(self) -> float:
        """Returns how many seconds to wait before embedding more."""
        try:
            done = self._context.embedding.embed_pending(lambda _: None, newest=_EMBEDDED_AT_ONCE)
        except EmbedderError:  # `status` tells of what waits, and why.
            self._embedder_wait = min(3 * self._embedder_wait, _LONGEST_EMBEDDER_WAIT)
            return self._embedder_wait
        self._embedder_wait = _RELOAD_SECONDS
        if done:
            return 0
        started, search = time.monotonic(), self._find_changes()
        # It takes at most half of the time, since nobody is waiting for it.
        return time.monotonic() - started if search.waiting and not search.notes else _RELOAD_SECONDS

    def _embedded(self, checked: WatchCheckResult) -> WatchCheckResult:
        return replace(checked, report=embed_pending(checked.report, self._context.embedding, self._progress))

    def _stored(self) -> list[WatchRow]:
        with self._database.read() as tx:
            return watches.list_watches(tx)

    def _takes_its_turn(self, watch: WatchRow) -> bool:
        folder, now = self._folders.get(watch.number), to_micros(self._database.clock.now())
        has_changed = folder and folder.changed.is_set() and time.monotonic() >= folder.rested
        if not (watch.due <= now or (has_changed and watch.checked is not None)):
            return False
        with self._database.write() as tx:
            is_ours = watches.try_claim(
                tx, watch, now + max(TOTAL_TIMEOUT_SECONDS, RESCAN_INTERVAL_SECONDS) * 10**6 + 1
            )
        if is_ours and folder:
            folder.changed.clear()
        return is_ours

    def _listen_to(self, stored: list[WatchRow]) -> None:
        wanted = {watch.number: Path(watch.location) for watch in stored if not watch.options["every"]}
        for number in self._folders.keys() - wanted.keys():
            self._folders[number].closed.set()
            if extractor := self._folders.pop(number).extractor:
                extractor.join()
        for number in wanted.keys() - self._folders.keys():
            folder = self._folders[number] = _FolderState()
            folder.extractor = threading.Thread(target=self._listen, args=(wanted[number], folder), daemon=True)
            folder.extractor.start()

    def _listen(self, path: Path, folder: _FolderState) -> None:
        """An event only says that it is time to look. What has changed is found by looking."""
        import watchfiles

        def matters(_: object, changed: str) -> bool:
            if not is_folder:  # An editor saves by renaming, and a browser writes to a file beside its history.
                return changed.startswith(str(path))
            inner = Path(changed.removeprefix(str(path)))
            is_shown = inner.parent.name in MAILDIR_FOLDERS or not any(map(is_hidden, inner.parts))
            return is_shown and not Path(changed).is_relative_to(self._database.home)

        is_first = True
        while not folder.closed.is_set():
            is_folder, is_heard, identity = path.is_dir(), False, _identity(path)
            # Past the system's limit on watched folders, or while it is missing, the regular look must do.
            with suppress(OSError, RuntimeError):
                for changes in watchfiles.watch(
                    path if is_folder else path.parent,
                    watch_filter=matters,
                    stop_event=folder.closed,
                    recursive=is_folder,
                    step=200,
                    rust_timeout=500,
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    # The first look comes once it listens, so that no change falls between the two.
                    if changes or not is_heard:
                        folder.changed.set()
                    is_heard = True
                    if is_folder and _identity(path) != identity:
                        break
            if is_heard or is_first:
                folder.changed.set()
            is_first = False
            folder.closed.wait(2 if is_heard or not identity else RESCAN_INTERVAL_SECONDS)


def _identity(path: Path) -> tuple[int, int] | None:
    """It changes when a folder is replaced or its disk is swapped, and a listener then hears nothing."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino
