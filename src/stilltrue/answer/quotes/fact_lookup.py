"""Looks up the facts that a question asks for, and the facts behind the passages that answer it."""

from dataclasses import replace
from itertools import chain

from stilltrue.answer.draft import AnswerDraft
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text, select_facts
from stilltrue.answer.quotes.select_facts import FactQuestion, SearchHitFacts
from stilltrue.answer.quotes.select_sentences import Quote
from stilltrue.answer.verify import retired_values
from stilltrue.context import Context
from stilltrue.facts import intents, outdated_chunks, prefetch
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id
from stilltrue.observations import ValuePeriod
from stilltrue.results.facts import Fact
from stilltrue.search.filters import SearchFilters
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store import chats
from stilltrue.store.chats import TurnStats

# Any two short sentences that start with "I" are similar, so a statement needs a higher cosine than a passage.
_COSINE_ALONE, _COSINE_WITH_A_WORD = 0.4, 0.3


def attach_facts(
    context: Context,
    contextual: ContextualQuestion,
    found: DetailedSearchResult,
    quotes: list[Quote],
    passages: list[Quote],
    draft: AnswerDraft,
) -> list[Quote]:
    """Add the relevant facts to the draft, and return the passages that may still be shown.

    A passage that repeats a retired value is replaced by the current fact. If the question is about the past, the
    passage stays, with a warning.
    """
    filters, ranked_intents = contextual.filters, _intents(context, contextual, found)
    question = FactQuestion(contextual.text, None if found.is_listing else found.result.range)
    is_unfiltered, settings = replace(filters, scope=None) == SearchFilters(), context.settings.list()
    prefetches = settings["facts.prefetch"] == "on"
    with fact_read_transaction(context) as fact_reader:
        prefetched = _prefetch(fact_reader, ranked_intents[0]) if prefetches else {}
        repeated = [
            retired_values.find_in_passage(fact_reader, quote.hit, quote.text, settings["user.name"])
            for quote in passages
        ]
        if question.is_past or found.is_listing:
            retired, overtaken = list(map(fact_reader.build_facts, repeated)), []
            draft.facts = list(chain(*retired))
            passages = [_with_warning(fact_reader, *pair) for pair in zip(passages, retired, strict=True)]
        else:
            overtaken = list(chain(*repeated))
            passages = [quote for quote, periods in zip(passages, repeated, strict=True) if not periods]
        hit_facts = _search_hit_facts(fact_reader, found, quotes, overtaken, is_unfiltered)
        findings = select_facts.find(fact_reader, question, hit_facts, filters.scope, prefetched)
        if is_unfiltered and not question.is_past:
            select_facts.add_constraint_reminders(fact_reader, findings, ranked_intents, filters.scope, prefetched)
    cited = findings.facts_and_reminders if prefetches else []
    draft.findings = findings
    draft.turn = TurnStats(ranked_intents[0], len(cited), sum(fact.id in prefetched for fact in cited))
    draft.prefetched = [fact for fact in prefetched.values() if is_unfiltered and filters.scope in (None, fact.scope)]
    return passages


def _intents(context: Context, question: ContextualQuestion, found: DetailedSearchResult) -> list[str]:
    """Return the question's intents, led by the one that a routing model chose."""
    centroids = intents.intent_centroids(context.database, found.embedder) if found.embedder else None
    classified = intents.classify(question.text, found.vector, centroids)
    if question.intent is None or question.intent == intents.FALLBACK_INTENT:
        return classified
    return list(dict.fromkeys([question.intent, *classified]))


def _prefetch(fact_reader: FactReader, intent: str) -> dict[Id, Fact]:
    predicted = intents.predict_next(intent, chats.last_intents(fact_reader.tx, 500))
    return {fact.id: fact for fact in prefetch.prefetch_facts(fact_reader, intent, predicted)}


def _with_warning(fact_reader: FactReader, quote: Quote, retired: list[Fact]) -> Quote:
    warning = retired_values.describe_statuses(fact_reader, retired)
    return replace(quote, standing=warning, is_outdated=True) if warning else quote


def _search_hit_facts(
    fact_reader: FactReader,
    found: DetailedSearchResult,
    quotes: list[Quote],
    overtaken: list[ValuePeriod],
    is_unfiltered: bool,
) -> SearchHitFacts:
    hits = [*found.result.hits[: answer_text.MAX_HITS_READ], *(quote.hit for quote in quotes)]
    by_chunk = outdated_chunks.facts_by_chunk(fact_reader.tx, hits)
    quoted = [fact for quote in quotes if _is_close(quote, found) for fact in by_chunk.get(quote.hit.id, [])]
    allowed = None if is_unfiltered and not found.is_listing else {fact.number for fact in chain(*by_chunk.values())}
    return SearchHitFacts(quoted, overtaken, allowed, found.is_listing)


def _is_close(quote: Quote, found: DetailedSearchResult) -> bool:
    threshold = _COSINE_WITH_A_WORD if quote.coverage else _COSINE_ALONE
    return found.is_listing or quote.cosine is None or quote.cosine >= threshold
