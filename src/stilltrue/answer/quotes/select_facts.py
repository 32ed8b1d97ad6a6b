"""Which facts an answer gives, and what it must say with each."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from stilltrue.answer.extractive.question_kinds import is_plainly_of_the_past, kind_of_question
from stilltrue.answer.quotes.verbatim import verbatim
from stilltrue.clock import to_micros
from stilltrue.facts import fetched_facts, lookup, prefetch, slots, vocabulary
from stilltrue.facts.extract.people import People
from stilltrue.facts.fact_text import standing
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import is_about_user
from stilltrue.ids import Id
from stilltrue.observations import USER, ValuePeriod, is_fetched, name_in
from stilltrue.results.facts import HOLDING, Fact
from stilltrue.results.search import Period
from stilltrue.store import chunks
from stilltrue.store.facts import facts, observations
from stilltrue.text import sentence_types
from stilltrue.text.formatting import written_day
from stilltrue.text.terms import telling, terms, words

MOST_FACTS = 12
# The share of a question's words that a fact must have.
LEAST_COVER = 0.6

_PAST_TENSE = frozenset({"did", "was", "were", "had"})
_ABOUT_SELF = re.compile(r"\bwhat (?:do you|have you) (?:know|remember|learn\w+) about me\b|\bwho am I\b", re.I)
_DOUBT = "Said later, and may have changed that"
_FILLERS = frozenset(
    terms(
        "current currently still today tonight right really actually nowadays days anymore longer latest moment need "
        "previous previously former formerly earlier past history originally changed go usually supposed exactly"
    )
)


class Given(NamedTuple):
    fact: Fact
    standing: str | None
    quote: str
    """The source's own words for it."""

    @staticmethod
    def of(fact_reader: FactReader, fact: Fact, standing: str | None) -> "Given":
        said = chunks.fetch(fact_reader.tx, [fact.chunk.number]).values()
        return Given(fact, standing, verbatim(fact.text, fact.value, next((chunk.text for chunk in said), fact.text)))


@dataclass
class Findings:
    given: list[Given] = field(default_factory=list)
    reminders: list[Given] = field(default_factory=list)
    """Constraints that the question did not ask for."""
    left_out: int = 0
    is_exact: bool = True
    """If not, the facts were found by meaning alone."""

    @property
    def settles(self) -> bool:
        """The question asks for a slot, and the slot has answered."""
        return self.is_exact and any(given.fact.subject for given in self.given)


class Question:
    def __init__(self, text: str, period: Period | None) -> None:
        bare = text.replace(period.phrase, " ") if period else text
        self.text = text
        kind = kind_of_question(text)
        self.wants_history = not period and (kind == "history" or is_plainly_of_the_past(text))
        is_dated = period is not None and "as of" in text.lower()
        # "I had a long day, what should I cook?" is about the present.
        self.is_past = (self.wants_history or is_dated or not _PAST_TENSE.isdisjoint(words(bare))) and kind != "advice"
        # Periods are read toward the past, so "is it open on Monday?" must not go back to last Monday.
        self.period = period if self.is_past else None
        bare = re.sub(r"\bused? to\b|\b(?<=my )old\b", " ", bare, flags=re.IGNORECASE)
        self.terms = [term for term in lookup.asked_terms(bare) if term not in _FILLERS]
        self.wants_a_value = kind not in ("yesno", "passage", "advice")
        self.is_of_self = sentence_types.is_of_user(bare)
        self.names = sentence_types.capitalised(bare)


class Leads(NamedTuple):
    """What the search has found."""

    quoted: list[ValuePeriod]
    """The facts behind the passages that answer."""
    overtaken: list[ValuePeriod]
    """Retired facts whose value one of those passages gives."""
    passing: set[int] | None
    """Under a filter, the facts behind all the hits. No other is looked up."""
    is_listing: bool


def find(
    fact_reader: FactReader, question: Question, leads: Leads, scope: str | None, buffer: dict[Id, Fact]
) -> Findings:
    people = People(fact_reader.tx, scope or fact_reader.tx.scope)
    wordings = dict.fromkeys([question.text, people.by_name(question.text), people.by_relation(question.text)])
    others = [Question(text, question.period) for text in list(wordings)[1:]]
    matching = {fact.number: fact for one in (question, *others) for fact in _matching(fact_reader, one, scope)}
    asked = [fact for fact in matching.values() if leads.passing is None or fact.number in leads.passing]
    findings = Findings(is_exact=bool(asked or leads.overtaken) or not question.terms)
    if not any(fact.slot.subject for fact in asked):
        asked += [fact for fact in leads.quoted if _may_be_meant(fact_reader, question, fact)]
    else:
        asked += [fact for fact in leads.quoted if not fact.slot.subject]
    asked = _for_the_traveller(fact_reader, question, asked)
    if leads.is_listing and leads.quoted:
        chosen = list({fact.number: fact for fact in leads.quoted if fact.start <= fact_reader.at}.values())
        findings.is_exact = True
    elif question.period:
        chosen = _in_period(fact_reader, asked, question.period)
    else:
        chosen = _at_present(fact_reader, question, asked + leads.overtaken)
    findings.left_out = max(len(chosen) - MOST_FACTS, 0)
    read = _read(fact_reader, chosen[:MOST_FACTS], buffer)
    now = fact_reader.tx.clock.now()
    for fact in read if question.period else sorted(read, key=lambda fact: fact.status not in HOLDING):
        said = standing(fact, now)
        if question.is_past and fact.valid_until and fact.status not in (*HOLDING, "stale"):
            said = f"No longer true. It held from {written_day(fact.valid_from)} to {written_day(fact.valid_until)}"
        findings.given.append(Given.of(fact_reader, fact, said))
        for later in fact_reader.named(note.id for note in fact.doubts if note.id.kind == "fact"):
            findings.given.append(Given.of(fact_reader, later, ". ".join(filter(None, [_DOUBT, standing(later, now)]))))
    flagged = {given.fact.id: given for given in findings.given if given.standing}
    findings.given = list({g.fact.id: flagged.get(g.fact.id, g) for g in findings.given}.values())
    return findings


def remind(
    fact_reader: FactReader, findings: Findings, intents: list[str], scope: str | None, buffer: dict[Id, Fact]
) -> None:
    given = {given.fact.id for given in findings.given}
    held = [fact for fact in prefetch.constraints(fact_reader, intents) if scope in (None, fact.slot.scope)]
    for fact in _read(fact_reader, held, buffer):
        if fact.id not in given and fact.status in HOLDING and fact.value != "omnivore":
            said = standing(fact, fact_reader.tx.clock.now())
            findings.reminders.append(
                Given.of(fact_reader, fact, f"Keep in mind ({said.lower()})" if said else "Keep in mind")
            )


def _matching(fact_reader: FactReader, question: Question, scope: str | None) -> list[ValuePeriod]:
    if _ABOUT_SELF.search(question.text):
        held = facts.listing(fact_reader.tx, [USER], fact_reader.at, False)
        return [fact for fact in held if scope in (None, fact.slot.scope)]
    matches = lookup.matches(fact_reader, question.terms, 5 * lookup.DEPTH, question.names)
    matches = [match for match in matches if scope in (None, match.fact.slot.scope)]
    wordings = observations.by_numbers(fact_reader.tx, [match.fact.wording for match in matches])
    fitting = []
    for fact, shared in matches:
        said = wordings[fact.wording]
        subject = telling(name_in(said.subject)) - {USER}
        is_named = bool(subject) and subject <= shared
        is_cued = not shared.isdisjoint(slots.cues(fact.slot, fact.value, said.attribute))
        if is_fetched(fact.sources) and fact.slot.subject:
            is_meant = is_cued
        elif fact.slot.subject in slots.OWN:
            # "Where do I live?" is not answered by "My sister lives in Rome", nor the other way round.
            is_meant = question.names <= shared
        else:
            is_personal = fact.kind in ("personal", "preference")
            is_meant = is_named or (question.names <= shared and not (is_personal and subject.isdisjoint(shared)))
            # In "the entry rule for japan", the word that is left over may be another subject.
            is_meant = is_meant and (
                not subject.isdisjoint(shared) or len(shared) == len(question.terms) or not said.subject
            )
        cover = len(shared) / len(question.terms)
        is_meant = is_meant and (shared != {"like"} or fact.slot.attribute.startswith((slots.TASTE, "favourite")))
        if is_meant and (cover >= (LEAST_COVER if fact.slot.subject else 1) or (is_named and is_cued)):
            # "What do I like?" asks for the likes, though a dislike has the cue too.
            named = len(shared & telling(f"{said.attribute or ''} {said.value or ''} {said.sentence}"))
            fitting.append(((cover, named if fact.slot.attribute.startswith(slots.TASTE) else -1), fact))
    best = max((cover for (cover, _), _ in fitting), default=0)
    most_named = max((named for (cover, named), _ in fitting if cover == best), default=-1)
    return [fact for (cover, named), fact in fitting if cover == best and named in (-1, most_named)]


def _may_be_meant(fact_reader: FactReader, question: Question, fact: ValuePeriod) -> bool:
    """A sentence of the same shape about somebody else is close in meaning, and no answer."""
    if not fact.slot.subject:
        return True
    said = observations.by_number(fact_reader.tx, fact.wording)
    if is_fetched(fact.sources):
        return fetched_facts.may_be_meant(fact, said, question.terms)
    present = set(facts.words_of(fact_reader.tx, [fact.number]).get(fact.number, "").split())
    if question.names - present:
        return False
    if fact.slot.subject not in slots.OWN and fact.kind not in ("personal", "preference", "note"):
        return not telling(said.subject).isdisjoint(question.terms) or present.issuperset(question.terms)
    people = _people().intersection(question.terms) - present
    is_other = fact.kind in ("personal", "preference") and fact.slot.subject not in slots.OWN
    is_unnamed = telling(said.subject).isdisjoint(question.terms) and (question.is_of_self or is_about_user(fact.slot))
    return not people and not (is_other and is_unnamed)


def _for_the_traveller(fact_reader: FactReader, question: Question, asked: list[ValuePeriod]) -> list[ValuePeriod]:
    """Without other passports' rules, and with whatever else is known of whether a place is open."""
    said = observations.wordings(fact_reader.tx, [fact.wording for fact in asked if fact.kind == "visa"])
    kept = [
        f
        for f in asked
        if f.wording not in said or not passports.is_anothers(fact_reader, said[f.wording][1], question.text)
    ]
    return [*kept, *(other for fact in kept for other in fetched_facts.beside_hours(fact_reader, fact))]


def _people() -> set[str]:
    return set(terms(vocabulary.data("vocabulary")["words"]["relatives"] + " wife husband partner"))


def _at_present(fact_reader: FactReader, question: Question, asked: list[ValuePeriod]) -> list[ValuePeriod]:
    """What holds. A retired fact is given too if the question names it, asks for history, or has nothing else."""
    holding: dict[int, ValuePeriod] = {}
    retired: dict[int, ValuePeriod] = {}
    for fact in sorted(asked, key=lambda fact: -fact.confirmed):
        in_place = fact_reader.in_place_of(fact)
        holding |= {other.number: other for other in in_place}
        for other in [fact] if fact.many else facts.in_slot(fact_reader.tx, fact.slot):
            if other.has_ended(fact_reader.at):
                retired[other.number] = other
    for fact in holding.values():  # What it was named to replace may be in another slot.
        for ending in observations.aimed_at(fact_reader.tx, observations.by_number(fact_reader.tx, fact.number).gid):
            ended = facts.by_number(fact_reader.tx, facts.stated_by(fact_reader.tx, ending.gid))
            if ended and not fact_reader.is_open(ended):
                retired[ended.number] = ended
    held_now = {(fact.slot, fact.value) for fact in holding.values()}
    said = observations.by_numbers(fact_reader.tx, [fact.wording for fact in (*holding.values(), *retired.values())])
    current = {term for fact in holding.values() for term in telling(said[fact.wording].value)}
    shown: list[ValuePeriod] = []
    for fact in sorted(retired.values(), key=lambda fact: (-fact.start, -fact.number)):
        value = telling(said[fact.wording].value)
        is_over = (fact.slot, fact.value) not in held_now
        is_named = bool(value - current) and value <= set(question.terms)
        if question.wants_history or (is_over and (is_named or not (holding or shown))):
            shown.append(fact)
    return [*holding.values(), *shown]


def _in_period(fact_reader: FactReader, asked: list[ValuePeriod], period: Period) -> list[ValuePeriod]:
    start, end = to_micros(period.start), to_micros(period.end)
    every = {
        other.number: other
        for fact in asked
        for other in ([fact] if fact.many else facts.in_slot(fact_reader.tx, fact.slot))
    }
    held = [fact for fact in every.values() if fact.start < end and not fact.has_ended(start)]
    return sorted(held, key=lambda fact: -fact.start)


def _read(fact_reader: FactReader, held: list[ValuePeriod], buffer: dict[Id, Fact]) -> list[Fact]:
    missed = fact_reader.read(fact for fact in held if Id("fact", fact.number) not in buffer)
    known = buffer | {fact.id: fact for fact in missed}
    return [known[Id("fact", fact.number)] for fact in held]
