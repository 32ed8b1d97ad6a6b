"""Load the text and facts around a chunk, which can show that a word in the chunk is a secret."""

import re

from stilltrue.ids import Id
from stilltrue.store.database import Database
from stilltrue.text.secrets.masker import ChunkContext

_TABLE_HEADING = re.compile(r"^(\|.*)\n\|[ :]*---", re.MULTILINE)


def load_secret_context(database: Database, chunk: Id) -> ChunkContext:
    if chunk.kind != "chunk":
        return ChunkContext("", [])
    number = chunk.number
    with database.read() as tx:
        before = tx.value(
            "SELECT b.text FROM chunks c JOIN chunks b ON b.thread = c.thread AND NOT b.outdated "
            "AND (b.turn, b.document, b.position) < (c.turn, c.document, c.position) WHERE c.id = ? "
            "ORDER BY b.turn DESC, b.document DESC, b.position DESC LIMIT 1",
            number,
        )
        query = "SELECT subject, attribute, value FROM chunks c JOIN observations o ON o.chunk = c.gid WHERE c.id = ?"
        stated = tx.rows(query, number)
        table = tx.value(
            "SELECT b.text FROM chunks c JOIN chunks b ON b.document = c.document AND b.position < c.position "
            "WHERE c.id = ? AND c.text LIKE '|%' AND NOT b.outdated AND b.text LIKE '%|%---%' "
            "ORDER BY b.position DESC LIMIT 1",
            number,
        )
    return ChunkContext(before or "", stated, "".join(_TABLE_HEADING.findall(table or "")[-1:]))
