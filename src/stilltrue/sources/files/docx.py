"""Read Word documents: headings, paragraphs, lists, tables, text boxes, notes, comments, headers and footers."""

from collections.abc import Iterator
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.sources.chunking import HeadingTracker, chunk_paragraphs
from stilltrue.sources.files.zip_packages import ZipPackage, attribute, is_on, local_name, open_package
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.markup import inline
from stilltrue.sources.office.page_margins import PAGE_FIELD, PageMargin, margin_passages
from stilltrue.sources.office.word_numbering import WordNumbering
from stilltrue.sources.office.word_styles import WordStyles, child_value
from stilltrue.sources.office.word_text import WordText

# The body is streamed, but its text is held.
MAX_BODY_MB = 512
_BODY_TAGS = ("p", "tbl", "sdt", "customXml", "ins", "moveTo", "AlternateContent", "oMathPara", "sectPr")


def read_docx(source: SourceInput) -> Iterator[Document]:
    with open_package(source, "DOCX") as package:
        main = package.parts_by_role("").get("officeDocument", "word/document.xml")
        paragraphs = [paragraph for paragraph in _paragraphs(source, package, main) if paragraph.text.strip()]
        title = (paragraphs[0].heading if paragraphs else None) or package.text_of("docProps/core.xml", "{*}title")
    return source.single_document("docx", chunk_paragraphs(paragraphs), None if title == "Word Document" else title)


def _paragraphs(source: SourceInput, package: ZipPackage, main: str) -> Iterator[Passage]:
    names = package.parts_by_role(main)

    def part(role: str) -> Any:
        name = names.get(role, f"word/{role}.xml")
        return package.xml(name) if name in package.parts else None

    styles, numbering = WordStyles(part("styles")), part("numbering")
    # The lists in notes do not continue those of the body.
    notes, body = (WordText(styles, WordNumbering(numbering, styles)) for _ in range(2))
    _read_comments(notes, part("comments"), part("commentsExtended"))
    for kind in ("footnote", "endnote"):
        for note in _entries(part(f"{kind}s")):
            notes.notes[f"{kind}Reference", attribute(note, "id")] = inline.mark_note(notes.flat_text(note))
    body.notes, outline = notes.notes, HeadingTracker()
    margin_links: dict[tuple[str, str], None] = {}
    has_even_pages = is_on(child_value(part("settings"), "evenAndOddHeaders"))

    def elements() -> Iterator[Any]:
        for element in _stream_body(package, main):
            margin_links.update(dict.fromkeys(_margin_links(element, has_even_pages)))
            yield element

    for text, level in body.blocks(elements()):
        if level is None:
            yield outline.paragraph(inline.finish(text))
        else:
            yield from inline.heading_passages(outline, level, text)
    links = package.links(main)
    margins = dict.fromkeys((kind, links[link]) for kind, link in margin_links if links.get(link) in package.parts)
    yield from margin_passages(_read_margin(notes, kind, package.xml(name)) for kind, name in margins)
    if "aFChunk" in names:
        source.note("Left out a document that is embedded in it. To add that too, save it again in Word.")


def _margin_links(element: Any, has_even_pages: bool) -> Iterator[tuple[str, str]]:
    """Yield the kind and link id of each header and footer. Word also keeps those that were switched off."""
    for link in element.iter("{*}headerReference", "{*}footerReference"):
        is_shown = {"first": is_on(child_value(link.getparent(), "titlePg")), "even": has_even_pages}
        if is_shown.get(attribute(link, "type"), True):
            yield local_name(link).removesuffix("Reference"), attribute(link, "id")


def _read_margin(reader: WordText, kind: str, part: Any) -> PageMargin:
    codes = (code.text or attribute(code, "instr") for code in part.iter("{*}instrText", "{*}fldSimple"))
    text = "\n".join(block.text for block in reader.blocks(part))
    return PageMargin(kind, text, any(map(PAGE_FIELD.search, codes)))


def _read_comments(reader: WordText, comments: Any, states: Any) -> None:
    resolved = {attribute(state, "paraId") for state in _entries(states) if is_on(attribute(state, "done") or None)}
    reader.notes = {
        ("commentReference", attribute(comment, "id")): inline.mark_comment(
            reader.flat_text(comment),
            attribute(comment, "author"),
            is_resolved=any(attribute(paragraph, "paraId") in resolved for paragraph in comment),
        )
        for comment in _entries(comments)
    }


def _entries(part: Any) -> Any:
    return () if part is None else part


def _stream_body(package: ZipPackage, name: str) -> Iterator[Any]:
    import lxml.etree

    package.check_part_size(name, MAX_BODY_MB)
    tags = [f"{{*}}{tag}" for tag in _BODY_TAGS]
    with package.parts[name].open() as stream:
        events = lxml.etree.iterparse(stream, tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True)
        for _, element in events:
            if (parent := element.getparent()) is not None and local_name(parent) == "body":
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del parent[0]
        if local_name(events.root) != "document":
            raise ValueError("Not a Word document.")
