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


def confirm_or_retract(
    fact_reader: FactReader, speaker: Speaker, fact: ValuePeriod, act: ObservationAct
) -> StoredStatement:
    """Confirm or retract a fact, as of now."""
    if act == "retract" and fact.has_ended(fact_reader.at):
        raise StilltrueError(
            f"fact_{fact.number} is retired already. `stilltrue why fact_{fact.number}` shows since when."
        )
    said = observations.by_number(fact_reader.tx, fact.wording)
    response = _make_correction(said, speaker, act, max(fact_reader.at, fact.start))
    entries = record.record_observations(fact_reader.tx, [response, *_resolve_doubts(fact_reader, speaker, fact, act)])[
        0
    ]
    return StoredStatement(entries[0], [entry for entry in entries[1:] if entry.observation.act != "void"])


def end_doubted_fact(fact_reader: FactReader, speaker: Speaker, fact: ValuePeriod, later: Observation) -> None:
    """The user says that the statement which put a fact in doubt did end it."""
    record.record_observations(fact_reader.tx, [_make_ending_judgement(fact_reader, speaker, fact, later)])


def void_observation(fact_reader: FactReader, speaker: Speaker, said: Observation) -> None:
    record.record_observations(
        fact_reader.tx, [_make_correction(said, speaker, "void", fact_reader.tx.now)._replace(target=said.gid)]
    )


def _make_ending_judgement(
    fact_reader: FactReader, speaker: Speaker, fact: ValuePeriod, later: Observation
) -> Observation:
    old = observations.by_number(fact_reader.tx, fact.wording)
    judgement = old.make_judgement("supersede" if later.act == "state" else "end", later)
    return judgement._replace(gid=secrets.token_bytes(16), source=speaker.source, trust=speaker.trust, confidence=1.0)


def _resolve_doubts(
    fact_reader: FactReader, speaker: Speaker, fact: ValuePeriod, act: ObservationAct
) -> list[Observation]:
    """If the fact put another in doubt, the user's confirming it ends the other, and retracting it lifts the doubt."""
    tx, settled = fact_reader.tx, []
    for said in observations.by_fact(tx, fact.number) if speaker.trust == "user" else ():
        for doubt in (one for one in observations.by_target(tx, said.gid) if one.about):
            old = facts.by_number(tx, facts.fact_id_for_observation(tx, doubt.gid))
            if not (old and old.contested and said.gid in fact_reader.doubting_statement_ids(old)):
                continue
            if act == "confirm":
                settled.append(_make_ending_judgement(fact_reader, speaker, old, said))
            else:
                settled.append(_make_correction(doubt, speaker, "void", tx.now)._replace(target=doubt.gid))
    return settled


def undo(fact_reader: FactReader, speaker: Speaker, name: str, keep_both: bool) -> UndoReport:
    tx = fact_reader.tx
    if (undone := parse_id(name, "fact", "observation")).kind == "observation":
        number = undone.number
        wrong = list(observations.by_numbers(tx, [number]).values())
        if not wrong:
            raise NotFoundError(f"There is no observation_{number} here. `stilltrue why` lists a fact's.")
    else:
        wrong = _observations_to_undo(fact_reader, fact_reader.get_value_period(undone.number))
    aimed = [other for said in wrong for other in observations.by_target(tx, said.gid)]
    wrong += [other for other in aimed if other.act == "retract"]
    given = []
    if keep_both:
        stating = [said for said in wrong if said.act == "state"]
        if not stating:
            raise UsageError("Nothing replaced it, so there are not two to keep. Undo it without that option.")
        given = [
            _make_correction(said, speaker, "confirm", said.time)._replace(target=said.gid, beside=True)
            for said in stating
        ]
        wrong = [*(said for said in wrong if said.act == "retract"), *(other for other in aimed if other.about)]
    if speaker.trust != "user" and any((said.source, said.trust) != (speaker.source, speaker.trust) for said in wrong):
        raise StilltrueError("An assistant can undo only its own statements. Ask the user to undo this one.")
    wrong = [said for said in wrong if not _is_undone(fact_reader, said)]
    if not (wrong or given):
        raise StilltrueError(f"{name} has been undone already.")
    _, change = record.record_observations(
        tx, given + [_make_correction(said, speaker, "void", tx.now)._replace(target=said.gid) for said in wrong]
    )
    return UndoReport(
        [Id("observation", said.number) for said in wrong],
        fact_reader.facts_by_numbers(change.restored_numbers),
        fact_reader.facts_by_numbers(change.retired_numbers),
    )


def add_alias(fact_reader: FactReader, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
    names = validate_text_field("name", name, MAX_NAME_LENGTH), validate_text_field("name", means, MAX_NAME_LENGTH)
    if not (names[0] and names[1]):
        raise UsageError("An alias needs two names, as in `stilltrue alias db database`.")
    known = vocabulary.find_attribute(names[0]) if part == "attribute" else None
    if known and not vocabulary.find_attribute(names[1]):
        names = names[1], names[0]  # The vocabulary's name carries the kind, so it is the one that stays.
    given = Alias(part, names[0] or "", names[1] or "", fact_reader.tx.scope)
    observations.add_alias(fact_reader.tx, given)
    record.reassign_slots(fact_reader.tx)
    return given


def _observations_to_undo(fact_reader: FactReader, fact: ValuePeriod) -> list[Observation]:
    """Of a fact that holds, the statements that make it. Of a retired one, those that retired it."""
    tx = fact_reader.tx
    has_ended = fact.has_ended(fact_reader.at)
    if has_ended and not fact.successor:
        return [said for said in observations.by_fact(tx, fact.number) if said.act in ("retract", "end")]
    if has_ended and fact.successor:
        by = observations.by_gid(tx, fact.successor)
        successor = facts.fact_id_for_observation(tx, fact.successor)
        if by and (by.act == "confirm" or successor is None):
            return [by]
        return [
            said
            for said in observations.by_fact(tx, successor or 0)
            if said.time >= (fact.end or 0) and said.act in ("state", "confirm")
        ]
    return [said for said in observations.by_fact(tx, fact.number) if said.act in ("state", "confirm")]


def _is_undone(fact_reader: FactReader, said: Observation) -> bool:
    # An undoing is kept on the chunk of what it undoes.
    return said.gid in voided_ids(observations.by_chunk(fact_reader.tx, said.chunk))


def _make_correction(said: Observation, speaker: Speaker, act: ObservationAct, time: int) -> Observation:
    return said._replace(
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
