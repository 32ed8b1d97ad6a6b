"""Confirming, retracting, undoing and aliasing. None of them edits what was said."""

import secrets
from typing import Literal

from stilltrue.errors import MissingError, StilltrueError, UsageError
from stilltrue.facts import record, vocabulary
from stilltrue.facts.reader import Ledger
from stilltrue.facts.resolution import voided
from stilltrue.facts.statements import MAX_NAME, Stated, Voice, checked
from stilltrue.observations import Act, Held, Observation
from stilltrue.results.facts import Alias, Undone
from stilltrue.store.chunks import kind_of, number_of
from stilltrue.store.facts import facts, observations


def respond(ledger: Ledger, voice: Voice, fact: Held, act: Act) -> Stated:
    """Confirm or retract a fact, as of now."""
    if act == "retract" and fact.has_ended(ledger.at):
        raise StilltrueError(
            f"fact_{fact.number} is retired already. `stilltrue why fact_{fact.number}` shows since when."
        )
    said = observations.by_number(ledger.tx, fact.wording)
    response = _about(said, voice, act, max(ledger.at, fact.start))
    entries = record.enter(ledger.tx, [response, *_settled_by(ledger, voice, fact, act)])[0]
    return Stated(entries[0], [entry for entry in entries[1:] if entry.observation.act != "void"])


def end_by(ledger: Ledger, voice: Voice, fact: Held, later: Observation) -> None:
    """The user says that the statement which put a fact in doubt did end it."""
    record.enter(ledger.tx, [_ending(ledger, voice, fact, later)])


def void(ledger: Ledger, voice: Voice, said: Observation) -> None:
    record.enter(ledger.tx, [_about(said, voice, "void", ledger.tx.now)._replace(target=said.gid)])


def _ending(ledger: Ledger, voice: Voice, fact: Held, later: Observation) -> Observation:
    old = observations.by_number(ledger.tx, fact.wording)
    judgement = old.judged("supersede" if later.act == "state" else "end", later)
    return judgement._replace(gid=secrets.token_bytes(16), source=voice.source, trust=voice.trust, confidence=1.0)


def _settled_by(ledger: Ledger, voice: Voice, fact: Held, act: Act) -> list[Observation]:
    """If the fact put another in doubt, the user's confirming it ends the other, and retracting it lifts the doubt."""
    tx, settled = ledger.tx, []
    for said in observations.of_fact(tx, fact.number) if voice.trust == "user" else ():
        for doubt in (one for one in observations.aimed_at(tx, said.gid) if one.about):
            old = facts.by_number(tx, facts.stated_by(tx, doubt.gid))
            if not (old and old.contested and said.gid in ledger.doubts_of(old)):
                continue
            if act == "confirm":
                settled.append(_ending(ledger, voice, old, said))
            else:
                settled.append(_about(doubt, voice, "void", tx.now)._replace(target=doubt.gid))
    return settled


def undo(ledger: Ledger, voice: Voice, name: str, keep_both: bool) -> Undone:
    tx = ledger.tx
    if kind_of(name, "fact") == "observation":
        number = number_of(name, "observation")
        wrong = list(observations.by_numbers(tx, [number]).values())
        if not wrong:
            raise MissingError(f"There is no observation_{number} here. `stilltrue why` lists a fact's.")
    else:
        wrong = _behind(ledger, ledger.held(number_of(name, "fact")))
    aimed = [other for said in wrong for other in observations.aimed_at(tx, said.gid)]
    wrong += [other for other in aimed if other.act == "retract"]
    given = []
    if keep_both:
        stating = [said for said in wrong if said.act == "state"]
        if not stating:
            raise UsageError("Nothing replaced it, so there are not two to keep. Undo it without that option.")
        given = [_about(said, voice, "confirm", said.time)._replace(target=said.gid, beside=True) for said in stating]
        wrong = [*(said for said in wrong if said.act == "retract"), *(other for other in aimed if other.about)]
    if voice.trust != "user" and any((said.source, said.trust) != (voice.source, voice.trust) for said in wrong):
        raise StilltrueError("An assistant can undo only its own statements. Ask the user to undo this one.")
    wrong = [said for said in wrong if not _is_undone(ledger, said)]
    if not (wrong or given):
        raise StilltrueError(f"{name} has been undone already.")
    _, change = record.enter(
        tx, given + [_about(said, voice, "void", tx.now)._replace(target=said.gid) for said in wrong]
    )
    return Undone(
        [f"observation_{said.number}" for said in wrong],
        ledger.numbered(change.restored),
        ledger.numbered(change.retired),
    )


def alias(ledger: Ledger, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
    names = checked("name", name, MAX_NAME), checked("name", means, MAX_NAME)
    if not (names[0] and names[1]):
        raise UsageError("An alias needs two names, as in `stilltrue alias db database`.")
    known = vocabulary.attribute_named(names[0]) if part == "attribute" else None
    if known and not vocabulary.attribute_named(names[1]):
        names = names[1], names[0]  # The vocabulary's name carries the kind, so it is the one that stays.
    given = Alias(part, names[0] or "", names[1] or "", ledger.tx.scope)
    observations.add_alias(ledger.tx, given)
    record.place_again(ledger.tx)
    return given


def _behind(ledger: Ledger, fact: Held) -> list[Observation]:
    """Of a fact that holds, the statements that make it. Of a retired one, those that retired it."""
    tx = ledger.tx
    has_ended = fact.has_ended(ledger.at)
    if has_ended and not fact.successor:
        return [said for said in observations.of_fact(tx, fact.number) if said.act in ("retract", "end")]
    if has_ended and fact.successor:
        by = observations.by_gid(tx, fact.successor)
        successor = facts.stated_by(tx, fact.successor)
        if by and (by.act == "confirm" or successor is None):
            return [by]
        return [
            said
            for said in observations.of_fact(tx, successor or 0)
            if said.time >= (fact.end or 0) and said.act in ("state", "confirm")
        ]
    return [said for said in observations.of_fact(tx, fact.number) if said.act in ("state", "confirm")]


def _is_undone(ledger: Ledger, said: Observation) -> bool:
    # An undoing is kept on the chunk of what it undoes.
    return said.gid in voided(observations.on_chunk(ledger.tx, said.chunk))


def _about(said: Observation, voice: Voice, act: Act, time: int) -> Observation:
    return said._replace(
        gid=secrets.token_bytes(16),
        act=act,
        kind=None,
        many=False,
        source=voice.source,
        trust=voice.trust,
        confidence=voice.confidence,
        time=time,
        target=None,
        beside=False,
        about=None,
        concerns=None,
        since=None,
    )
