"""Store a running count of the passages in each language, which decides how queries are stemmed and embedded."""

import json
from dataclasses import asdict, dataclass, field

from stilltrue.store.database import Transaction


@dataclass
class LanguageCounts:
    """Estimates, since a large import is sampled and deleted passages are not subtracted."""

    last_chunk: int = 0
    passages: int = 0
    foreign_passages: int = 0
    foreign_documents: int = 0
    by_language: dict[str, int] = field(default_factory=dict)


def get_counts(tx: Transaction) -> LanguageCounts:
    return LanguageCounts(**json.loads(tx.meta("languages") or "{}"))


def set_counts(tx: Transaction, counts: LanguageCounts) -> None:
    tx.set_meta("languages", json.dumps(asdict(counts)))


def last_chunk(tx: Transaction) -> int:
    return int(tx.value("SELECT ifnull(max(id), 0) FROM chunks"))


def sample_chunks(tx: Transaction, numbers: range) -> list[tuple[int, str]]:
    """Return the document and text of these chunks. Places are left out, since they are only local names."""
    return tx.rows(
        "SELECT document, substr(text, 1, 1000) FROM json_each(?) CROSS JOIN chunks c ON c.id = value "
        "JOIN documents d ON d.id = document WHERE kind != 'place'",
        json.dumps(list(numbers)),
    )
