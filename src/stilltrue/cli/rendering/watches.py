"""What `watch` prints."""

import sys

from rich.text import Text

from stilltrue.cli.app import warn
from stilltrue.cli.rendering import facts, ingest
from stilltrue.cli.rendering.terminal import format_datetime, print_wrapped
from stilltrue.documents import sanitize_text
from stilltrue.results.ingest import Watch, WatchCheckResult
from stilltrue.text.formatting import format_count

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def print_watches(watches: list[Watch]) -> None:
    for watch in watches:
        print_wrapped(Text.assemble((watch.id, "cyan"), "  ", sanitize_text(watch.location)))
        parts = [
            watch.subject and f"{watch.subject} › {watch.attribute}",
            _format_interval(watch.every),
            None if watch.scope == "personal" else f"scope {watch.scope}",
            f"last read {format_datetime(watch.succeeded)}" if watch.succeeded else "never read",
        ]
        print_wrapped(Text(" · ".join(filter(None, parts)), "dim"), "  ")
        if watch.error:
            print_wrapped(Text(_format_failure(watch), "red"), "  ")
    if not watches:
        print_wrapped("Nothing is watched. `stilltrue watch PATH|URL` starts one.")


def print_removed(watches: list[Watch]) -> None:
    for watch in watches:
        print_wrapped(sanitize_text(f"Stopped watching {watch.location} ({watch.id})."))
    print_wrapped("What it brought in stays, until `stilltrue forget --source` erases it.")


def print_check_results(every: list[WatchCheckResult]) -> None:
    for checked in every:
        _print_check(checked, "")


def print_check_warnings(checked: WatchCheckResult) -> None:
    if checked.watch.error:
        warn(f"{checked.watch.location}: {_format_failure(checked.watch)}", "red")
    else:
        ingest.print_skipped_files(checked.report)
    for note in checked.report.notes:
        warn(note)


def print_running_notice(watches: list[Watch]) -> None:
    warn(f"Keeping {format_count(len(watches), 'source')} current. Ctrl-C stops; `stilltrue watch` goes on.", None)


class WatchCheckPrinter:
    """Tells only of the checks that changed something, and of a failure when it starts and ends."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._errors: dict[str, str | None] = {}

    def show(self, checked: WatchCheckResult) -> None:
        watch, report = checked.watch, checked.report
        was, self._errors[watch.id] = self._errors.get(watch.id), watch.error
        has_changed = report.added or report.removed or report.learnt
        if not self._quiet and (has_changed or (was and not watch.error)):
            _print_check(checked, f"{watch.checked:%H:%M:%S}  ")
            sys.stdout.flush()
        if has_changed or was != watch.error or (report.skipped and not watch.error):
            print_check_warnings(checked)


def _print_check(checked: WatchCheckResult, opening: str) -> None:
    watch, report = checked.watch, checked.report
    if not watch.error:
        print_wrapped(
            Text.assemble(
                (opening, "dim"),
                (watch.id, "cyan"),
                sanitize_text(f"  {watch.location}: {ingest.format_counts(report)}"),
            )
        )
    if report.learnt:
        (facts.print_verdicts if watch.subject else facts.print_learnt_facts)(report.learnt)


def _format_failure(watch: Watch) -> str:
    return f"Failed {format_count(watch.failures, 'time')}, next try {format_datetime(watch.due)}. {watch.error}"


def _format_interval(seconds: float | None) -> str:
    if seconds is None:
        return "on each change"
    unit, size = next((one for one in _UNITS if seconds % one[1] == 0), _UNITS[-1])
    return f"every {format_count(round(seconds / size), unit).removeprefix('1 ')}"
