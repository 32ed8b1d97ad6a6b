"""Recognise a browser's private window in any language, by its title, its badge or Chromium's icon.

`scripts/private_windows.py` makes `private_windows.json` from the browsers' own translations. `incognito.png` is
Chromium's icon at twice the usual size, by the Chromium Authors, under the BSD 3-Clause License.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from stilltrue.text.terms import fold_text

if TYPE_CHECKING:
    from stilltrue.models.ocr import GreyImage

_FOLDER = Path(__file__).parent
# The titles and badges of Edge, Brave, Opera and others, whose translations are not in the data file.
_OTHER_TITLES = r"\binprivate\b|\(incognito\)|incognito (?:tab|window)|\(private\)"
_OTHER_BADGES = ("inprivate", "private", "private window", "无痕式视窗", "無痕式視窗")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_ICON_PIXELS = 16
# In Chromium's private windows the correlation was at least 0.85, and in its other windows at most 0.58.
_MIN_ICON_CORRELATION = 0.78


def has_private_title(title: str) -> bool:
    """Search the whole title, since the order of its parts differs by language and system."""
    return bool(_titles().search(_normalised(title)))


def is_private_badge(line: str) -> bool:
    """Match a line from OCR, in which an icon may have become a letter or two."""
    return bool(_badges().fullmatch(_normalised(line)))


def shows_incognito_icon(grey: "GreyImage", *scales: float) -> bool:
    """Look for the icon, which is the same in every language, whereas OCR reads only some scripts."""
    import cv2

    sizes = {round(_ICON_PIXELS * scale) for scale in scales}
    matches = (cv2.matchTemplate(grey, _icon(size), cv2.TM_CCOEFF_NORMED) for size in sizes if size <= min(grey.shape))
    return any(match.max() >= _MIN_ICON_CORRELATION for match in matches)


def _normalised(text: str) -> str:
    return " ".join(fold_text(_DIRECTION_MARKS.sub("", text)).split())


def _translations(kind: str) -> set[str]:
    locales = json.loads((_FOLDER / "private_windows.json").read_text(encoding="utf-8"))[kind]
    return {_normalised(text) for texts in locales.values() for text in texts}


@cache
def _titles() -> re.Pattern[str]:
    # Without the brand, so that the browsers that are built on Firefox match too.
    phrases = {max(title.split("{brand}"), key=len).strip(" -–—:.()«»") for title in _translations("firefox titles")}
    return re.compile("|".join([_OTHER_TITLES, *map(re.escape, sorted(phrases))]))


@cache
def _badges() -> re.Pattern[str]:
    badges = {*_translations("chromium badges"), *_translations("firefox badges"), *_OTHER_BADGES}
    # `#` stands for the number of windows.
    forms = "|".join(re.escape(badge.strip("„“")).replace(r"\#", r"\d+") for badge in sorted(badges))
    return re.compile(rf"\W*(?:\S{{1,2}} )?(?:{forms})\W*(?:\d+\)?)?(?: \S{{1,2}})?\W*")


@cache
def _icon(size: int) -> "GreyImage":
    import cv2
    import numpy as np

    whole = cv2.imdecode(np.frombuffer((_FOLDER / "incognito.png").read_bytes(), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert whole is not None
    return np.asarray(cv2.resize(whole, (size, size), interpolation=cv2.INTER_AREA), np.uint8)
