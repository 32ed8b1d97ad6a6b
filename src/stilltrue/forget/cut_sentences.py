"""Erase sentences from a chunk, and keep its other sentences and the facts that they state."""

from collections.abc import Sequence
from typing import Protocol

from stilltrue.documents import digest
from stilltrue.facts import record, statements
from stilltrue.forget.erase import ErasureSelection
from stilltrue.observations import Observation
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import delete
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.facts import facts, judgement_queue, observations
from stilltrue.store.sync.apply import IncomingRowWriter
from stilltrue.text.erasable_parts import join_excerpt, normalize_sentence, remove_parts, split_erasable_parts
from stilltrue.text.phrases import PhraseMatcher
from stilltrue.text.terms import content_terms, stemmed_terms


class PhraseFilter(Protocol):
    """One phrase, or all that are blocked."""

    def __call__(self, text: str, /) -> bool: ...

    def matching_parts(self, parts: Sequence[str]) -> set[int]: ...


def has_phrase(said: Observation, phrase: PhraseFilter | None) -> bool:
    return bool(phrase and phrase("\0".join(filter(None, (*said[4:8], said.source)))))


def has_own_sentence(tx: Transaction, said: Observation, phrase: PhraseMatcher | None) -> bool:
    """Whether text goes with it. A confirmation, a judgement or an undoing only points at another one's sentence."""
    is_an_ending = said.act == "end" or (said.act == "retract" and not said.target)
    if said.act == "state" or (phrase and phrase(said.sentence) and phrase(judgement_queue.chunk_text(tx, said.chunk))):
        return True
    stated = (one.sentence for one in observations.by_chunk(tx, said.chunk) if one.act == "state")
    return is_an_ending and said.sentence not in stated


def erase_sentences(
    tx: Transaction, numbers: set[int], going: ErasureSelection, phrase: PhraseFilter | None, spared: set[int]
) -> None:
    """Each chunk goes, and a new one takes the sentences that have neither the phrase nor a selected fact.

    The observations in `spared` have the phrase, and the user has chosen to keep them.
    """
    arrivals, own_scope = IncomingRowWriter(tx, build_index_entry, lambda *_: False), tx.scope
    for chunk in delete.load_chunks_to_erase(tx, numbers - going.chunks):
        tx.scope = chunk.scope
        _SentenceEraser(tx, chunk, going, phrase, spared).apply(arrivals)
    tx.scope = own_scope
    arrivals.save()


class _SentenceEraser:
    def __init__(
        self,
        tx: Transaction,
        chunk: ErasedChunk,
        going: ErasureSelection,
        phrase: PhraseFilter | None,
        spared: set[int],
    ) -> None:
        self._tx, self._chunk, self._going, self._phrase = tx, chunk, going, phrase
        self._parts = split_erasable_parts(chunk.text, chunk.kind)
        on_it = observations.by_chunk(tx, chunk.gid)
        self._erased = [said for said in on_it if said.number in going.observations]
        self._others = [
            said
            for said in on_it
            if said.number not in going.observations and (said.number in spared or not has_phrase(said, self._phrase))
        ]
        self._gone = self._phrase.matching_parts(self._parts) if self._phrase else set()
        self._shortened = {said: rest for said in self._erased if (rest := self._without_phrase(said))}
        self._gone.update(*(self._parts_of(said) for said in self._erased if said not in self._shortened))

    def apply(self, arrivals: IncomingRowWriter) -> None:
        tx, chunk, going = self._tx, self._chunk, self._going
        going.chunks.add(chunk.number)
        # What is left of a statement is worth keeping only if something is still stated in it.
        staying = [said for said in self._others if self._gone.isdisjoint(self._parts_of(said))]
        is_wanted = chunk.kind != "statement" or self._shortened or any(said.act == "state" for said in staying)
        moved: list[tuple[Observation, bytes]] = []
        if is_wanted and normalize_sentence(rest := remove_parts(self._parts, self._gone)):
            going.cuts[chunk.number] = join_excerpt(self._parts, self._gone)
            if chunk.kind == "statement":
                gid = statements.store_statement_chunk(tx, rest, chunk.author or "", chunk.time)
            else:
                gid = delete.chunk_gid(tx, arrivals.copy_chunk(chunk.number, text=rest))
            moved += [(said, gid) for said in staying]
            record.record_observations(
                tx, [_with_new_sentence(said, sentence, gid) for said, sentence in self._shortened.items()]
            )
        for said in set(self._others) - {said for said, _ in moved}:
            if self._has_own_words(said):
                moved.append((said, statements.store_statement_chunk(tx, said.sentence, said.source, said.time)))
        for said, gid in sorted(moved, key=lambda pair: pair[0].sort_key):
            delete.move_observation(tx, said.number, gid)
        facts.update_retired_chunks(tx, {gid for _, gid in moved})
        going.new_chunks += len({gid for _, gid in moved}) + (chunk.number in going.cuts)

    def _parts_of(self, said: Observation) -> set[int]:
        """The sentences that it repeats. A fact that has words of its own comes from the likeliest one."""
        own, wanted = f" {normalize_sentence(said.sentence)} ", content_terms(said.sentence)
        repeated = {index for index, part in enumerate(self._parts) if f" {normalize_sentence(part)} " in own}
        return repeated or {
            max(range(len(self._parts)), key=lambda index: len(wanted & content_terms(self._parts[index])))
        }

    def _without_phrase(self, said: Observation) -> str:
        """What is left of a note or fact of several sentences. A retired one goes whole, or it would hold again."""
        is_its_value = said.value == said.sentence
        slot = said._replace(sentence="", value=None if is_its_value else said.value)
        if not self._phrase or said.act != "state" or has_phrase(slot, self._phrase) or not self._holds(said):
            return ""
        parts = split_erasable_parts(said.sentence, "statement")
        gone = self._phrase.matching_parts(parts)
        rest = remove_parts(parts, gone) if gone else ""
        return (
            rest
            if normalize_sentence(rest) and (is_its_value or content_terms(said.value) <= content_terms(rest))
            else ""
        )

    def _holds(self, said: Observation) -> bool:
        placing = observations.slot_assignment(self._tx, said.number)
        fact = facts.by_number(self._tx, placing[2]) if placing else None
        return bool(fact and fact.end is None)

    def _has_own_words(self, said: Observation) -> bool:
        """As each claim of "I live in Leeds and my landlord is Priya" has."""
        # The "nuts" of "tree nuts" are not those that are being erased.
        rest = _padded_terms(said.sentence).replace(_padded_terms(said.value or ""), " | ")
        erased = (_padded_terms(one.value or one.sentence) for one in self._erased)
        is_erased_text = any(
            normalize_sentence(self._parts[index]) == normalize_sentence(said.sentence) for index in self._gone
        )
        return not (said.sentence == self._chunk.text or is_erased_text or any(value in rest for value in erased))


def _with_new_sentence(said: Observation, sentence: str, chunk: bytes) -> Observation:
    value = sentence if said.value == said.sentence else said.value
    return said._replace(gid=digest(said.gid, sentence), chunk=chunk, sentence=sentence, value=value)


def _padded_terms(text: str) -> str:
    return f" {' '.join(stemmed_terms(text))} "
