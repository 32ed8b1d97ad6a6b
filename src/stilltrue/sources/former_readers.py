"""Keep erased text out of the formats that 0.1.0 stored as plain text, markup included.

An erasure knows only the wording that was stored. A better reader words the same text differently, so the import filter
would let it back in. Such a file is therefore first read the former way, to see whether any of that text was erased.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.browsers.safari import read_safari_export
from stilltrue.sources.chats.slack import read_slack
from stilltrue.sources.chats.telegram import read_telegram
from stilltrue.sources.files import notion
from stilltrue.sources.files.html import read_html
from stilltrue.sources.files.plain_text import read_text
from stilltrue.sources.files.records import read_records
from stilltrue.sources.files.tables import read_table
from stilltrue.sources.inputs import FormatReader, SourceInput
from stilltrue.sources.office.rtf import read_rtf

_FORMER_READERS: dict[FormatReader, tuple[FormatReader, ...]] = {
    read_rtf: (read_text,),
    notion.read_notion_page: (read_text,),
    notion.read_notion_html: (read_html,),
    notion.read_notion_database: (read_table,),
    **dict.fromkeys((read_telegram, read_slack, read_safari_export), (read_records, read_text)),
}


def read_unless_erased(reader: FormatReader, source: SourceInput) -> Iterator[Document]:
    """Read the source, or raise if this reader would bring back text that was erased in its former wording."""
    if source.find_erased and reader in _FORMER_READERS:
        erased: set[str] = set()
        for former in _FORMER_READERS[reader]:
            erased |= source.find_erased(_read_quietly(former, source))
        has_text = erased and any(True for _ in _read_quietly(reader, source))
        if has_text and not erased <= source.find_erased(_read_quietly(reader, source)):
            raise UnreadableInputError(
                "Some of its text was erased when this format was read another way, and would come back. "
                "To read it anyway, add it with --again, and then forget that text once more."
            )
        source.stream.seek(0)
    return reader(source)


def _read_quietly(reader: FormatReader, source: SourceInput) -> Iterator[Document]:
    source.stream.seek(0)
    with suppress(UnreadableInputError):
        yield from reader(replace(source, problem=_ignore, note=_ignore, filter_records=iter))


def _ignore(message: str) -> None:
    """The real reading reports the same problems."""
