"""Setting sync up, running it once or for as long as the server does, and what it reports."""

import logging
import os
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from stilltrue.documents import plain
from stilltrue.errors import EmbedderError, StilltrueError, UsageError
from stilltrue.facts.desk import Desk
from stilltrue.net import Network, is_loopback
from stilltrue.recall.embedding import Embedding
from stilltrue.results import OnProgress
from stilltrue.settings import Settings
from stilltrue.store import records, staging, streams
from stilltrue.store.database import Transaction
from stilltrue.store.streams import Pairing
from stilltrue.sync.remotes import Remote, address_of, login_for, open_remote
from stilltrue.sync_results import Synced, SyncStatus

_LOCK_FILE = "sync.lock"
_LOOK_SECONDS = 1
# After failures in a row it waits twice as long each time, up to this many times the usual.
_MOST_BACKOFF = 8


def status(tx: Transaction, settings: Settings) -> SyncStatus | None:
    return streams.status(tx, _own_name(settings), settings.get("sync.screen") == "on")


class Syncing:
    def __init__(self, desk: Desk, embedding: Embedding, network: Network) -> None:
        self._desk, self._database, self._embedding = desk, desk.database, embedding
        self._log = partial(network.authorise, "sync")

    def status(self) -> SyncStatus | None:
        """`None` unless sync is set up. It makes no request."""
        with self._database.read() as tx:
            return status(tx, self._desk.settings)

    def change_passphrase(self, new: str) -> None:
        """Devices that are set up already go on as they are. The old passphrase is not needed."""
        from stilltrue.sync import pairing
        from stilltrue.sync.batches import Key

        with self._alone(), self._opened(paired := self._paired()) as remote:
            pairing.rewrap(remote, paired.remote, Key(paired.key), new)

    def stop(self) -> None:
        """Let go of the remote, its key and its login. Nothing is deleted, here or there."""
        with self._alone(), self._database.write() as tx:
            streams.pair(tx, None)
            tx.stamp()

    def run(self, stop: threading.Event) -> None:
        """Sync at intervals, and at once after an erasure, until `stop` is set. Faults go to `status`."""

        def go_on(_: object) -> None:
            if stop.is_set():
                raise _StoppedError

        last, failures, erased = None, 0, None
        while not stop.is_set():
            try:
                with self._database.read() as tx:
                    is_paired, owed = streams.pairing(tx), streams.owed(tx, "redaction")
                interval = int(self._desk.settings.get("sync.seconds")) * min(2**failures, _MOST_BACKOFF)
                if is_paired and (last is None or time.monotonic() - last >= interval or owed not in (None, erased)):
                    last, erased, failures = time.monotonic(), owed, min(failures + 1, _MOST_BACKOFF)
                    if self._once(None, None, None, repair=False, embed=False, progress=go_on).faults:
                        with self._database.read() as tx:
                            erased = streams.owed(tx, "redaction")
                    last, failures = time.monotonic(), 0
            except (StilltrueError, _StoppedError):
                pass
            except Exception:
                logging.getLogger(__name__).exception("Sync will try again.")
            stop.wait(_LOOK_SECONDS)

    def _once(
        self,
        given: str | os.PathLike[str] | None,
        passphrase: str | None,
        token: str | None,
        *,
        repair: bool,
        embed: bool,
        progress: OnProgress,
    ) -> Synced:
        from stilltrue.sync import pairing
        from stilltrue.sync.batches import Key
        from stilltrue.sync.exchange import Exchange
        from stilltrue.sync.log import Log
        from stilltrue.sync.settling import Settler

        settings = self._desk.settings
        name, settler = _own_name(settings), Settler(self._desk, self._embedding.chosen())
        with self._alone():
            if given is None and (passphrase or token):
                given = self._paired().remote
            notes = [] if given is None else self._set_up(address_of(given), passphrase, token)
            paired = self._paired()
            key, faults = Key(paired.key), ["The last sync was cut short. The next goes on from there."]
            try:
                with self._opened(paired) as remote:
                    pairing.confirm(remote, paired.remote, key, None)
                    exchange = Exchange(self._desk, Log(remote, key), settler, name, progress)
                    try:
                        exchange.run(screen=settings.get("sync.screen") == "on", repair=repair)
                    finally:
                        exchange.scrub()
                faults = list(exchange.faults.values())
            except StilltrueError as error:
                faults = [str(error)]
                raise
            finally:
                with self._database.write() as tx:
                    streams.note_outcome(tx, faults)
                    devices, unsent = streams.devices(tx, name), records.count_unsent(tx)
        if faults and unsent:
            notes.append("Until that is mended, this device sends only its erasures.")
        if embed and exchange.received and settler.embedder:
            try:
                self._embedding.catch_up(progress)
            except EmbedderError as error:
                notes.append(f"What came is stored for keyword search only. {error}")
        counts = exchange.received, exchange.sent, settler.erased, exchange.rewritten
        return Synced(paired.remote, *counts, devices, faults, notes)

    def _set_up(self, address: str, passphrase: str | None, token: str | None) -> list[str]:
        """Nothing is stored until the remote has taken the login and the passphrase has opened the key."""
        from stilltrue.sync import pairing
        from stilltrue.sync.batches import Key

        with self._database.read() as tx:
            old = streams.pairing(tx)
        is_same = old is not None and old.remote == address
        login = login_for(address, token, old.login if old and is_same else {})
        with closing(open_remote(address, login, self._log)) as remote:
            if old and is_same:
                pairing.confirm(remote, address, key := Key(old.key), passphrase)
                is_new = False
            else:
                key, is_new = pairing.join(remote, address, passphrase, Key(old.key) if old else None)
        if (new := Pairing(address, login, key.secret)) != old:
            with self._database.write() as tx:
                if tx.meta(records.NAMING) != key.naming:
                    staging.begin(tx, key.naming)
                streams.pair(tx, new)
                tx.stamp()
        notes = [f"{address} is a new remote. Give each other device the same one, and the same passphrase."] * is_new
        if not is_same and address.startswith("http:") and not is_loopback(address):
            notes.append("Without https, others on the way can read the token and spoil batches, though not read them.")
        return notes

    def _paired(self) -> Pairing:
        with self._database.read() as tx:
            if paired := streams.pairing(tx):
                return paired
        raise UsageError(
            "Sync is not set up. Give a folder, s3://BUCKET or a relay once: `stilltrue sync --remote DIR`."
        )

    def _opened(self, paired: Pairing) -> closing[Remote]:
        return closing(open_remote(paired.remote, paired.login, self._log))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(self._database.home / _LOCK_FILE):
            yield


class _StoppedError(Exception):
    pass


def _own_name(settings: Settings) -> str:
    return plain(settings.get("sync.name") or platform.node().partition(".")[0] or "a device")[:80]
