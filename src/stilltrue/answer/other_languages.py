"""Complete an answer in a multilingual memory. The reader knows only English, so other text is quoted as unsure."""

import re
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, join_paragraphs, unique_sources
from stilltrue.answer.extractive.format_answer import UNSURE_MESSAGES
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text, passage_answers
from stilltrue.answer.quotes.select_sentences import Quote, as_hit, candidate_quotes
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.results.search import Chunk
from stilltrue.search.multilingual_scan import MultilingualScan
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store import chunks

_LATER_CANDIDATES = 4
# A later passage may be a change if its similarities to the question and to the answer's passage average this much.
# Chosen on two made-up lives with their changes translated: a lower value only makes right answers unsure.
_MIN_CHANGE_SIMILARITY = 0.3
# An English question is answered from another language only by a sentence this similar to it.
_MIN_ANSWER_SIMILARITY = 0.45


def complete_answer(
    context: Context, question: ContextualQuestion, found: DetailedSearchResult, draft: AnswerDraft
) -> AnswerDraft:
    if (scan := found.multilingual) is None:
        return draft
    if not (draft.has_answer or found.query.is_foreign):
        draft = _answer_from_foreign_hits(context, question, found, scan) or draft
    if draft.has_answer and (later := _possible_change(context, question, found, scan, draft)):
        [source] = passage_answers.flag_retired_values(context, [answer_text.source_from_quotes([later])])
        draft = replace(
            draft,
            text=join_paragraphs(draft.text, answer_text.format_quote(source)),
            sources=unique_sources(*draft.sources, source),
            found=[(source.id, True), *draft.found],
        )
        return draft.as_unsure(UNSURE_MESSAGES["changed"])
    return draft


def _answer_from_foreign_hits(
    context: Context, question: ContextualQuestion, found: DetailedSearchResult, scan: MultilingualScan
) -> AnswerDraft | None:
    hits = [hit for hit in found.result.hits[: answer_text.MAX_HITS_READ] if scan.handles_chunk(hit.id.number)]
    similar = {quote.hit.id for quote in candidate_quotes(found, hits) if (quote.cosine or 0) >= _MIN_ANSWER_SIMILARITY}
    if not similar:
        return None
    narrowed = replace(found, result=replace(found.result, hits=[hit for hit in hits if hit.id in similar]))
    draft = replace(passage_answers.answer_with_passages(context, question, narrowed), hits=list(found.result.hits))
    return replace(draft, is_checked=False).as_unsure(UNSURE_MESSAGES["unchecked"]) if draft.has_answer else None


def _possible_change(
    context: Context,
    question: ContextualQuestion,
    found: DetailedSearchResult,
    scan: MultilingualScan,
    draft: AnswerDraft,
) -> Quote | None:
    """Find later text that resembles the answer's passage, where either is in a language that was not read."""
    of_facts = [fact.chunk for fact in draft.findings.facts]
    cited = [*(source.id for source in draft.sources if source.id.kind == "chunk"), *of_facts]
    with context.database.read() as tx:
        if not (shown := chunks.fetch(tx, [name.number for name in cited])):
            return None
        anchor = max(shown.values(), key=lambda chunk: chunk.time)
        catalog, allowed = context.searcher.filter_chunks(tx, question.filters)
        times = catalog.columns["time"]
        later = allowed & (times > to_micros(anchor.time)) & ~catalog.columns["outdated"]
        if period := found.result.range:
            later &= times < to_micros(period.end)
        resembling = scan.resembling(tx, anchor.id.number, later, _LATER_CANDIDATES)
        rivals = [as_hit(chunk) for chunk in chunks.fetch(tx, list(resembling)).values() if not _repeats(chunk, anchor)]
    quotes = [quote for quote in candidate_quotes(found, rivals) if quote.hit.id not in question.excluded_chunks]
    scored = [(((quote.cosine or 0) + resembling[quote.hit.id.number]) / 2, quote) for quote in quotes]
    score, best = max(scored, key=lambda entry: entry[0], default=(0, None))
    return best if score >= _MIN_CHANGE_SIMILARITY else None


def _repeats(later: Chunk, anchor: Chunk) -> bool:
    """Return whether the later text has the same figures, and so says the same again."""
    new, old = (set(re.findall(r"\d+", chunk.text)) for chunk in (later, anchor))
    return later.text == anchor.text or bool(new and new == old)
