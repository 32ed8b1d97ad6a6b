"""The database as a file: its key, its backups, its health, and opening it on a full disk."""
