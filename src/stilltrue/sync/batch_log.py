"""List, read and write the encrypted batches on a remote. Each device appends to its own stream of batches."""

import re

from stilltrue.store.sync.streams import BatchLocation
from stilltrue.sync.batches import BadBatchError, SyncBatch, SyncKey
from stilltrue.sync.remotes.protocol import Remote
from stilltrue.sync.sync_key import remote_root_folder


class BatchLog:
    def __init__(self, remote: Remote, key: SyncKey) -> None:
        self._remote, self._key, self._root = remote, key, remote_root_folder(key)

    def devices(self) -> list[bytes]:
        return [bytes.fromhex(name) for name in self._remote.folders(self._root) if re.fullmatch("[0-9a-f]{16}", name)]

    def list_batches(self, device: bytes, first: int) -> list[BatchLocation]:
        """Return a device's batches in order, from number `first`, including any conflict copies."""
        after = BatchLocation.from_number(device, first - 1).file if first > 1 else ""
        names = self._remote.files(f"{self._root}/{device.hex()}", after)
        batch_names = (name for name in names if re.match("[0-9]{10}(?![0-9])", name) and name.isprintable())
        return [BatchLocation(device, name) for name in batch_names]

    def read(self, location: BatchLocation) -> SyncBatch:
        if (blob := self._remote.get(self.path(location))) is None:
            raise BadBatchError("has not arrived, or was removed")
        return self._key.decrypt(location, blob)

    def write(self, location: BatchLocation, batch: SyncBatch, *, replace: bool) -> bool:
        return self._remote.put(self.path(location), self._key.encrypt(location, batch), replace=replace)

    def path(self, location: BatchLocation) -> str:
        return f"{self._root}/{location.device.hex()}/{location.file}"
