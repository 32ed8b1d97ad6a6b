"""Decode the headers, the text and the attachments of one mail."""

import codecs
import email
import mimetypes
import quopri
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from email.errors import CloseBoundaryNotFoundDefect, HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, getaddresses
from encodings import search_function
from typing import NamedTuple, cast

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.files import html
from stilltrue.sources.inputs import clean_field, detect_encoding
from stilltrue.sources.markup.html_display import apply_display

# Mail programs name the old standard and write the wider one.
_SUPERSET_CODECS = {
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
}
_SUPERSET_CODECS |= {"iso2022_jp": "iso2022_jp_ext"}
# The parser works line by line, and most lines of a mailbox are those of attachments. So those are joined.
_ATTACHMENT = re.compile(
    rb"(\n[Cc]ontent-[Tt]ype: ?(?:image|application|audio|video)/[^\n]*+\n(?:[^\n]++\n){0,30}+\n)"
    rb"([A-Za-z0-9+/=\n]{500,})\n"
)
_MIN_BASE64_LINE = 60
_SIGNATURE_TYPE = re.compile(r"application/(?:x-)?(?:pkcs7|pgp)-signature")
_TRACKING_URL = re.compile(r"(https?://[^\s/]++)[^\s<>\")\]]{200,}+")
_PADDING = re.compile("(?:[\u034f\u200b-\u200d\u00ad\ufeff][ \u00a0\u2007]?){3,}")
_GAP = re.compile(r"\n(?:[^\S\n]*+\n)++")
_STRUCK_TAG = re.compile(rb"<(?:s|strike|del)[\s>]", re.IGNORECASE)
_TRANSFER = "content-transfer-encoding"
# Gmail's Indent button makes a blockquote with this margin.
_QUOTE = "blockquote[not(contains(@style, 'margin:0 0 0 40px') or contains(@style, 'margin: 0 0 0 40px'))]"
_QUOTES = f".//{_QUOTE}[not(ancestor::{_QUOTE})]"
# Plain text this short, beside far more HTML, only says "view this in a browser".
_STUB_CHARACTERS = 200


class Attachment(NamedTuple):
    part: Message
    file_name: str | None

    @property
    def media_type(self) -> str:
        return self.part.get_content_type()

    @property
    def name(self) -> str:
        """An invitation often has no name, and is called by its media type's ending."""
        ending = ".ics" if self.media_type == "text/calendar" else mimetypes.guess_extension(self.media_type)
        return self.file_name or f"attachment{ending or ''}"

    @property
    def is_embedded_picture(self) -> bool:
        return _is_picture_with_id(self.part) and self.part.get_content_disposition() != "attachment"

    def read(self) -> bytes:
        if self.part.is_multipart():  # The parser takes an attached mail's base64 for the body of that mail.
            return b64decode(_payload(cast(Message, self.part.get_payload(0))) + b"==")
        return _payload(self.part)

    def charset_of(self, data: bytes) -> str | None:
        """A file's byte order mark counts for more than the mail program's guess."""
        has_mark = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return None if has_mark else _codec_name(self.part.get_content_charset())


class MailBody(NamedTuple):
    text: str
    attached: list[str]
    """The names of its attachments, without logos."""
    attachments: list[Attachment]
    is_cut: bool


def parse(data: bytes) -> Message:
    """Parse with the `compat32` policy, since the newer policy takes ten times as long over the headers."""
    return email.message_from_bytes(_ATTACHMENT.sub(_join_lines, data.replace(b"\r\n", b"\n")))


def _join_lines(attachment: re.Match[bytes]) -> bytes:
    is_base64 = b"base64" in attachment[1].lower() or attachment[2].find(b"\n") >= _MIN_BASE64_LINE
    return attachment[1] + attachment[2].replace(b"\n", b"") + b"\n" if is_base64 else attachment[0]


def decoded_header(mail: Message, name: str) -> str:
    return _decode_encoded_words(_raw_header(mail, name))


def parse_addresses(mail: Message, *names: str) -> list[tuple[str, str]]:
    """Return pairs of name and address. A name is decoded after the list is split, since it may hold a comma."""
    written = [value[:10_000] for name in names if (value := _raw_header(mail, name).strip(" ,;"))]
    found = [
        (_decode_encoded_words(name), address)
        for value in written
        for name, address in getaddresses([value])
        if name or address
    ]
    # "Costa, Ana <ana@…>" without its quotes is one person.
    if len(written) == 1 and not all("@" in address for _, address in found or [("", "")]):
        name, _, address = _decode_encoded_words(written[0]).removesuffix(">").rpartition("<")
        return [(name.strip(' "'), address)]
    return found


def extract_body(mail: Message, *, is_styled: bool = True) -> MailBody:
    """Without `is_styled`, HTML gives the text that identifies a mail with no id, which must never change."""
    attached: list[Attachment] = []
    text = "\n\n".join(filter(None, _texts(mail, attached, is_styled)))
    is_cut = any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in mail.defects)
    text = _TRACKING_URL.sub(r"\1/…", text if text.isascii() else _PADDING.sub(" ", text))
    names = [name for part, name in attached if name and not _is_picture_with_id(part)]
    files = [one for one in attached if not _SIGNATURE_TYPE.fullmatch(one.media_type)]
    return MailBody(_GAP.sub("\n\n", text).rstrip(), names, files, is_cut)


def _is_picture_with_id(part: Message) -> bool:
    return part.get_content_maintype() == "image" and "content-id" in part


def _texts(part: Message, attached: list[Attachment], is_styled: bool) -> Iterator[str]:
    """Yield the text of a part and its children, and add their attachments to `attached`."""
    kind, inner = part.get_content_type(), part.get_payload() if part.is_multipart() else []
    children = [child for child in inner if isinstance(child, Message)]
    if kind == "multipart/alternative":
        yield _best_alternative(children, attached, is_styled)
    elif children and not (kind == "message/rfc822" and _is_still_encoded(part, children[0])):
        for child in children:
            if kind == "message/rfc822":
                about = "".join(f"\n{name}: {decoded_header(child, name)}" for name in ("From", "Date", "Subject"))
                yield f"----- Forwarded message -----{about}"
            yield from _texts(child, attached, is_styled)
    elif (name := _file_name(part)) or part.get_content_disposition() == "attachment" or _is_file_type(kind):
        attached.append(Attachment(part, name))
    elif kind in ("text/plain", "text/html") or kind.startswith("multipart/"):
        yield _decode_text_part(part, is_styled)


def _is_still_encoded(part: Message, inner: Message) -> bool:
    return _raw_header(part, _TRANSFER).lower() == "base64" and not inner.keys()


def _is_file_type(kind: str) -> bool:
    return kind.startswith(("application/", "image/")) or kind in ("text/calendar", "message/rfc822")


def _best_alternative(alternatives: list[Message], attached: list[Attachment], is_styled: bool) -> str:
    """Take the first alternative that has text, unless it is a stub and a later one is much longer.

    Plain text cannot show what is struck out, so HTML that strikes something out is taken too.
    """
    text = ""
    for part in alternatives:
        is_stub, has_strikeout = len(text) < _STUB_CHARACTERS, is_styled and _has_strikeout(part)
        if not (is_stub or has_strikeout or part.is_multipart()):
            attached += [Attachment(part, None)] if _is_file_type(part.get_content_type()) else []
            continue
        other = "\n\n".join(_texts(part, attached, is_styled)).strip()
        if not text or (has_strikeout and other) or (is_stub and len(other) > max(3 * len(text), _STUB_CHARACTERS)):
            text = other
    return text


def _has_strikeout(part: Message) -> bool:
    pages = (_payload(one) for one in part.walk() if one.get_content_type() == "text/html")
    return any(b"line-through" in page or _STRUCK_TAG.search(page) for page in pages)


def _decode_text_part(part: Message, is_styled: bool) -> str:
    text = _decode_bytes(_payload(part), part.get_content_charset()).replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":
        gap = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!^--) \n(?![>\n])", gap, text, flags=re.MULTILINE)
    return _html_to_text(text, is_styled) if part.get_content_type() == "text/html" else text


def _payload(part: Message) -> bytes:
    """Decode a part's bytes, without the padding spaces that the standard library would keep."""
    encoding = _raw_header(part, _TRANSFER).lower()
    del part[_TRANSFER]
    if encoding == "base64":
        part[_TRANSFER] = encoding
    data = part.get_payload(decode=True)
    data = data if isinstance(data, bytes) else b""
    del part[_TRANSFER]
    part[_TRANSFER] = encoding  # The part may be decoded again.
    is_quoted = encoding == "quoted-printable"
    return quopri.decodestring(b"\n".join(line.rstrip() for line in data.split(b"\n"))) if is_quoted else data


def _html_to_text(source: str, is_styled: bool) -> str:
    """Convert HTML to text, marking quotations with "> " as plain mail does."""
    try:
        page = html.parse_html(source)
    except UnreadableInputError:
        return ""
    if is_styled:
        with suppress(UnreadableInputError):  # A mail is worth more than its style sheet.
            apply_display(page)
    for quote in page.xpath(_QUOTES):
        text = "\n".join(f"> {line}" for line in html.visible_text(quote).split("\n"))
        quote.clear(keep_tail=True)
        quote.tag, quote.text = "pre", text
    return html.visible_text(page)


def _file_name(part: Message) -> str | None:
    written = part.get_param("filename", header="content-disposition") or part.get_param("name")
    return clean_field(_decode_encoded_words(collapse_rfc2231_value(written))) if written else None


def _raw_header(mail: Message, name: str) -> str:
    wanted = name.lower()
    value: str = next((value for key, value in mail.raw_items() if key.lower() == wanted), "")
    if not value.isascii():
        data = value.encode("ascii", "surrogateescape")
        is_utf8 = "\ufffd" not in data.decode(errors="replace")
        value = _decode_bytes(data, "utf-8" if is_utf8 else mail.get_content_charset())
    return " ".join(value.split())


def _decode_encoded_words(value: str) -> str:
    if "=?" not in value:
        return value
    try:
        parts = decode_header(value[:10_000])
    except (HeaderParseError, ValueError):
        return value
    return "".join(
        part if isinstance(part, str) else _decode_bytes(part, charset or "raw-unicode-escape")
        for part, charset in parts
    )


def _decode_bytes(data: bytes, charset: str | None) -> str:
    return data.decode(_codec_name(charset) or detect_encoding(data), "replace")


def _codec_name(charset: str | None) -> str | None:
    codec = search_function(re.sub(r"[^\w-]", "", (charset or "").partition("*")[0])[:40] or "ascii")
    if codec is None or codec.name == "ascii" or not codec._is_text_encoding:
        return None
    return _SUPERSET_CODECS.get(codec.name, codec.name)
