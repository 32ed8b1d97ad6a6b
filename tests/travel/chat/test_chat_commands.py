import pytest
from servers.cast import part

from stilltrue import Memory, StilltrueError


def names(trip):
    return {stop.name for day in trip.days for stop in day.stops}


def test_a_trip_is_planned_and_changed_in_a_chat(traveller, services):
    answer = traveller.ask("Plan a weekend in Mura")
    assert "fetch places for Mura" in answer.text and services.requests == []
    traveller.ask("fetch places for Mura", answer.chat)
    answer = traveller.ask("I'm vegetarian. Please plan two days in Mura from 14 April.", answer.chat)
    trip = traveller.trips.show()
    assert (trip.start, trip.end) == ("2026-04-14", "2026-04-15") and answer.found and "Green Table" in answer.text
    assert all(f"[[{stop.facts[0]}]]" in answer.text for day in trip.days for stop in day.stops)
    for wish in ("Skip the moss garden", "We're staying at Hill Inn.", "replan 3 days in Mura"):
        traveller.ask(wish, answer.chat)
    [line], trip = traveller.trips.all(), traveller.trips.show()
    assert (line.end, trip.legs[0].base.name) == ("2026-04-16", "Hill Inn") and "Moss Garden" not in names(trip)
    shown = traveller.ask("show me day 2", answer.chat).text
    assert "Wednesday" in shown and "Tuesday" not in shown


@pytest.mark.parametrize(
    ("words", "dates"),
    [
        ("plan a three-day trip to Mura starting on Friday", ("2026-03-13", "2026-03-15")),
        ("Can you plan Mura from 2 to 5 May?", ("2026-05-02", "2026-05-05")),
        ("plan a week in mura in April", ("2026-04-01", "2026-04-07")),
        ("let's plan a day in Mura", ("2026-03-10", "2026-03-10")),
    ],
)
def test_dates_are_read_toward_the_future(traveller, words, dates):
    traveller.trips.add("Mura")
    traveller.ask(words)
    assert [(line.start, line.end) for line in traveller.trips.all()] == [dates]


@pytest.mark.parametrize(
    "words",
    [
        "Plan the sprint review",
        "add Moss Garden",
        "what changed?",
        "What is the plan for the kitchen?",
        "Did I pay for my visa?",
    ],
)
def test_other_questions_are_answered_as_usual(traveller, trip, words):
    assert trip.id not in traveller.ask(words).text and traveller.trips.show().days == trip.days


def test_an_incognito_chat_changes_no_trip(traveller, trip):
    assert "incognito" in traveller.ask("skip Moss Garden", trip=trip.id, incognito=True).text
    assert traveller.trips.show().days == trip.days


def test_a_chat_reports_what_changed_and_repairs_the_trip(traveller, trip, later, tag):
    later("2026-03-12")
    tag("Paper Museum", opening_hours="off")
    traveller.trips.refresh()
    told = traveller.ask("What has changed for my trip?")
    assert "No longer true: “Tu-Su 10:00-17:00”" in told.text and "Instead:" in told.text
    assert "Left out: Paper Museum" in traveller.ask("repair the trip", told.chat).text


def test_a_model_can_choose_only_among_known_places(traveller, trip, cast):
    with pytest.raises(StilltrueError, match="needs a model"):
        traveller.trips.refine(None, "fewer museums")
    chosen = []

    def choose(asked):
        [museum] = [line for line in part(asked, "Planned stops") if "museum" in line]
        chosen.append(next(line for line in part(asked, "Other places") if "restaurant" not in line))
        return {"drop": [int(museum.split(".")[0])], "add": [int(chosen[0].split(".")[0]), 999, "Eiffel Tower"]}

    cast(answer=choose)
    answer = traveller.ask("I'd rather have fewer museums", trip=trip.id)
    refined = traveller.trips.show()
    assert "Paper Museum" not in names(refined) and answer.usage.calls == 1
    assert [spot.name in chosen[0] for spot in refined.legs[0].see] == [True]
    cast(answer={"drop": "all", "add": ["way/1; drop"]})
    assert traveller.trips.refine(None, "anything").days == refined.days


@pytest.mark.parametrize(
    "words",
    [
        *("What is the code to enter the office?", "Does the dentist take visa?", "Is ibuprofen safe?"),
        *("do i need a visa for dubai?", "Any updates on the Mura project?", "What changed in the Acme contract?"),
        *(
            "Add milk to the meal plan",
            "See you later",
            "Plan a 3 day workshop for Acme",
            "Plan my Mura talk for tomorrow",
        ),
        *("How long should I roast in a japan pan?", "Do Indian citizens need a visa for Japan?"),
    ],
)
def test_even_a_trips_chat_leaves_other_subjects_alone(traveller, trip, words):
    traveller.remember("I'm British.")
    traveller.trips.refresh()
    assert traveller.ask(words, trip=trip.id).text.startswith(("I don't know", "Noted. Kept as a note"))
    assert len(traveller.trips.all()) == 1


@pytest.mark.parametrize(
    "words",
    [
        "Plan 2 days in Osaka after Mura",
        "Plan 1 day in Mura from 30 February",
        "Plan twenty days in Mura from 1 May",
        "Plan another trip: 1 day in Mura on 15 April",
        "Plan 1 day in Mura on 1 October",
    ],
)
def test_words_that_could_be_misread_or_mean_another_trip_leave_this_one(traveller, trip, words):
    text = traveller.ask(words, trip=trip.id).text
    assert traveller.trips.show(trip.id).days == trip.days and ("misread" in text or "trip_2" in text)


@pytest.mark.parametrize("is_its_chat", [False, True])
def test_a_chat_asks_before_it_plans_an_edited_trip_again(traveller, trip, is_its_chat):
    edited = traveller.trips.change(skip="Moss Garden")
    answer = traveller.ask("Plan one day in Mura on 14 April", trip=trip.id if is_its_chat else None)
    assert "which you have edited" in answer.text and "“replan”" in answer.text and traveller.trips.show() == edited
    traveller.ask("Replan one day in Mura on 14 April", answer.chat)
    [line] = traveller.trips.all()
    assert line.end == "2026-04-14" and traveller.trips.show().legs[0].skip == edited.legs[0].skip


def test_another_trip_to_the_same_place_on_the_same_day_gets_a_name_of_its_own(traveller, trip):
    traveller.ask("Plan another trip: 1 day in Mura on 14 April", trip=trip.id)
    assert {line.name: line.end for line in traveller.trips.all()} == {
        "Mura, 14 Apr 2026": "2026-04-15",
        "Mura, 14 Apr 2026 (2)": "2026-04-14",
    }


def test_several_places_are_skipped_at_once_and_a_day_is_asked_for_by_name(traveller, trip):
    traveller.ask("Skip Old Castle and Moss Garden", trip=trip.id)
    assert len(traveller.trips.show().legs[0].skip) == 2
    assert "Wednesday 15 April" in traveller.ask("What are we doing on Wednesday?", trip=trip.id).text


def test_a_place_is_found_without_its_category_word_but_not_by_a_common_word(traveller):
    traveller.trips.add("Mura")
    assert "Paper Museum, opening hours" in traveller.ask("when is Paper open?").text
    assert not traveller.ask("where is the paper?").found


@pytest.mark.parametrize("is_copy", [False, True], ids=["here", "from an export"])
def test_forgetting_a_trip_erases_what_a_chat_said_of_it(traveller, tmp_path, is_copy):
    traveller.trips.add("Mura")
    chat = traveller.ask("I'm vegetarian. Plan two days in Mura from 14 April.").chat
    for words in ("Skip Moss Garden", "When is the Paper Museum open?", "What changed?", "Show day 2"):
        traveller.ask(words, chat)
    other = traveller.ask("Plan one day in Mura on 1 October").chat
    traveller.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "copy", now="2026-03-09T12:00") as copy:
        copy.config.set("embedder.model", "none")
        copy.add(tmp_path / "all.jsonl")
        memory = copy if is_copy else traveller
        memory.forget(memory.trips.show("Mura, 1 Oct 2026").id)
        assert [one.id for one in memory.chats()] == [chat] != [other] and len(memory.messages(chat)) == 10
        assert "places of Mura" in memory.forget(memory.trips.show().id).notes[0]
        asked, _ = memory.messages(chat)
        assert asked.text == "When is the Paper Museum open?" and memory.facts(subject="user")[0].value == "vegetarian"
        assert not any("April" in hit.text for hit in memory.search("two days from 14 April").hits)
        assert memory.doctor().ok
