"""Find the tasks that read a file which is being erased. They may have read it from the disk, and not from memory."""

from collections.abc import Iterator
from pathlib import PurePath

from stilltrue.store import delete, tasks
from stilltrue.store.database import Transaction
from stilltrue.text.phrases import PhraseMatcher
from stilltrue.text.terms import split_words

# This many equal words in a row count as a copy. A tool may have numbered the lines, or shown only a part.
_SHINGLE_WORDS = 8


def find_tasks_that_read(tx: Transaction, location: str | None, chunks: set[int]) -> set[int]:
    """Return the tasks whose log names the file or the folder, or repeats the text of one of these chunks."""
    logs = list(tasks.log_texts(tx))
    found = {log.task for log in logs if location and not log.is_listing and _mentions_path(log, PurePath(location))}
    tasks_by_shingle: dict[int, set[int]] = {}
    for log in logs if chunks else ():
        for shingle in _shingle_hashes(log.text):
            tasks_by_shingle.setdefault(shingle, set()).add(log.task)
    for chunk in delete.load_chunks_to_erase(tx, chunks) if tasks_by_shingle else ():
        found.update(*(tasks_by_shingle.pop(shingle, ()) for shingle in _shingle_hashes(chunk.text)))
    return found


def _mentions_path(log: tasks.TaskLogText, path: PurePath) -> bool:
    if PurePath(log.workspace).is_relative_to(path):
        return True
    return PhraseMatcher(str(path.relative_to(log.workspace) if path.is_relative_to(log.workspace) else path))(log.text)


def _shingle_hashes(text: str) -> Iterator[int]:
    words = split_words(text)
    return (hash(tuple(words[start : start + _SHINGLE_WORDS])) for start in range(len(words) - _SHINGLE_WORDS + 1))
