"""Shorten the library's results to the JSON records that an assistant gets, keeping the library's field names.

Some clients give their model only these records and not the text, so the records also say what is outdated.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from stilltrue.clock import Clock
from stilltrue.facts.fact_text import escape_citations, format_fact_status
from stilltrue.results.changes import ValueChange
from stilltrue.results.facts import CURRENT_STATUSES, ChunkFactStatus, Fact, Verdict
from stilltrue.results.search import Chunk, CitedSource, SearchHit, TimeRange
from stilltrue.search.highlights import highlight_spans
from stilltrue.text.formatting import format_day

CompactRecord = dict[str, Any]

# A little over half of the longest chunk.
_EXCERPT_CHARS = 600
_CHARS_BEFORE_MATCH = 100
_NAME_CHARS = 200
_SLOT_VALUE_CHARS = 40


class ResultCompactor:
    def __init__(self, clock: Clock, scope: str) -> None:
        self._clock = clock
        # A reply from a single scope names the scope once, and not in every record.
        self._shows_scope = scope == "all"

    def fact(self, fact: Fact, *, whole: bool = False) -> CompactRecord:
        now = self._clock.now()
        return without_empty_fields(
            id=fact.id,
            text=escape_citations(fact.text) if whole else excerpt(fact.text),
            subject=fact.subject,
            attribute=fact.attribute,
            value=fact.value and _shorten(fact.value),
            status=fact.status,
            outdated=_with_current_status(fact, now).status not in CURRENT_STATUSES,
            standing=_validity_note(fact, now),
            valid_from=format_timestamp(fact.valid_from),
            valid_until=fact.valid_until and format_timestamp(fact.valid_until),
            confirmed=format_timestamp(fact.confirmed) if fact.confirmed != fact.valid_from else None,
            confidence=fact.confidence if fact.confidence < 1 else None,
            sources=fact.sources[-3:],
            superseded_by=fact.superseded_by,
            contested_by=fact.contested_by,
            reason=to_third_person(fact.reason) if fact.reason and (whole or fact.status == "contested") else None,
            doubts=[{"id": note.id, "text": _shorten(note.text)} for note in fact.doubts],
            scope=fact.scope if self._shows_scope else None,
        )

    def facts(self, facts: Iterable[Fact]) -> list[CompactRecord]:
        return [self.fact(fact) for fact in facts]

    def change(self, change: ValueChange) -> CompactRecord:
        old, new = (
            without_empty_fields(value=side.value and _shorten(side.value), source=self.source(side.source))
            for side in (change.old, change.new)
        )
        record = {"topic": _shorten(change.topic), "old": old, "new": new, "time": format_timestamp(change.time)}
        return {**record, "certainty": change.certainty, "status": change.status}

    def passage(self, chunk: Chunk, status: ChunkFactStatus, query: str | None) -> CompactRecord:
        """Keep the whole text if `query` is `None`, and otherwise the part that best matches the query."""
        return without_empty_fields(
            id=chunk.id,
            text=escape_citations(chunk.text) if query is None else excerpt(chunk.text, query),
            **self._provenance(chunk),
            outdated=status.outdated,
            standing=_passage_validity_note(status, self._clock.now()),
            facts=[fact.id for fact in status.facts],
            later=chunk.later if isinstance(chunk, SearchHit) else None,
        )

    def source(self, cited: CitedSource) -> CompactRecord:
        quote, provenance = excerpt(cited.quote), self._provenance(cited)
        return without_empty_fields(
            id=cited.id, quote=quote, **provenance, outdated=cited.outdated, standing=cited.standing
        )

    def verdict(self, verdict: Verdict) -> CompactRecord:
        return without_empty_fields(
            action=verdict.action,
            reason=to_third_person(verdict.reason),
            fact=verdict.fact and self.fact(verdict.fact),
            retired=self.facts(verdict.retired),
            similar=self.facts(verdict.similar),
            doubted=self.facts(verdict.doubted),
        )

    def _provenance(self, chunk: Chunk) -> CompactRecord:
        names = {name: getattr(chunk, name) for name in ("author", "app", "title", "heading", "url", "ref")}
        shortened = {name: _shorten(value) for name, value in names.items() if value}
        scope = chunk.scope if self._shows_scope else None
        return {"time": format_timestamp(chunk.time), **shortened, "page": chunk.page, "scope": scope}


def compact_slot(fact: Fact) -> CompactRecord:
    return {"id": fact.id, "attribute": fact.attribute, "value": excerpt(fact.value or "", max_chars=_SLOT_VALUE_CHARS)}


def compact_time_range(period: TimeRange | None) -> CompactRecord | None:
    return {"start": format_timestamp(period.start), "end": format_timestamp(period.end)} if period else None


def without_empty_fields(**fields: Any) -> CompactRecord:
    return {name: value for name, value in fields.items() if value is not None and value != []}


def format_timestamp(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def excerpt(text: str, query: str = "", max_chars: int = _EXCERPT_CHARS) -> str:
    """Cut a long text to the part that has the most distinct words of the query."""
    if len(text) <= max_chars:
        return escape_citations(text)
    spans = highlight_spans(query, text)

    def distinct_matches(start: int) -> int:
        return len({text[a:b].lower() for a, b in spans if start <= a and b <= start + max_chars})

    starts = [0, *(max(at - _CHARS_BEFORE_MATCH, 0) for at, _ in spans)]
    start = min(max(starts, key=distinct_matches), len(text) - max_chars)
    end = start + max_chars
    return escape_citations(f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}")


def to_third_person(reason: str) -> str:
    """Reword a reason that addresses the user, since an assistant would take "you" to mean itself."""
    reason = reason.replace("you said about yourself", "they said about themselves")
    return re.sub(r"\bYou\b", "The user", re.sub(r"\byou\b", "the user", reason))


def _validity_note(fact: Fact, now: datetime) -> str | None:
    if fact.valid_from > now:
        return f"Not true until {format_day(fact.valid_from)}"
    ending = f"Until {format_day(fact.valid_until)}" if fact.valid_until else None
    return format_fact_status(_with_current_status(fact, now), now) or ending


def _with_current_status(fact: Fact, now: datetime) -> Fact:
    """Update the status of a fact that was read as of an earlier time, and has ended or gone stale since."""
    if fact.valid_until and fact.valid_until <= now:
        return replace(fact, status="superseded" if fact.superseded_by else "retracted")
    return replace(fact, status="stale") if fact.stale_from and fact.stale_from <= now else fact


def _passage_validity_note(status: ChunkFactStatus, now: datetime) -> str | None:
    """Say which of the facts in a passage no longer hold or are in doubt."""
    notes = []
    for fact in status.facts:
        if (note := _validity_note(fact, now)) and (status.outdated or fact.status in CURRENT_STATUSES):
            notes.append(f"{note}: {fact.id}" + (f", by {fact.superseded_by}" if fact.status == "superseded" else ""))
    notes += [f"{doubt.id} may have changed it" for fact in status.facts for doubt in fact.doubts]
    return "; ".join(notes) or ("It was undone, or its source has changed since" if status.outdated else None)


def _shorten(text: str) -> str:
    return excerpt(text, max_chars=_NAME_CHARS)
