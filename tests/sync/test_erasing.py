"""An erasure reaches every device, beats concurrent writes, and leaves nothing on the remote."""

import shutil
from datetime import UTC, datetime

import pytest
from devices import PASSPHRASE, assert_agree, batch_files, held, opened, pages, settle, texts
from servers.scripted import Say

from stilltrue.sync.remotes.folder import FolderRemote

SECRET = "zq4471"
FILLER = "Other words fill this part out. " * 20


@pytest.fixture
def assert_erased(remote):
    def assert_erased(*memories):
        assert SECRET.encode() not in (opened(remote) + b"".join(map(pages, memories))).lower()
        assert_agree(*memories)

    return assert_erased


def test_an_erasure_reaches_every_device_and_the_rows_each_derived(pair, joined, write, assert_erased):
    laptop, desktop = pair
    laptop.add([write(f"{SECRET}.md", "A plan."), {"text": f"The door code is {SECRET}."}, {"text": "It stays."}])
    laptop.remember(f"My employer is {SECRET}.")
    settle(*pair)
    assert SECRET in desktop.ask("What is the door code?").text
    desktop.sync()
    assert SECRET in desktop.ask("Who is my employer?").text
    laptop.forget(matching=SECRET)
    assert laptop.sync().rewritten == 2
    assert desktop.sync().erased >= 5
    settle(*pair)
    assert texts(desktop) == ["It stays."] and desktop.facts(retired=True) == []
    assert_erased(*pair, joined("phone"))


def test_the_eraser_alone_clears_the_stream_of_a_device_that_never_comes_back(pair, assert_erased):
    laptop, desktop = pair
    desktop.add([{"text": f"The door code is {SECRET}."}, {"text": "It stays."}])
    desktop.sync()
    laptop.sync()
    desktop.ask("Tell me, what is that code?", desktop.ask("What is the door code?").chat)
    desktop.sync()
    laptop.forget(matching=SECRET)
    laptop.sync()
    assert texts(laptop) == ["It stays."]
    assert_erased(laptop)


def test_a_device_that_was_long_offline_never_uploads_what_was_erased(pair, write, monkeypatch, remote, assert_erased):
    laptop, desktop = pair
    laptop.add(write("a/notes.txt", f"The door code is {SECRET}."))
    laptop.remember(f"My employer is {SECRET}.")
    settle(*pair)
    laptop.forget(matching=SECRET)
    laptop.sync()
    desktop.add([{"text": f"Filler {n}."} for n in range(200)])
    desktop.add(write("b/other.txt", f"The door code is {SECRET}."))
    desktop.confirm(desktop.facts()[0].id)
    desktop.ask("What is the door code?")
    put = FolderRemote.put

    def checked(*arguments, **options):
        result = put(*arguments, **options)
        assert SECRET.encode() not in opened(remote)
        return result

    monkeypatch.setattr(FolderRemote, "put", checked)
    settle(desktop, laptop)
    assert len(texts(laptop)) == 200
    assert_erased(*pair)
    assert desktop.add(write("b/third.txt", f"the door code is  {SECRET}.")).added == 0


@pytest.mark.parametrize("first", [0, 1])
def test_an_erasure_beats_a_concurrent_edit_and_the_new_words_stay(pair, write, assert_erased, first):
    laptop, desktop = pair
    desktop.add(write("notes.txt", f"The door code is {SECRET}.\n\n{FILLER}\n\n{FILLER.upper()}"))
    settle(*pair)
    laptop.forget(matching=SECRET)
    path = write("notes.txt", f"The door code is {SECRET}. The bell is broken.\n\n{FILLER}\n\n{FILLER.upper()}")
    desktop.add(path)
    settle(pair[first], pair[1 - first])
    desktop.add(path)
    settle(*pair)
    assert "The bell is broken." in " ".join(texts(laptop))
    assert_erased(*pair)


def test_an_erasure_beats_a_concurrent_rename_and_a_message_in_the_erased_chat(pair, assert_erased):
    laptop, desktop = pair
    for title in (SECRET, "Doomed"):
        laptop.rename(laptop.ask("Is anything here?").chat, title)
    settle(*pair)
    laptop.forget("chat_2", matching=SECRET)
    for n in range(30):
        desktop.rename("chat_1", f"{SECRET} {n}")
    desktop.ask(f"And what of {SECRET}?", "chat_2")
    settle(desktop, laptop)
    assert [chat.title for chat in desktop.chats()] == ["Is anything here?"]
    assert_erased(*pair)


@pytest.mark.parametrize("first", [0, 1])
def test_what_was_erased_before_two_devices_met_stays_erased(new, remote, assert_erased, first):
    both = new("laptop"), new("desktop")
    for memory, own in zip(both, ("one", "two"), strict=True):
        memory.add([{"text": f"Code {n} is {SECRET}.", "time": "2026-03-01"} for n in ("one", "two")])
        memory.remember(f"I am allergic to {SECRET}.", time="2026-03-01")
        memory.forget(matching=f"Code {own}")
    both[0].forget("fact_1")
    for memory in (both[first], both[1 - first]):
        memory.sync(remote, PASSPHRASE)
    settle(*both)
    assert_erased(*both)


def test_what_the_eraser_saw_and_left_stays(pair, joined, write):
    laptop = pair[0]
    laptop.add([{"text": "The same words.", "title": title} for title in ("Goes", "Stays")])
    laptop.forget("chunk_1")
    pair[1].add({"text": "Something else."})
    pair[1].forget("chunk_1")
    settle(pair[1], laptop)
    assert [[hit.title for hit in one.search("words").hits] for one in (*pair, joined("phone"))] == [["Stays"]] * 3


def test_the_other_facts_of_a_sentence_stay_unless_the_other_device_erased_them(pair, remote):
    laptop, desktop = pair
    laptop.remember("I live in Porto and I am allergic to peanuts and I work at Zqworks.")
    settle(*pair)
    desktop.ask("Where do I work?")
    settle(*pair)
    laptop.forget(laptop.facts("Porto")[0].id)
    settle(*pair)
    assert len(held(desktop)) == 2 and len(desktop.messages("chat_1")) == len(laptop.messages("chat_1"))
    laptop.remember("I live in Oslo and I am allergic to shellfish.")
    settle(*pair)
    laptop.forget(laptop.facts("Oslo")[0].id)
    desktop.forget(desktop.facts("shellfish")[0].id)
    settle(*pair)
    everywhere = opened(remote) + pages(laptop) + pages(desktop)
    assert len(held(desktop)) == 2 and not any(word in everywhere for word in (b"Porto", b"Oslo", b"shellfish"))


def test_an_old_version_of_a_file_goes_from_the_remote_too(pair, write, assert_erased):
    laptop, desktop = pair
    for text in (f"The door code is {SECRET}.", "The door code is in the safe."):
        laptop.add(write("notes.txt", text))
        settle(*pair)
    assert desktop.forget(matching=SECRET).counts["chunks"] == 0
    desktop.sync()
    assert_erased(desktop)


def test_adding_erased_text_again_works_everywhere_and_a_second_erasure_wins(pair, assert_erased):
    laptop, desktop = pair
    record = {"text": f"The door code is {SECRET}.", "time": "2026-03-01"}
    laptop.add(record)
    laptop.forget(matching=SECRET)
    settle(*pair)
    assert desktop.add(record).added == 0 and desktop.add(record, again=True).added == 1
    settle(*pair)
    assert texts(laptop) == [record["text"]]
    laptop.forget(matching=SECRET)
    settle(*pair)
    assert_erased(*pair)


def test_conflict_copies_drafts_and_a_batch_that_came_back_are_cleared(pair, remote, assert_erased):
    laptop = pair[0]
    laptop.add({"text": f"The door code is {SECRET}."})
    laptop.sync()
    [batch] = [path for path in batch_files(remote) if path.name.endswith("2")]
    before = batch.read_bytes()
    for name in (f"{batch.name} (conflicted copy)", f".{batch.name}.0a0b0c0d.tmp"):
        shutil.copy(batch, batch.with_name(name))
    laptop.forget(matching=SECRET)
    laptop.sync()
    assert_erased(laptop)
    batch.write_bytes(before)
    assert laptop.sync(repair=True).rewritten == 1
    assert_erased(laptop)


def test_a_message_that_was_added_again_stays_though_its_fact_does_not(pair):
    laptop, desktop = pair
    message = {"text": "I live in Lisbon.", "author": "user", "time": "2026-03-01"}
    laptop.add(message, learn=True)
    settle(*pair)
    assert held(desktop) and laptop.forget("chunk_1").erased and laptop.add(message, again=True).added
    settle(*pair)
    assert texts(laptop) == texts(desktop) == [message["text"]]


def test_an_erased_source_ends_its_watch_on_the_other_device_with_what_that_has_read_since(pair, write, assert_erased):
    laptop, desktop = pair
    folder = write(f"{SECRET}/a.txt", "The first note.").parent
    laptop.watch(folder)
    settle(*pair)
    assert "next sync" in desktop.forget(source=folder).notes[0]
    write(f"{SECRET}/b.txt", "A later note.")
    laptop.check_watches()
    settle(*pair)
    assert laptop.watches() == texts(desktop) == []
    assert_erased(*pair)
    laptop.watch(folder)
    desktop.forget(matching="something else")
    settle(*pair)
    assert texts(desktop) == ["A later note."] and laptop.watches()


def test_an_erased_file_takes_an_old_version_that_another_device_had_cited(pair, write, assert_erased):
    laptop, desktop = pair
    laptop.add(write("notes.txt", f"The door code is {SECRET}."))
    settle(*pair)
    desktop.ask("What is the door code?")
    laptop.add(path := write("notes.txt", "It is in the safe."))
    laptop.forget(source=path)
    settle(*pair)
    assert_erased(*pair)


def test_a_quoted_mail_goes_when_another_device_has_the_mail_itself(pair, write, assert_erased):
    laptop, desktop = pair
    head = "From: a@example.com\nSubject: Door\nMessage-ID: <{0}@example.com>\nDate: {0} Mar 2026 09:00 +0000\n"
    quote = f"\nThanks.\n\nOn 1 Mar 2026, A wrote:\n> The door code is {SECRET}.\n"
    laptop.add(write("reply.eml", head.format(2) + "In-Reply-To: <1@example.com>\n" + quote))
    assert SECRET in " ".join(texts(laptop))
    desktop.add(first := write("first.eml", head.format(1) + f"\nThe door code is {SECRET}.\n"))
    settle(*pair)
    desktop.forget(source=first)
    settle(*pair)
    assert_erased(*pair)


@pytest.mark.parametrize("how", [{"matching": "clinic"}, {"since": "2024-01-02", "until": "2024-01-02"}])
def test_an_erasure_reaches_the_outbound_log_of_another_device(pair, how):
    laptop, desktop = pair
    with desktop._database.write() as tx:
        for day, name in enumerate(("bakery", "clinic", "library"), 1):
            row = "personal", int(datetime(2024, 1, day, 12, tzinfo=UTC).timestamp()) * 10**6, f"https://{name}.example"
            tx.rows("INSERT INTO outbound (scope, time, purpose, url) VALUES (?, ?, 'add a URL', ?)", *row)
    laptop.forget(**how)
    settle(laptop, desktop)
    urls = [request.url for request in desktop.outbound() if request.purpose == "add a URL"]
    assert urls == ["https://bakery.example", "(erased)", "https://library.example"]


@pytest.fixture
def task_device(keyword_memory, remote, cast, tmp_path):
    """A synced device. `read` runs a task there that reads a file of its workspace."""

    def read(name, text):
        (tmp_path / "work").mkdir(exist_ok=True)
        (tmp_path / "work" / name).write_text(text)
        cast(act=[Say(calls=[("read_file", {"path": name})]), "Done."])
        return keyword_memory.do("Read it.", workspace=tmp_path / "work").id

    keyword_memory.sync(remote, PASSPHRASE)
    return keyword_memory, read


@pytest.mark.parametrize("how", ["phrase", "path", "copy"])
def test_an_erasure_reaches_the_task_logs_of_another_device(task_device, joined, write, tmp_path, assert_erased, how):
    (desktop, read), laptop = task_device, joined("laptop")
    text = f"The safe opens with {SECRET}."
    read("safe.txt", text)
    other = read("list.txt", "Buy rice.")
    if how == "copy":
        laptop.add(write("copy.txt", text))
    settle(desktop, laptop)
    assert SECRET.encode() in pages(desktop)
    source = {"path": tmp_path / "work" / "safe.txt", "copy": tmp_path / "files" / "copy.txt"}.get(how)
    laptop.forget(source=source, matching=None if source else SECRET)
    settle(laptop, desktop)
    assert_erased(laptop, desktop)
    assert [task.id for task in desktop.tasks.all()] == [other]


def test_a_later_task_is_not_erased_by_an_old_erasure(task_device, joined):
    (desktop, read), laptop = task_device, joined("laptop")
    laptop.forget(matching="rice")
    settle(laptop, desktop)
    later = read("list.txt", "Buy rice.")
    laptop.forget(matching="tea")
    settle(laptop, desktop)
    assert [task.id for task in desktop.tasks.all()] == [later]
