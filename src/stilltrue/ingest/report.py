"""Collect the skipped inputs and the notes of one import."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError, UnreadableInputError
from stilltrue.messages import Message, user_message
from stilltrue.models import ocr
from stilltrue.results.ingest import SkippedFile
from stilltrue.text.formatting import format_count

MAX_MESSAGES_SHOWN = 20


class ImportLog:
    def __init__(self) -> None:
        self.skipped: list[SkippedFile] = []
        self.notes: list[str] = []
        self.unread_pictures = 0
        """How many were passed over because OCR is not installed."""
        self._problems: Counter[str] = Counter()
        self._other_endings: Counter[str] = Counter()
        self._left_out: Counter[str] = Counter()
        self._unshown = 0

    @contextmanager
    def catch_errors(self, path: str) -> Iterator[None]:
        """Log a failure to read this input, so that the import can go on."""
        try:
            yield
        except UnreadableInputError as error:
            self.skip(path, error.as_message())
        except StilltrueError:
            raise
        except OSError as error:
            self.skip(path, f"It cannot be read: {error.strerror or error}.")
        except Exception as error:  # A parser that fails on one odd file must not end the import.
            self.skip(path, f"It cannot be read ({type(error).__name__}: {str(error)[:200]}). Save it again.")

    def skip(self, path: str, reason: str) -> None:
        self._problems[path] += 1
        if self._problems[path] <= MAX_MESSAGES_SHOWN:
            code = reason.code if isinstance(reason, Message) else None
            self.skipped.append(SkippedFile(sanitize_text(path), sanitize_text(reason), code))

    def skip_unreadable_folder(self, error: OSError) -> None:
        self.skip(str(error.filename), f"It cannot be read: {error.strerror}.")

    def problem_count(self, path: str) -> int:
        return self._problems[path]

    def note(self, path: str, text: str) -> None:
        if len(self.notes) < MAX_MESSAGES_SHOWN:
            self.notes.append(sanitize_text(f"{path}: {text}"))
        else:
            self._unshown += 1

    def skip_unsupported_format(self, ending: str) -> None:
        self._other_endings[ending.lower() or "no ending"] += 1

    def skip_non_document(self, path: PurePath) -> None:
        """Count a file or folder that is hidden, installed, linked or an app's own."""
        self._left_out[path.name] += 1

    def add_summary_notes(self) -> None:
        for path, count in self._problems.items():
            if count > MAX_MESSAGES_SHOWN:
                self.skipped.append(
                    SkippedFile(sanitize_text(path), f"And {count - MAX_MESSAGES_SHOWN:,} more that were not read.")
                )
        if self.unread_pictures:
            self.notes.append(f"Passed over {format_count(self.unread_pictures, 'picture')}. {ocr.INSTALL_HINT}")
        if self._unshown:
            self.notes.append(f"And {format_count(self._unshown, 'more note')}. Add fewer files at a time to see them.")
        if others := self._other_endings:
            files = format_count(others.total(), "file")
            self.notes.append(user_message("other_files_left_out", count=files, endings=_commonest(others)))
        if left_out := self._left_out:
            items = format_count(left_out.total(), "item")
            self.notes.append(user_message("hidden_files_left_out", count=items, names=_commonest(left_out)))


def _commonest(names: Counter[str]) -> str:
    return sanitize_text(", ".join(name for name, _ in names.most_common(5)) + (", …" if len(names) > 5 else ""))
