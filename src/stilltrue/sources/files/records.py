"""Read records, our neutral import format, from JSON Lines, a JSON list, or dicts."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, tzinfo
from typing import Any

from stilltrue.clock import parse_time, to_micros
from stilltrue.documents import Document, digest, sanitize_text
from stilltrue.errors import UsageError
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.files import json_streams
from stilltrue.sources.inputs import MB, LabeledRecords, SourceInput, clean_field

MAX_RECORD_MB = 16
EXAMPLE_RECORD = '{"text": "…"}'
# Other names for `time`. Passing over them would silently date a record to the day of its import.
_TIME_NAMES = ("time", "timestamp", "date", "datetime", "created_at", "createdat", "created", "ts")


def read_records(source: SourceInput) -> Iterator[Document]:
    records = source.filter_records(_values(source))
    return records_to_documents(records, source.time, source.zone, source.date_order, source.problem)


def records_to_documents(
    records: LabeledRecords, undated: datetime, zone: tzinfo, date_order: str, problem: Callable[[str], None]
) -> Iterator[Document]:
    """Convert records, reporting and skipping the invalid ones."""
    for place, record in records:
        try:
            if document := _document(record, undated, zone, date_order):
                yield document
        except UsageError as error:
            problem(f"{place}: {error}")


def looks_like_records(start: bytes) -> bool:
    """Recognise records from their first bytes, for input with no file name."""
    head = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n[")
    return head.startswith(b"{") and (b'"text"' in head.lower() or b'"stilltrue"' in head)


def _values(source: SourceInput) -> LabeledRecords:
    file = source.open_text()
    first = file.read(MB).lstrip("\ufeff \t\n").partition("\n")[0].rstrip()
    file.seek(0)
    if first.startswith("[") or first == "{":
        return json_streams.read_json_values(file, "Record", MAX_RECORD_MB)
    advice = f"Write one record to a line, like {EXAMPLE_RECORD}."
    return json_streams.read_json_lines(file, MAX_RECORD_MB, source.problem, advice)


def _document(record: object, undated: datetime, zone: tzinfo, date_order: str) -> Document | None:
    if not isinstance(record, Mapping):
        raise UsageError(f"A record is an object, like {EXAMPLE_RECORD}.")
    fields: dict[str, Any] = {str(name).strip().lower(): value for name, value in record.items()}
    text = fields.get("text")
    if not isinstance(text, str):
        raise UsageError(f'It has no "text". A record needs one, as a string, like {EXAMPLE_RECORD}.')
    if len(text) > MAX_RECORD_MB * MB:
        raise UsageError(f"Its text is over {MAX_RECORD_MB} MB. Split it into several records.")
    written = next((fields[name] for name in _TIME_NAMES if fields.get(name) not in (None, "")), None)
    time = None if written is None else parse_time(written, zone, date_order)
    names = "author", "app", "title", "url", "thread"
    author, app, title, url, thread = (clean_field(_string(fields, name)) for name in names)
    ref = _string(fields, "ref") or None
    passages = chunk_record(text)
    if not passages:
        return None
    micros = to_micros(time) if time else None
    content = digest(*(passage.text for passage in passages), micros, author, app, title, url, thread, ref)
    key = ref and digest(thread, ref).hex()
    metadata = title, url, author, app, thread, ref
    return Document(content, "record", passages, time or undated, time is not None, key, *metadata, own_words=text)


def _string(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    if isinstance(value, Mapping | list | tuple | set | bytes):
        raise UsageError(f'Its "{name}" is not a string. Make it one, or leave it out.')
    return None if value is None else sanitize_text(str(value))
