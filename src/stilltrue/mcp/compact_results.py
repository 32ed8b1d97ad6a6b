"""Results cut down to what an assistant needs, under the library's field names.

Some clients give their model these records and drop the text, so they too are short and say what is outdated.
"""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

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


def compact_fact(one: Fact, now: datetime, *, whole: bool = False) -> CompactRecord:
    return without_empty_fields(
        id=one.id,
        text=escape_citations(one.text) if whole else excerpt(one.text),
        subject=one.subject,
        attribute=one.attribute,
        value=one.value and excerpt(one.value, max_chars=_NAME_CHARS),
        status=one.status,
        outdated=_with_current_status(one, now).status not in CURRENT_STATUSES,
        standing=_validity_note(one, now),
        valid_from=format_timestamp(one.valid_from),
        valid_until=one.valid_until and format_timestamp(one.valid_until),
        confirmed=format_timestamp(one.confirmed) if one.confirmed != one.valid_from else None,
        confidence=one.confidence if one.confidence < 1 else None,
        sources=one.sources[-3:],
        superseded_by=one.superseded_by,
        contested_by=one.contested_by,
        reason=to_third_person(one.reason) if one.reason and (whole or one.status == "contested") else None,
        doubts=[{"id": note.id, "text": excerpt(note.text, max_chars=_NAME_CHARS)} for note in one.doubts],
        scope=one.scope,
    )


def compact_change(one: ValueChange) -> CompactRecord:
    sides = {
        name: without_empty_fields(
            value=side.value and excerpt(side.value, max_chars=_NAME_CHARS), source=compact_source(side.source)
        )
        for name, side in (("old", one.old), ("new", one.new))
    }
    topic = excerpt(one.topic, max_chars=_NAME_CHARS)
    return {
        "topic": topic,
        **sides,
        "time": format_timestamp(one.time),
        "certainty": one.certainty,
        "status": one.status,
    }


def compact_slot(fact: Fact) -> CompactRecord:
    return {"id": fact.id, "attribute": fact.attribute, "value": excerpt(fact.value or "", max_chars=_SLOT_VALUE_CHARS)}


def compact_passage(chunk: Chunk, bearing: ChunkFactStatus, now: datetime, query: str | None) -> CompactRecord:
    """With a query, a long text is cut to the part that has most of it."""
    said = [
        f"{_validity_note(one, now)}: {one.id}" + (f", by {one.superseded_by}" if one.status == "superseded" else "")
        for one in bearing.facts
        if _validity_note(one, now) and (bearing.outdated or one.status in CURRENT_STATUSES)
    ]
    said += [f"{note.id} may have changed it" for one in bearing.facts for note in one.doubts]
    unexplained = "It was undone, or its source has changed since" if bearing.outdated else None
    return without_empty_fields(
        id=chunk.id,
        text=escape_citations(chunk.text) if query is None else excerpt(chunk.text, query),
        **_provenance(chunk),
        outdated=bearing.outdated,
        standing="; ".join(said) or unexplained,
        facts=[one.id for one in bearing.facts],
        later=chunk.later if isinstance(chunk, SearchHit) else None,
    )


def compact_source(cited: CitedSource) -> CompactRecord:
    quote = excerpt(cited.quote)
    return without_empty_fields(
        id=cited.id, quote=quote, **_provenance(cited), outdated=cited.outdated, standing=cited.standing
    )


def compact_verdict(given: Verdict, now: datetime) -> CompactRecord:
    return without_empty_fields(
        action=given.action,
        reason=to_third_person(given.reason),
        fact=given.fact and compact_fact(given.fact, now),
        retired=[compact_fact(one, now) for one in given.retired],
        similar=[compact_fact(one, now) for one in given.similar],
        doubted=[compact_fact(one, now) for one in given.doubted],
    )


def compact_time_range(time_range: TimeRange | None) -> CompactRecord | None:
    return (
        {"start": format_timestamp(time_range.start), "end": format_timestamp(time_range.end)} if time_range else None
    )


def without_empty_fields(**fields: Any) -> CompactRecord:
    return {name: value for name, value in fields.items() if value is not None and value != []}


def format_timestamp(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def excerpt(text: str, query: str = "", max_chars: int = _EXCERPT_CHARS) -> str:
    if len(text) <= max_chars:
        return escape_citations(text)
    spans = highlight_spans(query, text)

    def distinct_matches(start: int) -> int:
        return len({text[a:b].lower() for a, b in spans if start <= a and b <= start + max_chars})

    start = min(
        max([0, *(max(at - _CHARS_BEFORE_MATCH, 0) for at, _ in spans)], key=distinct_matches), len(text) - max_chars
    )
    return escape_citations("…" * (start > 0) + text[start : start + max_chars] + "…" * (start + max_chars < len(text)))


def to_third_person(reason: str) -> str:
    """A verdict's reason is worded for the user, and an assistant would take its "you" for itself."""
    reason = reason.replace("you said about yourself", "they said about themselves")
    return re.sub(r"\bYou\b", "The user", re.sub(r"\byou\b", "the user", reason))


def _validity_note(fact: Fact, now: datetime) -> str | None:
    if fact.valid_from > now:
        return f"Not true until {format_day(fact.valid_from)}"
    ending = f"Until {format_day(fact.valid_until)}" if fact.valid_until else None
    return format_fact_status(_with_current_status(fact, now), now) or ending


def _with_current_status(fact: Fact, now: datetime) -> Fact:
    """What was current at the time that was asked for may have ended, or gone stale, since."""
    if fact.valid_until and fact.valid_until <= now:
        return replace(fact, status="superseded" if fact.superseded_by else "retracted")
    return replace(fact, status="stale") if fact.stale_from and fact.stale_from <= now else fact


def _provenance(chunk: Chunk) -> CompactRecord:
    names = {name: getattr(chunk, name) for name in ("author", "app", "title", "heading", "url", "ref")}
    shortened = {name: excerpt(value, max_chars=_NAME_CHARS) for name, value in names.items() if value}
    return {"time": format_timestamp(chunk.time), **shortened, "page": chunk.page, "scope": chunk.scope}
