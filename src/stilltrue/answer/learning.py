"""What a message states about the user: first by the rules, and then by a model's proposals."""

import re

from stilltrue.answer.transcripts import Transcript
from stilltrue.facts import proposals
from stilltrue.facts.desk import Desk
from stilltrue.facts.extraction import extract
from stilltrue.facts.ledger import Ledger
from stilltrue.facts.statements import MAX_CHARACTERS, Stated
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ModelError
from stilltrue.results.answers import Extraction
from stilltrue.results.facts import Verdict
from stilltrue.store import chats
from stilltrue.store.chats import Line

_LOOKS_FOR = re.compile(r"\b(?:need|looking for|forg[eo]t|wonder|remember|recall|find|lost)\b|\?", re.IGNORECASE)


class Learning:
    def __init__(self, desk: Desk, transcript: Transcript, message: str, scope: str | None) -> None:
        self.message = message
        self.line: Line | None = None
        """The message, once it is stored. It goes in with the first thing that is learnt from it."""
        self.verdicts: list[Verdict] = []
        self.notes: list[str] = []
        self._desk, self._transcript, self._scope = desk, transcript, scope
        # A long message is mostly pasted, and what an assistant asks is not the user's word.
        is_heard = len(message) <= MAX_CHARACTERS and desk.voice.trust == "user" and transcript.is_stored
        self._said = extract(message, desk.calendar(), first_person=True, loosely=False) if is_heard else []
        self._unplaced = proposals.unplaced(message, self._said, of_self=True) if is_heard else []
        self._outcome: Extraction = "nothing" if is_heard else "skipped"

    @property
    def has_more(self) -> bool:
        return bool(self._unplaced)

    @property
    def asks(self) -> bool:
        return any(sentence.questions for sentence in self._said)

    @property
    def only_tells(self) -> bool:
        """Then there is no answer to wait for."""
        return not (self.asks or _LOOKS_FOR.search(self.message))

    @property
    def outcome(self) -> Extraction:
        return "learnt" if self.verdicts else self._outcome

    def by_rules(self) -> str:
        """They come first, so that "I moved to Porto. Where do I live?" is answered rightly. Returns what is asked."""
        said = self._said
        if not any(sentence.claims for sentence in said):
            return self.message
        with self._desk.writing() as ledger:
            stated = self._linked(ledger, self._desk.learn(self._in_scope(ledger), said))
        if not stated:
            return self.message
        self.verdicts += self._desk.verdicts(stated)
        rest = " ".join(" ".join(sentence.questions) if sentence.claims else sentence.text for sentence in said)
        return rest.strip() if self.asks else ""

    def by_model(self, budget: Budget) -> bool:
        """Whether it learnt anything."""
        if not self._unplaced:
            return False
        unplaced, self._unplaced = self._unplaced, []
        try:
            claims = proposals.propose(budget, unplaced, first_person=True)
        except ModelError as error:
            self._outcome = "failed"
            self.notes.append(
                f"The model could not read your words for facts. `stilltrue remember` keeps them. {error}"
            )
            return False
        with self._desk.writing() as ledger:
            voice, ledger = self._desk.voice, self._in_scope(ledger)
            stated = [one for text, made in claims.items() for one in proposals.take(ledger, voice, text, made)]
            self._linked(ledger, stated)
        self.verdicts += self._desk.verdicts(stated)
        return bool(stated)

    def _in_scope(self, ledger: Ledger) -> Ledger:
        ledger.tx.scope = ledger.tx.confined_to or self._scope or ledger.tx.scope
        return ledger

    def _linked(self, ledger: Ledger, stated: list[Stated]) -> list[Stated]:
        """Erasing what was learnt must erase the message that it was learnt from."""
        tx = ledger.tx
        if stated and self.line is None:
            self.line = chats.new_line(tx, "user", self.message)
            self._transcript.add(tx, self.line, {}, [])
        if self.line and chats.has_message(tx, self.line.gid):
            for one in stated:
                chats.link(tx, self.line.gid, one.entry.observation.gid)
        return stated
