"""What `add` prints."""

from stilltrue.cli.app import warn
from stilltrue.cli.rendering import facts
from stilltrue.results.adding import AddReport
from stilltrue.text.formatting import counted

_MOST_SKIPPED_SHOWN = 25


def added(report: AddReport, *, learn: bool = False) -> None:
    print(tally(report))
    if learn:
        facts.learnt(report.learnt)


def tally(report: AddReport) -> str:
    nothing = "Nothing added" if report.removed else "Nothing new"
    parts = [f"Added {counted(report.added, 'chunk')}" if report.added else nothing]
    parts += [
        f"{count:,} {what}" for count, what in ((report.unchanged, "unchanged"), (report.removed, "removed")) if count
    ]
    if report.observations:
        parts.append(counted(report.observations, "new observation"))
    if report.embedded > report.added:
        parts.append(f"{report.embedded:,} embedded")
    if report.skipped:
        parts.append(f"{len(report.skipped):,} skipped")
    return ", ".join(parts) + "."


def skipped(report: AddReport) -> None:
    for entry in report.skipped[:_MOST_SKIPPED_SHOWN]:
        warn(f"Skipped {entry.path}: {entry.reason}")
    if len(report.skipped) > _MOST_SKIPPED_SHOWN:
        warn(f"Showing {_MOST_SKIPPED_SHOWN} of {len(report.skipped):,}. --json lists them all.", None)
