"""Give a model that writes the reader's candidates, and hold what it wrote against the reader's decision."""

from collections.abc import Collection
from dataclasses import replace

from stilltrue.answer.draft import Draft
from stilltrue.answer.evidence import Piece, Retired
from stilltrue.answer.extractive.present import unsure_line
from stilltrue.answer.llm import choose_candidate
from stilltrue.ids import Id
from stilltrue.results.search import Chunk
from stilltrue.text.terms import telling
from stilltrue.text.value_kinds import value_words

_REPLACED = "Replaced by a later passage"


def candidates(first: Draft) -> list[Chunk]:
    """In time order."""
    decision = first.decision
    if not (decision and decision.ranked and first.has_answer) or first.findings.settles:
        return []
    every = sorted(
        {*choose_candidate.candidates_of(decision), *decision.shown, *decision.earlier}, key=lambda one: one.order
    )
    return list({one.chunk.id: one.chunk for one in every}.values())


def marked(piece: Piece, first: Draft) -> Piece:
    """A passage whose value has been replaced gets a warning, so that a sentence which gives it as true is withheld."""
    decision = first.decision
    old = next((one for one in decision.earlier if one.chunk.id == piece.id), None) if decision else None
    if not (decision and old) or piece.retired:
        return piece
    retired = Retired(frozenset(telling(old.value)))
    source = replace(piece.source, standing=_REPLACED, outdated=True)
    return replace(piece, source=source, retired=(retired,), beside=(decision.shown[0].chunk.id,))


def judged(written: Draft, first: Draft, text: str, cited: Collection[Id], *, may_differ: bool) -> Draft:
    """A model's `text` is sure only if it gives what the reader favours, unless it `may_differ`."""
    decision, said = first.decision, value_words(text)
    earlier = [source for source in first.earlier if source.id in {one.id for one in written.sources}]
    written = replace(written, value=None, earlier=earlier, related=[], is_sure=True)
    if any(name.kind in ("query", "web") for name in cited):
        return written
    if first.value and value_words(first.value) <= said:
        return replace(written, value=first.value)
    if not (first.is_checked or first.has_answer):
        return in_doubt(written, unsure_line("unchecked"))
    if decision is None or first.findings.settles:
        return written if first.is_sure else in_doubt(written, first.text.partition("\n\n")[0])
    is_the_passage = first.certainty == "sure" and not first.value and any(one.id in cited for one in first.sources)
    if may_differ or is_the_passage:
        return written
    if not decision.ranked:  # A list or a past value, which the reader has decided alone, or nothing at all.
        return written if decision.certainty == "sure" else in_doubt(written, unsure_line(decision.doubt or "weak"))
    best = decision.ranked[0][1]
    # Agreement settles whether a passage is to the point. It does not settle whether a value still holds.
    is_agreed = (
        best.chunk.id in cited and value_words(best.value) & said and decision.doubt in (None, "weak", "several")
    )
    if is_agreed and choose_candidate.updated(decision, best).certainty == "sure":
        return replace(written, value=best.value if value_words(best.value) <= said else None)
    return in_doubt(written, unsure_line(decision.doubt or "weak"))


def in_doubt(written: Draft, line: str) -> Draft:
    """Its text has been shown already, so the reason goes into a note."""
    return replace(written, is_sure=False, value=None, earlier=[], related=[], notes=[*written.notes, line])
