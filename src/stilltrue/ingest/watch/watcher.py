"""Run the watches: each when it is due, and a folder also as soon as something in it changes."""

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
from stilltrue.ingest.embed import embed_pending
from stilltrue.ingest.watch import mail_login
from stilltrue.ingest.watch.check import RESCAN_INTERVAL_SECONDS, FileStates, check_watch
from stilltrue.net import TOTAL_TIMEOUT_SECONDS, NetworkClient, is_mailbox_url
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
# A folder that changes all the time, such as a browser's, is read for at most a twentieth of the time.
_COOLDOWN_FACTOR = 20
_PERIODIC_TASK_SECONDS = 60
# After this long, a mailbox with much to fetch lets the other watches have their turn.
_MAILBOX_TURN_SECONDS = 30
_EMBEDDED_AT_ONCE = 32
_MAX_EMBEDDER_WAIT = 600


@dataclass
class _FolderState:
    file_states: FileStates = field(default_factory=dict)
    changed: threading.Event = field(default_factory=threading.Event)
    closed: threading.Event = field(default_factory=threading.Event)
    listener: threading.Thread | None = None
    cooldown_until: float = 0
    last_check_seconds: float = 0

    def start_cooldown(self, seconds: float) -> None:
        """Base the wait on the quicker of the last two checks, since one large change says nothing of the next."""
        self.cooldown_until, self.last_check_seconds = (
            time.monotonic() + min(_COOLDOWN_FACTOR * min(seconds, self.last_check_seconds), 60),
            seconds,
        )


class Watcher:
    def __init__(
        self,
        context: Context,
        progress: ProgressCallback,
        periodic_task: Callable[[], None],
        find_changes: Callable[[], ChangeScanStatus],
    ) -> None:
        """`periodic_task` is a feature's, and is called every minute. `find_changes` does a little work each call."""
        self._periodic_task, self._find_changes = periodic_task, find_changes
        self._context, self._database, self._progress = context, context.database, progress
        self._folders: dict[int, _FolderState] = {}
        self._embedder_wait = _RELOAD_SECONDS

    def check(self, watch: WatchRow, should_pause: Callable[[], bool] = lambda: False) -> WatchCheckResult:
        database = self._database.with_scope(watch.scope) if watch.confined else self._database
        context = replace(self._context, database=database, network=NetworkClient(partial(outbound.record, database)))
        file_states = self._folders[watch.number].file_states if watch.number in self._folders else {}
        return check_watch(context, watch, file_states, self._progress, should_pause)

    def first_check(self, watch: WatchRow, previous: WatchRow | None, *, embed: bool) -> WatchCheckResult:
        """Check a new or changed watch, and undo it if that fails, since it is then most likely a mistake."""
        checked = self.check(watch)
        if is_mailbox_url(watch.location):  # Its login has worked, so it is no mistake, and can resume.
            if not watch.keychain_entry:
                variable = mail_login.PASSWORD_VARIABLE
                checked.report.notes.append(f"There is no keychain, so set {variable} whenever the watch runs.")
        elif checked.watch.error and not (previous and previous.options == watch.options):
            with self._database.write() as tx:
                if previous:
                    watches.restore(tx, previous)
                else:
                    watches.remove(tx, {watch.number})
            outcome = "Its watch stays as it was." if previous else "It is not watched."
            raise StilltrueError(f"{checked.watch.location}: {checked.watch.error} {outcome}")
        return self._with_embedding(checked) if embed else checked

    def check_all(self, *, embed: bool) -> list[WatchCheckResult]:
        self._periodic_task()
        every = [self.check(watch) for watch in self._load_watches()]
        return [*every[:-1], *map(self._with_embedding, every[-1:])] if embed else every

    def run(self, stop: threading.Event) -> Generator[WatchCheckResult, None, None]:
        """Run until `stop` is set. Between checks, embed and look for changes, a little at a time."""
        stored, next_reload, next_embedding, next_periodic_task = [], 0.0, 0.0, 0.0
        try:
            while not stop.is_set():
                if time.monotonic() >= next_reload:
                    stored, next_reload = self._load_watches(), time.monotonic() + _RELOAD_SECONDS
                    self._listen_to(stored)
                for watch in stored:
                    if not stop.is_set() and self._claim_if_due(watch):
                        started = time.monotonic()
                        checked, next_reload = self.check(watch, partial(_is_turn_over, stop, started)), 0
                        if folder := self._folders.get(watch.number):
                            folder.start_cooldown(time.monotonic() - started)
                        yield checked
                if time.monotonic() >= next_periodic_task:
                    self._periodic_task()
                    next_periodic_task = time.monotonic() + _PERIODIC_TASK_SECONDS
                if time.monotonic() >= next_embedding:
                    next_embedding = self._embed_some() + time.monotonic()
                if time.monotonic() < next_embedding:
                    stop.wait(_TICK_SECONDS)
        finally:
            self._listen_to([])

    def _embed_some(self) -> float:
        """Return how many seconds to wait before embedding more."""
        try:
            done = self._context.embedding.embed_pending(lambda _: None, newest=_EMBEDDED_AT_ONCE)
            done = done or self._context.embedding.embed_backlog(lambda _: None, _EMBEDDED_AT_ONCE)
        except EmbedderError:  # `status` reports what is waiting, and why.
            self._embedder_wait = min(3 * self._embedder_wait, _MAX_EMBEDDER_WAIT)
            return self._embedder_wait
        self._embedder_wait = _RELOAD_SECONDS
        if done:
            return 0
        started, search = time.monotonic(), self._find_changes()
        # Use at most half of the time, since nobody is waiting.
        return time.monotonic() - started if search.waiting and not search.notes else _RELOAD_SECONDS

    def _with_embedding(self, checked: WatchCheckResult) -> WatchCheckResult:
        return replace(checked, report=embed_pending(checked.report, self._context, self._progress))

    def _load_watches(self) -> list[WatchRow]:
        with self._database.read() as tx:
            return watches.list_watches(tx)

    def _claim_if_due(self, watch: WatchRow) -> bool:
        folder, now = self._folders.get(watch.number), to_micros(self._database.clock.now())
        has_changed = folder and folder.changed.is_set() and time.monotonic() >= folder.cooldown_until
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
            if listener := self._folders.pop(number).listener:
                listener.join()
        for number in wanted.keys() - self._folders.keys():
            folder = self._folders[number] = _FolderState()
            folder.listener = threading.Thread(target=self._listen, args=(wanted[number], folder), daemon=True)
            folder.listener.start()

    def _listen(self, path: Path, folder: _FolderState) -> None:
        """Flag the folder whenever the system reports an event. The check itself finds out what has changed."""
        import watchfiles

        def matters(_: object, changed: str) -> bool:
            if not is_folder:  # An editor saves by renaming, and a browser writes to a file beside its history.
                return changed.startswith(str(path))
            inner = Path(changed.removeprefix(str(path)))
            is_shown = inner.parent.name in MAILDIR_FOLDERS or not any(map(is_hidden, inner.parts))
            return is_shown and not Path(changed).is_relative_to(self._database.home)

        is_first = True
        while not folder.closed.is_set():
            is_folder, is_listening, identity = path.is_dir(), False, _identity(path)
            # Past the system's limit on watched folders, or while it is missing, the regular scan must do.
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
                    # The first check comes after listening has begun, so that no change falls between the two.
                    if changes or not is_listening:
                        folder.changed.set()
                    is_listening = True
                    if is_folder and _identity(path) != identity:
                        break
            if is_listening or is_first:
                folder.changed.set()
            is_first = False
            folder.closed.wait(2 if is_listening or not identity else RESCAN_INTERVAL_SECONDS)


def _is_turn_over(stop: threading.Event, started: float) -> bool:
    return stop.is_set() or time.monotonic() - started > _MAILBOX_TURN_SECONDS


def _identity(path: Path) -> tuple[int, int] | None:
    """Return the device and inode. They change when a folder is replaced, after which its listener gets no events."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino
