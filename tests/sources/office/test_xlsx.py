import io
import zipfile
from datetime import UTC, date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from openpyxl.styles.numbers import BUILTIN_FORMATS

from stilltrue.sources.office.cell_formats import format_cell

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1200.0, "General", "1200"),
        (0.125, "0%", "13%"),
        (0.125, "0.0%", "12.5%"),
        (0.5, "#.0#", ".5"),
        (1234.5, ACCOUNTING, "$1,234.50"),
        (-1234.5, ACCOUNTING, "$(1,234.50)"),
        (875, BUILTIN_FORMATS[44], "$875.00"),
        (0, ACCOUNTING, "$-"),
        (-12.5, "#,##0.00\\ [$€-407]", "-12.50 €"),
        (-5, "0.00;[Red]0.00", "-5.00"),
        (2134, "00000", "02134"),
        (5550123456, "[<=9999999]###-####;(###) ###-####", "(555) 012-3456"),
        (1_500_000, '0.0,,"M"', "1.5M"),
        (3, 'General" kg"', "3 kg"),
        (1.5, "# ?/?", "1.5"),
        (True, "General", "TRUE"),
        (datetime(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
        (datetime(2026, 3, 4, 9, 30), "d/m/yy h:mm", "2026-03-04 09:30"),
        (datetime(2026, 3, 4), "[$-809]d mmmm yyyy;@", "4 March 2026"),
        (datetime(2026, 3, 1), "mmm-yy", "March 2026"),
        (time(9, 30), "h:mm", "09:30"),
        (time(9, 29, 59, 999000), "h:mm", "09:30"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05"),
    ],
)
def test_a_cell_is_written_as_the_sheet_shows_it(value, number_format, shown):
    assert format_cell(value, number_format) == shown


@pytest.mark.parametrize("margin", [[], [None, None]])
def test_a_row_has_its_headings_title_sheet_and_date(stored, write, margin):
    rows = [["Fair costs"], [], ["Date", "Item", "Cost"], [date(2024, 3, 4), "Tent", 1200], [], [None, "Ice"]]
    book = workbook(Costs=[margin + row for row in rows])
    book["Costs"].cell(4, len(margin) + 3).number_format = '"£"#,##0.00'
    chunks = stored(write("fair.xlsx", saved(book)))
    assert [(chunk.title, chunk.heading, chunk.text) for chunk in chunks] == [
        ("Fair costs", "Costs", "Date: 2024-03-04\nItem: Tent\nCost: £1,200.00"),
        ("Fair costs", "Costs", "Item: Ice"),
    ]
    assert chunks[0].time == datetime(2024, 3, 4, tzinfo=UTC)


def test_an_equal_row_on_two_sheets_is_kept_for_each(stored, write):
    rows = [["Name", "Task"], ["Ana", "Gate"]]
    chunks = stored(write("rota.xlsx", saved(workbook(Friday=rows, Sunday=rows))))
    assert [chunk.heading for chunk in chunks] == ["Friday", "Sunday"]


def test_struck_out_cells_and_words_are_left_out(stored, write):
    price = CellRichText(TextBlock(InlineFont(strike=True), "950"), "875")
    book = workbook(Sheet1=[["Item", "Price"], ["Tent", price], ["Stage", 400]])
    for cell in book["Sheet1"][3]:
        cell.font = Font(strike=True)
    assert [chunk.text for chunk in stored(write("a.xlsx", saved(book)))] == ["Item: Tent\nPrice: 875"]


def test_a_merged_cell_belongs_to_each_of_its_rows(stored, write):
    book = workbook(Sheet1=[["Team", "Name"], ["Gate", "Ana"], [None, "Bo"], [None, "Cy"]])
    book["Sheet1"].merge_cells("A2:A3")
    texts = [chunk.text for chunk in stored(write("a.xlsx", saved(book)))]
    assert texts == ["Team: Gate\nName: Ana", "Team: Gate\nName: Bo", "Name: Cy"]


def test_a_formula_gives_its_saved_result_or_is_reported(keyword_memory, kept, zipped):
    archive = zipfile.ZipFile(io.BytesIO(saved(workbook(Sheet1=[["Item", "Sum"], ["Tent", "=2*3"], ["Ice", "=1+1"]]))))
    parts = {name: archive.read(name).replace(b"2*3</f>", b"2*3</f><v>6</v>") for name in archive.namelist()}
    report = keyword_memory.add(zipped("a.xlsx", parts))
    assert [chunk.text for chunk in kept()] == ["Item: Tent\nSum: 6", "Item: Ice"]
    assert "1 formula with no saved result" in str(report.notes)


def test_hidden_sheets_and_sheets_of_passwords_are_left_out_and_reported(keyword_memory, kept, write):
    logins = [["Site", "Password"], ["bank", "tr0ub4dor&3x"]]
    book = workbook(Bills=[["Item", "Cost"], ["Gas", 40]], Logins=logins, Old=[["Item", "Cost"], ["Gas", 30]])
    book["Old"].sheet_state = "hidden"
    notes = str(keyword_memory.add(write("a.xlsx", saved(book))).notes)
    assert [chunk.text for chunk in kept()] == ["Item: Gas\nCost: 40"]
    assert "column of passwords" in notes and "hidden sheet" in notes
    report = keyword_memory.add(write("b.xlsx", saved(workbook(Logins=logins))))
    assert "column of passwords" in report.skipped[0].reason


def test_a_password_stays_beside_a_label_that_is_to_its_left(stored, write):
    chunks = stored(write("a.xlsx", saved(workbook(Wifi=[["Network", "Home"], ["Password", "tr0ub4dor&3x"]]))))
    assert [chunk.text.partition(":")[0] for chunk in chunks] == ["Network", "Password"]


def test_an_edit_replaces_its_row_and_an_erased_row_stays_out(keyword_memory, stored, write):
    rows = [["Item", "Cost"], ["Therapy with Dr Quill", 90]]
    stored(write("a.xlsx", saved(workbook(Bills=[*rows, ["Gas", 40]]))))
    keyword_memory.forget(matching="Therapy")
    path = write("a.xlsx", saved(workbook(Bills=[*rows, ["Gas", 45]])))
    assert [chunk.text for chunk in stored(path)] == ["Item: Gas\nCost: 45"]
    assert keyword_memory.add(path).added == 0


def test_a_piped_workbook_is_recognised(stored):
    chunks = stored(io.BytesIO(saved(workbook(Bills=[["Item", "Cost"], ["Gas", 40]]))))
    assert [chunk.text for chunk in chunks] == ["Item: Gas\nCost: 40"]


def test_a_strict_workbook_is_read_with_its_dates_and_superscripts(stored, zipped):
    area = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "2"))
    book = workbook(Plots=[["Plot", "Area", "Let"], ["North", area, date(2026, 3, 4)]])
    book.iso_dates = True
    with zipfile.ZipFile(io.BytesIO(saved(book))) as usual:
        parts = {name: usual.read(name) for name in usual.namelist()}
    for kind in (b"spreadsheetml", b"officeDocument"):
        old, new = b"schemas.openxmlformats.org/%b/2006" % kind, b"purl.oclc.org/ooxml/%b" % kind
        parts = {name: data.replace(old, new) for name, data in parts.items()}
    [row] = stored(zipped("a.xlsx", parts))
    assert row.text == "Plot: North\nArea: 10^2\nLet: 2026-03-04"
