"""The tool that fetches a page. Each hop is judged before it is looked up, and goes to the address that was judged."""

import io
import socket
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.agent.file_tools import paged
from stilltrue.answer import evidence as pieces
from stilltrue.answer.evidence import Piece
from stilltrue.answer.llm.evidence_set import Evidence
from stilltrue.documents import plain
from stilltrue.errors import StilltrueError
from stilltrue.facts.fact_text import defused
from stilltrue.net import MAX_REDIRECTS, Network, Page
from stilltrue.sources.files import html
from stilltrue.sources.inputs import encoding_of, field
from stilltrue.tools import hosts
from stilltrue.tools.contract import Deed, Result, Tool

MAX_BYTES = 5 * 2**20
_KEPT = 1000


class Fetch(BaseModel):
    """Read a web page. Put nothing private in the address."""

    url: str = Field(max_length=2000)
    start: int = Field(0, ge=0, description="the character to go on from")


def tool(
    network: Network, evidence: Evidence, scope: str, admit: Callable[[str, str], None], goes_on: Callable[[], bool]
) -> Tool[Any]:
    """`admit` raises unless a redirect may be followed."""

    def follow(url: str) -> Page:
        for _ in range(MAX_REDIRECTS):
            got = network.hop("fetch for a task", url, _address_of, MAX_BYTES, goes_on)
            if isinstance(got, Page):
                return got
            came_from, url = url, hosts.checked(got)
            admit(url, came_from)
        raise StilltrueError("It redirects too often.")

    def read(page: Page, start: int) -> Result:
        (title, text), name = _text(page), evidence.new_id("web")
        kept = text[start:][:_KEPT] or page.url
        evidence.add([Piece(pieces.outside(name, kept, evidence.calendar.present, title, page.url, scope))])
        return Result(f"[[{name}]] says:\n{paged(text, start)}", [name])

    def prepare(given: Fetch) -> Deed:
        url = hosts.checked(given.url)
        return Deed(url, lambda: read(follow(url), given.start))

    return Tool("fetch", Fetch, prepare, "network")


def _text(page: Page) -> tuple[str | None, str]:
    """After its title."""
    if page.media_type and not any(kind in page.media_type for kind in ("text/", "html", "json", "xml")):
        raise StilltrueError(f"It is {page.media_type[:60]}, and only text is read.")
    try:
        text = io.TextIOWrapper(io.BytesIO(page.body), page.charset or encoding_of(page.body), "replace").read()
    except (LookupError, UnicodeError):
        raise StilltrueError("Its encoding is not known.") from None
    title = None
    if "html" in page.media_type:
        parsed = html.parsed(text)
        title, text = field(parsed.findtext(".//title")), html.all_text(html.article_of(parsed))
    return title, defused(plain(text))


def _address_of(host: str) -> str:
    try:
        found = [str(one[4][0]) for one in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise StilltrueError(f"There is no host {host}, or no connection.") from None
    for address in found:
        hosts.check_address(host, address)
    return min(found, key=lambda address: ":" in address)
