"""Decides whether the search results answer the question at all, and which quotes to show."""

import math
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from stilltrue.answer.quotes.select_sentences import Quote, boost_replies
from stilltrue.ids import Id
from stilltrue.search.chunk_flags import compute_chunk_flags
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.text.terms import script_ngram_size, split_words, stem, stemmed_words

MAX_QUOTES = 3

# A quote is relevant when its cosine plus these weighted shares reaches the threshold. Chosen on the tuning halves of
# the questions in benchmarks/data.
COVERAGE_WEIGHT = 0.25
KNOWN_TERMS_WEIGHT = 0.2
# The best cosine by chance rises with the number of chunks, so the threshold does too: 0.31 for five notes, 0.53 for
# 500 chunks, and the maximum from about 4,000.
MIN_RELEVANCE_THRESHOLD, THRESHOLD_GROWTH_RATE, MAX_RELEVANCE_THRESHOLD = 0.29, 0.033, 0.72
# The multilingual embedder finds unrelated sentences more alike. Chosen on XQuAD in German.
# It is left out for scripts without spaces, whose words add less to the relevance.
MULTILINGUAL_THRESHOLD_OFFSET = 0.15
# Once one quotation is relevant, the others may fall this far short.
THRESHOLD_TOLERANCE = 0.08
# A chunk offered for a follow-up must also reach one of these, since a small memory has a low threshold.
MIN_FOLLOW_UP_COVERAGE, MIN_FOLLOW_UP_COSINE = 0.25, 0.3
# With no vectors, this much of the question must be in the chunk. Less in a script without spaces,
# where many of the question's runs of characters straddle two words.
MIN_KEYWORD_COVERAGE, MIN_UNSPACED_SCRIPT_COVERAGE = 0.4, 0.15
# A passage with this share of the question's words is given as sure.
CLOSE_MATCH_COVERAGE = 0.75

# Points, on the scale of a hit's score, for the fit of the sentence itself.
SENTENCE_COSINE_WEIGHT, SENTENCE_COVERAGE_WEIGHT, ANSWER_TYPE_BONUS = 5.0, 1.5, 1.0
# Code seldom answers without the sentence that introduces it, unless it is what the question names.
BARE_CODE_PENALTY = -2.5
# A further quotation is given only if it is within this many points of the first.
MAX_RUNNER_UP_GAP = 2.0
# Every sentence of the best chunk shares its score, so a second one from it must stand out more.
SAME_CHUNK_PENALTY = 1.2

_ABOUT_ASKING = re.compile(r"\b(ask|question|wonder|want(ed)? to know)", re.IGNORECASE)
_READING_TERMS = frozenset(stemmed_words("read article page post saw"))
_MAX_DESCRIPTION_TERMS = 3
_CODE = re.compile(r"[a-z]\S*\d\S*")


def choose_quotes(found: DetailedSearchResult, quotes: list[Quote]) -> list[Quote]:
    """Return the quotes to show, best first, or none if nothing is relevant."""
    quotes = boost_replies(found, quotes)
    if not _ABOUT_ASKING.search(found.query.subject):
        quotes = [quote for quote in quotes if not quote.is_only_question]
    margins = [_relevance_margin(found, quote) for quote in quotes]
    if max(margins, default=-1) < 0 or asks_for_unknown_identifier(found):
        return []
    near = [quote for quote, margin in zip(quotes, margins, strict=True) if margin >= -THRESHOLD_TOLERANCE]
    ranked = sorted(((_quote_score(found, quote), quote) for quote in near), key=lambda entry: -entry[0])
    if found.named_authors and matches_named_author(found, ranked[0][1]):
        ranked = [entry for entry in ranked if matches_named_author(found, entry[1])]
    chosen: list[Quote] = []
    for fit, quote in ranked:
        fit -= SAME_CHUNK_PENALTY * sum(quote.hit.id == other.hit.id for other in chosen)
        is_close = fit >= ranked[0][0] - MAX_RUNNER_UP_GAP
        if is_close and len(chosen) < MAX_QUOTES and not any(_is_duplicate(quote, other) for other in chosen):
            chosen.append(quote)
    return _in_reading_order(chosen)


def runner_up_chunk_ids(found: DetailedSearchResult, quotes: list[Quote]) -> list[Id]:
    """Return the chunks worth showing if the user asks for more, best first."""
    near = {
        quote.hit.id
        for quote in quotes
        if _relevance_margin(found, quote) >= -2 * THRESHOLD_TOLERANCE and not quote.is_only_question
        if quote.chunk_coverage >= MIN_FOLLOW_UP_COVERAGE or (quote.cosine or 0) >= MIN_FOLLOW_UP_COSINE
    }
    # Another document is more likely to be wanted than more of the same.
    seen: Counter[object] = Counter()
    is_repeat = {}
    for hit in found.result.hits:
        seen[hit.url or hit.id] += 1
        is_repeat[hit.id] = seen[hit.url or hit.id] > 1
    return sorted((name for name in is_repeat if name in near), key=is_repeat.__getitem__)


def matches_named_author(found: DetailedSearchResult, quote: Quote) -> bool:
    """Return whether the quote is by or about a person whom the question names. A note with no author always is."""
    author, words = quote.hit.author, set(split_words(quote.hit.text))
    named = found.named_authors
    return not author or any(name == author or words.intersection(split_words(name)[:1]) for name in named)


def is_close_match(found: DetailedSearchResult, quote: Quote) -> bool:
    """Return whether the quote is clearly the passage that the question describes."""
    return quote.chunk_coverage >= CLOSE_MATCH_COVERAGE * _max_coverage(found)


def _max_coverage(found: DetailedSearchResult) -> float:
    """Return the highest term coverage that a passage can reach, since no article contains "article" or "read"."""
    reachable = sum(rarity for key, rarity in found.term_idfs.items() if key not in _READING_TERMS)
    return reachable / sum(found.term_idfs.values()) if reachable else 1


def asks_for_details(found: DetailedSearchResult) -> bool:
    """Return whether the question has many content words and does not merely describe something that was read."""
    keys = {matches.key.terms[0] for matches in found.matches if matches.key.role == "word"}
    return len(keys) > _MAX_DESCRIPTION_TERMS and keys.isdisjoint(_READING_TERMS)


def find_unknown_qualifier(found: DetailedSearchResult, quotes: list[str]) -> str | None:
    """Return a qualifying word that is nowhere in memory, such as "bank" when only the wifi password is known."""
    if found.query.is_foreign:  # Other languages order their words differently.
        return None
    known = {m.key.terms[0]: bool(len(m.chunks)) for m in found.matches if m.key.role == "word"}
    quoted = {term for quote in quotes for term in stemmed_words(quote)}
    for first, second in pairwise(word for word in split_words(found.query.subject) if word != "s"):
        for word, noun, qualifies in ((first, second, not first.endswith("ed")), (second, first, second.isdigit())):
            is_unknown = not script_ngram_size(word) and known.get(stem(word)) is False
            if qualifies and is_unknown and stem(noun) in quoted & known.keys():
                return word
    return None


def _in_reading_order(chosen: list[Quote]) -> list[Quote]:
    """Group quotes by chunk in their written order, and merge those that are adjacent."""
    chunks = list(dict.fromkeys(quote.hit.id for quote in chosen))
    ordered: list[Quote] = []
    for quote in sorted(chosen, key=lambda quote: (chunks.index(quote.hit.id), quote.start)):
        if ordered and (ordered[-1].hit.id, ordered[-1].end) == (quote.hit.id, quote.start):
            ordered[-1] = replace(ordered[-1], end=quote.end)
        else:
            ordered.append(quote)
    return ordered


def _relevance_margin(found: DetailedSearchResult, quote: Quote) -> float:
    keys = [matches for matches in found.matches if matches.key.role == "word"]
    is_unspaced = any(script_ngram_size(matches.key.terms[0]) for matches in keys)
    if quote.cosine is None:
        required = MIN_UNSPACED_SCRIPT_COVERAGE if is_unspaced else MIN_KEYWORD_COVERAGE
        return quote.chunk_coverage - required * _max_coverage(found)
    known = sum(m.idf for m in keys if len(m.chunks)) / (sum(m.idf for m in keys) or 1)
    threshold = MIN_RELEVANCE_THRESHOLD + THRESHOLD_GROWTH_RATE * math.log10(found.searched) ** 2
    threshold += MULTILINGUAL_THRESHOLD_OFFSET * bool(found.multilingual and found.query.is_foreign and not is_unspaced)
    relevance = quote.cosine + COVERAGE_WEIGHT * quote.chunk_coverage + KNOWN_TERMS_WEIGHT * known
    # An identifier that was found is the answer, though it means nothing to the embedder.
    is_exact = quote.coverage > 0.99 and bool(found.query.literals)
    return max(relevance - min(threshold, MAX_RELEVANCE_THRESHOLD), 0 if is_exact else -1)


def asks_for_unknown_identifier(found: DetailedSearchResult) -> bool:
    """Detect a question about INV-2042 when only INV-2041 is stored: very close in meaning, but not the answer."""
    missing = {m.key.terms for m in found.matches if m.key.role == "exact" and not len(m.chunks)}
    codes = filter(_CODE.fullmatch, found.query.literals)
    return any(tuple(stemmed_words(code)) in missing for code in codes)


def _quote_score(found: DetailedSearchResult, quote: Quote) -> float:
    flags = compute_chunk_flags(quote.text)
    cover = SENTENCE_COVERAGE_WEIGHT + (SENTENCE_COSINE_WEIGHT / 3 if quote.cosine is None else 0)
    return (
        quote.hit.score
        + SENTENCE_COSINE_WEIGHT * (quote.cosine or 0)
        + cover * quote.coverage
        + ANSWER_TYPE_BONUS * (flags & found.query.expected_flags).bit_count()
        + BARE_CODE_PENALTY * (quote.is_code and not found.query.literals)
    )


def _is_duplicate(quote: Quote, chosen: Quote) -> bool:
    if quote.hit.id == chosen.hit.id:
        return quote.start < chosen.end and chosen.start < quote.end
    return split_words(quote.text) == split_words(chosen.text)
