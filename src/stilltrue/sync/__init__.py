"""One memory on every device, through storage that can read none of it. The format is in docs/sync.md."""
