from datetime import UTC, datetime, timedelta

import pytest
from dateutil.rrule import rrulestr
from exports import calendar, event
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import Memory
from stilltrue.sources.calendars import recurrence

BERLIN = ";TZID=Europe/Berlin:"
OWN_ZONE = """BEGIN:VTIMEZONE\nTZID:Customized Time Zone
BEGIN:STANDARD\nDTSTART:16010101T030000\nTZOFFSETFROM:+0200\nTZOFFSETTO:+0100
RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH=10\nEND:STANDARD
BEGIN:DAYLIGHT\nDTSTART:16010101T020000\nTZOFFSETFROM:+0100\nTZOFFSETTO:+0200
RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH=3\nEND:DAYLIGHT\nEND:VTIMEZONE"""


def times(chunks):
    return sorted(f"{chunk.time:%m-%d %H:%M}" for chunk in chunks)


def test_an_event_shows_when_where_and_with_whom(stored, write):
    lines = [f"DTEND{BERLIN}20240301T113000", "LOCATION:Pier 4\\, north", "DESCRIPTION:Bring\\nthe pa\n pers"]
    lines += ['ATTENDEE;CN="Costa, Ana":mailto:ana@example.org', "BEGIN:VALARM", "DESCRIPTION:Ring", "END:VALARM"]
    [chunk] = stored(write("a.ics", calendar(event("a", "Survey", BERLIN + "20240301T100000", *lines))))
    assert (chunk.time, chunk.title, chunk.app) == (datetime(2024, 3, 1, 9, tzinfo=UTC), "Survey", "Calendar")
    assert chunk.text == "Survey, 09:00 to 10:30, at Pier 4, north\n\nWith Costa, Ana\n\nBring\nthe papers"


@pytest.mark.parametrize(
    "zone",
    ["Europe/Berlin", "W. Europe Standard Time", '"(UTC+01:00) Amsterdam, Berlin"', "Customized Time Zone"],
)
def test_a_series_keeps_its_hour_when_the_clocks_change(stored, write, zone):
    series = event("a", "Choir", f";TZID={zone}:20240325T190000", "RRULE:FREQ=WEEKLY;COUNT=2")
    assert times(stored(write("a.ics", calendar(OWN_ZONE, series)))) == ["03-25 18:00", "04-01 17:00"]


def test_an_all_day_event_is_on_its_day_in_any_zone(home, write, monkeypatch):
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    with Memory(home) as memory:
        days = event("a", "Fair", ";VALUE=DATE:20240301", "DTEND;VALUE=DATE:20240304")
        memory.add(write("a.ics", calendar(days)), embed=False)
        chunk = memory.show("chunk_1")
    assert times([chunk]) == ["03-01 00:00"] and "until 3 Mar 2024" in chunk.text


def test_exceptions_remove_move_cancel_and_add_days(stored, write):
    rule = ["RRULE:FREQ=DAILY;UNTIL=20240305T090000Z", "EXDATE:20240302T090000Z", f"RDATE{BERLIN}20240309T100000"]
    moved = event("a", "Late standup", BERLIN + "20240303T150000", f"RECURRENCE-ID{BERLIN}20240303T100000")
    off = event("a", "Standup", BERLIN + "20240304T100000", "RECURRENCE-ID:20240304T090000Z", "STATUS:CANCELLED")
    chunks = stored(write("a.ics", calendar(moved, event("a", "Standup", BERLIN + "20240301T100000", *rule), off)))
    assert times(chunks) == ["03-01 09:00", "03-03 14:00", "03-04 09:00", "03-05 09:00", "03-09 09:00"]
    assert [chunk.title for chunk in chunks[1:3]] == ["Late standup", "Cancelled: Standup"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_moved_meeting_leaves_its_old_time_whichever_export_comes_first(stored, write, order):
    old = event("a", "Survey", ":20240301T090000Z", "LAST-MODIFIED:20240201T000000Z")
    new = event("a", "Survey", ":20240308T090000Z", "LAST-MODIFIED:20240220T000000Z", "SEQUENCE:1")
    assert times(stored([write("old.ics", calendar(old)), write("new.ics", calendar(new))][::order])) == ["03-08 09:00"]


def test_a_meeting_can_still_be_moved_after_an_export_was_read_back(stored, write, tmp_path):
    with Memory(tmp_path / "first") as first:
        old = event("a", "Survey", ":20240301T090000Z", "LAST-MODIFIED:20240201T000000Z")
        first.add(write("old.ics", calendar(old)), embed=False)
        first.export(tmp_path / "all.jsonl")
    new = event("a", "Survey", ":20240308T090000Z", "LAST-MODIFIED:20240220T000000Z")
    assert times(stored(tmp_path / "all.jsonl")) == ["03-01 09:00"]
    assert times(stored(write("new.ics", calendar(new)))) == ["03-08 09:00"]


def test_a_calendar_at_a_url_loses_what_was_deleted_there(keyword_memory, site):
    events = [event(name, name, ":20240301T090000Z") for name in ("Survey", "Choir")]
    for count, expected in ((2, (2, 0)), (1, (0, 1))):
        site.pages["/basic"] = 200, {"Content-Type": "text/calendar"}, calendar(*events[:count]).encode()
        report = keyword_memory.add(site.url + "/basic")
        assert (report.added, report.removed) == expected


def test_an_endless_series_reaches_a_year_ahead_and_further_later(stored, write, home):
    path = write("a.ics", calendar(event("a", "Rent", ";VALUE=DATE:20260105", "RRULE:FREQ=MONTHLY")))
    assert f"{stored(path)[-1].time:%F}" == "2027-03-05"
    with Memory(home, now="2026-05-09") as later:
        assert later.add(path).added == 2


@pytest.mark.parametrize(
    ("rule", "count", "told"),
    [
        ("FREQ=SECONDLY", 1, "Only its first day"),
        ("FREQ=DAILY;INTERVAL=0", 1, "Only its first day"),
        ("FREQ=DAILY;BYHOUR=" + ",".join(map(str, range(24))), 5001, "only 5,000"),
        ("FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", 1, ""),
    ],
)
def test_a_rule_without_end_is_bounded(keyword_memory, write, rule, count, told):
    report = keyword_memory.add(write("a.ics", calendar(event("a", "Tick", ":20240301T090000Z", f"RRULE:{rule}"))))
    assert report.added == count and told in "".join(report.notes)


def test_many_rules_for_days_that_never_come_are_refused(keyword_memory, write):
    never = [
        event(f"e{n}", "Never", ":20240301T090000Z", "RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30") for n in range(999)
    ]
    assert "never come" in keyword_memory.add(write("a.ics", calendar(*never))).skipped[0].reason


def test_a_bad_event_and_a_cut_spoil_no_other(keyword_memory, write):
    events = [event("a", "Bad", ":soon"), event("b", "Good", ":20240301T090000Z"), event("c", "Cut", ":20240301")]
    report = keyword_memory.add(write("a.ics", calendar(*events)[:-35]))
    assert report.added == 1
    assert ["cut short after event 2" in report.skipped[0].reason, "Event 1 (Bad)" in report.skipped[1].reason] == [
        True
    ] * 2


@pytest.mark.parametrize("description", ["", "DESCRIPTION:" + "We go through what is open and what is blocked. " * 3])
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did I do the day before the last platform sync?", "tiller"),
        ("What did I do the day before the first platform sync?", "anchor"),
        ("What did I do the week before the boat survey?", "tiller"),
        ("When is the next platform sync?", "12 Mar 2026"),
        ("When was the last platform sync?", "5 Mar 2026"),
    ],
)
def test_events_anchor_questions(keyword_memory, write, description, question, expected):
    title = "Platform sync for the harbour booking team and its friends in billing and support"
    series = event("a", title, ":20180104T100000Z", "RRULE:FREQ=WEEKLY", description)
    done = {"2018-01-03": "anchor", "2026-02-18": "mast", "2026-03-04": "tiller"}
    notes = [{"text": f"I painted the {part}.", "time": f"{day}T15:00"} for day, part in done.items()]
    keyword_memory.add([write("a.ics", calendar(series, event("b", "Boat survey", ":20260309T080000Z"))), *notes])
    text = keyword_memory.ask(question).text
    assert expected in text and "mast" not in text


def test_a_digest_lists_a_series_once_and_a_meeting_is_no_reading(keyword_memory, write):
    series = event("a", "Standup", ":20260101T090000Z", "RRULE:FREQ=DAILY")
    keyword_memory.add([write("a.ics", calendar(series)), {"text": "Eight knots.", "time": "2026-02-16T15:00"}])
    done, read = (keyword_memory.ask(f"What did I {verb} last month?").sources for verb in ("do", "read"))
    assert ([one.app for one in done], [one.text for one in read]) == (["Calendar", None], ["Eight knots."])


def test_the_public_samples(stored, samples):
    chunks = stored(samples / "ics")
    assert len({chunk.title for chunk in chunks}) > 8 and {chunk.app for chunk in chunks} == {"Calendar"}


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1)).map(lambda start: start.replace(microsecond=0)),
    st.sampled_from(["DAILY", "WEEKLY", "WEEKLY;BYDAY=MO,FR", "MONTHLY;BYDAY=-1FR", "MONTHLY;BYMONTHDAY=29", "YEARLY"]),
    st.integers(1, 5),
)
def test_moving_a_series_by_whole_cycles_changes_none_of_its_days(start, rule, interval):
    rule, horizon = f"FREQ={rule};INTERVAL={interval}", start + timedelta(days=900)
    expected = rrulestr(rule, dtstart=start).between(start, horizon, inc=True)
    assert recurrence.expand_rule(rule, start, UTC, horizon).starts == expected


def test_an_erased_series_gets_no_new_days_but_one_erased_day_does_not_end_it(keyword_memory, write, home, kept):
    series = [event(name, name, ":20260301T090000Z", "RRULE:FREQ=MONTHLY") for name in ("Therapy", "Choir")]
    keyword_memory.add(path := write("a.ics", calendar(*series)))
    keyword_memory.forget(kept()[-1].id, matching="Therapy")
    with Memory(home, now="2026-05-09") as later:
        assert later.add(path).added == 2 and later.search("therapy").hits == []


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2), (2, 0, 1)])
def test_invitations_that_move_one_day_of_a_series_replace_that_day(stored, write, order):
    lines = [
        ("0301T10", "RRULE:FREQ=DAILY;COUNT=3", "LAST-MODIFIED:20240201T000000Z"),
        ("0302T15", f"RECURRENCE-ID{BERLIN}20240302T100000", "LAST-MODIFIED:20240202T000000Z"),
        ("0302T17", "RECURRENCE-ID:20240302T090000Z", "LAST-MODIFIED:20240203T000000Z"),
    ]
    for index in order:
        start, *rest = lines[index]
        chunks = stored(write(f"{'abc'[index]}.ics", calendar(event("a", "Choir", f"{BERLIN}2024{start}0000", *rest))))
    assert times(chunks) == ["03-01 09:00", "03-02 16:00", "03-03 09:00"]


def test_a_later_export_of_a_series_replaces_an_invitation_to_one_day(stored, write):
    moved = ["RECURRENCE-ID:20240302T090000Z", "LAST-MODIFIED:20240202T000000Z"]
    stored(write("invite.ics", calendar(event("a", "Standup", BERLIN + "20240302T150000", *moved))))
    series = ["RRULE:FREQ=DAILY;COUNT=2", "LAST-MODIFIED:20240203T000000Z"]
    chunks = stored(write("work.ics", calendar(event("a", "Standup", BERLIN + "20240301T100000", *series))))
    assert times(chunks) == ["03-01 09:00", "03-02 09:00"]
