"""Build what an assistant is told at the start of a conversation: a project's rules, decisions and latest work."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stilltrue.context import Context
from stilltrue.facts import prefetch
from stilltrue.facts.fact_text import escape_citations, format_fact_status, format_slot_and_value
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.observations import ValuePeriod
from stilltrue.results.facts import CURRENT_STATUSES, Fact, FactBrief
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.store import chunks, conversations
from stilltrue.store.facts import facts, marks, observations
from stilltrue.text.formatting import format_day

_MAX_FACTS_READ = 400
_RECENT_MICROS, _MAX_RECENT_CHANGES = 14 * DAY_MICROS, 3
_REQUEST_CHARACTERS, _REPLY_CHARACTERS = 140, 240
_HEADINGS = {
    "rule": "The user's standing rules:",
    "decision": "Decisions, the newest first:",
    "other": "Other facts:",
    "shared": "The user's preferences in every project:",
    "doubted": "In doubt, so ask before relying on them:",
}
_OUR_TAG = re.compile(r"<(?=/?stilltrue-memory)", re.IGNORECASE)


class _Entry(NamedTuple):
    section: str
    fact: Fact
    line: str


def build_brief(context: Context, tokens: int) -> FactBrief:
    """The facts take about `tokens`, but pinned ones are never cut. The changes and the last exchange are extra."""
    secrets = SecretFilter(context.database)
    with fact_read_transaction(context) as reader:
        tx, pinned, shared = reader.tx, marks.marked_facts(reader.tx, "pinned"), shared_facts(reader)
        own = _own_facts(reader, pinned, tokens)
        retired = _lately_retired(reader)
        with tx.as_owner():  # A shared fact's secrets are told by the text around it, in its own scope.
            mask = secrets.masker([*own, *shared, *retired]).mask if context.hides_secrets else str
        entries = [_Entry(_section(fact, pinned), fact, mask(format_line(reader, fact))) for fact in own]
        entries += [_Entry("shared", fact, mask(format_line(reader, fact))) for fact in shared if fact not in own]
        kept = _fit_to_budget(entries, pinned, tokens)
        lines = [
            line
            for section, heading in _HEADINGS.items()
            for line in _with_heading(heading, _lines(kept, section, pinned))
        ]
        lines += _with_heading("Lately reversed, so no longer true:", [f"- {quote(mask(one.text))}" for one in retired])
        lines += _last_exchange(reader, secrets)
    return FactBrief("\n".join(lines), [entry.fact for entry in kept], len(kept) < len(entries))


def shared_facts(reader: FactReader) -> list[Fact]:
    """Return the facts that the user has chosen to give to every project."""
    numbers = sorted(marks.marked_facts(reader.tx, "shared"))
    with reader.tx.as_owner():
        return [fact for fact in reader.facts_by_numbers(numbers) if fact.status in CURRENT_STATUSES]


def format_line(reader: FactReader, fact: Fact) -> str:
    slot = None if fact.value == fact.text else format_slot_and_value(fact)
    standing = format_fact_status(fact, reader.tx.clock.now()) if fact.stale_from or fact.contested_by else None
    remarks = [slot and quote(slot), standing and standing.lower(), "may no longer hold" if fact.doubts else None]
    return f"- {quote(fact.text)}" + "".join(f" ({remark})" for remark in remarks if remark)


def quote(text: str) -> str:
    """Put stored text on one line in quotation marks, so that it cannot pose as part of the brief."""
    return escape_citations(_OUR_TAG.sub("‹", json.dumps(" ".join(text.split()), ensure_ascii=False)))


def _own_facts(reader: FactReader, pinned: set[int], tokens: int) -> list[Fact]:
    """Return the rules and decisions, and then the other facts in order of use."""
    periods = [
        period
        for attribute in ("rule", "decision")
        for period in facts.valid_at(reader.tx, WE_SUBJECT, attribute, reader.at, -1)
    ]
    newest = sorted(periods, key=lambda period: -period.confirmed)[:_MAX_FACTS_READ]
    found = [
        *reader.facts_by_numbers(pinned),
        *reader.build_facts(newest),
        *prefetch.build_brief(reader, 4 * tokens).facts,
    ]
    return list({fact.id: fact for fact in found if fact.status in CURRENT_STATUSES}.values())


def _section(fact: Fact, pinned: set[int]) -> str:
    if fact.doubts and fact.id.number not in pinned:
        return "doubted"
    if fact.id.number in pinned or fact.attribute == "rule":
        return "rule"
    return "decision" if fact.subject == WE_SUBJECT else "other"


def _fit_to_budget(entries: list[_Entry], pinned: set[int], tokens: int) -> list[_Entry]:
    """Keep the pinned facts, and then those that are surest to be meant. Doubted ones come last."""

    def priority(entry: _Entry) -> tuple[bool, bool, float]:
        return entry.fact.id.number not in pinned, entry.section == "doubted", -round(entry.fact.confidence, 1)

    kept = []
    for entry in sorted(entries, key=priority):
        if (size := estimate_tokens(entry.line)) <= tokens or entry.fact.id.number in pinned:
            tokens -= size
            kept.append(entry)
    return kept


def _lines(entries: list[_Entry], section: str, pinned: set[int]) -> list[str]:
    chosen = sorted(
        (one for one in entries if one.section == section), key=lambda one: one.fact.confirmed, reverse=True
    )
    return [one.line for one in sorted(chosen, key=lambda one: one.fact.id.number not in pinned)]


def _with_heading(heading: str, lines: Iterable[str]) -> list[str]:
    return [heading, *listed] if (listed := list(lines)) else []


def _lately_retired(reader: FactReader) -> list[Fact]:
    """Return the rules and decisions that were replaced lately, which the project's code may still follow."""
    changed = facts.ended_or_contested(reader.tx, reader.at - _RECENT_MICROS)
    ended = [
        fact for fact in changed if fact.successor and fact.has_ended(reader.at) and fact.slot.subject == WE_SUBJECT
    ]
    # A value that has come back holds again.
    over = [fact for fact in ended if fact.value not in {now.value for now in reader.current_replacements(fact)}]
    over = [fact for fact in over if not _was_edited(reader, fact)]
    return reader.build_facts(sorted(over, key=lambda fact: -fact.changed)[:_MAX_RECENT_CHANGES])


def _was_edited(reader: FactReader, fact: ValuePeriod) -> bool:
    """Whether the user corrected the fact by its id. The new wording may well say all that the old one did."""
    return any(one.is_direct_retraction and one.is_from_user for one in observations.by_fact(reader.tx, fact.number))


def _last_exchange(reader: FactReader, secrets: SecretFilter) -> Iterator[str]:
    numbers = conversations.last_exchange(reader.tx, None)
    said = list((chunks.fetch(reader.tx, numbers) | secrets.masked(numbers)).values())
    if said:
        day = format_day(max(chunk.time for chunk in said))
        yield f"The last conversation ({said[0].app}, {day}) ended with:"
    for chunk in sorted(said, key=lambda chunk: chunk.author != "user"):
        if chunk.author == "user":
            yield f"- User: {quote(textwrap.shorten(chunk.text, _REQUEST_CHARACTERS, placeholder=' …'))}"
        else:  # A reply says what is left to do at its end.
            yield f"- Assistant: {quote(textwrap.shorten(chunk.text[::-1], _REPLY_CHARACTERS, placeholder=' …')[::-1])}"
