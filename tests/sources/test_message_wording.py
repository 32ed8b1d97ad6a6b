import base64
import json
import random
from contextlib import closing

import pytest
from exports import mail

DATA = base64.b64encode(random.Random(1).randbytes(3000)).decode()
TEXT = f"Quillon sent {DATA} today. Rain is due."
TURN = {"uuid": "m", "sender": "human", "text": TEXT, "created_at": "2024-03-22T09:00:00Z"}
POST = {"id": 1, "type": "message", "date_unixtime": "1704110400", "from": "Ana", "text": TEXT}
FILES = {
    "a.eml": bytes(mail("1", TEXT)),
    "WhatsApp Chat with Ana.txt": f"22/03/2024, 09:00 - Ana: {TEXT}\n",
    "conversations.json": json.dumps([{"uuid": "c", "name": "Keys", "chat_messages": [TURN]}]),
    "result.json": json.dumps({"name": "Ana", "type": "personal_chat", "id": 7, "messages": [POST]}),
}


@pytest.mark.parametrize("name", FILES)
def test_encoded_data_is_left_out_of_messages(stored, write, name):
    assert [one.text for one in stored(write(name, FILES[name]))] == ["Quillon sent [encoded data] today. Rain is due."]


@pytest.mark.parametrize("is_erased", [False, True])
@pytest.mark.parametrize("name", list(FILES)[:3])
def test_a_message_stored_with_its_data_is_reworded_unless_part_was_erased(
    keyword_memory, kept, write, sql, monkeypatch, name, is_erased
):
    path = write(name, FILES[name])
    with monkeypatch.context() as former:
        former.setattr("stilltrue.sources.chunking.remove_encoded_data", str)
        former.setattr("stilltrue.sources.mail.reader.remove_encoded_data", str)
        former.setattr("stilltrue.ingest.importer._READERS_VERSION", 1)
        keyword_memory.add(path)
    with closing(sql()) as connection:
        connection.execute("REPLACE INTO old_wording SELECT id FROM documents")
    if is_erased:
        keyword_memory.forget(keyword_memory.search("today").hits[0].id)
        keyword_memory.add(path)
        assert not any("today" in one.text for one in kept())
    keyword_memory.add(path, again=is_erased)
    assert [one.text for one in kept()] == ["Quillon sent [encoded data] today. Rain is due."]


@pytest.mark.parametrize("struck", ["<strike>95</strike>", '<span style="text-decoration:line-through">95</span>'])
def test_a_mail_is_read_from_its_html_where_that_strikes_text_out(stored, write, struck):
    rest = " euros for the café." + " The offer stands." * 12
    message = mail("1", f"Now 9585{rest}")
    message.add_alternative(f"<p>Now {struck}85{rest}</p>", subtype="html", cte="quoted-printable")
    assert [one.text for one in stored(write("a.eml", bytes(message)))] == [f"Now 85{rest}"]
