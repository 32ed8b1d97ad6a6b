"""Web pages: the article, without the menus and banners around it."""

import warnings
from collections.abc import Iterator
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableError
from stilltrue.sources.chunking import Outline, chunk_paragraphs
from stilltrue.sources.inputs import Input

MAX_MB = 20
# On a short page trafilatura takes all the text that there is, so what is marked as furniture goes first.
_FURNITURE = (
    "//nav | //footer | //aside | //script | //style | //noscript | //body/header[not(.//h1)]"
    "| //*[@role='navigation' or @role='banner' or @role='contentinfo' or @hidden] | //a[.='¶' or .='#']"
)


def read_html(given: Input) -> Iterator[Document]:
    given.refuse_over(MAX_MB)
    with warnings.catch_warnings(action="ignore"):  # It warns, on import, of proxies that we do not use.
        import lxml.etree
        import lxml.html
        import trafilatura
        from trafilatura.settings import Extractor

    try:
        parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
        page = lxml.html.document_fromstring(given.text().read().encode(), parser)
    except lxml.etree.ParserError as error:
        raise UnreadableError("It has no text.") from error
    title = page.findtext(".//title")
    for element in page.xpath(_FURNITURE):
        if element.getparent() is not None:
            element.drop_tree()
    options = Extractor(comments=False, tables=True)
    options.min_extracted_size = 1
    article: Any = trafilatura.bare_extraction(page, options=options)
    if article is None:
        raise UnreadableError("It has no article text. If a script builds the page, print it to PDF and add that.")
    passages = list(_paragraphs(article.body, Outline()))
    headline = article.body.find("head[@rend='h1']")
    own_title = _line(headline) if headline is not None else ""
    # A page's <title> is mostly its headline with the site's name added.
    title = own_title if own_title and (not title or own_title in title) else title
    return given.document("html", chunk_paragraphs(passages), title)


def _paragraphs(parent: Any, outline: Outline) -> Iterator[Passage]:
    yield outline.paragraph(parent.text or "")
    for element in parent:
        if element.tag == "head":
            level = element.get("rend", "")[1:]
            yield outline.heading(int(level) if level.isdigit() else 2, _line(element))
        elif element.tag == "div" or (element.tag in ("list", "item") and element.find(".//p") is not None):
            yield from _paragraphs(element, outline)
        elif element.tag == "list":
            yield outline.paragraph("\n".join(f"- {_line(item)}" for item in element))
        elif element.tag == "table":
            yield outline.paragraph("\n".join(" | ".join(map(_line, row)) for row in element))
        elif element.tag in ("code", "quote"):
            yield outline.paragraph("".join(element.itertext()))
        else:
            yield outline.paragraph(_line(element))
        yield outline.paragraph(" ".join((element.tail or "").split()))


def _line(element: Any) -> str:
    for inner in element.iter("lb", "p", "item", "cell"):
        inner.tail = " " + (inner.tail or "")
    return " ".join("".join(element.itertext()).split())
