"""The open database, settings and models that every operation on a memory is given."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.models.pretrained import ModelLoader
from stilltrue.net import NetworkClient
from stilltrue.results.answers import ModelCallEvent
from stilltrue.search.embedding import EmbeddingIndexer
from stilltrue.search.filters import calendar_from_settings
from stilltrue.search.searcher import Searcher
from stilltrue.settings import Settings, may_see_secrets
from stilltrue.store.database import Database
from stilltrue.store.logs import token_usage
from stilltrue.text.periods import UserCalendar

if TYPE_CHECKING:
    from stilltrue.models.reader.model import ExtractiveReader
    from stilltrue.models.statements.model import StatementModel


@dataclass(frozen=True)
class Context:
    database: Database
    settings: Settings
    network: NetworkClient
    embedding: EmbeddingIndexer
    searcher: Searcher
    reader: "ModelLoader[ExtractiveReader]"
    statement_model: "ModelLoader[StatementModel]"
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

    def calendar(self) -> UserCalendar:
        return calendar_from_settings(self.database.clock, self.settings.list())

    def record_token_usage(self, calls: list[ModelCallEvent]) -> None:
        if calls:
            with self.database.write() as tx:
                token_usage.add(tx, ((call.model, call.input_tokens, call.output_tokens) for call in calls))

    def embed_newest(self, count: int) -> None:
        """Embed the chunks that were just stored. If that fails, keywords still find them and `status` reports it."""
        with suppress(EmbedderError):
            self.embedding.embed_pending(lambda _: None, newest=count, may_download=False)
