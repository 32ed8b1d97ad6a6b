"""Defines a tool, and the wrapper that validates, authorises and truncates every tool call."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError
from stilltrue.ids import Id
from stilltrue.models.chat import JsonSchema, ToolCall, ToolSpec
from stilltrue.models.prompts import parse_json_object
from stilltrue.results.tasks import ToolEffect

ArgumentsT = TypeVar("ArgumentsT", bound=BaseModel)
MAX_RESULT_CHARACTERS = 6000
_MAX_SHOWN = 600


class BlockedError(StilltrueError):
    """The call is forbidden, and no permission could allow it."""


class ToolResult(NamedTuple):
    text: str
    """What the model reads."""
    found: Sequence[Id] = ()
    """The ids of the sources that the text mentions."""


class PlannedAction(NamedTuple):
    """What a call would do. Nothing has been changed or sent yet."""

    subject: str
    """The path, command or URL that rules are matched against."""
    do: Callable[[], ToolResult]
    detail: str = ""
    reads_keys: bool = False
    """Whether it reads a file of keys, which only a rule that names the file allows."""


class ToolCallOutcome(NamedTuple):
    call: ToolCall
    """The call, shortened and sanitised for printing."""
    result: ToolResult
    error: str | None
    seconds: float
    is_blocked: bool = False


@dataclass(frozen=True)
class Tool(Generic[ArgumentsT]):
    name: str
    arguments: type[ArgumentsT]
    """The arguments' model. Its docstring is the tool's description in the prompt."""
    run: Callable[[ArgumentsT], ToolResult | PlannedAction]
    effect: ToolEffect = "read"

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, " ".join((self.arguments.__doc__ or "").split()), _schema(self.arguments))


PermissionCheck = Callable[[Tool[Any], PlannedAction], None]
"""Raises if the action is not permitted."""


def call_tool(
    tools: Mapping[str, Tool[Any]], call: ToolCall, authorize: PermissionCheck | None = None
) -> ToolCallOutcome:
    """Run a call, and return any error as text for the model. Without `authorize`, every planned action is blocked."""
    began, error, result, is_blocked = time.monotonic(), None, ToolResult(""), False
    try:
        if call.name not in tools:
            raise StilltrueError(f"There is no such tool. The tools are: {', '.join(tools)}.")
        tool = tools[call.name]
        outcome = tool.run(tool.arguments.model_validate(_parse_arguments(tool, call.arguments)))
        if isinstance(outcome, PlannedAction):
            if authorize is None:
                raise BlockedError("That needs a permission, which cannot be given here.")
            authorize(tool, outcome)
        result = outcome.do() if isinstance(outcome, PlannedAction) else outcome
        result = result._replace(text=result.text.encode(errors="replace").decode())  # A file's name may be no text.
    except ValidationError as invalid:
        error = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in invalid.errors())
    except StilltrueError as failure:
        error, is_blocked = str(failure), isinstance(failure, BlockedError)
    if error:
        result = ToolResult(f"Error: {(error := sanitize_text(error[:MAX_RESULT_CHARACTERS]))}")
    elif len(result.text) > MAX_RESULT_CHARACTERS:
        cut = f"\n(Cut here, of {len(result.text):,} characters.)"
        result = result._replace(text=result.text[:MAX_RESULT_CHARACTERS] + cut)
    name, arguments = (" ".join(sanitize_text(part[:_MAX_SHOWN]).split()) for part in (call.name, call.arguments))
    shown = ToolCall(call.id, name, arguments)
    return ToolCallOutcome(shown, result, error, round(time.monotonic() - began, 3), is_blocked)


def _parse_arguments(tool: Tool[Any], written: str) -> dict[str, Any]:
    """Parse a call's JSON. It is repaired only for reading tools: half a file or command is worse than none."""
    try:
        parsed = (
            (parse_json_object(written) or {}) if tool.effect == "read" else dict(json.loads(written, strict=False))
        )
    except (ValueError, TypeError, RecursionError):
        raise StilltrueError("The arguments are not one whole JSON object. Send them again.") from None
    # Models write null, or nothing, for an argument that they mean to leave out.
    kept = tool.spec.parameters["required"] if tool.effect == "write" else ()
    return {name: value for name, value in parsed.items() if value is not None and (value != "" or name in kept)}


@cache
def _schema(arguments: type[BaseModel]) -> JsonSchema:
    """Return the JSON schema without titles, defaults and lengths, which only lengthen a prompt or its grammar."""
    outcome, kept = arguments.model_json_schema(), ("type", "enum", "description", "items")
    fields = {name: {key: field[key] for key in kept if key in field} for name, field in outcome["properties"].items()}
    return {"type": "object", "properties": fields, "required": outcome.get("required", [])}
