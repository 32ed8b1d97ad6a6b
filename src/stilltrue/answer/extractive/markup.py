"""Reads what a note's markup says about a passage: that its box is not ticked, or that its document is retired."""

import re
from collections.abc import Sequence

_UNTICKED = re.compile(r"(?:\[ ?\]|☐)(?:(?!\[[ xX]?\]|[☐☑✓✔]).)*\Z")
_RETIRED = r"superseded|superceded|rejected|deprecated|obsolete|withdrawn"
# A status field, as front matter and decision records have it, or a line that is only a banner.
_STATUS = re.compile(
    rf"(?:^|(?<=[.|] ))[\s>*_#|+-]*(?:status[*_ ]*[:=|\n][\s*_\"'\[]*(?P<status>\w+)"
    rf"|\[?(?:this \w+(?: \w+)? (?:is|was|has been) )?(?P<banner>{_RETIRED})(?= by\b|[\]*_.! ]*$)).*",
    re.IGNORECASE | re.MULTILINE,
)
_IN_A_TITLE = re.compile(rf"[(\[]({_RETIRED})\b[^)\]]*[)\]]|^({_RETIRED})\s*[:-]|[-–—] ({_RETIRED})$", re.IGNORECASE)


def is_in_unchecked_todo(text: str, position: int) -> bool:
    """Return whether the position is in a to-do item that is still open."""
    return bool(_UNTICKED.search(text, text.rfind("\n", 0, position) + 1, position))


def retired_status(text: str, position: int, titles: Sequence[str | None], earlier: Sequence[str]) -> str | None:
    """Return the status nearest the position if it is like "superseded". `earlier` has the preceding chunks' texts."""
    for title in filter(None, titles):
        if match := _IN_A_TITLE.search(title):
            return str(match[match.lastindex or 0]).lower()
    matches = list(_STATUS.finditer(text))
    if any(match.start() <= position < match.end(match.lastindex or 0) for match in matches):
        return None  # The status itself is what was asked for.
    before = [match for match in matches if match.start() <= position]
    nearest = before[-1:] or matches[:1] or list(_STATUS.finditer("\n".join(earlier)))[-1:]
    status = (nearest[0]["status"] or nearest[0]["banner"]).lower() if nearest else ""
    return status if re.fullmatch(_RETIRED, status) else None
