"""Read EPUB books: the chapters in the spine's order, under their headings."""

import re
from collections.abc import Iterator
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import chunk_paragraphs
from stilltrue.sources.files import html
from stilltrue.sources.files.zip_packages import ZipPackage, attribute, open_package, resolve_link
from stilltrue.sources.inputs import SourceInput, clean_field

_ENCRYPTION = "META-INF/encryption.xml"
# An HTML parser takes XHTML's <title/> or <script/> for a start tag, and the rest of the chapter for its content.
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-zA-Z][\w:]*+)([^<>]*)/>")
_STRIKEOUT = re.compile(r"text-decoration(?:-line)?\s*:[^;}]*line-through", re.IGNORECASE)
_RAISED = re.compile(r"vertical-align\s*:\s*(?:super|(?:text-)?top|[0.]*[1-9])|(?<![\w-])top\s*:\s*-", re.IGNORECASE)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_FOOTNOTE_MARKS = "//a[@*[. = 'noteref' or . = 'doc-noteref']][not(.//sup or ancestor::sup)]"
_SUPERSCRIPTS = ".//sup | ancestor::sup"
_NOT_TEXT = "//strike | //rt | //*[@role='doc-pagebreak']"


def read_epub(source: SourceInput) -> Iterator[Document]:
    with open_package(source, "EPUB") as package:
        root = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
        book = package.xml(root)
        items = {item.get("id"): item for item in book.iterfind("{*}manifest/{*}item")}
        spine = [items[entry.get("idref")] for entry in book.iterfind("{*}spine/{*}itemref")]
        chapters = [
            resolve_link(root, item.get("href", ""))
            for item in spine
            if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "").split()
        ]
        if not _encrypted_parts(package).isdisjoint(chapters):
            raise UnreadableInputError("It is copy-protected (DRM). Add a copy without DRM.")
        labels = _contents_labels(package, root, list(items.values()))
        paragraphs = list(_paragraphs(source, package, chapters, labels))
    return source.single_document("epub", chunk_paragraphs(paragraphs), book.findtext("{*}metadata//{*}title"))


def _encrypted_parts(package: ZipPackage) -> set[str]:
    """A book without DRM may still have encrypted fonts."""
    references = package.xml(_ENCRYPTION).iter("{*}CipherReference") if _ENCRYPTION in package.parts else ()
    return {resolve_link("", reference.get("URI", "")) for reference in references}


def _contents_labels(package: ZipPackage, root: str, items: list[Any]) -> dict[str, str]:
    """Map each chapter to its first entry in the table of contents, of EPUB 3 or EPUB 2."""
    labels: dict[str, str] = {}
    for item in items:
        name, entries = resolve_link(root, item.get("href", "")), []
        if name in package.parts and "nav" in item.get("properties", "").split():
            entries = [(link.get("href"), link.text_content()) for link in _page(package, name).xpath("(//nav)[1]//a")]
        elif name in package.parts and item.get("media-type") == "application/x-dtbncx+xml":
            entries = [
                (attribute(point.find("{*}content"), "src"), point.findtext("{*}navLabel/{*}text"))
                for point in package.xml(name).iter("{*}navPoint")
            ]
        for link, label in entries:
            labels.setdefault(resolve_link(name, link or ""), label or "")
    return labels


def _paragraphs(
    source: SourceInput, package: ZipPackage, chapters: list[str], labels: dict[str, str]
) -> Iterator[Passage]:
    heading = None
    for name in dict.fromkeys(chapters):
        if name not in package.parts:
            source.problem(f"Its chapter {name[:100]} is missing. The others were read. Download it again.")
            continue
        page = _page(package, name)
        css = _stylesheets(package, name, page)
        for element in (*page.xpath(_NOT_TEXT), *_styled_elements(page, css, _STRIKEOUT)):
            element.set("hidden", "")
        for element in _styled_elements(page, css, _RAISED):
            if (
                element.tag in ("span", "a")
                and element.text_content()[:1].isdigit()
                and not element.xpath(_SUPERSCRIPTS)
            ):
                element.tag = "sup"
        for mark in page.xpath(_FOOTNOTE_MARKS):  # Or "875" with a footnote would become "8751".
            mark.tag = "sup"
        # A file with neither a heading nor a label continues the chapter before it.
        heading = clean_field(labels.get(name, "")[:120]) or heading
        for paragraph in html.visible_paragraphs(page):
            heading = paragraph.heading or heading
            yield Passage(paragraph.text, heading)


def _page(package: ZipPackage, name: str) -> Any:
    data = package.read(name)
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    return html.parse_html(_SELF_CLOSED.sub(r"<\1\2></\1>", text).strip() or "<p></p>")


def _stylesheets(package: ZipPackage, name: str, page: Any) -> str:
    linked = (resolve_link(name, link) for link in page.xpath("//link[contains(@rel, 'stylesheet')]/@href"))
    sheets = [package.read(part).decode(errors="replace") for part in linked if part in package.parts]
    return _CSS_COMMENT.sub("", "\n".join([*sheets, *page.xpath("//style/text()")]))


def _styled_elements(page: Any, css: str, declaration: re.Pattern[str]) -> Iterator[Any]:
    """Yield the elements that get a declaration from their own style or from a rule."""
    from cssselect import SelectorError

    yield from (element for element in page.xpath("//*[@style]") if declaration.search(element.get("style")))
    for rule in css.split("}"):
        before, _, declarations = rule.rpartition("{")
        if declaration.search(declarations):
            try:
                yield from page.cssselect(re.split("[{;]", before)[-1])
            except SelectorError:  # Such as ::before, which selects none of the text.
                continue
