"""The tool that fetches a page. Each hop is checked before its DNS lookup, and connects to the checked address."""

import io
import socket
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.agent.file_tools import paginate
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.llm.evidence_set import EvidenceSet
from stilltrue.answer.quotes.answer_text import external_source
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError
from stilltrue.facts.fact_text import escape_citations
from stilltrue.net import MAX_REDIRECTS, FetchedPage, NetworkClient
from stilltrue.sources.files import html
from stilltrue.sources.inputs import clean_field, detect_encoding
from stilltrue.tools import hosts
from stilltrue.tools.contract import PlannedAction, Tool, ToolResult

MAX_PAGE_BYTES = 5 * 2**20
_KEPT = 1000


class FetchArguments(BaseModel):
    """Read a web page. Put nothing private in the address."""

    url: str = Field(max_length=2000)
    start: int = Field(0, ge=0, description="the character to go on from")


def make_tool(
    network: NetworkClient,
    evidence: EvidenceSet,
    scope: str,
    authorize_redirect: Callable[[str, str], None],
    should_continue: Callable[[], bool],
) -> Tool[Any]:
    """Build the fetch tool. `authorize_redirect` raises unless a redirect may be followed."""

    def follow(url: str) -> FetchedPage:
        for _ in range(MAX_REDIRECTS):
            response = network.fetch_without_redirects(
                "fetch for a task", url, _resolve_host, MAX_PAGE_BYTES, should_continue
            )
            if isinstance(response, FetchedPage):
                return response
            came_from, url = url, hosts.validate_url(response)
            authorize_redirect(url, came_from)
        raise StilltrueError("It redirects too often.")

    def read(page: FetchedPage, start: int) -> ToolResult:
        (title, text), name = _title_and_text(page), evidence.new_id("web")
        kept = text[start:][:_KEPT] or page.url
        evidence.add([EvidenceItem(external_source(name, kept, evidence.calendar.present, title, page.url, scope))])
        return ToolResult(f"[[{name}]] says:\n{paginate(text, start)}", [name])

    def prepare(arguments: FetchArguments) -> PlannedAction:
        url = hosts.validate_url(arguments.url)
        return PlannedAction(url, lambda: read(follow(url), arguments.start))

    return Tool("fetch", FetchArguments, prepare, "network")


def _title_and_text(page: FetchedPage) -> tuple[str | None, str]:
    if page.media_type and not any(kind in page.media_type for kind in ("text/", "html", "json", "xml")):
        raise StilltrueError(f"It is {page.media_type[:60]}, and only text is read.")
    try:
        text = io.TextIOWrapper(io.BytesIO(page.body), page.charset or detect_encoding(page.body), "replace").read()
    except (LookupError, UnicodeError):
        raise StilltrueError("Its encoding is not known.") from None
    title = None
    if "html" in page.media_type:
        parsed = html.parse_page(text)
        title, text = clean_field(parsed.findtext(".//title")), html.visible_text(html.extract_article(parsed))
    return title, escape_citations(sanitize_text(text))


def _resolve_host(host: str) -> str:
    try:
        found = [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise StilltrueError(f"There is no host {host}, or no connection.") from None
    for address in found:
        hosts.check_address(host, address)
    return min(found, key=lambda address: ":" in address)
