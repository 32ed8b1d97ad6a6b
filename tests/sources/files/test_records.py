import json
from datetime import UTC, date, datetime

import pytest

RECORD = {
    "text": "Let's meet at the harbour.",
    "time": "2026-03-02T09:30:00",
    "author": "Ana",
    "thread": "planning",
    "app": "Signal",
    "title": "Weekend",
    "url": "https://example.org/m",
    "ref": "m-17",
}
LINE = json.dumps(RECORD)
WHEN = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINE),
        ("a.JSONL", f"\ufeff\r\n\r\n{LINE}\r\n\r\n"),
        ("a.ndjson", LINE.encode("utf-16")),
        ("a.jsonl", json.dumps({f" {name.title()}": value for name, value in RECORD.items()} | {"extra": [1]})),
        ("a.jsonl", json.dumps(RECORD, indent=2)),
        ("a.json", json.dumps([RECORD], indent=2)),
        ("a.json", json.dumps([RECORD])),
        ("a.jsonl", LINE.replace('"time"', '"timestamp"')),
    ],
    ids=range(8),
)
def test_a_record_keeps_its_fields_however_the_file_was_saved(stored, write, name, content):
    [chunk] = stored(write(name, content))
    assert chunk.time == WHEN
    assert all(getattr(chunk, field) == RECORD[field] for field in ("text", "author", "app", "title", "url", "ref"))


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-02 09:30", "2026-03-02T10:30+01:00", "2026-03-02T09:30:00Z", "2026/03/02 09:30", "02.03.2026 09:30"),
        *("March 2, 2026 9:30 AM", "Mon, 02 Mar 2026 04:30:00 EST", "2 Mar 2026 11:30 GMT+2", "1772443800"),
        *(1772443800, 1772443800000, WHEN),
    ],
)
def test_a_chunk_carries_the_time_it_happened(stored, written):
    assert stored({"text": "x", "time": written})[0].time == WHEN


def test_a_time_with_no_offset_is_local_and_results_carry_the_offset(home, monkeypatch):
    from stilltrue import Memory

    monkeypatch.setenv("TZ", "Europe/Berlin")
    with Memory(home) as memory:
        memory.add([{"text": "a", "time": "2026-07-01T12:00"}, {"text": "b", "time": date(2026, 1, 1)}], embed=False)
        times = [memory.show(n).time.isoformat() for n in ("1", "2")]
    assert times == ["2026-07-01T12:00:00+02:00", "2026-01-01T00:00:00+01:00"]


def test_a_date_with_no_clear_order_is_refused_until_the_order_is_set(keyword_memory, write):
    file = write("a.jsonl", [{"text": "x", "time": "02/03/2026"}])
    [skipped] = keyword_memory.add(file).skipped
    assert "Line 1" in skipped.reason and "time.date_order" in skipped.reason
    keyword_memory.config.set("time.date_order", "DMY")
    keyword_memory.add(file)
    assert keyword_memory.show("chunk_1").time.date() == date(2026, 3, 2)


@pytest.mark.parametrize(
    "line",
    [
        *("{broken", '"a string"', '{"body": "x"}', '{"text": 5}', '{"text": "x", "author": {"name": "Ana"}}'),
        *('{"text": "x", "time": "soon"}', '{"text": "x", "time": "March 2"}', '{"text": "x", "time": 1e400}'),
        *('{"text": "x", "time": true}', '{"text": "x", "time": "0001-01-01"}', '{"a":' * 100_000),
    ],
    ids=range(11),
)
def test_a_bad_line_is_reported_by_number_and_the_rest_go_on(keyword_memory, write, line):
    report = keyword_memory.add(write("a.jsonl", f'{LINE}\n{line}\n{{"text": "last"}}'))
    assert report.added == 2 and [entry.reason[:7] for entry in report.skipped] == ["Line 2:"]


def test_a_flood_of_bad_lines_is_summed_up(keyword_memory, write):
    skipped = keyword_memory.add(write("a.jsonl", "nonsense\n" * 500)).skipped
    assert len(skipped) == 21 and "480 more" in skipped[-1].reason


def test_half_a_surrogate_pair_does_not_lose_the_record(stored, write):
    assert stored(write("a.jsonl", '{"text": "cut \\ud83d emoji", "ref": "\\ud83d"}'))[0].text == "cut \ufffd emoji"


def test_short_records_stay_apart_and_a_thread_is_in_time_order_whenever_it_arrives(keyword_memory):
    for day in (3, 1, 4, 2):
        keyword_memory.add([{"text": f"day {day}", "thread": thread, "time": f"2026-01-0{day}"} for thread in "ab"])
    shown = keyword_memory.show("chunk_1", neighbours=5)
    assert [chunk.text for chunk in (*shown.before, shown, *shown.after)] == ["day 1", "day 2", "day 3", "day 4"]


def test_every_chunk_of_a_long_record_has_its_ref(stored):
    chunks = stored({"text": "A sentence of some length goes here. " * 100, "ref": 7})
    assert len(chunks) > 3 and {chunk.ref for chunk in chunks} == {"7"}
