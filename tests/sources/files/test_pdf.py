import pytest
from drawn import drawing
from fpdf import FPDF

from stilltrue.models import ocr
from stilltrue.sources.files.pdf.lines import Box
from stilltrue.sources.files.pdf.right_to_left import restore_reading_order

LEASE = [
    "The landlord looks after the roof, the drains and the paintwork of the",
    "house. While this agreement runs, it is agreed that the tenant may not",
]
NOTICE = "The boiler is serviced every autumn\nCall the plumber before the first frost"


def text(x, y, words, size=11):
    return f"BT /F {size} Tf {x} {y} Td ({words}) Tj ET "


def lines(y, rows, x=72):
    return "".join(text(x, y - 14 * index, row) for index, row in enumerate(rows))


def pdf(*pages, annotations=(), first_letter="0041", rotate=0):
    """Write a PDF by hand, since fpdf2 draws no form fields and no broken fonts. PDFium rebuilds its index."""
    letters = f"1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfrange <41> <7a> <{first_letter}> endbfrange"
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 4 0 R>>",
        f"<</Length {len(letters)}>>stream\n{letters}\nendstream",
    ]
    added = " ".join(f"{5 + 2 * len(pages) + index} 0 R" for index in range(len(annotations)))
    for page in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R/Rotate {rotate}/Annots[{added}]/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(page)}>>stream\n{page}\nendstream")
    objects += [f"<</Type/Annot{one}>>" for one in annotations]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("latin-1")


def field(name, x, y, entries, width=120):
    return f"/Subtype/Widget/T({name})/Rect[{x} {y - 3} {x + width} {y + 11}]{entries}"


def tick(name, x, y, state, flags=0):
    return field(name, x, y, f"/FT/Btn/Ff {flags}/AS/{state}", 14)


def scan(picture, stamp=""):
    document = FPDF(format=(picture.width / 3, picture.height / 3))
    document.add_page()
    document.image(picture, 0, 0, document.w, document.h)
    document.set_font("helvetica", size=3)
    document.text(2, document.h - 2, stamp)
    return bytes(document.output())


@pytest.fixture
def paragraphs(stored, write):
    return lambda content: [part for chunk in stored(write("a.pdf", content)) for part in chunk.text.split("\n\n")]


def test_form_fields_are_read_with_their_labels(paragraphs):
    page = lines(700, ["Owner ____________", "", "Country", "", "Frame number"]) + text(92, 580, "Insured")
    page += text(92, 560, "Stolen") + text(72, 540, "Pays") + text(170, 540, "monthly") + text(270, 540, "yearly")
    fields = [
        field("f1", 110, 700, "/FT/Tx/V(Wren Marsh)"),
        field("f2", 180, 672, "/FT/Ch/Ff 131072/V(DE)/Opt[[(FR)(France)][(DE)(Germany)]]"),
        field("f3", 72, 628, "/FT/Tx/V(QF-77310)"),
        tick("f4", 72, 580, "Yes"),
        tick("f5", 72, 560, "Off"),
        tick("f6", 150, 540, "Off", 32768),
        tick("f7", 250, 540, "y", 32768),
        field("f8", 72, 400, "/FT/Tx/TU(Locker)/V(42)"),
        field("f9", 72, 300, "/FT/Tx/F 2/V(hidden)"),
        field("f10", 72, 200, "/FT/Tx/Ff 8192/V(shown as dots)"),
    ]
    assert paragraphs(pdf(page, annotations=fields)) == [
        "Owner: Wren Marsh",
        "Country: Germany",
        "Frame number: QF-77310",
        "[x] Insured",
        "[ ] Stolen",
        "Pays [ ] monthly [x] yearly",
        "Locker: 42",
    ]


def test_a_printed_form_keeps_each_value_beside_its_label(paragraphs):
    page = lines(700, ["Rent:", "Deposit:"]) + lines(700, ["875", "1,200"], x=200)
    assert paragraphs(pdf(page)) == ["Rent: 875", "Deposit: 1,200"]


def test_notes_and_typed_text_are_read(paragraphs):
    notes = [
        "/Subtype/Text/Rect[300 700 320 720]/T(Ines)/Contents(The flashing leaks.)",
        "/Subtype/Highlight/Rect[72 697 104 710]/QuadPoints[72 710 104 710 72 697 104 697]/Contents(Which side?)",
        "/Subtype/FreeText/Rect[72 600 200 620]/Contents(Paid in May)",
    ]
    assert paragraphs(pdf(text(72, 700, "Slates are sound."), annotations=notes)) == [
        "Slates are sound.",
        "Paid in May",
        "Note by Ines: The flashing leaks.",
        "Note on “Slates”: Which side?",
    ]


@pytest.mark.parametrize(
    ("drawn", "annotations", "expected"),
    [
        ("", ["/Subtype/StrikeOut/Rect[72 697 90 710]/QuadPoints[72 710 90 710 72 697 90 697]"], "875 a month"),
        ("72 703 m 90.3 703 l S", [], "875 a month"),
        ("72 698.5 m 90.3 698.5 l S", [], "950875 a month"),
        ("20 703 m 500 703 l S", [], "950875 a month"),
    ],
    ids=["annotation", "drawn", "underline", "grid line"],
)
def test_only_struck_out_text_is_left_out(paragraphs, drawn, annotations, expected):
    assert paragraphs(pdf(text(72, 700, "950875 a month") + drawn, annotations=annotations)) == [expected]


def side_by_side(left, right):
    rows = enumerate(zip(left, right, strict=True))
    return "".join(text(72, 700 - 14 * row, one) + text(300, 700 - 14 * row, other) for row, (one, other) in rows)


@pytest.mark.parametrize("rotate", [0, 90])
def test_columns_that_are_drawn_row_by_row_are_read_one_after_the_other(paragraphs, rotate):
    left = ["The beekeepers met in the old mill,", "and agreed that the hives by the", "orchard will be moved to the"]
    right = ["heather in August. Each member", "lends one strap for the journey", "and marks it with a name."]
    assert " ".join(paragraphs(pdf(side_by_side(left, right), rotate=rotate))) == " ".join(left + right)


def test_a_table_with_long_cells_is_read_row_by_row(paragraphs):
    left = ["Name of the insured, in full", "Date on which cover begins", "Amount payable each month"]
    right = ["Wren Marsh, of Harbour Street", "the first of June, at twelve noon", "fifty pounds, by direct debit"]
    assert paragraphs(pdf(side_by_side(left, right))) == [" ".join(row) for row in zip(left, right, strict=True)]


@pytest.mark.parametrize(
    ("above", "below", "expected"),
    [
        ("main-", "tenance", "maintenance"),
        ("AGREE-", "MENT", "AGREEMENT"),
        ("Versiche-", "rung", "Versicherung"),
        ("re-", "sign, as all re-sign", "re-sign, as all re-sign"),
        ("self-", "employed", "self-employed"),
        ("7731-", "4402", "7731-4402"),
        ("NFL-", "Team", "NFL-Team"),
        ("www.old-", "millhq.example", "www.old-millhq.example"),
        ("pre-", "and post-war", "pre- and post-war"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_only_if_it_is_real(paragraphs, above, below, expected):
    start = "After a long talk the committee wrote down"
    assert paragraphs(pdf(lines(700, [f"{start} {above}", below]))) == [f"{start} {expected}"]


def test_a_sentence_runs_over_a_page_break_past_footnote_footer_and_header(stored, write):
    def margins(number):
        return text(72, 40, f"Harbour Lettings, page {number}") + text(72, 805, "Tenancy of the flat")

    first = margins(1) + lines(160, LEASE) + text(72, 115, "1 See the schedule.", 8)
    second = margins(2) + lines(760, ["sublet the attic room. Bicycles are kept in the yard."])
    one, two = stored(write("a.pdf", pdf(first, second)))
    assert one.page == 1 and "the tenant may not sublet the attic room." in one.text
    assert (two.page, two.text) == (2, "Bicycles are kept in the yard.\n\nHarbour Lettings, page 2")


def test_a_sentence_is_joined_from_lines_that_stand_alone_in_the_margins(paragraphs):
    first = text(72, 130, "Rent is due monthly.") + text(72, 90, "The tenant may not")
    second = text(72, 770, "sublet the attic room.") + text(72, 730, "Bicycles are kept in the yard.")
    assert "The tenant may not sublet the attic room." in paragraphs(pdf(first, second))


def test_a_heading_does_not_finish_the_page_before_it(paragraphs):
    assert paragraphs(pdf(lines(160, LEASE), text(72, 700, "Schedule of repairs")))[-1] == "Schedule of repairs"


def test_a_field_can_be_forgotten_and_stays_out(keyword_memory, write):
    page = lines(700, ["Owner", "", "Colour"])
    fields = [field("a", 180, 700, "/FT/Tx/V(Wren Castellane)"), field("b", 180, 672, "/FT/Tx/V(moss green)")]
    keyword_memory.add(write("a.pdf", pdf(page, annotations=fields)))
    keyword_memory.forget(matching="Castellane")
    keyword_memory.add(write("a.pdf", pdf(page + text(72, 500, "Renewed."), annotations=fields)))
    assert keyword_memory.search("Renewed").hits and not keyword_memory.search("Castellane").hits


@pytest.mark.parametrize("first_letter", ["0044", "e041"], ids=["shifted", "private use"])
def test_a_font_that_misnames_its_letters_is_read_by_ocr(paragraphs, first_letter):
    assert paragraphs(pdf(lines(700, LEASE), first_letter=first_letter)) == [" ".join(LEASE)]


def test_without_ocr_such_pages_are_reported_and_the_rest_is_stored(keyword_memory, write, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    pages = text(72, 700, "7731 4402"), lines(700, LEASE), lines(700, LEASE)
    report = keyword_memory.add(write("a.pdf", pdf(*pages, first_letter="0044")))
    assert any("pages 2–3" in note and "[capture]" in note for note in report.notes)
    assert [hit.text for hit in keyword_memory.search("7731 odqgorug").hits] == ["7731 4402"]


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_turned_scan_is_read_beside_its_stamp(paragraphs, degrees):
    stamp = "Scanned at the front desk on the office copier, tray two, page 1 of 1"
    picture = drawing(NOTICE, (800, 300), top=100).rotate(degrees, expand=True)
    assert " ".join(paragraphs(scan(picture, stamp))) == " ".join([*NOTICE.split(), stamp])


def test_a_scan_in_a_script_that_ocr_cannot_read_is_reported(keyword_memory, write):
    picture = drawing("Арендатор не имеет права сдавать комнату\nбез письменного согласия владельца", (800, 400))
    report = keyword_memory.add(write("a.pdf", scan(picture)))
    assert report.added == 0 and "page 1" in report.skipped[0].reason and "ocr.languages" in report.skipped[0].reason


@pytest.mark.parametrize(
    ("base", "rise", "script", "expected"),
    [("10", 4, "6", "10^6"), ("10", 4, "-12", "10^-12"), ("CO", -2, "2", "CO2"), ("10", 0, "6", "106")],
)
def test_a_raised_number_does_not_join_the_one_before_it(paragraphs, base, rise, script, expected):
    page = f"BT /F 11 Tf 72 700 Td (We found {base}) Tj /F 7 Tf {rise} Ts ({script}) Tj /F 11 Tf 0 Ts (, or so.) Tj ET"
    assert paragraphs(pdf(page)) == [f"We found {expected}, or so."]


def test_a_number_broken_at_its_hyphen_in_a_narrow_column_stays_whole(paragraphs):
    assert paragraphs(pdf(lines(700, ["Call 0161-496-", "0123 now."]))) == ["Call 0161-496-0123 now."]


@pytest.mark.parametrize("is_labelled", [False, True])
def test_a_right_to_left_word_is_read_from_the_right(paragraphs, is_labelled):
    """Browsers label each shaped letter with its text. Here A, B and C draw the first letters of Hebrew."""
    letters = {"C": "05D2", "B": "05D1", "A": "05D0"}
    label = "/Span<</ActualText<FEFF{}>>>BDC ({}) Tj EMC " if is_labelled else "({1}) Tj "
    page = "BT /F 11 Tf 72 700 Td " + "".join(label.format(code, name) for name, code in letters.items()) + "ET"
    assert paragraphs(pdf(page, first_letter="05D0")) == ["אבג"]


@pytest.mark.parametrize(
    ("given", "places", "expected"),
    [("وال", [2, 1, 1], "ولا"), ("وال", [3, 2, 1], "وال"), ("مع Li Bo", [8, 7, 6, 4, 5, 3, 1, 2], "مع Bo Li")],
)
def test_ligatures_and_latin_words_in_arabic_follow_their_places(given, places, expected):
    assert restore_reading_order(given, lambda index: Box(places[index], 0, places[index] + 1, 2)) == expected
