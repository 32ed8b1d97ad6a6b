"""Stores the statements in a chat message as facts, and leaves its questions to be answered."""

from stilltrue.answer.chat import follow_ups
from stilltrue.answer.chat.transcripts import Transcript
from stilltrue.context import Context
from stilltrue.facts import statements
from stilltrue.facts.extract.claims import Sentence
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.service import FactService
from stilltrue.facts.statements import MAX_CHARACTERS, default_speaker
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.models.budget import CallBudget
from stilltrue.observations import ANY_ATTRIBUTE
from stilltrue.results.answers import FactExtractionStatus
from stilltrue.results.facts import Verdict
from stilltrue.results.progress import ProgressCallback
from stilltrue.store import chats
from stilltrue.store.chats import ChatMessageRow
from stilltrue.text.languages import is_foreign
from stilltrue.text.sentence_types import is_pure_query
from stilltrue.text.terms import content_terms, split_words

_MIN_WORDS = 3


class MessageLearner:
    def __init__(
        self, context: Context, transcript: Transcript, message: str, scope: str | None, progress: ProgressCallback
    ) -> None:
        self.message = message
        self.line: ChatMessageRow | None = None
        """The user's message, once stored. It is stored together with the first fact that is learnt from it."""
        self.verdicts: list[Verdict] = []
        self._context, self._transcript, self._scope = context, transcript, scope
        self._extractor = ClaimExtractor(context, progress)
        self.notes = self._extractor.notes
        # A long message is mostly pasted text, and an assistant's message is not the user's statement.
        self._may_learn = len(message) <= MAX_CHARACTERS and context.is_owner and transcript.is_stored
        may_state = self._may_learn and not (
            is_pure_query(message) or follow_ups.parse_reference(message) or follow_ups.small_talk_reply(message)
        )
        # The statement model reads English, and would take a question in another language for a statement.
        may_state = may_state and not is_foreign(message)
        self._sentences = (
            self._extractor.extract(message, context.calendar(), is_sure_to_tell=False) if may_state else []
        )
        self._has_failed = False

    @property
    def has_question(self) -> bool:
        return not self._sentences or any(sentence.question for sentence in self._sentences)

    @property
    def remaining_question(self) -> str:
        """The text left to answer. A note is included if the question is too short to be understood without it."""
        if not self.verdicts:
            return self.message
        is_self_contained = len(content_terms(" ".join(sentence.question for sentence in self._sentences))) > 1
        left = (
            sentence.question if sentence.claims or (is_self_contained and not sentence.question) else sentence.text
            for sentence in self._sentences
        )
        return " ".join(left).strip() if self.has_question else ""

    @property
    def extraction_status(self) -> FactExtractionStatus:
        if self._has_failed:
            return "failed"
        return "learnt" if self.verdicts else "nothing" if self._may_learn else "skipped"

    def store_facts(self) -> None:
        """Store the facts before answering, so that "I moved to Porto. Where do I live?" gets the new value."""
        self._store([sentence for sentence in self._sentences if sentence.claims])

    def store_notes(self, budget: CallBudget | None, *, is_a_command: bool) -> None:
        """Store the other statements as notes, except commands and lead-ins to a question that report no change."""
        is_a_search = len(split_words(self.message)) < _MIN_WORDS
        rest = [
            sentence
            for sentence in self._sentences
            if sentence.statement and not sentence.claims
            if sentence.has_lead_in
            or not (is_a_command or is_a_search or (sentence.question and ANY_ATTRIBUTE not in sentence.concerns))
        ]
        if budget:
            rest, self._has_failed = self._extractor.add_llm_claims(rest, lambda: budget)
        self._store(rest)

    def _store(self, sentences: list[Sentence]) -> None:
        if not sentences:
            return
        with fact_write_transaction(self._context) as fact_reader:
            tx = fact_reader.tx
            tx.scope = tx.confined_to or self._scope or tx.scope
            stored = statements.store_sentences(tx, default_speaker(self._context), sentences)
            if self.line is None:
                self.line = chats.new_message(tx, "user", self.message)
                self._transcript.add(tx, self.line, {}, [])
            # Erasing what was learnt must erase the message that it was learnt from.
            if chats.has_message(tx, self.line.gid):
                for statement in stored:
                    chats.add_source_link(tx, self.line.gid, statement.entry.observation.gid)
        self.verdicts += FactService(self._context).judge_and_build_verdicts(stored, self._extractor)
