"""Write superscripts, subscripts, footnotes and comments as plain text.

How each is written depends on the text around it. So a reader only marks them, and calls `finish` on the paragraph.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from stilltrue.documents import Passage
from stilltrue.sources.chunking import HeadingTracker
from stilltrue.sources.inputs import clean_field
from stilltrue.text.sentences import sentence_spans

# A start and an end mark each. Unicode reserves these characters for a program's own use.
SUPERSCRIPT, SUBSCRIPT, _NOTE = "\ufdd0\ufdd1", "\ufdd2\ufdd3", "\ufdd4\ufdd5"
SCRIPTS = {"superscript": SUPERSCRIPT, "subscript": SUBSCRIPT}
_ANCHOR = "\ufdd6"
TICKED, UNTICKED = "☒", "☐"

_MARK = re.compile("[\ufdd0-\ufdd6]")
_NOTES = re.compile("\ufdd4([^\ufdd4\ufdd5]*+)\ufdd5")
_INNERMOST_SCRIPT = re.compile("([\ufdd0\ufdd2])([^\ufdd0-\ufdd3]*+)[\ufdd1\ufdd3]")
_MAX_SCRIPT_DEPTH = 4
# Longer text is small print, and no exponent or index.
_MAX_SCRIPT_CHARACTERS = 24
_COMPOUND = re.compile(r"\w\s*[-+−*/=×\s]\s*\w")
_LINE_OR_CELL_END = re.compile(r"\n| \| ")


def mark_script(text: str, marks: str) -> str:
    """Mark text with `SUPERSCRIPT` or `SUBSCRIPT`, or with "" for neither."""
    return f"{marks[:1]}{text}{marks[1:]}" if text else ""


def mark_note(text: str, label: str = "Note") -> str:
    """Mark a footnote or an endnote, at the place of its number."""
    text = " ".join(finish(text).split())
    return f"{_NOTE[0]}[{label}: {text}]{_NOTE[1]}" if text else ""


def mark_comment(text: str, author: str | None, *, is_resolved: bool = False) -> str:
    label, author = "Resolved comment" if is_resolved else "Comment", clean_field(author)
    return mark_note(text, f"{label} by {author}" if author else label)


def replace_struck(text: str) -> str:
    """Struck-out text still takes up room, so the words on either side of it stay apart."""
    return " " if re.search(r"\s", text) else ""


def finish(text: str) -> str:
    """Write out the marks. A note follows the sentence that it annotates, so that the sentence stays whole."""
    if not _MARK.search(text):
        return text
    text, notes = _take_notes(text)
    if not notes:
        return text
    sentence_ends = (start + len(text[start:end].rstrip()) for start, end in sentence_spans(text))
    ends = sorted({*sentence_ends, *(match.start() for match in _LINE_OR_CELL_END.finditer(text)), len(text)})
    pieces, start = list[str](), 0
    for offset, note in notes:
        end = max(start, ends[bisect_left(ends, offset)])
        pieces += [text[start:end], f" {note}" if end or pieces else note]
        start = end
    return "".join([*pieces, text[start:]])


def without_notes(text: str) -> str:
    return _take_notes(text)[0]


def heading_passages(outline: HeadingTracker, level: int, text: str) -> Iterator[Passage]:
    """A heading is repeated as a title and above its passages, so its notes become a paragraph under it."""
    text, notes = _take_notes(text)
    yield outline.add_heading(level, text)
    if notes:
        yield outline.paragraph(" ".join(note for _, note in notes))


def _take_notes(text: str) -> tuple[str, list[tuple[int, str]]]:
    """Return the text with its scripts written out, and each note with the offset of the end of the word before it."""
    parts = _NOTES.split(text.replace(_ANCHOR, ""))
    text = _ANCHOR.join(parts[::2])
    for marks in (SUPERSCRIPT, SUBSCRIPT):  # An editor splits one exponent into several runs.
        text = text.replace(marks[1] + marks[0], "")
    for _ in range(_MAX_SCRIPT_DEPTH):
        text = _INNERMOST_SCRIPT.sub(_write_script, text)
    pieces = [_MARK.sub("", piece) for piece in text.split(_ANCHOR)]
    notes, length, offset = [], 0, 0
    for piece, note in zip(pieces, parts[1::2], strict=False):
        offset = length + len(piece.rstrip()) if piece.strip() else offset
        length += len(piece)
        notes.append((offset, note))
    return "".join(pieces), notes


def _write_script(match: re.Match[str]) -> str:
    anchors, text = _ANCHOR * match[2].count(_ANCHOR), match[2].replace(_ANCHOR, "")
    script, is_raised = text.strip(), match[1] == SUPERSCRIPT[0]
    if not any(map(str.isalnum, script)):  # Such as ®, or the comma between two footnotes' numbers.
        return anchors + replace_struck(text) if anchors else text
    before = match.string[max(match.start() - 1, 0) : match.start()]
    after = " " if text[-1].isspace() or match.string[match.end() : match.end() + 1].isdigit() else ""
    if len(script) > _MAX_SCRIPT_CHARACTERS:
        return f"{' ' if before.strip() else ''}{script}{anchors}{after}"
    # People search for "1st", "2ème" and "CO2".
    is_ordinal = is_raised and before.isdigit() and script.isalpha() and len(script) > 1
    is_formula = not is_raised and (before.isalpha() or before == ")") and script.isdigit()
    is_word = not before.strip() and script[0].isalpha() and len(script) > 1
    sign = "^" if is_raised else "_"
    if not (is_ordinal or is_formula or is_word or script.startswith(sign)):
        script = f"{sign}({script})" if _COMPOUND.search(script) and script[0] not in "([" else sign + script
    return script + anchors + after
