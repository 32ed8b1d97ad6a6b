"""What replaces what, with the reader's and the scorers' figures given."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.answer.extractive import decide
from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.llm import choose_candidate
from stilltrue.ids import Id
from stilltrue.models.reader.encoding import ReaderPassage
from stilltrue.models.reader.model import SPAN_ROLES, AnswerSpan, PassageReading
from stilltrue.results.search import Chunk
from stilltrue.text.value_kinds import is_same_value


def candidate(day, value, states, role="value"):
    time = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day)
    chunk = Chunk(Id("chunk", day), value, time, *[None] * 7, "personal", False)
    span = AnswerSpan(0, len(value), 1.0, {name: float(name == role) for name in SPAN_ROLES})
    return AnswerCandidate(
        chunk, 0, ReaderPassage("Me:", value), 1.0, True, own_reading=PassageReading(5.0, [span]), p_asserted=states
    )


def decided(candidates, right=0.9, unanswerable=0.0):
    return decide.apply_thresholds(candidates, decide.rank_candidates(candidates), right, unanswerable)


CANDIDATES = st.lists(st.tuples(st.sampled_from(["£1", "£2", "£3"]), st.floats(0, 1)), min_size=1, max_size=8).map(
    lambda rows: [candidate(day, *row) for day, row in enumerate(rows)]
)


@given(CANDIDATES, st.randoms(use_true_random=False))
def test_the_ranking_is_a_probability_whatever_the_order_of_reading(candidates, chance):
    ranked = decide.rank_candidates(candidates)
    assert ranked == decide.rank_candidates(chance.sample(candidates, len(candidates)))
    assert sum(weight for weight, _ in ranked) <= 1 + 1e-9
    assert len({one.value for _, one in ranked}) == len(ranked)


@given(CANDIDATES)
def test_the_newest_that_is_asserted_wins_whatever_came_before(candidates):
    assert decide.rank_candidates([*candidates, candidate(99, "£9", 0.6)])[0][1].value == "£9"


@given(CANDIDATES, st.floats(0, 1), st.floats(0, 1))
def test_only_a_sure_decision_has_a_value_and_an_unsure_one_shows_at_most_three(candidates, right, unanswerable):
    decision = decided(candidates, right, unanswerable)
    assert bool(decision.values) == (decision.certainty == "sure")
    assert bool(decision.doubt) == (decision.certainty == "unsure")
    assert len(decision.shown) in {"sure": [1], "unsure": [1, 2, 3], "unknown": [0]}[decision.certainty]


def test_a_value_that_comes_back_is_current_and_the_one_between_is_earlier():
    decision = decided([candidate(1, "Monday", 0.9), candidate(2, "Friday", 0.9), candidate(3, "Mondays", 0.9)])
    assert (decision.values, [one.value for one in decision.earlier]) == (["Mondays"], ["Friday"])


@pytest.mark.parametrize(("which", "value"), [("first", "£1"), ("previous", "£2")])
def test_the_past_is_counted_in_values_and_not_in_passages(which, value):
    candidates = [candidate(day, f"£{n}", 0.9) for day, n in enumerate([1, 2, 2, 3, 3])]
    assert decide.past_value(candidates, decided(candidates), which).values == [value]


def test_with_one_value_only_there_is_no_earlier_one_to_be_sure_of():
    candidates = [candidate(1, "£1", 0.9)]
    assert decide.past_value(candidates, decided(candidates), "previous").doubt == "no earlier"


def test_an_ending_that_matches_no_item_or_an_unread_passage_leaves_the_list_in_doubt():
    added = [candidate(1, "judo", 0.9, "item"), candidate(2, "choir", 0.9, "item"), candidate(3, "chess", 0.9, "item")]
    for ended, certainty in (("judo", "sure"), ("that one", "unsure")):
        candidates = [*added, candidate(4, ended, 0.9, "ended")]
        assert decide.list_items(candidates, decided(candidates), is_all_read=True).certainty == certainty
    unsure = decide.list_items(added, decided(added), is_all_read=False)
    assert (unsure.certainty, unsure.values) == ("unsure", ["judo", "choir", "chess"])


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Dr Varga", "Varga", True),
        ("£1,200", "1200 a month", True),
        ("9.30", "9:30am", True),
        ("50mcg", "75mcg", False),
        ("12 March", "12 May", False),
        ("15", "15 March at 10", False),
        ("Dr Varga", "Dr Holm", False),
    ],
)
def test_two_wordings_of_one_value_are_the_same(one, other, is_same):
    assert is_same_value(one, other) == is_same_value(other, one) == is_same


def test_a_writing_models_agreement_tips_a_close_call_and_cannot_overturn_a_clear_one():
    old, new = candidates = [candidate(1, "£1", 0.95), candidate(2, "£2", 0.55)]
    close = replace(decided(candidates, 0.5, 0.02), candidates=candidates)
    assert (close.certainty, choose_candidate.update_decision(close, new).values) == ("unsure", ["£2"])
    new.p_asserted = 0.97
    assert choose_candidate.update_decision(replace(decided(candidates, 0.84), candidates=candidates), old).values != [
        "£1"
    ]


def test_passages_of_one_time_are_rivals_and_not_a_change():
    first, second = candidate(1, "£1", 0.6), candidate(2, "£2", 0.5)
    second.anchor = first
    assert decided([first, second], right=0.4).doubt == "changed"
    second.chunk = replace(second.chunk, time=first.chunk.time)
    assert decided([first, second], right=0.4).doubt == "several"
