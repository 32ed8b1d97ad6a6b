"""Three devices change, erase, sync in part and crash at random. STILLTRUE_SYNC_SEEDS=500 runs it for longer."""

import os
import random
import re
import secrets
import shutil
from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest
from devices import NOW, PASSPHRASE, Carrier, assert_agree, device, opened, pages, settle, texts

from stilltrue import StilltrueError
from stilltrue.store.database import Database
from stilltrue.sync import build_batches
from stilltrue.sync.remotes.folder import FolderRemote

STEPS = 70
CITIES = ["Lisbon", "Porto", "Oslo", "Kyoto"]
FILLER = " and the rest of this made-up paragraph only fills it out" * 9


class Crash(BaseException):
    pass


class World:
    def __init__(self, seed, folder, monkeypatch):
        self.random, self.folder, self.patch = random.Random(seed), folder, monkeypatch
        self.carrier = Carrier(self.random) if seed % 2 else None
        self.devices = [device(folder / f"device{n}") for n in range(3)]
        monkeypatch.setattr(secrets, "token_bytes", random.Random(-seed - 1).randbytes)
        for memory in self.devices:
            with memory._database.write() as tx:
                tx.set_device_id(secrets.token_bytes(8))
        self.joined, self.words, self.notes, self.erased, self.made = set(), 0, set(), set(), 3
        self.files = [{} for _ in self.devices]
        self.sync(0)
        self.copy_between_remotes()

    def remote(self, n):
        return self.folder / (f"carried{n}" if self.carrier else "remote")

    def copy_between_remotes(self):
        for n in [*range(3), *range(3)] if self.carrier else ():
            self.carrier.carry(self.remote(n))

    def word(self):
        self.words += 1
        return f"w{self.words}x"

    def some(self, memory, kind):
        with memory._database.read() as tx:
            table = {"chunk": "chunks", "fact": "facts", "chat": "chats"}[kind]
            numbers = tx.rows(f"SELECT id FROM {table} ORDER BY id")
        return f"{kind}_{self.random.choice(numbers)[0]}" if numbers else f"{kind}_0"

    def step(self):
        acts = {self.note: 3, self.edit: 6, self.copy_file: 2, self.delete_file: 1, self.state: 4, self.correct: 2}
        acts |= {self.ask: 4, self.rename: 1, self.alias: 0.5, self.erase_word: 1.5, self.erase_by_id: 1}
        acts |= {self.sync: 9, self.crash: 3, self.copy_home: 0.4}
        [act] = self.random.choices(list(acts), acts.values())
        n = self.random.randrange(3)
        print(n, act.__name__)
        act(n)

    def note(self, n):
        self.notes.add(word := self.word())
        self.devices[n].add({"text": f"A note on {word}.", "thread": self.random.choice([None, "talk"])})

    def edit(self, n):
        name = self.random.choice("ab")
        parts = list(self.files[n].get(name, ()))
        for _ in range(self.random.randint(1, 2)):
            if len(parts) > 1 and self.random.random() < 0.4:
                del parts[self.random.randrange(len(parts))]
            else:
                parts.insert(self.random.randint(0, len(parts)), self.word())
        self.save(n, name, parts)

    def copy_file(self, n):
        for name, parts in list(self.random.choice(self.files).items())[:1]:
            self.save(n, name, parts, is_read=self.random.random() < 0.7)

    def save(self, n, name, parts, is_read=True):
        self.files[n][name] = parts
        path = self.folder / f"files{n}" / f"{name}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n\n".join(f"This is {word}{FILLER.replace('made-up', word)}." for word in parts))
        os.utime(path, (time := NOW.timestamp() - 1000 + self.words, time))
        if is_read:
            self.devices[n].add(path)

    def delete_file(self, n):
        if len(self.files[n]) == 2:
            memory, folder = self.devices[n], self.folder / f"files{n}"
            memory.watch(folder, embed=False)
            del self.files[n][name := self.random.choice("ab")]
            (folder / f"{name}.txt").unlink()
            memory.check_watches(embed=False)

    def state(self, n):
        city, time = self.random.choice(CITIES), self.random.choice([None, NOW - timedelta(self.random.randrange(3))])
        text = self.random.choice([f"I live in {city}.", f"I live in {city} and I am allergic to {self.word()}."])
        self.devices[n].remember(text, time=time)
        self.devices[n].remember("Its stop.", subject=self.random.choice(["tram", "bus"]), attribute="stop", value=city)

    def correct(self, n):
        memory = self.devices[n]
        with suppress(StilltrueError):
            self.random.choice([memory.confirm, memory.retract, memory.undo])(self.some(memory, "fact"))

    def ask(self, n):
        memory = self.devices[n]
        known = re.findall(r"w\d+x", " ".join(texts(memory)))
        # The question does not repeat the word, so only its links can lead to the answer.
        question = self.random.choice(["Where do I live?", "What fills the paragraph?", "What is a note on?"])
        chats = memory.chats()
        memory.ask(question, self.random.choice(chats).id if chats and known and self.random.random() < 0.7 else None)

    def rename(self, n):
        for chat in self.devices[n].chats()[:1]:
            self.devices[n].rename(chat.id, f"Chat {self.random.randrange(100)}")

    def alias(self, n):
        self.devices[n].alias(*self.random.choices(["tram", "bus"], k=2), subject=True)

    def erase_word(self, n):
        known = sorted(self.notes.intersection(re.findall(r"w\d+x", " ".join(texts(self.devices[n])))))
        if known:
            self.erased.add(word := self.random.choice(known))
            self.devices[n].forget(matching=word)

    def erase_by_id(self, n):
        memory = self.devices[n]
        with suppress(StilltrueError):
            for chunk in memory.forget(self.some(memory, self.random.choice(["chunk", "fact", "chat"]))).chunks:
                self.erased.update(re.findall(r"(?:This is|note on) (w\d+x)", chunk.text))

    def sync(self, n):
        if self.carrier:
            self.carrier.carry(self.remote(n), self.random.choice([1, 1, 0.7]))
        if n in self.joined or n == 0 or (self.remote(n) / "stilltrue.key").exists():
            self.devices[n].sync(self.remote(n), None if n in self.joined else PASSPHRASE)
            self.joined.add(n)
        if self.carrier:
            self.carrier.carry(self.remote(n), self.random.choice([1, 1, 0.7]))

    def crash(self, n):
        """Crash before or after a write to the remote, or during a database write. Nothing is written afterwards."""
        left, put, write = [self.random.randrange(1, 22)], FolderRemote.put, Database.write

        def tick():
            left[0] -= 1
            if left[0] <= 0:
                raise Crash

        def putting(*arguments, **options):
            tick()
            result = put(*arguments, **options)
            tick()
            return result

        @contextmanager
        def writing(database):
            with write(database) as tx:
                yield tx
                tick()

        with self.patch.context() as patch, suppress(Crash):
            patch.setattr(FolderRemote, "put", putting)
            patch.setattr(Database, "write", writing)
            self.sync(n)

    def copy_home(self, n):
        """Replace device n with a copy of another device, once it has sent its changes."""
        source = (n + 1) % 3
        if {n, source} <= self.joined:
            self.copy_between_remotes()
            settle(*(self.devices[one] for one in sorted(self.joined)), between=self.copy_between_remotes)
            self.devices[n].close()
            self.devices[source].close()
            old, self.made = self.devices[source]._database.home, self.made + 1
            self.devices[n] = device(shutil.copytree(old, self.folder / f"device{self.made}"))
            self.devices[source] = device(old)
            self.devices[n].sync(self.remote(n))

    def finish(self):
        self.copy_between_remotes()
        for n in range(3):
            self.devices[n].sync(self.remote(n), PASSPHRASE)
        settle(*self.devices, between=self.copy_between_remotes)


@pytest.mark.parametrize("seed", range(int(os.environ.get("STILLTRUE_SYNC_SEEDS", 10))))
def test_three_devices_always_converge(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(build_batches, "MAX_BATCH_RECORDS", [2000, 7, 3][seed % 3])
    world = World(seed, tmp_path, monkeypatch)
    for _ in range(STEPS):
        world.step()
    world.finish()
    assert_agree(*world.devices)

    for n, memory in enumerate(world.devices):  # A file that was changed behind its back is read again.
        for name in world.files[n]:
            memory.add(tmp_path / f"files{n}" / f"{name}.txt")
    world.finish()
    with device(tmp_path / "newcomer") as newcomer:
        newcomer.sync(world.remote(0), PASSPHRASE)
        assert_agree(*world.devices, newcomer)
        stored = " ".join(texts(newcomer))

    on_disk = {word for files in world.files for parts in files.values() for word in parts}
    assert [word for word in sorted((world.notes | on_disk) - world.erased) if word not in stored] == []
    assert [word for word in world.notes - world.erased if stored.count(f"A note on {word}.") != 1] == []
    everywhere = opened(world.remote(0)) + b"".join(map(pages, world.devices))
    assert [word for word in world.erased & world.notes if word.encode() in everywhere] == []
    for memory in world.devices:
        memory.close()
