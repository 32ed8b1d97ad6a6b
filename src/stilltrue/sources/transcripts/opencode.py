"""Read OpenCode's database. It is opened read-only, so OpenCode can go on writing, and no copy of it is left."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import groupby
from typing import Any

import apsw

from stilltrue.documents import CODING_ASSISTANTS, Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chats.conversations import as_dict, as_str, parse_dict
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.transcripts.activity import ToolCall
from stilltrue.sources.transcripts.messages import Message, Transcript, rewind, transcript_documents

_BUSY_MILLISECONDS = 5000
# A conversation with a parent is a side task of the assistant's.
_CONVERSATIONS = "SELECT id, directory, title, revert FROM session WHERE parent_id IS NULL ORDER BY time_created, id"
_PARTS = """
    SELECT m.id, m.data, p.data FROM message m JOIN part p ON p.message_id = m.id
    WHERE m.session_id = ? ORDER BY m.time_created, m.id, p.id
"""


def is_opencode(name: str) -> bool:
    return name.lower().startswith("opencode")


def read_opencode(source: SourceInput) -> Iterator[Document]:
    if not source.path:
        raise UnreadableInputError("OpenCode's database can be read only where it lies. Add it by its path.")
    try:
        with closing(apsw.Connection(str(source.path), flags=apsw.SQLITE_OPEN_READONLY)) as sql:
            sql.set_busy_timeout(_BUSY_MILLISECONDS)
            sql.execute("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")
            for name, folder, title, revert in sql.execute(_CONVERSATIONS).fetchall():
                messages = _messages(sql, name, as_str(parse_dict(revert).get("messageID")))
                title = "" if as_str(title).startswith("New session - ") else as_str(title)
                transcript = Transcript(CODING_ASSISTANTS["opencode"], as_str(name), as_str(folder), messages, title)
                yield from transcript_documents(source, transcript)
    except (apsw.Error, UnicodeDecodeError) as error:
        message = f"It cannot be read as OpenCode's database ({error}). Close OpenCode, and add it again."
        raise UnreadableInputError(message) from error


def _messages(sql: apsw.Connection, conversation: object, first_undone: str) -> list[Message]:
    rows: Any = sql.execute(_PARTS, (as_str(conversation),))
    messages = [
        _message(as_str(name), parse_dict(data), [parse_dict(row[2]) for row in parts])
        for (name, data), parts in groupby(rows, key=lambda row: row[:2])
    ]
    rewind(messages, next((index for index, one in enumerate(messages) if one.id == first_undone), len(messages)))
    return messages


def _message(name: str, data: Mapping[str, Any], parts: list[dict[str, Any]]) -> Message:
    time, is_user = as_dict(data.get("time")), data.get("role") == "user"
    # The others are replies that are still being written, and summaries after compaction.
    is_said = is_user or (time.get("completed") and not data.get("summary"))
    typed = (one for one in parts if one.get("type") == "text" and not (one.get("synthetic") or one.get("ignored")))
    text = "\n\n".join(as_str(part.get("text")) for part in typed).strip() if is_said else ""
    tools = (part for part in parts if part.get("type") == "tool")
    calls = [ToolCall(as_str(part.get("tool")), as_dict(part.get("state")).get("input")) for part in tools]
    return Message("user" if is_user else "assistant", time.get("created"), text, calls, name)
