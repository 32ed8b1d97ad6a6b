"""The facts that matter most, within a budget: for a turn and those likely to follow, or for a brief."""

from collections.abc import Iterable, Iterator

from stilltrue.facts.fact_text import line_of
from stilltrue.facts.intents import intents
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import OWN, attribute_key
from stilltrue.observations import ValuePeriod
from stilltrue.results.facts import HOLDING, Brief, Fact
from stilltrue.settings import HALF_LIVES
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.store.facts import facts

BUFFER_TOKENS = 400
# No line is shorter, so no more than the budget divided by this are ever read.
_LEAST_TOKENS = 14
_OF_EACH = 12
# Nobody has more allergies. It only bounds the work.
_MOST_CONSTRAINTS = 200


def warm(fact_reader: FactReader, present: str, predicted: list[str]) -> list[Fact]:
    """The present intent's facts come first, so a wrong prediction takes no room from them."""
    wanted = constraints(fact_reader, [present])
    for name in (present, *predicted):
        intent = intents()[name]
        wanted += _best(fact_reader, _of_user(fact_reader, [*intent.always, *intent.wants], _OF_EACH))
        wanted += _best(
            fact_reader, (f for kind in intent.kinds for f in facts.latest_of_kind(fact_reader.tx, kind, _OF_EACH))
        )
    return _within(fact_reader, wanted, BUFFER_TOKENS).facts


def constraints(fact_reader: FactReader, names: Iterable[str]) -> list[ValuePeriod]:
    attributes = dict.fromkeys(attribute for name in names for attribute in intents()[name].always)
    return list(_of_user(fact_reader, attributes, _MOST_CONSTRAINTS))


def brief(fact_reader: FactReader, tokens: int) -> Brief:
    """Constraints first, since missing one does the most harm. Then the highest scores."""
    depth = 4 * (tokens // _LEAST_TOKENS + 1)
    rest = (fact for kind in HALF_LIVES for fact in facts.latest_of_kind(fact_reader.tx, kind, depth))
    return _within(fact_reader, constraints(fact_reader, intents()) + _best(fact_reader, rest), tokens)


def _of_user(fact_reader: FactReader, attributes: Iterable[str], limit: int) -> Iterator[ValuePeriod]:
    for attribute in attributes:
        for subject in OWN:
            yield from facts.holding(fact_reader.tx, subject, attribute_key(attribute), fact_reader.at, limit)


def _best(fact_reader: FactReader, held: Iterable[ValuePeriod]) -> list[ValuePeriod]:
    holding = (fact for fact in held if fact_reader.is_open(fact) and not fact_reader.is_stale(fact))
    return sorted(holding, key=fact_reader.rank, reverse=True)


def _within(fact_reader: FactReader, held: list[ValuePeriod], tokens: int) -> Brief:
    unique = list({fact.number: fact for fact in held}.values())
    read = [fact for fact in fact_reader.read(unique[: tokens // _LEAST_TOKENS + 1]) if fact.status in HOLDING]
    kept, lines, now = [], [], fact_reader.tx.clock.now()
    for fact in read:
        line = line_of(fact, now)
        if (size := estimate_tokens(line)) <= tokens:
            tokens -= size
            kept.append(fact)
            lines.append(line)
    return Brief("\n".join(lines), kept, len(kept) < len(unique))
