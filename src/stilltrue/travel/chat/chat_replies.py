"""Write a chat's replies about a trip. Each claim is followed by citations of the facts behind it."""

from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import QuotedFact
from stilltrue.facts.fact_text import escape_citations, format_fact_status
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id, cited_ids
from stilltrue.observations import ValuePeriod
from stilltrue.results.facts import Fact
from stilltrue.results.trips import Trip, TripDay, TripNotice, TripStop
from stilltrue.text.formatting import format_count
from stilltrue.text.terms import content_terms
from stilltrue.travel import advice, countries, format
from stilltrue.travel.messages import trip_message
from stilltrue.travel.plan.traveller import TravellerProfile
from stilltrue.travel.sources.advisories import ALERT_ATTRIBUTE_PREFIX

_MAX_SECTIONS = 3


def itinerary_reply(reader: FactReader, trip: Trip, intro: str, days: list[TripDay] | None = None) -> AnswerDraft:
    preferences = [fact for fact in trip.preferences if fact.attribute not in ("passport", "nationality")]
    listed = "; ".join(f"{escape_citations(f'{fact.attribute}: {fact.value}')} [[{fact.id}]]" for fact in preferences)
    parts = [escape_citations(f"{intro} This is {trip.id}, “{trip.name}”.".strip())]
    if listed and not days:
        parts.append(f"It goes by what I know of you. {listed[:1].upper()}{listed[1:]}.")
    for day in days or trip.days:
        lines = [(stop.start, _format_stop(stop, {fact.id for fact in preferences})) for stop in day.stops]
        lines += [(e.start, escape_citations(f"- {e.start} {e.title}, from your calendar")) for e in day.events]
        parts += [escape_citations(format.day_heading(day)), "\n".join(line for _, line in sorted(lines))]
    draft = _draft_with_sources(reader, join_paragraphs(*parts, *map(escape_citations, trip.warnings)), trip.notes)
    # Warnings repeat allergies and alerts, and the days list events. Link them all, so that `forget` finds the reply.
    draft.facts += [*trip.preferences, *format.alerts_and_entry_rules(trip.advice)]
    draft.read = [trip.id, *(event.chunk for day in days or trip.days for event in day.events)]
    return draft


def edit_summary_reply(reader: FactReader, before: Trip, after: Trip) -> AnswerDraft:
    old_stops, new_stops = ({stop.place: stop for day in trip.days for stop in day.stops} for trip in (before, after))
    days = [day for day in after.days if day not in before.days]
    dropped = [stop for place, stop in old_stops.items() if place not in new_stops]
    gone = ", ".join(escape_citations(stop.name) + _format_citations(stop.facts[:1]) for stop in dropped)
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


def advice_reply(reader: FactReader, periods: list[ValuePeriod], question: str, is_entry: bool) -> AnswerDraft | None:
    """Quote the alerts, and the sections whose heading matches the question or else the first. Skip withdrawn ones."""
    current = [fact for fact in periods if reader.is_valid(fact) and (fact.kind == "visa") == is_entry]
    sections, terms = reader.build_facts(current), content_terms(question) - content_terms("travel")
    headed = [(fact, fact.attribute or "") for fact in sections]
    matching = [fact for fact, heading in headed if terms & content_terms(heading.partition(":")[2])]
    alerts = [fact for fact, heading in headed if heading.startswith(ALERT_ATTRIBUTE_PREFIX) or ":" not in heading]
    by_id = {fact.id: fact for fact in (*alerts, *(matching or sections[: 1 + len(alerts)]))}
    if not (chosen := list(by_id.values())[:_MAX_SECTIONS]):
        return None
    lines = [answer_text.format_fact(_quoted(reader, fact)) for fact in chosen]
    if rest := [fact.id for fact in sections if fact not in chosen]:
        lines.append(f"The trip lists {format_count(len(rest), 'more section')}.")
    draft = _draft_with_sources(reader, join_paragraphs(*lines), [])
    return replace(draft, found=follow_up_results([fact.id for fact in chosen], rest))


def no_entry_rule_reply(
    reader: FactReader, traveller: TravellerProfile, codes: list[str], planned: set[str]
) -> AnswerDraft | None:
    """Say that no rule is stored for the traveller's passport, if a country is `planned` or has rules for others."""
    codes = [code for code in codes if code in planned or advice.has_entry_rule_for_any_passport(reader, code)]
    cited = [
        escape_citations(fact.value) + _format_citations([Id("fact", fact.number)]) for fact in traveller.passports
    ]
    names = " or ".join(filter(None, map(countries.country_name, codes)))
    is_british = any(passports.normalize_nationality(fact.value) == "British" for fact in traveller.passports)
    problem = f"I have no entry rule of {names} for your passport: {' or '.join(cited)}."
    text = trip_message("entry_rule_not_fetched" if is_british else "entry_rule_not_watched", problem=problem)
    return replace(_draft_with_sources(reader, text, []), is_answer=False) if codes else None


def _format_notice(notice: TripNotice) -> str:
    old, new, lines = notice.old, notice.new, [escape_citations(notice.text)]
    if old and notice.before:
        lines.append(f"- No longer true: “{escape_citations(notice.before)}”{_format_citations([old.id])}")
    if new and notice.after:
        link = f", {new.url}" if new.url and not notice.place else ""
        line = escape_citations(f"- Now: “{notice.after}” — {format.provenance(new)}{link}")
        lines.append(line + _format_citations([new.id]))
    return "\n".join(lines)


def _format_stop(stop: TripStop, preferences: set[str]) -> str:
    """Give the stop's cautions, and only those reasons that cite the traveller's `preferences`."""
    reasons = [*(reason for reason in stop.reasons if preferences.intersection(reason.facts)), *stop.cautions]
    why = " ".join(escape_citations(reason.text) + _format_citations(reason.facts[:2]) for reason in reasons)
    flag = escape_citations(f" {format.stop_warning(stop)}") if stop.flag else ""
    named = escape_citations(f"{format.stop_title(stop)}, {stop.category}")
    return f"- {stop.start} {named}{_format_citations(stop.facts[:1])}.{flag} {why}".rstrip()


def _format_citations(ids: list[Id]) -> str:
    return "".join(f" [[{id}]]" for id in ids)


def _quoted(reader: FactReader, fact: Fact) -> QuotedFact:
    return QuotedFact.from_fact(reader, fact, format_fact_status(fact, reader.tx.clock.now()))


def _draft_with_sources(reader: FactReader, text: str, notes: list[str]) -> AnswerDraft:
    cited = reader.facts_by_numbers(id.number for id in cited_ids(text) if id.kind == "fact")
    sources = [answer_text.source_from_fact(_quoted(reader, fact)) for fact in cited]
    return AnswerDraft(text, sources, cited, notes=list(notes))
