"""The facts that matter most, within a budget: for a turn and those likely to follow, or for a brief."""

from collections.abc import Iterable, Iterator

from stilltrue.facts.fact_text import line_of
from stilltrue.facts.intents import intents
from stilltrue.facts.reader import Ledger
from stilltrue.facts.slots import OWN, attribute_key
from stilltrue.observations import Held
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


def warm(ledger: Ledger, present: str, predicted: list[str]) -> list[Fact]:
    """The present intent's facts come first, so a wrong prediction takes no room from them."""
    wanted = constraints(ledger, [present])
    for name in (present, *predicted):
        intent = intents()[name]
        wanted += _best(ledger, _of_user(ledger, [*intent.always, *intent.wants], _OF_EACH))
        wanted += _best(ledger, (f for kind in intent.kinds for f in facts.latest_of_kind(ledger.tx, kind, _OF_EACH)))
    return _within(ledger, wanted, BUFFER_TOKENS).facts


def constraints(ledger: Ledger, names: Iterable[str]) -> list[Held]:
    attributes = dict.fromkeys(attribute for name in names for attribute in intents()[name].always)
    return list(_of_user(ledger, attributes, _MOST_CONSTRAINTS))


def brief(ledger: Ledger, tokens: int) -> Brief:
    """Constraints first, since missing one does the most harm. Then the highest scores."""
    depth = 4 * (tokens // _LEAST_TOKENS + 1)
    rest = (fact for kind in HALF_LIVES for fact in facts.latest_of_kind(ledger.tx, kind, depth))
    return _within(ledger, constraints(ledger, intents()) + _best(ledger, rest), tokens)


def _of_user(ledger: Ledger, attributes: Iterable[str], limit: int) -> Iterator[Held]:
    for attribute in attributes:
        for subject in OWN:
            yield from facts.holding(ledger.tx, subject, attribute_key(attribute), ledger.at, limit)


def _best(ledger: Ledger, held: Iterable[Held]) -> list[Held]:
    holding = (fact for fact in held if ledger.is_open(fact) and not ledger.is_stale(fact))
    return sorted(holding, key=ledger.rank, reverse=True)


def _within(ledger: Ledger, held: list[Held], tokens: int) -> Brief:
    unique = list({fact.number: fact for fact in held}.values())
    read = [fact for fact in ledger.read(unique[: tokens // _LEAST_TOKENS + 1]) if fact.status in HOLDING]
    kept, lines, now = [], [], ledger.tx.clock.now()
    for fact in read:
        line = line_of(fact, now)
        if (size := estimate_tokens(line)) <= tokens:
            tokens -= size
            kept.append(fact)
            lines.append(line)
    return Brief("\n".join(lines), kept, len(kept) < len(unique))
