"""The MCP server, for any transport. It starts quickly, since the first tool call opens the memory."""

import inspect
import logging
import threading
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError

from stilltrue.assistants.access import AssistantAccess
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.mcp.open_memory import OpenedMemory
from stilltrue.mcp.tool_definitions import TOOLS, McpToolArguments
from stilltrue.messages import worded_for

if TYPE_CHECKING:
    from stilltrue.mcp.compact_results import CompactRecord

_HOW_TO_ENABLE = {"write": "without --read-only", "erase": "with --allow-forget"}
_MAX_CALLS_AT_ONCE = 16
_log = logging.getLogger(__name__)


class McpServer:
    def __init__(
        self, access: AssistantAccess, open_memory: Callable[[str | None], OpenedMemory], granting: str
    ) -> None:
        """`open_memory` takes the name that the client reports. `granting` is what the user does to give it rights."""
        self._fixed_name, self._open_memory, self._granting = access.name, open_memory, granting
        is_allowed = {"read": True, "write": not access.read_only, "erase": access.allow_forget}
        self._offered = {name: model for name, model in TOOLS.items() if is_allowed[model.effect]}
        self._opened: dict[str | None, OpenedMemory] = {}
        self._open_lock = threading.Lock()
        # With the default limiter, slow calls would use up the threads of the app and of other clients.
        self._limiter = anyio.CapacityLimiter(_MAX_CALLS_AT_ONCE)
        self.busy_threads: set[int] = set()
        self.protocol: Server[Any] = Server(
            "stilltrue",
            version=version("stilltrue"),
            instructions=_instructions(access),
            on_list_tools=self.list_tools,
            on_call_tool=self.call_tool,
        )

    async def list_tools(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool_definition(name, model) for name, model in self._offered.items()])

    async def call_tool(
        self, context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        client_params = context.session.client_params
        client = self._fixed_name or (client_params.client_info.name if client_params else None)
        try:
            record, text = await anyio.to_thread.run_sync(
                self._call, client, request.name, request.arguments or {}, abandon_on_cancel=True, limiter=self._limiter
            )
        except StilltrueError as error:
            return _error_result(str(error))
        except Exception:
            # The exception's text could be private, so it goes to the user's log and not to the assistant.
            _log.exception("The tool %s failed.", request.name)
            return _error_result("stilltrue failed unexpectedly. The server's standard error has the cause.")
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=record)

    def close(self) -> None:
        for opened in list(self._opened.values()):
            opened.memory.close()

    def _call(self, client: str | None, name: str, raw_arguments: dict[str, Any]) -> tuple["CompactRecord", str]:
        validated = self._validate_arguments(name, raw_arguments)
        ignored = [sanitize_text(key[:40]) for key in raw_arguments if key not in type(validated).model_fields][:10]
        self.busy_threads.add(threading.get_ident())
        try:
            with self._open_lock:
                from stilltrue.mcp.tools import McpTools

                if client not in self._opened:
                    self._opened[client] = self._open_memory(client)
            with worded_for("assistant"):
                return McpTools(self._opened[client]).call(name, validated, ignored)
        finally:
            self.busy_threads.discard(threading.get_ident())

    def _validate_arguments(self, name: str, raw_arguments: dict[str, Any]) -> McpToolArguments:
        if name not in self._offered:
            how = f" The user can {self._granting} {_HOW_TO_ENABLE[TOOLS[name].effect]}." if name in TOOLS else ""
            raise UsageError(f"There is no tool {name[:60]!r} here. The tools are {', '.join(self._offered)}.{how}")
        present = {key: value for key, value in raw_arguments.items() if value is not None}
        try:
            return self._offered[name].model_validate(present)
        except ValidationError as error:
            faults = [f"`{fault['loc'][0] if fault['loc'] else name}`: {fault['msg']}." for fault in error.errors()]
            raise UsageError(" ".join([*faults[:5], "Mend that and call it again."])) from error


def _tool_definition(name: str, model: type[McpToolArguments]) -> types.Tool:
    schema = model.model_json_schema()
    properties = {field: _simplify_schema(described) for field, described in schema["properties"].items()}
    paragraphs = inspect.cleandoc(schema["description"]).split("\n\n")
    return types.Tool(
        name=name,
        description="\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs),
        input_schema={"type": "object", "properties": properties, "required": schema.get("required", [])},
        annotations=types.ToolAnnotations(
            read_only_hint=model.effect == "read", destructive_hint=model.effect == "erase", open_world_hint=False
        ),
    )


def _simplify_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop an optional argument's union with null, which costs tokens and which some clients refuse."""
    merged = {**schema.get("anyOf", [{}])[0], **schema}
    return {key: value for key, value in merged.items() if key not in ("anyOf", "title") and value is not None}


def _instructions(access: AssistantAccess) -> str:
    scope = access.explicit_scope
    reach = {None: "You see this project's part of it.", "all": "You see all of it."}
    writing = (
        "You can read it, but not add to it."
        if access.read_only
        else "When something is decided, or the user states a lasting preference, call `remember` with subject, "
        "attribute and value, so that it replaces the old decision."
    )
    text = Path(__file__).with_name("instructions.txt").read_text(encoding="utf-8")
    return text.format(reach=reach.get(scope, f"You see its scope {scope}."), writing=writing).strip()


def _error_result(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
