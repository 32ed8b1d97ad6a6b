"""The ids that people see, such as `chunk_12` and `fact_3`."""

import re
from typing import Any, Self

from stilltrue.errors import UsageError

_ID = re.compile(r"\[*(?:([a-z]+)[_ ]?)?([0-9]{1,18})\]*")
_CITATION = re.compile(r"\[\[([a-z]+)_([0-9]{1,18})\]\]")


class Id(str):
    """A kind and a row's number. It is also the string "chunk_12", so results and JSON need no conversion."""

    kind: str
    number: int

    def __new__(cls, kind: str, number: int) -> Self:
        made = super().__new__(cls, f"{kind}_{number}")
        made.kind, made.number = kind, int(number)
        return made

    def __getnewargs__(self) -> tuple[str, int]:  # type: ignore[override]
        return self.kind, self.number

    @classmethod
    def __get_pydantic_core_schema__(cls, _: object, handler: Any) -> Any:
        return handler(str)


def find_id(text: object, default_kind: str = "") -> Id | None:
    """Read an id as a user or a model gave it: in any case, in a citation's brackets, or as a bare number."""
    match = _ID.fullmatch(str(text).strip().lower())
    return Id(match[1] or default_kind, int(match[2])) if match and (match[1] or default_kind) else None


def parse_id(text: object, kind: str, *other_kinds: str) -> Id:
    """Like `find_id`, but raise `UsageError` unless it is of one of these kinds. A bare number is of the first."""
    found = find_id(text, kind)
    if found is None or found.kind not in (kind, *other_kinds):
        raise UsageError(f"{str(text)[:60]!r} is no {kind} id. One looks like {kind}_12.")
    return found


def cited_ids(text: str) -> list[Id]:
    """Return the ids of the citations in an answer's text, such as `[[chunk_12]]`, once each and in order."""
    return list(dict.fromkeys(Id(kind, int(number)) for kind, number in _CITATION.findall(text)))
