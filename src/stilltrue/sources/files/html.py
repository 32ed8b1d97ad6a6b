"""Read a web page's article, without the menus and banners around it.

trafilatura only finds where the article is. Its text is then read from the page itself, because on a short
or plain page trafilatura's own output drops lists and headings.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from stilltrue.documents import Document, Passage
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import HeadingTracker, chunk_paragraphs
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.markup import inline
from stilltrue.sources.markup.html_display import NUMBERED_ITEM, apply_display

MAX_MB = 20

_NEVER_TEXT = (
    "//head | //script | //style | //noscript | //template | //svg | //iframe | //button | //dialog"
    "| //nav | //footer | //a[.='¶' or .='#'] | //body//*[@aria-hidden='true'][not(@role='tabpanel')]"
    "| //*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='dialog' or @role='search']"
    "| //*[self::aside or self::header[not(.//h1)]][not(ancestor::article or ancestor::main or ancestor::section)]"
)
_INVISIBLE = (
    ".//*[self::head or self::script or self::style or self::template or self::svg or self::del or self::s or @hidden"
    " or contains(translate(@style, ' ', ''), 'display:none')]"
)
_BOILERPLATE_NAME = re.compile(
    r"(?<![a-z])(cookies?|consent|sidebar|breadcrumbs?|share|sharing|social|related|comments?|newsletter|subscribe"
    r"|ads?|advert\w*|promo|sponsor\w*|menu|nav|navbar|navigation|footer|popup|modal|toc|editsection)(?![a-z])",
    re.IGNORECASE,
)
_CONTAINERS = frozenset({"html", "body", "main", "article", "section", "div", "td", "form"})
_BLOCKS = _CONTAINERS - {"td"} | {"p", "ul", "ol", "dl", "dt", "dd", "table", "blockquote", "pre", "figure"}
_BLOCKS |= {"figcaption", "aside", "header", "hr", "details", "summary", "address", "h1", "h2", "h3", "h4", "h5", "h6"}
_BEFORE = {"li": "\n- ", "tr": "\n", "br": "\n", "td": " | ", "th": " | ", "sup": "^", NUMBERED_ITEM: "\n"}
# The article is the innermost container that has this much of what trafilatura extracts.
_MIN_ARTICLE_SHARE = 0.9
# A block with a few links and little else is a menu.
_LINKS, _LINK_SHARE = 3, 0.8


def read_html(source: SourceInput) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    page = parse_page(source.open_text().read())
    title = page.findtext(".//title")
    article = extract_article(page)
    paragraphs = [paragraph for paragraph in _paragraphs(article) if paragraph.text.strip()]
    if not paragraphs:
        raise UnreadableInputError("It has no article text. If a script builds the page, print it to PDF and add that.")
    headline = inline.without_notes(_line(next(iter(article.xpath(".//h1") or page.xpath("//h1")), None)))
    # A page's <title> is mostly its headline with the site's name added.
    title = headline if headline and (not title or headline in title) else title
    return source.single_document("html", chunk_paragraphs(paragraphs), title)


def parse_page(html: str) -> Any:
    """Parse HTML, and rewrite it as a browser shows it."""
    return apply_display(parse_html(html))


def parse_html(html: str) -> Any:
    import lxml.etree
    import lxml.html

    try:
        parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
        return lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    except lxml.etree.ParserError as error:
        raise UnreadableInputError("It has no text.") from error


def visible_text(element: Any) -> str:
    """Return all the text that an element shows, with a blank line between paragraphs.

    The text of an element straight from `parse_html` identifies events and some mails, so it must never change.
    Improve `apply_display` instead.
    """
    return "\n\n".join(paragraph.text for paragraph in visible_paragraphs(element))


def visible_paragraphs(element: Any) -> list[Passage]:
    _remove(element, element.xpath(_INVISIBLE))
    return [paragraph for paragraph in _paragraphs(element) if paragraph.text.strip()]


def extract_article(page: Any) -> Any:
    """Find the article in a page from `parse_page`."""
    _remove_boilerplate(page)
    return _article(page)


def _remove_boilerplate(page: Any) -> None:
    _remove(page, page.xpath(_NEVER_TEXT))
    size: Counter[Any] = Counter()
    linked: Counter[Any] = Counter()
    links: Counter[Any] = Counter()
    elements = list(page.iter())
    for element in reversed(elements):  # Children come before their parents.
        size[element] += len((element.text or "").strip())
        if element.tag == "a" and element.get("href"):
            linked[element], links[element] = size[element], 1
        parent = element.getparent()
        size[parent] += size[element] + len((element.tail or "").strip())
        linked[parent] += linked[element]
        links[parent] += links[element]
    boilerplate = []
    for element in elements:
        # Whatever its class, an element that holds half of the page or the headline is not boilerplate.
        if element.tag in ("div", "ul", "ol", "section", "aside", "form") and size[element] < size[page] / 2:
            # A section's id is made from its heading, and says nothing of its role.
            name = element.get("class", "") + " " + ("" if element.tag == "section" else element.get("id", ""))
            is_menu = links[element] >= _LINKS and linked[element] > _LINK_SHARE * size[element]
            if (is_menu or _BOILERPLATE_NAME.search(name)) and element.find(".//h1") is None:
                boilerplate.append(element)
    _remove(page, boilerplate)


def _remove(page: Any, elements: list[Any]) -> None:
    import lxml.etree

    # In one pass. One by one, the text after each would be copied again and again.
    for element in elements:
        element.tag = "removed"
    lxml.etree.strip_elements(page, "removed", with_tail=False)


def _article(page: Any) -> Any:
    if marked := page.xpath("//main[normalize-space()] | //*[@role='main'][normalize-space()]"):
        return marked[0]
    with warnings.catch_warnings(action="ignore"):  # It warns, on import, of proxies that we do not use.
        import trafilatura

    extracted: Any = trafilatura.bare_extraction(deepcopy(page), include_comments=False)
    wanted = set(_trigrams(extracted.text if extracted else None))
    weights: Counter[Any] = Counter()
    for element in reversed(list(page.iter())):
        for holder, text in ((element, element.text), (element.getparent(), element.tail)):
            weights[holder] += sum(trigram in wanted for trigram in _trigrams(text))
        weights[element.getparent()] += weights[element]
    article = inner = page
    while (inner := max(inner, key=weights.__getitem__, default=None)) is not None:
        if not weights[inner] or weights[inner] < _MIN_ARTICLE_SHARE * weights[page]:
            break
        # One of several articles or sections is a part, and so is a block that the headline stands beside.
        is_part = any(
            other.tag in (inner.tag, "h1") and other.tag != "div" for other in inner.getparent() if other is not inner
        )
        if is_part:
            break
        if inner.tag in _CONTAINERS:
            article = inner
    return article


def _trigrams(text: str | None) -> Iterator[tuple[str, str, str]]:
    words = (text or "").split()
    return zip(words, words[1:], words[2:], strict=False)


def _paragraphs(article: Any) -> Iterator[Passage]:
    import lxml.etree

    outline = HeadingTracker()
    pending: list[str] = []
    in_items = 0
    walk = lxml.etree.iterwalk(article, events=("start", "end"))
    for event, element in walk:
        tag, opens = element.tag, event == "start"
        is_heading = bool(re.fullmatch("h[1-6]", tag))
        # A paragraph that only wraps a list item or a cell does not end the list or the table.
        if tag in _BLOCKS and (is_heading or tag == "pre" or not (in_items and _is_only_block(element))):
            yield outline.paragraph(_clean_lines("".join(pending)))
            pending.clear()
        if tag in ("li", NUMBERED_ITEM, "td", "th"):
            in_items += 1 if opens else -1
        if opens and is_heading:
            yield from inline.heading_passages(outline, int(tag[1]), _line(element))
            walk.skip_subtree()
        elif opens and tag == "pre":
            yield outline.paragraph(inline.finish(element.text_content()))
            walk.skip_subtree()
        elif opens:
            pending += [_BEFORE.get(tag, " " if tag in _BLOCKS else ""), _collapse_spaces(element.text)]
        elif element is not article:
            pending.append(_collapse_spaces(element.tail))
    yield outline.paragraph(_clean_lines("".join(pending)))


def _is_only_block(element: Any) -> bool:
    before = element.getprevious()
    return element.tag in ("ul", "ol") or before is None or before.tag not in _BLOCKS


def _collapse_spaces(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")


def _clean_lines(text: str) -> str:
    lines = (" ".join(line.split()).removeprefix("| ") for line in inline.finish(text).split("\n"))
    return "\n".join(line for line in lines if line not in ("", "-", "|"))


def _line(element: Any) -> str:
    return "" if element is None else " ".join(element.text_content().split())
