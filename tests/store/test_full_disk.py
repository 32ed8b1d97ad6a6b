"""On a real file system with no room left: a small tmpfs, which bubblewrap mounts for one process."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from devices import PASSPHRASE, texts

from stilltrue import Memory

RELEASE = Path(__file__).parents[1] / "releases/homes/0.1.0.zip"
SCRIPT = """
import contextlib, os, shutil, sys
from stilltrue import Memory, StilltrueError
from stilltrue.facts import vocabulary
source, disk, out, passphrase = sys.argv[1:]
shutil.copytree(source, home := f"{disk}/home")
with contextlib.suppress(OSError), open(f"{disk}/filling", "wb", buffering=0) as file:
    while file.write(bytes(4096)):
        pass
with Memory(home, passphrase=passphrase) as memory:
    assert "harbour" in memory.search("harbour").hits[0].text
    assert "Lisbon" in memory.search("Lisbon").hits[0].text
    assert memory.status().facts and "Lisbon" in [fact.value for fact in memory.facts()]
    assert memory.backup(f"{out}/backup", passphrase).chunks == memory.export(f"{out}/export").chunks
    for write in (lambda: memory.add({"text": "A late note."}), lambda: memory.backup(f"{disk}/b", passphrase)):
        try:
            write()
        except StilltrueError as error:
            print(error)
    os.remove(f"{disk}/filling")
    assert memory.add({"text": "A late note."}, embed=False).added and memory.search("late note").hits
    with memory._database.read() as tx:
        assert tx.meta("vocabulary") == vocabulary.version()
"""


@pytest.mark.parametrize("state", ["closed", "killed", "of 0.1.0", "of other slots"])
def test_a_memory_on_a_full_disk_is_searched_backed_up_and_exported(keyword_memory, home, tmp_path, missing, state):
    if not shutil.which("bwrap"):
        missing("Install bubblewrap.")
    keyword_memory.add({"text": "Let's meet at the harbour."})
    keyword_memory.remember("I live in Lisbon.")
    if state == "of other slots":
        with keyword_memory._database.write() as tx:
            tx.set_meta("vocabulary", "an earlier one")
    if state in ("closed", "of other slots"):
        keyword_memory.close()
    if state == "of 0.1.0":
        shutil.unpack_archive(RELEASE, tmp_path / "old")
        (home := tmp_path / "old/home").joinpath("settings.json").write_text('{"embedder.model": "none"}')
    source, disk = shutil.copytree(home, tmp_path / "source"), tmp_path / "disk"
    (source / "memory.db-shm").unlink(missing_ok=True)
    disk.mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(4 * 2**20), "--tmpfs", disk]
    done = subprocess.run(
        [*small, sys.executable, "-c", SCRIPT, source, disk, tmp_path, PASSPHRASE], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "disk is full" in done.stdout and "no room for" in done.stdout
    Memory.restore(tmp_path / "backup", PASSPHRASE, tmp_path / "restored")
    with Memory(tmp_path / "restored") as restored:
        assert any("harbour" in text for text in texts(restored)) and "harbour" in (tmp_path / "export").read_text()
