"""Open a transaction together with a `FactReader`, once the stored facts are up to date."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakSet

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts import record, vocabulary
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.freshness import read_half_lives
from stilltrue.facts.reader import FactReader
from stilltrue.store.database import Database

# A call does not wait for a long queue of other statements to be judged.
MAX_JUDGED_PER_CALL = 20

# Each catch-up step runs once for each open database.
_vocabulary_checked: WeakSet[Database] = WeakSet()
_leftovers_judged: WeakSet[Database] = WeakSet()


@contextmanager
def fact_read_transaction(context: Context) -> Iterator[FactReader]:
    _apply_new_vocabulary(context.database)
    _judge_leftovers(context)
    with context.database.read() as tx:
        yield FactReader(tx, read_half_lives(context.settings.list()), secrets=context.searcher.secret_filter())


@contextmanager
def fact_write_transaction(context: Context) -> Iterator[FactReader]:
    _apply_new_vocabulary(context.database)
    with context.database.write() as tx:
        yield FactReader(tx, read_half_lives(context.settings.list()))


def _apply_new_vocabulary(database: Database) -> None:
    if database not in _vocabulary_checked:
        with database.read() as tx:
            is_behind = tx.meta("vocabulary") not in (None, vocabulary.version())
        if is_behind:
            database.update_derived(record.rebuild_if_vocabulary_changed)
        _vocabulary_checked.add(database)


def _judge_leftovers(context: Context) -> None:
    """A process may have been killed between storing a statement and judging it."""
    if context.database not in _leftovers_judged:
        _leftovers_judged.add(context.database)
        with suppress(StilltrueError):  # On a full disk they wait, and reading must still work.
            ClaimExtractor(context).judge_pending(limit=MAX_JUDGED_PER_CALL)
