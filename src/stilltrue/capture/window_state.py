"""What is remembered of each window from one look to the next: whether it may be seen, and its stretches."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from urllib.parse import urlsplit

from stilltrue.capture.privacy.toolbars import Toolbar
from stilltrue.capture.seen_lines import RETURN, Transcript
from stilltrue.sources import app_names
from stilltrue.sources.browsers.bookmarks import address, title_of
from stilltrue.store.screen.screen_documents import Heading
from stilltrue.text.secrets.ocr_text import redacted

_BROWSER_NAME = re.compile(r"(?:^| [-–—] )((?:(?! [-–—] ).){3,40})$")
# Counts of what is unread, marks of what is unsaved, spinners, clocks and progress.
_FLICKER = re.compile(r"\(\d+\+?\)|\d+(?:\.\d+)? ?%|\d+:\d\d(?::\d\d)?|\[\+\]|[^\w\s]")
_MARKS = re.compile(r"^(?:\(\d+\+?\) |[*•●✳⠀-⣿] ?)")


@dataclass(eq=False)
class Stretch:
    """One window under one title. It goes on if the user comes back to it soon."""

    heading: Heading
    started: int
    transcript: Transcript
    seen: int = 0
    was_stored: bool = False
    """If so and it is not there, it was erased, and only new text starts it again."""
    was_shown_at_erasure: bool = False
    """Until its next frame has been read. All that it shows then stays out."""
    is_unnamed: bool = False
    """Its title or its address was erased."""
    gid: bytes = field(default_factory=lambda: secrets.token_bytes(16))


@dataclass
class Tracked:
    seen: int = 0
    is_private: bool = False
    strip: object = None
    """A digest of the toolbar's pixels, when it was last read. `None` until it has been."""
    toolbars: dict[str, Toolbar] = field(default_factory=dict)
    """By title, since typing hides the address and a full screen has none."""
    latest: Toolbar = field(default_factory=Toolbar)
    """Another site may have the same title, and an address that cannot be read whole."""
    shows_no_badge: bool = False
    """It has been seen light, or wide enough that a private window would say so in words."""
    address_rows: tuple[int, int] = (0, 0)
    transcript: Transcript = field(default_factory=Transcript)
    stretches: dict[object, Stretch] = field(default_factory=dict)

    def hear(self, title: str, toolbar: Toolbar) -> None:
        self.is_private, self.latest = self.is_private or toolbar.is_private, toolbar
        self.address_rows = toolbar.rows if toolbar.url else self.address_rows
        if toolbar.url or title not in self.toolbars:
            self.toolbars.pop(title, None)
            self.toolbars = dict(list(self.toolbars.items())[-50:]) | {title: toolbar}

    def stretch(self, app: str, title: str, time: int, visited: Callable[[str, int], list[str]]) -> Stretch:
        is_browser, read = app_names.is_a("browser", app), self.toolbars.get(title, Toolbar()).url
        if (
            is_browser
            and (last := _BROWSER_NAME.search(title))
            and app_names.is_a("browser", last[1].replace("\u200b", ""))
        ):
            title = title[: last.start()]
        key = " ".join(_FLICKER.sub(" ", title).split()), read and re.sub(r"#.*", "", read)
        self.stretches = {key: one for key, one in self.stretches.items() if time - one.seen < RETURN}
        if key not in self.stretches:
            shown = title_of(_MARKS.sub("", title))
            url = address(_best(read, visited(shown, time) if is_browser and shown else []))
            heading = Heading(app, shown and redacted(shown), url and redacted(url))
            self.stretches[key] = Stretch(heading, time, self.transcript)
        self.stretches[key].seen = time
        return self.stretches[key]


def _best(read: str | None, visits: list[str]) -> str | None:
    """The history has an address exactly and whole, but other pages may have had the same title."""

    def bare(url: str) -> str:
        return url.removeprefix(f"{urlsplit(url).scheme}://").removeprefix("www.")

    if read is None:
        return visits[0] if visits else None
    likeness = {url: SequenceMatcher(None, bare(url)[: len(bare(read))], bare(read)).ratio() for url in visits}
    return max((url for url in visits if likeness[url] > 0.85), key=likeness.__getitem__, default=read)
