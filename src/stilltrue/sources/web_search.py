"""Search the web through the user's own SearXNG or through Brave."""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from stilltrue.clock import parse_time
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.net import JsonRequest, JsonResponse, NetworkClient, NoResponseError, read_api_key
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER, mask_secrets

BRAVE_URL = "https://api.search.brave.com"
BRAVE_KEY_VARIABLE = "BRAVE_API_KEY"
# Brave's limits, which serve for both.
MAX_QUERY_WORDS, MAX_QUERY_CHARACTERS, MAX_RESULTS = 50, 400, 20
MAX_TITLE_CHARACTERS, MAX_TEXT_CHARACTERS, MAX_URL_CHARACTERS = 200, 1000, 2000

_INVISIBLE = re.compile(r"<(script|style)\b.*?(</\1>|$)|<!--.*?(-->|$)", re.IGNORECASE | re.DOTALL)
_BREAK = re.compile(r"</?(br|p|div|li|tr|td|h[1-6])\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


@dataclass(frozen=True)
class WebResult:
    title: str
    url: str
    text: str
    time: datetime | None
    """When the page was published, if the provider says."""


def search(
    query: str, settings: Mapping[str, str], network: NetworkClient, *, seconds: float, limit: int = 5
) -> list[WebResult]:
    """Make one request that ends within `seconds`. An error's message holds neither the key nor the query."""
    provider, address = settings["web.provider"], settings["web.base_url"].rstrip("/")
    if provider == "none":
        raise StilltrueError(
            "No web search is set up. Run `stilltrue config set web.provider searxng` and set web.base_url to your "
            f"SearXNG's address, or set web.provider to brave and {BRAVE_KEY_VARIABLE} to your key."
        )
    query = mask_secrets(query).replace(SECRET_PLACEHOLDER, " ")
    # To SearXNG, a word that starts with !! asks for a redirect to another site.
    words = re.sub(r"(?<!\S)!!+", "", sanitize_text(query)).split()
    if not (query := " ".join(words[:MAX_QUERY_WORDS])[:MAX_QUERY_CHARACTERS]):
        raise UsageError("The web query is empty. Give a few words to search for.")
    found: dict[str, WebResult] = {}
    for entry in (_brave if provider == "brave" else _searxng)(query, address, network, seconds):
        if len(found) >= limit:
            break
        if isinstance(entry, dict) and (result := _result(entry)):
            parts = urlsplit(result.url)
            found.setdefault(f"{parts.netloc.lower()}{parts.path.rstrip('/')}?{parts.query}", result)
    return list(found.values())


def _searxng(query: str, address: str, network: NetworkClient, seconds: float) -> list[Any]:
    if not address:
        raise StilltrueError("SearXNG needs an address. Run `stilltrue config set web.base_url http://127.0.0.1:8888`.")
    call = JsonRequest(re.sub(r"(?<!/)/search$", "", address) + "/search", {}, {"q": query, "format": "json"})
    name = f"SearXNG at {call.url}"
    response = _request(name, call, network, seconds)
    match response.status, response.json:
        case 403, _:
            raise StilltrueError(
                f"{name} has its JSON format turned off. Add `json` to `search.formats` in its settings.yml, "
                "and restart it."
            )
        case 429, _:
            raise StilltrueError(f"{name} limits requests. Wait, or set `server.limiter` to false in its settings.yml.")
        case 200, {"results": [], "unresponsive_engines": [_, *_]}:
            raise StilltrueError(
                f"{name} found nothing, and some of its engines did not answer it. Try again, or in other words."
            )
        case 200, {"results": list(results)}:
            return results
    raise _bad_response_error(name, response)


def _brave(query: str, address: str, network: NetworkClient, seconds: float) -> list[Any]:
    if not (key := read_api_key(BRAVE_KEY_VARIABLE)):
        raise StilltrueError(f"Brave Search needs a key. Set {BRAVE_KEY_VARIABLE}.")
    url = re.sub(r"/res/v1(/web/search)?$", "", address or BRAVE_URL) + "/res/v1/web/search"
    # A full page costs the same, and leaves enough when some are dropped.
    parameters: dict[str, str | int] = {"q": query, "count": MAX_RESULTS, "text_decorations": "false"}
    call = JsonRequest(url, {"X-Subscription-Token": key}, parameters)
    name = f"Brave Search at {url}"
    response = _request(name, call, network, seconds)
    match response.status, response.json:
        case (401 | 403, _) | (_, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID" | "OPTION_NOT_IN_PLAN"}}):
            raise StilltrueError(f"{name} refused the key. Set {BRAVE_KEY_VARIABLE} to that of a plan with web search.")
        case 402 | 429, _:
            raise StilltrueError(f"{name} has had too many requests with this key. Wait, or check your plan's quota.")
        case 200, {"web": {"results": list(results)}}:
            return results
        case 200, {"type": "search"} if response.json.get("web") is None:  # Nothing was found.
            return []
    raise _bad_response_error(name, response)


def _request(name: str, call: JsonRequest, network: NetworkClient, seconds: float) -> JsonResponse:
    try:
        return network.request_json("search the web", call, seconds)
    except NoResponseError as error:
        raise StilltrueError(f"{name} {error}. Check your connection and web.base_url.") from None


def _bad_response_error(name: str, response: JsonResponse) -> StilltrueError:
    if response.status >= 500:
        return StilltrueError(f"{name} is failing ({response.status}). Try again later.")
    if 300 <= response.status < 400:
        return StilltrueError(f"{name} redirects elsewhere. Set web.base_url to the address that it leads to.")
    return StilltrueError(f"{name} answered {response.status} with no list of results. Check web.base_url.")


def _result(entry: dict[str, Any]) -> WebResult | None:
    """Parse one result. Of two names for a field, the first is SearXNG's and the second is Brave's."""
    if not (url := _link(entry.get("url"))):
        return None
    time = None
    with suppress(UsageError):  # A result with no readable date is still a result.
        time = parse_time(entry.get("publishedDate") or entry.get("page_age") or "", UTC)
    title = _plain_line(entry.get("title"), MAX_TITLE_CHARACTERS) or urlsplit(url).netloc[:MAX_TITLE_CHARACTERS]
    text = _plain_line(entry.get("content") or entry.get("description"), MAX_TEXT_CHARACTERS)
    return WebResult(title, url, text, time)


def _link(value: object) -> str | None:
    url = value.strip().replace(" ", "%20") if isinstance(value, str) else ""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    # A login before the host makes a link look like another site's.
    is_web = parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc
    return url if is_web and url.isprintable() and len(url) <= MAX_URL_CHARACTERS else None


def _plain_line(marked_up: object, max_length: int) -> str:
    if not isinstance(marked_up, str):
        return ""
    # Entities last, so that a tag which the page only speaks of stays in the text.
    text = _TAG.sub("", _BREAK.sub(" ", _INVISIBLE.sub(" ", marked_up[: 4 * max_length])))
    text = " ".join(sanitize_text(html.unescape(text)).split())
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"
