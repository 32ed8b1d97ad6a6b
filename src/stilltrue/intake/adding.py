"""`add`: from paths, URLs, streams and records to stored documents. One bad input does not stop the rest."""

import hashlib
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO
from urllib.parse import unquote, urldefrag, urlsplit

from stilltrue.clock import from_micros
from stilltrue.documents import Document, digest, plain
from stilltrue.errors import StilltrueError, UnreadableError, UsageError
from stilltrue.intake.batches import Batches, is_gone
from stilltrue.intake.exports import ReadingBack, is_exported
from stilltrue.net import Network, without_login
from stilltrue.results import OnProgress, Progress, Skipped, counted
from stilltrue.sources import folders
from stilltrue.sources.formats import BY_ENDING, SNIFF_BYTES, reader_for
from stilltrue.sources.inputs import MB, Input, Records
from stilltrue.sources.records import from_records
from stilltrue.store.database import Database
from stilltrue.store.documents import DIRECT, Reading, count_if_current, locations_under

Item = str | os.PathLike[str] | Mapping[str, Any] | BinaryIO
Addable = Item | Iterable[Item]

MAX_STREAM_MB = 256
MAX_PROBLEMS_SHOWN = 20
_NO_SUCH_FILE = "There is no such file or folder. Check the path; a URL starts with https://."


def location_of(source: str | os.PathLike[str]) -> str:
    """The form in which a path or URL is stored."""
    text = os.fspath(source)
    if _is_url(text):
        return without_login(urldefrag(text).url)
    return os.fsencode(os.path.realpath(_expanded(text))).decode(errors="backslashreplace")


class Import:
    """With `again`, what was erased is taken in too. With `is_users`, an export that is named brings its facts."""

    def __init__(
        self, database: Database, network: Network, date_order: str, progress: OnProgress, again: bool, is_users: bool
    ) -> None:
        self.skipped: list[Skipped] = []
        self.notes: list[str] = []
        self._database = database
        self._network = network
        self._date_order = date_order
        self._clock = database.clock
        self._problems: Counter[str] = Counter()
        self._other_endings: Counter[str] = Counter()
        self._progress = progress
        self._batches = Batches(database, self._skip, self._report, again)
        self.tally = self._batches.tally
        self.exported = ReadingBack(database, again, self.tally)
        self._again, self._is_users = again, is_users
        self._exported_lines = 0

    def run(self, what: Addable) -> None:
        if isinstance(what, str | os.PathLike) and not _is_url(what) and not os.path.lexists(_expanded(what)):
            raise StilltrueError(f"{os.fspath(what)[:200]}: {_NO_SUCH_FILE} To add text, give [{{'text': …}}].")
        single = isinstance(what, str | os.PathLike | Mapping) or hasattr(what, "read")
        if not single and (isinstance(what, bytes) or not isinstance(what, Iterable)):
            raise UsageError("Give a path, a URL, an open file, a record, or a list of those.")
        items: Iterable[Any] = [what] if single else what  # type: ignore[assignment]
        self._batches.begin(DIRECT)
        records = from_records(
            self._sift("records", True, self._records_among(items)),
            self._clock.now(),
            self._clock.zone,
            self._date_order,
            partial(self._skip, "records"),
        )
        for document in records:
            self._put_direct(document)
        self._batches.flush()
        self.exported.flush()
        self._sum_up()

    def _sift(self, path: str, is_named: bool, records: Records) -> Records:
        """Takes out the lines of an export. Any page or file could pose as one, so only a named one counts."""
        for place, record in records:
            if not is_exported(record):
                yield place, record
            elif not (is_named and self._is_users):
                raise UnreadableError("It is an export, with facts in it. To bring those in, add the file itself.")
            else:
                self._exported_lines += 1
                try:
                    self.exported.take(record)
                except UsageError as error:
                    self._skip(path, f"{place}: {error}")

    def _records_among(self, items: Iterable[Any]) -> Records:
        """Adds the paths, URLs and streams as it meets them, and yields the rest."""
        for number, item in enumerate(items, 1):
            if isinstance(item, str) and _is_url(item):
                with self._reporting(without_login(item)):
                    self._url(item)
            elif isinstance(item, str | os.PathLike):
                with self._reporting(os.fspath(item)):
                    self._path(item)
            elif hasattr(item, "read"):
                with self._reporting("-"):
                    self._stream(item)
            else:
                yield f"Record {number}", item

    def _path(self, given: str | os.PathLike[str]) -> None:
        path = Path(_expanded(given)).absolute()
        if not os.fspath(given) or not path.exists():
            raise UnreadableError(_NO_SUCH_FILE)
        if not path.is_dir():
            return self._file(path, is_named=True)
        seen = self._seen()
        for file in folders.files_under(path.resolve(), self._database.home, self._unlisted):
            if folders.has_known_ending(file) or folders.is_key_file(file):
                with self._reporting(str(file)):
                    self._file(file, is_named=False)
            else:
                self._other_endings[file.suffix.lower()] += 1
        self._batches.flush()
        self._note_what_is_gone(path)
        if seen == self._seen():
            raise UnreadableError("It has no text, Markdown, HTML, PDF, DOCX or JSON Lines files.")
        return None

    def _file(self, given: Path, *, is_named: bool) -> None:
        path = given.resolve()
        if folders.is_key_file(given) or folders.is_key_file(path):
            raise UnreadableError("It looks like a file of keys or passwords, and those are never stored.")
        if path.parent == self._database.home and path.suffix.lower() not in BY_ENDING:
            raise UnreadableError("It is one of stilltrue's own files.")
        if not path.is_file():
            raise UnreadableError("It is not a regular file. To add what a program prints, pipe it to `add -`.")
        with path.open("rb") as file:
            changed = from_micros(os.fstat(file.fileno()).st_mtime_ns // 1000, self._clock.zone)
            self._read(file, location_of(path), path.as_uri(), PurePosixPath(path.name), changed, is_named)

    def _url(self, url: str) -> None:
        page = self._network.fetch("add a URL", urldefrag(url).url)
        name = PurePosixPath(unquote(urlsplit(page.url).path))
        location = location_of(url)
        self._read(
            io.BytesIO(page.body), location, location, name, self._clock.now(), False, page.media_type, page.charset
        )

    def _stream(self, stream: Any) -> None:
        # Held in memory, since a temporary file would leave the text unencrypted on the disk.
        data = stream.read(MAX_STREAM_MB * MB + 1)
        if len(data) > MAX_STREAM_MB * MB:
            raise UnreadableError(f"It is over {MAX_STREAM_MB} MB. Save it as a file and add that.")
        data = data.encode(errors="replace") if isinstance(data, str) else data
        self._read(io.BytesIO(data), "", None, PurePosixPath(), self._clock.now(), True)

    def _read(
        self,
        stream: BinaryIO,
        location: str,
        url: str | None,
        name: PurePosixPath,
        time: datetime,
        is_named: bool,
        media_type: str = "",
        charset: str | None = None,
    ) -> None:
        reader = reader_for(stream.read(SNIFF_BYTES), name.suffix, media_type)
        stream.seek(0)
        version = digest(hashlib.file_digest(stream, "sha256").digest())  # type: ignore[call-overload]
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        reading = Reading(location, version) if location else DIRECT
        with self._database.read() as tx:
            if location and not self._again and (stored := count_if_current(tx, reading)):
                self.tally.unchanged += stored
                return self._report()
        shown = location or "-"
        problems, exported = self._problems[shown], self._exported_lines
        problem, note = partial(self._skip, shown), partial(self._note, shown)
        zone, order = self._clock.zone, self._date_order
        sift = partial(self._sift, shown, is_named)
        given = Input(stream, size, version, name.stem, url, time, zone, order, problem, note, sift, charset)
        documents = reader(given)
        self._batches.begin(reading)
        chunks = sum(self._batches.put(reading, d) if location else self._put_direct(d) for d in documents)
        # While a part cannot be read, it is unknown what the source no longer holds, so nothing goes.
        if problems == self._problems[shown] and exported == self._exported_lines:
            if location:
                self._batches.finish(reading)
            if not chunks:
                raise UnreadableError("It has no text.")
        return None

    def _put_direct(self, document: Document) -> int:
        return self._batches.put(DIRECT, replace(document, key=None))

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            self._skip(path, str(error))
        except StilltrueError:
            raise
        except OSError as error:
            self._skip(path, f"It cannot be read: {error.strerror or error}.")
        except Exception as error:  # A parser that trips over one odd file must not end the import.
            self._skip(path, f"It cannot be read ({type(error).__name__}: {str(error)[:200]}). Save it again.")

    def _seen(self) -> int:
        return self.tally.added + self.tally.unchanged + self.tally.erased + len(self.skipped)

    def _report(self) -> None:
        self._progress(Progress("reading", self.tally.added + self.tally.unchanged))

    def _unlisted(self, error: OSError) -> None:
        self._skip(str(error.filename), f"It cannot be read: {error.strerror}.")

    def _skip(self, path: str, reason: str) -> None:
        self._problems[path] += 1
        if self._problems[path] <= MAX_PROBLEMS_SHOWN:
            self.skipped.append(Skipped(plain(path), plain(reason)))

    def _note(self, path: str, text: str) -> None:
        if len(self.notes) < MAX_PROBLEMS_SHOWN:
            self.notes.append(plain(f"{path}: {text}"))

    def _note_what_is_gone(self, folder: Path) -> None:
        with self._database.read() as tx:
            gone = [location for location in locations_under(tx, location_of(folder)) if is_gone(location)]
        if gone:
            named = ", ".join(Path(location).name for location in gone[:3]) + (", …" if len(gone) > 3 else "")
            self._note(str(folder), f"It has lost {counted(len(gone), 'file')} ({named}). Their text is still kept.")

    def _sum_up(self) -> None:
        for path, count in self._problems.items():
            if count > MAX_PROBLEMS_SHOWN:
                self.skipped.append(
                    Skipped(plain(path), f"And {count - MAX_PROBLEMS_SHOWN:,} more that were not read.")
                )
        if self.exported.unplaced:
            lacking = counted(self.exported.unplaced, "observation")
            self.notes.append(f"Left out {lacking} whose chunk is not here. Add an export whole, and in its order.")
        if self.tally.erased:
            kept_out = counted(self.tally.erased, "passage")
            self.notes.append(f"Left out {kept_out} that you erased before. `stilltrue add --again` takes that in.")
        if others := self._other_endings:
            commonest = ", ".join(ending for ending, _ in others.most_common(5)) + (", …" if len(others) > 5 else "")
            self.notes.append(
                f"Passed over {counted(others.total(), 'file')} of other kinds ({plain(commonest)}). "
                "A text file of any kind is read when you name it."
            )


def _expanded(path: str | os.PathLike[str]) -> str:
    # Not `Path.expanduser`, which raises for a name such as "~notes".
    return os.path.expanduser(path).replace("\0", " ")  # noqa: PTH111


def _is_url(item: object) -> bool:
    return isinstance(item, str) and bool(re.match(r"https?://", item, re.IGNORECASE))
