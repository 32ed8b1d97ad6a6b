"""The parts that only look at text: passages, markup, quotations, and the shape of a question."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.answer import compound_questions
from stilltrue.answer.extractive import markup
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.quotes.verbatim import find_verbatim_quote
from stilltrue.text.sentence_windows import MAX_SENTENCE_CHARACTERS, window_spans

TEXTS = st.lists(st.sampled_from(["word ", "Dr. ", "£6.50", ". ", "?\n", "\n\n", "x" * 90, "- [ ] ", "é", "’s "])).map(
    "".join
)


@given(TEXTS.filter(bool))
def test_passages_cover_the_text_and_none_is_too_long(text):
    found = window_spans(text * 4)
    assert found[0][0] == 0 and found[-1][1] == len(text) * 4
    assert all(one[0] < other[0] <= one[1] < other[1] for one, other in pairwise(found))
    assert all(end - start <= MAX_SENTENCE_CHARACTERS for start, end in found)


@given(TEXTS, TEXTS)
def test_a_facts_quotation_is_always_a_part_of_its_source(sentence, source):
    assert find_verbatim_quote(sentence, None, source) in source


@pytest.mark.parametrize(
    ("sentence", "value", "quoted"),
    [
        ("I work at Acme.", "Acme", "work at Acme"),
        ("I live in Leeds.", "Leeds", "I live in Leeds"),
        ("My rent is £900.", "£900", "£900."),
    ],
)
def test_a_facts_quotation_has_its_value_and_no_other(sentence, value, quoted):
    assert find_verbatim_quote(sentence, value, "I live in Leeds and work at Acme, paying £900.") == quoted


@pytest.mark.parametrize(
    ("text", "is_open"),
    [
        ("- [ ] move to HERE", True),
        ("- [x] move to HERE", False),
        ("- [-] move to HERE", False),
        ("- [/] move to HERE", True),
        ("Plans\n- TODO move to HERE", True),
        ("[x] flea stuff [ ] move to HERE", True),
        ("[ ] flea stuff [X] move to HERE", False),
        ("- [ ] buy milk\nWe moved to HERE", False),
    ],
)
def test_a_place_is_unticked_only_inside_an_open_item(text, is_open):
    assert (markup.task_state(text, text.index("HERE")) == "open") == is_open


@pytest.mark.parametrize(
    ("earlier", "text", "title", "status"),
    [
        ([], "**Status:** Superseded\n\nWe use HERE.", None, "superseded"),
        ([], "We use HERE.\n\nSTATUS: REJECTED", None, "rejected"),
        (["> Superseded by ADR 7", "More."], "We use HERE.", None, "superseded"),
        ([], "We use HERE.", "Queue (deprecated)", "deprecated"),
        (["Status: rejected"], "Status: accepted\n\nWe use HERE.", None, None),
        ([], "Status: accepted\nWe use HERE.\n\nStatus: rejected\nWe use Kafka.", None, None),
        ([], "The bank rejected my card, so I use HERE.", "Rejected card", None),
        ([], "Status: HERE", None, None),
        (["status:: #superseded"], "We use HERE.", None, "superseded"),
        (['superseded_by: "Queue 2"'], "We use HERE.", None, "superseded"),
        (["superseded_by:\ndeprecated: false"], "We use HERE.", None, None),
        ([], "We use HERE.", "tags: adr, status/superseded", "superseded"),
    ],
)
def test_the_nearest_status_says_whether_a_document_still_applies(earlier, text, title, status):
    assert markup.retired_status(text, text.index("HERE"), [title], earlier) == status


@pytest.mark.parametrize(
    ("question", "split"),
    [
        ("Where do I live and work?", ("Where do I live?", "Where do I work?")),
        ("Who is my vet, and when is the next jab?", ("Who is my vet?", "when is the next jab?")),
        ("When and where is the party?", ("When is the party?", "where is the party?")),
        ("Who does the health and safety checks?", None),
        ("What did Ana say about where and when to meet?", None),
        ("What did I read between the trip and the survey?", None),
        ("I went to Rome and what a trip it was", None),
    ],
)
def test_two_questions_in_one_are_split_and_one_with_an_and_is_not(question, split):
    assert compound_questions.split(question) == split


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Which day is the recycling?", "value"),
        ("Who used to service the van?", "previous"),
        ("Where was the wedding originally going to be?", "first"),
        ("Which subscriptions am I paying for?", "list"),
        ("Have I paid the plumber?", "yesno"),
        ("What did Teo say about the roof?", "passage"),
        ("Suggest something for lunch", "advice"),
        ("And how long does it take?", "followup"),
    ],
)
def test_the_kind_of_a_question_is_told_from_its_form(question, kind):
    assert classify_question(question) == kind
