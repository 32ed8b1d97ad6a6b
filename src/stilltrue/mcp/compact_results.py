"""Results cut down to what an assistant needs, under the library's field names.

Some clients give their model these records and drop the text, so they too are short and say what is outdated.
"""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from stilltrue.facts.fact_text import defused, standing
from stilltrue.results.changes import Change
from stilltrue.results.facts import HOLDING, Bearing, Fact, Verdict
from stilltrue.results.search import Chunk, Hit, Period, Source
from stilltrue.search.highlights import highlights
from stilltrue.text.formatting import written_day

Record = dict[str, Any]

# A little over half of the longest chunk.
_EXCERPT = 600
_LEAD = 100
_NAME = 200
_BRIEFLY = 40


def fact(one: Fact, now: datetime, *, whole: bool = False) -> Record:
    return filled(
        id=one.id,
        text=defused(one.text) if whole else excerpt(one.text),
        subject=one.subject,
        attribute=one.attribute,
        value=one.value and excerpt(one.value, most=_NAME),
        status=one.status,
        outdated=_today(one, now).status not in HOLDING,
        standing=_standing(one, now),
        valid_from=moment(one.valid_from),
        valid_until=one.valid_until and moment(one.valid_until),
        confirmed=moment(one.confirmed) if one.confirmed != one.valid_from else None,
        confidence=one.confidence if one.confidence < 1 else None,
        sources=one.sources[-3:],
        superseded_by=one.superseded_by,
        contested_by=one.contested_by,
        reason=of_the_user(one.reason) if one.reason and (whole or one.status == "contested") else None,
        doubts=[{"id": note.id, "text": excerpt(note.text, most=_NAME)} for note in one.doubts],
        scope=one.scope,
    )


def change(one: Change) -> Record:
    sides = {
        name: filled(value=side.value and excerpt(side.value, most=_NAME), source=source(side.source))
        for name, side in (("old", one.old), ("new", one.new))
    }
    topic = excerpt(one.topic, most=_NAME)
    return {"topic": topic, **sides, "time": moment(one.time), "certainty": one.certainty, "status": one.status}


def slot(one: Fact) -> Record:
    return {"id": one.id, "attribute": one.attribute, "value": excerpt(one.value or "", most=_BRIEFLY)}


def passage(chunk: Chunk, bearing: Bearing, now: datetime, query: str | None) -> Record:
    """With a query, a long text is cut to the part that has most of it."""
    said = [
        f"{_standing(one, now)}: {one.id}" + (f", by {one.superseded_by}" if one.status == "superseded" else "")
        for one in bearing.facts
        if _standing(one, now) and (bearing.outdated or one.status in HOLDING)
    ]
    said += [f"{note.id} may have changed it" for one in bearing.facts for note in one.doubts]
    unexplained = "It was undone, or its source has changed since" if bearing.outdated else None
    return filled(
        id=chunk.id,
        text=defused(chunk.text) if query is None else excerpt(chunk.text, query),
        **_provenance(chunk),
        outdated=bearing.outdated,
        standing="; ".join(said) or unexplained,
        facts=[one.id for one in bearing.facts],
        later=chunk.later if isinstance(chunk, Hit) else None,
    )


def source(cited: Source) -> Record:
    quote = excerpt(cited.quote)
    return filled(id=cited.id, quote=quote, **_provenance(cited), outdated=cited.outdated, standing=cited.standing)


def verdict(given: Verdict, now: datetime) -> Record:
    return filled(
        action=given.action,
        reason=of_the_user(given.reason),
        fact=given.fact and fact(given.fact, now),
        retired=[fact(one, now) for one in given.retired],
        similar=[fact(one, now) for one in given.similar],
        doubted=[fact(one, now) for one in given.doubted],
    )


def period(read: Period | None) -> Record | None:
    return {"start": moment(read.start), "end": moment(read.end)} if read else None


def filled(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value is not None and value != []}


def moment(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def excerpt(text: str, query: str = "", most: int = _EXCERPT) -> str:
    if len(text) <= most:
        return defused(text)
    spans = highlights(query, text)

    def variety(start: int) -> int:
        return len({text[a:b].lower() for a, b in spans if start <= a and b <= start + most})

    start = min(max([0, *(max(at - _LEAD, 0) for at, _ in spans)], key=variety), len(text) - most)
    return defused("…" * (start > 0) + text[start : start + most] + "…" * (start + most < len(text)))


def of_the_user(reason: str) -> str:
    """A verdict's reason is worded for the user, and an assistant would take its "you" for itself."""
    reason = reason.replace("you said about yourself", "they said about themselves")
    return re.sub(r"\bYou\b", "The user", re.sub(r"\byou\b", "the user", reason))


def _standing(one: Fact, now: datetime) -> str | None:
    if one.valid_from > now:
        return f"Not true until {written_day(one.valid_from)}"
    ending = f"Until {written_day(one.valid_until)}" if one.valid_until else None
    return standing(_today(one, now), now) or ending


def _today(one: Fact, now: datetime) -> Fact:
    """What was current at the time that was asked for may have ended, or gone stale, since."""
    if one.valid_until and one.valid_until <= now:
        return replace(one, status="superseded" if one.superseded_by else "retracted")
    return replace(one, status="stale") if one.stale_from and one.stale_from <= now else one


def _provenance(chunk: Chunk) -> Record:
    names = {name: getattr(chunk, name) for name in ("author", "app", "title", "heading", "url", "ref")}
    shortened = {name: excerpt(value, most=_NAME) for name, value in names.items() if value}
    return {"time": moment(chunk.time), **shortened, "page": chunk.page, "scope": chunk.scope}
