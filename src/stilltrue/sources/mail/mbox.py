"""Split an mbox into its messages. The standard library's reader needs a path, so it cannot read from a ZIP."""

import re
from collections.abc import Iterator
from datetime import datetime
from email.utils import format_datetime
from typing import BinaryIO, NamedTuple

from stilltrue.sources.inputs import MB

MAX_MAIL_MB = 32
# A line of a body can start with "From " too, but has no time of day, and no header under it.
FROM_LINE_PATTERN = rb"From (?:[^\n]{0,300}\d:\d\d[^\n]{0,60}|[^\s]{0,300} ?\r?)\n(?=[!-9;-~]{1,80}:)"
_BREAK = re.compile(rb"\n" + FROM_LINE_PATTERN)
_MAX_FROM_LINE_BYTES = 512
_TO_ESCAPE = re.compile(rb"\n(>*+From )")
_ESCAPED = re.compile(rb"\n>(>*+From )")


class MboxMessage(NamedTuple):
    envelope: str
    data: bytes
    is_whole: bool
    """False if the message is over the size limit, and `data` is only its start."""


def split_messages(stream: BinaryIO) -> Iterator[MboxMessage]:
    """A file with no "From " line is one mail."""
    stream.seek(0)
    envelope, blocks, size = b"", list[bytes](), 0
    rest = b"\n" + stream.read(MB).removeprefix(b"\xef\xbb\xbf").lstrip()
    while rest:
        more, start = stream.read(MB), 0
        for match in _BREAK.finditer(rest):
            blocks.append(rest[start : match.start() + 1])
            if envelope or blocks != [b"\n"]:
                yield _build_message(envelope, blocks, size)
            envelope, blocks, size, start = match[0], [], 0, match.end()
        # A "From " line may lie across the end of the block.
        end = max(start, len(rest) - _MAX_FROM_LINE_BYTES) if more else len(rest)
        if (size := size + end - start) <= MAX_MAIL_MB * MB:
            blocks.append(rest[start:end])
        rest = rest[end:] + more
    yield _build_message(envelope, blocks, size)


def format_message(data: bytes, received: datetime) -> bytes:
    """Write one mail as `split_messages` reads it. The added header lets it find a mail whose own are damaged."""
    envelope = f"From - {format_datetime(received)}\nX-Mailbox: imap".encode()
    return envelope + _TO_ESCAPE.sub(rb"\n>\1", b"\n" + data.lstrip()) + b"\n"


def _build_message(envelope: bytes, blocks: list[bytes], size: int) -> MboxMessage:
    is_whole = size <= MAX_MAIL_MB * MB
    data = b"".join(blocks if is_whole else blocks[:-1]).lstrip()
    data = _ESCAPED.sub(rb"\n\1", data) if envelope else data
    return MboxMessage(envelope.decode(errors="replace").strip(), data, is_whole)
