import io
import json
import random
import re
import subprocess
import sys

import pytest

from stilltrue import Memory, StilltrueError
from stilltrue.store import vacuum

SECRET = "zq7xkvw93"


@pytest.fixture
def pages(home, sql):
    """Every page of the file, decrypted, free ones too. The log must hold no page from before the erasure."""

    def pages():
        connection = sql()
        data = connection.serialize("main")
        assert (home / "memory.db").stat().st_size == len(data)
        log = home / "memory.db-wal"
        # All that follows the scrub is the note that it is done: one page of the table of settings.
        assert not log.exists() or log.stat().st_size < 2 * connection.pragma("page_size")
        return data.lower()

    return pages


def test_no_trace_is_left_in_any_page(memory, write, site, pages, sql):
    site.pages[f"/{SECRET}"] = (200, {"Content-Type": "text/plain"}, b"A page about gardens.")
    memory.add(
        [
            write(f"{SECRET}.md", "A plan."),
            write("a.md", f"# Door\n\nThe door code is {SECRET}."),
            f"{site.url}/{SECRET}",
        ]
    )
    memory.add([{"text": "Hello.", name: SECRET} for name in ("author", "app", "title", "url", "thread", "ref")])
    memory.add({"text": "The boiler was serviced."})
    memory.remember("A rule.", subject="x", attribute="y", value=SECRET.upper())
    memory.remember("Another rule.", value="z", replaces="fact_1")
    memory.alias(SECRET, "code")
    memory.ask(f"My locker code is {SECRET}.")
    for question in ("What is the door code?", "What is my locker code?", f"Who knows {SECRET}?"):
        assert SECRET in memory.ask(question).text
    assert SECRET.encode() in sql().serialize("main")
    memory.forget(matching=SECRET)
    assert SECRET.encode() not in pages()
    assert b"boiler" in pages()
    assert memory.doctor().ok


def test_no_trace_is_left_where_rows_have_moved_between_pages(keyword_memory, pages):
    chance = random.Random(1)
    words = [f"zq{number:06}" for number in chance.sample(range(10**6), 6000)]
    records = [{"text": f"{word} {'y ' * chance.randrange(150)}", "app": chance.choice("aab")} for word in words]
    keyword_memory.add(records)
    keyword_memory.forget(app="A")
    kept = {record["text"][:8] for record in records if record["app"] == "b"}
    assert {word.decode() for word in re.findall(rb"zq\d{6}", pages())}.intersection(words) == kept


def test_another_running_process_stops_returning_it(memory, home):
    memory.remember(f"My locker code is {SECRET}.")
    script = (
        "import sys; from stilltrue import Memory\n"
        "with Memory(sys.argv[1]) as m:\n"
        "  for _ in sys.stdin:\n"
        "    print([m.search('locker code'), m.facts(), m.brief(), m.ask('my locker code?')], flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", script, home], **pipes) as other:
        other.stdin.write("\n")
        assert other.stdout.readline().count(SECRET) >= 4
        assert memory.forget("fact_1").counts["messages"] == 1
        other.stdin.write("\n")
        seen = other.stdout.readline()
    assert "found nothing" in seen
    assert SECRET not in seen


def test_a_preview_changes_nothing_and_tells_what_would_hold_again(keyword_memory):
    keyword_memory.remember("I live in Berlin."), keyword_memory.remember("I moved to Lisbon.")
    before = keyword_memory.facts(retired=True)
    preview = keyword_memory.forget("fact_2", dry_run=True)
    assert (preview.erased, preview.chunks[0].text, preview.revived[0].value) == (False, "I moved to Lisbon.", "Berlin")
    assert keyword_memory.facts(retired=True) == before
    assert keyword_memory.forget("fact_2").counts == preview.counts
    assert [fact.value for fact in keyword_memory.facts()] == ["Berlin"]
    assert not keyword_memory.search("Berlin").hits[0].outdated


def test_what_would_hold_again_can_be_retracted_at_once(keyword_memory):
    keyword_memory.remember("I live in Berlin."), keyword_memory.remember("I moved to Lisbon.")
    keyword_memory.forget("fact_2", retract=True)
    assert [(fact.value, fact.status) for fact in keyword_memory.facts(retired=True)] == [("Berlin", "retracted")]


def test_forgetting_a_fact_erases_its_statements_and_keeps_the_other_facts_in_them(memory, pages):
    memory.ask("I'm allergic to peanuts and shellfish.")
    memory.remember("I have a peanut allergy."), memory.ask("What should I cook?")
    memory.remember("I'm no longer allergic to peanuts.")
    memory.forget("fact_1")
    assert b"peanut" not in pages()
    assert [(fact.text, fact.hits) for fact in memory.facts()] == [("I'm allergic to shellfish.", 1)]
    assert memory.doctor().ok


@pytest.mark.parametrize("name", ["fact_1", "chunk_1"])
def test_a_replaced_note_leaves_nothing_in_what_replaced_it(keyword_memory, pages, name):
    keyword_memory.remember(f"Behind the shed: {SECRET}.")
    keyword_memory.remember("It went to a neighbour.", replaces="fact_1")
    keyword_memory.forget(name)
    assert SECRET.encode() not in pages()
    assert [fact.text for fact in keyword_memory.facts()] == ["It went to a neighbour."]


RECORDS = [
    {"text": "Tea on Monday.", "time": "2026-03-02T10:00", "app": "Signal"},
    {"text": "Cake on Tuesday.", "time": "2026-03-03T10:00", "app": "Signal"},
    {"text": "Tea  at the CAFÉ.", "time": "2026-03-03T11:00", "app": "Mail"},
]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({"matching": "tea at the cafe"}, [3]),
        ({"since": "2026-03-03"}, [2, 3]),
        ({"until": "2026-03-02"}, [1]),
        ({"app": "signal"}, [1, 2]),
        ({"app": "signal", "matching": "tea"}, [1]),
        ({"app": "Sig"}, []),
        ({"matching": "%"}, []),
    ],
)
def test_all_the_conditions_must_hold(keyword_memory, given, wanted):
    keyword_memory.add(RECORDS)
    assert [chunk.id for chunk in keyword_memory.forget(**given).chunks] == [f"chunk_{number}" for number in wanted]
    assert keyword_memory.status().chunks == 3 - len(wanted)


def test_a_source_goes_with_its_earlier_versions_and_its_name(keyword_memory, write, pages):
    path = write(f"{SECRET}/a.txt", "The gate opens with a whistle.")
    keyword_memory.add([path, write("b.txt", "The boiler was serviced.")])
    assert keyword_memory.ask("How does the gate open?").found
    keyword_memory.add(write(f"{SECRET}/a.txt", "The gate has gone."))
    keyword_memory.forget(source=path.parent)
    assert not re.search(rb"whistle|" + SECRET.encode(), pages())
    assert keyword_memory.status().chunks == 1


def test_a_source_can_be_a_name(keyword_memory):
    keyword_memory.remember("Entry is €5.", subject="museum", attribute="price", value="€5", source="Gazette")
    assert keyword_memory.forget(source="gazette").counts["facts"] == 1


def test_an_edited_file_does_not_bring_it_back_unless_asked(keyword_memory, write):
    text = f"The door code is {SECRET}"
    keyword_memory.add(write("a.md", text))
    keyword_memory.forget("chunk_1")
    assert "--again" in keyword_memory.add([write("a.md", text), write("copy.md", text)]).notes[0]
    path = write("a.md", f"Bins go out on Friday.\n{text}\nThe boiler was serviced.")
    keyword_memory.add(path)
    assert keyword_memory.search(SECRET).hits == []
    assert keyword_memory.search("boiler").hits[0].text == "Bins go out on Friday.\nThe boiler was serviced."
    keyword_memory.add(path, again=True)
    keyword_memory.add(write("a.md", text + "\nMore."))
    assert len(keyword_memory.search(SECRET).hits) == 1


def test_an_erased_message_stays_out_but_the_same_words_at_another_time_do_not(keyword_memory):
    keyword_memory.add(RECORDS)
    keyword_memory.forget("chunk_1")
    assert keyword_memory.add(RECORDS).added == 0
    assert keyword_memory.add({**RECORDS[0], "time": "2026-03-09T10:00"}).added == 1


def test_an_export_does_not_bring_it_back_but_saying_it_again_does(keyword_memory):
    keyword_memory.remember(f"My locker code is {SECRET}.", time="2026-01-01")
    keyword_memory.ask("What is my locker code?")
    keyword_memory.export(before := io.StringIO())
    keyword_memory.forget("fact_1")
    keyword_memory.add(map(json.loads, before.getvalue().splitlines()))
    keyword_memory.export(after := io.StringIO())
    assert SECRET not in after.getvalue()
    assert keyword_memory.remember(f"My locker code is {SECRET}.", time="2026-01-01")[0].action == "add"


def test_a_confined_caller_erases_only_its_own_and_the_owners_quotations_of_it(keyword_memory, home):
    keyword_memory.add({"text": "The code of the safe is 11."})
    with Memory(home, scope="shop") as shop:
        shop.add({"text": "The code of the till is 22."})
        keyword_memory.ask("What is the till's code?")
        assert shop.forget(matching="code").counts["messages"] == 1
    assert [hit.scope for hit in keyword_memory.search("code").hits] == ["personal"]


def test_an_erasure_that_was_cut_short_is_told_of_and_finished(keyword_memory, monkeypatch, pages):
    keyword_memory.add({"text": SECRET})
    with monkeypatch.context() as patched:
        patched.setattr(vacuum, "run_if_due", lambda _: None)
        keyword_memory.forget("chunk_1")
    assert "cut short" in keyword_memory.status().notes[0]
    keyword_memory.reindex()
    assert keyword_memory.status().notes == []


@pytest.mark.parametrize(
    ("ids", "given", "fix"),
    [
        ((), {}, "Say what"),
        ((), {"matching": " "}, "everything"),
        ((), {"matching": "\u0301"}, "everything"),
        ((), {"app": ""}, "everything"),
        (("chunk_1", "chunk_9"), {}, "nothing was erased"),
        (("1",), {}, "no id such as"),
        ((), {"since": "2026-03-05", "until": "2026-03-01"}, "Swap"),
    ],
)
def test_a_mistake_erases_nothing(keyword_memory, ids, given, fix):
    keyword_memory.add(RECORDS)
    with pytest.raises(StilltrueError, match=fix):
        keyword_memory.forget(*ids, **given)
    assert keyword_memory.status().chunks == 3


def test_a_value_inside_another_does_not_take_it_along(keyword_memory):
    keyword_memory.remember("I am allergic to nuts, tree nuts and peanuts.")
    keyword_memory.ask("Are nuts safe?")
    assert "1 chat message" in keyword_memory.forget("fact_1").notes[0]
    assert {fact.value for fact in keyword_memory.facts()} == {"tree nuts", "peanuts"}
