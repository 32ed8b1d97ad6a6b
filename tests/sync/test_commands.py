import json
import random
import subprocess
import sys
import time

from devices import PASSPHRASE, assert_agree, batch_files, opened, settle, texts
from processes import eventually

GIVEN = {"STILLTRUE_SYNC_PASSPHRASE": PASSPHRASE}


def test_two_homes_sync_and_status_reports_it(cli, keyword_memory, joined, remote):
    keyword_memory.remember("I live in Lisbon.")
    assert cli("sync").returncode == 2 and "Off (`stilltrue sync --remote" in cli("status").stdout
    assert "Set STILLTRUE_SYNC_PASSPHRASE" in cli("sync", "--remote", remote).stderr and not remote.exists()
    desktop = joined("desktop")
    wrong = cli("sync", "--remote", remote, "--json", env={"STILLTRUE_SYNC_PASSPHRASE": "not that one"})
    assert wrong.returncode == 1 and "not the passphrase" in json.loads(wrong.stdout)["error"]
    sent = cli("sync", "--remote", remote, env=GIVEN).stdout
    assert sent.split() == f"Sent 3 changes. Synced through {remote} with desktop.".split()
    desktop.add({"text": "A note."})
    desktop.sync()
    batch = max(batch_files(remote), key=lambda path: path.name)
    batch.write_bytes(b"spoilt")
    failed = cli("sync", "--json")
    assert failed.returncode == 1 and json.loads(failed.stdout)["faults"] == [failed.stderr.splitlines()[-1]]
    shown = cli("status")
    table = " ".join(shown.stdout.split())
    assert ", failing" in table and "desktop, last sent" in table and "Batch 2" in shown.stderr
    assert cli("sync", "--new-passphrase", env={"STILLTRUE_NEW_PASSPHRASE": "the next one"}).returncode == 0
    assert desktop.sync(None, "the next one", repair=True).rewritten == 1
    assert json.loads(cli("sync", "--json").stdout)["received"] == 2
    assert cli("sync", "--off", "--repair").returncode == 2
    assert cli("sync", "--off").returncode == 0 and keyword_memory.status().sync is None


SYNCING = """
import sys
from stilltrue import Memory
from stilltrue.sync import build_batches
build_batches.MAX_BATCH_RECORDS = 10
with Memory(sys.argv[1]) as memory:
    memory.sync(progress=lambda _: print(flush=True))
"""


def test_a_kill_at_any_moment_loses_and_duplicates_nothing(pair, remote, tmp_path):
    chance, expected = random.Random(1), []
    for round in range(6):
        memory, name = pair[round % 2], ("laptop", "desktop")[round % 2]
        notes = [f"Note {n} of round {round}." for n in range(150)]
        memory.add([{"text": text} for text in [*notes, f"Secret zq{round}."]])
        memory.forget(matching=f"zq{round - 1}")
        expected += notes
        with subprocess.Popen([sys.executable, "-c", SYNCING, tmp_path / name], stdout=subprocess.PIPE) as process:
            for _ in range(chance.randrange(1, 25)):
                process.stdout.readline()
            time.sleep(chance.random() / 100)
            process.kill()
    settle(*pair)
    pair[0].forget(matching="zq", partial=True)
    settle(*pair)
    assert texts(pair[1]) == sorted(expected) and len(pair[1].status().sync.devices) == 2
    assert_agree(*pair)
    for draft in remote.glob("*/*/.*"):
        raise AssertionError(f"{draft} was left.")
    readable = opened(remote)
    assert readable.count(b" of round ") == len(expected) and b"Secret" not in readable


def test_serve_syncs_in_the_background_and_sends_an_erasure_at_once(pair, remote, tmp_path):
    laptop, desktop = pair
    desktop.add({"text": "The code is zq4471."})
    desktop.sync()
    laptop.config.set("sync.seconds", "9999")
    command = [sys.executable, "-m", "stilltrue", "--home", tmp_path / "laptop", "serve", "--port", "0", "--json"]
    with subprocess.Popen([*command, "--until-input-closes"], stdin=subprocess.PIPE, stdout=subprocess.PIPE):
        assert eventually(lambda: texts(laptop) == ["The code is zq4471."])
        laptop.forget(matching="zq4471")
        assert eventually(lambda: desktop.sync() and texts(desktop) == [])
        desktop.add({"text": "A later note."})
        desktop.sync()
        laptop.config.set("sync.seconds", "1")
        assert eventually(lambda: texts(laptop) == ["A later note."])
