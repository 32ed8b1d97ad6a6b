"""Erased text does not come back by another route, and like text is not lost with it. All of it is made up."""

import io
import json
from datetime import datetime, timedelta

import pytest
from devices import PASSPHRASE, assert_agree, device, pages, settle, texts
from exports import mail

from stilltrue import Memory, StilltrueError

SECRET = "Ask the clinic about the biopsy result"
CHAT = ["Are you coming on Sunday?", "OK", "The safe opens with 7731.", "OK", "Bring the blue folder, please."]


@pytest.fixture
def memory(keyword_memory):
    return keyword_memory


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("todo.md", f"- [x] {SECRET} ✅ 2026-03-01\n- [ ] Buy milk"),
        ("todo.md", f"- {SECRET} @done(26-03-01 10:00)\n- Buy milk"),
        ("todo.md", f"☑ {SECRET} [completion:: 2026-03-01] ^a1b2\n- Buy milk"),
        ("moved/list.md", f"- [ ] Buy milk\n1. **{SECRET}**"),
        (
            "a.eml",
            bytes(mail("1", f"Buy milk.\n\n---------- Forwarded message ---------\n\n{SECRET}.", subject="Fwd: x")),
        ),
        ("b.txt", "Buy milk.\n\nAsk the clinic\nabout the biopsy\nresult."),
    ],
)
@pytest.mark.parametrize("scope", [None, "work"])
def test_an_erased_sentence_stays_out_of_a_copy(home, memory, write, name, content, scope):
    memory.add(write("todo.md", f"- [ ] {SECRET}"))
    memory.forget("chunk_1")
    with Memory(home, scope=scope) as other:
        assert other.add(write(name, content)).left_out == 1
    assert memory.search("biopsy").hits == [] and memory.search("milk").hits


@pytest.mark.parametrize(
    "copy",
    [
        f"Begin forwarded message:\n\n> {SECRET}.",
        "> Subject: Results from the clinic\n>\n> Hi,\n> Ask the clinic about\n> the biopsy result.",
        "Ask the clinic about\n\nthe biopsy result.",
        "Ask the clinic <https://example.org/a> about the biopsy result.",
        f'Ana wrote: "{SECRET}."',
    ],
)
def test_an_erased_mail_stays_out_of_its_forward(memory, write, copy):
    memory.add(write("a.eml", bytes(mail("1", f"{SECRET}.", subject="Results from the clinic"))))
    memory.forget("chunk_1")
    forward = mail("2", f"See below.\n\n{copy}", day=5, subject="Fwd: Results from the clinic")
    memory.add(write("b.eml", bytes(forward)))
    assert memory.search("clinic").hits == [] and memory.search("below").hits


def test_an_erased_heading_leaves_the_sections_under_it(memory, write):
    memory.add(write("a.md", "# Notes\n\nHello.\n\n## The biopsy\n\nOn Friday.\n\n### Getting there\n\nBy bus."))
    memory.forget("chunk_2")
    assert b"biopsy" not in pages(memory) and memory.search("bus").hits[0].heading == "Getting there"


def test_one_erased_whatsapp_message_stays_out_of_another_scope_and_zone(home, memory, write):
    memory.add(write("WhatsApp Chat with Ana.txt", whatsapp("Ana", 0)))
    memory.forget("chunk_3")
    with Memory(home, scope="work") as work:
        assert work.add(write("WhatsApp Chat with Mum.txt", whatsapp("Mum", 5.75))).added == 4


def test_a_line_that_other_text_has_too_is_not_cut_from_that(memory, write):
    days = "# Monday\n\nTook the tablets as usual.\nSaw Priya.\n\n# Tuesday\n\nTook the tablets as usual.\n"
    memory.add(write("diary.md", days))
    memory.forget("chunk_1")
    memory.add(write("diary.md", days + "Went swimming."))
    assert "Tuesday\n\nTook the tablets as usual.\nWent swimming." in texts(memory) and not memory.search("Priya").hits


def whatsapp(name, hours, messages=CHAT):
    start = datetime(2026, 1, 20, 22) + timedelta(hours=hours)
    return "".join(
        f"{start + timedelta(minutes=7 * at):%d/%m/%Y, %H:%M} - {(name, 'Me')[at % 2]}: {text}\n"
        for at, text in enumerate(messages)
    )


@pytest.mark.parametrize(("name", "hours"), [("Ana Costa", 0), ("Ana", 5.5), ("Ana Costa", -8)])
@pytest.mark.parametrize("erased", [[], [3], [2, 3], [1, 2, 3, 4, 5]])
def test_a_whatsapp_chat_is_known_under_another_name_and_zone(memory, write, name, hours, erased):
    memory.add(write("WhatsApp Chat with Ana.txt", whatsapp("Ana", 0)))
    if erased:
        memory.forget(*(f"chunk_{number}" for number in erased))
    memory.add(write(f"later/WhatsApp Chat with {name}.txt", whatsapp(name, hours, [*CHAT, "Will do."])))
    left = [text for number, text in enumerate([*CHAT, "Will do."], 1) if number not in erased]
    assert texts(memory) == sorted(left)
    shown = memory.show(memory.search("will do").hits[0].id, neighbours=9)
    assert len(shown.before + shown.after) == len(left) - 1


def test_a_whatsapp_message_that_lost_a_sentence_is_not_doubled(memory, write):
    chat = [*CHAT, "Will do. Priya is ill."]
    memory.add(write("WhatsApp Chat with Ana.txt", whatsapp("Ana", 0, chat)))
    memory.forget(matching="Priya", app="WhatsApp")
    assert memory.add(write("WhatsApp Chat with Mum.txt", whatsapp("Mum", 2, chat))).added == 0


@pytest.mark.parametrize("how", [{"matching": "biopsy"}, {"app": "ChatGPT"}])
def test_a_conversations_title_does_not_come_back_with_its_next_turn(memory, write, sql, how):
    def export(*said):
        turns = [
            {"id": text, "author": {"role": "user"}, "content": {"parts": [text]}, "create_time": 1e9} for text in said
        ]
        mapping = {turn["id"]: {"message": turn} for turn in turns}
        return write("conversations.json", json.dumps([{"id": "c", "title": "Biopsy result", "mapping": mapping}]))

    memory.add(export("What does it mean?"))
    memory.forget(**how)
    memory.add(export("What does it mean?", "Thanks."))
    assert texts(memory) == ["Thanks."] and b"biopsy" not in sql().serialize("main").lower()


def test_an_earlier_export_brings_back_neither_the_sentence_nor_a_second_copy_of_the_rest(memory):
    memory.add({"text": f"Buy milk. {SECRET}.", "time": "2026-01-05"})
    memory.export(before := io.StringIO())
    memory.forget(matching="biopsy", since="2026-01-01")
    assert memory.add(map(json.loads, before.getvalue().splitlines())).added == 0 and texts(memory) == ["Buy milk."]


def test_forget_syncs_first_and_other_devices_keep_the_rest_and_the_block(tmp_path, write):
    with device(tmp_path / "a") as one, device(tmp_path / "b") as other:
        for memory in (one, other):
            memory.sync(tmp_path / "remote", PASSPHRASE)
        other.add(write("a.md", f"Buy milk. {SECRET}."))
        other.sync()
        other.add({"text": "Unsent. The biopsy is on Friday."})
        other.remember("The biopsy is booked.", subject="health")
        assert one.forget(matching="biopsy").counts["chunks"] == 1
        settle(other, one)
        other.add(write("b.md", "Buy tea. The biopsy was clear."))
        other.remember("Biopsy paid for.", subject="bills")
        settle(one, other)
        assert texts(one) == ["Biopsy paid for.", "Buy milk.", "Buy tea.", "Unsent."]
        assert_agree(one, other)


def test_a_deleted_file_that_was_quoted_is_only_behind_its_citation(home, memory, write):
    note = write("door.txt", "The door code is 1111.")
    memory.watch(write("other.txt", "Bins go out on Friday.").parent)
    [cited] = memory.ask("what is the door code?").sources
    with Memory(home, assistant="coder") as assistant:
        assert assistant.search("door code").hits
        note.unlink()
        memory.check_watches()
        assert assistant.search("door code").hits == memory.search("door code").hits == []
        with pytest.raises(StilltrueError, match="no chunk"):
            assistant.show(cited.id)
    assert "1111" in memory.show(cited.id).text and memory.doctor().checks[0].ok


def test_a_restore_keeps_the_erasures_of_the_memory_that_it_replaces(home, memory, write, tmp_path, model_folder):
    memory.add([write("a.md", f"Buy milk. {SECRET}."), {"text": "Gone by id."}])
    memory.remember("I live in Leeds and my landlord is Priya.")
    memory.ask("Who is my landlord?")
    memory.backup(tmp_path / "backup", PASSPHRASE)
    memory.forget(matching="biopsy"), memory.forget("chunk_2"), memory.forget(matching="Priya")
    memory.close()
    notes = Memory.restore(tmp_path / "backup", PASSPHRASE, home, replace=True).notes
    assert "erased again: 3 passages, 1 fact, 1 statement, 1 chat message." in " ".join(notes)
    with Memory(home) as restored:
        assert texts(restored) == ["Buy milk.", "I live in Leeds."] and restored.facts()[0].value == "Leeds"
        assert not any(word in pages(restored) for word in (b"biopsy", b"priya", b"gone by"))
        assert restored.add({"text": "The biopsy is booked."}).left_out == 1


@pytest.mark.parametrize(("name", "hours"), [("Ana Costa", 0), ("Ana", 5.5), ("Ana Costa", -8)])
@pytest.mark.parametrize("first", [0, 1])
def test_a_whatsapp_chat_that_two_devices_import_in_other_zones_is_one(tmp_path, write, name, hours, first):
    with device(tmp_path / "laptop") as laptop, device(tmp_path / "desktop") as desktop:
        laptop.add(write("WhatsApp Chat with Ana.txt", whatsapp("Ana", 0)), embed=False)
        later = write(f"later/WhatsApp Chat with {name}.txt", whatsapp(name, hours, [*CHAT, "Will do."]))
        desktop.add(later, embed=False)
        desktop.add(write("WhatsApp Chat with Rui.txt", whatsapp("Rui", 1, ["Hello", "OK", "No", "Why"])), embed=False)
        for one in (laptop, desktop)[:: 1 - 2 * first]:
            one.sync(tmp_path / "remote", PASSPHRASE)
        settle(laptop, desktop)
        assert texts(laptop) == texts(desktop) == sorted([*CHAT, "Will do.", "Hello", "OK", "No", "Why"])
        assert desktop.add(later, embed=False).added == 0


def test_an_erased_row_stays_out_when_a_cell_changes_and_like_rows_come_in(memory, write):
    rows = ["Date,Payee,Sum,Status", "2026-03-01,Harbour Clinic,80.00,pending", "2026-03-01,Bakery,3.50,posted"]
    rows += ["2026-03-01,Bakery,4.50,posted"]
    memory.add(write("bank.csv", "\n".join(rows)))
    memory.forget("chunk_1", "chunk_2")
    rows[1] = rows[1].replace("pending", "posted")
    rows += ["2026-03-01,Bakery,5.50,posted", "2026-04-01,Harbour Clinic,80.00,pending"]
    memory.add(write("bank.csv", "\n".join(rows)))
    assert [text.split("\n")[:3:2] for text in texts(memory)] == [
        ["Date: 2026-03-01", "Sum: 4.50"],
        ["Date: 2026-03-01", "Sum: 5.50"],
        ["Date: 2026-04-01", "Sum: 80.00"],
    ]


def test_an_unticked_sentence_may_be_edited_but_a_new_one_stays_out(memory, write):
    memory.add([write("a.md", "Tom owes me money."), write("b.md", "The Tom Jones concert is on Friday.")])
    memory.forget(matching="Tom", keep="chunk_2")
    memory.add(write("b.md", "The Tom Jones concert is on Saturday. The Tom I know is ill."))
    assert texts(memory) == ["The Tom Jones concert is on Saturday."]
