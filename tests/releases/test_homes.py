"""Each archive in `homes/` has what one release stored, all made up: a home, its backup and its remote."""

import json
import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pytest
from cities import CENTRE, village
from devices import NOW, PASSPHRASE, device, rows
from drawn import RecorderHarness
from pydantic_core import to_jsonable_python
from servers.scripted import Say
from servers.travel import Travel, town

from stilltrue import Memory
from stilltrue.store.index import vectors

HOMES = Path(__file__).with_name("homes")
ERASED = "marmalade"


def readings(memory):
    facts = memory.facts(retired=True)
    chunks = [memory.show(f"chunk_{number}", neighbours=0) for (number,) in rows(memory, "SELECT id FROM chunks")]
    found = {
        "chunks": chunks,
        "facts": facts,
        "trails": [memory.why(fact.id).steps for fact in facts if fact.subject == "user"],
        "chats": [[chat, memory.messages(chat.id)] for chat in memory.chats()],
        "trip": memory.trips.show(),
        "task": memory.tasks.show(),
        "frames": [[frame, len(memory.screen.picture(frame.id)) > 0] for frame in memory.screen.frames()],
        "exclusions": memory.screen.status().exclusions,
        "watches": memory.watches(),
        "reads": memory.reads(),
        "outbound": memory.outbound(),
    }
    assert all(found.values())
    return to_jsonable_python(found)


def without_new_fields(new, old):
    """`new`, less the fields that were added after `old` was stored."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: without_new_fields(value, old[name]) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(without_new_fields, new, old))
    return new


def assert_opens_intact(folder):
    stored = json.loads((folder / "readings.json").read_text())
    for step in (step for trail in stored["trails"] for step in trail):
        del step["reason"]  # That sentence is worded when it is read, and is not stored.
    Memory.restore(folder / "backup", PASSPHRASE, folder / "restored")
    for name in ("restored", "home"):
        with Memory(folder / name, now=NOW, passphrase=PASSPHRASE) as memory:
            assert without_new_fields(readings(memory), stored) == stored
            assert memory.doctor().checks[0].ok
            assert "harbour" in memory.search("boats", limit=1).hits[0].text  # By its stored vector alone.
            [verdict] = memory.remember("I moved to Oslo.")
            assert [fact.value for fact in verdict.retired] == ["Lisbon"]
    with Memory(folder / "home", now=NOW, passphrase=PASSPHRASE) as memory:
        assert memory.config.get("user.name") == "Ana"
    with device(folder / "joining") as joining:
        assert joining.sync(folder / "remote", PASSPHRASE).faults == []
        held = sorted([fact.text, fact.status] for fact in joining.facts(retired=True))
        assert held == sorted([fact["text"], fact["status"]] for fact in stored["facts"])
        assert joining.trips.show().name == stored["trip"]["name"] and len(joining.chats()) >= 1
        assert joining.search("harbour").hits and not joining.search(ERASED).hits


@pytest.mark.parametrize("archive", sorted(HOMES.iterdir()), ids=lambda path: path.stem)
def test_a_home_from_each_release_opens_intact(archive, tmp_path, model_folder):
    shutil.unpack_archive(archive, tmp_path)
    assert_opens_intact(tmp_path)


def test_a_home_from_this_version_opens_intact(memory, home, tmp_path, write, site, cast, connect):
    (workspace := tmp_path / "workspace").mkdir()
    (folder := tmp_path / "stored").mkdir()
    memory.config.set("user.name", "Ana")
    memory.config.set("sync.name", "laptop")
    memory.add({"text": "Let's meet at the harbour.", "time": "2026-03-02T09:30", "author": "Ben", "ref": "m-17"})
    memory.add({"text": f"The gate's password is {ERASED}."})
    for day in ("Monday", "Friday"):
        memory.add(write("bins.md", f"# Made-up notes\n\n## Bins\n\nThe bins go out on {day}."))
    site.pages["/hours"] = 200, {"Content-Type": "text/plain"}, b"The library opens at nine."
    memory.watch(f"{site.url}/hours")
    memory.remember("I live in Porto.", time="2025-01-05")
    memory.remember("I moved to Lisbon.")
    memory.alias("db", "database")
    memory.ask("Where do I live?", memory.ask("Where are we meeting?").chat)
    connect(workspace, "--scope", "shop").decide("SQLite")

    memory.screen.exclude("app", "bank")
    sitting = RecorderHarness(memory, datetime(2026, 3, 9, 9, tzinfo=UTC))
    sitting.desktop.show(1, "kate", "Minutes", "The roof is to be mended in spring")
    sitting.wait()
    with Travel() as services:
        services.towns["mura"], services.elements = [town("Mura", *CENTRE)], village()
        services.serve(memory)
        memory.trips.add("Mura")
        memory.trips.plan("Mura", "2026-04-14", 1)
    cast(act=[Say(calls=[("write_file", {"path": "a.txt", "content": "Bins on Friday."})]), "I wrote it down."])
    memory.do("Write it down.", workspace=workspace, allow=["write_file"])
    memory.config.set("model.provider", "none")

    memory.reindex(missing=True)
    memory.sync(folder / "remote", PASSPHRASE)
    memory.forget(matching=ERASED)
    memory.sync()
    with memory._database.write() as tx:  # On another machine the embedder is in another place.
        vectors.set_embedding_space(tx, replace(vectors.get_embedding_space(tx), folder=str(tmp_path / "embedder")))
    memory.backup(folder / "backup", PASSPHRASE)
    memory.lock(PASSPHRASE)
    (folder / "readings.json").write_text(json.dumps(readings(memory), indent=1))
    memory.close()
    shutil.copytree(home, folder / "home")

    archive = Path(shutil.make_archive(tmp_path / version("stilltrue"), "zip", folder))
    assert_opens_intact(folder)
    if os.environ.get("STILLTRUE_RELEASE") and not (HOMES / archive.name).exists():
        shutil.copy(archive, HOMES)
