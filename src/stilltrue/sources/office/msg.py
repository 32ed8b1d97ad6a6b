"""Read Outlook's .msg files, by rewriting each as the mail that the mail reader knows."""

import io
import mimetypes
from collections.abc import Iterator
from dataclasses import replace
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime, formataddr
from typing import Any

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.files.zip_packages import PASSWORD_MESSAGE
from stilltrue.sources.inputs import SourceInput, clean_field
from stilltrue.sources.mail.attachments import AttachmentReaderChooser
from stilltrue.sources.mail.reader import read_mail
from stilltrue.sources.office.rtf import rtf_text

MAX_MB = 256
# The numbers are the ids of MAPI properties.
_LINK_HEADERS = {"Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}
_SENDER_NAME, _SENDER_SMTP_ADDRESS, _SENDER_ADDRESS = 0x0C1A, 0x5D01, 0x0C1F
_DELIVERY_TIME, _COMPRESSED_RTF = 0x0E06, 0x1009
_SHORT_FILE_NAME, _CONTENT_ID = 0x3704, 0x3712
_EMBEDDED_MESSAGE, _PROPERTIES = "__substg1.0_3701000D", "__properties_version1.0"


def read_msg(source: SourceInput, choose_reader: AttachmentReaderChooser) -> Iterator[Document]:
    from oxmsg import Message as OutlookMessage

    source.check_size_limit(MAX_MB)
    try:
        _check_is_message(source)
        data = _as_mail(OutlookMessage.load(source.stream)).as_bytes()
    except UnreadableInputError:
        raise
    except Exception as error:  # Two of the libraries raise plain `Exception`s for damaged input.
        raise UnreadableInputError("It is damaged. Save it again from the program that made it.") from error
    for document in read_mail(replace(source, stream=io.BytesIO(data), size=len(data)), choose_reader):
        # Mail from a colleague on the same server has no delivery headers, so it looks like mail that the user sent.
        yield replace(document, own_words=None)


def _check_is_message(source: SourceInput) -> None:
    """Other Office files come in the same container."""
    import olefile

    with olefile.OleFileIO(source.stream) as container:
        if container.exists("EncryptedPackage"):
            raise UnreadableInputError(PASSWORD_MESSAGE)
        if not container.exists(_PROPERTIES):
            raise UnreadableInputError(
                "It is not an Outlook message. If it is an older Office file, save it as DOCX, XLSX or PPTX."
            )
    source.stream.seek(0)


def _as_mail(message: Any) -> Message:
    if message.message_class.lower() == "ipm.note.smime" and not (message.body or message.html_body):
        raise UnreadableInputError("It is encrypted. Open it in Outlook, save it as text, and add that.")
    html = message.html_body or ""
    mail = MIMEMultipart(_subparts=[_body(message), *(_attachment(one, html) for one in message.attachments)])
    for name, value in _headers(message).items():
        if value := " ".join((value or "").replace("\0", "").split()):
            mail[name] = value
    return mail


def _headers(message: Any) -> dict[str, str | None]:
    text = message.properties.str_prop_value
    sent = message.sent_date or message.properties.date_prop_value(_DELIVERY_TIME)
    headers = {name.lower(): text(property_id) for name, property_id in _LINK_HEADERS.items()} | {
        "from": _address(text(_SENDER_NAME), text(_SENDER_SMTP_ADDRESS) or text(_SENDER_ADDRESS)),
        "to": ", ".join(_address(person.name, person.email_address) for person in message.recipients),
        "date": sent and format_datetime(sent),
    }
    # The headers that the mail arrived with make it the same mail as its copy in a mailbox.
    original = {name.lower(): value for name, value in message.message_headers.items() if str(value).isascii()}
    return {name: original.get(name) or value for name, value in headers.items()} | {"subject": message.subject}


def _address(name: str | None, address: str | None) -> str:
    """Exchange's internal addresses, such as /O=EXCHANGELABS/…, are left out."""
    name, address = clean_field(name) or "", clean_field(address) or ""
    if "@" in address and address.isascii():
        return formataddr((name, address))
    return name and formataddr((name, ""))


def _body(message: Any) -> Message:
    """Prefer a formatted body, since the plain one has the struck-out text too."""
    from compressed_rtf import decompress

    if html := message.html_body:
        return MIMEText(html, "html", "utf-8")
    text, packed = message.body or "", message.properties.binary_prop_value(_COMPRESSED_RTF)
    rtf = decompress(packed) if packed else b""
    if rtf and (not text.strip() or b"\\strike" in rtf):
        text, _ = rtf_text(rtf)
    return MIMEText(text.rstrip("\0"), "plain", "utf-8")


def _attachment(attachment: Any, html: str) -> Message:
    if embedded := _embedded_message(attachment):
        return MIMEMessage(_as_mail(embedded))
    text = attachment.properties.str_prop_value
    name = clean_field(attachment.file_name or text(_SHORT_FILE_NAME)) or "attachment"
    part = MIMEApplication(attachment.file_bytes or b"")
    if (media_type := mimetypes.guess_type(name)[0]) and not media_type.startswith("message/"):
        part.set_type(media_type)
    is_in_body = (content_id := clean_field(text(_CONTENT_ID))) and f"cid:{content_id}" in html
    if is_in_body:
        part["Content-ID"] = "<embedded>"
    part.add_header("Content-Disposition", "inline" if is_in_body else "attachment", filename=name)
    return part


def _embedded_message(attachment: Any) -> Any:
    """The library does not open these. They differ from a whole file only by 8 bytes less before their properties."""
    from oxmsg import Message as OutlookMessage

    for storage in attachment._storage.storages:
        if storage.name == _EMBEDDED_MESSAGE and any(stream.name == _PROPERTIES for stream in storage.streams):
            streams = [
                replace(stream, bytes_=bytes(8) + stream.bytes_) if stream.name == _PROPERTIES else stream
                for stream in storage.streams
            ]
            return OutlookMessage(replace(storage, streams=tuple(streams)))
    return None
