"""Store what someone says to stilltrue, as a chunk and as observations."""

import math
import re
import secrets
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from stilltrue.clock import from_micros, to_micros
from stilltrue.context import Context
from stilltrue.documents import DIRECT_INPUT, Document, Passage, digest, sanitize_text
from stilltrue.errors import UsageError
from stilltrue.facts import record, slots
from stilltrue.facts.extract.claims import FactClaim, Sentence, make_note_claim
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.facts.judge.rules import ATTRIBUTE_LIST_SEPARATOR
from stilltrue.facts.record import RecordedObservation
from stilltrue.facts.slots import SlotMapper
from stilltrue.messages import user_message
from stilltrue.observations import ANY_ATTRIBUTE, USER, Observation, TrustLevel
from stilltrue.search.indexing import build_index_entry
from stilltrue.settings import DEFAULT_HALF_LIVES
from stilltrue.store.blocklist import Blocklist
from stilltrue.store.database import Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import observations
from stilltrue.store.tombstones import Tombstones, row_fingerprint, text_fingerprint
from stilltrue.text.erasable_parts import split_erasable_parts

MAX_CHARACTERS = 10_000
MAX_NAME_LENGTH = 200
# "I moved last month" says how things stand now. "I moved in 2019" is dated, and may be history.
_HISTORY_AGE = 365 * DAY_MICROS
_STILL_TRUE = re.compile(r"\b(?:since|now|still)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Speaker:
    """Who speaks, when, and how sure they are."""

    source: str = USER
    trust: TrustLevel = "user"
    confidence: float = 1.0
    time: int | None = None
    """If set, repeating the statement gives the same observation. If not, each repetition is a new observation."""
    kind: str | None = None
    many: bool = False

    def validate(self) -> "Speaker":
        number = self.confidence
        if not isinstance(number, int | float) or math.isnan(number) or not 0 <= number <= 1:
            raise UsageError("Confidence is a number from 0 to 1, such as 0.8.")
        kind = self.kind and str(self.kind).strip().lower()
        if kind and kind not in DEFAULT_HALF_LIVES:
            raise UsageError(f"There is no kind {kind[:60]!r}. Use one of: {', '.join(DEFAULT_HALF_LIVES)}.")
        source = validate_text_field("source", self.source, MAX_NAME_LENGTH) or USER
        source = USER if source.casefold() == USER else source
        return replace(self, source=source, confidence=float(number), kind=kind or None, many=bool(self.many))


def default_speaker(context: Context) -> Speaker:
    return Speaker() if context.assistant is None else Speaker(context.assistant, "assistant").validate()


class StoredStatement(NamedTuple):
    entry: RecordedObservation
    replaced: list[RecordedObservation]
    """The retractions that were stored with the statement."""


def validate_text_field(name: str, value: object, max_length: int = MAX_CHARACTERS) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | int | float):
        raise UsageError(f"The {name} is a string.")
    if len(str(value)) > max_length:
        if name == "text":
            raise UsageError(user_message("text_too_long", limit=max_length))
        raise UsageError(f"The {name} may have {max_length:,} characters at most. Shorten it.")
    text = sanitize_text(str(value)).strip()
    return (text if name == "text" else " ".join(text.split())) or None


def store_sentences(
    tx: Transaction, speaker: Speaker, sentences: list[Sentence], chunk: bytes | None = None
) -> list[StoredStatement]:
    """Store each sentence that has claims as a chunk, and each run of other sentences as one note.

    Pass `chunk` if the sentences are already in an imported chunk. Their erased claims then stay erased.
    """
    stored: list[StoredStatement] = []
    spoken_at = tx.now if speaker.time is None else speaker.time
    for has_claims, run in groupby(sentences, key=lambda sentence: bool(sentence.claims)):
        for sentence in run if has_claims else [merge_into_note(None, list(run))]:
            gid = chunk or store_statement_chunk(tx, sentence.text, speaker.source, spoken_at)
            claimed = [_observation_from_claim(tx, speaker, gid, sentence, claim) for claim in sentence.claims]
            if chunk:
                tombstones = Tombstones(tx)
                claimed = [observation for observation in claimed if not tombstones.has_row(observation.gid)]
            elif speaker.time is not None and claimed:
                claimed = _legacy_observations(tx, claimed[0]) or claimed
            stored += [StoredStatement(entry, []) for entry in _record_lifting_tombstones(tx, claimed)]
    return stored


def store_explicit_claim(
    tx: Transaction, speaker: Speaker, claim: FactClaim, chunk: bytes | None = None, ended: FactClaim | None = None
) -> StoredStatement:
    """Store a claim whose slot the caller gave. `ended` is a value that it replaces in a multi-valued slot."""
    time = tx.now if speaker.time is None else speaker.time
    # A script may give the same words, "Opening hours", for many slots. Each must be erased and retired alone.
    about = claim.subject, claim.attribute, claim.value
    chunk = chunk or store_statement_chunk(tx, claim.sentence, speaker.source, time, *about)
    first = _make_observation(tx, speaker, chunk, claim)
    if slots.is_collective_attribute(claim.attribute) and not (first.many or speaker.trust == "outside"):
        first = first._replace(concerns=ATTRIBUTE_LIST_SEPARATOR.join([claim.attribute, ANY_ATTRIBUTE]))
    mapper = SlotMapper(observations.aliases(tx))
    endings = [_make_observation(tx, speaker, chunk, ended, first.gid)] if ended else []
    endings = [ending for ending in endings if mapper.locate_observation(ending) != mapper.locate_observation(first)]
    entries = _record_lifting_tombstones(tx, [first, *endings])
    return StoredStatement(entries[0], entries[1:])


def store_accepted_claim(tx: Transaction, speaker: Speaker, claim: FactClaim, time: int) -> Observation:
    """Store one side of a change that the user accepted. Sharing a slot with it retires nothing."""
    observation = _make_observation(tx, speaker, store_statement_chunk(tx, claim.sentence, speaker.source, time), claim)
    return _record_lifting_tombstones(tx, [observation._replace(time=time, concerns="")])[0].observation


def replace_fact(tx: Transaction, speaker: Speaker, old: Observation, new: StoredStatement) -> StoredStatement:
    """Retract `old`, which the caller named as the fact that `new` replaces, whichever slot it is in."""
    observation, mapper = new.entry.observation, SlotMapper(observations.aliases(tx))
    if mapper.locate_observation(old) == mapper.locate_observation(observation):
        return new
    # A retraction puts nothing in its place.
    successor = observation.gid if observation.act == "state" else None
    ending = _make_observation(tx, speaker, observation.chunk, FactClaim("retract", "", "", None), successor)
    # A note is identified by its sentence, so its retraction must repeat that sentence.
    sentence = old.sentence if old.subject is None else observation.sentence
    ending = ending._replace(subject=old.subject, attribute=old.attribute, value=old.value, sentence=sentence)
    retractions = _record_lifting_tombstones(tx, [ending._replace(gid=digest(ending.gid, old.gid))])
    return StoredStatement(new.entry, new.replaced + retractions)


def store_statement_chunk(tx: Transaction, text: str, source: str, time: int, *about: str | None) -> bytes:
    content = digest("statement", text, time, source, *about)
    document = Document(content, "statement", [Passage(text)], from_micros(time, tx.clock.zone), True, author=source)
    if (tombstones := Tombstones(tx)).exist:  # Saying erased text again lifts its erasure.
        for scope in (None, tx.scope):
            tombstones.remove(text_fingerprint(scope, text, (time, source)))
        Blocklist(tombstones, tx.scope, again=True).matching_parts(split_erasable_parts(text, "statement"))
    writer = DocumentWriter(tx, build_index_entry)
    writer.begin_source(DIRECT_INPUT)
    number = writer.put(DIRECT_INPUT, document)
    writer.save()
    return writer.first_chunk_gid(number)


def merge_into_note(text: str | None, run: list[Sentence]) -> Sentence:
    """Join sentences into one note, without the lead-in. Pass their original `text` to keep its line breaks."""
    text = text or " ".join(sentence.text for sentence in run)
    first = run[0]
    statement = text.replace(first.text, first.statement, 1) if first.has_lead_in and not first.question else text
    concerns = tuple(dict.fromkeys(name for sentence in run for name in sentence.concerns))
    return Sentence(text, [make_note_claim(statement)], statement, concerns=concerns)


def _observation_from_claim(
    tx: Transaction, speaker: Speaker, chunk: bytes, sentence: Sentence, claim: FactClaim
) -> Observation:
    """Build an observation with no word of the sentence's other claims, since those may be erased separately."""
    spoken_at, period, since = tx.now if speaker.time is None else speaker.time, sentence.period, None
    if period and period.phrase.lower() in claim.sentence.lower() and to_micros(period.start) < spoken_at:
        is_alone = len({other.sentence for other in sentence.claims}) == 1 and not _STILL_TRUE.search(sentence.text)
        if is_alone and to_micros(period.end) < spoken_at - _HISTORY_AGE:
            speaker = replace(speaker, time=to_micros(period.start))
        else:
            since = to_micros(period.start)
    others = {other.attribute for other in sentence.claims} - {claim.attribute}
    concerns = ATTRIBUTE_LIST_SEPARATOR.join(name for name in sentence.concerns if name not in others)
    return _make_observation(tx, speaker, chunk, claim)._replace(concerns=concerns, since=since)


def _legacy_observations(tx: Transaction, observation: Observation) -> list[Observation]:
    """Return what an earlier release stored for the same words and time, so that repeating them adds nothing."""
    on_chunk = observations.by_chunk(tx, observation.chunk)
    return [old for old in on_chunk if old.act in ("state", "retract") and old.concerns is None and not old.target]


def _record_lifting_tombstones(tx: Transaction, incoming: list[Observation]) -> list[RecordedObservation]:
    tombstones = Tombstones(tx)
    for observation in incoming:
        tombstones.remove(row_fingerprint(observation.gid))
    return record.record_observations(tx, incoming)[0]


def _make_observation(
    tx: Transaction, speaker: Speaker, chunk: bytes, claim: FactClaim, target: bytes | None = None
) -> Observation:
    fields = (
        *(tx.scope, chunk, claim.act, claim.subject or None, claim.attribute or None, claim.value, claim.sentence),
        *(speaker.kind, claim.act == "state" and (speaker.many or claim.many), speaker.source, speaker.trust),
    )
    if speaker.time is None:
        gid, time = secrets.token_bytes(16), tx.now
    else:
        gid, time = digest(*fields, str(speaker.confidence), speaker.time, target), speaker.time
    return Observation(gid, *fields, speaker.confidence, time, target)
