"""The encrypted SQLite database. All SQL is in this package, which also confines a caller to its scope."""
