"""Set up sync, run it once or in the server's background, and report its status."""

import logging
import os
import platform
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from stilltrue.context import Context
from stilltrue.documents import sanitize_text
from stilltrue.errors import EmbedderError, RemoteNotInitializedError, StilltrueError, UsageError
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.messages import user_message
from stilltrue.net import is_loopback
from stilltrue.results.progress import ProgressCallback
from stilltrue.results.sync import SyncReport, SyncStatus
from stilltrue.settings import Settings
from stilltrue.store.feature_tables import BodyHandler
from stilltrue.store.sync import outbox, streams, sync_records
from stilltrue.store.sync.streams import RemoteConfig
from stilltrue.sync.remotes.connect import normalize_address, open_remote, resolve_credentials
from stilltrue.sync.remotes.protocol import Remote

if TYPE_CHECKING:
    from stilltrue.forget.eraser import MakeErasers

_LOCK_FILE = "sync.lock"
_POLL_SECONDS = 1
# After each failure in a row the interval doubles, up to this multiple.
_MAX_BACKOFF = 8


class SyncService:
    def __init__(
        self, context: Context, make_erasers: "MakeErasers", body_handlers: Callable[[], Mapping[str, BodyHandler]]
    ) -> None:
        self._context, self._database, self._embedding = context, context.database, context.embedding
        self._log_request = context.network.log_sync
        self._make_erasers, self._body_handlers = make_erasers, body_handlers

    def status(self) -> SyncStatus | None:
        """Return the status without making a request, or `None` if sync is not set up."""
        with self._database.read() as tx:
            settings = self._context.settings
            return streams.status(tx, _device_name(settings), settings.get("sync.screen") == "on")

    def change_passphrase(self, new: str) -> None:
        """Change the remote's passphrase, without needing the old one. Devices that are set up keep working."""
        from stilltrue.sync import sync_key
        from stilltrue.sync.batches import SyncKey

        with self._sync_lock(), self._open_remote(config := self._require_config()) as remote:
            sync_key.change_passphrase(remote, config.remote, SyncKey(config.key), new)

    def stop(self) -> None:
        """Forget the remote, its key and its login. No data is deleted, here or on the remote."""
        with self._sync_lock(), self._database.write() as tx:
            streams.set_remote_config(tx, None)
            tx.next_device_seq()

    def run(self, stop: threading.Event) -> None:
        """Sync at intervals, and at once after an erasure, until `stop` is set. `status` reports any faults."""

        def check_stop(_: object) -> None:
            if stop.is_set():
                raise _StoppedError

        last_run, failures, handled_erasure = None, 0, None
        while not stop.is_set():
            try:
                with self._database.read() as tx:
                    config, erasure = streams.get_remote_config(tx), streams.job_pending_since(tx, "redaction")
                interval = int(self._context.settings.get("sync.seconds")) * min(2**failures, _MAX_BACKOFF)
                is_due = last_run is None or time.monotonic() - last_run >= interval
                if config and (is_due or erasure not in (None, handled_erasure)):
                    last_run, handled_erasure, failures = time.monotonic(), erasure, min(failures + 1, _MAX_BACKOFF)
                    self._once(None, None, None, repair=False, embed=False, progress=check_stop)
                    last_run, failures = time.monotonic(), 0
            except (StilltrueError, _StoppedError):
                pass
            except Exception:
                logging.getLogger(__name__).exception("Sync will try again.")
            stop.wait(_POLL_SECONDS)

    def _once(
        self,
        address: str | os.PathLike[str] | None,
        passphrase: str | None,
        token: str | None,
        *,
        repair: bool,
        embed: bool,
        progress: ProgressCallback,
        create: bool | None = None,
    ) -> SyncReport:
        from stilltrue.sync import sync_key
        from stilltrue.sync.apply_deletes import DeletionApplier
        from stilltrue.sync.batch_log import BatchLog
        from stilltrue.sync.batches import SyncKey
        from stilltrue.sync.exchange import SyncRun

        settings = self._context.settings
        name = _device_name(settings)
        deletions = DeletionApplier(self._context, self._embedding.configured_model(), self._make_erasers)
        with self._sync_lock():
            address = None if address is None else normalize_address(address)
            notes, is_checked = self._set_up(address, passphrase, token, create)
            config = self._require_config()
            with self._open_remote(config) as remote:
                with self._recording_faults():
                    wrapped = sync_key.verify_remote_key(remote, config.remote, key := SyncKey(config.key))
                if passphrase and not is_checked:
                    sync_key.unwrap(wrapped, passphrase, config.remote)
                log = BatchLog(remote, key)
                exchange = SyncRun(self._context, log, deletions, self._body_handlers(), name, progress)
                with self._recording_faults():
                    try:
                        exchange.run(screen=settings.get("sync.screen") == "on", repair=repair)
                    finally:
                        exchange.vacuum_if_due()
            with self._database.write() as tx:
                streams.record_sync_run(tx, faults := list(exchange.faults.values()))
                devices, unsent = streams.devices(tx, name), sync_records.count_unsent(tx)
        if faults and unsent:
            notes.append("Until that is mended, this device sends only its erasures.")
        if embed and exchange.received and deletions.embedder:
            try:
                self._embedding.embed_pending(progress)
            except EmbedderError as error:
                notes.append(f"What came is stored for keyword search only. {error}")
        extractor = ClaimExtractor(self._context, progress if embed else None)
        extractor.judge_pending()
        notes += extractor.notes + exchange.notes
        counts = exchange.received, exchange.sent, deletions.erased, exchange.rewritten
        return SyncReport(config.remote, *counts, devices, faults, notes)

    def _set_up(
        self, address: str | None, passphrase: str | None, token: str | None, create: bool | None
    ) -> tuple[list[str], bool]:
        """Store a new remote or login, once the remote and key have opened. Return notes, and whether it was new."""
        from stilltrue.sync import sync_key
        from stilltrue.sync.batches import SyncKey

        if address is None and token is None:
            return [], False
        with self._database.read() as tx:
            old, naming = streams.get_remote_config(tx), tx.meta(sync_records.NAME_KEY_SETTING)
            others = [device.name for device in streams.devices(tx, "") if not device.is_this]
        address = address or self._require_config().remote
        same = old if old and old.remote == address else None
        login = resolve_credentials(address, token, same.login if same else {})
        if same and same.login == login:
            return [], False
        open_at = partial(open_remote, login=login, log=self._log_request)
        with closing(open_at(address)) as remote:
            if same:
                sync_key.verify_remote_key(remote, address, SyncKey(same.key))
            check = partial(_check_new_remote, address, passphrase, open_at, _leaving_warning(old, others), create)
            own_key = SyncKey(old.key) if old else None
            key, is_new = sync_key.fetch_or_create_key(remote, address, passphrase, own_key, naming, check)
        with self._database.write() as tx:
            outbox.start_change_tracking(tx, key.id, key.naming)
            streams.set_remote_config(tx, RemoteConfig(address, login, key.secret))
            tx.next_device_seq()
        notes = []
        if is_new:
            notes.append(
                f"{address} is a new remote. Give each other device the same one, and the same passphrase. "
                "If you meant to join a device that syncs already, give --remote again with the address that it uses."
            )
        if own_key and old and not same and own_key.id != key.id:
            notes.append(f"This device has left {old.remote}. Devices that still sync there no longer reach it.")
        if address.startswith("http:") and not is_loopback(address):
            notes.append("Without https, others on the way can read the token and spoil batches, though not read them.")
        return notes, True

    @contextmanager
    def _recording_faults(self) -> Iterator[None]:
        try:
            yield
        except StilltrueError as error:
            with self._database.write() as tx:
                streams.record_sync_run(tx, [error.as_message()])
            raise

    def _require_config(self) -> RemoteConfig:
        with self._database.read() as tx:
            if config := streams.get_remote_config(tx):
                return config
        raise UsageError(user_message("sync_not_set_up"))

    def _open_remote(self, config: RemoteConfig) -> closing[Remote]:
        return closing(open_remote(config.remote, config.login, self._log_request))

    @contextmanager
    def _sync_lock(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(self._database.home / _LOCK_FILE):
            yield


class _StoppedError(Exception):
    pass


def _leaving_warning(old: RemoteConfig | None, other_devices: list[str]) -> str | None:
    """Return a sentence about the remote or devices that starting a new remote would leave behind, if any."""
    if old:
        return f"This device syncs through {old.remote}, and would leave that."
    return f"This device has synced with {sanitize_text(', '.join(other_devices))} before." if other_devices else None


def _check_new_remote(
    address: str,
    passphrase: str | None,
    open_at: Callable[[str], Remote],
    leaving_warning: str | None,
    create: bool | None,
) -> None:
    """Raise unless a remote may be created. If `create` is `None`, allow only a first remote with no sign of a typo."""
    from stilltrue.sync import typo_check

    if create:
        return
    warning = leaving_warning or typo_check.typo_warning(address, passphrase, open_at)
    if warning or create is False:
        problem = f"There is no remote at {address}. {warning or ''}".strip()
        raise RemoteNotInitializedError(
            f"{problem} Check the address, or start a new remote there with --create.", problem
        )


def _device_name(settings: Settings) -> str:
    return sanitize_text(settings.get("sync.name") or platform.node().partition(".")[0] or "a device")[:80]
