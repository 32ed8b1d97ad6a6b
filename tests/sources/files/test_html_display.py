import pytest

from stilltrue.sources.files import html
from stilltrue.sources.markup import css

INTRO = "Canoes for hire."
SQUARE = "<math><semantics><msup><mi>v</mi><mn>2</mn></msup><annotation>v^{2}</annotation></semantics></math>"


@pytest.fixture
def read(stored, write):
    def read(body, sheet=""):
        page = f"<html><head><style>{sheet}</style></head><body><main><p>{INTRO}</p>{body}</main></body></html>"
        return "\n\n".join(chunk.text for chunk in stored(write("a.html", page))).removeprefix(INTRO).strip()

    return read


@pytest.mark.parametrize(
    ("sheet", "text"),
    [
        ("p > .old, .other { color: red; TEXT-DECORATION: red Line-Through }", "38"),
        ("/* } */ @media screen { @layer a { #was { text-decoration-line: line-through } } }", "38"),
        ("span.old { text-decoration: none } .old { text-decoration: line-through }", "5238"),
        (".old { display: none !important } #was { display: inline }", "38"),
        (".old { visibility: hidden } ..bad { top: 0 }", "38"),
        (".old { display: none } @media (min-width: 40em) { .old { display: inline } }", "5238"),
        ("@media print { .old { display: none } } .old:hover, .old::after { display: none }", "5238"),
        (".old + b { vertical-align: super }", "52^38"),
        ("body, main { display: none }", "5238"),
    ],
)
def test_a_style_sheet_decides_what_is_shown(read, sheet, text):
    assert read('<p><span class="old" id="was">52</span><b>38</b></p>', sheet) == text


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('Now<span style="text-decoration:line-through"> was\x0b52 </span>38', "Now 38"),
        ('<table><tr><td>A<td style="text-decoration:line-through">52<td>38</table>', "A | | 38"),
        ('<p style="display: none">Draft</p><p hidden role="tabpanel">Second tab</p>', "Second tab"),
        ('<li><input type="checkbox" checked><span style="text-decoration:line-through">Pay</span>', "- ☒ Pay"),
        (
            '<input value="Orla"><input type="password" value="x"><input placeholder="Town">'
            "<select><option>Red<option selected>Blue</select>",
            "Orla Blue",
        ),
        ("<h2>10<sup>2</sup></h2>H<sub>2</sub>O, 2<sup>n+1</sup>, 3<sup>rd</sup>", "10^2\n\nH2O, 2^(n+1), 3rd"),
        (f'<span style="display:none">{SQUARE}</span><span aria-hidden="true">v2</span>', "v^2"),
        ("<math><mn>1</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math> cups", "1 1/2 cups"),
        ('<ol start="3" type="a"><li>One<li><s>Two</s><li><p>Three<ul><li>Dot</ul></ol>', "c. One\ne. Three\n- Dot"),
        ('Buy <b style="vertical-align:top">3</b> at $19<b style="vertical-align:top">99</b>', "Buy 3 at $19^99"),
        (
            '<p>38<a href="#c">[B1]</a></p><div><span style="mso-comment-author:Bea"><a name="c"></a></span>No.</div>',
            "38 [Comment by Bea: No.]",
        ),
        ("<ruby>東<rp>(</rp><rt>ひがし</rt><rp>)</rp></ruby>", "東"),
    ],
)
def test_a_page_is_read_as_it_is_shown(read, body, text):
    assert read(body) == text


@pytest.mark.parametrize(
    ("link", "note"),
    [
        ('<sup><a href="#n">1</a></sup>', '<footer><ol><li id="n"><p>No VAT. <a href="#r">↩</a></p></ol></footer>'),
        ('<a href="#n">[1]</a>', '<div><p><a name="n" href="#r">[1]</a> No VAT.</p></div>'),
        ('<a role="doc-noteref" href="#n">1</a>', '<aside id="n" hidden>No <s>more </s>VAT.</aside>'),
    ],
)
def test_a_footnote_follows_its_sentence(read, link, note):
    assert read(f'<p id="r">It is 38{link} euros. Book now.</p>{note}') == "It is 38 euros. [Note: No VAT.] Book now."


def test_a_page_needs_no_body_tag(stored, write):
    assert stored(write("a.html", "<title>Hire</title><article>It is 38.</article>"))[0].text == "It is 38."


def test_a_link_to_a_section_is_no_footnote(read):
    assert read('<p>38<sup><a href="#n">1</a></sup></p><div id="n"><h2>Tax</h2>None</div>') == "38^1\n\nTax\n\nNone"


def test_a_style_sheet_that_would_take_hours_is_refused(keyword_memory, write, monkeypatch):
    monkeypatch.setattr(css, "_MAX_STEPS", 1000)
    page = "<style>p " + "div " * 12 + "{ display: none }</style>" + "<div>x" * 60
    assert "too complex" in keyword_memory.add(write("a.html", page)).skipped[0].reason


def test_the_text_that_identifies_events_and_mails_is_that_of_the_first_release():
    page = html.parse_html("<ol><li><strike>52</strike><s>4</s>38 on the 1<sup>st</sup>, H<sub>n</sub></ol>")
    assert html.visible_text(page) == "- 5238 on the 1^st, Hn"
