"""One sync: read every stream, settle what came, and only then send, and clear the remote of what was erased."""

import secrets
from collections.abc import Mapping
from contextlib import suppress

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.ingest import file_versions, project_scopes, whatsapp_matching
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.store import vacuum
from stilltrue.store.feature_tables import BodyHandler
from stilltrue.store.sync import outbox, streams, sync_records
from stilltrue.store.sync.streams import BatchLocation
from stilltrue.sync import build_batches, rewrite_batches
from stilltrue.sync.apply_batch import BatchApplier
from stilltrue.sync.apply_deletes import DeletionApplier
from stilltrue.sync.batch_log import BatchLog
from stilltrue.sync.batches import BadBatchError, NewerBatchFormatError, SyncBatch

_SENDING = "sync sending"
"""The id of the batch that was last on its way, by which this device knows it for its own after a crash."""
_MAX_WRITE_CONFLICTS = 3


class SyncRun:
    def __init__(
        self,
        context: Context,
        log: BatchLog,
        settler: DeletionApplier,
        handlers: Mapping[str, BodyHandler],
        name: str,
        progress: ProgressCallback,
    ) -> None:
        self.received = self.sent = self.rewritten = 0
        self.faults: dict[BatchLocation, str] = {}
        self.notes: list[str] = []
        self._context, self._database, self._log, self._settler = context, context.database, log, settler
        self._handlers, self._name, self._progress = handlers, name, progress

    def run(self, *, screen: bool, repair: bool) -> None:
        is_staging = True
        while is_staging:
            with self._database.write() as tx:
                is_staging = outbox.stage_next_batch(tx)
        for _ in range(_MAX_WRITE_CONFLICTS):
            self.faults.clear()
            try:
                self._receive(repair)
            finally:  # Even if the remote has failed, what is known to be erased goes now.
                self._settler.apply_erasures()
            if not self.faults:
                self._settler.apply_drops()
            self.notes += project_scopes.reconcile(self._database)
            if self.received and not self.faults:
                self.notes += file_versions.replace_versions_from_other_devices(self._database)
            if self._settler.whatsapp_periods:
                whatsapp_matching.merge_with_other_devices(self._database, self._settler.whatsapp_periods)
            if self._send(screen):
                break
        else:
            raise StilltrueError("The remote says that a batch exists, and does not list it. Try again later.")
        self.rewritten += rewrite_batches.remove_dead_records(self._database, self._log)

    def vacuum_if_due(self) -> None:
        with self._database.read() as tx:
            is_due = vacuum.is_due(tx)
        if is_due:
            vacuum.run_if_due(self._database)

    def _receive(self, repair: bool) -> None:
        with self._database.read() as tx:
            positions = streams.read_positions(tx)
        listed = {device: self._log.list_batches(device, positions.get(device, 0)) for device in self._log.devices()}
        if repair or any(BatchLocation.from_number(*last) not in listed.get(last[0], ()) for last in positions.items()):
            self._repair()
        for device, places in listed.items():
            self._read_stream(places, positions.get(device, 0))
        is_stirring = True
        while is_stirring:
            with self._database.read() as tx:
                ready = [
                    place
                    for place in streams.batches_ready_to_retry(tx, is_whole=not self.faults)
                    if place not in self.faults
                ]
            for place in ready:
                self._take(place, is_whole=not self.faults)
            is_stirring = bool(ready) or self._settler.apply_erasures()

    def _read_stream(self, places: list[BatchLocation], position: int) -> None:
        for place in places:
            if place.is_first_copy and place.number > position:
                if not all(
                    self._take(BatchLocation.from_number(place.device, n + 1)) for n in range(position, place.number)
                ):
                    return
                position = place.number
            elif not place.is_first_copy and place.number <= position:
                self._take_second_copy(place)

    def _take_second_copy(self, place: BatchLocation) -> None:
        """Two devices wrote one file, and the folder's carrier kept both. Either may be the one that was read."""
        with self._database.read() as tx:
            if streams.find_batch_id(tx, place):
                return
        with suppress(BadBatchError):  # Such as a carrier's own half of a file.
            batch, first = self._log.read(place), BatchLocation.from_number(place.device, place.number)
            if self._take(first):
                self._merge(place, batch, is_whole=False)

    def _take(self, place: BatchLocation, *, is_whole: bool = False) -> bool:
        try:
            self._merge(place, self._log.read(place), is_whole=is_whole)
        except BadBatchError as error:
            with self._database.write() as tx:
                if not place.is_first_copy:  # The user has cleared it away.
                    streams.clear_missing_dependencies(tx, place)
                    return False
                sender = streams.device_name(tx, place.device)
            fix = "If it stays so, run `stilltrue sync --repair` on a device that has read it."
            self.faults[place] = (
                f"Batch {place.number} from {sender} ({self._log.path(place)}) {error}. Nothing of it or after it "
                f"was taken in. {'' if isinstance(error, NewerBatchFormatError) else fix}".strip()
            )
        return place not in self.faults

    def _merge(self, place: BatchLocation, batch: SyncBatch, *, is_whole: bool) -> list[int]:
        """Returns the records whose latest version it has."""
        with fact_write_transaction(self._context) as fact_reader:
            tx = fact_reader.tx
            is_news = place.is_first_copy and streams.find_batch_id(tx, place) is None
            if is_news and place.device == tx.meta("device") and batch.id != tx.meta(_SENDING):
                tx.set_device_id(secrets.token_bytes(8))  # A copy of this home has gone on with the stream.
            merge = BatchApplier(fact_reader, self._settler, self._handlers, place, batch, is_whole=is_whole)
            merge.run()
        self.received += merge.taken
        self._progress(Progress("receiving", self.received))
        return merge.lying

    def _repair(self) -> None:
        """Read each known batch again, and put back those that are lost or damaged."""
        with self._database.write() as tx:
            known = streams.known_batches(tx)
            streams.schedule_job(tx, "redaction")
        found: set[int] = set()
        for place in known:
            try:
                found.update(self._merge(place, self._log.read(place), is_whole=False))
            except NewerBatchFormatError:
                self._take(place)
            except BadBatchError:
                if place.is_first_copy:
                    found.update(rewrite_batches.rebuild_batch(self._database, self._log, place))
                    self.rewritten += 1
        with self._database.write() as tx:  # Whoever put a batch back may not have had all of it.
            sync_records.requeue_sent(tx, but=found)

    def _send(self, screen: bool) -> bool:
        """False if the next number was taken meanwhile.

        A batch that could not be read may hold an erasure, so then nothing is sent but this device's own erasures.
        """
        with self._database.write() as tx:
            if screen:
                sync_records.requeue_withheld(tx)
            total = self.sent + sync_records.count_unsent(tx)
        while True:
            with self._database.write() as tx:
                own = tx.meta("device")
                place = BatchLocation.from_number(own, streams.read_positions(tx).get(own, 0) + 1)
                sending = build_batches.next_to_send(tx, screen=screen, only_erasures=bool(self.faults))
                # A new device sends even an empty batch, so that the others list it.
                if place in self.faults or not (sending or (place.number == 1 and not self.faults)):
                    return True
                batch = build_batches.build_batch(tx, self._name, tx.now, sending)
                tx.set_meta(_SENDING, batch.id)
            if not self._log.write(place, batch, replace=False):
                return False
            with self._database.write() as tx:
                id = streams.register_batch(tx, place, batch.sender, batch.time)
                current = sync_records.mark_sent(tx, [(one.record, one.owes) for one in sending])
                sync_records.link_to_batch(tx, id, current)
                sync_records.mark_shared(tx, (one.record.id for one in sending))
                streams.update_batch_counts(tx, id, len(sending), len(sending) - len(current))
            self.sent += len(sending)
            self._progress(Progress("sending", self.sent, max(self.sent, total)))
