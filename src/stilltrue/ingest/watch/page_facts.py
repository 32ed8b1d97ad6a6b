"""A watched page that is tied to a slot. What it says now is a fact, which its next change replaces."""

from dataclasses import dataclass, replace
from typing import Any

from stilltrue.context import Context
from stilltrue.documents import DIRECT_INPUT, FETCHED_KIND, Document, Passage, digest
from stilltrue.errors import UsageError
from stilltrue.facts import corrections, record, slots, statements, verdicts
from stilltrue.facts.extract.claims import FactClaim
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import is_about_user
from stilltrue.facts.statements import MAX_NAME_LENGTH, Speaker, validate_text_field
from stilltrue.facts.transactions import fact_read_transaction, fact_write_transaction
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.observations import Observation, Slot
from stilltrue.results.facts import Verdict
from stilltrue.search.indexing import build_index_entry
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import facts, observations
from stilltrue.store.tombstones import Tombstones

# Each confirmation is a row that is kept for good, and the shortest half-life is days.
_CONFIRM_AFTER = 6 * 3600 * 10**6


@dataclass(frozen=True)
class PageFactRule:
    subject: str
    attribute: str
    kind: str | None
    select: str | None
    line: str | None

    @property
    def slot(self) -> str:
        return f"{slots.subject_key(self.subject)} › {slots.attribute_key(self.attribute)}"


def build_rule(
    subject: str | None, attribute: str | None, kind: str | None, select: str | None, line: str | None
) -> PageFactRule | None:
    if all(part is None for part in (subject, attribute, kind, select, line)):
        return None
    subject, attribute = (
        validate_text_field("subject", subject, MAX_NAME_LENGTH),
        validate_text_field("attribute", attribute, MAX_NAME_LENGTH),
    )
    if not (subject and attribute):
        raise UsageError('To tie a page to a slot, give both, as in --subject "Red line" --attribute status.')
    if is_about_user(Slot("", slots.subject_key(subject), "")):
        raise UsageError("A page cannot state facts about you. Give the thing that it is about as the subject.")
    picks = validate_text_field("selector", select, MAX_NAME_LENGTH), validate_text_field("line", line, MAX_NAME_LENGTH)
    return PageFactRule(subject, attribute, Speaker(kind=kind).validate().kind, *picks)


def last_observation(fact_reader: FactReader, seen: dict[str, Any]) -> Observation | None:
    return next(iter(observations.by_numbers(fact_reader.tx, [seen.get("observation", 0)]).values()), None)


def record_page_value(
    context: Context, tie: PageFactRule, location: str, value: str | None, seen: dict[str, Any]
) -> tuple[list[Verdict], list[str]]:
    """With no `value`, the page has not changed. `seen` is kept between two fetches."""
    with fact_write_transaction(context) as fact_reader:
        tx, last = fact_reader.tx, last_observation(fact_reader, seen)
        speaker = Speaker(location, "outside", time=tx.now, kind=tie.kind)
        if last and value in (None, last.value) and last.kind == tie.kind:
            # If the user has ended it, a page that says nothing new does not bring it back.
            held = facts.by_number(tx, facts.fact_id_for_observation(tx, last.gid))
            if held and fact_reader.is_valid(held) and tx.now - held.confirmed >= _CONFIRM_AFTER:
                corrections.confirm_or_retract(fact_reader, speaker, held, "confirm")
            return [], []
        if value is None:
            return [], []
        text = f"{tie.subject}, {tie.attribute}: {value}"
        erased = ImportFilter(Tombstones(tx), tx.scope)
        if erased.is_text_erased(text, (tx.now, None)) or erased.blocklist.has(text):
            return [], [f"{location}: What it says was erased before, and stays out until it changes."]
        claim = FactClaim("state", tie.subject, tie.attribute, value, text)
        placing = observations.slot_assignment(tx, last.number) if last else None
        # In a slot that holds many values, nothing else would end the page's last.
        is_many = placing and record.is_multi_valued(tx, placing[0])
        ended = claim._replace(act="retract", value=last.value) if last and is_many else None
        stated = statements.store_explicit_claim(
            tx, replace(speaker, time=None), claim, _store_chunk(fact_reader, text, location), ended
        )
    seen["observation"] = stated.entry.observation.number
    with fact_read_transaction(context) as fact_reader:
        return [verdicts.build_verdict(fact_reader, stated)], []


def _store_chunk(fact_reader: FactReader, text: str, location: str) -> bytes:
    tx = fact_reader.tx
    content = digest(FETCHED_KIND, text, location, tx.now)
    writer = DocumentWriter(tx, build_index_entry)
    writer.begin_source(DIRECT_INPUT)
    number = writer.put(DIRECT_INPUT, Document(content, FETCHED_KIND, [Passage(text)], tx.clock.now(), url=location))
    writer.save()
    return writer.first_chunk_gid(number)
