"""Keep what a message in a chat tells, and leave what it asks."""

from stilltrue.answer.chat import follow_ups
from stilltrue.answer.chat.transcripts import Transcript
from stilltrue.context import Context
from stilltrue.facts import statements
from stilltrue.facts.extract.claims import Said
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.service import FactService
from stilltrue.facts.statements import MAX_CHARACTERS, speaker_of
from stilltrue.facts.transactions import write_facts
from stilltrue.models.budget import Budget
from stilltrue.observations import ANYTHING
from stilltrue.results.answers import Extraction
from stilltrue.results.facts import Verdict
from stilltrue.results.progress import OnProgress
from stilltrue.store import chats
from stilltrue.store.chats import Line
from stilltrue.text.sentence_types import only_asks
from stilltrue.text.terms import telling, words

_FEWEST_WORDS = 3


class Learning:
    def __init__(
        self, context: Context, transcript: Transcript, message: str, scope: str | None, progress: OnProgress
    ) -> None:
        self.message = message
        self.line: Line | None = None
        """The message, once it is stored. It goes in with the first thing that is learnt from it."""
        self.verdicts: list[Verdict] = []
        self._context, self._transcript, self._scope = context, transcript, scope
        self._extractor = ClaimExtractor(context, progress)
        self.notes = self._extractor.notes
        # A long message is mostly pasted, and what an assistant asks is not the user's word.
        self._is_heard = len(message) <= MAX_CHARACTERS and context.is_owner and transcript.is_stored
        may_tell = self._is_heard and not (
            only_asks(message) or follow_ups.read(message) or follow_ups.small_talk(message)
        )
        # The statement model reads English, and would take a question in another script for a statement.
        may_tell = may_tell and any(word.isascii() and word.isalpha() for word in words(message))
        self._said = self._extractor.read(message, context.calendar(), is_sure_to_tell=False) if may_tell else []
        self._has_failed = False

    @property
    def asks(self) -> bool:
        return not self._said or any(sentence.asked for sentence in self._said)

    @property
    def question(self) -> str:
        """What is left to answer. A note stays if the question says too little to stand without it."""
        if not self.verdicts:
            return self.message
        stands = len(telling(" ".join(one.asked for one in self._said))) > 1
        left = (one.asked if one.claims or (stands and not one.asked) else one.text for one in self._said)
        return " ".join(left).strip() if self.asks else ""

    @property
    def outcome(self) -> Extraction:
        return (
            "failed" if self._has_failed else "learnt" if self.verdicts else "nothing" if self._is_heard else "skipped"
        )

    def keep_facts(self) -> None:
        """They come first, so that "I moved to Porto. Where do I live?" is answered rightly."""
        self._keep([one for one in self._said if one.claims])

    def keep_notes(self, budget: Budget | None, *, is_a_command: bool) -> None:
        """The lead-up to a question is kept only if it is news, and a command is not kept."""
        is_a_search = len(words(self.message)) < _FEWEST_WORDS
        rest = [
            one
            for one in self._said
            if one.told and not one.claims
            if one.has_lead_in or not (is_a_command or is_a_search or (one.asked and ANYTHING not in one.concerns))
        ]
        if budget:
            rest, self._has_failed = self._extractor.with_proposals(rest, lambda: budget)
        self._keep(rest)

    def _keep(self, said: list[Said]) -> None:
        if not said:
            return
        with write_facts(self._context) as fact_reader:
            tx = fact_reader.tx
            tx.scope = tx.confined_to or self._scope or tx.scope
            stated = statements.take_said(tx, speaker_of(self._context), said)
            if self.line is None:
                self.line = chats.new_line(tx, "user", self.message)
                self._transcript.add(tx, self.line, {}, [])
            # Erasing what was learnt must erase the message that it was learnt from.
            for one in stated if chats.has_message(tx, self.line.gid) else ():
                chats.link(tx, self.line.gid, one.entry.observation.gid)
        self.verdicts += FactService(self._context).verdicts(stated, self._extractor)
