"""An answer from facts: their value first, then each in its source's words, then the value that it replaced."""

from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import Draft, joined, listed
from stilltrue.answer.question import Asked
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import Findings, Given, Question
from stilltrue.answer.quotes.select_sentences import Quote
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.facts.fact_text import defused
from stilltrue.facts.transactions import read_facts
from stilltrue.observations import is_fetched
from stilltrue.results.facts import HOLDING, Fact
from stilltrue.results.search import Source
from stilltrue.search.searcher import Found
from stilltrue.store.facts import facts, judgements
from stilltrue.text.formatting import counted
from stilltrue.text.terms import telling

# A longer value, such as a paragraph of travel advice, is no "few words", and is given only as its quotation.
_LONGEST_VALUE = 120
_MOST_WAITING = 200


def answer(context: Context, asked: Asked, found: Found, draft: Draft, passages: Sequence[Quote] = ()) -> Draft:
    """For a draft whose findings have facts."""
    findings = draft.findings
    body, sources = answer_text.write(findings, passages)
    left_out = f"Leaving out {counted(findings.left_out, 'more fact')}. `stilltrue facts` lists them all."
    draft = replace(draft, text=joined(left_out if findings.left_out else "", body), sources=sources)
    draft.facts += [given.fact for given in (*findings.given, *findings.reminders)]
    draft.found = listed([*(given.fact.id for given in findings.given), *(quote.hit.id for quote in passages)], [])
    question = Question(asked.text, found.result.range)
    if found.is_listing:
        return draft
    if doubt := _doubt(findings, question) or _unjudged(context, findings):
        return draft.in_doubt(answer_text.unsure(doubt))
    given = [one.fact for one in findings.given]
    answering = given if question.is_past else [fact for fact in given if fact.status in HOLDING]
    if question.wants_history:
        answering = [fact for fact in given if fact.status not in HOLDING]
    value = _value(answering) if question.wants_a_value and not findings.left_out else None
    earlier = _replaced(context, answering[0], given) if value and len(answering) == 1 and not question.is_past else []
    text = joined(defused(value or ""), draft.text, *map(answer_text.earlier_line, earlier))
    return replace(draft, text=text, value=value, earlier=earlier, sources=[*sources, *earlier])


def are_plain_notes(findings: Findings) -> bool:
    """They have no slot and they hold, so they say no more than their passages do."""
    return all(given.fact.subject is None and given.fact.status == "current" for given in findings.given)


def _doubt(findings: Findings, question: Question) -> str | None:
    given = [one.fact for one in findings.given]
    if any(fact.doubts for fact in given):
        return "a later statement may have changed it"
    if any(fact.status == "contested" for fact in given):
        return "the sources disagree"
    if not question.period and all(fact.status == "stale" for fact in given):
        return "it has not been confirmed for too long"
    return None if findings.is_exact else "this is only the closest that I know"


def _unjudged(context: Context, findings: Findings) -> str | None:
    held = [one.fact for one in findings.given if one.fact.status in HOLDING and not is_fetched(one.fact.sources)]
    with context.database.read() as tx:
        is_waiting = any(
            not is_an_old_note or telling(fact.value) & telling(sentence)
            for fact in held
            for sentence, is_an_old_note in judgements.waiting_since(
                tx, fact.scope, to_micros(fact.confirmed), _MOST_WAITING
            )
            if sentence != fact.text
        )
    return "a later statement has not been checked against this yet" if is_waiting else None


def _value(answering: list[Fact]) -> str | None:
    """That of one slot. The facts of several have no few words in common."""
    slots = {(fact.scope, fact.subject, fact.attribute) for fact in answering}
    value = ", ".join(dict.fromkeys(" ".join((fact.value or "").split()) for fact in answering))
    return value if len(slots) == 1 and 0 < len(value) <= _LONGEST_VALUE else None


def _replaced(context: Context, fact: Fact, given: list[Fact]) -> list[Source]:
    """The value before this one, unless the answer has it already."""
    with read_facts(context) as fact_reader:
        held = facts.by_number(fact_reader.tx, fact.id.number)
        slot = (
            facts.in_slot(fact_reader.tx, held.slot) if held and not held.many and not is_fetched(held.sources) else []
        )
        ended = [other for other in slot if other.has_ended(fact_reader.at)]
        before = fact_reader.read(sorted(ended, key=lambda other: (other.start, other.number))[-1:])
        shown = {one.id for one in given}
        return [
            answer_text.source_of(Given.of(fact_reader, old, f"Earlier: {old.value}"))
            for old in before
            if old.superseded_by == fact.id and old.id not in shown and len(old.value or "") <= _LONGEST_VALUE
        ]
