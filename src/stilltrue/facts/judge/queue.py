"""Judge each new statement against the earlier facts that it may end, and against the later statements that may end it.

Each pair is judged alone, and a judgement's id comes from its two statements. So any order of arrival, on any device,
gives the same observations.
"""

from collections.abc import Callable, Iterator
from functools import cache

from stilltrue.errors import ReaderError
from stilltrue.facts import record, slots
from stilltrue.facts.extract.people import People, person_in
from stilltrue.facts.judge import similarity
from stilltrue.facts.judge.rules import Located, Pair, Statement, families, family
from stilltrue.facts.resolution import voided
from stilltrue.models.statements.model import StatementModel
from stilltrue.observations import ANYTHING, FEEDS, USER, Observation, Slot, ValuePeriod, is_fetched
from stilltrue.store.database import Database, Transaction
from stilltrue.store.facts import facts, judgements, observations
from stilltrue.text.sentence_windows import windows
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import telling

# The most pairs that one statement has the model read, as the later and as the earlier. The closest come first.
MOST_EARLIER, MOST_LATER = 6, 24
LEAST_CLOSENESS = 1
# A word or an attribute is followed to this many facts, newest first.
_DEPTH, _MOST_TERMS = 12, 24
# So many of the latest facts are compared with a statement by meaning.
_COMPARED = 300
# A statement that comes late is set against so many of those that follow it.
_MOST_LOOKED_AT = 2000
_NEVER = 2**62


def judge(
    database: Database, get_model: Callable[[], StatementModel], waiting: list[Observation]
) -> tuple[int, ReaderError | None]:
    """How many it judged, and why any still wait. The model runs outside the write transaction."""
    failure, done = None, 0
    for said in waiting:
        made: list[Observation] = []
        is_whole = True
        with database.read() as tx:
            seen = judgements.last_number(tx)
            for pairs, is_later in _pairs(tx, said):
                for pair in pairs:
                    try:
                        ruling = pair.ruling(get_model)
                    except ReaderError as error:
                        failure, ruling, is_whole = error, None, False
                    made += [pair.old.said.judged(*ruling)] if ruling else []
                    if ruling and is_later and ruling.act != "doubt" and ruling.target.trust == "user":
                        break
        with database.write() as tx:
            # Another process has left it to find an earlier statement, which came while the model ran.
            is_whole &= not judgements.has_come_before(tx, said, seen)
            judgements.dequeue(tx, [said.number] * is_whole)
            record.enter(tx, made)
        done += is_whole
    return done, failure


def statement_of(tx: Transaction, said: Observation) -> Statement | None:
    """With the other claims of its sentence. There is none if it was undone."""
    on_chunk, text = observations.on_chunk(tx, said.chunk), judgements.chunk_text(tx, said.chunk)
    if said.concerns is None:  # A note of format 1.
        part = Located(said._replace(concerns=ANYTHING), Slot(said.scope, "", ""), "")
        return None if said.gid in voided(on_chunk) else Statement(said.sentence, [part], may_retire=False)
    undone = voided(on_chunk)
    spans = sentence_spans(text) if any(one.subject and not one.about for one in on_chunk) else windows(text)

    @cache
    def passage(sentence: str) -> str:
        own = telling(sentence)
        return max((text[start:end] for start, end in spans), key=lambda window: len(own & telling(window))).strip()

    parts = [
        Located(one, *placing[:2])
        for one in on_chunk
        if one.concerns is not None and one.gid not in undone and (one.time, one.source) == (said.time, said.source)
        if passage(one.sentence) == passage(said.sentence) and (placing := observations.placing(tx, one.number))
    ]
    # With a fixed clock, one sentence can be said twice at one instant.
    nearest = sorted(parts, key=lambda part: -abs(part.said.seq - said.seq))
    parts = sorted({part.said[3:8]: part for part in nearest}.values(), key=lambda part: part.said.order)
    return Statement(passage(said.sentence), parts) if said.gid not in undone and parts else None


def _pairs(tx: Transaction, said: Observation) -> Iterator[tuple[list[Pair], bool]]:
    """Those in which it is the later statement, and then those in which the other is."""
    if not judgements.is_waiting(tx, said.number) or said.source in FEEDS:
        return
    people = People(tx, said.scope)
    if (
        (said.concerns or not said.subject)
        and (statement := statement_of(tx, said))
        and statement.first.gid == said.gid
    ):
        pairs = [Pair(old, statement, people) for old in _earlier(tx, statement, people)]
        yield _closest(tx, pairs, MOST_EARLIER), False
    if said.act != "state":
        return
    olds = [said]
    if said.subject and (person_in(said.subject).relation or person_in(f"{USER}'s {said.attribute}").relation):
        # It names somebody, so what was said under their name and under their relation may be of one person.
        names = people.subjects(said.subject if person_in(said.subject).relation else said.value or "")
        held = [fact for fact in facts.listing(tx, sorted(names), _NEVER, False) if fact.slot.scope == said.scope]
        olds += observations.by_numbers(tx, {fact.wording for fact in held} - {said.number}).values()
    for old in olds:
        pairs = _closest(tx, list(_with_later(tx, old, people)), MOST_LATER)
        yield sorted(pairs, key=lambda pair: pair.new.first.order), True


def _closest(tx: Transaction, pairs: list[Pair], most: int) -> list[Pair]:
    close = sorted((pair for pair in pairs if pair.closeness >= LEAST_CLOSENESS), key=lambda pair: -pair.closeness)
    return [pair for pair in close[:most] if not judgements.is_settled(tx, pair.old.said, pair.new.first)]


def _earlier(tx: Transaction, statement: Statement, people: People) -> Iterator[Located]:
    """The last word on each fact that held just before the statement, and may have to do with it."""
    first = statement.first
    scope, time = first.scope, first.time
    subjects = {*slots.OWN, *(part.slot.subject for part in statement.parts if part.slot.subject)}
    subjects.update(*(people.subjects(part.said.subject) for part in statement.parts if part.said.subject))
    held: dict[int, ValuePeriod] = {}
    for subject in sorted(subjects):
        for attribute in sorted(statement.concerns - {ANYTHING}):
            held |= {one.number: one for one in facts.unended_by(tx, scope, subject, attribute, time, _DEPTH)}
    for part in statement.parts:
        if part.slot.subject:
            held |= {one.number: one for one in facts.unended_by(tx, *part.slot, time, _DEPTH)}
    named = statement.terms | telling(people.by_name(statement.text)) | telling(people.by_relation(statement.text))
    for term in sorted(named, key=lambda term: (-len(term), term))[:_MOST_TERMS]:
        held |= facts.by_numbers(tx, facts.with_words(tx, [term], _DEPTH))
    if ANYTHING in statement.concerns:  # A change that is only implied may share no word with the fact.
        latest = facts.latest_unended(tx, scope, time, _COMPARED)
        cosines = similarity.cosines(tx, first.number, [fact.wording for fact in latest])
        nearest = sorted(latest, key=lambda fact: -cosines.get(fact.wording, 0))[: MOST_EARLIER + len(statement.parts)]
        held = {fact.number: fact for fact in nearest} | held
    for fact in held.values():
        if fact.slot.scope == scope and (fact.end is None or fact.changed > time) and not is_fetched(fact.sources):
            before = [one for one in _wordings(tx, fact, time) if one.order < first.order]
            yield from (Located(one, fact.slot, fact.value) for one in before[-1:])


def _with_later(tx: Transaction, said: Observation, people: People) -> Iterator[Pair]:
    """The statements that came while it was its fact's last word. One that still waits will find it by itself."""
    placing = observations.placing(tx, said.number)
    fact = facts.by_number(tx, placing[2]) if placing else None
    if fact is None:
        return
    restated = [one for one in _wordings(tx, fact, said.time - 1) if one.order > said.order]
    until = restated[0].time if restated else _NEVER if fact.end is None else fact.changed
    own = telling(f"{said.subject or ''} {said.attribute or ''} {said.value or ''} {people.by_name(said.sentence)}")
    own |= telling(people.by_relation(said.sentence))
    later = judgements.later_statements(tx, said, until, _MOST_LOOKED_AT)
    tied = [
        n for n, concerns, text in later if family(fact.slot.attribute) in families(concerns) or own & telling(text)
    ]
    news = [number for number, concerns, _ in later if ANYTHING in concerns]
    seen = set[int]()
    for number in sorted({*tied[: 4 * MOST_LATER], *news[: 2 * MOST_EARLIER]}):
        if number not in seen and (statement := statement_of(tx, observations.by_number(tx, number))):
            seen.update(part.said.number for part in statement.parts)
            if statement.first.order > said.order:
                yield Pair(Located(said, fact.slot, fact.value), statement, people)


def _wordings(tx: Transaction, fact: ValuePeriod, time: int) -> list[Observation]:
    """The statements whose words it has had, in order. The last alone, unless it was touched since `time`."""
    if fact.changed < time:
        return [observations.by_number(tx, fact.wording)]
    stating = (one for one in observations.of_fact(tx, fact.number) if one.act == "state")
    return sorted((one for one in stating if one.trust == "user" or not fact.own), key=lambda one: one.order)
