"""Confirming, retracting, undoing and aliasing. None of them edits what was said."""

import secrets
from typing import Literal

from stilltrue.errors import NotFoundError, StilltrueError, UsageError
from stilltrue.facts import record, vocabulary
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import voided_ids
from stilltrue.facts.statements import MAX_NAME_LENGTH, Speaker, StoredStatement, validate_text_field
from stilltrue.ids import Id, parse_id
from stilltrue.observations import Observation, ObservationAct, ValuePeriod
from stilltrue.results.facts import Alias, UndoReport
from stilltrue.store.facts import facts, observations


def confirm_or_retract(reader: FactReader, speaker: Speaker, fact: ValuePeriod, act: ObservationAct) -> StoredStatement:
    """Confirm or retract a fact, as of now."""
    if act == "retract" and fact.has_ended(reader.at):
        raise StilltrueError(
            f"fact_{fact.number} is retired already. `stilltrue why fact_{fact.number}` shows since when."
        )
    observation = observations.by_number(reader.tx, fact.wording)
    correction = _make_correction(observation, speaker, act, max(reader.at, fact.start))
    entries = record.record_observations(reader.tx, [correction, *_resolve_doubts(reader, speaker, fact, act)])[0]
    return StoredStatement(entries[0], [entry for entry in entries[1:] if entry.observation.act != "void"])


def end_doubted_fact(reader: FactReader, speaker: Speaker, fact: ValuePeriod, later: Observation) -> None:
    """The user says that the statement which put a fact in doubt did end it."""
    record.record_observations(reader.tx, [_make_ending_judgement(reader, speaker, fact, later)])


def void_observation(reader: FactReader, speaker: Speaker, observation: Observation) -> None:
    record.record_observations(
        reader.tx, [_make_correction(observation, speaker, "void", reader.tx.now)._replace(target=observation.gid)]
    )


def _make_ending_judgement(reader: FactReader, speaker: Speaker, fact: ValuePeriod, later: Observation) -> Observation:
    old = observations.by_number(reader.tx, fact.wording)
    judgement = old.make_judgement("supersede" if later.act == "state" else "end", later)
    return judgement._replace(gid=secrets.token_bytes(16), source=speaker.source, trust=speaker.trust, confidence=1.0)


def _resolve_doubts(reader: FactReader, speaker: Speaker, fact: ValuePeriod, act: ObservationAct) -> list[Observation]:
    """If the fact put another in doubt, the user's confirming it ends the other, and retracting it lifts the doubt."""
    tx, corrections = reader.tx, []
    for observation in observations.by_fact(tx, fact.number) if speaker.trust == "user" else ():
        for doubt in (other for other in observations.by_target(tx, observation.gid) if other.about):
            old = facts.by_number(tx, facts.fact_id_for_observation(tx, doubt.gid))
            if not (old and old.contested and observation.gid in reader.doubting_statement_ids(old)):
                continue
            if act == "confirm":
                corrections.append(_make_ending_judgement(reader, speaker, old, observation))
            else:
                corrections.append(_make_correction(doubt, speaker, "void", tx.now)._replace(target=doubt.gid))
    return corrections


def undo(reader: FactReader, speaker: Speaker, name: str, keep_both: bool) -> UndoReport:
    tx = reader.tx
    if (undone := parse_id(name, "fact", "observation")).kind == "observation":
        number = undone.number
        wrong = list(observations.by_numbers(tx, [number]).values())
        if not wrong:
            raise NotFoundError(f"There is no observation_{number} here. `stilltrue why` lists a fact's.")
    else:
        wrong = _observations_to_undo(reader, reader.get_value_period(undone.number))
    aimed = [other for observation in wrong for other in observations.by_target(tx, observation.gid)]
    wrong += [other for other in aimed if other.act == "retract"]
    given = []
    if keep_both:
        stating = [observation for observation in wrong if observation.act == "state"]
        if not stating:
            raise UsageError("Nothing replaced it, so there are not two to keep. Undo it without that option.")
        given = [
            _make_correction(observation, speaker, "confirm", observation.time)._replace(
                target=observation.gid, beside=True
            )
            for observation in stating
        ]
        wrong = [
            *(observation for observation in wrong if observation.act == "retract"),
            *(other for other in aimed if other.about),
        ]
    if speaker.trust != "user" and any(
        (observation.source, observation.trust) != (speaker.source, speaker.trust) for observation in wrong
    ):
        raise StilltrueError("An assistant can undo only its own statements. Ask the user to undo this one.")
    wrong = [observation for observation in wrong if not _is_undone(reader, observation)]
    if not (wrong or given):
        raise StilltrueError(f"{name} has been undone already.")
    _, change = record.record_observations(
        tx,
        given
        + [
            _make_correction(observation, speaker, "void", tx.now)._replace(target=observation.gid)
            for observation in wrong
        ],
    )
    return UndoReport(
        [Id("observation", observation.number) for observation in wrong],
        reader.facts_by_numbers(change.restored_numbers),
        reader.facts_by_numbers(change.retired_numbers),
    )


def add_alias(reader: FactReader, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
    names = validate_text_field("name", name, MAX_NAME_LENGTH), validate_text_field("name", means, MAX_NAME_LENGTH)
    if not (names[0] and names[1]):
        raise UsageError("An alias needs two names, as in `stilltrue alias db database`.")
    known = vocabulary.find_attribute(names[0]) if part == "attribute" else None
    if known and not vocabulary.find_attribute(names[1]):
        names = names[1], names[0]  # The vocabulary's name carries the kind, so it is the one that stays.
    alias = Alias(part, names[0] or "", names[1] or "", reader.tx.scope)
    observations.add_alias(reader.tx, alias)
    record.reassign_slots(reader.tx)
    return alias


def _observations_to_undo(reader: FactReader, fact: ValuePeriod) -> list[Observation]:
    """Of a fact that holds, the statements that make it. Of a retired one, those that retired it."""
    tx = reader.tx
    has_ended = fact.has_ended(reader.at)
    if has_ended and not fact.successor:
        return [
            observation
            for observation in observations.by_fact(tx, fact.number)
            if observation.act in ("retract", "end")
        ]
    if has_ended and fact.successor:
        by = observations.by_gid(tx, fact.successor)
        successor = facts.fact_id_for_observation(tx, fact.successor)
        if by and (by.act == "confirm" or successor is None):
            return [by]
        return [
            observation
            for observation in observations.by_fact(tx, successor or 0)
            if observation.time >= (fact.end or 0) and observation.act in ("state", "confirm")
        ]
    return [
        observation for observation in observations.by_fact(tx, fact.number) if observation.act in ("state", "confirm")
    ]


def _is_undone(reader: FactReader, observation: Observation) -> bool:
    # An undoing is kept on the chunk of what it undoes.
    return observation.gid in voided_ids(observations.by_chunk(reader.tx, observation.chunk))


def _make_correction(observation: Observation, speaker: Speaker, act: ObservationAct, time: int) -> Observation:
    return observation._replace(
        gid=secrets.token_bytes(16),
        act=act,
        kind=None,
        many=False,
        source=speaker.source,
        trust=speaker.trust,
        confidence=speaker.confidence,
        time=time,
        target=None,
        beside=False,
        about=None,
        concerns=None,
        since=None,
    )
