"""Choose the reader for an input, and read ZIP files. README.md has the steps for a new format."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO, cast
from urllib.parse import quote

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources import folders
from stilltrue.sources.browsers import history
from stilltrue.sources.browsers.bookmarks import is_bookmarks, read_bookmarks
from stilltrue.sources.browsers.safari import is_safari_export, read_safari_export
from stilltrue.sources.calendars.reader import is_calendar, read_calendar
from stilltrue.sources.chats import claude_parts
from stilltrue.sources.chats.chatgpt import is_chatgpt, read_chatgpt
from stilltrue.sources.chats.claude import is_claude, read_claude
from stilltrue.sources.chats.slack import is_slack, read_slack
from stilltrue.sources.chats.telegram import is_telegram, read_telegram
from stilltrue.sources.chats.whatsapp import is_whatsapp, read_whatsapp
from stilltrue.sources.files import notion, zips
from stilltrue.sources.files.captions import is_captions, read_captions
from stilltrue.sources.files.docx import read_docx
from stilltrue.sources.files.epub import read_epub
from stilltrue.sources.files.html import read_html
from stilltrue.sources.files.pdf import read_pdf
from stilltrue.sources.files.plain_text import read_markdown, read_text
from stilltrue.sources.files.records import looks_like_records, read_records
from stilltrue.sources.files.tables import read_table
from stilltrue.sources.files.zip_packages import OLE_SIGNATURE
from stilltrue.sources.former_readers import read_unless_erased
from stilltrue.sources.inputs import FormatReader, SourceInput, ZipMember, content_digest, detect_encoding
from stilltrue.sources.mail import reader as mail
from stilltrue.sources.office import msg
from stilltrue.sources.office.detection import find_package_reader, starts_like_package
from stilltrue.sources.office.odt import read_odt
from stilltrue.sources.office.pptx import read_pptx
from stilltrue.sources.office.rtf import is_rtf, read_rtf
from stilltrue.sources.office.xlsx import read_xlsx
from stilltrue.sources.pictures.reader import PICTURE_EXTENSIONS, is_picture, read_picture
from stilltrue.sources.transcripts import claude_code, codex, cursor, gemini, opencode, vscode
from stilltrue.text.formatting import format_count

SNIFF_BYTES = 16384
MAX_INNER_ZIP_DEPTH = 2


def read_mail(source: SourceInput) -> Iterator[Document]:
    return mail.read_mail(source, _choose_attachment_reader)


def read_msg(source: SourceInput) -> Iterator[Document]:
    return msg.read_msg(source, _choose_attachment_reader)


def read_claude_manifest(source: SourceInput) -> Iterator[Document]:
    return claude_parts.read_manifest(source, read_zip)


READERS_BY_EXTENSION: dict[str, FormatReader] = {
    **dict.fromkeys((".txt", ".text", ".rst", ".org", ".adoc", ".log"), read_text),
    **dict.fromkeys((".md", ".markdown", ".mdx"), read_markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".jsonl", ".ndjson"), read_records),
    **dict.fromkeys((".csv", ".tsv"), read_table),
    **dict.fromkeys((".vtt", ".srt"), read_captions),
    **dict.fromkeys((".mbox", ".mbx", ".eml"), read_mail),
    **dict.fromkeys((".ics", ".ical"), read_calendar),
    ".pdf": read_pdf,
    ".docx": read_docx,
    **dict.fromkeys((".xlsx", ".xlsm"), read_xlsx),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx"), read_pptx),
    ".odt": read_odt,
    ".epub": read_epub,
}
READERS_BY_MEDIA_TYPE: dict[str, FormatReader] = {
    "text/html": read_html,
    "application/xhtml+xml": read_html,
    "application/pdf": read_pdf,
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": read_docx,
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": read_xlsx,
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": read_pptx,
    "application/vnd.oasis.opendocument.text": read_odt,
    "application/epub+zip": read_epub,
    "text/csv": read_table,
    "text/tab-separated-values": read_table,
}
# Files with these endings can be anything. In a folder they are read only if they turn out to be an export.
_AMBIGUOUS_EXTENSIONS = (".json", ".zip", ".sqlite", ".db")
# These formats are told by their signature alone, since plain text and ordinary mail get the same endings.
_SIGNATURE_EXTENSIONS = (".rtf", ".msg")
_PACKAGE_READERS = (read_docx, read_xlsx, read_pptx, read_odt, read_epub)
_ABOVE_JSON = re.compile(r"(?:\s*+(?://|```)[^\n]*+)++")
TRANSCRIPT_READERS = (
    claude_code.read_claude_code,
    codex.read_codex,
    cursor.read_cursor,
    gemini.read_gemini,
    opencode.read_opencode,
    vscode.read_vscode,
)
_CONVERSATIONS = (
    read_chatgpt,
    read_claude,
    *TRANSCRIPT_READERS,
    read_claude_manifest,
    read_whatsapp,
    read_telegram,
    read_slack,
    read_mail,
    read_msg,
)
_EXPORTS = (
    *_CONVERSATIONS,
    claude_parts.read_projects,
    claude_parts.read_account_part,
    read_calendar,
    history.read_history,
    read_safari_export,
    *notion.READERS_BY_EXTENSION.values(),
)


def is_supported_name(name: PurePosixPath) -> bool:
    """Whether a file in a folder or a ZIP is worth opening. A name with no extension, such as README, is text."""
    ending = folders.split_ending(name)[1].lower()
    is_mail_file = bool(re.search(r"[:;!]2,\w*$|^\d{10}\.[\w#]*\d[\w#]*\.", name.name))  # As a maildir names it.
    is_known = (
        not ending or ending in READERS_BY_EXTENSION or ending in (*_AMBIGUOUS_EXTENSIONS, *_SIGNATURE_EXTENSIONS)
    )
    return is_mail_file or (is_known and not folders.is_app_generated(name))


def choose_reader(
    start: bytes, name: PurePosixPath, media_type: str = "", *, is_named: bool = True
) -> FormatReader | None:
    """Choose by a binary signature, then by an export's first bytes, then by media type or extension."""
    ending = name.suffix.lower()
    if start.lstrip().startswith((b"-----BEGIN", b"Bag Attributes")) and b"PRIVATE KEY" in start:
        raise UnreadableInputError("It is a private key, which is never stored.")
    if start.startswith(b"%PDF-"):
        return read_pdf
    if is_picture(start) or (start and ending in PICTURE_EXTENSIONS):
        return read_picture if is_named or ending in PICTURE_EXTENSIONS else None
    declared = READERS_BY_MEDIA_TYPE.get(media_type) or READERS_BY_EXTENSION.get(ending)
    if is_rtf(start):
        return read_rtf
    if start.startswith(OLE_SIGNATURE):
        return declared if declared in _PACKAGE_READERS else read_msg if is_named or ending == ".msg" else None
    if starts_like_package(start) and ending != ".zip":
        return partial(_read_package, declared or _choose_archive_reader(start, name, media_type))
    if start.startswith(b"PK\x03\x04") and not declared:
        return _choose_archive_reader(start, name, media_type)
    if start.startswith(history.SQLITE_MAGIC):
        return _choose_database_reader(start, name, is_named)
    return _choose_text_reader(start, name, declared, is_named)


def _choose_attachment_reader(data: bytes, name: PurePosixPath, media_type: str) -> FormatReader | None:
    """Choose as for a file in a folder. Senders misname files, so the signature or the media type may stand in."""
    start = data[:SNIFF_BYTES]
    if is_picture(start):
        return read_picture
    if not (
        is_supported_name(name) or media_type in READERS_BY_MEDIA_TYPE or start.startswith(b"%PDF-") or is_rtf(start)
    ):
        return None
    # Windows calls a CSV file an Excel workbook, so an ending that we know counts for more than the media type.
    return choose_reader(start, name, "" if name.suffix.lower() in READERS_BY_EXTENSION else media_type, is_named=False)


def _choose_database_reader(start: bytes, name: PurePosixPath, is_named: bool) -> FormatReader | None:
    if opencode.is_opencode(name.name):
        return opencode.read_opencode
    return history.read_history if is_named or history.is_history(start, name.name) else None


def _choose_archive_reader(start: bytes, name: PurePosixPath, media_type: str) -> FormatReader:
    ending = name.suffix.lower()
    if claude_parts.is_account_part(name.name):
        return claude_parts.read_account_part
    if ending == ".zip" or "zip" in media_type:
        return read_zip
    if b"word/" in start:
        return read_docx
    return partial(_read_package, read_text) if ending else read_zip


def _read_package(fallback: FormatReader, source: SourceInput) -> Iterator[Document]:
    """Read a document that is a ZIP by what it holds, whatever its name says."""
    if fallback not in _PACKAGE_READERS and not zipfile.is_zipfile(source.stream):
        raise UnreadableInputError("It is cut short or damaged. Download it again.")
    return (find_package_reader(source) or fallback)(source)


def _choose_text_reader(
    start: bytes, name: PurePosixPath, declared: FormatReader | None, is_named: bool
) -> FormatReader | None:
    if notion.is_notion(name):
        return notion.READERS_BY_EXTENSION[name.suffix]
    ending = name.suffix.lower()
    may_be_export = ending in ("", ".txt", ".json", ".jsonl", ".html", ".htm") or not declared
    if start and may_be_export and (export_reader := _detect_export_reader(start, name)):
        return export_reader
    if ending in _AMBIGUOUS_EXTENSIONS and not is_named:
        return None
    if not start:  # An emptied file of any format has no chunks.
        return read_text
    if declared or ending == ".zip":
        return declared or read_zip
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html")):
        return read_html
    is_nested = ending == ".json" and re.match(rb'(?:\s*(?:\[|\{\s*"[^"]*"\s*:)){100}', start)
    return read_records if looks_like_records(start) or is_nested else read_text


def _detect_export_reader(start: bytes, name: PurePosixPath) -> FormatReader | None:
    text = start.decode(detect_encoding(start), "replace").lstrip("\ufeff")
    tests: tuple[tuple[Callable[[str], bool], FormatReader], ...] = (
        (is_telegram, read_telegram),
        (partial(is_slack, name=name.name), read_slack),
        (is_safari_export, read_safari_export),
        (codex.is_codex, codex.read_codex),
        (gemini.is_gemini, gemini.read_gemini),
        (cursor.is_cursor, cursor.read_cursor),
        (vscode.is_vscode, vscode.read_vscode),
        (claude_code.is_claude_code, claude_code.read_claude_code),
        (is_chatgpt, read_chatgpt),
        (claude_parts.is_manifest, read_claude_manifest),
        (claude_parts.is_projects, claude_parts.read_projects),
        (is_claude, read_claude),
        (is_bookmarks, read_bookmarks),
        (is_calendar, read_calendar),
        (is_captions, read_captions),
        (mail.is_mail, read_mail),
        (partial(is_whatsapp, name=name.name), read_whatsapp),
    )
    if re.fullmatch(r"conversations.*\.json", name.name) and re.fullmatch(r"\s*\[\s*\]\s*", text):
        return read_chatgpt
    json_exports = (is_chatgpt, is_claude, is_telegram, partial(is_slack, name=name.name), is_safari_export)
    if (above := _ABOVE_JSON.match(text)) and any(matches(text[above.end() :]) for matches in json_exports):
        raise UnreadableInputError(
            "It is an export with a comment or a code fence around its JSON. Remove those lines."
        )
    return next((reader for matches, reader in tests if matches(text)), None)


def read_zip(source: SourceInput) -> Iterator[Document]:
    """Read a ZIP like a folder. If the ZIP was only found in a folder, read just the exports in it."""
    if source.is_named and (package_reader := find_package_reader(source)):
        return package_reader(source)
    return _read_zip_members(source, zips.UnpackLimit(source))


def _read_zip_members(source: SourceInput, limit: zips.UnpackLimit) -> Iterator[Document]:
    with ExitStack() as opened:
        members = notion.open_parts(source, zips.list_members(source), opened)
        limit.add(members)
        source, skipped = replace(source, zip_folders=zips.group_by_folder(members)), 0
        html_copies = folders.chatgpt_html_copies(PurePosixPath(member.name) for member in members)
        for member in sorted(members, key=lambda member: member.name):
            name = PurePosixPath(member.name)
            if name in html_copies or any(map(folders.is_hidden, name.parts)) or folders.is_key_file(name):
                continue
            if not is_supported_name(name):
                skipped += 1
                continue
            try:
                for document in _read_zip_member(source, member, limit):
                    yield document if document.key is None else replace(document, key=f"{name} {document.key}")
            except UnreadableInputError as error:
                source.problem(error.as_message(f"{name}: "))
            except (zipfile.BadZipFile, zlib.error, EOFError) as error:
                source.problem(f"{name}: It is damaged ({str(error)[:100]}). Download it again.")
    if skipped and source.is_named:
        source.note(f"Passed over {format_count(skipped, 'file')} of other kinds in it, such as pictures.")


def _read_zip_member(source: SourceInput, member: ZipMember, limit: zips.UnpackLimit) -> Iterator[Document]:
    name = PurePosixPath(member.name)
    with cast(BinaryIO, member.open()) as stream:
        reader = choose_reader(stream.read(SNIFF_BYTES), name, is_named=False)
        if reader is None or not member.size or not (source.is_named or reader in (*_EXPORTS, read_zip)):
            return
        stream.seek(0)
        version = content_digest(stream)
        stream.seek(0)
        inner = replace(
            source,
            stream=stream,
            size=member.size,
            version=version,
            charset=None,
            path=None,
            zip_path=name,
            # On iOS every chat is `_chat.txt`, and the ZIP has its name.
            name=source.name if name.stem == "_chat" else folders.split_ending(name)[0],
            url=source.url and f"{source.url}#{quote(member.name)}",
            time=member.time or source.time,
            problem=lambda text: source.problem(f"{name}: {text}"),
            note=lambda text: source.note(f"{name}: {text}"),
        )
        yield from _read_inner_zip(inner, limit) if reader is read_zip else read_unless_erased(reader, inner)


def _read_inner_zip(source: SourceInput, limit: zips.UnpackLimit) -> Iterator[Document]:
    if source.depth >= MAX_INNER_ZIP_DEPTH:
        source.note("It is a ZIP that lies too deep in others, and was not read. Unpack it, and add that.")
        return
    with zips.copy_inner_zip(source.stream) as copy:
        yield from _read_zip_members(replace(source, stream=copy, depth=source.depth + 1), limit)


USER_MESSAGE_READERS = (*_CONVERSATIONS, read_captions, read_records, read_zip)
"""The readers whose documents may be the user's own words."""
TIME_DEPENDENT_READERS = (read_calendar, read_zip)
"""The readers that may yield more from the same bytes as time passes."""
READERS_ALLOWING_EMPTY = (*_EXPORTS, read_bookmarks, read_zip, read_picture)
"""The readers for which it is no error if a file in a folder has no text."""
READERS_WITHOUT_TEXT = (claude_parts.read_account_part, *TRANSCRIPT_READERS)
"""The readers for which it is no error even if the user named the file."""
