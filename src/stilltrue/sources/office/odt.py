"""Read OpenDocument text: headings, paragraphs, lists, tables, text boxes, notes, comments, headers and footers."""

import re
from collections.abc import Iterator
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import HeadingTracker, chunk_paragraphs
from stilltrue.sources.files.zip_packages import (
    PASSWORD_MESSAGE,
    ZipPackage,
    attribute,
    local_name,
    open_package,
    resolve_link,
)
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.markup import inline
from stilltrue.sources.markup.equations import mathml_text
from stilltrue.sources.office.odt_numbering import OdtNumbering
from stilltrue.sources.office.page_margins import PageMargin, margin_passages

_MANIFEST = "META-INF/manifest.xml"
# Deleted text is kept under `tracked-changes`. The `title` and `desc` of a picture are not shown.
_NOT_SHOWN = frozenset(
    {"tracked-changes", "placeholder", "table-of-content", "note-citation", "binary-data", "title", "desc", "forms"}
)
_SPACING = {"s": " ", "tab": "\t", "line-break": "\n"}
_Style = dict[str, str]


def read_odt(source: SourceInput) -> Iterator[Document]:
    with open_package(source, "ODT") as package:
        if _MANIFEST in package.parts and package.xml(_MANIFEST).find(".//{*}encryption-data") is not None:
            raise UnreadableInputError(PASSWORD_MESSAGE)
        content = package.xml("content.xml")
        shared_styles = [package.xml("styles.xml")] if "styles.xml" in package.parts else []
        body = _BodyReader(package, [*shared_styles, content])
        paragraphs = [part for part in body.paragraphs(content.iterfind("{*}body/{*}text/*")) if part.text.strip()]
        paragraphs += margin_passages(body.margins(shared_styles))
        title = (paragraphs[0].heading if paragraphs else None) or package.text_of("meta.xml", "{*}meta/{*}title")
    return source.single_document("odt", chunk_paragraphs(paragraphs), title)


class _BodyReader:
    def __init__(self, package: ZipPackage, parts: list[Any]) -> None:
        self._package = package
        self._outline = HeadingTracker()
        self._styles = {attribute(style, "name"): style for part in parts for style in part.iter("{*}style")}
        self._resolved: dict[str, _Style] = {}
        # A comment is stored at the start of the text that it is about, and is written after that text.
        self._range_ends = {attribute(end, "name") for end in parts[-1].iter("{*}annotation-end")}
        self._open_comments: dict[str, str] = {}
        self._unread_parts = set(package.parts)
        self._numbering = OdtNumbering(parts)
        self._text_boxes: list[str] = []

    def margins(self, parts: list[Any]) -> Iterator[PageMargin]:
        """Yield the headers and footers of the default page style, and of those that the text switches to."""
        used = {"Standard", *(attribute(style, "master-page-name") for style in self._styles.values())}
        pages = [page for part in parts for page in part.iter("{*}master-page")]
        used |= {attribute(page, "next-style-name") for page in pages if attribute(page, "name") in used}
        for margin in (margin for page in pages if attribute(page, "name") in used for margin in page):
            kind = local_name(margin).partition("-")[0]
            if kind in ("header", "footer") and attribute(margin, "display") != "false":
                text = "\n".join(passage.text for passage in self.paragraphs(margin))
                yield PageMargin(kind, text, margin.find(".//{*}page-number") is not None)

    def paragraphs(self, elements: Any) -> Iterator[Passage]:
        for element in filter(_is_shown, elements):
            tag = local_name(element)
            if tag == "table":
                yield self._outline.paragraph(
                    "\n".join(filter(None, map(self._row, element.iterfind(".//{*}table-row"))))
                )
            elif tag not in ("p", "h"):
                yield from self.paragraphs(element)
            elif text := self._text(element, {}).strip():
                yield from self._paragraph(element, text)
            yield from (self._outline.paragraph(inline.finish(box)) for box in self._text_boxes)
            self._text_boxes.clear()

    def _paragraph(self, element: Any, text: str) -> Iterator[Passage]:
        style, label = attribute(element, "style-name"), self._numbering.next_label(element)
        if local_name(element) == "h":
            yield from inline.heading_passages(self._outline, int(attribute(element, "outline-level") or 1), text)
        elif "Title" in (style, attribute(self._styles.get(style), "parent-style-name")):
            yield from inline.heading_passages(self._outline, 0, text)
        else:
            yield self._outline.paragraph(label + inline.finish(text))

    def _row(self, row: Any) -> str:
        if next(row.iterancestors("{*}table-row"), None) is not None:  # It was read with the cell around it.
            return ""
        cells = [" ".join(inline.finish(self._text(cell, {})).split()) for cell in row.iterfind("{*}table-cell")]
        return " | ".join(cells) if any(cells) else ""

    def _text(self, element: Any, inherited: _Style) -> str:
        tag = local_name(element)
        if not _is_shown(element):
            return ""
        if tag in ("annotation", "annotation-end"):
            return self._comment(element)
        if tag == "object":
            return self._equation(element)
        own = self._style(attribute(element, "style-name"))
        style = inherited | own
        is_removed = style.get("text-line-through-style", "none") != "none" or style.get("display") == "none"
        pieces = ["" if is_removed else _SPACING.get(tag) or _collapse_spaces(element.text)]
        for child in element:
            pieces += [self._text(child, style), "" if is_removed else _collapse_spaces(child.tail)]
        text = "".join(pieces)
        if tag == "text-box":  # It may be anchored in the middle of a sentence.
            self._text_boxes.append(text)
            return ""
        if tag == "note":
            return inline.mark_note(text)
        text = inline.mark_script(text, _script(own.get("text-position", "")))
        return f"\n{text}\n" if tag in ("p", "h") else text

    def _comment(self, element: Any) -> str:
        name = attribute(element, "name")
        if local_name(element) == "annotation-end":
            return self._open_comments.pop(name, "")
        text = "".join(self._text(part, {}) for part in element.iterchildren("{*}p", "{*}list"))
        is_resolved = attribute(element, "resolved") == "true"
        comment = inline.mark_comment(text, element.findtext("{*}creator"), is_resolved=is_resolved)
        if name not in self._range_ends:
            return comment
        self._open_comments[name] = comment
        return ""

    def _equation(self, embedded: Any) -> str:
        part = resolve_link("", attribute(embedded, "href") + "/content.xml")
        if part not in self._unread_parts:
            return ""
        self._unread_parts.remove(part)
        root = self._package.xml(part)
        return mathml_text(root) if local_name(root) == "math" else ""

    def _style(self, name: str) -> _Style:
        """Return a style's text properties, with those that it inherits."""
        if name not in self._resolved:
            self._resolved[name] = {}  # Ends a cycle of parents.
            if name and (style := self._styles.get(name)) is not None:
                found = style.iterfind("{*}text-properties")
                own = {key.rpartition("}")[2]: value for properties in found for key, value in properties.items()}
                parent = self._style(attribute(style, "parent-style-name"))
                self._resolved[name] = parent | own
        return self._resolved[name]


def _script(position: str) -> str:
    if re.match(r"super|[1-9]", position):
        return inline.SUPERSCRIPT
    return inline.SUBSCRIPT if re.match(r"sub|-[1-9]", position) else ""


def _is_shown(element: Any) -> bool:
    is_hidden = attribute(element, "display") == "none" or attribute(element, "showing-place-holder") == "true"
    return local_name(element) not in _NOT_SHOWN and not is_hidden


def _collapse_spaces(text: str | None) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text or "")
