"""Apply the named schema migrations, in order and atomically."""

from pathlib import Path

import apsw

from stilltrue.errors import StilltrueError

MIGRATIONS_FOLDER = Path(__file__).parent / "migrations"


def pending_migrations(sql: apsw.Connection) -> list[Path]:
    """Return the migrations that the file lacks, without writing. Raise if a newer version wrote the file."""
    known = {path.stem: path for path in sorted(MIGRATIONS_FOLDER.glob("*.sql"))}
    applied = set()
    if sql.execute("SELECT count(*) FROM sqlite_schema WHERE name = 'migrations'").get:
        applied = {name for (name,) in sql.execute("SELECT name FROM migrations")}
    if applied - known.keys():
        raise StilltrueError(
            f"{sql.filename} was written by a newer version of stilltrue, and was left as it is. "
            "Upgrade stilltrue to open it."
        )
    return [path for name, path in known.items() if name not in applied]


def migrate(sql: apsw.Connection) -> None:
    """Apply the pending migrations. Call this inside a write transaction."""
    sql.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY) STRICT")
    for path in pending_migrations(sql):
        sql.execute(path.read_text(encoding="utf-8")).fetchall()
        sql.execute("INSERT INTO migrations VALUES (?)", (path.stem,))
