"""`Memory`, the library's entry point. It checks arguments, and wires the core and the features together."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self, TextIO

from stilltrue.agent.settings import AGENT_SETTINGS
from stilltrue.assistants.inbox import Inbox
from stilltrue.assistants.settings import ASSISTANT_SETTINGS
from stilltrue.capture.settings import CAPTURE_SETTINGS
from stilltrue.clock import Clock
from stilltrue.documents import SCREEN_KIND
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.facts import outdated_chunks
from stilltrue.ids import Id
from stilltrue.messages import user_message
from stilltrue.net import NetworkClient
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.results.search import ActivityHistogram, SearchResult
from stilltrue.search.backlog import BacklogThread
from stilltrue.search.embedding import EmbeddingIndexer
from stilltrue.search.filters import SearchFilters, time_bounds
from stilltrue.search.searcher import Searcher
from stilltrue.settings import SETTINGS, Settings, find_home
from stilltrue.sources.projects import validate_scope
from stilltrue.store.database import Database
from stilltrue.store.logs import outbound
from stilltrue.sync.settings import SYNC_SETTINGS
from stilltrue.travel.settings import TRAVEL_SETTINGS

if TYPE_CHECKING:
    from stilltrue.agent.tasks import Tasks
    from stilltrue.answer.chat.transcripts import TranscriptRegistry
    from stilltrue.answer.chat.turn import ChatHandlers
    from stilltrue.assistants.projects import Projects
    from stilltrue.capture.screen import ScreenService
    from stilltrue.context import Context
    from stilltrue.facts.service import FactService
    from stilltrue.forget.eraser import Eraser
    from stilltrue.ingest.importer import ImportInput
    from stilltrue.ingest.options import ImportOptions
    from stilltrue.ingest.watch.watcher import Watcher
    from stilltrue.models.registry import ModelRegistry
    from stilltrue.results.answers import Answer, Chat, ChatMessage, EventCallback, LocalModel, ModelList
    from stilltrue.results.changes import ChangeScanStatus, ValueChange
    from stilltrue.results.erasures import ErasureReport
    from stilltrue.results.facts import Alias, ChunkDetails, Fact, FactBrief, FactHistory, UndoReport, Verdict
    from stilltrue.results.ingest import AddReport, Watch, WatchCheckResult
    from stilltrue.results.logs import AssistantReadLogEntry, OutboundLogEntry
    from stilltrue.results.projects import ProjectScope
    from stilltrue.results.sync import SyncReport
    from stilltrue.results.tasks import ApprovalCallback, Task
    from stilltrue.results.upkeep import BackupOrExportReport, HealthCheck, HealthReport, MemoryStatus, ReindexReport
    from stilltrue.store.feature_tables import BodyHandler
    from stilltrue.sync.service import SyncService
    from stilltrue.travel.trips import Trips
    from stilltrue.upkeep.locking import KeyLockManager
    from stilltrue.upkeep.provider_keys import ProviderKeys

Location = str | os.PathLike[str]
Time = datetime | date | str

ALL_SETTINGS = SETTINGS | AGENT_SETTINGS | ASSISTANT_SETTINGS | CAPTURE_SETTINGS | SYNC_SETTINGS | TRAVEL_SETTINGS


class Memory:
    """A person's memory, in the folder `home`. Threads may share one, and processes may share a home.

    `now` fixes the clock. With `scope`, it reads and writes that scope alone. `passphrase` opens a
    locked memory. With `assistant`, what is stated is that assistant's word and not the user's.
    """

    def __init__(
        self,
        home: Location | None = None,
        *,
        now: Time | Clock | None = None,
        scope: str | None = None,
        passphrase: str | None = None,
        assistant: str | None = None,
    ) -> None:
        assistant, clock = (
            None if assistant is None else _assistant_name(assistant),
            now if isinstance(now, Clock) else Clock(now),
        )
        self._set_up(Database(find_home(home), validate_scope(scope), clock, passphrase), assistant)

    def _set_up(self, database: Database, assistant: str | None) -> None:
        self._database, self._assistant = database, assistant
        self._inbox: Inbox | None = Inbox(database.home)
        self.config = Settings(self._database.home, ALL_SETTINGS)
        self._network = NetworkClient(
            partial(outbound.record, self._database), lambda: self.config.get("models.download") == "on"
        )
        self._embedding = EmbeddingIndexer(self._database, self.config, self._network)
        self._backlog = BacklogThread(self._database.home, self._embedding)
        self._searcher = Searcher(self._database, self.config, self._embedding, assistant)
        if assistant is not None:
            from stilltrue.answer.masking import mask_results

            mask_results(self, assistant, self._database, self.config)

    @cached_property
    def _context(self) -> Context:
        # Here and below, imports wait until they are needed, so that a search starts quickly.
        from stilltrue.context import Context
        from stilltrue.models.pretrained import ModelLoader
        from stilltrue.models.reader.files import READER_MODEL
        from stilltrue.models.statements.files import STATEMENT_MODEL

        models = ModelLoader(READER_MODEL, self._network), ModelLoader(STATEMENT_MODEL, self._network)
        return Context(
            self._database, self.config, self._network, self._embedding, self._searcher, *models, self._assistant
        )

    @cached_property
    def _facts(self) -> FactService:
        from stilltrue.facts.service import FactService

        return FactService(self._context)

    @cached_property
    def _model_registry(self) -> ModelRegistry:
        from stilltrue.models.registry import ModelRegistry

        return ModelRegistry(self._database.home, self.config, self._network)

    @cached_property
    def _transcripts(self) -> TranscriptRegistry:
        from stilltrue.answer.chat.transcripts import TranscriptRegistry

        return TranscriptRegistry()

    @cached_property
    def screen(self) -> ScreenService:
        """Start and stop the screen recorder, and read what it has recorded."""
        from stilltrue.capture.screen import ScreenService

        return ScreenService(self._context)

    @cached_property
    def trips(self) -> Trips:
        """Destinations, plans, official advice and the map."""
        from stilltrue.travel.trips import Trips

        return Trips(self._context, self._model_registry, self.watch, partial(self._watcher, None))

    @cached_property
    def tasks(self) -> Tasks:
        """List, read and undo the tasks that `do` has run."""
        from stilltrue.agent.tasks import Tasks

        return Tasks(self._context)

    @cached_property
    def projects(self) -> Projects:
        """Each code project's rules, decisions, history and next brief."""
        from stilltrue.assistants.projects import Projects

        return Projects(self._context)

    @property
    def syncing(self) -> SyncService:
        """The status of sync, its passphrase, and running or stopping it."""
        self._require_whole_memory("sync")
        return self._sync_service

    @cached_property
    def _sync_service(self) -> SyncService:
        from stilltrue.sync.service import SyncService

        return SyncService(self._context, _erasers, self._body_handlers)

    @cached_property
    def locking(self) -> KeyLockManager:
        """Whether to offer the user a lock, and checking the current passphrase."""
        from stilltrue.upkeep.locking import KeyLockManager

        self._require_whole_memory("change how the key is kept")
        return KeyLockManager(self._database)

    @cached_property
    def provider_keys(self) -> ProviderKeys:
        """Providers' API keys in the system's keychain."""
        from stilltrue.upkeep.provider_keys import ProviderKeys

        self._require_whole_memory("manage providers' keys")
        return ProviderKeys(self._model_registry.reconnect)

    def add(
        self,
        source: ImportInput,
        *,
        embed: bool = True,
        again: bool = False,
        learn: bool = False,
        me: str | Iterable[str] | None = None,
        date_order: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> AddReport:
        """Import a path, a URL, an open file, a record, or any number of those.

        Text can be searched as soon as it is read. Embedding follows, unless `embed` is false.
        What was erased stays out, unless `again` is true. With `learn`, messages by `user` or `me` yield facts.
        """
        from stilltrue.ingest.options import resolve_options

        if learn:
            self._context.require_owner("learn facts about the user from an import")
        options = replace(resolve_options(self.config, date_order, learn, me), again=again and self._assistant is None)
        return self._import(source, options, progress or _ignore_progress, embed=embed)

    def _import_past_conversations(self, transcripts: list[Path], progress: ProgressCallback) -> AddReport:
        """Import and learn from the transcripts, except those of the projects where capture is off."""
        from stilltrue.assistants.capture_switch import excepted_scopes
        from stilltrue.ingest.options import ImportOptions

        options = ImportOptions(learn=True, skipped_scopes=frozenset(excepted_scopes(self.config)))
        return self._import(transcripts, options, progress, embed=True)

    def _import(
        self, source: ImportInput, options: ImportOptions, progress: ProgressCallback, *, embed: bool
    ) -> AddReport:
        from stilltrue.ingest import importer
        from stilltrue.ingest.embed import embed_pending

        options = replace(options, is_by_owner=self._assistant is None, body_handlers=self._body_handlers)
        self._take_in_if_free()
        job = importer.Importer(self._context, options, progress)
        job.run(source)
        report = job.finish()
        if embed and report.added + report.unchanged:
            report = embed_pending(report, self._context, progress)
            self._backlog.start_if_needed()
        return report

    def replace(self, old: Location, new: Location) -> int:
        """Say that one added file is an older version of another. Return how many of its chunks were removed."""
        from stilltrue.ingest import file_versions, locations

        self._context.require_owner("replace a file")
        _path(old), _path(new)
        return file_versions.replace_version(
            self._database, locations.normalize_location(old), locations.normalize_location(new)
        )

    def watch(
        self,
        source: Location,
        *,
        every: str | float | timedelta | None = None,
        subject: str | None = None,
        attribute: str | None = None,
        kind: str | None = None,
        select: str | None = None,
        line: str | None = None,
        learn: bool = False,
        me: str | Iterable[str] | None = None,
        date_order: str | None = None,
        password: str | Callable[[str], str] | None = None,
        embed: bool = True,
        progress: ProgressCallback | None = None,
    ) -> WatchCheckResult:
        """Add a folder, a file, a URL or a mailbox now, and store it as one to keep current.

        With `subject` and `attribute`, the page's text is the value of that fact. `select` and `line` pick a part.
        `password` is for an `imaps://` mailbox, and goes to the keychain. It may be a function that asks for it.
        """
        from stilltrue.ingest.options import resolve_options
        from stilltrue.ingest.watch import manage, page_facts
        from stilltrue.net import is_mailbox_url

        watcher, rule = self._watcher(progress), page_facts.build_rule(subject, attribute, kind, select, line)
        _path(source)
        options = resolve_options(self.config, date_order or "auto", learn, me)
        if is_mailbox_url(location := os.fspath(source)):
            added = manage.add_mailbox(self._context, location, every, options, rule, password)
        else:
            added = manage.add(self._database, location, every, options, rule)
        return watcher.first_check(*added, embed=embed)

    def watches(self) -> list[Watch]:
        from stilltrue.ingest.watch import manage

        return manage.list_watches(self._database)

    def unwatch(self, id: Location) -> list[Watch]:
        """Remove a watch, by its id, path or URL. What it imported stays."""
        from stilltrue.ingest.watch import manage

        self._context.require_owner("remove a watch")
        return manage.remove(self._database, os.fspath(id) if isinstance(id, os.PathLike) else str(id))

    def check_watches(self, *, embed: bool = True, progress: ProgressCallback | None = None) -> list[WatchCheckResult]:
        """Check every watch now, whether it is due or not."""
        return self._watcher(progress).check_all(embed=embed)

    def keep_watching(self, stop: threading.Event | None = None) -> Generator[WatchCheckResult, None, None]:
        """Run the watches for as long as this is iterated, or until `stop` is set."""
        return self._watcher(None).run(stop or threading.Event())

    def search(
        self,
        query: str,
        limit: int = 10,
        since: Time | None = None,
        until: Time | None = None,
        app: str | None = None,
        *,
        author: str | None = None,
        source: Location | None = None,
        scope: str | None = None,
    ) -> SearchResult:
        """Find chunks by keyword and meaning. The filters are strict; a period in the query only ranks."""
        filters = _filters(since, until, app, author, source, scope)
        result = self._searcher.search(query, limit, filters, follow=True).result
        return outdated_chunks.rerank_outdated_hits(self._database, self.config, result)

    def activity(
        self,
        since: Time | None = None,
        until: Time | None = None,
        app: str | None = None,
        *,
        author: str | None = None,
        scope: str | None = None,
    ) -> ActivityHistogram:
        """Count the chunks by hour, day, week, month or year, in the finest unit that gives at most 120 bars."""
        from stilltrue.search.histogram import activity_histogram

        filters = _filters(since, until, app, author, None, scope)
        with self._database.read() as tx:
            return activity_histogram(*self._searcher.filter_chunks(tx, filters), filters, self._context.calendar())

    def ask(
        self,
        question: str,
        chat: str | None = None,
        *,
        since: Time | None = None,
        until: Time | None = None,
        app: str | None = None,
        author: str | None = None,
        source: Location | None = None,
        scope: str | None = None,
        incognito: bool = False,
        web: bool = False,
        trip: str | None = None,
        on_event: EventCallback | None = None,
    ) -> Answer:
        """Answer from memory with the source of every claim, or say that nothing does. `chat` continues a chat.

        What the question states about the user is learnt, unless the chat is `incognito`. `web` searches the web too.
        `on_event` is told of each stage, and of the text as it is written. An exception from it ends the answer.
        `trip` is the id of the trip that a command such as "skip the castle" is about.
        """
        from stilltrue.answer.chat import turn

        request = turn.TurnRequest(question, _filters(since, until, app, author, source, scope), web, on_event, trip)
        return turn.run_turn(
            self._context, self._model_registry, self._transcripts.open(chat, incognito), request, self._chat_handlers()
        )

    def do(
        self,
        task: str,
        chat: str | None = None,
        *,
        workspace: Location | None = None,
        allow: str | Iterable[str] = (),
        deny: str | Iterable[str] = (),
        ask: str | Iterable[str] = (),
        orchestra: bool = False,
        approve: ApprovalCallback | None = None,
        on_event: EventCallback | None = None,
        stop: threading.Event | None = None,
    ) -> Task:
        """Have the model do a task in `workspace`. A rule is `TOOL` or `TOOL:PATTERN`, and stays with the chat.

        `approve` is asked about calls that need consent; without it they are denied. Setting `stop` ends the task.
        """
        from stilltrue.agent import run_task

        rules = run_task.parse_permission_rules(allow, deny, ask)
        order = run_task.TaskRequest(
            task, chat, workspace, rules, orchestra, approve, on_event, stop or threading.Event()
        )
        return self.tasks.show(Id("task", run_task.run(self._context, self._model_registry, order)))

    def chats(self, limit: int = 50) -> list[Chat]:
        """List the chats, the most recently used first. `forget` deletes one."""
        from stilltrue.answer.chat import history

        return history.list_chats(self._context, limit)

    def messages(self, chat: str) -> list[ChatMessage]:
        from stilltrue.answer.chat import history

        return history.messages(self._context, chat)

    def rename(self, chat: str, title: str | None) -> Chat:
        from stilltrue.answer.chat import history

        return history.rename(self._context, chat, title)

    def show(self, id: str, *, neighbours: int = 2) -> ChunkDetails:
        """Open a citation: a fact, or a chunk with up to `neighbours` on each side."""
        from stilltrue.facts.show import show_citation

        return show_citation(self._context, id, neighbours)

    def remember(
        self,
        text: str,
        *,
        subject: str | None = None,
        attribute: str | None = None,
        value: str | None = None,
        kind: str | None = None,
        many: bool = False,
        source: str = "user",
        confidence: float = 1.0,
        time: Time | None = None,
        replaces: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> list[Verdict]:
        """Store a statement, and judge it against what is known. Its slot is read from it, unless one is given."""
        speaker = replace(self._facts.speaker, source=source, confidence=confidence, kind=kind, many=many)
        return self._facts.remember(
            text,
            (subject, attribute, value),
            speaker,
            time,
            replaces,
            self._model_registry,
            progress or _ignore_progress,
        )

    def facts(
        self,
        query: str | None = None,
        subject: str | None = None,
        as_of: Time | None = None,
        retired: bool = False,
        *,
        expiring: float | None = None,
        limit: int | None = None,
    ) -> list[Fact]:
        """List the facts that hold now, or held at `as_of`. `expiring` keeps those that go stale within that many days.

        A query gives its best 50, unless `limit` says otherwise.
        """
        return self._facts.list_facts(query, subject, as_of, retired, expiring, limit)

    def why(self, id: str) -> FactHistory:
        """Return a fact's history: what replaced what, when, on whose word and by which rule."""
        return self._facts.explain(id)

    def confirm(self, id: str) -> Verdict:
        """Say that a fact holds now. That settles a contest, and restarts its freshness."""
        return self._facts.confirm_or_retract(id, "confirm")

    def retract(self, id: str) -> Verdict:
        """Say that a fact has ended. Its history stays."""
        return self._facts.confirm_or_retract(id, "retract")

    def undo(self, id: str, *, keep_both: bool = False) -> UndoReport:
        """Undo an observation, the statements behind a current fact, or the statements that retired an old fact.

        With `keep_both`, nothing was false: the old value holds beside the new.
        """
        return self._facts.undo(id, keep_both)

    def pin(self, id: str, *, on: bool = True) -> Fact:
        """Put a fact first in its project's brief, where it is never cut."""
        from stilltrue.facts import marking

        return marking.set_mark(self._context, id, "pinned", bool(on))

    def share(self, id: str, *, on: bool = True) -> Fact:
        """Give a fact, such as a preference, to the assistants of every project."""
        from stilltrue.facts import marking

        self._require_whole_memory("share a fact with every project")
        return marking.set_mark(self._context, id, "shared", bool(on))

    def alias(self, name: str, means: str, *, subject: bool = False) -> Alias:
        """Treat two attributes, or two subjects, as one. To separate them again, alias the name to itself."""
        return self._facts.add_alias("subject" if subject else "attribute", name, means)

    def project(self, folder: Location = ".", *, use: str | None = None, if_known: bool = False) -> ProjectScope | None:
        """Return the scope that assistants and transcripts in `folder` get. `use` gives the project another.

        With `if_known`, the result is `None` for a folder that is in no repository and has no scope yet.
        """
        from stilltrue.ingest import project_scopes

        return project_scopes.look_up_project(self._database, os.fspath(folder), use, if_known)

    def changes(
        self,
        since: Time | None = None,
        until: Time | None = None,
        *,
        dismissed: bool = False,
        seconds: float | None = None,
    ) -> list[ValueChange]:
        """List what has changed, the newest first. New text is scanned first, for at most about `seconds`."""
        from stilltrue.facts.changes import change_list
        from stilltrue.facts.transactions import fact_read_transaction

        period = time_bounds(SearchFilters(since, until), self._context.calendar())
        if seconds != 0:
            self.find_changes(seconds)
        with fact_read_transaction(self._context) as fact_reader:
            return change_list.list_changes(fact_reader, *period, dismissed)

    def find_changes(
        self, seconds: float | None = None, *, progress: ProgressCallback | None = None
    ) -> ChangeScanStatus:
        """Scan new text for changes. `serve` and `watch` do that by themselves."""
        from stilltrue.facts.changes import detect

        return detect.detect_changes(self._context, seconds, progress or _ignore_progress)

    def accept_change(self, id: str) -> ValueChange:
        """Store a found change as a fact."""
        from stilltrue.facts.changes import review

        return review.review_change(self._context, id, "accepted")

    def dismiss_change(self, id: str) -> ValueChange:
        """Reject a found change, so that answers keep to the old value."""
        from stilltrue.facts.changes import review

        return review.review_change(self._context, id, "dismissed")

    def brief(self, tokens: int = 400) -> FactBrief:
        """Return the facts that matter most, within about that many tokens."""
        self._take_in_if_free()
        return self._facts.build_brief(tokens)

    def forget(
        self,
        *ids: str,
        matching: str | None = None,
        partial: bool = False,
        since: Time | None = None,
        until: Time | None = None,
        app: str | None = None,
        source: Location | None = None,
        only: Iterable[str] | None = None,
        keep: str | Iterable[str] = (),
        retract: bool = False,
        dry_run: bool = False,
    ) -> ErasureReport:
        """Erase these ids, and whatever passes all the other conditions. With `dry_run`, only list it.

        `matching` takes the sentences that have those whole words, or with `partial`, parts of words. `only` limits
        it to the ids of a preview's `items`, and `keep` leaves some out, by id or by reason. With `retract`, an older
        fact that would hold again is retracted.
        """
        from stilltrue.forget import requests

        filters, named = _filters(since, until, app, None, source, None), None if source is None else os.fspath(source)
        only_and_keep = None if only is None else _ids(only), _ids(keep)
        request = requests.ForgetRequest(ids, matching, partial, filters, named, *only_and_keep, retract, dry_run)
        self._take_in()  # Or a turn that waits would bring back what is erased.
        return requests.forget(self._context, request, _erasers(), self._pull)

    def lift(self, text: str) -> None:
        """Let later imports have a text that `forget(matching=…)` keeps out. What was erased stays erased."""
        from stilltrue.forget import requests

        requests.lift_blocked_text(self._context, text)

    def sync(
        self,
        remote: Location | None = None,
        passphrase: str | None = None,
        *,
        token: str | None = None,
        repair: bool = False,
        create: bool | None = None,
        embed: bool = True,
        progress: ProgressCallback | None = None,
    ) -> SyncReport:
        """Receive what other devices have sent, and send what is new. The remote and its secrets are given once.

        A batch that cannot be read is among the result's `faults`. `repair` puts back those that this device has read.
        Where there is no remote, `create` says whether to start one. By default only a device's first is started.
        """
        passphrase = passphrase or os.environ.get("STILLTRUE_SYNC_PASSPHRASE")
        once = partial(
            self.syncing._once, repair=repair, create=create, embed=embed, progress=progress or _ignore_progress
        )
        report = once(remote, passphrase, token)
        if embed:
            self._backlog.start_if_needed()
        return report

    def lock(
        self, passphrase: str | None = None, *, keychain: bool = False, recovery_key: str | None = None
    ) -> MemoryStatus:
        """Keep the key under a passphrase, or in the system's keychain. The result then has its `recovery_key`."""
        return self.locking._lock(passphrase, keychain, recovery_key, self.status)

    def unlock(self) -> MemoryStatus:
        """Keep the key in a plain file again."""
        return self.locking._unlock(self.status)

    def backup(self, path: Location, passphrase: str, *, replace: bool = False) -> BackupOrExportReport:
        """Write the whole memory to one encrypted file. Another memory's backup is replaced only with `replace`."""
        from stilltrue.store.database_file import backups

        self._require_whole_memory("make a backup")
        return backups.backup(self._database, _path(path), passphrase, replace)

    @staticmethod
    def restore(
        path: Location,
        passphrase: str,
        home: Location | None = None,
        *,
        replace: bool = False,
        current_passphrase: str | None = None,
    ) -> BackupOrExportReport:
        """Make a backup the memory in `home`. With `replace`, one that is there is moved aside, and its lock stays."""
        from stilltrue.upkeep import restore

        return restore.restore(
            _path(path), passphrase, find_home(home), replace, current_passphrase, _opened_context, _erasers()
        )

    def export(self, to: Location | TextIO, *, replace: bool = False) -> BackupOrExportReport:
        """Write plain JSON Lines, which `add` reads back. Another memory's export is replaced only with `replace`."""
        from stilltrue.upkeep import export_file

        return export_file.export(self._database, _path(to) if isinstance(to, str | os.PathLike) else to, replace)

    def models(self) -> ModelList:
        """List the chosen model, its provider's models, the models on this machine, and the tokens spent."""
        from stilltrue.upkeep import models

        return models.list_models(self._database, self._model_registry)

    def get_model(self, source: Location, *, progress: ProgressCallback | None = None) -> LocalModel:
        """Download a GGUF from the hub, or take one from a file or folder."""
        from stilltrue.upkeep import models

        self._require_whole_memory("get a model")
        return models.download_model(self._model_registry, os.fspath(source), progress or _ignore_progress)

    def use_model(self, name: str, *, progress: ProgressCallback | None = None) -> str:
        """Choose `provider:name`, a model of the chosen provider, a GGUF on this machine, or `none`.

        `recommended` downloads the local model that we measure with, if need be, and chooses it.
        """
        from stilltrue.upkeep import models

        if str(name).strip().lower() == "recommended":
            self._require_whole_memory("get a model")
            return models.set_up_recommended_model(self._model_registry, self.config, progress or _ignore_progress)
        return models.choose_model(self._database.home, self.config, name)

    def check_model(self) -> HealthCheck:
        """Try the chosen model's provider, as `doctor` does."""
        from stilltrue.upkeep import doctor

        return doctor.check_model(self._model_registry)

    def revision(self) -> int:
        """Return a number that grows whenever any process stores, changes or erases a chunk, a fact or a chat."""
        with self._database.read() as tx:
            return int(tx.meta("seq"))

    def status(self) -> MemoryStatus:
        from stilltrue.travel import hooks
        from stilltrue.upkeep import status

        recording, sync, (notices, failing) = (
            self.screen.status(),
            self._sync_service.status(),
            hooks.notices_and_failures(self._context),
        )
        notes = [*recording.notes, *failing, *(f"Sync: {fault}" for fault in (sync.faults if sync else ()))]
        notes += Inbox(self._database.home).status_notes()
        return status.build_status(self._context, {"recording": recording, "sync": sync, "notices": notices}, notes)

    def doctor(self) -> HealthReport:
        from stilltrue.upkeep import doctor

        return doctor.diagnose(self._database, self.config, self._embedding, self._model_registry)

    def reindex(self, *, missing: bool = False, progress: ProgressCallback | None = None) -> ReindexReport:
        """Rebuild all that is derived, or with `missing` only embed what has no vector. Both resume."""
        from stilltrue.upkeep import reindex

        return reindex.reindex(self._database, self._embedding, missing, progress or _ignore_progress)

    def outbound(self) -> list[OutboundLogEntry]:
        """List every request that has left this machine, oldest first."""
        with self._database.read() as tx:
            return outbound.list_requests(tx)

    def reads(self, limit: int = 200) -> list[AssistantReadLogEntry]:
        """List what assistants have read, newest first."""
        from stilltrue.store.logs import assistant_reads

        with self._database.read() as tx:
            return assistant_reads.latest(tx, limit)

    def close(self) -> None:
        self._backlog.stop()
        if "_model_registry" in vars(self):
            self._model_registry.close()
        self._database.close()

    def _take_in(self, *, waits: bool = True) -> None:
        """Store the captured turns that wait, for example because the memory was locked."""
        if (inbox := self._inbox) and inbox.unstored():
            if waits:
                inbox.wait_for_arrivals()
            with inbox.lock(waits=waits) as is_free:
                if is_free:
                    self._store_waiting_turns(inbox)

    def _take_in_if_free(self) -> None:
        if self._assistant is None:
            with suppress(StilltrueError, OSError):  # They keep waiting, and `status` says so.
                self._take_in(waits=False)

    def _store_waiting_turns(self, inbox: Inbox) -> None:
        from stilltrue.assistants.take_in import take_in

        def learn_from(scope: str | None, items: ImportInput) -> None:
            owner = self._as_owner(scope)
            try:
                owner.add(items, learn=True)
            finally:
                owner._backlog.stop()

        take_in(self._as_owner(None)._context, inbox, learn_from)

    def _as_owner(self, scope: str | None) -> Memory:
        """Return the owner's view of a scope, on this memory's connections. It is not to be closed."""
        owner = Memory.__new__(Memory)
        owner._set_up(self._database.with_scope(scope), None)
        owner._inbox = None
        return owner

    def _chat_handlers(self) -> ChatHandlers:
        """Return the features' handlers for commands and questions in a chat."""
        from stilltrue.answer.chat.turn import ChatHandlers
        from stilltrue.assistants.project_questions import answer_project_question
        from stilltrue.capture import time_questions
        from stilltrue.travel import hooks

        commands = [partial(hooks.answer_trip_message, self._context, lambda: self.trips)]
        return ChatHandlers(
            commands,
            [partial(answer, self._context) for answer in (time_questions.answer_screen_time, answer_project_question)],
        )

    def _body_handlers(self) -> dict[str, BodyHandler]:
        """Return the features' handlers for export and sync, by table."""
        from stilltrue.travel.body_handlers import DestinationHandler, TripHandler

        return {"destinations": DestinationHandler(), "trips": TripHandler(self.config)}

    def _watcher(self, progress: ProgressCallback | None) -> Watcher:
        from stilltrue.ingest.watch.watcher import Watcher
        from stilltrue.travel.hooks import refresh_due_feeds

        self._context.require_owner("make or run a watch")
        periodic_task = partial(refresh_due_feeds, self._context)
        return Watcher(self._context, progress or _ignore_progress, periodic_task, partial(self.find_changes, 0))

    def _pull(self) -> str | None:
        """Sync, if that is set up. Return the reason if it fails."""
        try:
            faults = self.sync(embed=False).faults if self.syncing.status() else []
        except StilltrueError as error:
            return str(error)
        return user_message("unread_batches") if faults else None

    def _require_whole_memory(self, what: str) -> None:
        if self._database.scope is not None or self._assistant is not None:
            raise UsageError(f"Only the owner of the whole memory can {what}. Leave out the scope.")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def _erasers() -> list[Eraser]:
    """Return the features' parts of one erasure."""
    from stilltrue.capture.forget import ScreenEraser
    from stilltrue.travel.forget import TripEraser

    return [ScreenEraser(), TripEraser()]


@contextmanager
def _opened_context(home: Path, passphrase: str | None) -> Iterator[Context]:
    with Memory(home, passphrase=passphrase) as memory:
        Inbox(home).renew_key(memory._database.key)
        yield memory._context


def _filters(
    since: Time | None,
    until: Time | None,
    app: str | None,
    author: str | None,
    source: Location | None,
    scope: str | None,
) -> SearchFilters:
    if source and source != SCREEN_KIND:
        from stilltrue.ingest.locations import normalize_location

        _path(source)
        source = normalize_location(source)
    return SearchFilters(since, until, app, author, str(source) if source else None, validate_scope(scope))


def _path(given: Location) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given) or "\0" in os.fspath(given):
        raise UsageError(f"{str(given)[:60]!r} is not a path.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (the method raises for a name such as "~notes")


def _assistant_name(given: str) -> str:
    from stilltrue.facts.statements import MAX_NAME_LENGTH, validate_text_field
    from stilltrue.observations import USER

    if not (name := validate_text_field("assistant", given, MAX_NAME_LENGTH)) or name.casefold() == USER:
        raise UsageError("An assistant needs a name of its own, such as `coder`.")
    return name


def _ids(given: str | Iterable[str]) -> list[str]:
    return [str(one) for one in given] if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]


def _ignore_progress(_: Progress) -> None:
    pass
