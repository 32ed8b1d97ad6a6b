"""The facts that matter most, within a budget: for a turn and those likely to follow, or for a brief."""

from collections.abc import Iterable, Iterator

from stilltrue.facts.fact_text import format_fact_line
from stilltrue.facts.intents import load_intents
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import FIRST_PERSON_SUBJECTS, attribute_key
from stilltrue.observations import ValuePeriod
from stilltrue.results.facts import CURRENT_STATUSES, Fact, FactBrief
from stilltrue.settings import DEFAULT_HALF_LIVES
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.store.facts import facts

PREFETCH_TOKEN_BUDGET = 400
# No line is shorter, so no more than the budget divided by this are ever read.
_MIN_LINE_TOKENS = 14
_MAX_PER_ATTRIBUTE_OR_KIND = 12
# Nobody has more allergies. It only bounds the work.
_MAX_CONSTRAINTS = 200


def prefetch_facts(fact_reader: FactReader, present: str, predicted: list[str]) -> list[Fact]:
    """The present intent's facts come first, so a wrong prediction takes no room from them."""
    wanted = user_constraint_facts(fact_reader, [present])
    for name in (present, *predicted):
        intent = load_intents()[name]
        wanted += _rank_current_facts(
            fact_reader, _user_facts(fact_reader, [*intent.always, *intent.wants], _MAX_PER_ATTRIBUTE_OR_KIND)
        )
        wanted += _rank_current_facts(
            fact_reader,
            (
                f
                for kind in intent.kinds
                for f in facts.latest_of_kind(fact_reader.tx, kind, _MAX_PER_ATTRIBUTE_OR_KIND)
            ),
        )
    return _fit_to_budget(fact_reader, wanted, PREFETCH_TOKEN_BUDGET).facts


def user_constraint_facts(fact_reader: FactReader, names: Iterable[str]) -> list[ValuePeriod]:
    attributes = dict.fromkeys(attribute for name in names for attribute in load_intents()[name].always)
    return list(_user_facts(fact_reader, attributes, _MAX_CONSTRAINTS))


def build_brief(fact_reader: FactReader, tokens: int) -> FactBrief:
    """Constraints first, since missing one does the most harm. Then the highest scores."""
    depth = 4 * (tokens // _MIN_LINE_TOKENS + 1)
    rest = (fact for kind in DEFAULT_HALF_LIVES for fact in facts.latest_of_kind(fact_reader.tx, kind, depth))
    return _fit_to_budget(
        fact_reader, user_constraint_facts(fact_reader, load_intents()) + _rank_current_facts(fact_reader, rest), tokens
    )


def _user_facts(fact_reader: FactReader, attributes: Iterable[str], limit: int) -> Iterator[ValuePeriod]:
    for attribute in attributes:
        for subject in FIRST_PERSON_SUBJECTS:
            yield from facts.valid_at(fact_reader.tx, subject, attribute_key(attribute), fact_reader.at, limit)


def _rank_current_facts(fact_reader: FactReader, held: Iterable[ValuePeriod]) -> list[ValuePeriod]:
    holding = (fact for fact in held if fact_reader.is_valid(fact) and not fact_reader.is_stale(fact))
    return sorted(holding, key=fact_reader.rank_key, reverse=True)


def _fit_to_budget(fact_reader: FactReader, held: list[ValuePeriod], tokens: int) -> FactBrief:
    unique = list({fact.number: fact for fact in held}.values())
    read = [
        fact
        for fact in fact_reader.build_facts(unique[: tokens // _MIN_LINE_TOKENS + 1])
        if fact.status in CURRENT_STATUSES
    ]
    kept, lines, now = [], [], fact_reader.tx.clock.now()
    for fact in read:
        line = format_fact_line(fact, now)
        if (size := estimate_tokens(line)) <= tokens:
            tokens -= size
            kept.append(fact)
            lines.append(line)
    return FactBrief("\n".join(lines), kept, len(kept) < len(unique))
