"""Pick the most useful facts that fit a token budget, for a chat turn or for a brief."""

from collections.abc import Iterable, Iterator

from stilltrue.errors import MAX_RESULT_LIMIT, UsageError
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
# No line is shorter than this, which bounds how many facts must be read to fill a budget.
_MIN_LINE_TOKENS = 14
_MAX_PER_ATTRIBUTE_OR_KIND = 12
# Only a bound on the work: nobody has this many allergies.
_MAX_CONSTRAINTS = 200


def prefetch_facts(reader: FactReader, current: str, predicted: list[str]) -> list[Fact]:
    """Return facts for the current intent and then the predicted ones, so a wrong prediction displaces nothing."""
    wanted = user_constraint_facts(reader, [current])
    limit = _MAX_PER_ATTRIBUTE_OR_KIND
    for name in (current, *predicted):
        intent = load_intents()[name]
        wanted += _rank_current_facts(reader, _user_facts(reader, [*intent.always, *intent.wants], limit))
        wanted += _rank_current_facts(reader, _latest_of_kinds(reader, intent.kinds, limit))
    return _fit_to_budget(reader, wanted, PREFETCH_TOKEN_BUDGET).facts


def user_constraint_facts(reader: FactReader, names: Iterable[str]) -> list[ValuePeriod]:
    attributes = dict.fromkeys(attribute for name in names for attribute in load_intents()[name].always)
    return list(_user_facts(reader, attributes, _MAX_CONSTRAINTS))


def check_token_budget(tokens: object) -> None:
    if not (isinstance(tokens, int) and 1 <= tokens <= MAX_RESULT_LIMIT):
        raise UsageError(f"The budget is a whole number of tokens from 1 to {MAX_RESULT_LIMIT:,}.")


def build_brief(reader: FactReader, tokens: int) -> FactBrief:
    """List constraints first, since missing one does the most harm, and then the facts with the highest scores."""
    depth = 4 * (tokens // _MIN_LINE_TOKENS + 1)
    rest = _rank_current_facts(reader, _latest_of_kinds(reader, DEFAULT_HALF_LIVES, depth))
    return _fit_to_budget(reader, user_constraint_facts(reader, load_intents()) + rest, tokens)


def _latest_of_kinds(reader: FactReader, kinds: Iterable[str], limit: int) -> list[ValuePeriod]:
    return [fact for kind in kinds for fact in facts.latest_of_kind(reader.tx, kind, limit)]


def _user_facts(reader: FactReader, attributes: Iterable[str], limit: int) -> Iterator[ValuePeriod]:
    for attribute in attributes:
        for subject in FIRST_PERSON_SUBJECTS:
            yield from facts.valid_at(reader.tx, subject, attribute_key(attribute), reader.at, limit)


def _rank_current_facts(reader: FactReader, periods: Iterable[ValuePeriod]) -> list[ValuePeriod]:
    holding = (fact for fact in periods if reader.is_valid(fact) and not reader.is_stale(fact))
    return sorted(holding, key=reader.rank_key, reverse=True)


def _fit_to_budget(reader: FactReader, periods: list[ValuePeriod], tokens: int) -> FactBrief:
    unique = list({fact.number: fact for fact in periods}.values())
    built = reader.build_facts(unique[: tokens // _MIN_LINE_TOKENS + 1])
    candidates = [fact for fact in built if fact.status in CURRENT_STATUSES]
    kept, lines, now = [], [], reader.tx.clock.now()
    for fact in candidates:
        line = format_fact_line(fact, now)
        if (size := estimate_tokens(line)) <= tokens:
            tokens -= size
            kept.append(fact)
            lines.append(line)
    return FactBrief("\n".join(lines), kept, len(kept) < len(unique))
