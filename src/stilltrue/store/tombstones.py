"""Tombstones: the keyed hashes that an erasure leaves, to recognise erased text and keep it from coming back.

A fingerprint is the tuple that gets hashed. A fingerprint whose scope is `None` applies in every scope.
"""

import hmac
import re
import secrets
import time
from collections.abc import Iterable
from functools import cached_property
from itertools import product

from stilltrue.documents import digest
from stilltrue.store.database import Transaction

Fingerprint = tuple[bytes | str | int | None, ...]


def text_fingerprint(
    scope: str | None, text: str, time_and_author: tuple[int, str | None] | None = None, location: str = ""
) -> Fingerprint:
    """Fingerprint a text. With a time and author, one "OK" blocks no other. With a location, it applies only there."""
    kind = f"text at {location}" if location else "text"
    return kind, scope, _normalize(text), *(time_and_author or ())


def chunk_fingerprint(gid: bytes) -> Fingerprint:
    """Tell other devices that a chunk was erased as a whole, and not because of one of its sentences."""
    return "chunk", gid


def source_fingerprint(scope: str | None, location: str) -> Fingerprint:
    """Record that some fingerprint is bound to this file or message."""
    return "bound to", scope, location


def old_source_fingerprint(scope: str | None, location: str) -> Fingerprint:
    """Record that text was erased from this file as format 1's readers worded it."""
    return "source", scope, location


def old_address_fingerprint(scope: str | None, address: str) -> Fingerprint:
    """Record that a whole file or folder was erased in format 1's wording. An import does not lift this."""
    return "old address", scope, address


def sentence_fingerprint(scope: str | None, location: str, sentence: str) -> Fingerprint:
    """Fingerprint one sentence of a file, because an edit can move it to another chunk."""
    return "sentence", scope, location, _normalize(sentence)


def copied_sentence_fingerprint(scope: str | None, words: str) -> Fingerprint:
    """Fingerprint a sentence, wherever it is copied to."""
    return "wording", scope, words


def title_fingerprint(thread: str, title: str) -> Fingerprint:
    """Fingerprint a conversation's title, which would otherwise come back with its next message."""
    return "title", thread, _normalize(title)


def thread_fingerprint(scope: str, thread: str | None) -> Fingerprint:
    """Fingerprint a thread, because a reply quotes earlier mail and a calendar series has future occurrences."""
    return "thread", scope, thread


def address_fingerprint(scope: str | None, address: str) -> Fingerprint:
    """Fingerprint a file, folder or URL that was erased as a whole, for other devices that still import it."""
    return "address", scope, address.rstrip("/\\")


def path_and_parents(address: str) -> list[str]:
    """Return the path and every folder above it."""
    return [address[: end.start()] for end in re.finditer(r"(?<=[^/\\:])(?:[/\\]|$)", address)]


def screen_line_fingerprint(line: str) -> Fingerprint:
    """Fingerprint a screen line, in every scope. Ignore spaces and punctuation, which vary between OCR runs."""
    return "line", "".join(filter(str.isalnum, line.casefold()))


def row_fingerprint(gid: bytes) -> Fingerprint:
    return "row", gid


def _address_fingerprints(scope: str, address: str) -> list[Fingerprint]:
    return [address_fingerprint(in_scope, path) for path in path_and_parents(address) for in_scope in (None, scope)]


def _normalize(text: str) -> str:
    return " ".join(text.casefold().split())


class Tombstones:
    """The stored tombstones.

    `elsewhere` limits lookups to those from other devices (true) or this device (false), and `after` to those that were
    stored after that `last_number`.
    """

    def __init__(self, tx: Transaction, *, elsewhere: bool | None = None, after: int = 0) -> None:
        self._tx, self._elsewhere, self._after = tx, elsewhere, after
        self.exist = bool(tx.value("SELECT 1 FROM erasures WHERE elsewhere = ifnull(?, elsewhere) LIMIT 1", elsewhere))

    def has(self, fingerprint: Fingerprint) -> bool:
        return self._has(fingerprint, self._elsewhere, self._after)

    def has_from_any_device(self, fingerprint: Fingerprint) -> bool:
        """Look up a fingerprint that only qualifies others, and that two devices may both have written."""
        return self._has(fingerprint, None, 0)

    def last_number(self) -> int:
        return int(self._tx.value("SELECT ifnull(max(id), 0) FROM erasures"))

    def mark_as_old(self) -> None:
        """Note that the tombstones so far may be of text as format 1's readers worded it."""
        self._tx.set_meta("last old erasure", self.last_number())
        self._tx.set_meta("old erasures until", time.time_ns() // 1000)  # It is compared with the times of files.

    def old_until(self) -> int | None:
        """Return a time by which all such erasures had been made, or `None` if there are none."""
        until: int | None = self._tx.meta("old erasures until")
        return until

    def old_addresses(self, scope: str, address: str) -> list[tuple[str | None, str]]:
        """Return the scope and path of each such erasure of the whole file, or of a folder above it."""
        newer = Tombstones(self._tx, after=self._tx.meta("last old erasure") or 0)
        return [
            place
            for place in product((None, scope), path_and_parents(address))
            if self.has(old_address_fingerprint(*place))
            or (self.has(address_fingerprint(*place)) and not newer.has(address_fingerprint(*place)))
        ]

    def has_row(self, gid: bytes) -> bool:
        return self.has(row_fingerprint(gid))

    def has_address(self, scope: str, address: str) -> bool:
        return self.exist and any(map(self.has, _address_fingerprints(scope, address)))

    def remove_address(self, scope: str, address: str) -> None:
        for fingerprint in _address_fingerprints(scope, address):
            self.remove(fingerprint)

    def add(self, fingerprints: Iterable[Fingerprint]) -> None:
        tx, stamp = self._tx, self._tx.next_device_seq()
        if not self._keys:
            self._keys.append(secrets.token_bytes(32))
            tx.rows("INSERT INTO erasure_keys (gid, device, seq) VALUES (?, ?, ?)", self._keys[0], *stamp)
        rows = [(self._hashes(fingerprint)[0], *stamp) for fingerprint in fingerprints]
        tx.sql.executemany("INSERT OR IGNORE INTO erasures (gid, device, seq) VALUES (?, ?, ?)", rows)
        if rows:
            tx.set_meta("erased", stamp[1])
        self.exist = True

    def remove(self, fingerprint: Fingerprint) -> None:
        if not self.exist:
            return
        for hashed in self._hashes(fingerprint):
            self._tx.rows("DELETE FROM erasures WHERE gid = ?", hashed)

    def pseudonym(self, name: str) -> str:
        """Return a keyed hash to use in place of a name that must not be stored."""
        return self._hashes(("pseudonym", name))[0].hex()

    def merge_from(self, other: Transaction) -> bool:
        """Add the tombstones of another memory. Return whether any was new."""
        tx, count = self._tx, "SELECT count(*) FROM erasures"
        before, stamp = tx.value(count), tx.next_device_seq()
        for table in ("erasure_keys", "erasures"):
            rows = ((gid, *stamp) for (gid,) in other.sql.execute(f"SELECT gid FROM {table}"))
            tx.sql.executemany(f"INSERT OR IGNORE INTO {table} (gid, device, seq) VALUES (?, ?, ?)", rows)
        return bool(tx.value(count) > before)

    def _has(self, fingerprint: Fingerprint, elsewhere: bool | None, after: int) -> bool:
        query = "SELECT 1 FROM erasures WHERE gid = ? AND elsewhere = ifnull(?, elsewhere) AND id > ?"
        return self.exist and any(
            self._tx.value(query, hashed, elsewhere, after) for hashed in self._hashes(fingerprint)
        )

    @cached_property
    def _keys(self) -> list[bytes]:
        return self._tx.column("SELECT gid FROM erasure_keys ORDER BY gid")

    def _hashes(self, fingerprint: Fingerprint) -> list[bytes]:
        return [hmac.digest(key, digest(*fingerprint), "sha256")[:16] for key in self._keys]


def erasure_version(tx: Transaction) -> object:
    """Return a value that changes whenever something is erased."""
    return tx.meta("erased") or 0
