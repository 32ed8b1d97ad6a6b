"""One project has one scope and two projects have two, whichever way and in whichever order they come."""

import json
import re
import shutil
import zipfile
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path

import pytest
from devices import CHEAP, PASSPHRASE, assert_agree, device, rows, settle

from stilltrue import Memory, StilltrueError
from stilltrue.assistants.access import AssistantAccess
from stilltrue.mcp.open_memory import open_memory
from stilltrue.store.database_file import keys

A, B = "Invoices of client A are numbered by year.", "Invoices of client B are paid in yen."


@pytest.fixture
def transcript(tmp_path):
    """Write a transcript where Claude Code would."""

    def transcript(folder, text, device="claude"):
        path = tmp_path / device / re.sub(r"[^A-Za-z0-9]", "-", str(folder)) / "session.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        event = {"sessionId": str(folder), "uuid": text, "type": "user", "cwd": str(folder)}
        with path.open("a") as file:
            print(json.dumps(event | {"timestamp": "2026-03-01T10:00:00Z", "message": {"content": text}}), file=file)
        return path

    return transcript


@pytest.fixture
def clients(tmp_path):
    folders = tmp_path / "client-a" / "api", tmp_path / "client-b" / "api"
    for folder in folders:
        folder.mkdir(parents=True)
    return folders


@pytest.fixture
def devices(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_COST", CHEAP)
    with ExitStack() as opened:
        yield [opened.enter_context(device(tmp_path / name)) for name in ("laptop", "desktop")]


def assistant(folder, home=None):
    return open_memory(AssistantAccess(home and str(home), project=str(folder))).memory


def read_by(folder, home=None):
    with assistant(folder, home) as memory:
        return {hit.text for hit in memory.search("invoices").hits}


def pair(devices, remote):
    for memory in devices:
        memory.sync(remote, PASSPHRASE)
    settle(*devices)


@pytest.mark.parametrize("order", list(permutations(["add A", "add B", "serve B"])))
@pytest.mark.parametrize("kind", ["repository", "folder"])
def test_each_assistant_reads_its_own_transcripts(keyword_memory, clients, git, transcript, kind, order):
    a, b = clients
    for folder in clients if kind == "repository" else ():
        git(folder, "init")
    steps = {
        "add A": lambda: keyword_memory.add(transcript(a, A)),
        "add B": lambda: keyword_memory.add(transcript(b, B)),
        "serve B": lambda: read_by(b),
    }
    for step in order:
        steps[step]()
    assert (read_by(a), read_by(b)) == ({A}, {B})


def test_folders_that_no_longer_exist_get_a_scope_each(keyword_memory, tmp_path, transcript):
    a, b, c = (tmp_path / client / "api" for client in "abc")
    report = keyword_memory.add([transcript(a, A), transcript(b, B)])
    b.mkdir(parents=True), c.mkdir(parents=True)
    assert (read_by(b), read_by(c)) == ({B}, set())
    assert f"The transcripts of {b} are in the scope {keyword_memory.project(b).scope}." in report.notes


def test_a_deleted_subfolder_or_worktree_is_still_its_repositorys(keyword_memory, shop, git, transcript):
    git(shop, "worktree", "add", "../fix")
    read_by(worktree := shop.with_name("fix"))
    git(shop, "worktree", "remove", worktree)
    keyword_memory.add([transcript(worktree, A), transcript(shop / "old", B)])
    assert read_by(shop) == {A, B}


def test_a_new_repository_does_not_inherit_a_deleted_ones_scope(keyword_memory, repository, transcript):
    first, cloned = repository("a/api"), repository("site", "git@example.org:a/site")
    keyword_memory.add([transcript(first, A), transcript(cloned, B)])
    shutil.rmtree(first), shutil.rmtree(cloned)
    assert read_by(repository("b/api")) == read_by(repository("site", "git@example.org:b/site")) == set()


def test_a_repository_keeps_its_scope_when_its_origin_changes(keyword_memory, repository, git, transcript):
    site = repository("site", "git@example.org:a/site")
    keyword_memory.add(transcript(site, A))
    git(site, "remote", "set-url", "origin", "git@example.org:b/site")
    assert read_by(site) == {A}


def test_a_transcript_that_was_given_a_scope_stays_there(keyword_memory, home, clients, transcript):
    a, b = clients
    keyword_memory.add(transcript(a, A))
    with Memory(home, scope="api") as confined:
        confined.add(transcript(b, B))
    assert (read_by(b), read_by(a)) == (set(), {A, B})


def test_forgetting_a_projects_path_does_not_free_its_scope(keyword_memory, clients):
    a, b = clients
    with assistant(a) as coder:
        coder.add({"text": A})
    keyword_memory.forget(matching="client-a/api")
    assert "client-a" not in str(rows(keyword_memory, "SELECT * FROM projects"))
    assert (read_by(b), read_by(a)) == (set(), {A})


def test_the_hook_and_the_command_line_agree_with_the_server(keyword_memory, clients, git, cli, connect, monkeypatch):
    a, b = clients
    git(b, "init")
    assert "Stored in the scope api." in connect(a).decide("Postgres")["said"]
    monkeypatch.chdir(b)
    output = cli("remember", "I live in Leeds.").stdout
    scope = cli("project").stdout.strip()
    assert "scope personal, which this project's assistants do not see" in output and f"--scope {scope} " in output
    assert (
        f"scope {scope}, which this project's assistants see"
        in cli("--scope", scope, "remember", "I live in York.").stdout
    )
    brief = cli("brief", "--hook").stdout
    assert "York" in brief and "Postgres" not in brief and connect(b)("facts")["scope"] == scope
    monkeypatch.chdir(b.parent)
    assert "scope" not in cli("remember", "I live in Hull.").stdout


def test_the_user_can_join_two_projects_and_part_them_again(keyword_memory, clients, transcript):
    a, b = clients
    keyword_memory.add([transcript(a, A), transcript(b, B)])
    keyword_memory.project(b, use="api")
    assert read_by(a) == read_by(b) == {A, B}
    keyword_memory.project(b, use="client-b")
    assert (read_by(a), read_by(b)) == ({A}, {B})
    assert keyword_memory.add(transcript(b, "More.")).added == 1 and keyword_memory.doctor().ok
    for folder, use in ((b, "personal"), (b, "all"), (b / "none", "api")):
        with pytest.raises(StilltrueError):
            keyword_memory.project(folder, use=use)


@pytest.mark.parametrize("is_paired_first", [True, False])
def test_two_projects_on_two_devices_get_a_scope_each(devices, clients, transcript, tmp_path, is_paired_first):
    if is_paired_first:
        pair(devices, tmp_path / "remote")
    homes = [tmp_path / "laptop", tmp_path / "desktop"]
    for memory, home, folder, text, value in zip(devices, homes, clients, (A, B), ("Postgres", "MySQL"), strict=True):
        memory.add(transcript(folder, text, home.name + "-claude"))
        with assistant(folder, home) as coder:
            coder.remember(f"We use {value}.", subject="we", attribute="database", value=value)
    devices[0].sync(tmp_path / "remote", PASSPHRASE)
    assert "now has the scope api-" in " ".join(devices[1].sync(tmp_path / "remote", PASSPHRASE).notes)
    settle(*devices)
    assert_agree(*devices)
    for home in homes:
        for folder, text, value in zip(clients, (A, B), ("Postgres", "MySQL"), strict=True):
            with assistant(folder, home) as coder:
                assert [(fact.value, fact.status) for fact in coder.facts(retired=True)] == [(value, "current")]
            assert read_by(folder, home) - {f"We use {value}."} == {text}


def test_clones_on_two_devices_get_one_scope_each_in_any_order(devices, repository, transcript, tmp_path):
    for memory, name, clients in zip(devices, ("one", "two"), ("ab", "ba"), strict=True):
        for client in clients:
            folder = repository(f"{name}/{client}/api", f"git@example.org:{client}/api")
            memory.add(transcript(folder, f"Invoices of {client}, from {name}.", name + "-claude"))
    pair(devices, tmp_path / "remote")
    assert_agree(*devices)
    for home, name in (("laptop", "one"), ("desktop", "two")):
        for client in "ab":
            wanted = {f"Invoices of {client}, from {other}." for other in ("one", "two")}
            assert read_by(tmp_path / name / client / "api", tmp_path / home) == wanted


def test_a_move_reaches_the_other_device_with_its_facts(devices, clients, transcript, tmp_path):
    devices[0].add(transcript(clients[0], "I live in Leeds."), learn=True)
    pair(devices, tmp_path / "remote")
    devices[0].project(clients[0], use="client-a")
    settle(*devices)
    assert_agree(*devices)
    assert [(fact.value, fact.scope) for fact in devices[1].facts()] == [("Leeds", "client-a")]


@pytest.fixture
def mixed(tmp_path):
    """A home in which 0.1.0 put the transcripts of /made-up/client-a/api and /made-up/client-b/api in one scope.

    It learnt where each one's author lives, and then erased B's message about a marmalade. The files are gone.
    """
    with zipfile.ZipFile(Path(__file__).parents[1] / "releases" / "projects-0.1.0.zip") as archive:
        archive.extractall(tmp_path / "old")
    (tmp_path / "old" / "key").chmod(0o600)
    with Memory(tmp_path / "old", now="2026-03-09") as memory:
        yield memory


def in_scope(memory, word):
    return {hit.text: hit.scope for hit in memory.search(word).hits if word in hit.text.lower()}


def test_transcripts_that_0_1_0_mixed_are_parted_when_one_of_their_projects_is_next_used(mixed, transcript):
    ids = {hit.id for hit in mixed.search("invoices").hits if hit.text in (A, B)}
    assert in_scope(mixed, "invoices") == {A: "api", B: "api"}
    mixed.add(transcript("/made-up/client-a/api", "More invoices."))
    scopes = in_scope(mixed, "invoices")
    assert scopes[A] == scopes["More invoices."] == "api" != scopes[B]
    assert ids < {hit.id for hit in mixed.search("invoices").hits}
    assert {(fact.value, fact.scope) for fact in mixed.facts()} == {("Leeds", "api"), ("York", scopes[B])}
    for text in (B, "The marmalade is secret.", "Later invoices."):
        path = transcript("/made-up/client-b/api", text)
    report = mixed.add(path)
    assert (report.added, report.unchanged) == (1, 1) and not in_scope(mixed, "marmalade")
    assert in_scope(mixed, "invoices")["Later invoices."] == scopes[B] and mixed.doctor().ok


def test_a_new_project_does_not_get_the_scope_that_0_1_0_filled_for_another(mixed, clients, tmp_path):
    assert read_by(clients[0], tmp_path / "old") == set()
    assert in_scope(mixed, "invoices")[A] == "api"
