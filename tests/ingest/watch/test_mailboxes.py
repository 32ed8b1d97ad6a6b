"""Watch a mailbox on a real IMAP server."""

import base64
import logging
import mailbox
import threading
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import uuid4

import exports
import pytest
from secret_service import secret_service
from servers import dovecot
from servers.dovecot import PASSWORD
from terminals import at_terminal

from stilltrue import Memory
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.ingest.watch.mailbox import split_by_size
from stilltrue.sources.mail.imap import MailSize

VARIABLE = "STILLTRUE_IMAP_PASSWORD"


def mail(number, text=None, padding=0):
    headers = f"From: Ana <ana@example.org>\nTo: bo@example.org\nSubject: Parcel {number}\nMessage-ID: <{number}@x>\n"
    padded = f"X-Padding: {'x' * 900}\n" * padding
    return f"{headers}{padded}Date: Mon, 2 Mar 2026 09:{number:02}:00 +0100\n\n{text or f'Locker {number}.'}\n".encode()


@pytest.fixture(scope="module")
def server(missing):
    if not dovecot.PROGRAM:
        missing("Dovecot is not installed. Install dovecot-imapd, as scripts/debian does.")
    with dovecot.dovecot() as running:
        yield running


@pytest.fixture
def box(server, monkeypatch):
    """An empty account, whose password is in the environment."""
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    monkeypatch.setenv(VARIABLE, PASSWORD)
    monkeypatch.setattr("stilltrue.ingest.watch.mailbox.MAX_BATCH_MAILS", 2)
    monkeypatch.setattr("stilltrue.sources.mail.imap._SEARCHED_AT_ONCE", 4)
    user = f"{uuid4().hex}@example.org"
    with server.client(user) as client, dovecot.relay(server.port) as relay:

        def deliver(*mails, folder="INBOX", **options):
            for one in mails:
                client.append(folder, one, **options)

        account = f"imaps://{user}@127.0.0.1:{relay.server_address[1]}"
        maildir = server.folder / "mail" / user / "Maildir"
        yield SimpleNamespace(
            client=client, relay=relay, deliver=deliver, account=account, url=f"{account}/INBOX", maildir=maildir
        )


@pytest.fixture
def keychain(box, monkeypatch, missing):
    monkeypatch.delenv(VARIABLE)
    with secret_service(monkeypatch, missing) as service:
        yield service


@pytest.fixture
def texts(kept):
    return lambda: [chunk.text for chunk in kept()]


def lockers(*numbers):
    return [f"Locker {number}." for number in numbers]


def test_only_new_mail_is_fetched_and_nothing_is_marked(keyword_memory, box, texts):
    assert keyword_memory.watch(box.account).watch.location == box.url
    box.deliver(mail(1, padding=50), mail(2), mail(3, padding=50))
    assert keyword_memory.check_watches()[0].report.added == 3
    box.deliver(mail(4))
    box.relay.sent = 0
    assert [keyword_memory.check_watches()[0].report.added, keyword_memory.watch(box.url).report.added] == [1, 0]
    assert box.relay.sent < 40_000
    assert texts() == lockers(1, 2, 3, 4)
    box.client.select_folder("INBOX", readonly=True)
    assert list(box.client.get_flags([1, 2, 3, 4]).values()) == [(b"\\Recent",)] * 4
    logged = [(entry.purpose, entry.url) for entry in keyword_memory.outbound()]
    assert logged == [("watch a mailbox", box.url)] * box.relay.connections


def test_a_mail_is_the_same_document_as_in_an_mbox(keyword_memory, box, texts, tmp_path):
    odd = "See below.\n\nFrom here on at 10:30\nNote: bring café."
    mails = [mail(1), mail(2, odd), mail(3, odd).replace(b"Message-ID", b"X-Id")]
    with closing(mailbox.mbox(tmp_path / "all.mbox")) as file:
        for one in mails:
            file.add(one)
    box.deliver(*mails)
    assert keyword_memory.watch(box.url).report.added == 3
    report = keyword_memory.add(tmp_path / "all.mbox")
    assert (report.added, report.unchanged, texts()) == (0, 3, ["Locker 1.", odd, odd])


def test_a_mail_without_a_date_has_the_time_it_arrived(keyword_memory, box, kept):
    arrived = datetime(2025, 5, 4, 3, 2, 1, tzinfo=UTC)
    box.deliver(mail(1).replace(b"Date:", b"X-Was:"), msg_time=arrived)
    keyword_memory.watch(box.url)
    assert [chunk.time for chunk in kept()] == [arrived]


def test_a_changed_uidvalidity_loses_and_doubles_nothing(keyword_memory, box, texts):
    name = "Büro #1"
    box.client.create_folder(name)
    box.deliver(mail(1), mail(2), mail(3), folder=name)
    keyword_memory.watch(f"{box.account}/{name}")
    box.client.delete_folder(name)
    box.client.create_folder(name)
    box.deliver(mail(4), mail(2), folder=name)  # The new mail has a UID that was seen before.
    [check] = keyword_memory.check_watches()
    assert "renumbered" in check.report.notes[0]
    assert texts() == lockers(1, 2, 3, 4)
    assert keyword_memory.check_watches()[0].report.unchanged == 0


def test_a_dropped_connection_is_resumed_at_once(keyword_memory, box, texts):
    box.deliver(*(mail(number, padding=50) for number in range(6)))
    box.relay.limits = [10**6, 150_000, 150_000]  # The first connection only tests the password.
    check = keyword_memory.watch(box.url)
    assert (check.watch.error, check.report.unchanged, box.relay.connections) == (None, 0, 4)
    assert texts() == lockers(*range(6))


def test_a_first_import_that_keeps_being_dropped_resumes_at_the_next_check(keyword_memory, box, texts):
    box.deliver(*(mail(number, padding=50) for number in range(5)))
    box.relay.limits = [10**6, 150_000, 20_000, 100, 100]
    assert "connection" in keyword_memory.watch(box.url).watch.error
    assert texts() == lockers(0, 1)
    [check] = keyword_memory.check_watches()
    assert (check.watch.error, check.report.unchanged, sorted(texts())) == (None, 0, lockers(*range(5)))


def test_an_interrupted_import_resumes(keyword_memory, box, texts):
    def interrupt(progress):
        if progress.done > 2:
            raise KeyboardInterrupt

    box.deliver(*map(mail, range(6)))
    with pytest.raises(KeyboardInterrupt):
        keyword_memory.watch(box.url, progress=interrupt)
    assert keyword_memory.check_watches()[0].report.unchanged == 2
    assert texts() == lockers(*range(6))


def test_a_long_import_takes_turns_with_other_watches(keyword_memory, box, home, monkeypatch):
    monkeypatch.setattr("stilltrue.ingest.watch.watcher._MAILBOX_TURN_SECONDS", 0)
    keyword_memory.watch(box.url)
    box.deliver(*map(mail, range(3)))
    with Memory(home, now=datetime(2026, 3, 10)) as later, closing(later.keep_watching(threading.Event())) as checks:
        assert [next(checks).report.added for _ in range(2)] == [2, 1]


def test_a_mail_that_the_server_cannot_read_is_asked_for_again(keyword_memory, box, texts):
    box.deliver(mail(1), mail(2), mail(3))
    [damaged] = (path for path in box.maildir.glob("[nc]*/*") if b"Locker 1" in path.read_bytes())
    damaged.chmod(0)
    assert "would not send 1 mail" in keyword_memory.watch(box.url).report.notes[0]
    assert texts() == lockers(3, 2)
    damaged.chmod(0o600)
    assert keyword_memory.check_watches(embed=False)[0].report.notes == []
    assert texts() == lockers(3, 2, 1)


def test_removing_the_watch_ends_a_running_import(keyword_memory, box, texts):
    def remove(_):
        if keyword_memory.watches():
            keyword_memory.unwatch(box.url)

    box.deliver(*map(mail, range(4)))
    keyword_memory.watch(box.url, progress=remove)
    assert texts() == lockers(0, 1)


def test_facts_are_learnt_from_sent_mail_but_not_from_drafts(keyword_memory, box):
    box.deliver(mail(1, "I live in Porto."))
    box.deliver(mail(2, "I work at Globex."), flags=["\\Draft"])
    keyword_memory.watch(box.url)
    keyword_memory.watch(box.url, learn=True, me="ana@example.org")
    assert [fact.value for fact in keyword_memory.facts()] == ["Porto"]


def test_batches_are_bounded_by_size():
    sizes = [MailSize(uid, megabytes * 2**20) for uid, megabytes in enumerate([3, 3, 3, 40, 1])]
    assert list(split_by_size(sizes)) == [[0, 1], [2], [3], [4]]


def test_an_untrusted_certificate_is_refused(keyword_memory, box, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(StilltrueError, match="certificate is not trusted"):
        keyword_memory.watch(box.url)
    assert keyword_memory.watches() == []


def test_a_certificate_for_another_name_is_refused(keyword_memory, box):
    with pytest.raises(StilltrueError, match="certificate is not trusted"):
        keyword_memory.watch(box.url.replace("127.0.0.1", "localhost"))


def test_an_unknown_folder_is_answered_with_those_there_are(keyword_memory, box):
    with pytest.raises(StilltrueError, match="Name one of these: INBOX"):
        keyword_memory.watch(f"{box.account}/Nowhere")


@pytest.mark.parametrize(
    ("address", "fix"),
    [
        ("imaps://ana:hunter2@127.0.0.1/INBOX", "Leave the password out"),
        ("imaps://ana@example.org:hunter2/x@127.0.0.1", "Leave the password out"),
        ("imap://ana:hunter2@127.0.0.1/INBOX", "only over TLS"),
        ("imaps://127.0.0.1/INBOX", "looks like"),
        ("imaps://ana@127.0.0.1:99999/INBOX", "looks like"),
        ("imaps://ana@127.0.0.1/a%0D%0Ab", "looks like"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(keyword_memory, address, fix):
    for call in (keyword_memory.watch, keyword_memory.unwatch, keyword_memory.add):
        with pytest.raises(UsageError, match=fix) as raised:
            call(address)
        assert "hunter2" not in str(raised.value)
    assert keyword_memory.outbound() == []


def test_the_password_is_only_in_the_keychain_and_goes_with_the_watch(keyword_memory, box, keychain, sql, caplog):
    box.deliver(mail(1))
    with pytest.raises(StilltrueError, match="refused the user name or password"):
        keyword_memory.watch(box.url, password="wrong")
    assert (keychain.entries(), keyword_memory.watches()) == ({}, [])
    with caplog.at_level(logging.DEBUG, "imapclient"):
        keyword_memory.watch(box.url, password=lambda _: PASSWORD)
    user = box.account.removeprefix("imaps://").rpartition("@")[0]
    assert base64.b64encode(f"\0{user}\0{PASSWORD}".encode()).decode() not in caplog.text
    with closing(sql()) as database:
        assert "made-up" not in str(database.execute("SELECT * FROM watches, outbound, sources").fetchall())
    assert keyword_memory.watch(box.url).watch.error is None
    assert list(keychain.entries().values()) == [PASSWORD]
    keyword_memory.unwatch(box.url)
    assert keychain.entries() == {}
    assert keyword_memory.search("locker")


def test_forgetting_the_source_ends_the_watch_and_keeps_its_mail_out(keyword_memory, box, keychain, texts):
    box.deliver(mail(1))
    box.client.create_folder("Work")
    box.deliver(mail(2), folder="Work")
    keyword_memory.watch(box.url, password=PASSWORD)
    work = keyword_memory.watch(f"{box.account}/Work").watch
    keyword_memory.forget(source=box.url, dry_run=True)
    assert len(keychain.entries()) == 2
    keyword_memory.forget(source=box.url)
    assert (texts(), keyword_memory.watches(), len(keychain.entries())) == (lockers(2), [work], 1)
    assert box.url not in [entry.url for entry in keyword_memory.outbound()]
    box.deliver(mail(3))
    keyword_memory.watch(box.url)
    assert texts() == lockers(2, 3)


def test_the_command_asks_for_the_password_and_hides_it(keyword_memory, box, keychain):
    status, shown = at_terminal("watch", box.url, "--once", answers=[("Password for", PASSWORD)])
    assert (status, list(keychain.entries().values())) == (0, [PASSWORD])
    assert PASSWORD not in shown


def test_a_locked_keychain_is_reported(keyword_memory, box, keychain):
    keyword_memory.watch(box.url, password=PASSWORD)
    keychain.lock()
    assert "Unlock the keychain" in keyword_memory.check_watches()[0].watch.error
    assert any("still in the keychain" in note for note in keyword_memory.forget(source=box.url).notes)


def test_without_a_keychain_the_variable_serves_one_account(keyword_memory, box, cli, monkeypatch):
    box.deliver(mail(1))
    done = cli("watch", box.url, "--once")
    assert (done.returncode, f"set {VARIABLE} whenever" in done.stderr) == (0, True)
    with pytest.raises(StilltrueError, match="second account needs a keychain"):
        keyword_memory.watch(box.url.replace("example.org", "example.net"))
    monkeypatch.delenv(VARIABLE)
    assert f"Set {VARIABLE}" in keyword_memory.check_watches()[0].watch.error
    with pytest.raises(StilltrueError, match="no unlocked keychain"):
        keyword_memory.watch(box.url, password=PASSWORD)


def test_an_attachment_is_stored_with_its_mail_and_a_damaged_one_is_reported(keyword_memory, box, kept):
    message = exports.mail("1", "See attached.")
    for name, data in {"terms.rtf": rb"{\rtf1 The deposit is 310.}", "plan.docx": b"PK\x03\x04cut"}.items():
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    box.deliver(bytes(message), mail(2))
    report = keyword_memory.watch(box.url).report
    assert [(one.title, one.text) for one in kept() if one.heading == "terms.rtf"] == [("Ferry", "The deposit is 310.")]
    assert "plan.docx" in str(report.notes)
    assert "Locker 2." in [one.text for one in kept()]
