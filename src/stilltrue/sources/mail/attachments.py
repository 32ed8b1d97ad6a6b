"""Read a mail's attachments, each with the reader of its own format, as further passages of that mail."""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice
from pathlib import PurePosixPath

from stilltrue.clock import localize
from stilltrue.documents import MAIL_APP, Document, Passage, digest
from stilltrue.errors import StilltrueError, UnreadableInputError
from stilltrue.sources import folders
from stilltrue.sources.inputs import FormatReader, SourceInput, clean_field
from stilltrue.sources.mail.mime import Attachment
from stilltrue.sources.pictures.reader import read_picture
from stilltrue.text.formatting import format_count, format_day

AttachmentReaderChooser = Callable[[bytes, PurePosixPath, str], FormatReader | None]
"""Chooses by an attachment's bytes, name and media type. It is passed in, since mail is itself one of the formats."""

MAX_ATTACHMENTS, MAX_DEPTH = 100, 3
# About a thousand pages, or as many rows as this.
MAX_PASSAGES = 5000
# A picture in the body that is smaller than this is a logo or an icon. A pasted screenshot is larger.
_MAX_LOGO_BYTES = 20_000
_MAX_PROBLEMS_SHOWN = 3
_MAX_DAYS_SHOWN = 8


class AttachmentReader:
    """Reads the attachments of one file's mails, and reports together on those that it could not."""

    def __init__(self, source: SourceInput, choose_reader: AttachmentReaderChooser) -> None:
        self._source, self._choose_reader = source, choose_reader
        self._problems: list[str] = []
        self._problem_count = self._unread_pictures = 0
        self._other_endings = Counter[str]()
        self._is_mailbox = False

    @property
    def _is_added_by_itself(self) -> bool:
        source = self._source
        return source.is_named and not (self._is_mailbox or source.zip_path or source.depth)

    def read(self, mail: Document, attachments: list[Attachment], *, is_in_mailbox: bool) -> list[Passage]:
        self._is_mailbox = is_in_mailbox
        passages: list[Passage] = []
        seen: set[bytes] = set()
        for attachment in attachments:
            problems: list[str] = []
            if len(seen) == MAX_ATTACHMENTS or len(passages) > MAX_PASSAGES:
                self._add_problem(mail, attachment, "The mail has too much attached. Save the rest, and add them.")
                break
            try:
                documents = self._documents(mail, attachment, seen, problems.append)
                passages += islice(self._passages(attachment.name, documents), MAX_PASSAGES + 1 - len(passages))
            except UnreadableInputError as error:
                problems.append(error.as_message())
            except StilltrueError:
                raise
            except Exception as error:  # A parser that fails on one odd file must not cost the mailbox.
                problems.append(f"It cannot be read ({type(error).__name__}). Save it again, and add that.")
            if len(passages) > MAX_PASSAGES:
                problems.insert(0, "It is too long, so only its start was read. Save it, and add that.")
            if problems:
                self._add_problem(mail, attachment, problems[0])
        return passages[:MAX_PASSAGES]

    def report(self) -> None:
        """These are notes and not failures, since each mail was stored."""
        source = self._source
        for problem in self._problems:
            source.note(problem)
        if more := self._problem_count - len(self._problems):
            source.note(f"And {format_count(more, 'more attachment')} could not be read in full.")
        # A folder of mails would have the notes below for every other file.
        if source.depth or not (self._is_mailbox or self._is_added_by_itself):
            return
        if others := self._other_endings:
            endings = ", ".join(ending for ending, _ in others.most_common(5)) + (", …" if len(others) > 5 else "")
            source.note(f"Passed over {format_count(others.total(), 'attachment')} of other kinds ({endings}).")
        if self._unread_pictures:
            count = format_count(self._unread_pictures, "attached picture")
            source.note(f"Passed over {count}. To read one, save it and add that.")

    def _add_problem(self, mail: Document, attachment: Attachment, problem: str) -> None:
        self._problem_count += 1
        if len(self._problems) < _MAX_PROBLEMS_SHOWN:
            self._problems.append(f"{attachment.name[:100]}, attached to a mail of {self._day(mail.time)}: {problem}")

    def _documents(
        self,
        mail: Document,
        attachment: Attachment,
        seen: set[bytes],
        report: Callable[[str], None],
    ) -> Iterator[Document]:
        name, data = PurePosixPath(attachment.name.replace("\\", "/")), attachment.read()
        is_logo = attachment.is_embedded_picture and len(data) < _MAX_LOGO_BYTES
        # An invitation comes twice: as a form of the body, and as a file.
        if not data or is_logo or (version := digest(data.replace(b"\r\n", b"\n").strip())) in seen:
            return
        if reader := self._find_reader(name, attachment.media_type, data):
            seen.add(version)
            yield from reader(
                replace(
                    self._source,
                    stream=io.BytesIO(data),
                    size=len(data),
                    version=version,
                    name=name.stem,
                    url=None,
                    time=mail.time,
                    problem=report,
                    note=report,
                    filter_records=iter,  # Anyone can send a file that poses as an export, so it brings in no facts.
                    now=mail.time,
                    charset=attachment.charset_of(data),
                    path=None,
                    is_named=True,
                    zip_path=None,
                    depth=self._source.depth + 1,
                )
            )

    def _find_reader(self, name: PurePosixPath, media_type: str, data: bytes) -> FormatReader | None:
        if folders.may_contain_keys(name):
            raise UnreadableInputError("It looks like a file of keys or passwords, and those are never stored.")
        if self._source.depth >= MAX_DEPTH:
            raise UnreadableInputError(f"It lies over {MAX_DEPTH} attachments deep. Save it, and add that.")
        reader = self._choose_reader(data, name, media_type)
        if reader is read_picture and not self._is_added_by_itself:  # OCR takes a second or more for each.
            self._unread_pictures += 1
            return None
        if reader is None:
            self._other_endings[name.suffix.lower()[:12] or "no ending"] += 1
        return reader

    def _passages(self, name: str, documents: Iterator[Document]) -> Iterator[Passage]:
        for document in _first_occurrences(documents):
            # A mail's subject, or the name of a file in a ZIP.
            part = document.title if document.app == MAIL_APP else document.name
            part = None if part == PurePosixPath(name).stem else part
            opening = self._time_and_author(document)
            for passage in document.passages:
                heading = clean_field(" › ".join(filter(None, (name, part, passage.heading))))
                yield Passage(opening + passage.text, heading, passage.page)
                opening = ""

    def _time_and_author(self, document: Document) -> str:
        """An attached event or message takes the mail's time and author, so its own go into its text."""
        if document.kind == "event":
            return f"{self._day(document.time)}: "
        if document.kind == "speech" and document.author:
            return f"{document.author}: "
        is_message = document.kind == "message" and document.author and document.dated
        return f"{document.author}, {self._day(document.time)}:\n" if is_message else ""

    def _day(self, time: datetime) -> str:
        return format_day(localize(time, self._source.zone))


def _first_occurrences(documents: Iterator[Document]) -> Iterator[Document]:
    """Reduce each series of events to its first, with a line for its next days. Other documents stay as they are."""
    for series, group in groupby(documents, lambda one: one.thread if one.kind == "event" else None):
        if series is None:
            yield from group
            continue
        first, *later = group
        days = [format_day(one.time) for one in later[:_MAX_DAYS_SHOWN]] + ["…"] * (len(later) > _MAX_DAYS_SHOWN)
        opening, *rest = first.passages
        text = f"{opening.text}\nAlso on {', '.join(days)}" if days else opening.text
        yield replace(first, passages=[Passage(text), *rest])
