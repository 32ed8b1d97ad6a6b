import json
from contextlib import closing
from datetime import UTC, datetime

import apsw
import pytest

NOON, NOON_SINCE_2001 = 1_704_110_400, 725_803_200


@pytest.fixture
def database(write):
    write("Safari/Bookmarks.plist", b"bplist00")
    write("Safari/notes.txt", "Not history")
    path = write("Safari/History.db", b"")
    with closing(apsw.Connection(str(path))) as sql:
        sql.execute(
            "PRAGMA journal_mode = WAL; CREATE TABLE history_items (id INTEGER PRIMARY KEY, url);"
            "CREATE TABLE history_visits (history_item, visit_time REAL, title, load_successful, redirect_destination);"
            "INSERT INTO history_items VALUES (1, 'https://example.org/knots?token=abc'), (2, 'https://example.org/x');"
            "INSERT INTO history_visits VALUES (1, ?1, 'Knots', 1, NULL), (1, ?1 + 60.5, 'Knots', 1, NULL), "
            "(2, ?1, 'Redirect', 1, 1), (2, ?1, 'Failed', 0, NULL)",
            (NOON_SINCE_2001,),
        ).fetchall()
        yield path


@pytest.fixture
def export(zipped):
    visit = {"url": "https://example.org/x", "time_usec": NOON * 10**6}
    history = [
        visit | {"url": "https://example.org/knots?token=abc", "title": "Knots"},
        visit | {"destination_url": "https://example.org/knots"},
        visit | {"latest_visit_was_load_failure": True},
    ]
    cards = {"metadata": {"data_type": "payment_cards"}, "payment_cards": [{"card_number": "4532015112830366"}]}
    files = {"Verlauf.json": {"metadata": {"data_type": "history"}, "history": history}, "PaymentCards.json": cards}
    return zipped("Safari.zip", {name: json.dumps(content) for name, content in files.items()})


def test_the_database_gives_pages_that_loaded_once_a_day(stored, database):
    [chunk] = stored(database.parent)
    assert (chunk.text, chunk.url, chunk.app) == ("Knots", "https://example.org/knots?token=", "Safari")
    assert chunk.time == datetime(2024, 1, 1, 12, tzinfo=UTC)


def test_the_export_gives_the_same_visits_and_no_cards(stored, export, database):
    chunks = stored(export)
    assert [(chunk.text, chunk.app, chunk.time.hour) for chunk in chunks] == [("Knots", "Safari", 12)]
    assert [chunk.id for chunk in stored(database)] == [chunks[0].id]
