"""Count the items of an OpenDocument text's lists. The file holds only the rules, and not the numbers."""

from typing import Any

from stilltrue.sources.files.zip_packages import attribute, local_name
from stilltrue.sources.markup.list_numbers import format_list_number, parse_integer

_MAX_LABEL_CHARACTERS = 100


class OdtNumbering:
    def __init__(self, parts: list[Any]) -> None:
        self._levels = {
            (attribute(style, "name"), parse_integer(attribute(level, "level"), 0)): level
            for part in parts
            for style in part.iter("{*}list-style")
            for level in style.iterfind("{*}list-level-style-number")
        }
        self._list: Any = None
        self._counts: list[int] = []
        self._counts_by_name: dict[str, list[int]] = {}
        """By the id of each outermost list, and by its style, so that a later list can continue it."""

    def next_label(self, paragraph: Any) -> str:
        """Count a paragraph. Return its number or a bullet, and a space, or "" if it starts no item."""
        item, lists = paragraph.getparent(), list(paragraph.iterancestors("{*}list"))
        if local_name(item) != "list-item" or paragraph.getprevious() is not None or not lists:
            return ""
        style = attribute(lists[-1], "style-name")
        levels = [self._levels.get((style, depth + 1)) for depth in range(len(lists))]
        counts = self._counts_of(lists[-1], style)
        starts = [parse_integer(attribute(level, "start-value"), 1) for level in levels]
        number = counts[len(lists) - 1] + 1 if len(counts) >= len(lists) else starts[-1]
        counts[:] = [
            *(counts + starts[len(counts) :])[: len(lists) - 1],
            parse_integer(attribute(item, "start-value"), number),
        ]
        if not attribute(own := levels[-1], "num-format"):
            return "- "
        numbers = [
            format_list_number(count, attribute(level, "num-format"))
            for count, level in zip(counts, levels, strict=True)
        ]
        shown = ".".join(numbers[-parse_integer(attribute(own, "display-levels"), 1) :])
        return (
            f"{attribute(own, 'num-prefix')}{shown}{attribute(own, 'num-suffix')}"[:_MAX_LABEL_CHARACTERS].strip() + " "
        )

    def _counts_of(self, outermost: Any, style: str) -> list[int]:
        if outermost is not self._list:
            continued = style if attribute(outermost, "continue-numbering") == "true" else None
            earlier = attribute(outermost, "continue-list") or continued
            self._list, self._counts = outermost, self._counts_by_name.get(earlier, []) if earlier else []
            self._counts_by_name |= dict.fromkeys((style, attribute(outermost, "id")), self._counts)
        return self._counts
