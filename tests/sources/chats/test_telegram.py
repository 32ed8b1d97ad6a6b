import json
from datetime import UTC, datetime

import pytest

NOON = 1_704_110_400


def message(number, text, author="Ana", **fields):
    when = {"date": "2024-01-01T15:00:00", "date_unixtime": str(NOON + 60 * number)}
    return {"id": number, "type": "message", **when, "from": author, "text": text, **fields}


def chat(*messages, name="Bo", number=7):
    return {"name": name, "type": "personal_chat", "id": number, "messages": messages}


@pytest.fixture
def export(write):
    return lambda folder, *messages, **fields: write(f"{folder}/result.json", json.dumps(chat(*messages, **fields)))


def test_rich_text_keeps_its_links_and_what_was_struck_out(stored, export):
    link = {"type": "text_link", "text": "timetable", "href": "https://example.org/t"}
    text = [{"type": "bold", "text": "Fare "}, {"type": "strikethrough", "text": "9"}, " 7, see the ", link]
    [chunk] = stored(export("a", message(1, text)))
    assert chunk.text == "Fare ~~9~~ 7, see the timetable (https://example.org/t)"
    assert (chunk.author, chunk.title, chunk.app) == ("Ana", "Bo", "Telegram")
    assert chunk.time == datetime(2024, 1, 1, 12, 1, tzinfo=UTC)


def test_an_account_gives_every_chat_without_notices_or_stickers(stored, write):
    topic = {"id": 1, "type": "service", "action": "topic_created", "title": "Ropes", "text": ""}
    sticker = message(4, "", media_type="sticker", file_name="sticker.webp")
    replies = message(2, "Which knot?", reply_to_message_id=1), message(3, "Bowline", "Bo", reply_to_message_id=2)
    poll = {"question": "When?", "answers": [{"text": "Friday"}]}
    saved = {"type": "saved_messages", "id": 1, "messages": [message(1, "Buy tar")]}
    account = {
        "about": "Here is the data you requested. Telegram is ad free.",
        "contacts": {"list": [{"first_name": "Cy" * 20_000}]},
        "chats": {"list": [chat(topic, *replies, sticker, name="Crew"), chat(name="Silent", number=8), saved]},
        "left_chats": {"list": [chat(message(1, "", None, poll=poll), name="Choir", number=9)]},
    }
    assert [
        (one.title, one.heading, one.author, one.text) for one in stored(write("result.json", json.dumps(account)))
    ] == [
        ("Crew › Ropes", None, "Ana", "Which knot?"),
        ("Crew › Ropes", "Reply to Ana", "Bo", "Bowline"),
        ("Saved Messages", None, "Ana", "Buy tar"),
        ("Choir", None, "Deleted Account", "Poll: When?\n- Friday"),
    ]


def test_a_later_export_adds_only_what_is_new_even_after_a_rename(stored, export):
    stored(export("a", message(1, "Ferry at ten")))
    later = export("b", message(1, "Ferry at ten", "Ana Costa"), message(2, "Good"), name="Bo Lind")
    assert [chunk.text for chunk in stored(later)] == ["Ferry at ten", "Good"]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_the_last_edit_wins_in_any_order(stored, export, order):
    edits = [{}, {"edited_unixtime": str(NOON + 900)}, {"edited_unixtime": str(NOON + 1800)}]
    for n in order:
        chunks = stored(export(f"v{n}", message(1, f"Ferry at {n}", **edits[n])))
    assert [chunk.text for chunk in chunks] == ["Ferry at 2"]


def test_an_erased_message_stays_out_after_an_edit(keyword_memory, stored, export):
    [chunk] = stored(export("a", message(1, "The spare key is under the blue pot")))
    keyword_memory.forget(chunk.id)
    later = export("b", message(1, "The key is under the blue pot!", edited_unixtime=NOON + 900), message(2, "Good"))
    assert [chunk.text for chunk in stored(later)] == ["Good"]


def test_an_erased_sentence_stays_out_after_an_edit_and_a_rename(keyword_memory, stored, export):
    stored(export("a", message(1, "The gate code is 7781. The shed is green.")))
    keyword_memory.forget(matching="7781")
    keyword_memory.lift("7781")
    edited = message(1, "The gate code is 7781. The shed is red.", "Ana Costa", edited_unixtime=NOON + 900)
    assert [chunk.text for chunk in stored(export("b", edited))] == ["The shed is red."]


def test_a_card_number_is_masked(stored, export):
    [chunk] = stored(export("a", message(1, "My card is 4532 0151 1283 0366")))
    assert "0151" not in chunk.text


def test_nothing_is_learnt_from_a_forward_or_a_quotation(keyword_memory, export, kept):
    messages = (
        message(1, "I live in Lisbon."),
        message(2, "I live in Oslo.", forwarded_from="Cy"),
        message(3, "I live in Bergen.", forwarded_from=None),
        message(4, [{"type": "blockquote", "text": "I live in Turku."}]),
    )
    assert len(keyword_memory.add(export("a", *messages), learn=True, me=["Ana"]).learnt) == 1
    assert kept()[1].text == "Forwarded from Cy:\nI live in Oslo."


@pytest.mark.parametrize(
    ("ending", "cause"),
    [('{"id": 2, "te', "cut short"), ("[" * 5000, "levels deep"), ('"' + "a " * 2**20, "over 1 MB")],
    ids=["cut", "deep", "large"],
)
def test_a_damaged_export_is_read_up_to_the_damage(keyword_memory, write, kept, monkeypatch, ending, cause):
    monkeypatch.setattr("stilltrue.sources.files.nested_json.MAX_VALUE_MB", 1)
    start = json.dumps(chat(message(1, "Ferry at ten"))).removesuffix("]}")
    [skipped] = keyword_memory.add(write("result.json", f"{start}, {ending}")).skipped
    assert cause in skipped.reason
    assert [chunk.text for chunk in kept()] == ["Ferry at ten"]


def test_telegrams_own_escape_for_a_control_character_is_read(stored, write):
    exported = json.dumps(chat(message(1, "Ferry\x01at C:\\x01"))).replace(r"\u0001", r"\x01")
    assert [chunk.text for chunk in stored(write("result.json", exported))] == ["Ferry at C:\\x01"]


@pytest.mark.parametrize("order", [sorted, reversed])
@pytest.mark.parametrize("is_account", [False, True])
def test_keys_may_come_in_any_order(stored, write, order, is_account):
    long = chat(message(1, "Ropes"), *(message(number, "") for number in range(2, 200)))
    saved = {"type": "saved_messages", "id": 1, "messages": [message(1, "Buy tar")]}
    exported = json.dumps({"chats": {"list": [long, saved]}} if is_account else long)
    reordered = json.loads(exported, object_pairs_hook=lambda pairs: dict(order(pairs)))
    chunks = stored(write("a/result.json", json.dumps(reordered)))
    assert [chunk.title for chunk in chunks] == ["Bo", "Saved Messages"][: 1 + is_account]
    assert len(stored(write("b/result.json", exported))) == len(chunks)
