"""Each file is made up, and is first stored in the wording of 0.1.0."""

import io
import json
import os
import time
from contextlib import closing
from dataclasses import replace

import docx
import pytest

from stilltrue.documents import Passage
from stilltrue.sources.chats.whatsapp import read_whatsapp
from stilltrue.sources.files.plain_text import read_text
from stilltrue.sources.files.tables import read_table

ID = "0123456789abcdef" * 2
MESSAGE = {"id": 1, "type": "message", "date_unixtime": "1704110400", "from": "Ana", "text": "I owe Quillon money"}
DIARY = "22/03/2024, 09:00 - Walk: met Quillon at the pier.\n\nRain.\n\n23/03/2024, 21:00 - Reading: a novel.\n"
REFUSED = {
    "letter.rtf": "{\\rtf1\\ansi\nI owe {\\b Quillon} money.\\par\n}",
    f"Home {ID}.md": f"# Home\n\nThe boiler is old.\n\n## Debts\n\nI owe [Quillon](Quillon%20{ID}.md) money.\n",
    f"People {ID}.csv": f"Name,Project\nQuillon,Barn (Barn%20{ID}.md)\nAnsel,Shed\n",
    "result.json": json.dumps({"name": "Bo", "type": "personal_chat", "id": 7, "messages": [MESSAGE]}, indent=1),
    "diary.txt": DIARY,
}


def chunks_with(memory, word):
    return [hit for hit in memory.search(word).hits if word in hit.text]


def forget_chunks_with(memory, word):
    [hit] = chunks_with(memory, word)
    memory.forget(hit.id)


@pytest.fixture
def add_as_before(keyword_memory, monkeypatch, sql):
    """Stores a file as 0.1.0 did, or with the given paragraphs, and then marks it as the migration does."""

    def add_as_before(path, *paragraphs):
        def read(source):
            if paragraphs:
                return source.single_document("docx", map(Passage, paragraphs))
            reader = read_table if path.suffix == ".csv" else read_whatsapp if path.stem == "diary" else read_text
            return reader(replace(source, is_verbatim=True))

        with monkeypatch.context() as former:
            former.setattr("stilltrue.ingest.importer.choose_reader", lambda *_, **__: read)
            former.setattr("stilltrue.ingest.importer._READERS_VERSION", 1)
            keyword_memory.add(path)
        with closing(sql()) as connection:
            connection.execute("REPLACE INTO old_wording SELECT id FROM documents")
        return path

    return add_as_before


def quote(*more):
    document, file = docx.Document(), io.BytesIO()
    price = document.add_paragraph("Quillon asks ")
    price.add_run("950").font.strike = True
    price.add_run("875 euros.")
    for text in more:
        document.add_paragraph(text)
    document.save(file)
    return file.getvalue()


def test_a_file_is_read_again_once_and_nothing_is_doubled(keyword_memory, add_as_before, write, kept):
    paths = [
        add_as_before(write("quote.docx", quote()), "Quillon asks 950875 euros."),
        add_as_before(write("diary.txt", DIARY)),
        add_as_before(
            write("people.csv", "Ana Silva,ana@example.org\nBo Chen,bo@example.org\nCy Roy,cy@example.org\n")
        ),
    ]
    keyword_memory.add(paths)
    rows = ["Ana Silva\nana@example.org", "Bo Chen\nbo@example.org", "Cy Roy\ncy@example.org"]
    assert sorted(chunk.text for chunk in kept()) == sorted(["Quillon asks 875 euros.", DIARY.strip(), *rows])
    assert keyword_memory.add(paths).added == 0


def test_a_word_file_with_an_old_erasure_is_read_only_with_again(keyword_memory, add_as_before, write):
    path = add_as_before(write("quote.docx", quote("Two days.")), "Quillon asks 950875 euros.", "Two days.")
    forget_chunks_with(keyword_memory, "Quillon")
    report = keyword_memory.add(path)
    assert (report.added, report.unchanged, report.skipped) == (0, 1, []) and "--again" in report.notes[0]
    write("quote.docx", quote("Three days."))
    assert "--again" in keyword_memory.add(path).skipped[0].reason
    assert not chunks_with(keyword_memory, "Quillon")

    keyword_memory.add(path, again=True)
    assert keyword_memory.add(write("quote.docx", quote("Four days."))).skipped == []
    assert len(chunks_with(keyword_memory, "Quillon")) == 1


@pytest.mark.parametrize(
    ("name", "text", "more"),
    [
        (
            "home.md",
            "# Home\n\nIt is old.\n\n## Debts\n\nI owe [[Q Smith|Quillon]] ~~40~~ 50.\n",
            "\n## Medlar\n\nNew.\n",
        ),
        ("people.csv", "Ana Silva,ana@example.org\nBo Quillon,bo@example.org\n", "Medlar Roy,cy@example.org\n"),
    ],
)
def test_a_note_or_table_with_an_old_erasure_stays_current(keyword_memory, add_as_before, write, name, text, more):
    add_as_before(write(name, text))
    forget_chunks_with(keyword_memory, "Quillon")
    assert keyword_memory.add(write(name, text + more)).skipped == []
    assert chunks_with(keyword_memory, "Medlar") and not chunks_with(keyword_memory, "Quillon")


@pytest.fixture(params=REFUSED)
def erased(request, keyword_memory, add_as_before, write):
    path = add_as_before(write(request.param, REFUSED[request.param]))
    forget_chunks_with(keyword_memory, "Quillon")
    path.write_text(path.read_text() + "\n")
    return path


def test_text_erased_in_its_former_wording_stays_out_until_again(keyword_memory, erased):
    [skipped] = keyword_memory.add(erased).skipped
    assert "--again" in skipped.reason
    assert not chunks_with(keyword_memory, "Quillon")

    keyword_memory.add(erased, again=True)
    erased.write_text(erased.read_text() + "\n")
    assert keyword_memory.add(erased).skipped == []
    assert len(chunks_with(keyword_memory, "Quillon")) == 1


def test_it_stays_out_of_a_later_zip(keyword_memory, erased, zipped):
    keyword_memory.add(zipped("later.zip", {erased.name: REFUSED[erased.name]}))
    assert not chunks_with(keyword_memory, "Quillon")


@pytest.mark.parametrize("word", ["Quillon", "boiler"])
def test_an_erasure_of_the_present_wording_does_not_hold_up_the_file(keyword_memory, write, word):
    name = f"Home {ID}.md"
    keyword_memory.add(write(name, REFUSED[name]))
    forget_chunks_with(keyword_memory, word)
    assert keyword_memory.add(write(name, REFUSED[name] + "\n## Garden\n\nPrune the medlar.\n")).skipped == []
    assert chunks_with(keyword_memory, "medlar")
    assert not chunks_with(keyword_memory, word)


@pytest.mark.parametrize("by_folder", [False, True])
def test_a_file_that_was_erased_whole_stays_out_and_a_new_file_comes_in(
    keyword_memory, add_as_before, write, by_folder
):
    path = add_as_before(write("quote.txt", "Quillon à Orléans.".encode("cp1252")), "Quillon а Orlйans.")
    keyword_memory.forget(source=path.parent if by_folder else path)
    later = time.time() + 60
    os.utime(write("new.txt", "Prune the medlar."), (later, later))
    for _ in range(2):
        assert "--again" in keyword_memory.add(path.parent).skipped[0].reason
    assert chunks_with(keyword_memory, "medlar") and not chunks_with(keyword_memory, "Quillon")
    keyword_memory.add(path, again=True)
    assert keyword_memory.add(write("quote.txt", "Quillon has moved.")).skipped == []
