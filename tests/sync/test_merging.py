"""What two devices agree on once they have synced."""

from datetime import UTC, datetime

import pytest
from cities import CENTRE, reply, village
from devices import NOW, PASSPHRASE, assert_agree, held, opened, rows, settle, texts
from drawn import RecorderHarness
from servers.scripted import Say
from servers.travel import Travel, gov_uk, town

from stilltrue import Memory
from stilltrue.clock import Clock
from stilltrue.models.embedders.onnx_embedder import OnnxEmbedder


def paragraphs(*words):
    return "\n\n".join(f"On {word}. " + f"More of {word} follows here. " * 22 for word in words)


def words_in(memory):
    return [text.split(".")[0].removeprefix("On ") for text in texts(memory)]


def test_a_new_device_searches_by_meaning_without_embedding_anything(joined, model_folder, monkeypatch):
    laptop = joined("laptop", embeds=True)
    laptop.add([{"text": "The plumber mended the leaking tap."}, {"text": "Our flight leaves at dawn."}])
    laptop.sync()
    with monkeypatch.context() as patch:
        patch.setattr(OnnxEmbedder, "embed", lambda *_: pytest.fail("The batches carry the vectors."))
        desktop = joined("desktop", embeds=True)
    assert desktop.status().notes == [] and desktop.doctor().ok
    found = [[(hit.text, hit.score) for hit in one.search("aeroplane departure").hits] for one in (laptop, desktop)]
    assert found[0] == found[1] and found[1][0][0] == "Our flight leaves at dawn."


def test_vectors_follow_their_text_and_a_device_makes_those_that_never_come(joined, model_folder, remote):
    laptop, desktop, plain = joined("laptop", embeds=True), joined("desktop", embeds=True), joined("plain")
    laptop.add({"text": "Sent before it was embedded."}, embed=False)
    laptop.sync(embed=False)
    desktop.sync(embed=False)
    assert desktop.status().unembedded == 1
    laptop.reindex(missing=True)
    assert laptop.sync().sent == 1 and opened(remote).count(b"Sent before") == 1
    desktop.sync(embed=False)
    assert desktop.status().unembedded == 0
    plain.add({"text": "From a device with no embedder."})
    settle(plain, laptop, desktop)
    assert desktop.status().unembedded == 0 and plain.status().embedder is None


def test_facts_are_resolved_from_what_both_were_told(pair):
    laptop, desktop = pair
    laptop.remember("I live in Porto.", time="2025-01-01")
    desktop.remember("I live in Lisbon.", time="2026-01-01")
    laptop.remember("I live in Oslo.", time="2025-06-01")
    desktop.remember("I am allergic to peanuts.")
    settle(*pair)
    assert held(laptop) == [("I am allergic to peanuts.", "current"), ("I live in Lisbon.", "current")]
    assert [fact.value for fact in desktop.facts(as_of="2025-07-01")] == ["Oslo"]
    assert [hit.outdated for hit in laptop.search("Porto").hits] == [True]
    laptop.undo(laptop.facts("Lisbon")[0].id)
    settle(*pair)
    assert ("I live in Oslo.", "current") in held(desktop)
    assert_agree(*pair)


def test_citations_in_a_synced_chat_open_the_same_source_under_other_numbers(pair):
    laptop, desktop = pair
    desktop.add([{"text": f"Filler {n}."} for n in range(5)])
    desktop.remember("I am allergic to peanuts.")
    laptop.add({"text": "The boiler was serviced on Monday."})
    laptop.remember("I live in Lisbon.")
    first = laptop.ask("When was the boiler serviced?")
    second = laptop.ask("Where do I live?", first.chat)
    settle(*pair)
    assert desktop.facts("Lisbon")[0].hits == 1
    answers = [message for message in desktop.messages(desktop.chats()[0].id) if message.role == "assistant"]
    for there, here in zip((first, second), answers, strict=True):
        assert here.sources[0].id != there.sources[0].id and f"[[{here.sources[0].id}]]" in here.text
        assert desktop.show(here.sources[0].id).text == there.sources[0].text


def test_both_can_go_on_with_one_chat_and_each_answer_stays_by_its_question(pair):
    laptop, desktop = pair
    laptop.add([{"text": "The boiler was serviced on Monday."}, {"text": "The rent is 900 euros."}])
    laptop.ask("Is anything here?")
    settle(*pair)
    laptop.ask("When was the boiler serviced?", "chat_1")
    desktop.ask("What is the rent?", "chat_1")
    settle(*pair)
    said = [message.text for message in laptop.messages("chat_1")]
    assert "900" in said[said.index("What is the rent?") + 1] and len(said) == 6
    assert_agree(*pair)


def test_the_later_write_wins_whatever_the_clocks_say(joined):
    ahead, behind = joined("ahead", now=datetime(2090, 1, 1)), joined("behind", now=datetime(1999, 1, 1))
    ahead.add([{"text": f"Filler {n}."} for n in range(50)])
    ahead.rename(ahead.ask("Is anything here?").chat, "Earlier")
    settle(ahead, behind)
    behind.rename("chat_1", "Later")
    settle(ahead, behind)
    assert ahead.chats()[0].title == "Later"


def test_a_scope_stays_a_scope_and_a_chat_that_the_owner_joined_stays_closed(pair, tmp_path):
    laptop, desktop = pair
    laptop.add({"text": "A private matter."})
    with (
        Memory(tmp_path / "laptop", scope="work", now=NOW) as there,
        Memory(tmp_path / "desktop", scope="work") as here,
    ):
        there.add({"text": "A matter of work."})
        there.ask("What matter?")
        settle(*pair)
        assert [hit.text for hit in here.search("matter").hits] == ["A matter of work."] and here.chats()
        desktop.ask("What private matter?", "chat_1")
        for n in range(20):
            there.rename("chat_1", f"Title {n}")
        settle(*pair)
        assert there.chats() == here.chats() == [] and desktop.chats()[0].title == "Title 19"


@pytest.mark.parametrize("was_edited", [False, True])
def test_the_same_file_on_two_devices_is_one_document(pair, write, was_edited):
    laptop, desktop = pair
    if was_edited:  # Its chunks then have other ids than those of a fresh copy.
        laptop.add(write("a/notes.txt", paragraphs("tea", "rice")))
    paths = [write(f"{folder}/notes.txt", paragraphs("figs", "tea", "rice")) for folder in "ab"]
    laptop.add(paths[0])
    desktop.add(paths[1])
    settle(*pair)
    assert (desktop.status().documents, words_in(desktop)) == (1, ["figs", "rice", "tea"])
    assert laptop.show(laptop.search("tea").hits[0].id).origins == list(map(str, paths))
    assert len(laptop.search("tea", source=paths[1]).hits) == 1
    assert [memory.add(path).added for memory, path in zip(pair, paths, strict=True)] == [0, 0]
    assert_agree(*pair)


def test_an_edit_replaces_the_old_text_everywhere_and_unchanged_chunks_keep_their_ids(pair, write):
    laptop, desktop = pair
    laptop.add(write("notes.txt", paragraphs("tea", "rice")))
    settle(*pair)
    kept = desktop.search("rice").hits[0].id
    laptop.add(write("notes.txt", paragraphs("figs", "plums", "rice")))
    settle(*pair)
    assert words_in(desktop) == ["figs", "plums", "rice"] and desktop.status().documents == 1
    assert [one.text[:7] for one in desktop.show(kept).before] == ["On figs", "On plum"]


def test_a_chunk_that_was_cited_while_another_device_edited_it_away_can_still_be_opened(pair, joined, write):
    laptop, desktop = pair
    laptop.add(path := write("notes.txt", "The boiler was serviced on Monday."))
    settle(*pair)
    desktop.ask("When was the boiler serviced?")
    laptop.add(write(path.name, "The boiler is gone."))
    settle(*pair)
    for memory in (*pair, joined("phone")):
        [source] = memory.messages("chat_1")[1].sources
        assert source.outdated and "Monday" in memory.show(source.id).text and texts(memory) == ["The boiler is gone."]


@pytest.mark.parametrize(
    ("its_copy", "left"), [(("tea", "rice"), ["figs", "rice", "rice", "tea"]), (("figs", "rice"), ["figs", "rice"])]
)
def test_an_old_version_stays_only_while_another_device_still_has_that_file(pair, write, its_copy, left):
    laptop = pair[0]
    for memory, folder in zip(pair, "ab", strict=True):
        memory.add(write(f"{folder}/notes.txt", paragraphs("tea", "rice")))
    settle(*pair)
    laptop.add(write("a/notes.txt", paragraphs("figs", "rice")))
    write("b/notes.txt", paragraphs(*its_copy))
    settle(*pair)
    assert words_in(laptop) == left
    assert_agree(*pair)


def test_a_watch_does_not_take_another_devices_files_for_deleted(pair, write, tmp_path):
    laptop, desktop = pair
    laptop.add(path := write("only-there.txt", "On the laptop alone."))
    path.unlink()
    settle(*pair)
    write("here.txt", "On the desktop.")
    desktop.watch(tmp_path / "files")
    desktop.check_watches()
    settle(*pair)
    assert len(texts(laptop)) == 2 and laptop.watches() == []


def test_different_files_at_one_path_are_both_kept_but_a_page_has_one_version(pair, write, site):
    for memory, word in zip(pair, ("tea", "rice"), strict=True):
        site.pages["/"] = 200, {"Content-Type": "text/plain"}, f"The page on {word}.".encode()
        memory.add([write("todo.txt", f"Buy {word}."), site.url])
        settle(*pair)
    assert texts(pair[0]) == ["Buy rice.", "Buy tea.", "The page on rice."]


def test_a_moved_meeting_leaves_its_old_time_on_the_device_with_the_older_export(pair, write):
    for revision, memory in enumerate(pair):
        event = f"UID:dentist\nSEQUENCE:{revision}\nDTSTART:2026031{revision}T090000Z\nSUMMARY:Dentist"
        memory.add(write(f"{revision}.ics", f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"))
    settle(*pair)
    assert [hit.time.day for hit in pair[0].search("dentist").hits] == [11]
    assert_agree(*pair)


def test_a_trip_syncs_with_its_places_their_freshness_and_its_erasures(joined):
    clock = Clock("2026-03-09T12:00")
    laptop, desktop = joined("laptop", now=clock), joined("desktop", now=clock)
    with Travel() as services:
        services.towns["mura"], services.elements = [town("Mura", *CENTRE)], village()
        services.serve(laptop)
        laptop.trips.add("Mura")
        laptop.trips.plan("Mura", "2026-04-14", 2)
        settle(laptop, desktop)
        assert desktop.trips.export() == laptop.trips.export() and "Old Castle" in desktop.trips.export()
        clock.set_time("2026-04-10T12:00")
        services.timestamp = "2026-04-10T11:00:00Z"
        laptop.trips.refresh()
    settle(laptop, desktop)
    assert_agree(laptop, desktop)
    assert {fact.confirmed.month for fact in desktop.facts(subject="Old Castle")} == {4}

    desktop.trips.change(skip=["Paper Museum"])
    laptop.forget(matching="Old Castle")
    settle(desktop, laptop)
    assert "Old Castle" not in desktop.trips.export() + str(desktop.trips.change())
    desktop.forget(matching="mura")
    settle(desktop, laptop)
    for table in ("trips", "destinations", "lookups", "contents", "fetches", "tries", "facts"):
        assert rows(laptop, f"SELECT * FROM {table}") == []


def test_a_forgotten_trip_takes_what_another_device_said_of_it(pair):
    laptop, desktop = pair
    laptop.trips.add("Mura", file=reply(village()))
    laptop.ask("Plan a day in Mura")
    settle(laptop, desktop)
    assert "Old Castle" in desktop.ask("Show my trip").text and len(desktop.chats()) == 2
    laptop.forget("trip_1")
    settle(laptop, desktop)
    assert laptop.chats() == desktop.chats() == desktop.trips.all() == []
    assert_agree(laptop, desktop)


def test_screen_text_and_what_read_it_go_only_by_choice_and_pictures_never(pair, remote):
    laptop, desktop = pair
    sitting = RecorderHarness(laptop, datetime(2026, 3, 9, 9, tzinfo=UTC))
    sitting.desktop.show(1, "kate", "Minutes", "The treasurer proposed a budget for the lighthouse.")
    sitting.wait()
    assert "lighthouse" in laptop.ask("What did the treasurer propose?").text
    settle(*pair)
    assert b"lighthouse" not in opened(remote) and b"Minutes" not in opened(remote) and laptop.status().sync.unsent == 0
    assert [message.role for message in desktop.messages("chat_1")] == ["user"]

    laptop.config.set("sync.screen", "on")
    settle(*pair)
    assert "lighthouse" in desktop.messages("chat_1")[1].sources[0].text
    assert rows(desktop, "SELECT * FROM frames") == [] and rows(laptop, "SELECT 1 FROM pictures")
    desktop.forget(matching="lighthouse")
    settle(desktop, laptop)
    assert rows(laptop, "SELECT 1 FROM pictures") == [] and b"lighthouse" not in opened(remote)


def test_keys_and_settings_stay_on_their_device(new, remote, tmp_path):
    laptop = new("laptop")
    laptop.config.set("user.name", "Zqname")
    laptop.remember("I live in Lisbon.")
    laptop.sync(remote, PASSPHRASE)
    key = (tmp_path / "laptop" / "key").read_text().strip()
    assert not any(part in opened(remote) for part in (b"Zqname", key.encode(), bytes.fromhex(key)))


def test_what_a_task_remembered_of_the_screen_is_withheld_with_it(keyword_memory, cast, remote, tmp_path):
    sitting = RecorderHarness(keyword_memory, datetime(2026, 3, 9, 9, tzinfo=UTC))
    sitting.desktop.show(1, "kate", "Minutes", "The treasurer proposed a budget for the lighthouse.")
    sitting.wait()
    calls = ("search", {"query": "treasurer"}), ("remember", {"text": "The budget is for the lighthouse."})
    cast(act=[*(Say(calls=[call]) for call in calls), "Done."])
    (tmp_path / "work").mkdir()
    keyword_memory.do("Note it.", workspace=tmp_path / "work", allow="remember")
    keyword_memory.config.set("model.provider", "none")
    assert "[[fact_1]]" in keyword_memory.ask("What is the budget for?").text
    keyword_memory.sync(remote, PASSPHRASE)
    assert b"lighthouse" not in opened(remote) and b"budget for" in opened(remote)


def test_a_laptop_that_replaces_another_takes_over_its_files(pair, write):
    old, new = pair
    old.add(write("notes.txt", "The rent is 900 euros a month."))
    settle(*pair)
    new.add(write("notes.txt", "The rent is 1200 euros a month."))
    assert texts(new) == ["The rent is 1200 euros a month."]


def test_a_trip_arrives_without_an_erased_stop_and_no_notice_is_dismissed_unseen(joined):
    clock = Clock("2026-03-09T12:00")
    laptop, desktop = joined("laptop", now=clock), joined("desktop", now=clock)
    with Travel() as services:
        services.towns["mura"], services.elements = [town("Mura", *CENTRE)], village()
        services.advice["japan"] = gov_uk("Japan", {"entry-requirements": "<p>No visa is needed.</p>"})
        for memory in (laptop, desktop):
            services.serve(memory)
        laptop.remember("I have a British passport.")
        laptop.trips.add("Mura")
        settle(laptop, desktop)
        assert "Old Castle" in str(desktop.trips.plan("Mura", "2026-04-14", 2))
        desktop.sync()
        laptop.forget(matching="Old Castle")
        laptop.sync()
        assert "Paper Museum" in laptop.trips.export() and "Old Castle" not in laptop.trips.export()
        settle(laptop, desktop)

        clock.set_time("2026-03-12T12:00")
        services.advice["japan"] = gov_uk("Japan", {"entry-requirements": "<p>You need a visa.</p>"})
        laptop.trips.refresh()
    desktop.add([{"text": f"Filler {n}."} for n in range(300)])
    desktop.trips.dismiss()
    settle(laptop, desktop)
    assert [notice.after for notice in desktop.trips.notices()] == ["You need a visa."]
    desktop.trips.dismiss()
    settle(desktop, laptop)
    assert laptop.trips.notices() == []


def test_two_devices_that_both_keep_an_old_version_keep_one(joined, write, tmp_path):
    devices = joined("laptop"), joined("desktop"), joined("phone")
    for memory, folder in zip(devices, "abc", strict=True):
        memory.add(write(f"{folder}/notes.txt", paragraphs("tea", "rice")))
    settle(*devices)
    devices[0].add(write("a/notes.txt", paragraphs("figs", "rice")))
    settle(*devices[:2])
    for memory in devices[1:]:  # The edit and the desktop's answer to it then come in one batch.
        memory.sync(tmp_path / "fresh", PASSPHRASE, create=True)
    settle(*devices[1:])
    assert words_in(devices[2]) == ["figs", "rice", "rice", "tea"]
    assert_agree(*devices[1:])


@pytest.mark.parametrize("is_synced_between", [False, True])
@pytest.mark.parametrize(
    ("series_lines", "hours"),
    [
        ("LAST-MODIFIED:20260203T000000Z", [9, 9]),
        ("LAST-MODIFIED:20260203T000000Z\nEXDATE:20260302T090000Z", [9]),
        ("LAST-MODIFIED:20260201T000000Z", [9, 15]),
    ],
)
def test_the_newer_of_a_series_and_an_invitation_wins_on_both_devices(
    pair, write, series_lines, hours, is_synced_between
):
    series = f"DTSTART:20260301T090000Z\nRRULE:FREQ=DAILY;COUNT=2\n{series_lines}"
    invitation = "DTSTART:20260302T150000Z\nRECURRENCE-ID:20260302T090000Z\nLAST-MODIFIED:20260202T000000Z"
    for memory, name, lines in zip(pair, ("work.ics", "invite.ics"), (series, invitation), strict=True):
        memory.add(
            write(name, f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:a\nSUMMARY:Choir\n{lines}\nEND:VEVENT\nEND:VCALENDAR\n")
        )
        if is_synced_between:
            settle(*pair)
    settle(*pair)
    assert_agree(*pair)
    days = (pair[0].search("choir", since=day, until=day).hits for day in ("2026-03-01", "2026-03-02"))
    assert [hit.time.astimezone(UTC).hour for hits in days for hit in hits] == hours
