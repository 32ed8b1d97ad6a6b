"""Turn Word's paragraphs and tables into text, as it reads once all tracked changes are accepted."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from stilltrue.sources.files.zip_packages import attribute, is_on, local_name
from stilltrue.sources.markup import inline
from stilltrue.sources.markup.equations import omml_text
from stilltrue.sources.markup.list_numbers import parse_integer
from stilltrue.sources.office.word_numbering import BULLET, WordNumbering
from stilltrue.sources.office.word_styles import Properties, RunFormat, WordStyles, child_value, heading_level

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_DRAWINGS = ("drawing", "pict", "object")
_SYMBOL_FONTS = ("Symbol", "Wingdings", "Wingdings 2", "Wingdings 3", "Webdings")
_SPACES = re.compile(" {2,}")


class Block(NamedTuple):
    text: str
    """With the marks of `inline`."""
    heading_level: int | None = None


class WordText:
    def __init__(self, styles: WordStyles, numbering: WordNumbering) -> None:
        self.notes: dict[tuple[str, str], str] = {}
        """The marked text of each note and comment, by the tag and id of its reference."""
        self._styles, self._numbering = styles, numbering
        self._text_boxes: list[Block] = []
        # For each open field, whether its result is still to come. A field can span paragraphs.
        self._fields: list[bool] = []

    def flat_text(self, container: Any) -> str:
        """Return the text of a cell, a note or a comment on one line."""
        return " ".join(" ".join(block.text.split()) for block in self.blocks(container) if block.text.strip())

    def blocks(self, elements: Iterable[Any]) -> Iterator[Block]:
        carried: list[str] = []
        for element in _unwrap(elements, ("p", "tbl", "oMathPara")):
            if local_name(element) == "tbl":
                rows = (self._row(row) for row in _unwrap(element, ("tr",)) if row.find("{*}trPr/{*}del") is None)
                yield from (Block("".join(carried)), Block("\n".join(filter(None, rows))))
                carried.clear()
                continue
            properties, outer_boxes, self._text_boxes = self._styles.paragraph(element), self._text_boxes, []
            carried.append(self._inline(element, properties, _is_placeholder(element)))
            boxes, self._text_boxes = self._text_boxes, outer_boxes
            own = element.find("{*}pPr")
            end = self._styles.run(element if own is None else own, properties)
            # A paragraph whose end is deleted runs on into the next.
            if not (end.is_deleted or (end.is_hidden and not carried[-1].strip())):
                yield self._paragraph("".join(carried), properties)
                carried.clear()
            yield from boxes
        yield Block("".join(carried))

    def _paragraph(self, text: str, properties: Properties) -> Block:
        label, text = self._numbering.next_label(properties), _SPACES.sub(" ", text).strip()
        if not (bare := inline.without_notes(text).strip()):
            return Block(text)
        level = heading_level(properties, bare)
        return Block(f"{label} {text}" if label and (level is None or label != BULLET) else text, level)

    def _row(self, row: Any) -> str:
        shown = (cell for cell in _unwrap(row, ("tc",)) if cell.find("{*}tcPr/{*}cellDel") is None)
        cells = [self.flat_text(cell) for cell in shown]
        return " | ".join(cells) if any(cells) else ""

    def _inline(self, element: Any, paragraph: Properties, is_removed: bool) -> str:
        tag = local_name(element)
        if tag == "r":
            return self._run(element, paragraph, is_removed)
        if tag in ("oMath", "oMathPara"):
            text = "" if is_removed else omml_text(element, lambda run: self._is_shown(run, paragraph))
            return f" {text} " if tag == "oMathPara" else text
        if tag.endswith("Pr") or tag == "rt":  # `rt` is the pronunciation above a word.
            return ""
        if tag == "sdt" and not is_removed and (box := element.find("{*}sdtPr/{*}checkbox")) is not None:
            return inline.TICKED if is_on(child_value(box, "checked")) else inline.UNTICKED
        is_removed = is_removed or tag in ("del", "moveFrom") or (tag == "sdt" and _shows_placeholder(element))
        return "".join([self._inline(child, paragraph, is_removed) for child in _children(element)])

    def _is_shown(self, run: Any, paragraph: Properties) -> bool:
        style = self._styles.run(run, paragraph)
        return not (style.is_struck or style.is_hidden or run.find("{*}del") is not None)

    def _run(self, run: Any, paragraph: Properties, is_removed: bool) -> str:
        style, pieces = self._styles.run(run, paragraph), []
        for child in _run_content(run):
            tag = local_name(child)
            field_value = self._track_field(child) if tag == "fldChar" else ""
            if is_removed or (not field_value and self._fields and self._fields[-1]):
                continue
            if tag == "commentReference":  # It shows in the margin, however its anchor is formatted.
                pieces.append(self.notes.pop((tag, attribute(child, "id")), ""))
            elif not style.is_hidden:
                text = field_value or self._content(child, tag, style, paragraph)
                pieces.append(inline.replace_struck(text) if style.is_struck else text)
            if tag.endswith("noteReference") and is_on(attribute(child, "customMarkFollows") or None):
                break
        return inline.mark_script("".join(pieces), style.script)

    def _content(self, element: Any, tag: str, style: RunFormat, paragraph: Properties) -> str:
        if tag == "t":
            return _decode_symbols(element.text or "", style.font)
        if tag == "sym" and re.fullmatch("[0-9a-fA-F]{1,4}", code := attribute(element, "char")):
            return _decode_symbols(chr(int(code, 16)), attribute(element, "font"))
        if tag.endswith("noteReference"):
            return self.notes.pop((tag, attribute(element, "id")), "")
        if tag == "ruby":
            return self._inline(element, paragraph, False)
        if tag in _DRAWINGS and not is_on(attribute(element.find("*/{*}docPr"), "hidden") or None):
            for box in _unwrap(element, ("txbxContent",)):
                self._text_boxes += [Block(block.text) for block in self.blocks(box)]
        return _CHARACTERS.get(tag, "")

    def _track_field(self, mark: Any) -> str:
        """Follow the start, middle and end of a field. Return its value, if it is a check box or a list of choices."""
        kind = attribute(mark, "fldCharType")
        if kind == "begin":
            self._fields.append(True)
        elif self._fields:
            self._fields.pop()
            if kind == "separate":  # The result of a field inside another's code is not shown.
                self._fields.append(bool(self._fields) and self._fields[-1])
        return _form_field_value(mark)


def _form_field_value(mark: Any) -> str:
    if (box := mark.find("{*}ffData/{*}checkBox")) is not None:
        checked = child_value(box, "checked")
        return inline.TICKED if is_on(child_value(box, "default") if checked is None else checked) else inline.UNTICKED
    if (choices := mark.find("{*}ffData/{*}ddList")) is not None:
        chosen = parse_integer(child_value(choices, "result") or child_value(choices, "default"), 0)
        return "".join(attribute(entry, "val") for entry in choices.findall("{*}listEntry")[chosen : chosen + 1])
    return ""


def _unwrap(elements: Iterable[Any], wanted: tuple[str, ...]) -> Iterator[Any]:
    """Yield the outermost elements with these tags, from inside content controls and other wrappers."""
    for element in elements:
        if (tag := local_name(element)) in wanted:
            yield element
        elif tag not in ("del", "moveFrom"):
            yield from _unwrap(_children(element), wanted)


def _children(element: Any) -> Any:
    """Of the same content for several versions of Word, return the first that has text."""
    if local_name(element) != "AlternateContent":
        return element
    return next((version for version in element if version.find(".//{*}t") is not None), ())


def _run_content(run: Any) -> Iterator[Any]:
    for child in run:
        if local_name(child) == "AlternateContent":
            yield from _run_content(_children(child))
        else:
            yield child


def _is_placeholder(paragraph: Any) -> bool:
    control = next(paragraph.iterancestors("{*}sdt"), None)
    return control is not None and _shows_placeholder(control)


def _shows_placeholder(control: Any) -> bool:
    """Whether a content control is empty, and shows a prompt such as "Click here to enter text"."""
    return is_on(child_value(control, "sdtPr/showingPlcHdr"))


def _decode_symbols(text: str, font: str) -> str:
    """In the Symbol font "mg" shows as "μγ", and in Wingdings a letter shows as a ticked box."""
    if font not in _SYMBOL_FONTS:
        return text
    from mammoth.docx.dingbats import dingbats

    codes = (ord(character) for character in text)
    return "".join(chr(dingbats.get((font, code - 0xF000 if code >> 8 == 0xF0 else code), code)) for code in codes)
