"""Check one watch: import what has changed, and record the outcome and the time of the next check."""

import os
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.documents import sanitize_text, strip_copy_suffix
from stilltrue.errors import StilltrueError, UnreadableInputError
from stilltrue.ingest.importer import Importer
from stilltrue.ingest.options import ImportOptions
from stilltrue.ingest.watch import absent_folders, page_facts
from stilltrue.ingest.watch.page_facts import PageFactRule
from stilltrue.messages import user_message
from stilltrue.net import HttpStatusError, is_mailbox_url, strip_credentials
from stilltrue.results.ingest import AddReport, WatchCheckResult
from stilltrue.results.progress import ProgressCallback
from stilltrue.sources import folders
from stilltrue.sources.browsers import history
from stilltrue.sources.page_excerpts import extract_excerpt
from stilltrue.store import watches
from stilltrue.store.watches import WatchRow

# Not every file system reports changes, so a folder is scanned this often anyway.
RESCAN_INTERVAL_SECONDS = 300
_FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS, _MAX_RETRY_AFTER_SECONDS = 300, 6 * 3600, 7 * 86400

FileStates = dict[Path, tuple[object, list[str]]]
"""For each file as it was last read: its size and times, and what went wrong."""


def check_watch(
    context: Context,
    watch: WatchRow,
    file_states: FileStates,
    progress: ProgressCallback,
    should_pause: Callable[[], bool],
) -> WatchCheckResult:
    """`context` must be confined to the watch's scope. Only a mailbox's check can pause, between batches."""
    options, seen = watch.options, dict(watch.seen)
    order = context.settings.get("time.date_order") if options["date_order"] == "auto" else options["date_order"]
    importer = Importer(context, ImportOptions(order, options["learn"], tuple(options["me"])), progress)
    if is_mailbox_url(watch.location):
        return _check_mailbox(context, importer, watch, should_pause)
    every, retry_after, error, problems = options["every"] or RESCAN_INTERVAL_SECONDS, None, None, []
    absent: list[Path] = []
    report = AddReport(0, 0, 0, 0, 0, [], [], [])
    try:
        if options["every"]:
            report = _check_page(context, importer, watch, seen)
            error = report.skipped[0].reason if report.skipped else None
        else:
            report, absent = _check_files(context, importer, Path(watch.location), file_states, seen, order)
            error = absent_folders.format_warning(absent) if absent else None
            problems = [problem for _, of_file in file_states.values() for problem in of_file]
    except StilltrueError as failure:
        error, retry_after = (
            sanitize_text(str(failure)),
            failure.retry_after if isinstance(failure, HttpStatusError) else None,
        )
        file_states.clear()
    if problems and not Path(watch.location).is_dir():
        error = problems[0]
    wait = retry_seconds(every, watch.failures + 1, retry_after) if error and options["every"] else every
    if report.skipped and options["every"]:  # Some of that reply may be stored, so the one before must be read again.
        seen = watch.seen | {"conditions": None}
    elif error and not absent:
        seen = watch.seen
    return _save_result(context, watch._replace(error=error, seen=seen | {"faults": len(problems)}), wait, report)


def _save_result(context: Context, watch: WatchRow, wait: float, report: AddReport) -> WatchCheckResult:
    now = to_micros(context.database.clock.now())
    failures, succeeded = (watch.failures + 1, watch.succeeded) if watch.error else (0, now)
    watch = watch._replace(checked=now, succeeded=succeeded, due=now + int(wait * 10**6), failures=failures)
    with context.database.write() as tx:
        watches.save_check_result(tx, watch)
        return WatchCheckResult(watches.to_watch_result(tx, watch), report)


def retry_seconds(every: float, failures: int, retry_after: float | None) -> float:
    """Double the wait with each failure. A daily page is retried soon, since the laptop may have been offline."""
    doubled = min(every, _FIRST_RETRY_SECONDS) * 2 ** min(failures, 30)
    return float(max(min(doubled, max(every, _MAX_RETRY_SECONDS)), min(retry_after or 0, _MAX_RETRY_AFTER_SECONDS)))


def _check_mailbox(
    context: Context, importer: Importer, watch: WatchRow, should_pause: Callable[[], bool]
) -> WatchCheckResult:
    from stilltrue.ingest.watch.mailbox import MailboxCheck

    check, every = MailboxCheck(context, importer, watch, should_pause), watch.options["every"]
    try:
        error, report = check.run(), importer.finish()
        watch = watch._replace(seen={"mailbox": asdict(check.cursor)})
    except StilltrueError as failure:
        error, report = str(failure), AddReport(0, 0, 0, 0, 0, [], [], [])
    wait = retry_seconds(every, watch.failures + 1, None) if error else 0 if check.is_paused else every
    return _save_result(context, watch._replace(error=error and sanitize_text(error)), wait, report)


def _check_page(context: Context, importer: Importer, watch: WatchRow, seen: dict[str, object]) -> AddReport:
    location, month = strip_credentials(watch.location), f"{context.database.clock.now():%Y-%m}"
    rule = PageFactRule(**watch.options["tie"]) if watch.options["tie"] else None
    # Once a month it is read whole, for a calendar's series to reach further.
    conditions = watch.seen.get("conditions") if watch.seen.get("month") == month else None
    page = context.network.fetch("watch a URL", watch.location, conditions)
    seen |= {"conditions": dict(page.conditions), "month": month}
    if rule is None:
        if not page.is_unchanged:
            seen["is_page"] = "html" in page.media_type and page.body[:100].lstrip().startswith(b"<")
            if seen["is_page"] and watch.seen.get("is_page") is False:
                raise UnreadableInputError(user_message("file_became_page"))
            with importer.log.catch_errors(location):
                importer.add_page(location, page)
        return importer.finish()
    try:
        value = None if page.is_unchanged else extract_excerpt(page, rule.select, rule.line)
    except LookupError as error:
        raise UnreadableInputError(f"It cannot be read ({error}). Watch another page.") from error
    learnt, notes = page_facts.record_page_value(context, rule, location, value, seen)
    return replace(importer.finish(), added=len(learnt), learnt=learnt, notes=notes)


def _check_files(
    context: Context, importer: Importer, root: Path, file_states: FileStates, seen: dict[str, Any], order: str
) -> tuple[AddReport, list[Path]]:
    """Return the report, and the folders that look absent."""
    try:
        is_folder = S_ISDIR(root.stat().st_mode)
    except OSError as error:
        raise UnreadableInputError(
            f"It cannot be read: {error.strerror}. Its text is kept. Bring it back, or remove the watch."
        ) from error
    log, known, month = importer.log, dict(file_states), f"{context.database.clock.now():%Y-%m}"
    file_states.clear()
    for path in folders.walk_files(root, context.database.home, log.skip_unreadable_folder) if is_folder else [root]:
        state = _file_state(path), month, order
        if path in known and known[path][0] == state:
            file_states[path] = known[path]
            continue
        before = len(log.skipped)
        importer.add_file(path, is_named=not is_folder)
        file_states[path] = state, [skipped.reason for skipped in log.skipped[before:]]
    # After the new names were read, so that a moved file keeps its chunks.
    missing = list(map(Path, importer.find_missing_files(root))) if is_folder else []
    absent = absent_folders.find_absent_folders(root, missing, seen.get("folders", {}))
    seen["folders"] = (
        absent_folders.folder_identities(root, file_states, absent, seen.get("folders", {})) if is_folder else {}
    )
    deleted = [str(path) for path in missing if absent.isdisjoint(path.parents)]
    importer.remove_sources(deleted)
    # An older version of a deleted file, or of a calendar's event, may be there still.
    endings = {Path(location).suffix.lower() for location in deleted}
    names = {strip_copy_suffix(Path(location).stem) for location in deleted}
    for path in (path for path in file_states if path.suffix.lower() in endings):
        if path.suffix.lower() == ".ics" or strip_copy_suffix(path.stem) in names:
            importer.add_file(path, is_named=False)
    return importer.finish(), sorted(absent)


def _file_state(path: Path) -> object:
    try:
        beside = history.journal_files(path) if path.suffix in ("", ".sqlite", ".db") else []
        return [(one.st_size, one.st_mtime_ns, one.st_ctime_ns, one.st_ino) for one in map(os.stat, (path, *beside))]
    except OSError:
        return None
