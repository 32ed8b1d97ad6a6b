"""Keep one fact current from a watched page. The page's text is the value, and its next change replaces it."""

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
from stilltrue.messages import user_message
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
        raise UsageError(user_message("incomplete_slot"))
    if is_about_user(Slot("", slots.subject_key(subject), "")):
        raise UsageError("A page cannot state facts about you. Give the thing that it is about as the subject.")
    picks = validate_text_field("selector", select, MAX_NAME_LENGTH), validate_text_field("line", line, MAX_NAME_LENGTH)
    return PageFactRule(subject, attribute, Speaker(kind=kind).validate().kind, *picks)


def last_observation(reader: FactReader, state: dict[str, Any]) -> Observation | None:
    return next(iter(observations.by_numbers(reader.tx, [state.get("observation", 0)]).values()), None)


def record_page_value(
    context: Context, rule: PageFactRule, location: str, value: str | None, state: dict[str, Any]
) -> tuple[list[Verdict], list[str]]:
    """Store or confirm the page's value, which is `None` if the page is unchanged. `state` persists between fetches."""
    with fact_write_transaction(context) as reader:
        tx, last = reader.tx, last_observation(reader, state)
        speaker = Speaker(location, "outside", time=tx.now, kind=rule.kind)
        if last and value in (None, last.value) and last.kind == rule.kind:
            # If the user has ended it, a page that says nothing new does not bring it back.
            period = facts.by_number(tx, facts.fact_id_for_observation(tx, last.gid))
            if period and reader.is_valid(period) and tx.now - period.confirmed >= _CONFIRM_AFTER:
                corrections.confirm_or_retract(reader, speaker, period, "confirm")
            return [], []
        if value is None:
            return [], []
        text = f"{rule.subject}, {rule.attribute}: {value}"
        erased = ImportFilter(Tombstones(tx), tx.scope)
        if erased.is_text_erased(text, (tx.now, None)) or erased.blocklist.has(text):
            return [], [f"{location}: What it says was erased before, and stays out until it changes."]
        claim = FactClaim("state", rule.subject, rule.attribute, value, text)
        assignment = observations.slot_assignment(tx, last.number) if last else None
        # In a slot that holds many values, nothing else would end the page's previous value.
        is_many = assignment and record.is_multi_valued(tx, assignment[0])
        ended = claim._replace(act="retract", value=last.value) if last and is_many else None
        stated = statements.store_explicit_claim(
            tx, replace(speaker, time=None), claim, _store_chunk(reader, text, location), ended
        )
    state["observation"] = stated.entry.observation.number
    with fact_read_transaction(context) as reader:
        return [verdicts.build_verdict(reader, stated)], []


def _store_chunk(reader: FactReader, text: str, location: str) -> bytes:
    tx = reader.tx
    content = digest(FETCHED_KIND, text, location, tx.now)
    writer = DocumentWriter(tx, build_index_entry)
    writer.begin_source(DIRECT_INPUT)
    number = writer.put(DIRECT_INPUT, Document(content, FETCHED_KIND, [Passage(text)], tx.clock.now(), url=location))
    writer.save()
    return writer.first_chunk_gid(number)
