"""Find a page's footnotes: the short links that point down the page, and the blocks that they point to."""

import re
from collections.abc import Container
from itertools import islice
from typing import Any
from urllib.parse import unquote

from stilltrue.sources.markup import inline

_NUMBER = re.compile(r"[\[(]?(?:[^\W\d]+ ?)?[\w*†‡§]{1,4}[\])]?")
_MAX_NUMBER_CHARACTERS = 12
# As EPUB, ARIA, Markdown converters, Word and LibreOffice label the link.
_LABEL = re.compile(r"noteref|(?:foot|end)note(?![a-z]*back)", re.IGNORECASE)
_COMMENT_AUTHOR = re.compile(r"""mso-comment-author:\s*["']?([^"';]+)""")
_NOTE_TAGS = ("li", "p", "div", "aside", "dd")
_NOT_IN_A_NOTE = ("h1", "h2", "h3", "h4", "table", "figure")
# A larger block is a section, which the link only refers to.
_MAX_NOTE_ELEMENTS = 200
# A longer note is written out once, however often it is referred to.
_MAX_REPEATED_CHARACTERS = 200
_SEPARATED = ("p", "div", "li", "br", "dd", "dt", "blockquote")


def find_notes(page: Any, raised: Container[Any]) -> dict[Any, Any]:
    """Map each link that is a note's number to its note, or to `None` if the note is not on the page."""
    targets: dict[Any, Any] = {}
    later: dict[str, Any] = {}
    for element in reversed(page.xpath("//*[@id or self::a]")):
        if element.tag == "a" and _is_note_number(element, raised):
            link = element.get("href", "")
            targets[element] = later.get(unquote(link[1:])) if link.startswith("#") else None
        later.update((name, element) for name in (element.get("id"), element.get("name")) if name)
    wanted = set(targets.values()) - {None}
    blocks = {target: _note_block(target, wanted) for target in wanted}
    # A note that only another note refers to stays where it is.
    in_notes = {link for block in blocks.values() if block is not None for link in block.iter("a")}
    return {link: blocks.get(target) for link, target in reversed(targets.items()) if link not in in_notes}


def move_notes(page: Any, notes: dict[Any, Any]) -> None:
    """Put each note's text in place of its number."""
    texts = {note: _marked_note(note) for note in dict.fromkeys(notes.values()) if note is not None}
    written = set()
    for link, note in notes.items():
        # If the number is struck out or hidden, its note goes with it.
        is_shown = link.text_content().strip() and page in link.iterancestors()
        if (text := texts.get(note)) and is_shown and (note not in written or len(text) <= _MAX_REPEATED_CHARACTERS):
            link.clear(keep_tail=True)
            link.text = text
            written.add(note)
    for note in texts:
        note.clear(keep_tail=True)


def first_text(element: Any) -> str:
    """Return enough of an element's text to tell whether it is a short mark, without reading all of a large one."""
    return "".join(islice(element.itertext(), 8)).strip()


def _is_note_number(link: Any, raised: Container[Any]) -> bool:
    text = first_text(link)
    if len(text) > _MAX_NUMBER_CHARACTERS or not _NUMBER.fullmatch(text):
        return False
    labels = " ".join(value for name, value in link.items() if name in ("class", "role", "rel", "epub:type"))
    if _LABEL.search(labels):
        return True
    is_raised = any(element in raised for element in (link.getparent(), *link.iter()))
    return link.get("href", "").startswith("#") and (is_raised or text.startswith("["))


def _note_block(target: Any, targets: set[Any]) -> Any:
    """The target is the note itself, or an anchor at its start."""
    block = target
    while block.tag not in _NOTE_TAGS:
        parent = block.getparent()
        if parent is None or block.getprevious() is not None or (parent.text or "").strip(" \t\n[("):
            return None
        block = parent
    inside = list(islice(block.iter(), _MAX_NOTE_ELEMENTS + 1))
    is_more = any(one.tag in _NOT_IN_A_NOTE or (one in targets and one is not target) for one in inside)
    return None if is_more or len(inside) > _MAX_NOTE_ELEMENTS else block


def _marked_note(note: Any) -> str:
    author = _COMMENT_AUTHOR.search(";".join(note.xpath(".//@style")))
    return inline.mark_comment(_note_text(note), author[1]) if author else inline.mark_note(_note_text(note))


def _note_text(note: Any) -> str:
    for link in note.xpath(".//a[starts-with(@href, '#')]"):  # The links back to the text.
        text = inline.finish(link.text_content()).strip(" ^")
        if len(text) < 3 or (len(text) <= _MAX_NUMBER_CHARACTERS and not text[0].isalpha()):
            link.clear(keep_tail=True)
    for element in note.xpath(".//style | .//script"):
        element.text = None
    for element in note.iterdescendants(*_SEPARATED):
        element.text = f" {element.text or ''}"
    return str(note.text_content()).lstrip(" \t\n^↑.")
