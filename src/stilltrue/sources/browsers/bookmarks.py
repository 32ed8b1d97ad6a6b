"""Read bookmarks from Chromium's own file, and from the HTML that every browser exports."""

import html
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from stilltrue.clock import from_micros
from stilltrue.documents import Document, Passage, digest
from stilltrue.net import strip_credentials
from stilltrue.sources.chats.conversations import as_dict, as_list, as_str
from stilltrue.sources.files import json_streams
from stilltrue.sources.inputs import SourceInput, clean_field

MAX_MB = 100
CHROMIUM_EPOCH = 11_644_473_600 * 10**6
_BROWSERS = {"brave": "Brave", "edge": "Edge", "vivaldi": "Vivaldi", "opera": "Opera", "chrome": "Chrome"}
# A link from a sign-in or a reset opens the account to whoever reads it.
_SECRET = re.compile(
    r"(?<=[?&#])([\w.-]{0,30}?(?:token|secret|password|passwd|signature|credential|api_?key|session_?id)"
    r"|code(?==[^&#]{16})|sig|otp|pwd|auth|jwt|SAMLResponse)=[^&#]*",
    re.IGNORECASE,
)
_EXPORTED = re.compile(r"<(?:A\s(?P<link>[^<>]*+)|H3[^<>]*+)>(?P<name>[^<]*+)|(?P<end></DL>)", re.IGNORECASE)


def is_bookmarks(start: str) -> bool:
    has_tree = '"roots"' in start and '"children"' in start
    is_chromium = has_tree and re.match(r'\s*\{\s*"(?:checksum|roots|version)', start)
    return bool(is_chromium) or "<!doctype netscape-bookmark-file" in start[:100].lower()


def read_bookmarks(source: SourceInput) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    if source.open_text().read(100).lstrip().startswith("<"):
        yield from _read_html_export(source)
        return
    for _, file in json_streams.read_json_values(source.open_text(), "Part", MAX_MB):
        roots = map(as_dict, as_dict(as_dict(file).get("roots")).values())
        stack = [(as_dict(node), "") for root in roots for node in as_list(root.get("children"))][::-1]
        while stack:
            node, folder = stack.pop()
            name, added = as_str(node.get("name")), str(node.get("date_added"))
            stack += [(as_dict(child), name) for child in reversed(as_list(node.get("children")))]
            micros = int(added) - CHROMIUM_EPOCH if re.fullmatch("[0-9]{1,18}", added) else None
            yield from bookmark_documents(source, detect_browser(source.path), node.get("url"), name, micros, folder)


def _read_html_export(source: SourceInput) -> Iterator[Document]:
    folders: list[str] = []
    for match in _EXPORTED.finditer(source.open_text().read()):
        if match["end"]:
            del folders[-1:]
        elif match["link"] is None:
            folders.append(html.unescape(match["name"]))
        elif url := re.search(r'HREF="([^"]*)', match["link"], re.IGNORECASE):
            added = re.search(r'ADD_DATE="([0-9]{9,10})', match["link"], re.IGNORECASE)
            micros, name = int(added[1]) * 10**6 if added else None, html.unescape(match["name"])
            folder = folders[-1] if folders else ""
            yield from bookmark_documents(source, "Bookmarks", html.unescape(url[1]), name, micros, folder)


def bookmark_documents(
    source: SourceInput, app: str, written: object, name: object, micros: object, folder: object
) -> Iterator[Document]:
    if url := sanitize_url(written):
        title, time, within = sanitize_title(name), parse_timestamp(source, micros), clean_field(as_str(folder))
        passage = Passage(title or url, f"Bookmarks › {within}" if within else "Bookmarks")
        content = digest("bookmark", url, title, within)
        yield Document(content, "bookmark", [passage], time or source.time, bool(time), url, title, url, None, app)


def sanitize_url(url: object) -> str | None:
    """Remove credentials and tokens from a web or file URL. Return `None` for any other kind."""
    if not (isinstance(url, str) and url.lower().startswith(("http://", "https://", "file://"))):
        return None
    return clean_field(_SECRET.sub(r"\1=", strip_credentials(url[:4000])))


def sanitize_title(written: object) -> str | None:
    """Remove tokens from a title too, since a page with no title shows its URL."""
    return clean_field(_SECRET.sub(r"\1=", as_str(written)[:4000]))


def parse_timestamp(source: SourceInput, micros: object) -> datetime | None:
    return from_micros(micros, source.zone) if isinstance(micros, int) and 0 < micros < 10**16 else None


def detect_browser(path: Path | None) -> str:
    """Name a Chromium-based browser from the folders that hold its profile."""
    words = re.findall("[a-z]+", " ".join(path.parts[-5:-1]).lower()) if path else []
    return next((name for word, name in _BROWSERS.items() if word in words), "Chromium")
