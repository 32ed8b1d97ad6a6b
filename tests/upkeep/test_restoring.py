"""`restore --replace` and the lock. Those with a keychain are in test_keychain.py."""

import shutil
from pathlib import Path

import pytest
from devices import CHEAP, texts
from terminals import at_terminal

from stilltrue import Memory, StilltrueError
from stilltrue.store import keys

OWN, BACKUPS = "the lock's passphrase", "the backup's passphrase"


@pytest.fixture
def backup(keyword_memory, tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_COST", CHEAP)
    keyword_memory.add({"text": "Early."})
    keyword_memory.backup(tmp_path / "b", BACKUPS)
    keyword_memory.add({"text": "Late."})
    return tmp_path / "b"


def held(home, passphrase=None):
    with Memory(home, passphrase=passphrase) as memory:
        return memory.status().key, texts(memory)


def test_the_passphrase_stays(keyword_memory, backup, home):
    keyword_memory.lock(OWN)
    with pytest.raises(StilltrueError, match="not the passphrase"):
        Memory.restore(backup, BACKUPS, home, replace=True, current_passphrase="a slip")
    assert texts(keyword_memory) == ["Early.", "Late."]
    answers = [("backup's passphrase", BACKUPS), ("current memory", OWN)]
    status, shown = at_terminal("restore", backup, "--replace", answers=answers)
    assert status == 0 and "erasures" not in shown and held(home, OWN) == ("passphrase", ["Early."])
    with pytest.raises(StilltrueError, match="was replaced"):
        keyword_memory.add({"text": "It would go to the file that was moved aside."})


def test_with_the_passphrase_lost_the_backups_locks_it(keyword_memory, backup, home):
    keyword_memory.lock(OWN)
    notes = " ".join(Memory.restore(backup, BACKUPS, home, replace=True).notes)
    assert "locked with the backup's passphrase" in notes and "erasures could not be kept" in notes
    assert held(home, BACKUPS) == ("passphrase", ["Early."])
    assert held(next(home.glob("replaced-*")), OWN) == ("passphrase", ["Early.", "Late."])


def test_the_lock_of_a_damaged_memory_stays(keyword_memory, backup, home, monkeypatch):
    keyword_memory.lock(OWN)
    keyword_memory.close()
    (home / "memory.db").write_bytes(b"damaged" * 9000)
    monkeypatch.setenv("STILLTRUE_PASSPHRASE", OWN)
    assert "erasures could not be kept" in Memory.restore(backup, BACKUPS, home, replace=True).notes[0]
    assert held(home) == ("passphrase", ["Early."])


def test_a_later_lock_reaches_the_memory_that_was_moved_aside(keyword_memory, backup, home):
    Memory.restore(backup, BACKUPS, home, replace=True)
    [aside] = home.glob("replaced-*")
    Memory(home / "replaced-old").close()  # As 0.1.0 left one: with a key of its own.
    with Memory(home) as restored:
        restored.lock(OWN)
    assert held(aside, OWN) == ("passphrase", ["Early.", "Late."])
    assert held(home / "replaced-old", OWN) == ("passphrase", [])


def test_a_stop_between_the_database_and_its_log_loses_nothing(keyword_memory, backup, home, tmp_path, monkeypatch):
    home, real = shutil.copytree(home, tmp_path / "with a log"), Path.replace

    def stopping(path, target):
        if path.name.startswith("memory.db-"):
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        Memory.restore(backup, BACKUPS, home, replace=True)
    assert held(next(home.glob("replaced-*")))[1] == ["Early.", "Late."] and held(home)[1] == []
    Memory.restore(backup, BACKUPS, home)
    assert held(home)[1] == ["Early."]
