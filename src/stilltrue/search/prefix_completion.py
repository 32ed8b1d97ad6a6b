"""Complete the last word of a query that ends in `*`, for search as you type."""

import re
from collections import Counter

from stilltrue.search.name_index import NameIndex
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index import keywords
from stilltrue.store.index.blocks import ChunkIdArray
from stilltrue.store.index.catalog import ChunkCatalog
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.periods.grammar import GRAMMAR
from stilltrue.text.terms import fold_text, split_words, stem

TRAILING_PREFIX_PATTERN = re.compile(r"(?<![^\W_])([^\W_]{1,60})\*$")
# A shorter prefix matches too many words to be useful.
MIN_PREFIX_LENGTH = 3
_MAX_CHUNKS_READ = 20


def complete_last_word(
    tx: Transaction, catalog: ChunkCatalog, text: str, authors: NameIndex, apps: NameIndex, secrets: SecretFilter | None
) -> str:
    """Replace the prefix with its commonest completion in the latest chunks, unless it is already a word."""
    if not (match := TRAILING_PREFIX_PATTERN.search(text)):
        return text
    prefix, bare = fold_text(match[1]), text[:-1]
    is_known = prefix in STOP_WORDS or prefix in GRAMMAR.vocabulary or split_words(prefix) != [prefix]
    if (
        is_known
        or len(prefix) < MIN_PREFIX_LENGTH
        or authors.find_mentions(match[1]).labels
        or apps.exact_labels(prefix)
    ):
        return bare

    def latest_words(found: ChunkIdArray) -> list[str]:
        numbers = found[catalog.visible[found]][-_MAX_CHUNKS_READ:].tolist()
        latest = chunks.fetch(tx, numbers) | (secrets.masked(numbers) if secrets else {})
        texts = (f"{chunk.title or ''} {chunk.heading or ''} {chunk.text}" for chunk in latest.values())
        return [word for text in texts for word in split_words(text)]

    whole = keywords.search_phrase(tx, (stem(prefix),))
    if stem(prefix) in map(stem, latest_words(whole)) if secrets else catalog.visible[whole].any():
        return bare
    # The index has stems, so "runni" is looked for under "run".
    for length in range(len(prefix), max(len(prefix) - 4, MIN_PREFIX_LENGTH) - 1, -1):
        words = latest_words(keywords.search_prefix(tx, prefix[:length]))
        for word, _ in Counter(word for word in words if word.startswith(prefix)).most_common(1):
            return text[: match.start()] + word
    return bare
