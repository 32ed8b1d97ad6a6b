"""What `watch` prints."""

import sys

from rich.text import Text

from stilltrue.cli.app import warn
from stilltrue.cli.rendering import facts, ingest
from stilltrue.cli.rendering.terminal import format_datetime, print_dim, print_item, print_wrapped
from stilltrue.documents import sanitize_text
from stilltrue.results.ingest import Watch, WatchCheckResult
from stilltrue.text.formatting import format_count

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def print_watches(watches: list[Watch]) -> None:
    for watch in watches:
        print_item(watch.id, sanitize_text(watch.location))
        parts = [
            watch.subject and f"{watch.subject} › {watch.attribute}",
            _format_interval(watch.every),
            None if watch.scope == "personal" else f"scope {watch.scope}",
            f"last read {format_datetime(watch.succeeded)}" if watch.succeeded else "never read",
        ]
        print_dim(" · ".join(filter(None, parts)), "  ")
        if watch.error:
            print_wrapped(Text(_format_failure(watch), "red"), "  ")
    if not watches:
        print_wrapped("Nothing is watched. `stilltrue watch PATH|URL` starts one.")


def print_removed(watches: list[Watch]) -> None:
    for watch in watches:
        print_wrapped(sanitize_text(f"Stopped watching {watch.location}."))
    print_wrapped("Its text is kept. `stilltrue forget --source` erases that.")


def print_check_results(checks: list[WatchCheckResult]) -> None:
    for check in checks:
        _print_check(check, "")


def print_check_warnings(check: WatchCheckResult) -> None:
    if check.watch.error:
        warn(f"{check.watch.location}: {_format_failure(check.watch)}", "red")
    else:
        ingest.print_skipped_files(check.report)
    for note in check.report.notes:
        warn(note)


def print_running_notice(watches: list[Watch]) -> None:
    warn(f"Keeping {format_count(len(watches), 'source')} current. Ctrl-C stops, and `stilltrue watch` resumes.", None)


class WatchCheckPrinter:
    """Prints only the checks that changed something, and a failure when it starts and when it ends."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._errors: dict[str, str | None] = {}

    def show(self, check: WatchCheckResult) -> None:
        watch, report = check.watch, check.report
        previous_error, self._errors[watch.id] = self._errors.get(watch.id), watch.error
        has_changed = report.added or report.removed or report.learnt
        if not self._quiet and (has_changed or (previous_error and not watch.error)):
            _print_check(check, f"{watch.checked:%H:%M:%S}  ")
            sys.stdout.flush()
        if has_changed or previous_error != watch.error or (report.skipped and not watch.error):
            print_check_warnings(check)


def _print_check(check: WatchCheckResult, prefix: str) -> None:
    watch, report = check.watch, check.report
    if not watch.error:
        summary = sanitize_text(f"  {watch.location}: {ingest.format_counts(report)}")
        print_wrapped(Text.assemble((prefix, "dim"), (watch.id, "dim"), summary))
    if report.learnt:
        (facts.print_verdicts if watch.subject else facts.print_learnt_facts)(report.learnt)


def _format_failure(watch: Watch) -> str:
    return f"Failed {format_count(watch.failures, 'time')}, next try {format_datetime(watch.due)}. {watch.error}"


def _format_interval(seconds: float | None) -> str:
    if seconds is None:
        return "on each change"
    unit, size = next((pair for pair in _UNITS if seconds % pair[1] == 0), _UNITS[-1])
    return f"every {format_count(round(seconds / size), unit).removeprefix('1 ')}"
