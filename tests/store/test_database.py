import shutil

import apsw
import pytest

from stilltrue import Memory, StilltrueError
from stilltrue.store import schema


def files(home):
    return {path.name: path.read_bytes() for path in home.iterdir() if path.stat().st_size and "shm" not in path.name}


def test_no_file_in_the_home_holds_the_text(keyword_memory, home):
    keyword_memory.add({"text": "The safe opens with marmalade.", "author": "Quentin"})
    keyword_memory.ask("marmalade?")
    assert "memory.db-wal" in files(home)
    for content in files(home).values():
        assert b"marmalad" not in content and b"Quentin" not in content and b"SQLite format" not in content


def test_the_key_and_the_folder_are_private(keyword_memory, home):
    assert [path.stat().st_mode & 0o777 for path in (home, home / "key", home / "memory.db")] == [0o700, 0o600, 0o600]


def test_a_file_from_a_newer_version_is_refused_untouched(home, sql):
    Memory(home).close()
    newer = sql()
    newer.execute("INSERT INTO migrations VALUES ('9999_later')")
    newer.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    newer.close()
    before = files(home)
    with pytest.raises(StilltrueError, match="newer version"):
        Memory(home)
    assert files(home) == before


def test_migrations_apply_together_or_not_at_all(keyword_memory, home, sql, tmp_path, monkeypatch):
    keyword_memory.add({"text": "kept through the upgrade"})
    folder = shutil.copytree(schema.MIGRATIONS_FOLDER, tmp_path / "migrations")
    monkeypatch.setattr(schema, "MIGRATIONS_FOLDER", folder)
    (folder / "9001_good.sql").write_text("CREATE TABLE extra (x);")
    (folder / "9002_bad.sql").write_text("CREATE TABLE half (x); INSERT INTO nowhere VALUES (1);")
    with pytest.raises(StilltrueError):
        Memory(home)
    assert not sql().table_exists(None, "extra") and not sql().table_exists(None, "half")
    (folder / "9002_bad.sql").unlink()
    with Memory(home) as upgraded:
        assert len(upgraded.search("upgrade").hits) == 1
    assert sql().table_exists(None, "extra")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("key", None, "key file"), ("key", b"ab" * 32, "another database"), ("memory.db", b"junk" * 4096, "damaged")],
    ids=["no key", "wrong key", "damaged"],
)
def test_a_home_that_cannot_be_opened_is_explained_and_left_alone(home, name, content, cause):
    with Memory(home) as memory:
        memory.add({"text": "note"}, embed=False)
    (home / name).unlink() if content is None else (home / name).write_bytes(content)
    before = files(home)
    with pytest.raises(StilltrueError, match=cause):
        Memory(home)
    assert files(home) == before


def test_a_home_that_is_a_file_is_explained(write):
    with pytest.raises(StilltrueError, match="--home"):
        Memory(write("plain.txt", "x"))


def test_a_closed_memory_says_so(keyword_memory):
    keyword_memory.close()
    with pytest.raises(StilltrueError, match="closed"):
        keyword_memory.search("anything")


def test_the_same_content_has_the_same_global_ids_on_two_devices(home, sql, write):
    note, rows = write("note.md", "# A\n\nOne.\n\n# B\n\nTwo."), []
    for padding in ([], [{"text": "Only the second device has this."}]):
        with Memory(home) as memory:
            memory.add(padding, embed=False)
            memory.add(note, embed=False)
        rows.append(sql().execute("SELECT id, gid, device, seq FROM chunks WHERE title = 'A'").fetchall())
        shutil.rmtree(home)
    for (number, gid, device, _), (other_number, other_gid, other_device, _) in zip(*rows, strict=True):
        assert gid == other_gid and number != other_number and device != other_device
    assert rows[0][0][3] < rows[0][1][3]


def test_an_answer_is_linked_to_what_it_cites_by_global_id(keyword_memory, sql):
    keyword_memory.add([{"text": "Padding."}, {"text": "The ferry leaves at nine."}])
    keyword_memory.ask("when does the ferry leave?")
    [(text, cited)] = sql().execute(
        "SELECT m.text, c.text FROM messages m JOIN links ON reader = m.gid JOIN chunks c ON c.gid = read"
    )
    assert text.endswith("[[1]]") and cited == "The ferry leaves at nine."


def test_the_work_of_storing_a_document_grows_with_its_length(keyword_memory, write, monkeypatch):
    steps = []
    monkeypatch.setattr(
        apsw, "connection_hooks", [lambda sql: sql.set_progress_handler(lambda: bool(steps.append(1)), 100)]
    )

    def work(sections):
        steps.clear()
        with Memory() as memory:
            memory.add(write(f"{sections}.md", "".join(f"# S{n}\n\nText.\n\n" for n in range(sections))))
        return len(steps)

    assert 5 < work(2000) / work(200) < 15
