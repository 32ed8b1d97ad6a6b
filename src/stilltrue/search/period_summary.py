"""Summarise a period in a few chunks, taking one from each conversation and document before a second from any."""

from typing import NamedTuple

import numpy as np

from stilltrue.store.index.blocks import BoolArray
from stilltrue.store.index.catalog import ChunkCatalog


class PeriodSummary(NamedTuple):
    chunks: list[int]
    """The most informative first."""
    leading: int
    """How many of `chunks` are worth showing by default."""
    total: int
    threads: int
    apps: dict[str, int]
    """The number of chunks from each app, largest first."""


def summarize_period(
    catalog: ChunkCatalog, allowed: BoolArray, favoured: BoolArray, limit: int, *, is_of_reading: bool
) -> PeriodSummary:
    """Pick up to `limit` chunks. Threads with a `favoured` chunk rank first, and then longer threads."""
    columns, chunks = catalog.columns, np.flatnonzero(allowed)
    lengths, previous = columns["length"][chunks].astype(np.int64), columns["previous"][chunks]
    is_favoured, is_authored = favoured[chunks], columns["author"][chunks] != 0
    # A document is represented by its opening, and a conversation by its longest messages.
    is_aside = (previous != 0) & (columns["document"].take(previous, mode="clip") == columns["document"][chunks])
    if is_of_reading and not is_authored.all():  # A page or a file has no author.
        is_aside |= is_authored & ((previous != 0) | (columns["next"][chunks] != 0))
        is_favoured |= ~is_authored & ~is_aside
    is_aside &= ~is_favoured
    threads = np.unique(columns["thread"][chunks], return_inverse=True)[1]
    weights = np.bincount(threads, lengths + is_favoured * lengths.sum())
    within = np.lexsort((chunks, -lengths * ~is_aside, ~is_favoured, columns["outdated"][chunks], is_aside, threads))
    turns = np.arange(len(chunks)) - np.searchsorted(threads[within], threads[within])
    order = within[np.lexsort((-columns["time"][chunks][within], -weights[threads[within]], turns, is_aside[within]))]
    leading = int(np.count_nonzero(~is_aside)) or len(chunks)
    counts = np.bincount(columns["app"][chunks])
    apps = {name: int(counts[label]) for name, label in catalog.labels["app"].items() if label < len(counts)}
    ranked = dict(sorted(((name, count) for name, count in apps.items() if count), key=lambda app: -app[1]))
    return PeriodSummary(chunks[order[:limit]].tolist(), leading, len(chunks), len(weights), ranked)
