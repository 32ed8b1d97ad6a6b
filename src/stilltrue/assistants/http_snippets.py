"""The lines that connect an assistant to the MCP server over HTTP, in the form of its configuration file."""

import json


def config_snippet(assistant: str, url: str, token: str) -> str:
    """An assistant that is not named here gets the form that Claude Code, Cursor and most others read."""
    headers = {"Authorization": f"Bearer {token}"}
    match assistant.casefold():
        case "codex":
            return f'[mcp_servers.stilltrue]\nurl = "{url}"\nhttp_headers = {{ Authorization = "Bearer {token}" }}'
        case "gemini":
            section, entry = "mcpServers", {"httpUrl": url}
        case "opencode":
            section, entry = "mcp", {"type": "remote", "url": url}
        case "vscode":
            section, entry = "servers", {"type": "http", "url": url}
        case _:
            section, entry = "mcpServers", {"type": "http", "url": url}
    return json.dumps({section: {"stilltrue": {**entry, "headers": headers}}}, indent=2)
