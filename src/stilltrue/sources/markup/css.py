"""Work out the few CSS properties that change what a page says. tinycss2 parses, and cssselect2 matches."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import cssselect2
import tinycss2

from stilltrue.errors import UnreadableInputError

# For each property, the values that have an effect on the text.
_EFFECTS = {
    "text-decoration": re.compile(r"line-through"),
    "display": re.compile(r"^none"),
    "visibility": re.compile(r"^(?:hidden|collapse)"),
    "vertical-align": re.compile(r"^(?:super|sub|(?:text-)?top|[0.]*[1-9])"),
    "top": re.compile(r"^-"),
    "list-style": re.compile(r"(?:lower|upper)-(?:alpha|latin|roman)"),
}
_LONGHANDS = {"text-decoration-line": "text-decoration", "list-style-type": "list-style"}
_ANY_PROPERTY = re.compile(rf"(?<![\w-])(?:{'|'.join([*_EFFECTS, *_LONGHANDS])})\s*:", re.IGNORECASE)
# The page is read as on a wide screen.
_WIDE_SCREEN = re.compile(r"(?:\s|only|screen|all|and|\(\s*(?:min-width\s*:|width\s*>)[^()]*\))*+", re.IGNORECASE)
# Matching these takes time in proportion to the page, for each element.
_SLOW_SELECTOR = re.compile(r":has\(|-of-type|\sof\s", re.IGNORECASE)
# A step is one selector tried on one element. This many take a few seconds.
_MAX_STEPS, _MAX_STEPS_PER_ELEMENT = 5_000_000, 100


class _Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool

    @property
    def has_effect(self) -> bool:
        return bool(_EFFECTS[self.name].search(self.value))


def computed_styles(page: Any, linked_sheets: tuple[str, ...] = ()) -> dict[Any, dict[str, str]]:
    """Map each element to those of its own properties that have an effect, after the cascade."""
    own_sheets = (style.text or "" for style in page.iter("style") if _is_for_screen(style.get("media", "")))
    declared = dict(_matching_declarations(page, [*linked_sheets, *own_sheets]))
    for element in page.xpath("//*[@style]"):
        declared.setdefault(element, []).extend(_inline_declarations(element.get("style")))
    styles = {}
    for element, declarations in declared.items():
        winners = {one.name: one for one in sorted(declarations, key=lambda one: one.is_important)}
        if style := {name: one.value for name, one in winners.items() if one.has_effect}:
            styles[element] = style
    return styles


def _matching_declarations(page: Any, sheets: list[str]) -> Iterator[tuple[Any, list[_Declaration]]]:
    """Yield the elements that a rule has an effect on, with all their declarations from weakest to strongest."""
    rules = [rule for sheet in sheets for rule in _parse_sheet(sheet)]
    effective = [rule for rule in rules if any(one.has_effect for one in rule[1])]
    if not effective:
        return
    budget = _StepBudget(_MAX_STEPS + _MAX_STEPS_PER_ELEMENT * int(page.xpath("count(//*)")))
    # Most rules can only undo an effect, so they are tried only where there is one.
    first_pass, second_pass = _Matcher(effective, budget), _Matcher(rules, budget)
    for element in _element_class(budget).from_html_root(page).iter_subtree():
        if first_pass.match(element):
            yield element.etree_element, [one for *_, found in second_pass.match(element) for one in found]


@lru_cache(maxsize=8)  # A book's chapters share their sheets.
def _parse_sheet(sheet: str) -> list[tuple[Any, list[_Declaration]]]:
    rules = []
    with suppress(RecursionError):  # A browser also gives up on brackets that are nested this deeply.
        for rule in _screen_rules(tinycss2.parse_stylesheet(sheet, True, True) if _ANY_PROPERTY.search(sheet) else []):
            if declarations := _declarations(rule.content):
                rules += [(selector, declarations) for selector in _selectors(rule.prelude)]
    return rules


def _screen_rules(rules: list[Any]) -> Iterator[Any]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content:
            keyword, condition = rule.lower_at_keyword, tinycss2.serialize(rule.prelude).strip()
            is_met = _is_for_screen(condition) if keyword == "media" else not condition.startswith("not ")
            if is_met and keyword in ("media", "layer", "supports"):
                yield from _screen_rules(tinycss2.parse_rule_list(rule.content, True, True))


def _is_for_screen(media: str) -> bool:
    return any(map(_WIDE_SCREEN.fullmatch, media.split(",")))


def _selectors(prelude: list[Any]) -> list[Any]:
    if _SLOW_SELECTOR.search(tinycss2.serialize(prelude)):
        return []
    try:
        return [selector for selector in cssselect2.compile_selector_list(prelude) if not selector.pseudo_element]
    except (cssselect2.SelectorError, NotImplementedError, SyntaxError, MemoryError):
        return []  # A browser also ignores a rule whose selector it does not know. The last two mean "too long".


@lru_cache(maxsize=1024)
def _inline_declarations(style: str) -> list[_Declaration]:
    with suppress(RecursionError):
        return _declarations(style) if _ANY_PROPERTY.search(style) else []
    return []


def _declarations(content: Any) -> list[_Declaration]:
    return [
        _Declaration(name, tinycss2.serialize(one.value).strip().lower(), one.important)
        for one in tinycss2.parse_blocks_contents(content, True, True)
        if one.type == "declaration" and (name := _LONGHANDS.get(one.lower_name, one.lower_name)) in _EFFECTS
    ]


class _StepBudget:
    """A few bytes of selectors can take hours to match, and a mail's are written by a stranger."""

    def __init__(self, steps: int) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise UnreadableInputError("Its style sheet is too complex. Print it to PDF and add that.")


class _Matcher(cssselect2.Matcher):  # type: ignore[misc]
    def __init__(self, rules: list[tuple[Any, list[_Declaration]]], budget: _StepBudget) -> None:
        super().__init__()
        self._budget = budget
        for selector, declarations in rules:
            self.add_selector(selector, declarations)

    def add_relevant_selectors(self, element: Any, selectors: list[Any], relevant_selectors: list[Any]) -> None:
        self._budget.spend(len(selectors))
        super().add_relevant_selectors(element, selectors, relevant_selectors)


def _element_class(budget: _StepBudget) -> Any:
    """Return a wrapper that counts its walks. The library's own also keeps a list of all earlier siblings for each."""

    def walk(element: Any, direction: str) -> Iterator[Any]:
        while (element := getattr(element, direction)) is not None:
            budget.spend(1)
            yield element

    class Element(cssselect2.ElementWrapper):  # type: ignore[misc]
        ancestors = property(lambda self: walk(self, "parent"))
        previous_siblings = property(lambda self: walk(self, "previous"))

    return Element
