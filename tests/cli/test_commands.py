import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

RECORD = {"text": "Let's meet at the harbour.", "time": "2026-03-02T09:30:00", "author": "Ana", "ref": "m-17"}


def test_every_command_prints_one_json_value_with_the_librarys_fields(cli, memory):
    def run(*arguments, **more):
        done = cli("--now", "2026-03-09T12:00", *arguments, "--json", **more)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert run("add", "-", stdin=json.dumps(RECORD).encode())["added"] == 1
    result = run("search", "harbour", "last", "week")
    assert result["range"]["start"] == "2026-03-02T00:00:00+00:00"
    assert result["hits"] == [{**vars(memory.search("harbour last week").hits[0]), "time": "2026-03-02T09:30:00+00:00"}]
    assert run("ask", "where do we meet?")["sources"][0]["ref"] == "m-17"
    assert run("show", "[[chunk_1]]")["author"] == "Ana"
    assert run("status")["chunks"] == run("reindex")["embedded"] == 1
    assert run("doctor")["ok"] and run("outbound") == []
    assert run("config", "set", "user.name", "Ana") == run("config", "get", "user.name") == "Ana"
    assert run("config", "list")["user.name"] == "Ana" and run("config", "unset", "user.name") == ""


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["add", "no-such-file"], 1, "no such file"),
        (["show", "chunk_9"], 1, "no chunk_9"),
        (["show", "banana"], 2, "chunk_12"),
        (["search", "x", "--since", "whenever"], 2, "not a time"),
        (["--now", "soon", "status"], 2, "not a time"),
        (["config", "get", "colour"], 2, "no setting"),
    ],
)
def test_a_failure_has_a_status_and_a_message_and_still_prints_json(cli, arguments, status, message):
    done = cli(*arguments, "--json")
    assert done.returncode == status and message in done.stderr and json.loads(done.stdout)


def test_an_option_before_a_subcommand_is_passed_on_or_refused(cli):
    assert cli("chats", "--json", "list").stdout == cli("trip", "--json").stdout == "[]\n"
    refused = cli("capture", "--once", "status")
    assert refused.returncode == 2 and "--once does not go with `status`" in refused.stderr


def test_a_global_option_after_the_command_is_shown_its_place(cli):
    done = cli("trip", "list", "--scope", "shop")
    assert done.returncode == 2 and "--scope goes before the command" in done.stderr


def test_the_reference_has_every_command_that_the_help_lists(cli):
    listed = set(re.findall(r"^  ([a-z]+)  +[A-Z]", cli("--help").stdout, re.MULTILINE))
    reference = (Path(__file__).parents[2] / "docs/reference.md").read_text()
    assert len(listed) > 30 and listed <= set(re.findall(r"`([a-z]+)[ `]", reference))


def test_a_relays_store_that_is_typed_comes_before_the_environments(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("STILLTRUE_RELAY_STORE", str(tmp_path / "usual"))
    cli("relay", "add", "ana", "--store", tmp_path / "other")
    assert cli("relay", "--store", tmp_path / "other", "list").stdout == "ana\n"
    assert json.loads(cli("relay", "list", "--json").stdout) == []


def test_an_add_that_read_something_succeeds(cli, write):
    done = cli("add", "--no-embed", write("a.txt", "alpha"), "missing.txt")
    assert (done.returncode, done.stdout) == (0, "Added 1 passage, 1 skipped.\n") and "missing.txt" in done.stderr


def test_stored_text_stays_text_in_a_terminal(cli, keyword_memory, write):
    hostile = "harbour [bold red]x[/nope] :smile: \x1b]0;owned\x07\x1b[2J \x9b31m"
    keyword_memory.add({"text": hostile, "title": hostile, "author": hostile, "url": hostile})
    for command in (["search", "harbour"], ["ask", "harbour"], ["show", "1"], ["add", write("\x1b[2J.txt", "")]):
        done = cli(*command)
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b")
        assert command[0] == "add" or "[bold red]x[/nope] :smile:" in done.stdout


def test_a_search_shows_the_period_the_matching_stretch_and_what_was_cut(cli, keyword_memory):
    keyword_memory.add([{**RECORD, "text": "Some words first. " * 30 + "Then the harbour."}, {"text": "harbour"}])
    shown = cli("--now", "2026-03-09", "search", "harbour last week", "-n", "1").stdout
    assert "“last week” read as 2 Mar 2026 to 8 Mar 2026" in shown and "chunk_1 · 2 Mar 2026 09:30 · Ana" in shown
    assert "…" in shown and "harbour." in shown and "Showing the best 1" in shown


def test_the_demo_answers_with_sources_and_leaves_the_home_alone(cli, home, model_folder):
    steps = [step["result"] for step in json.loads(cli("demo", "--json").stdout)["steps"]]
    answers = [step["text"] for step in steps if "found" in step]
    for answer, wanted in zip(
        answers,
        [
            "Earlier: €780",
            "I don't know",
            "typed errors",
            "harbour",
            "boiler was serviced",
            "need an e-visa",
            "peanuts",
        ],
        strict=True,
    ):
        assert wanted in answer
    assert answers[0].startswith("€815\n") and "sandwiches" not in answers[-1]
    assert not home.exists()


def test_help_loads_nothing_heavy():
    listed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stilltrue", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in listed.stderr.splitlines()}
    assert "typer" in loaded and loaded.isdisjoint({"numpy", "apsw", "onnxruntime", "rich.console", "httpx2"})


def test_the_wheel_has_the_app_and_runs_the_demo_outside_the_checkout(tmp_path, model_folder):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert (tmp_path / "site/stilltrue/server/static/index.html").is_file()
    script = "import stilltrue.cli as c; print(c.__file__); c.main()"
    done = subprocess.run([sys.executable, "-c", script, "demo"], cwd=tmp_path / "site", capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path)) and "by the old lighthouse" in done.stdout
