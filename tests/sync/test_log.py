"""What the remote holds, and what becomes of batches that were altered, lost or late."""

import json
import shutil

import pytest
from devices import PASSPHRASE, assert_agree, batch_files, opened, rows, settle, texts
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import Memory, StilltrueError
from stilltrue.store.sync.row_versions import RowVersion
from stilltrue.store.sync.serialize import FIELDS_BY_KIND
from stilltrue.store.sync.streams import BatchLocation
from stilltrue.sync import batches
from stilltrue.sync.batches import BadBatchError, BatchEntry, SyncBatch, SyncKey


def stream_of(memory, remote):
    return sorted(remote.glob(f"*/{memory.syncing.status().devices[0].id}/*"))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def three_batches(pair, remote):
    """The laptop's batches 2, 3 and 4, of one note each."""
    for word in ("first", "second", "third"):
        pair[0].add({"text": f"The {word} note."})
        pair[0].sync()
    return stream_of(pair[0], remote)[1:]


def test_the_remote_shows_no_text_and_no_name(joined, remote, write):
    laptop = joined("laptop")
    laptop.add(write("harbour.md", "Meet at the harbour."))
    laptop.sync()
    everything = b"".join(str(path.relative_to(remote)).encode() + data for path, data in snapshot(remote).items())
    assert not any(word in everything for word in (b"harbour", b"laptop", b"personal", PASSPHRASE.encode()))
    assert len({path.stat().st_size for path in batch_files(remote)}) == 1
    assert b"Meet at the harbour." in opened(remote)
    assert [(line.purpose, line.url, line.count) for line in laptop.outbound()] == [("sync", str(remote), 3)]


def test_a_wrong_passphrase_is_reported_and_changes_nothing(pair, new, remote):
    phone, before = new("phone"), snapshot(remote)
    phone.add({"text": "Mine."})
    for memory, given_remote in ((phone, remote), (pair[0], remote), (pair[0], None)):
        with pytest.raises(StilltrueError, match=r"not the passphrase.*Nothing was changed"):
            memory.sync(given_remote, "another passphrase")
    with pytest.raises(StilltrueError, match="STILLTRUE_SYNC_PASSPHRASE"):
        phone.sync(remote)
    assert snapshot(remote) == before and phone.status().sync is None and texts(phone) == ["Mine."]
    assert pair[0].status().sync.faults == []


def test_the_passphrase_changes_and_the_batches_do_not(pair, three_batches, new, remote):
    before = [path.read_bytes() for path in three_batches]
    pair[0].syncing.change_passphrase("a new passphrase")
    with pytest.raises(StilltrueError, match="not the passphrase"):
        new("phone").sync(remote, PASSPHRASE)
    assert new("tablet").sync(remote, "a new passphrase").received == pair[1].sync().received == 6
    assert [path.read_bytes() for path in three_batches] == before


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 2
    path.write_bytes(data)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda batch, _: flip(batch, 100),
        lambda batch, _: flip(batch, 3),
        lambda batch, _: batch.write_bytes(batch.read_bytes()[:500]),
        lambda batch, _: batch.write_bytes(b""),
        lambda batch, _: batch.unlink(),
        lambda batch, _: shutil.copy(batch.with_name("0000000004"), batch),
        lambda batch, others: shutil.copy(others, batch),
    ],
    ids=["altered", "other format", "partial", "empty", "skipped", "swapped", "another device's"],
)
def test_a_damaged_batch_is_detected_and_nothing_of_it_or_after_it_is_applied(pair, three_batches, remote, spoil):
    laptop, desktop = pair
    kept = three_batches[1].read_bytes()
    with Memory(remote.with_name("third")) as third:
        for n in range(3):
            third.add({"text": f"Elsewhere {n}."}, embed=False)
            third.sync(remote, PASSPHRASE, embed=False)
        spoil(three_batches[1], stream_of(third, remote)[2])
    desktop.add({"text": "Held back."})
    result = desktop.sync()
    [fault] = result.faults
    assert "Batch 3 from laptop" in fault and result.sent == 0
    assert [text for text in texts(desktop) if "note" in text] == ["The first note."] and "Elsewhere 2." in texts(
        desktop
    )
    assert desktop.status().sync.faults == [fault] and f"Sync: {fault}" in desktop.status().notes

    three_batches[1].write_bytes(kept)
    settle(desktop, laptop)
    assert len(texts(laptop)) == 7 and desktop.status().sync.faults == []


def test_an_erasure_is_sent_even_while_a_stream_is_damaged(pair, three_batches, remote):
    desktop = pair[1]
    three_batches[1].unlink()
    desktop.sync()
    desktop.forget(matching="first note")
    assert desktop.sync().faults and b"first note" not in opened(remote)


def test_any_device_that_has_read_a_batch_can_put_it_back(pair, three_batches, joined):
    desktop = pair[1]
    desktop.sync()
    three_batches[0].unlink()
    flip(three_batches[1], 100)
    phone = joined("phone")
    assert "--repair" in phone.sync(repair=True).faults[0]
    assert desktop.sync(repair=True).rewritten == 2
    settle(phone, *pair)
    assert_agree(phone, *pair)


@pytest.mark.parametrize("mender", [0, 1])
def test_a_remote_that_was_rolled_back_is_mended_by_any_device_that_had_read_further(
    pair, three_batches, joined, mender
):
    pair[1].sync()
    for path in three_batches[1:]:
        path.unlink()
    assert pair[mender].sync().rewritten == 2
    assert len(texts(joined("phone"))) == 3


def test_a_disk_that_is_not_plugged_in_is_not_taken_for_a_new_remote(pair, remote):
    remote.rename(remote.with_name("away"))
    for given_remote in (None, remote):
        with pytest.raises(StilltrueError, match="plug that in"):
            pair[0].sync(given_remote, PASSPHRASE)
    assert not remote.exists() and "plug that in" in pair[0].status().sync.faults[0]
    assert pair[0].sync(remote.with_name("away")).faults == []
    pair[1].syncing.stop()
    assert "new remote" in pair[1].sync(remote, PASSPHRASE, create=True).notes[0]


def test_a_lost_key_file_is_waited_for_and_can_be_written_again(pair, new, remote):
    (remote / "stilltrue.key").unlink()
    with pytest.raises(StilltrueError, match="still arriving"):
        new("phone").sync(remote, PASSPHRASE)
    pair[0].syncing.change_passphrase(PASSPHRASE)
    assert pair[1].sync(None, PASSPHRASE).faults == []


def test_a_newer_format_asks_for_an_upgrade_and_is_never_overwritten(pair, remote, new, monkeypatch):
    settle(*pair)
    pair[0].add({"text": "From the future."})
    with monkeypatch.context() as future:
        future.setattr(batches, "FORMAT_VERSION", batches.FORMAT_VERSION + 1)
        pair[0].sync()
    before = snapshot(remote)
    assert "upgrade" in pair[1].sync(repair=True).faults[0] and snapshot(remote) == before
    (remote / "stilltrue.key").write_text(json.dumps({"format": batches.FORMAT_VERSION + 1, "id": "0"}))
    with pytest.raises(StilltrueError, match="Upgrade"):
        new("phone").sync(remote, PASSPHRASE)


@pytest.mark.parametrize("how", ["copied", "restored"])
def test_a_copy_of_a_home_does_not_clash_with_its_original(pair, tmp_path, new, how):
    laptop, desktop = pair
    chat = laptop.ask("Is anything here?").chat
    laptop.sync()
    laptop.add({"text": "Not sent when the copy was made."})
    if how == "copied":
        shutil.copytree(tmp_path / "laptop", tmp_path / "copy")
    else:
        laptop.backup(tmp_path / "backup", PASSPHRASE)
        Memory.restore(tmp_path / "backup", PASSPHRASE, tmp_path / "copy")
    copy = new("copy")
    for n in range(2):
        for name, memory in (("original", laptop), ("copy", copy)):
            memory.add({"text": f"Note {n} of the {name}."})
            memory.rename(chat, f"Named by the {name}")
            assert memory.sync().faults == []
    settle(laptop, copy, desktop)
    assert len(texts(desktop)) == 5 and len(desktop.status().sync.devices) == 3
    assert_agree(laptop, copy, desktop)


def test_moving_to_an_empty_remote_sends_everything_and_brings_nothing_back(pair, three_batches, tmp_path, write):
    laptop, desktop = pair
    laptop.add(write("rent.txt", "It is 900."))
    settle(*pair)
    laptop.add(write("rent.txt", "It is 1200."))
    laptop.forget(matching="second")
    for memory in pair:
        memory.sync(tmp_path / "fresh", "a fresh passphrase", create=True)
    assert b"second" not in opened(tmp_path / "fresh", "a fresh passphrase")
    settle(*pair)
    assert texts(desktop) == ["It is 1200.", "The first note.", "The third note."]
    assert_agree(*pair)


def test_a_device_that_stopped_keeps_no_key_and_goes_on_where_it_was(pair, three_batches, remote):
    laptop, desktop = pair
    key = json.loads(rows(laptop, "SELECT value FROM meta WHERE name = 'sync pairing'")[0][0])["key"]
    laptop.syncing.stop()
    assert key not in str(rows(laptop, "SELECT * FROM meta"))
    with pytest.raises(StilltrueError, match="not set up"):
        laptop.sync()
    laptop.add({"text": "Meanwhile."})
    assert laptop.sync(remote, PASSPHRASE).sent == 2 and desktop.sync().received == 8


def test_the_remote_does_not_grow_with_each_edit(joined, remote, write):
    laptop, sizes = joined("laptop"), []
    for n in range(5):
        laptop.add(write("long.txt", "\n\n".join([f"Edit {n}.", *(f"Part {p}. " + "word " * 120 for p in range(30))])))
        laptop.sync()
        sizes.append(len(opened(remote)))
    assert sizes[-1] < 1.2 * sizes[0]


def test_without_sync_no_change_is_tracked_and_only_the_owner_can_start_sync(keyword_memory, home, remote):
    keyword_memory.remember("I live in Lisbon.")
    keyword_memory.forget("fact_1")
    assert rows(keyword_memory, "SELECT * FROM changed") == rows(keyword_memory, "SELECT * FROM records") == []
    keyword_memory.sync(remote, PASSPHRASE)
    for options in ({"scope": "work"}, {"assistant": "coder"}):
        with Memory(home, **options) as other, pytest.raises(StilltrueError, match="Only the owner"):
            other.sync()
    with Memory(home, scope="work") as confined:
        assert confined.status().sync is None


@pytest.mark.parametrize(
    "address", ["", "ftp://host", "s3://", "https://me:secret@host", "https://host?token=1", "http://host:99999", 5]
)
def test_an_invalid_remote_address_is_refused(new, address):
    with pytest.raises(StilltrueError, match="A remote is a folder"):
        new("laptop").sync(address, PASSPHRASE)


KEY, PLACE = SyncKey("00" * 64), BatchLocation.from_number(bytes(8), 1)
values = st.none() | st.integers(-(2**63), 2**63 - 1) | st.text() | st.binary()
entries = st.sampled_from(list(FIELDS_BY_KIND)).flatmap(
    lambda kind: st.builds(
        lambda seq, given: BatchEntry(
            kind, bytes(RowVersion(0, seq, bytes(8), bytes(4))), dict(zip(FIELDS_BY_KIND[kind], given, strict=True))
        ),
        st.integers(0, 2**62),
        st.tuples(*[values] * len(FIELDS_BY_KIND[kind])),
    )
)


@given(st.lists(entries, max_size=2), st.integers(0), st.integers(1, 255))
def test_a_batch_decrypts_unchanged_and_fails_after_any_change(listed, at, by):
    batch = SyncBatch(b"id", "laptop", 1, 2, None, listed)
    sealed = bytearray(KEY.encrypt(PLACE, batch))
    assert KEY.decrypt(PLACE, bytes(sealed)) == batch
    sealed[at % len(sealed)] ^= by
    with pytest.raises(BadBatchError):
        KEY.decrypt(PLACE, bytes(sealed))


versions = st.builds(
    RowVersion,
    st.integers(0, 3),
    st.integers(0, 2**40),
    *(st.binary(min_size=n, max_size=n) for n in (8, 4)),
    st.just(0),
)


@given(versions, versions)
def test_versions_sort_by_erasure_then_sequence_then_device(one, other):
    assert (bytes(one) < bytes(other)) == (one < other) and RowVersion.from_bytes(bytes(one)) == one
    assert one < one.as_dropped() < one.as_erased() and (
        other.erasure_count > one.erasure_count or other < one.as_erased()
    )
    assert (one.as_dropped() > other) == (one >= other)
