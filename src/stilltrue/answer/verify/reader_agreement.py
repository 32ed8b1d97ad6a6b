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


def candidate_chunks(baseline: AnswerDraft) -> list[Chunk]:
    """Return the chunks of the reader's best candidates in time order."""
    decision = baseline.decision
    if not (decision and decision.ranked and baseline.has_answer) or baseline.findings.has_exact_answer:
        return []
    every = {*choose_candidate.top_candidates(decision), *decision.shown, *decision.earlier}
    return list({c.chunk.id: c.chunk for c in sorted(every, key=lambda c: c.time_order)}.values())


def flag_if_replaced(item: EvidenceItem, baseline: AnswerDraft) -> EvidenceItem:
    """Flag a passage whose value was replaced, so that a sentence which states that value as true is withheld."""
    decision = baseline.decision
    old = next((c for c in decision.earlier if c.chunk.id == item.id), None) if decision else None
    if not (decision and old) or item.retired:
        return item
    retired = RetiredValueTerms(frozenset(content_terms(old.value)))
    source = replace(item.source, standing=_REPLACED, outdated=True)
    return replace(item, source=source, retired=(retired,), companions=(decision.shown[0].chunk.id,))


def check_against_reader(
    written: AnswerDraft, baseline: AnswerDraft, text: str, cited: Collection[Id], *, may_differ: bool
) -> AnswerDraft:
    """Mark a model's `text` as unsure if it does not give the reader's answer, unless it `may_differ`."""
    decision, words = baseline.decision, value_words(text)
    source_ids = {source.id for source in written.sources}
    earlier = [source for source in baseline.earlier if source.id in source_ids]
    written = replace(written, value=None, earlier=earlier, related=[], is_sure=True)
    if any(name.kind in ("query", "web") for name in cited):
        return written
    if baseline.value and value_words(baseline.value) <= words:
        return replace(written, value=baseline.value)
    if not (baseline.is_checked or baseline.has_answer):
        return with_unsure_note(written, unsure_line("unchecked"))
    if decision is None or baseline.findings.has_exact_answer:
        return written if baseline.is_sure else with_unsure_note(written, str(split_headline(baseline.text)[0]))
    cites_baseline = any(source.id in cited for source in baseline.sources)
    is_the_passage = baseline.certainty == "sure" and not baseline.value and cites_baseline
    if may_differ or is_the_passage:
        return written
    return _check_against_decision(written, decision, words, cited)


def _check_against_decision(
    written: AnswerDraft, decision: AnswerDecision, words: Set[str], cited: Collection[Id]
) -> AnswerDraft:
    unsure = with_unsure_note(written, unsure_line(decision.doubt or "weak"))
    if not decision.ranked:  # A list or a past value, which the reader has decided alone, or nothing at all.
        return written if decision.certainty == "sure" else unsure
    best = decision.ranked[0][1]
    # Agreement settles whether a passage is relevant. It does not settle whether a value still holds.
    gives_best = best.chunk.id in cited and value_words(best.value) & words
    is_agreed = gives_best and decision.doubt in (None, "weak", "several")
    if is_agreed and choose_candidate.update_decision(decision, best).certainty == "sure":
        return replace(written, value=best.value if value_words(best.value) <= words else None)
    return unsure


def with_unsure_note(written: AnswerDraft, line: str) -> AnswerDraft:
    """Mark a model's answer as unsure. Its text has been shown already, so the reason goes into a note."""
    return replace(written, is_sure=False, value=None, earlier=[], related=[], notes=[*written.notes, line])
