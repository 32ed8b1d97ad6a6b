"""Find what a page draws besides text, and render it for OCR."""

from collections.abc import Iterator
from contextlib import closing
from ctypes import c_float
from typing import TYPE_CHECKING, Any, NamedTuple

from pypdfium2 import PdfMatrix, raw

from stilltrue.sources.files.pdf.lines import Box, upright_box

if TYPE_CHECKING:
    from PIL.Image import Image

# About 200 dots to the inch on a sheet of A4.
_RENDERED_SIDE = 2300
# In points. PDFium's box of a stroke is twice as thick as the stroke.
_MAX_RULE_THICKNESS = 3.5
_MAX_DEPTH = 15


class Graphics(NamedTuple):
    rules: list[Box]
    """Thin, level lines. One of them may strike text out."""
    image_area: float
    shape_count: int
    has_hidden_text: bool
    """Whether invisible text lies over an image, as a scanner's own OCR leaves it."""


def find_graphics(page: Any, turns: int) -> Graphics:
    rules, image_area, shape_count, sides = [], 0.0, 0, [c_float() for _ in range(4)]
    objects = list(_objects(page.raw))
    for item, kind, matrix in objects:
        if kind == raw.FPDF_PAGEOBJ_TEXT or not raw.FPDFPageObj_GetBounds(item, *sides):
            continue
        bounds = [side.value for side in sides]
        left, bottom, right, top = matrix.on_rect(*bounds) if matrix else bounds
        box = upright_box(left, bottom, right, top, turns)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            image_area += box.width * box.height
        elif box.height < _MAX_RULE_THICKNESS < box.width:
            rules.append(box)
        else:
            shape_count += 1
    modes = (raw.FPDFTextObj_GetTextRenderMode(item) for item, _, _ in objects)
    return Graphics(rules, image_area, shape_count, image_area > 0 and raw.FPDF_TEXTRENDERMODE_INVISIBLE in modes)


def render(page: Any, turns: int, *, with_text: bool) -> "Image":
    if not with_text:
        for item, kind, _ in _objects(page.raw):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                raw.FPDFPageObj_SetIsActive(item, False)
    scale, rotation = _RENDERED_SIDE / max(page.get_size()), (90 * turns - page.get_rotation()) % 360
    with closing(page.render(scale, rotation, grayscale=True, draw_annots=False)) as bitmap:
        picture: Image = bitmap.to_pil().copy()
    return picture


def _objects(parent: Any, matrix: Any = None, depth: int = 0) -> Iterator[tuple[Any, int, Any]]:
    """Yield each object with its kind and its matrix to the page. `get_objects` gives no matrix, and is far slower."""
    count, get = (
        (raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject)
        if depth
        else (raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject)
    )
    for index in range(count(parent)):
        item = get(parent, index)
        if (kind := raw.FPDFPageObj_GetType(item)) != raw.FPDF_PAGEOBJ_FORM:
            yield item, kind, matrix
        elif depth < _MAX_DEPTH and raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX()):
            yield from _objects(item, PdfMatrix.from_raw(own).multiply(matrix or PdfMatrix()), depth + 1)
