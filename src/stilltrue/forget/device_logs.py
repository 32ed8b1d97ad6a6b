"""Carry an erased phrase or period into the logs that each device keeps to itself."""

from collections.abc import Iterator

from stilltrue.store.blocklist import Blocklist
from stilltrue.store.database import Transaction
from stilltrue.store.logs import assistant_reads, outbound
from stilltrue.store.tombstones import Fingerprint, Tombstones

# Periods are fingerprinted in aligned blocks of 1, 2, 4, … seconds. This many sizes cover 270 years.
_BLOCK_SIZES = 34
_SECOND = 10**6


def period_fingerprints(scope: str | None, since: int | None, until: int) -> Iterator[Fingerprint]:
    """Yield the fingerprints of the fewest blocks that cover the whole seconds of a period."""
    yield ("periods",)
    first, end = max(-(-(since or 0) // _SECOND), 0), until // _SECOND
    while first < end:
        size = max(one for one in range(_BLOCK_SIZES) if first % 2**one == 0 and first + 2**one <= end)
        yield "period", scope, size, first >> size
        first += 2**size


def find_log_entries_to_erase(tx: Transaction, tombstones: Tombstones) -> tuple[set[int], set[int]]:
    """Return the outbound requests and the assistants' queries of an erased period, or with a blocked phrase."""
    blocklists: dict[str, Blocklist] = {}

    def is_erased(scope: str, time: int, text: str) -> bool:
        blocks = ((size, time // _SECOND >> size) for size in range(_BLOCK_SIZES) if has_periods)
        if scope not in blocklists:
            blocklists[scope] = Blocklist(tombstones, scope)
        in_period = any(tombstones.has(("period", of, *block)) for block in blocks for of in (None, scope))
        return in_period or blocklists[scope].has(text)

    has_periods = tombstones.has_from_any_device(("periods",))
    requests, queries = (
        {number for number, scope, time, text in entries if is_erased(scope, time, text)}
        for entries in (outbound.unerased_requests(tx), assistant_reads.unerased_queries(tx))
    )
    return requests, queries
