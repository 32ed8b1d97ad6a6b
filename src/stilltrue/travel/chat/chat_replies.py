"""A chat's answers about a trip. Each claim is followed by the facts that it rests on."""

from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import QuotedFact
from stilltrue.facts.fact_text import escape_citations, format_fact_status
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id, cited_ids
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import Trip, TripDay, TripNotice, TripStop
from stilltrue.text.formatting import format_count
from stilltrue.text.terms import content_terms
from stilltrue.travel import countries, format
from stilltrue.travel.plan.traveller import TravellerProfile
from stilltrue.travel.sources.advisories import ALERT_ATTRIBUTE_PREFIX

_MAX_SECTIONS = 3


def itinerary_reply(reader: FactReader, trip: Trip, intro: str, days: list[TripDay] | None = None) -> AnswerDraft:
    preferences = [fact for fact in trip.preferences if fact.attribute not in ("passport", "nationality")]
    listed = "; ".join(f"{escape_citations(f'{fact.attribute}: {fact.value}')} [[{fact.id}]]" for fact in preferences)
    parts = [escape_citations(f"{intro} This is {trip.id}, “{trip.name}”.".strip())]
    parts += [f"It goes by what I know of you. {listed[:1].upper()}{listed[1:]}."] * bool(listed and not days)
    for day in days or trip.days:
        lines = [(stop.start, _format_stop(stop, {fact.id for fact in preferences})) for stop in day.stops]
        lines += [
            (event.start, escape_citations(f"- {event.start} {event.title}, from your calendar"))
            for event in day.events
        ]
        parts += [escape_citations(format.day_heading(day)), "\n".join(line for _, line in sorted(lines))]
    draft = _draft_with_sources(reader, join_paragraphs(*parts, *map(escape_citations, trip.warnings)), trip.notes)
    # A warning repeats an allergy or an alert, and the list an event.
    draft.facts += [*trip.preferences, *format.alerts_and_entry_rules(trip.advice)]
    draft.read = [trip.id, *(event.chunk for day in days or trip.days for event in day.events)]
    return draft


def edit_summary_reply(reader: FactReader, before: Trip, after: Trip) -> AnswerDraft:
    old_stops, new_stops = ({stop.place: stop for day in trip.days for stop in day.stops} for trip in (before, after))
    days = [day for day in after.days if day not in before.days]
    gone = ", ".join(
        escape_citations(stop.name) + _format_citations(stop.facts[:1])
        for place, stop in old_stops.items()
        if place not in new_stops
    )
    changed = replace(after, warnings=[warning for warning in after.warnings if warning not in before.warnings])
    if not days:
        text = escape_citations(" ".join(["The days stay as they were.", *changed.warnings]))
        return AnswerDraft(text, notes=after.notes, read=[after.id])
    draft = itinerary_reply(reader, changed, "Changed.", days)
    whole = _draft_with_sources(reader, join_paragraphs(draft.text, gone and f"Left out: {gone}."), after.notes)
    return replace(whole, facts=draft.facts, read=draft.read)


def notices_reply(reader: FactReader, trip: Trip) -> AnswerDraft:
    parts = list(map(_format_notice, trip.notices))
    broken = [(stop, stop.flag) for day in trip.days for stop in day.stops if stop.flag and stop.flag.problem]
    for stop, flag in broken:
        cited = _format_citations(flag.replacement.facts[:1] if flag.replacement else [])
        parts.append(escape_citations(f"{stop.name}: {format.stop_warning(stop)}") + cited)
    if broken:
        parts.append("Say “repair the trip” to take the replacements.")
    text = join_paragraphs(*parts) or escape_citations(f"I know of no change under {trip.name} since you last looked.")
    return replace(_draft_with_sources(reader, text, []), read=[trip.id])


def advice_reply(reader: FactReader, held: list[ValuePeriod], question: str, is_of_entry: bool) -> AnswerDraft | None:
    """The sections whose heading fits the question, and else the first. What was withdrawn is never given."""
    wanted = [fact for fact in held if reader.is_valid(fact) and (fact.kind == "visa") == is_of_entry]
    read, asked = reader.build_facts(wanted), content_terms(question)
    fitting = [
        fact
        for fact in read
        if asked & content_terms((fact.attribute or "").partition(":")[2]) - content_terms("travel")
    ]
    alerts = [
        fact
        for fact in read
        if (fact.attribute or "").startswith(ALERT_ATTRIBUTE_PREFIX) or ":" not in (fact.attribute or "")
    ]
    chosen = list({fact.id: fact for fact in (*alerts, *(fitting or read[: 1 + len(alerts)]))}.values())[:_MAX_SECTIONS]
    if not chosen:
        return None
    now = reader.tx.clock.now()
    lines = [
        answer_text.format_fact(QuotedFact.from_fact(reader, fact, format_fact_status(fact, now))) for fact in chosen
    ]
    rest = [fact.id for fact in read if fact not in chosen]
    draft = _draft_with_sources(
        reader,
        join_paragraphs(*lines, f"The trip lists {format_count(len(rest), 'more section')}." * bool(rest)),
        [],
    )
    return replace(draft, found=follow_up_results([fact.id for fact in chosen], rest))


def no_entry_rule_reply(reader: FactReader, traveller: TravellerProfile, codes: list[str]) -> AnswerDraft | None:
    """For countries that have none for the traveller."""
    own = " or ".join(
        escape_citations(facts.value) + _format_citations([Id("fact", facts.number)]) for facts in traveller.passports
    )
    names = " or ".join(filter(None, map(countries.country_name, codes)))
    is_british = any(passports.normalize_nationality(facts.value) == "British" for facts in traveller.passports)
    fix = "`stilltrue trip refresh` fetches it." if is_british else "`stilltrue trip watch` adds an official page."
    text = f"I have no entry rule of {names} for your passport: {own}. {fix}"
    return replace(_draft_with_sources(reader, text, []), is_answer=False) if codes else None


def _format_notice(notice: TripNotice) -> str:
    old, new, lines = notice.old, notice.new, [escape_citations(notice.text)]
    if old and notice.before:
        lines.append(f"- No longer true: “{escape_citations(notice.before)}”{_format_citations([old.id])}")
    if new and notice.after:
        link = f", {new.url}" if new.url and not notice.place else ""
        lines.append(
            escape_citations(f"- Now: “{notice.after}” — {format.provenance(new)}{link}") + _format_citations([new.id])
        )
    return "\n".join(lines)


def _format_stop(stop: TripStop, preferences: set[str]) -> str:
    """Of its reasons, only those that rest on the traveller's `own` facts. The trip has the rest."""
    reasons = [*(reason for reason in stop.reasons if preferences.intersection(reason.facts)), *stop.cautions]
    why = " ".join(escape_citations(reason.text) + _format_citations(reason.facts[:2]) for reason in reasons)
    flag = escape_citations(f" {format.stop_warning(stop)}") if stop.flag else ""
    named = escape_citations(f"{format.stop_title(stop)}, {stop.category}")
    return f"- {stop.start} {named}{_format_citations(stop.facts[:1])}.{flag} {why}".rstrip()


def _format_citations(ids: list[Id]) -> str:
    return "".join(f" [[{id}]]" for id in ids)


def _draft_with_sources(reader: FactReader, text: str, notes: list[str]) -> AnswerDraft:
    names, now = [one for one in cited_ids(text) if one.kind == "fact"], reader.tx.clock.now()
    cited = reader.facts_by_numbers(name.number for name in names)
    sources = [
        answer_text.source_from_fact(QuotedFact.from_fact(reader, fact, format_fact_status(fact, now)))
        for fact in cited
    ]
    return AnswerDraft(text, sources, cited, notes=list(notes))
