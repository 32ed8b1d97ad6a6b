"""Ignore matches inside secrets for a caller who may not see them, so that a preview cannot confirm a guess."""

from stilltrue.forget.select import ErasureCandidate
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.store import chunks
from stilltrue.store.database import Database, Transaction
from stilltrue.store.facts import observations
from stilltrue.text.phrases import PhraseMatcher


def without_matches_in_secrets(
    database: Database, tx: Transaction, found: list[ErasureCandidate], phrase: PhraseMatcher
) -> list[ErasureCandidate]:
    """Keep the candidates that still match once their secrets are masked."""
    secret_filter = SecretFilter(database)

    def still_matches(candidate: ErasureCandidate) -> bool:
        if candidate.reason == "named" or not (candidate.observations or candidate.kind == "chunk"):
            return True
        rows = observations.by_numbers(tx, candidate.observations)
        numbers = set(observations.chunk_numbers(tx, rows).values()) if rows else {candidate.number}
        sources = list(chunks.fetch(tx, sorted(numbers)).values())
        masker = secret_filter.masker(sources)
        stated = [text for row in rows.values() for text in (row.sentence, row.subject, row.attribute, row.value)]
        texts = stated or candidate.names or [source.text for source in sources]
        return any(phrase(masker.mask(text)) for text in texts if text)

    return list(filter(still_matches, found))
