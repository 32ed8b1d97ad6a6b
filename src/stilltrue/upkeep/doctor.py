"""`doctor`: checks that change nothing. Each failure names its fix."""

import os
import shutil
from collections.abc import Callable

from dateutil import tz

from stilltrue.errors import StilltrueError
from stilltrue.models.reader.encoding import Passage
from stilltrue.models.reader.files import READER
from stilltrue.models.registry import ModelRegistry
from stilltrue.models.statements.files import STATEMENT_MODEL
from stilltrue.results.upkeep import Check, Diagnosis
from stilltrue.search.embedding import Embedding
from stilltrue.settings import Settings
from stilltrue.store import health, keys
from stilltrue.store.database import Database
from stilltrue.store.index import vectors
from stilltrue.text.formatting import counted

LEAST_FREE_MB = 200


def diagnose(database: Database, settings: Settings, embedding: Embedding, model_registry: ModelRegistry) -> Diagnosis:
    probes: dict[str, Callable[[], str]] = {
        "database": lambda: _database(database),
        "indexes": lambda: _indexes(database),
        "embedder": lambda: _embedder(database, settings, embedding),
        "reader": lambda: _reader(settings),
        "statement model": lambda: _statement_model(settings),
        "model": lambda: _model(model_registry),
        "key": lambda: _key(database),
        "settings": lambda: f"All {len(settings.list())} are valid.",
        "time zone": lambda: _zone(database),
        "disk": lambda: _disk(database),
    }
    checks = [_checked(name, probe) for name, probe in probes.items()]
    return Diagnosis(all(check.ok for check in checks), checks)


def check_model(model_registry: ModelRegistry) -> Check:
    return _checked("model", lambda: _model(model_registry))


def _checked(name: str, probe: Callable[[], str]) -> Check:
    try:
        return Check(name, True, probe())
    except StilltrueError as error:
        return Check(name, False, str(error))


def _database(database: Database) -> str:
    with database.read() as tx:
        if faults := health.file_faults(tx):
            raise StilltrueError(
                f"It is damaged ({faults[0][:200]}). Run `stilltrue restore FILE --replace` with a backup."
            )
    return "Every page is intact."


def _indexes(database: Database) -> str:
    with database.read() as tx:
        if faults := health.index_faults(tx):
            raise StilltrueError(f"They disagree with the chunks ({'; '.join(faults)[:300]}). Run `stilltrue reindex`.")
    return "They agree with the chunks."


def _embedder(database: Database, settings: Settings, embedding: Embedding) -> str:
    if settings.get("embedder.model").lower() == "none":
        return "Turned off, so search is by keyword only."
    with database.read() as tx:
        waiting = vectors.count_waiting(tx)
        if not waiting and vectors.space(tx) is None:
            return "Not needed until the first `add`."
        embedder, space = embedding.for_search(tx)
    dimensions = len(embedder.embed_one("test"))
    if waiting:
        raise StilltrueError(f"{counted(waiting, 'chunk')} to embed. Run `stilltrue reindex --missing`.")
    return f"{space.model} runs, with {dimensions} dimensions."


def _reader(settings: Settings) -> str:
    if settings.get("answer.reader") == "off":
        return "Turned off, so answers are never sure."
    if not READER.is_ready():
        if settings.get("models.download") == "off":
            return "Not on this machine, and models.download is off, so answers are never sure."
        return f"Downloaded at the first question that needs it ({READER.megabytes} MB)."
    READER.open().read("What is this?", [Passage("Note:", "A test.")])
    return f"{READER.repository} runs."


def _statement_model(settings: Settings) -> str:
    if not STATEMENT_MODEL.is_ready():
        if settings.get("models.download") == "off":
            return "Not on this machine, and models.download is off, so only the plainest statements give facts."
        return f"Downloaded when a statement or `stilltrue changes` first needs it ({STATEMENT_MODEL.megabytes} MB)."
    STATEMENT_MODEL.open().tag("This is a test.")
    return f"{STATEMENT_MODEL.repository} runs."


def _model(model_registry: ModelRegistry) -> str:
    budget = model_registry.budget(lambda _: None)
    if budget is None:
        return "None is set, so answers are quotations."
    model = budget.model
    names = list(dict.fromkeys([model.choice.name, model.choice.fast_name]))
    for name in names:
        model.provider.validate(name)
    return f"{' and '.join(map(model.label, names))} can be used."


def _key(database: Database) -> str:
    path = database.home / keys.KEY_FILE
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise StilltrueError(f"Other users may be able to read it. Run `chmod 600 {path}`.")
    return "Only you can read it."


def _zone(database: Database) -> str:
    if tz.gettz() is None:
        raise StilltrueError(f"TZ is {os.environ.get('TZ')!r}, which names no zone. Use a name such as Europe/Lisbon.")
    return f"It is {database.clock.now():%Y-%m-%d %H:%M (%z)}."


def _disk(database: Database) -> str:
    free = shutil.disk_usage(database.home).free // 2**20
    if free < LEAST_FREE_MB:
        raise StilltrueError(f"Only {free} MB are free. Free some space.")
    return f"{free / 1024:,.1f} GB are free."
