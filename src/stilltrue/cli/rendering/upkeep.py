"""What `status`, `doctor`, `reindex`, `outbound`, `config` and the copying commands print."""

from rich.text import Text

from stilltrue.cli import rendering
from stilltrue.cli.rendering import answers, capture, sync
from stilltrue.cli.rendering.terminal import fields, grid, when
from stilltrue.results.adding import Watch
from stilltrue.results.logs import Request
from stilltrue.results.upkeep import Diagnosis, ReindexReport, Saved, Status
from stilltrue.settings import SETTINGS
from stilltrue.text.formatting import counted, written_day


def reindexed(report: ReindexReport) -> None:
    embedded = counted(report.embedded, "chunk")
    print(
        f"Indexed {counted(report.chunks, 'chunk')} and embedded {report.embedded:,}."
        if report.chunks
        else f"Embedded {embedded}."
    )


def saved(verb: str, result: Saved) -> None:
    print(
        f"{verb} {counted(result.chunks, 'chunk')} and {counted(result.observations, 'observation')} to {result.path}."
    )


def status(result: Status) -> None:
    rows = {
        "Home": f"{result.home} ({result.bytes / 2**20:,.1f} MB)",
        "Holds": f"{counted(result.chunks, 'chunk')} in {counted(result.documents, 'document')}",
        "Facts": f"{result.facts:,} (`stilltrue facts` lists them)",
        "Prefetch": None
        if result.prefetch_hit_rate is None
        else f"{result.prefetch_hit_rate:.0%} hit rate, over the facts that answers cited",
        "Dated": f"{written_day(result.earliest)} to {written_day(result.latest)}"
        if result.earliest and result.latest
        else None,
        "Scopes": ", ".join(f"{scope} ({count:,})" for scope, count in result.scopes.items()),
        "Watches": _watched(result.watches) if result.watches else None,
        **capture.rows(result.recording),
        **(sync.rows(result.sync) if result.scope is None else {}),
        "Embedder": result.embedder or "none yet",
        "Model": result.model or "none, so answers are quotations (`stilltrue models` sets one)",
        "Spent": answers.spent(result.usage) if result.usage.calls else None,
        "Encrypted": result.protection,
        "Outbound": f"{counted(result.outbound_requests, 'request')} (`stilltrue outbound` lists them)",
        "Version": result.version,
    }
    fields(rows)
    if result.notices:
        rendering.trips.notices(result.notices)


def _watched(watches: list[Watch]) -> str:
    failing = sum(bool(watch.error) for watch in watches)
    return f"{len(watches):,}{f', {failing:,} failing' if failing else ''} (`stilltrue watch --list` lists them)"


def diagnosis(result: Diagnosis) -> None:
    marks = {True: Text("ok", "green"), False: Text("FAULT", "bold red")}
    grid([(marks[check.ok], Text(check.name, "bold"), Text(check.detail)) for check in result.checks])


def requests(log: list[Request]) -> None:
    for request in log:
        times = f"  ({request.count:,} requests within the hour)" if request.count > 1 else ""
        print(f"{when(request.time)}  {request.purpose}  {request.url}{times}")
    if not log:
        print("Nothing has left this machine.")


def settings(values: dict[str, str]) -> None:
    grid([(Text(name, "bold"), Text(value), Text(SETTINGS[name].meaning, "dim")) for name, value in values.items()])
