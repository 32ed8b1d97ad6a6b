from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers.chat import Say

from stilltrue.answer.events import relative_periods
from stilltrue.text.periods import UserCalendar
from stilltrue.text.periods.spans import LocalTimeSpan

CALENDAR = UserCalendar(datetime(2026, 3, 9, 12, tzinfo=UTC), UTC)
MEETING = datetime(2026, 2, 19, 14)  # A Thursday.


def cited(answer):
    return [int(source.id.partition("_")[2]) for source in answer.sources]


def span_of(phrase, moment=MEETING):
    return relative_periods.resolve_span(
        relative_periods.parse(f"What did I do {phrase}?", CALENDAR), [LocalTimeSpan(moment, moment)], CALENDAR
    )


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("the week before", "02-12 00:00", "02-19 00:00"),
        ("the day after", "02-20 00:00", "02-21 00:00"),
        ("in the 3 days leading up to", "02-16 00:00", "02-19 00:00"),
        ("two days before", "02-17 00:00", "02-18 00:00"),
        ("two weeks after", "03-02 00:00", "03-09 00:00"),
        ("in the hour before", "02-19 13:00", "02-19 14:00"),
        ("the night before", "02-18 18:00", "02-19 06:00"),
        ("the morning of", "02-19 05:00", "02-19 12:00"),
        ("the morning after", "02-20 05:00", "02-20 12:00"),
        ("the weekend before", "02-14 00:00", "02-16 00:00"),
        ("the weekend after", "02-21 00:00", "02-23 00:00"),
        ("the week of", "02-16 00:00", "02-23 00:00"),
        ("right after", "02-19 14:00", "02-20 14:00"),
        ("since", "02-19 14:00", "03-10 00:00"),
    ],
)
def test_a_period_is_counted_from_the_event(phrase, start, end):
    span = span_of(f"{phrase} the meeting")
    assert (f"{span.start:%m-%d %H:%M}", f"{span.end:%m-%d %H:%M}") == (start, end)


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2026, 3, 1)),
    st.sampled_from(["the", "the two", "three", "a few"]),
    st.sampled_from("minute hour day weekend week fortnight month year morning evening night".split()),
)
def test_before_ends_by_the_event_and_after_starts_from_it(moment, count, unit):
    before, after = (span_of(f"{count} {unit} {side} the move", moment) for side in ("before", "after"))
    assert before.start < before.end <= moment <= after.start < after.end


@pytest.mark.parametrize(
    "question",
    [
        "What did I do the week before Christmas?",
        "What have I read since Monday?",
        "What happened between 4 and 9 May?",
        "What was the difference between Qdrant and pgvector?",
        "Who was the street named after in the end?",
        "Should I take the pill before dinner?",
    ],
)
def test_not_every_before_or_between_has_an_event(question):
    assert relative_periods.parse(question, CALENDAR) is None


def test_it_searches_the_week_before_an_event_and_cites_both(life):
    answer = life.ask("what was I researching the week before the Acme meeting?")
    assert cited(answer) == [7, 9, 10]
    assert (answer.range.start.day, answer.range.end.day) == (12, 19)
    assert "is taken as Thu 19 Feb 2026. Others fit too: 15 Jan 2026." in answer.text


@pytest.mark.parametrize(
    ("question", "chunks"),
    [
        ("The week before the Acme meeting, what did I read about graphs?", [7, 10]),
        ("what did I read about blossom after the Acme meeting?", [7, 12]),
        ("what did Ana say since the Acme meeting?", [7, 1]),
        ("what did I read about sourdough between the first Acme meeting and the last dentist visit?", [6, 4, 11]),
        ("what did I read in the two weeks after the Acme meeting in January?", [6, 11]),
        ("When was the last time I went to the dentist?", [4]),
        ("when did I first go to the dentist?", [3]),
    ],
)
def test_other_ways_to_count_from_an_event(life, question, chunks):
    assert cited(life.ask(question)) == chunks


def test_the_last_time_is_found_among_more_times_than_one_search_returns(keyword_memory):
    swims = [
        {"text": f"Swim, swim, swim: {n} lengths.", "time": f"2025-01-01T{n // 60:02}:{n % 60:02}"} for n in range(90)
    ]
    keyword_memory.add([*swims, {"text": "On the way home I had a short swim in the cold.", "time": "2026-03-01"}])
    assert "Sun 1 Mar 2026" in keyword_memory.ask("when was the last time I swam?").text


def test_what_was_done_the_last_time_is_of_that_day(memory):
    said = {"2026-01-10T19:00": "Went to Luigi's.", "2026-01-10T20:00": "Ordered the lasagne."}
    said |= {"2026-02-27T19:00": "Went to Luigi's again.", "2026-02-27T20:00": "Ordered the risotto."}
    memory.add([{"time": time, "text": text, "author": "user"} for time, text in said.items()])
    assert cited(memory.ask("what did I order the last time I went to Luigi's?")) == [3, 4]


def test_an_event_is_dated_by_what_is_said_of_it_and_not_by_when(keyword_memory):
    turns = ["Are we still on for the boat trip?", "Yes, at ten on Sunday."]
    keyword_memory.add([{"text": text, "time": "2026-03-03T09:00", "thread": "t"} for text in turns])
    keyword_memory.add({"text": "The launch was last Friday.", "time": "2026-03-03"})
    assert keyword_memory.ask("what did I do the day before the boat trip?").range.start.day == 7
    assert keyword_memory.ask("what did I do the day after the launch?").range.start.day == 28


def test_days_are_counted_by_code(life):
    assert life.ask("how long has it been since the Acme meeting?").text.startswith("18 days.")


def test_an_unknown_event_or_an_empty_period_is_said_to_be_so(life):
    unknown, empty = (life.ask(f"what did I read the day before the {e}?") for e in ("Globex summit", "Acme meeting"))
    assert (unknown.found, unknown.sources) == (False, []) and "“the Globex summit”" in unknown.text
    assert (empty.found, cited(empty)) == (False, [7]) and "nothing on that, Wed 18 Feb 2026" in empty.text


def test_a_passage_that_tells_of_both_answers_by_itself(life):
    life.add({"text": "After the road trip we went hiking to relax.", "time": "2026-01-02"})
    answer = life.ask("what did we do to relax after the road trip?")
    assert (cited(answer), answer.range) == ([13], None)


def test_a_fact_is_given_as_it_held_then(life):
    life.remember("I live in Porto.", time="2024-01-01")
    life.remember("I moved to Lisbon.", time="2026-02-01")
    answer = life.ask("where did I live the week before the first Acme meeting?")
    assert [source.id for source in answer.sources] == ["chunk_6", "fact_1"] and answer.sources[1].outdated


def test_a_digest_has_something_of_everything_and_says_what_it_leaves_out(keyword_memory):
    busy = [{"text": f"Message {n} " + "and so on " * n, "thread": "t", "app": "Slack"} for n in range(30)]
    records = [*busy, {"text": "A page on tides.", "app": "Firefox"}, {"text": "Bought a kettle."}]
    keyword_memory.add([record | {"time": f"2026-03-03T10:{n:02}"} for n, record in enumerate(records)])
    answer = keyword_memory.ask("what did I do on Tuesday?")
    assert "32 passages in 3 conversations and documents (Slack 30, Firefox 1)" in answer.text
    assert cited(answer) == [25, 26, 27, 28, 29, 30, 31, 32]
    assert cited(keyword_memory.ask("what did I do on Tuesday?", app="Firefox")) == [31]


def test_a_model_is_kept_to_the_period_and_the_event_is_cited_by_code(life, cast):
    model = cast(step=Say(calls=[("search", {"query": "sourdough"})]), answer="You read about HNSW [[chunk_10]].")
    answer = life.ask("what was I researching the week before the Acme meeting?")
    assert answer.model and cited(answer) == [7, 10] and answer.text.startswith("“The Acme meeting” is taken as")
    assert set(model.evidence()) == {"chunk_7", "chunk_9", "chunk_10"}


@pytest.mark.parametrize(
    "tail", ["before work.", "after lunch.", "and did not enjoy it.", "for the first time in weeks."]
)
def test_a_remark_after_an_event_does_not_make_it_a_mere_mention(keyword_memory, tail):
    keyword_memory.add(
        [{"text": "Went swimming.", "time": "2026-01-28"}, {"text": f"Went swimming {tail}", "time": "2026-03-01"}]
    )
    assert cited(keyword_memory.ask("when did I last go swimming?")) == [2]


def test_a_mention_is_not_passed_off_as_the_last_time(memory):
    memory.add([{"text": "Cooked a roast for Dad."}, {"text": "Restaurant tip: Mangal."}])
    assert not memory.ask("when did I last call Dad?").found and not memory.ask("when did I last go to Mangal?").found


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("what was I up to yesterday?", "03-08", "03-09"),
        ("the week before the Acme meeting what was I researching?", "02-12", "02-19"),
        ("what did I read the week after my second Acme meeting?", "02-20", "02-27"),
        ("what did I read between the Acme meeting and 1 March?", "02-19", "03-01"),
        ("any dentist notes since the Acme meeting?", "02-19", "03-10"),
    ],
)
def test_the_period_is_read_as_people_put_it(life, question, start, end):
    period = life.ask(question).range
    assert (f"{period.start:%m-%d}", f"{period.end:%m-%d}") == (start, end)


def test_no_is_the_answer_when_nothing_in_the_period_bears_on_it(life):
    assert not life.ask("have I baked sourdough since the Acme meeting?").found
    assert life.ask("since when has Ben renewed the certificate?").range is None


@pytest.mark.parametrize(
    ("question", "chunks"),
    [
        ("any messages in the week after the Acme meeting?", [7, 2]),
        ("have I heard from Ana since the Acme meeting?", [7, 1]),
        ("who got in touch last week?", [1]),
        ("what was the contract at the last Acme meeting?", [7]),
        ("how long ago was my last dentist appointment?", [4]),
        ("when did Ben last message me?", [2]),
    ],
)
def test_a_medium_or_a_sender_narrows_a_digest_and_the_last_is_the_latest(life, question, chunks):
    assert cited(life.ask(question)) == chunks


def test_an_articles_events_are_not_dated_by_when_it_was_saved(memory):
    war = "The long war between the two river towns ended with a treaty that was signed on a raft."
    memory.add([{"text": war, "time": "2026-01-01"}, {"text": "Queen Orla ruled both towns.", "time": "2026-02-01"}])
    assert memory.ask("who ruled after the long war?").range is None
