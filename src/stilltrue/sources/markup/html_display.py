"""Rewrite a parsed page, so that its text is what a browser shows."""

import re
from typing import Any

from stilltrue.sources.markup import html_notes, inline
from stilltrue.sources.markup.equations import mathml_text
from stilltrue.sources.markup.list_numbers import format_list_number, parse_integer

NUMBERED_ITEM = "numbered-li"
"""The tag of a list item whose text starts with its number."""

_Styles = dict[Any, dict[str, str]]
_SCRIPTS = {"sup": inline.SUPERSCRIPT, "super": inline.SUPERSCRIPT, "sub": inline.SUBSCRIPT}
_HEAD_TAGS = ("title", "meta", "link", "base", "style", "script", "noscript", "template", "xml", "object")
_STRUCK_TAGS = ("s", "strike", "del")
_INLINE_TAGS = frozenset({"span", "a", "small", "font", "b", "i", "em", "strong"})
_SHORT_FIGURE = re.compile(r"[-−+]?\d[\d,]{0,4}")
_EQUATIONS = "//*[name() = 'math' or substring-after(name(), ':') = 'math']"
# Notion draws its check boxes itself. A "toggle" is a box that is never shown, and opens a menu.
_CHECK_BOXES = (
    "//input[@type='checkbox' or @type='radio'][not(contains(concat(@class, @id), 'toggle'))]"
    " | //div[contains(@class, 'checkbox checkbox-o')]"
)
_TEXT_FIELDS = ("text", "number", "date", "time", "datetime-local", "month", "email", "tel", "url")
_LIST_STYLES = {"alpha": "a", "latin": "a", "roman": "i"}
# What holds this much of a page is hidden only until a script has run.
_WHOLE_PAGE_SHARE = 0.9
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def apply_display(page: Any, linked_sheets: tuple[str, ...] = (), *, number_lists: bool = True) -> Any:
    """Empty what is struck out or hidden, and write out scripts, equations, fields, footnotes and list numbers."""
    from stilltrue.sources.markup.css import computed_styles

    _replace_control_characters(page)
    _move_text_out_of_head(page)
    styles = computed_styles(page, linked_sheets)
    scripts = _find_scripts(page, styles)
    notes = html_notes.find_notes(page, {element for element in scripts if scripts[element] == inline.SUPERSCRIPT})
    # A note may be hidden until its number is clicked.
    hidden = _find_hidden(page, styles) - set(notes.values())
    _write_equations(page, hidden)
    struck = {element for element, style in styles.items() if "text-decoration" in style} - _write_fields(page)
    struck.update(page.iter(*_STRUCK_TAGS))
    for link in notes:  # Its sheet may be missing, and "875" must not become "8751".
        if not any(element in scripts for element in (link.getparent(), *link.iter())):
            scripts[link] = inline.SUPERSCRIPT
    for element, marks in scripts.items():
        _mark_script(element, marks)
    _empty(page, struck, hidden)
    html_notes.move_notes(page, notes)
    for ordered_list in page.findall(".//ol") if number_lists else ():
        _number_items(ordered_list, styles.get(ordered_list, {}).get("list-style", ""))
    return page


def _replace_control_characters(page: Any) -> None:
    """lxml reads these from a page, but refuses a text with them when it is set."""
    if _NOT_IN_XML.search(page.text_content()):
        for element in page.iter():
            element.text, element.tail = (text and _NOT_IN_XML.sub(" ", text) for text in (element.text, element.tail))


def _move_text_out_of_head(page: Any) -> None:
    """A page may leave out its <body> tag, and lxml then takes an <article> or <main> for part of the head."""
    if strays := [one for one in page.iterfind("head/*") if one.tag not in _HEAD_TAGS]:
        if (body := page.find("body")) is None:
            page.append(body := page.makeelement("body"))
        strays[-1].tail, body.text = body.text, None
        body[:0] = strays


def _find_scripts(page: Any, styles: _Styles) -> dict[Any, str]:
    scripts = {element: _SCRIPTS[element.tag] for element in page.iter("sup", "sub")}
    for element, style in styles.items():
        if element.tag in _INLINE_TAGS and ("vertical-align" in style or "top" in style):
            # Pages also shift icons and labels, only to align them.
            previous = element.getprevious()
            before = (element.getparent().text if previous is None else previous.tail) or ""
            is_figure = not before[-1:].isspace() and _SHORT_FIGURE.fullmatch(html_notes.first_text(element))
            if marks := _SCRIPTS.get(style.get("vertical-align", ""), inline.SUPERSCRIPT if is_figure else ""):
                scripts[element] = marks
    return scripts


def _mark_script(element: Any, marks: str) -> None:
    if element.tag in _SCRIPTS:
        element.tag = "span"
    element.text = marks[0] + (element.text or "")
    if (last := next(reversed(element), None)) is None:
        element.text += marks[1]
    else:
        last.tail = (last.tail or "") + marks[1]


def _find_hidden(page: Any, styles: _Styles) -> set[Any]:
    """A tab or a folded section that the reader can open is not hidden."""
    hidden = {element for element, style in styles.items() if "display" in style or "visibility" in style}
    hidden.update(page.xpath("//body//*[@hidden] | //rt | //rp"))
    if not hidden:
        return hidden
    openable = {name for names in page.xpath("//@aria-controls") for name in names.split()}
    hidden = {one for one in hidden if one.get("id") not in openable and one.get("role") != "tabpanel"}
    return hidden - _whole_page_containers(page) - set(page.xpath("//head | //head//*"))


def _whole_page_containers(page: Any) -> set[Any]:
    sizes: dict[Any, int] = {}
    for element in reversed(list(page.iter())):
        own = len((element.text or "").strip()) + sum(sizes[one] + len((one.tail or "").strip()) for one in element)
        sizes[element] = 0 if element.tag in ("head", "script", "style") else own
    return {element for element, size in sizes.items() if size > _WHOLE_PAGE_SHARE * sizes[page]}


def _write_equations(page: Any, hidden: set[Any]) -> None:
    for equation in page.xpath(_EQUATIONS):
        # Wikipedia, KaTeX and MathJax hide the MathML in a wrapper, and show a drawing of it alongside.
        wrapper = equation.getparent()
        if wrapper is not None and equation.getprevious() is None and equation.getnext() is None:
            beside = (wrapper.getprevious(), wrapper.getnext())
            if drawings := [one for one in beside if one is not None and one.get("aria-hidden") == "true"]:
                hidden.update(drawings)
                hidden.discard(wrapper)
                wrapper.attrib.clear()
        text = mathml_text(equation)
        _replace(equation, f" {text} " if equation.get("display") == "block" else text)


def _write_fields(page: Any) -> set[Any]:
    """Write out what a form's fields hold. Return the labels of ticked boxes, which are struck out to mean "done"."""
    labels: set[Any] = set()
    for box in page.xpath(_CHECK_BOXES):
        is_ticked = box.get("checked") is not None or "checkbox-on" in box.get("class", "")
        if is_ticked:
            labels.update((box.getparent(), box.getnext(), next(box.iterancestors("li"), None)))
        _replace(box, f" {inline.TICKED if is_ticked else inline.UNTICKED} ")
    for field in page.xpath("//input[@value]"):
        if field.get("type", "text").lower() in _TEXT_FIELDS:
            _replace(field, f" {field.get('value')} ")
    for field in page.xpath("//select"):
        chosen = field.xpath(".//option[@selected][not(@disabled or @value='')]")
        _replace(field, f" {', '.join(option.text_content() for option in chosen)} ")
    return labels


def _empty(page: Any, struck: set[Any], hidden: set[Any]) -> None:
    """A struck-out cell or item stays, so that the others keep their columns and numbers."""
    for element in reversed([element for element in page.iter() if element in struck or element in hidden]):
        if element in hidden:
            _replace(element, "")
        elif element.tag in _STRUCK_TAGS:
            _replace(element, inline.replace_struck(element.text_content()))
        else:
            text = inline.replace_struck(element.text_content())
            element.clear(keep_tail=True)
            element.text = text


def _replace(element: Any, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "span", _NOT_IN_XML.sub(" ", text)


def _number_items(ordered_list: Any, list_style: str) -> None:
    items, style = ordered_list.findall("li"), ordered_list.get("type", "")
    if named := re.search(r"(lower|upper)-(alpha|latin|roman)", list_style):
        style = _LIST_STYLES[named[2]].upper() if named[1] == "upper" else _LIST_STYLES[named[2]]
    step = 1 if ordered_list.get("reversed") is None else -1
    number = parse_integer(ordered_list.get("start"), 1 if step > 0 else len(items))
    for item in items:
        number = parse_integer(item.get("value"), number)
        if any(text.strip() for text in item.itertext()):
            item.tag, item.text = NUMBERED_ITEM, f"{format_list_number(number, style)}. {item.text or ''}"
        number += step
