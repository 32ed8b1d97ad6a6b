"""The encrypted SQLite file. All SQL lives here, and so does the confinement of a caller to a scope."""
