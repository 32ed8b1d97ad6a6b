"""Count the items of a Word document's lists. The file holds only the rules, and not the numbers."""

import re
from typing import Any, NamedTuple

from stilltrue.sources.files.zip_packages import attribute, is_on
from stilltrue.sources.markup.list_numbers import format_list_number, parse_integer
from stilltrue.sources.office.word_styles import Properties, WordStyles, child_value

BULLET = "-"
_FORMATS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_LEVEL_COUNT = 9
_MAX_LABEL_CHARACTERS = 100


class _Level(NamedTuple):
    start: int
    format: str
    label: str
    """Such as "%1.%2", with a level's number in place of each "%"."""
    style: str | None
    restarts_after: int
    """The count restarts after an item of one of this many outermost levels."""
    is_legal: bool
    """Whether all numbers in the label are written in digits."""


class _List(NamedTuple):
    levels: dict[int, _Level]
    counts: dict[int, int]
    """Shared by the lists that continue each other."""
    restarts: dict[int, int]
    """Where a level starts again, when this list first uses it."""


class WordNumbering:
    def __init__(self, part: Any, styles: WordStyles) -> None:
        definitions = {attribute(one, "abstractNumId"): one for one in _children(part, "abstractNum")}
        instances = {attribute(one, "numId"): one for one in _children(part, "num")}
        shared = {name: _List(_levels(one.iterfind("{*}lvl")), {}, {}) for name, one in definitions.items()}
        links = {name: child_value(one, "numStyleLink") for name, one in definitions.items()}
        self._lists: dict[str, _List] = {}
        for list_id, instance in instances.items():
            name = child_value(instance, "abstractNumId") or ""
            if link := links.get(name):  # A list style holds the definition.
                name = child_value(instances.get(styles.style(link).get("numId", "")), "abstractNumId") or name
            if name in shared:
                overrides = _levels(instance.iterfind("{*}lvlOverride/{*}lvl"))
                restarts = {
                    parse_integer(attribute(one, "ilvl"), 0): parse_integer(start, 1)
                    for one in _children(instance, "lvlOverride")
                    if (start := child_value(one, "startOverride"))
                }
                self._lists[list_id] = _List(shared[name].levels | overrides, shared[name].counts, restarts)

    def next_label(self, paragraph: Properties) -> str:
        """Count a paragraph, and return its number, a bullet, or "" if it is in no list."""
        list_id = paragraph.get("numId")
        if list_id not in self._lists:
            is_item = paragraph["name"].startswith("list") if list_id is None else list_id != "0"
            return BULLET if is_item else ""
        levels, counts, restarts = self._lists[list_id]
        by_style = next((depth for depth, level in levels.items() if level.style == paragraph["pStyle"]), 0)
        depth = parse_integer(paragraph.get("ilvl"), by_style)
        if depth not in levels:
            return BULLET
        counts[depth] = restarts.pop(depth, counts.get(depth, levels[depth].start - 1) + 1)
        for other, level in levels.items():
            if other < depth:
                counts.setdefault(other, level.start)
            elif other > depth and depth < level.restarts_after:
                counts.pop(other, None)
        return _label(levels, counts, levels[depth])


def _label(levels: dict[int, _Level], counts: dict[int, int], own: _Level) -> str:
    def number(match: re.Match[str]) -> str:
        level = levels.get(depth := int(match[1]) - 1, own)
        style = "" if own.is_legal else _FORMATS.get(level.format, "")
        return "" if level.format in ("none", "bullet") else format_list_number(counts.get(depth, level.start), style)

    return BULLET if own.format == "bullet" else re.sub("%([1-9])", number, own.label)[:_MAX_LABEL_CHARACTERS].strip()


def _levels(elements: Any) -> dict[int, _Level]:
    return {
        depth: _Level(
            parse_integer(child_value(level, "start"), 0),
            child_value(level, "numFmt") or "",
            (child_value(level, "lvlText") or "")[:_MAX_LABEL_CHARACTERS],
            child_value(level, "pStyle"),
            parse_integer(child_value(level, "lvlRestart"), _LEVEL_COUNT),
            is_on(child_value(level, "isLgl")),
        )
        for level in elements
        if 0 <= (depth := parse_integer(attribute(level, "ilvl"), 0)) < _LEVEL_COUNT
    }


def _children(element: Any, name: str) -> list[Any]:
    return [] if element is None else list(element.iterfind(f"{{*}}{name}"))
