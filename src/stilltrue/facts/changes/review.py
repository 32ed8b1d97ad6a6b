"""The user makes a change a fact, or dismisses it. Either can be taken back by the other."""

import secrets
from dataclasses import replace
from typing import Literal

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.errors import NotFoundError
from stilltrue.facts import corrections, record, statements, vocabulary
from stilltrue.facts.changes import change_list
from stilltrue.facts.extract.claims import FactClaim
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import Speaker, default_speaker
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.ids import parse_id
from stilltrue.observations import USER, Observation, ValuePeriod
from stilltrue.results.changes import SourcedValue, ValueChange
from stilltrue.store import chats
from stilltrue.store.facts import facts, observations, reviews
from stilltrue.store.facts.reviews import ChangeReview, ReviewDecision
from stilltrue.text.value_kinds import is_same_value


def review_change(context: Context, name: str, verdict: ReviewDecision) -> ValueChange:
    context.require_owner("accept or dismiss a change")
    with fact_write_transaction(context) as reader:
        if (target := parse_id(name, "change", "fact")).kind == "fact":
            change = _review_fact_change(
                reader, default_speaker(context), reader.get_value_period(target.number), verdict
            )
        else:
            change = _review_passage_change(reader, default_speaker(context), target.number, verdict)
    ClaimExtractor(context).judge_pending()
    context.embed_newest(2)
    return replace(change, status=verdict, certainty="sure" if verdict == "accepted" else change.certainty)


def _review_fact_change(
    reader: FactReader, speaker: Speaker, fact: ValuePeriod, verdict: ReviewDecision
) -> ValueChange:
    change = next(change_list.list_fact_changes(reader, [fact]), None)
    if change is None:
        raise NotFoundError(f"Nothing has changed fact_{fact.number}, or may have. `stilltrue changes` lists what has.")
    if change.status == "open" and verdict == "accepted":
        corrections.end_doubted_fact(reader, speaker, fact, change_list.statements_casting_doubt(reader, fact)[-1])
    elif change.status == "open":
        corrections.confirm_or_retract(reader, speaker, fact, "confirm")
    elif verdict == "dismissed":
        corrections.undo(reader, speaker, change.id, keep_both=bool(fact.successor))
    return change


def _review_passage_change(reader: FactReader, speaker: Speaker, number: int, verdict: ReviewDecision) -> ValueChange:
    tx, reviewed = reader.tx, reviews.latest_by_chunk_pair(reader.tx)
    change, stored = next(
        (pair for pair in change_list.list_passage_changes(reader, reviewed) if pair[1].number == number),
        (None, None),
    )
    if not (change and stored):
        raise NotFoundError(f"There is no change_{number} here. `stilltrue changes` lists them.")
    last, statement = reviewed.get(stored[:2]), None
    if last and last.verdict == verdict:
        return change
    tx.scope = change.new.source.scope
    if verdict == "accepted":
        statement = _store_accepted_change(reader, speaker, change)
    elif last and last.statement:
        created = reviews.created_observation_ids(tx, [last])
        for observation in observations.by_numbers(tx, created).values():
            corrections.void_observation(reader, speaker, observation)
    new, time = chats.chunk_gid(tx, stored.new) or b"", max(tx.now, last.time if last else 0)
    # It may be listed against a later value than the one that it was found with.
    for old in {stored.old, change.old.source.id.number}:
        gids = chats.chunk_gid(tx, old) or b"", new
        reviews.add(tx, ChangeReview(secrets.token_bytes(16), tx.scope, *gids, time, verdict, statement))
    return change


def _store_accepted_change(reader: FactReader, speaker: Speaker, change: ValueChange) -> bytes:
    """Both values become facts of their own times. They retire nothing else, since "code" may mean any code."""
    tx, old = reader.tx, _find_old_value_observation(reader, change)
    subject, attribute = (old.subject or USER, old.attribute or "note") if old else _slot_for_change(change)

    def store(side: SourcedValue, value: str, act: Literal["state", "retract"] = "state") -> Observation:
        text = f"{change.topic}: {'no longer ' * (act == 'retract')}{value}"
        return statements.store_accepted_claim(
            tx, speaker, FactClaim(act, subject, attribute, value, text), to_micros(side.source.time)
        )

    old = old or (store(change.old, change.old.value) if change.old.value else None)
    new = (
        store(change.new, change.new.value)
        if change.new.value
        else store(change.new, change.old.value or "", "retract")
    )
    if old:
        # The user may have said the old value again in between, and a judgement counts only against the last word.
        same = observations.by_fact(tx, facts.fact_id_for_observation(tx, old.gid) or 0)
        earlier = [
            observation for observation in same if observation.act == "state" and observation.sort_key < new.sort_key
        ]
        record.record_observations(
            tx, [observation.make_judgement("supersede" if change.new.value else "end", new) for observation in earlier]
        )
    return new.gid


def _slot_for_change(change: ValueChange) -> tuple[str, str]:
    """A meeting's "location" is not the user's home, though the vocabulary has that as one of its names."""
    attribute, source = change.topic[0].lower() + change.topic[1:], change.old.source
    known = vocabulary.find_attribute(attribute)
    if known is None or (
        known.name == attribute.lower() and known.kind == "personal" and source.author in (None, USER)
    ):
        return USER, attribute
    return source.title or (source.author if source.author not in (None, USER) else None) or "notes", attribute


def _find_old_value_observation(reader: FactReader, change: ValueChange) -> Observation | None:
    """The old value may be a fact already: it was remembered, or an earlier change to it was accepted."""
    tx, number = reader.tx, change.old.source.id.number
    periods = facts.by_chunks(tx, [number]).get(number, [])
    earlier = (
        one.statement for (_, new), one in reviews.latest_by_chunk_pair(tx).items() if new == number and one.statement
    )
    periods += filter(None, (facts.by_number(tx, facts.fact_id_for_observation(tx, gid)) for gid in earlier))
    said = observations.by_numbers(
        tx, [fact.wording for fact in periods if fact.end is None and fact.slot.subject]
    ).values()
    return next((one for one in said if is_same_value(one.value or "", change.old.value or "")), None)
