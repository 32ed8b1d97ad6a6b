"""Read Word documents: headings, paragraphs, lists and tables, in order."""

import re
import zipfile
from collections.abc import Iterator
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import HeadingTracker, chunk_paragraphs
from stilltrue.sources.inputs import MB, SourceInput

MAX_UNPACKED_MB = 512
_HEADING_STYLE = re.compile(r"heading (\d)|title", re.IGNORECASE)
# Form fields wrap their paragraphs in `w:sdt`, which python-docx's own walk passes over.
_BLOCKS = "./w:p | ./w:tbl | ./w:sdt/w:sdtContent/w:p | ./w:sdt/w:sdtContent/w:tbl"
# Tracked insertions are `w:t` and tracked deletions are not. A text box is stored twice, once as a fallback.
_TEXT = (
    ".//w:r/*[self::w:t or self::w:tab or self::w:br or self::w:cr or self::w:noBreakHyphen]"
    "[not(ancestor::*[local-name() = 'Fallback'])]"
)


def read_docx(source: SourceInput) -> Iterator[Document]:
    import docx

    try:
        with zipfile.ZipFile(source.stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * MB:
                raise UnreadableInputError(f"It unpacks to over {MAX_UNPACKED_MB} MB. Split it, and add the parts.")
        word = docx.Document(source.stream)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise UnreadableInputError(
            "It is damaged, has a password, or is not a DOCX file. Save an unlocked copy as DOCX and add that."
        ) from error
    styles = {style.style_id: style.name or "" for style in word.styles}
    paragraphs = [passage for passage in _paragraphs(word.element.body, styles) if passage.text.strip()]
    title = (paragraphs[0].heading if paragraphs else None) or word.core_properties.title
    return source.single_document("docx", chunk_paragraphs(paragraphs), None if title == "Word Document" else title)


def _paragraphs(body: Any, styles: dict[str, str]) -> Iterator[Passage]:
    outline = HeadingTracker()
    for block in body.xpath(_BLOCKS):
        if block.tag.endswith("}tbl"):
            rows = ([" ".join(map(_text, cell.xpath(".//w:p"))) for cell in row.tc_lst] for row in block.tr_lst)
            yield outline.paragraph("\n".join(" | ".join(cells) for cells in rows))
            continue
        style, text = styles.get(block.style, ""), _text(block)
        if text.strip() and (heading := _HEADING_STYLE.fullmatch(style)):
            yield outline.add_heading(int(heading[1] or 0), text)
        elif text.strip() and (style.startswith("List") or block.xpath("./w:pPr/w:numPr")):
            yield outline.paragraph(f"- {text}")
        else:
            yield outline.paragraph(text)


def _text(paragraph: Any) -> str:
    return "".join(str(part) for part in paragraph.xpath(_TEXT))
