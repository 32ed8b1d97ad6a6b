import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import Memory
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.periods.grammar import GRAMMAR

WEDNESDAY = UserCalendar(datetime(2026, 3, 11, 15, tzinfo=UTC), UTC)

CASES = """
today | 2026-03-11 | 2026-03-12
the day before yesterday | 2026-03-09 | 2026-03-10
three days ago | 2026-03-08 | 2026-03-09
on Tuesday | 2026-03-10 | 2026-03-11
on Wednesday | 2026-03-04 | 2026-03-05
last Friday | 2026-03-06 | 2026-03-07
Tuesday last week | 2026-03-03 | 2026-03-04
two Mondays ago | 2026-03-02 | 2026-03-03
Friday the 13th | 2026-02-13 | 2026-02-14
on the 22nd | 2026-02-22 | 2026-02-23
the 5th of last month | 2026-02-05 | 2026-02-06
on May 4th | 2025-05-04 | 2025-05-05
on 29 February | 2024-02-29 | 2024-03-01
the twenty-first of June, 2019 | 2019-06-21 | 2019-06-22
2025-12-31 | 2025-12-31 | 2026-01-01
31/12/2025 | 2025-12-31 | 2026-01-01
1.2.2026 | 2026-02-01 | 2026-02-02
the first Monday of February | 2026-02-02 | 2026-02-03
on New Year's Eve | 2025-12-31 | 2026-01-01
yesterday afternoon | 2026-03-10T12:00 | 2026-03-10T18:00
this morning | 2026-03-11T05:00 | 2026-03-11T12:00
last night | 2026-03-10T18:00 | 2026-03-11T06:00
between 2 and 4pm yesterday | 2026-03-10T14:00 | 2026-03-10T16:00
in the last 2 hours | 2026-03-11T13:00 | 2026-03-11T15:01
this week | 2026-03-09 | 2026-03-16
LAST WEEK | 2026-03-02 | 2026-03-09
3 weeks ago | 2026-02-16 | 2026-02-23
the week before last | 2026-02-23 | 2026-03-02
the week of 4 February | 2026-02-02 | 2026-02-09
the last week of February | 2026-02-22 | 2026-03-01
a couple of weeks ago | 2026-02-16 | 2026-03-02
over the past week | 2026-03-04 | 2026-03-12
last weekend | 2026-03-07 | 2026-03-09
at the weekend | 2026-03-07 | 2026-03-09
two weekends ago | 2026-02-28 | 2026-03-02
the weekend of 20 February | 2026-02-21 | 2026-02-23
last month | 2026-02-01 | 2026-03-01
in March | 2026-03-01 | 2026-04-01
last March | 2025-03-01 | 2025-04-01
in May | 2025-05-01 | 2025-06-01
about May 2022 | 2022-05-01 | 2022-06-01
in June last year | 2025-06-01 | 2025-07-01
two months ago | 2026-01-01 | 2026-02-01
early January | 2026-01-01 | 2026-01-11
late March | 2025-03-21 | 2025-04-01
last quarter | 2025-10-01 | 2026-01-01
in Q2 | 2025-04-01 | 2025-07-01
the third quarter of 2024 | 2024-07-01 | 2024-10-01
the first half of 2025 | 2025-01-01 | 2025-07-01
last summer | 2025-06-01 | 2025-09-01
last year | 2025-01-01 | 2026-01-01
in 2003 | 2003-01-01 | 2004-01-01
so far this year | 2026-01-01 | 2026-03-12
in the 90s | 1990-01-01 | 2000-01-01
between 4 and 9 May | 2025-05-04 | 2025-05-10
between 9 and 20 March | 2026-03-09 | 2026-03-21
May 4–9, 2023 | 2023-05-04 | 2023-05-10
from 28 December to 3 January | 2025-12-28 | 2026-01-04
from November to February | 2025-11-01 | 2026-03-01
from Monday to Wednesday last week | 2026-03-02 | 2026-03-05
from 2019 to 2021 | 2019-01-01 | 2022-01-01
since Monday | 2026-03-09 | 2026-03-12
before February | 1900-01-01 | 2026-02-01
in Sept '24 | 2024-09-01 | 2024-10-01
in 2024 or 2025 | 2024-01-01 | 2026-01-01
2024-2025 | 2024-01-01 | 2026-01-01
between Christmas and New Year | 2025-12-24 | 2026-01-02
a year and a half ago | 2024-09-01 | 2024-10-01
in the last 24h | 2026-03-10T15:00 | 2026-03-11T15:01
from 10am to 12pm on Monday | 2026-03-09T10:00 | 2026-03-09T12:00
next Tuesday | 2026-03-17 | 2026-03-18
"""


def edges(period):
    return [edge.replace(tzinfo=None) for edge in (period.start, period.end)]


@pytest.mark.parametrize(("phrase", "start", "end"), [line.split(" | ") for line in CASES.strip().splitlines()])
def test_a_phrase_becomes_a_half_open_period(phrase, start, end):
    mention = find_period(f"what did we decide {phrase}?", WEDNESDAY)
    assert edges(mention.period) == [datetime.fromisoformat(start), datetime.fromisoformat(end)]


@pytest.mark.parametrize(
    "text",
    [
        *("may I borrow it", "May I?", "python 3.11", "error 2003", "upgrade to 3.11.10", "5 may be enough"),
        *("may 5 people come", "they march to the sea", "the sun sat low", "open 24/7", "add 1/2 cup", "ping 10.0.0.1"),
        *(
            "31 February",
            "version 2024.1.3",
            "chapter 4 may help",
            "USA Today",
            "in the fall of Rome",
        ),
        *("CVE-2021-12", "report_2024.pdf", "on the 3rd floor", "in the first", "in 2000 words", "every Tuesday"),
        *("the last year of school", "port 2020", "on 31 June", "what did April say", "a second opinion", "the H1 tag"),
    ],
)
def test_what_only_looks_like_a_date_is_none(text):
    assert find_period(text, WEDNESDAY) is None


@pytest.mark.parametrize(("now", "hours"), [("2026-03-09T00:30", 23), ("2026-11-02T23:30", 25)])
def test_a_day_is_the_users_own_across_a_change_of_the_clocks(home, monkeypatch, now, hours):
    monkeypatch.setenv("TZ", "America/New_York")
    with Memory(home, now=now) as memory:
        period = memory.search("yesterday").range
    assert period.end - period.start == timedelta(hours=hours)
    assert period.start == datetime.fromisoformat(now[:10]).replace(tzinfo=ZoneInfo("America/New_York")) - timedelta(1)


def test_today_is_not_the_utc_day(home, monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    with Memory(home, now="2026-03-09T20:00Z") as memory:
        assert memory.search("today").range.start.isoformat() == "2026-03-10T00:00:00+13:00"


def test_weeks_start_on_the_day_that_is_set(keyword_memory):
    keyword_memory.config.set("time.week_start", "Sunday")
    assert keyword_memory.search("last week").range.start == datetime(2026, 3, 1, tzinfo=UTC)


def test_a_date_with_no_clear_order_is_not_guessed(keyword_memory):
    keyword_memory.add({"text": "x"})
    result = keyword_memory.search("on 03/02/2026")
    assert result.range is None and any("time.date_order" in note for note in result.notes)
    keyword_memory.config.set("time.date_order", "mdy")
    assert keyword_memory.search("on 03/02/2026").range.start == datetime(2026, 3, 2, tzinfo=UTC)


WORDS = st.sampled_from([*sorted(GRAMMAR.vocabulary), *["0", "1", "13", "29", "31", "2nd", "1900", "2024", "9999"] * 9])


@given(
    st.lists(st.lists(WORDS, max_size=7).map(" ".join), max_size=12),
    st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1)),
)
def test_any_words_give_a_proper_period_or_none(texts, now):
    zone = ZoneInfo("America/Sao_Paulo")
    for text in texts:
        if mention := find_period(text, UserCalendar(now.replace(tzinfo=UTC), zone)):
            assert mention.period.start < mention.period.end
            assert text[mention.start : mention.end] == mention.period.phrase


@given(
    st.dates(datetime(1950, 1, 1).date(), datetime(2026, 3, 11).date()),
    st.sampled_from(["%F", "%d %B %Y", "%A, %b %d, %Y"]),
)
def test_any_written_day_is_read_back(day, form):
    period = find_period(f"notes from {day:{form}} please", WEDNESDAY).period
    assert (period.start.date(), period.end - period.start) == (day, timedelta(1))


def test_most_outside_cases_are_exact(shared):
    cases, exact = [json.loads(line) for line in (shared / "time" / "ranges.jsonl").read_text().splitlines()], 0
    for case in cases:
        mention = find_period(case["text"], UserCalendar(datetime.fromisoformat(case["now"] + "Z"), UTC))
        exact += bool(mention) and edges(mention.period) == [datetime.fromisoformat(case[e]) for e in ("start", "end")]
    assert exact >= 0.7 * len(cases)
