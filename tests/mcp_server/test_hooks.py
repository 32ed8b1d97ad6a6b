"""The hooks run as an assistant runs them: the installed command, in a shell, with its documented payload."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime

import pytest

from stilltrue import Memory
from stilltrue.assistants.access import AssistantAccess
from stilltrue.assistants.clients import locate_clients
from stilltrue.assistants.inbox import Inbox
from stilltrue.assistants.install import install

PROMPT, REPLY = "Why is the harbour page slow?", "The harbour page loads every ferry."
PASSPHRASE = "made-up passphrase"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def inbox(home, keyword_memory, model_folder):
    install(AssistantAccess(), list(locate_clients()), remove=False, write=True)
    (inbox := Inbox(home)).create(keyword_memory._database.key)
    yield inbox
    wait_until(lambda: not inbox.is_being_stored())


@pytest.fixture
def hook(inbox, shop, user):
    def hook(client, event, **fields):
        [entry] = json.loads(locate_clients()[client].hooks_file.read_text())["hooks"][event]
        usual = {"session_id": "s1", "cwd": str(shop)}
        if client == "cursor":
            usual = {"conversation_id": "c1", "workspace_roots": [str(shop)], "cursor_version": "2.0"}
        payload = json.dumps({"hook_event_name": event, **usual, **fields}).encode()
        command = entry.get("hooks", [entry])[0]["command"]
        done = subprocess.run(command, shell=True, cwd=user, input=payload, capture_output=True, timeout=60)
        assert done.returncode == 0 and b"Traceback" not in done.stderr
        return json.loads(done.stdout)

    return hook


@pytest.fixture
def captured(inbox, kept):
    def captured():
        wait_until(lambda: not inbox.unstored())
        return [chunk.text for chunk in kept()]

    return captured


@pytest.fixture
def transcript(write, shop):
    def transcript(*texts):
        roles = ["user", "assistant"] * len(texts)
        usual = {"sessionId": "s1", "cwd": str(shop), "timestamp": "2026-03-09T11:00:00Z"}
        events = [
            {**usual, "type": role, "uuid": f"u{number}", "message": {"role": role, "content": text}}
            for number, (role, text) in enumerate(zip(roles, texts, strict=False))
        ]
        return str(write("s1.jsonl", events))

    return transcript


def test_a_turn_is_stored_once_although_the_transcript_lags(hook, transcript, captured, keyword_memory):
    prompt = PROMPT + " <private>My landlord is Quill.</private>" + " " * 100_000  # More than a pipe holds.
    assert hook("claude-code", "UserPromptSubmit", prompt=prompt, transcript_path=transcript()) == {}
    assert hook("claude-code", "Stop", last_assistant_message=REPLY, transcript_path=transcript(prompt)) == {}
    assert captured() == [PROMPT, REPLY]
    hook("claude-code", "SessionEnd", transcript_path=transcript(prompt, REPLY))
    assert captured() == [PROMPT, REPLY] and keyword_memory.status().scopes == {"shop": 2}


def test_cursor_and_vscode_are_served_by_their_own_hooks_alone(hook, captured, keyword_memory, home, shop, write):
    with Memory(home, scope=keyword_memory.project(shop).scope) as project:
        project.remember("We use Postgres.", subject="we", attribute="decision", value="We use Postgres.")
    for other in ({"cursor_version": "2.0"}, {"transcript_path": "/a/GitHub.copilot-chat/transcripts/s1.jsonl"}):
        assert hook("claude-code", "SessionStart", **other) == {}
        hook("claude-code", "Stop", last_assistant_message="Said in another assistant.", **other)
    assert "Postgres" in hook("cursor", "sessionStart")["additional_context"]
    assert "Postgres" in hook("vscode", "SessionStart")["hookSpecificOutput"]["additionalContext"]
    assert hook("cursor", "beforeSubmitPrompt", prompt=PROMPT) == {"continue": True}
    unknown_format = write("log.jsonl", [{"text": "The output of a tool."}])
    hook("cursor", "afterAgentResponse", text=REPLY, transcript_path=str(unknown_format))
    assert captured() == ["We use Postgres.", PROMPT, REPLY]


def test_a_locked_memory_keeps_turns_sealed_and_forget_reaches_them(hook, inbox, keyword_memory, home, cli):
    keyword_memory.lock(PASSPHRASE)
    hook("codex", "Stop", last_assistant_message=REPLY)
    hook("codex", "Stop", last_assistant_message="The lighthouse is fine.", session_id="s2")
    assert hook("codex", "SessionStart") == {}
    wait_until(lambda: len(inbox.waiting()) == 2 and not inbox.is_being_stored())
    assert not any(b"harbour" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert any("2 captured messages" in note for note in keyword_memory.status().notes)
    with Memory(home, passphrase=PASSPHRASE, scope="shop", assistant="coder") as assistant:
        assistant.forget(matching="ferry")
    keyword_memory.add({"text": "Anything."})
    assert [bool(keyword_memory.search(word).hits) for word in ("harbour", "lighthouse")] == [False, True]
    assert not inbox.waiting()


def test_forgotten_text_does_not_return_with_the_next_turn(hook, transcript, captured, keyword_memory):
    decision = "Let's use MySQL for the orders database."
    hook("claude-code", "UserPromptSubmit", prompt=decision)
    assert captured() == [decision] and keyword_memory.facts(as_of=datetime.now())
    keyword_memory.forget("chunk_1")
    hook("claude-code", "Stop", last_assistant_message=REPLY, transcript_path=transcript(decision, REPLY))
    assert captured() == [REPLY] and not keyword_memory.facts(as_of=datetime.now(), retired=True)
    assert "MySQL" not in repr(keyword_memory.search("harbour"))


def test_serve_takes_in_what_waits_even_after_a_restore(hook, inbox, keyword_memory, home, tmp_path):
    keyword_memory.backup(backup := tmp_path / "backup", PASSPHRASE)
    keyword_memory.lock("a passphrase that gets lost")
    Memory.restore(backup, PASSPHRASE, home, replace=True)
    hook("codex", "Stop", last_assistant_message=REPLY)
    wait_until(lambda: inbox.waiting() and not inbox.is_being_stored())
    command = [sys.executable, "-m", "stilltrue", "serve", "--port", "0", "--json", "--until-input-closes"]
    environment = {**os.environ, "STILLTRUE_PASSPHRASE": PASSPHRASE}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment):
        wait_until(lambda: not inbox.waiting())
    with Memory(home, passphrase=PASSPHRASE) as restored:
        assert restored.search("harbour").hits


def test_a_busy_memory_holds_up_one_worker_and_no_hook(hook, inbox, sql, captured):
    with closing(sql()) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for number in range(3):
            hook("codex", "Stop", last_assistant_message=f"Step {number} is done.")
        wait_until(lambda: len(inbox.waiting()) == 3)
    assert captured() == [f"Step {number} is done." for number in range(3)]


def test_what_is_said_while_capture_is_off_stays_out(hook, transcript, captured, shop, cli):
    assert "except in shop" in cli("mcp", "capture", "off", "--project", shop).stdout
    hook("claude-code", "Stop", last_assistant_message=REPLY, transcript_path=transcript(PROMPT, REPLY))
    assert cli("mcp", "capture", "on", "--scope", "shop", "--json").stdout == '{"is_on": true, "except_in": []}\n'
    later = transcript(PROMPT, REPLY, "And now?", "It is quick.")
    hook("claude-code", "Stop", last_assistant_message="It is quick.", transcript_path=later)
    cli("mcp", "capture", "off")
    hook("codex", "Stop", last_assistant_message=REPLY)
    assert captured() == ["It is quick."]


@pytest.mark.parametrize("payload", [b"\xff{", b"[]", b'{"session_id": 1, "cwd": [], "prompt": "Hello"}'])
def test_a_bad_payload_or_a_broken_memory_fails_no_hook(home, payload):
    home.mkdir()
    (home / "memory.db").write_bytes(b"Not a database.")
    command = [sys.executable, "-m", "stilltrue.hooks", "facts", "gemini", home, "--capture"]
    done = subprocess.run(command, input=payload, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"{}\n") and done.stderr.startswith(b"stilltrue: ")
    wait_until(lambda: not Inbox(home).unstored())


def test_the_hook_that_captures_loads_almost_nothing(home):
    command = [sys.executable, "-X", "importtime", "-m", "stilltrue.hooks", "capture", "codex", home]
    imports = subprocess.run(command, input="{}", capture_output=True, text=True).stderr.splitlines()
    names = [line.rpartition("|")[2].strip() for line in imports]
    assert names[names.index("stilltrue") :][-3:] == ["stilltrue", "stilltrue.hooks", "stilltrue.hooks.handover"]


def test_the_opencode_plugin_hands_over_a_turn(inbox, shop, captured, missing, tmp_path):
    if not shutil.which("node"):
        missing("Node is not installed.")
    shutil.copy(locate_clients()["opencode"].hooks_file, tmp_path / "plugin.mjs")
    script = """
        const { Stilltrue } = await import("./plugin.mjs");
        const [directory, prompt, text] = process.argv.slice(1), sessionID = "ses_1";
        const hooks = await Stilltrue({ directory, client: { session: { get: async () => ({ data: {} }) } } });
        const parts = [{ id: "prt_1", type: "text", text: prompt }];
        await hooks["chat.message"]({ sessionID }, { message: { id: "msg_1" }, parts });
        const part = { id: "prt_2", sessionID, messageID: "msg_2", type: "text", text };
        await hooks.event({ event: { type: "message.part.updated", properties: { part } } });
        await hooks.event({ event: { type: "session.idle", properties: { sessionID } } });
        console.log(JSON.stringify(parts[1]));
    """
    command = ["node", "--input-type=module", "-e", script, shop, PROMPT, REPLY]
    added = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert added["synthetic"] and "stilltrue" in added["text"]
    assert captured() == [PROMPT, REPLY]
