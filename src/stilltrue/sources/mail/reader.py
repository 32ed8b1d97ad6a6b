"""A document to a mail, in its thread."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime

from stilltrue.clock import parse_time, to_micros
from stilltrue.documents import MAIL_APP, PARTIAL_MAIL_KIND, Document, Passage, digest
from stilltrue.errors import UsageError
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.inputs import SourceInput, clean_field
from stilltrue.sources.mail import mbox, mime, quoted_text
from stilltrue.sources.mail.mbox import MboxMessage
from stilltrue.text.formatting import format_count

_MAX_RECIPIENTS_SHOWN = 5
_HEADER = re.compile(r"^(?:from|to|subject|date|message-id|received|mime-version|return-path):", re.I | re.M)
_HEAD_END = re.compile(rb"\n\r?\n")
_LINKS = re.compile(rb"^(message-id|references|in-reply-to):([^\n]*+(?:\n[ \t][^\n]*+)*+)", re.I | re.M)
_ID = re.compile(rb"<([^<>\s]+)>")
_REPLY = re.compile(r"\s*(?:\[[^\]]*\] ?)?(?:re|aw|sv|antw|res|odp|回复|答复)(?:\[\d+\])? ?[:：]", re.IGNORECASE)
_FORWARD = re.compile(r"\s*(?:fwd?|wg|tr|rv|enc|转发) ?[:：]", re.IGNORECASE)
# Only a server that takes mail in writes these. Anyone can put the user's name in `From`.
_ARRIVED = ("delivered-to", "received", "received-spf", "return-path", "authentication-results")
# Gmail names its labels in the account's language.
_UNWANTED = frozenset(
    "Spam Trash Bin Papierkorb Corbeille Papelera Lixeira Lixo Cestino Prullenbak Kosz Спам Корзина "
    "迷惑メール ゴミ箱 垃圾邮件 已删除邮件 스팸함 휴지통".split()
)


def is_mail(start: str) -> bool:
    head = re.split(r"\n\r?\n", start.lstrip(), maxsplit=1)[0]
    if re.match(mbox.FROM_LINE_PATTERN, head.encode(errors="replace")):
        return bool(_HEADER.search(head))
    # A note can open with "From:" and "To:" lines. It has none of these.
    is_sent = re.search(r"^(?:message-id|received|mime-version):", head, re.I | re.M)
    return bool(is_sent and re.match(r"[!-9;-~]+:", head) and len(_HEADER.findall(head)) > 2)


def read_mail(given: SourceInput) -> Iterator[Document]:
    threads, unwanted = _MailThreadIndex(given), 0
    is_cut = False
    for number, boxed in enumerate(mbox.split_messages(given.stream), 1):
        try:
            mail = mime.parse(boxed.data)
            if not any(name in mail for name in ("from", "subject", "date", "to", "message-id")):
                given.problem(f"Mail {number}: It has no headers, so it is cut short or is no mail. Export it again.")
                continue
            if not _UNWANTED.isdisjoint(_labels(mail)):
                unwanted += 1
                continue
            body = mime.extract_body(mail)
        except (RecursionError, ValueError, LookupError) as error:
            cause = "its parts are nested too deeply" if isinstance(error, RecursionError) else str(error)[:100]
            given.problem(f"Mail {number}: It cannot be read ({cause}). The others were.")
            continue
        if not boxed.is_whole:
            given.note(f"Mail {number} is over {mbox.MAX_MAIL_MB} MB. Only the text before that was read.")
        is_open = boxed.envelope and not boxed.data.endswith(b"\n")
        is_cut = boxed.is_whole and (body.is_cut or bool(is_open) or not _HEAD_END.search(boxed.data + b"\n"))
        yield from _documents(given, boxed, mail, body._replace(is_cut=is_cut), threads)
    if is_cut:
        given.note("Its last mail may be cut short. All that is there was read. If so, download or export it again.")
    if unwanted:
        given.note(f"Left out {format_count(unwanted, 'mail')} that Gmail has in Spam or Trash.")


class _MailThreadIndex:
    """A first pass over the headers, since a reply often stands before what it answers. Hashes keep it small."""

    def __init__(self, given: SourceInput) -> None:
        self._above: dict[int, int] = {}
        for boxed in mbox.split_messages(given.stream):
            own, above = _message_ids(boxed.data)
            if own:
                self._above[_hash_id(own)] = _hash_id(above[0] if above else own)

    def root(self, name: bytes) -> int:
        at, passed = _hash_id(name), dict[int, None]()
        while at not in passed:
            passed[at], at = None, self._above.get(at, at)
        self._above.update((one, at) for one in passed if one in self._above)
        return at

    def has(self, name: bytes) -> bool:
        return _hash_id(name) in self._above


def _hash_id(name: bytes) -> int:
    return int.from_bytes(digest(name)[:8])


def _message_ids(data: bytes) -> tuple[bytes | None, list[bytes]]:
    """Its own id, and those of the mails before it, the first of them first."""
    end = _HEAD_END.search(data)
    found = {name.lower(): value for name, value in _LINKS.findall(data, 0, end.start() if end else len(data))}
    own = found.get(b"message-id", b"")
    above = _ID.findall(found.get(b"references", b"")) + _ID.findall(found.get(b"in-reply-to", b""))
    return next(iter(_ID.findall(own)), own.strip()) or None, above


def _labels(mail: Message) -> list[str]:
    return mime.decoded_header(mail, "x-gmail-labels").split(",")


def _documents(
    given: SourceInput, boxed: MboxMessage, mail: Message, body: mime.MailBody, threads: _MailThreadIndex
) -> Iterator[Document]:
    own, above = _message_ids(boxed.data)
    subject, stated = clean_field(mime.decoded_header(mail, "subject")), _time(given, mail, boxed.envelope)
    name, address = next(iter(mime.parse_addresses(mail, "from")), ("", ""))
    author = clean_field(f"{name} <{address}>" if name and address and name != address else address or name)
    is_reply, is_forward = bool(above or _REPLY.match(subject or "")), bool(_FORWARD.match(subject or ""))
    parts = quoted_text.split_body(body.text, is_reply=is_reply, is_forward=is_forward)
    attached = "Attached: " + ", ".join(body.attached) if body.attached else ""
    to = [name or address for name, address in mime.parse_addresses(mail, "to", "cc")]
    heading = (
        clean_field("To " + ", ".join(to[:_MAX_RECIPIENTS_SHOWN]) + ", …" * (len(to) > _MAX_RECIPIENTS_SHOWN))
        if to
        else None
    )
    chunks = chunk_record(f"{parts.text}\n\n{attached}") or chunk_record(subject or "")
    # A list or a scanner adds lines to one copy of a mail, so its id counts for more than its words.
    known_by = (own, subject) if own and stated else (own, subject, *(chunk.text for chunk in chunks))
    content = digest(MAIL_APP, address.lower(), to_micros(stated) if stated else None, *known_by)
    thread = f"{MAIL_APP} {threads.root(above[0] if above else own or content):016x}"
    time, ref = stated or given.time, clean_field(own.decode(errors="replace")) if own else None
    is_sent = "Sent" in _labels(mail) or not any(name in mail for name in _ARRIVED)
    is_sent = is_sent and {"Draft", "Drafts"}.isdisjoint(_labels(mail))
    # What it quotes is kept only where that may be all that is known of the earlier mails.
    if not any(map(threads.has, above)) and (quoted := chunk_record(parts.quoted)):
        # Replies with no links have only their subject in common.
        among = thread if above else f"{MAIL_APP} {digest(subject).hex()}"
        passages = [Passage(chunk.text, clean_field(f"Quoted by {name or address}")) for chunk in quoted]
        yield Document(
            digest("quoted", content), "quoted", passages, time, bool(stated), None, subject, app=MAIL_APP, thread=among
        )
    yield Document(
        content,
        PARTIAL_MAIL_KIND if body.is_cut else "message",
        [Passage(chunk.text, heading) for chunk in chunks],
        time,
        dated=bool(stated),
        title=subject,
        author=author,
        app=MAIL_APP,
        thread=thread,
        ref=ref,
        said=parts.own if is_sent and not body.is_cut else None,
    )


def _time(given: SourceInput, mail: Message, envelope: str) -> datetime | None:
    """When it was written, or else received, or else put into the box."""
    received = mime.decoded_header(mail, "received").rpartition(";")[2]
    for written in (mime.decoded_header(mail, "date"), received, " ".join(envelope.split()[2:])):
        try:
            time: datetime | str = parsedate_to_datetime(written)
            if isinstance(time, datetime) and time.tzinfo is None and "-0000" in written:
                time = time.replace(tzinfo=UTC)
        except (ValueError, OverflowError, IndexError):
            time = written
        try:
            if written and (moment := parse_time(time, given.zone, given.date_order)).year > 1970:
                return moment
        except UsageError:
            continue
    return None
