"""Read RTF. striprtf extracts the text, after a pass that removes the struck-out, deleted and hidden text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import chunk_paragraphs
from stilltrue.sources.inputs import SourceInput

MAX_MB = 256
_TOKEN = re.compile(
    r"(?:\\\*(?=\\footnote))?\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[^\\{}]+", re.S
)
_CHARACTER_FORMATS = frozenset({"strike", "striked", "deleted", "mvfrom", "v"})
# striprtf leaves these out too, but slowly, and it can lose the text between two links.
_NOT_TEXT = frozenset({"pict", "objdata", "fldinst"})
_CHARACTER_WORDS = frozenset("u tab emdash endash bullet lquote rquote ldblquote rdblquote".split())
_RAISED = "\x01"  # Marks where a superscript starts, so that 10² does not become 102.
_STRUCTURE = ("\\*", "\\\n", "\\\r")
_REPLACEMENTS = {"cell": " | ", "nestcell": " | ", "footnote": " ["}


class _Group(NamedTuple):
    hidden_by: frozenset[str] = frozenset()
    is_in_footnote: bool = False
    is_in_table: bool = False


def is_rtf(start: bytes) -> bool:
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf")


def read_rtf(source: SourceInput) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    text, is_whole = rtf_text(source.stream.read())
    if not is_whole:
        source.problem("It is cut short. All that is there was read. Download it again, or save a new copy.")
    return source.single_document("rtf", chunk_paragraphs(map(Passage, text.split("\n"))))


def rtf_text(data: bytes) -> tuple[str, bool]:
    """Return the text with a paragraph on each line, and whether the file was complete."""
    from striprtf.striprtf import rtf_to_text

    visible, is_whole = _remove_hidden_text(data[data.find(b"{") :].decode("latin-1"))
    try:  # RTF should be ASCII, but scripts write UTF-8 into it, and old programs their font's code page.
        visible = visible.encode("latin-1").decode()
    except UnicodeDecodeError:
        visible = re.sub("[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):02x}", visible)
    try:
        text: str = rtf_to_text(visible, errors="replace")  # type: ignore[no-untyped-call]
    except (LookupError, ValueError, TypeError, OverflowError) as error:
        raise UnreadableInputError("It is damaged. Save a new copy as RTF or DOCX and add that.") from error
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji is written as two halves.
    text = re.sub(rf"{_RAISED}(?=\d)", "^", text).replace(_RAISED, "")
    text = text.replace("\xad", "").replace("\r", "\n")
    lines = (" ".join(line.split()).removesuffix(" |") for line in text.split("\n"))
    return "\n".join(lines).replace("[ ", "[").replace(" ]", "]"), is_whole


def _remove_hidden_text(rtf: str) -> tuple[str, bool]:
    kept: list[str] = []
    groups, position = [_Group()], 0
    while match := _TOKEN.match(rtf, position):
        token, word, argument, position = match[0], match[1], match[2], match.end()
        if token == "{":
            groups.append(groups[-1])
        elif token == "}":
            closed = groups.pop()
            if len(groups) <= 1:
                return "".join([*kept, token]), True
            token = "]}" if closed.is_in_footnote and not groups[-1].is_in_footnote else token
        elif word == "bin":
            token, position = "", position + max(int(argument or 0), 0)
        elif word and word not in _CHARACTER_WORDS:
            groups[-1] = _apply_control_word(groups[-1], word, argument)
            token = _rewrite_control_word(groups[-1], word, argument)
        elif groups[-1].hidden_by and token not in _STRUCTURE:
            token = ""
        kept.append(token)
    return "".join(kept), False


def _apply_control_word(group: _Group, word: str, argument: str | None) -> _Group:
    if word == "plain":
        return group._replace(hidden_by=group.hidden_by - _CHARACTER_FORMATS)
    if word in _CHARACTER_FORMATS or word in _NOT_TEXT:
        return group._replace(hidden_by=group.hidden_by - {word} if argument == "0" else group.hidden_by | {word})
    if word == "footnote" and group.hidden_by:  # A footnote resets its own format, but goes with its mark.
        return group._replace(hidden_by=group.hidden_by | {word})
    if word in ("intbl", "pard", "row"):
        return group._replace(is_in_table=word == "intbl")
    return group._replace(is_in_footnote=True) if word == "footnote" else group


def _rewrite_control_word(group: _Group, word: str, argument: str | None) -> str:
    if word == "par" and (group.is_in_table or group.is_in_footnote):
        return " "
    if (word == "super" or (word == "up" and int(argument or 1) > 0)) and not group.hidden_by:
        return _RAISED
    if word in _REPLACEMENTS and "footnote" not in group.hidden_by:
        return _REPLACEMENTS[word]
    # The space ends the word, which could otherwise run into the text after something that was removed.
    return f"\\{word}{argument or ''} "
