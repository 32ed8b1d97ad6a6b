"""The later notes that may contradict a fact: they name its value, or its attribute together with its subject."""

from stilltrue.clock import from_micros
from stilltrue.facts import slots
from stilltrue.facts.resolution import is_about_user
from stilltrue.facts.speech import is_of_user
from stilltrue.observations import USER, Held, Observation
from stilltrue.recall.english import STOP_WORDS
from stilltrue.recall.terms import stem, telling, terms
from stilltrue.results.facts import Note
from stilltrue.store import facts, observations
from stilltrue.store.database import Transaction

MOST_DOUBTS = 3
# A word is followed to this many notes, newest first.
_DEPTH = 12
_VAGUE = frozenset(map(stem, [*STOP_WORDS, "like", "feel", "need", "time", "use", "call", "follow", "hold", "mind"]))


class Doubts:
    """It keeps what it has read, since a list of facts asks for the same words again and again."""

    def __init__(self, tx: Transaction, at: int) -> None:
        self._tx, self._at = tx, at
        self._by_term: dict[str, list[int]] = {}
        self._notes: dict[int, tuple[Held, Observation, set[str]]] = {}

    def about(self, fact: Held, said: Observation) -> list[Note]:
        value = telling(said.value)
        # One word of a name is enough: "the Civic".
        names = [{term} for term in value] if (said.value or "").istitle() and fact.own else [value]
        is_taste = fact.slot.attribute.startswith(slots.TASTE)  # "I like" is in too many notes.
        cues = set() if is_taste else slots.cues(fact.slot, fact.value, said.attribute) - _VAGUE
        subject = set() if fact.slot.subject in slots.OWN else telling(said.subject) - {USER}
        wanted = [*names, *([subject] if subject else ({cue} for cue in cues))]
        found = []
        for note, its, present in self._read({n for group in wanted if group for n in self._with_rarest(group)}):
            is_later = (note.confirmed, note.wording) > (fact.confirmed, fact.wording) and its.chunk != said.chunk
            is_its = subject <= present and (not is_about_user(fact.slot) or is_of_user(its.sentence))
            is_named = any(name and name <= present for name in names) and (is_its or not subject)
            if (
                is_later
                and note.is_open(self._at)
                and its.scope == said.scope
                and (is_named or (is_its and cues & present))
            ):
                found.append(Note(f"fact_{note.number}", its.sentence, from_micros(its.time, self._tx.clock.zone)))
        return sorted(found, key=lambda note: (note.time, note.id), reverse=True)[:MOST_DOUBTS]

    def _with_rarest(self, group: set[str]) -> list[int]:
        for term in group.difference(self._by_term):
            self._by_term[term] = facts.with_words(self._tx, [slots.of_a_note(term)], _DEPTH)
        return min((self._by_term[term] for term in sorted(group)), key=len)

    def _read(self, numbers: set[int]) -> list[tuple[Held, Observation, set[str]]]:
        if unread := numbers.difference(self._notes):
            held = facts.by_numbers(self._tx, unread).values()
            said = observations.by_numbers(self._tx, [note.wording for note in held])
            for note in held:
                self._notes[note.number] = note, said[note.wording], set(terms(said[note.wording].sentence))
        return [self._notes[number] for number in numbers]
