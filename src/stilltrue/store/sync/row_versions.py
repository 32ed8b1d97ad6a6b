"""A version says which of two writes to a row wins: the one whose bytes sort last."""

import struct
from typing import NamedTuple

LIVES, DROPPED, ERASED = 0, 1, 2
_FORM = struct.Struct(">IQ8s4sB")
SIZE = _FORM.size


class Version(NamedTuple):
    life: int
    """How often the row was erased, so that an erasure beats whatever was written without knowing of it."""
    seq: int
    device: bytes
    check: bytes
    """Of the content. A home and its copy can use one device and sequence number for different writes."""
    fate: int = LIVES
    """A drop changes nothing else, so it beats only the write that it saw."""

    def __bytes__(self) -> bytes:
        return _FORM.pack(*self)

    @classmethod
    def of(cls, packed: bytes) -> "Version":
        return cls._make(_FORM.unpack(packed))

    def dropped(self) -> "Version":
        return self._replace(fate=max(self.fate, DROPPED))

    def erased(self) -> "Version":
        return self if self.fate == ERASED else self._replace(life=self.life + 1, check=bytes(4), fate=ERASED)


NONE = Version(0, 0, bytes(8), bytes(4))
