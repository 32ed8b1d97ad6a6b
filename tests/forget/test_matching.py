"""`forget` takes what was meant, and no more. All of it is made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import Memory, StilltrueError
from stilltrue.text.erasable_parts import remove_parts, split_erasable_parts
from stilltrue.text.phrases import PhraseMatcher

NOTE = """# House

The boiler was serviced. Tom has the spare key. Bins go out on Friday.

- [ ] Pay Tom's invoice
- [ ] Buy tomatoes

The customs reference for the sofa that is coming from Porto is 88213
Tom will meet the van"""
REST = """House

The boiler was serviced. Bins go out on Friday.

- [ ] Buy tomatoes

The customs reference for the sofa that is coming from Porto is 88213"""


@pytest.fixture
def memory(keyword_memory):
    return keyword_memory


def texts(kept):
    return sorted(chunk.text for chunk in kept())


@pytest.mark.parametrize(
    ("phrase", "text", "whole", "partial"),
    [
        ("Tom", "I am allergic to tomatoes, under the bottom step.", False, True),
        ("tom", "That is TOM’s.", True, True),
        ("Tom", "notes/tom_2026.md", True, True),
        ("Tom", "https://example.org/a%20Tom", True, True),
        ("Priya Nair", "Ask **Priya**\nNair, or see priya-nair.md", True, False),
        ("Don", "I don't know.", False, True),
        ("Anne", "le chien d'Anne", True, True),
        ("C++", "Written in C.", False, False),
        ("4412", "The code is 144120.", False, True),
        ("Оля", "Поля пусты.", False, True),
        ("राम", "आराम करो", False, True),
        ("田中", "明日は田中さんに会う。", True, True),
        ("민수", "민수는 학생이다", True, True),
    ],
)
def test_a_phrase_matches_whole_words_where_the_script_has_them(phrase, text, whole, partial):
    assert (PhraseMatcher(phrase)(text), PhraseMatcher(phrase, partial=True)(text)) == (whole, partial)


@given(st.text("aB .\n-x", max_size=200), st.data())
def test_cutting_parts_leaves_the_words_of_the_others(text, data):
    parts = split_erasable_parts(text, "text")
    gone = data.draw(st.sets(st.sampled_from(range(len(parts)))))
    assert "".join(parts) == text
    assert remove_parts(parts, gone).split() == "".join(one for at, one in enumerate(parts) if at not in gone).split()


def test_only_the_sentences_that_match_go_and_the_rest_of_the_file_is_read_again(memory, write, kept, sql):
    memory.add(path := write("house.md", NOTE))
    preview = memory.forget(matching="Tom", dry_run=True)
    assert preview.items[0].text == "Tom has the spare key. … - [ ] Pay Tom's invoice … Tom will meet the van"
    memory.forget(matching="Tom")
    assert texts(kept) == [REST] and b"spare" not in sql().serialize("main").lower()
    assert [memory.add(path).left_out for _ in range(2)] == [1, 1] and texts(kept) == [REST]
    memory.add(write("house.md", f"# {REST}\n\nThe gutter leaks."))
    assert texts(kept) == [f"{REST}\n\nThe gutter leaks."] and memory.doctor().checks[0].ok


def test_parts_of_words_are_counted_and_go_only_on_request(memory, kept):
    memory.add([{"text": "Tom called."}, {"text": "I am allergic to tomatoes."}])
    assert "1 passage where it is only part of a word" in memory.forget(matching="Tom").notes[0]
    assert texts(kept) == ["I am allergic to tomatoes."]
    memory.forget(matching="Tom", partial=True)
    assert memory.add({"text": "The bottom step. The top step."}).left_out == 1 and texts(kept) == ["The top step."]


@pytest.mark.parametrize("route", ["remember", "learn"])
def test_another_fact_of_the_sentence_stays(memory, model_folder, sql, route):
    said = "I live in Leeds and my landlord is Priya."
    if route == "learn":
        memory.add({"text": f"Hello there. {said}", "author": "user", "time": "2026-01-05"}, learn=True)
    else:
        memory.remember(said)
    memory.forget(matching="Priya")
    assert [fact.value for fact in memory.facts()] == ["Leeds"] and b"priya" not in sql().serialize("main").lower()


def test_a_note_keeps_its_other_sentences(memory):
    memory.remember("Water the ferns weekly. Ask Priya first. Never the cactus.", subject="plants")
    memory.forget(matching="Priya")
    assert [fact.value for fact in memory.facts()] == ["Water the ferns weekly. Never the cactus."]


def test_a_fact_from_a_message_takes_only_its_sentence(memory, kept):
    memory.add({"text": "I live in Leeds. I work at Corvid.", "author": "user", "time": "2026-01-05"}, learn=True)
    memory.forget(memory.facts("Leeds")[0].id)
    assert texts(kept) == ["I work at Corvid."] and [fact.value for fact in memory.facts()] == ["Corvid"]


@pytest.fixture
def mentions(memory, write):
    memory.add([{"text": "Tom called."}, {"text": "See you.", "author": "Tom Reed"}, {"text": "Hi.", "title": "Tom"}])
    memory.add(write("tom/list.md", "Buy milk."))
    memory.remember("Entry is free.", subject="Tom's museum", attribute="price", value="free")
    memory.ask("Who called?")


def test_the_preview_lists_everything_with_its_reason(memory, mentions):
    memory.add([{"text": f"Tom owes {number}."} for number in range(300)])
    preview = memory.forget(matching="Tom", dry_run=True)
    listed = {item.id: (item.reason, item.origin) for item in preview.items}
    assert listed["chunk_2:author"] == ("author", "Tom Reed") and listed["chunk_3:title"] == ("title", "Tom")
    assert "tom/list.md" in listed["chunk_4:path"][1] and listed["fact_1"][0] == "text"
    assert sum(item.kind == "message" for item in preview.items) == preview.counts["messages"] > 0
    assert len(preview.chunks) == preview.counts["chunks"] == 305


def test_a_chunk_that_matches_twice_is_listed_with_what_each_match_takes(memory):
    memory.add({"text": "The rent is due. Regards, Tom", "author": "Tom Reed"})
    items = memory.forget(matching="Tom", dry_run=True).items
    assert [item.text for item in items] == ["Regards, Tom", "The rent is due. Regards, Tom"]


def test_the_home_folders_name_is_no_match(memory, write, monkeypatch, kept):
    memory.add(path := write("tom/list.md", "Buy milk."))
    monkeypatch.setenv("HOME", str(path.parent))
    memory.forget(matching="Tom")
    assert memory.add(write("tom/more.md", "Buy tea.")).added == 1 and len(kept()) == 2


def test_what_is_unticked_stays_and_is_not_cut_by_a_later_import(memory, mentions, write, kept):
    memory.add(write("pets.md", "Tom is the cat."))
    memory.forget(matching="Tom", keep=["author", "path", "fact_1", "chunk_6"])
    memory.add([write("pets.md", "Tom is the cat. Tom rang again. Rex is the dog."), write("tom/list.md", "Buy tea.")])
    memory.add({"text": "On my way.", "author": "Tom Reed"})
    assert texts(kept) == ["Buy tea.", "Entry is free.", "On my way.", "See you.", "Tom is the cat. Rex is the dog."]
    memory.forget(matching="Tom")
    assert memory.add(write("pets.md", "Tom is the cat.")).added == 0


def test_a_path_that_was_unticked_is_blocked_by_a_later_forget(memory, write, kept, monkeypatch):
    path = write("tom/list.md", "Buy tea.")
    monkeypatch.setenv("HOME", str(path.parent.parent))
    memory.add(path)
    memory.forget(matching="Tom", keep="path")
    memory.forget(matching="Tom")
    memory.add(write("tom/list.md", "The deposit was paid."))
    assert texts(kept) == []


def test_an_app_that_was_unticked_is_blocked_by_a_later_forget(memory, kept):
    memory.add({"text": "See you.", "app": "Tom Chat"})
    memory.forget(matching="Tom", keep="author")
    memory.forget(matching="Tom")
    memory.add({"text": "On my way.", "app": "Tom Chat"})
    assert texts(kept) == []


def test_a_mistyped_item_to_keep_erases_nothing(memory, mentions):
    with pytest.raises(StilltrueError, match="nothing was erased"):
        memory.forget(matching="Tom", keep="chunk_99")
    assert memory.search("called").hits


@pytest.mark.parametrize("conditions", [{"matching": "Tom"}, {"since": "2026-03-01"}])
def test_only_what_was_previewed_is_erased(memory, kept, conditions):
    memory.add({"text": "Tom called."})
    preview = memory.forget(**conditions, dry_run=True)
    memory.add({"text": "Tom wrote."})
    done = memory.forget(**conditions, only=[item.id for item in preview.items])
    assert texts(kept) == ["Tom wrote."] and "after the preview" in done.notes[0]


def test_the_command_lets_items_be_unticked(cli, memory, mentions, kept):
    done = cli("forget", "--matching", "Tom", stdin=b"chunk_9\nauthor, chunk_1\ny\n")
    assert "name of the author" in done.stdout and "Later imports" in done.stdout and "Answer y or n" in done.stderr
    assert texts(kept) == ["See you.", "Tom called."]


def test_a_phrase_stays_out_of_imports_until_it_is_lifted(cli, home, memory, write, kept, sql):
    memory.add({"text": "Priya Nair has the key."})
    memory.forget(matching="Priya Nair")
    path = write("a.md", "The rent goes to PRIYA NAIR. Priya is a common name. Priya Nair has the key.")
    with Memory(home, scope="work") as work:
        assert work.add(path).left_out == 1
    assert "Left out 1 passage" in memory.add(path).notes[0] and b"nair" not in sql().serialize("main").lower()
    assert memory.remember("Priya Nair is back.", subject="news")[0].fact
    assert cli("forget", "--lift", "Priya").returncode == 1 and cli("forget", "--lift", "priya nair").returncode == 0
    memory.add(path)
    assert "The rent goes to PRIYA NAIR. Priya is a common name." in texts(kept)


def test_a_phrase_that_was_forgotten_within_an_app_blocks_nothing(memory):
    memory.add({"text": "Tom called.", "app": "Signal"})
    assert not memory.forget(matching="Tom", app="Signal").blocks and memory.add({"text": "Tom wrote."}).added == 1


def test_a_wrapped_sentence_goes_whole(memory, kept):
    memory.add({"text": "Yesterday I had a long talk on the phone with my old friend\nPriya about her job. Buy milk."})
    memory.forget(matching="Priya")
    assert texts(kept) == ["Buy milk."]
