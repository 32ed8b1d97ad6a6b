import re
from datetime import UTC, datetime

import pytest
from drawn import RecorderHarness

from stilltrue import Memory
from stilltrue.capture import recorder
from stilltrue.clock import to_micros

NOW = "2026-03-12T12:00"  # A Thursday.


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Tuesday: 40 min of VS Code, 25 of two pages and 10 of vim. Wednesday: 90 min of VS Code."""
    home = tmp_path_factory.mktemp("time")
    with Memory(home, now=NOW) as memory, pytest.MonkeyPatch.context() as patch:
        memory.config.set("embedder.model", "none")
        patch.setattr(recorder, "_MAX_POLL_GAP_MICROS", 61 * 10**6)  # A poll a minute will do.
        harness = RecorderHarness(memory, datetime(2026, 3, 10, 9, tzinfo=UTC))
        desktop = harness.desktop

        def stay(minutes):
            harness.wait(minutes * 60, step=60)

        desktop.show(1, "Code.exe", "budget.py - ledger", "def total(rows): return sum(rows)")
        stay(40)
        desktop.browse(2, "Flights to Lisbon", "fly.example/lisbon", "Direct flights leave each morning")
        stay(5)
        desktop.browse(2, "Knots", "www.youtube.com/watch", "How to tie a bowline with one hand")
        stay(20)
        desktop.show(3, "xterm", "vim notes.md", "Buy more rope on the way home")
        stay(11)  # The last look of a day ends it.
        harness.now = to_micros(datetime(2026, 3, 11, 14, tzinfo=UTC))
        desktop.show(1, "Code.exe", "report.py - ledger", "def render(rows): return table(rows)")
        stay(91)
        memory.add({"text": "Sent the quarterly report to Ana.", "time": "2026-03-10T16:00"})
    return home


@pytest.fixture
def ask(recorded):
    with Memory(recorded, now=NOW) as memory:
        yield lambda question: memory.ask(question, incognito=True)


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("How long was I in the editor yesterday?", "You were in the editor for 1 h 30 min on Wed 11 Mar 2026 (VS"),
        ("how much time did I spend in my editor on Tuesday", "You were in the editor for 50 min"),
        ("How many hours did I use VS Code this week?", "You were in VS Code for 2 h 10 min from 9 Mar"),
        ("how long was I in vscode on Tuesday?", "You were in VS Code for 40 min"),
        ("How long was I on YouTube on Tuesday?", "You were in windows that match ‘youtube’ for 20 min"),
        ("How long did I spend on the budget on Tuesday?", "You were in windows that match ‘budget’ for 40 min"),
        ("How long was I browsing on Tuesday?", "You were in the browser for 25 min"),
        ("What was my screen time on Tuesday?", "You were at the screen for 1 h 15 min"),
        ("Which apps did I use most on Tuesday?", "You were at the screen for 1 h 15 min"),
        ("How long was I in the browser yesterday?", "No time in the browser was recorded on Wed 11 Mar 2026."),
        ("How long was I not in the browser on Tuesday?", "You were outside the browser for 50 min"),
        (
            "How long was I in the browser and the editor on Tuesday?",
            "You were in the browser and the editor for 1 h 15",
        ),
        ("How long was I on Reddit on Tuesday?", "No time in ‘reddit’ was recorded"),
        ("How long was I in Chromium yesterday?", "No time in ‘chromium’ was recorded"),
    ],
)
def test_time_in_an_app_is_answered_with_no_model(ask, question, opening):
    assert ask(question).text.startswith(opening)


@pytest.mark.parametrize(
    "question", ["How long was I in Lisbon this week?", "How long was I in meetings on Tuesday?", "How long is a rope?"]
)
def test_a_question_about_something_else_is_not_answered_from_the_times(ask, question):
    assert not re.match("You were|No time", ask(question).text)


def test_the_work_of_a_day_is_listed_by_window_and_then_from_other_sources(ask):
    answer = ask("what did I work on on Tuesday?")
    assert answer.text.startswith(
        "You were at the screen for 1 h 15 min on Tue 10 Mar 2026 (VS Code 40 min, Chromium 25 min, XTerm 10 min)."
    )
    assert [(source.quote, source.standing) for source in answer.sources] == [
        ("budget.py - ledger", "40 min in VS Code"),
        ("Knots", "20 min in Chromium"),
        ("vim notes.md", "10 min in XTerm"),
        ("Flights to Lisbon", "5 min in Chromium"),
        ("Sent the quarterly report to Ana.", None),
    ]


def test_time_goes_to_the_window_that_has_the_focus(harness):
    for number, app, seconds in ((1, "kate", 20), (2, "gimp", 10), (1, "kate", 30)):
        harness.desktop.show(number, app, "work", f"Some text in the window of {app}", (number * 300, 0, 400, 200))
        harness.wait(seconds)
    time = harness.memory.screen.time()
    assert [(app.app, app.seconds, len(app.windows)) for app in time.apps] == [("Kate", 48, 1), ("Gimp", 10, 1)]
    assert [span.app for span in time.spans] == ["Kate", "Gimp", "Kate"]


def test_a_night_asleep_is_not_counted(harness):
    harness.desktop.show(1, "kate", "notes", "Some text in a window")
    harness.wait(12)
    harness.now += 300 * 10**6
    harness.wait(12)
    assert harness.memory.screen.time().seconds == 20
