"""`trip`: plan trips and keep them up to date."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup, ask_yes_no
from stilltrue.cli.options import LineFilterOption, ReimportErasedOption, SelectorOption, argument, flag, option
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.travel.errors import TripExistsError

PlaceArgument = Annotated[list[str], argument("PLACE", "A town, such as Kyoto.")]
TripArgument = Annotated[
    str | None, argument("[TRIP]", "Its id, name or destination. By default, the one last changed.")
]
LodgingOption = Annotated[str | None, option("PLACE|LAT,LON", "Where you stay.")]
MustSeeOption = Annotated[list[str] | None, option("PLACE", "A must-see, by name or id. Can be repeated.")]
SkipPlaceOption = Annotated[list[str] | None, option("PLACE", "A place to leave out.")]
SavedResponseFileOption = Annotated[
    str | None, option("FILE", "A saved reply of Overpass, GOV.UK or the State Department.", "--file")
]


def add(
    ctx: CommandContext,
    place: PlaceArgument,
    file: SavedResponseFileOption = None,
    pick: Annotated[int | None, option("N", "Which match to use, if the name has several.")] = None,
    again: ReimportErasedOption = False,
) -> None:
    """Fetch a destination's places from OpenStreetMap, or read a saved reply."""
    name = " ".join(place)
    memory = ctx.open_memory()
    may_ask = file is None and pick is None and sys.stdin.isatty() and not ctx.json
    if may_ask and len(candidates := memory.trips.find(name)) > 1:
        rendering.trips.print_destination_candidates(candidates)
        pick = int(typer.prompt("Which one", type=int))
    with rendering.terminal.spinner(f"Getting the places of {name}"):
        report = memory.trips.add(name, file=file, pick=pick, again=again)
    ctx.print(report, rendering.trips.print_added_destination)


def plan(
    ctx: CommandContext,
    place: PlaceArgument,
    start: Annotated[str | None, option("DATE", "The first day. By default tomorrow.")] = None,
    days: Annotated[int | None, option("N", "How many days. By default 3.")] = None,
    name: Annotated[str | None, option("TEXT", "The trip's name. An existing trip gains a leg.")] = None,
    base: LodgingOption = None,
    see: MustSeeOption = None,
    skip: SkipPlaceOption = None,
    file: SavedResponseFileOption = None,
    replace: Annotated[bool, flag("--replace", "Plan an edited leg again, or move a leg, without asking.")] = False,
) -> None:
    """Plan days at a destination that you have added, and store them as a trip."""
    destination = " ".join(place)
    trips = ctx.open_memory().trips
    plan_trip = partial(trips.plan, destination, start, days, name=name, base=base, see=see or (), skip=skip or ())
    try:
        with rendering.terminal.spinner("Planning"):
            notes = [] if file is None else trips.add(destination, file=file).notes
            trip = plan_trip(replace=replace)
    except TripExistsError as error:
        fix = "Nothing was replaced. Give a new trip another --name, or add --replace to plan those days again."
        if ctx.json or not sys.stdin.isatty():
            raise StilltrueError(f"{error.conflict} {fix}") from error
        if not ask_yes_no(f"{error.conflict} Plan those days again? The base, must-sees and skips stay."):
            raise StilltrueError(fix) from error
        with rendering.terminal.spinner("Planning"):
            trip = plan_trip(replace=True)
    trip.notes.extend(notes)
    ctx.print(trip, rendering.trips.print_trip)


def list_(ctx: CommandContext) -> None:
    """List the trips. `stilltrue forget trip_N` erases one."""
    memory = ctx.open_memory()
    ctx.print(memory.trips.all(), lambda trips: rendering.trips.print_trips(trips, memory.trips.destinations()))


def show(ctx: CommandContext, which: TripArgument = None) -> None:
    """Show a trip with the latest known facts."""
    ctx.print(ctx.open_memory().trips.show(which), rendering.trips.print_trip)


def change(
    ctx: CommandContext,
    which: TripArgument = None,
    base: LodgingOption = None,
    see: MustSeeOption = None,
    skip: SkipPlaceOption = None,
    clear: Annotated[list[str] | None, option("PLACE", "Cancel --see or --skip for this place.")] = None,
    without: Annotated[str | None, option("DESTINATION", "Drop this leg.")] = None,
    words: Annotated[str | None, option("TEXT", "Describe the change in words. Needs a model.")] = None,
) -> None:
    """Change a trip. With no option, plan it afresh from what is known now."""
    if words is not None and any((base, see, skip, clear, without)):
        raise UsageError("Give --words on its own.")
    trips = ctx.open_memory().trips
    with rendering.terminal.spinner("Planning"):
        if words is None:
            trip = trips.change(which, base=base, without=without, see=see or (), skip=skip or (), clear=clear or ())
        else:
            trip = trips.refine(which, words)
    ctx.print(trip, rendering.trips.print_trip)


def refresh(ctx: CommandContext, which: TripArgument = None) -> None:
    """Fetch travel advice and places now, by default for every upcoming trip."""
    memory = ctx.open_memory()
    with rendering.terminal.spinner("Fetching"):
        reports = memory.trips.refresh(which)
    ctx.print(reports, lambda _: rendering.trips.print_refresh_results(reports, memory.trips.notices()))
    raise typer.Exit(any(report.error for report in reports))


def repair(
    ctx: CommandContext,
    which: TripArgument = None,
    place: Annotated[str | None, option("PLACE", "Only this flagged stop.", "--place")] = None,
) -> None:
    """Swap each stop that no longer works for its suggested replacement."""
    ctx.print(ctx.open_memory().trips.repair(which, place), rendering.trips.print_trip)


def dismiss(ctx: CommandContext, which: TripArgument = None) -> None:
    """Mark a trip's notices as read."""
    ctx.print(ctx.open_memory().trips.dismiss(which), rendering.trips.print_remaining_notice_count)


def watch(
    ctx: CommandContext,
    which: Annotated[str, argument("TRIP")],
    url: Annotated[str, argument("URL")],
    country: Annotated[str | None, option("NAME", "Which country, if the trip visits several.")] = None,
    select: SelectorOption = None,
    line: LineFilterOption = None,
) -> None:
    """Watch an official page as the entry rule for your passport."""
    check = ctx.open_memory().trips.watch(which, url, country=country, select=select, line=line)
    ctx.print(check, lambda result: rendering.watched_sources.print_check_results([result]))
    rendering.watched_sources.print_check_warnings(check)


def export(
    ctx: CommandContext,
    which: TripArgument = None,
    format: Annotated[str | None, option("ics|md|html", "By default, the file's extension, or md.")] = None,
    output: Annotated[
        Path | None,
        option("FILE", "A new file, or an earlier export of this trip. By default it is printed.", "--output", "-o"),
    ] = None,
) -> None:
    """Write a trip as a calendar, as Markdown, or as one page for a phone."""
    chosen = (format or (output.suffix if output else "") or "md").lower().lstrip(".").replace("markdown", "md")
    text = ctx.open_memory().trips.export(which, chosen, file=output)  # type: ignore[arg-type]
    if output is None:
        return ctx.print({"format": chosen, "text": text}, lambda _: typer.echo(text.encode(), nl=False))
    return ctx.print({"format": chosen, "path": str(output)}, lambda _: print(f"Wrote {output}."))


_SUBCOMMANDS = add, plan, list_, show, change, refresh, repair, dismiss, watch, export
GROUP = CommandGroup("trip", list_, _SUBCOMMANDS, "Plan trips, and be told when the facts behind them change.")
