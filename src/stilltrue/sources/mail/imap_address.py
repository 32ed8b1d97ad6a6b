"""Parse and write a mailbox's address: `imaps://user@host[:port]/FOLDER`."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from stilltrue.errors import UsageError

DEFAULT_PORT, DEFAULT_FOLDER = 993, "INBOX"
# Not `urlsplit`: a user name is often a mail address, and a folder's name may have "#" or "?".
_ADDRESS = re.compile(r"imaps://([^:/]+)@([\w.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?(?:/(.*))?", re.IGNORECASE)
_WITH_PASSWORD = re.compile(r"imaps://[^:/]*:.*@", re.IGNORECASE)


@dataclass(frozen=True)
class MailboxAddress:
    user: str
    host: str
    port: int
    folder: str
    """Empty if the address names only the account."""

    @property
    def account(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"imaps://{_escape(self.user, '%:/')}@{host}" + ("" if self.port == DEFAULT_PORT else f":{self.port}")

    @property
    def url(self) -> str:
        return f"{self.account}/{_escape(self.folder, '%@')}".removesuffix("/")


def parse_address(url: str, default_folder: str = DEFAULT_FOLDER) -> MailboxAddress:
    """No error quotes the address, since a password may have been typed into it."""
    if url.lower().startswith("imap://"):
        raise UsageError("Mail is fetched only over TLS. Start the address with imaps://.")
    match = _ADDRESS.fullmatch(url)
    if not match and _WITH_PASSWORD.match(url):
        raise UsageError("Leave the password out of the address. It is asked for, and kept in the keychain.")
    if not (match and unquote(url).isprintable() and 0 < int(match[3] or DEFAULT_PORT) < 2**16):
        raise UsageError("A mailbox's address looks like imaps://ana@example.org@imap.example.org/INBOX.")
    folder = unquote(match[4] or "").strip("/") or default_folder
    folder = DEFAULT_FOLDER if folder.upper() == DEFAULT_FOLDER else folder  # The one name whose case does not count.
    return MailboxAddress(unquote(match[1]), match[2].strip("[]").lower(), int(match[3] or DEFAULT_PORT), folder)


def _escape(text: str, characters: str) -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in characters})
