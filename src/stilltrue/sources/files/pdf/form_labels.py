"""Put the values of a form beside the labels that a reader takes them to belong to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import regex

from stilltrue.sources.files.pdf.lines import Box, Line, Span

# In heights of the label's line: how far it may be from its tick box, and from a field above or below it.
_BESIDE_TICK, _ABOVE_FIELD = 2.5, 1.2
# A longer line above a field is a sentence about the form.
_MAX_LABEL = 100
_PRINTED_LABEL = regex.compile(r"[\p{Lu}\p{Lo}][^:]{1,30}:[_. ]*")
_MAX_PRINTED_VALUE = 40


class FormField(NamedTuple):
    box: Box
    name: str | None
    """The label to use if the page shows none. `None` for text that was typed on the page."""
    value: str
    """For a radio button, the option that it stands for."""
    is_ticked: bool | None = None


def add_fields(lines: list[Line], fields: list[FormField]) -> list[Line]:
    """Write "Label: value" for a field, and "[x] Label" or "[ ] Label" for a check box or a radio button."""
    lines, labels = lines.copy(), [span for line in lines for span in line.spans]
    used: set[int] = set()
    # Each tick takes its label first, so that the label of "Yes" is not taken for that of the field after it.
    for field in sorted(fields, key=lambda field: (field.is_ticked is None, field.box.left)):
        level = [span for span in labels if span.box.is_level_with(field.box)]
        if label := _add_tick(field, level, used) or _add_value(field, level, labels, used):
            used.add(id(label))
        elif field.is_ticked is not False:
            named = f"{field.name}: {field.value}" if field.name and field.value else field.value or f"[x] {field.name}"
            place = next((index for index, line in enumerate(lines) if line.box.top > field.box.middle), len(lines))
            lines.insert(place, Line([Span(named, field.box)], has_field=True))
    return [
        Line(line.spans, has_field=True) if any(id(span) in used for span in line.spans) else line for line in lines
    ]


def join_printed_values(lines: list[Line]) -> list[Line]:
    """Move a value to the "Label:" on its left. A form that was printed draws all its labels before its values."""
    labels: dict[int, list[Line]] = defaultdict(list)
    values: dict[Line, Line] = {}
    for line in lines:
        row, text = round(line.box.middle / 10), line.text
        if _PRINTED_LABEL.fullmatch(text):
            labels[row].append(line)
        elif labels and len(text) <= _MAX_PRINTED_VALUE:
            near = (label for place in (row - 1, row, row + 1) for label in labels.get(place, ())[-10:])
            level = [label for label in near if label.box.is_level_with(line.box) and label.box.right <= line.box.left]
            if level:
                values.setdefault(max(level, key=lambda label: label.box.right), line)
    if len(values) < 2:  # One pair may be two columns' lines that are level by chance.
        return lines
    moved = set(values.values())
    return [
        Line(line.spans + values[line].spans, has_field=True) if line in values else line
        for line in lines
        if line not in moved
    ]


def _add_tick(field: FormField, level: list[Span], used: set[int]) -> Span | None:
    if field.is_ticked is None:
        return None
    free = [span for span in level if id(span) not in used]

    def distance(span: Span) -> float:  # A label follows its box more often than not.
        return span.box.horizontal_gap(field.box) - (span.box.height / 2 if span.box.left > field.box.left else 0)

    label = _nearest((span for span in free if distance(span) < _BESIDE_TICK * span.box.height), distance)
    if not (label or field.value):
        label = _label_on_left(field, free)
    if label:
        label.text = f"[{'x' if field.is_ticked else ' '}] {label.text}"
    return label


def _add_value(field: FormField, level: list[Span], labels: list[Span], used: set[int]) -> Span | None:
    if not field.value or field.is_ticked is False:
        return None
    label = _label_on_left(field, level)
    if field.name is None:
        # Text typed beside a sentence is a remark, and no part of it.
        label = label if label and (label.text.endswith(":") or len(label.text.split()) <= 3) else None
    elif not label:
        label = _label_above_or_below(field, [span for span in labels if id(span) not in used])
    if label:
        needs_colon = id(label) not in used and (label.text[-1].isalnum() or label.text[-1] == ")")
        label.text += f"{':' * needs_colon} {' '.join(field.value.split())}"
    return label


def _label_on_left(field: FormField, level: list[Span]) -> Span | None:
    before = (span for span in level if span.box.right < field.box.left + span.box.height)
    # Beside a tall field, the line at its top.
    return _nearest(before, lambda span: field.box.left - span.box.right + 10 * abs(span.box.top - field.box.top))


def _label_above_or_below(field: FormField, labels: list[Span]) -> Span | None:
    def distance(span: Span) -> float:  # A label is above more often than not.
        return span.box.vertical_gap(field.box) + (span.box.height / 3 if span.box.top > field.box.top else 0)

    over = (span for span in labels if span.box.horizontal_gap(field.box) < 0 and len(span.text) <= _MAX_LABEL)
    return _nearest((span for span in over if distance(span) < _ABOVE_FIELD * span.box.height), distance)


def _nearest(spans: Iterable[Span], distance: Callable[[Span], float]) -> Span | None:
    return min(spans, key=distance, default=None)
