"""Tell whether a table's first row is its headings, by how much it resembles the rows below.

`csv.Sniffer.has_header` compares only the lengths of texts, and so takes most people's names for headings.
"""

import re
from collections import Counter
from itertools import pairwise, zip_longest
from typing import Literal

from stilltrue.text.secrets.label_words import mentions_a_secret

FirstRow = Literal["headings", "data", "unclear"]

FIGURE = re.compile(r"[-+(€$£¥ ]*\d[\d\s.,:/%)€$£TZ+-]*")
# The first that fits a cell is its kind.
_KINDS = {
    "year": re.compile(r"(?:19|20)\d\d"),
    "date": re.compile(r"\d{1,4}([./-])\d\d?\1\d{1,4}(?:[ T].*)?|(?:\d\d?[ -])?[^\W\d]{3,9}\.?[ -](?:\d\d?,? )?\d{4}"),
    "number": FIGURE,
    "address": re.compile(r"[^\s@]+@[^\s@]+\.\w+|(?:https?://|www\.)\S+"),
    "code": re.compile(r"\D*+\d\D*+\d.*|\d+ \w.*"),
}
# Words that head a column, and are seldom all of a cell.
_HEADING_WORD = re.compile(
    r"(?:.*[\W_])?(?:\w*name|id|title|date|time|type|category|status|description|notes?|comments?|e-?mail|phone|address"
    r"|city|country|company|role|person|item|task|amount|price|total|number|question|answer|term|word|key|value|text"
    r"|subject|author|what|who|where|when|nom|nombre|nome|naam|namn|navn|nazwa|имя|название|名前|姓名|이름)(?:[\W_].*)?",
    re.IGNORECASE,
)


def classify_by_figures(first: list[str]) -> FirstRow:
    """Classify as version 0.1.0 did, to recognise the rows that were erased then."""
    return "data" if any(map(_is_figure, first[:2])) else "headings"


def classify_first_row(first: list[str], rows: list[list[str]]) -> FirstRow:
    if _counts_up(first[1:]):
        return "headings"
    rows = [row for row in rows if row != first]  # Joined files repeat their headings.
    columns = [(top, [cell for cell in below if cell]) for top, *below in zip_longest(first, *rows, fillvalue="")]
    columns = [(top, below) for top, below in columns if top and below]
    if any(_is_figure(top) and _resemblance(top, below) >= 0 for top, below in columns if top in first[:2]):
        return "data"
    labels = sum(map(_is_label, first))
    votes = sum(_resemblance(top, below) for top, below in columns) - labels
    if votes:
        return "data" if votes > 0 else "headings"
    if labels:
        return "headings"
    is_like_the_rest = len(first) == 1 or any(_is_full_name(top, below) for top, below in columns[:2])
    return "data" if is_like_the_rest else "unclear"


def _resemblance(top: str, below: list[str]) -> int:
    """Return 1 if the cell is like those below it, -1 if it is unlike them, and 0 if all are mere words."""
    own, (usual, count) = _kind(top), Counter(map(_kind, below)).most_common(1)[0]
    if own == usual == "text":
        return int(top in below)
    if own == usual:
        return 1
    return -1 if own in ("text", "year", "date") and usual != "text" and 2 * count > len(below) else 0


def _kind(cell: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(cell[:200])), "text")


def _is_figure(cell: str) -> bool:
    return bool(FIGURE.fullmatch(cell)) and _kind(cell) != "year"


def _is_label(cell: str) -> bool:
    is_short = len(cell) <= 40 and len(cell.split()) <= 3 and _kind(cell) == "text"
    return is_short and (bool(_HEADING_WORD.fullmatch(cell)) or mentions_a_secret(cell.lower()))


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells number the columns, as "2024, 2025" or "1, 2, 3" do."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) <= 4]
    is_enough = len(numbers) >= (2 if min(numbers, default=0) > 1900 else 3)
    return is_enough and all(after - before == 1 for before, after in pairwise(numbers))


def _is_full_name(top: str, below: list[str]) -> bool:
    """Whether the cell and most of its column are capitalised words, not all of them in the English dictionary."""

    def is_capitalised(cell: str) -> bool:
        return 2 <= len(words := cell.split()) <= 4 and words[0][0].isupper() and words[-1][0].isupper()

    if not (is_capitalised(top) and 2 * sum(map(is_capitalised, below)) > len(below)):
        return False
    from lemminflect import getAllLemmas

    return not all(getAllLemmas(word) for word in re.findall(r"\w+", top.lower()))
