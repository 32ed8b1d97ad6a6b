"""Read Outlook's .msg files, by rewriting each as the mail that the mail reader knows."""

import io
import mimetypes
from collections.abc import Iterator
from dataclasses import replace
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime, formataddr
from typing import Any

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.files.zip_packages import PASSWORD_MESSAGE
from stilltrue.sources.inputs import SourceInput, clean_field
from stilltrue.sources.mail.reader import read_mail
from stilltrue.sources.office.rtf import rtf_text

MAX_MB = 256
# The numbers are the ids of MAPI properties.
_LINK_HEADERS = {"Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}
_SENDER_NAME, _SENDER_SMTP_ADDRESS, _SENDER_ADDRESS = 0x0C1A, 0x5D01, 0x0C1F
_DELIVERY_TIME, _COMPRESSED_RTF = 0x0E06, 0x1009


def read_msg(source: SourceInput) -> Iterator[Document]:
    from oxmsg import Message as OutlookMessage

    source.check_size_limit(MAX_MB)
    try:
        _check_is_message(source)
        data = _as_mail(OutlookMessage.load(source.stream)).as_bytes()
    except UnreadableInputError:
        raise
    except Exception as error:  # Two of the libraries raise plain `Exception`s for damaged input.
        raise UnreadableInputError("It is damaged. Save it again from the program that made it.") from error
    for document in read_mail(replace(source, stream=io.BytesIO(data), size=len(data))):
        # Mail from a colleague on the same server has no delivery headers, so it looks like mail that the user sent.
        yield replace(document, own_words=None)


def _check_is_message(source: SourceInput) -> None:
    """Other Office files come in the same container."""
    import olefile

    with olefile.OleFileIO(source.stream) as container:
        if container.exists("EncryptedPackage"):
            raise UnreadableInputError(PASSWORD_MESSAGE)
        if not container.exists("__properties_version1.0"):
            raise UnreadableInputError(
                "It is not an Outlook message. If it is an older Office file, save it as DOCX, XLSX or PPTX."
            )
    source.stream.seek(0)


def _as_mail(message: Any) -> Message:
    if message.message_class.lower() == "ipm.note.smime" and not (message.body or message.html_body):
        raise UnreadableInputError("It is encrypted. Open it in Outlook, save it as text, and add that.")
    mail = MIMEMultipart(_subparts=[_body(message), *map(_attachment, message.attachments)])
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


def _attachment(attachment: Any) -> Message:
    name = clean_field(attachment.file_name) or "attachment"
    part = MIMEApplication((attachment.file_bytes if attachment.attached_by_value else None) or b"")
    if (media_type := mimetypes.guess_type(name)[0]) and not media_type.startswith("message/"):
        part.set_type(media_type)
    part.add_header("Content-Disposition", "attachment", filename=name)
    return part
