import io
import json
import subprocess
from datetime import UTC, datetime

import pytest
from exports import chatgpt
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import Memory
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chats import conversations
from stilltrue.sources.files import json_streams
from stilltrue.sources.projects import identify_project


def said(chunks):
    return [(chunk.author, chunk.text) for chunk in chunks]


def test_a_message_keeps_its_time_author_title_and_neighbours(stored, write):
    exported = [chatgpt("a", "Which knot?", "A bowline."), chatgpt("b", "Other matter.")]
    question, answer, _ = stored(write("conversations.json", json.dumps(exported)))
    assert (answer.time, answer.author, answer.app) == (datetime(2024, 3, 1, 8, 1, tzinfo=UTC), "assistant", "ChatGPT")
    assert (answer.title, answer.url) == ("Boats", "https://chatgpt.com/c/a")
    assert ([chunk.id for chunk in answer.before], answer.after) == ([question.id], [])


@pytest.mark.parametrize("current", ["a-1", "lost", None])
def test_only_the_branch_that_the_user_ended_on_is_read(stored, write, current):
    exported = chatgpt("a", "Which knot?", "A bowline.") | {"current_node": current}
    abandoned = chatgpt("old", "", "A granny knot.", start=1)["mapping"]["old-1"] | {"parent": "a-0"}
    exported["mapping"]["old-1"] = abandoned
    assert said(stored(write("x.json", json.dumps([exported])))) == [
        ("user", "Which knot?"),
        ("assistant", "A bowline."),
    ]


def test_what_was_not_said_is_left_out_and_null_fields_do_no_harm(stored, write):
    picture, speech = {"asset_pointer": "file-service://1"}, {"content_type": "audio_transcription", "text": "Spoken."}
    exported = chatgpt(
        "a",
        {"content": {"content_type": "multimodal_text", "parts": [picture, None, "Look.", speech]}, "metadata": None},
        {"content": {"content_type": "code", "text": "search('x')"}, "recipient": "browser"},
        {"author": {"role": "tool"}, "content": {"content_type": "text", "parts": ["Tool output."]}},
        {"content": {"content_type": "thoughts", "thoughts": [{"content": "Hmm."}]}},
        {"content": None, "author": None},
        {"content": {"parts": ["Seen.\ue200cite\ue202turn0search1\ue201"]}, "create_time": None},
    )
    chunks = stored(write("conversations.json", json.dumps([exported | {"title": None}, None])))
    assert said(chunks) == [("user", "Look.\n\nSpoken."), ("assistant", "Seen.")]
    assert chunks[1].time == chunks[0].time


def test_a_later_export_in_several_files_adds_only_what_is_new(keyword_memory, zipped):
    keyword_memory.add(zipped("may.zip", {"conversations.json": json.dumps([chatgpt("a", "One.", "Two.")])}))
    later = {
        "conversations-000.json": json.dumps([chatgpt("b", "Four.")]),
        "conversations-001.json": json.dumps([chatgpt("a", "One.", "Two.", "Three.", title="Renamed")], indent=2),
        "chat.html": "<html><body><p>One. Two. Three. Four.</p></body></html>",
        "user.json": '{"email": "made-up@example.org"}',
        "file-1.png": b"\x89PNG",
    }
    report = keyword_memory.add(zipped("june.zip", later))
    assert (report.added, report.unchanged, report.removed, report.skipped) == (2, 2, 0, [])


def test_a_conversation_that_the_service_has_dropped_is_kept_and_an_erased_one_stays_out(keyword_memory, write, kept):
    exported = [chatgpt("a", "Dropped later."), chatgpt("b", "A secret plan.")]
    keyword_memory.add(write("conversations.json", json.dumps(exported)))
    keyword_memory.forget(matching="secret")
    keyword_memory.add(write("conversations.json", json.dumps([exported[1], chatgpt("c", "New.")])))
    assert [chunk.text for chunk in kept()] == ["Dropped later.", "New."]


def test_a_cut_export_gives_its_whole_conversations_and_says_so(keyword_memory, write):
    whole = json.dumps([chatgpt("a", "One."), chatgpt("b", "Two."), chatgpt("c", "Three.")])
    report = keyword_memory.add(write("conversations.json", whole[:-60]))
    assert (
        report.added == 2 and "cut short" in report.skipped[0].reason and "conversation 3" in report.skipped[0].reason
    )
    assert keyword_memory.add(write("conversations.json", whole)).added == 1


@pytest.mark.parametrize("opening", ["", '[{"create_time": 1, "mapping": {"a": '])
@pytest.mark.parametrize("level", ["[", '{"a":'])
def test_endless_nesting_is_refused(keyword_memory, write, opening, level):
    [skipped] = keyword_memory.add(write("conversations.json", opening + level * 200_000)).skipped
    assert "nested" in skipped.reason


def test_a_conversation_over_the_limit_is_refused(keyword_memory, write, monkeypatch):
    monkeypatch.setattr(conversations, "MAX_CONVERSATION_MB", 1)
    report = keyword_memory.add(write("a.json", json.dumps([chatgpt("a", "Small."), chatgpt("b", "x" * 3_000_000)])))
    assert report.added == 1 and "Conversation 2 is over 1 MB" in report.skipped[0].reason


def test_links_that_loop_end(stored, write):
    exported = chatgpt("a", "One.", "Two.")
    exported["mapping"]["a-0"]["parent"] = "a-1"
    assert len(stored(write("conversations.json", json.dumps([exported])))) == 2


class Trickle(io.StringIO):
    def read(self, size=-1):
        return super().read(min(size, 7))


JSON = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.lists(st.dictionaries(st.text(max_size=4), JSON, max_size=3), max_size=4)


@given(OBJECTS, st.sampled_from([None, 2]), st.booleans())
def test_streamed_json_is_what_the_library_reads_wherever_the_blocks_end(values, indent, is_ascii):
    text = json.dumps(values, indent=indent, ensure_ascii=is_ascii)
    assert [value for _, value in json_streams.read_json_values(Trickle(text), "Item", 1)] == values


@given(OBJECTS, st.data())
def test_cut_json_gives_a_prefix_and_an_error(values, data):
    text, read = json.dumps(values), []
    with pytest.raises(UnreadableInputError, match="cut short"):
        for _, value in json_streams.read_json_values(
            Trickle(text[: data.draw(st.integers(1, len(text) - 1))]), "Item", 1
        ):
            read.append(value)
    assert read == values[: len(read)]


def claude(name, sender, minute, parent, **fields):
    made = f"2025-02-03T10:0{minute}:00.000000Z"
    return {"uuid": name, "sender": sender, "created_at": made, "parent_message_uuid": parent, **fields}


def test_claude_gives_the_last_branch_with_pasted_files_and_without_reasoning(stored, zipped):
    blocks = [{"type": "thinking", "thinking": "Hmm."}, {"type": "tool_use", "input": None}, None]
    pasted = [{"file_name": "tides.txt", "extracted_content": "High at six."}]
    messages = [
        claude("q", "human", 0, "0000", text="When?", content=None, attachments=pasted),
        claude("old", "assistant", 1, "q", text="Never."),
        claude("new", "assistant", 2, "q", text="Hmm. Six.", content=[*blocks, {"type": "text", "text": "Six."}]),
    ]
    exported = [{"uuid": "c", "name": "Tides", "chat_messages": messages}, {"uuid": "d", "chat_messages": None}]
    chunks = stored(zipped("data.zip", {"conversations.json": json.dumps(exported), "users.json": "[{}]"}))
    assert said(chunks) == [("user", "When?"), ("user", "High at six."), ("assistant", "Six.")]
    assert (chunks[1].heading, chunks[2].app, chunks[2].time.minute) == ("tides.txt", "Claude", 2)


def test_the_public_samples(stored, samples):
    chunks = stored([samples / "chatgpt", samples / "claude"])
    assert len({chunk.title for chunk in chunks}) == 4
    assert {(chunk.author, chunk.time.year) for chunk in chunks} == {("user", 2024), ("assistant", 2024)}
    assert not any("【" in chunk.text or "file-service" in chunk.text for chunk in chunks)


def line(number, role, content, **fields):
    return {
        "parentUuid": str(number - 1),
        "cwd": "/code/Web Shop",
        "sessionId": "s",
        "type": role,
        "uuid": str(number),
        "message": {"role": role, "content": content},
        "timestamp": f"2025-06-02T09:0{number}:00Z",
        **fields,
    }


TRANSCRIPT = [
    {"type": "summary", "summary": "Slow checkout", "leafUuid": "7"},
    line(1, "user", "<command-name>/clear</command-name>"),
    line(2, "user", "Why is checkout slow?<system-reminder>Internal.</system-reminder>"),
    line(3, "assistant", [{"type": "thinking", "thinking": "Hmm."}, {"type": "tool_use", "input": {"command": "ls"}}]),
    line(4, "user", [{"type": "tool_result", "content": [{"type": "text", "text": "cart.py"}]}]),
    line(5, "user", "Search the cart.", isSidechain=True),
    line(6, "assistant", [{"type": "text", "text": "An index is missing."}], cwd="/code/Web Shop/db"),
    line(7, "user", [{"type": "text", "text": "[Request interrupted by user]"}]),
]


def test_a_claude_code_transcript_is_its_conversation_in_its_projects_scope(stored, write, home):
    chunks = stored(write("s.jsonl", TRANSCRIPT).parent)
    assert [chunk.text for chunk in chunks] == ["Why is checkout slow?", "Ran: ls", "An index is missing."]
    assert {(chunk.scope, chunk.title, chunk.app) for chunk in chunks} == {("web shop", "Slow checkout", "Claude Code")}
    with Memory(home, scope="web shop") as inside, Memory(home, scope="other") as outside:
        assert (len(inside.search("checkout").hits), outside.search("checkout").hits) == (3, [])


def test_a_commands_arguments_and_a_tag_in_prose_are_the_users_words(stored, write):
    typed = ["<command-name>/fix</command-name><command-args>the till</command-args>", "Is <command-line> a tag?"]
    events = [{"type": "user", "sessionId": "s", "message": {"content": text}} for text in typed]
    assert [chunk.text for chunk in stored(write("s.jsonl", events))] == ["the till", typed[1]]


def test_a_transcript_that_goes_on_adds_only_the_rest(keyword_memory, write):
    path = write("s.jsonl", TRANSCRIPT[:3])
    assert [keyword_memory.add(path).added for _ in range(2)] == [1, 0]
    report = keyword_memory.add(write("s.jsonl", TRANSCRIPT))
    assert (report.added, report.unchanged) == (2, 1)


def test_a_confined_caller_cannot_write_into_another_scope_through_a_transcript(keyword_memory, write, home, kept):
    with Memory(home, scope="other") as confined:
        confined.add(write("s.jsonl", TRANSCRIPT))
    assert {chunk.scope for chunk in kept()} == {"other"}


def test_records_with_a_transcripts_field_names_are_still_records(stored, write):
    [chunk] = stored(write("a.jsonl", [{"sessionId": "s", "type": "user", "text": "Mine."}]))
    assert (chunk.text, chunk.scope) == ("Mine.", "personal")


def test_a_repositorys_folders_and_worktrees_share_a_scope(tmp_path):
    git = ["git", "-C", tmp_path / "shop", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    (tmp_path / "shop" / "src").mkdir(parents=True)
    for command in (["init"], ["commit", "--allow-empty", "-m", "a"], ["worktree", "add", "../fix"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    assert {identify_project(str(tmp_path / name)).name for name in ("shop", "shop/src", "fix")} == {"shop"}
    assert [identify_project(name).name for name in ("C:\\code\\Shop", "/code/personal")] == [
        "shop",
        "project-personal",
    ]


@pytest.mark.parametrize("above", ["// exported today\n", "```json\n"])
def test_an_export_under_a_comment_is_not_taken_as_plain_text(keyword_memory, write, above):
    report = keyword_memory.add(write("conversations.json", above + json.dumps([chatgpt("a", "Hello.")])))
    assert report.added == 0 and "Remove those lines" in report.skipped[0].reason
