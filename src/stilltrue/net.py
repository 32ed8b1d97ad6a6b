"""The one way out of the machine. Every request is logged before it is made."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import cache
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from stilltrue import keychain
from stilltrue.errors import StilltrueError, UnreadableInputError
from stilltrue.messages import user_message

if TYPE_CHECKING:
    import ssl

    import httpx2

ResultT = TypeVar("ResultT")

RequestPurpose = str
"""The reason for a request, as the outbound log shows it, such as "add a URL"."""

MAX_RESPONSE_BYTES = 100 * 2**20
MAX_REDIRECTS = 10
READ_TIMEOUT_SECONDS = 30
TOTAL_TIMEOUT_SECONDS = 300
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


@dataclass(frozen=True)
class FetchedPage:
    url: str
    media_type: str
    charset: str | None
    body: bytes
    conditions: Mapping[str, str] = field(default_factory=dict)
    """The headers with which to ask whether the page has changed."""
    is_unchanged: bool = False
    """If true, `body` is empty."""


@dataclass(frozen=True)
class JsonRequest:
    """A GET of a service that answers in JSON. Only `url` is logged, and the words of a web search."""

    url: str
    headers: Mapping[str, str] = field(repr=False)
    query: Mapping[str, str | int] | None = None


@dataclass(frozen=True)
class JsonResponse:
    status: int
    json: Any
    """`None` if the body is not JSON."""
    retry_after: float | None


class NoResponseError(StilltrueError):
    """A request got no whole reply. The message follows the service's name, and the caller adds the fix."""


class DownloadsDisabledError(StilltrueError):
    """The user has turned off model downloads."""


class HttpStatusError(UnreadableInputError):
    def __init__(self, message: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def read_api_key(variable: str) -> str:
    """Read a key from the environment or the keychain. Check it here, since httpx2 quotes a header that it refuses."""
    key = os.environ.get(variable, "").strip() or keychain.get_if_available(variable) or ""
    if not re.fullmatch(r"[!-~]*", key):
        raise StilltrueError(f"{variable} has a space or a character that no key has. Set it to the key alone.")
    return key


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified  # Servers print 0.0.0.0, and people paste it.


def is_mailbox_url(url: str) -> bool:
    return url.lower().startswith(("imaps://", "imap://"))


def strip_credentials(url: str) -> str:
    """Remove the user name and password, so that the URL is safe to store and show."""
    if is_mailbox_url(url):  # The user name stays, since it tells two accounts on one server apart.
        return re.sub(r"(?s)^(\w+://[^:/]*):.*@", r"\1@", url)
    scheme, slashes, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    return scheme + slashes + host.rpartition("@")[2] + slash + path


class NetworkClient:
    def __init__(
        self, log: Callable[[RequestPurpose, str], None], may_download: Callable[[], bool] = lambda: True
    ) -> None:
        self._log, self._may_download = log, may_download

    def authorise(self, purpose: RequestPurpose, url: str) -> None:
        """Check and log a request. Call this before each one, also for a library that has its own sockets."""
        if urlsplit(url).scheme not in ("http", "https"):
            raise UnreadableInputError(f"It leads to {url}, and only http and https are fetched.")
        if purpose.startswith("download") and not self._may_download():
            raise DownloadsDisabledError("The setting models.download is `off`. Set it to `on` to allow the download.")
        self._log(purpose, strip_credentials(url))

    def log_sync(self, remote: str) -> None:
        """Log a sync. A folder counts too, since another program carries it off the machine."""
        self._log("sync", remote)

    def log_mail_connection(self, url: str) -> None:
        """Log a connection to a mail server. Call this before each one."""
        self._log("watch a mailbox", strip_credentials(url))

    def authorise_within(self, seconds: float, purpose: RequestPurpose, url: str) -> None:
        """Like `authorise`, but give up if the log has to wait that long for another writer."""
        try:
            run_in_daemon_thread(lambda: self.authorise(purpose, url)).result(seconds)
        except TimeoutError:
            raise StilltrueError(
                "The request could not be logged in time, so it was not made. Retry when other writing is done."
            ) from None

    def request_json(self, purpose: RequestPurpose, call: JsonRequest, seconds: float) -> JsonResponse:
        """Make one request that ends within `seconds`. No redirect is followed, so no key goes to another host."""
        deadline = time.monotonic() + seconds
        # Search words are logged unescaped, so that the user can read them and `forget` can find them.
        words = f"?q={call.query['q']}" if call.query and purpose == "search the web" else ""
        try:
            self.authorise_within(seconds, purpose, call.url + words)
            # A socket's timeout bounds neither a DNS look-up nor a reply that trickles in.
            return run_in_daemon_thread(lambda: _get_json(call, deadline)).result(deadline - time.monotonic())
        except ValueError:
            raise NoResponseError("is not a valid address") from None
        except TimeoutError:
            raise NoResponseError(f"did not answer in time ({seconds:.3g} s)") from None

    def fetch(self, purpose: RequestPurpose, url: str, conditions: Mapping[str, str] | None = None) -> FetchedPage:
        import httpx2

        if is_mailbox_url(url):
            raise UnreadableInputError(user_message("mailbox_not_a_page"))
        deadline = time.monotonic() + TOTAL_TIMEOUT_SECONDS
        try:
            with (
                httpx2.Client(
                    follow_redirects=True,
                    max_redirects=MAX_REDIRECTS,
                    timeout=READ_TIMEOUT_SECONDS,
                    headers={"User-Agent": "stilltrue", **(conditions or {})},
                    event_hooks={"request": [lambda request: self.authorise(purpose, str(request.url))]},
                ) as client,
                client.stream("GET", url) as reply,
            ):
                if conditions and reply.status_code == 304:
                    return FetchedPage(strip_credentials(str(reply.url)), "", None, b"", conditions, True)
                if not reply.is_success:
                    advice = "Check the address, or save the page in your browser and add that file."
                    if reply.is_server_error or reply.status_code == 429:
                        advice = "That is likely to pass, so try again later."
                    raise HttpStatusError(
                        f"The server answered {reply.status_code} {reply.reason_phrase}. {advice}",
                        parse_retry_after(reply.headers.get("retry-after", "")),
                    )
                body = bytearray()
                for part in reply.iter_bytes():
                    body += part
                    if len(body) > MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                        raise UnreadableInputError(
                            f"It is over {MAX_RESPONSE_BYTES // 2**20} MB or took over "
                            f"{TOTAL_TIMEOUT_SECONDS} seconds. Download it and add the file."
                        )
                validators = {condition: reply.headers.get(name, "") for name, condition in _VALIDATORS.items()}
                conditions = {name: value for name, value in validators.items() if value and value.isascii()}
                final_url = strip_credentials(str(reply.url))
                return FetchedPage(final_url, _media_type(reply), reply.charset_encoding, bytes(body), conditions)
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise UnreadableInputError(
                f"It could not be fetched ({str(error) or type(error).__name__}). "
                "Check the address and your connection."
            ) from error

    def fetch_without_redirects(
        self,
        purpose: RequestPurpose,
        url: str,
        address_of: Callable[[str], str],
        max_bytes: int,
        should_continue: Callable[[], bool],
    ) -> FetchedPage | str:
        """Make one request, to the IP address that `address_of` gives for the host. Return a redirect's URL."""
        self.authorise(purpose, url)
        deadline = time.monotonic() + READ_TIMEOUT_SECONDS

        def has_time() -> bool:
            return should_continue() and time.monotonic() < deadline

        outcome = run_in_daemon_thread(lambda: _fetch_once(url, address_of, max_bytes, has_time))
        while not wait([outcome], 0.05).done:
            if not has_time():
                raise UnreadableInputError("It took too long.")
        return outcome.result()


def run_in_daemon_thread(work: Callable[[], ResultT]) -> Future[ResultT]:
    """Start work that the caller may abandon, and that must not delay the process's exit."""
    future: Future[ResultT] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def loopback_client(url: str, token: str, seconds: float) -> "httpx2.Client":
    """Make a client for a plain HTTP server that we run. It uses no proxy, so the token stays on this machine."""
    import ssl

    import httpx2

    headers, no_certificates = {"Authorization": f"Bearer {token}"}, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx2.Client(base_url=url, headers=headers, timeout=seconds, trust_env=False, verify=no_certificates)


def _fetch_once(
    url: str, address_of: Callable[[str], str], max_bytes: int, has_time: Callable[[], bool]
) -> FetchedPage | str:
    import httpx2

    target, body = httpx2.URL(url), bytearray()
    host = target.raw_host.decode()
    headers = {"User-Agent": "stilltrue", "Host": target.netloc.decode(), "Accept-Encoding": "identity"}
    try:
        with (
            httpx2.Client(
                verify=ssl_context(), timeout=READ_TIMEOUT_SECONDS, trust_env=False, headers=headers
            ) as client,
            client.stream("GET", target.copy_with(host=address_of(host)), extensions={"sni_hostname": host}) as reply,
        ):
            if reply.has_redirect_location:
                return str(target.join(reply.headers["location"]))
            if not reply.is_success:
                raise UnreadableInputError(f"The server answered {reply.status_code}.")
            for part in reply.iter_bytes():
                body += part
                if len(body) > max_bytes or not has_time():
                    raise UnreadableInputError(f"It is over {max_bytes // 2**20} MB, or took too long.")
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise UnreadableInputError(f"It could not be fetched ({str(error)[:200] or type(error).__name__}).") from error
    return FetchedPage(url, _media_type(reply), reply.charset_encoding, bytes(body))


def _media_type(reply: "httpx2.Response") -> str:
    return str(reply.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _get_json(call: JsonRequest, deadline: float) -> JsonResponse:
    import httpx2

    def time_left() -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    headers = {"User-Agent": "stilltrue", "Accept": "application/json", **call.headers}
    body = bytearray()
    try:
        with (
            httpx2.Client(headers=headers, verify=ssl_context(), trust_env=not is_loopback(call.url)) as client,
            client.stream("GET", call.url, params=call.query, timeout=time_left()) as reply,
        ):
            for part in reply.iter_bytes():
                time_left()
                body += part
                if len(body) > MAX_RESPONSE_BYTES:
                    raise NoResponseError(f"sent over {MAX_RESPONSE_BYTES // 2**20} MB")
    except httpx2.TimeoutException:
        raise TimeoutError from None
    except (httpx2.ProtocolError, httpx2.DecodingError, httpx2.ReadError):
        # The library's words quote the reply, which may echo the key.
        raise NoResponseError("sent a broken reply") from None
    except TimeoutError:
        raise
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, OSError, ImportError) as error:  # SOCKS needs a package.
        raise NoResponseError(f"could not be reached ({str(error)[:200] or type(error).__name__})") from None
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        parsed = None
    return JsonResponse(reply.status_code, parsed, parse_retry_after(reply.headers.get("retry-after", "")))


@cache
def ssl_context() -> "ssl.SSLContext":
    """Load the trusted certificates once, since that takes longer than a request to a local server."""
    return new_ssl_context()


def new_ssl_context() -> "ssl.SSLContext":
    """Make a context that verifies the server. Mail needs its own, since an HTTP client sets ALPN on the shared one."""
    import httpx2

    return httpx2.create_ssl_context()


def parse_retry_after(retry_after: str) -> float | None:
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
