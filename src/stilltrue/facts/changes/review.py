"""Accept a change, which makes it a fact, or dismiss it. Each decision reverses the other."""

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
from stilltrue.messages import user_message
from stilltrue.observations import USER, JudgementAct, Observation, ValuePeriod
from stilltrue.results.changes import SourcedValue, ValueChange
from stilltrue.store import chats
from stilltrue.store.facts import facts, observations, reviews
from stilltrue.store.facts.reviews import ChangeReview, ReviewDecision
from stilltrue.text.value_kinds import is_same_value


def review_change(context: Context, name: str, verdict: ReviewDecision) -> ValueChange:
    context.require_owner("accept or dismiss a change")
    with fact_write_transaction(context) as reader:
        target, speaker = parse_id(name, "change", "fact"), default_speaker(context)
        if target.kind == "fact":
            change = _review_fact_change(reader, speaker, reader.get_value_period(target.number), verdict)
        else:
            change = _review_passage_change(reader, speaker, target.number, verdict)
    ClaimExtractor(context).judge_pending()
    context.embed_newest(2)
    return replace(change, status=verdict, certainty="sure" if verdict == "accepted" else change.certainty)


def _review_fact_change(
    reader: FactReader, speaker: Speaker, fact: ValuePeriod, verdict: ReviewDecision
) -> ValueChange:
    change = next(change_list.list_fact_changes(reader, [fact]), None)
    if change is None:
        raise NotFoundError(user_message("fact_unchanged"))
    if change.status == "open" and verdict == "accepted":
        corrections.end_doubted_fact(reader, speaker, fact, change_list.statements_casting_doubt(reader, fact)[-1])
    elif change.status == "open":
        corrections.confirm_or_retract(reader, speaker, fact, "confirm")
    elif verdict == "dismissed":
        corrections.undo(reader, speaker, change.id, keep_both=bool(fact.successor))
    return change


def _review_passage_change(reader: FactReader, speaker: Speaker, number: int, verdict: ReviewDecision) -> ValueChange:
    tx, reviewed = reader.tx, reviews.latest_by_chunk_pair(reader.tx)
    listed = {stored.number: (change, stored) for change, stored in change_list.list_passage_changes(reader, reviewed)}
    if number not in listed:
        raise NotFoundError(user_message("unknown_change", number=number))
    change, stored = listed[number]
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
    # A change may be listed against a later value than it was detected with, so record the review for both.
    for old in {stored.old, change.old.source.id.number}:
        gids = chats.chunk_gid(tx, old) or b"", new
        reviews.add(tx, ChangeReview(secrets.token_bytes(16), tx.scope, *gids, time, verdict, statement))
    return change


def _store_accepted_change(reader: FactReader, speaker: Speaker, change: ValueChange) -> bytes:
    """Store both values as facts at their own times. Nothing else is retired, since "code" may mean any code."""
    tx, old = reader.tx, _find_old_value_observation(reader, change)
    subject, attribute = (old.subject or USER, old.attribute or "note") if old else _slot_for_change(change)

    def store(side: SourcedValue, value: str, act: Literal["state", "retract"] = "state") -> Observation:
        text = f"{change.topic}: no longer {value}" if act == "retract" else f"{change.topic}: {value}"
        claim = FactClaim(act, subject, attribute, value, text)
        return statements.store_accepted_claim(tx, speaker, claim, to_micros(side.source.time))

    old = old or (store(change.old, change.old.value) if change.old.value else None)
    if change.new.value:
        new = store(change.new, change.new.value)
    else:
        new = store(change.new, change.old.value or "", "retract")
    if old:
        # The old value may have been restated in between, and a judgement counts only against the latest wording.
        same = observations.by_fact(tx, facts.fact_id_for_observation(tx, old.gid) or 0)
        earlier = [other for other in same if other.act == "state" and other.sort_key < new.sort_key]
        act: JudgementAct = "supersede" if change.new.value else "end"
        record.record_observations(tx, [observation.make_judgement(act, new) for observation in earlier])
    return new.gid


def _slot_for_change(change: ValueChange) -> tuple[str, str]:
    """Choose a subject and attribute. A meeting's "location" is not the user's home, despite the vocabulary."""
    attribute, source = change.topic[0].lower() + change.topic[1:], change.old.source
    known = vocabulary.find_attribute(attribute)
    is_users = source.author in (None, USER)
    if known is None or (known.name == attribute.lower() and known.kind == "personal" and is_users):
        return USER, attribute
    return source.title or (None if is_users else source.author) or "notes", attribute


def _find_old_value_observation(reader: FactReader, change: ValueChange) -> Observation | None:
    """The old value may be a fact already: it was remembered, or an earlier change to it was accepted."""
    tx, number = reader.tx, change.old.source.id.number
    periods = facts.by_chunks(tx, [number]).get(number, [])
    reviewed = reviews.latest_by_chunk_pair(tx).items()
    accepted = (review.statement for (_, new), review in reviewed if new == number and review.statement)
    periods += filter(None, (facts.by_number(tx, facts.fact_id_for_observation(tx, gid)) for gid in accepted))
    wordings = observations.by_numbers(tx, [fact.wording for fact in periods if fact.end is None and fact.slot.subject])
    return next((old for old in wordings.values() if is_same_value(old.value or "", change.old.value or "")), None)
