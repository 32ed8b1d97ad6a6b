"""Run the models that extract and judge claims during one call, and collect notes for the user if one is missing."""

import re
from collections.abc import Callable, Iterable

from stilltrue.context import Context
from stilltrue.errors import EmbedderError, LocalModelError
from stilltrue.facts.decisions.sentence_scores import SentenceScorer
from stilltrue.facts.extract import llm_claims
from stilltrue.facts.extract.claim_text import capitalize_and_punctuate
from stilltrue.facts.extract.claims import Sentence
from stilltrue.facts.extract.model_claims import extract_claims
from stilltrue.facts.judge import queue
from stilltrue.messages import user_message
from stilltrue.models import hub
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError
from stilltrue.models.statements.model import StatementModel
from stilltrue.observations import USER
from stilltrue.results.progress import ProgressCallback
from stilltrue.settings import SETTINGS
from stilltrue.store.facts import judgement_queue
from stilltrue.text.periods import UserCalendar

_REMEMBER_REQUEST = re.compile(r"(?:please )?(?:remember|note)\b[^?]*", re.IGNORECASE)
_REMEMBER_PREFIX = re.compile(r"(?:remember|note): *(\w[^?]*)", re.IGNORECASE)


class ClaimExtractor:
    def __init__(self, context: Context, progress: ProgressCallback | None = None) -> None:
        """Without `progress`, nobody would see a download, so none is started."""
        self.notes: list[str] = []
        self._database, self._loader, self._progress = context.database, context.statement_model, progress
        self._network = context.network
        self._scorer: SentenceScorer | None = None

    def load_model(self) -> StatementModel:
        if self._progress is None and not self._loader.model.is_ready():
            raise LocalModelError(user_message("statement_model_missing"))
        return self._loader.get(self._progress or (lambda _: None))

    def load_scorer(self) -> SentenceScorer:
        """Its weights fit the default embedder, so that one is used whichever the user has chosen for search."""
        if self._scorer is None:
            model, name = self.load_model(), SETTINGS["embedder.model"].default
            try:
                embedder = hub.find_embedder(name) or hub.download_embedder(name, self._network)
            except EmbedderError as error:
                raise LocalModelError(str(error)) from error
            self._scorer = SentenceScorer(model, embedder)
        return self._scorer

    def scorer_or_none(self) -> SentenceScorer | None:
        try:
            return self.load_scorer()
        except LocalModelError as error:
            self._note_missing_model(error)
            return None

    def extract(
        self, text: str, calendar: UserCalendar, speaker: str = USER, *, is_sure_to_tell: bool
    ) -> list[Sentence]:
        """Read the text's claims. Without the model, a possible search is ignored unless it says "remember"."""
        sentences = extract_claims(text, calendar, speaker, self._model_or_none)
        if self.notes and not (is_sure_to_tell or _REMEMBER_REQUEST.fullmatch(text)):
            return []
        if (to_keep := _REMEMBER_PREFIX.fullmatch(text)) and not any(sentence.statement for sentence in sentences):
            return [Sentence(text, [], capitalize_and_punctuate(to_keep[1]), has_lead_in=True)]
        return sentences

    def add_llm_claims(
        self, sentences: list[Sentence], get_budget: Callable[[], CallBudget | None], speaker: str = USER
    ) -> tuple[list[Sentence], bool]:
        """Return the sentences with the language model's claims added, and whether that model failed."""
        try:
            budget = get_budget() if llm_claims.sentences_without_claims(sentences) else None
            if budget and (model := self._model_or_none()):
                return llm_claims.add_llm_claims(budget, model, sentences, speaker), False
        except ModelError as error:
            self.notes.append(f"The model could not read your words for facts, so they are kept as a note. {error}")
            return sentences, True
        return sentences, False

    def judge_pending(self, first: Iterable[int] = (), *, old_notes: bool = False, limit: int | None = None) -> int:
        """Judge the statements in `first`, then up to `limit` other pending statements. Return the number judged.

        This loops because a judgement can make another fact last longer, which queues that fact again.
        """
        done = self._judge(list(first), old_notes, -1)
        others = 0
        while limit is None or others < limit:
            if not (count := self._judge(None, old_notes, -1 if limit is None else limit - others)):
                break
            others += count
        return done + others

    def _judge(self, numbers: list[int] | None, old_notes: bool, limit: int) -> int:
        with self._database.read() as tx:
            pending = judgement_queue.pending_observations(tx, numbers, old_notes=old_notes, most=limit)
        done, failure = queue.judge_statements(self._database, self.load_model, self.load_scorer, pending)
        if failure:
            self._note_missing_model(failure)
        return done

    def _model_or_none(self) -> StatementModel | None:
        try:
            return self.load_model()
        except LocalModelError as error:
            self._note_missing_model(error)
            return None

    def _note_missing_model(self, error: LocalModelError) -> None:
        note = f"Until the statement model is here, only the plainest statements give or replace a fact. {error}"
        if note not in self.notes:
            self.notes.append(note)
