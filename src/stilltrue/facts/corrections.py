"""Confirm, retract, undo and alias. Each adds a row, and none edits an observation."""

import secrets
from typing import Literal

from stilltrue.errors import NotFoundError, StilltrueError, UsageError
from stilltrue.facts import record, vocabulary
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import voided_ids
from stilltrue.facts.statements import MAX_NAME_LENGTH, Speaker, StoredStatement, validate_text_field
from stilltrue.ids import Id, parse_id
from stilltrue.messages import user_message
from stilltrue.observations import Observation, ObservationAct, ValuePeriod
from stilltrue.results.facts import Alias, UndoReport
from stilltrue.store.facts import facts, observations


def confirm_or_retract(reader: FactReader, speaker: Speaker, fact: ValuePeriod, act: ObservationAct) -> StoredStatement:
    """Confirm or retract a fact, as of now."""
    if act == "retract" and fact.has_ended(reader.at):
        raise StilltrueError(user_message("fact_retired", number=fact.number))
    observation = observations.by_number(reader.tx, fact.wording)
    correction = _make_correction(observation, speaker, act, max(reader.at, fact.start))
    entries, _ = record.record_observations(reader.tx, [correction, *_resolve_doubts(reader, speaker, fact, act)])
    return StoredStatement(entries[0], [entry for entry in entries[1:] if entry.observation.act != "void"])


def end_doubted_fact(reader: FactReader, speaker: Speaker, fact: ValuePeriod, later: Observation) -> None:
    """Record the user's decision that `later`, which put the fact in doubt, did end it."""
    record.record_observations(reader.tx, [_make_ending_judgement(reader, speaker, fact, later)])


def void_observation(reader: FactReader, speaker: Speaker, observation: Observation) -> None:
    record.record_observations(reader.tx, [_make_void(observation, speaker, reader.tx.now)])


def _make_ending_judgement(reader: FactReader, speaker: Speaker, fact: ValuePeriod, later: Observation) -> Observation:
    old = observations.by_number(reader.tx, fact.wording)
    judgement = old.make_judgement("supersede" if later.act == "state" else "end", later)
    return judgement._replace(gid=secrets.token_bytes(16), source=speaker.source, trust=speaker.trust, confidence=1.0)


def _resolve_doubts(reader: FactReader, speaker: Speaker, fact: ValuePeriod, act: ObservationAct) -> list[Observation]:
    """Settle the doubts that `fact` raised: confirming it ends the doubted facts, and retracting it clears them."""
    if speaker.trust != "user":
        return []
    tx, corrections = reader.tx, []
    for observation in observations.by_fact(tx, fact.number):
        for doubt in (other for other in observations.by_target(tx, observation.gid) if other.about):
            old = facts.by_number(tx, facts.fact_id_for_observation(tx, doubt.gid))
            if not (old and old.contested and observation.gid in reader.doubting_statement_ids(old)):
                continue
            if act == "confirm":
                corrections.append(_make_ending_judgement(reader, speaker, old, observation))
            else:
                corrections.append(_make_void(doubt, speaker, tx.now))
    return corrections


def undo(reader: FactReader, speaker: Speaker, name: str, keep_both: bool) -> UndoReport:
    """Void the named observation, or those behind the named fact, with the retractions that came with them."""
    tx, mistakes = reader.tx, _find_undo_targets(reader, name)
    dependents = [other for mistake in mistakes for other in observations.by_target(tx, mistake.gid)]
    mistakes += _with_act(dependents, "retract")
    confirmations = []
    if keep_both:
        for statement in _with_act(mistakes, "state"):
            confirmation = _make_correction(statement, speaker, "confirm", statement.time)
            confirmations.append(confirmation._replace(target=statement.gid, beside=True))
        if not confirmations:
            raise UsageError("Nothing replaced it, so there are not two to keep. Undo it without that option.")
        mistakes = _with_act(mistakes, "retract") + [other for other in dependents if other.about]
    authors = {(mistake.source, mistake.trust) for mistake in mistakes}
    if speaker.trust != "user" and authors - {(speaker.source, speaker.trust)}:
        raise StilltrueError("An assistant can undo only its own statements. Ask the user to undo this one.")
    mistakes = [mistake for mistake in mistakes if not _is_undone(reader, mistake)]
    if not (mistakes or confirmations):
        raise StilltrueError(f"{name} has been undone already.")
    voids = [_make_void(mistake, speaker, tx.now) for mistake in mistakes]
    _, diff = record.record_observations(tx, confirmations + voids)
    restored, retired = reader.facts_by_numbers(diff.restored_numbers), reader.facts_by_numbers(diff.retired_numbers)
    return UndoReport([Id("observation", mistake.number) for mistake in mistakes], restored, retired)


def add_alias(reader: FactReader, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
    names = validate_text_field("name", name, MAX_NAME_LENGTH), validate_text_field("name", means, MAX_NAME_LENGTH)
    if not (names[0] and names[1]):
        raise UsageError("An alias needs two names, as in `stilltrue alias db database`.")
    known = vocabulary.find_attribute(names[0]) if part == "attribute" else None
    if known and not vocabulary.find_attribute(names[1]):
        names = names[1], names[0]  # Keep the vocabulary's name, which carries the kind.
    alias = Alias(part, names[0] or "", names[1] or "", reader.tx.scope)
    observations.add_alias(reader.tx, alias)
    record.reassign_slots(reader.tx)
    return alias


def _find_undo_targets(reader: FactReader, name: str) -> list[Observation]:
    """Return the named observation, the statements of a current fact, or the statements that retired a past fact."""
    tx, target = reader.tx, parse_id(name, "fact", "observation")
    if target.kind == "observation":
        if found := observations.by_numbers(tx, [target.number]):
            return list(found.values())
        raise NotFoundError(user_message("unknown_statement", name=target))
    fact = reader.get_value_period(target.number)
    if not fact.has_ended(reader.at):
        return _with_act(observations.by_fact(tx, fact.number), "state", "confirm")
    if not fact.successor:
        return _with_act(observations.by_fact(tx, fact.number), "retract", "end")
    replacement = observations.by_gid(tx, fact.successor)
    successor = facts.fact_id_for_observation(tx, fact.successor)
    if replacement and (replacement.act == "confirm" or successor is None):
        return [replacement]
    statements = _with_act(observations.by_fact(tx, successor or 0), "state", "confirm")
    return [statement for statement in statements if statement.time >= (fact.end or 0)]


def _with_act(candidates: list[Observation], *acts: ObservationAct) -> list[Observation]:
    return [observation for observation in candidates if observation.act in acts]


def _make_void(observation: Observation, speaker: Speaker, time: int) -> Observation:
    return _make_correction(observation, speaker, "void", time)._replace(target=observation.gid)


def _is_undone(reader: FactReader, observation: Observation) -> bool:
    # A void is stored on the chunk of the observation that it undoes.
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
