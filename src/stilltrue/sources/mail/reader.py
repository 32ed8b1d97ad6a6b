"""Read mail as one document for each message, grouped into threads."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cache

from stilltrue.clock import parse_time, to_micros
from stilltrue.documents import MAIL_APP, PARTIAL_MAIL_KIND, Document, Passage, digest
from stilltrue.errors import UsageError
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.encoded_data import remove_encoded_data
from stilltrue.sources.inputs import SourceInput, clean_field
from stilltrue.sources.mail import mbox, mime, quoted_text
from stilltrue.sources.mail.attachments import AttachmentReader, AttachmentReaderChooser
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
_RECEIVED_HEADERS = ("delivered-to", "received", "received-spf", "return-path", "authentication-results")
# Gmail names its labels in the account's language.
_SKIPPED_LABELS = frozenset(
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


def read_mail(source: SourceInput, choose_reader: AttachmentReaderChooser) -> Iterator[Document]:
    threads, skipped = _MailThreadIndex(source), 0
    attachments, is_cut = AttachmentReader(source, choose_reader), False
    for number, raw in enumerate(mbox.split_messages(source.stream), 1):
        try:
            mail = mime.parse(raw.data)
            if not any(name in mail for name in ("from", "subject", "date", "to", "message-id")):
                source.problem(f"Mail {number}: It has no headers, so it is cut short or is no mail. Export it again.")
                continue
            if not _SKIPPED_LABELS.isdisjoint(_labels(mail)):
                skipped += 1
                continue
            body = mime.extract_body(mail)
        except (RecursionError, ValueError, LookupError) as error:
            cause = "its parts are nested too deeply" if isinstance(error, RecursionError) else str(error)[:100]
            source.problem(f"Mail {number}: It cannot be read ({cause}). The others were.")
            continue
        if not raw.is_whole:
            source.note(f"Mail {number} is over {mbox.MAX_MAIL_MB} MB. What comes after that was not read.")
        is_open = raw.envelope and not raw.data.endswith(b"\n")
        is_cut = raw.is_whole and (body.is_cut or bool(is_open) or not _HEAD_END.search(raw.data + b"\n"))
        *quoted, document = _documents(source, raw, mail, body._replace(is_cut=is_cut), threads)
        attached = attachments.read(document, body.attachments, is_in_mailbox=bool(raw.envelope))
        yield from (*quoted, replace(document, passages=[*document.passages, *attached]))
    attachments.report()
    if is_cut:
        source.note("Its last mail may be cut short. All that is there was read. If so, download or export it again.")
    if skipped:
        source.note(f"Left out {format_count(skipped, 'mail')} that Gmail has in Spam or Trash.")


class _MailThreadIndex:
    """Built in a first pass over the headers, since a reply often precedes its parent. Hashes keep it small."""

    def __init__(self, source: SourceInput) -> None:
        self._parents: dict[int, int] = {}
        for raw in mbox.split_messages(source.stream):
            own_id, ancestors = _message_ids(raw.data)
            if own_id:
                self._parents[_hash_id(own_id)] = _hash_id(ancestors[0] if ancestors else own_id)

    def root(self, name: bytes) -> int:
        current, path = _hash_id(name), dict[int, None]()
        while current not in path:
            path[current], current = None, self._parents.get(current, current)
        self._parents.update((visited, current) for visited in path if visited in self._parents)
        return current

    def has(self, name: bytes) -> bool:
        return _hash_id(name) in self._parents


def _hash_id(name: bytes) -> int:
    return int.from_bytes(digest(name)[:8])


def _message_ids(data: bytes) -> tuple[bytes | None, list[bytes]]:
    """Return a mail's own id, and its ancestors' ids with the oldest first."""
    end = _HEAD_END.search(data)
    found = {name.lower(): value for name, value in _LINKS.findall(data, 0, end.start() if end else len(data))}
    own_id = found.get(b"message-id", b"")
    ancestors = _ID.findall(found.get(b"references", b"")) + _ID.findall(found.get(b"in-reply-to", b""))
    return next(iter(_ID.findall(own_id)), own_id.strip()) or None, ancestors


def _labels(mail: Message) -> list[str]:
    return mime.decoded_header(mail, "x-gmail-labels").split(",")


def _documents(
    source: SourceInput, raw: MboxMessage, mail: Message, body: mime.MailBody, threads: _MailThreadIndex
) -> Iterator[Document]:
    """Yield what the mail quotes, if that is kept, and then the mail without its attachments."""
    own_id, ancestors = _message_ids(raw.data)
    subject, stated = clean_field(mime.decoded_header(mail, "subject")), _time(source, mail, raw.envelope)
    name, address = next(iter(mime.parse_addresses(mail, "from")), ("", ""))
    is_reply, is_forward = bool(ancestors or _REPLY.match(subject or "")), bool(_FORWARD.match(subject or ""))
    parts = quoted_text.split_body(body.text, is_reply=is_reply, is_forward=is_forward)
    passages = _passages(mail, remove_encoded_data(parts.text), body.attached, subject)

    @cache
    def unstyled() -> tuple[list[Passage], str]:
        """Return the passages and the quoted text, as version 0.1.0 worded them."""
        plain = mime.extract_body(mime.parse(raw.data), is_styled=False)
        split = quoted_text.split_body(plain.text, is_reply=is_reply, is_forward=is_forward)
        return _passages(mail, split.text, plain.attached, subject), split.quoted

    # A list or a scanner adds lines to one copy of a mail, so its id counts for more than its words.
    identity: list[bytes | str | None] = [own_id, subject]
    if not (own_id and stated):
        identity += (passage.text for passage in unstyled()[0])
    content = digest(MAIL_APP, address.lower(), to_micros(stated) if stated else None, *identity)
    document = Document(
        content,
        PARTIAL_MAIL_KIND if body.is_cut else "message",
        passages,
        stated or source.time,
        dated=bool(stated),
        title=subject,
        author=_format_author(name, address),
        app=MAIL_APP,
        thread=f"{MAIL_APP} {threads.root(ancestors[0] if ancestors else own_id or content):016x}",
        ref=clean_field(own_id.decode(errors="replace")) if own_id else None,
        own_words=parts.own_words if _is_sent_by_user(mail) and not body.is_cut else None,
    )
    # Quoted text is kept only where it may be all that is known of the earlier mails.
    sender = name or address
    if not any(map(threads.has, ancestors)) and (quoted := _quoted_passages(remove_encoded_data(parts.quoted), sender)):
        quotation = _quoted_document(document, quoted, bool(ancestors))
        yield source.choose_wording(quotation, lambda: _quoted_passages(unstyled()[1], sender))
    yield source.choose_wording(document, lambda: unstyled()[0])


def _passages(mail: Message, text: str, attachments: list[str], subject: str | None) -> list[Passage]:
    to = [name or address for name, address in mime.parse_addresses(mail, "to", "cc")]
    more = ", …" if len(to) > _MAX_RECIPIENTS_SHOWN else ""
    heading = clean_field(f"To {', '.join(to[:_MAX_RECIPIENTS_SHOWN])}{more}") if to else None
    attached = "Attached: " + ", ".join(attachments) if attachments else ""
    chunks = chunk_record(f"{text}\n\n{attached}") or chunk_record(subject or "")
    return [Passage(chunk.text, heading) for chunk in chunks]


def _quoted_passages(text: str, sender: str) -> list[Passage]:
    return [Passage(chunk.text, clean_field(f"Quoted by {sender}")) for chunk in chunk_record(text)]


def _quoted_document(reply: Document, passages: list[Passage], has_ancestors: bool) -> Document:
    # Replies with no links have only their subject in common.
    thread = reply.thread if has_ancestors else f"{MAIL_APP} {digest(reply.title).hex()}"
    content, time = digest("quoted", reply.content), reply.time
    return Document(content, "quoted", passages, time, reply.dated, title=reply.title, app=MAIL_APP, thread=thread)


def _format_author(name: str, address: str) -> str | None:
    return clean_field(f"{name} <{address}>" if name and address and name != address else address or name)


def _is_sent_by_user(mail: Message) -> bool:
    labels = _labels(mail)
    is_sent = "Sent" in labels or not any(name in mail for name in _RECEIVED_HEADERS)
    return is_sent and {"Draft", "Drafts"}.isdisjoint(labels)


def _time(source: SourceInput, mail: Message, envelope: str) -> datetime | None:
    """Return when the mail was written, or else received, or else put into the mbox."""
    received = mime.decoded_header(mail, "received").rpartition(";")[2]
    for written in (mime.decoded_header(mail, "date"), received, " ".join(envelope.split()[2:])):
        try:
            time: datetime | str = parsedate_to_datetime(written)
            if isinstance(time, datetime) and time.tzinfo is None and "-0000" in written:
                time = time.replace(tzinfo=UTC)
        except (ValueError, OverflowError, IndexError):
            time = written
        try:
            if written and (moment := parse_time(time, source.zone, source.date_order)).year > 1970:
                return moment
        except UsageError:
            continue
    return None
