"""The read-only health checks of `doctor`. A probe returns its finding, or raises an error that names the fix."""

import os
import shutil
from collections.abc import Callable

from dateutil import tz

from stilltrue.errors import StilltrueError
from stilltrue.models.reader.encoding import ReaderPassage
from stilltrue.models.reader.files import READER_MODEL
from stilltrue.models.registry import ModelRegistry
from stilltrue.models.statements.files import STATEMENT_MODEL
from stilltrue.results.upkeep import HealthCheck, HealthReport
from stilltrue.search.embedding import EmbeddingIndexer
from stilltrue.settings import Settings
from stilltrue.store.database import Database
from stilltrue.store.database_file import health, keys
from stilltrue.store.index import vectors
from stilltrue.text.formatting import format_count

MIN_FREE_MB = 200


def diagnose(
    database: Database, settings: Settings, embedding: EmbeddingIndexer, model_registry: ModelRegistry
) -> HealthReport:
    probes: dict[str, Callable[[], str]] = {
        "database": lambda: _probe_database(database),
        "indexes": lambda: _probe_indexes(database),
        "embedder": lambda: _probe_embedder(database, settings, embedding),
        "reader": lambda: _probe_reader(settings),
        "statement model": lambda: _probe_statement_model(settings),
        "model": lambda: _probe_model(model_registry),
        "key": lambda: _probe_key_file(database),
        "settings": lambda: f"All {len(settings.list())} are valid.",
        "time zone": lambda: _probe_time_zone(database),
        "disk": lambda: _probe_disk_space(database),
    }
    checks = [_run_check(name, probe) for name, probe in probes.items()]
    return HealthReport(all(check.ok for check in checks), checks)


def check_model(model_registry: ModelRegistry) -> HealthCheck:
    return _run_check("model", lambda: _probe_model(model_registry))


def _run_check(name: str, probe: Callable[[], str]) -> HealthCheck:
    try:
        return HealthCheck(name, True, probe())
    except StilltrueError as error:
        return HealthCheck(name, False, str(error))


def _probe_database(database: Database) -> str:
    with database.read() as tx:
        if faults := health.check_database_file(tx):
            raise StilltrueError(
                f"It is damaged ({faults[0][:200]}). Run `stilltrue restore FILE --replace` with a backup."
            )
    return "The file is intact."


def _probe_indexes(database: Database) -> str:
    with database.read() as tx:
        if faults := health.check_indexes(tx):
            details = "; ".join(faults)[:300]
            raise StilltrueError(f"They disagree with the stored passages ({details}). Run `stilltrue reindex`.")
    return "They agree with the stored passages."


def _probe_embedder(database: Database, settings: Settings, embedding: EmbeddingIndexer) -> str:
    if settings.get("embedder.model").lower() == "none":
        return "Turned off, so search is by keyword only."
    with database.read() as tx:
        waiting = vectors.count_queued(tx)
        if not waiting and vectors.get_embedding_space(tx) is None:
            return "Not needed until the first `add`."
        embedder, space = embedding.query_embedder(tx)
    dimensions = len(embedder.embed_one("test"))
    if waiting:
        passages = format_count(waiting, "passage")
        raise StilltrueError(f"{passages} cannot be searched by meaning yet. Run `stilltrue reindex --missing`.")
    return f"{space.model} runs, with {dimensions} dimensions."


def _probe_reader(settings: Settings) -> str:
    if settings.get("answer.reader") == "off":
        return "Turned off, so answers are never sure."
    if not READER_MODEL.is_ready():
        if settings.get("models.download") == "off":
            return "Not on this machine, and models.download is off, so answers are never sure."
        return f"Downloaded at the first question that needs it ({READER_MODEL.megabytes} MB)."
    READER_MODEL.open().read("What is this?", [ReaderPassage("Note:", "A test.")])
    return f"{READER_MODEL.repository} runs."


def _probe_statement_model(settings: Settings) -> str:
    if not STATEMENT_MODEL.is_ready():
        if settings.get("models.download") == "off":
            return "Not on this machine, and models.download is off, so only the plainest statements give facts."
        return f"Downloaded when a statement or `stilltrue changes` first needs it ({STATEMENT_MODEL.megabytes} MB)."
    STATEMENT_MODEL.open().tag("This is a test.")
    return f"{STATEMENT_MODEL.repository} runs."


def _probe_model(model_registry: ModelRegistry) -> str:
    budget = model_registry.new_budget(lambda _: None)
    if budget is None:
        return "None is set, so answers are quotations."
    model = budget.model
    names = list(dict.fromkeys([model.choice.name, model.choice.fast_name]))
    for name in names:
        model.provider.validate(name)
    return f"{' and '.join(map(model.label, names))} can be used."


def _probe_key_file(database: Database) -> str:
    path = database.home / keys.KEY_FILE
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise StilltrueError(f"Other users may be able to read it. Run `chmod 600 {path}`.")
    return "Only you can read it."


def _probe_time_zone(database: Database) -> str:
    if tz.gettz() is None:
        raise StilltrueError(f"TZ is {os.environ.get('TZ')!r}, which names no zone. Use a name such as Europe/Lisbon.")
    return f"It is {database.clock.now():%Y-%m-%d %H:%M (%z)}."


def _probe_disk_space(database: Database) -> str:
    free = shutil.disk_usage(database.home).free // 2**20
    if free < MIN_FREE_MB:
        raise StilltrueError(f"Only {free} MB are free. Free some space.")
    return f"{free / 1024:,.1f} GB are free."
