"""Records: the neutral format, as JSON Lines, a JSON list, or dicts."""

import json
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, tzinfo
from itertools import chain
from typing import Any, TextIO

from stilltrue.clock import read_moment, to_micros
from stilltrue.documents import Document, digest, plain
from stilltrue.errors import UnreadableError, UsageError
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.inputs import MB, Input, Records, field

MAX_RECORD_MB = 16
MAX_LIST_MB = 100
EXAMPLE = '{"text": "…"}'
# Other names for `time`. Passing over them would silently date a record to the day of its import.
_TIME_NAMES = ("time", "timestamp", "date", "datetime", "created_at", "createdat", "created", "ts")


def read_records(given: Input) -> Iterator[Document]:
    return from_records(given.sift(_values(given)), given.time, given.zone, given.date_order, given.problem)


def from_records(
    records: Records,
    undated: datetime,
    zone: tzinfo,
    date_order: str,
    problem: Callable[[str], None],
) -> Iterator[Document]:
    """A bad record is reported and passed over."""
    for place, record in records:
        try:
            if document := _document(record, undated, zone, date_order):
                yield document
        except UsageError as error:
            problem(f"{place}: {error}")


def looks_like_records(start: bytes) -> bool:
    """For bytes that come with no file name."""
    head = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n[")
    return head.startswith(b"{") and (b'"text"' in head.lower() or b'"stilltrue"' in head)


def _values(given: Input) -> Iterator[tuple[str, object]]:
    file = given.text()
    lines = _lines(file)
    first = next(lines, None)
    if first is None:
        return
    if first[1].startswith("[") or first[1] == "{":
        given.refuse_over(MAX_LIST_MB)
        file.seek(0)
        yield from ((f"Record {number}", value) for number, value in enumerate(_pretty_printed(file.read()), 1))
        return
    for number, line in chain([first], lines):
        try:
            yield f"Line {number}", json.loads(line.removesuffix(","), strict=False)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too deeply nested or too large")
            given.problem(f"Line {number}: Not valid JSON ({cause}). Write one record to a line, like {EXAMPLE}.")


def _lines(file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_MB * MB + 1), ""), 1):
        if len(line) > MAX_RECORD_MB * MB and not line.startswith("["):
            raise UnreadableError(
                f"Line {number} is over {MAX_RECORD_MB} MB. Split that record, and add the file again."
            )
        if line := line.strip().lstrip("\ufeff"):
            yield number, line


def _pretty_printed(text: str) -> Iterator[object]:
    """A list of records, or records over several lines each, as `jq` prints them."""
    decoder, at = json.JSONDecoder(strict=False), 0
    while True:
        while at < len(text) and text[at] in " \t\r\n,\ufeff":
            at += 1
        if at == len(text):
            return
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise UnreadableError(f"It is not valid JSON ({error}). Correct it, and add it again.") from error
        yield from value if isinstance(value, list) else [value]


def _document(record: object, undated: datetime, zone: tzinfo, date_order: str) -> Document | None:
    if not isinstance(record, Mapping):
        raise UsageError(f"A record is an object, like {EXAMPLE}.")
    fields: dict[str, Any] = {str(name).strip().lower(): value for name, value in record.items()}
    text = fields.get("text")
    if not isinstance(text, str):
        raise UsageError(f'It has no "text". A record needs one, as a string, like {EXAMPLE}.')
    if len(text) > MAX_RECORD_MB * MB:
        raise UsageError(f"Its text is over {MAX_RECORD_MB} MB. Split it into several records.")
    written = next((fields[name] for name in _TIME_NAMES if fields.get(name) not in (None, "")), None)
    time = None if written is None else read_moment(written, zone, date_order)
    author, app, title, url, thread = (
        field(_string(fields, name)) for name in ("author", "app", "title", "url", "thread")
    )
    ref = _string(fields, "ref") or None
    passages = chunk_record(text)
    if not passages:
        return None
    content = digest(
        *(p.text for p in passages), to_micros(time) if time else None, author, app, title, url, thread, ref
    )
    key = ref and digest(thread, ref).hex()
    return Document(
        content, "record", passages, time or undated, time is not None, key, title, url, author, app, thread, ref
    )


def _string(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    if isinstance(value, Mapping | list | tuple | set | bytes):
        raise UsageError(f'Its "{name}" is not a string. Make it one, or leave it out.')
    return None if value is None else plain(str(value))
