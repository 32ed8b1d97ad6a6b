"""What `status`, `doctor`, `reindex`, `outbound`, `config`, `backup`, `restore` and `export` print."""

from rich.text import Text

from stilltrue.cli import rendering
from stilltrue.cli.rendering import answers, capture, sync
from stilltrue.cli.rendering.terminal import format_datetime, print_fields, print_table
from stilltrue.memory import ALL_SETTINGS
from stilltrue.results.ingest import Watch
from stilltrue.results.logs import OutboundLogEntry
from stilltrue.results.upkeep import BackupOrExportReport, HealthReport, MemoryStatus, ReindexReport
from stilltrue.text.formatting import format_count, format_day


def print_reindex_report(report: ReindexReport) -> None:
    if report.chunks:
        print(f"Indexed {format_count(report.chunks, 'passage')} by keyword and {report.embedded:,} by meaning.")
    else:
        print(f"Indexed {format_count(report.embedded, 'passage')} by meaning.")


def print_backup_or_export(verb: str, result: BackupOrExportReport) -> None:
    contents = f"{format_count(result.chunks, 'passage')} and {format_count(result.observations, 'statement')}"
    print(f"{verb} {contents} to {result.path}.")


def print_status(result: MemoryStatus) -> None:
    hit_rate, earliest, latest = result.prefetch_hit_rate, result.earliest, result.latest
    rows = {
        "Home": f"{result.home} ({result.bytes / 2**20:,.1f} MB)",
        "Stored": f"{format_count(result.chunks, 'passage')} in {format_count(result.documents, 'document')}",
        "Facts": f"{result.facts:,} (`stilltrue facts` lists them)",
        "Prefetch": None if hit_rate is None else f"{hit_rate:.0%} of cited facts were loaded in advance",
        "Dated": f"{format_day(earliest)} to {format_day(latest)}" if earliest and latest else None,
        "Scopes": ", ".join(f"{scope} ({count:,})" for scope, count in result.scopes.items()),
        "Watches": _summarize_watches(result.watches) if result.watches else None,
        **capture.status_rows(result.recording),
        **(sync.status_rows(result.sync) if result.scope is None else {}),
        "Search model": result.embedder or "none yet",
        "Model": result.model or "none, so answers are quotations (`stilltrue models` sets one)",
        "Model use": answers.format_token_usage(result.usage) if result.usage.calls else None,
        "Encrypted": result.protection,
        "Outbound": f"{format_count(result.outbound_requests, 'request')} (`stilltrue outbound` lists them)",
        "Version": result.version,
    }
    print_fields(rows)
    if result.notices:
        rendering.trips.print_notices(result.notices)


def _summarize_watches(watches: list[Watch]) -> str:
    failing = sum(bool(watch.error) for watch in watches)
    return f"{len(watches):,}{f', {failing:,} failing' if failing else ''} (`stilltrue watch --list` lists them)"


def print_health_report(result: HealthReport) -> None:
    marks = {True: Text("ok", "green"), False: Text("FAULT", "bold red")}
    print_table([(marks[check.ok], Text(check.name, "bold"), Text(check.detail)) for check in result.checks])


def print_outbound_log(log: list[OutboundLogEntry]) -> None:
    for request in log:
        times = f"  ({request.count:,} requests within the hour)" if request.count > 1 else ""
        print(f"{format_datetime(request.time)}  {request.purpose}  {request.url}{times}")
    if not log:
        print("Nothing has left this machine.")


def print_settings(values: dict[str, str]) -> None:
    rows = [
        (Text(name, "bold"), Text(value), Text(ALL_SETTINGS[name].description, "dim")) for name, value in values.items()
    ]
    print_table(rows)
