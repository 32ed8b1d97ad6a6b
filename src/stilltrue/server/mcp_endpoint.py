"""`/mcp`: check a client's token, and pass its request to an MCP server that has that token's scope and rights."""

import asyncio
import threading
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from stilltrue.assistants.client_tokens import ClientTokens, HttpClient
from stilltrue.memory import Memory
from stilltrue.server.security import bearer_token

if TYPE_CHECKING:
    from stilltrue.mcp.http import HttpMcpServer


class McpEndpoint:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._tokens = memory, ClientTokens(memory._database.home)
        self._servers: dict[HttpClient, HttpMcpServer] = {}
        self._lock = threading.Lock()

    async def respond(self, request: Request) -> Response:
        body = await request.body()
        try:
            server = await run_in_threadpool(self._server_for, self._authenticate(request))
            response = await server.respond(request.scope, body)
        except asyncio.CancelledError:  # uvicorn cancels a request only at shutdown, and would print a traceback.
            raise HTTPException(503, "The server was stopped. What was stored is safe.") from None
        self._authenticate(request)  # The token may have been removed during a slow call.
        return response

    def has_clients(self) -> bool:
        return bool(self._tokens.clients())

    def close(self) -> None:
        with self._lock:
            while self._servers:
                self._servers.popitem()[1].close()

    def _authenticate(self, request: Request) -> HttpClient:
        if not (client := self._tokens.find(bearer_token(request.headers))):
            advice = "Send `Authorization: Bearer TOKEN`, with a token from `stilltrue mcp token add`."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        if self._memory._database.scope not in (None, client.scope):
            raise HTTPException(403, "This server is confined to another scope. Start it without --scope.")
        return client

    def _server_for(self, client: HttpClient) -> "HttpMcpServer":
        """Runs in a thread, since the first call imports the SDK, which would otherwise slow every start."""
        from stilltrue.mcp.http import HttpMcpServer

        with self._lock:
            for removed in self._servers.keys() - set(self._tokens.clients()):
                self._servers.pop(removed).close()
            if client not in self._servers:
                self._servers[client] = HttpMcpServer(self._memory, self._tokens, client)
            return self._servers[client]
