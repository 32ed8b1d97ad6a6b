"""`add`: from paths, URLs, streams and records to stored documents. One bad input does not stop the rest."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from stilltrue.clock import from_micros, to_micros
from stilltrue.context import Context
from stilltrue.disk import is_file_missing
from stilltrue.documents import DIRECT_INPUT, UPLOAD_PREFIX, Document, SourceVersion, digest
from stilltrue.errors import EmbedderError, StilltrueError, UnreadableInputError, UsageError
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.ingest import file_versions, whatsapp_matching
from stilltrue.ingest.batches import BatchWriter
from stilltrue.ingest.exports import ExportImporter, is_export_record
from stilltrue.ingest.learn_facts import FactLearner
from stilltrue.ingest.locations import display_location, expand_home, is_url, normalize_location, normalize_url
from stilltrue.ingest.masking import ImportMasker
from stilltrue.ingest.project_scopes import TranscriptScopes
from stilltrue.ingest.report import ImportLog
from stilltrue.models import ocr
from stilltrue.net import FetchedPage, strip_credentials
from stilltrue.results.ingest import AddReport, FileVersionPair
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.search.embedding import EmbeddingIndexer
from stilltrue.settings import SETTINGS, Settings
from stilltrue.sources import folders
from stilltrue.sources.browsers import history
from stilltrue.sources.calendars.reader import read_calendar
from stilltrue.sources.files.pdf import read_pdf
from stilltrue.sources.files.records import records_to_documents
from stilltrue.sources.formats import (
    READERS_ALLOWING_EMPTY,
    READERS_BY_EXTENSION,
    SNIFF_BYTES,
    TIME_DEPENDENT_READERS,
    USER_MESSAGE_READERS,
    choose_reader,
    is_supported_name,
)
from stilltrue.sources.inputs import MB, LabeledRecords, SourceInput, content_digest
from stilltrue.sources.pictures.reader import PICTURE_EXTENSIONS
from stilltrue.store import sources
from stilltrue.store.feature_tables import BodyHandler
from stilltrue.text.formatting import format_count


@dataclass(frozen=True)
class Upload:
    """A file that a browser sent. It has a name but no path."""

    name: str
    stream: BinaryIO
    changed: datetime | None


ImportItem = str | os.PathLike[str] | Mapping[str, Any] | BinaryIO | Upload
ImportInput = ImportItem | Iterable[ImportItem]

MAX_STREAM_MB = 256
_KEY_FILE = "It looks like a file of keys or passwords, and those are never stored."
_NO_SUCH_FILE = "There is no such file or folder. Check the path; a URL starts with https://."


@dataclass(frozen=True)
class ImportOptions:
    date_order: str = "auto"
    learn: bool = False
    me: tuple[str, ...] = ()
    """The user's names and addresses, besides `user`."""
    again: bool = False
    """What was erased is taken in too."""
    is_users: bool = False
    """The user asks for it now, so an export that is named brings its facts."""
    body_handlers: Callable[[], Mapping[str, BodyHandler]] = dict
    """For the features' rows in such an export."""


def resolve_options(
    settings: Settings, date_order: str | None, learn: bool, me: str | Iterable[str] | None
) -> ImportOptions:
    """What is not given comes from the settings."""
    order = settings.get("time.date_order") if date_order is None else str(date_order).strip().lower()
    if order not in SETTINGS["time.date_order"].choices:
        raise UsageError("The order of a date is `dmy` for the day first, or `mdy` for the month first.")
    names = [me] if isinstance(me, str) else list(me) if isinstance(me, Iterable) else [] if me is None else [me]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise UsageError("Give your name as a chat shows it, or your mail address.")
    names = names or (settings.get("user.name").split(",") if learn else [])
    return ImportOptions(order, bool(learn), tuple(name.strip() for name in names if name.strip()))


def embed_pending(report: AddReport, embedding: EmbeddingIndexer, progress: ProgressCallback) -> AddReport:
    """Embeds all that waits."""
    try:
        return replace(report, embedded=embedding.embed_pending(progress))
    except EmbedderError as error:
        return replace(report, notes=[*report.notes, f"Stored for keyword search only. {error}"])


class Importer:
    def __init__(self, context: Context, options: ImportOptions, progress: ProgressCallback) -> None:
        self.remarks = ImportLog()
        self._database = database = context.database
        self._network = context.network
        self._options = options
        self._clock = database.clock
        self._progress = progress
        self._batches = BatchWriter(database, self.remarks.skip, self._report, options.again)
        self.tally = self._batches.tally
        self._exported = ExportImporter(database, options.again, self.tally, options.body_handlers)
        self._exported_lines = 0
        self._projects = TranscriptScopes(database, self.remarks.notes)
        self._secrets = ImportMasker(database, options.again, self.tally)
        self._harvest = FactLearner(context, options.me, progress) if options.learn else None
        self._settings, self._extractor = context.settings, ClaimExtractor(context, progress)
        self._unread_pictures = self._older_versions = 0
        self._new: list[str] = []
        """The locations that had no text before, and have not been compared with the others."""
        self._unclear: list[FileVersionPair] = []
        self._gone_with: dict[bytes, list[str]] = {}

    def run(self, what: ImportInput) -> None:
        if isinstance(what, str | os.PathLike) and not is_url(what) and not os.path.lexists(expand_home(what)):
            raise StilltrueError(f"{os.fspath(what)[:200]}: {_NO_SUCH_FILE} To add text, give [{{'text': …}}].")
        single = isinstance(what, str | os.PathLike | Mapping | Upload) or hasattr(what, "read")
        if not single and (isinstance(what, bytes) or not isinstance(what, Iterable)):
            raise UsageError("Give a path, a URL, an open file, a record, or a list of those.")
        items: Iterable[Any] = [what] if single else what  # type: ignore[assignment]
        self._batches.begin_source(DIRECT_INPUT)
        records = records_to_documents(
            self._sift("records", True, self._records_among(items)),
            self._clock.now(),
            self._clock.zone,
            self._options.date_order,
            partial(self.remarks.skip, "records"),
        )
        for document in records:
            self._put(DIRECT_INPUT, document)

    def add_file(self, path: Path, *, is_named: bool) -> None:
        """A fault is reported, and not raised."""
        with self.remarks.catch_errors(str(path)):
            self._file(path, is_named=is_named)

    def add_page(self, location: str, page: FetchedPage) -> None:
        name = PurePosixPath(unquote(urlsplit(page.url).path))
        self._read(io.BytesIO(page.body), location, name, self._clock.now(), page=page)

    def find_missing_files(self, folder: Path) -> list[str]:
        self._settle_versions()
        with self._database.read() as tx:
            return [
                location
                for location in sources.locations_under(tx, normalize_location(folder))
                if is_file_missing(location)
            ]

    def remove_sources(self, locations: list[str]) -> None:
        for location in locations:
            self._batches.remove_source(location)
        self._batches.flush()

    def finish(self) -> AddReport:
        self._settle_versions()
        self._exported.flush()
        learnt = self._harvest.learn_collected() if self._harvest else []
        notes, tally = self.remarks.notes, self.tally
        if self._exported.observations:
            self._extractor.judge_pending()
            notes += self._extractor.notes
        if self._harvest:
            notes += self._harvest.notes()
        elif self._options.me:
            notes.append("Your name changes nothing without --learn. To be “I” in questions, set user.name.")
        if self._exported.unplaced:
            lacking = format_count(self._exported.unplaced, "observation")
            notes.append(f"Left out {lacking} whose chunk is not here. Add an export whole, and in its order.")
        if self._unread_pictures:
            notes.append(f"Passed over {format_count(self._unread_pictures, 'picture')}. {ocr.INSTALL_HINT}")
        if tally.erased:
            kept_out = format_count(tally.erased, "passage")
            notes.append(
                f"Left out {kept_out}, wholly or in part, that you erased before or that has a text which you forgot. "
                "`stilltrue add --again` takes that in."
            )
        notes += self._secrets.notes()
        self.remarks.add_summary_notes()
        counts = tally.added, tally.unchanged, tally.removed, 0, self._exported.observations
        return AddReport(*counts, self.remarks.skipped, notes, learnt, tally.erased, self._unclear)

    def _settle_versions(self) -> None:
        self._batches.flush()
        replaced, unclear, removed = file_versions.replace_older_versions(self._database, self._new)
        self._new, self._unclear = [], self._unclear + unclear
        self.tally.removed += removed
        for pair in replaced:
            self.remarks.note(display_location(pair.new), f"It replaces its older version, {PurePath(pair.old).name}.")

    def _moved_from(self, version: bytes) -> str | None:
        """A known file with the same bytes that has gone. Equal files are looked up once for all."""
        if version not in self._gone_with:
            with self._database.read() as tx:
                self._gone_with[version] = sorted(
                    filter(is_file_missing, sources.locations_with_digest(tx, version)), reverse=True
                )
        return self._gone_with[version].pop() if self._gone_with[version] else None

    def _sift(self, path: str, is_named: bool, records: LabeledRecords) -> LabeledRecords:
        """Takes out the lines of an export. Any page or file could pose as one, so only a named one counts."""
        for place, record in records:
            if not is_export_record(record):
                yield place, record
            elif not (is_named and self._options.is_users):
                raise UnreadableInputError("It is an export, with facts in it. To bring those in, add the file itself.")
            else:
                self._exported_lines += 1
                try:
                    self._exported.add_record(record)
                except UsageError as error:
                    self.remarks.skip(path, f"{place}: {error}")

    def _records_among(self, items: Iterable[Any]) -> LabeledRecords:
        """Adds the paths, URLs and streams as it meets them, and yields the rest."""
        for number, item in enumerate(items, 1):
            if isinstance(item, str) and is_url(item):
                with self.remarks.catch_errors(strip_credentials(item)):
                    self.add_page(normalize_location(item), self._network.fetch("add a URL", normalize_url(item)))
            elif isinstance(item, str | os.PathLike):
                with self.remarks.catch_errors(os.fspath(item)):
                    self._path(item)
            elif isinstance(item, Upload):
                with self.remarks.catch_errors(item.name):
                    self._upload(item)
            elif hasattr(item, "read"):
                with self.remarks.catch_errors("-"):
                    self._stream(item)
            else:
                yield f"Record {number}", item

    def _path(self, given: str | os.PathLike[str]) -> None:
        path = Path(expand_home(given)).absolute()
        if not os.fspath(given) or not path.exists():
            raise UnreadableInputError(_NO_SUCH_FILE)
        if not path.is_dir():
            return self._file(path, is_named=True)
        seen = self._seen()
        for file in folders.walk_files(path.resolve(), self._database.home, self.remarks.skip_unreadable_folder):
            self.add_file(file, is_named=False)
        if gone := self.find_missing_files(path):
            named = ", ".join(Path(location).name for location in gone[:3]) + (", …" if len(gone) > 3 else "")
            lost = f"It has lost {format_count(len(gone), 'file')} ({named})"
            self.remarks.note(str(path), f"{lost}. Their text is still kept. `stilltrue watch` lets it go with them.")
        if seen == self._seen():
            raise UnreadableInputError("It has no files of a format that `stilltrue add --help` lists.")
        return None

    def _file(self, given: Path, *, is_named: bool) -> None:
        is_picture = given.suffix.lower() in PICTURE_EXTENSIONS and self._settings.get("ocr.in_folders") == "on"
        if is_picture and not (is_named or ocr.is_installed()):
            self._unread_pictures += 1
            return None
        if not (is_named or is_picture or is_supported_name(PurePosixPath(given.name)) or folders.is_key_file(given)):
            return self.remarks.skip_unsupported_format(given.suffix)
        path = given.resolve()
        if folders.is_key_file(given) or folders.is_key_file(path):
            raise UnreadableInputError(_KEY_FILE)
        if path.parent == self._database.home and path.suffix.lower() not in READERS_BY_EXTENSION:
            raise UnreadableInputError("It is one of stilltrue's own files.")
        if not path.is_file():
            raise UnreadableInputError("It is not a regular file. To add what a program prints, pipe it to `add -`.")
        with path.open("rb") as file:
            changed = from_micros(os.fstat(file.fileno()).st_mtime_ns // 1000, self._clock.zone)
            return self._read(
                file, normalize_location(path), PurePosixPath(path.name), changed, path=path, is_named=is_named
            )

    def _upload(self, upload: Upload) -> None:
        name = PurePosixPath(upload.name)
        if folders.is_key_file(name):
            raise UnreadableInputError(_KEY_FILE)
        location = f"{UPLOAD_PREFIX}{content_digest(upload.stream).hex()[:8]}/{name.name}"
        upload.stream.seek(0)
        self._read(upload.stream, location, name, upload.changed or self._clock.now())

    def _stream(self, stream: Any) -> None:
        # Held in memory, since a temporary file would leave the text unencrypted on the disk.
        data = stream.read(MAX_STREAM_MB * MB + 1)
        if len(data) > MAX_STREAM_MB * MB:
            raise UnreadableInputError(f"It is over {MAX_STREAM_MB} MB. Save it as a file and add that.")
        data = data.encode(errors="replace") if isinstance(data, str) else data
        self._read(io.BytesIO(data), "", PurePosixPath(), self._clock.now())

    def _read(
        self,
        stream: BinaryIO,
        location: str,
        name: PurePosixPath,
        time: datetime,
        *,
        path: Path | None = None,
        page: FetchedPage | None = None,
        is_named: bool = True,
    ) -> None:
        reader = choose_reader(stream.read(SNIFF_BYTES), name, page.media_type if page else "", is_named=is_named)
        if reader is None:
            return self.remarks.skip_unsupported_format(name.suffix)
        stream.seek(0)
        with ExitStack() as opened:
            beside = history.journal_files(path) if path and reader is history.read_history else []
            version = content_digest(stream, *(opened.enter_context(other.open("rb")) for other in beside))
        size, now, options = stream.seek(0, os.SEEK_END), self._clock.now(), self._options
        stream.seek(0)
        # A calendar's endless series reach further each month.
        how = (
            options.date_order,
            self._database.scope,
            f"{now:%Y-%m} {is_named}" if reader in TIME_DEPENDENT_READERS else None,
        )
        if reader is read_pdf:  # Its scanned pages are read once there is OCR.
            how = *how[:2], str(ocr.is_installed())
        reading = SourceVersion(location, version + digest(*how), None, to_micros(time)) if location else DIRECT_INPUT
        shown = display_location(location)
        if location:
            with self._database.read() as tx:
                standing = sources.import_state(tx, reading)
            if standing.is_replaced and not options.again:
                self._older_versions += 1
                told = "Passed over, since a newer version was added. `stilltrue add --again` takes it in."
                return self.remarks.note(shown, told) if is_named else None
            if standing.chunks and not (options.again or (options.learn and reader in USER_MESSAGE_READERS)):
                self.tally.unchanged += standing.chunks
                self.tally.erased += standing.left_out
                return self._report()
            if path and not standing.is_known:
                reading = replace(reading, moved_from=self._moved_from(version))
            self._new += [location] * (not (standing.has_text or reading.moved_from or options.again))
        given = SourceInput(
            stream,
            size,
            version,
            name.stem,
            url=path.as_uri() if path else location if page else None,
            time=time,
            zone=self._clock.zone,
            date_order=options.date_order,
            problem=partial(self.remarks.skip, shown),
            note=partial(self.remarks.note, shown),
            sift=partial(self._sift, shown, is_named and not page),
            now=now,
            ocr=self._ocr,
            charset=page.charset if page else None,
            path=path,
            is_named=is_named,
        )
        may_be_empty = reader is read_calendar if page else reader in READERS_ALLOWING_EMPTY and not is_named
        if not (self._store(reading, reader(given), is_outside=bool(page), may_be_empty=may_be_empty) or may_be_empty):
            raise UnreadableInputError("It has no text.")
        return None

    def _store(
        self, reading: SourceVersion, documents: Iterator[Document], *, is_outside: bool, may_be_empty: bool
    ) -> bool:
        """Returns whether there was anything, even a fault."""
        shown = display_location(reading.location)
        problems, exported, chunks = self.remarks.problem_count(shown), self._exported_lines, 0
        readings: dict[str | None, SourceVersion] = {None: reading}
        revised: set[str] = set()
        self._batches.begin_source(reading)
        for document in whatsapp_matching.match_stored_messages(self._database, documents):
            folder = None if self._database.scope or is_outside else document.folder
            scope = self._projects.scope_for_folder(folder) if folder else None
            if folder and not self._options.again and self._projects.was_erased(document):
                self.tally.erased += 1
                chunks += 1
                continue
            if scope not in readings:
                readings[scope] = replace(reading, scope=scope, moved_from=None)
                self._batches.begin_source(readings[scope])
            if document.thread and document.revision is not None:
                revised.add(document.thread)
            chunks += self._put(readings[scope], replace(document, said=None) if is_outside else document)
        # A file is emptied on purpose, and a page by a fault.
        if is_outside and not (chunks or may_be_empty or problems != self.remarks.problem_count(shown)):
            return False
        # While a part cannot be read, it is unknown what the source no longer holds, so nothing goes.
        if problems != self.remarks.problem_count(shown) or exported != self._exported_lines:
            return True
        for one in readings.values() if reading.location else ():
            self._batches.finish_source(one)
        if revised:
            self._batches.remove_old_revisions(reading, revised)
        return chunks > 0

    def _put(self, reading: SourceVersion, document: Document) -> int:
        document = self._secrets.mask(reading, document)
        if self._harvest:
            self._harvest.collect_message(document, reading.scope)
        return self._batches.add_document(reading, document if reading.location else replace(document, key=None))

    def _ocr(self) -> ocr.OcrEngine:
        try:
            return ocr.create_engine(self._settings)
        except ocr.OcrError as error:
            raise UnreadableInputError(str(error)) from error

    def _seen(self) -> int:
        return (
            self.tally.added
            + self.tally.unchanged
            + self.tally.erased
            + len(self.remarks.skipped)
            + self._older_versions
        )

    def _report(self) -> None:
        self._progress(Progress("reading", self.tally.added + self.tally.unchanged))
