"""Import a watched mailbox's new mail in batches, and remember how far that got."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field

from stilltrue.context import Context
from stilltrue.documents import digest
from stilltrue.errors import UnreadableInputError
from stilltrue.ingest.importer import Importer
from stilltrue.ingest.watch import mail_login
from stilltrue.sources.inputs import MB
from stilltrue.sources.mail import imap
from stilltrue.sources.mail.imap_address import parse_address
from stilltrue.store import watches
from stilltrue.store.watches import WatchRow
from stilltrue.text.formatting import format_count

# A batch is held in memory, and is what a dropped connection costs. A larger mail is a batch of its own.
MAX_BATCH_MAILS, MAX_BATCH_BYTES = 100, 8 * MB
# Finding one damaged mail takes three.
_MAX_FAILURES_IN_A_ROW = 4
# More than this mean that the server is failing or throttling, and not that some mails are damaged.
_MAX_POSTPONED = 200


@dataclass
class MailboxCursor:
    """Every mail up to `last_uid` is stored, except those in `postponed`."""

    options: str = ""
    """A digest of the options that those mails were read with."""
    uid_validity: int = 0
    last_uid: int = 0
    postponed: list[int] = field(default_factory=list)

    def advance(self, uids: list[int], *, is_stored: bool) -> None:
        """Mails that were not stored go to the back of the queue."""
        self.last_uid = max(self.last_uid, *uids)
        self.postponed = [uid for uid in self.postponed if uid not in uids] + ([] if is_stored else uids)


class MailboxCheck:
    def __init__(self, context: Context, importer: Importer, watch: WatchRow, should_pause: Callable[[], bool]) -> None:
        self._context, self._importer, self._watch, self._should_pause = context, importer, watch, should_pause
        self.cursor = MailboxCursor(**watch.seen.get("mailbox", {}))
        self.is_paused = False
        self._failures_in_a_row = 0
        self._requested: list[int] = []
        self._last_failed: list[int] = []
        self._given_up: set[int] = set()
        """Postponed mails that have failed again in this check."""

    def run(self) -> str | None:
        """Return what went wrong, if anything. What was imported before that is kept."""
        while True:
            try:
                self._fetch_new_mail()
            except imap.RetryableError as error:
                self._record_failure()
                if self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW or self._should_pause():
                    return str(error)
            except UnreadableInputError as error:
                return str(error)
            else:
                if count := len(self._given_up):
                    note = f"The server would not send {format_count(count, 'mail')}. Each check asks again."
                    self._importer.log.note(self._watch.location, note)
                return None

    def _fetch_new_mail(self) -> None:
        location, password = self._watch.location, mail_login.read_password(self._watch)
        with imap.open_folder(self._context.network, parse_address(location), password) as folder:
            self._restart_if_outdated(folder.uid_validity)
            for uids in self._batches(folder):
                self._requested = uids
                mails = folder.fetch_mails(uids)
                self._requested, self._failures_in_a_row = [], 0
                if not self._is_still_watched():
                    return
                if mails:
                    self._import(mails)
                self.cursor.advance(uids, is_stored=True)
                self._save_progress()
                if self._should_pause():
                    self.is_paused = True
                    return

    def _batches(self, folder: imap.ImapFolder) -> Iterator[list[int]]:
        """Yield the new mails, and then each postponed mail alone."""
        uids = folder.uids_after(self.cursor.last_uid)
        for start in range(0, len(uids), MAX_BATCH_MAILS):
            self._requested = uids[start : start + MAX_BATCH_MAILS]
            yield from split_by_size(folder.sizes(self._requested))
        yield from [[uid] for uid in self.cursor.postponed if uid not in self._given_up]

    def _record_failure(self) -> None:
        """Postpone a batch that fails twice, so that one damaged mail cannot block the rest."""
        uids, self._requested = self._requested, []
        self._failures_in_a_row += 1
        if uids and uids[0] in self.cursor.postponed:
            self._given_up.update(uids)
            self.cursor.advance(uids, is_stored=False)
        elif uids and uids == self._last_failed and len(self.cursor.postponed) < _MAX_POSTPONED:
            self.cursor.advance(uids, is_stored=False)
        self._last_failed = uids

    def _import(self, mails: list[bytes]) -> None:
        """Read the mails together, so that replies find their thread."""
        location = self._watch.location
        try:
            self._importer.add_mail(location, b"".join(mails))
        except Exception:  # One mail that breaks the reader must not cost the rest. It fails again, and is reported.
            for mail in mails:
                with self._importer.log.catch_errors(location):
                    self._importer.add_mail(location, mail)

    def _restart_if_outdated(self, uid_validity: int) -> None:
        """Reading from the start doubles nothing, since a mail is known by its content and not by its UID."""
        options = digest(*(repr(self._watch.options[name]) for name in ("learn", "me", "date_order"))).hex()[:12]
        if self.cursor.last_uid and self.cursor.uid_validity != uid_validity:
            self._importer.log.note(self._watch.location, "The server renumbered this folder, so it is read again.")
        if (self.cursor.options, self.cursor.uid_validity) != (options, uid_validity):
            self.cursor, self._given_up = MailboxCursor(options, uid_validity), set()

    def _is_still_watched(self) -> bool:
        """The user may remove or forget the watch during a long first import."""
        with self._context.database.read() as tx:
            return any(watch.number == self._watch.number for watch in watches.list_watches(tx))

    def _save_progress(self) -> None:
        # Facts are learnt when the check ends. If it is killed before that, its mails must be read again.
        seen = self._watch.seen if self._watch.options["learn"] else {"mailbox": asdict(self.cursor)}
        with self._context.database.write() as tx:
            watches.save_progress(tx, self._watch.number, seen)


def split_by_size(mails: list[imap.MailSize]) -> Iterator[list[int]]:
    batch: list[int] = []
    total = 0
    for uid, size in mails:
        if batch and total + size > MAX_BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(uid)
        total += size
    if batch:
        yield batch
