import json
import re

import pytest


@pytest.fixture(autouse=True)
def moved(keyword_memory):
    keyword_memory.remember("I live in Berlin.", time="2025-01-01")
    keyword_memory.remember("I moved to Lisbon.", time="2026-02-01")


def test_facts_are_stated_listed_traced_and_corrected(cli):
    shown = cli("remember", "I", "moved to Porto [bold]").stdout
    assert "[bold]" in shown and "~~I moved to Lisbon.~~" in shown
    assert "A newer statement by you" in cli("why", "fact_1").stdout
    assert [fact["value"] for fact in json.loads(cli("facts", "--as-of", "2025-06-01", "--json").stdout)] == ["Berlin"]
    assert "Current again:\n  fact_2" in cli("undo", "fact_4").stdout
    assert json.loads(cli("retract", "fact_2", "--json").stdout)["fact"]["status"] == "retracted"
    assert json.loads(cli("confirm", "fact_1", "--json").stdout)["fact"]["value"] == "Berlin"
    assert "Berlin" in cli("brief").stdout
    assert "Showing the first 1" in cli("facts", "--retired", "-n", 1).stdout
    assert (cli("why", "fact_99").returncode, cli("why", "chunk_1").returncode) == (1, 2)


def test_a_chat_learns_and_answers_line_by_line(cli):
    answers = json.loads(cli("chat", "--json", stdin=b"I moved to Porto.\n\nWhere do I live?\nexit\nMore?").stdout)
    assert [answer["chat"] for answer in answers] == ["chat_1", "chat_1"]
    assert answers[0]["text"] == "Noted. Home city: Porto, in place of Lisbon."
    assert answers[1]["sources"][0]["text"] == "I moved to Porto."


def test_forget_shows_what_will_go_asks_and_offers_to_retract(cli, keyword_memory):
    for refused in (cli("forget", "fact_2"), cli("forget", "fact_2", stdin=b"n\n"), cli("forget", "fact_2", "--json")):
        assert (refused.returncode, "Berlin" in refused.stdout, "--yes" in refused.stderr) == (1, True, True)
    assert [fact.value for fact in keyword_memory.facts()] == ["Lisbon"]
    assert cli("forget", "fact_2", stdin=b"y\ny\n").returncode == 0
    assert keyword_memory.facts() == []
    assert json.loads(cli("forget", "--matching", "berlin", "--yes", "--json").stdout)["erased"]
    assert keyword_memory.status().chunks == 0


def test_passphrases_come_from_the_environment(cli, tmp_path):
    old, new = {"STILLTRUE_PASSPHRASE": "the first one"}, {"STILLTRUE_PASSPHRASE": "the second one"}
    assert "Set STILLTRUE_" in cli("lock").stderr
    assert json.loads(cli("lock", "--json", env=old).stdout)["key"] == "passphrase"
    assert "is locked" in cli("facts").stderr
    assert cli("lock", env=old | {"STILLTRUE_NEW_PASSPHRASE": "the second one"}).returncode == 0
    own = {"STILLTRUE_BACKUP_PASSPHRASE": "for the backup"}
    assert cli("backup", tmp_path / "b", env=new | own).returncode == 0
    assert cli("--home", tmp_path / "other", "restore", tmp_path / "b", env=own).returncode == 0
    assert "Lisbon" in cli("--home", tmp_path / "other", "facts").stdout


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_an_export_can_be_piped_into_another_memory(cli, tmp_path, options):
    cli("--home", tmp_path / "other", "add", "--no-embed", "-", stdin=cli("export", *options).stdout.encode())
    listing = ["--home", tmp_path / "other", "facts", "--retired"]
    assert "Replaced. A newer statement" in cli(*listing).stdout
    assert {fact["superseded_by"] for fact in json.loads(cli(*listing, "--json").stdout)} == {"fact_2", None}


def test_only_why_mentions_internal_terms(cli):
    internal = re.compile(r"chunk|observation|\b(tier|hot|warm|cold)\b")
    for command in (["remember", "I moved to Porto."], ["facts", "--retired"], ["undo", "fact_3"], ["status"]):
        done = cli(*command)
        assert done.returncode == 0 and not internal.search(done.stdout)
    assert {"observation", "tier"} <= {match[0] for match in internal.finditer(cli("why", "fact_2").stdout)}
