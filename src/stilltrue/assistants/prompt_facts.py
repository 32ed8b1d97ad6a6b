"""Choose the few facts that bear on a prompt, which may be none."""

from stilltrue.assistants.brief import format_line, shared_facts
from stilltrue.context import Context
from stilltrue.facts import outdated_chunks
from stilltrue.facts.fact_text import format_slot_and_value
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.results.facts import CURRENT_STATUSES, Fact, FactBrief
from stilltrue.search.filters import SearchFilters
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.store.facts import facts
from stilltrue.text.terms import content_terms

MAX_FACTS = 4
_MAX_PROMPT_CHARACTERS, _MAX_HITS, _MAX_TERMS, _MAX_FACTS_PER_TERM, _MAX_COMPARED = 1000, 20, 16, 4, 24
# A fact bears on a prompt from this cosine. Each word that they share adds to the cosine, up to two words.
_MIN_RELEVANCE, _SHARED_WORD_BONUS = 0.45, 0.1


def facts_for_prompt(context: Context, prompt: str) -> FactBrief:
    """A fact that was replaced stands for the one that replaced it, since a prompt may still use the old name."""
    prompt = prompt[:_MAX_PROMPT_CHARACTERS]
    with fact_read_transaction(context) as reader:
        shared = shared_facts(reader)
        if not (content_terms(prompt) and (shared or facts.has_facts(reader.tx))):
            return FactBrief("", [], False)
    found = context.searcher.search(prompt, _MAX_HITS, SearchFilters(), spread=False)
    with fact_read_transaction(context) as reader:
        terms = sorted(content_terms(prompt), key=lambda term: (-len(term), term))[:_MAX_TERMS]
        numbers = [
            one.number
            for of_hit in outdated_chunks.facts_by_chunk(reader.tx, found.result.hits).values()
            for one in of_hit
        ]
        numbers += (
            number for term in terms for number in facts.search_by_terms(reader.tx, [term], _MAX_FACTS_PER_TERM)
        )
        periods = facts.by_numbers(reader.tx, list(dict.fromkeys(numbers))[:_MAX_COMPARED])
        candidates = [*reader.build_facts(periods.values()), *shared[:_MAX_COMPARED]]
        with reader.tx.as_owner():
            mask = SecretFilter(context.database).masker(candidates).mask if context.hides_secrets else str
        scores = _relevance(found, prompt, [mask(f"{one.text} {_slot(one)}") for one in candidates])
        chosen: dict[str, Fact] = {}
        for score, fact in sorted(zip(scores, candidates, strict=True), key=lambda pair: -pair[0]):
            if score >= _MIN_RELEVANCE:
                period = periods.get(fact.id.number)
                holding = reader.build_facts(reader.current_replacements(period)) if period else [fact]
                chosen |= {one.id: one for one in holding if one.status in CURRENT_STATUSES}
        kept = list(chosen.values())[:MAX_FACTS]
        lines = [mask(format_line(reader, fact)) + " (may no longer hold)" * bool(fact.doubts) for fact in kept]
    return FactBrief("\n".join(lines), kept, len(chosen) > len(kept))


def _slot(fact: Fact) -> str:
    return "" if fact.value == fact.text else format_slot_and_value(fact) or ""


def _relevance(found: DetailedSearchResult, prompt: str, texts: list[str]) -> list[float]:
    shared_words = [min(len(content_terms(prompt) & content_terms(text)), 2) for text in texts]
    if found.embedder is None or found.vector is None or not texts:
        return [_MIN_RELEVANCE * count / 2 for count in shared_words]
    cosines = (float(found.embedder.embed_one(text) @ found.vector) for text in texts)
    return [cosine + _SHARED_WORD_BONUS * count for cosine, count in zip(cosines, shared_words, strict=True)]
