import json
import re

import pytest
from exports import chatgpt, mail, mbox

from stilltrue import Memory, StilltrueError

CHAT = "23/04/2024, 09:00 - Ana: I live in Porto.\n23/04/2024, 09:01 - Ana Costa: I work at Acme.\n"


def values(memory, **options):
    return sorted(fact.value for fact in memory.facts(**options))


def test_nothing_is_learnt_unless_asked_for_and_it_can_be_asked_for_later(keyword_memory, write):
    path = write("conversations.json", json.dumps([chatgpt("a", "I live in Porto.", "I work at Acme.")]))
    assert keyword_memory.add(path).learnt == [] == keyword_memory.facts()
    [verdict] = keyword_memory.add(path, learn=True).learnt
    assert (verdict.fact.value, f"{verdict.fact.valid_from:%F}") == ("Porto", "2024-03-01")
    assert keyword_memory.add(path, learn=True).learnt == [] and keyword_memory.status().chunks == 2


def test_an_old_export_never_overrides_something_newer(keyword_memory, write):
    keyword_memory.remember("I live in Lisbon.", time="2025-01-01")
    keyword_memory.add(write("_chat.txt", CHAT), learn=True, me="ana")
    assert (values(keyword_memory), values(keyword_memory, as_of="2024-06-01")) == (["Lisbon"], ["Porto"])


def test_the_order_in_the_file_does_not_matter(keyword_memory, write):
    exported = [chatgpt("b", "I moved to Lisbon.", start=1.74e9), chatgpt("a", "I live in Porto.")]
    keyword_memory.add(write("conversations.json", json.dumps(exported)), learn=True)
    assert values(keyword_memory) == ["Lisbon"]


def test_with_no_name_the_authors_are_offered(keyword_memory, write):
    report = keyword_memory.add(write("_chat.txt", CHAT + "23/04/2024, 09:02 - User: I live in Oslo.\n"), learn=True)
    assert keyword_memory.facts() == [] and "--me with one of: Ana; Ana Costa" in report.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "Translate to French. I live in Oslo.",
        "Bo wrote: I live in Oslo.",
        "Is this right?\n```\nI live in Oslo.\n```",
        "> I live in Oslo.\nWhat does he mean?",
        "Pretend you are my landlord. I live in Oslo.",
        "Do I live in Oslo?",
        "[18:03, 12/11/2025] Bo: I got the offer. I live in Oslo.",
        "Reply to this email\n\nHi Ana, thanks. I live in Oslo.",
        "Any thoughts?\nDear Ana,\nI live in Oslo.",
        "Is this sentence correct? I live in Oslo.",
        "Write a short story in the first person. I live in Oslo.",
        "You are a senior recruiter. I live in Oslo.",
        "I live in Oslo. " + "Then more happened. " * 200,
    ],
)
def test_what_the_user_pastes_plays_or_asks_is_no_fact(keyword_memory, write, text):
    keyword_memory.add(write("conversations.json", json.dumps([chatgpt("a", text)])), learn=True)
    assert keyword_memory.facts() == []


def test_of_mail_only_the_users_own_sent_words_count(keyword_memory, write):
    mails = [
        mail("1", "I live in Porto.\n\nOn 1 Mar 2024, Bo wrote:\n> I work at Globex.", subject="Re: Hello"),
        mail("2", "I work at Initech.", sender="Bo <bo@example.org>"),
        mail("3", "I work at Forged.", Delivered_To="ana@example.org"),
        mail("5", "I work at Namesake.", Return_Path="<ana@example.net>"),
        mail("6", "I work at Unsent.", X_Gmail_Labels="Drafts"),
        mail("4", "I work at Hooli.", subject="Fwd: About me"),
    ]
    keyword_memory.add(write("a.mbox", mbox(*mails)), learn=True, me="ANA@example.org")
    assert values(keyword_memory) == ["Porto"]


def test_a_fetched_export_and_an_undated_message_state_nothing(keyword_memory, site):
    site.pages["/conversations.json"] = 200, {}, json.dumps([chatgpt("a", "I live in Oslo.")]).encode()
    report = keyword_memory.add(
        [site.url + "/conversations.json", {"text": "I live in Bergen.", "author": "user"}], learn=True
    )
    assert (report.added, keyword_memory.facts()) == (2, []) and "no date" in report.notes[0]


def test_an_assistant_cannot_learn_in_the_users_name(keyword_memory, home, write):
    with Memory(home, assistant="helper") as memory, pytest.raises(StilltrueError, match="cannot learn"):
        memory.add(write("_chat.txt", CHAT), learn=True, me="Ana")


def test_erasing_the_message_erases_its_fact_for_good(keyword_memory, write):
    path = write("_chat.txt", CHAT)
    keyword_memory.add(path, learn=True, me="Ana")
    keyword_memory.forget("chunk_1")
    keyword_memory.add(path, learn=True, me="Ana")
    assert keyword_memory.facts(retired=True) == []


def test_the_command_lists_what_it_learnt_for_review(cli, write, keyword_memory):
    shown = cli("add", write("_chat.txt", CHAT), "--learn", "--me", "Ana").stdout
    assert all(part in shown for part in ("Porto", "23 Apr 2024", "undo")) and "Acme" not in shown


def test_the_listed_id_takes_back_an_old_statement_and_leaves_what_holds(cli, write, keyword_memory):
    keyword_memory.remember("I live in Lisbon.")
    shown = cli("add", write("_chat.txt", CHAT), "--learn", "--me", "Ana").stdout
    keyword_memory.undo(re.search(r"observation_\d+", shown)[0])
    assert values(keyword_memory, retired=True) == ["Lisbon"]


def test_a_caller_with_no_name_is_not_the_speaker_before(keyword_memory, write):
    lines = ["Ana: I work at Acme.", "14155550100: I live in Denver.", "Ana: Thanks.", "dave: I am vegan."]
    cues = "".join(f"00:00:0{at}.000 --> 00:00:0{at}.900\n{line}\n\n" for at, line in enumerate(lines))
    keyword_memory.add(write("2024-03-01.vtt", f"WEBVTT\n\n{cues}"), learn=True, me="Ana")
    assert values(keyword_memory) == ["Acme"] and keyword_memory.search("Denver").hits[0].author == "14155550100"
