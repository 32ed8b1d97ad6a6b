"""The MCP server, which gives an assistant this memory as a set of tools.

To add a tool, make two edits:

1. In `tool_definitions.py`, write a class decorated with `@_tool(name, effect)`. Its docstring and fields are what the
   assistant reads.
2. In `tools.py`, write the `McpTools` method of that name, which calls `Memory` and returns an `McpToolReply`.

`server.py` then lists the tool, validates its arguments and applies --read-only and --allow-forget. The two halves are
in separate files so that the server can list its tools before it loads the library.

`stdio.py` and `http.py` are the transports.

`compact_results.py` shortens results to JSON records, and `text_format.py` writes those records as text.
"""
