import json
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.assistants import install, jsonc
from stilltrue.assistants.access import AssistantAccess

DESKTOP = "Library/Application Support" if sys.platform == "darwin" else ".config"
FILES = [".claude.json", ".claude/settings.json", f"{DESKTOP}/Claude/claude_desktop_config.json", ".cursor/mcp.json"]
THEIRS = {"type": "command", "command": "echo hello"}


def contents(user):
    return {str(path.relative_to(user)): path.read_bytes() for path in user.rglob("*") if path.is_file()}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=2).encode())
    return path


def read(path):
    return json.loads(path.read_bytes())


def test_install_shows_the_change_and_writes_only_once_agreed(user, cli):
    for refused in (cli("mcp", "install"), cli("mcp", "install", stdin=b"n\n")):
        assert refused.returncode == 1 and all(str(user / name) in refused.stdout for name in FILES)
    assert "--scope personal" in refused.stderr
    shown = cli("mcp", "install", "--json", stdin=b"y\n")
    assert (shown.returncode, json.loads(shown.stdout)["written"]) == (1, False)
    assert cli("mcp", "install", "--dry-run", "--yes").returncode == 0
    assert contents(user) == {}
    assert "Restart Claude Code, Claude Desktop, Cursor" in cli("mcp", "install", stdin=b"y\n").stdout
    written = contents(user)
    assert sorted(written) == sorted([*FILES, ".cursor/hooks.json"])
    assert json.loads(cli("mcp", "install", "--yes", "--json").stdout)["changes"] == []
    assert contents(user) == written


def test_the_installed_entries_start_each_server_and_the_hook(tmp_path, user, shop, cli, connect):
    home = tmp_path / "my memory's folder"
    cli("--home", home, "config", "set", "embedder.model", "none")
    cli("--home", home, "mcp", "install", "--yes")

    def started(name, folder):
        entry = read(user / name)["mcpServers"]["stilltrue"]
        arguments = [argument.replace("${workspaceFolder}", str(shop)) for argument in entry["args"]]
        return connect(folder, command=[entry["command"], *arguments], env={"PATH": ""})

    started(FILES[0], shop).decide("Postgres")
    assert started(FILES[3], user)("facts")["facts"][0]["sources"] == ["claude-code"]
    desktop = started(FILES[2], shop)("facts")
    assert (desktop["scope"], desktop["facts"]) == ("claude-desktop", [])
    [[hook]] = [group["hooks"] for group in read(user / FILES[1])["hooks"]["SessionStart"]]
    assert b"Postgres" in subprocess.run(hook["command"], shell=True, cwd=shop, input=b"", capture_output=True).stdout


def test_other_settings_survive_an_install_a_change_and_a_removal(user, cli):
    other = {"command": "x", "env": {"TOKEN": "made-up-secret"}}
    servers = put(user / FILES[0], {"projects": {"/a": {"cost": 0.1, "n": 2**70}}, "mcpServers": {"other": other}})
    hooks = {"Stop": [{"hooks": [THEIRS]}], "SessionStart": [{"matcher": "startup", "hooks": [THEIRS]}]}
    settings = put(user / FILES[1], {"model": "large", "hooks": hooks})
    before = contents(user)
    assert "made-up-secret" not in cli("mcp", "install", "--yes").stdout
    assert contents(user).keys() == before.keys()  # Only Claude Code is here.
    assert cli("mcp", "install", "--remove", "--yes").returncode == 0 and contents(user) == before

    cli("mcp", "install", "--yes")
    edited = read(servers)
    edited["mcpServers"]["stilltrue"]["env"] = {"STILLTRUE_PASSPHRASE": "made-up-secret"}
    put(servers, edited)
    changed = cli("mcp", "install", "--scope", "work", "--read-only", "--yes")
    assert "made-up-secret" not in changed.stdout and "sees the scope work" in changed.stderr
    entry = read(servers)["mcpServers"]["stilltrue"]
    assert entry["args"][-3:] == ["--scope", "work", "--read-only"]
    assert entry["env"] == {"STILLTRUE_PASSPHRASE": "made-up-secret"}
    theirs, ours = read(settings)["hooks"]["SessionStart"]
    assert theirs == hooks["SessionStart"][0] and ours["hooks"][0]["command"].endswith("--scope work --read-only")


def test_a_file_keeps_its_style_its_permissions_and_its_link(user, tmp_path, cli):
    original = '\ufeff{\r\n\t"name": "Zoë \\ud83d",\r\n\t"mcpServers": {}\r\n}\r\n'.encode()
    real = put(tmp_path / "dotfiles" / "mcp.json", original)
    real.chmod(0o640)
    (user / ".cursor").mkdir()
    (user / FILES[3]).symlink_to(real)
    cli("mcp", "install", "cursor", "--yes")
    assert b'\r\n\t\t"stilltrue": {' in real.read_bytes() and real.stat().st_mode & 0o777 == 0o640
    cli("mcp", "install", "cursor", "--remove", "--yes")
    assert real.read_bytes() == original and (user / FILES[3]).is_symlink()


@pytest.mark.parametrize(
    "broken",
    [b'{"a": 1,}', b"// Mine\n{}", b"[]", b'{"mcpServers": []}', b'{"a": 1, "a": 2}', b'{"a": 1e999}', b"\xff\xfe{"],
)
def test_a_file_that_cannot_be_parsed_stops_every_change(user, cli, broken):
    put(user / FILES[3], broken)
    done = cli("mcp", "install", "claude-code", "cursor", "--yes", "--json")
    assert done.returncode == 1 and str(user / FILES[3]) in json.loads(done.stdout)["error"]
    assert contents(user) == {FILES[3]: broken}


@pytest.mark.parametrize("wrong", [["emacs"], ["--scope", "a;b"], ["--read-only", "--allow-forget"]])
def test_wrong_usage_writes_nothing(user, cli, wrong):
    assert cli("mcp", "install", *wrong, "--yes").returncode == 2 and contents(user) == {}


@pytest.mark.parametrize(
    ("system", "folder"), [("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")]
)
def test_install_finds_each_systems_files_and_a_moved_claude_folder(user, monkeypatch, system, folder):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user / "moved"))
    with monkeypatch.context() as patch:
        patch.setattr(install.sys, "platform", system)
        result = install.install(AssistantAccess(), ["claude-code", "claude-desktop"], remove=False, write=False)
    expected = ["moved/.claude.json", *["moved/settings.json"] * 4, f"{folder}/Claude/claude_desktop_config.json"]
    assert [change.path for change in result.changes] == [str(user / name) for name in expected]


def test_install_warns_that_a_locked_memory_cannot_be_served(keyword_memory, cli):
    keyword_memory.lock("made-up passphrase")
    assert "stilltrue lock --keychain" in cli("mcp", "install", "--dry-run").stderr


COMMENTED = {
    ".codex/config.toml": '# Mine\nmodel = "large" # Why\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\n# Quiet\n',
    ".gemini/settings.json": '{\n  // Mine\n  "theme": "a // b" // Why not\n}\n',
    f"{DESKTOP}/Code/User/mcp.json": '{\r\n\t"servers": {\r\n\t\t/* Mine */ "other": {"command": "x"},\r\n\t},\r\n}',
    ".config/opencode/opencode.jsonc": '// Mine\n{\n  "model": "large"\n}\n',
}


def test_comments_survive_and_a_removal_leaves_no_trace(user, cli):
    for name, text in COMMENTED.items():
        put(user / name, text.encode())
    before = contents(user)
    assert "/hooks" in cli("mcp", "install", "--yes").stderr
    assert cli("mcp", "install", "--dry-run").stdout == "Nothing needs to change.\n"
    texts = [(user / name).read_text() for name in COMMENTED]
    assert all("Mine" in text for text in texts)
    gemini, vscode, opencode = (json.loads(jsonc.to_plain_json(text)) for text in texts[1:])
    entries = tomllib.loads(texts[0])["mcp_servers"], gemini["mcpServers"], vscode["servers"]
    commands = [[servers["stilltrue"]["command"], *servers["stilltrue"]["args"]] for servers in entries]
    commands.append(opencode["mcp"]["stilltrue"]["command"])
    assert [command[command.index("--name") + 1] for command in commands] == ["codex", "gemini", "vscode", "opencode"]
    assert gemini["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"] == 10_000
    assert cli("mcp", "install", "--read-only", "--yes").returncode == 0
    assert cli("mcp", "install", "--remove", "--yes").returncode == 0
    assert contents(user) == before


VALUES = st.recursive(
    st.sampled_from([None, 2, "a", '",/*]', "//"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
)


@given(VALUES, VALUES, st.sampled_from([" // Mine\n", " /* Mine, */ ", "\n"]))
def test_any_edit_of_commented_json_gives_the_wanted_value(old, new, comment):
    text = "// Top\n" + json.dumps({"a": old, "b": 2}, indent=1).replace("\n", comment)
    edited = jsonc.update(text, {"a": new, "c": old}, "  ")
    assert json.loads(jsonc.to_plain_json(edited)) == {"a": new, "c": old} and edited.startswith("// Top\n")


def test_an_old_install_captures_only_once_that_is_agreed(user, cli):
    old = {"type": "command", "command": "/bin/stilltrue --home /h brief --hook --name claude-code", "timeout": 30}
    settings = put(user / FILES[1], {"hooks": {"SessionStart": [{"hooks": [old]}]}})
    before = contents(user)
    refused = cli("mcp", "install", stdin=b"n\n")
    assert "store your conversations with Claude Code" in refused.stderr and contents(user) == before
    cli("mcp", "install", "--yes")
    [[brief]] = [group["hooks"] for group in read(settings)["hooks"]["SessionStart"]]
    assert brief["timeout"] == 30 and "Stop" in read(settings)["hooks"]
    for option in ("--read-only", "--no-capture"):
        cli("mcp", "install", option, "--yes")
        assert list(read(settings)["hooks"]) == ["SessionStart", "UserPromptSubmit"]
        assert not any(word in settings.read_text() for word in (" capture ", "--capture"))


def test_windows_gets_no_posix_quoting_and_the_packaged_desktop_app(user, monkeypatch):
    (package := user / "AppData/Local/Packages/Claude_abc").mkdir(parents=True)
    access = AssistantAccess(str(home := user / "Ana's memory"))
    with monkeypatch.context() as patch:
        patch.setattr(install.sys, "platform", "win32")
        result = install.install(access, ["claude-code", "claude-desktop", "gemini"], remove=False, write=False)
    changes = {(change.client, change.key): change for change in result.changes}
    [claude], [gemini] = (changes[client, "hooks.SessionStart"].after for client in ("claude-code", "gemini"))
    assert (claude["command"], claude["args"][-1]) == (sys.executable, str(home))
    assert gemini["command"] == f"& '{sys.executable}' -P -m stilltrue.hooks brief gemini '{user}/Ana''s memory'"
    desktop = changes["claude-desktop", "mcpServers.stilltrue"]
    assert desktop.path == str(package / "LocalCache/Roaming/Claude/claude_desktop_config.json")


def test_past_conversations_are_imported_only_on_request(user, shop, cli, keyword_memory):
    said = {"type": "user", "sessionId": "s", "cwd": str(shop), "message": {"content": "Is the harbour page slow?"}}
    put(user / ".claude/projects/-shop/s.jsonl", json.dumps(said).encode() + b"\n")
    assert "--import-past" in cli("mcp", "install", "--yes").stderr
    cli("mcp", "install", "--remove", "--yes")
    assert cli("mcp", "install", stdin=b"y\nn\n").returncode == 0 and not keyword_memory.search("harbour").hits
    cli("mcp", "install", "--remove", "--yes")
    cli("mcp", "install", stdin=b"y\ny\n")
    assert keyword_memory.search("harbour", scope="shop").hits


def test_past_conversations_stay_out_where_capture_is_off(user, shop, cli, keyword_memory):
    (other := shop.with_name("garden")).mkdir()
    for folder, text in ((shop, "Is the harbour page slow?"), (other, "Is the harbour bench wet?")):
        said = {"type": "user", "sessionId": folder.name, "cwd": str(folder), "message": {"content": text}}
        put(user / f".claude/projects/-{folder.name}/s.jsonl", json.dumps(said).encode() + b"\n")

    def scopes_after_import():
        assert cli("mcp", "install", "--yes", "--import-past").returncode == 0
        return sorted(hit.scope for hit in keyword_memory.search("harbour").hits)

    cli("mcp", "capture", "off", "--project", str(shop))
    assert scopes_after_import() == ["garden"]
    cli("mcp", "capture", "on", "--project", str(shop))
    cli("mcp", "capture", "off", "--project", str(other))
    assert scopes_after_import() == ["garden", "shop"]
