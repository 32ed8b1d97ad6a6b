"""Store chats, their messages, and the links from an answer to the rows that it read."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stilltrue.errors import NotFoundError
from stilltrue.ids import Id, cited_ids, find_id
from stilltrue.messages import user_message
from stilltrue.results.answers import AnswerBlock
from stilltrue.store import message_blocks
from stilltrue.store.database import Transaction
from stilltrue.store.feature_tables import FEATURE_TABLES

VISIBLE_MESSAGES_SQL = (
    "messages m CROSS JOIN chats c ON c.gid = m.chat WHERE (?1 IS NULL OR (c.scope = ?1 AND c.confined))"
)
# The tables whose rows a message can have read.
SOURCE_TABLES = ("chunks", "observations", "messages", *FEATURE_TABLES.values())
# Stands for the sources of a message when they are unknown. Any erasure also erases such a message.
UNKNOWN_SOURCES_GID = bytes(16)
# The fields that are kept of an external source, such as a web result.
EXTERNAL_SOURCE_FIELDS = ("id", "text", "time", "title", "url")

# A question and its answer share a `turn`, a number made from the question's sequence number.
_ORDER_COLUMNS = "turn, device, seq"
# A home and its copy can use the same device and sequence number. Random low bits keep their turns distinct.
_RANDOM_BITS = 20
_LAST_FIRST = "ORDER BY turn DESC, device DESC, seq DESC"
_PUBLIC_ID_SQL = (
    "coalesce((SELECT 'chunk_' || id FROM chunks WHERE gid = {0}), (SELECT 'fact_' || p.fact "
    "FROM observations o JOIN placings p ON p.observation = o.id WHERE o.gid = {0}))"
)


class TurnStats(NamedTuple):
    """A turn's intent, how many facts it cited and how many of those were prefetched. Trains and scores prefetch."""

    intent: str | None = None
    cited: int = 0
    warm: int = 0


class ChatMessageRow(NamedTuple):
    """A message, with this device's ids in its citations."""

    gid: bytes
    role: str
    text: str
    time: int
    turn: TurnStats = TurnStats()
    found: Sequence[tuple[Id, bool]] = ()
    """The results that a follow-up can refer to, in order, and whether each has been shown."""
    outside: Sequence[dict[str, Any]] = ()
    """The cited sources that are not in memory: web results and query results."""
    blocks: Sequence[AnswerBlock] = ()
    """The paragraphs of an answer. Empty for one that version 0.1.0 stored."""


def new_message(tx: Transaction, role: str, text: str) -> ChatMessageRow:
    return ChatMessageRow(secrets.token_bytes(16), role, text, tx.now)


def chat_gid(tx: Transaction, number: int) -> bytes:
    """Return a chat's global id. Raise `NotFoundError` unless the caller may see the chat."""
    query = "SELECT gid FROM chats WHERE id = ?1 AND (?2 IS NULL OR (scope = ?2 AND confined))"
    gid: bytes | None = tx.value(query, number, tx.confined_to)
    if gid is None:
        raise NotFoundError(user_message("unknown_chat", number=number))
    return gid


def open_chat(tx: Transaction, number: int | None) -> tuple[int, bytes]:
    """Return the id and global id of the chat to write to. Create a chat if `number` is `None`."""
    if number is None:
        gid, is_confined = secrets.token_bytes(16), tx.confined_to is not None
        return tx.insert_stamped("chats", gid=gid, scope=tx.scope, confined=is_confined, time=tx.now), gid
    gid = chat_gid(tx, number)
    # The owner's answers draw on every scope, so once the owner joins a chat, confined callers cannot see it.
    if tx.confined_to is None:
        update = "UPDATE chats SET (device, seq, confined) = (?, ?, 0) WHERE id = ? AND confined"
        tx.rows(update, *tx.next_device_seq(), number)
    return number, gid


def rename(tx: Transaction, number: int, title: str | None) -> None:
    chat_gid(tx, number)  # Raises unless the caller may see the chat.
    tx.update_stamped("chats", number, title=title)


def list_chats(tx: Transaction, limit: int, number: int | None = None) -> list[Any]:
    """Return each chat's id, title, first question, first and last time, message count and scope, latest first."""
    return tx.rows(
        "SELECT c.id, title, (SELECT substr(text, 1, 200) FROM messages WHERE chat = c.gid AND role = 'user' "
        f"ORDER BY {_ORDER_COLUMNS} LIMIT 1), c.time, max(m.time), count(*), c.scope FROM {VISIBLE_MESSAGES_SQL} "
        "AND role != 'summary' AND (?3 IS NULL OR c.id = ?3) GROUP BY c.id "
        "ORDER BY max(m.time) DESC, max(m.id) DESC LIMIT ?2",
        *(tx.confined_to, limit, number),
    )


def chunk_gid(tx: Transaction, chunk: int) -> bytes | None:
    """Return a chunk's global id, or `None` if the chunk was deleted or is outdated."""
    gid: bytes | None = tx.value("SELECT gid FROM chunks WHERE id = ? AND NOT outdated", chunk)
    return gid


def add_message(
    tx: Transaction, chat: bytes, message: ChatMessageRow, gids: Mapping[Id, bytes], read: Iterable[bytes] = ()
) -> None:
    """Store a message. `gids` maps the ids that it cites or found to global ids. `read` lists all that it used."""
    numbered = {}
    cited = [name for name in cited_ids(message.text) if name in gids]
    for citation, name in enumerate(cited, 1):
        # Ids differ between devices, so the stored text numbers its citations from 1 instead.
        numbered[f"[[{name}]]"] = f"[[{citation}]]"
        add_source_link(tx, message.gid, gids[name], citation)
    for source in read:
        add_source_link(tx, message.gid, source)
    position = next_message_position(tx, chat, message.role)
    outside = json.dumps(message.outside, ensure_ascii=False) if message.outside else None
    tx.rows(
        f"INSERT INTO messages (gid, {_ORDER_COLUMNS}, chat, role, time, intent, cited, warm, text, outside, "
        "blocks) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(message.gid, *position, chat, message.role, message.time, *message.turn),
        *(
            message_blocks.replace_citations(message.text, numbered),
            outside,
            message_blocks.encode(message.blocks, numbered),
        ),
    )
    add_search_results(tx, message.gid, [(gids[name], is_shown) for name, is_shown in message.found if name in gids])


def next_message_position(tx: Transaction, chat: bytes, role: str) -> tuple[int, bytes, int]:
    """Return the (turn, device, seq) of a new message. An answer stays beside its question when devices merge."""
    device, seq = tx.next_device_seq()
    last_turn = tx.value("SELECT max(turn) FROM messages WHERE chat = ? AND device = ?", chat, device)
    if last_turn and role != "user":
        return last_turn, device, seq
    return seq << _RANDOM_BITS | secrets.randbits(_RANDOM_BITS), device, seq


def add_search_results(tx: Transaction, message: bytes, found: Iterable[tuple[bytes, int]]) -> None:
    rows = ((message, place, gid, is_shown) for place, (gid, is_shown) in enumerate(found))
    tx.sql.executemany("INSERT INTO found VALUES (?, ?, ?, ?)", rows)


def add_source_link(tx: Transaction, reader: bytes, read: bytes, citation: int | None = None) -> None:
    tx.rows("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", reader, read, citation)


def has_message(tx: Transaction, gid: bytes) -> bool:
    return bool(tx.value("SELECT 1 FROM messages WHERE gid = ?", gid))


def list_messages(tx: Transaction, chat: bytes) -> list[ChatMessageRow]:
    return _select_messages(tx, f"chat = ? AND role != 'summary' ORDER BY {_ORDER_COLUMNS}", chat)


def recent_messages(tx: Transaction, chat: bytes, limit: int) -> list[ChatMessageRow]:
    """Return the latest summary, if any, and the last `limit` messages that it does not cover."""
    summary = _select_messages(tx, "chat = ? AND role = 'summary' ORDER BY seq DESC LIMIT 1", chat)
    query = f"SELECT {_ORDER_COLUMNS} FROM links JOIN messages ON gid = read WHERE reader = ? AND role != 'summary'"
    covered = tx.rows(f"{query} {_LAST_FIRST}", summary[0].gid) if summary else []
    later = f"chat = ? AND role != 'summary' AND ({_ORDER_COLUMNS}) > (?, ?, ?) {_LAST_FIRST} LIMIT ?"
    rest = _select_messages(tx, later, chat, *(covered[0] if covered else (0, b"", 0)), limit)
    return summary + rest[::-1]


def last_intents(tx: Transaction, limit: int) -> list[tuple[int, int, str]]:
    """Return the chat, time and intent of the latest turns, oldest first."""
    query = f"SELECT c.id, m.time, intent FROM {VISIBLE_MESSAGES_SQL} AND intent IS NOT NULL"
    return tx.rows(f"{query} ORDER BY m.id DESC LIMIT ?2", tx.confined_to, limit)[::-1]


def prefetch_hit_rate(tx: Transaction) -> float | None:
    query = f"SELECT round(total(warm) / sum(cited), 3) FROM {VISIBLE_MESSAGES_SQL}"
    rate: float | None = tx.value(query, tx.confined_to)
    return rate


def _select_messages(tx: Transaction, where: str, *values: Any) -> list[ChatMessageRow]:
    columns = "gid, role, text, time, outside, blocks, intent, cited, warm"
    rows = tx.rows(f"SELECT {columns} FROM messages WHERE {where}", *values)
    messages = []
    for gid, role, text, time, outside, layout, *turn in rows:
        links = tx.rows(
            f"SELECT citation, {_PUBLIC_ID_SQL.format('l.read')} FROM links l WHERE reader = ? AND citation NOTNULL",
            gid,
        )
        named = {f"[[{citation}]]": f"[[{name}]]" if name else "" for citation, name in links}
        blocks, text = message_blocks.decode(layout, text, named), message_blocks.replace_citations(text, named)
        query = f"SELECT {_PUBLIC_ID_SQL.format('f.gid')}, shown FROM found f WHERE message = ? ORDER BY place"
        found = [(row_id, bool(is_shown)) for name, is_shown in tx.rows(query, gid) if (row_id := find_id(name))]
        messages.append(
            ChatMessageRow(gid, role, text, time, TurnStats(*turn), found, json.loads(outside or "[]"), blocks)
        )
    return messages
