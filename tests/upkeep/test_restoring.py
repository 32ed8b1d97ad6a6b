"""What `restore --replace` does with the lock. The keychain cases are in test_keychain.py."""

import shutil
from pathlib import Path

import pytest
from devices import CHEAP, texts
from terminals import at_terminal

from stilltrue import Memory, StilltrueError
from stilltrue.store.database_file import keys

LOCK_SECRET, BACKUP_SECRET = "the lock's passphrase", "the backup's passphrase"


@pytest.fixture
def backup(keyword_memory, tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_COST", CHEAP)
    keyword_memory.add({"text": "Early."})
    keyword_memory.backup(tmp_path / "b", BACKUP_SECRET)
    keyword_memory.add({"text": "Late."})
    return tmp_path / "b"


def lock_and_texts(home, passphrase=None):
    with Memory(home, passphrase=passphrase) as memory:
        return memory.status().key, texts(memory)


def test_a_restore_keeps_the_passphrase(keyword_memory, backup, home):
    keyword_memory.lock(LOCK_SECRET)
    with pytest.raises(StilltrueError, match="not the passphrase"):
        Memory.restore(backup, BACKUP_SECRET, home, replace=True, current_passphrase="a slip")
    assert texts(keyword_memory) == ["Early.", "Late."]
    answers = [("backup's passphrase", BACKUP_SECRET), ("current memory", LOCK_SECRET)]
    status, shown = at_terminal("restore", backup, "--replace", answers=answers)
    assert status == 0 and "erasures" not in shown and lock_and_texts(home, LOCK_SECRET) == ("passphrase", ["Early."])
    with pytest.raises(StilltrueError, match="was replaced"):
        keyword_memory.add({"text": "It would go to the file that was moved aside."})


def test_with_the_passphrase_lost_the_backups_passphrase_becomes_the_lock(keyword_memory, backup, home):
    keyword_memory.lock(LOCK_SECRET)
    notes = " ".join(Memory.restore(backup, BACKUP_SECRET, home, replace=True).notes)
    assert "locked with the backup's passphrase" in notes and "erasures could not be kept" in notes
    assert lock_and_texts(home, BACKUP_SECRET) == ("passphrase", ["Early."])
    assert lock_and_texts(next(home.glob("replaced-*")), LOCK_SECRET) == ("passphrase", ["Early.", "Late."])


def test_the_lock_of_a_damaged_memory_stays(keyword_memory, backup, home, monkeypatch):
    keyword_memory.lock(LOCK_SECRET)
    keyword_memory.close()
    (home / "memory.db").write_bytes(b"damaged" * 9000)
    monkeypatch.setenv("STILLTRUE_PASSPHRASE", LOCK_SECRET)
    assert "erasures could not be kept" in Memory.restore(backup, BACKUP_SECRET, home, replace=True).notes[0]
    assert lock_and_texts(home) == ("passphrase", ["Early."])


def test_a_later_lock_reaches_the_memory_that_was_moved_aside(keyword_memory, backup, home):
    Memory.restore(backup, BACKUP_SECRET, home, replace=True)
    [aside] = home.glob("replaced-*")
    Memory(home / "replaced-old").close()  # 0.1.0 gave such a folder its own key.
    with Memory(home) as restored:
        restored.lock(LOCK_SECRET)
    assert lock_and_texts(aside, LOCK_SECRET) == ("passphrase", ["Early.", "Late."])
    assert lock_and_texts(home / "replaced-old", LOCK_SECRET) == ("passphrase", [])


def test_a_stop_between_the_database_and_its_log_loses_nothing(keyword_memory, backup, home, tmp_path, monkeypatch):
    home, real = shutil.copytree(home, tmp_path / "with a log"), Path.replace

    def interrupt_at_log(path, target):
        if path.name.startswith("memory.db-"):
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt_at_log)
        Memory.restore(backup, BACKUP_SECRET, home, replace=True)
    assert lock_and_texts(next(home.glob("replaced-*")))[1] == ["Early.", "Late."] and lock_and_texts(home)[1] == []
    Memory.restore(backup, BACKUP_SECRET, home)
    assert lock_and_texts(home)[1] == ["Early."]
