"""Finishes the last word of a query that ends in `*`, as while someone types."""

import re
from collections import Counter

from stilltrue.search.named_filters import Names
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index import keywords
from stilltrue.store.index.blocks import Ids
from stilltrue.store.index.catalog import Catalog
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.periods.grammar import GRAMMAR
from stilltrue.text.terms import fold, stem, words

UNFINISHED = re.compile(r"(?<![^\W_])([^\W_]{1,60})\*$")
# A shorter start fits too much to mean anything.
LEAST_LETTERS = 3
_READ = 20


def completed(
    tx: Transaction, catalog: Catalog, text: str, authors: Names, apps: Names, secrets: SecretFilter | None
) -> str:
    """With the commonest word that starts so in the latest chunks, unless it is a word as it stands."""
    if not (match := UNFINISHED.search(text)):
        return text
    start, bare = fold(match[1]), text[:-1]
    is_known = start in STOP_WORDS or start in GRAMMAR.vocabulary or words(start) != [start]
    if is_known or len(start) < LEAST_LETTERS or authors.named_in(match[1]).labels or apps.exactly(start):
        return bare

    def latest_words(found: Ids) -> list[str]:
        numbers = found[catalog.visible[found]][-_READ:].tolist()
        latest = chunks.fetch(tx, numbers) | (secrets.masked(numbers) if secrets else {})
        return [word for one in latest.values() for word in words(f"{one.title or ''} {one.heading or ''} {one.text}")]

    whole = keywords.with_phrase(tx, (stem(start),))
    if stem(start) in map(stem, latest_words(whole)) if secrets else catalog.visible[whole].any():
        return bare
    # The index has stems, so "runni" is looked for under "run".
    for length in range(len(start), max(len(start) - 4, LEAST_LETTERS) - 1, -1):
        said = latest_words(keywords.starting_with(tx, start[:length]))
        for word, _ in Counter(word for word in said if word.startswith(start)).most_common(1):
            return text[: match.start()] + word
    return bare
