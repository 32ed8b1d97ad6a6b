"""Fetch mail from one folder of an IMAP server, over verified TLS, without changing anything there."""

import socket
import ssl
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from stilltrue.errors import UnreadableInputError
from stilltrue.net import READ_TIMEOUT_SECONDS, TOTAL_TIMEOUT_SECONDS, NetworkClient, new_ssl_context
from stilltrue.sources.inputs import MB
from stilltrue.sources.mail import mbox
from stilltrue.sources.mail.imap_address import MailboxAddress

# Enough past the limit for the mail reader to see that a mail is over it, and say so.
_MAX_FETCHED_BYTES = (mbox.MAX_MAIL_MB + 2) * MB
# The reply to a search is one line, and `imaplib` takes none over a megabyte.
_SEARCHED_AT_ONCE = 50_000
_MAX_FOLDERS_SHOWN = 30
_REFUSED = "The server refused a request. That may pass, so try again later."


class RetryableError(UnreadableInputError):
    """The connection broke or timed out, or the server would not send a mail. A new connection may work."""


class LoginRefusedError(UnreadableInputError):
    """The server did not accept the user name and password."""


class MailSize(NamedTuple):
    uid: int
    size: int


class ImapFolder:
    """A folder that is open read-only."""

    def __init__(self, client: IMAPClient, name: str) -> None:
        self._client = client
        try:
            status = client.select_folder(name, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            names = sorted(str(found) for _, _, found in client.list_folders())
            more = f", and {len(names) - _MAX_FOLDERS_SHOWN} more" if names[_MAX_FOLDERS_SHOWN:] else ""
            raise UnreadableInputError(
                f"The server cannot open that folder. Name one of these: {', '.join(names[:_MAX_FOLDERS_SHOWN])}{more}."
            ) from None
        self.uid_validity = int(status.get(b"UIDVALIDITY", 0))
        """The server changes this when it numbers the folder's mails afresh."""
        self._count = int(status.get(b"EXISTS", 0))

    def uids_after(self, uid: int) -> list[int]:
        """Search from the newest down. A deletion meanwhile moves mails down, so none can slip between two searches."""
        found: set[int] = set()
        for last in range(self._count, 0, -_SEARCHED_AT_ONCE):
            with _time_limit(self._client):
                some = self._client.search(f"{max(last - _SEARCHED_AT_ONCE, 0) + 1}:{last} UID {uid + 1}:*")
            # A range that ends in "*" always includes the last mail.
            found.update(number for number in some if number > uid)
        return sorted(found)

    def sizes(self, uids: Sequence[int]) -> list[MailSize]:
        """A mail whose size the server does not give is taken to be large."""
        found = self._fetch(uids, ["RFC822.SIZE"])
        return [MailSize(uid, found.get(uid, {}).get(b"RFC822.SIZE") or _MAX_FETCHED_BYTES) for uid in uids]

    def fetch_mails(self, uids: Sequence[int]) -> list[bytes]:
        """Return those of the mails that are still there, each in mbox format."""
        found = self._fetch(uids, ["INTERNALDATE", "FLAGS", f"BODY.PEEK[]<0.{_MAX_FETCHED_BYTES}>"])
        return [_mbox_entry(found[uid]) for uid in uids if uid in found]

    def _fetch(self, uids: Sequence[int], parts: list[str]) -> dict[int, dict[bytes, Any]]:
        try:
            with _time_limit(self._client):
                return dict(self._client.fetch(uids, parts))
        except IMAPClientError:
            raise RetryableError(_REFUSED) from None


@contextmanager
def open_folder(network: NetworkClient, address: MailboxAddress, password: str) -> Iterator[ImapFolder]:
    network.log_mail_connection(address.url)
    with _translate_errors():
        client = IMAPClient(address.host, address.port, ssl_context=new_ssl_context(), timeout=READ_TIMEOUT_SECONDS)
    # The library would give `logging` all that is sent and received, with the password of a PLAIN login.
    client._imap.debug = 0
    client.normalise_times = False
    try:
        with _time_limit(client):
            _log_in(client, address.user, password)
            folder = ImapFolder(client, address.folder)
        yield folder
        with suppress(UnreadableInputError), _time_limit(client):
            client.logout()
    except IMAPClientError:
        raise UnreadableInputError(_REFUSED) from None
    finally:
        with suppress(OSError):
            client.shutdown()


def _log_in(client: IMAPClient, user: str, password: str) -> None:
    try:
        if client.has_capability("AUTH=PLAIN"):  # Unlike LOGIN, it can carry any character.
            client.plain_login(user, password)
        else:
            client.login(user, password)
    except (LoginError, UnicodeError) as error:
        if isinstance(error.__context__, IMAPClientAbortError):
            raise IMAPClientAbortError from None
        raise LoginRefusedError(
            "The server refused the user name or password. Many providers need an app password. "
            "To give another, run `stilltrue watch` with this address."
        ) from None


@contextmanager
def _time_limit(client: IMAPClient) -> Iterator[None]:
    """Cut the connection if the block takes too long. A socket's timeout does not bound a reply that trickles in."""

    def cut() -> None:
        with suppress(OSError):
            client.socket().shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(TOTAL_TIMEOUT_SECONDS, cut)
    timer.daemon = True
    timer.start()
    try:
        with _translate_errors():
            yield
    finally:
        timer.cancel()


@contextmanager
def _translate_errors() -> Iterator[None]:
    """The server's own words are never quoted, since they may echo the password."""
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise UnreadableInputError(
            f"The server's certificate is not trusted ({getattr(error, 'verify_message', error)}). Check the host's "
            "name. For a server of your own, set SSL_CERT_FILE to its certificate."
        ) from None
    except (IMAPClientAbortError, ssl.SSLError) as error:
        if getattr(error, "reason", None) == "WRONG_VERSION_NUMBER":
            raise UnreadableInputError("The server does not speak TLS on that port. The usual port is 993.") from None
        raise RetryableError("The connection was lost. The next check goes on where this one stopped.") from None
    except OSError as error:
        cause = "no answer in time" if isinstance(error, TimeoutError) else error.strerror or type(error).__name__
        raise RetryableError(f"The connection failed ({cause}). Check the address and your network.") from None


def _mbox_entry(parts: dict[bytes, Any]) -> bytes:
    if (data := parts.get(b"BODY[]<0>", parts.get(b"BODY[]"))) is None:
        raise RetryableError(_REFUSED)
    # The mail reader knows a draft by this label, and learns no facts from one.
    label = b"X-Gmail-Labels: Draft\n" if b"\\Draft" in parts.get(b"FLAGS", ()) else b""
    return mbox.format_message(label + data, parts.get(b"INTERNALDATE") or datetime.fromtimestamp(0, UTC))
