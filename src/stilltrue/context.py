"""The open database, settings and models that every operation on a memory is given."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.models.model_source import ModelSource
from stilltrue.net import Network
from stilltrue.results.answers import Called
from stilltrue.search.embedding import Embedding
from stilltrue.search.filters import calendar_of
from stilltrue.search.searcher import Searcher
from stilltrue.settings import Settings, may_see_secrets
from stilltrue.store.database import Database
from stilltrue.store.logs import token_usage
from stilltrue.text.periods import Calendar

if TYPE_CHECKING:
    from stilltrue.models.reader.model import Reader
    from stilltrue.models.statements.model import StatementModel


@dataclass(frozen=True)
class Context:
    database: Database
    settings: Settings
    network: Network
    embedding: Embedding
    searcher: Searcher
    reader: "ModelSource[Reader]"
    statement_model: "ModelSource[StatementModel]"
    assistant: str | None
    """The name of the assistant that is calling, or `None` when the owner is."""

    @property
    def is_owner(self) -> bool:
        return self.assistant is None

    @property
    def hides_secrets(self) -> bool:
        """Whether the caller is an assistant that the user has not allowed to see secrets."""
        return self.assistant is not None and not may_see_secrets(self.settings, "assistants", self.assistant)

    def require_owner(self, action: str) -> None:
        if not self.is_owner:
            raise StilltrueError(f"An assistant cannot {action}. Ask the user to.")

    def calendar(self) -> Calendar:
        return calendar_of(self.database.clock, self.settings.list())

    def record_token_usage(self, calls: list[Called]) -> None:
        if calls:
            with self.database.write() as tx:
                token_usage.add(tx, ((call.model, call.input_tokens, call.output_tokens) for call in calls))

    def embed_newest(self, count: int) -> None:
        """Embed the chunks that were just stored. If that fails, keywords still find them and `status` reports it."""
        with suppress(EmbedderError):
            self.embedding.catch_up(lambda _: None, newest=count)
