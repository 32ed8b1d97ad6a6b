"""Resolve the formatting of a Word paragraph or run, from its own properties and its styles."""

import re
from typing import Any, NamedTuple

from stilltrue.sources.files.zip_packages import attribute, is_on, local_name
from stilltrue.sources.markup import inline

Properties = dict[str, str]

_HEADING_STYLE = re.compile(r"heading (\d)|title")
# In half points. Converters from PDF shift whole lines by less.
_MIN_SCRIPT_SHIFT = 4
_SHIFT = re.compile(r"(-?\d{1,4}(?:\.\d+)?)(pt)?")
# A style that sets one of these switches it over, so a character style can undo a paragraph style's.
_TOGGLES = ("strike", "vanish")
_RUN_PROPERTIES = frozenset({*_TOGGLES, "dstrike", "vertAlign", "position", "rStyle", "del", "moveFrom"})
_PARAGRAPH_PROPERTIES = frozenset({"pStyle", "numId", "ilvl", "outlineLvl"})
_MAX_ANCESTORS = 50


class RunFormat(NamedTuple):
    is_struck: bool
    is_hidden: bool
    is_deleted: bool
    script: str
    font: str


class WordStyles:
    def __init__(self, part: Any) -> None:
        styles = [] if part is None else part.findall("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        defaults = (one for one in styles if attribute(one, "default") in ("1", "true", "on"))
        self._default = next(
            (attribute(one, "styleId") for one in defaults if attribute(one, "type") == "paragraph"), ""
        )
        self._resolved: dict[str, Properties] = {}

    def paragraph(self, paragraph: Any) -> Properties:
        """Return a paragraph's properties, with those of the runs in it as far as its style sets them."""
        own = _paragraph_properties(paragraph)
        style = own.get("pStyle", self._default)
        return self.style(style) | own | {"pStyle": style}

    def run(self, run: Any, paragraph: Properties) -> RunFormat:
        own = _run_properties(run)
        style = self.style(own.get("rStyle", ""))
        toggled = {name: "0" for name in _TOGGLES if is_on(style.get(name)) and is_on(paragraph.get(name))}
        found = paragraph | style | toggled | own
        return RunFormat(
            is_on(found.get("strike")) or is_on(found.get("dstrike")),
            is_on(found.get("vanish")),
            "del" in own or "moveFrom" in own,
            inline.SCRIPTS.get(found.get("vertAlign", "")) or _shifted_script(found.get("position", "")),
            found.get("font", ""),
        )

    def style(self, style_id: str) -> Properties:
        if style_id not in self._resolved:
            style = self._styles.get(style_id)
            properties = {"name": (child_value(style, "name") or "").lower()}
            for _ in range(_MAX_ANCESTORS):
                if style is not None:
                    properties = _paragraph_properties(style) | _run_properties(style) | properties
                    style = self._styles.get(child_value(style, "basedOn") or "")
            self._resolved[style_id] = properties
        return self._resolved[style_id]


def heading_level(paragraph: Properties, text: str) -> int | None:
    if named := _HEADING_STYLE.fullmatch(paragraph["name"]):
        return int(named[1] or 0)
    # Contracts also give whole clauses a level, to list them in the outline.
    level = paragraph.get("outlineLvl", "")
    return int(level) + 1 if re.fullmatch("[0-8]", level) and len(text) <= 120 else None


def child_value(element: Any, name: str) -> str | None:
    """Return the `val` of a child, which is "" if it has none, or `None` if there is no such child."""
    child = None if element is None else element.find("/".join(f"{{*}}{step}" for step in name.split("/")))
    return None if child is None else attribute(child, "val")


def _paragraph_properties(holder: Any) -> Properties:
    children = (*holder.iterfind("{*}pPr/*"), *holder.iterfind("{*}pPr/{*}numPr/*"))
    return {name: attribute(child, "val") for child in children if (name := local_name(child)) in _PARAGRAPH_PROPERTIES}


def _run_properties(holder: Any) -> Properties:
    properties = {}
    for group in holder.iterchildren("{*}rPr"):
        for child in group:
            if (name := local_name(child)) in _RUN_PROPERTIES:
                properties[name] = attribute(child, "val")
            elif name == "rFonts" and (font := attribute(child, "ascii") or attribute(child, "asciiTheme")):
                properties["font"] = font
    return properties


def _shifted_script(position: str) -> str:
    match = _SHIFT.fullmatch(position)
    shift = float(match[1]) * (2 if match[2] else 1) if match else 0
    return "" if abs(shift) < _MIN_SCRIPT_SHIFT else inline.SUPERSCRIPT if shift > 0 else inline.SUBSCRIPT
