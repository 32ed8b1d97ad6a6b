"""`add`: from paths, URLs, streams and records to stored documents. One bad input does not stop the rest."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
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
from stilltrue.documents import CODING_ASSISTANTS, DIRECT_INPUT, UPLOAD_PREFIX, Document, SourceVersion, digest
from stilltrue.errors import StilltrueError, UnreadableInputError, UsageError
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.forget.old_erasures import find_old_erasures, lift_old_erasure
from stilltrue.ingest import file_versions, transcript_matching, whatsapp_matching
from stilltrue.ingest.batches import BatchWriter
from stilltrue.ingest.exports import ExportImporter, is_export_record
from stilltrue.ingest.folder_files import KEY_FILE_REASON, should_open
from stilltrue.ingest.learn_facts import FactLearner
from stilltrue.ingest.locations import display_location, expand_home, is_url, normalize_location, normalize_url
from stilltrue.ingest.masking import ImportMasker
from stilltrue.ingest.options import ImportOptions
from stilltrue.ingest.project_scopes import TranscriptScopes
from stilltrue.ingest.report import ImportLog
from stilltrue.ingest.rewound_facts import undo_rewound_facts
from stilltrue.messages import user_message
from stilltrue.models import ocr
from stilltrue.net import FetchedPage, strip_credentials
from stilltrue.results.ingest import AddReport, PossibleFileVersions
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.search.language_survey import count_new_text
from stilltrue.sources import folders
from stilltrue.sources.browsers import history
from stilltrue.sources.calendars.reader import read_calendar
from stilltrue.sources.files.pdf import read_pdf
from stilltrue.sources.files.records import records_to_documents
from stilltrue.sources.formats import (
    READERS_ALLOWING_EMPTY,
    READERS_BY_EXTENSION,
    READERS_WITHOUT_TEXT,
    SNIFF_BYTES,
    TIME_DEPENDENT_READERS,
    USER_MESSAGE_READERS,
    choose_reader,
)
from stilltrue.sources.former_readers import AGAIN_ADVICE, read_unless_erased, would_come_back
from stilltrue.sources.inputs import MB, LabeledRecords, SourceInput, content_digest
from stilltrue.sources.transcripts.messages import HookMessage
from stilltrue.sources.transcripts.opencode import read_opencode
from stilltrue.store import sources
from stilltrue.text.formatting import format_count


@dataclass(frozen=True)
class Upload:
    """A file that a browser sent. It has a name but no path."""

    name: str
    stream: BinaryIO
    changed: datetime | None
    in_folder: bool = False
    """Whether it came in a dropped folder, where a file of no known format is passed over."""


ImportItem = str | os.PathLike[str] | Mapping[str, Any] | BinaryIO | Upload | HookMessage
ImportInput = ImportItem | Iterable[ImportItem]

MAX_STREAM_MB = 256
# Raising this has every source read again. List the documents to rewrite in `old_wording` too.
_READERS_VERSION = 2
# These assistants may rewind a conversation by deleting its last messages. The others only ever add to a transcript.
_APPS_THAT_DELETE = {CODING_ASSISTANTS[name] for name in ("cursor", "gemini", "opencode", "vscode")}
_NO_SUCH_FILE = "There is no such file or folder. Check the path; a URL starts with https://."


@dataclass(frozen=True)
class _OpenSource:
    """A file, page, upload or stream that is ready to be read."""

    stream: BinaryIO
    location: str
    """Empty for a stream."""
    name: PurePosixPath
    time: datetime
    path: Path | None = None
    page: FetchedPage | None = None
    is_named: bool = True
    """Whether the user named it, as opposed to its being found in a folder."""
    version: SourceVersion | None = None
    """Set for a source that arrives in parts. They share a version, so that no part replaces another."""


class Importer:
    """One import. Give it inputs with `run`, `add_file` or `add_page`, and then call `finish`."""

    def __init__(self, context: Context, options: ImportOptions, progress: ProgressCallback) -> None:
        self.log = ImportLog()
        self._database = database = context.database
        self._context, self._network = context, context.network
        self._options = options
        self._clock = database.clock
        self._progress = progress
        self._batches = BatchWriter(database, self.log.skip, self._report_progress, options.again)
        self.tally = self._batches.tally
        self._export_importer = ExportImporter(database, options.again, self.tally, options.body_handlers)
        self._export_line_count = 0
        self._projects = TranscriptScopes(database, self.log.notes)
        self._masker = ImportMasker(database, options.again, self.tally)
        self._learner = FactLearner(context, options.me, progress) if options.learn else None
        self._settings, self._extractor = context.settings, ClaimExtractor(context, progress)
        self._older_versions = 0
        self._new_locations: list[str] = []
        """Sources that had no text before, and have yet to be compared with possible older versions."""
        self._unclear: list[PossibleFileVersions] = []
        self._missing_by_digest: dict[bytes, list[str]] = {}

    def run(self, source: ImportInput) -> None:
        if isinstance(source, str | os.PathLike) and not is_url(source) and not os.path.lexists(expand_home(source)):
            raise StilltrueError(f"{os.fspath(source)[:200]}: {_NO_SUCH_FILE} To add text, give [{{'text': …}}].")
        single = isinstance(source, str | os.PathLike | Mapping | Upload | HookMessage) or hasattr(source, "read")
        if not single and (isinstance(source, bytes) or not isinstance(source, Iterable)):
            raise UsageError("Give a path, a URL, an open file, a record, or a list of those.")
        items: Iterable[Any] = [source] if single else source  # type: ignore[assignment]
        self._batches.begin_source(DIRECT_INPUT)
        records = records_to_documents(
            self._divert_export_lines("records", True, self._add_items(items)),
            self._clock.now(),
            self._clock.zone,
            self._options.date_order,
            partial(self.log.skip, "records"),
        )
        for document in records:
            self._add_document(DIRECT_INPUT, document)

    def add_file(self, path: Path, *, is_named: bool) -> None:
        """Add one file. A failure goes into the report, and is not raised."""
        with self.log.catch_errors(str(path)):
            self._add_file(path, is_named=is_named)

    def add_page(self, location: str, page: FetchedPage) -> None:
        name = PurePosixPath(unquote(urlsplit(page.url).path))
        self._read(_OpenSource(io.BytesIO(page.body), location, name, self._clock.now(), page=page))

    def add_mail(self, location: str, mbox: bytes) -> None:
        """Add more of a mailbox. The mails are on disk when this returns."""
        name, version = PurePosixPath("mail.mbox"), SourceVersion(location, digest(location))
        self._read(_OpenSource(io.BytesIO(mbox), location, name, self._clock.now(), version=version))
        self._batches.flush()

    def find_missing_files(self, folder: Path) -> list[str]:
        self._replace_older_versions()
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
        self._replace_older_versions()
        self._export_importer.flush()
        if self.tally.removed and self._options.is_by_owner:
            undo_rewound_facts(self._context)
        learnt = self._learner.learn_collected() if self._learner else []
        notes, tally = self.log.notes, self.tally
        if self._export_importer.observations:
            self._extractor.judge_pending()
            notes += self._extractor.notes
        if self._learner:
            notes += self._learner.notes()
        elif self._options.me:
            notes.append("Your name changes nothing without --learn. To be “I” in questions, set user.name.")
        if self._export_importer.unplaced:
            lacking = format_count(self._export_importer.unplaced, "statement")
            notes.append(f"Left out {lacking} whose passage is not here. Add an export whole, and in its order.")
        if tally.erased:
            kept_out = format_count(tally.erased, "passage")
            notes.append(user_message("erased_text_left_out", count=kept_out))
        notes += self._masker.notes()
        if tally.added:
            count_new_text(self._database)
        self.log.add_summary_notes()
        counts = tally.added, tally.unchanged, tally.removed, 0, self._export_importer.observations
        return AddReport(*counts, self.log.skipped, notes, learnt, tally.erased, self._unclear)

    def _replace_older_versions(self) -> None:
        self._batches.flush()
        replaced, unclear, removed = file_versions.replace_older_versions(self._database, self._new_locations)
        self._new_locations, self._unclear = [], self._unclear + unclear
        self.tally.removed += removed
        for pair in replaced:
            self.log.note(display_location(pair.new), f"It replaces its older version, {PurePath(pair.old).name}.")

    def _moved_from(self, version: bytes) -> str | None:
        """Return a stored file with the same bytes that is now missing. Equal files share one look-up."""
        if version not in self._missing_by_digest:
            with self._database.read() as tx:
                self._missing_by_digest[version] = sorted(
                    filter(is_file_missing, sources.locations_with_digest(tx, version)), reverse=True
                )
        return self._missing_by_digest[version].pop() if self._missing_by_digest[version] else None

    def _divert_export_lines(self, path: str, is_named: bool, records: LabeledRecords) -> LabeledRecords:
        """Import the lines of an export, and yield the rest. Any file could pose as one, so it must be named."""
        for place, record in records:
            if not is_export_record(record):
                yield place, record
            elif not (is_named and self._options.is_by_owner):
                raise UnreadableInputError("It is an export, with facts in it. To bring those in, add the file itself.")
            else:
                self._export_line_count += 1
                try:
                    self._export_importer.add_record(record)
                except UsageError as error:
                    self.log.skip(path, f"{place}: {error}")

    def _add_items(self, items: Iterable[Any]) -> LabeledRecords:
        """Add the paths, URLs and streams among the items, and yield the rest as records."""
        for number, item in enumerate(items, 1):
            if isinstance(item, str) and is_url(item):
                with self.log.catch_errors(strip_credentials(item)):
                    self.add_page(normalize_location(item), self._network.fetch("add a URL", normalize_url(item)))
            elif isinstance(item, str | os.PathLike):
                with self.log.catch_errors(os.fspath(item)):
                    self._add_path(item)
            elif isinstance(item, Upload):
                with self.log.catch_errors(item.name):
                    self._add_upload(item)
            elif isinstance(item, HookMessage):
                self._add_hook_message(item)
            elif hasattr(item, "read"):
                with self.log.catch_errors("-"):
                    self._add_stream(item)
            else:
                yield f"Record {number}", item

    def _add_hook_message(self, message: HookMessage) -> None:
        self._batches.flush()
        scope = self._project_scope(message.to_document())
        if document := transcript_matching.new_hook_document(self._database, scope, message):
            self._add_in_its_scope({None: DIRECT_INPUT}, document)
            self._batches.flush()

    def _add_path(self, given: str | os.PathLike[str]) -> None:
        path = Path(expand_home(given)).absolute()
        if not os.fspath(given) or not path.exists():
            raise UnreadableInputError(_NO_SUCH_FILE)
        if not path.is_dir():
            return self._add_file(path, is_named=True)
        seen = self._result_count()
        reports = self.log.skip_unreadable_folder, self.log.skip_non_document
        for file in folders.walk_files(path.resolve(), self._database.home, *reports):
            self.add_file(file, is_named=False)
        if gone := self.find_missing_files(path):
            named = ", ".join(Path(location).name for location in gone[:3]) + (", …" if len(gone) > 3 else "")
            lost = f"It has lost {format_count(len(gone), 'file')} ({named})"
            self.log.note(str(path), user_message("deleted_files_kept", problem=lost))
        if seen == self._result_count():
            raise UnreadableInputError(user_message("no_readable_files"))
        return None

    def _add_file(self, given: Path, *, is_named: bool) -> None:
        if not (is_named or should_open(given, self._settings, self.log)):
            return None
        path = given.resolve()
        if folders.is_key_file(given) or folders.is_key_file(path):
            raise UnreadableInputError(KEY_FILE_REASON)
        if path.parent == self._database.home and path.suffix.lower() not in READERS_BY_EXTENSION:
            raise UnreadableInputError("It is one of stilltrue's own files.")
        if not path.is_file():
            raise UnreadableInputError("It is not a regular file. To add what a program prints, pipe it to `add -`.")
        with path.open("rb") as file:
            changed = from_micros(os.fstat(file.fileno()).st_mtime_ns // 1000, self._clock.zone)
            source = _OpenSource(
                file, normalize_location(path), PurePosixPath(path.name), changed, path, None, is_named
            )
            return self._read(source)

    def _add_upload(self, upload: Upload) -> None:
        name = PurePosixPath(upload.name)
        if folders.is_key_file(name):
            raise UnreadableInputError(KEY_FILE_REASON)
        location = f"{UPLOAD_PREFIX}{content_digest(upload.stream).hex()[:8]}/{name if upload.in_folder else name.name}"
        upload.stream.seek(0)
        self._read(
            _OpenSource(
                upload.stream, location, name, upload.changed or self._clock.now(), is_named=not upload.in_folder
            )
        )

    def _add_stream(self, stream: Any) -> None:
        # Held in memory, since a temporary file would leave the text unencrypted on the disk.
        data = stream.read(MAX_STREAM_MB * MB + 1)
        if len(data) > MAX_STREAM_MB * MB:
            raise UnreadableInputError(f"It is over {MAX_STREAM_MB} MB. Save it as a file and add that.")
        data = data.encode(errors="replace") if isinstance(data, str) else data
        self._read(_OpenSource(io.BytesIO(data), "", PurePosixPath(), self._clock.now()))

    def _read(self, source: _OpenSource) -> None:
        page, shown_name = source.page, display_location(source.location)
        opening = source.stream.read(SNIFF_BYTES)
        reader = choose_reader(opening, source.name, page.media_type if page else "", is_named=source.is_named)
        if reader is None:
            self.log.skip_unsupported_format(source.name.suffix)
            return
        content = _content_digest(source, reader)
        version = source.version or (
            self._version_to_import(source, reader, content) if source.location else DIRECT_INPUT
        )
        if version is None:
            return
        old_erasures = find_old_erasures(self._database, version, content, again=self._options.again)
        if old_erasures.is_whole_file:
            raise would_come_back()
        if old_erasures.is_from_this_file and self._keeps_old_reading(version):
            return
        size = source.stream.seek(0, os.SEEK_END)
        source.stream.seek(0)
        reader_input = SourceInput(
            source.stream,
            size,
            content,
            folders.split_ending(source.name)[0],
            url=source.path.as_uri() if source.path else source.location if page else None,
            time=source.time,
            zone=self._clock.zone,
            date_order=self._options.date_order,
            problem=partial(self.log.skip, shown_name),
            note=partial(self.log.note, shown_name),
            filter_records=partial(self._divert_export_lines, shown_name, source.is_named and not page),
            now=self._clock.now(),
            ocr=self._ocr_engine,
            charset=page.charset if page else None,
            path=source.path,
            is_named=source.is_named,
            upload_path=source.name if source.location.startswith(UPLOAD_PREFIX) else None,
            find_erased=old_erasures.find,
            has_old_erasure=old_erasures.is_from_this_file,
        )
        may_be_empty = reader is read_calendar if page else reader in READERS_ALLOWING_EMPTY and not source.is_named
        documents = read_unless_erased(reader, reader_input)
        has_content = self._store(version, documents, is_page=bool(page), may_be_empty=may_be_empty)
        if old_erasures.find and self._options.again:
            self._batches.flush()
            lift_old_erasure(self._database, source.location)
        if not (has_content or may_be_empty or reader in READERS_WITHOUT_TEXT):
            raise UnreadableInputError("It has no text.")
        if not has_content and source.name.suffix.lower() == ".zip":
            self.log.note(shown_name, "It holds no export, so it was passed over. To read its files, add it by itself.")

    def _keeps_old_reading(self, version: SourceVersion) -> bool:
        """Leave an unchanged file as an earlier version read it, and say so. Return False if the file has changed."""
        with self._database.read() as tx:
            count = sources.import_state(tx, version).same_bytes_chunks
        if count:
            self.tally.unchanged += count
            note = f"It was not read again, since text that you erased from it could come back. {AGAIN_ADVICE}"
            self.log.note(display_location(version.location), note)
        return bool(count)

    def _version_to_import(self, source: _OpenSource, reader: object, content: bytes) -> SourceVersion | None:
        """Return `None` if this version is stored already, or has been replaced by a newer file."""
        options, variant = self._options, None
        if reader is read_pdf:  # Scanned pages are read once there is OCR.
            variant = str(ocr.is_installed())
        elif reader in TIME_DEPENDENT_READERS:  # A calendar's endless series reach further each month.
            variant = f"{self._clock.now():%Y-%m} {source.is_named}"
        settings_digest = digest(options.date_order, self._database.scope, variant, _READERS_VERSION)
        version = SourceVersion(source.location, content + settings_digest, None, to_micros(source.time))
        with self._database.read() as tx:
            state = sources.import_state(tx, version)
        if state.is_replaced and not options.again:
            self._older_versions += 1
            if source.is_named:
                note = "Passed over, since a newer version was added. `stilltrue add --again` takes it in."
                self.log.note(display_location(source.location), note)
            return None
        if state.chunks and not (options.again or (options.learn and reader in USER_MESSAGE_READERS)):
            self.tally.unchanged += state.chunks
            self.tally.erased += state.left_out
            self._report_progress()
            return None
        if source.path and not state.is_known:
            version = replace(version, moved_from=self._moved_from(content))
        if not (state.has_text or version.moved_from or options.again):
            self._new_locations.append(source.location)
        return version

    def _store(
        self, version: SourceVersion, documents: Iterator[Document], *, is_page: bool, may_be_empty: bool
    ) -> bool:
        """Store a source's documents, and remove those that it no longer has. Return False if it was empty."""
        shown_name = display_location(version.location)
        problems_before, export_lines_before = self.log.problem_count(shown_name), self._export_line_count
        by_scope: dict[str | None, SourceVersion] = {None: version}
        revised_threads: set[str] = set()
        conversations: set[tuple[str | None, str]] = set()
        self._batches.begin_source(version)
        chunk_count = 0
        for document in whatsapp_matching.match_stored_messages(self._database, documents):
            if document.thread and document.revision is not None:
                revised_threads.add(document.thread)
            admitted = replace(document, own_words=None, folder=None) if is_page else document
            if document.thread and document.kind == "message" and document.app in _APPS_THAT_DELETE:
                conversations.add((self._project_scope(admitted), document.thread))
            chunk_count += self._add_in_its_scope(by_scope, admitted)
        # While a part cannot be read, it is unknown what the source no longer holds, so nothing is removed.
        if problems_before != self.log.problem_count(shown_name) or export_lines_before != self._export_line_count:
            return True
        if is_page and not (chunk_count or may_be_empty):  # A file is emptied on purpose, but a page by a fault.
            return False
        if version.location:
            self._finish_source(by_scope, conversations)
        if revised_threads:
            self._batches.remove_old_revisions(version, revised_threads)
        return chunk_count > 0

    def _finish_source(
        self, by_scope: dict[str | None, SourceVersion], conversations: set[tuple[str | None, str]]
    ) -> None:
        for scope, thread in conversations:
            if scope in by_scope:
                self._batches.remove_dropped_messages(by_scope[scope], thread)
        for scoped_version in by_scope.values():
            self._batches.finish_source(scoped_version)

    def _project_scope(self, document: Document) -> str | None:
        """A transcript goes into the scope of its project, unless the caller is confined."""
        return (
            self._projects.scope_for_folder(document.folder) if document.folder and not self._database.scope else None
        )

    def _add_in_its_scope(self, by_scope: dict[str | None, SourceVersion], document: Document) -> int:
        """Return the document's chunk count."""
        scope = self._project_scope(document)
        if scope in self._options.skipped_scopes:
            return 1
        document = transcript_matching.with_stored_identity(self._database, scope, document)
        if scope and not self._options.again and self._projects.was_erased(document):
            self.tally.erased += 1
            return 1
        if scope not in by_scope:
            by_scope[scope] = replace(by_scope[None], scope=scope, moved_from=None)
            self._batches.begin_source(by_scope[scope])
        if document.kind == "message" and not document.passages and document.app in CODING_ASSISTANTS.values():
            self._batches.remove_message(by_scope[scope], document.content)
            return 0
        return self._add_document(by_scope[scope], document)

    def _add_document(self, source_version: SourceVersion, document: Document) -> int:
        document = self._masker.mask(source_version, document)
        if self._learner:
            self._learner.collect_message(document, source_version.scope)
        return self._batches.add_document(
            source_version, document if source_version.location else replace(document, key=None)
        )

    def _ocr_engine(self) -> ocr.OcrEngine:
        try:
            return ocr.create_engine(self._settings)
        except ocr.OcrError as error:
            raise UnreadableInputError(str(error)) from error

    def _result_count(self) -> int:
        tally = self.tally
        return tally.added + tally.unchanged + tally.erased + len(self.log.skipped) + self._older_versions

    def _report_progress(self) -> None:
        self._progress(Progress("reading", self.tally.added + self.tally.unchanged))


def _content_digest(source: _OpenSource, reader: object) -> bytes:
    """A database's newest rows are in the journal files beside it, so those are hashed too."""
    journals = (
        history.journal_files(source.path) if source.path and reader in (history.read_history, read_opencode) else []
    )
    source.stream.seek(0)
    with ExitStack() as opened:
        return content_digest(source.stream, *(opened.enter_context(path.open("rb")) for path in journals))
