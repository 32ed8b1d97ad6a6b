"""The batch format: serialisation and encryption. A batch's location and format version are authenticated too."""

import hmac
import secrets
import zlib
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgpack
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stilltrue.errors import StilltrueError
from stilltrue.store.sync import row_versions
from stilltrue.store.sync.serialize import FIELDS_ADDED_IN_FORMAT_2, FIELDS_BY_KIND, SYNCED_KINDS, RowPayload
from stilltrue.store.sync.streams import BatchLocation

FORMAT_VERSION = 2
MAX_BATCH_BYTES = 64 * 2**20
_MAGIC = b"STS"
_NONCE_BYTES = 12
# With padding, a batch's length reveals little about one short note.
_PADDING_BYTES = 1024
# Vectors do not compress, and a higher level gains 5% on text at three times the time.
_COMPRESSION_LEVEL = 3


class BadBatchError(StilltrueError):
    """A batch cannot be used. The message continues a sentence that starts with the batch's name."""


class NewerBatchFormatError(BadBatchError):
    pass


class BatchEntry(NamedTuple):
    """One version of a row. For a deleted row, or one that only gets its vector, `body` is just the record name."""

    kind: str
    version: bytes
    body: RowPayload | bytes
    vector: bytes | None = None


@dataclass(frozen=True)
class SyncBatch:
    id: bytes
    sender: str
    time: int
    clock: int
    """The sender's sequence number."""
    space: tuple[str, str, int] | None
    """The model, fingerprint and dimensions of the batch's vectors."""
    entries: list[BatchEntry]
    format_version: int = field(default=FORMAT_VERSION, compare=False)
    """The format that it was read in."""


class SyncKey:
    """The key that encrypts batches, then the key that hashes record names, which survives a change of remote."""

    def __init__(self, secret: str) -> None:
        self.secret = secret
        self.id = self._derive_key("id")[:8].hex()
        self.naming = bytes.fromhex(secret[64:])
        self._cipher = AESGCM(self._derive_key("batches"))

    def encrypt(self, location: BatchLocation, batch: SyncBatch) -> bytes:
        packed = zlib.compress(pack(batch), _COMPRESSION_LEVEL)
        nonce = secrets.token_bytes(_NONCE_BYTES)
        header = _MAGIC + bytes([FORMAT_VERSION])
        padded = packed + bytes(-len(packed) % _PADDING_BYTES)
        return header + nonce + self._cipher.encrypt(nonce, padded, _associated_data(header, location))

    def decrypt(self, location: BatchLocation, blob: bytes) -> SyncBatch:
        header, nonce, ciphertext = blob[:4], blob[4 : 4 + _NONCE_BYTES], blob[4 + _NONCE_BYTES :]
        try:
            padded = self._cipher.decrypt(nonce, ciphertext, _associated_data(header, location))
        except (InvalidTag, ValueError):
            raise BadBatchError("is cut short, was altered, or belongs elsewhere") from None
        if header[:3] != _MAGIC or header[3] > FORMAT_VERSION:
            raise NewerBatchFormatError("was written by a newer stilltrue, so upgrade this one")
        try:
            batch = unpack(zlib.decompressobj().decompress(padded, 4 * MAX_BATCH_BYTES))
            return replace(batch, format_version=header[3])
        except zlib.error:
            raise BadBatchError("makes no sense") from None

    def _derive_key(self, purpose: str) -> bytes:
        return hmac.digest(bytes.fromhex(self.secret[:64]), f"stilltrue sync {purpose}".encode(), "sha256")


def pack(batch: SyncBatch) -> bytes:
    entries = [
        (SYNCED_KINDS.index(kind), version, body if isinstance(body, bytes) else list(body.values()), vector)
        for kind, version, body, vector in batch.entries
    ]
    return bytes(msgpack.packb((batch.id, batch.sender, batch.time, batch.clock, batch.space, entries)))


def unpack(data: bytes) -> SyncBatch:
    try:
        id, sender, time, clock, space, entries = msgpack.unpackb(data, use_list=False)
        _check_types((id, sender, time, clock), bytes, str, int, int)
        if space is not None:
            _check_types(space, str, str, int)
        return SyncBatch(id, sender, time, clock, space, [_parse_entry(space, *entry) for entry in entries])
    except (ValueError, TypeError, IndexError, msgpack.UnpackException):
        raise BadBatchError("makes no sense") from None


def _parse_entry(space: Any, kind_index: int, version: bytes, body: Any, vector: bytes | None) -> BatchEntry:
    _check_types((kind_index, version), int, bytes)
    if len(version) != row_versions.VERSION_BYTES or version[-1] > row_versions.STATE_ERASED or kind_index < 0:
        raise ValueError
    kind = SYNCED_KINDS[kind_index]
    if vector is not None and not (isinstance(vector, bytes) and len(vector) == space[2] and kind == "chunks"):
        raise ValueError
    if isinstance(body, bytes):
        return BatchEntry(kind, version, body, vector)
    if version[-1] != row_versions.STATE_LIVE or not isinstance(body, tuple):
        raise ValueError
    fields, added = FIELDS_BY_KIND[kind], FIELDS_ADDED_IN_FORMAT_2.get(kind, 0)
    if len(body) + added == len(fields):
        body += (None,) * added
    return BatchEntry(kind, version, dict(zip(fields, body, strict=True)), vector)


def _check_types(values: Any, *types: type) -> None:
    if tuple(map(type, values)) != types:
        raise TypeError


def _associated_data(header: bytes, location: BatchLocation) -> bytes:
    return header + location.device + location.number.to_bytes(8, "big")
