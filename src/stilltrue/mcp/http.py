"""Serve MCP over streamable HTTP.

It is stateless: no MCP session outlives its request, so a client carries on when the server has been restarted.
"""

from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Message, Scope

from stilltrue.assistants.client_tokens import ClientTokens, HttpClient
from stilltrue.errors import StilltrueError
from stilltrue.mcp.compact_results import CompactRecord
from stilltrue.mcp.memory import McpMemory
from stilltrue.mcp.open_memory import OpenedMemory
from stilltrue.mcp.server import McpServer
from stilltrue.memory import Memory


class HttpMcpServer(McpServer):
    """The server of one client, on a memory that its owner has open."""

    def __init__(self, owner: Memory, tokens: ClientTokens, client: HttpClient) -> None:
        def open_memory(_: str | None) -> OpenedMemory:
            memory = McpMemory.from_owner(owner, client.scope, client.name)
            return OpenedMemory(memory, client.scope, memory._database.clock)

        super().__init__(client.access, open_memory, "give you a new token, made")
        self._tokens, self._client = tokens, client

    async def respond(self, asgi_scope: Scope, body: bytes) -> Response:
        """Return the whole reply to one request, so that the caller can still withhold it."""
        sent: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        async def send(message: Message) -> None:
            sent.append(message)

        manager = StreamableHTTPSessionManager(self.protocol, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(asgi_scope, receive, send)
        start, *parts = sent
        headers = {name.decode(): value.decode() for name, value in start["headers"]}
        return Response(b"".join(part.get("body", b"") for part in parts), start["status"], headers)

    def _call(self, client: str | None, name: str, raw_arguments: dict[str, Any]) -> tuple[CompactRecord, str]:
        if self._client not in self._tokens.clients():  # The call may have waited behind slow ones.
            raise StilltrueError("The user has removed this token.")
        return super()._call(client, name, raw_arguments)
