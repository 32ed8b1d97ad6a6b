"""Count the tokens that this device has spent, by model."""

from collections.abc import Iterable

from stilltrue.results.answers import TokenUsage
from stilltrue.store.database import Transaction


def add(tx: Transaction, calls: Iterable[tuple[str, int, int]]) -> None:
    """Add model calls, each given as (model, input tokens, output tokens)."""
    tx.sql.executemany(
        "INSERT INTO usage VALUES (?, ?, 1, ?, ?) ON CONFLICT DO UPDATE SET "
        "calls = calls + 1, input = input + excluded.input, output = output + excluded.output",
        ((tx.scope, *call) for call in calls),
    )


def by_model(tx: Transaction) -> dict[str, TokenUsage]:
    rows = tx.rows(
        "SELECT model, sum(calls), sum(input), sum(output) FROM usage WHERE ?1 IS NULL OR scope = ?1 GROUP BY model",
        tx.confined_to,
    )
    return {model: TokenUsage(*counts) for model, *counts in rows}
