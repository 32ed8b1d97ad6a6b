"""Find erasures of text as version 0.1.0 worded it. `sources/former_readers.py` says why they matter."""

from collections.abc import Callable, Collection, Iterable
from itertools import starmap
from typing import NamedTuple

from stilltrue.documents import FILE_KINDS, Document, SourceVersion
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.store import documents, sources
from stilltrue.store.database import Database, Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.tombstones import Tombstones, old_address_fingerprint, old_source_fingerprint

_WHOLE_FILE_KINDS = frozenset(FILE_KINDS) - {"row"}


class OldErasures(NamedTuple):
    is_from_this_file: bool = False
    is_whole_file: bool = False
    """Whether the file was erased as a whole, by its name or its folder's."""
    find: Callable[[Iterable[Document]], set[str]] | None = None
    """Returns the documents' erased sentences. `None` if the memory has no old erasures."""


def find_old_erasures(database: Database, source: SourceVersion, content: bytes, *, again: bool) -> OldErasures:
    """Look them up for a source and for the copies of it that were added before. With `again`, lift them."""

    def find(read: Iterable[Document]) -> set[str]:
        with database.write() if again else database.read() as tx:
            erased = ImportFilter(Tombstones(tx), tx.scope, again)
            return {sentence for document in read for sentence in erased.erased_sentences(document, source.location)}

    with database.read() as tx:
        if not (tombstones := Tombstones(tx)).exist:
            return OldErasures()
        locations = {source.location, *sources.locations_with_digest(tx, content)}
        is_from_this_file = any(tombstones.has(old_source_fingerprint(tx.scope, one)) for one in locations)
        if (until := tombstones.old_until()) is None:
            return OldErasures(is_from_this_file and not again, False, find if is_from_this_file else None)
        is_new_here = not sources.import_state(tx, source).has_text
        addresses = tombstones.old_addresses(tx.scope, source.location)
        unmarked = [mark for mark in starmap(old_address_fingerprint, addresses) if not tombstones.has(mark)]
    if unmarked:  # Importing any file of the folder lifts the folder's usual tombstone.
        with database.write() as tx:
            Tombstones(tx).add(unmarked)
    was_in_folder = bool(addresses) and (source.modified_time or 0) < until
    is_whole_file = is_new_here and (was_in_folder or any(path == source.location for _, path in addresses))
    return OldErasures(is_from_this_file and not again, is_whole_file and not again, find)


def lift_old_erasure(database: Database, location: str) -> None:
    """Call this once the file has been read in spite of its erasure."""
    with database.write() as tx:
        Tombstones(tx).remove(old_source_fingerprint(tx.scope, location))


def mark_erased_in_old_wording(tx: Transaction, erased: Collection[ErasedChunk]) -> None:
    """Note which files lose text that has not been read again since the upgrade. Call this before deleting it."""
    outdated = documents.read_by_old_version(tx, {chunk.document for chunk in erased})
    if old := [chunk for chunk in erased if chunk.document in outdated]:
        files = {
            (chunk.scope, location) for chunk in old if chunk.kind in _WHOLE_FILE_KINDS for location in chunk.locations
        }
        tombstones = Tombstones(tx)
        tombstones.add(starmap(old_source_fingerprint, files))
        tombstones.mark_as_old()
