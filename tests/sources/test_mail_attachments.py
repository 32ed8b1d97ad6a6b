import base64
import io
from datetime import UTC, datetime

import pytest
from drawn import drawing
from exports import calendar, event, mail, mbox
from fpdf import FPDF
from made_up_secrets import KEY, PRIVATE_KEY

from stilltrue.sources.mail import attachments


def pdf(*pages):
    file = FPDF()
    file.set_font("helvetica")
    for page in pages:
        file.add_page()
        file.cell(text=page)
    return bytes(file.output())


def with_files(files, name="1", text="See attached.", **headers):
    message = mail(name, text, **headers)
    for file, data in files.items():
        data = data.encode() if isinstance(data, str) else data
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=file)
    return message


@pytest.fixture
def attached(stored, write):
    """Returns the heading and text of what is stored after the mail's body."""
    return lambda message: [(one.heading, one.text) for one in stored(write("a.eml", bytes(message)))[1:]]


@pytest.mark.parametrize("name", ["terms.pdf", "terms.dat"])
def test_an_attachment_is_cited_as_part_of_its_mail(stored, write, name):
    *_, last = stored(write("a.mbox", mbox(with_files({name: pdf("Welcome aboard.", "The deposit is 310.")}))))
    assert (last.text, last.heading, last.page) == ("The deposit is 310.", name, 2)
    assert (last.title, last.author) == ("Ferry", "Ana Costa <ana@example.org>")
    assert last.time == datetime(2024, 3, 1, 9, tzinfo=UTC)


def test_a_text_is_decoded_by_its_charset_and_a_zip_is_opened(attached, zipped):
    message = with_files({"all.zip": zipped("all", {"crew.md": "Bo steers."}).read_bytes()})
    message.add_attachment("Паром", charset="koi8-r", filename="a.txt")
    assert attached(message) == [("all.zip › crew", "Bo steers."), ("a.txt", "Паром")]


def test_nothing_is_learnt_from_an_attachment(keyword_memory, write, kept):
    message = with_files({"cv.txt": "I live in Porto."})
    report = keyword_memory.add(write("a.eml", bytes(message)), learn=True, me=["Ana Costa"])
    assert report.learnt == [] and kept()[1].text == "I live in Porto."


def test_secrets_are_masked_and_key_files_refused(keyword_memory, write, kept):
    files = {"setup.txt": f"The token is {KEY} today.", "id_rsa": "Anything.", "backup.txt": PRIVATE_KEY}
    notes = keyword_memory.add(write("a.eml", bytes(with_files(files)))).notes
    _, setup = kept()
    assert KEY not in setup.text and "The token is" in setup.text
    assert sum("never stored" in note for note in notes) == 2


@pytest.mark.parametrize("is_by_id", [False, True])
def test_forgetting_a_mail_takes_its_attachments_for_good(keyword_memory, stored, write, is_by_id):
    message = with_files({"terms.txt": "The deposit is 310."})
    body, _ = stored(path := write("a.eml", bytes(message)))
    keyword_memory.forget(body.id) if is_by_id else keyword_memory.forget(source=path)
    assert stored(write("b.mbox", mbox(message))) == []


@pytest.mark.parametrize("form", ["file", "base64"])
def test_an_attached_mail_keeps_its_sender_day_and_own_attachments(attached, form):
    earlier = bytes(with_files({"a.txt": "Pier 4."}, "0", "We sail.", day=9, sender="cy@example.org", subject="Plan"))
    data = bytes(with_files({"old.eml": earlier}))
    assert base64.b64encode(earlier)[:60] in data
    data = data.replace(b"application/octet-stream", b"message/rfc822") if form == "base64" else data
    (_, body), file = attached(data)
    assert body.startswith("cy@example.org, 9 Mar 2024:\nWe sail.") and file == ("old.eml › Plan › a.txt", "Pier 4.")


def test_an_invitation_is_one_passage_of_its_mail_and_no_event(stored, write):
    invitation = calendar(event("1", "Choir", ":20240305T180000Z", "RRULE:FREQ=WEEKLY;COUNT=3"))
    message = mail("1", "Please come. " * 20)
    message.add_alternative(invitation, subtype="calendar")
    message.add_attachment(invitation.encode(), maintype="application", subtype="ics", filename="invite.ics")
    _, chunk = stored(write("a.eml", bytes(message)))
    assert (chunk.app, chunk.text) == ("Mail", "5 Mar 2024: Choir, 18:00\nAlso on 12 Mar 2024, 19 Mar 2024")


def test_pictures_are_read_only_in_a_single_mail_and_logos_never(keyword_memory, write, kept):
    def with_pictures(name):
        message = mail(name, "See attached.")
        for text, options in (("Harbour Office", {"cid": "<logo>", "disposition": "inline"}), ("Gate seven", {})):
            drawing(text).save(file := io.BytesIO(), "PNG")
            message.add_attachment(file.getvalue(), maintype="image", subtype="png", filename="a.png", **options)
        return message

    assert "2 attached pictures" in keyword_memory.add(write("a.mbox", mbox(*map(with_pictures, "12")))).notes[0]
    keyword_memory.add(write("a.eml", bytes(with_pictures("3"))))
    assert [chunk.text for chunk in kept() if chunk.heading == "a.png"] == ["Gate seven"]


def test_unreadable_attachments_are_summed_up_and_their_mails_stored(keyword_memory, write, kept):
    mails = [with_files({"bill.pdf": b"%PDF-1.7 cut", "a.mp4": b"\0"}, str(number)) for number in range(10)]
    report = keyword_memory.add(write("a.mbox", mbox(*mails)))
    assert len(kept()) == 10 and report.skipped == []
    assert "bill.pdf, attached to a mail of 1 Mar 2024: It is damaged" in report.notes[0]
    assert "7 more attachments" in report.notes[3] and "10 attachments of other kinds (.mp4)" in report.notes[4]


def test_nesting_is_limited(keyword_memory, write, kept):
    message = mail("0", "The core.")
    for level in range(1, 6):
        message = with_files({"inner.eml": bytes(message)}, str(level))
    assert "attachments deep" in keyword_memory.add(write("a.eml", bytes(message))).notes[0]
    assert len(kept()) == 1 + attachments.MAX_DEPTH


def test_of_a_long_attachment_the_start_is_read(keyword_memory, write, kept, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_PASSAGES", 3)
    table = "Name,Berth\n" + "".join(f"Boat {number},{number}\n" for number in range(9))
    assert "only its start" in keyword_memory.add(write("a.eml", bytes(with_files({"a.csv": table})))).notes[0]
    assert len(kept()) == 4
