import io
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from exports import mail, mbox
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.sources.mail import mbox as boxes

FIRST = mail("1", "The ferry leaves at ten.\nFrom the north pier.")


def reply(text, name="2", day=2, **headers):
    about = {"sender": "Bo Lind <bo@example.org>", "subject": "Re: Ferry", "References": "<1@x>"}
    return mail(name, text, day, **about | headers)


@pytest.mark.parametrize(
    ("name", "content"), [("a.eml", bytes(FIRST)), ("Inbox", mbox(FIRST)), ("a.MBOX", mbox(FIRST))]
)
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_mail_keeps_its_time_sender_and_subject(stored, write, name, content, newline):
    [chunk] = stored(write(name, content.replace(b"\n", newline)))
    assert (chunk.time, chunk.author) == (datetime(2024, 3, 1, 9, tzinfo=UTC), "Ana Costa <ana@example.org>")
    assert (chunk.title, chunk.heading, chunk.text) == ("Ferry", "To Bo Lind", FIRST.get_content().strip())


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize(
    ("charset", "text"), [("iso-8859-1", "Zoë à Köln"), ("koi8-r", "Паром"), ("shift_jis", "船は十時")]
)
def test_charsets_and_encoded_headers(stored, write, charset, text, transfer):
    message = mail("1", "", subject=text, sender=f'"Costa, {text}" <ana@example.org>')
    message.set_content(text, charset=charset, cte=transfer)
    [chunk] = stored(write("a.eml", bytes(message)))
    assert (chunk.text, chunk.title, chunk.author) == (text, text, f"Costa, {text} <ana@example.org>")


def test_html_is_read_only_where_there_is_no_plain_text_and_attachments_by_name(stored, write):
    both, only = mail("1", "Plain words."), mail("2", "")
    both.add_alternative("<p>Plain <b>words</b>.</p>", subtype="html")
    both.add_attachment(bytes(9000), maintype="application", subtype="pdf", filename="Billet été.pdf")
    only.set_content("<style>p {}</style><p>Gate&nbsp;4</p><p>&nbsp;</p><p> </p><p>Seat 9</p>", subtype="html")
    assert [chunk.text.replace("\xa0", " ") for chunk in stored(write("a.mbox", mbox(both, only)))] == [
        "Plain words.\n\nAttached: Billet été.pdf",
        "Gate 4\n\nSeat 9",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "I will come.\n\nOn 1 Mar 2024 at 10:00, Ana Costa <ana@example.org>\nwrote:\n\n> The ferry leaves at ten.",
        "Am 01.03.24 um 10:00 schrieb Ana Costa:\n> The ferry leaves at ten.\n\nI will come.",
        "I will come.\n\n-----Original Message-----\nFrom: Ana\nSent: Friday\n\nThe ferry leaves at ten.",
        "I will come.\n\n________________\nVon: Ana\nGesendet: Freitag\n\nThe ferry leaves at ten.",
        "<p>I will come.</p><div>On 1 Mar 2024, at 10:00, Ana wrote:</div><blockquote>The ferry leaves.</blockquote>",
    ],
)
def test_a_reply_joins_its_thread_without_what_it_quotes(stored, write, text):
    answer = reply("")
    answer.set_content(text, subtype="html" if text.startswith("<") else "plain")
    second, _, first = stored(write("a.mbox", mbox(answer, mail("9", "Unrelated."), FIRST)))
    assert second.text == "I will come." and [chunk.id for chunk in second.before] == [first.id]


@pytest.mark.parametrize("order", [1, -1])
def test_a_quote_is_kept_only_while_its_mail_is_not_there(stored, write, order):
    files = [write("2.eml", bytes(reply("Yes.\n\n> The ferry leaves at ten."))), write("1.eml", bytes(FIRST))]
    for path in files[::order]:
        assert sum("leaves at ten" in chunk.text for chunk in stored(path)) == 1


def test_a_thread_that_has_only_in_reply_to_holds_together(stored, write):
    later = [mail(str(n), f"Mail {n}.", n, In_Reply_To=f"<{n - 1}@x>") for n in (3, 2)]
    assert len(stored(write("a.mbox", mbox(*later, FIRST)))[0].before) == 2


def test_a_forward_keeps_what_it_forwards(stored, write):
    text = "See below.\n\n---------- Forwarded message ---------\nFrom: Shop\nDate: Friday\n\nYour order is 4417."
    assert "4417" in stored(write("a.eml", bytes(mail("1", text, subject="Fwd: Order"))))[0].text


def test_a_later_mailbox_adds_only_what_is_new_and_leaves_spam_out(keyword_memory, write):
    keyword_memory.add(write("a.mbox", mbox(FIRST, mail("5", "Deleted from the server since."))))
    again = mail("1", FIRST.get_content(), X_Gmail_Labels="Archived")
    report = keyword_memory.add(write("a.mbox", mbox(reply("New."), again, mail("7", "Win!", X_Gmail_Labels="Spam"))))
    assert (report.added, report.unchanged, report.removed) == (1, 1, 0) and "1 mail" in report.notes[0]


def test_a_mail_that_was_cut_is_made_whole_by_the_next_download(keyword_memory, write, kept):
    whole = mbox(mail("5", "Earlier."), FIRST)
    report = keyword_memory.add(write("a.mbox", whole[:-30]))
    assert report.added == 2 and "cut short" in report.notes[0]
    keyword_memory.add(write("a (1).mbox", whole))
    assert [chunk.text for chunk in kept()] == ["Earlier.", FIRST.get_content().strip()]


def test_a_mail_nested_without_end_spoils_no_other(keyword_memory, write):
    nested = b"From: a@example.org\n" + b"Content-Type: message/rfc822\n\n" * 5000
    report = keyword_memory.add(write("a.mbox", mbox(nested, FIRST)))
    assert report.added == 1 and "Mail 1" in report.skipped[0].reason and "nested" in report.skipped[0].reason


def test_of_a_huge_mail_the_text_is_read(keyword_memory, write, monkeypatch, kept):
    monkeypatch.setattr(boxes, "MAX_MAIL_MB", 2)
    huge = mail("5", "The film.")
    huge.add_attachment(bytes(4_000_000), maintype="video", subtype="mp4", filename="a.mp4")
    assert "over 2 MB" in keyword_memory.add(write("a.mbox", mbox(huge, FIRST))).notes[0]
    assert [chunk.text[:9] for chunk in kept()] == ["The film.", "The ferry"]


def test_a_note_that_opens_like_a_mail_is_a_note(stored, write):
    assert stored(write("memo.txt", "From: Ana\nTo: Bo\nSubject: Ferry\n\nAt ten."))[0].app is None


def test_the_public_samples(stored, samples):
    chunks = stored(samples / "mbox")
    assert len({chunk.ref or chunk.id for chunk in chunks}) == 5
    words = " ".join(f"{chunk.title} {chunk.author} {chunk.text}" for chunk in chunks)
    assert "すみません" in words and "스티해" in words
    assert not any(mark in words for mark in ("\ufffd", "=?", "=20", "<o:p>", "\n\n\n"))


LINE = st.sampled_from(["", "From here on", ">From there", "From me at 10:30", "Subject: no", "x" * 300])


@given(st.lists(st.lists(LINE, max_size=6), min_size=1, max_size=5), st.integers(600, 900))
def test_a_mailbox_splits_into_its_mails_wherever_the_blocks_end(bodies, block):
    mails = [f"Subject: {n}\n\n" + "".join(f"{line}\n" for line in body) for n, body in enumerate(bodies)]
    escaped = [text.replace("\n>From ", "\n>>From ").replace("\nFrom ", "\n>From ") for text in mails]
    box = "".join(f"From - Fri Mar  1 09:00:00 2024\n{text}\n" for text in escaped)
    with patch.object(boxes, "MB", block):
        assert [one.data.decode() for one in boxes.split_messages(io.BytesIO(box.encode()))] == [
            f"{text}\n" for text in mails
        ]


@pytest.mark.parametrize(
    ("encoding", "body"), [("quoted-printable", "Caf=C3=A9 at t= \nen. "), ("BASE64", "Q2Fmw6kg \nYXQgdGVuLg== ")]
)
def test_lines_that_a_server_padded_are_still_decoded(stored, write, encoding, body):
    head = f"From: ana@example.org\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: {encoding} \n"
    assert stored(write("a.eml", f"{head}\n{body}\n"))[0].text == "Café at ten."


@pytest.mark.parametrize(
    "text",
    [
        "Booked.\n\nFrom: Lisbon\nTo: Porto\nDate: Friday\nSeat 42",
        '<p>Booked.</p><blockquote style="margin:0 0 0 40px;border:none">Seat 42</blockquote>',
    ],
)
def test_what_only_looks_quoted_is_kept(stored, write, text):
    answer = reply("")
    answer.set_content(text, subtype="html" if text.startswith("<") else "plain")
    assert "Seat 42" in stored(write("a.mbox", mbox(answer, FIRST)))[0].text


@pytest.mark.parametrize("links", [{}, {"In_Reply_To": "<1@x>"}])
def test_replies_without_references_keep_one_quotation_of_a_missing_mail(stored, write, links):
    replies = [mail(str(n), f"Yes {n}.\n\n> The ferry leaves at ten.", n, subject="RE: Ferry", **links) for n in (3, 2)]
    assert sum("leaves at ten" in chunk.text for chunk in stored(write("a.mbox", mbox(*replies)))) == 1


def test_a_maildir_is_read_with_its_hidden_mailboxes_and_without_the_servers_files(stored, write):
    names = ["cur/1700000000.M1P2.laptop:2,S", "new/1700000001.M2P2.laptop", ".Sent/cur/1700000002.M3P2.laptop:2,S"]
    for number, name in enumerate([*names, "tmp/1700000003.M4P2.laptop"]):
        write(name, bytes(mail(str(number), f"Mail {number}.")))
    chunks = stored(write("dovecot-uidlist", "3 V1700000000 N4").parent)
    assert sorted(chunk.text for chunk in chunks) == ["Mail 0.", "Mail 1.", "Mail 2."]


def test_struck_text_is_left_out_of_a_mail_but_still_identifies_one_with_no_id(stored, write):
    head = "From: ana@example.org\nSubject: Hire\nDate: 4 Mar 2026 09:00 +0000\nMIME-Version: 1.0\nContent-Type: "
    stored(write("a.eml", f"{head}text/html\n\n<p>It is <strike>52</strike>38.</p>"))
    assert [chunk.text for chunk in stored(write("b.eml", f"{head}text/plain\n\nIt is 5238."))] == ["It is 38."]
