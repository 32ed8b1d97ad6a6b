"""Looking after a memory: its status, its health, and the rebuilding of what is derived."""
