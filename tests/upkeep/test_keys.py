import os
import subprocess
import sys

import pytest

from stilltrue import Memory, StilltrueError, keychain

PHRASE = "correct horse café"


@pytest.fixture
def memory(keyword_memory):
    keyword_memory.remember("I live in Oslo.")
    return keyword_memory


def opens(home, **arguments):
    with Memory(home, **arguments) as memory:
        return [fact.value for fact in memory.facts()] == ["Oslo"]


def test_a_locked_memory_opens_only_with_its_passphrase(memory, home, monkeypatch):
    key = (home / "key").read_text().strip()
    assert memory.lock(PHRASE).key == "passphrase"
    assert not any(key.encode() in file.read_bytes() for file in home.iterdir())
    assert memory.facts()
    with pytest.raises(StilltrueError, match="STILLTRUE_PASSPHRASE"):
        Memory(home)
    with pytest.raises(StilltrueError, match="not the passphrase"):
        Memory(home, passphrase="another one")
    assert opens(home, passphrase="correct horse cafe\u0301")
    monkeypatch.setenv("STILLTRUE_PASSPHRASE", PHRASE)
    assert opens(home)
    assert memory.unlock().key == "file"
    assert (home / "key").read_text().strip() == key


def test_a_lock_that_cannot_work_changes_nothing(memory, home):
    for arguments, fix in (
        ({"keychain": True}, "use a passphrase"),
        ({"passphrase": "short"}, "at least 8"),
        ({}, "at least"),
    ):
        with pytest.raises(StilltrueError, match=fix):
            memory.lock(**arguments)
    with Memory(home, scope="shop") as confined, pytest.raises(StilltrueError, match="Only the owner"):
        confined.lock(PHRASE)
    assert opens(home)


@pytest.mark.parametrize(("call", "count"), [("fsync", 1), ("replace", 1), ("fsync", 2)])
def test_a_kill_half_way_leaves_a_key_that_opens_it(memory, home, call, count):
    script = f"""
import os, sys
from stilltrue import Memory
memory, real, calls = Memory(sys.argv[1]), os.{call}, []
def crash(*arguments):
    calls.append(1)
    os._exit(9) if len(calls) == {count} else real(*arguments)
os.{call} = crash
memory.lock({PHRASE!r})
"""
    assert subprocess.run([sys.executable, "-c", script, home], env=os.environ | {"PYTHONUTF8": "1"}).returncode == 9
    assert memory.status().key == ("passphrase" if count == 2 else "file")
    assert opens(home, passphrase=PHRASE)
    memory.lock(PHRASE)
    assert not (home / "key.new").exists()


def test_no_test_reaches_the_keychain_of_whoever_runs_it(cli):
    assert not keychain.is_available() and os.environ["DBUS_SESSION_BUS_ADDRESS"] == "disabled:"
    assert "there is none here" in cli("lock", "--keychain").stderr


def test_with_no_keychain_the_first_add_says_in_one_line_where_the_key_is(memory, cli, write):
    first, second = (cli("add", write("a.txt", "A note."), "--json").stderr.splitlines() for _ in range(2))
    [line] = set(first) - set(second)
    assert "key is in a file" in line and "`stilltrue lock`" in line


def test_a_locked_memory_gets_no_such_line(memory, cli, write, monkeypatch):
    memory.lock(PHRASE)
    monkeypatch.setenv("STILLTRUE_PASSPHRASE", PHRASE)
    done = cli("add", write("a.txt", "A note."))
    assert done.returncode == 0 and "stilltrue lock" not in done.stderr
