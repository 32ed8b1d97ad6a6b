"""Read what was added to a page: the values of form fields, notes, and marks that strike text out."""

import re
from collections.abc import Callable
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from dataclasses import dataclass, field
from typing import Any

from pypdfium2 import raw

from stilltrue.sources.files.pdf.form_labels import FormField
from stilltrue.sources.files.pdf.lines import Box, upright_box
from stilltrue.sources.files.pdf.page_text import PageText

# For a page. The densest tax forms have about 500.
MAX_ANNOTATIONS = 2000
_MAX_QUOTE = 200
_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
# A pop-up repeats the note that it belongs to.
_NOT_NOTES = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


@dataclass
class Annotations:
    fields: list[FormField] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    strikes: list[Box] = field(default_factory=list)
    is_cut: bool = False


def read_annotations(page: Any, form: Any, text: PageText) -> Annotations:
    count = raw.FPDFPage_GetAnnotCount(page)
    found = Annotations(is_cut=count > MAX_ANNOTATIONS)
    for index in range(min(count, MAX_ANNOTATIONS)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind in _NOT_NOTES or raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
                continue
            if kind == raw.FPDF_ANNOT_WIDGET:
                found.fields += _read_field(annotation, form, _box(annotation, text.turns))
            else:
                _add_markup(found, annotation, kind, text)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    return found


def _read_field(widget: Any, form: Any, box: Box) -> list[FormField]:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    # Designers' tools name a field like "form1[0].page1[0].owner[0]".
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget) or re.sub(
        r"^.*\.|\[\d+\]", "", _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
    )
    if kind in _TICKED:
        # The state that is drawn, since some programs fill in a form without setting the value.
        state = _entry(widget, "AS")
        is_ticked = state != "Off" if state else bool(raw.FPDFAnnot_IsChecked(form, widget))
        is_radio = kind == raw.FPDF_FORMFIELD_RADIOBUTTON
        option = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget) if is_radio else ""
        return [FormField(box, name, option, is_ticked)]
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind in _CHOSEN:  # The value is a code, such as "DE", where the reader sees "Germany".
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = (option for option in options if raw.FPDFAnnot_IsOptionSelected(form, widget, option))
        value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, option) for option in chosen) or value
    elif (
        kind != raw.FPDF_FORMFIELD_TEXTFIELD
        or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    ):
        return []
    return [FormField(box, name, value)] if value.strip() else []


def _add_markup(found: Annotations, annotation: Any, kind: int, text: PageText) -> None:
    marked = _marked_boxes(annotation, text.turns)
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        found.strikes += marked or [_box(annotation, text.turns)]
    if not (note := _entry(annotation, "Contents") or _rich_text(annotation)):
        return
    if kind == raw.FPDF_ANNOT_FREETEXT:  # It is written on the page, and often fills in a form that has no fields.
        found.fields.append(FormField(_box(annotation, text.turns), None, note))
        return
    quote = " ".join(" ".join(map(text.text_in, marked[:20])).split())
    if quote and "".join(note.split()) in quote.replace(" ", ""):  # Some viewers copy the marked text into the note.
        return
    author = _entry(annotation, "T")
    about = f" on “{quote[:_MAX_QUOTE]}”" if quote and kind != raw.FPDF_ANNOT_STRIKEOUT else ""
    found.notes.append(f"Note{f' by {author}' if author else ''}{about}: {note}")


def _rich_text(annotation: Any) -> str:
    if not (markup := _entry(annotation, "RC")):
        return ""
    from lxml import etree

    root = etree.fromstring(markup.encode(), etree.HTMLParser(encoding="utf-8"))
    return " ".join(" ".join(root.itertext()).split()) if root is not None else ""


def _box(annotation: Any, turns: int) -> Box:
    raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
    return _box_around([rect.left, rect.right], [rect.bottom, rect.top], turns)


def _marked_boxes(annotation: Any, turns: int) -> list[Box]:
    """Return a box for each line of the text that is highlighted, underlined or struck out."""
    quad = raw.FS_QUADPOINTSF()
    return [
        _box_around([quad.x1, quad.x2, quad.x3, quad.x4], [quad.y1, quad.y2, quad.y3, quad.y4], turns)
        for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation))
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
    ]


def _box_around(xs: list[float], ys: list[float], turns: int) -> Box:
    return upright_box(min(xs), min(ys), max(xs), max(ys), turns)


def _entry(annotation: Any, key: str) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key.encode())


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call a PDFium function twice: for the size of a string, then for the string."""
    buffer = create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, cast(buffer, POINTER(c_ushort)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace").strip()
