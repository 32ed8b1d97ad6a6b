"""Several homes that sync, a carrier such as Dropbox between their folders, and what each of them holds."""

import json
import re
from collections import Counter
from datetime import datetime
from pathlib import Path

from stilltrue import Memory
from stilltrue.store.database_file import keys
from stilltrue.store.sync import serialize
from stilltrue.store.sync.streams import BatchLocation
from stilltrue.sync.batches import SyncKey, pack

PASSPHRASE = "a made-up passphrase"
NOW = datetime(2026, 3, 9, 12)
# The cost is in each key file, so the code that reads one is the same.
CHEAP = {"iterations": 1, "lanes": 1, "memory_cost": 8}


def device(home, *, embeds=False, now=NOW):
    memory = Memory(home, now=now)
    memory.config.set("sync.name", Path(home).name)
    if not embeds:
        memory.config.set("embedder.model", "none")
    return memory


def settle(*memories, between=lambda: None):
    """Sync them all until none has anything to say."""
    for _ in range(10):
        results = []
        for memory in memories:
            between()
            results.append(memory.sync())
        if not any(one.sent or one.received or one.rewritten or one.faults for one in results):
            return
    raise AssertionError(f"They never fall silent: {results}")


def rows(memory, query, *values):
    with memory._database.read() as tx:
        return tx.rows(query, *values)


def texts(memory):
    return sorted(text for (text,) in rows(memory, "SELECT text FROM chunks WHERE NOT outdated"))


def held(memory):
    return sorted((fact.text, fact.status) for fact in memory.facts())


def state(memory):
    """All that should be the same on every device, by global ids."""
    found = {}
    with memory._database.read() as tx:
        for kind in serialize.SYNCED_KINDS:
            numbers = [number for (number,) in tx.rows(f"SELECT id FROM {kind}")]
            for body in serialize.read_rows(tx, kind, numbers).values():
                if kind == "documents":  # This one says only whether a file is to be read afresh.
                    del body["outdated"]
                if kind == "messages":  # A link to what is no longer here may have been cleared away.
                    body["links"], body["found"] = [link for link in body["links"] if link[1]], None
                found[kind, serialize.payload_gid(body)] = body
        for gid, *fact in tx.rows(
            "SELECT o.gid, f.scope, f.subject, f.attribute, f.value, f.many, f.kind, own, start, end, confirmed, "
            "changed, successor, contested, reason, f.confidence, contradictions, sources, hits, used "
            "FROM facts f JOIN observations o ON o.id = wording"
        ):
            found["fact", gid, fact[7], fact[8]] = fact
        found["retired",] = sorted(tx.rows("SELECT gid FROM retired JOIN chunks ON id = chunk"))
    found["chats",] = Counter(
        tuple(re.sub(r"\[\[\w+\]\]", "[[]]", message.text) for message in memory.messages(chat.id))
        for chat in memory.chats(1000)
    )
    return found


def assert_agree(*memories):
    first, *others = map(state, memories)
    for other in others:
        differing = {
            name: (first.get(name), other.get(name)) for name in first | other if first.get(name) != other.get(name)
        }
        assert not differing
    for memory in memories:
        faults = [check for check in memory.doctor().checks if not check.ok and check.name != "Embedder"]
        assert not faults


def opened(folder, passphrase=PASSPHRASE):
    """All that someone with the passphrase can read in a folder, drafts and second copies included."""
    key = SyncKey(keys.unwrap(json.loads((folder / "stilltrue.key").read_bytes()), passphrase, "it"))
    found = b""
    for path in batch_files(folder):
        place = BatchLocation(bytes.fromhex(path.parent.name), path.name.lstrip(".")[:10])
        found += pack(key.decrypt(place, path.read_bytes()))
    return found


def batch_files(folder):
    return sorted(folder.glob("stilltrue-*/*/*"))


def pages(memory):
    """Every page of its database, decrypted, free ones too."""
    with memory._database.raw_connection() as sql:
        return sql.serialize("main")


class Carrier:
    """Keeps folders alike as Dropbox does: file by file, in any order, and with a second copy where two clash."""

    def __init__(self, random):
        self._random, self._files, self._seen, self._clashes = random, {}, {}, 0

    def carry(self, folder, share=1.0):
        seen = self._seen.setdefault(folder, {})
        here = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        for name in sorted(here.keys() | self._files.keys()):
            own, theirs = here.get(name), self._files.get(name)
            if own == theirs:
                seen[name] = own
            elif self._random.random() > share:
                continue
            elif own is not None and theirs in (None, seen.get(name)):
                self._files[name] = seen[name] = own
            else:
                if own != seen.get(name):
                    self._clashes += 1
                    self._files[f"{name[: name.rfind('/') + 11]} (conflicted copy {self._clashes})"] = own
                is_partial = share < 1 and "/" in name and self._random.random() < 0.1
                seen[name] = theirs[: len(theirs) // 2] if is_partial else theirs
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(seen[name])
