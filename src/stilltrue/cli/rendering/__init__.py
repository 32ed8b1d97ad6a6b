"""Format results for a terminal. Submodules load on first use, so that `--help` does not have to import rich."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stilltrue.cli.rendering import (  # noqa: F401
        answers,
        assistants,
        capture,
        changes,
        erasures,
        facts,
        ingest,
        models,
        passages,
        progress,
        sync,
        tasks,
        terminal,
        trips,
        upkeep,
        watched_sources,
    )
else:

    def __getattr__(name: str) -> object:
        if find_spec(f"{__name__}.{name}") is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
