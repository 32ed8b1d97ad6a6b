"""Write a document's headers and footers once each, without their page numbers."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stilltrue.documents import Passage
from stilltrue.sources.markup import inline

PAGE_FIELD = re.compile(r"\bPAGE\b|\\chpgn")
# Such as "3", "- 3 -", "Page 3" or "Seite 3 von 9".
_PAGE_NUMBER = re.compile(r"\W*+(?:[^\W\d]++\W*+)?\d{1,3}+(?!\d)\W*+(?:[^\W\d]*+\W*+\d{1,3}+\W*+)?")
_SEPARATOR = re.compile(r"[\t\n]| \| ")


class PageMargin(NamedTuple):
    kind: str
    """`header` or `footer`."""
    text: str
    has_page_number: bool


def margin_passages(margins: Iterable[PageMargin]) -> Iterator[Passage]:
    texts: dict[str, dict[str, None]] = {"header": {}, "footer": {}}
    for margin in margins:
        for part in _SEPARATOR.split(inline.finish(margin.text)):
            if any(map(str.isalnum, part)) and not (margin.has_page_number and _PAGE_NUMBER.fullmatch(part)):
                texts[margin.kind][" ".join(part.split())] = None
    return (Passage(f"Page {kind}: " + "\n".join(parts)) for kind, parts in texts.items() if parts)
