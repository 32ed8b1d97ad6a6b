"""Reads what a note's markup says about a passage: that it is a task, or that its document is retired."""

import re
from collections.abc import Sequence
from typing import Literal, cast

TaskState = Literal["open", "done", "cancelled"]

# Checkboxes, with Obsidian's marks for started and postponed tasks, and the keywords of Logseq and Org.
_TASK_MARK = re.compile(
    r"(?P<open>\[[ />]?\]|☐|^[\s*-]*(?:TODO|DOING|LATER|NOW|WAITING)\b)|(?P<done>\[[xX]\]|[☑✓✔]|^[\s*-]*DONE\b)"
    r"|(?P<cancelled>\[-\]|^[\s*-]*CANCELL?ED\b)"
)
_ASKS_FOR_OPEN_TASKS = re.compile(
    r"\b(?:(?:need|have|got|left|yet|still) to|to-?dos?|outstanding|pending|unfinished|remain\w*|still open|is left)\b",
    re.I,
)
_RETIRED = r"superseded|superceded|rejected|deprecated|obsolete|withdrawn"
# A status field, as front matter and decision records have it, or a line that is only a banner.
_STATUS = re.compile(
    rf"(?:^|(?<=[.|] ))[\s>*_#|+-]*(?:status[*_ ]*[:=|/\n][\s:*_#\"'\[-]*(?P<status>\w+)"
    rf"|\[?(?:this \w+(?: \w+)? (?:is|was|has been) )?(?P<banner>{_RETIRED})"
    r"(?= by\b|[_-]by: *[\"']?\w|: true|[\]*_.!: ]*$)).*",
    re.IGNORECASE | re.MULTILINE,
)
_IN_A_TITLE = re.compile(
    rf"[(\[]({_RETIRED})\b[^)\]]*[)\]]|^({_RETIRED})\s*[:-]|[-–—] ({_RETIRED})$|^tags:.*[ #/]({_RETIRED})(?:,|$)",
    re.IGNORECASE,
)


def task_state(text: str, position: int) -> TaskState | None:
    """Return the state of the to-do item that the position is in, if any."""
    marks = list(_TASK_MARK.finditer(text[text.rfind("\n", 0, position) + 1 : position]))
    return cast(TaskState, marks[-1].lastgroup) if marks else None


def is_task_unwanted(state: TaskState | None, question: str, *, is_list: bool) -> bool:
    """A cancelled task never happened, a ticked one is not still to do, and an open one is not yet a fact."""
    if state and _ASKS_FOR_OPEN_TASKS.search(question):
        return state != "open"
    return state == "cancelled" or (state == "open" and not is_list)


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
