import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.llm.answer_stream import GENERAL_KNOWLEDGE_HEADING, VerifiedAnswerStream
from stilltrue.answer.quotes.answer_text import external_source
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify.checker import SentenceChecker, VerificationContext
from stilltrue.ids import Id
from stilltrue.text.periods import UserCalendar

CALENDAR = UserCalendar(datetime(2026, 3, 9, 12, tzinfo=UTC), UTC)
SAID = [
    ("2026-03-03T09:30", "Ana", "Let's meet at the harbour at ten on Sunday."),
    ("2025-05-08T13:56", "Carla", "I went to a pottery class yesterday, and it cost €1,250.50."),
    ("2025-11-04T16:00", "user", "Dentist: one filling, 90 euros."),
    ("2026-02-05T16:00", "user", "Dentist: a cleaning, 60 euros. See example.org/bill, invoice INV-2041."),
    ("2025-06-09T10:00", "Ben", "Last week I hiked with my dogs Rex, Miso and Bo."),
    ("2026-02-19T18:00", "Dana", "Acme renewed for 2 years at $1.2M. The fee is not refundable. Talks ran 2-4pm."),
]
READ = {
    (name := Id("chunk", n)): EvidenceItem(
        replace(
            external_source(name, text, datetime.fromisoformat(f"{time}Z"), None, None, "personal"),
            author=author,
        )
    )
    for n, (time, author, text) in enumerate(SAID, 1)
}


def checker(route="search", question="what do you know of the price?"):
    return SentenceChecker(READ, VerificationContext(question, route, CALENDAR, "", lambda _: []))


def shown(parts, route="search"):
    stream = VerifiedAnswerStream(checker(route), Trace(None), "", "")
    for part in [parts] if isinstance(parts, str) else parts:
        stream.feed(part)
    stream.finish(is_whole=True)
    return stream.text


@pytest.mark.parametrize(
    "sentence",
    [
        "Ana wants to meet at the harbour at 10 am [[chunk_1]].",
        "You are meeting on Sunday, 8 March 2026, at 10:00 [[chunk_1]].",
        "She wrote on Tuesday 3 March at 9:30, which was last week [[chunk_1]].",
        "Carla went to a pottery class on May 7, 2025 [[chunk_2]].",
        "Her class was on 7 May [[chunk_2]].",
        "The class, in 2025, cost 1250.5 euros [[chunk_2]].",
        "That class was 10 months ago [[chunk_2]].",
        "The dentist cost 150 euros in total [[chunk_3]] [[chunk_4]].",
        "You saw the dentist twice, 93 days apart [[chunk_3]] [[chunk_4]].",
        "The filling cost thirty euros more [[chunk_3]] [[chunk_4]].",
        "Invoice INV-2041 is at example.org/bill [[chunk_4]].",
        "Ben hiked in the week before 9 June 2025 [[chunk_5]].",
        "Ben has three dogs: Rex, Miso and Bo [[chunk_5]].",
        "- **Venue:** the harbour, at 10 o'clock (03/08/2026) [[chunk_1]].",
        "Notably, the class cost about EUR 1,250 [[chunk_2]].",
        "Across 2 visits you paid 150 euros [[chunk_3]] [[chunk_4]].",
        "Acme renewed for two years, at $1.2 million [[chunk_6]].",
        "The talks ran from 2:00 PM to 4.00pm [[chunk_6]].",
        "The fee isn't refundable [[chunk_6]].",
        "According to **Ben**, he hiked [[chunk_5]].",
    ],
)
def test_what_the_sources_have_or_yield_is_shown(sentence):
    assert shown(sentence) == sentence


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("You are meeting at the zoo.", "no source"),
        ("You are not meeting at the harbour.", "no source"),
        ("You are meeting at the zoo [[chunk_99]].", "not read"),
        ("You love skiing downhill [[chunk_1]].", "too little in common"),
        ("Bob wants to meet at the harbour [[chunk_1]].", "name"),
        ("You are meeting Ana in Lisbon [[chunk_1]].", "name"),
        ("You are meeting at 11 am [[chunk_1]].", "date"),
        ("You are meeting on Friday [[chunk_1]].", "date"),
        ("You are meeting on 15 March [[chunk_1]].", "date"),
        ("You are meeting tomorrow [[chunk_1]].", "date"),
        ("You are meeting at pier 7 [[chunk_1]].", "number"),
        ("Carla has done pottery since 2019 [[chunk_2]].", "date"),
        ("The class was 3 years ago [[chunk_2]].", "date"),
        ("The dentist cost 160 euros in total [[chunk_3]] [[chunk_4]].", "number"),
        ("The cleaning cost ninety euros [[chunk_4]].", "number"),
        ("The invoice is INV-2042 [[chunk_4]].", "address"),
        ("Pay the invoice at https://example.com/?q=60 [[chunk_4]].", "address"),
        ("You are meeting on Tuesday [[chunk_1]].", "date"),
        ("You are meeting at 9:30 [[chunk_1]].", "date"),
        ("Ana does not want to meet at the harbour [[chunk_1]].", "denies"),
        ("Ana is pregnant and has left her husband [[chunk_1]].", "too little"),
        ("Ana chose the harbour [[chunk_1]] and the airport [[chunk_99]].", "not read"),
        ("Acme renewed at $1.2B [[chunk_6]].", "number"),
        ("Acme renewed for 2 months [[chunk_6]].", "number"),
        ("I went to a pottery class [[chunk_2]].", "as its own"),
        ("Alfred renewed [[chunk_6]].", "name"),
        ("The fee is refundable [[chunk_6]].", "denies"),
        ("Ben hiked on 4 June 2025 [[chunk_5]].", "date"),
    ],
)
def test_what_the_sources_do_not_support_is_withheld(sentence, reason):
    judged = checker().check(sentence)
    assert judged.kind == "withheld" and reason in judged.text


@pytest.mark.parametrize(
    "written",
    [
        " [chunk_1].",
        " (chunk_1).",
        " [[Chunk 1]].",
        " [[chunk_1, chunk_77]].",
        " [[chunk_1]][[fact_9]].",
        "【chunk_1】.",
        " [[chunk_1]] [[my diary]].",
    ],
)
def test_a_citation_is_read_in_any_form_and_an_invented_one_is_removed(written):
    assert shown(f"Ana chose the harbour{written}") == "Ana chose the harbour [[chunk_1]]."


def test_a_citation_after_the_full_stop_belongs_to_the_sentence_before():
    text = "Ana chose the harbour. [[chunk_1]] You flew to the moon. Ben hiked with dogs.\n[[chunk_5]]"
    assert shown(text).split() == "Ana chose the harbour. [[chunk_1]] Ben hiked with dogs. [[chunk_5]]".split()


def test_code_cites_a_source_that_has_every_word_of_an_uncited_claim():
    assert shown("Ben hiked with his dogs [[chunk_1]].") == "Ben hiked with his dogs [[chunk_5]]."
    assert shown("Ana said to meet at the harbour.") == "Ana said to meet at the harbour [[chunk_1]]."


def test_a_sentence_may_use_the_citations_after_it_if_they_have_its_every_word():
    listed = "\n- Filling: €90 [[chunk_3]]\n- Cleaning: €60 [[chunk_4]]"
    assert shown(f"You spent €150 in total.{listed}") == f"You spent €150 in total [[chunk_3]] [[chunk_4]].{listed}"
    assert shown(f"You spent €170 in total.{listed}") == shown(f"The dentist was drunk.{listed}") == listed.strip()


@pytest.mark.parametrize(
    ("text", "route"),
    [
        ("| Work | Price |\n|---|---|\n| Filling | €90 [[chunk_3]] |", "search"),
        ("Ben hiked [[chunk_5]].\nNext: Acme renewed [[chunk_6]].", "search"),
        ("Ben hiked [[chunk_5]]. I couldn't find a return flight.", "search"),
        ("Use `xs [1]`:\n```python\nfor x in xs:\n    y = [2]\n```", "chat"),
    ],
)
def test_tables_caveats_and_code_come_through_whole(text, route):
    assert shown(text, route) == text


def test_another_language_is_held_to_its_numbers():
    german = checker(question="Wann wurde bei mir eine Füllung gemacht?")
    assert german.check("Die Füllung hat 90 Euro gekostet [[chunk_3]].").kind == "cited"
    assert german.check("Die Füllung hat 95 Euro gekostet [[chunk_3]].").kind == "withheld"


def test_a_sources_yesterday_is_dated():
    assert "yesterday (said on 8 May 2025) [[" in shown("Carla went to a class yesterday [[chunk_2]].")


def test_a_lead_in_is_shown_only_with_what_it_leads_to():
    assert shown("Here is what I found:\n1. You won the lottery.\n2. Ben hiked [[chunk_5]].") == (
        "Here is what I found:\n- Ben hiked [[chunk_5]]."
    )
    assert shown("Yes. You won the lottery [[chunk_1]].") == shown("Here is what I found:") == ""
    assert shown("Ben hiked [[chunk_5]]. I found nothing about the price.").endswith("about the price.")


def test_general_knowledge_is_labelled_and_cannot_speak_for_the_memory():
    text = "Ben hiked [[chunk_5]]. Trails are muddy in spring. You hiked there too. Ben is 40. A cleaning is 75 euros."
    assert shown(text, "mixed") == f"Ben hiked [[chunk_5]].\n\n{GENERAL_KNOWLEDGE_HEADING}\nTrails are muddy in spring."


PARTS = [
    "Ben hiked",
    " with dogs",
    ".",
    ". ",
    "\n",
    " [[chunk_5]]",
    "[[chunk_9]]",
    " [[",
    "]]",
    "chunk_",
    "7",
    "[",
    " Zed",
]


@given(st.lists(st.sampled_from([*PARTS, "\x1b[2J", "(", "fact_1", "[[web_1]]"]), max_size=12), st.integers(1, 9))
def test_however_a_stream_is_split_no_unread_citation_is_shown(parts, size):
    text = "".join(parts)
    for route in ("search", "mixed"):
        result = shown([text[at : at + size] for at in range(0, len(text), size)], route)
        assert set(re.findall(r"\[\[(\w+)\]\]", result)) <= READ.keys() and "\x1b" not in result


@given(st.integers(1, 40))
def test_a_reply_gives_the_same_text_however_it_is_split(size):
    text = "Ana chose the harbour. [[chunk_1]] Bob is 3.5 m tall.\n\n- Ben hiked with Rex [[chunk_5]].\nNEXT: Why?"
    assert shown([text[at : at + size] for at in range(0, len(text), size)]) == shown(text) != ""


@pytest.mark.parametrize(
    "sentence",
    [
        "I found that the fee is not due.",
        "Your notes say you are not allergic to nuts.",
        "I see you never paid the dentist [[chunk_77]].",
        "I could not find the date but you are allergic to nuts.",
    ],
)
def test_a_denial_does_not_pass_for_saying_that_nothing_was_found(sentence):
    assert checker().check(sentence).kind == "withheld"


@pytest.mark.parametrize(
    "sentence",
    [
        "I can't find a return flight.",
        "Unfortunately, there is no record of the price.",
        "Your notes don't contain the price.",
        "The price is not explicitly mentioned.",
        "You did not mention a price.",
    ],
)
def test_saying_that_nothing_was_found_needs_no_citation(sentence):
    assert checker().check(sentence).kind == "declining"


@pytest.mark.parametrize("row", ["| Crown | Dr Zed |", "| Crown | Dr Zed [[chunk_3]] |"])
def test_a_row_of_a_table_does_not_pass_for_its_heading(row):
    head, good = "| Work | Price |\n|---|---|\n", "| Filling | €90 [[chunk_3]] |"
    assert shown(f"{head}{row}\n{good}") == head + good


def test_a_question_in_english_with_few_small_words_is_still_held_to_its_sources():
    assert checker(question="Does Ben hike?").check("Ben never hiked [[chunk_5]].").kind == "withheld"


def test_code_does_not_cite_a_question_for_a_claim():
    asking = EvidenceItem(replace(READ["chunk_1"].source, text="Did Ben sell the boat?!"))
    judged = SentenceChecker(
        {Id("chunk", 1): asking}, VerificationContext("any news?", "search", CALENDAR, "", lambda _: [])
    ).check
    assert judged("Ben sold the boat.").kind == "withheld"
