import io
import struct
from datetime import UTC, datetime

import pytest
from compressed_rtf import compress

from stilltrue.sources.files.zip_packages import OLE_SIGNATURE

END, FREE = 0xFFFFFFFE, 0xFFFFFFFF
SENT = datetime(2024, 3, 4, 9, 30, tzinfo=UTC)
SUBJECT, BODY, HTML, RTF, MESSAGE_ID, SENDER, ADDRESS = 0x37, 0x1000, 0x1013, 0x1009, 0x1035, 0xC1A, 0x5D01


def compound_file(streams):
    """Lay out a small OLE file. Sector 0 is the FAT and sector 1 the mini FAT; the directory and the streams follow."""

    def entry(name, kind, right, child, start, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", name, len(name), kind, 1, FREE, right, child, start, size)

    def padded(data, size):
        return data + bytes(-len(data) % size)

    def chain(start, count):
        return [*range(start + 1, start + count), END]

    def sector(numbers):
        return struct.pack("<128I", *numbers, *[FREE] * (128 - len(numbers)))

    data, mini_fat, entries = b"", [], []

    def add(storage):
        """A dict stands for a storage. Return the number of its first entry."""
        nonlocal data
        start = len(entries)
        entries.extend([b""] * len(storage))
        for index, (name, content) in enumerate(storage.items(), start):
            right = index + 2 if index + 1 < start + len(storage) else FREE
            if isinstance(content, dict):
                entries[index] = entry(name, 1, right, add(content), 0, 0)
                continue
            entries[index] = entry(name, 2, right, FREE, len(mini_fat), len(content))
            mini_fat.extend(chain(len(mini_fat), len(padded(content, 64)) // 64))
            data += padded(content, 64)
        return start + 1

    add(streams)
    first = 2 + len(entries) // 4 + 1
    directory = padded(entry("Root Entry", 5, FREE, 1, first, len(data)) + b"".join(entries), 512)
    fat = [0xFFFFFFFD, END, *chain(2, first - 2), *chain(first, len(padded(data, 512)) // 512)]
    header = struct.pack("<8s16x5H10x9I", OLE_SIGNATURE, 62, 3, 0xFFFE, 9, 6, 1, 2, 0, 4096, 1, 1, END, 0, 0)
    return header.ljust(512, b"\xff") + sector(fat) + sector(mini_fat) + directory + padded(data, 512)


def properties(values, header):
    streams = {}
    listing = bytes(header) + struct.pack("<HHIQ", 0x40, 0x39, 0, (int(SENT.timestamp()) + 11_644_473_600) * 10**7)
    for number, value in values.items():
        kind, data = (0x1F, value.encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
        streams[f"__substg1.0_{number:04X}{kind:04X}"] = data
        listing += struct.pack("<HHIQ", kind, number, 0, len(data))
    return streams | {"__properties_version1.0": listing}


def msg(body, *attachments):
    values = {SUBJECT: "Café rent", SENDER: "Costa, Zoë", ADDRESS: "zoe@example.com", MESSAGE_ID: "<1@example.com>"}
    attached = {f"__attach_version1.0_#{number:08X}": one for number, one in enumerate(attachments)}
    return compound_file(properties(values | body, 32) | attached)


def test_attached_files_and_messages_are_read(stored):
    file = properties({0x3707: "terms.txt", 0x3701: b"Notice is two months."}, 8)
    earlier = properties({SUBJECT: "Keys", BODY: "Two keys were given."}, 24) | {"__attach_version1.0_#00000000": file}
    embedded = properties({}, 8) | {"__substg1.0_3701000D": earlier}
    body, terms = stored(io.BytesIO(msg({BODY: "See below."}, embedded)))
    assert "Subject: Keys\n\nTwo keys were given." in body.text
    assert (terms.title, terms.heading, terms.text) == ("Café rent", "terms.txt", "Notice is two months.")


@pytest.mark.parametrize(
    "body",
    [
        {BODY: "Rent is 875."},
        {BODY: "Rent is 950875.", HTML: b"<p>Rent is <s>950</s>875.</p>"},
        {BODY: "Rent is 950875.", RTF: compress(rb"{\rtf1 Rent is {\strike 950}875.}")},
    ],
)
def test_an_outlook_message_is_read_as_mail(stored, body):
    (chunk,) = stored(io.BytesIO(msg(body)))
    assert (chunk.title, chunk.author, chunk.time) == ("Café rent", "Costa, Zoë <zoe@example.com>", SENT)
    assert chunk.text == "Rent is 875."


def test_a_message_and_its_eml_copy_are_one_mail(stored, write):
    headers = "From: zoe@example.com\nSubject: Café rent\nMessage-ID: <1@example.com>\nDate: 4 Mar 2024 09:30 +0000"
    write("a.eml", f"{headers}\n\nRent is 875.\n")
    assert len(stored(write("a.msg", msg({BODY: "Rent is 875."})).parent)) == 1


def test_an_erased_message_stays_out(keyword_memory, stored, write):
    data = msg({BODY: "The spare key is under the blue pot."})
    assert len(stored(write("a.msg", data))) == 1
    keyword_memory.forget(matching="spare key")
    assert stored(write("b.msg", data)) == []


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.xlsx", compound_file({"EncryptedPackage": b"x"}), "has a password"),
        ("download", compound_file({"EncryptedPackage": b"x"}), "has a password"),
        ("a.doc", compound_file({"WordDocument": b"x"}), "save it as DOCX"),
        ("a.msg", msg({BODY: "x"})[:700], "damaged"),
    ],
    ids=["locked workbook", "locked without extension", "old Word file", "cut short"],
)
def test_other_compound_files_name_their_fix(keyword_memory, write, name, data, reason):
    assert reason in keyword_memory.add(write(name, data)).skipped[0].reason
