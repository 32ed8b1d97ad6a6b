"""Lists, reads and renames stored chats."""

from stilltrue.answer import evidence
from stilltrue.answer.draft import blocks_of
from stilltrue.answer.quotes import answer_text
from stilltrue.clock import from_micros
from stilltrue.context import Context
from stilltrue.errors import check_result_limit
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import MAX_NAME_LENGTH, validate_text_field
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id, cited_ids, parse_id
from stilltrue.results.answers import Chat, ChatMessage
from stilltrue.results.search import CitedSource
from stilltrue.store import chats, chunks
from stilltrue.store.chats import ChatMessageRow
from stilltrue.store.database import Transaction

_MAX_TITLE_CHARACTERS = 70


def list_chats(context: Context, limit: int) -> list[Chat]:
    check_result_limit(limit)
    with context.database.read() as tx:
        return _chats(tx, limit, None)


def rename(context: Context, chat: str, title: str | None) -> Chat:
    number, title = parse_id(chat, "chat").number, validate_text_field("title", title, MAX_NAME_LENGTH)
    with context.database.write() as tx:
        chats.rename(tx, number, title)
        return _chats(tx, 1, number)[0]


def messages(context: Context, chat: str) -> list[ChatMessage]:
    """Return a chat's messages. Sources have their current status, so an old answer shows what was since replaced."""
    with fact_read_transaction(context) as fact_reader:
        lines = chats.list_messages(fact_reader.tx, chats.chat_gid(fact_reader.tx, parse_id(chat, "chat").number))
        own_names = context.settings.get("user.name")
        return [to_chat_message(fact_reader, line, own_names) for line in lines]


def to_chat_message(fact_reader: FactReader, line: ChatMessageRow, own_names: str) -> ChatMessage:
    tx, cited = fact_reader.tx, cited_ids(line.text) if line.role == "assistant" else []
    known: dict[str, CitedSource] = {row["id"]: evidence.deserialize_source(row, tx.scope) for row in line.outside}
    stored = chunks.fetch(tx, [name.number for name in cited if name.kind == "chunk"])
    known |= {chunk.id: answer_text.source_from_chunk(chunk, chunk.text) for chunk in stored.values()}
    known |= {item.id: item.source for item in evidence.load_by_ids(fact_reader, cited, own_names)}
    sources = [known[name] for name in cited if name in known]
    blocks = list(line.blocks) or blocks_of(line.text)
    return ChatMessage(line.role, line.text, from_micros(line.time, tx.clock.zone), sources, blocks)


def _chats(tx: Transaction, limit: int, only: int | None) -> list[Chat]:
    zone, listed = tx.clock.zone, []
    for number, title, opening, first, last, *rest in chats.list_chats(tx, limit, only):
        title = title or _default_title(opening)
        listed.append(Chat(Id("chat", number), title, from_micros(first, zone), from_micros(last, zone), *rest))
    return listed


def _default_title(opening: str | None) -> str:
    line = " ".join((opening or "").split())
    return f"{line[:_MAX_TITLE_CHARACTERS]}…" if len(line) > _MAX_TITLE_CHARACTERS else line
