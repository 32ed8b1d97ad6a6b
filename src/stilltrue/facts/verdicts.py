"""Build the `Verdict` that `remember` returns."""

from dataclasses import dataclass, field

from stilltrue.facts.judge import similarity
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import LIKE_DISLIKE_ATTRIBUTE
from stilltrue.facts.statements import StoredStatement
from stilltrue.ids import Id
from stilltrue.messages import user_message
from stilltrue.observations import Observation, Slot, ValuePeriod, VerdictAction
from stilltrue.results.facts import CURRENT_STATUSES, Fact, Verdict
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import content_terms, stemmed_words

MAX_SIMILAR_FACTS = 3
# Sentences about one subject that are this close mostly name one attribute in two ways.
MIN_SIMILAR_COSINE = 0.55
_MAX_COMPARED = 12
_GENERIC_TERMS = frozenset(stemmed_words("favourite favorite tool name number"))


@dataclass
class _DraftVerdict:
    action: VerdictAction
    reason: str
    period: ValuePeriod | None
    retired: list[int] = field(default_factory=list)
    contested: list[int] = field(default_factory=list)


def build_verdicts(reader: FactReader, statements: list[StoredStatement]) -> list[Verdict]:
    """Build a verdict for each statement, except a retraction with no effect whose sentence also gives a new value."""
    claims = [statement.entry.observation for statement in statements]
    stating_chunks = {claim.chunk for claim in claims if claim.act == "state"}
    verdicts = [build_verdict(reader, statement) for statement in statements]
    return [
        verdict
        for claim, verdict in zip(claims, verdicts, strict=True)
        if claim.act == "state" or claim.chunk not in stating_chunks or verdict.retired or verdict.doubted
    ]


def build_verdict(reader: FactReader, statement: StoredStatement) -> Verdict:
    observation = statement.entry.observation
    reader, draft = reader.as_of(max(reader.at, observation.time)), _draft_verdict(reader.tx, statement)
    fact = reader.build_facts([draft.period])[0] if draft.period else None
    doubted = [other for other in reader.facts_by_numbers(draft.contested) if other.doubts]
    similar = []
    if draft.period and fact and fact.status in CURRENT_STATUSES and observation.act == "state":
        similar = [other for other in _similar_facts(reader, draft.period, observation) if other not in doubted]
    retired = reader.facts_by_numbers(draft.retired)
    return Verdict(draft.action, draft.reason, Id("observation", observation.number), fact, retired, similar, doubted)


def _draft_verdict(tx: Transaction, statement: StoredStatement) -> _DraftVerdict:
    """Combine the statement's own outcome with the effects of its retractions and judgements."""
    observation, outcome, is_new = statement.entry
    is_stating = observation.act == "state"
    period = facts.by_number(tx, facts.fact_id_for_observation(tx, observation.gid) if is_stating else outcome.fact)
    draft = _DraftVerdict(outcome.action or "merge", outcome.reason, period, list(outcome.retired))
    _add_retractions(draft, statement)
    _add_judgements(tx, draft, observation)
    period = draft.period
    if not is_new:
        undone = user_message("statement_undone", number=observation.number)
        return _DraftVerdict("merge", "It was said before, so nothing changes." if outcome.action else undone, period)
    if is_stating and period and period.end is not None and draft.action != "merge":
        reason = "It is older than what holds, so it takes its place in history."
        return _DraftVerdict("add", reason, period, contested=draft.contested)
    if draft.action == "add" and period and period.contested:
        draft.action, draft.reason = "contest", period.reason or draft.reason
    return draft


def _add_retractions(draft: _DraftVerdict, statement: StoredStatement) -> None:
    for _, outcome, _ in statement.replaced:
        draft.retired += outcome.retired
        if outcome.action == "contest":
            draft.action, draft.reason = "contest", outcome.reason
        elif outcome.retired and draft.action not in ("supersede", "retract"):
            draft.action, draft.reason = "supersede", outcome.reason


def _add_judgements(tx: Transaction, draft: _DraftVerdict, observation: Observation) -> None:
    for judgement in observations.by_target(tx, observation.gid):
        if not (judgement.about and (old := facts.by_number(tx, facts.fact_id_for_observation(tx, judgement.gid)))):
            continue
        if old.end is not None and judgement.act != "doubt":
            draft.retired.append(old.number)
            if draft.retired[0] == old.number:
                draft.action = "retract" if observation.act == "retract" else "supersede"
                draft.reason, draft.period = old.reason or draft.reason, draft.period or old
        else:
            draft.contested.append(old.number)
            if old.contested and not draft.retired:
                draft.action, draft.reason = "contest", old.reason or draft.reason


def _similar_facts(reader: FactReader, fact: ValuePeriod, observation: Observation) -> list[Fact]:
    """Find current facts in other slots that may be the same thing under another name."""
    if not fact.slot.subject:
        return []
    subject_terms = stemmed_words(observation.subject or "")
    attribute_terms = content_terms(observation.attribute) - _GENERIC_TERMS
    others = _facts_sharing_terms(reader, fact.slot, subject_terms, attribute_terms)
    wordings = observations.by_numbers(reader.tx, [other.wording for other in others])
    cosines = similarity.observation_cosines(reader.tx, observation.number, list(wordings))
    ranked = []
    for other in others:
        wording, cosine = wordings[other.wording], cosines.get(other.wording, 0.0)
        if other.slot.subject == fact.slot.subject:
            is_similar = bool(attribute_terms & content_terms(wording.attribute)) or cosine >= MIN_SIMILAR_COSINE
        else:
            is_similar = other.slot.attribute == fact.slot.attribute and "'s" not in other.slot.subject
            is_similar = is_similar and set(subject_terms) <= set(stemmed_words(wording.subject or ""))
        if is_similar and wording.chunk != observation.chunk:
            ranked.append((cosine, other.number))
    similar = reader.facts_by_numbers(number for _, number in sorted(ranked, reverse=True)[:MAX_SIMILAR_FACTS])
    return [other for other in similar if other.status in CURRENT_STATUSES]


def _facts_sharing_terms(reader: FactReader, slot: Slot, subject: list[str], attribute: set[str]) -> list[ValuePeriod]:
    numbers = facts.search_by_terms(reader.tx, subject, _MAX_COMPARED)
    for term in sorted(attribute)[:4]:
        numbers += facts.search_by_terms(reader.tx, [*subject, term], _MAX_COMPARED)
    return [
        other
        for other in facts.by_numbers(reader.tx, numbers).values()
        if other.slot.scope == slot.scope and other.slot != slot and other.slot.subject
        if reader.is_valid(other) and not other.slot.attribute.startswith(f"{LIKE_DISLIKE_ATTRIBUTE}:")
    ]
