import pytest
from made_up_secrets import CARD, KEY, KEY_LINES, PASSWORD, PRIVATE_KEY, leaks

from stilltrue.ingest.masking import ImportMasker

MESSAGE = {"text": f"Deploy with {KEY} and pay with {CARD}.", "author": "Ana", "time": "2026-03-02T09:30"}
MAIL = f"From: ana@example.org\nDate: Mon, 2 Mar 2026 09:30:00 +0000\nSubject: Use {KEY}\n\n{MESSAGE['text']}\n"


@pytest.fixture
def add_unmasked(keyword_memory, monkeypatch):
    """Stores it as 0.1.0 did."""

    def add(source):
        with monkeypatch.context() as patch:
            patch.setattr(ImportMasker, "mask", lambda _, reading, document: document)
            keyword_memory.add(source)

    return add


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat.jsonl", [MESSAGE]),
        ("a.eml", MAIL),
        ("WhatsApp Chat with Ana.txt", f"13/02/2026, 09:30 - Ana: {MESSAGE['text']}\n13/02/2026, 09:31 - Bo: Fine\n"),
        ("call.vtt", f"WEBVTT\n\n00:00:01.000 --> 00:00:04.000\n<v Ana>{MESSAGE['text']}\n"),
    ],
)
def test_keys_and_cards_in_messages_are_never_stored(keyword_memory, write, kept, name, content):
    notes = keyword_memory.add(write(name, content)).notes
    assert "Masked 1 key or token and 1 card number in messages before they were stored." in notes
    assert "Deploy with [removed] and pay with [removed]." in kept()[0].text and not leaks(repr(kept()))


def test_a_key_that_spans_chunks_is_masked_in_all(stored):
    token = "eyJ" + "".join(KEY_LINES).replace("+", "-").replace("/", "_")
    chunks = stored([{"text": f"Here:\n{PRIVATE_KEY}\nThanks", "app": "Signal"}, {"text": token, "app": "Signal"}])
    assert len(chunks) > 4 and not leaks(repr(chunks), token, *KEY_LINES) and "Thanks" in repr(chunks)


def test_a_note_keeps_its_secrets_and_a_message_its_password_and_add_says_so(keyword_memory, write, kept):
    note, message = write("a.md", MESSAGE["text"]), {"text": f"The wifi password is {PASSWORD}", "author": "Ana"}
    said = keyword_memory.add([note, message]).notes[0]
    assert said.startswith("Kept 1 key or token, 1 card number and 1 password for you.")
    assert [chunk.text for chunk in kept()] == [MESSAGE["text"], message["text"]]


def test_what_was_stored_unmasked_is_the_same_document(keyword_memory, add_unmasked, kept):
    add_unmasked(MESSAGE)
    report = keyword_memory.add(MESSAGE, embed=False)
    assert (report.added, report.unchanged, report.notes) == (0, 1, [])
    keyword_memory.add(MESSAGE, again=True)
    assert len(kept()) == 1 and not leaks(repr(kept()))


@pytest.mark.parametrize("was_masked", [True, False])
def test_an_erased_message_stays_erased(keyword_memory, add_unmasked, kept, was_masked):
    (keyword_memory.add if was_masked else add_unmasked)(MESSAGE)
    keyword_memory.forget("chunk_1")
    assert keyword_memory.add(MESSAGE).added == 0
    assert keyword_memory.add(MESSAGE, again=True).added == 1 and not leaks(repr(kept()))


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        *((name, "sunflower") for name in ("Passwords", "Wifi password", "Pass", "Kennwort", "WLAN-Passwort", "PW")),
        ("Mot de passe", "sunflower"),
        *[("Password (old)", "sunflower"), ("adminPassword2", "sunflower"), ("API keys", KEY), ("PIN", "4821")],
    ],
)
def test_a_table_with_a_column_of_secrets_is_refused(keyword_memory, write, heading, cell):
    report = keyword_memory.add(write("a.csv", f"Site,{heading}\nHome,{cell}\n"))
    assert report.added == 0 and f"({heading})" in report.skipped[0].reason


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("Pass", "yes"), ("Tokens", "4096"), ("Password changed", "2026-03-02"), ("Passport", "British"), ("Key", "A-1")],
)
def test_a_heading_that_only_sounds_secret_is_read(stored, write, heading, cell):
    assert len(stored(write("a.csv", f"Name,{heading}\nAna,{cell}\n"))) == 1
