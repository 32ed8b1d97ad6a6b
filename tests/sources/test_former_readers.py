"""Each file is made up, and is first stored as 0.1.0 stored it: by a general reader, with its markup."""

import json

import pytest

from stilltrue.sources.files.plain_text import read_text
from stilltrue.sources.files.tables import read_table

ID = "0123456789abcdef" * 2
MESSAGE = {"id": 1, "type": "message", "date_unixtime": "1704110400", "from": "Ana", "text": "I owe Quillon money"}
FILES = {
    "letter.rtf": "{\\rtf1\\ansi\nI owe {\\b Quillon} money.\\par\n}",
    f"Home {ID}.md": f"# Home\n\nThe boiler is old.\n\n## Debts\n\nI owe [Quillon](Quillon%20{ID}.md) money.\n",
    f"People {ID}.csv": f"Name,Project\nQuillon,Barn (Barn%20{ID}.md)\nAnsel,Shed\n",
    "result.json": json.dumps({"name": "Bo", "type": "personal_chat", "id": 7, "messages": [MESSAGE]}, indent=1),
}


def chunks_with(memory, word):
    return [hit for hit in memory.search(word).hits if word in hit.text]


def forget_chunks_with(memory, word):
    [hit] = chunks_with(memory, word)
    memory.forget(hit.id)


@pytest.fixture(params=FILES)
def erased(request, keyword_memory, write, monkeypatch):
    path = write(request.param, FILES[request.param])
    with monkeypatch.context() as former:
        reader = read_table if path.suffix == ".csv" else read_text
        former.setattr("stilltrue.ingest.importer.choose_reader", lambda *_, **__: reader)
        keyword_memory.add(path)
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
    keyword_memory.add(zipped("later.zip", {erased.name: FILES[erased.name]}))
    assert not chunks_with(keyword_memory, "Quillon")


@pytest.mark.parametrize("word", ["Quillon", "boiler"])
def test_an_erasure_of_the_present_wording_does_not_hold_up_the_file(keyword_memory, write, word):
    name = f"Home {ID}.md"
    keyword_memory.add(write(name, FILES[name]))
    forget_chunks_with(keyword_memory, word)
    assert keyword_memory.add(write(name, FILES[name] + "\n## Garden\n\nPrune the medlar.\n")).skipped == []
    assert chunks_with(keyword_memory, "medlar")
    assert not chunks_with(keyword_memory, word)
