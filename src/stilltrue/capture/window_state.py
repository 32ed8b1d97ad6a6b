"""The state of each window that is kept between polls: whether it is private, its toolbar and its sessions."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from urllib.parse import urlsplit

from stilltrue.capture.privacy.toolbars import BrowserToolbar
from stilltrue.capture.seen_lines import REVISIT_TIMEOUT_MICROS, SeenLineTracker
from stilltrue.sources import app_names
from stilltrue.sources.browsers.bookmarks import sanitize_title, sanitize_url
from stilltrue.store.screen.screen_documents import WindowLabel
from stilltrue.text.secrets.ocr_text import mask_ocr_secrets

_BROWSER_NAME = re.compile(r"(?:^| [-–—] )((?:(?! [-–—] ).){3,40})$")
# Counts of what is unread, marks of what is unsaved, spinners, clocks and progress.
_VOLATILE_TITLE_PARTS = re.compile(r"\(\d+\+?\)|\d+(?:\.\d+)? ?%|\d+:\d\d(?::\d\d)?|\[\+\]|[^\w\s]")
_TITLE_MARKS = re.compile(r"^(?:\(\d+\+?\) |[*•●✳⠀-⣿] ?)")


@dataclass(eq=False)
class WindowSession:
    """A period in which one window has one title. It continues if the user comes back to that title soon."""

    label: WindowLabel
    started: int
    seen_lines: SeenLineTracker
    seen: int = 0
    was_stored: bool = False
    """If the session was stored and its document is missing, it was erased, and only new text creates it again."""
    was_shown_at_erasure: bool = False
    """Whether the window was visible during an erasure. If so, every line of its next frame is blocked."""
    has_erased_label: bool = False
    """Whether its title or its address was erased."""
    gid: bytes = field(default_factory=lambda: secrets.token_bytes(16))


@dataclass
class TrackedWindow:
    seen: int = 0
    is_private: bool = False
    toolbar_digest: object = None
    """A digest of the toolbar's pixels when they were last read, or `None` if they never were."""
    toolbars: dict[str, BrowserToolbar] = field(default_factory=dict)
    """The toolbars by window title, since typing hides the address and a full screen has none."""
    latest: BrowserToolbar = field(default_factory=BrowserToolbar)
    """The toolbar that was read last. Another site may have the same title, and an address that is hard to read."""
    shows_no_badge: bool = False
    """Whether the window has been seen in a light theme, or wide enough that a private badge would have words."""
    address_rows: tuple[int, int] = (0, 0)
    seen_lines: SeenLineTracker = field(default_factory=SeenLineTracker)
    sessions: dict[object, WindowSession] = field(default_factory=dict)

    def update_toolbar(self, title: str, toolbar: BrowserToolbar) -> None:
        self.is_private, self.latest = self.is_private or toolbar.is_private, toolbar
        self.address_rows = toolbar.rows if toolbar.url else self.address_rows
        if toolbar.url or title not in self.toolbars:
            self.toolbars.pop(title, None)
            self.toolbars = dict(list(self.toolbars.items())[-50:]) | {title: toolbar}

    def current_session(
        self, app: str, title: str, time: int, visited_urls: Callable[[str, int], list[str]]
    ) -> WindowSession:
        is_browser, ocr_url = app_names.is_in_category("browser", app), self.toolbars.get(title, BrowserToolbar()).url
        last = _BROWSER_NAME.search(title) if is_browser else None
        if last and app_names.is_in_category("browser", last[1].replace("\u200b", "")):
            title = title[: last.start()]
        key = " ".join(_VOLATILE_TITLE_PARTS.sub(" ", title).split()), ocr_url and re.sub(r"#.*", "", ocr_url)
        self.sessions = {key: old for key, old in self.sessions.items() if time - old.seen < REVISIT_TIMEOUT_MICROS}
        if key not in self.sessions:
            shown = sanitize_title(_TITLE_MARKS.sub("", title))
            url = sanitize_url(_best_url(ocr_url, visited_urls(shown, time) if is_browser and shown else []))
            label = WindowLabel(app, shown and mask_ocr_secrets(shown), url and mask_ocr_secrets(url))
            self.sessions[key] = WindowSession(label, time, self.seen_lines)
        self.sessions[key].seen = time
        return self.sessions[key]


def _best_url(ocr_url: str | None, visits: list[str]) -> str | None:
    """Prefer a similar address from the browser's history, which is exact, but may be another page of that title."""

    def bare(url: str) -> str:
        return url.removeprefix(f"{urlsplit(url).scheme}://").removeprefix("www.")

    if ocr_url is None:
        return visits[0] if visits else None
    similarity = {url: SequenceMatcher(None, bare(url)[: len(bare(ocr_url))], bare(ocr_url)).ratio() for url in visits}
    return max((url for url in visits if similarity[url] > 0.85), key=similarity.__getitem__, default=ocr_url)
