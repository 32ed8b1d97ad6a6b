"""What `trip` prints."""

from rich.text import Text

from stilltrue.cli.rendering.terminal import grid, one_line, say, struck
from stilltrue.ids import Id
from stilltrue.observations import OSM
from stilltrue.results.trips import (
    CREDIT,
    Booked,
    Candidate,
    Destination,
    Fetched,
    Notice,
    Reason,
    Stop,
    Trip,
    TripLine,
)
from stilltrue.text.formatting import counted, written_day
from stilltrue.travel import format

_MARGIN = " " * 15
_MOST_QUOTED = 400


def candidates(found: list[Candidate]) -> None:
    for number, one in enumerate(found, 1):
        say(f"{number}. {one.label}")


def added(result: Fetched) -> None:
    _fetched(result)
    if result.source == OSM:
        say(Text(CREDIT, "dim"))


def refreshed(results: list[Fetched], found: list[Notice]) -> None:
    for result in results:
        _fetched(result)
        for note in result.notes:
            say(Text(note, "yellow"), "  ")
    if not results:
        say("There was nothing to fetch: no trip lies ahead, or it has neither online places nor a source of advice.")
    notices(found)


def listing(trips: list[TripLine], destinations: list[Destination]) -> None:
    if trips:
        grid(
            [
                (
                    *(Text(one.id, "cyan"), Text(one.name, "bold"), Text(_dates_beside(one))),
                    Text(counted(one.notices, "notice") if one.notices else "", "yellow"),
                )
                for one in trips
            ]
        )
    else:
        say("There are no trips yet. Run `stilltrue trip add PLACE`, and then `stilltrue trip plan PLACE`.")
    for one in destinations:
        as_of = f", as of {written_day(one.as_of)}" if one.as_of else ""
        say(Text(f"{one.name}: {counted(one.places, 'place')}{as_of}.", "dim"))


def _dates_beside(trip: Trip | TripLine) -> str:
    """A usual name has the date in it."""
    return "" if trip.name.endswith(dates := format.dates_of(trip)) else dates


def trip(result: Trip) -> None:
    say(Text.assemble((result.id, "cyan"), "  ", (result.name, "bold"), f"  {_dates_beside(result)}".rstrip()))
    if result.preferences:
        say(Text(" · ".join(f"{one.attribute}: {one.value} [{one.id}]" for one in result.preferences), "dim"))
    for day in result.days:
        say()
        say(Text(format.heading(day), "bold"))
        entries: list[Stop | Booked] = [*day.stops, *day.events]
        for one in sorted(entries, key=lambda one: one.start):
            if isinstance(one, Stop):
                _stop(one)
            else:
                say(Text(f"{one.start}–{one.end}  {one.title}, from your calendar [{one.chunk}]"), "  ")
    for fact in (essential := format.essential(result.advice)):
        say()
        say(Text.assemble((f"{fact.subject}, {fact.attribute}", "bold"), (f" [{fact.id}]", "dim")))
        say(f"“{one_line(fact.value or '', _MOST_QUOTED)}”", "  ")
        say(Text(", ".join(filter(None, [format.provenance(fact), fact.url])), "dim"), "  ")
    if more := [fact for fact in result.advice if fact not in essential and not fact.valid_until]:
        say(
            Text(
                f"{counted(len(more), 'more section')} of advice: `stilltrue facts --subject '{more[0].subject}'`.",
                "dim",
            )
        )
    notices(result.notices)
    say()
    for warning in result.warnings:
        say(Text(warning, "yellow"))
    say(Text(result.credit, "dim"))


def dismissed(result: Trip) -> None:
    say(
        f"{counted(len(result.notices), 'notice')} left, until `stilltrue trip repair`."
        if result.notices
        else "No notice is left."
    )


def notices(found: list[Notice]) -> None:
    for notice in found:
        say()
        say(Text.assemble((notice.trip, "cyan"), "  ", (notice.text, "bold yellow")))
        if notice.before and notice.old:
            say(Text.assemble("was  ", struck(notice.before), (f" [{notice.old.id}]", "dim")), "  ")
        if notice.after and notice.new:
            say(Text.assemble("now  ", notice.after, (f" [{notice.new.id}]", "dim")), "  ")
            say(Text(", ".join(filter(None, [format.provenance(notice.new), notice.new.url])), "dim"), "       ")


def _fetched(result: Fetched) -> None:
    if result.error:
        return say(Text(f"{result.about}, {result.source}: nothing was confirmed. {result.error}", "red"))
    counts = {"new": result.added, "changed": result.changed, "confirmed": result.confirmed, "gone": result.retracted}
    noun = "place" if result.source == OSM else "section"
    what = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    total = f"{counted(sum(counts.values()), noun)} ({what})" if what else "no change"
    return say(
        f"{result.about}: {total}, from {result.source}{f' as of {written_day(result.as_of)}' if result.as_of else ''}."
    )


def _stop(stop: Stop) -> None:
    if stop.travel:
        say(Text(format.way(stop.travel), "dim italic"), _MARGIN)
    name = struck(format.title(stop)) if stop.flag and stop.flag.problem else Text(format.title(stop), "bold")
    say(Text.assemble(f"{stop.start}–{stop.end}  ", name, f", {stop.category}", _cites(stop.facts[:2])), "  ")
    for reasons, style in ((stop.reasons, ""), (stop.cautions, "yellow")):
        if reasons:
            say(Text(" ").join(_reason(one, style) for one in reasons), _MARGIN)
    if flag := format.flag(stop):
        say(Text(flag, "red"), _MARGIN)


def _reason(reason: Reason, style: str) -> Text:
    return Text.assemble((reason.text, style), _cites(reason.facts))


def _cites(names: list[Id]) -> Text:
    return Text(f" [{', '.join(names)}]" if names else "", "dim")
