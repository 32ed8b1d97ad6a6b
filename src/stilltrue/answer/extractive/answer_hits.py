"""Answer one question from its hits: by the reader's decision, by the facts, or with the passage that is asked for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import Draft, joined, listed, once_each
from stilltrue.answer.extractive import present, score
from stilltrue.answer.extractive.candidates import Candidate
from stilltrue.answer.extractive.decide import MOST_SHOWN, Decision
from stilltrue.answer.extractive.document_status import status_at
from stilltrue.answer.extractive.question_kinds import QuestionKind, changeability, kind_of_question
from stilltrue.answer.extractive.read_and_follow import Inquiry
from stilltrue.answer.question import Asked
from stilltrue.answer.quotes import answer_text, fact_answers, passage_answers, relevance
from stilltrue.answer.quotes.fact_lookup import with_facts
from stilltrue.answer.quotes.select_facts import Question
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.errors import ReaderError
from stilltrue.facts import outdated_chunks
from stilltrue.facts.transactions import read_facts
from stilltrue.models.reader.model import Reader
from stilltrue.results.answers import Downloading
from stilltrue.results.progress import Progress
from stilltrue.results.search import Chunk, Source
from stilltrue.search.filters import bounds
from stilltrue.search.searcher import Found
from stilltrue.store import chunks
from stilltrue.store.facts import facts
from stilltrue.text.terms import words
from stilltrue.text.value_kinds import same_value

_MOST_PINNED = 2
_WANTS_A_PASSAGE: tuple[QuestionKind, ...] = ("passage", "yesno")
# Under this probability, a fact's own sentence does not answer the question, though it has the question's words.
_BESIDE_THE_POINT = 0.05
# Whole passages get less checking than a value does, so less evidence of a change puts them in doubt.
_MAY_CHANGE = 0.15

Statements = dict[str, bool]
"""The chunks that state facts, and are given as those facts, with their standing. One that was undone has `False`."""


def answer(context: Context, asked: Asked, found: Found) -> Draft:
    draft = passage_answers.empty_draft(found)
    with read_facts(context) as fact_reader:
        has_facts = facts.exist(fact_reader.tx)
    if has_facts:
        with_facts(context, asked, found, [], [], draft)
    pinned = _pinned(context, asked, found, draft)
    inquiry = _inquiry(context, asked, found, pinned)
    statements = _statements(context, [*inquiry.hits, *pinned]) if has_facts else {}
    hits = [hit for hit in inquiry.hits if statements.get(hit.id, not hit.outdated)]
    if draft.findings.settles and all(hit.id in statements for hit in hits):
        return fact_answers.answer(context, asked, found, draft)
    reader = _reader(context, asked, found, draft) if hits else None
    if reader is None:
        quoted = passage_answers.answer(context, asked, found)
        return _unchecked(quoted, draft.notes) if hits or quoted.has_answer else quoted

    kind = kind_of_question(asked.text, besides=("two", "followup"))
    # Given a follow-up with the question before it, a small model answers the wrong one.
    wants_an_opinion = not (draft.findings.settles or asked.after or kind in (*_WANTS_A_PASSAGE, "advice"))
    second_opinion = asked.second_opinion if wants_an_opinion else None
    decision = score.weigh(context, reader, replace(inquiry, hits=hits), kind, second_opinion)
    if has_facts:  # Following finds chunks that the search did not.
        statements |= _statements(context, [one.chunk for one in decision.candidates if one.score is None])
    if relevance.asks_for_an_unknown_code(found) or (kind == "advice" and decision.certainty != "sure"):
        decision = replace(decision, certainty="unknown", ranked=[])
    draft.decision = decision
    if draft.findings.settles:
        return _by_facts(context, asked, found, draft, decision, statements)
    is_plain = not (decision.earlier or decision.doubt in ("due", "ended"))
    if (kind in _WANTS_A_PASSAGE and is_plain) or (asked.within and decision.certainty != "sure"):
        quoted = _by_passage(context, asked, passage_answers.answer(context, asked, found), decision, kind)
        if not (quoted.has_answer or quoted.related):
            quoted.related = _related(context, decision, statements)
        # A long question asks for details, so a passage that has only some of its words is left to the reader.
        is_left = not asked.within and relevance.asks_for_details(found)
        is_read = decision.certainty == "sure" and (quoted.has_answer or kind != "passage")
        if quoted.certainty == "sure" or not (is_left or is_read):
            return quoted
    if decision.certainty == "unknown":
        return _unknown(context, asked, found, draft, decision, statements)
    # To a question that asks yes or no, a value is no answer, and the passage is.
    decision = replace(decision, values=[]) if kind == "yesno" else decision
    return _by_decision(context, asked, found, draft, decision, statements if has_facts else None)


def _inquiry(context: Context, asked: Asked, found: Found, pinned: Sequence[Chunk]) -> Inquiry:
    period = Question(asked.text, found.query.period).period
    if period and not (asked.within or found.query.authors or "did" in words(asked.text)):
        # "What was the rent in March?" asks what was newest then, and that is seldom from March itself.
        text = re.sub(rf"(?: (?:in|on|of|as of|during))? {re.escape(period.phrase)}", "", asked.in_full)
        (since, until), end = bounds(asked.filters, context.calendar()), to_micros(period.end)
        if found.result.hits and changeability(text) > 0 and (since is None or since < end):
            filters = asked.filters if until and until < end else replace(asked.filters, until=period.end)
            then = context.searcher.search(text, len(found.result.hits), filters, spread=False)
            if then.scene:
                return Inquiry(text, then, then.result.hits, pinned, period)
    return Inquiry(asked.in_full, found, found.result.hits, pinned, period, asked.filters)


def _reader(context: Context, asked: Asked, found: Found, draft: Draft) -> Reader | None:
    """Following needs vectors, and what cannot be followed cannot be sure, so without them it is not worth reading."""

    def report(step: Progress) -> None:
        if asked.on_event:
            asked.on_event(Downloading(step.done, step.total))

    if found.scene is None:
        return None
    if context.settings.get("answer.reader") == "off":
        draft.notes.append("The setting answer.reader is `off`.")
        return None
    try:
        reader = context.reader.get(report)
    except ReaderError as error:
        draft.notes.append(str(error))
        return None
    if not reader.can_read(asked.text):
        draft.notes.append("Answers are checked only in English.")
        return None
    return reader


def _pinned(context: Context, asked: Asked, found: Found, draft: Draft) -> list[Chunk]:
    """What the question leans on: the sentence of the fact that it asks for, or what the last answer cited."""
    names = [given.fact.chunk for given in draft.findings.given] if draft.findings.settles else []
    names += [source.id for source in asked.cited if asked.after and source.id.kind == "chunk"]
    numbers = [name.number for name in names]
    allowed = [number for number in numbers if found.scene and found.scene.allowed[number : number + 1].any()]
    with context.database.read() as tx:
        return list(chunks.fetch(tx, allowed[:_MOST_PINNED]).values())


def _statements(context: Context, among: Sequence[Chunk]) -> Statements:
    with read_facts(context) as fact_reader:
        return {name: bool(held) for name, held in outdated_chunks.behind(fact_reader.tx, among).items()}


def _unchecked(draft: Draft, notes: list[str]) -> Draft:
    draft = replace(draft, notes=list(dict.fromkeys([*draft.notes, *notes])), is_checked=False)
    is_one_fact = draft.findings.settles and not any(source.id.kind == "chunk" for source in draft.sources)
    return draft if is_one_fact else draft.in_doubt(present.unsure_line("unchecked"))


def _by_decision(
    context: Context, asked: Asked, found: Found, draft: Draft, decision: Decision, statements: Statements | None
) -> Draft:
    """`statements` is `None` where the memory has no facts."""
    quotes = [present.quote_of(one, decision, asked.text) for one in decision.shown]
    if statements is not None:
        statements = {quote.hit.id: True for quote in quotes if quote.hit.id in statements}
        passages = [quote for quote in quotes if quote.hit.id not in statements]
        quotes = with_facts(context, asked, found, quotes, passages, draft)
        findings = draft.findings
        findings.given = [
            one for one in findings.given if one.fact.subject or one.fact.chunk in statements or one.standing
        ]
        if not (quotes or findings.given):
            return _unknown(context, asked, found, draft, decision, statements)
        # A fact knows better than a passage whether it still holds, so its value and its standing are the answer's.
        if len(quotes) < len(passages) or not fact_answers.are_plain_notes(findings):
            is_doubted = decision.doubt and (quotes or not findings.is_exact)
            findings.is_exact = True
            draft = fact_answers.answer(context, asked, found, draft, quotes)
            return draft.in_doubt(present.unsure_line(decision.doubt)) if decision.doubt and is_doubted else draft
    body, sources = answer_text.write(draft.findings, quotes)
    draft.facts += [given.fact for given in (*draft.findings.given, *draft.findings.reminders)]
    return present.present(draft, decision, body, sources)


def _by_facts(
    context: Context, asked: Asked, found: Found, draft: Draft, decision: Decision, statements: Statements
) -> Draft:
    """A passage never replaces a fact. One that may be newer, or more to the point, puts the answer in doubt."""
    given = [one.fact for one in draft.findings.given]
    passages = [one for one in decision.candidates if one.chunk.id not in statements]
    passages = [one for one in passages if not any(same_value(one.value, fact.value or fact.text) for fact in given)]
    newest = max(fact.confirmed for fact in given)
    later = [one for one in passages if one.states >= score.PLAUSIBLE and one.chunk.time > newest]
    misses = all(one.states < _BESIDE_THE_POINT for one in decision.candidates if one.chunk.id in statements)
    better = [one for one in decision.shown if one in passages and misses and decision.certainty == "sure"]
    rivals = [] if Question(asked.text, None).is_past and not better else list(dict.fromkeys([*later[::-1], *better]))
    quotes = [present.quote_of(one, decision) for one in rivals[: MOST_SHOWN - 1]]
    quotes = with_facts(context, asked, found, quotes, quotes, draft) if quotes else []
    draft = fact_answers.answer(context, asked, found, draft, quotes)
    return draft.in_doubt(present.unsure_line("changed" if later else "several")) if quotes else draft


def _by_passage(context: Context, asked: Asked, draft: Draft, decision: Decision, kind: QuestionKind) -> Draft:
    """The passage that is asked for, with any later one that may change it."""
    draft = replace(draft, decision=decision)
    cited = {source.id: source for source in draft.sources}
    if not draft.has_answer or draft.findings.settles:
        return draft
    later = [one for one in decision.candidates if one.chunk.id not in cited and _may_change(one, set(cited))]
    if later:
        source = answer_text.source_of_quotes([present.quote_of(later[-1], decision)])
        draft = replace(draft, text=joined(draft.text, answer_text.quoted_line(source)))
        draft.sources, draft.found = once_each(*draft.sources, source), [(source.id, True), *draft.found]
        return draft.in_doubt(present.unsure_line("changed"))
    quoted = [(one, one.text.find(one.quote[:20])) for one in draft.sources if one.id.kind == "chunk"]
    with context.database.read() as tx:
        is_marked = any(status_at(tx, source, max(position, 0), asked.text) for source, position in quoted)
    if is_marked:
        return draft.in_doubt(present.unsure_line("marked"))
    return draft if kind in _WANTS_A_PASSAGE else draft.in_doubt(present.unsure_line("weak"))


def _may_change(candidate: Candidate, cited: set[str]) -> bool:
    is_likely = max(candidate.states, candidate.succession) >= _MAY_CHANGE
    return is_likely and candidate.anchor is not None and candidate.anchor.chunk.id in cited


def _unknown(
    context: Context, asked: Asked, found: Found, draft: Draft, decision: Decision, statements: Statements
) -> Draft:
    if draft.findings.given:  # A note that has every word of the question.
        return fact_answers.answer(context, asked, found, draft).in_doubt(present.unsure_line("weak"))
    related = _related(context, decision, statements)
    return replace(answer_text.unknown(draft), related=related, found=listed([], [source.id for source in related]))


def _related(context: Context, decision: Decision, statements: Statements) -> list[Source]:
    """A fact's sentence is left out, since it would be shown without its standing."""
    return passage_answers.marked(context, [one for one in present.related(decision) if one.id not in statements])
