"""Collects and ranks the evidence that an answer's steps found, and formats it for a model's prompt."""

import json
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import time
from functools import partial
from typing import NamedTuple

from stilltrue.answer.chat.summary import truncate_to_tokens
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.context import Context
from stilltrue.facts.fact_text import escape_citations
from stilltrue.ids import Id
from stilltrue.search.highlights import highlight_spans
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.store.secret_context import load_secret_context
from stilltrue.text.formatting import format_day, format_period
from stilltrue.text.mentioned_dates import find_mentioned_periods
from stilltrue.text.periods import UserCalendar
from stilltrue.text.secrets.masker import SecretMasker
from stilltrue.text.terms import split_words

# The score of a list's first item. Later items score less by reciprocal rank, and scores from all lists are added.
PINNED_WEIGHT, SEARCH_HIT_WEIGHT, BACKGROUND_WEIGHT = 100.0, 1.0, 0.12
# Small, so that each search's best outranks what is middling in several.
_RANK_OFFSET = 3
PREVIEW_CHARACTERS = 200
# A statement or the result of a query may be far longer than a chunk.
_MAX_TOKENS = 700


class PromptEvidence(NamedTuple):
    items: dict[Id, EvidenceItem]
    shown: list[str]
    left_out: int
    tokens: int


class EvidenceSet:
    """The evidence of one answer or task. It is thread-safe."""

    def __init__(self, context: Context, masker: SecretMasker | None) -> None:
        """`masker` is given if the model may not see secrets."""
        self.calendar, self._masker = context.calendar(), masker
        self._chunk_context = partial(load_secret_context, context.database)
        self._items: dict[Id, EvidenceItem] = {}
        self._scores: dict[Id, float] = {}
        self._id_counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def add(self, found: Iterable[EvidenceItem], weight: float = SEARCH_HIT_WEIGHT) -> list[EvidenceItem]:
        unique = list({item.id: item for item in found}.values())
        if self._masker:  # One item may repeat another's secret without the words that identify it.
            self._masker.collect_from_result(unique, self._chunk_context)
        with self._lock:
            for rank, item in enumerate(unique):
                self._items.setdefault(item.id, item)
                self._scores[item.id] = self._scores.get(item.id, 0) + weight * _RANK_OFFSET / (_RANK_OFFSET + rank)
        return unique

    def get_by_ids(self, ids: Iterable[Id]) -> list[EvidenceItem]:
        return [self._items[name] for name in ids if name in self._items]

    def new_id(self, kind: str) -> Id:
        with self._lock:
            self._id_counts[kind] += 1
            return Id(kind, self._id_counts[kind])

    def ranked_items(self) -> list[EvidenceItem]:
        """Return the items best first, keeping only the best of passages with the same words, author and day."""
        with self._lock:
            order = sorted(self._items.values(), key=lambda item: -self._scores[item.id])
        unique: dict[object, EvidenceItem] = {}
        for item in order:
            source, is_passage = item.source, item.id.kind in ("chunk", "web")
            key = (*split_words(source.text), source.author, source.time.date()) if is_passage else item.id
            unique.setdefault(key, item)
        return list(unique.values())

    def fit_to_budget(self, tokens: int, most: int) -> PromptEvidence:
        """Select items within the limits, each with all its companions or not at all. The best is always included."""
        ranked, kept, shown, used = self.ranked_items(), dict[Id, EvidenceItem](), list[str](), 0
        for item in ranked[:most]:
            if item.id in kept or (kept and estimate_tokens(item.source.text[:1000]) > tokens - used):
                continue
            companions = self.get_by_ids(name for name in item.companions if name not in kept)
            written = [self.format_full(member) for member in (item, *companions)]
            size = estimate_tokens(" ".join(written))
            if used + size <= tokens or not kept:
                kept |= {member.id: member for member in (item, *companions)}
                shown, used = shown + written, used + size
        return PromptEvidence(kept, shown, len(ranked) - len(kept), used)

    def format_full(self, item: EvidenceItem) -> str:
        return _format_full(self._masked(item), self.calendar)

    def format_preview(self, item: EvidenceItem, query: str) -> str:
        return _format_preview(self._masked(item), query)

    def mask_query(self, query: str) -> str:
        """Mask a web query. A local model has seen the secrets in the evidence, and may have put one in the query."""
        masker = SecretMasker()
        masker.collect_from_result(self.ranked_items(), self._chunk_context)
        return masker.mask(query)

    def _masked(self, item: EvidenceItem) -> EvidenceItem:
        """Mask an item. This must precede truncation, since half a key is no longer recognised."""
        if not self._masker:
            return item
        self._masker.collect_from_result(item, self._chunk_context)
        return replace(item, source=self._masker.mask_result(item.source))


def _format_full(item: EvidenceItem, calendar: UserCalendar) -> str:
    source = item.source
    mentions = [] if item.id.kind == "query" else find_mentioned_periods(source.text, source.time, calendar)
    periods = (mention.period for mention in mentions[:8])
    dates = dict.fromkeys(f"{_quoted(period.phrase)} is {format_period(period)}" for period in periods)
    line = _format_item(item, truncate_to_tokens(source.text, _MAX_TOKENS))
    return f"{line} ({'; '.join(dates)})" if dates else line


def _format_preview(item: EvidenceItem, query: str) -> str:
    text = item.source.text
    if len(text) > PREVIEW_CHARACTERS and item.id.kind != "query":
        start = max(next((at for at, _ in highlight_spans(query, text)), 0) - PREVIEW_CHARACTERS // 4, 0)
        end = start + PREVIEW_CHARACTERS
        text = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    return _format_item(item, text)


def _format_item(item: EvidenceItem, text: str) -> str:
    """Format an item as one line of prose with stored text quoted. A small model that reads JSON answers in JSON."""
    source, when = item.source, item.source.time
    parts = [f"{when:%a} {format_day(when)}" + (f" {when:%H:%M}" if when.time() != time() and not item.fact else "")]
    if item.fact and item.fact.valid_from.date() != when.date():
        parts.append(f"true since {format_day(item.fact.valid_from)}")
    url = source.url if (source.url or "").startswith("http") else None  # A local file's path is never sent.
    named = {"from": source.author, "in": source.app, "titled": source.title, "at": url, "warning:": source.standing}
    parts += [f"{label} {name if name.isalnum() else _quoted(name[:300])}" for label, name in named.items() if name]
    return f"[[{item.id}]] {', '.join(parts)}: {_quoted(text)}"


def _quoted(text: str) -> str:
    return json.dumps(escape_citations(text), ensure_ascii=False)
