"""Read RTF. striprtf extracts the text, after a pass that removes the struck-out, deleted and hidden text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import chunk_paragraphs
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.markup import inline
from stilltrue.sources.office.page_margins import PAGE_FIELD, PageMargin, margin_passages

MAX_MB = 256
_TOKEN = re.compile(
    r"(?:\\\*(?=\\(?:footnote|annotation|atnauthor)\b))?\\([a-zA-Z]{1,32})(-?\d{1,10})? ?"
    r"|\\'[0-9a-fA-F]{2}|\\.|[{}]|[^\\{}]+",
    re.S,
)
_CHARACTER_FORMATS = frozenset({"strike", "striked", "deleted", "mvfrom", "v"})
# striprtf leaves these out too, but slowly, and it can lose the text between two links.
_NOT_TEXT = frozenset({"pict", "objdata", "fldinst"})
_CHARACTER_WORDS = frozenset("u tab emdash endash bullet lquote rquote ldblquote rdblquote".split())
_STRUCTURE = ("\\*", "\\\n", "\\\r")
# striprtf passes control characters through, so a pair of them marks the start and the end of each of these.
_RAISED, _LOWERED = "\x01\x02", "\x03\x04"
_NOTES = {"footnote": "\x05\x06", "annotation": "\x0e\x0f", "atnauthor": "\x10\x11"}
_SCRIPT_MARKS = str.maketrans(_RAISED + _LOWERED, inline.SUPERSCRIPT + inline.SUBSCRIPT)
_FOOTNOTE = re.compile("\x05([^\x05\x06]*+)\x06")
_COMMENT = re.compile("(?:\x10([^\x10\x11]*+)\x11([^\x0e\x10]*+))?\x0e([^\x0e\x0f]*+)\x0f")
_UNUSED_MARKS = re.compile("\x10[^\x10\x11]*+\x11|[\x05\x06\x0e-\x11]")
_SCRIPTS = {"super": _RAISED, "up": _RAISED, "sub": _LOWERED, "dn": _LOWERED, "nosupersub": "", "plain": ""}
# striprtf passes over these groups, so they are repeated at the end, each after a mark and its name.
_ASIDE_OR_BRACE = re.compile(r"\{\\(shptxt|(?:head|foot)er[lrf]?) |\\.|[{}]", re.S)
_ASIDE_MARK = "\x12"
_ASIDE_START = re.compile(f"{_ASIDE_MARK}(shptxt|header|footer)")
# Word also keeps the headers of first and left pages when these switches are off.
_SWITCHES = {"f": "\\titlepg", "l": "\\facingp"}


class _Group(NamedTuple):
    hidden_by: frozenset[str] = frozenset()
    note: str = ""
    """The marks of the innermost footnote or comment that the group is in."""
    script: str = ""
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
    visible = visible[:-1] + "".join(_asides(visible)) + "}" if is_whole else visible
    try:  # RTF should be ASCII, but scripts write UTF-8 into it, and old programs their font's code page.
        visible = visible.encode("latin-1").decode()
    except UnicodeDecodeError:
        visible = re.sub("[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):02x}", visible)
    try:
        text: str = rtf_to_text(visible, errors="replace")  # type: ignore[no-untyped-call]
    except (LookupError, ValueError, TypeError, OverflowError) as error:
        raise UnreadableInputError("It is damaged. Save a new copy as RTF or DOCX and add that.") from error
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji is written as two halves.
    text = text.replace("\xad", "").replace("\r", "\n").translate(_SCRIPT_MARKS)
    text = _COMMENT.sub(lambda found: (found[2] or "") + inline.mark_comment(found[3], found[1]), text)
    text = _UNUSED_MARKS.sub("", _FOOTNOTE.sub(lambda found: inline.mark_note(found[1]), text))
    text = _write_asides(text, has_page_number=bool(PAGE_FIELD.search(data.decode("latin-1"))))
    lines = (" ".join(inline.finish(line).split()).removesuffix(" |") for line in text.split("\n"))
    return "\n".join(lines), is_whole


def _asides(rtf: str) -> Iterator[str]:
    """Yield each text box, header and footer as an ordinary group."""
    switched_off = tuple(letter for letter, switch in _SWITCHES.items() if switch not in rtf)
    name, start, depth = "", 0, 0
    for token in _ASIDE_OR_BRACE.finditer(rtf):
        if depth:
            depth += {"{": 1, "}": -1}.get(token[0][0], 0)
            if not (depth or name.endswith(switched_off)):
                yield f"{{{_ASIDE_MARK}{name[:6]}{rtf[start : token.end()]}"
        elif token[1]:
            name, start, depth = token[1], token.end(), 1


def _write_asides(text: str, *, has_page_number: bool) -> str:
    body, *rest = _ASIDE_START.split(text)
    asides = list(zip(rest[::2], rest[1::2], strict=True))
    boxes = (content for name, content in asides if name == "shptxt")
    margins = (PageMargin(name, content, has_page_number) for name, content in asides if name != "shptxt")
    return "\n".join([body, *boxes, *(passage.text for passage in margin_passages(margins))])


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
            note_end = closed.note[1:] if closed.note != groups[-1].note else ""
            token = _script_change(closed, groups[-1]) + note_end + token
        elif word == "bin":
            token, position = "", position + max(int(argument or 0), 0)
        elif word and word not in _CHARACTER_WORDS:
            before, groups[-1] = groups[-1], _apply_control_word(groups[-1], word, argument)
            token = _rewrite_control_word(groups[-1], word, argument) + _script_change(before, groups[-1])
        elif groups[-1].hidden_by and token not in _STRUCTURE:
            token = ""
        kept.append(token)
    return "".join(kept), False


def _apply_control_word(group: _Group, word: str, argument: str | None) -> _Group:
    if word in _SCRIPTS:
        group = group._replace(script="" if argument == "0" else _SCRIPTS[word])
    if word == "plain":
        return group._replace(hidden_by=group.hidden_by - _CHARACTER_FORMATS)
    if word in _CHARACTER_FORMATS or word in _NOT_TEXT:
        return group._replace(hidden_by=group.hidden_by - {word} if argument == "0" else group.hidden_by | {word})
    if word in ("intbl", "pard", "row"):
        return group._replace(is_in_table=word == "intbl")
    if word not in _NOTES:
        return group
    # A comment shows in the margin, however its anchor is formatted. A footnote goes with its mark.
    hidden_by = group.hidden_by if word == "footnote" else group.hidden_by - {"v", "strike", "striked"}
    return group._replace(hidden_by=hidden_by | {word}) if hidden_by else _Group(note=_NOTES[word], script=group.script)


def _script_change(before: _Group, after: _Group) -> str:
    return before.script[1:] + after.script[:1] if before.script != after.script else ""


def _rewrite_control_word(group: _Group, word: str, argument: str | None) -> str:
    if word == "par" and (group.is_in_table or group.note):
        return " "
    if word in _NOTES:
        return "" if group.hidden_by else group.note[0]
    if word in ("cell", "nestcell") and group.hidden_by.isdisjoint(_NOTES):
        return " | "
    # The space ends the word, which could otherwise run into the text after something that was removed.
    return f"\\{word}{argument or ''} "
