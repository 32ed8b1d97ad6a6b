"""A watched page that is tied to a slot. What it says now is a fact, which its next change replaces."""

from dataclasses import dataclass, replace
from typing import Any

from stilltrue.context import Context
from stilltrue.documents import DIRECT, FETCHED, Document, Passage, digest
from stilltrue.errors import UsageError
from stilltrue.facts import corrections, record, slots, statements, verdicts
from stilltrue.facts.extract.claims import Claim
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import is_about_user
from stilltrue.facts.statements import MAX_NAME, Speaker, checked
from stilltrue.facts.transactions import read_facts, write_facts
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.observations import Observation, Slot
from stilltrue.results.facts import Verdict
from stilltrue.search.indexing import describe
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import facts, observations
from stilltrue.store.tombstones import Tombstones

# Each confirmation is a row that is kept for good, and the shortest half-life is days.
_CONFIRM_AFTER = 6 * 3600 * 10**6


@dataclass(frozen=True)
class Tie:
    subject: str
    attribute: str
    kind: str | None
    select: str | None
    line: str | None

    @property
    def slot(self) -> str:
        return f"{slots.subject_key(self.subject)} › {slots.attribute_key(self.attribute)}"


def tie_of(
    subject: str | None, attribute: str | None, kind: str | None, select: str | None, line: str | None
) -> Tie | None:
    if all(part is None for part in (subject, attribute, kind, select, line)):
        return None
    subject, attribute = checked("subject", subject, MAX_NAME), checked("attribute", attribute, MAX_NAME)
    if not (subject and attribute):
        raise UsageError('To tie a page to a slot, give both, as in --subject "Red line" --attribute status.')
    if is_about_user(Slot("", slots.subject_key(subject), "")):
        raise UsageError("A page cannot state facts about you. Give the thing that it is about as the subject.")
    picks = checked("selector", select, MAX_NAME), checked("line", line, MAX_NAME)
    return Tie(subject, attribute, Speaker(kind=kind).checked().kind, *picks)


def last_said(fact_reader: FactReader, seen: dict[str, Any]) -> Observation | None:
    return next(iter(observations.by_numbers(fact_reader.tx, [seen.get("observation", 0)]).values()), None)


def hear(
    context: Context, tie: Tie, location: str, value: str | None, seen: dict[str, Any]
) -> tuple[list[Verdict], list[str]]:
    """With no `value`, the page has not changed. `seen` is kept between two fetches."""
    with write_facts(context) as fact_reader:
        tx, last = fact_reader.tx, last_said(fact_reader, seen)
        speaker = Speaker(location, "outside", time=tx.now, kind=tie.kind)
        if last and value in (None, last.value) and last.kind == tie.kind:
            # If the user has ended it, a page that says nothing new does not bring it back.
            held = facts.by_number(tx, facts.stated_by(tx, last.gid))
            if held and fact_reader.is_open(held) and tx.now - held.confirmed >= _CONFIRM_AFTER:
                corrections.respond(fact_reader, speaker, held, "confirm")
            return [], []
        if value is None:
            return [], []
        text = f"{tie.subject}, {tie.attribute}: {value}"
        erased = ImportFilter(Tombstones(tx), tx.scope)
        if erased.keeps_out(text, (tx.now, None)) or erased.blocklist.has(text):
            return [], [f"{location}: What it says was erased before, and stays out until it changes."]
        claim = Claim("state", tie.subject, tie.attribute, value, text)
        placing = observations.placing(tx, last.number) if last else None
        # In a slot that holds many values, nothing else would end the page's last.
        is_many = placing and record.holds_many(tx, placing[0])
        ended = claim._replace(act="retract", value=last.value) if last and is_many else None
        stated = statements.take_given(
            tx, replace(speaker, time=None), claim, _chunk(fact_reader, text, location), ended
        )
    seen["observation"] = stated.entry.observation.number
    with read_facts(context) as fact_reader:
        return [verdicts.verdict(fact_reader, stated)], []


def _chunk(fact_reader: FactReader, text: str, location: str) -> bytes:
    tx = fact_reader.tx
    content = digest(FETCHED, text, location, tx.now)
    writer = DocumentWriter(tx, describe)
    writer.begin(DIRECT)
    number = writer.put(DIRECT, Document(content, FETCHED, [Passage(text)], tx.clock.now(), url=location))
    writer.save()
    return writer.first_chunk(number)
