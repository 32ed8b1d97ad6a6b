"""What `add` prints."""

from stilltrue.cli.app import warn
from stilltrue.cli.rendering import facts
from stilltrue.results.ingest import AddReport
from stilltrue.text.formatting import format_count

_MAX_SKIPPED_SHOWN = 25


def print_add_report(report: AddReport, *, learn: bool = False) -> None:
    print(format_counts(report))
    if learn:
        facts.print_learnt_facts(report.learnt)


def format_counts(report: AddReport) -> str:
    nothing = "Nothing added" if report.removed else "Nothing new"
    parts = [f"Added {format_count(report.added, 'passage')}" if report.added else nothing]
    if report.unchanged:
        parts.append(f"{report.unchanged:,} unchanged")
    if report.removed:
        parts.append(f"{report.removed:,} removed")
    if report.observations:
        parts.append(format_count(report.observations, "new statement"))
    if report.embedded > report.added:
        parts.append(f"{report.embedded:,} made searchable by meaning")
    if report.skipped:
        parts.append(f"{len(report.skipped):,} skipped")
    return ", ".join(parts) + "."


def print_skipped_files(report: AddReport) -> None:
    for entry in report.skipped[:_MAX_SKIPPED_SHOWN]:
        warn(f"Skipped {entry.path}: {entry.reason}")
    if len(report.skipped) > _MAX_SKIPPED_SHOWN:
        warn(f"Showing {_MAX_SKIPPED_SHOWN} of {len(report.skipped):,}. --json lists them all.", None)
