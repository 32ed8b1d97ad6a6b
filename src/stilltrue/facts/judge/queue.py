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
_DEPTH, _MAX_TERMS = 12, 24
# So many of the latest facts are compared with a statement by meaning.
_MAX_COMPARED = 300
# A statement that comes late is set against so many of those that follow it.
_MAX_LATER_SCANNED = 2000
_NEVER = 2**62


def judge_statements(
    database: Database, get_model: Callable[[], StatementModel], waiting: list[Observation]
) -> tuple[int, LocalModelError | None]:
    """How many it judged, and why any still wait. The model runs outside the write transaction."""
    failure, done = None, 0
    for said in waiting:
        made: list[Observation] = []
        is_whole = True
        with database.read() as tx:
            seen = judgement_queue.last_observation_id(tx)
            for pairs, is_later in _pairs_to_judge(tx, said):
                for pair in pairs:
                    try:
                        ruling = pair.decide(get_model)
                    except LocalModelError as error:
                        failure, ruling, is_whole = error, None, False
                    made += [pair.old.said.make_judgement(*ruling)] if ruling else []
                    if ruling and is_later and ruling.act != "doubt" and ruling.target.trust == "user":
                        break
        with database.write() as tx:
            # Another process has left it to find an earlier statement, which came while the model ran.
            is_whole &= not judgement_queue.has_new_earlier_statement(tx, said, seen)
            judgement_queue.dequeue(tx, [said.number] * is_whole)
            record.record_observations(tx, made)
        done += is_whole
    return done, failure


def load_statement(tx: Transaction, said: Observation) -> StatementToJudge | None:
    """With the other claims of its sentence. There is none if it was undone."""
    on_chunk, text = observations.by_chunk(tx, said.chunk), judgement_queue.chunk_text(tx, said.chunk)
    if said.concerns is None:  # A note of format 1.
        part = SlottedObservation(said._replace(concerns=ANY_ATTRIBUTE), Slot(said.scope, "", ""), "")
        return None if said.gid in voided_ids(on_chunk) else StatementToJudge(said.sentence, [part], may_retire=False)
    undone = voided_ids(on_chunk)
    spans = sentence_spans(text) if any(one.subject and not one.about for one in on_chunk) else window_spans(text)

    @cache
    def passage(sentence: str) -> str:
        own = content_terms(sentence)
        return max(
            (text[start:end] for start, end in spans), key=lambda window: len(own & content_terms(window))
        ).strip()

    parts = [
        SlottedObservation(one, *placing[:2])
        for one in on_chunk
        if one.concerns is not None and one.gid not in undone and (one.time, one.source) == (said.time, said.source)
        if passage(one.sentence) == passage(said.sentence) and (placing := observations.slot_assignment(tx, one.number))
    ]
    # With a fixed clock, one sentence can be said twice at one instant.
    nearest = sorted(parts, key=lambda part: -abs(part.said.seq - said.seq))
    parts = sorted({part.said[3:8]: part for part in nearest}.values(), key=lambda part: part.said.sort_key)
    return StatementToJudge(passage(said.sentence), parts) if said.gid not in undone and parts else None


def _pairs_to_judge(tx: Transaction, said: Observation) -> Iterator[tuple[list[FactStatementPair], bool]]:
    """Those in which it is the later statement, and then those in which the other is."""
    if not judgement_queue.is_pending(tx, said.number) or said.source in FEED_SOURCES:
        return
    people = PersonResolver(tx, said.scope)
    if (
        (said.concerns or not said.subject)
        and (statement := load_statement(tx, said))
        and statement.first_observation.gid == said.gid
    ):
        pairs = [FactStatementPair(old, statement, people) for old in _earlier_candidates(tx, statement, people)]
        yield _most_related_pairs(tx, pairs, MAX_EARLIER_FACTS), False
    if said.act != "state":
        return
    olds = [said]
    if said.subject and (parse_person(said.subject).relation or parse_person(f"{USER}'s {said.attribute}").relation):
        # It names somebody, so what was said under their name and under their relation may be of one person.
        names = people.subject_keys(said.subject if parse_person(said.subject).relation else said.value or "")
        held = [fact for fact in facts.list_facts(tx, sorted(names), _NEVER, False) if fact.slot.scope == said.scope]
        olds += observations.by_numbers(tx, {fact.wording for fact in held} - {said.number}).values()
    for old in olds:
        pairs = _most_related_pairs(tx, list(_pairs_with_later_statements(tx, old, people)), MAX_LATER_STATEMENTS)
        yield sorted(pairs, key=lambda pair: pair.new.first_observation.sort_key), True


def _most_related_pairs(tx: Transaction, pairs: list[FactStatementPair], most: int) -> list[FactStatementPair]:
    close = sorted((pair for pair in pairs if pair.relatedness >= MIN_RELATEDNESS), key=lambda pair: -pair.relatedness)
    return [
        pair
        for pair in close[:most]
        if not judgement_queue.is_pair_judged(tx, pair.old.said, pair.new.first_observation)
    ]


def _earlier_candidates(
    tx: Transaction, statement: StatementToJudge, people: PersonResolver
) -> Iterator[SlottedObservation]:
    """The last word on each fact that held just before the statement, and may have to do with it."""
    first = statement.first_observation
    scope, time = first.scope, first.time
    subjects = {*slots.FIRST_PERSON_SUBJECTS, *(part.slot.subject for part in statement.parts if part.slot.subject)}
    subjects.update(*(people.subject_keys(part.said.subject) for part in statement.parts if part.said.subject))
    held: dict[int, ValuePeriod] = {}
    for subject in sorted(subjects):
        for attribute in sorted(statement.affected_attributes - {ANY_ATTRIBUTE}):
            held |= {
                one.number: one for one in facts.open_for_attribute_at(tx, scope, subject, attribute, time, _DEPTH)
            }
    for part in statement.parts:
        if part.slot.subject:
            held |= {one.number: one for one in facts.open_for_attribute_at(tx, *part.slot, time, _DEPTH)}
    named = (
        statement.terms
        | content_terms(people.replace_relations_with_names(statement.text))
        | content_terms(people.replace_names_with_relations(statement.text))
    )
    for term in sorted(named, key=lambda term: (-len(term), term))[:_MAX_TERMS]:
        held |= facts.by_numbers(tx, facts.search_by_terms(tx, [term], _DEPTH))
    if ANY_ATTRIBUTE in statement.affected_attributes:  # A change that is only implied may share no word with the fact.
        latest = facts.latest_open_at(tx, scope, time, _MAX_COMPARED)
        cosines = similarity.observation_cosines(tx, first.number, [fact.wording for fact in latest])
        nearest = sorted(latest, key=lambda fact: -cosines.get(fact.wording, 0))[
            : MAX_EARLIER_FACTS + len(statement.parts)
        ]
        held = {fact.number: fact for fact in nearest} | held
    for fact in held.values():
        if fact.slot.scope == scope and (fact.end is None or fact.changed > time) and not is_from_feeds(fact.sources):
            before = [one for one in _stating_observations(tx, fact, time) if one.sort_key < first.sort_key]
            yield from (SlottedObservation(one, fact.slot, fact.value) for one in before[-1:])


def _pairs_with_later_statements(
    tx: Transaction, said: Observation, people: PersonResolver
) -> Iterator[FactStatementPair]:
    """The statements that came while it was its fact's last word. One that still waits will find it by itself."""
    placing = observations.slot_assignment(tx, said.number)
    fact = facts.by_number(tx, placing[2]) if placing else None
    if fact is None:
        return
    restated = [one for one in _stating_observations(tx, fact, said.time - 1) if one.sort_key > said.sort_key]
    until = restated[0].time if restated else _NEVER if fact.end is None else fact.changed
    own = content_terms(
        f"{said.subject or ''} {said.attribute or ''} {said.value or ''} "
        f"{people.replace_relations_with_names(said.sentence)}"
    )
    own |= content_terms(people.replace_names_with_relations(said.sentence))
    later = judgement_queue.later_statements(tx, said, until, _MAX_LATER_SCANNED)
    tied = [
        n
        for n, concerns, text in later
        if attribute_group(fact.slot.attribute) in parse_attribute_groups(concerns) or own & content_terms(text)
    ]
    news = [number for number, concerns, _ in later if ANY_ATTRIBUTE in concerns]
    seen = set[int]()
    for number in sorted({*tied[: 4 * MAX_LATER_STATEMENTS], *news[: 2 * MAX_EARLIER_FACTS]}):
        if number not in seen and (statement := load_statement(tx, observations.by_number(tx, number))):
            seen.update(part.said.number for part in statement.parts)
            if statement.first_observation.sort_key > said.sort_key:
                yield FactStatementPair(SlottedObservation(said, fact.slot, fact.value), statement, people)


def _stating_observations(tx: Transaction, fact: ValuePeriod, time: int) -> list[Observation]:
    """The statements whose words it has had, in order. The last alone, unless it was touched since `time`."""
    if fact.changed < time:
        return [observations.by_number(tx, fact.wording)]
    stating = (one for one in observations.by_fact(tx, fact.number) if one.act == "state")
    return sorted((one for one in stating if one.trust == "user" or not fact.own), key=lambda one: one.sort_key)
