"""The one way out of the machine. A request is logged before it is made."""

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
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from stilltrue import keychain
from stilltrue.errors import StilltrueError, UnreadableInputError

if TYPE_CHECKING:
    import ssl

# Every reason for which the user has, by their own act, allowed a request.
RequestPurpose = Literal[
    "add a URL",
    "watch a URL",
    "download the embedding model",
    "download the reader",
    "download the statement model",
    "download a language model",
    "ask a language model",
    "list a provider's models",
    "embed text",
    "search the web",
    "find a destination",
    "fetch places",
    "fetch travel advice",
    "show the map",
    "fetch for a task",
    "sync",
]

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
    """The headers with which to ask whether it has changed."""
    is_unchanged: bool = False
    """It then has no body."""


@dataclass(frozen=True)
class JsonRequest:
    """A request to a service that answers in JSON. Only `url` is logged, and the words of a search."""

    url: str
    headers: Mapping[str, str] = field(repr=False)
    query: Mapping[str, str | int] | None = None
    body: object = None
    """If there is one, it is posted as JSON."""


@dataclass(frozen=True)
class JsonResponse:
    status: int
    json: Any
    """`None` if the body is not JSON."""
    retry_after: float | None


class NoResponseError(StilltrueError):
    """A call got no whole reply. The message goes after the service's name, and the caller adds the fix."""


class DownloadsDisabledError(StilltrueError):
    """The user has refused every download of a model."""


class HttpStatusError(UnreadableInputError):
    def __init__(self, message: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def read_api_key(variable: str) -> str:
    """Checked here, since the HTTP library quotes a header that it refuses."""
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


def strip_credentials(url: str) -> str:
    """A URL that is safe to store and show."""
    scheme, slashes, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    return scheme + slashes + host.rpartition("@")[2] + slash + path


class NetworkClient:
    def __init__(
        self, log: Callable[[RequestPurpose, str], None], may_download: Callable[[], bool] = lambda: True
    ) -> None:
        self._log, self._may_download = log, may_download

    def authorise(self, purpose: RequestPurpose, url: str) -> None:
        """Call before each request, also for a library that has its own sockets."""
        if urlsplit(url).scheme not in ("http", "https"):
            raise UnreadableInputError(f"It leads to {url}, and only http and https are fetched.")
        if purpose.startswith("download") and not self._may_download():
            raise DownloadsDisabledError("The setting models.download is `off`. Set it to `on` to allow the download.")
        self._log(purpose, strip_credentials(url))

    def log_sync(self, remote: str) -> None:
        """A folder counts too, since it is there to be carried off."""
        self._log("sync", remote)

    def request_json(self, purpose: RequestPurpose, call: JsonRequest, seconds: float) -> JsonResponse:
        """One request, over within `seconds` whatever the server does. No redirect is followed, so no key strays."""
        deadline, is_logged = time.monotonic() + seconds, threading.Event()
        outcome: Future[JsonResponse] = Future()

        def run() -> None:
            try:
                # As they were written, so that the user can read them and `forget` can find them.
                words = f"?q={call.query['q']}" if call.query and purpose == "search the web" else ""
                self.authorise(purpose, call.url + words)
                is_logged.set()
                outcome.set_result(_send(call, deadline))
            except ValueError:
                outcome.set_exception(NoResponseError("is not a valid address"))
            except Exception as error:
                outcome.set_exception(error)

        # A socket's timeout bounds neither a name's look-up, nor a trickle, nor the log's wait for a writer.
        threading.Thread(target=run, daemon=True).start()
        try:
            return outcome.result(seconds)
        except TimeoutError:
            if not is_logged.is_set():
                raise StilltrueError(
                    "The request could not be logged in time, so it was not made. Retry when other writing is done."
                ) from None
            raise NoResponseError(f"did not answer in time ({seconds:.3g} s)") from None

    def fetch(self, purpose: RequestPurpose, url: str, conditions: Mapping[str, str] | None = None) -> FetchedPage:
        import httpx

        deadline = time.monotonic() + TOTAL_TIMEOUT_SECONDS
        try:
            with (
                httpx.Client(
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
                for piece in reply.iter_bytes():
                    body += piece
                    if len(body) > MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                        raise UnreadableInputError(
                            f"It is over {MAX_RESPONSE_BYTES // 2**20} MB or took over "
                            f"{TOTAL_TIMEOUT_SECONDS} seconds. "
                            "Download it and add the file."
                        )
                media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
                validators = {asked: reply.headers.get(given, "") for given, asked in _VALIDATORS.items()}
                conditions = {name: value for name, value in validators.items() if value and value.isascii()}
                return FetchedPage(
                    strip_credentials(str(reply.url)), media_type, reply.charset_encoding, bytes(body), conditions
                )
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise UnreadableInputError(
                f"It could not be fetched ({str(error) or type(error).__name__}). "
                "Check the address and your connection."
            ) from error

    def fetch_without_redirects(
        self,
        purpose: RequestPurpose,
        url: str,
        address_of: Callable[[str], str],
        most_bytes: int,
        goes_on: Callable[[], bool],
    ) -> FetchedPage | str:
        """One request, to the address that `address_of` gives for its host. A redirect is only returned."""
        self.authorise(purpose, url)
        deadline, outcome = time.monotonic() + READ_TIMEOUT_SECONDS, Future[FetchedPage | str]()

        def has_time() -> bool:
            return goes_on() and time.monotonic() < deadline

        def run() -> None:
            try:
                outcome.set_result(_fetch_once(url, address_of, most_bytes, has_time))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while not wait([outcome], 0.05).done:
            if not has_time():
                raise UnreadableInputError("It took too long.")
        return outcome.result()


def _fetch_once(
    url: str, address_of: Callable[[str], str], most_bytes: int, has_time: Callable[[], bool]
) -> FetchedPage | str:
    import httpx

    asked, body = httpx.URL(url), bytearray()
    host = asked.raw_host.decode()
    headers = {"User-Agent": "stilltrue", "Host": asked.netloc.decode(), "Accept-Encoding": "identity"}
    try:
        with (
            httpx.Client(
                verify=ssl_context(), timeout=READ_TIMEOUT_SECONDS, trust_env=False, headers=headers
            ) as client,
            client.stream("GET", asked.copy_with(host=address_of(host)), extensions={"sni_hostname": host}) as reply,
        ):
            if reply.has_redirect_location:
                return str(asked.join(reply.headers["location"]))
            if not reply.is_success:
                raise UnreadableInputError(f"The server answered {reply.status_code}.")
            for piece in reply.iter_bytes():
                body += piece
                if len(body) > most_bytes or not has_time():
                    raise UnreadableInputError(f"It is over {most_bytes // 2**20} MB, or took too long.")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise UnreadableInputError(f"It could not be fetched ({str(error)[:200] or type(error).__name__}).") from error
    media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    return FetchedPage(url, media_type, reply.charset_encoding, bytes(body))


def _send(call: JsonRequest, deadline: float) -> JsonResponse:
    import httpx

    def time_left() -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    headers = {"User-Agent": "stilltrue", "Accept": "application/json", **call.headers}
    method, body = "GET" if call.body is None else "POST", bytearray()
    try:
        with (
            httpx.Client(headers=headers, verify=ssl_context(), trust_env=not is_loopback(call.url)) as client,
            client.stream(method, call.url, params=call.query, json=call.body, timeout=time_left()) as reply,
        ):
            for piece in reply.iter_bytes():
                time_left()
                body += piece
                if len(body) > MAX_RESPONSE_BYTES:
                    raise NoResponseError(f"sent over {MAX_RESPONSE_BYTES // 2**20} MB")
    except httpx.TimeoutException:
        raise TimeoutError from None
    except (httpx.ProtocolError, httpx.DecodingError, httpx.ReadError):
        # The library's words quote the reply, which may echo the key.
        raise NoResponseError("sent a broken reply") from None
    except TimeoutError:
        raise
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OSError, ImportError) as error:  # SOCKS needs a package.
        raise NoResponseError(f"could not be reached ({str(error)[:200] or type(error).__name__})") from None
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        parsed = None
    return JsonResponse(reply.status_code, parsed, parse_retry_after(reply.headers.get("retry-after", "")))


@cache
def ssl_context() -> "ssl.SSLContext":
    """Reading them takes longer than a request to a local server."""
    import httpx

    return httpx.create_ssl_context()


def parse_retry_after(retry_after: str) -> float | None:
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
