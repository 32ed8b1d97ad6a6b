"""Selects the facts that an answer quotes, and the status remark that goes with each."""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from stilltrue.answer.extractive.question_kinds import classify_question, is_clearly_about_past
from stilltrue.answer.quotes.verbatim import find_verbatim_quote
from stilltrue.clock import to_micros
from stilltrue.facts import feed_facts, lookup, prefetch, slots, vocabulary
from stilltrue.facts.extract.people import PersonResolver
from stilltrue.facts.fact_text import format_fact_status
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import is_about_user
from stilltrue.ids import Id
from stilltrue.observations import USER, Observation, ValuePeriod, is_from_feeds, subject_display_name
from stilltrue.results.facts import CURRENT_STATUSES, Fact
from stilltrue.results.search import TimeRange
from stilltrue.store import chunks
from stilltrue.store.facts import facts, observations
from stilltrue.text import sentence_types
from stilltrue.text.formatting import format_day
from stilltrue.text.terms import content_terms, split_words, stemmed_words

MAX_FACTS = 12
# The share of a question's words that a fact must have.
MIN_TERM_COVERAGE = 0.6

_PAST_TENSE = frozenset({"did", "was", "were", "had"})
_ABOUT_SELF = re.compile(r"\bwhat (?:do you|have you) (?:know|remember|learn\w+) about me\b|\bwho am I\b", re.I)
_DOUBT_STANDING = "Said later, and may have changed that"
_FILLERS = frozenset(
    stemmed_words(
        "current currently still today tonight right really actually nowadays days anymore longer latest moment need "
        "previous previously former formerly earlier past history originally changed go usually supposed exactly"
    )
)


class QuotedFact(NamedTuple):
    fact: Fact
    standing: str | None
    quote: str
    """The source's own words for the fact."""

    @staticmethod
    def from_fact(fact_reader: FactReader, fact: Fact, standing: str | None) -> "QuotedFact":
        chunk = chunks.fetch(fact_reader.tx, [fact.chunk.number]).get(fact.chunk.number)
        source_text = chunk.text if chunk else fact.text
        return QuotedFact(fact, standing, find_verbatim_quote(fact.text, fact.value, source_text))

    @staticmethod
    def with_status(fact_reader: FactReader, fact: Fact) -> "QuotedFact":
        return QuotedFact.from_fact(fact_reader, fact, format_fact_status(fact, fact_reader.tx.clock.now()))


@dataclass
class SelectedFacts:
    quoted: list[QuotedFact] = field(default_factory=list)
    reminders: list[QuotedFact] = field(default_factory=list)
    """The user's constraints, such as an allergy, that are relevant although the question did not ask for them."""
    left_out: int = 0
    is_exact: bool = True
    """False if the facts were found by meaning alone."""

    @property
    def facts(self) -> list[Fact]:
        return [quoted.fact for quoted in self.quoted]

    @property
    def facts_and_reminders(self) -> list[Fact]:
        return [quoted.fact for quoted in (*self.quoted, *self.reminders)]

    @property
    def has_exact_answer(self) -> bool:
        """Whether the question asks for a slot and a fact in that slot was found."""
        return self.is_exact and any(fact.subject for fact in self.facts)


class FactQuestion:
    def __init__(self, text: str, period: TimeRange | None) -> None:
        bare = text.replace(period.phrase, " ") if period else text
        self.text = text
        kind = classify_question(text)
        self.wants_history = not period and (kind == "history" or is_clearly_about_past(text))
        is_dated = period is not None and "as of" in text.lower()
        # "I had a long day, what should I cook?" is about the present.
        is_past_tense = not _PAST_TENSE.isdisjoint(split_words(bare))
        self.is_past = (self.wants_history or is_dated or is_past_tense) and kind != "advice"
        # Periods are read toward the past, so "is it open on Monday?" must not go back to last Monday.
        self.period = period if self.is_past else None
        bare = re.sub(r"\bused? to\b|\b(?<=my )old\b", " ", bare, flags=re.IGNORECASE)
        self.terms = [term for term in lookup.query_terms(bare) if term not in _FILLERS]
        self.wants_a_value = kind not in ("yesno", "passage", "advice")
        self.is_of_self = sentence_types.mentions_user(bare)
        self.names = sentence_types.capitalised_terms(bare)


class SearchHitFacts(NamedTuple):
    """The facts that the search hits lead to."""

    quoted: list[ValuePeriod]
    """The facts behind the passages that answer."""
    repeated: list[ValuePeriod]
    """Retired facts whose value one of those passages repeats."""
    allowed_numbers: set[int] | None
    """With a filter, the numbers of the facts behind all hits. No other fact may be used."""
    is_listing: bool


def find(
    fact_reader: FactReader,
    question: FactQuestion,
    hit_facts: SearchHitFacts,
    scope: str | None,
    prefetched: dict[Id, Fact],
) -> SelectedFacts:
    matching = _match_any_wording(fact_reader, question, scope)
    allowed = hit_facts.allowed_numbers
    matched = [fact for fact in matching if allowed is None or fact.number in allowed]
    is_exact = bool(matched or hit_facts.repeated) or not question.terms
    if any(fact.slot.subject for fact in matched):
        matched += [fact for fact in hit_facts.quoted if not fact.slot.subject]
    else:
        matched += [fact for fact in hit_facts.quoted if _may_match_subject(fact_reader, question, fact)]
    matched = _apply_visa_and_hours_rules(fact_reader, question, matched)
    if hit_facts.is_listing and hit_facts.quoted:
        chosen = list({fact.number: fact for fact in hit_facts.quoted if fact.start <= fact_reader.at}.values())
        is_exact = True
    elif question.period:
        chosen = _facts_in_period(fact_reader, matched, question.period)
    else:
        chosen = _current_facts(fact_reader, question, matched + hit_facts.repeated)
    quoted = _quote_facts(fact_reader, question, _load_facts(fact_reader, chosen[:MAX_FACTS], prefetched))
    return SelectedFacts(quoted, left_out=max(len(chosen) - MAX_FACTS, 0), is_exact=is_exact)


def _match_any_wording(fact_reader: FactReader, question: FactQuestion, scope: str | None) -> list[ValuePeriod]:
    """Match the question as it was asked, and with people's names and relations ("my sister") swapped."""
    people, text = PersonResolver(fact_reader.tx, scope or fact_reader.tx.scope), question.text
    swapped = dict.fromkeys([people.replace_relations_with_names(text), people.replace_names_with_relations(text)])
    wordings = [question, *(FactQuestion(other, question.period) for other in swapped if other != text)]
    matching = (fact for wording in wordings for fact in _matching_facts(fact_reader, wording, scope))
    return list({fact.number: fact for fact in matching}.values())


def _quote_facts(fact_reader: FactReader, question: FactQuestion, chosen: list[Fact]) -> list[QuotedFact]:
    """Quote each fact with its standing, followed by any later statements that put it in doubt."""
    now, quoted = fact_reader.tx.clock.now(), []
    for fact in chosen if question.period else sorted(chosen, key=lambda fact: fact.status not in CURRENT_STATUSES):
        standing = format_fact_status(fact, now)
        if question.is_past and fact.valid_until and fact.status not in (*CURRENT_STATUSES, "stale"):
            standing = f"No longer true. It held from {format_day(fact.valid_from)} to {format_day(fact.valid_until)}"
        quoted.append(QuotedFact.from_fact(fact_reader, fact, standing))
        for later in fact_reader.facts_by_ids(note.id for note in fact.doubts if note.id.kind == "fact"):
            standing = ". ".join(filter(None, [_DOUBT_STANDING, format_fact_status(later, now)]))
            quoted.append(QuotedFact.from_fact(fact_reader, later, standing))
    flagged = {entry.fact.id: entry for entry in quoted if entry.standing}
    return list({entry.fact.id: flagged.get(entry.fact.id, entry) for entry in quoted}.values())


def add_constraint_reminders(
    fact_reader: FactReader, findings: SelectedFacts, intents: list[str], scope: str | None, prefetched: dict[Id, Fact]
) -> None:
    quoted_ids = {fact.id for fact in findings.facts}
    constraints = prefetch.user_constraint_facts(fact_reader, intents)
    periods = [fact for fact in constraints if scope in (None, fact.slot.scope)]
    for fact in _load_facts(fact_reader, periods, prefetched):
        if fact.id not in quoted_ids and fact.status in CURRENT_STATUSES and fact.value != "omnivore":
            status = format_fact_status(fact, fact_reader.tx.clock.now())
            standing = f"Keep in mind ({status.lower()})" if status else "Keep in mind"
            findings.reminders.append(QuotedFact.from_fact(fact_reader, fact, standing))


def _matching_facts(fact_reader: FactReader, question: FactQuestion, scope: str | None) -> list[ValuePeriod]:
    if _ABOUT_SELF.search(question.text):
        periods = facts.list_facts(fact_reader.tx, [USER], fact_reader.at, False)
        return [fact for fact in periods if scope in (None, fact.slot.scope)]
    matches = lookup.match_facts(fact_reader, question.terms, 5 * lookup.MAX_FACTS_PER_TERM, question.names)
    matches = [match for match in matches if scope in (None, match.fact.slot.scope)]
    wordings = observations.by_numbers(fact_reader.tx, [match.fact.wording for match in matches])
    fitting = []
    for fact, shared in matches:
        observation = wordings[fact.wording]
        if _is_asked_for(question, fact, observation, shared):
            # "What do I like?" asks for the likes, though a dislike has the cue too.
            words = content_terms(f"{observation.attribute or ''} {observation.value or ''} {observation.sentence}")
            named = len(shared & words) if fact.slot.attribute.startswith(slots.LIKE_DISLIKE_ATTRIBUTE) else -1
            fitting.append((len(shared), named, fact))
    most_shared, most_named = max((entry[:2] for entry in fitting), default=(0, -1))
    return [fact for size, named, fact in fitting if size == most_shared and named in (-1, most_named)]


def _is_asked_for(question: FactQuestion, fact: ValuePeriod, observation: Observation, shared: Set[str]) -> bool:
    """Return whether the question asks for a fact, given the terms that they share."""
    if shared == {"like"} and not fact.slot.attribute.startswith((slots.LIKE_DISLIKE_ATTRIBUTE, "favourite")):
        return False
    subject = content_terms(subject_display_name(observation.subject)) - {USER}
    is_named = bool(subject) and subject <= shared
    is_cued = not shared.isdisjoint(slots.attribute_query_terms(fact.slot, fact.value, observation.attribute))
    coverage = len(shared) / len(question.terms)
    if coverage < (MIN_TERM_COVERAGE if fact.slot.subject else 1) and not (is_named and is_cued):
        return False
    if is_from_feeds(fact.sources) and fact.slot.subject:
        return is_cued
    if fact.slot.subject in slots.FIRST_PERSON_SUBJECTS:
        # "Where do I live?" is not answered by "My sister lives in Rome", nor the other way round.
        return question.names <= shared
    if not subject.isdisjoint(shared):
        return is_named or question.names <= shared
    # In "the entry rule for japan", the word that is left over may be another subject.
    is_whole = len(shared) == len(question.terms) or not observation.subject
    return is_whole and question.names <= shared and fact.kind not in ("personal", "preference")


def _may_match_subject(fact_reader: FactReader, question: FactQuestion, fact: ValuePeriod) -> bool:
    """Reject a similar sentence about somebody else, which is close in meaning but not the answer."""
    if not fact.slot.subject:
        return True
    observation = observations.by_number(fact_reader.tx, fact.wording)
    if is_from_feeds(fact.sources):
        return feed_facts.may_answer_question(fact, observation, question.terms)
    present = set(facts.indexed_words(fact_reader.tx, [fact.number]).get(fact.number, "").split())
    if question.names - present:
        return False
    if fact.slot.subject not in slots.FIRST_PERSON_SUBJECTS and fact.kind not in ("personal", "preference", "note"):
        return not content_terms(observation.subject).isdisjoint(question.terms) or present.issuperset(question.terms)
    people = _relative_terms().intersection(question.terms) - present
    is_other = fact.kind in ("personal", "preference") and fact.slot.subject not in slots.FIRST_PERSON_SUBJECTS
    is_unnamed = content_terms(observation.subject).isdisjoint(question.terms)
    return not people and not (is_other and is_unnamed and (question.is_of_self or is_about_user(fact.slot)))


def _apply_visa_and_hours_rules(
    fact_reader: FactReader, question: FactQuestion, matched: list[ValuePeriod]
) -> list[ValuePeriod]:
    """Drop entry rules for other passports, and add the facts that affect whether a place is open."""
    wordings = [fact.wording for fact in matched if fact.kind == "visa"]
    visas = observations.subject_attribute_values(fact_reader.tx, wordings)
    foreign = {n for n, visa in visas.items() if passports.is_for_other_passport(fact_reader, visa[1], question.text)}
    kept = [fact for fact in matched if fact.wording not in foreign]
    return kept + [other for fact in kept for other in feed_facts.facts_related_to_opening_hours(fact_reader, fact)]


def _relative_terms() -> set[str]:
    return set(stemmed_words(vocabulary.load_toml("vocabulary")["words"]["relatives"] + " wife husband partner"))


def _current_facts(fact_reader: FactReader, question: FactQuestion, matched: list[ValuePeriod]) -> list[ValuePeriod]:
    """Return current facts, plus retired ones if the question names them, asks for history, or has no others."""
    matched = sorted(matched, key=lambda fact: -fact.confirmed)
    current_facts = {other.number: other for fact in matched for other in fact_reader.current_replacements(fact)}
    retired = {fact.number: fact for fact in _slot_history(fact_reader, matched) if fact.has_ended(fact_reader.at)}
    retired |= _explicitly_replaced(fact_reader, current_facts)
    current_values = {(fact.slot, fact.value) for fact in current_facts.values()}
    numbers = [fact.wording for fact in (*current_facts.values(), *retired.values())]
    wordings = observations.by_numbers(fact_reader.tx, numbers)
    current = {term for fact in current_facts.values() for term in content_terms(wordings[fact.wording].value)}
    shown: list[ValuePeriod] = []
    for fact in sorted(retired.values(), key=lambda fact: (-fact.start, -fact.number)):
        value = content_terms(wordings[fact.wording].value)
        is_over = (fact.slot, fact.value) not in current_values
        is_named = bool(value - current) and value <= set(question.terms)
        if question.wants_history or (is_over and (is_named or not (current_facts or shown))):
            shown.append(fact)
    return [*current_facts.values(), *shown]


def _explicitly_replaced(fact_reader: FactReader, numbers: Iterable[int]) -> dict[int, ValuePeriod]:
    """Return the facts that these facts were declared to replace, which may be in other slots."""
    tx, replaced = fact_reader.tx, {}
    for number in numbers:
        for ending in observations.by_target(tx, observations.by_number(tx, number).gid):
            ended = facts.by_number(tx, facts.fact_id_for_observation(tx, ending.gid))
            if ended and not fact_reader.is_valid(ended):
                replaced[ended.number] = ended
    return replaced


def _slot_history(fact_reader: FactReader, matched: list[ValuePeriod]) -> list[ValuePeriod]:
    """Return the facts, with all other values of those whose slot holds one value at a time."""
    groups = ([fact] if fact.many else facts.in_slot(fact_reader.tx, fact.slot) for fact in matched)
    return list({fact.number: fact for group in groups for fact in group}.values())


def _facts_in_period(fact_reader: FactReader, matched: list[ValuePeriod], period: TimeRange) -> list[ValuePeriod]:
    start, end = to_micros(period.start), to_micros(period.end)
    history = _slot_history(fact_reader, matched)
    overlapping = [fact for fact in history if fact.start < end and not fact.has_ended(start)]
    return sorted(overlapping, key=lambda fact: -fact.start)


def _load_facts(fact_reader: FactReader, periods: list[ValuePeriod], prefetched: dict[Id, Fact]) -> list[Fact]:
    missed = fact_reader.build_facts(fact for fact in periods if Id("fact", fact.number) not in prefetched)
    known = prefetched | {fact.id: fact for fact in missed}
    return [known[Id("fact", fact.number)] for fact in periods]
