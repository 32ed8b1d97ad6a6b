import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.models.providers.thinking import ThinkingFilter, strip_thinking


def streamed(pieces):
    thinking = ThinkingFilter()
    return "".join(map(thinking.feed, pieces)) + thinking.finish()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<think>Hm.</think>\n\nLisbon.", "Lisbon."),
        ("It is <think>or?</think>Lisbon<think>yes</think>.", "It is Lisbon."),
        ("Lisbon.<think>Or was it", "Lisbon."),
        ("<think>Or was it </thi", ""),
        ("1 < 2, and <thinking> is no tag, nor <thin", "1 < 2, and <thinking> is no tag, nor <thin"),
        ("<<think>a</think>b", "<b"),
    ],
)
def test_reasoning_is_taken_out(text, shown):
    assert strip_thinking(text) == streamed(text) == shown


def test_closing_tag_alone_ends_reasoning_that_the_template_began():
    assert strip_thinking("Hm.</think>\nLisbon.") == "Lisbon."
    assert streamed(["Hm.</th", "ink>\nLisbon."]) == "Hm.\nLisbon."


def test_only_what_may_be_a_tag_is_held_back():
    thinking = ThinkingFilter()
    assert [thinking.feed(piece) for piece in ("a <b", " <th", "e")] == ["a <b", " ", "<the"]


BITS = st.sampled_from(["<think>", "</think>", "<", "</", "think", ">", "<thi", " ", "\n", "a", "é"])


@given(st.lists(BITS, max_size=20).map("".join), st.sets(st.integers(0, 100)))
def test_any_split_gives_the_same_text(text, cuts):
    edges = sorted({0, len(text)} | {cut for cut in cuts if cut < len(text)})
    pieces = [text[start:end] for start, end in itertools.pairwise(edges)]
    assert streamed(pieces) == streamed(text) == streamed([text])
