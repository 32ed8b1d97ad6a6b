import re

import pytest

USUAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"
STYLES = """
<style styleId="Gone"><rPr><strike/></rPr></style><style styleId="Old"><basedOn val="Gone"/></style>
<style styleId="Up"><rPr><vertAlign val="superscript"/></rPr></style>
<style styleId="Loop"><basedOn val="Loop"/></style>
<style styleId="berschrift1"><name val="heading 1"/><pPr><numPr><numId val="1"/></numPr></pPr></style>"""
NUMBERING = """
<abstractNum abstractNumId="7">
<lvl ilvl="0"><start val="1"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl>
<lvl ilvl="1"><start val="1"/><numFmt val="lowerLetter"/><lvlText val="%1(%2)"/></lvl>
<lvl ilvl="2"><numFmt val="bullet"/><lvlText val="o"/></lvl></abstractNum>
<num numId="1"><abstractNumId val="7"/></num>
<num numId="2"><abstractNumId val="7"/><lvlOverride ilvl="0"><startOverride val="9"/></lvlOverride></num>"""


def run(text, style=""):
    return f"<r><rPr>{style}</rPr><t>{text}</t></r>"


def paragraph(*parts, style=""):
    return f"<p><pPr>{style}</pPr>{''.join(part if part[0] == '<' else run(part) for part in parts)}</p>"


def control(content, properties=""):
    return f"<sdt><sdtPr>{properties}</sdtPr><sdtContent>{content}</sdtContent></sdt>"


def field(code, result="", data=""):
    begin, separate, end = (
        f'<r><fldChar fldCharType="{kind}">{{}}</fldChar></r>' for kind in ("begin", "separate", "end")
    )
    return begin.format(data) + code + (separate.format("") + result if result else "") + end.format("")


def item(text, depth=0, list_id=1, more=""):
    return paragraph(text, style=f'<numPr><ilvl val="{depth}"/><numId val="{list_id}"/></numPr>{more}')


def cell(text):
    return f"<tc>{paragraph(text)}</tc>"


UP, DOWN, PROMPT = '<vertAlign val="superscript"/>', '<vertAlign val="subscript"/>', "<showingPlcHdr/>"
FOOTNOTE, COMMENT = f'<r><rPr>{UP}</rPr><footnoteReference id="1"/></r>', '<r><commentReference id="1"/></r>'
ENDNOTE = f'<r><rPr>{UP}</rPr><endnoteReference customMarkFollows="1" id="1"/><t>7</t></r>'
BOX = f"<txbxContent>{paragraph('Boxed')}</txbxContent>"


@pytest.fixture
def word(zipped):
    def word(body, namespace=USUAL):
        parts = {
            "document": f"<body>{body}</body>",
            "styles": STYLES,
            "numbering": NUMBERING,
            "footnotes": f'<footnote id="1">{paragraph("Water is extra.")}{paragraph("Ask Ivo.")}</footnote>',
            "endnotes": f'<endnote id="1">{paragraph("See the deed.")}</endnote>',
            "comments": f'<comment id="1" author="Bea">{paragraph("Too high.")}</comment>'
            f'<comment id="2" author="Ivo"><p paraId="A">{run("Agreed.")}</p></comment>',
            "commentsExtended": '<commentEx paraId="A" done="1"/>',
        }
        files = {"_rels/.rels": '<all><link Type="x/officeDocument" Target="/word/document2.xml"/></all>'}
        for name, xml in parts.items():
            xml = re.sub(r' (\w+=")', r" w:\1", re.sub(r"<(/?)", r"<\1w:", f"<{name}>{xml}</{name}>"))
            name = name.replace("document", "document2")
            files[f"word/{name}.xml"] = xml.replace(">", f' xmlns:w="{namespace}">', 1)
        return zipped("a.docx", files)

    return word


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (paragraph(run("950", "<strike/>"), run("9", "<dstrike/>"), run("875", '<strike val="false"/>')), "875"),
        (paragraph("Rent", run(" was 950 ", '<rStyle val="Old"/>'), run("875", '<rStyle val="Loop"/>')), "Rent 875"),
        (paragraph("950", run("875", '<rStyle val="Gone"/>'), style='<pStyle val="Old"/>'), "875"),
        (paragraph(run("875", "<rPrChange><rPr><strike/></rPr></rPrChange>"), run("0", "<vanish/>")), "875"),
        (paragraph(*(f"<{tag}>{run(tag)}</{tag}>" for tag in ("del", "ins", "moveFrom", "moveTo"))), "insmoveTo"),
        (paragraph("You may not ", style="<rPr><del/></rPr>") + paragraph("sublet."), "You may not sublet."),
        (f"<tbl><tr><trPr><del/></trPr>{cell('Old')}</tr><tr>{cell('New')}</tr></tbl>", "New"),
        (f"<tbl>{control('<tr>' + control(cell('Type'), PROMPT) + control(cell('Orla')) + '</tr>')}</tbl>", "| Orla"),
        (control(control(paragraph("Name: ", control(run("Click here"), PROMPT)))), "Name:"),
        (paragraph(control(run("x"), '<checkbox><checked val="1"/></checkbox>'), " Paid"), "☒ Paid"),
        (paragraph(field("", data='<ffData><checkBox><default val="0"/></checkBox></ffData>'), " Paid"), "☐ Paid"),
        (
            paragraph(
                field("", data='<ffData><ddList><result val="1"/><listEntry/><listEntry val="B"/></ddList></ffData>')
            ),
            "B",
        ),
        (paragraph(field("<r><instrText>IF</instrText></r>" + field("", run("F")), run("Madam")), "!"), "Madam!"),
        (
            paragraph(
                "Be",
                f"<r><AlternateContent><Choice><drawing>{BOX}</drawing></Choice>"
                f"<Fallback><pict>{BOX}</pict></Fallback></AlternateContent></r>",
                "side",
            ),
            "Beside\n\nBoxed",
        ),
        (
            paragraph("10", run("-", UP), run("3", '<rStyle val="Up"/>'), " or 10", run("6", '<position val="6"/>')),
            "10^-3 or 10^6",
        ),
        (paragraph("CO", run("2", DOWN), " on the 1", run("st", UP), ", 101", run("2", DOWN)), "CO2 on the 1st, 101_2"),
        (
            paragraph("50 ", run("m", '<rFonts ascii="Symbol"/>'), "g ", '<r><sym font="Symbol" char="F0B1"/></r>'),
            "50 μg ±",
        ),
        (
            paragraph(
                f"<oMath>{run('1')}<f><num>{run('a+b')}</num><den>{run('2')}</den></f><del>{run('9')}</del>{run('=')}"
                f"<rad><deg/><e><sSup><e>{run('v')}</e><sup>{run('2')}</sup></sSup></e></rad></oMath>"
            ),
            "1 (a+b)/2=√(v^2)",
        ),
        (
            paragraph("It is 875", FOOTNOTE, run(",", UP), ENDNOTE, " euros. Pay now."),
            "It is 875 euros. [Note: Water is extra. Ask Ivo.] [Note: See the deed.] Pay now.",
        ),
        (paragraph("Rent", f"<del>{FOOTNOTE}</del>"), "Rent"),
        (
            paragraph("It is 875. ", COMMENT, COMMENT.replace("1", "2"), "Pay now."),
            "It is 875. [Comment by Bea: Too high.] [Resolved comment by Ivo: Agreed.] Pay now.",
        ),
        (
            item("A") + item("B", 1) + item("C", 1, more="<rPr><del/></rPr>") + item("D", 1) + item("E") + item("F", 1),
            "I. A\n\nI(a) B\n\nI(b) CD\n\nII. E\n\nII(a) F",
        ),
        (item("A", list_id=2) + item("B", 2) + item("C") + item("D", list_id=0), "IX. A\n\n- B\n\nX. C\n\nD"),
    ],
    ids=lambda value: "" if value.startswith("<") else value,
)
def test_a_word_file_is_read_as_it_is_shown(stored, word, body, text):
    assert [chunk.text for chunk in stored(word(body))] == [text]


@pytest.mark.parametrize("namespace", [USUAL, STRICT])
def test_a_heading_has_its_number_but_not_its_comment(stored, word, namespace):
    [chunk] = stored(word(paragraph("Rent", COMMENT, style='<pStyle val="berschrift1"/>'), namespace))
    assert (chunk.title, chunk.heading, chunk.text) == ("I. Rent", "I. Rent", "I. Rent\n\n[Comment by Bea: Too high.]")


def test_an_erased_comment_stays_out_when_the_file_changes(keyword_memory, stored, word):
    stored(word(paragraph("It is 875.", COMMENT, " Pay in May.")))
    keyword_memory.forget(matching="Too high")
    [chunk] = stored(word(paragraph("It is 875.", COMMENT, " Pay in June.")))
    assert chunk.text == "It is 875. Pay in June."
