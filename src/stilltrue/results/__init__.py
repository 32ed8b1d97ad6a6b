"""The dataclasses that the library returns. `--json`, HTTP and MCP give the same fields."""
