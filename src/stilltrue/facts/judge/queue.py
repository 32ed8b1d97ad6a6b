"""Judge each new statement against the earlier facts that it may end, and against the later statements that may end it.

Each pair is judged alone, and a judgement's id comes from its two statements. So any order of arrival, on any device,
gives the same observations.
"""

from collections.abc import Callable, Iterator
from functools import cache

from stilltrue.errors import LocalModelError
from stilltrue.facts import record, slots
from stilltrue.facts.decisions.judge import PROJECT_CONCERN, judge_decision
from stilltrue.facts.decisions.sentence_scores import SentenceScorer
from stilltrue.facts.extract.people import PersonResolver, parse_person
from stilltrue.facts.judge import rules, similarity
from stilltrue.facts.judge.rules import FactStatementPair, SlottedObservation, StatementToJudge
from stilltrue.facts.resolution import voided_ids
from stilltrue.models.statements.model import StatementModel
from stilltrue.observations import ANY_ATTRIBUTE, FEED_SOURCES, USER, Observation, Slot, ValuePeriod, is_from_feeds
from stilltrue.store.database import Database, Transaction
from stilltrue.store.facts import facts, judgement_queue, observations
from stilltrue.text.sentence_windows import window_spans
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms

# How many pairs the model reads for one statement, in each direction. The most related pairs come first.
MAX_EARLIER_FACTS, MAX_LATER_STATEMENTS = 6, 24
MIN_RELATEDNESS = 1
# Each look-up by term or attribute returns at most this many facts, newest first.
_MAX_FACTS_PER_LOOKUP, _MAX_TERMS = 12, 24
# This many of the latest facts are compared with a statement by embedding.
_MAX_COMPARED = 300
# A statement that arrives late is checked against this many of the statements dated after it.
_MAX_LATER_SCANNED = 2000
_NEVER = 2**62


def judge_statements(
    database: Database,
    get_model: Callable[[], StatementModel],
    get_scorer: Callable[[], SentenceScorer],
    pending: list[Observation],
) -> tuple[int, LocalModelError | None]:
    """Return the number judged, and the error that left any pending. The model runs outside the write transaction."""
    failure, done = None, 0
    for observation in pending:
        with database.read() as tx:
            last_seen = judgement_queue.last_observation_id(tx)
            if observation.concerns == PROJECT_CONCERN:
                judgements, error = _judge_decision(tx, get_scorer, observation)
            else:
                judgements, error = _judge_statement(tx, get_model, observation)
        failure, is_complete = error or failure, error is None
        with database.write() as tx:
            # Stay pending if another process stored an earlier statement while the model ran: that pair is ours to
            # judge.
            is_complete &= not judgement_queue.has_new_earlier_statement(tx, observation, last_seen)
            judgement_queue.dequeue(tx, [observation.number] if is_complete else [])
            record.record_observations(tx, judgements)
        done += is_complete
    return done, failure


def _judge_statement(
    tx: Transaction, get_model: Callable[[], StatementModel], observation: Observation
) -> tuple[list[Observation], LocalModelError | None]:
    judgements, failure = [], None
    for pairs, is_against_later in _pairs_to_judge(tx, observation):
        for pair in pairs:
            try:
                decision = pair.decide(get_model)
            except LocalModelError as error:
                failure, decision = error, None
            if decision:
                judgements.append(pair.old.observation.make_judgement(*decision))
                if is_against_later and decision.act != "doubt" and decision.target.trust == "user":
                    break
    return judgements, failure


def _judge_decision(
    tx: Transaction, get_scorer: Callable[[], SentenceScorer], observation: Observation
) -> tuple[list[Observation], LocalModelError | None]:
    try:
        is_due = judgement_queue.is_pending(tx, observation.number) and load_statement(tx, observation)
        return judge_decision(tx, get_scorer(), observation) if is_due else [], None
    except LocalModelError as error:
        return [], error


def load_statement(tx: Transaction, observation: Observation) -> StatementToJudge | None:
    """Load the observation together with the other claims of its sentence. Return `None` if it was undone."""
    on_chunk, text = observations.by_chunk(tx, observation.chunk), judgement_queue.chunk_text(tx, observation.chunk)
    undone = voided_ids(on_chunk)
    if observation.concerns is None:  # A note stored in format 1.
        part = SlottedObservation(observation._replace(concerns=ANY_ATTRIBUTE), Slot(observation.scope, "", ""), "")
        return None if observation.gid in undone else StatementToJudge(observation.sentence, [part], may_retire=False)
    spans = sentence_spans(text) if any(other.subject and not other.about for other in on_chunk) else window_spans(text)

    windows = [text[start:end] for start, end in spans]

    @cache
    def passage(sentence: str) -> str:
        terms = content_terms(sentence)
        return max(windows, key=lambda window: len(terms & content_terms(window))).strip()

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
    distinct = {part.observation[3:8]: part for part in nearest}  # By act, subject, attribute, value and sentence.
    parts = sorted(distinct.values(), key=lambda part: part.observation.sort_key)
    return StatementToJudge(passage(observation.sentence), parts) if observation.gid not in undone and parts else None


def _pairs_to_judge(tx: Transaction, new: Observation) -> Iterator[tuple[list[FactStatementPair], bool]]:
    """Yield the pairs of `new` with earlier facts, flagged `False`, and then with later statements, flagged `True`."""
    if not judgement_queue.is_pending(tx, new.number) or new.source in FEED_SOURCES:
        return
    people = PersonResolver(tx, new.scope)
    statement = load_statement(tx, new) if new.concerns or not new.subject else None
    if statement and statement.first_observation.gid == new.gid:
        pairs = [FactStatementPair(old, statement, people) for old in _earlier_candidates(tx, statement, people)]
        yield _most_related_pairs(tx, pairs, MAX_EARLIER_FACTS), False
    if new.act != "state":
        return
    earlier = [new]
    if new.subject and (parse_person(new.subject).relation or parse_person(f"{USER}'s {new.attribute}").relation):
        # This links a name to a relation, so facts stored under either may now be about the same person.
        names = people.subject_keys(new.subject if parse_person(new.subject).relation else new.value or "")
        periods = [fact for fact in facts.list_facts(tx, sorted(names), _NEVER, False) if fact.slot.scope == new.scope]
        earlier += observations.by_numbers(tx, {fact.wording for fact in periods} - {new.number}).values()
    for old in earlier:
        pairs = _most_related_pairs(tx, list(_pairs_with_later_statements(tx, old, people)), MAX_LATER_STATEMENTS)
        yield sorted(pairs, key=lambda pair: pair.new.first_observation.sort_key), True


def _most_related_pairs(tx: Transaction, pairs: list[FactStatementPair], limit: int) -> list[FactStatementPair]:
    related = [pair for pair in pairs if pair.relatedness >= MIN_RELATEDNESS]
    related.sort(key=lambda pair: -pair.relatedness)
    is_judged = judgement_queue.is_pair_judged
    return [pair for pair in related[:limit] if not is_judged(tx, pair.old.observation, pair.new.first_observation)]


def _earlier_candidates(
    tx: Transaction, statement: StatementToJudge, people: PersonResolver
) -> Iterator[SlottedObservation]:
    """Yield the latest wording of each possibly related fact that held just before the statement."""
    first = statement.first_observation
    scope, time = first.scope, first.time
    periods = {fact.number: fact for fact in _facts_in_affected_slots(tx, statement, people)}
    terms = statement.terms | content_terms(people.replace_relations_with_names(statement.text))
    terms |= content_terms(people.replace_names_with_relations(statement.text))
    for term in sorted(terms, key=lambda term: (-len(term), term))[:_MAX_TERMS]:
        periods |= facts.by_numbers(tx, facts.search_by_terms(tx, [term], _MAX_FACTS_PER_LOOKUP))
    if statement.reports_change:  # A change that is only implied may share no word with the fact.
        latest = facts.latest_open_at(tx, scope, time, _MAX_COMPARED)
        cosines = similarity.observation_cosines(tx, first.number, [fact.wording for fact in latest])
        nearest = sorted(latest, key=lambda fact: -cosines.get(fact.wording, 0))
        periods = {fact.number: fact for fact in nearest[: MAX_EARLIER_FACTS + len(statement.parts)]} | periods
    for fact in periods.values():
        if fact.slot.scope == scope and (fact.end is None or fact.changed > time) and not is_from_feeds(fact.sources):
            before = [other for other in _stating_observations(tx, fact, time) if other.sort_key < first.sort_key]
            if before:
                yield SlottedObservation(before[-1], fact.slot, fact.value)


def _facts_in_affected_slots(
    tx: Transaction, statement: StatementToJudge, people: PersonResolver
) -> Iterator[ValuePeriod]:
    scope, time = statement.first_observation.scope, statement.first_observation.time
    claim_slots = [part.slot for part in statement.parts if part.slot.subject]
    names = filter(None, (part.observation.subject for part in statement.parts))
    subjects = {*slots.FIRST_PERSON_SUBJECTS, *(slot.subject for slot in claim_slots)}
    subjects.update(*map(people.subject_keys, names))
    attributes = sorted(statement.affected_attributes - {ANY_ATTRIBUTE})
    affected = [Slot(scope, subject, attribute) for subject in sorted(subjects) for attribute in attributes]
    for slot in affected + claim_slots:
        yield from facts.open_for_attribute_at(tx, *slot, time, _MAX_FACTS_PER_LOOKUP)


def _pairs_with_later_statements(
    tx: Transaction, old: Observation, people: PersonResolver
) -> Iterator[FactStatementPair]:
    """Pair `old` with statements made while it was its fact's wording. A pending statement finds `old` by itself."""
    assignment = observations.slot_assignment(tx, old.number)
    fact = facts.by_number(tx, assignment[2]) if assignment else None
    if fact is None:
        return
    restated = [other for other in _stating_observations(tx, fact, old.time - 1) if other.sort_key > old.sort_key]
    until = restated[0].time if restated else _NEVER if fact.end is None else fact.changed
    sentence = people.replace_relations_with_names(old.sentence)
    terms = content_terms(f"{old.subject or ''} {old.attribute or ''} {old.value or ''} {sentence}")
    terms |= content_terms(people.replace_names_with_relations(old.sentence))
    later = judgement_queue.later_statements(tx, old, until, _MAX_LATER_SCANNED)
    group = rules.attribute_group(fact.slot.attribute)
    related = [
        number
        for number, concerns, text in later
        if group in rules.parse_attribute_groups(concerns) or terms & content_terms(text)
    ]
    change_reports = [number for number, concerns, _ in later if ANY_ATTRIBUTE in concerns]
    seen = set[int]()
    for number in sorted({*related[: 4 * MAX_LATER_STATEMENTS], *change_reports[: 2 * MAX_EARLIER_FACTS]}):
        if number not in seen and (statement := load_statement(tx, observations.by_number(tx, number))):
            seen.update(part.observation.number for part in statement.parts)
            if statement.first_observation.sort_key > old.sort_key:
                yield FactStatementPair(SlottedObservation(old, fact.slot, fact.value), statement, people)


def _stating_observations(tx: Transaction, fact: ValuePeriod, time: int) -> list[Observation]:
    """Return the fact's wordings in order, or only the latest if the fact has not changed since `time`."""
    if fact.changed < time:
        return [observations.by_number(tx, fact.wording)]
    stating = (other for other in observations.by_fact(tx, fact.number) if other.act == "state")
    wordings = (other for other in stating if other.trust == "user" or not fact.own)
    return sorted(wordings, key=lambda other: other.sort_key)
