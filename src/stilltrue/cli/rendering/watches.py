"""What `watch` prints."""

import sys

from rich.text import Text

from stilltrue.cli.app import warn
from stilltrue.cli.rendering import adding, facts
from stilltrue.cli.rendering.terminal import say, when
from stilltrue.documents import plain
from stilltrue.results.adding import Checked, Watch
from stilltrue.text.formatting import counted

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def listing(watches: list[Watch]) -> None:
    for watch in watches:
        say(Text.assemble((watch.id, "cyan"), "  ", plain(watch.location)))
        parts = [
            watch.subject and f"{watch.subject} › {watch.attribute}",
            _how_often(watch.every),
            None if watch.scope == "personal" else f"scope {watch.scope}",
            f"last read {when(watch.succeeded)}" if watch.succeeded else "never read",
        ]
        say(Text(" · ".join(filter(None, parts)), "dim"), "  ")
        if watch.error:
            say(Text(_failure(watch), "red"), "  ")
    if not watches:
        say("Nothing is watched. `stilltrue watch PATH|URL` starts one.")


def removed(watches: list[Watch]) -> None:
    for watch in watches:
        say(plain(f"Stopped watching {watch.location} ({watch.id})."))
    say("What it brought in stays, until `stilltrue forget --source` erases it.")


def first(every: list[Checked]) -> None:
    for checked in every:
        _changed(checked, "")


def remarks(checked: Checked) -> None:
    if checked.watch.error:
        warn(f"{checked.watch.location}: {_failure(checked.watch)}", "red")
    else:
        adding.skipped(checked.report)
    for note in checked.report.notes:
        warn(note)


def running(watches: list[Watch]) -> None:
    warn(f"Keeping {counted(len(watches), 'source')} current. Ctrl-C stops; `stilltrue watch` goes on.", None)


class Changes:
    """Tells only of the checks that changed something, and of a failure when it starts and ends."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._errors: dict[str, str | None] = {}

    def show(self, checked: Checked) -> None:
        watch, report = checked.watch, checked.report
        was, self._errors[watch.id] = self._errors.get(watch.id), watch.error
        has_changed = report.added or report.removed or report.learnt
        if not self._quiet and (has_changed or (was and not watch.error)):
            _changed(checked, f"{watch.checked:%H:%M:%S}  ")
            sys.stdout.flush()
        if has_changed or was != watch.error or (report.skipped and not watch.error):
            remarks(checked)


def _changed(checked: Checked, opening: str) -> None:
    watch, report = checked.watch, checked.report
    if not watch.error:
        say(Text.assemble((opening, "dim"), (watch.id, "cyan"), plain(f"  {watch.location}: {adding.tally(report)}")))
    if report.learnt:
        (facts.verdicts if watch.subject else facts.learnt)(report.learnt)


def _failure(watch: Watch) -> str:
    return f"Failed {counted(watch.failures, 'time')}, next try {when(watch.due)}. {watch.error}"


def _how_often(seconds: float | None) -> str:
    if seconds is None:
        return "on each change"
    unit, size = next((one for one in _UNITS if seconds % one[1] == 0), _UNITS[-1])
    return f"every {counted(round(seconds / size), unit).removeprefix('1 ')}"
