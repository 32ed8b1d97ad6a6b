"""Sync a memory between devices, through storage that cannot read it. The format is in docs/sync.md."""
