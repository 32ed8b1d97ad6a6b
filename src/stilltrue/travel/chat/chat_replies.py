"""A chat's answers about a trip. Each claim is followed by the facts that it rests on."""

from dataclasses import replace

from stilltrue.answer.draft import Draft, joined, listed
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import Given
from stilltrue.facts.fact_text import defused, standing
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id, cited_ids
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import Day, Notice, Stop, Trip
from stilltrue.text.formatting import counted
from stilltrue.text.terms import telling
from stilltrue.travel import countries, format
from stilltrue.travel.plan.traveller import Traveller
from stilltrue.travel.sources.advisories import ALERT

_MOST_SECTIONS = 3


def plan(fact_reader: FactReader, trip: Trip, head: str, days: list[Day] | None = None) -> Draft:
    about = [fact for fact in trip.preferences if fact.attribute not in ("passport", "nationality")]
    honoured = "; ".join(f"{defused(f'{fact.attribute}: {fact.value}')} [[{fact.id}]]" for fact in about)
    parts = [defused(f"{head} This is {trip.id}, “{trip.name}”.".strip())]
    parts += [f"It goes by what I know of you. {honoured[:1].upper()}{honoured[1:]}."] * bool(honoured and not days)
    for day in days or trip.days:
        lines = [(stop.start, _line(stop, {fact.id for fact in about})) for stop in day.stops]
        lines += [(one.start, defused(f"- {one.start} {one.title}, from your calendar")) for one in day.events]
        parts += [defused(format.heading(day)), "\n".join(line for _, line in sorted(lines))]
    draft = _cited(fact_reader, joined(*parts, *map(defused, trip.warnings)), trip.notes)
    # A warning repeats an allergy or an alert, and the list an event.
    draft.facts += [*trip.preferences, *format.essential(trip.advice)]
    draft.read = [trip.id, *(event.chunk for day in days or trip.days for event in day.events)]
    return draft


def difference(fact_reader: FactReader, before: Trip, after: Trip) -> Draft:
    had, has = ({stop.place: stop for day in trip.days for stop in day.stops} for trip in (before, after))
    days = [day for day in after.days if day not in before.days]
    gone = ", ".join(defused(stop.name) + _citing(stop.facts[:1]) for place, stop in had.items() if place not in has)
    news = replace(after, warnings=[warning for warning in after.warnings if warning not in before.warnings])
    if not days:
        text = defused(" ".join(["The days stay as they were.", *news.warnings]))
        return Draft(text, notes=after.notes, read=[after.id])
    draft = plan(fact_reader, news, "Changed.", days)
    whole = _cited(fact_reader, joined(draft.text, gone and f"Left out: {gone}."), after.notes)
    return replace(whole, facts=draft.facts, read=draft.read)


def changes(fact_reader: FactReader, trip: Trip) -> Draft:
    parts = list(map(_notice, trip.notices))
    broken = [(stop, stop.flag) for day in trip.days for stop in day.stops if stop.flag and stop.flag.problem]
    for stop, flag in broken:
        cited = _citing(flag.replacement.facts[:1] if flag.replacement else [])
        parts.append(defused(f"{stop.name}: {format.flag(stop)}") + cited)
    if broken:
        parts.append("Say “repair the trip” to take the replacements.")
    text = joined(*parts) or defused(f"I know of no change under {trip.name} since you last looked.")
    return replace(_cited(fact_reader, text, []), read=[trip.id])


def advice(fact_reader: FactReader, held: list[ValuePeriod], question: str, is_of_entry: bool) -> Draft | None:
    """The sections whose heading fits the question, and else the first. What was withdrawn is never given."""
    wanted = [fact for fact in held if fact_reader.is_open(fact) and (fact.kind == "visa") == is_of_entry]
    read, asked = fact_reader.read(wanted), telling(question)
    fitting = [fact for fact in read if asked & telling((fact.attribute or "").partition(":")[2]) - telling("travel")]
    alerts = [fact for fact in read if (fact.attribute or "").startswith(ALERT) or ":" not in (fact.attribute or "")]
    chosen = list({fact.id: fact for fact in (*alerts, *(fitting or read[: 1 + len(alerts)]))}.values())[
        :_MOST_SECTIONS
    ]
    if not chosen:
        return None
    now = fact_reader.tx.clock.now()
    lines = [answer_text.given_line(Given.of(fact_reader, fact, standing(fact, now))) for fact in chosen]
    rest = [fact.id for fact in read if fact not in chosen]
    draft = _cited(
        fact_reader, joined(*lines, f"The trip lists {counted(len(rest), 'more section')}." * bool(rest)), []
    )
    return replace(draft, found=listed([fact.id for fact in chosen], rest))


def no_rule(fact_reader: FactReader, traveller: Traveller, codes: list[str]) -> Draft | None:
    """For countries that have none for the traveller."""
    own = " or ".join(defused(known.value) + _citing([Id("fact", known.number)]) for known in traveller.passports)
    names = " or ".join(filter(None, map(countries.name_of, codes)))
    is_british = any(passports.called(known.value) == "British" for known in traveller.passports)
    fix = "`stilltrue trip refresh` fetches it." if is_british else "`stilltrue trip watch` adds an official page."
    text = f"I have no entry rule of {names} for your passport: {own}. {fix}"
    return replace(_cited(fact_reader, text, []), is_answer=False) if codes else None


def _notice(notice: Notice) -> str:
    old, new, lines = notice.old, notice.new, [defused(notice.text)]
    if old and notice.before:
        lines.append(f"- No longer true: “{defused(notice.before)}”{_citing([old.id])}")
    if new and notice.after:
        link = f", {new.url}" if new.url and not notice.place else ""
        lines.append(defused(f"- Now: “{notice.after}” — {format.provenance(new)}{link}") + _citing([new.id]))
    return "\n".join(lines)


def _line(stop: Stop, own: set[str]) -> str:
    """Of its reasons, only those that rest on the traveller's `own` facts. The trip has the rest."""
    said = [*(reason for reason in stop.reasons if own.intersection(reason.facts)), *stop.cautions]
    why = " ".join(defused(one.text) + _citing(one.facts[:2]) for one in said)
    flag = defused(f" {format.flag(stop)}") if stop.flag else ""
    named = defused(f"{format.title(stop)}, {stop.category}")
    return f"- {stop.start} {named}{_citing(stop.facts[:1])}.{flag} {why}".rstrip()


def _citing(names: list[Id]) -> str:
    return "".join(f" [[{name}]]" for name in names)


def _cited(fact_reader: FactReader, text: str, notes: list[str]) -> Draft:
    names, now = [one for one in cited_ids(text) if one.kind == "fact"], fact_reader.tx.clock.now()
    cited = fact_reader.numbered(name.number for name in names)
    sources = [answer_text.source_of(Given.of(fact_reader, fact, standing(fact, now))) for fact in cited]
    return Draft(text, sources, cited, notes=list(notes))
