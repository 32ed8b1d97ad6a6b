"""The failures that a user can cause and fix. Every message names the fix.

A message whose advice differs between the terminal, the app and an assistant is worded in `messages.py`.
"""

import os
import shlex
import sys

from stilltrue.messages import Message, MessageParts, user_message

MAX_RESULT_LIMIT = 1_000_000


class StilltrueError(Exception):
    """An expected failure. `code` identifies it for a program, and `parts` holds the values in its message.

    Both come from the message if `user_message` made it. Otherwise the code is that of the error's class.
    """

    code = "failed"

    def __init__(self, message: str = "", **parts: str | int) -> None:
        super().__init__(message)
        self.parts: MessageParts = parts
        if isinstance(message, Message):
            self.code, self.parts = message.code, message.parts | parts

    def as_message(self, prefix: str = "") -> Message:
        """Return the text with its code and parts, for a report that lists this failure."""
        return Message(f"{prefix}{self}", self.code, self.parts)


class UsageError(StilltrueError):
    """An invalid argument. The command line exits with 2."""

    code = "usage"


class NotFoundError(StilltrueError):
    """An id that names nothing. The API answers 404."""

    code = "not_found"


class LockedError(StilltrueError):
    """A passphrase is needed, and none was given. The command line then asks for one."""

    code = "locked"


class SyncSecretNeededError(LockedError):
    """Sync needs a passphrase or a relay's token. With `is_new`, the user's reply becomes the passphrase."""

    code = "sync_secret_needed"

    def __init__(self, message: str, secret: str, *, is_new: bool = False) -> None:
        super().__init__(message)
        self.secret, self.is_new = secret, is_new


class KeychainError(StilltrueError):
    """The system's keychain is absent, locked or failing."""

    def __init__(self, cause: str) -> None:
        super().__init__(user_message("keychain_unusable", cause=cause))
        self.cause = cause


class _PromptableError(StilltrueError):
    """A failure that a face can resolve by asking the user. `problem` is the message without its fix."""

    def __init__(self, message: str, problem: str) -> None:
        super().__init__(message, problem=problem)
        self.problem = problem


class RecoveryKeyNeededError(_PromptableError):
    """The keychain did not give the key, but the recovery key can open the memory."""

    code = "recovery_key_needed"


class OtherMemoryFileError(_PromptableError):
    """A backup or an export would overwrite the file of another memory."""

    code = "other_memory_file"

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem} It was left as it is. Check --home, name a new file, or add --replace.", problem)


class RemoteNotInitializedError(_PromptableError):
    """No sync remote is at this address, and starting one needs the user's consent."""

    code = "remote_not_initialized"


class UnreadableInputError(StilltrueError):
    """One input cannot be read. An import reports the input and goes on."""

    code = "unreadable_input"


class EmbedderError(StilltrueError):
    """The embedding model cannot be used. Keyword search still works."""

    code = "embedder_unusable"


class LocalModelError(StilltrueError):
    """The reader or the statement model cannot be used."""

    code = "local_model_unusable"


def install_hint(extra: str) -> str:
    """Return the command that installs an extra.

    It names the running Python, where pip finds stilltrue already installed and so adds only the extra.
    """
    python = f'"{sys.executable}"' if os.name == "nt" else shlex.quote(sys.executable)
    return f'Install the {extra} extra with:\n  {python} -m pip install "stilltrue[{extra}]"'


def check_result_limit(limit: object, most: int = MAX_RESULT_LIMIT) -> None:
    if not (isinstance(limit, int) and 1 <= limit <= most):
        raise UsageError(f"The limit is a whole number from 1 to {most:,}.")
