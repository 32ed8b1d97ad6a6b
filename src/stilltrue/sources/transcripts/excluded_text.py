"""Remove what is never stored from a transcript: private text, and what stilltrue itself told the assistant."""

import re

_TAG = re.compile(r"<(/?)(private|stilltrue-memory)(?:\s[^<>]{0,200})?>", re.IGNORECASE)
# Version 0.1.0's start-up brief has no tags. It is one paragraph.
_OLD_BRIEF = re.compile(r"(?:Facts that hold now|No fact holds yet) in the user's stilltrue memory \(.*(?:\n.+)*")


def remove_excluded_text(text: str) -> str:
    """Tags may be nested, and one that is never closed hides the rest of the text."""
    kept, start, depth, outer = [], 0, 0, ""
    for tag in _TAG.finditer(text):
        is_closing, name = bool(tag[1]), tag[2].lower()
        if not (depth or is_closing):
            kept.append(text[start : tag.start()])
            depth, outer = 1, name
        elif depth and name == outer:
            depth, start = depth + (-1 if is_closing else 1), tag.end()
    return _OLD_BRIEF.sub("", "".join(kept) + ("" if depth else text[start:])).strip()


def has_private_text(text: str) -> bool:
    return any(tag[2].lower() == "private" for tag in _TAG.finditer(text))
