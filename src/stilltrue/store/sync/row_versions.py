"""Row versions, which decide between two writes to a row: the version whose bytes sort last wins."""

import struct
from typing import NamedTuple

STATE_LIVE, STATE_DROPPED, STATE_ERASED = 0, 1, 2
_FORMAT = struct.Struct(">IQ8s4sB")
VERSION_BYTES = _FORMAT.size


class RowVersion(NamedTuple):
    erasure_count: int
    """How often the row was erased. It sorts first, so an erasure beats any write made without knowing of it."""
    seq: int
    device: bytes
    content_hash: bytes
    """Breaks ties: a home and its copy can use the same device and sequence number for different writes."""
    state: int = STATE_LIVE
    """A drop changes only this field, so it beats only the write that it saw."""

    def __bytes__(self) -> bytes:
        return _FORMAT.pack(*self)

    @classmethod
    def from_bytes(cls, packed: bytes) -> "RowVersion":
        return cls._make(_FORMAT.unpack(packed))

    def as_dropped(self) -> "RowVersion":
        return self._replace(state=max(self.state, STATE_DROPPED))

    def as_erased(self) -> "RowVersion":
        if self.state == STATE_ERASED:
            return self
        return self._replace(erasure_count=self.erasure_count + 1, content_hash=bytes(4), state=STATE_ERASED)


ZERO_VERSION = RowVersion(0, 0, bytes(8), bytes(4))
