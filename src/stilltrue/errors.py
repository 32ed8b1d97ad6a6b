"""The failures that a user can cause and mend. Every message names the fix."""

import os
import shlex
import sys

MAX_RESULT_LIMIT = 1_000_000


class StilltrueError(Exception):
    """An expected failure."""


class UsageError(StilltrueError):
    """An argument that makes no sense. The command line exits with 2."""


class NotFoundError(StilltrueError):
    """An id that names nothing. The API answers 404."""


class LockedError(StilltrueError):
    """A passphrase is needed, and none was given. The command line then asks for it."""


class SyncSecretNeededError(LockedError):
    """Sync needs a passphrase or a relay's token. With `is_new`, whatever is given becomes the passphrase."""

    def __init__(self, message: str, secret: str, *, is_new: bool = False) -> None:
        super().__init__(message)
        self.secret, self.is_new = secret, is_new


class KeychainError(StilltrueError):
    """The system's keychain is absent, locked or failing."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The system's keychain cannot be used ({cause}). Unlock it, or use a passphrase with `stilltrue lock`."
        )
        self.cause = cause


class RecoveryKeyNeededError(StilltrueError):
    """The keychain did not give the key, and the recovery key would. The command line then asks for it."""

    def __init__(self, message: str, problem: str) -> None:
        super().__init__(message)
        self.problem = problem


class OtherMemoryFileError(StilltrueError):
    """A backup or an export would replace that of another memory. The command line then asks."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem} It was left as it is. Check --home, name a new file, or add --replace.")
        self.problem = problem


class RemoteNotInitializedError(StilltrueError):
    """No remote is at this address, and starting one needs the user's consent. The command line then asks."""

    def __init__(self, message: str, problem: str) -> None:
        super().__init__(message)
        self.problem = problem


class UnreadableInputError(StilltrueError):
    """One input cannot be read. An import reports it and goes on."""


class EmbedderError(StilltrueError):
    """The embedding model cannot be used. Keywords still work."""


class LocalModelError(StilltrueError):
    """The reader or the statement model cannot be used."""


def install_hint(extra: str) -> str:
    """For this very Python. There pip finds stilltrue installed, whatever it came from, and adds only the extra."""
    python = f'"{sys.executable}"' if os.name == "nt" else shlex.quote(sys.executable)
    return f'Install the {extra} extra with:\n  {python} -m pip install "stilltrue[{extra}]"'


def check_result_limit(limit: object, most: int = MAX_RESULT_LIMIT) -> None:
    if not (isinstance(limit, int) and 1 <= limit <= most):
        raise UsageError(f"The limit is a whole number from 1 to {most:,}.")
