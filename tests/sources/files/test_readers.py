import zipfile
from datetime import UTC, datetime

import docx
import pytest
from fpdf import FPDF

from stilltrue.sources.files import docx as docx_reader

NOTE = "# Café\n\nZoë’s résumé is in the drawer.\n\n## Später\n\nDie Straße ist schön.\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_note_reads_the_same_however_it_was_saved(stored, write, encoding, newline):
    chunks = stored(write("NOTE.MD", NOTE.replace("\n", newline).encode(encoding)))
    assert [(chunk.title, chunk.heading, chunk.text) for chunk in chunks] == [
        ("Café", "Café", "Café\n\nZoë’s résumé is in the drawer."),
        ("Café", "Café › Später", "Später\n\nDie Straße ist schön."),
    ]


def test_a_nul_byte_spoils_neither_its_note_nor_the_others(keyword_memory, write):
    keyword_memory.add([write("a.txt", b"before\0after zebra"), {"text": "nul\0inside"}, write("b.txt", "zebra two")])
    assert [len(keyword_memory.search(word).hits) for word in ("zebra", "after before", "inside")] == [2, 1, 1]


def test_a_comment_in_fenced_code_is_no_heading(stored, write):
    [chunk] = stored(write("a.md", "Setup\n=====\n\n```sh\n# install it\n\nmake\n```\n"))
    assert chunk.heading == "Setup" and "# install it\n\nmake" in chunk.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", '---\nTitle: "Trip"\ndate: 2024-05-04\ntags: boats\n---\nSailed.'),
        ("2024-05-04.md", "# Trip\n\nSailed."),
    ],
)
def test_a_note_is_dated_by_its_front_matter_or_its_name(stored, write, name, content):
    [chunk] = stored(write(name, content))
    assert (chunk.title, chunk.time) == ("Trip", datetime(2024, 5, 4, tzinfo=UTC))


@pytest.mark.parametrize("paragraphs", [1, 30])
def test_a_page_gives_its_article_without_the_furniture(stored, write, paragraphs):
    body = "".join(
        f"<p>Paragraph {n} tells how <b>otters</b> hold hands while they sleep.</p>" for n in range(paragraphs)
    )
    page = f"""<html><head><title>Otters | The Site</title><script>var tracker;</script></head><body>
        <header><a href="/">Masthead</a></header><nav><a href="/in">Login</a></nav>
        <div class="cookie-banner">Accept cookies</div>
        <article><h1>Otters</h1>{body}<h2>Diet</h2><ul><li>clams</li><li>crabs</li></ul>
        <table><tr><td>weight</td><td>30 kg</td></tr></table></article>
        <aside>Trending</aside><footer>Copyright</footer></body></html>"""
    chunks = stored(write("page.html", page))
    text = "\n".join(chunk.text for chunk in chunks)
    assert text.count("how otters hold hands") == paragraphs
    assert not any(word in text for word in ("tracker", "Masthead", "Login", "cookies", "Trending", "Copyright"))
    assert (chunks[-1].title, chunks[-1].heading) == ("Otters", "Otters › Diet")
    assert "- clams\n- crabs" in text and "weight | 30 kg" in text


PROSE = "<p>" + "The committee met and talked over the plans for the coming year at some length. " * 8 + "</p>"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (f"<h1>Minutes</h1>{PROSE}<h2>Actions</h2><ul><li><p>Renew it</p></li><li>Pay</li></ul>", "- Renew it\n- Pay"),
        ("<h1>Packing</h1><p>For the trip to Rome.</p><ul><li>passport</li></ul>", "- passport"),
        (f"<article>{PROSE}</article><article><p>A second one.</p></article>", "A second one."),
        (f"<article>{PROSE}<aside>Never mix bleach.</aside></article>", "Never mix bleach."),
        ("<p>10<sup>6</sup> cells cost <del>$50</del> $30</p>", "10^6 cells cost $30"),
        ("Bare text<br>on two lines", "Bare text\non two lines"),
        ("<pre>if x:\n    y()</pre>", "if x:\n    y()"),
    ],
    ids=range(7),
)
def test_a_plain_page_loses_nothing(stored, write, body, wanted):
    assert wanted in "\n".join(chunk.text for chunk in stored(write("page.html", body)))


def test_the_article_is_found_on_a_page_that_marks_nothing(stored, write):
    links = "".join(f'<a href="/{n}">Section {n}</a>' for n in range(9))
    page = f"<div>{links}</div><div><div>{PROSE * 3}</div><div>Weather today: sunny</div></div><div>Imprint</div>"
    text = " ".join(chunk.text for chunk in stored(write("page.html", page)))
    assert text.count("committee") == 24 and not any(word in text for word in ("Section", "Weather", "Imprint"))


def test_colour_codes_in_a_log_do_not_hide_its_words(stored, write):
    assert stored(write("a.log", "\x1b[31mERROR\x1b[0m disk full"))[0].text == "ERROR disk full"


def test_a_note_whose_date_cannot_be_read_is_stored_with_a_warning(keyword_memory, write):
    report = keyword_memory.add(write("a.md", "---\ndate: 2024\n---\n## Learn C#\n\nSoon."))
    assert "front matter" in report.notes[0] and keyword_memory.show("1").heading == "Learn C#"


def test_two_daily_notes_with_the_same_words_are_two_days(stored, write):
    chunks = stored([write(name, "Went running.") for name in ("2026-03-01.md", "20260305 run.md")])
    assert [chunk.time.day for chunk in chunks] == [1, 5]


def test_a_real_hyphen_survives_in_a_pdf_and_in_a_word_file(stored, write, tmp_path):
    word = docx.Document()
    run = word.add_paragraph().add_run("10")._r
    run.append(docx.oxml.OxmlElement("w:noBreakHyphen"))
    run.add_t("15 days")
    word.save(tmp_path / "a.docx")
    chunks = stored([tmp_path / "a.docx", write("a.pdf", pdf("Ask Smith-\nJones about the agree-\nment"))])
    assert [chunk.text for chunk in chunks] == ["10-15 days", "Ask Smith-Jones about the agreement"]


def pdf(*pages, password=None):
    document = FPDF()
    if password:
        document.set_encryption(owner_password="owner", user_password=password)
    for text in pages:
        document.add_page()
        document.set_font("helvetica")
        document.multi_cell(0, 8, text)
    return bytes(document.output())


def test_a_pdf_chunk_knows_its_page_and_its_lines_are_joined(stored, write):
    long = "The lease runs for twelve months and may be ended by either side with two months of notice in writing. " * 2
    chunks = stored(write("lease.pdf", pdf(long, "", "Pets are allowed.")))
    assert [(chunk.page, chunk.text) for chunk in chunks] == [(1, long.strip()), (3, "Pets are allowed.")]
    assert chunks[0].title == "lease"


@pytest.mark.parametrize(
    ("content", "cause"), [(pdf("x", password="pw"), "password"), (pdf(""), "no text")], ids=["locked", "empty"]
)
def test_a_pdf_that_cannot_be_read_names_the_cause(keyword_memory, write, content, cause):
    assert cause in keyword_memory.add(write("a.pdf", content)).skipped[0].reason


def test_a_word_file_gives_headings_lists_and_tables_in_order(stored, tmp_path):
    word = docx.Document()
    word.add_heading("Handbook", 0)
    word.add_paragraph("Welcome.")
    word.add_heading("Leave", 1)
    word.add_paragraph("Ask first", style="List Bullet")
    cells = word.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Days", "28"
    word.add_paragraph("Then\tgo.")
    word.save(tmp_path / "a.docx")
    assert [(chunk.title, chunk.heading, chunk.text) for chunk in stored(tmp_path / "a.docx")] == [
        ("Handbook", "Handbook", "Handbook\n\nWelcome."),
        ("Handbook", "Handbook › Leave", "Leave\n\n- Ask first\n\nDays | 28\n\nThen\tgo."),
    ]


def test_a_word_file_that_unpacks_past_the_limit_is_refused(keyword_memory, tmp_path, monkeypatch):
    monkeypatch.setattr(docx_reader, "MAX_BODY_MB", 1)
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 2**21)
    assert "unpacks to over" in keyword_memory.add(tmp_path / "a.docx").skipped[0].reason
