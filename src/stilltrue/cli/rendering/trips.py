"""What `trip` prints."""

from rich.text import Text

from stilltrue.cli.rendering.terminal import one_line, print_dim, print_table, print_wrapped, strikethrough
from stilltrue.ids import Id
from stilltrue.observations import OSM_SOURCE
from stilltrue.results.trips import (
    OSM_ATTRIBUTION,
    Destination,
    DestinationCandidate,
    StopReason,
    TravelFetchReport,
    Trip,
    TripCalendarEvent,
    TripNotice,
    TripStop,
    TripSummary,
)
from stilltrue.text.formatting import format_count, format_day
from stilltrue.travel import format

_MARGIN = " " * 15
_MAX_QUOTE_CHARS = 400


def print_destination_candidates(candidates: list[DestinationCandidate]) -> None:
    for number, candidate in enumerate(candidates, 1):
        print_wrapped(f"{number}. {candidate.label}")


def print_added_destination(result: TravelFetchReport) -> None:
    _print_fetch_report(result)
    if result.source == OSM_SOURCE:
        print_dim(OSM_ATTRIBUTION)


def print_refresh_results(results: list[TravelFetchReport], notices: list[TripNotice]) -> None:
    for result in results:
        _print_fetch_report(result)
        for note in result.notes:
            print_wrapped(Text(note, "yellow"), "  ")
    if not results:
        print_wrapped(
            "There was nothing to fetch: no trip lies ahead, or it has neither online places nor a source of advice."
        )
    print_notices(notices)


def print_trips(trips: list[TripSummary], destinations: list[Destination]) -> None:
    if trips:
        print_table([_trip_row(trip) for trip in trips])
    else:
        print_wrapped("There are no trips yet. Run `stilltrue trip add PLACE`, and then `stilltrue trip plan PLACE`.")
    for destination in destinations:
        as_of = f", as of {format_day(destination.as_of)}" if destination.as_of else ""
        print_dim(f"{destination.name}: {format_count(destination.places, 'place')}{as_of}.")


def _trip_row(trip: TripSummary) -> tuple[Text, ...]:
    notices = format_count(trip.notices, "notice") if trip.notices else ""
    return Text(trip.id, "cyan"), Text(trip.name, "bold"), Text(_dates_unless_in_name(trip)), Text(notices, "yellow")


def _dates_unless_in_name(trip: Trip | TripSummary) -> str:
    """Return the trip's dates, or nothing if its name ends with them, as a default name does."""
    return "" if trip.name.endswith(dates := format.date_range(trip)) else dates


def print_trip(trip: Trip) -> None:
    dates = f"  {_dates_unless_in_name(trip)}".rstrip()
    print_wrapped(Text.assemble((trip.id, "cyan"), "  ", (trip.name, "bold"), dates))
    if trip.preferences:
        print_dim(" · ".join(f"{fact.attribute}: {fact.value} [{fact.id}]" for fact in trip.preferences))
    for day in trip.days:
        print_wrapped()
        print_wrapped(Text(format.day_heading(day), "bold"))
        entries: list[TripStop | TripCalendarEvent] = [*day.stops, *day.events]
        for entry in sorted(entries, key=lambda entry: entry.start):
            if isinstance(entry, TripStop):
                _print_stop(entry)
            else:
                print_wrapped(f"{entry.start}–{entry.end}  {entry.title}, from your calendar [{entry.chunk}]", "  ")
    _print_advice(trip)
    print_notices(trip.notices)
    print_wrapped()
    for warning in trip.warnings:
        print_wrapped(Text(warning, "yellow"))
    print_dim(trip.credit)


def _print_advice(trip: Trip) -> None:
    for fact in (essential := format.alerts_and_entry_rules(trip.advice)):
        print_wrapped()
        print_wrapped(Text.assemble((f"{fact.subject}, {fact.attribute}", "bold"), (f" [{fact.id}]", "dim")))
        print_wrapped(f"“{one_line(fact.value or '', _MAX_QUOTE_CHARS)}”", "  ")
        print_dim(", ".join(filter(None, [format.provenance(fact), fact.url])), "  ")
    if more := [fact for fact in trip.advice if fact not in essential and not fact.valid_until]:
        sections = format_count(len(more), "more section")
        print_dim(f"{sections} of advice: `stilltrue facts --subject '{more[0].subject}'`.")


def print_remaining_notice_count(trip: Trip) -> None:
    count = format_count(len(trip.notices), "notice")
    print_wrapped(f"{count} left, until `stilltrue trip repair`." if trip.notices else "No notice is left.")


def print_notices(notices: list[TripNotice]) -> None:
    for notice in notices:
        print_wrapped()
        print_wrapped(Text.assemble((notice.trip, "cyan"), "  ", (notice.text, "bold yellow")))
        if notice.before and notice.old:
            print_wrapped(Text.assemble("was  ", strikethrough(notice.before), (f" [{notice.old.id}]", "dim")), "  ")
        if notice.after and notice.new:
            print_wrapped(Text.assemble("now  ", notice.after, (f" [{notice.new.id}]", "dim")), "  ")
            print_dim(", ".join(filter(None, [format.provenance(notice.new), notice.new.url])), "       ")


def _print_fetch_report(result: TravelFetchReport) -> None:
    if result.error:
        return print_wrapped(Text(f"{result.about}, {result.source}: nothing was confirmed. {result.error}", "red"))
    counts = {"new": result.added, "changed": result.changed, "confirmed": result.confirmed, "gone": result.retracted}
    noun = "place" if result.source == OSM_SOURCE else "section"
    what = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    total = f"{format_count(sum(counts.values()), noun)} ({what})" if what else "no change"
    as_of = f" as of {format_day(result.as_of)}" if result.as_of else ""
    return print_wrapped(f"{result.about}: {total}, from {result.source}{as_of}.")


def _print_stop(stop: TripStop) -> None:
    if stop.travel:
        print_wrapped(Text(format.travel_time(stop.travel), "dim italic"), _MARGIN)
    title = format.stop_title(stop)
    name = strikethrough(title) if stop.flag and stop.flag.problem else Text(title, "bold")
    citations = _format_citations(stop.facts[:2])
    print_wrapped(Text.assemble(f"{stop.start}–{stop.end}  ", name, f", {stop.category}", citations), "  ")
    for reasons, style in ((stop.reasons, ""), (stop.cautions, "yellow")):
        if reasons:
            print_wrapped(Text(" ").join(_format_reason(reason, style) for reason in reasons), _MARGIN)
    if flag := format.stop_warning(stop):
        print_wrapped(Text(flag, "red"), _MARGIN)


def _format_reason(reason: StopReason, style: str) -> Text:
    return Text.assemble((reason.text, style), _format_citations(reason.facts))


def _format_citations(ids: list[Id]) -> Text:
    return Text(f" [{', '.join(ids)}]" if ids else "", "dim")
