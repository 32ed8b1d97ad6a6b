"""What someone says to stilltrue, stored as a chunk and taken through the door."""

import math
import secrets
from dataclasses import dataclass, replace
from typing import NamedTuple

from stilltrue.clock import from_micros, to_micros
from stilltrue.documents import Document, Passage, digest, plain
from stilltrue.errors import UsageError
from stilltrue.facts import door
from stilltrue.facts.changes import Grounded, Known
from stilltrue.facts.claims import Claim
from stilltrue.facts.door import Entry
from stilltrue.facts.extraction import Said
from stilltrue.facts.freshness import DAY
from stilltrue.facts.ledger import Ledger
from stilltrue.facts.slots import Slots
from stilltrue.observations import USER, Observation, Trust
from stilltrue.recall.indexing import describe
from stilltrue.settings import HALF_LIVES
from stilltrue.store import observations
from stilltrue.store.database import Transaction
from stilltrue.store.documents import DIRECT, DocumentWriter
from stilltrue.store.erasures import Erasures, row_mark, text_mark

MAX_CHARACTERS = 10_000
MAX_NAME = 200
# "I moved last month" says how things stand now. "I moved in 2019" is dated, and may be history.
_LONG_AGO = 365 * DAY


@dataclass(frozen=True)
class Voice:
    """Who speaks, when, and how sure they are."""

    source: str = USER
    trust: Trust = "user"
    confidence: float = 1.0
    time: int | None = None
    """If it is given, the same statement again is the same observation. If not, it is said anew."""
    kind: str | None = None
    many: bool = False

    def checked(self) -> "Voice":
        number = self.confidence
        if not isinstance(number, int | float) or math.isnan(number) or not 0 <= number <= 1:
            raise UsageError("Confidence is a number from 0 to 1, such as 0.8.")
        kind = self.kind and str(self.kind).strip().lower()
        if kind and kind not in HALF_LIVES:
            raise UsageError(f"There is no kind {kind[:60]!r}. Use one of: {', '.join(HALF_LIVES)}.")
        source = checked("source", self.source, MAX_NAME) or USER
        source = USER if source.casefold() == USER else source
        return replace(self, source=source, confidence=float(number), kind=kind or None, many=bool(self.many))


class Stated(NamedTuple):
    entry: Entry
    replaced: list[Entry]
    """The retractions that came with it."""


def checked(name: str, given: object, most: int = MAX_CHARACTERS) -> str | None:
    if given is None:
        return None
    if not isinstance(given, str | int | float):
        raise UsageError(f"The {name} is a string.")
    if len(str(given)) > most:
        advice = "Store a longer text with `stilltrue add`." if name == "text" else "Shorten it."
        raise UsageError(f"The {name} may have {most:,} characters at most. {advice}")
    text = plain(str(given)).strip()
    return (text if name == "text" else " ".join(text.split())) or None


def take_said(
    ledger: Ledger, voice: Voice, said: list[Said], *, notes: bool, chunk: bytes | None = None
) -> list[Stated]:
    """Each sentence that claims something becomes a chunk, unless they are in one. With `notes`, so does the rest."""
    stated: list[Stated] = []
    unplaced: list[str] = []
    for sentence in said:
        dated = voice
        spoken = ledger.tx.now if voice.time is None else voice.time
        if sentence.period and to_micros(sentence.period.end) < spoken - _LONG_AGO:
            dated = replace(voice, time=to_micros(sentence.period.start))
        known = Known(ledger.as_of(spoken if dated.time is None else dated.time))
        grounded = [one for claim in sentence.claims for one in known.ground(claim, sentence.text)]
        if not grounded:
            unplaced.append(sentence.text)
            continue
        if notes:
            stated += take_note(ledger.tx, voice, " ".join(unplaced))
            grounded += [Grounded(_note(clause)) for clause in sentence.rest if len(clause.split()) > 2]
        unplaced = []
        stated += take(ledger.tx, dated, sentence.text, grounded, spoken, chunk)
    return stated + (take_note(ledger.tx, voice, " ".join(unplaced)) if notes else [])


def take_note(tx: Transaction, voice: Voice, text: str) -> list[Stated]:
    return take(tx, voice, text, [Grounded(_note(text))]) if text else []


def take(
    tx: Transaction,
    voice: Voice,
    text: str,
    claims: list[Grounded],
    spoken: int | None = None,
    chunk: bytes | None = None,
) -> list[Stated]:
    """With `chunk`, it was imported and is not said anew, so what was erased of it stays out."""
    time, is_imported = tx.now if voice.time is None else voice.time, chunk is not None
    chunk = chunk or store_chunk(tx, text, voice.source, time if spoken is None else spoken, *_slot_given(claims))
    placer, groups = Slots(observations.aliases(tx)), []
    for claim, replaces in claims:
        first = _observation(tx, voice, chunk, claim, None)
        ended = {placer.place(o): o for o in (_observation(tx, voice, chunk, old, first.gid) for old in replaces)}
        ended.pop(placer.place(first), None)
        groups.append([first, *ended.values()])
    if is_imported:
        erasures = Erasures(tx)
        groups = [group for group in groups if not any(erasures.has_row(one.gid) for one in group)]
    entries = iter(_entered(tx, [observation for group in groups for observation in group]))
    return [Stated(next(entries), [next(entries) for _ in group[1:]]) for group in groups]


def replace_with(tx: Transaction, voice: Voice, old: Observation, new: Stated) -> Stated:
    """The caller has named the fact that a statement replaces, in whichever slot it is."""
    said, placer = new.entry.observation, Slots(observations.aliases(tx))
    if placer.place(old) == placer.place(said):
        return new
    # A retraction puts nothing in its place.
    successor = said.gid if said.act == "state" else None
    ending = _observation(tx, voice, said.chunk, Claim("retract", "", "", None), successor)
    # A note is known by its sentence, so its retraction must repeat it.
    sentence = old.sentence if old.subject is None else said.sentence
    ending = ending._replace(subject=old.subject, attribute=old.attribute, value=old.value, sentence=sentence)
    return Stated(new.entry, new.replaced + _entered(tx, [ending._replace(gid=digest(ending.gid, old.gid))]))


def store_chunk(tx: Transaction, text: str, source: str, time: int, *about: str | None) -> bytes:
    content = digest("statement", text, time, source, *about)
    document = Document(content, "statement", [Passage(text)], from_micros(time, tx.clock.zone), True, author=source)
    Erasures(tx).lift(text_mark(tx.scope, text, (time, source)))  # To say it again is to ask for it back.
    writer = DocumentWriter(tx, describe, lambda _: False)
    writer.begin(DIRECT)
    number = writer.put(DIRECT, document)
    writer.save()
    return writer.first_chunk(number)


def _slot_given(claims: list[Grounded]) -> tuple[str | None, ...]:
    """A script may give the same words, "Opening hours", for many slots. Each must be erased and retired alone."""
    claim = claims[0].claim
    return (claim.subject, claim.attribute, claim.value) if claim.is_given else ()


def _entered(tx: Transaction, given: list[Observation]) -> list[Entry]:
    erasures = Erasures(tx)
    for observation in given:
        erasures.lift(row_mark(observation.gid))
    return door.enter(tx, given)[0]


def _note(text: str) -> Claim:
    return Claim("state", "", "", None, sentence=text)


def _observation(tx: Transaction, voice: Voice, chunk: bytes, claim: Claim, target: bytes | None) -> Observation:
    is_state = claim.act == "state"
    said = (
        *(tx.scope, chunk, claim.act, claim.subject or None, claim.attribute or None, claim.value, claim.sentence),
        *(voice.kind, is_state and (voice.many or claim.many), voice.source, voice.trust),
    )
    if voice.time is None:
        gid, time = secrets.token_bytes(16), tx.now
    else:
        gid, time = digest(*said, str(voice.confidence), voice.time, target), voice.time
    return Observation(gid, *said, voice.confidence, time, target, is_state and claim.beside)
