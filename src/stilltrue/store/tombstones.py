"""What an erasure leaves: keyed hashes, by which the same text is known and kept out when it comes again."""

import hmac
import re
import secrets
from collections.abc import Iterable
from functools import cached_property

from stilltrue.documents import digest
from stilltrue.store.database import Transaction

Mark = tuple[bytes | str | int | None, ...]


# A mark with no scope holds in every scope.


def text_mark(scope: str | None, text: str, said: tuple[int, str | None] | None = None, place: str = "") -> Mark:
    """With its time and author, a message's "OK" keeps out no other "OK". With a place, it holds only there."""
    return f"text{place and ' at '}{place}", scope, _bare(text), *(said or ())


def chunk_mark(gid: bytes) -> Mark:
    """It tells other devices that the chunk went as a whole, and not for one of its sentences."""
    return "chunk", gid


def source_mark(scope: str | None, place: str) -> Mark:
    """Some mark is bound to this file or message."""
    return "source", scope, place


def sentence_mark(scope: str | None, place: str, sentence: str) -> Mark:
    """An edit puts the sentences of a file in other chunks, so they are known one by one."""
    return "sentence", scope, place, _bare(sentence)


def wording_mark(scope: str | None, words: str) -> Mark:
    """A sentence, wherever it is copied to."""
    return "wording", scope, words


def title_mark(thread: str, title: str) -> Mark:
    """A conversation's title would come back with its next turn."""
    return "title", thread, _bare(title)


def thread_mark(scope: str, thread: str | None) -> Mark:
    """A reply quotes the mail before it, and a series has days to come."""
    return "thread", scope, thread


def address_mark(scope: str | None, address: str) -> Mark:
    """A file, folder or URL that was erased as a whole. It is for the devices that go on reading it unawares."""
    return "address", scope, address.rstrip("/\\")


def above(address: str) -> list[str]:
    """It, and each folder that it lies in."""
    return [address[: end.start()] for end in re.finditer(r"(?<=[^/\\:])(?:[/\\]|$)", address)]


def line_mark(line: str) -> Mark:
    """Of the screen, which is in no one scope. OCR puts spaces and marks differently from one time to the next."""
    return "line", "".join(filter(str.isalnum, line.casefold()))


def row_mark(gid: bytes) -> Mark:
    return "row", gid


def _address_marks(scope: str, address: str) -> list[Mark]:
    return [address_mark(of, one) for one in above(address) for of in (None, scope)]


def _bare(text: str) -> str:
    return " ".join(text.casefold().split())


class Tombstones:
    """With `elsewhere`, it sees only those that came from other devices, or only this device's own."""

    def __init__(self, tx: Transaction, *, elsewhere: bool | None = None) -> None:
        self._tx, self._elsewhere = tx, elsewhere
        self.exist = bool(tx.value("SELECT 1 FROM erasures WHERE elsewhere = ifnull(?, elsewhere) LIMIT 1", elsewhere))

    def has(self, mark: Mark) -> bool:
        return self._has(mark, self._elsewhere)

    def has_from_any_device(self, mark: Mark) -> bool:
        """For a mark that only qualifies others, and that two devices may both have made."""
        return self._has(mark, None)

    def has_row(self, gid: bytes) -> bool:
        return self.has(row_mark(gid))

    def has_address(self, scope: str, address: str) -> bool:
        return self.exist and any(map(self.has, _address_marks(scope, address)))

    def lift_address(self, scope: str, address: str) -> None:
        for mark in _address_marks(scope, address) if self.exist else ():
            self.lift(mark)

    def add(self, marks: Iterable[Mark]) -> None:
        tx, stamp = self._tx, self._tx.stamp()
        if not self._keys:
            self._keys.append(secrets.token_bytes(32))
            tx.rows("INSERT INTO erasure_keys (gid, device, seq) VALUES (?, ?, ?)", self._keys[0], *stamp)
        rows = [(self._hashes(mark)[0], *stamp) for mark in marks]
        tx.sql.executemany("INSERT OR IGNORE INTO erasures (gid, device, seq) VALUES (?, ?, ?)", rows)
        if rows:
            tx.set_meta("erased", stamp[1])
        self.exist = True

    def lift(self, mark: Mark) -> None:
        for hashed in self._hashes(mark) if self.exist else ():
            self._tx.rows("DELETE FROM erasures WHERE gid = ?", hashed)

    def pseudonym(self, name: str) -> str:
        """What stands for a name that must not be stored."""
        return self._hashes(("pseudonym", name))[0].hex()

    def take_over(self, other: Transaction) -> bool:
        """Add the marks of another memory. Returns whether any was new."""
        tx, count = self._tx, "SELECT count(*) FROM erasures"
        before, stamp = tx.value(count), tx.stamp()
        for table in ("erasure_keys", "erasures"):
            rows = ((gid, *stamp) for (gid,) in other.sql.execute(f"SELECT gid FROM {table}"))
            tx.sql.executemany(f"INSERT OR IGNORE INTO {table} (gid, device, seq) VALUES (?, ?, ?)", rows)
        return bool(tx.value(count) > before)

    def _has(self, mark: Mark, elsewhere: bool | None) -> bool:
        query = "SELECT 1 FROM erasures WHERE gid = ? AND elsewhere = ifnull(?, elsewhere)"
        return self.exist and any(self._tx.value(query, hashed, elsewhere) for hashed in self._hashes(mark))

    @cached_property
    def _keys(self) -> list[bytes]:
        return [key for (key,) in self._tx.rows("SELECT gid FROM erasure_keys ORDER BY gid")]

    def _hashes(self, mark: Mark) -> list[bytes]:
        return [hmac.digest(key, digest(*mark), "sha256")[:16] for key in self._keys]


def version(tx: Transaction) -> object:
    """It changes whenever something is erased."""
    return tx.meta("erased") or 0
