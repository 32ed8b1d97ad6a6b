"""Write a trip's export to a file. An embedded checksum tells an unchanged export of that trip from other files."""

import re
from pathlib import Path

from stilltrue.documents import digest
from stilltrue.errors import StilltrueError
from stilltrue.results.trips import TripExportFormat
from stilltrue.store.database_file.atomic_files import atomic_write

_CHECKSUM = re.compile(rb"X-STILLTRUE-EXPORT:([0-9a-f]{32})\r\n|<!-- stilltrue export ([0-9a-f]{32}) -->\n")
# Several times the export of the longest trip.
_MAX_BYTES = 64 * 2**20


def write(path: Path, text: str, format: TripExportFormat, trip: bytes) -> None:
    """`trip` is the trip's global id. A symbolic link is followed, not replaced."""
    content = text.encode()
    try:
        target = path.expanduser().resolve()
        may_write = not target.exists() or (target.is_file() and _is_replaceable(target, content, trip))
    except (OSError, ValueError, RuntimeError) as error:
        raise StilltrueError(f"Cannot write {path}: {getattr(error, 'strerror', error)}. Name another file.") from error
    if not may_write:
        raise StilltrueError(
            f"{path} exists and is not an unchanged export of this trip, so it was left as it is. "
            "Name another file, or delete that one."
        )
    with atomic_write(target) as draft:
        draft.write_bytes(_with_checksum(content, format, trip))


def _with_checksum(content: bytes, format: TripExportFormat, trip: bytes) -> bytes:
    checksum = digest(trip, content).hex()
    if format == "ics":  # A calendar's own properties come before its events.
        first, rest = content.split(b"\r\n", 1)
        return first + f"\r\nX-STILLTRUE-EXPORT:{checksum}\r\n".encode() + rest
    return content + f"<!-- stilltrue export {checksum} -->\n".encode()


def _is_replaceable(path: Path, content: bytes, trip: bytes) -> bool:
    """Allow an unchanged export of this trip, and an empty file such as `mktemp` makes."""
    with path.open("rb") as file:
        old = file.read(_MAX_BYTES)
    if found := _CHECKSUM.search(old):
        return (found[1] or found[2]).decode() == digest(trip, old[: found.start()] + old[found.end() :]).hex()
    return old in (b"", content)
