"""Remove a model's `<think>` reasoning from its reply."""

import re

OPEN_TAG, CLOSE_TAG = "<think>", "</think>"
_TAG = re.compile(f"{OPEN_TAG}|{CLOSE_TAG}")


class ThinkingFilter:
    """Filters a streamed reply. The joined output is the same however the input is split."""

    def __init__(self) -> None:
        self._pending = ""
        self._is_thinking = False
        self._has_begun = False

    def feed(self, delta: str) -> str:
        text, visible, start = self._pending + delta, "", 0
        for tag in _TAG.finditer(text):
            visible += self._visible(text[start : tag.start()])
            self._is_thinking, start = tag[0] == OPEN_TAG, tag.end()
        end = text.rfind("<", start)
        if end < 0 or not (OPEN_TAG.startswith(text[end:]) or CLOSE_TAG.startswith(text[end:])):
            end = len(text)
        self._pending = text[end:]
        return visible + self._visible(text[start:end])

    def finish(self) -> str:
        """Return the text that was held back because it looked like the start of a tag."""
        return self._visible(self._pending)

    def _visible(self, text: str) -> str:
        if self._is_thinking:
            return ""
        text = text if self._has_begun else text.lstrip()
        self._has_begun |= bool(text)
        return text


def strip_thinking(text: str) -> str:
    # Some chat templates put the opening tag in the prompt, so that the reply has only the closing one.
    if (first := _TAG.search(text)) and first[0] == CLOSE_TAG:
        text = text[first.end() :]
    thinking = ThinkingFilter()
    return thinking.feed(text) + thinking.finish()
