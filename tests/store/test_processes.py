import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from stilltrue import Memory
from stilltrue.store.database import truncate_wal

WRITER = """
import sys
from stilltrue import Memory
name, count = sys.argv[1], int(sys.argv[2])
with Memory() as memory:
    for n in range(count):
        memory.add([{"text": f"{name}x{n} part {part}", "thread": "t"} for part in range(5)], embed=False)
        print(f"{name}x{n}", flush=True)
"""


def writer(name, count):
    return subprocess.Popen([sys.executable, "-c", WRITER, name, str(count)], stdout=subprocess.PIPE, text=True)


def assert_intact(home, acknowledged):
    with Memory(home) as memory:
        memory.config.set("embedder.model", "none")
        assert [check for check in memory.doctor().checks if not check.ok and check.name != "disk"] == []
        for name in acknowledged:
            assert len(memory.search(name).hits) == 5, name


def test_four_writers_on_a_new_home_lose_nothing(home):
    writers = [writer(f"w{n}", 25) for n in range(4)]
    acknowledged = [name for process in writers for name in process.communicate()[0].split()]
    assert [process.returncode for process in writers] == [0] * 4 and len(acknowledged) == 100
    assert_intact(home, acknowledged)


def test_a_kill_loses_no_acknowledged_write(home):
    chance, acknowledged = random.Random(1), []
    for turn in range(6):
        process = writer(f"k{turn}", 10**6)
        acknowledged.append(process.stdout.readline().strip())
        time.sleep(chance.uniform(0, 0.15))
        process.kill()
        acknowledged += [line.strip() for line in process.stdout.readlines() if line.endswith("\n")]
        process.communicate()
    assert_intact(home, acknowledged)


def test_two_concurrent_wal_truncations_both_wait_for_a_reader(home, keyword_memory, sql):
    keyword_memory.add({"text": "A note."})
    reader = sql()
    reader.execute("BEGIN; SELECT * FROM chunks").fetchall()
    with ThreadPoolExecutor(2) as pool:
        emptying = [pool.submit(truncate_wal, sql()) for _ in range(2)]
        time.sleep(0.2)
        was_done = [one.done() for one in emptying]
        reader.execute("COMMIT")
    assert was_done == [False, False] and [one.result() for one in emptying] == [None, None]
    assert (home / "memory.db-wal").stat().st_size == 0


def test_a_full_disk_is_explained_and_loses_nothing(home, write):
    acknowledged = writer("before", 3).communicate()[0].split()
    big = write("big.jsonl", [{"text": os.urandom(200).hex()} for _ in range(3000)])
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20));"
    command = [sys.executable, "-c", limited + "from stilltrue.cli import main; main()", "add", "--no-embed", big]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "Free some space" in done.stderr and "Traceback" not in done.stderr
    assert_intact(home, acknowledged)


def test_an_open_memory_sees_what_another_process_adds_and_removes(memory, cli, write):
    memory.add({"text": "Rent is due on the first."})
    assert memory.search("dog").hits == []
    note = write("a.txt", "Our beagle turned nine.")
    cli("add", note)
    assert [hit.text for hit in memory.search("dog").hits] == ["Our beagle turned nine."]
    note.write_text("The tax return was sent.")
    cli("add", note)
    assert memory.search("dog").hits == [] and memory.search("beagle").hits == []


def test_a_search_does_not_wait_for_a_writer(keyword_memory, sql, home):
    keyword_memory.add({"text": "visible meanwhile"})
    other = sql()
    other.execute("BEGIN IMMEDIATE; DELETE FROM keywords")
    with Memory(home) as reader:
        assert len(reader.search("visible").hits) == 1
    other.close()


def test_threads_share_one_memory(keyword_memory):
    def work(n):
        keyword_memory.add([{"text": f"item{n} line {k}", "thread": "t"} for k in range(40)])
        return len(keyword_memory.search(f"item{n}", limit=100).hits), keyword_memory.ask(f"what is item{n}?").found

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(40))) == [(40, True)] * 40
