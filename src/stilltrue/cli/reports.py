"""What the commands that change or inspect a memory print."""

import typer
from rich.text import Text

from stilltrue.answer_results import Chat, ChatMessage, LocalModel, ModelList
from stilltrue.cli import answers, ledger, recordings, syncs
from stilltrue.cli.passages import say
from stilltrue.cli.tables import grid
from stilltrue.documents import plain
from stilltrue.fact_results import Saved
from stilltrue.results import AddReport, Diagnosis, ReindexReport, Request, Status, Watch, counted, written_day
from stilltrue.settings import PROVIDERS, SETTINGS

_MOST_SKIPPED_SHOWN = 25


def added(report: AddReport, *, learn: bool = False) -> None:
    print(tally(report))
    if learn:
        ledger.learnt(report.learnt)


def tally(report: AddReport) -> str:
    parts = [
        f"Added {counted(report.added, 'chunk')}"
        if report.added
        else "Nothing added"
        if report.removed
        else "Nothing new"
    ]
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
        typer.secho(f"Skipped {entry.path}: {entry.reason}", err=True, fg="yellow")
    if len(report.skipped) > _MOST_SKIPPED_SHOWN:
        typer.secho(f"Showing {_MOST_SKIPPED_SHOWN} of {len(report.skipped):,}. --json lists them all.", err=True)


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
        "Dated": result.earliest
        and result.latest
        and f"{written_day(result.earliest)} to {written_day(result.latest)}",
        "Scopes": ", ".join(f"{scope} ({count:,})" for scope, count in result.scopes.items()),
        "Watches": _watched(result.watches) if result.watches else None,
        **recordings.rows(result.recording),
        **(syncs.rows(result.sync) if result.scope is None else {}),
        "Embedder": result.embedder or "none yet",
        "Model": result.model or "none, so answers are quotations (`stilltrue models` sets one)",
        "Spent": answers.spent(result.usage) if result.usage.calls else None,
        "Encrypted": result.protection,
        "Outbound": f"{counted(result.outbound_requests, 'request')} (`stilltrue outbound` lists them)",
        "Version": result.version,
    }
    grid([(Text(name, "bold"), Text(value)) for name, value in rows.items() if value])
    if result.notices:
        from stilltrue.cli import itineraries

        itineraries.notices(result.notices)


def _watched(watches: list[Watch]) -> str:
    failing = sum(bool(watch.error) for watch in watches)
    return f"{len(watches):,}{f', {failing:,} failing' if failing else ''} (`stilltrue watch --list` lists them)"


def diagnosis(result: Diagnosis) -> None:
    marks = {True: Text("ok", "green"), False: Text("FAULT", "bold red")}
    grid([(marks[check.ok], Text(check.name, "bold"), Text(check.detail)) for check in result.checks])


def requests(log: list[Request]) -> None:
    for request in log:
        times = f"  ({request.count:,} requests within the hour)" if request.count > 1 else ""
        print(f"{request.time:%Y-%m-%d %H:%M:%S}  {request.purpose}  {request.url}{times}")
    if not log:
        print("Nothing has left this machine.")


def settings(values: dict[str, str]) -> None:
    grid([(Text(name, "bold"), Text(value), Text(SETTINGS[name].meaning, "dim")) for name, value in values.items()])


def chats(found: list[Chat], limit: int) -> None:
    if not found:
        return print("There are no chats yet. `stilltrue chat` starts one.")
    when = [f"{written_day(chat.updated)} {chat.updated:%H:%M}" for chat in found]
    grid(
        [
            (Text(chat.id, "cyan"), Text(day), Text(counted(chat.messages, "message"), "dim"), Text(chat.title))
            for chat, day in zip(found, when, strict=True)
        ]
    )
    if len(found) == limit:
        say(Text(f"Showing the last {limit}. `stilltrue chats list --limit N` shows more.", "dim"))
    return None


def messages(said: list[ChatMessage]) -> None:
    for message in said:
        if message.role == "user":
            say(Text(message.text, "bold"), "> ")
        else:
            answers.prose(message.text)
            for source in message.sources:
                if source.outdated:
                    say(Text(f"{source.id}: {source.standing or 'Its file has changed since'}.", "red"))
        say()


def models(result: ModelList) -> None:
    provider = (result.chosen or "").partition(":")[0]
    rows = {
        "Answers": result.chosen or "No model, so by quotation",
        "Fast calls": result.fast,
        "Offered": ", ".join(result.offered) if provider != "llama" else None,
        "On this machine": "\n".join(f"{model.name} ({model.bytes / 2**30:.1f} GB)" for model in result.local),
        "Spent": "\n".join(f"{name}: {answers.spent(usage)}" for name, usage in result.usage.items()),
    }
    grid([(Text(name, "bold"), Text(plain(value))) for name, value in rows.items() if value])
    if not result.chosen:
        say()
        say(f"Choose one with `stilltrue models use PROVIDER:NAME`. The providers are {', '.join(PROVIDERS[1:])}.")
        say("To run one here with llama.cpp, `stilltrue models get OWNER/REPO` downloads a GGUF from the hub.")


def fetched(model: LocalModel) -> None:
    say(plain(f"{model.name} ({model.bytes / 2**30:.1f} GB) is here. `stilltrue models use {model.name}` picks it."))


def chosen(name: str) -> None:
    if name == "none":
        return say("Answers are by quotation now.")
    stays = name.startswith("llama:")
    sent = "It runs on this machine." if stays else "Your questions, and what is found for them, are sent to it."
    return say(f"{name} is chosen. {sent} `stilltrue doctor` checks that it can be used.")
