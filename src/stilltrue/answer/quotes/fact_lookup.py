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
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.search.filters import SearchFilters
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store import chats
from stilltrue.store.chats import TurnStats

# Any two short sentences that start with "I" are similar, so a statement needs a higher cosine than a passage.
_COSINE_ALONE, _COSINE_WITH_A_WORD = 0.4, 0.3


def attach_facts(
    context: Context,
    asked: ContextualQuestion,
    found: DetailedSearchResult,
    quotes: list[Quote],
    passages: list[Quote],
    draft: AnswerDraft,
) -> list[Quote]:
    """Add the relevant facts to the draft, and return the passages that may still be shown.

    A passage that repeats a retired value is replaced by the current fact. If the question is about the past, the
    passage stays, with a warning.
    """
    text, filters = asked.text, asked.filters
    centres = intents.intent_centroids(context.database, found.embedder) if found.embedder else None
    about = intents.classify(text, found.vector, centres)
    about = (
        list(dict.fromkeys([asked.intent, *about])) if asked.intent not in (None, intents.FALLBACK_INTENT) else about
    )
    question = FactQuestion(text, None if found.is_listing else found.result.range)
    is_open, settings = replace(filters, scope=None) == SearchFilters(), context.settings.list()
    is_on, hits = settings["facts.prefetch"] == "on", found.result.hits[: answer_text.MAX_HITS_READ]
    with fact_read_transaction(context) as fact_reader:
        buffer = {}
        if is_on:
            predicted = intents.predict_next(about[0], chats.last_intents(fact_reader.tx, 500))
            buffer = {fact.id: fact for fact in prefetch.prefetch_facts(fact_reader, about[0], predicted)}
        behind = outdated_chunks.facts_by_chunk(fact_reader.tx, [*hits, *(quote.hit for quote in quotes)])
        over = [
            retired_values.find_in_passage(fact_reader, quote.hit, quote.text, settings["user.name"])
            for quote in passages
        ]
        if question.is_past or found.is_listing:
            repeated, overtaken = list(map(fact_reader.build_facts, over)), []
            draft.facts = list(chain(*repeated))
            warnings = (retired_values.format_warning(fact_reader, read) for read in repeated)
            passages = [
                replace(quote, standing=said, is_outdated=True) if said else quote
                for quote, said in zip(passages, warnings, strict=True)
            ]
        else:
            overtaken = list(chain(*over))
            passages = [quote for quote, held in zip(passages, over, strict=True) if not held]
        leads = SearchHitFacts(
            [fact for quote in quotes if _is_close(quote, found) for fact in behind.get(quote.hit.id, [])],
            overtaken,
            None if is_open and not found.is_listing else {fact.number for held in behind.values() for fact in held},
            found.is_listing,
        )
        findings = select_facts.find(fact_reader, question, leads, filters.scope, buffer)
        if is_open and not question.is_past:
            select_facts.add_constraint_reminders(fact_reader, findings, about, filters.scope, buffer)
    cited = [given.fact.id for given in (*findings.given, *findings.reminders)] if is_on else []
    draft.findings, draft.turn = findings, TurnStats(about[0], len(cited), sum(name in buffer for name in cited))
    draft.warm = [fact for fact in buffer.values() if is_open and filters.scope in (None, fact.scope)]
    return passages


def _is_close(quote: Quote, found: DetailedSearchResult) -> bool:
    least = _COSINE_WITH_A_WORD if quote.cover else _COSINE_ALONE
    return found.is_listing or quote.cosine is None or quote.cosine >= least
