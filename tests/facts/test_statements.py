"""From everyday words to claims, with the real statement model. All of it is made up."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import StilltrueError
from stilltrue.facts.extract.model_claims import extract_claims
from stilltrue.facts.places import home_places
from stilltrue.models.statements.files import STATEMENT_MODEL
from stilltrue.text.periods import UserCalendar

CALENDAR = UserCalendar(datetime(2026, 3, 9, 12, tzinfo=UTC), UTC)
pytestmark = pytest.mark.usefixtures("model_folder")


def claims(text, get_model=STATEMENT_MODEL.open):
    sentences = extract_claims(text, CALENDAR, "user", get_model)
    return [f"{one.act} {one.subject}|{one.attribute}|{one.value}" for sentence in sentences for one in sentence.claims]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("I moved to Lisbon last week!", "state user|home city|Lisbon"),
        ("i live in nether wallop", "state user|home city|nether wallop"),
        ("My name's Sam Reyes.", "state user|name|Sam Reyes"),
        ("Ines is my sister.", "state user|sister|Ines"),
        ("I have a dog called Rex.", "state user|dog|Rex"),
        ("By the way, I'm a vegetarian.", "state user|diet|vegetarian"),
        ("I can't stand crowds.", "state user|crowd tolerance|low"),
        ("I like to travel slowly.", "state user|travel pace|slow"),
        ("I don't like olives.", "state user|dislikes|olives"),
        ("We use ruff for linting.", "state we|tool for linting|ruff"),
        ("My birthday is on 3 May.", "state user|birthday|3 May"),
        ("Ana's favourite tea is sencha.", "state Ana|favourite tea|sencha"),
        ("My sister's phone number is 555 0100.", "state user's sister|phone number|555 0100"),
        ("My friend Sam lives in Hull.", "state Sam (friend)|home city|Hull"),
        ("I'm vegan, so what can I cook?", "state user|diet|vegan"),
        ("I left my job at Corvid.", "retract user|employer|Corvid"),
        ("I'm British.", "state user|passport|British"),
    ],
)
def test_a_statement_finds_its_slot(text, wanted):
    assert claims(text) == [wanted]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("I live in Oslo.", "state user|home city|Oslo"),
        ("We moved to Japan", "state user|home country|Japan"),
        ("Ana no longer works at Corvid.", "retract Ana|employer|Corvid"),
        ("I’m allergic to peanuts.", "state user|allergy|peanuts"),
        ("We use Jest for tests.", "state we|tool for tests|Jest"),
        ("My rent is now €975.", "state user|rent|€975"),
    ],
)
def test_the_plainest_statements_need_no_model(text, wanted):
    assert claims(text, lambda: pytest.fail("The model was asked for.")) == [wanted]


@pytest.mark.parametrize(
    "text", ["I moved to KPMG.", "My old rent is €5.", "He lives in Oslo.", "I live in Oslo. Not."]
)
def test_what_only_looks_plain_is_left_to_the_model(text):
    assert claims(text, lambda: None) == []


@pytest.mark.parametrize(
    "text",
    ["My code is slow.", "I love it!", "I'm tired.", "Let's go.", "I wish I lived in Rome.", "I used to live in Rome."],
)
def test_passing_talk_claims_nothing(text):
    assert claims(text) == []


def test_each_fact_of_a_sentence_has_its_own_words(keyword_memory):
    keyword_memory.remember("I live in Berlin and work at Corvid. I'm allergic to peanuts, eggs and shellfish.")
    keyword_memory.remember("I moved to Lisbon. I'm no longer allergic to eggs.")
    assert sorted(fact.text for fact in keyword_memory.facts()) == [
        "I moved to Lisbon.",
        "I work at Corvid.",
        "I'm allergic to peanuts.",
        "I'm allergic to shellfish.",
    ]


@pytest.mark.parametrize("value", ["", "  ", "\n"])
def test_a_blank_value_is_refused(keyword_memory, value):
    with pytest.raises(StilltrueError, match="blank"):
        keyword_memory.remember("The price.", subject="zoo", attribute="price", value=value)
    assert keyword_memory.status().chunks == 0


@pytest.mark.parametrize(
    ("one", "other", "relation"),
    [
        ("Manchester", "Didsbury", "near"),
        ("Brooklyn", "New York", "near"),
        ("Leeds", "Sheffield", "apart"),
        ("Ludlow", "UK", "within"),
        ("London", "Canada", "apart"),
        ("Lisbon", "Alfama, Lisbon", "within"),
        ("Portland, Oregon", "Portland, Maine", "apart"),
        ("France", "Paris, Texas", "apart"),
        ("Leeds", "Nether Nowhere", "unknown"),
    ],
)
def test_two_places_have_one_relation_whichever_is_named_first(one, other, relation):
    assert home_places.compare_places(one, other) == home_places.compare_places(other, one) == relation


WORDS = "I we my our Ana Ana's the is am not no longer live in use for moved from to and , . ? \" ' then 3 May Oslo \n"


@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=3), max_size=14).map(" ".join))
def test_any_text_gives_whole_claims_and_loses_no_word(text):
    sentences = extract_claims(text, CALENDAR, "user", STATEMENT_MODEL.open)
    assert "".join("".join(sentence.text.split()) for sentence in sentences) == "".join(text.split())
    assert all(
        bool(c.subject) == bool(c.attribute) and c.sentence and c.value != "" for s in sentences for c in s.claims
    )


def test_a_small_place_that_is_named_after_a_city_may_be_a_district_that_the_table_lacks():
    assert (
        home_places.compare_places("Minneapolis", "Uptown"),
        home_places.compare_places("Uptown", "Minneapolis"),
    ) == (
        "unknown",
        "apart",
    )
