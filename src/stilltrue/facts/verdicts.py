"""Build the `Verdict` that `remember` returns."""

from stilltrue.facts.judge import similarity
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import LIKE_DISLIKE_ATTRIBUTE
from stilltrue.facts.statements import StoredStatement
from stilltrue.ids import Id
from stilltrue.observations import Observation, ValuePeriod, VerdictAction
from stilltrue.results.facts import CURRENT_STATUSES, Fact, Verdict
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import content_terms, stemmed_terms

MAX_SIMILAR_FACTS = 3
# Sentences about one subject that are this close mostly name one attribute in two ways.
MIN_SIMILAR_COSINE = 0.55
_MAX_COMPARED = 12
_GENERIC_TERMS = frozenset(stemmed_terms("favourite favorite tool name number"))


def build_verdicts(reader: FactReader, stated: list[StoredStatement]) -> list[Verdict]:
    """A value that a sentence names as ended gets no verdict of its own, where the sentence gives the new one."""
    stating = {one.entry.observation.chunk for one in stated if one.entry.observation.act == "state"}
    found = [(one.entry.observation, build_verdict(reader, one)) for one in stated]
    return [
        its
        for observation, its in found
        if observation.act == "state" or observation.chunk not in stating or its.retired or its.doubted
    ]


def build_verdict(reader: FactReader, stated: StoredStatement) -> Verdict:
    observation, outcome, is_new = stated.entry
    tx, reader = reader.tx, reader.as_of(max(reader.at, observation.time))
    period = facts.by_number(
        tx, facts.fact_id_for_observation(tx, observation.gid) if observation.act == "state" else outcome.fact
    )
    action: VerdictAction = outcome.action or "merge"
    reason, retired, contested = outcome.reason, list(outcome.retired), list[int]()
    for _, ending, _ in stated.replaced:
        retired += ending.retired
        if ending.action == "contest" or (ending.retired and action not in ("supersede", "retract")):
            action, reason = "contest" if ending.action == "contest" else "supersede", ending.reason
    for judgement in (one for one in observations.by_target(tx, observation.gid) if one.about):
        if old := facts.by_number(tx, facts.fact_id_for_observation(tx, judgement.gid)):
            is_retired = old.end is not None and judgement.act != "doubt"
            (retired if is_retired else contested).append(old.number)
            if is_retired and old.number in retired[:1]:
                action, reason = "retract" if observation.act == "retract" else "supersede", old.reason or reason
                period = period or old
            elif old.contested and not retired:
                action, reason = "contest", old.reason or reason
    if not is_new:
        action, retired, contested = "merge", [], []
        reason = "It was said before, so nothing changes."
        if outcome.action is None:
            reason = f"It was said before, and undone. `stilltrue why observation_{observation.number}` shows how."
    elif observation.act == "state" and period and period.end is not None and action != "merge":
        action, reason, retired = "add", "It is older than what holds, so it takes its place in history.", []
    elif action == "add" and period and period.contested:
        action, reason = "contest", period.reason or reason
    fact = reader.build_facts([period])[0] if period else None
    doubted = [other for other in reader.facts_by_numbers(contested) if other.doubts]
    similar = (
        _similar_facts(reader, period, observation)
        if period and fact and fact.status in CURRENT_STATUSES and observation.act == "state"
        else []
    )
    similar = [other for other in similar if other not in doubted]
    return Verdict(
        action, reason, Id("observation", observation.number), fact, reader.facts_by_numbers(retired), similar, doubted
    )


def _similar_facts(reader: FactReader, fact: ValuePeriod, observation: Observation) -> list[Fact]:
    tx = reader.tx
    if not fact.slot.subject:
        return []
    subject, attribute_terms = stemmed_terms(observation.subject or ""), content_terms(observation.attribute)
    numbers = facts.search_by_terms(tx, subject, _MAX_COMPARED)
    for term in sorted(attribute_terms - _GENERIC_TERMS)[:4]:
        numbers += facts.search_by_terms(tx, [*subject, term], _MAX_COMPARED)
    others = [
        other
        for other in facts.by_numbers(tx, numbers).values()
        if other.slot.scope == fact.slot.scope and other.slot != fact.slot and other.slot.subject
        if reader.is_valid(other) and not other.slot.attribute.startswith(f"{LIKE_DISLIKE_ATTRIBUTE}:")
    ]
    wordings = observations.by_numbers(tx, [other.wording for other in others])
    cosines = similarity.observation_cosines(tx, observation.number, list(wordings))
    ranked = []
    for other in others:
        wording, cosine = wordings[other.wording], cosines.get(other.wording, 0.0)
        if other.slot.subject == fact.slot.subject:
            shared = (attribute_terms & content_terms(wording.attribute)) - _GENERIC_TERMS
            is_similar = bool(shared) or cosine >= MIN_SIMILAR_COSINE
        else:
            is_similar = other.slot.attribute == fact.slot.attribute and "'s" not in other.slot.subject
            is_similar = is_similar and set(subject) <= set(stemmed_terms(wording.subject or ""))
        if is_similar and wording.chunk != observation.chunk:
            ranked.append((cosine, other.number))
    similar = reader.facts_by_numbers(number for _, number in sorted(ranked, reverse=True)[:MAX_SIMILAR_FACTS])
    return [other for other in similar if other.status in CURRENT_STATUSES]
