"""Embed what an import has stored, and report on it."""

from dataclasses import replace

from stilltrue.context import Context
from stilltrue.errors import EmbedderError
from stilltrue.models.embedders.multilingual import MULTILINGUAL_MODEL
from stilltrue.results.ingest import AddReport
from stilltrue.results.progress import ProgressCallback
from stilltrue.search.indexing import update_keyword_index
from stilltrue.search.multilingual_index import backlog_notes

# A small memory's older text is brought up to date at once, in a second or two.
_MAX_BACKLOG_AWAITED = 48
_MULTILINGUAL_NOTE = (
    "Some of your text is not English, so it is now searched with a multilingual model too: "
    f"{MULTILINGUAL_MODEL.repository}, a download of {MULTILINGUAL_MODEL.megabytes} MB, made once."
)


def embed_pending(report: AddReport, context: Context, progress: ProgressCallback) -> AddReport:
    """Embed every chunk that has no vector, and add the outcome to the report."""
    with context.database.read() as tx:
        was_multilingual = context.embedding.has_multilingual_vectors(tx)
    try:
        update_keyword_index(context.database, progress, _MAX_BACKLOG_AWAITED)
        embedded = context.embedding.embed_pending(progress)
        if context.embedding.has_backlog():
            context.embedding.embed_backlog(progress, _MAX_BACKLOG_AWAITED)
    except EmbedderError as error:
        prefix = "" if error.code == "multilingual_unusable" else "Stored for keyword search only. "
        return replace(report, notes=[*report.notes, f"{prefix}{error}"])
    with context.database.read() as tx:
        is_now_multilingual = context.embedding.has_multilingual_vectors(tx) and not was_multilingual
        notes = [_MULTILINGUAL_NOTE, *backlog_notes(tx)] if is_now_multilingual else []
    return replace(report, embedded=embedded, notes=[*report.notes, *notes])
