"""The failures that a user can cause and mend. Every message names the fix."""


class StilltrueError(Exception):
    """An expected failure."""


class UsageError(StilltrueError):
    """An argument that makes no sense. The command line exits with 2."""


class MissingError(StilltrueError):
    """An id that names nothing. The API answers 404."""


class LockedError(StilltrueError):
    """A passphrase is needed, and none was given. The command line then asks for it."""


class SecretError(LockedError):
    """Sync needs a passphrase or a relay's token. With `is_new`, whatever is given becomes the passphrase."""

    def __init__(self, message: str, secret: str, *, is_new: bool = False) -> None:
        super().__init__(message)
        self.secret, self.is_new = secret, is_new


class UnreadableError(StilltrueError):
    """One input cannot be read. An import reports it and goes on."""


class EmbedderError(StilltrueError):
    """The embedding model cannot be used. Keywords still work."""
