import pytest
from exports import calendar, event

from stilltrue import Memory


@pytest.fixture
def planned(keyword_memory, write):
    """Today is Monday 9 March 2026."""
    events = [event(f"call {hour}", f"Call {hour}", f":20260310T{hour}0000Z") for hour in range(17, 9, -1)]
    events += [event("a", "Trip to Madeira", ";VALUE=DATE:20260313", "DTEND;VALUE=DATE:20260317")]
    events += [event("b", "Choir", ":20260305T190000Z", "RRULE:FREQ=WEEKLY;COUNT=2", "DESCRIPTION:" + "La la. " * 300)]
    events += [event("c", "Night out", ":20260401T220000Z", "DTEND:20260402T030000Z")]
    keyword_memory.add([write("a.ics", calendar(*events)), {"text": "I packed sandals.", "time": "2026-03-08T10:00"}])
    return keyword_memory


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What's on my calendar tomorrow?", [f"03-10 Call {hour}" for hour in range(10, 18)]),
        ("What do I have on Thursday?", ["03-12 Choir"]),
        ("What was on my calendar on Thursday?", ["03-05 Choir"]),
        ("Am I free this weekend?", ["03-14 Trip to Madeira", "03-15 Trip to Madeira"]),
        ("show my calendar on 16 March", ["03-16 Trip to Madeira"]),
        ("Do I have anything on 17 March?", []),
        ("What is on my schedule in April?", ["04-01 Night out"]),
    ],
)
def test_the_calendar_of_a_period_is_given_whole_and_in_order(planned, question, expected):
    assert [f"{source.time:%m-%d} {source.title}" for source in planned.ask(question).sources] == expected


@pytest.mark.parametrize(
    ("side", "days"), [("the week before", (6, 13)), ("during", (13, 17)), ("the day after", (17, 18))]
)
def test_a_long_event_has_a_first_and_a_last_day(planned, home, side, days):
    with Memory(home, now="2026-04-09") as later:
        period = later.ask(f"What did I do {side} the trip to Madeira?").range
    assert (period.start.day, period.end.day) == days


def test_other_questions_still_look_back(planned):
    assert planned.search("choir on Thursday").range.start.day == 5
