"""Splits an mbox into its messages. The standard library's reader needs a path, so it cannot read one in a ZIP."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from stilltrue.sources.inputs import MB

MAX_MAIL_MB = 32
# A line of a body can start with "From " too, but has no time of day, and no header under it.
OPENING = rb"From (?:[^\n]{0,300}\d:\d\d[^\n]{0,60}|[^\s]{0,300} ?\r?)\n(?=[!-9;-~]{1,80}:)"
_BREAK = re.compile(rb"\n" + OPENING)
_LONGEST_OPENING = 512
_ESCAPED = re.compile(rb"\n>(>*+From )")


class Boxed(NamedTuple):
    envelope: str
    data: bytes
    is_whole: bool
    """If not, it is over the limit, and this is its start."""


def mails(stream: BinaryIO) -> Iterator[Boxed]:
    """A file with no "From " line is one mail."""
    stream.seek(0)
    envelope, held, size = b"", list[bytes](), 0
    rest = b"\n" + stream.read(MB).removeprefix(b"\xef\xbb\xbf").lstrip()
    while rest:
        more, start = stream.read(MB), 0
        for match in _BREAK.finditer(rest):
            held.append(rest[start : match.start() + 1])
            if envelope or held != [b"\n"]:
                yield _boxed(envelope, held, size)
            envelope, held, size, start = match[0], [], 0, match.end()
        # An opening may lie across the end of the block.
        end = max(start, len(rest) - _LONGEST_OPENING) if more else len(rest)
        if (size := size + end - start) <= MAX_MAIL_MB * MB:
            held.append(rest[start:end])
        rest = rest[end:] + more
    yield _boxed(envelope, held, size)


def _boxed(envelope: bytes, held: list[bytes], size: int) -> Boxed:
    is_whole = size <= MAX_MAIL_MB * MB
    data = b"".join(held if is_whole else held[:-1]).lstrip()
    return Boxed(
        envelope.decode(errors="replace").strip(), _ESCAPED.sub(rb"\n\1", data) if envelope else data, is_whole
    )
