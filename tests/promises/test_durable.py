"""Kills at random moments, a full disk and four processes at once. STILLTRUE_KILLS=200 runs it at length."""

import os
import random
import signal
import time
from pathlib import Path

import pytest
from devices import PASSPHRASE, assert_agree, device, pages, settle, texts
from workers import Worker

from stilltrue import Memory

JOBS = ("import", "remember", "forget", "lock", "reindex", "sync")
KILLS = int(os.environ.get("STILLTRUE_KILLS", 24))


@pytest.fixture
def second(keyword_memory, tmp_path):
    keyword_memory.sync(tmp_path / "remote", PASSPHRASE)
    with device(tmp_path / "second") as other:
        other.sync(tmp_path / "remote", PASSPHRASE)
        yield other


def assert_whole(home, reports):
    marked = {mark: {report[1:] for report in reports if report[0] == mark} for mark in "+?-"}
    with Memory(home, passphrase=PASSPHRASE) as memory:
        assert [check for check in memory.doctor().checks if not check.ok and check.name != "Embedder"] == []
        stored, facts = " ".join(texts(memory)), {fact.value for fact in memory.facts()}
        assert [word for word in marked["+"] - marked["?"] if stored.count(word) != 1] == []
        assert {word for word in marked["+"] - marked["?"] if " " not in word} <= facts
        everything = pages(memory)
        assert [word for word in marked["-"] if word.encode() in everything] == []


def test_kills_among_four_processes_lose_nothing_that_was_acknowledged(home, keyword_memory, second):
    chance, reports, jobs = random.Random(11), [], [JOBS[n % len(JOBS)] for n in range(KILLS)]
    chance.shuffle(jobs)
    for start in range(0, KILLS, 4):
        workers = [Worker(home, job, f"w{start + n}") for n, job in enumerate(jobs[start : start + 4])]
        for worker in workers:
            worker.turn()
        for worker in workers:
            time.sleep(chance.random() / 10)
            reports += worker.kill()
            assert worker.process.exitcode == -signal.SIGKILL, reports[-1]
        assert_whole(home, reports)
        second.add({"text": f"From the other device, {start}."})
        assert second.sync().faults == []
    assert {report[0] for report in reports} == set("+?-.")
    settle(keyword_memory, second)
    assert_agree(keyword_memory, second)
    assert_whole(second._database.home, reports)


@pytest.mark.parametrize("job", ["import", "remember", "forget", "reindex", "sync"])
def test_a_full_disk_is_explained_and_loses_nothing(home, keyword_memory, second, job):
    keyword_memory.add([{"text": f"An earlier line, number {n}."} for n in range(100)])
    with keyword_memory._database.raw_connection() as sql:
        sql.wal_checkpoint(mode=3)
    worker = Worker(home, job, "w", most_bytes=300_000)
    while not worker.reports or worker.reports[-1] == ".":
        worker.turn()
    reports = worker.kill()
    assert "disk is full" in reports[-1]
    assert_whole(home, [*reports, "+An earlier line, number 99."])
    settle(keyword_memory, second)
    assert_agree(keyword_memory, second)


@pytest.mark.parametrize("at", [0.0, 0.3, None], ids=["first page", "inner pages", "cut short"])
def test_a_damaged_database_leads_to_restore_and_is_never_overwritten(home, cli, tmp_path, monkeypatch, at):
    monkeypatch.setenv("STILLTRUE_BACKUP_PASSPHRASE", PASSPHRASE)
    with device(home) as memory:
        memory.remember("I live in Lisbon.")
        memory.sync(tmp_path / "remote", PASSPHRASE)
        memory.backup(tmp_path / "backup", PASSPHRASE)
    data = (path := home / "memory.db").read_bytes()
    start = int(len(data) * (0.5 if at is None else at))
    path.write_bytes(damaged := data[:start] + (b"" if at is None else random.Random(0).randbytes(len(data) - start)))
    commands = ["status"], ["search", "Lisbon"], ["remember", "I moved to Oslo."], ["reindex"], ["sync"], ["doctor"]
    for command in (*commands, ["forget", "--matching", "Lisbon", "--yes"], ["backup", tmp_path / "backup"]):
        done = cli(*command)
        assert done.returncode == 1 and "stilltrue restore" in done.stderr + done.stdout, command
        assert path.read_bytes() == damaged, command
    assert "--replace" in cli("restore", tmp_path / "backup").stderr
    assert cli("restore", tmp_path / "backup", "--replace").returncode == 0 and "Lisbon" in cli("facts").stdout
    assert [one.read_bytes() for one in Path(home).glob("replaced-*/memory.db")] == [damaged]
