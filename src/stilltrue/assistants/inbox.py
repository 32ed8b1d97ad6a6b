"""The folder in which captured turns wait, sealed, until they are stored.

A hook reserves an empty file that is named for the time, and its worker replaces that with the sealed turn.
"""

import json
import os
import time
from contextlib import AbstractContextManager, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from stilltrue.assistants.capture_switch import is_capturing
from stilltrue.assistants.settings import ASSISTANT_SETTINGS
from stilltrue.disk import durable_rename, try_lock
from stilltrue.documents import digest
from stilltrue.errors import StilltrueError
from stilltrue.settings import Settings
from stilltrue.text.formatting import format_count

# A worker seals its turn in a tenth of a second. After this long, it has been killed.
_RESERVATION_SECONDS = 30
_POLL_SECONDS = 0.02


class CapturedTurn(NamedTuple):
    assistant: str
    conversation: str
    folder: str
    scope: str | None
    """The scope that the assistant was given, if not its project's."""
    transcript: str | None
    prompt: str
    reply: str


class Inbox:
    def __init__(self, home: Path) -> None:
        self._home, self.folder = home, home / "inbox"
        self._key_file = self.folder / "public-key"

    def create(self, database_key: str) -> None:
        """Make the folder, with the key that hooks seal to."""
        from stilltrue.assistants import sealing

        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._write(self._key_file, sealing.public_key(database_key))
        except OSError as error:
            raise StilltrueError(f"Cannot write in {self.folder}: {error.strerror}. Mend that and retry.") from error

    def renew_key(self, database_key: str) -> None:
        """A restore can give the memory another key."""
        if self.folder.is_dir():
            self.create(database_key)

    def status_notes(self) -> list[str]:
        if not (count := len(self.waiting())):
            return []
        waiting = format_count(count, "captured message")
        return [f"The memory has yet to take in {waiting}. `stilltrue mcp capture` does that, or says why it cannot."]

    def put(self, reserved: Path, turn: CapturedTurn) -> None:
        from stilltrue.assistants import sealing

        with suppress(StilltrueError):  # If the settings cannot be read, the turn waits until they can.
            if not is_capturing(Settings(self._home, ASSISTANT_SETTINGS), turn.scope):
                return self.note_gap(turn)
        if not self._key_file.exists():
            from stilltrue.clock import Clock
            from stilltrue.store.database import Database

            with closing(Database(self._home, None, Clock(None))) as database:
                self.create(database.key)
        sealed = sealing.seal(self._key_file.read_bytes(), json.dumps(turn).encode())
        return self._write(reserved.with_suffix(".sealed"), sealed)

    def read(self, path: Path, database_key: str) -> tuple[CapturedTurn, datetime] | None:
        """Return a turn and its time, or `None` if this memory can never open it."""
        from stilltrue.assistants import sealing

        plain = sealing.unseal(database_key, path.read_bytes())
        return (CapturedTurn(*json.loads(plain)), datetime.fromtimestamp(_seconds(path), UTC)) if plain else None

    def waiting(self) -> list[Path]:
        """Return the sealed turns, oldest first."""
        return sorted(self.folder.glob("[0-9]*-*.sealed"))

    def unstored(self) -> set[str]:
        """Return a name for each turn that waits, or is on its way."""
        return {path.stem for path in (*self._reserved(), *self.waiting())}

    def is_being_stored(self) -> bool:
        if self._reserved():
            return True
        with self.lock(waits=False) as is_free:
            return not is_free

    def wait_for_arrivals(self) -> None:
        expected = set(self._reserved())
        while expected.intersection(self._reserved()):
            time.sleep(_POLL_SECONDS)

    def note_gap(self, turn: CapturedTurn) -> None:
        """Record that capture was off in a conversation. Its transcript has those turns, so it is not read again."""
        self._gap_file(turn).touch(0o600)

    def has_gap(self, turn: CapturedTurn) -> bool:
        return self._gap_file(turn).exists()

    def lock(self, *, waits: bool) -> AbstractContextManager[bool]:
        """Give whether this caller may store what waits."""
        # Not 0, since `is_being_stored` holds it for an instant.
        return try_lock(self.folder / "lock", -1 if waits else 0.1, _POLL_SECONDS / 3)

    def _reserved(self) -> list[Path]:
        reserved = list(self.folder.glob("[0-9]*-*.reserved"))
        for abandoned in (path for path in reserved if abs(time.time() - _seconds(path)) > _RESERVATION_SECONDS):
            abandoned.unlink(missing_ok=True)
        return [path for path in reserved if path.exists()]

    def _gap_file(self, turn: CapturedTurn) -> Path:
        return self.folder / f"{digest(turn.assistant, turn.conversation).hex()}.gap"

    def _write(self, path: Path, content: bytes) -> None:
        draft = path.with_name(f"{path.name}.{os.getpid()}.new")
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            durable_rename(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def _seconds(path: Path) -> float:
    return int(path.name.partition("-")[0]) / 1e9
