"""Read a browser's toolbar from its pixels, to find the address and the badge of a private window."""

import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from stilltrue.capture.displays import Pixels
from stilltrue.capture.privacy.private_windows import is_private_badge, shows_incognito_icon
from stilltrue.sources.pictures import line_detection
from stilltrue.sources.pictures.layout import line_box, line_text
from stilltrue.sources.pictures.line_detection import Rect
from stilltrue.sources.pictures.line_recognition import CachedLineRecognizer

# From the window's top, in pixels at the usual scale: a title bar, the tabs, and the row of the address.
TOOLBAR_HEIGHT = 136
_CUT_OFF, _MARGIN = 3, 8
# An ordinary window's back and reload buttons take more than this. A pop-up has none before its address.
_MIN_BUTTONS_WIDTH = 64
# A browser may be zoomed by a setting of its own, which the desktop does not report.
_ZOOMS = (1, 1.25, 1.5, 1.75, 2)
_ADDRESS = re.compile(
    r"(?<!\S)(?:[a-z-]{3,20}://\S+|about:\w+|(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|(?:[a-z\d-]+\.)+[a-z]{2,24})"
    r"(?::\d+)?(?:[/?#]\S*)?)(?: \S*[/=&%-]\S*)*(?!\S)",
    re.IGNORECASE,
)
_FILE = re.compile(r"\bFile \W?\s?((?:/|[A-Z]:/).+)")
# What may come before the address: a padlock, read as a stray letter, and a warning about the connection.
_ADDRESS_PREFIX = re.compile(
    r"(?:\S{1,2} )*(?P<warning>\S{0,3}(?:not ?secure|dangerous)\S? )?(?:\S{1,2} )?", re.IGNORECASE
)
_LOCAL = re.compile(r"localhost|\d+\.\d+\.")


class BrowserToolbar(NamedTuple):
    url: str | None = None
    addresses: tuple[str, ...] = ()
    """Every word that could be an address."""
    is_private: bool = False
    rows: tuple[int, int] = (0, 0)
    """Where the row of the address starts and ends, in pixels from the window's top."""
    is_dark_popup: bool = False
    """A private pop-up has no badge, and looks like any pop-up in a dark theme."""


def read_toolbar(strip: Pixels, scale: float, reader: CachedLineRecognizer) -> BrowserToolbar:
    grey: Any = cv2.cvtColor(strip, cv2.COLOR_BGRA2GRAY)
    boxes = line_detection.find_lines_and_photos(grey, scale=scale)[0]
    whole_lines = reader.read_lines(grey, [box for box in boxes if box.bottom < len(grey) - _CUT_OFF])
    lines = sorted(((line_box(line), line_text(line)) for line in whole_lines), key=lambda line: line[0].top)
    bar, url = _find_address_bar(lines, scale)
    lines = [(box, text) for box, text in lines if box.top < (bar.bottom if bar else len(grey))]
    is_private = shows_incognito_icon(grey, scale, *_ZOOMS) or _has_badge(lines, bar, strip.shape[1])
    addresses = tuple(word for _, text in lines for word in text.split() if re.search(r"\w[.:]\S", word))
    if bar is None:
        return BrowserToolbar(None, addresses, is_private)
    margin = round(_MARGIN * scale)
    rows = max(bar.top - margin, 0), bar.bottom + margin
    words = [box for box, text in lines if box.top >= rows[0] and re.search(r"\w{4}", text)] or [bar]
    is_dark = np.median(grey[bar.top : bar.bottom]) < 128
    is_dark_popup = bool(is_dark and _space_for_buttons(words, strip.shape[1]) < _MIN_BUTTONS_WIDTH * scale)
    return BrowserToolbar(url, (*addresses, url), is_private, rows, is_dark_popup)


def _find_address_bar(lines: list[tuple[Rect, str]], scale: float) -> tuple[Rect | None, str]:
    """A tab that is loading shows an address too, above the real one. A bookmark may, below it."""
    found = [(box, url) for box, text in lines if (url := _url_in(text))]
    below_tabs = [(box, url) for box, url in found if box.top > 36 * scale]
    return (below_tabs or found)[0] if found else (None, "")


def _has_badge(lines: list[tuple[Rect, str]], bar: Rect | None, width: int) -> bool:
    """A badge may be on either side. But on the left and above the address, "Private" is the title of a tab."""
    tabs_end = bar.top if bar else 0
    badges = [(box, text) for box, text in lines if is_private_badge(text)]
    return any(not ("rivate" in text and box.bottom <= tabs_end and box.left < width / 2) for box, text in badges)


def _space_for_buttons(words: list[Rect], width: int) -> int:
    """Return the space before the address, which starts on the right in a right-to-left language."""
    left, right = min(box.left for box in words), width - max(box.right for box in words)
    return right if left > width / 2 else left


def _url_in(text: str) -> str | None:
    if file := _FILE.search(text):
        return "file:///" + file[1].lstrip("/").replace(" ", "%20")
    match = _ADDRESS.search(text)
    before = match and _ADDRESS_PREFIX.fullmatch(text[: match.start()])
    if not (match and before):
        return None
    address = match[0].replace(" ", "").replace("|", "l")
    if ":/" in address[:25] or address.startswith("about:"):
        return address
    return f"{'http' if before['warning'] or _LOCAL.match(address) else 'https'}://{address}"
