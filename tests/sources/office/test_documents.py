import io

import pytest
from docx import Document as WordDocument

from stilltrue.sources.files import zip_packages


def links(**targets):
    return (
        "<Relationships>"
        + "".join(f'<Relationship Id="{i}" Target="{t}"/>' for i, t in targets.items())
        + "</Relationships>"
    )


def shape(text, role="body"):
    return f'<sp><nvSpPr><nvPr><ph type="{role}"/></nvPr></nvSpPr><txBody><p><r><t>{text}</t></r></p></txBody></sp>'


def slide(shapes, show=1):
    return f'<sld show="{show}"><cSld><spTree>{shapes}</spTree></cSld></sld>'


def pptx(first):
    entries = "".join(f'<sldId id="{n}" r:id="{name}"/>' for n, name in enumerate("cba"))
    cells = (
        "<tc><p><r><t>Pears</t></r></p></tc><tc><p><r><rPr strike='sngStrike'/><t>950</t></r><r><t>875</t></r></p></tc>"
    )
    last = f"<grpSp><grpSp>{shape('Grouped')}</grpSp></grpSp><graphicFrame><tbl><tr>{cells}</tr></tbl></graphicFrame>"
    return {
        "[Content_Types].xml": "<Types/>",
        "ppt/presentation.xml": f'<presentation xmlns:r="r"><sldIdLst>{entries}</sldIdLst></presentation>',
        "ppt/_rels/presentation.xml.rels": links(a="slides/1.xml", b="slides/2.xml", c="/ppt/slides/3.xml"),
        "ppt/slides/1.xml": slide(last + shape("Budget", "title")),
        "ppt/slides/2.xml": slide(shape("Dropped plan"), show=0),
        "ppt/slides/3.xml": slide(shape(first)),
        "ppt/slides/_rels/1.xml.rels": links(n="../notesSlides/1.xml"),
        "ppt/notesSlides/1.xml": slide(shape("Thank Ivo.") + shape("3", "sldNum")),
    }


def docx(text):
    body = f"<document><body><p><r><t>{text}</t></r></p></body></document>"
    return {"[Content_Types].xml": "<Types/>", "word/document.xml": body}


def odt(text, more=""):
    styles = '<style name="Gone"><text-properties text-line-through-style="solid"/></style>'
    styles += '<style name="T1" parent-style-name="Gone"/>'
    body = f"<content>{styles}<body><text><p>{text}</p>{more}</text></body></content>"
    return {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": body}


def epub(first):
    items = "".join(f'<item id="{n}" href="c%20{n}.xhtml" media-type="application/xhtml+xml"/>' for n in "abc")
    items += '<item id="toc" href="toc.ncx" media-type="application/x-dtbncx+xml"/>'
    spine = "".join(f'<itemref idref="{n}"/>' for n in "cab")
    page = '<?xml version="1.0"?><html><head><title/><link rel="stylesheet" href="s.css"/></head><body>{}</body></html>'
    return {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": f"<package><metadata><title>Salt</title></metadata><manifest>{items}</manifest>"
        f"<spine>{spine}</spine></package>",
        "b/toc.ncx": "<ncx><navPoint><navLabel><text>Setting out</text></navLabel>"
        '<content src="c%20c.xhtml#top"/></navPoint></ncx>',
        "b/s.css": "p { margin: 0 } .gone { text-decoration: line-through }",
        "b/c a.xhtml": page.format('<h1>The inn</h1><p>Rent is <span class="gone">950</span><del>900</del>875.</p>'),
        "b/c b.xhtml": page.format("<p>It shut in 1990<a role='doc-noteref'>1</a></p>"),
        "b/c c.xhtml": page.format(f"<p>{first}</p>"),
    }


@pytest.fixture(params=["docx", "pptx", "odt", "epub", "rtf"])
def document(request, zipped, write):
    def document(text):
        if request.param == "rtf":
            return write("a.rtf", f"{{\\rtf1 {text}}}")
        return zipped(f"a.{request.param}", {"docx": docx, "pptx": pptx, "odt": odt, "epub": epub}[request.param](text))

    return document


def test_slides_keep_their_numbers_groups_tables_and_notes(keyword_memory, kept, zipped):
    report = keyword_memory.add(zipped("a.pptx", pptx("Welcome")))
    assert [(chunk.page, chunk.heading, chunk.text) for chunk in kept()] == [
        (1, None, "Welcome"),
        (3, "Budget", "Budget\n\nGrouped\n\nPears | 875\n\nSpeaker notes: Thank Ivo."),
    ]
    assert "1 hidden slide" in str(report.notes)


def test_a_book_follows_its_spine_with_chapter_headings(stored, zipped):
    assert [(chunk.title, chunk.heading, chunk.text) for chunk in stored(zipped("a.epub", epub("We left.")))] == [
        ("Salt", "Setting out", "We left."),
        ("Salt", "The inn", "The inn\n\nRent is 875.\n\nIt shut in 1990^1"),
    ]


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("vertical-align: super", "10^6"),
        ("vertical-align: 0.4em", "10^6"),
        ("position: relative; top: -0.33em; vertical-align: baseline", "10^6"),
        ("margin-top: -1em; vertical-align: 0", "106"),
    ],
)
@pytest.mark.parametrize(
    "markup", ['10<span style="{}">6</span>', '<style>.x {{ {} }}</style>10<span class="x">6</span>']
)
def test_a_book_keeps_a_superscript_that_is_raised_by_its_style(stored, zipped, markup, style, text):
    assert stored(zipped("a.epub", epub(markup.format(style))))[0].text == text


def test_odt_keeps_its_structure_without_struck_or_deleted_text(stored, zipped):
    more = (
        "<tracked-changes><deletion><p>No pets.</p></deletion></tracked-changes><h outline-level='1'>Rent</h>"
        "<p>It is<s/><span style-name='T1'>950</span>875<note><note-citation>1</note-citation><note-body><p>Monthly"
        "</p></note-body></note>.</p><list><list-item><p>Keys</p></list-item></list>"
        "<table><table-row><table-cell><p>Gas</p></table-cell><table-cell><p>40</p></table-cell></table-row></table>"
    )
    assert [(chunk.heading, chunk.text) for chunk in stored(zipped("a.odt", odt("Lease", more)))] == [
        (None, "Lease"),
        ("Rent", "Rent\n\nIt is 875. [Note: Monthly]\n\n- Keys\n\nGas | 40"),
    ]


COMMENTED = "Rent is 9. [Comment by Zoë: Too high]"


def test_an_odt_comment_follows_the_text_that_it_is_about(stored, zipped):
    comment = "<annotation name='a'><creator>Zoë</creator><date>2026-03-04</date><p>Too</p><p>high</p></annotation>"
    [chunk] = stored(zipped("a.odt", odt(f"Hello. {comment}Rent is 9.<annotation-end name='a'/> Bye.")))
    assert chunk.text == f"Hello. {COMMENTED} Bye."


def test_an_odt_equation_is_read_from_its_own_part(stored, zipped):
    parts = odt("Area <frame><object href='./Object 1'/></frame>.")
    parts["Object 1/content.xml"] = "<math><msup><mi>r</mi><mn>2</mn></msup></math>"
    assert stored(zipped("a.odt", parts))[0].text == "Area r^2."


LINK = r'{\field{\*\fldinst{HYPERLINK "https://example.com"}}{\fldrslt{\ul site}}}'


@pytest.mark.parametrize(
    ("rtf", "text"),
    [
        (r"Rent {\strike 950}875", "Rent 875"),
        (r"Rent \strike \strikec0 9\'80\u8364?\strike0\striked0 875", "Rent 875"),
        (r"Rent {\deleted\revauth1 950}{\revised 875}\v secret\plain .", "Rent 875."),
        (r"\ansicpg1251 \'c4\'e0 \u-10179?\u-8704?", "Да 😀"),
        (r"10{\super 2} on the 1{\super st}", "10^2 on the 1st"),
        (r"10{\up8 6} or {\up0 7}", "10^6 or 7"),
        (r"Rent{\super\chftn}{\*\footnote\plain Monthly}.", "Rent. [Note: Monthly]"),
        (r"10\super -3\nosupersub  of CO{\sub 2}", "10^-3 of CO2"),
        (r"Rent{\v{\*\atnid Z}{\*\atnauthor Zo\'eb}\chatn{\*\annotation{\*\atnref 1}Too\par high}} is 9.", COMMENTED),
        (r"Rent{\deleted{\*\atnauthor Ivo}\chatn{\*\annotation\plain Gone}} is 9.", "Rent is 9."),
        (r"\trowd Gas\cell 40\cell\row", "Gas | 40"),
        (r"\trowd{\pard\intbl Café\par}\cell{\pard\intbl 40\par}\cell\row", "Café | 40"),
        (r"a{\pict\bin3 }{}}b", "ab"),
        (f"{LINK} and {LINK}", "site and site"),
    ],
)
def test_rtf_is_read_as_it_is_shown(stored, write, rtf, text):
    assert [chunk.text for chunk in stored(write("a.rtf", r"{\rtf1{\fonttbl{\f0 Arial;}}" + rtf + "}"))] == [text]


@pytest.mark.parametrize("name", [None, "download", "download.bin", "download.zip", "download.txt"])
def test_a_document_is_recognised_without_its_extension(stored, write, document, name):
    data = document("We left at dawn.").read_bytes()
    chunks = stored(write(name, data) if name else io.BytesIO(data))
    assert chunks[0].text == "We left at dawn."


def test_a_document_inside_a_zip_is_read(stored, zipped, document):
    path = document("We left at dawn.")
    assert stored(zipped("all.zip", {path.name: path.read_bytes()}, method=0))[0].text == "We left at dawn."


def test_an_edit_replaces_the_text_and_erased_text_stays_out(keyword_memory, stored, document):
    stored(document("The spare key is under the blue pot. We left at dawn."))
    keyword_memory.forget(matching="spare key")
    path = document("The spare key is under the blue pot. We left at noon.")
    text = " ".join(chunk.text for chunk in stored(path))
    assert "noon" in text and "dawn" not in text and "spare key" not in text
    assert keyword_memory.add(path).added == 0


def test_a_file_that_is_cut_short_is_reported_and_the_rest_is_added(keyword_memory, kept, write, document):
    path = document("We left at dawn.")
    path.write_bytes(path.read_bytes()[:-30] if path.suffix != ".rtf" else b"{\\rtf1 We le")
    write("note.txt", "Buy salt.")
    (skipped,) = keyword_memory.add(path.parent).skipped
    assert "Download it again" in skipped.reason and "Buy salt." in [chunk.text for chunk in kept()]


@pytest.mark.parametrize(
    ("name", "parts", "reason"),
    [
        ("a.odt", odt("x") | {"META-INF/manifest.xml": "<m><encryption-data/></m>"}, "has a password"),
        ("a.epub", epub("x") | {"META-INF/encryption.xml": '<e><CipherReference URI="b/c%20a.xhtml"/></e>'}, "DRM"),
        ("a.ods", {"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}, "Save it as XLSX"),
        ("a.docx", docx("<"), "damaged"),
        ("a.xlsx", {"xl/workbook.xml": "<"}, "damaged"),
    ],
)
def test_an_unreadable_document_names_its_cause(keyword_memory, zipped, name, parts, reason):
    assert reason in keyword_memory.add(zipped(name, parts)).skipped[0].reason


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_MB", "MAX_PART_MB"])
def test_a_document_that_unpacks_too_far_is_refused(keyword_memory, zipped, monkeypatch, limit):
    monkeypatch.setattr(zip_packages, limit, 1)
    assert "unpacks to over 1 MB" in keyword_memory.add(zipped("a.odt", odt("x" * 2**21))).skipped[0].reason


def test_a_zip_bomb_is_refused_before_it_is_unpacked(keyword_memory, zipped):
    assert "250 times its size" in keyword_memory.add(zipped("a.odt", odt("x" * 2**26))).skipped[0].reason


MARGINS = ["Hello.", "Page", "header:", "Flat", "3", "Page", "footer:", "Pay", "5501"]


def words(chunks):
    return " ".join(chunk.text for chunk in chunks).split()


def test_word_keeps_the_headers_and_footers_that_it_shows(stored, write):
    document, file = WordDocument(), io.BytesIO()
    document.add_paragraph("Hello.")
    section = document.sections[0]
    section.header.paragraphs[0].text = "Flat 3"
    section.first_page_header.paragraphs[0].text = section.even_page_footer.paragraphs[0].text = "Switched off"
    footer = section.footer.paragraphs[0]
    run = footer.add_run("Pay 5501\tPage 1 of 2").element
    run.append(code := run.makeelement(f"{{{run.nsmap['w']}}}instrText"))
    code.text = " PAGE "
    document.add_section()
    document.save(file)
    assert words(stored(write("a.docx", file.getvalue()))) == MARGINS


def test_odt_keeps_the_headers_and_footers_that_it_shows(stored, zipped):
    shown = "<header><p>Flat 3</p></header><footer><p>Pay 5501<tab/>Page <page-number>1</page-number></p></footer>"
    shown += "<header-left display='false'><p>Switched off</p></header-left>"
    unused = "<master-page name='Envelope'><header><p>Unused</p></header></master-page>"
    styles = f"<styles><master-page name='Standard'>{shown}</master-page>{unused}</styles>"
    assert words(stored(zipped("a.odt", odt("Hello.") | {"styles.xml": styles}))) == MARGINS


def test_rtf_keeps_its_text_boxes_and_the_headers_and_footers_that_it_shows(stored, write):
    margins = r"{\header Mill {\b Lane}\par}{\headerf Switched off}{\footer Pay 5501\tab Page 1\chpgn\par}" * 2
    box = r"{\shp{\*\shpinst{\shptxt Call {\strike Ivo}Otto.}}}"
    [chunk] = stored(write("a.rtf", rf"{{\rtf1{margins}Do not {box}paint.}}"))
    assert chunk.text == "Do not paint.\n\nCall Otto.\n\nPage header: Mill Lane\n\nPage footer: Pay 5501"


def test_an_odt_text_box_follows_the_paragraph_that_it_is_anchored_in(stored, zipped):
    [chunk] = stored(zipped("a.odt", odt("Do not <frame><text-box><p>Call Otto.</p></text-box></frame>paint.")))
    assert chunk.text == "Do not paint.\n\nCall Otto."


def test_odt_lists_keep_their_numbers(stored, zipped):
    more = """<list-style name="L"><list-level-style-number level="1" num-format="1" num-suffix="." start-value="4"/>
    <list-level-style-number level="2" num-format="a" num-suffix=")" display-levels="2"/></list-style>
    <list style-name="L"><list-item><p>Rent</p><p>Monthly</p><list><list-item><p>Gas</p></list-item>
    <list-item><p>Water</p></list-item></list></list-item></list>
    <list style-name="L" continue-numbering="true"><list-item><p>Pets</p></list-item></list>
    <list style-name="L"><list-item><p>Anew</p></list-item></list>"""
    [chunk] = stored(zipped("a.odt", odt("", more)))
    assert chunk.text.split("\n\n") == ["4. Rent", "Monthly", "4.a) Gas", "4.b) Water", "5. Pets", "4. Anew"]
