"""Erase sentences from a chunk, and keep its other sentences and the facts that they state."""

from collections.abc import Sequence
from typing import Protocol

from stilltrue.documents import digest
from stilltrue.facts import record, statements
from stilltrue.forget.selection import ErasureSelection
from stilltrue.observations import Observation
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import delete
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.facts import facts, judgement_queue, observations
from stilltrue.store.sync.apply import IncomingRowWriter
from stilltrue.text.erasable_parts import join_excerpt, normalize_sentence, remove_parts, split_erasable_parts
from stilltrue.text.phrases import PhraseMatcher
from stilltrue.text.terms import content_terms, stemmed_words


class PhraseMatching(Protocol):
    """Matches one phrase, or every blocked phrase."""

    def __call__(self, text: str, /) -> bool: ...

    def matching_parts(self, parts: Sequence[str]) -> set[int]: ...


def has_phrase(observation: Observation, phrase: PhraseMatching | None) -> bool:
    fields = observation.subject, observation.attribute, observation.value, observation.sentence, observation.source
    return bool(phrase and phrase("\0".join(filter(None, fields))))


def has_own_sentence(tx: Transaction, observation: Observation, phrase: PhraseMatcher | None) -> bool:
    """Whether erasing the observation erases text. A confirmation, judgement or undoing only points at a sentence."""
    is_an_ending = observation.act == "end" or (observation.act == "retract" and not observation.target)
    if observation.act == "state" or (
        phrase and phrase(observation.sentence) and phrase(judgement_queue.chunk_text(tx, observation.chunk))
    ):
        return True
    stated = (other.sentence for other in observations.by_chunk(tx, observation.chunk) if other.act == "state")
    return is_an_ending and observation.sentence not in stated


def erase_sentences(
    tx: Transaction, numbers: set[int], selection: ErasureSelection, phrase: PhraseMatching | None, spared: set[int]
) -> None:
    """Select each chunk for erasure, and store its sentences without the phrase or a selected fact as a new chunk.

    The observations in `spared` have the phrase, and the user has chosen to keep them.
    """
    writer, own_scope = IncomingRowWriter(tx, build_index_entry, lambda *_: False), tx.scope
    for chunk in delete.load_chunks_to_erase(tx, numbers - selection.chunks):
        tx.scope = chunk.scope
        _SentenceEraser(tx, chunk, selection, phrase, spared).apply(writer)
    tx.scope = own_scope
    writer.save()


class _SentenceEraser:
    def __init__(
        self,
        tx: Transaction,
        chunk: ErasedChunk,
        selection: ErasureSelection,
        phrase: PhraseMatching | None,
        spared: set[int],
    ) -> None:
        self._tx, self._chunk, self._selection, self._phrase = tx, chunk, selection, phrase
        self._parts = split_erasable_parts(chunk.text, chunk.kind)
        of_chunk = observations.by_chunk(tx, chunk.gid)
        self._erased = [observation for observation in of_chunk if observation.number in selection.observations]
        self._kept = [
            observation
            for observation in of_chunk
            if observation.number not in selection.observations
            and (observation.number in spared or not has_phrase(observation, self._phrase))
        ]
        self._erased_parts = self._phrase.matching_parts(self._parts) if self._phrase else set()
        self._shortened = {
            observation: rest for observation in self._erased if (rest := self._without_phrase(observation))
        }
        self._erased_parts.update(
            *(self._parts_of(observation) for observation in self._erased if observation not in self._shortened)
        )

    def apply(self, writer: IncomingRowWriter) -> None:
        tx, chunk, selection = self._tx, self._chunk, self._selection
        selection.chunks.add(chunk.number)
        # What is left of a statement is worth keeping only if something is still stated in it.
        staying = [
            observation for observation in self._kept if self._erased_parts.isdisjoint(self._parts_of(observation))
        ]
        is_wanted = (
            chunk.kind != "statement" or self._shortened or any(observation.act == "state" for observation in staying)
        )
        moved: list[tuple[Observation, bytes]] = []
        if is_wanted and normalize_sentence(rest := remove_parts(self._parts, self._erased_parts)):
            selection.cut_sentences[chunk.number] = join_excerpt(self._parts, self._erased_parts)
            if chunk.kind == "statement":
                gid = statements.store_statement_chunk(tx, rest, chunk.author or "", chunk.time)
            else:
                gid = delete.chunk_gid(tx, writer.copy_chunk(chunk.number, text=rest))
            moved += [(observation, gid) for observation in staying]
            record.record_observations(
                tx,
                [_with_new_sentence(observation, sentence, gid) for observation, sentence in self._shortened.items()],
            )
        for observation in set(self._kept) - {observation for observation, _ in moved}:
            if self._has_own_words(observation):
                moved.append(
                    (
                        observation,
                        statements.store_statement_chunk(
                            tx, observation.sentence, observation.source, observation.time
                        ),
                    )
                )
        for observation, gid in sorted(moved, key=lambda pair: pair[0].sort_key):
            delete.move_observation(tx, observation.number, gid)
        facts.update_retired_chunks(tx, {gid for _, gid in moved})
        selection.new_chunk_count += len({gid for _, gid in moved}) + (chunk.number in selection.cut_sentences)

    def _parts_of(self, observation: Observation) -> set[int]:
        """Return the chunk's sentences that the observation repeats, or else the one most like it."""
        own, wanted = f" {normalize_sentence(observation.sentence)} ", content_terms(observation.sentence)
        repeated = {index for index, part in enumerate(self._parts) if f" {normalize_sentence(part)} " in own}
        return repeated or {
            max(range(len(self._parts)), key=lambda index: len(wanted & content_terms(self._parts[index])))
        }

    def _without_phrase(self, observation: Observation) -> str:
        """Return the other sentences of a longer statement. A retired one is erased whole, or it would hold again."""
        is_its_value = observation.value == observation.sentence
        slot = observation._replace(sentence="", value=None if is_its_value else observation.value)
        if (
            not self._phrase
            or observation.act != "state"
            or has_phrase(slot, self._phrase)
            or not self._is_current(observation)
        ):
            return ""
        parts = split_erasable_parts(observation.sentence, "statement")
        erased_parts = self._phrase.matching_parts(parts)
        rest = remove_parts(parts, erased_parts) if erased_parts else ""
        return (
            rest
            if normalize_sentence(rest) and (is_its_value or content_terms(observation.value) <= content_terms(rest))
            else ""
        )

    def _is_current(self, observation: Observation) -> bool:
        assignment = observations.slot_assignment(self._tx, observation.number)
        fact = facts.by_number(self._tx, assignment[2]) if assignment else None
        return bool(fact and fact.end is None)

    def _has_own_words(self, observation: Observation) -> bool:
        """Whether its words are apart from the erased ones, as in "I live in Leeds and my landlord is Priya"."""
        # The "nuts" of "tree nuts" are not those that are being erased.
        rest = _padded_terms(observation.sentence).replace(_padded_terms(observation.value or ""), " | ")
        erased = (_padded_terms(other.value or other.sentence) for other in self._erased)
        is_erased_text = any(
            normalize_sentence(self._parts[index]) == normalize_sentence(observation.sentence)
            for index in self._erased_parts
        )
        return not (
            observation.sentence == self._chunk.text or is_erased_text or any(value in rest for value in erased)
        )


def _with_new_sentence(observation: Observation, sentence: str, chunk: bytes) -> Observation:
    value = sentence if observation.value == observation.sentence else observation.value
    return observation._replace(gid=digest(observation.gid, sentence), chunk=chunk, sentence=sentence, value=value)


def _padded_terms(text: str) -> str:
    return f" {' '.join(stemmed_words(text))} "
