"""Keep out the text that was erased as version 0.1.0 worded it.

An erasure knows only the wording that was stored. A better reader words the same text differently, so the import filter
would let it back in. Where the former wording can still be made, the file is first read that way, to see whether any of
it was erased. Where it cannot, a file with such an erasure is not read.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.browsers.safari import read_safari_export
from stilltrue.sources.chats.slack import read_slack
from stilltrue.sources.chats.telegram import read_telegram
from stilltrue.sources.chats.whatsapp import read_whatsapp
from stilltrue.sources.files import notion
from stilltrue.sources.files.plain_text import read_markdown, read_text
from stilltrue.sources.files.records import read_records
from stilltrue.sources.files.tables import read_table
from stilltrue.sources.inputs import FormatReader, SourceInput
from stilltrue.sources.office.rtf import read_rtf

AGAIN_ADVICE = "To read it as it is read now, add it with --again, and then forget that text once more."

_FORMER_READERS: dict[FormatReader, tuple[FormatReader, ...]] = {
    read_text: (read_text, read_whatsapp),  # A diary was taken for a chat.
    read_table: (read_table,),
    **dict.fromkeys((read_markdown, read_rtf, notion.read_notion_page), (read_text,)),
    notion.read_notion_database: (read_table,),
    **dict.fromkeys((read_telegram, read_slack, read_safari_export), (read_records, read_text)),
}
_CAN_READ_VERBATIM = (read_text, read_markdown, read_table)
_KINDS_WITHOUT_FORMER_READER = ("docx", "html", "pdf", "picture")


def read_unless_erased(reader: FormatReader, source: SourceInput) -> Iterator[Document]:
    """Read the source, or raise if this reader would bring back text that was erased in its former wording."""
    verbatim = replace(source, is_verbatim=True)
    if source.find_erased and reader in _FORMER_READERS:
        erased = set[str]().union(
            *(source.find_erased(_read_quietly(one, verbatim)) for one in _FORMER_READERS[reader])
        )
        has_text = erased and any(True for _ in _read_quietly(reader, source))
        if has_text and not erased <= source.find_erased(_read_quietly(reader, source)):
            if not (reader in _CAN_READ_VERBATIM and erased <= source.find_erased(_read_quietly(reader, verbatim))):
                raise would_come_back()
            source.note(f"It was read with its markup, so that its erased text stays out. {AGAIN_ADVICE}")
            source = verbatim
        source.stream.seek(0)
    for document in reader(source):
        if source.has_old_erasure and document.kind in _KINDS_WITHOUT_FORMER_READER:
            raise would_come_back()
        yield document


def would_come_back() -> UnreadableInputError:
    return UnreadableInputError(f"Text that you erased from it in an earlier version would come back. {AGAIN_ADVICE}")


def _read_quietly(reader: FormatReader, source: SourceInput) -> Iterator[Document]:
    source.stream.seek(0)
    with suppress(UnreadableInputError):
        yield from reader(replace(source, problem=_ignore, note=_ignore, filter_records=iter))


def _ignore(message: str) -> None:
    """The real reading reports the same problems."""
