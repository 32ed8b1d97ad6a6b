"""Find the tasks whose logs have erased text. They may have read it from the disk, and not from memory."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import PurePath

from stilltrue.store import delete, tasks
from stilltrue.store.blocklist import Blocklist
from stilltrue.store.database import Transaction
from stilltrue.store.tombstones import Tombstones
from stilltrue.text.erasable_parts import is_distinctive
from stilltrue.text.phrases import PhraseMatcher
from stilltrue.text.terms import split_words

# This many equal words in a row count as a copy. A tool may have numbered the lines, or shown only a part.
_SHINGLE_WORDS = 8


def find_tasks_that_read(tx: Transaction, location: str | None, chunks: set[int]) -> set[int]:
    """Return the tasks whose log names the file or the folder, or repeats the text of one of these chunks."""
    logs = list(tasks.log_texts(tx)) if location or chunks else []
    found = {log.task for log in logs if location and not log.is_listing and _mentions_path(log, PurePath(location))}

    @cache
    def tasks_by_shingle(size: int) -> dict[int, set[int]]:
        index: dict[int, set[int]] = {}
        for log in logs:
            for shingle in _shingle_hashes(split_words(log.text), size):
                index.setdefault(shingle, set()).add(log.task)
        return index

    for chunk in delete.load_chunks_to_erase(tx, chunks) if logs else ():
        words = split_words(chunk.text)
        if len(words) >= _SHINGLE_WORDS or is_distinctive(" ".join(words)):
            size = min(len(words), _SHINGLE_WORDS)
            found.update(*(tasks_by_shingle(size).pop(shingle, ()) for shingle in _shingle_hashes(words, size)))
    return found


def find_tasks_by_tombstones(tx: Transaction, tombstones: Tombstones) -> set[int]:
    """Return the tasks whose log has a blocked phrase, or that worked on an erased file or folder."""
    blocklist_of = cache(partial(Blocklist, tombstones))
    found = {log.task for log in tasks.log_texts(tx) if blocklist_of(log.scope).may_match(log.text)}
    for task, scope, workspace, subject in tasks.action_subjects(tx):
        if tombstones.has_address(scope, subject if "://" in subject else str(PurePath(workspace, subject))):
            found.add(task)
    return found


def _mentions_path(log: tasks.TaskLogText, path: PurePath) -> bool:
    if PurePath(log.workspace).is_relative_to(path):
        return True
    return PhraseMatcher(str(path.relative_to(log.workspace) if path.is_relative_to(log.workspace) else path))(log.text)


def _shingle_hashes(words: list[str], size: int) -> Iterator[int]:
    return (hash(tuple(words[start : start + size])) for start in range(len(words) - size + 1))
