"""List and open the files in a ZIP, without unpacking them to the disk."""

import io
import re
import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import PurePath, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.inputs import MB, SourceInput, ZipMember

MAX_FILES = 500_000
# Real exports unpack to 3 to 20 times their size, and one that is made to fill a disk to 1,000 times.
MAX_COMPRESSION_RATIO = 250
UNPACK_ALLOWANCE_MB = 32
_INNER_ZIP_IN_MEMORY_MB = 16
_OUTSIDE = re.compile(r"^(?:[/\\]|[A-Za-z]:)|(?:^|[/\\])\.\.(?:[/\\]|$)")
_HEADER = struct.Struct("<4s2xHH4x4xII2H")
_ZipEntries = list[tuple[zipfile.ZipInfo, Callable[[], IO[bytes]]]]


class UnpackLimit:
    """Holds a ZIP and all the ZIPs inside it to the limits of the outermost one."""

    def __init__(self, outermost: SourceInput) -> None:
        self._outermost, self._file_count, self._size = outermost, 0, 0

    def add(self, members: list[ZipMember]) -> None:
        totals = self._file_count + len(members), self._size + sum(member.size for member in members)
        check_limits(self._outermost, *totals)
        self._file_count, self._size = totals


def list_members(source: SourceInput) -> list[ZipMember]:
    """List a ZIP's files. Refuse a ZIP with paths outside itself, or one that expands too far, before reading it."""
    source.stream.seek(0)
    entries: _ZipEntries
    try:
        archive = zipfile.ZipFile(source.stream)
        # The list that was found may be that of a ZIP inside this one, which was cut after it.
        if min((info.header_offset for info in archive.infolist()), default=0):
            raise zipfile.BadZipFile
        entries = [(info, partial(archive.open, info)) for info in archive.infolist()]
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        entries = _salvage_entries(source, _max_bytes(source))
    if outside := next((info.filename for info, _ in entries if _OUTSIDE.search(info.filename)), None):
        raise UnreadableInputError(
            f"It names a path outside itself ({outside[:100]}), as no real export does. Get it again."
        )
    check_limits(source, len(entries), sum(info.file_size for info, _ in entries))
    files = [(info, opener) for info, opener in entries if not info.filename.endswith("/")]
    if any(info.flag_bits & 1 for info, _ in files):
        raise UnreadableInputError("It has a password. Unpack it, and add the folder.")
    # For the other methods, Python unpacks any amount before it looks at the stated size.
    if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info, _ in files):
        raise UnreadableInputError("It is packed by an unusual method. Unpack it, and add the folder.")
    return [
        ZipMember(info.filename.replace("\\", "/"), info.file_size, _time(source, info), opener)
        for info, opener in files
    ]


def check_limits(source: SourceInput, file_count: int, unpacked_size: int) -> None:
    if file_count > MAX_FILES:
        raise UnreadableInputError(f"It holds over {MAX_FILES:,} files. Unpack it, and add the folder.")
    if unpacked_size > _max_bytes(source):
        raise _too_large_error()


@contextmanager
def copy_inner_zip(stream: BinaryIO) -> Iterator[BinaryIO]:
    """A ZIP is read out of order, and each step back in a compressed one unpacks it from its start."""
    with SpooledTemporaryFile(_INNER_ZIP_IN_MEMORY_MB * MB) as copy:
        shutil.copyfileobj(stream, copy)
        yield cast(BinaryIO, copy)


def group_by_folder(members: list[ZipMember]) -> dict[PurePath, dict[str, ZipMember]]:
    folders: dict[PurePath, dict[str, ZipMember]] = {}
    for member in members:
        path = PurePosixPath(member.name)
        folders.setdefault(path.parent, {})[path.name] = member
    return folders


def _max_bytes(source: SourceInput) -> int:
    return UNPACK_ALLOWANCE_MB * MB + MAX_COMPRESSION_RATIO * source.size


def _too_large_error() -> UnreadableInputError:
    problem = f"It unpacks to over {MAX_COMPRESSION_RATIO} times its size, as no real export does."
    return UnreadableInputError(f"{problem} If you trust it, add it unpacked.")


def _time(source: SourceInput, info: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*info.date_time, tzinfo=source.zone) if info.date_time[0] > 1980 else None
    except ValueError:
        return None


def _salvage_entries(source: SourceInput, max_bytes: int) -> _ZipEntries:
    """Recover entries from their own headers, since a truncated download has lost the directory at its end."""
    stream, at = source.stream, 0
    entries: _ZipEntries = []
    while len(entries) <= MAX_FILES:
        stream.seek(at)
        head = stream.read(_HEADER.size + 24)  # A file may be followed by up to 24 bytes that give its size.
        if not 0 <= (skip := head.find(b"PK\x03\x04")) <= len(head) - _HEADER.size:
            break
        _, flags, method, packed, _, name_size, extra_size = _HEADER.unpack_from(head, skip)
        stream.seek(at + skip + _HEADER.size)
        info = zipfile.ZipInfo(stream.read(name_size).decode("utf-8" if flags & 0x800 else "cp437", "replace"))
        start = stream.seek(extra_size, 1)
        info.compress_type, info.flag_bits = method, flags
        if method == zipfile.ZIP_DEFLATED and not flags & 1:
            _measure(stream, info, max_bytes)
        else:
            _measure_stored(stream, info, packed)
        entries.append((info, partial(_open_entry, stream, start, info)))
        at, max_bytes = start + info.compress_size, max_bytes - info.file_size
    if not entries:
        raise UnreadableInputError("It is damaged, or not a ZIP. Download it again.")
    last_name = entries[-1][0].filename[:100]
    source.problem(f"It is cut short or damaged, at {last_name}. The rest is missing. Download it again.")
    return entries


def _measure(stream: BinaryIO, info: zipfile.ZipInfo, max_bytes: int) -> None:
    """Set a deflated entry's sizes and checksum from the data that is present."""
    inflater, info.CRC = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof and (block := stream.read(16384)):
        try:
            data = inflater.decompress(block)
        except zlib.error:
            break
        info.compress_size += len(block) - len(inflater.unused_data)
        info.file_size, info.CRC = info.file_size + len(data), zlib.crc32(data, info.CRC)
        if info.file_size > max_bytes:
            raise _too_large_error()


def _measure_stored(stream: BinaryIO, info: zipfile.ZipInfo, stated: int) -> None:
    info.CRC = 0
    while data := stream.read(min(stated - info.file_size, MB)):
        info.file_size, info.CRC = info.file_size + len(data), zlib.crc32(data, info.CRC)
    info.compress_size = info.file_size


def _open_entry(stream: BinaryIO, start: int, info: zipfile.ZipInfo) -> IO[bytes]:
    return zipfile.ZipExtFile(_SharedStream(stream, start), "r", info)  # type: ignore[return-value]


class _SharedStream(io.RawIOBase):
    """Has its own position in a stream, so that two entries can be open at once."""

    def __init__(self, stream: BinaryIO, position: int) -> None:
        self._stream, self._position = stream, position

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._stream.seek(self._position)
        self._position = self._stream.seek(offset, whence)
        return self._position

    def read(self, size: int = -1) -> bytes:
        self._stream.seek(self._position)
        data = self._stream.read(size)
        self._position += len(data)
        return data
