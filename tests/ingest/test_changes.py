"""Adding again, and adding what has changed."""

import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stilltrue import Memory, StilltrueError


def sections(**bodies):
    return "# Notes\n\nIntro.\n\n" + "".join(f"## {name}\n\n{body}\n\n" for name, body in bodies.items())


def counts(report):
    return report.added, report.unchanged, report.removed


def only(memory, query):
    [hit] = memory.search(query).hits
    return hit


def test_adding_again_changes_nothing(keyword_memory, write):
    sources = [write("a.md", sections(One="alpha")), write("b.jsonl", [{"text": "beta"}]), {"text": "gamma"}]
    assert counts(keyword_memory.add(sources)) == (4, 0, 0)
    assert counts(keyword_memory.add(sources)) == (0, 4, 0)
    assert keyword_memory.status().chunks == 4


def test_a_record_with_no_time_is_the_same_record_on_another_day(keyword_memory, home):
    keyword_memory.add({"text": "undated"})
    with Memory(home, now="2027-01-01") as later:
        assert counts(later.add({"text": "undated"})) == (0, 1, 0)


def test_an_edit_replaces_only_what_changed_and_keeps_ids_and_times(keyword_memory, write):
    note = write("a.md", sections(One="alpha", Two="beta"))
    os.utime(note, (1e9, 1e9))
    keyword_memory.add(note)
    alpha, beta = only(keyword_memory, "alpha"), only(keyword_memory, "beta")
    note.write_text(sections(Zero="omega", One="alpha", Two="gamma"))
    os.utime(note, (1.5e9, 1.5e9))
    assert counts(keyword_memory.add(note)) == (2, 2, 1)
    kept = keyword_memory.show(alpha.id, neighbours=1)
    assert kept.time == datetime.fromtimestamp(1e9, UTC)
    assert [chunk.text for chunk in kept.before + kept.after] == ["Zero\n\nomega", "Two\n\ngamma"]
    assert only(keyword_memory, "gamma").time == datetime.fromtimestamp(1.5e9, UTC)
    assert keyword_memory.search("beta").hits == []
    with pytest.raises(StilltrueError):  # Its number is not given to another chunk.
        keyword_memory.show(beta.id)


def test_an_edit_that_keeps_size_and_time_is_noticed(keyword_memory, write):
    for word in ("alpha", "omega"):
        note = write("a.txt", word)
        os.utime(note, (1e9, 1e9))
        keyword_memory.add(note)
    assert only(keyword_memory, "alpha omega").text == "omega"


def test_a_cited_chunk_outlives_an_edit_as_outdated_and_is_never_quoted_again(keyword_memory, write):
    note = write("door.txt", "The door code is 1111.")
    keyword_memory.add(note)
    [cited] = keyword_memory.ask("what is the door code?").sources
    note.write_text("The door code is 2222.")
    keyword_memory.add(note)
    assert keyword_memory.show(cited.id).outdated
    assert [(hit.text[-5:], hit.outdated) for hit in keyword_memory.search("door code").hits] == [
        ("2222.", False),
        ("1111.", True),
    ]
    assert "1111" not in keyword_memory.ask("is the door code 1111?").text
    note.write_text("The door code is 1111.")
    keyword_memory.add(note)
    assert not keyword_memory.show(cited.id).outdated


def test_a_moved_file_keeps_its_ids_and_can_still_be_edited(keyword_memory, write):
    note = write("a.txt", "alpha")
    keyword_memory.add(note)
    moved = note.rename(note.with_name("b.txt"))
    assert counts(keyword_memory.add(moved)) == (0, 1, 0)
    assert (only(keyword_memory, "alpha").id, only(keyword_memory, "alpha").url) == ("chunk_1", moved.as_uri())
    moved.write_text("beta")
    keyword_memory.add(moved)
    assert keyword_memory.search("alpha").hits == []


def test_a_file_of_records_gains_changes_and_loses_records(keyword_memory, write):
    one, two = {"text": "alpha", "ref": "1"}, {"text": "beta", "ref": "2"}
    keyword_memory.add(write("r.jsonl", [one, two, {"text": "gamma"}]))
    report = keyword_memory.add(write("r.jsonl", [one, {**two, "text": "delta"}, {"text": "omega"}]))
    assert counts(report) == (2, 1, 2)
    assert {hit.text for hit in keyword_memory.search("alpha beta gamma delta omega").hits} == {
        "alpha",
        "delta",
        "omega",
    }


def test_records_that_share_a_ref_are_all_kept(keyword_memory, write):
    records = [{"text": "alpha", "ref": "1"}, {"text": "beta", "ref": "1"}]
    keyword_memory.add(write("r.jsonl", records))
    keyword_memory.add({"text": "gamma", "ref": "1"})
    assert len(keyword_memory.search("alpha beta gamma").hits) == 3


def test_nothing_is_removed_while_a_file_is_cut_short(keyword_memory, write):
    file = write("r.jsonl", [{"text": "alpha"}, {"text": "beta"}])
    keyword_memory.add(file)
    file.write_bytes(file.read_bytes()[:-5])
    assert len(keyword_memory.add(file).skipped) == 1
    assert only(keyword_memory, "beta")


def test_a_file_that_left_its_folder_is_kept_and_named(keyword_memory, write):
    note = write("a.txt", "alpha")
    keyword_memory.add(write("b.txt", "beta").parent)
    note.unlink()
    assert "lost 1 file (a.txt)" in keyword_memory.add(note.parent).notes[0] and only(keyword_memory, "alpha")


def test_an_emptied_file_loses_its_chunks(keyword_memory, write):
    keyword_memory.add(write("a.txt", "alpha"))
    assert counts(keyword_memory.add(write("a.txt", ""))) == (0, 0, 1)


def test_a_document_of_many_batches_is_edited_in_place(keyword_memory, write):
    bodies = {f"S{n}": f"word{n}" for n in range(2500)}
    keyword_memory.add(write("big.md", sections(**bodies)))
    assert counts(keyword_memory.add(write("big.md", sections(**{**bodies, "S7": "changed"})))) == (1, 2500, 1)


EDITS = st.lists(st.tuples(st.sampled_from(["a.md", "b.md", "c.jsonl"]), st.text("pqrs", max_size=4), st.booleans()))


@settings(max_examples=40)
@given(EDITS)
def test_after_any_edits_the_current_chunks_are_those_of_the_files(edits):
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "home")) as memory:
        memory.config.set("embedder.model", "none")
        held = {}
        for name, letters, cite in edits:
            held[name] = letters
            parts = (f"# T\n\nw{x}\n\n" if ".md" in name else f'{{"text": "w{x}", "ref": 1}}\n' for x in letters)
            Path(folder, name).write_text("".join(parts))
            memory.add(Path(folder, name))
            if cite:
                memory.ask("wp wq")
        for letter in "pqrs":
            hits = memory.search(f"w{letter}", limit=100).hits
            assert any(not hit.outdated for hit in hits) == any(letter in letters for letters in held.values())
        assert all(check.ok for check in memory.doctor().checks if check.name in ("database", "indexes"))
