"""Text with its place on a page. The page is turned so that its text is upright, and `top` grows downwards."""

from dataclasses import dataclass
from typing import NamedTuple


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def horizontal_gap(self, other: "Box") -> float:
        """Negative if the boxes overlap."""
        return max(other.left - self.right, self.left - other.right)

    def vertical_gap(self, other: "Box") -> float:
        return max(other.top - self.bottom, self.top - other.bottom)

    def is_level_with(self, other: "Box") -> bool:
        return self.vertical_gap(other) < -0.4 * min(self.height, other.height)

    def union(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )


def upright_box(left: float, bottom: float, right: float, top: float, turns: int) -> Box:
    """Convert PDF coordinates, for a page whose text is drawn after `turns` anticlockwise quarter turns."""
    for _ in range(turns):
        left, bottom, right, top = bottom, -right, top, -left
    return Box(left, -top, right, -bottom)


@dataclass(slots=True)
class Span:
    """Words with no wide gap between them, such as a cell of a table or a column's line."""

    text: str
    box: Box
    is_unmapped: bool = False
    """Whether its font does not say which characters it draws, so that `text` is PDFium's guess."""


class Line:
    __slots__ = ("box", "has_field", "spans")

    def __init__(self, spans: list[Span], *, has_field: bool = False) -> None:
        self.spans, self.has_field, self.box = spans, has_field, spans[0].box
        for span in spans[1:]:
            self.box = self.box.union(span.box)

    @property
    def text(self) -> str:
        return " ".join([span.text for span in self.spans])
