"""A secret comes in by every way, is used in every way, and after one `forget` is nowhere."""

import logging
from datetime import UTC, datetime

from cities import CENTRE, village
from devices import PASSPHRASE, device, opened, pages, settle
from drawn import RecorderHarness
from servers.cast import data_of, ids_in
from servers.scripted import Say
from servers.travel import Travel, town

SECRET = "marmalade"
# A model's own words for it, which no matching of text would find.
PARAPHRASE = "preserve of oranges"


def paraphrase(asked):
    [cited, *_] = [name for block in data_of(asked).split("\n[[") if "shed" in block for name in ids_in(f"[[{block}")]
    return f"The shed's password is a {PARAPHRASE} [[{cited}]]."


def test_a_secret_that_came_by_every_way_is_found_nowhere(
    memory, home, tmp_path, write, site, cast, connect, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    (scratch := tmp_path / "scratch").mkdir()
    (workspace := tmp_path / "workspace").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("SQLITE_TMPDIR", str(scratch))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    remote = tmp_path / "remote"
    memory.config.set("sync.screen", "on")
    memory.config.set("secrets.assistants", "coder")
    memory.config.set("secrets.providers", "openai-compatible")
    memory.sync(remote, PASSPHRASE)
    with device(tmp_path / "second") as second, Travel() as services:
        second.add({"text": f"The cellar's password is {SECRET}."})
        second.sync(remote, PASSPHRASE)
        memory.sync()

        site.pages[f"/{SECRET}"] = 200, {"Content-Type": "text/plain"}, f"The gate's password is {SECRET}.".encode()
        memory.add([write(f"{SECRET}.md", f"# {SECRET}\n\nThe shed's password is {SECRET}."), {"text": "It stays."}])
        memory.watch(f"{site.url}/{SECRET}")
        memory.ask(f"I am allergic to {SECRET}.")

        sitting = RecorderHarness(memory, datetime(2026, 3, 9, 9, tzinfo=UTC))
        sitting.desktop.show(1, "kate", "Minutes", f"The vault opens with {SECRET} and nothing else")
        sitting.wait()

        assistant = connect(workspace, "--scope", "all")
        assistant.decide(SECRET, "code name")
        assert SECRET in assistant("search", query=f"{SECRET} password")["all"]

        services.towns["mura"], services.elements = [town("Mura", *CENTRE)], village()
        [castle] = [one for one in services.elements if "Old Castle" in one["tags"].values()]
        castle["tags"] = {key: value.replace("Old", SECRET) for key, value in castle["tags"].items()}
        services.serve(memory)
        memory.trips.add("Mura")
        memory.trips.plan("Mura", "2026-04-14", 2)
        assert SECRET in memory.trips.export()

        with monkeypatch.context() as patch:
            patch.setattr("stilltrue.answer.chat.summary.MAX_HISTORY_TOKENS", 60)
            model, chat = cast(answer=paraphrase, summary=f"They spoke of a {PARAPHRASE}."), None
            for _ in range(5):
                chat = memory.ask("What is the shed's password?", chat).chat
        assert model.of("summary") and PARAPHRASE in memory.messages(chat)[1].text

        calls = [
            ("search", {"query": "shed password"}),
            ("write_file", {"path": "a.txt", "content": f"A {PARAPHRASE}."}),
            ("remember", {"text": f"The shed wants a {PARAPHRASE}."}),
        ]
        cast(act=[*(Say(calls=[call]) for call in calls), f"I wrote of the {PARAPHRASE}."])
        assert memory.do("Write it down.", workspace=workspace, allow=["write_file", "remember"]).status == "done"

        settle(memory, second)
        assert SECRET in second.ask("What opens the vault?").text
        settle(memory, second)

        def readable():
            places = {"here": pages(memory), "there": pages(second), "the remote": opened(remote)}
            folders = home, tmp_path / "second", scratch
            places |= {path: path.read_bytes() for one in folders for path in one.rglob("*") if path.is_file()}
            places["the log"] = caplog.text.encode()
            words = SECRET[:-1].encode(), b"oranges"  # A word is indexed by its stem.
            return {(place, word) for place, data in places.items() for word in words if word in data.lower()}

        caplog.clear()
        assert {place for place, _ in readable()} == {"here", "there", "the remote"} and len(readable()) == 6
        assert memory.forget(matching=SECRET).counts["pictures"] == 1
        settle(memory, second)
        assert readable() == set()
        assert assistant("search", query="password")["hits"] == [] and "Castle" not in second.trips.export()
        assert [hit.text for hit in second.search("stays").hits] == ["It stays."]
        assert memory.doctor().checks[0].ok and second.doctor().checks[0].ok
