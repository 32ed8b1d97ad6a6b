"""Whether what was found answers the question at all, and which quotations to give."""

import math
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from stilltrue.answer.quotes.select_sentences import Quote, with_replies
from stilltrue.ids import Id
from stilltrue.search.chunk_flags import traits_of
from stilltrue.search.searcher import Found
from stilltrue.text.terms import run_length, stem, terms, words

MOST_QUOTES = 3

# A quotation is relevant when `cosine + COVER * cover + KNOWN * known` reaches the floor. Chosen on the
# tuning halves of the questions in benchmarks/data.
COVER = 0.25
KNOWN = 0.2
# The best cosine that chance gives rises with the number of chunks, so the floor does too:
# 0.31 for five notes, 0.53 for 500 chunks, and the highest from about 4,000.
LOWEST_FLOOR, FLOOR_GROWTH, HIGHEST_FLOOR = 0.29, 0.033, 0.72
# Once one quotation is relevant, the others may fall this far short.
SLACK = 0.08
# A chunk that is only offered for a follow-up needs one of these too, since a small store has a low floor.
OFFERED_COVER, OFFERED_COSINE = 0.25, 0.3
# With no vectors, this much of the question must be in the chunk. Less in a script without spaces,
# where many of the question's runs of characters straddle two words.
KEYWORD_FLOOR, UNSPACED_FLOOR = 0.4, 0.15
# A passage with this share of the question's words is given as sure.
CLOSE_COVER = 0.75

# Points, on the scale of a hit's score, for the fit of the sentence itself.
SENTENCE_COSINE, SENTENCE_COVER, WANTED_TRAIT = 5.0, 1.5, 1.0
# Code seldom answers without the sentence that introduces it, unless it is what the question names.
BARE_CODE = -2.5
# A further quotation is given only if it is within this many points of the first.
RUNNER_UP = 2.0
# Every sentence of the best chunk shares its score, so a second one from it must stand out more.
SAME_CHUNK = 1.2

_ABOUT_ASKING = re.compile(r"\b(ask|question|wonder|want(ed)? to know)", re.IGNORECASE)
_OF_READING = frozenset(terms("read article page post saw"))
_MOST_DESCRIBING = 3
_CODE = re.compile(r"[a-z]\S*\d\S*")


def choose(found: Found, quotes: list[Quote]) -> list[Quote]:
    """The best first. None at all, if nothing is relevant."""
    quotes = with_replies(found, quotes)
    if not _ABOUT_ASKING.search(found.query.subject):
        quotes = [quote for quote in quotes if not quote.only_asks]
    margins = [_margin(found, quote) for quote in quotes]
    if max(margins, default=-1) < 0 or asks_for_an_unknown_code(found):
        return []
    near = [quote for quote, margin in zip(quotes, margins, strict=True) if margin >= -SLACK]
    ranked = sorted(((_fit(found, quote), quote) for quote in near), key=lambda entry: -entry[0])
    if found.named_authors and is_by_the_named(found, ranked[0][1]):
        ranked = [entry for entry in ranked if is_by_the_named(found, entry[1])]
    chosen: list[Quote] = []
    for fit, quote in ranked:
        fit -= SAME_CHUNK * sum(quote.hit.id == other.hit.id for other in chosen)
        if (
            fit >= ranked[0][0] - RUNNER_UP
            and len(chosen) < MOST_QUOTES
            and not any(_repeats(quote, c) for c in chosen)
        ):
            chosen.append(quote)
    return _in_reading_order(chosen)


def runners_up(found: Found, quotes: list[Quote]) -> list[Id]:
    """The chunks that are worth showing when more is asked for, the best first."""
    near = {
        quote.hit.id
        for quote in quotes
        if _margin(found, quote) >= -2 * SLACK and not quote.only_asks
        if quote.chunk_cover >= OFFERED_COVER or (quote.cosine or 0) >= OFFERED_COSINE
    }
    # Another document is more likely to be wanted than more of the same.
    seen: Counter[object] = Counter()
    places = {}
    for hit in found.result.hits:
        seen[hit.url or hit.id] += 1
        places[hit.id] = seen[hit.url or hit.id] > 1
    return sorted((name for name in places if name in near), key=places.__getitem__)


def is_by_the_named(found: Found, quote: Quote) -> bool:
    """Whether it is by or about whom the question names. A note with no author may be about anyone."""
    author, said = quote.hit.author, set(words(quote.hit.text))
    return not author or any(name == author or said.intersection(words(name)[:1]) for name in found.named_authors)


def is_close(found: Found, quote: Quote) -> bool:
    """Whether it is plainly the passage that the question describes."""
    return quote.chunk_cover >= CLOSE_COVER * _coverable(found)


def _coverable(found: Found) -> float:
    """The share of the question's words that a passage can have: no article calls itself one, or says "read"."""
    own = sum(rarity for key, rarity in found.rarities.items() if key not in _OF_READING)
    return own / sum(found.rarities.values()) if own else 1


def asks_for_details(found: Found) -> bool:
    """It has many words of content, and does not just describe something that was read."""
    keys = {matches.key.terms[0] for matches in found.matches if matches.key.role == "word"}
    return len(keys) > _MOST_DESCRIBING and keys.isdisjoint(_OF_READING)


def unmentioned(found: Found, quotes: list[str]) -> str | None:
    """A word that tells which one is meant and is nowhere in memory: "bank", where the wifi password is known."""
    known = {m.key.terms[0]: bool(len(m.chunks)) for m in found.matches if m.key.role == "word"}
    quoted = {term for quote in quotes for term in terms(quote)}
    for one, other in pairwise(word for word in words(found.query.subject) if word != "s"):
        for word, beside, tells in ((one, other, not one.endswith("ed")), (other, one, other.isdigit())):
            if (
                tells
                and not run_length(word)
                and known.get(stem(word)) is False
                and stem(beside) in quoted & known.keys()
            ):
                return word
    return None


def _in_reading_order(chosen: list[Quote]) -> list[Quote]:
    """Quotations of one chunk stand together as they were written, and are joined where they touch."""
    chunks = list(dict.fromkeys(quote.hit.id for quote in chosen))
    ordered: list[Quote] = []
    for quote in sorted(chosen, key=lambda quote: (chunks.index(quote.hit.id), quote.start)):
        if ordered and (ordered[-1].hit.id, ordered[-1].end) == (quote.hit.id, quote.start):
            ordered[-1] = replace(ordered[-1], end=quote.end)
        else:
            ordered.append(quote)
    return ordered


def _margin(found: Found, quote: Quote) -> float:
    keys = [matches for matches in found.matches if matches.key.role == "word"]
    if quote.cosine is None:
        is_unspaced = any(run_length(matches.key.terms[0]) for matches in keys)
        return quote.chunk_cover - (UNSPACED_FLOOR if is_unspaced else KEYWORD_FLOOR) * _coverable(found)
    known = sum(m.rarity for m in keys if len(m.chunks)) / (sum(m.rarity for m in keys) or 1)
    floor = min(LOWEST_FLOOR + FLOOR_GROWTH * math.log10(found.searched) ** 2, HIGHEST_FLOOR)
    # An identifier that was found is the answer, though it means nothing to the embedder.
    is_exact = quote.cover > 0.99 and bool(found.query.literals)
    return max(quote.cosine + COVER * quote.chunk_cover + KNOWN * known - floor, 0 if is_exact else -1)


def asks_for_an_unknown_code(found: Found) -> bool:
    """What is stored about INV-2041 is very close in meaning to a question about INV-2042, and no answer."""
    missing = {m.key.terms for m in found.matches if m.key.role == "exact" and not len(m.chunks)}
    return any(_CODE.fullmatch(literal) and tuple(terms(literal)) in missing for literal in found.query.literals)


def _fit(found: Found, quote: Quote) -> float:
    traits = traits_of(quote.text)
    cover = SENTENCE_COVER if quote.cosine is not None else SENTENCE_COVER + SENTENCE_COSINE / 3
    return (
        quote.hit.score
        + SENTENCE_COSINE * (quote.cosine or 0)
        + cover * quote.cover
        + WANTED_TRAIT * (traits & found.query.wants).bit_count()
        + BARE_CODE * (quote.is_code and not found.query.literals)
    )


def _repeats(quote: Quote, chosen: Quote) -> bool:
    if quote.hit.id == chosen.hit.id:
        return quote.start < chosen.end and chosen.start < quote.end
    return words(quote.text) == words(chosen.text)
