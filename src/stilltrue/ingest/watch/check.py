"""One look at a watch: reads what has changed, and records how that went and when to look again."""

import os
from dataclasses import replace
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.documents import plain, without_copy_mark
from stilltrue.errors import StilltrueError, UnreadableError
from stilltrue.ingest.importer import Import, Options
from stilltrue.ingest.watch import absent_folders, page_facts
from stilltrue.ingest.watch.page_facts import Tie
from stilltrue.net import RefusedError, without_login
from stilltrue.results.adding import AddReport, Checked
from stilltrue.results.progress import OnProgress
from stilltrue.sources import folders
from stilltrue.sources.browsers import history
from stilltrue.sources.page_excerpts import excerpt
from stilltrue.store import watches
from stilltrue.store.watches import Stored

# Not every disk tells of its changes, so a folder is looked through this often anyway.
SCAN_SECONDS = 300
_FIRST_RETRY, _LONGEST_RETRY, _LONGEST_ASKED = 300, 6 * 3600, 7 * 86400

Stamps = dict[Path, tuple[object, list[str]]]
"""For each file as it was last read: its size and times, and what went wrong."""


def check(context: Context, watch: Stored, stamps: Stamps, progress: OnProgress) -> Checked:
    """`context` is confined as the watch is."""
    database, given, seen = context.database, watch.options, dict(watch.seen)
    order = context.settings.get("time.date_order") if given["date_order"] == "auto" else given["date_order"]
    taking = Import(context, Options(order, given["learn"], tuple(given["me"])), progress)
    every, asked, error, faults = given["every"] or SCAN_SECONDS, None, None, []
    absent: list[Path] = []
    report = AddReport(0, 0, 0, 0, 0, [], [], [])
    try:
        if given["every"]:
            report = _page(context, taking, watch, seen)
            error = report.skipped[0].reason if report.skipped else None
        else:
            report, absent = _files(context, taking, Path(watch.location), stamps, seen, order)
            error = absent_folders.explained(absent) if absent else None
            faults = [fault for _, its in stamps.values() for fault in its]
    except StilltrueError as failure:
        error, asked = plain(str(failure)), failure.retry_after if isinstance(failure, RefusedError) else None
        stamps.clear()
    if faults and not Path(watch.location).is_dir():
        error = faults[0]
    failures, now = watch.failures + 1 if error else 0, to_micros(database.clock.now())
    wait = retry_seconds(every, failures, asked) if error and given["every"] else every
    watch = watch._replace(checked=now, succeeded=watch.succeeded if error else now, due=now + int(wait * 10**6))
    if report.skipped and given["every"]:  # Some of that reply may be stored, so the one before must be read again.
        seen = watch.seen | {"conditions": None}
    elif error and not absent:
        seen = watch.seen
    watch = watch._replace(failures=failures, error=error, seen=seen | {"faults": len(faults)})
    with database.write() as tx:
        watches.record(tx, watch)
        return Checked(watches.shown(tx, watch), report)


def retry_seconds(every: float, failures: int, asked: float | None) -> float:
    """It doubles with each failure. A daily page is tried again soon, since the laptop may only have been offline."""
    doubled = min(every, _FIRST_RETRY) * 2 ** min(failures, 30)
    return float(max(min(doubled, max(every, _LONGEST_RETRY)), min(asked or 0, _LONGEST_ASKED)))


def _page(context: Context, taking: Import, watch: Stored, seen: dict[str, object]) -> AddReport:
    location, month = without_login(watch.location), f"{context.database.clock.now():%Y-%m}"
    tie = Tie(**watch.options["tie"]) if watch.options["tie"] else None
    # Once a month it is read whole, for a calendar's series to reach further.
    conditions = watch.seen.get("conditions") if watch.seen.get("month") == month else None
    page = context.network.fetch("watch a URL", watch.location, conditions)
    seen |= {"conditions": dict(page.conditions), "month": month}
    if tie is None:
        if not page.is_unchanged:
            seen["is_page"] = "html" in page.media_type and page.body[:100].lstrip().startswith(b"<")
            if seen["is_page"] and watch.seen.get("is_page") is False:
                raise UnreadableError(
                    "It gave a file before, and now a web page, perhaps to sign in. Its text is kept. "
                    "If the page is what you want, name the URL to `stilltrue watch` again."
                )
            with taking.remarks.on(location):
                taking.page(location, page)
        return taking.finish()
    try:
        value = None if page.is_unchanged else excerpt(page, tie.select, tie.line)
    except LookupError as error:
        raise UnreadableError(f"It cannot be read ({error}). Watch another page.") from error
    learnt, notes = page_facts.hear(context, tie, location, value, seen)
    return replace(taking.finish(), added=len(learnt), learnt=learnt, notes=notes)


def _files(
    context: Context, taking: Import, root: Path, stamps: Stamps, seen: dict[str, Any], order: str
) -> tuple[AddReport, list[Path]]:
    """With the folders that look absent."""
    try:
        is_folder = S_ISDIR(root.stat().st_mode)
    except OSError as error:
        raise UnreadableError(
            f"It cannot be read: {error.strerror}. Its text is kept. Bring it back, or remove the watch."
        ) from error
    remarks, known, month = taking.remarks, dict(stamps), f"{context.database.clock.now():%Y-%m}"
    stamps.clear()
    for path in folders.files_under(root, context.database.home, remarks.unlisted) if is_folder else [root]:
        stamp = _stamp(path), month, order
        if path in known and known[path][0] == stamp:
            stamps[path] = known[path]
            continue
        before = len(remarks.skipped)
        taking.file(path, is_named=not is_folder)
        stamps[path] = stamp, [skipped.reason for skipped in remarks.skipped[before:]]
    # After the new names were read, so that a moved file keeps its chunks.
    gone = list(map(Path, taking.gone_from(root))) if is_folder else []
    absent = absent_folders.absent_folders(root, gone, seen.get("folders", {}))
    seen["folders"] = absent_folders.identities(root, stamps, absent, seen.get("folders", {})) if is_folder else {}
    deleted = [str(path) for path in gone if absent.isdisjoint(path.parents)]
    taking.lose(deleted)
    # An older version of a deleted file, or of a calendar's event, may be there still.
    endings = {Path(location).suffix.lower() for location in deleted}
    names = {without_copy_mark(Path(location).stem) for location in deleted}
    for path in (path for path in stamps if path.suffix.lower() in endings):
        if path.suffix.lower() == ".ics" or without_copy_mark(path.stem) in names:
            taking.file(path, is_named=False)
    return taking.finish(), sorted(absent)


def _stamp(path: Path) -> object:
    try:
        beside = history.companions(path) if path.suffix in ("", ".sqlite", ".db") else []
        return [(one.st_size, one.st_mtime_ns, one.st_ctime_ns, one.st_ino) for one in map(os.stat, (path, *beside))]
    except OSError:
        return None
