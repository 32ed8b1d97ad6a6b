"""All that the steps of one answer have found, ranked together, and as a model reads it."""

import json
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import time
from functools import partial
from typing import NamedTuple

from stilltrue.answer.chat.summary import cut
from stilltrue.answer.evidence import Piece
from stilltrue.context import Context
from stilltrue.facts.fact_text import defused
from stilltrue.ids import Id
from stilltrue.search.highlights import highlights
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.store.secret_context import surroundings
from stilltrue.text.formatting import written_day, written_period
from stilltrue.text.mentioned_dates import spoken_in
from stilltrue.text.periods import Calendar
from stilltrue.text.secrets.masker import Masker
from stilltrue.text.terms import words

# What a list's first piece is worth. Later ones are worth less by reciprocal rank, and lists add up.
PINNED, FOUND, BACKGROUND = 100.0, 1.0, 0.12
# Small, so that each search's best outranks what is middling in several.
_RANK_OFFSET = 3
PREVIEW = 200
# A statement or the result of a query may be far longer than a chunk.
_MOST_TOKENS = 700


class Fitted(NamedTuple):
    pieces: dict[Id, Piece]
    shown: list[str]
    left_out: int
    tokens: int


class Evidence:
    """Threads may share one."""

    def __init__(self, context: Context, masker: Masker | None) -> None:
        """`masker` is the model's, if it may not see secrets."""
        self.calendar, self._masker = context.calendar(), masker
        self._around = partial(surroundings, context.database)
        self._pieces: dict[Id, Piece] = {}
        self._points: dict[Id, float] = {}
        self._named: Counter[str] = Counter()
        self._lock = threading.Lock()

    def add(self, found: Iterable[Piece], worth: float = FOUND) -> list[Piece]:
        unique = list({piece.id: piece for piece in found}.values())
        if self._masker:  # One piece may repeat another's secret without the words that give it away.
            self._masker.learn_from(unique, self._around)
        with self._lock:
            for rank, piece in enumerate(unique):
                self._pieces.setdefault(piece.id, piece)
                self._points[piece.id] = self._points.get(piece.id, 0) + worth * _RANK_OFFSET / (_RANK_OFFSET + rank)
        return unique

    def named(self, ids: Iterable[Id]) -> list[Piece]:
        return [self._pieces[name] for name in ids if name in self._pieces]

    def new_id(self, kind: str) -> Id:
        with self._lock:
            self._named[kind] += 1
            return Id(kind, self._named[kind])

    def ranked(self) -> list[Piece]:
        """Of two with the same words, author and day, the better stays."""
        with self._lock:
            order = sorted(self._pieces.values(), key=lambda piece: -self._points[piece.id])
        unique: dict[object, Piece] = {}
        for piece in order:
            source = piece.source
            is_passage = piece.id.kind in ("chunk", "web")
            unique.setdefault(
                (*words(source.text), source.author, source.time.date()) if is_passage else piece.id, piece
            )
        return list(unique.values())

    def fitted(self, tokens: int, most: int) -> Fitted:
        """A piece comes with all that must be given beside it, or not at all. The best always comes."""
        ranked, kept, shown, used = self.ranked(), dict[Id, Piece](), list[str](), 0
        for piece in ranked[:most]:
            if piece.id in kept or (kept and estimate_tokens(piece.source.text[:1000]) > tokens - used):
                continue
            beside = self.named(name for name in piece.beside if name not in kept)
            written = [self.in_full(one) for one in (piece, *beside)]
            size = estimate_tokens(" ".join(written))
            if used + size <= tokens or not kept:
                kept |= {one.id: one for one in (piece, *beside)}
                shown, used = shown + written, used + size
        return Fitted(kept, shown, len(ranked) - len(kept), used)

    def in_full(self, piece: Piece) -> str:
        return _in_full(self._masked(piece), self.calendar)

    def preview(self, piece: Piece, query: str) -> str:
        return _preview(self._masked(piece), query)

    def without_secrets(self, query: str) -> str:
        """For the web. A local model has seen the secrets in the evidence, and may have put one in its query."""
        masker = Masker()
        masker.learn_from(self.ranked(), self._around)
        return masker.mask(query)

    def _masked(self, piece: Piece) -> Piece:
        """Before it is cut, since half a key is no longer known as one."""
        if not self._masker:
            return piece
        self._masker.learn_from(piece, self._around)
        return replace(piece, source=self._masker.mask_result(piece.source))


def _in_full(piece: Piece, calendar: Calendar) -> str:
    source = piece.source
    spoken = [] if piece.id.kind == "query" else spoken_in(source.text, source.time, calendar)
    dates = dict.fromkeys(f"{_quoted(one.period.phrase)} is {written_period(one.period)}" for one in spoken[:8])
    return _described(piece, cut(source.text, _MOST_TOKENS)) + (f" ({'; '.join(dates)})" if dates else "")


def _preview(piece: Piece, query: str) -> str:
    text = piece.source.text
    if len(text) > PREVIEW and piece.id.kind != "query":
        start = max(next((at for at, _ in highlights(query, text)), 0) - PREVIEW // 4, 0)
        text = "…" * bool(start) + text[start : start + PREVIEW] + "…" * (start + PREVIEW < len(text))
    return _described(piece, text)


def _described(piece: Piece, text: str) -> str:
    """One line of prose, since a small model that reads JSON answers in JSON. Stored text is in quotation marks."""
    source, when = piece.source, piece.source.time
    parts = [f"{when:%a} {written_day(when)}" + (f" {when:%H:%M}" if when.time() != time() and not piece.fact else "")]
    if piece.fact and piece.fact.valid_from.date() != when.date():
        parts.append(f"true since {written_day(piece.fact.valid_from)}")
    url = source.url if (source.url or "").startswith("http") else None  # A file's path stays here.
    named = {"from": source.author, "in": source.app, "titled": source.title, "at": url, "warning:": source.standing}
    parts += [f"{label} {name if name.isalnum() else _quoted(name[:300])}" for label, name in named.items() if name]
    return f"[[{piece.id}]] {', '.join(parts)}: {_quoted(text)}"


def _quoted(text: str) -> str:
    return json.dumps(defused(text), ensure_ascii=False)
