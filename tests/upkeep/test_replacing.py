"""Which files a backup or an export may replace, and what an interrupted export leaves behind."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from devices import CHEAP, PASSPHRASE, device
from terminals import at_terminal

from stilltrue import Memory, StilltrueError
from stilltrue.store.database_file import keys

RELEASE = Path(__file__).parents[1] / "releases/homes/0.1.0.zip"
WRITERS = {
    "backup": lambda memory, path, **options: memory.backup(path, PASSPHRASE, **options),
    "export": lambda memory, path, **options: memory.export(path, **options),
}
# An export that stops itself once the first line is in the file.
STOPPED = """
import os, signal, sys
from stilltrue import Memory
from stilltrue.ingest import exports
if sys.argv[3] == "named":
    vars(os).pop("O_TMPFILE", None)
real = exports.export
def stopping(database, file):
    real(database, file), file.flush(), signal.raise_signal(int(sys.argv[2]))
exports.export = stopping
Memory().export(sys.argv[1])
"""


@pytest.fixture
def memory(keyword_memory, monkeypatch):
    monkeypatch.setattr(keys, "_COST", CHEAP)
    keyword_memory.add({"text": "The boiler was serviced."})
    return keyword_memory


@pytest.fixture
def other(tmp_path):
    with device(tmp_path / "other") as other:
        other.add({"text": "The hose leaks."})
        yield other


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return folder


@pytest.mark.parametrize("kind", WRITERS)
def test_another_memorys_file_is_replaced_only_when_asked(memory, other, out, kind):
    write, path = WRITERS[kind], out / "nightly"
    write(memory, path)
    before = path.read_bytes()
    with pytest.raises(StilltrueError, match=r"another memory.*--replace"):
        write(other, path)
    assert path.read_bytes() == before and list(out.iterdir()) == [path]
    write(other, path, replace=True)
    write(other, path)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_memorys_own_file_is_replaced_after_forgetting_restoring_and_becoming_a_new_device(memory, out, kind):
    write, path = WRITERS[kind], out / "nightly"
    write(memory, path)
    memory.forget("chunk_1")
    memory.add({"text": "Something else."})
    with memory._database.write() as tx:
        tx.set_device_id(b"12345678")
    memory.backup(out / "b", "the first passphrase")
    for name in ("first", "second"):
        Memory.restore(out / "b", f"the {name} passphrase", out / name)
        with Memory(out / name) as restored:
            write(restored, shutil.copy(path, out / "again"))
            restored.backup(out / "b", "the second passphrase")


@pytest.mark.parametrize("kind", WRITERS)
def test_a_memory_restored_from_an_old_backup_does_not_replace_a_newer_file(memory, out, kind):
    write = WRITERS[kind]
    write(memory, out / "early")
    memory.backup(out / "january", PASSPHRASE)
    memory.add({"text": "Written in June."})
    write(memory, out / "latest")
    Memory.restore(out / "january", PASSPHRASE, out / "new")
    with Memory(out / "new") as restored:
        restored.add([{"text": f"Note {number} of July."} for number in range(5)], embed=False)
        with pytest.raises(StilltrueError, match=r"later state.*--replace"):
            write(restored, out / "latest")
        write(restored, out / "early")
    with pytest.raises(StilltrueError, match="another copy"):
        write(memory, out / "early")


def test_a_backup_by_0_1_0_is_replaced_by_its_own_memory_alone(other, tmp_path):
    shutil.unpack_archive(RELEASE, old := tmp_path / "old")
    Memory.restore(old / "backup", PASSPHRASE, old / "restored")
    with pytest.raises(StilltrueError, match="another memory"):
        other.backup(old / "backup", PASSPHRASE)
    for name in ("home", "restored"):
        with Memory(old / name, passphrase=PASSPHRASE) as memory:
            memory.backup(shutil.copy(old / "backup", old / "nightly"), PASSPHRASE)


def test_an_export_with_no_memory_id_is_recognised_by_its_rows(memory, other, out):
    with (path := out / "old.jsonl").open("w") as file:
        memory.export(file)
    with pytest.raises(StilltrueError, match="another memory"):
        other.export(path)
    memory.add({"text": "A later note."})
    memory.export(path)
    other.add(path)
    assert other.export(path).chunks == 3


def test_the_export_of_one_scope_does_not_replace_that_of_all(memory, home, out):
    with Memory(home, scope="shop") as shop:
        shop.add({"text": "We use Jest."})
        memory.export(out / "all")
        with pytest.raises(StilltrueError, match="another memory or scope"):
            shop.export(out / "all")


def test_a_terminal_asks_and_a_script_is_refused(memory, other, out, cli):
    other.export(path := out / "e")
    assert "--replace" in json.loads(cli("export", path, "--json").stdout)["error"] and "hose" in path.read_text()
    assert at_terminal("export", path, answers=[("Replace it?", "y")])[0] == 0 and "boiler" in path.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has unnamed files.")
@pytest.mark.parametrize(("number", "draft"), [(signal.SIGKILL, "unnamed"), (signal.SIGTERM, "named")])
def test_a_stopped_export_leaves_nothing(memory, out, number, draft):
    assert subprocess.run([sys.executable, "-c", STOPPED, out / "e", str(int(number)), draft]).returncode == -number
    assert list(out.iterdir()) == []


def test_the_next_export_clears_what_an_earlier_one_left(memory, out):
    subprocess.run([sys.executable, "-c", STOPPED, out / "e", "9", "named"])
    [left] = out.iterdir()
    assert not left.name.startswith(".") and left.stat().st_mode & 0o077 == 0
    shutil.copy(left, out / ".yesterday.jsonl.0a1b2c3d")  # As 0.1.0 named them.
    (out / ".notes.0a1b2c3d").write_text("Somebody else's.")
    memory.export(out / "e")
    assert sorted(file.name for file in out.iterdir()) == [".notes.0a1b2c3d", "e"]
    assert (out / "e").stat().st_mode & 0o077 == 0
