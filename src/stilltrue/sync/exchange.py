"""Run one sync: read every stream, apply deletions, and only then send and remove erased records from the remote."""

import secrets
from collections.abc import Mapping
from contextlib import suppress

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.ingest import file_versions, project_scopes, whatsapp_matching
from stilltrue.messages import user_message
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

_LAST_SENT_BATCH = "sync sending"
"""The `meta` key for the id of the batch last being sent, by which a device recognises its own batch after a crash."""
_MAX_WRITE_CONFLICTS = 3


class SyncRun:
    def __init__(
        self,
        context: Context,
        log: BatchLog,
        deletions: DeletionApplier,
        handlers: Mapping[str, BodyHandler],
        name: str,
        progress: ProgressCallback,
    ) -> None:
        self.received = self.sent = self.rewritten = 0
        self.faults: dict[BatchLocation, str] = {}
        self.notes: list[str] = []
        self._context, self._database, self._log, self._deletions = context, context.database, log, deletions
        self._handlers, self._device_name, self._progress = handlers, name, progress

    def run(self, *, screen: bool, repair: bool) -> None:
        is_staging = True
        while is_staging:
            with self._database.write() as tx:
                is_staging = outbox.stage_next_batch(tx)
        for _ in range(_MAX_WRITE_CONFLICTS):
            self.faults.clear()
            try:
                self._receive(repair)
            finally:  # Even if the remote has failed, apply the erasures that were received.
                self._deletions.apply_erasures()
            if not self.faults:
                self._deletions.apply_drops()
            self.notes += project_scopes.reconcile(self._database)
            if self.received and not self.faults:
                self.notes += file_versions.remove_versions_superseded_elsewhere(self._database)
            if self._deletions.whatsapp_periods:
                whatsapp_matching.merge_with_other_devices(self._database, self._deletions.whatsapp_periods)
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
        for device, locations in listed.items():
            self._read_stream(locations, positions.get(device, 0))
        has_progress = True
        while has_progress:
            with self._database.read() as tx:
                retriable = streams.batches_ready_to_retry(tx, all_read=not self.faults)
            ready = [location for location in retriable if location not in self.faults]
            for location in ready:
                self._try_apply(location, all_read=not self.faults)
            has_progress = bool(ready) or self._deletions.apply_erasures()

    def _read_stream(self, locations: list[BatchLocation], position: int) -> None:
        for location in locations:
            if location.is_first_copy and location.number > position:
                for number in range(position + 1, location.number + 1):
                    if not self._try_apply(BatchLocation.from_number(location.device, number)):
                        return
                position = location.number
            elif not location.is_first_copy and location.number <= position:
                self._apply_conflict_copy(location)

    def _apply_conflict_copy(self, location: BatchLocation) -> None:
        """Two devices wrote one file, and a file sync service kept both copies. Either may be the one read before."""
        with self._database.read() as tx:
            if streams.find_batch_id(tx, location):
                return
        with suppress(BadBatchError):  # Such as a file that the service has half written.
            batch, first = self._log.read(location), BatchLocation.from_number(location.device, location.number)
            if self._try_apply(first):
                self._apply(location, batch, all_read=False)

    def _try_apply(self, location: BatchLocation, *, all_read: bool = False) -> bool:
        try:
            self._apply(location, self._log.read(location), all_read=all_read)
        except BadBatchError as error:
            with self._database.write() as tx:
                if not location.is_first_copy:  # The user has deleted the conflict copy.
                    streams.clear_missing_dependencies(tx, location)
                    return False
                sender = streams.device_name(tx, location.device)
            problem = (
                f"Batch {location.number} from {sender} ({self._log.path(location)}) {error}. Nothing of it or "
                "after it was taken in."
            )
            is_newer = isinstance(error, NewerBatchFormatError)
            self.faults[location] = problem if is_newer else user_message("bad_batch", problem=problem)
        return location not in self.faults

    def _apply(self, location: BatchLocation, batch: SyncBatch, *, all_read: bool) -> list[int]:
        """Apply a batch, and return the records whose latest version it has."""
        with fact_write_transaction(self._context) as fact_reader:
            tx = fact_reader.tx
            is_new = location.is_first_copy and streams.find_batch_id(tx, location) is None
            if is_new and location.device == tx.meta("device") and batch.id != tx.meta(_LAST_SENT_BATCH):
                tx.set_device_id(secrets.token_bytes(8))  # A copy of this home has continued the stream.
            applier = BatchApplier(fact_reader, self._deletions, self._handlers, location, batch, all_read=all_read)
            applier.run()
        self.received += applier.applied
        self._progress(Progress("receiving", self.received))
        return applier.current_records

    def _repair(self) -> None:
        """Read every known batch again, and rebuild those that are lost or damaged."""
        with self._database.write() as tx:
            known = streams.known_batches(tx)
            streams.schedule_job(tx, "redaction")
        found: set[int] = set()
        for location in known:
            try:
                found.update(self._apply(location, self._log.read(location), all_read=False))
            except NewerBatchFormatError:
                self._try_apply(location)
            except BadBatchError:
                if location.is_first_copy:
                    found.update(rewrite_batches.rebuild_batch(self._database, self._log, location))
                    self.rewritten += 1
        with self._database.write() as tx:  # The device that rebuilt a batch may not have had all of its records.
            sync_records.requeue_sent(tx, except_ids=found)

    def _send(self, screen: bool) -> bool:
        """Send the unsent records. Return false if another writer took the next batch number meanwhile.

        An unreadable batch may hold an erasure, so while there is one, only this device's own erasures are sent.
        """
        with self._database.write() as tx:
            if screen:
                sync_records.requeue_withheld(tx)
            total = self.sent + sync_records.count_unsent(tx)
        while True:
            with self._database.write() as tx:
                device = tx.meta("device")
                location = BatchLocation.from_number(device, streams.read_positions(tx).get(device, 0) + 1)
                outgoing = build_batches.next_to_send(tx, screen=screen, only_erasures=bool(self.faults))
                # A new device sends even an empty batch, so that the others list it.
                if location in self.faults or not (outgoing or (location.number == 1 and not self.faults)):
                    return True
                batch = build_batches.build_batch(tx, self._device_name, tx.now, outgoing)
                tx.set_meta(_LAST_SENT_BATCH, batch.id)
            if not self._log.write(location, batch, replace=False):
                return False
            with self._database.write() as tx:
                batch_id = streams.register_batch(tx, location, batch.sender, batch.time)
                current = sync_records.mark_sent(tx, [(item.record, item.pending) for item in outgoing])
                sync_records.link_to_batch(tx, batch_id, current)
                sync_records.mark_shared(tx, (item.record.id for item in outgoing))
                streams.update_batch_counts(tx, batch_id, len(outgoing), len(outgoing) - len(current))
            self.sent += len(outgoing)
            self._progress(Progress("sending", self.sent, max(self.sent, total)))
