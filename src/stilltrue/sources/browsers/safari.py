"""Read the history in Safari's own export, which gives the latest visit to each page."""

import re
from collections.abc import Iterator

from stilltrue.documents import Document
from stilltrue.sources.browsers.history import visit_documents
from stilltrue.sources.chats.conversations import as_dict
from stilltrue.sources.files.nested_json import read_nested_values
from stilltrue.sources.inputs import SourceInput

_OPENING = re.compile(r'\s*\{\s*"(?:metadata|history)"\s*:')
_HISTORY = re.compile(r'"data_type"\s*:\s*"history"|"history"\s*:\s*\[\s*\{.*?"time_usec"', re.DOTALL)


def is_safari_export(start: str) -> bool:
    """Tell the history by its content: its name follows the user's language, and cards have the same form."""
    return bool(_OPENING.match(start) and _HISTORY.search(start))


def read_safari_export(source: SourceInput) -> Iterator[Document]:
    visits = (as_dict(value) for _, value in read_nested_values(source.open_text(), ("history.item",)))
    rows = (
        (visit.get("url"), visit.get("title"), _micros(visit.get("time_usec")))
        for visit in visits
        if not (visit.get("destination_url") or visit.get("latest_visit_was_load_failure"))
    )
    return visit_documents(source, rows, "Safari")


def _micros(written: object) -> int | None:
    match = re.fullmatch(r"([0-9]{1,18})(?:\.[0-9]*)?", str(written))
    return int(match[1]) if match else None
