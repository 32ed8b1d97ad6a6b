"""The stored chats, as their owner lists, reads and names them."""

from stilltrue.answer import evidence
from stilltrue.answer.quotes import answer_text
from stilltrue.clock import from_micros
from stilltrue.context import Context
from stilltrue.errors import check_limit
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import MAX_NAME, checked
from stilltrue.facts.transactions import read_facts
from stilltrue.ids import Id, cited_ids, parse_id
from stilltrue.results.answers import Chat, ChatMessage
from stilltrue.results.search import Source
from stilltrue.store import chats, chunks
from stilltrue.store.chats import Line
from stilltrue.store.database import Transaction

_TITLE = 70


def listing(context: Context, limit: int) -> list[Chat]:
    check_limit(limit)
    with context.database.read() as tx:
        return _chats(tx, limit, None)


def rename(context: Context, chat: str, title: str | None) -> Chat:
    number, title = parse_id(chat, "chat").number, checked("title", title, MAX_NAME)
    with context.database.write() as tx:
        chats.rename(tx, number, title)
        return _chats(tx, 1, number)[0]


def messages(context: Context, chat: str) -> list[ChatMessage]:
    """Each source is as it stands now, so an old answer shows what has since been replaced."""
    with read_facts(context) as fact_reader:
        lines = chats.lines(fact_reader.tx, chats.gid_of(fact_reader.tx, parse_id(chat, "chat").number))
        own_names = context.settings.get("user.name")
        return [message(fact_reader, line, own_names) for line in lines]


def message(fact_reader: FactReader, line: Line, own_names: str) -> ChatMessage:
    tx, cited = fact_reader.tx, cited_ids(line.text) if line.role == "assistant" else []
    known: dict[str, Source] = {row["id"]: evidence.from_kept(row, tx.scope) for row in line.outside}
    stored = chunks.fetch(tx, [name.number for name in cited if name.kind == "chunk"])
    known |= {chunk.id: answer_text.quoting(chunk, chunk.text) for chunk in stored.values()}
    known |= {piece.id: piece.source for piece in evidence.opened(fact_reader, cited, own_names)}
    sources = [known[name] for name in cited if name in known]
    return ChatMessage(line.role, line.text, from_micros(line.time, tx.clock.zone), sources)


def _chats(tx: Transaction, limit: int, only: int | None) -> list[Chat]:
    zone = tx.clock.zone
    return [
        Chat(Id("chat", number), title or _shortened(opening), from_micros(first, zone), from_micros(last, zone), *rest)
        for number, title, opening, first, last, *rest in chats.listing(tx, limit, only)
    ]


def _shortened(opening: str | None) -> str:
    line = " ".join((opening or "").split())
    return line[:_TITLE] + "…" * (len(line) > _TITLE)
