"""Serve MCP on standard input and output."""

import os
import signal
import sys
from functools import partial

import anyio
from mcp.server.stdio import stdio_server

from stilltrue.assistants.access import AssistantAccess
from stilltrue.mcp.open_memory import open_memory
from stilltrue.mcp.server import McpServer


def serve(access: AssistantAccess) -> None:
    """Serve until standard input closes."""
    if access.scope is None:
        access.project_folder()  # Fail now if the folder cannot be used.
    # Exit at once on Ctrl-C. A KeyboardInterrupt would wait for the thread that reads the input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = McpServer(access, partial(open_memory, access), "start the server")

    async def run() -> None:
        async with stdio_server() as (read_stream, write_stream):
            await server.protocol.run(read_stream, write_stream, server.protocol.create_initialization_options())
            if server.busy_threads:
                # A normal exit would wait for a call whose result nobody will read. Exiting now is safe: writes
                # are transactions, and the watchdog stops any llama.cpp server.
                sys.stderr.flush()
                os._exit(0)

    try:
        anyio.run(run)
    except* BrokenPipeError:
        os._exit(0)  # The client has gone, so there is nowhere to flush to.
    finally:
        server.close()
