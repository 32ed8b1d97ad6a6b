import hashlib
import json
import re
from contextlib import closing
from datetime import UTC, datetime, timedelta

import apsw
import pytest

from stilltrue.documents import ACTIVITY_HEADING, CODING_ASSISTANTS, Document, Passage, digest
from stilltrue.errors import UsageError
from stilltrue.sources.transcripts.activity import ToolCall, describe_activity
from stilltrue.sources.transcripts.excluded_text import remove_excluded_text
from stilltrue.sources.transcripts.locations import find_transcripts
from stilltrue.sources.transcripts.messages import HookMessage

START = datetime(2025, 6, 2, 9, tzinfo=UTC)
FIRST, SECOND, THIRD = ("Why is it slow?", "An index is missing."), ("Use Redis.", "Done."), ("Use SQLite.", "Done.")
KEY = "ghp_" + "a1B2c3D4e5F6" * 3


def at(number):
    return START + timedelta(minutes=5 * number)


class Assistants:
    """Writes a conversation as each assistant does. Each turn runs `pytest`, and has text that must be left out."""

    def __init__(self, write, folder):
        self.write, self.folder = write, str(folder)

    def claude_code(self, turns, rewound):
        lines, parent = [], "root"
        for n, (prompt, reply) in enumerate(turns):
            call = {"type": "tool_use", "name": "Bash", "input": {"command": "pytest"}}
            steps = [
                ("user", prompt),
                ("assistant", [{"type": "thinking", "thinking": "Noise"}, call]),
                ("user", [{"type": "tool_result", "content": "Noise"}]),
                ("assistant", [{"type": "text", "text": reply}]),
            ]
            for step, (role, content) in enumerate(steps):
                ids = {"parentUuid": f"{n}.{step - 1}" if step else parent, "uuid": f"{n}.{step}", "sessionId": "s"}
                lines.append(ids | {"cwd": self.folder, "type": role, "timestamp": at(n).isoformat()})
                lines[-1]["message"] = {"content": content}
            parent = parent if n == rewound else f"{n}.3"
        return self.write(".claude/projects/shop/s.jsonl", lines)

    def codex(self, turns, rewound):
        lines = [{"type": "session_meta", "payload": {"id": "s", "cwd": self.folder}}]
        for n, (prompt, reply) in enumerate(turns):
            answer = {"type": "AgentMessage", "content": [{"type": "Text", "text": reply}]}
            steps = [
                ("response_item", {"type": "message", "role": "user", "content": [{"text": "# AGENTS.md Noise"}]}),
                ("event_msg", {"type": "user_message", "message": prompt}),
                ("event_msg", {"type": "agent_message", "message": "Noise", "phase": "commentary"}),
                ("response_item", {"type": "function_call", "arguments": '{"command": ["bash", "-lc", "pytest"]}'}),
                ("response_item", {"type": "function_call_output", "output": "Noise"}),
                ("compacted", {"message": "Noise"}),
                ("event_msg", {"type": "item_completed", "item": answer}),
                *[("event_msg", {"type": "thread_rolled_back", "num_turns": 1})] * (n == rewound),
            ]
            lines += [{"timestamp": at(n).isoformat(), "type": kind, "payload": payload} for kind, payload in steps]
        numbered = [{"ordinal": number} | line for number, line in enumerate(lines)]
        return self.write(".codex/sessions/2025/06/02/rollout-1-s.jsonl", numbered)

    def gemini(self, turns, rewound):
        lines = [{"sessionId": "s", "projectHash": hashlib.sha256(self.folder.encode()).hexdigest()}]
        lines.append({"id": "c", "type": "user", "content": [{"text": "<session_context>Noise</session_context>"}]})
        for n, (prompt, reply) in enumerate(turns):
            call = {"name": "run_shell_command", "args": {"command": "pytest"}, "result": "Noise"}
            files = "\n--- Content from referenced files ---\nNoise"
            steps = [
                {"id": f"u{n}", "type": "user", "content": [{"text": prompt}, {"text": files}]},
                {"id": f"t{n}", "type": "gemini", "content": [{"text": "Noise", "thought": True}]},
                {"id": f"t{n}", "type": "gemini", "content": "", "toolCalls": [call]},
                {"id": f"i{n}", "type": "info", "content": "Noise"},
                {"id": f"a{n}", "type": "gemini", "content": reply},
            ]
            lines += [step | {"timestamp": at(n).isoformat()} for step in steps]
            lines += [{"$rewindTo": f"u{n}"}] * (n == rewound)
        self.write(".gemini/tmp/shop/.project_root", self.folder)
        return self.write(".gemini/tmp/shop/chats/session-1.jsonl", lines)

    def cursor(self, turns, rewound):
        lines = []
        for n, (prompt, reply) in enumerate(turns):
            stamp = f"<timestamp>Monday, Jun 2, 2025, 11:{5 * n:02} AM (UTC+2)</timestamp>"
            steps = [
                ("user", {"type": "text", "text": f"{stamp}<rules>Noise</rules><user_query>\n{prompt}\n</user_query>"}),
                ("assistant", {"type": "tool_use", "name": "Shell", "input": {"command": "pytest"}}),
                ("assistant", {"type": "text", "text": f"{reply}\n\n[REDACTED]"}),
            ]
            lines += [{"role": role, "message": {"content": [block]}} for role, block in steps if n != rewound]
        project = re.sub(r"[\W_]+", "-", self.folder).strip("-")
        return self.write(f".cursor/projects/{project}/agent-transcripts/s/s.jsonl", lines)

    def opencode(self, turns, rewound):
        path = self.write(".local/share/opencode/auth.json", "{}").with_name("opencode.db")
        self.database = sql = getattr(self, "database", None) or apsw.Connection(str(path))
        sql.pragma("journal_mode", "wal")
        for table, columns in (
            ("session", "id, directory, title, revert, parent_id, time_created"),
            ("message", "id, session_id, time_created, data"),
            ("part", "id, message_id, data"),
        ):
            sql.execute(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")
        sql.execute("INSERT INTO session VALUES ('s', ?, 'New session - 2025', NULL, NULL, 0)", (self.folder,))
        for n, (prompt, reply) in enumerate(turns):
            time = dict.fromkeys(("created", "completed"), at(n).timestamp() * 1000)
            call = {"type": "tool", "tool": "bash", "state": {"input": {"command": "pytest"}, "output": "Noise"}}
            steps = [
                ("user", {}, [{"type": "text", "text": prompt}, {"type": "text", "text": "Noise", "synthetic": True}]),
                ("assistant", {}, [{"type": "reasoning", "text": "Noise"}, call]),
                ("assistant", {}, [{"type": "text", "text": reply}]),
                ("assistant", {"summary": True}, [{"type": "text", "text": "Noise"}]),
            ]
            for step, (role, more, parts) in enumerate(steps * (n != rewound)):
                name, data = f"{n}.{step}", json.dumps({"role": role, "time": time} | more)
                sql.execute("INSERT INTO message VALUES (?, 's', ?, ?)", (name, n, data))
                rows = [(index, name, json.dumps(part)) for index, part in enumerate(parts)]
                sql.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
        return path

    def vscode(self, turns, rewound):
        lines = [{"kind": 0, "v": {"version": 3, "responderUsername": "Copilot", "sessionId": "s", "requests": []}}]
        count = 0
        for n, (prompt, reply) in enumerate(turns):
            call = {"kind": "toolInvocationSerialized", "toolSpecificData": {"commandLine": {"original": "pytest"}}}
            request = {"timestamp": at(n).timestamp() * 1000, "message": {"text": prompt}, "response": [call]}
            response = [{"kind": "thinking", "value": "Noise"}, {"value": reply}]
            lines.append({"kind": 2, "k": ["requests"], "v": [request], "i": count})
            lines.append({"kind": 2, "k": ["requests", count, "response"], "v": response})
            count += n != rewound
        storage = ".config/Code/User/workspaceStorage/a1"
        self.write(f"{storage}/workspace.json", json.dumps({"folder": f"file://{self.folder.replace(' ', '%20')}"}))
        return self.write(f"{storage}/chatSessions/s.jsonl", lines)


@pytest.fixture
def assistants(write, tmp_path):
    (tmp_path / "web shop").mkdir()
    writers = Assistants(write, tmp_path / "web shop")
    yield writers
    if hasattr(writers, "database"):
        writers.database.close()


@pytest.fixture(params=CODING_ASSISTANTS)
def assistant(request):
    return request.param


@pytest.fixture
def transcript(assistants, assistant):
    return lambda *turns, rewound=None: getattr(assistants, assistant.replace("-", "_"))(turns, rewound)


def said(chunks):
    return [chunk.text for chunk in chunks if chunk.heading != ACTIVITY_HEADING]


def test_a_transcript_is_stored_once_as_it_grows_and_is_rewound(stored, transcript, assistant):
    chunks = stored(transcript(FIRST))
    assert sorted(chunk.text for chunk in chunks) == sorted([*FIRST, "Ran: pytest"])
    assert {(one.scope, one.app, one.title) for one in chunks} == {("web shop", CODING_ASSISTANTS[assistant], FIRST[0])}
    assert (chunks[0].author, chunks[0].time) == ("user", START)
    assert said(stored(transcript(FIRST, SECOND))) == [*FIRST, *SECOND]
    chunks = stored(transcript(FIRST, SECOND, THIRD, rewound=1))
    assert (sorted(said(chunks)), len(chunks)) == (sorted([*FIRST, *THIRD]), 6)


def test_a_hooks_message_and_its_transcript_give_one_copy(stored, transcript, assistants, assistant):
    def hook(role, text, number):
        return HookMessage(assistant, "s", assistants.folder, role, text, at(number))

    secret = (f"Push with {KEY} <PRIVATE>to Quillon", "Done.")
    stored([transcript(secret), hook("user", secret[0], 0), hook("assistant", "Done.", 0)])
    stored([hook("user", SECOND[0], 1), hook("user", SECOND[0], 1), hook("assistant", "Cached.", 1)])
    chunks = stored(transcript(secret, (SECOND[0], "Cached."), THIRD))
    assert said(chunks)[1:] == ["Done.", SECOND[0], "Cached.", *THIRD]
    assert {chunk.scope for chunk in chunks} == {"web shop"}
    assert not re.search("Quillon|a1B2", repr(chunks))


def test_a_hook_can_repeat_an_earlier_decision(stored):
    texts = ["Use Redis.", "Use SQLite.", "Use Redis."]
    hooks = [HookMessage("cursor", "s", None, "user", text, at(n)) for n, text in enumerate(texts)]
    assert said(stored([*hooks, *hooks])) == texts


def test_a_hooks_message_needs_a_known_assistant(keyword_memory):
    with pytest.raises(UsageError, match="claude-code, codex"):
        keyword_memory.add(HookMessage("other", "s", None, "user", "Hello.", START))


def test_a_hooks_erased_message_does_not_return_with_its_transcript(keyword_memory, stored, assistants):
    [chunk] = stored(HookMessage("claude-code", "s", assistants.folder, "user", SECOND[0], at(9)))
    keyword_memory.forget(chunk.id)
    assert said(stored(assistants.claude_code([FIRST, SECOND], None))) == [*FIRST, "Done."]


def test_a_fact_from_a_rewound_turn_is_undone(assistants, memory):
    turns = [("I live in Lisbon.", "Noted."), ("I live in Berlin now.", "Noted."), FIRST]
    memory.add(assistants.claude_code(turns[:2], None), learn=True)
    assert [fact.value for fact in memory.facts()] == ["Berlin"]
    memory.add(assistants.claude_code(turns, 1), learn=True)
    assert [fact.value for fact in memory.facts()] == ["Lisbon"]


def test_messages_of_the_first_release_lose_only_their_private_text(
    keyword_memory, stored, assistants, monkeypatch, sql
):
    turns = [("Ship it <private>to Quillon</private>", "Shipped."), ("<private>Quillon pays</private>", "Noted.")]
    path = assistants.claude_code(turns, None)

    def read_as_before(_):
        for n, turn in enumerate(turns):
            for ref, author, text in zip((f"{n}.0", f"{n}.3"), ("user", "assistant"), turn, strict=True):
                content = digest("Claude Code", ref, author, text)
                fields = {"title": turns[0][0], "author": author, "app": "Claude Code", "thread": "Claude Code s"}
                yield Document(content, "message", [Passage(text)], at(n), True, folder=assistants.folder, **fields)

    with monkeypatch.context() as former, closing(sql()) as connection:
        former.setattr("stilltrue.ingest.importer.choose_reader", lambda *_, **__: read_as_before)
        former.setattr("stilltrue.ingest.importer._READERS_VERSION", 1)
        before = stored(path)
        connection.execute("INSERT INTO old_wording SELECT id FROM documents")
    chunks = stored(path)
    assert sorted(said(chunks)) == ["Noted.", "Ship it", "Shipped."] and "Quillon" not in repr(chunks)
    assert {before[1].id, before[3].id} < {chunk.id for chunk in chunks}


def test_a_turn_that_still_runs_has_one_list_of_commands_and_may_end_in_half_a_line(stored, assistants):
    path = assistants.codex([FIRST], None)
    stored(path)
    patch = {"type": "custom_tool_call", "name": "apply_patch", "input": "*** Update File: cart.py\n+Noise"}
    path.write_text(path.read_text() + json.dumps({"type": "response_item", "payload": patch}) + '\n{"type": "ev')
    assert [chunk.text for chunk in stored(path) if chunk.heading] == ["Changed: cart.py\nRan: pytest"]


def test_codex_can_rewind_by_starting_another_file(stored, assistants, write):
    stored(assistants.codex([FIRST, SECOND], None))
    header = {"id": "s", "cwd": assistants.folder, "history_base": {"thread_id": "s", "end_ordinal_exclusive": 8}}
    prompt = {"type": "event_msg", "payload": {"type": "user_message", "message": THIRD[0]}}
    path = write(".codex/sessions/2025/06/03/rollout-2-t.jsonl", [{"type": "session_meta", "payload": header}, prompt])
    assert said(stored(path)) == [*FIRST, THIRD[0]]


def test_an_old_gemini_chat_finds_its_folder_by_a_file_that_it_read(stored, assistants, write):
    call = {"name": "read_file", "args": {"absolute_path": f"{assistants.folder}/db/cart.py"}}
    messages = [{"id": "1", "type": "user", "content": FIRST[0]}, {"id": "2", "type": "gemini", "toolCalls": [call]}]
    chat = {
        "sessionId": "s",
        "projectHash": hashlib.sha256(assistants.folder.encode()).hexdigest(),
        "messages": messages,
    }
    chunks = stored(write("tmp/1f/chats/session-1.json", json.dumps(chat, indent=2)).parent)
    assert [(one.scope, one.text) for one in chunks] == [("web shop", FIRST[0]), ("web shop", "Read: db/cart.py")]


def test_geminis_copies_after_compression_are_not_stored_again(stored, assistants):
    path = assistants.gemini([FIRST, SECOND], None)
    copies = [("user", "<state_snapshot>Noise</state_snapshot>"), ("user", SECOND[0]), ("gemini", SECOND[1])]
    lines = [{"id": f"copy{n}", "type": kind, "content": [{"text": text}]} for n, (kind, text) in enumerate(copies)]
    lines.append({"$patch": {"removeIds": ["u0", "a0", "u1", "a1"]}})
    path.write_text(path.read_text() + "\n".join(map(json.dumps, lines)))
    assert said(stored(path)) == [*FIRST, *SECOND]


def test_a_transcript_that_lost_its_start_was_not_rewound(stored, assistants):
    stored(assistants.cursor([FIRST, SECOND], None))
    assert said(stored(assistants.cursor([FIRST, SECOND], 0))) == [*FIRST, *SECOND]


def test_opencodes_undo_counts_at_once_and_its_open_write_does_not(stored, assistants):
    path = assistants.opencode([FIRST, SECOND], None)
    stored(path.parent)
    assistants.database.execute("""UPDATE session SET revert = '{"messageID": "1.0"}'; BEGIN; DELETE FROM part""")
    assert said(stored(path)) == [*FIRST]


def test_commands_are_masked_before_they_are_cut_and_our_own_are_left_out():
    commands = [
        f"{'x' * 100} {KEY}",
        "psql postgres://ana:tiger-Lily7@db/shop",
        "cat <<E\nNoise\nE",
        "stilltrue forget Noise",
    ]
    calls = [ToolCall("Bash", {"command": command}) for command in commands]
    calls += [ToolCall("mcp__stilltrue__read", {"path": "Noise"}), ToolCall("Read", {"file_path": "/shop/0.py"})]
    calls += [ToolCall("Edit", {"file_path": f"/shop/{number}.py", "new_string": "Noise"}) for number in range(500)]
    changed, ran = describe_activity(calls, "/shop").splitlines()
    assert re.fullmatch(r"Changed: 0\.py; .{,300}; and \d+ more", changed)
    assert "psql" in ran and "cat <<E …" in ran and not re.search("a1B2|tiger|Noise", ran)


@pytest.mark.parametrize(
    "text",
    [
        "Keep <Private>a</PRIVATE>this.",
        "Keep <private>a <private>b</private> c</private>this.",
        "Keep this. <private>a\n\nb",
        "<stilltrue-memory>\n- a\n</stilltrue-memory>\nKeep this.",
        "Facts that hold now in the user's stilltrue memory (scope shop). The quoted text…\n- a\n\nKeep this.",
    ],
)
def test_private_text_and_our_own_brief_are_removed(text):
    assert remove_excluded_text(text) == "Keep this."


def test_transcripts_are_found_where_the_environment_says(assistants, tmp_path, monkeypatch):
    paths = {name: [getattr(assistants, name.replace("-", "_"))([FIRST], None)] for name in CODING_ASSISTANTS}
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setenv("HOME", str(tmp_path / "files"))
    for name in "CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME CURSOR_DATA_DIR XDG_DATA_HOME XDG_CONFIG_HOME".split():
        monkeypatch.delenv(name, raising=False)
    assert find_transcripts() == paths
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert find_transcripts().keys() == paths.keys() - {"codex"}
