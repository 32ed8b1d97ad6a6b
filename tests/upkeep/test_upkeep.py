import pytest

from stilltrue import Memory, StilltrueError

TURNS = ["Which restaurant did you book?", "The Blue Door, for eight.", "Our beagle comes too."]


def faults(memory):
    return {check.name: check.detail for check in memory.doctor().checks if not check.ok and check.name != "disk"}


@pytest.fixture
def filled_memory(memory):
    memory.add([{"text": text, "thread": "t", "author": "Ana", "time": "2026-01-05"} for text in TURNS])
    return memory


def test_status_says_what_is_stored_and_what_the_key_protects(filled_memory):
    status = filled_memory.status()
    assert (status.chunks, status.unembedded, status.scopes, status.earliest.day) == (3, 0, {"personal": 3}, 5)
    assert status.key == "file" and "whole folder" in status.protection and "MiniLM" in status.embedder


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM keywords; DELETE FROM vectors; DELETE FROM blocks; DELETE FROM labels",
        "DELETE FROM keywords_data WHERE id > 10",
        "INSERT INTO keywords (rowid, body) VALUES (99999, 'restaur'); INSERT INTO vectors VALUES (99999, x'00')",
    ],
    ids=["all that is derived", "inverted lists", "strays"],
)
def test_doctor_finds_a_damaged_index_and_reindex_gives_the_same_results_again(filled_memory, home, sql, damage):
    queries = ["which restaurant did Ana book?", "dog"]
    before = [filled_memory.search(query) for query in queries]
    assert faults(filled_memory) == {}
    sql().execute(damage)
    with Memory(home) as reopened:
        assert list(faults(reopened)) == ["indexes"] and "reindex" in faults(reopened)["indexes"]
        reopened.reindex()
        assert faults(reopened) == {} and [reopened.search(query) for query in queries] == before


def test_doctor_finds_one_flipped_bit(keyword_memory, home, sql):
    keyword_memory.add({"text": "note"})
    keyword_memory.close()
    connection = sql()
    page = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'chunks'").get
    connection.close()
    content = bytearray((home / "memory.db").read_bytes())
    content[page * 4096 - 100] ^= 1
    (home / "memory.db").write_bytes(content)
    with Memory(home) as reopened:
        assert "damaged" in faults(reopened)["database"]


def test_doctor_finds_a_readable_key_an_unknown_zone_and_missing_vectors(memory, home, monkeypatch):
    memory.add({"text": "note"}, embed=False)
    (home / "key").chmod(0o644)
    monkeypatch.setenv("TZ", "Europe/Atlantis")
    assert set(faults(memory)) == {"key", "time zone", "embedder"}
    assert memory.reindex(missing=True).embedded == 1


def test_settings_are_checked_kept_and_seen_by_other_processes(keyword_memory, cli):
    assert cli("config", "set", "time.week_start", "SUNDAY").returncode == 0
    assert keyword_memory.config.get("time.week_start") == "sunday"
    assert keyword_memory.config.set("time.week_start", None) == "monday"
    with pytest.raises(StilltrueError, match="one of: monday"):
        keyword_memory.config.set("time.week_start", "someday")
    with pytest.raises(StilltrueError, match=r"Did you mean user\.name"):
        keyword_memory.config.get("user.nam")


def test_a_damaged_settings_file_is_named_and_not_overwritten(keyword_memory, home):
    (home / "settings.json").write_text("{oops")
    with pytest.raises(StilltrueError, match=r"settings\.json"):
        keyword_memory.config.set("user.name", "Ana")
    assert (home / "settings.json").read_text() == "{oops"
