"""The key in a real Secret Service."""

import json
import shutil
import subprocess
import sys

import pytest
from devices import CHEAP, device
from secret_service import secret_service
from servers.chat import Compatible
from terminals import RECOVERY_KEY, at_terminal

from stilltrue import Memory, StilltrueError, keychain
from stilltrue.net import read_api_key
from stilltrue.store.database_file import keys

PHRASE = "a made-up passphrase"


@pytest.fixture
def service(monkeypatch, missing):
    monkeypatch.setattr(keys, "_COST", CHEAP)
    with secret_service(monkeypatch, missing) as service:
        yield service


@pytest.fixture
def memory(keyword_memory, service, tmp_path, monkeypatch):
    """A memory in the user's own folder, so that it does not count as temporary."""
    monkeypatch.setenv("HOME", str(tmp_path))
    keyword_memory.add({"text": "The boiler was serviced."})
    return keyword_memory


def opens(home, **arguments):
    with Memory(home, **arguments) as memory:
        return bool(memory.search("boiler").hits)


def has_plain_key(folder, key):
    return any(key.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_at_a_terminal_the_key_moves_once_the_recovery_key_is_saved(memory, home, service, tmp_path):
    key = memory._database.key
    status, shown = at_terminal("search", "boiler", answers=[("saved it?", ""), ("saved it?", "y")])
    assert status == 0 and "serviced" in shown
    assert list(service.entries().values()) == [key] and not has_plain_key(home, key)
    assert memory.locking.offer().kind is None and opens(home)

    shutil.copytree(home, copy := tmp_path / "copy")
    service.reset()
    with pytest.raises(StilltrueError, match="recovery key opens it"):
        Memory(copy)
    with pytest.raises(StilltrueError, match="not the recovery key"):
        Memory(copy, passphrase=keys.new_recovery_key())
    [recovery_key] = RECOVERY_KEY.findall(shown)
    assert opens(copy, passphrase=recovery_key.lower().replace("-", " ").replace("0", "o"))
    assert service.entries() == {}

    status, shown = at_terminal("search", "boiler", answers=[("Recovery key", recovery_key)])
    assert status == 0 and "serviced" in shown and opens(home)


def test_declining_the_keychain_changes_nothing_and_is_not_asked_again(memory, service):
    assert at_terminal("search", "boiler", answers=[("saved it?", "n")])[0] == 0
    assert (memory.status().key, service.entries(), memory.locking.offer().kind) == ("file", {}, None)


def test_with_nobody_to_show_the_recovery_key_to_the_key_stays(memory, service, cli, write):
    assert "`stilltrue lock`" in cli("add", write("a.txt", "A note.")).stderr
    assert (memory.status().key, service.entries(), memory.locking.offer().kind) == ("file", {}, "keychain")


def test_the_keychain_is_not_offered_to_a_temporary_home_over_ssh_or_while_locked(memory, service, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HOME", "/home/ana")
        patch.setenv("TMPDIR", str(memory._database.home.parent))
        assert memory.locking.offer().kind is None
    with monkeypatch.context() as patch:
        patch.setenv("SSH_CONNECTION", "made up")
        assert memory.locking.offer().kind == "passphrase"
    assert memory.locking.offer().kind == "keychain"
    service.lock()
    assert memory.locking.offer().kind == "passphrase"


@pytest.mark.parametrize("fault", ["lock", "stop"])
def test_a_locked_or_absent_keychain_is_explained_and_the_recovery_key_opens(memory, home, service, cli, fault):
    recovery_key = json.loads(cli("lock", "--keychain", "--json").stdout)["recovery_key"]
    before = (home / "key").read_bytes()
    getattr(service, fault)()
    failed = cli("search", "boiler")
    assert failed.returncode == 1 and "STILLTRUE_PASSPHRASE" in failed.stderr
    assert opens(home, passphrase=recovery_key) and (home / "key").read_bytes() == before
    assert "delete that" in memory.lock(PHRASE).notes[-1] and opens(home, passphrase=PHRASE)


def test_a_program_that_is_started_with_few_variables_finds_the_keychain(memory, cli, monkeypatch):
    memory.lock(keychain=True)
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")  # XDG_RUNTIME_DIR still names the test's own folder.
    monkeypatch.setenv("STILLTRUE_PASSPHRASE", "that of a backup")
    assert "serviced" in cli("search", "boiler").stdout


def test_a_copy_leaves_the_entry_of_its_original_and_a_moved_home_takes_its_own(memory, home, service, tmp_path):
    memory.lock(keychain=True)
    memory.close()
    shutil.copytree(home, tmp_path / "copy")
    with Memory(tmp_path / "copy") as copy:
        copy.lock(PHRASE)
    assert opens(home)
    with Memory(home.rename(tmp_path / "moved")) as moved:
        moved.lock(PHRASE)
    assert service.entries() == {}


def test_a_keychain_lock_by_0_1_0_opens_and_gets_a_recovery_key(memory, home, service):
    keychain.put(name := f"0123456789abcdef {home}", memory._database.key)
    (home / "key").write_text(json.dumps({"keychain": name}))
    assert opens(home)
    memory.lock(keychain=True, recovery_key=(recovery_key := memory.locking.offer().recovery_key))
    assert len(service.entries()) == 1
    service.reset()
    assert opens(home, passphrase=recovery_key)


def test_a_kill_between_the_entry_and_the_key_file_loses_nothing(memory, home, service):
    script = "import os, stilltrue; m = stilltrue.Memory(); os.fsync = lambda _: os._exit(9); m.lock(keychain=True)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert memory.status().key == "file" and len(service.entries()) == 1
    memory.lock(keychain=True)
    assert len(service.entries()) == 1 and opens(home)


def test_a_move_that_cannot_be_written_leaves_no_entry(memory, home, service):
    (home / "key.new").mkdir()
    with pytest.raises(StilltrueError, match="kept as before"):
        memory.lock(keychain=True)
    assert service.entries() == {} and opens(home)


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_restore_keeps_the_key_in_the_keychain(memory, home, service, tmp_path, is_lost):
    key, recovery_key = memory._database.key, memory.lock(keychain=True).recovery_key
    memory.backup(tmp_path / "b", PHRASE)
    memory.close()
    if is_lost:
        service.reset()
    notes = " ".join(Memory.restore(tmp_path / "b", PHRASE, home, replace=True).notes)
    assert ("erasures could not be kept" in notes, "now its recovery key" in notes) == (is_lost, is_lost)
    with Memory(home) as restored:
        assert restored.status().key == "keychain" and not has_plain_key(home, key)
    service.reset()
    assert opens(home, passphrase=PHRASE if is_lost else recovery_key)
    assert opens(next(home.glob("replaced-*")), passphrase=recovery_key)


def test_a_providers_key_is_kept_in_the_keychain(service, cli, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    assert "in the keychain" in cli("keys", "set", "openai").stdout
    monkeypatch.setenv("OPENAI_API_KEY", "sk-other")
    assert read_api_key("OPENAI_API_KEY") == "sk-other"
    monkeypatch.delenv("OPENAI_API_KEY")
    assert read_api_key("OPENAI_API_KEY") == "sk-made-up" and not has_plain_key(home, "sk-made-up")
    listed = cli("keys").stdout
    assert "openai: in the keychain" in listed and "sk-" not in listed
    assert cli("keys", "set", "ollama").returncode == 2
    assert cli("keys", "remove", "openai").returncode == 0 and service.entries() == {}


def test_a_running_memory_sends_the_key_that_was_stored_last(service, home, no_certificates, monkeypatch):
    monkeypatch.delenv("STILLTRUE_API_KEY", raising=False)
    with Compatible(key="made-up") as server, device(home) as memory:
        for name, value in {"provider": "openai-compatible", "name": "large", "base_url": server.url}.items():
            memory.config.set(f"model.{name}", value)
        for key in ("wrong", server.key):
            memory.provider_keys.set("openai-compatible", key)
            assert memory.check_model().ok == (key == server.key)
