"""Rebuild ChatGPT's canvases. An export has only the calls that made each one, and edited it by regular expressions."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from stilltrue.sources.chats.conversations import as_dict, as_list, as_str
from stilltrue.sources.inputs import MB

MAX_CANVAS_MB = 4
_PATTERN_SECONDS = 1


@dataclass
class Canvas:
    name: str
    text: str
    revision: int = 0
    """When it was last edited, in seconds."""


class CanvasHistory:
    """The canvases of one conversation."""

    def __init__(self) -> None:
        self.by_position: dict[int, Canvas] = {}
        """By the position of the message that made each."""
        self._by_id: dict[str, Canvas] = {}
        self._open: Canvas | None = None
        self._has_timed_out = False

    def apply(
        self, position: int, call: Mapping[str, Any], arguments: Mapping[str, Any], reply: Mapping[str, Any], said: str
    ) -> None:
        """Apply a call of the canvas tool, unless the tool's `reply`, whose text is `said`, tells that it failed."""
        result = as_dict(as_dict(reply.get("metadata")).get("canvas"))
        is_by_tool = as_dict(reply.get("author")).get("role") == "tool"
        if result.get("is_failure") or (is_by_tool and said.lower().startswith(("fail", "error"))):
            return
        canvas_id = as_str(result.get("textdoc_id") or arguments.get("textdoc_id"))
        canvas = self._by_id.get(canvas_id) or (None if canvas_id and self._by_id else self._open)
        if "content" in arguments or canvas is None:
            name = as_str(arguments.get("name") or result.get("title")) or "Canvas"
            canvas = self.by_position[position] = Canvas(name, as_str(arguments.get("content")))
        for update in as_list(arguments.get("updates")):
            canvas.text = self._edited(canvas.text, as_dict(update))[: MAX_CANVAS_MB * MB]
        time = call.get("create_time")
        canvas.revision = max(canvas.revision + 1, int(time) if isinstance(time, int | float) and time < 1e10 else 0)
        self._open = canvas
        if canvas_id:
            self._by_id[canvas_id] = canvas

    def _edited(self, text: str, update: Mapping[str, Any]) -> str:
        """The user's own edits are not exported, so a pattern may match nothing. Its new text then goes at the end."""
        import regex

        pattern, replacement = as_str(update.get("pattern")), as_str(update.get("replacement"))
        count = MAX_CANVAS_MB * MB // (len(replacement) + 1) if update.get("multiple") else 1
        matches = []
        try:
            if not self._has_timed_out:
                matches = list(islice(regex.finditer(pattern, text, regex.DOTALL, timeout=_PATTERN_SECONDS), count))
        except TimeoutError:
            self._has_timed_out = True
        except (regex.error, RecursionError):
            matches = []
        if not matches:
            return f"{text}\n\n{replacement}"
        parts, end = list[str](), 0
        for match in matches:
            if match[0] or not parts or match.start() > end:  # After the whole text, ".*" matches its end once more.
                parts += [text[end : match.start()], _expand(match, replacement)]
                end = match.end()
        return "".join([*parts, text[end:]])


def _expand(match: Any, replacement: str) -> str:
    """Fill in the groups. A replacement with other backslashes, as in LaTeX or a Windows path, is meant literally."""
    import regex

    if replacement.count("\\") * len(match.string) > 16 * MAX_CANVAS_MB * MB:  # Each group may repeat the whole text.
        return replacement
    try:
        expanded: str = match.expand(replacement)
    except (regex.error, IndexError):
        return replacement
    return replacement if regex.search(r"[\a\b\f\v\r]", expanded) else expanded
