"""The streams on one remote, as sealed batches at their places."""

import re

from stilltrue.store.sync.streams import Place
from stilltrue.sync.batches import BadBatchError, Batch, Key
from stilltrue.sync.remotes.connect import Remote
from stilltrue.sync.sync_key import root_of


class Log:
    def __init__(self, remote: Remote, key: Key) -> None:
        self._remote, self._key, self._root = remote, key, root_of(key)

    def devices(self) -> list[bytes]:
        return [bytes.fromhex(name) for name in self._remote.folders(self._root) if re.fullmatch("[0-9a-f]{16}", name)]

    def places(self, device: bytes, first: int) -> list[Place]:
        """In order, from that number on, and with any second copies."""
        after = Place.of(device, first - 1).file if first > 1 else ""
        names = self._remote.files(f"{self._root}/{device.hex()}", after)
        return [Place(device, name) for name in names if re.match("[0-9]{10}(?![0-9])", name) and name.isprintable()]

    def read(self, place: Place) -> Batch:
        if (blob := self._remote.get(self.path(place))) is None:
            raise BadBatchError("has not arrived, or was removed")
        return self._key.open(place, blob)

    def write(self, place: Place, batch: Batch, *, replace: bool) -> bool:
        return self._remote.put(self.path(place), self._key.seal(place, batch), replace=replace)

    def path(self, place: Place) -> str:
        return f"{self._root}/{place.device.hex()}/{place.file}"
