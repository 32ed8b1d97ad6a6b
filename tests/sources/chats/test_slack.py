import json
from datetime import UTC, datetime

import pytest

NOON = 1_704_110_400


def message(minute, text, user="U1", **fields):
    return {"type": "message", "user": user, "text": text, "ts": f"{NOON + 60 * minute}.000000", **fields}


def workspace(*messages, folder="boats", ana="Ana Costa"):
    files = {
        "users.json": [{"id": "U1", "name": "ana", "profile": {"real_name": ana}}, {"id": "U2", "name": "bo"}],
        "channels.json": [{"id": "C1", "name": "boats"}],
        "dms.json": [{"id": "D1", "members": ["U2", "U1"]}],
        f"{folder}/2024-01-01.json": messages,
    }
    return {name: json.dumps(content) for name, content in files.items()}


@pytest.fixture(params=["zip", "folder"])
def export(request, write, zipped):
    def export(name, files):
        if request.param == "zip":
            return zipped(f"{name}.zip", files)
        first, *_ = [write(f"{name}/{path}", content) for path, content in files.items()]
        return first.parent

    return export


def test_names_mentions_and_links_are_resolved_and_joins_left_out(stored, export):
    join = message(0, "<@U2> has joined the channel", "U2", subtype="channel_join")
    text = "<!here> <@U2>: ~9~ 7 &lt; 8 in <#C1|>, <https://example.org/?a=1&amp;b=2|map> <mailto:a@b.org|a@b.org>"
    [chunk] = stored(export("a", workspace(join, message(1, text, files=[{"name": "plan.pdf"}]))))
    assert chunk.text == "@here @bo: ~~9~~ 7 < 8 in #boats, map (https://example.org/?a=1&b=2) a@b.org\nFile: plan.pdf"
    assert (chunk.author, chunk.title, chunk.app) == ("Ana Costa", "#boats", "Slack")
    assert chunk.time == datetime(2024, 1, 1, 12, 1, tzinfo=UTC)


def test_a_direct_message_is_titled_by_its_members(stored, export):
    [chunk] = stored(export("a", workspace(message(1, "Lunch?"), folder="D1")))
    assert chunk.title == "Ana Costa, bo"


def test_a_thread_is_apart_from_its_channel(stored, export, sql):
    thread = {"thread_ts": f"{NOON + 60}.000000"}
    stored(export("a", workspace(message(1, "Knot?", **thread), message(2, "Lunch"), message(3, "Bowline", **thread))))
    question, lunch, answer = sql().execute("SELECT thread FROM chunks ORDER BY time").get
    assert question == answer != lunch


def test_a_later_export_brings_edits_and_doubles_nothing(stored, export):
    stored(export("a", workspace(message(1, "Ask <@U1>"), message(2, "Ferry at ten"), message(3, "Pier 1"))))
    edited = message(2, "Ferry at six", edited={"ts": f"{NOON + 900}.000000"})
    change = message(20, "Pier 2", subtype="message_changed", original=message(3, "Pier 1"))
    later = workspace(message(1, "Ask <@U1>"), edited, message(3, "Pier 1"), change, ana="Ana Lind")
    assert [chunk.text for chunk in stored(export("b", later))] == ["Ask @Ana Costa", "Ferry at six", "Pier 2"]


def test_an_apps_blocks_and_cards_are_read_but_not_link_previews(stored, export):
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": "Build failed"}}]
    cards = [{"fields": [{"title": "Branch", "value": "main"}]}, {"from_url": "https://example.org", "text": "Advert"}]
    posted = message(1, "", None, subtype="bot_message", username="Builder", blocks=blocks, attachments=cards)
    [chunk] = stored(export("a", workspace(posted)))
    assert (chunk.author, chunk.text) == ("Builder", "Build failed\nBranch: main")


def test_nothing_is_learnt_from_a_shared_or_quoted_message(keyword_memory, zipped, kept):
    shared = message(2, "", attachments=[{"is_share": True, "author_name": "Cy", "text": "I live in Oslo."}])
    files = workspace(message(1, "I live in Lisbon."), shared, message(3, "&gt;&gt;&gt;Well.\nI live in Turku."))
    assert len(keyword_memory.add(zipped("a.zip", files), learn=True, me=["Ana Costa"]).learnt) == 1
    assert kept()[1].text == "Forwarded from Cy:\nI live in Oslo."


def test_a_damaged_list_of_users_is_reported_and_the_messages_are_read(keyword_memory, export, kept):
    files = workspace(message(1, "Ferry at ten")) | {"users.json": '[{"id": "U'}
    [skipped] = keyword_memory.add(export("a", files)).skipped
    assert "users.json" in skipped.reason
    assert [(chunk.author, chunk.text) for chunk in kept()] == [("U1", "Ferry at ten")]


def test_a_zip_that_lost_its_end_still_has_names(keyword_memory, zipped, kept):
    path = zipped("a.zip", workspace(*(message(n, f"Berth {n} " + "is free " * 100) for n in range(30))))
    path.write_bytes(path.read_bytes()[:-30])
    keyword_memory.add(path)
    assert [chunk.author for chunk in kept()] == ["Ana Costa"] * 30
