"""Judge each new statement against the earlier facts that it may end, and against the later statements that may end it.

Each pair is judged alone, and a judgement's id comes from its two statements. So any order of arrival, on any device,
gives the same observations.
"""

from collections.abc import Callable, Iterator
from functools import cache

from stilltrue.errors import LocalModelError
from stilltrue.facts import record, slots
from stilltrue.facts.extract.people import PersonResolver, parse_person
from stilltrue.facts.judge import similarity
from stilltrue.facts.judge.rules import (
    FactStatementPair,
    SlottedObservation,
    StatementToJudge,
    attribute_group,
    parse_attribute_groups,
)
from stilltrue.facts.resolution import voided_ids
from stilltrue.models.statements.model import StatementModel
from stilltrue.observations import ANY_ATTRIBUTE, FEED_SOURCES, USER, Observation, Slot, ValuePeriod, is_from_feeds
from stilltrue.store.database import Database, Transaction
from stilltrue.store.facts import facts, judgement_queue, observations
from stilltrue.text.sentence_windows import window_spans
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms

# The most pairs that one statement has the model read, as the later and as the earlier. The closest come first.
MAX_EARLIER_FACTS, MAX_LATER_STATEMENTS = 6, 24
MIN_RELATEDNESS = 1
# A word or an attribute is followed to this many facts, newest first.
_MAX_FACTS_PER_LOOKUP, _MAX_TERMS = 12, 24
# So many of the latest facts are compared with a statement by meaning.
_MAX_COMPARED = 300
# A statement that comes late is set against so many of those that follow it.
_MAX_LATER_SCANNED = 2000
_NEVER = 2**62


def judge_statements(
    database: Database, get_model: Callable[[], StatementModel], pending: list[Observation]
) -> tuple[int, LocalModelError | None]:
    """How many it judged, and why any still wait. The model runs outside the write transaction."""
    failure, done = None, 0
    for observation in pending:
        judgements: list[Observation] = []
        is_complete = True
        with database.read() as tx:
            last_seen = judgement_queue.last_observation_id(tx)
            for pairs, is_against_later in _pairs_to_judge(tx, observation):
                for pair in pairs:
                    try:
                        decision = pair.decide(get_model)
                    except LocalModelError as error:
                        failure, decision, is_complete = error, None, False
                    judgements += [pair.old.observation.make_judgement(*decision)] if decision else []
                    if decision and is_against_later and decision.act != "doubt" and decision.target.trust == "user":
                        break
        with database.write() as tx:
            # Another process has left it to find an earlier statement, which came while the model ran.
            is_complete &= not judgement_queue.has_new_earlier_statement(tx, observation, last_seen)
            judgement_queue.dequeue(tx, [observation.number] * is_complete)
            record.record_observations(tx, judgements)
        done += is_complete
    return done, failure


def load_statement(tx: Transaction, observation: Observation) -> StatementToJudge | None:
    """With the other claims of its sentence. There is none if it was undone."""
    on_chunk, text = observations.by_chunk(tx, observation.chunk), judgement_queue.chunk_text(tx, observation.chunk)
    if observation.concerns is None:  # A note of format 1.
        part = SlottedObservation(observation._replace(concerns=ANY_ATTRIBUTE), Slot(observation.scope, "", ""), "")
        return (
            None
            if observation.gid in voided_ids(on_chunk)
            else StatementToJudge(observation.sentence, [part], may_retire=False)
        )
    undone = voided_ids(on_chunk)
    spans = sentence_spans(text) if any(other.subject and not other.about for other in on_chunk) else window_spans(text)

    @cache
    def passage(sentence: str) -> str:
        terms = content_terms(sentence)
        return max(
            (text[start:end] for start, end in spans), key=lambda window: len(terms & content_terms(window))
        ).strip()

    parts = [
        SlottedObservation(other, *assignment[:2])
        for other in on_chunk
        if other.concerns is not None
        and other.gid not in undone
        and (other.time, other.source) == (observation.time, observation.source)
        if passage(other.sentence) == passage(observation.sentence)
        and (assignment := observations.slot_assignment(tx, other.number))
    ]
    # With a fixed clock, one sentence can be said twice at one instant.
    nearest = sorted(parts, key=lambda part: -abs(part.observation.seq - observation.seq))
    parts = sorted(
        {part.observation[3:8]: part for part in nearest}.values(), key=lambda part: part.observation.sort_key
    )
    return StatementToJudge(passage(observation.sentence), parts) if observation.gid not in undone and parts else None


def _pairs_to_judge(tx: Transaction, observation: Observation) -> Iterator[tuple[list[FactStatementPair], bool]]:
    """Those in which it is the later statement, and then those in which the other is."""
    if not judgement_queue.is_pending(tx, observation.number) or observation.source in FEED_SOURCES:
        return
    people = PersonResolver(tx, observation.scope)
    if (
        (observation.concerns or not observation.subject)
        and (statement := load_statement(tx, observation))
        and statement.first_observation.gid == observation.gid
    ):
        pairs = [FactStatementPair(old, statement, people) for old in _earlier_candidates(tx, statement, people)]
        yield _most_related_pairs(tx, pairs, MAX_EARLIER_FACTS), False
    if observation.act != "state":
        return
    earlier = [observation]
    if observation.subject and (
        parse_person(observation.subject).relation or parse_person(f"{USER}'s {observation.attribute}").relation
    ):
        # It names somebody, so what was said under their name and under their relation may be of one person.
        names = people.subject_keys(
            observation.subject if parse_person(observation.subject).relation else observation.value or ""
        )
        periods = [
            fact for fact in facts.list_facts(tx, sorted(names), _NEVER, False) if fact.slot.scope == observation.scope
        ]
        earlier += observations.by_numbers(tx, {fact.wording for fact in periods} - {observation.number}).values()
    for old in earlier:
        pairs = _most_related_pairs(tx, list(_pairs_with_later_statements(tx, old, people)), MAX_LATER_STATEMENTS)
        yield sorted(pairs, key=lambda pair: pair.new.first_observation.sort_key), True


def _most_related_pairs(tx: Transaction, pairs: list[FactStatementPair], limit: int) -> list[FactStatementPair]:
    related = sorted(
        (pair for pair in pairs if pair.relatedness >= MIN_RELATEDNESS), key=lambda pair: -pair.relatedness
    )
    return [
        pair
        for pair in related[:limit]
        if not judgement_queue.is_pair_judged(tx, pair.old.observation, pair.new.first_observation)
    ]


def _earlier_candidates(
    tx: Transaction, statement: StatementToJudge, people: PersonResolver
) -> Iterator[SlottedObservation]:
    """The last word on each fact that held just before the statement, and may have to do with it."""
    first = statement.first_observation
    scope, time = first.scope, first.time
    subjects = {*slots.FIRST_PERSON_SUBJECTS, *(part.slot.subject for part in statement.parts if part.slot.subject)}
    subjects.update(
        *(people.subject_keys(part.observation.subject) for part in statement.parts if part.observation.subject)
    )
    periods: dict[int, ValuePeriod] = {}
    for subject in sorted(subjects):
        for attribute in sorted(statement.affected_attributes - {ANY_ATTRIBUTE}):
            periods |= {
                other.number: other
                for other in facts.open_for_attribute_at(tx, scope, subject, attribute, time, _MAX_FACTS_PER_LOOKUP)
            }
    for part in statement.parts:
        if part.slot.subject:
            periods |= {
                other.number: other
                for other in facts.open_for_attribute_at(tx, *part.slot, time, _MAX_FACTS_PER_LOOKUP)
            }
    named = (
        statement.terms
        | content_terms(people.replace_relations_with_names(statement.text))
        | content_terms(people.replace_names_with_relations(statement.text))
    )
    for term in sorted(named, key=lambda term: (-len(term), term))[:_MAX_TERMS]:
        periods |= facts.by_numbers(tx, facts.search_by_terms(tx, [term], _MAX_FACTS_PER_LOOKUP))
    if ANY_ATTRIBUTE in statement.affected_attributes:  # A change that is only implied may share no word with the fact.
        latest = facts.latest_open_at(tx, scope, time, _MAX_COMPARED)
        cosines = similarity.observation_cosines(tx, first.number, [fact.wording for fact in latest])
        nearest = sorted(latest, key=lambda fact: -cosines.get(fact.wording, 0))[
            : MAX_EARLIER_FACTS + len(statement.parts)
        ]
        periods = {fact.number: fact for fact in nearest} | periods
    for fact in periods.values():
        if fact.slot.scope == scope and (fact.end is None or fact.changed > time) and not is_from_feeds(fact.sources):
            before = [other for other in _stating_observations(tx, fact, time) if other.sort_key < first.sort_key]
            yield from (SlottedObservation(other, fact.slot, fact.value) for other in before[-1:])


def _pairs_with_later_statements(
    tx: Transaction, observation: Observation, people: PersonResolver
) -> Iterator[FactStatementPair]:
    """The statements that came while it was its fact's last word. One that still waits will find it by itself."""
    assignment = observations.slot_assignment(tx, observation.number)
    fact = facts.by_number(tx, assignment[2]) if assignment else None
    if fact is None:
        return
    restated = [
        other
        for other in _stating_observations(tx, fact, observation.time - 1)
        if other.sort_key > observation.sort_key
    ]
    until = restated[0].time if restated else _NEVER if fact.end is None else fact.changed
    terms = content_terms(
        f"{observation.subject or ''} {observation.attribute or ''} {observation.value or ''} "
        f"{people.replace_relations_with_names(observation.sentence)}"
    )
    terms |= content_terms(people.replace_names_with_relations(observation.sentence))
    later = judgement_queue.later_statements(tx, observation, until, _MAX_LATER_SCANNED)
    related = [
        n
        for n, concerns, text in later
        if attribute_group(fact.slot.attribute) in parse_attribute_groups(concerns) or terms & content_terms(text)
    ]
    change_reports = [number for number, concerns, _ in later if ANY_ATTRIBUTE in concerns]
    seen = set[int]()
    for number in sorted({*related[: 4 * MAX_LATER_STATEMENTS], *change_reports[: 2 * MAX_EARLIER_FACTS]}):
        if number not in seen and (statement := load_statement(tx, observations.by_number(tx, number))):
            seen.update(part.observation.number for part in statement.parts)
            if statement.first_observation.sort_key > observation.sort_key:
                yield FactStatementPair(SlottedObservation(observation, fact.slot, fact.value), statement, people)


def _stating_observations(tx: Transaction, fact: ValuePeriod, time: int) -> list[Observation]:
    """The statements whose words it has had, in order. The last alone, unless it was touched since `time`."""
    if fact.changed < time:
        return [observations.by_number(tx, fact.wording)]
    stating = (other for other in observations.by_fact(tx, fact.number) if other.act == "state")
    return sorted(
        (other for other in stating if other.trust == "user" or not fact.own), key=lambda other: other.sort_key
    )
