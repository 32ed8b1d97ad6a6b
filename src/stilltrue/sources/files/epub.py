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
from stilltrue.sources.markup.html_display import apply_display

_ENCRYPTION = "META-INF/encryption.xml"
# An HTML parser takes XHTML's <title/> or <script/> for a start tag, and the rest of the chapter for its content.
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-zA-Z][\w:]*+)([^<>]*)/>")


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
        for page_number in page.xpath("//*[@role='doc-pagebreak']"):
            page_number.set("hidden", "")
        apply_display(page, _linked_sheets(package, name, page))
        # A file with neither a heading nor a label continues the chapter before it.
        heading = clean_field(labels.get(name, "")[:120]) or heading
        for paragraph in html.visible_paragraphs(page):
            heading = paragraph.heading or heading
            yield Passage(paragraph.text, heading)


def _page(package: ZipPackage, name: str) -> Any:
    data = package.read(name)
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    return html.parse_html(_SELF_CLOSED.sub(r"<\1\2></\1>", text).strip() or "<p></p>")


def _linked_sheets(package: ZipPackage, name: str, page: Any) -> tuple[str, ...]:
    linked = (resolve_link(name, link) for link in page.xpath("//link[contains(@rel, 'stylesheet')]/@href"))
    return tuple(package.read(part).decode("utf-8-sig", "replace") for part in linked if part in package.parts)
