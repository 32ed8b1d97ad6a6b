"""Gives the reader's candidates to a writing model, and compares what it wrote with the reader's decision."""

from collections.abc import Collection, Set
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, split_headline
from stilltrue.answer.evidence import EvidenceItem, RetiredValueTerms
from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.answer.extractive.format_answer import unsure_line
from stilltrue.answer.llm import choose_candidate
from stilltrue.ids import Id
from stilltrue.results.search import Chunk
from stilltrue.text.terms import content_terms
from stilltrue.text.value_kinds import value_words

_REPLACED = "Replaced by a later passage"


def candidate_chunks(first: AnswerDraft) -> list[Chunk]:
    """Return the chunks of the reader's best candidates in time order."""
    decision = first.decision
    if not (decision and decision.ranked and first.has_answer) or first.findings.has_exact_answer:
        return []
    every = {*choose_candidate.top_candidates(decision), *decision.shown, *decision.earlier}
    return list({one.chunk.id: one.chunk for one in sorted(every, key=lambda one: one.time_order)}.values())


def flag_if_replaced(piece: EvidenceItem, first: AnswerDraft) -> EvidenceItem:
    """Flag a passage whose value was replaced, so that a sentence which states that value as true is withheld."""
    decision = first.decision
    old = next((one for one in decision.earlier if one.chunk.id == piece.id), None) if decision else None
    if not (decision and old) or piece.retired:
        return piece
    retired = RetiredValueTerms(frozenset(content_terms(old.value)))
    source = replace(piece.source, standing=_REPLACED, outdated=True)
    return replace(piece, source=source, retired=(retired,), beside=(decision.shown[0].chunk.id,))


def check_against_reader(
    written: AnswerDraft, first: AnswerDraft, text: str, cited: Collection[Id], *, may_differ: bool
) -> AnswerDraft:
    """Mark a model's `text` as unsure if it does not give the reader's answer, unless it `may_differ`."""
    decision, said = first.decision, value_words(text)
    earlier = [source for source in first.earlier if source.id in {one.id for one in written.sources}]
    written = replace(written, value=None, earlier=earlier, related=[], is_sure=True)
    if any(name.kind in ("query", "web") for name in cited):
        return written
    if first.value and value_words(first.value) <= said:
        return replace(written, value=first.value)
    if not (first.is_checked or first.has_answer):
        return with_unsure_note(written, unsure_line("unchecked"))
    if decision is None or first.findings.has_exact_answer:
        return written if first.is_sure else with_unsure_note(written, str(split_headline(first.text)[0]))
    is_the_passage = first.certainty == "sure" and not first.value and any(one.id in cited for one in first.sources)
    if may_differ or is_the_passage:
        return written
    return _check_against_decision(written, decision, said, cited)


def _check_against_decision(
    written: AnswerDraft, decision: AnswerDecision, words: Set[str], cited: Collection[Id]
) -> AnswerDraft:
    unsure = with_unsure_note(written, unsure_line(decision.doubt or "weak"))
    if not decision.ranked:  # A list or a past value, which the reader has decided alone, or nothing at all.
        return written if decision.certainty == "sure" else unsure
    best = decision.ranked[0][1]
    # Agreement settles whether a passage is relevant. It does not settle whether a value still holds.
    is_agreed = (
        best.chunk.id in cited and value_words(best.value) & words and decision.doubt in (None, "weak", "several")
    )
    if is_agreed and choose_candidate.update_decision(decision, best).certainty == "sure":
        return replace(written, value=best.value if value_words(best.value) <= words else None)
    return unsure


def with_unsure_note(written: AnswerDraft, line: str) -> AnswerDraft:
    """Mark a model's answer as unsure. Its text has been shown already, so the reason goes into a note."""
    return replace(written, is_sure=False, value=None, earlier=[], related=[], notes=[*written.notes, line])
