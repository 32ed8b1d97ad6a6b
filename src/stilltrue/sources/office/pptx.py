"""Read PowerPoint presentations: each slide's title, shapes, tables and speaker notes, under its number."""

from collections.abc import Iterator
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.sources.chunking import HeadingTracker, chunk_paragraphs
from stilltrue.sources.files.zip_packages import ZipPackage, attribute, local_name, open_package
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.markup import inline
from stilltrue.sources.markup.equations import omml_text
from stilltrue.text.formatting import format_count

_PRESENTATION = "ppt/presentation.xml"
_TITLES = ("title", "ctrTitle")
_REPEATED_ON_EVERY_SLIDE = ("sldNum", "dt", "ftr", "hdr")


def read_pptx(source: SourceInput) -> Iterator[Document]:
    with open_package(source, "PPTX") as package:
        paragraphs: list[Passage] = []
        links, hidden = package.links(_PRESENTATION), 0
        for number, entry in enumerate(package.xml(_PRESENTATION).iterfind("{*}sldIdLst/{*}sldId"), 1):
            # An entry has two ids. The one in a namespace names the link.
            name = links[next((value for key, value in entry.items() if key.endswith("}id")), "")]
            slide = package.xml(name)
            if slide.get("show") in ("0", "false"):
                hidden += 1
            else:
                paragraphs += (Passage(part.text, part.heading, number) for part in _slide(package, name, slide))
        title = (paragraphs[0].heading if paragraphs else None) or package.text_of("docProps/core.xml", "{*}title")
    if hidden:
        source.note(f"Left out {format_count(hidden, 'hidden slide')}. Unhide a slide to add it.")
    title = None if title == "PowerPoint Presentation" else title
    return source.single_document("pptx", chunk_paragraphs(paragraphs), title)


def _slide(package: ZipPackage, name: str, slide: Any) -> Iterator[Passage]:
    outline, links = HeadingTracker(), package.links(name)
    shapes = sorted(_shapes(slide.iterfind("{*}cSld/{*}spTree/*")), key=lambda shape: _role(shape) not in _TITLES)
    for shape in shapes:
        if text := _shape_text(package, shape, links):
            yield outline.add_heading(1, text) if _role(shape) in _TITLES else outline.paragraph(text)
    for part in links.values():
        if "/notesSlides/" in part and part in package.parts:
            notes = _shapes(package.xml(part).iterfind("{*}cSld/{*}spTree/*"))
            if text := "\n".join(filter(None, map(_text, notes))):
                yield outline.paragraph(f"Speaker notes: {text}")


def _shapes(elements: Any) -> Iterator[Any]:
    """Yield the visible shapes in reading order, with groups opened."""
    for element in elements:
        tag = local_name(element)
        if attribute(element.find("*/{*}cNvPr"), "hidden") in ("1", "true"):
            continue
        if tag == "grpSp":
            yield from _shapes(element)
        elif tag == "AlternateContent":  # The same shapes for several versions of PowerPoint.
            yield from _shapes(element.iterfind("{*}Choice/*"))
        elif tag in ("sp", "graphicFrame") and _role(element) not in _REPEATED_ON_EVERY_SLIDE:
            yield element


def _role(shape: Any) -> str:
    return attribute(shape.find("*/{*}nvPr/{*}ph"), "type")


def _shape_text(package: ZipPackage, shape: Any, links: dict[str, str]) -> str:
    if (table := shape.find(".//{*}tbl")) is not None:
        rows = ([_text(cell).replace("\n", " ") for cell in row.iterfind("{*}tc")] for row in table.iterfind("{*}tr"))
        return "\n".join(" | ".join(cells) for cells in rows if any(cells))
    smart_art = links.get(attribute(shape.find(".//{*}relIds"), "dm"), "")
    return _text(package.xml(smart_art) if smart_art in package.parts else shape)


def _text(element: Any) -> str:
    lines = (inline.finish("".join(map(_run_text, paragraph))).strip() for paragraph in element.iter("{*}p"))
    return "\n".join(filter(None, lines))


def _run_text(run: Any) -> str:
    if local_name(run) == "br":
        return "\n"
    if local_name(run) == "m":
        return omml_text(run)
    style, text = run.find("{*}rPr"), run.findtext("{*}t") or ""
    if attribute(style, "strike") in ("sngStrike", "dblStrike"):
        return inline.replace_struck(text)
    shift = {"": "", "0": "", "-": inline.SUBSCRIPT}.get(attribute(style, "baseline")[:1], inline.SUPERSCRIPT)
    return inline.mark_script(text, shift)
