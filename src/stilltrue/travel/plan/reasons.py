"""What is said of a stop: why it was chosen, what is in doubt, and whether it still works."""

from collections.abc import Iterable, Iterator
from datetime import date, tzinfo

from stilltrue.clock import from_micros
from stilltrue.ids import Id
from stilltrue.results.trips import Reason
from stilltrue.text.formatting import written_day
from stilltrue.travel import places
from stilltrue.travel.places import CLOSURE, FEE, HERITAGE, HOURS, LANGUAGES, WHEELCHAIR, WHERE, WIKIPEDIA, Known, Place
from stilltrue.travel.plan.opening_hours import DAY, Window, written
from stilltrue.travel.plan.planner import Planned
from stilltrue.travel.plan.schedule import BUSY, Setting
from stilltrue.travel.plan.traveller import BUSY_FAME, Ground

_MANY_LANGUAGES = 4


def cited(grounds: Iterable[Ground]) -> list[Reason]:
    return [Reason(one.text, [Id("fact", known.number) for known in one.facts]) for one in grounds]


def for_stop(setting: Setting, day: date, stop: Planned, station: Place | None) -> Iterator[Ground]:
    """Each rests only on facts that hold."""
    place, known, traveller = stop.place, stop.place.fresh, setting.traveller
    signs = _signs_of_fame(known) if stop.role == "sight" else []
    if signs:
        text = ", ".join(words for words, _ in signs)
        yield Ground(f"{text[0].upper()}{text[1:]}.", [fact for _, fact in signs])
    if places.CUISINE in known:
        yield Ground(f"Cuisine: {known[places.CUISINE].value}.", [known[places.CUISINE]])
    window = _window(setting, day, stop)
    if HOURS in known and window and window.is_sure:
        hours = "all day" if window[:2] == (0, DAY) else f"{written(window.start)} to {written(window.end)} that day"
        yield Ground(f"Open {hours}.", [known[HOURS]])
    if FEE in known:
        yield Ground(f"Entry: {known[FEE].value}.", [known[FEE]])
    yield from traveller.appeal(place)
    if signs and traveller.shuns_crowds and place.fame >= BUSY_FAME and not BUSY[0] < stop.start < BUSY[1]:
        when = "Early" if stop.start <= BUSY[0] else "Late"
        text = f"{when}, since you avoid crowds. That it is busy around noon is an estimate, from its fame."
        yield Ground(text, [traveller.shuns_crowds, *(fact for _, fact in signs)])
    if station:
        km = places.km_between(place.point, station.point)
        yield Ground(f"{km:.1f} km from the station {station.name}.", [known[WHERE], station.known[WHERE]])


def cautions(setting: Setting, day: date, stop: Planned, zone: tzinfo) -> Iterator[Ground]:
    place, traveller = stop.place, setting.traveller
    hours, window = place.known.get(HOURS), _window(setting, day, stop)
    if remark := place.known.get(places.REMARK):
        yield Ground(f"Check this, from {day_of(remark, zone)}: “{remark.value[:300]}”", [remark])
    if hours and not setting.hours.can_read(hours.value):
        dated = f" (as of {day_of(hours, zone)}, not confirmed since)" if hours.is_stale else ""
        yield Ground(f"Its hours could not be read{dated}, so check them: {hours.value}", [hours])
    elif hours and hours.is_stale:
        yield Ground(f"Its hours as of {day_of(hours, zone)}, not confirmed since: {hours.value}", [hours])
    elif hours and window and not window.is_sure:
        yield Ground(f"Its hours have a condition: {hours.value}", [hours])
    if traveller.needs_level_access and WHEELCHAIR in place.fresh and place.value(WHEELCHAIR).lower() == "limited":
        yield Ground("Its wheelchair access is limited.", [place.known[WHEELCHAIR], traveller.needs_level_access])
    if traveller.shuns_crowds and stop.role == "sight" and place.fame >= BUSY_FAME and BUSY[0] < stop.start < BUSY[1]:
        yield Ground("It may be crowded at this hour. That is an estimate, from its fame.", [traveller.shuns_crowds])


def problem(setting: Setting, day: date, stop: Planned) -> Ground | None:
    if objection := setting.traveller.objection(stop.place):
        return objection
    windows = setting.open_on(stop.place, day)
    if windows is not None and not _window(setting, day, stop):
        hours = " and ".join(f"{written(start)} to {written(end)}" for start, end, _ in windows)
        return Ground(
            f"It is open only {hours} that day." if hours else "It is closed that day.", [stop.place.known[HOURS]]
        )
    if any(start < stop.end and stop.start < end for start, end in setting.booked.get(day, ())):
        return Ground("An event in your calendar now takes up that time.", [])
    return None


def rests_on(setting: Setting, stop: Planned) -> list[Known]:
    """The place's own facts whose change is news. The first says where it is."""
    place, diets = stop.place, setting.traveller.diets
    watched = [WHERE, HOURS, CLOSURE, FEE, places.REMARK, *[WHEELCHAIR] * bool(setting.traveller.needs_level_access)]
    fits = (setting.traveller.fit(place, diet) for diet in diets)
    return list(dict.fromkeys(filter(None, [*map(place.known.get, watched), *fits])))


def _window(setting: Setting, day: date, stop: Planned) -> Window | None:
    windows = setting.open_on(stop.place, day) or ()
    return next((window for window in windows if window.start <= stop.start and stop.end <= window.end), None)


def _signs_of_fame(known: dict[str, Known]) -> list[tuple[str, Known]]:
    signs = []
    if heritage := known.get(HERITAGE):
        signs.append(
            ("a World Heritage Site" if heritage.value == "World Heritage" else "listed as heritage", heritage)
        )
    if article := known.get(WIKIPEDIA):
        signs.append(("in Wikipedia", article))
    if attraction := known.get(places.ATTRACTION):
        signs.append(("mapped as an attraction", attraction))
    if (names := known.get(LANGUAGES)) and (count := names.value.count(",") + 1) >= _MANY_LANGUAGES:
        signs.append((f"named in {count} languages", names))
    return signs


def day_of(known: Known, zone: tzinfo) -> str:
    return written_day(from_micros(known.confirmed, zone))
