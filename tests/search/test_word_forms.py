"""All of the text here is made up."""

from contextlib import closing

import pytest

from stilltrue import Memory


def texts(memory, query):
    return [hit.text for hit in memory.search(query).hits]


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("maxUploadRetries", "max upload retries"),
        ("maxUploadRetries", "upload retries"),
        ("max_upload_retries", "maxUploadRetries"),
        ("HTTPRetryPolicy", "http retry policy"),
        ("ticket1003", "ticket 1003"),
        ("ticket 1003", "ticket1003"),
    ],
)
def test_an_identifier_is_found_by_its_words(keyword_memory, written, query):
    others = ["The max size is 20 MB.", "An upload failed twice.", "Our policy on a ticket."]
    keyword_memory.add({"text": text} for text in [f"We changed {written} today.", *others])
    assert texts(keyword_memory, query)[0] == f"We changed {written} today."


def test_an_identifier_beats_a_text_that_is_nearer_in_meaning(memory):
    wanted = "Mira traced Monday's crash to formatDueAmount, which assumes two decimals."
    memory.add({"text": text} for text in [wanted, "The due amount goes at the bottom.", "We format disks weekly."])
    assert texts(memory, "format due amount")[0] == wanted


SPACINGS = ["020 7946 0321", "02079460321", "+44 (0)20 7946-0321", "0207.946.0321", "020 79 46 03 21"]


@pytest.mark.parametrize("written", SPACINGS)
def test_a_phone_number_is_found_in_any_spacing(keyword_memory, written):
    wanted = f"The plumber is on {written} 9 to 5."
    keyword_memory.add({"text": text} for text in [wanted, "School: 0207 946 0118", "Vet: 020 7946 0877"])
    assert [texts(keyword_memory, query)[0] for query in SPACINGS] == [wanted] * len(SPACINGS)


def test_a_misread_word_is_found_only_in_text_that_came_from_ocr(keyword_memory, write, sql):
    keyword_memory.add([write("a.txt", "Bring the lantem and the modem."), write("b.txt", "The modem is upstairs.")])
    with closing(sql()) as connection:
        connection.execute("UPDATE documents SET kind = 'picture' WHERE id = 1")
    assert texts(keyword_memory, "lantern") == texts(keyword_memory, "modern") == ["Bring the lantem and the modem."]


def test_a_folder_names_the_subject_of_its_notes(memory, write):
    clients = {"Alder Bakery": 45, "Quill Dental": 14, "Fern Garage": 30}
    paths = [write(f"Clients/{name}/notes.md", f"Payment terms are {days} days.") for name, days in clients.items()]
    memory.add(paths)
    for name, days in clients.items():
        assert texts(memory, f"{name} payment terms")[0] == f"Payment terms are {days} days."
        answer = memory.ask(f"What are the payment terms of {name}?")
        assert [source.text for source in answer.sources] == [f"Payment terms are {days} days."]


def test_text_that_an_earlier_version_indexed_is_indexed_again_at_the_next_import(home, keyword_memory, sql):
    keyword_memory.add({"text": "We changed maxUploadRetries today."})
    with closing(sql()) as connection:
        connection.execute("UPDATE keywords SET body = 'we chang maxuploadretri today'")
        connection.execute("INSERT INTO meta VALUES ('keywords outdated', 1)")
    assert texts(keyword_memory, "retries") == []
    with Memory(home) as memory:
        memory.add({"text": "Something else."})
    assert texts(keyword_memory, "retries") == ["We changed maxUploadRetries today."]
