import csv
import io
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stilltrue import Memory

ROWS = [["Date", "Shop", "Note"], ["2024-03-04", "Café, Porto", "two\nlines"], ["2024-03-25", "Ferry; north", ""]]
TEXTS = ["Date: 2024-03-04\nShop: Café, Porto\nNote: two\nlines", "Date: 2024-03-25\nShop: Ferry; north"]


def table(rows, separator=","):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("above", [[], [["Spending"], []], [["Spending", "", ""], ["", "", ""]]])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_row_is_a_chunk_with_its_headings_however_it_was_saved(stored, write, separator, above, encoding):
    chunks = stored(
        write("Spending.CSV", table([*above, *ROWS[:2], ["", "", ""], ROWS[2]], separator).encode(encoding))
    )
    assert [(chunk.title, chunk.text) for chunk in chunks] == [("Spending", text) for text in TEXTS]
    assert chunks[0].time == datetime(2024, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize("days", ["04/03/2024 25/03/2024", "3/4/24 3/25/24", "4.3.2024 5.3.2024", "4-Mar-24 5-Mar-24"])
def test_the_order_of_day_and_month_is_settled_by_the_column(stored, write, days):
    chunks = stored(write("a.csv", "date,time,what\n" + "".join(f"{day},9:30,x\n" for day in days.split())))
    assert chunks[0].time == datetime(2024, 3, 4, 9, 30, tzinfo=UTC)


def test_ambiguous_dates_name_the_line_and_the_option(keyword_memory, write):
    report = keyword_memory.add(write("a.csv", "date,what\n04/03/2024,x\n"))
    assert report.added == 0 and "Line 2: 04/03/2024" in report.skipped[0].reason


def test_a_birthday_does_not_date_its_row(stored, write):
    assert stored(write("a.csv", "name,birth date\nAna,1990-03-04\n"))[0].time.year > 2020


def test_an_edited_table_changes_only_its_edited_rows(keyword_memory, write):
    keyword_memory.add(write("a.csv", table([*ROWS, ROWS[2]])))
    report = keyword_memory.add(write("a.csv", table([ROWS[0], ["2024-03-01", "Bakery", ""], ROWS[2], ROWS[2]])))
    assert (report.added, report.unchanged, report.removed) == (1, 2, 1)


def test_a_password_managers_export_is_never_stored(keyword_memory, write):
    report = keyword_memory.add(
        write("logins.csv", "name,url,login_password\nBank,https://example.org,made-up\n").parent
    )
    assert report.added == 0 and "passwords" in report.skipped[0].reason


def test_a_table_that_is_cut_in_a_quote_says_so(keyword_memory, write):
    report = keyword_memory.add(write("a.csv", 'what,note\na,b\nc,"cut her'))
    assert report.added == 2 and "Line 3" in report.skipped[0].reason


CELL = st.text('ab é,;|"\t', min_size=1, max_size=8).map(lambda text: f"x{text}x")


@settings(max_examples=40)
@given(st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=5, unique_by=str), st.sampled_from(",;\t"))
def test_whatever_the_cells_hold_each_is_under_its_heading(rows, separator):
    with tempfile.TemporaryDirectory() as folder, Memory(f"{folder}/home") as memory:
        with Path(folder, "a.csv").open("w", encoding="utf-8-sig", newline="") as file:
            file.write(table([["one", "two", "three"], *rows], separator))
        memory.add(f"{folder}/a.csv", embed=False)
        assert memory.show("chunk_1").text.split() == "one: {} two: {} three: {}".format(*rows[0]).split()


def test_a_spreadsheets_day_numbers_are_dates_and_a_code_fence_is_no_row(stored, write):
    chunks = stored(write("a.csv", "```csv\nDate,Shop\n45355,Ferry\n45356.5,Bakery\n```\n"))
    assert [(f"{chunk.time:%F %H}", chunk.title) for chunk in chunks] == [
        ("2024-03-04 00", "a"),
        ("2024-03-05 12", "a"),
    ]


def test_two_like_rows_of_one_day_are_two_wherever_they_stand(stored, write):
    assert len(stored(write("a.csv", "Date,Shop\n2024-03-04,Ferry\n2024-03-05,Bakery\n2024-03-04,Ferry\n"))) == 3


def test_notions_dates_are_read_and_one_that_is_not_is_noted(keyword_memory, write, kept):
    report = keyword_memory.add(write("a.csv", 'Date,Shop\n"March 5, 2024 3:15 PM (GMT+1)",Ferry\n3. März 2024,Bakery'))
    assert kept()[0].time == datetime(2024, 3, 5, 14, 15, tzinfo=UTC) and "Line 3" in report.notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        "Ana,Porto,ana@example.org\nBo,Leeds,bo@example.org",
        "Ana,nurse,+44 20 7946 0321\nBo,baker,07700 900654",
        "Ana,1990\nBo,1985",
        "Ana,Porto,4 March 1990\nBo,Leeds,12 May 1985",
        "Ana,Porto,nurse\nBo,Leeds,baker\nCy,Porto,cook",
        "Ana Silva,Porto,nurse\nBo Chen,Leeds,baker",
        "Ana,12 Mill Lane\nBo,7 High Street",
        "Ana\nBo\nCy",
        "Phone,020 7946 0321\nEmail,ana@example.org",
    ],
)
def test_a_table_without_headings_keeps_its_first_person(stored, write, rows):
    assert [chunk.text for chunk in stored(write("a.csv", rows))] == [
        row.replace(",", "\n") for row in rows.split("\n")
    ]


@pytest.mark.parametrize(
    "rows",
    [
        "Full Name,Home Town\nAna Silva,San Remo",
        "Lead Singer,Band\nAna Silva,The Oars",
        "Land,2023,2024\nPeru,1950,2010",
        "Pupil,1,2,3\nAna,7,9,8",
        "Shop,2024-03-01,2024-03-02\nFerry,7,9",
        "Kunde,Betrag\nAna,12\nKunde,Betrag",
        "Shop,Q1 2024,Q2 2024\nFerry,7,9",
    ],
)
def test_headings_that_look_like_data_stay_headings(stored, write, rows):
    first, second, *_ = (row.split(",") for row in rows.split("\n"))
    assert [chunk.text for chunk in stored(write("a.csv", rows))] == ["\n".join(map("{}: {}".format, first, second))]


def test_a_first_row_that_could_be_either_is_noted(keyword_memory, write):
    assert "Line 1 was taken for the headings" in keyword_memory.add(write("a.csv", "Ana,Porto\nBo,Leeds")).notes[0]


def test_a_sheet_without_headings_keeps_its_first_person(stored, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Ana", "Porto", 34], ["Bo", "Leeds", 51]):
        workbook.active.append([None, *row])
    workbook.save(tmp_path / "a.xlsx")
    assert [chunk.text for chunk in stored(tmp_path / "a.xlsx")] == ["Ana\nPorto\n34", "Bo\nLeeds\n51"]
