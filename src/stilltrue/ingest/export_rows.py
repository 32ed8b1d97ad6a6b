"""The kinds of line in an export, as models that validate them. The format is in docs/storage.md."""

import json
from datetime import UTC
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from stilltrue.clock import parse_time, to_micros
from stilltrue.documents import sanitize_text
from stilltrue.errors import UsageError
from stilltrue.ids import find_id
from stilltrue.observations import ObservationAct, TrustLevel
from stilltrue.results.answers import BlockKind
from stilltrue.settings import DEFAULT_HALF_LIVES
from stilltrue.store import chats
from stilltrue.store.facts import marks, reviews


def _read_time(written: Any) -> int:
    try:
        return to_micros(parse_time(_clean(written), UTC))
    except UsageError as error:
        raise ValueError from error


def _clean(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ValueError
    return sanitize_text(text)


def _outside_sources(given: list[dict[str, Any]]) -> str | None:
    sources = [
        {name: _clean(one[name]) if one.get(name) else None for name in chats.EXTERNAL_SOURCE_FIELDS} for one in given
    ]
    for source in sources:
        _clean(source["text"]), _read_time(source["time"])
        if not (source_id := find_id(source["id"])) or source_id.kind not in ("web", "query"):
            raise ValueError
    return json.dumps(sources, ensure_ascii=False) if sources else None


T = TypeVar("T")
Blankable = Annotated[T | None, BeforeValidator(lambda value: None if value == "" else value)]
Text = Annotated[str, BeforeValidator(_clean)]
Gid = Annotated[str, Field(pattern="^[0-9a-f]{32}$"), AfterValidator(bytes.fromhex)]
Time = Annotated[int, BeforeValidator(_read_time)]
Count = Annotated[int, Field(ge=0, le=2**31)]
Span = tuple[Count, Count]
Block = tuple[BlockKind, Span, Span | None, Span | None]
Location = Annotated[str, AfterValidator(sanitize_text)]


class _RowWithId(BaseModel):
    id: Gid
    scope: Text


class AliasRow(_RowWithId):
    part: Literal["subject", "attribute"]
    name: Text
    means: Text


class ChunkRow(_RowWithId):
    text: Text
    time: Time
    kind: Text
    document: Gid
    position: Count
    author: Blankable[Text] = None
    app: Blankable[Text] = None
    title: Blankable[Text] = None
    url: Blankable[Text] = None
    ref: Blankable[Text] = None
    heading: Blankable[Text] = None
    thread: Blankable[Text] = None
    page: Blankable[Count] = None
    revision: Blankable[Annotated[int, Field(ge=0, le=2**62)]] = None
    outdated: bool = False
    dated: bool = False
    origins: list[tuple[Location, Location]] = []


class ObservationRow(_RowWithId):
    text: Text
    time: Time
    act: ObservationAct
    subject: Blankable[Text] = None
    attribute: Blankable[Text] = None
    value: Blankable[Text] = None
    kind: Blankable[Literal[tuple(DEFAULT_HALF_LIVES)]] = None  # type: ignore[valid-type]
    many: bool = False
    beside: bool = False
    source: Text
    trust: TrustLevel
    confidence: float = Field(ge=0, le=1)
    chunk: Gid
    target: Blankable[Gid] = None
    about: Blankable[Gid] = None
    concerns: Literal[""] | Text | None = None
    since: Blankable[Time] = None
    uses: list[tuple[Gid, Time]] = []


class MessageRow(_RowWithId):
    text: Text
    time: Time
    role: Text
    intent: Blankable[Text] = None
    cited: Count
    warm: Count
    chat: Gid
    confined: bool = False
    title: Blankable[Text] = None
    read: list[tuple[Gid, Blankable[Count]]] = []
    found: list[tuple[Gid, bool]] = []
    outside: Annotated[list[dict[str, Any]], AfterValidator(_outside_sources)] | None = None
    blocks: Annotated[list[Block], AfterValidator(lambda rows: json.dumps(rows) if rows else None)] | None = None


class ReviewRow(_RowWithId):
    old: Gid
    new: Gid
    time: Time
    verdict: reviews.ReviewDecision
    statement: Blankable[Gid] = None


class MarkRow(_RowWithId):
    observation: Gid
    mark: marks.Mark
    is_on: bool
    time: Time


class FetchRow(BaseModel):
    scope: Text
    feed: Gid
    time: Time


class ContentRow(FetchRow):
    key: Text
    chunk: Gid
    until: Blankable[Time] = None


class FeatureTableRow(_RowWithId):
    body: Any


_MODELS: dict[str, type[BaseModel]] = {
    "alias": AliasRow,
    "chunk": ChunkRow,
    "observation": ObservationRow,
    "message": MessageRow,
    "review": ReviewRow,
    "mark": MarkRow,
    "fetch": FetchRow,
    "content": ContentRow,
}


def validate_row(kind: str, record: Any) -> dict[str, Any]:
    """Raise `UsageError` for a line that was changed into something that makes no sense."""
    try:
        row = dict(_MODELS.get(kind, FeatureTableRow).model_validate(record))
    except ValidationError as error:
        raise invalid_field_error(str(error.errors()[0]["loc"][0])) from error
    # What is said about a note has the note as its value.
    slot = ("subject", "attribute") if row.get("target") else ("subject", "attribute", "value")
    if kind == "observation" and len({row[name] is None for name in slot}) > 1:
        raise UsageError("It needs a subject, an attribute and a value, or none of them. Export it again.")
    return row


def invalid_field_error(name: str) -> UsageError:
    return UsageError(f'Its "{name}" is missing or wrong. Export it again.')
