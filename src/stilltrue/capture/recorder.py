"""The recorder's two steps. A look is quick and regular. Reading what it took is slow, and keeps to a budget."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import cv2
import psutil

from stilltrue.capture import firefox
from stilltrue.capture.backlog import CpuBudget, FrameBacklog, cpu_seconds
from stilltrue.capture.change_detection import ChangeDetector
from stilltrue.capture.displays import Display, Screenshot, Window
from stilltrue.capture.privacy.exclusions import ExclusionRules
from stilltrue.capture.save_frame import FrameSaver, ensure_session_document
from stilltrue.capture.scenes import MaskedScene, SceneBuilder
from stilltrue.capture.seen_lines import MICROS_PER_SECOND, REVISIT_TIMEOUT_MICROS
from stilltrue.capture.window_state import WindowSession
from stilltrue.errors import EmbedderError
from stilltrue.models import ocr
from stilltrue.results.screen import RecorderActivity
from stilltrue.search.embedding import EmbeddingIndexer
from stilltrue.search.indexing import build_index_entry
from stilltrue.settings import Settings
from stilltrue.sources.pictures.line_recognition import CachedLineRecognizer
from stilltrue.store.database import Database, Transaction
from stilltrue.store.screen import recorder_state, screen_documents
from stilltrue.store.screen.screen_documents import ScreenDocumentWriter

POLL_INTERVAL_SECONDS = 2
MIN_FREE_DISK_MB = 500
# After longer than this between two looks, the machine was asleep or the recorder held up.
_UNBROKEN = 10 * MICROS_PER_SECOND
_POWER_SECONDS, _EMBEDS_SECONDS, _EMBEDDED_AT_ONCE = 20, 60, 64
_BLANK = "A monitor shows one plain colour, and is skipped. If it is on, check the permission to record the screen."
_NO_WINDOWS = (
    "This desktop does not tell its windows. So there are no apps or titles, and a frame is left out only if "
    "the name of something excluded can be read in it. Pause before you open anything secret."
)
_FIREFOX = "Firefox is set to never remember history, so all its windows are private, and are not recorded."
_FIREFOX_ANYWHERE = (
    "Firefox is set to never remember history, and this desktop does not tell where its windows are. "
    "Nothing is recorded until you quit Firefox or change that setting."
)
_ON_BATTERY = "On battery, new frames wait in memory and cannot be found yet. Set capture.on_battery to read them."
_DISK = f"Less than {MIN_FREE_DISK_MB} MB of disk are free, so text is kept without pictures."
FRAMES_DROPPED_MESSAGE = "Some frames were dropped unread."


@dataclass
class _PendingFocusSpan:
    stretch: WindowSession
    start: int
    end: int


class Recorder:
    """One thread may look while another works."""

    def __init__(self, database: Database, settings: Settings, embedding: EmbeddingIndexer) -> None:
        cv2.setNumThreads(1)
        self._database, self._settings, self._embedding = database, settings, embedding
        reader = CachedLineRecognizer(ocr.create_engine(settings))
        self._viewer, self._keeper = SceneBuilder(reader, self._visited), FrameSaver(database, reader)
        self.backlog, self.budget = FrameBacklog(), CpuBudget(int(settings.get("capture.cpu_percent")) / 100)
        self._always_private = firefox.AlwaysPrivateWindows()
        self.notes: dict[str, bool] = {}
        self.dropped: list[int] = []
        self._changes: dict[str, ChangeDetector] = {}
        self._focus: list[_PendingFocusSpan] = []
        self._rules, self._tombstones, self._looked = ExclusionRules([]), -1, 0
        self._erased_until: int | None = None
        self._power, self._embedded = (0.0, False), time.monotonic() - 0.8 * _EMBEDS_SECONDS

    def poll_screen(self, display: Display, now: int) -> RecorderActivity:
        with self._charged():
            settings = self._settings.list()
            self.budget.share = int(settings["capture.cpu_percent"]) / 100
            self.notes[_ON_BATTERY] = settings["capture.on_battery"] == "wait" and self._is_on_battery()
            if display.is_locked():
                return "locked"
            if display.idle_seconds() > 60 * int(settings["capture.idle_minutes"]):
                return "idle"
            for scene in self._scenes(display, now) or ():
                if self._changes.setdefault(scene.monitor, ChangeDetector()).should_capture(scene):
                    self.dropped += self.backlog.put(scene, self._tombstones)
            return "recording"

    def record_once(self, display: Display, now: int) -> list[int]:
        """Takes every monitor as it is, and reads it."""
        scenes = next(filter(None, (self._scenes(display, now) for _ in range(5))), [])
        return [frame for scene in scenes if (frame := self._keep(scene, self._tombstones))]

    def may_process(self) -> bool:
        """On battery, only to keep a frame from being dropped."""
        return (not self.notes.get(_ON_BATTERY) or self.backlog.is_nearly_full()) and self.budget.spend() > 0

    def process_next_frame(self) -> bool:
        """Reads the oldest frame. Returns whether there was one."""
        with self._charged():
            if waiting := self.backlog.pop_oldest():
                self._keep(*waiting)
            return bool(waiting)

    def embed_new_chunks(self, *, now: bool = False) -> None:
        """Not at each frame, since a chunk that is still growing would be embedded again and again."""
        if now or time.monotonic() > self._embedded + _EMBEDS_SECONDS:
            started, self._embedded = time.process_time(), time.monotonic()
            with suppress(EmbedderError):  # `status` tells of what waits, and why.
                self._embedding.embed_pending(lambda _: None, newest=_EMBEDDED_AT_ONCE)
            self.budget.spend(time.process_time() - started)

    def save_focus_spans(self, tx: Transaction) -> None:
        if recorder_state.erasure_count(tx) != self._tombstones:
            self._focus.clear()
        writer = ScreenDocumentWriter(tx, build_index_entry)
        for focus in self._focus:
            # A title that was there for a single look is mostly that of a page being loaded.
            is_lasting = focus.stretch.seen > focus.stretch.started
            if focus.end > focus.start and is_lasting and (found := ensure_session_document(tx, writer, focus.stretch)):
                screen_documents.put_focus_span(tx, found.document, focus.start, focus.end)
        writer.save()
        del self._focus[:-1]

    def _scenes(self, display: Display, now: int) -> list[MaskedScene] | None:
        with self._database.read() as tx:
            own, tombstones = recorder_state.exclusions(tx), recorder_state.erasure_count(tx)
            erased_at, has_titles = recorder_state.last_erase_until_now_time(tx), recorder_state.has_erased_titles(tx)
        if tombstones != self._tombstones or own != self._rules.own:  # What waits may be of what is now to be left out.
            self.dropped += [time for time in self.backlog.clear() if now - time > 60 * MICROS_PER_SECOND]
            self._changes.clear()
            self._focus = self._focus if tombstones == self._tombstones else []
            if self._tombstones < 0:  # What was erased just before a restart is likely to be showing still.
                self._erased_until = now + _UNBROKEN if 0 <= now - erased_at < REVISIT_TIMEOUT_MICROS else None
            elif tombstones != self._tombstones:
                self._erased_until = self._looked + _UNBROKEN
            self._rules, self._tombstones = ExclusionRules(own, has_erased_titles=has_titles), tombstones
        windows, shots = display.windows(), display.take_screenshots()
        if not _is_layout_unchanged(windows, later := display.windows(), self._rules):
            return None
        self._changes = {shot.monitor: self._changes.get(shot.monitor) or ChangeDetector() for shot in shots}
        lit = [shot for shot in shots if not _is_blank(shot)]
        self.notes |= {_BLANK: len(lit) < len(shots), _NO_WINDOWS: windows is None}
        later = None if later is None else self._always_private.marked(later)
        # Without a list of windows, any frame may show that Firefox.
        is_unsafe = later is None and firefox.is_always_private_running()
        self.notes |= {_FIREFOX: self._always_private.are_shown, _FIREFOX_ANYWHERE: is_unsafe}
        scenes, focused = self._viewer.build_scenes([] if is_unsafe else lit, later, self._rules, now)
        if self._erased_until is not None:  # After a pause, a window that has been opened since is not meant.
            for stretch in (pane.stretch for scene in scenes for pane in scene.panes):
                if stretch.started <= self._erased_until:
                    stretch.was_shown_at_erasure = stretch.was_stored = True
        self._erased_until, self._looked = None, now
        last = self._focus[-1] if self._focus and now - self._focus[-1].end < _UNBROKEN else None
        if last and last.stretch.seen >= last.end:
            last.end = now
        if focused and lit and not (last and last.stretch is focused):
            self._focus.append(_PendingFocusSpan(focused, now, now))
        return scenes

    def _keep(self, scene: MaskedScene, tombstones: int) -> int | None:
        is_full = self.notes[_DISK] = shutil.disk_usage(self._database.home).free < MIN_FREE_DISK_MB * 2**20
        has_time = not self.backlog and self.budget.spend() > 0.5
        return self._keeper.save(scene, tombstones, with_photos=has_time, with_picture=not is_full)

    def _visited(self, title: str, time: int) -> list[str]:
        with self._database.read() as tx:
            return screen_documents.visited_urls_with_title(tx, title, time)

    def _is_on_battery(self) -> bool:
        if time.monotonic() >= self._power[0]:
            battery = psutil.sensors_battery()
            self._power = time.monotonic() + _POWER_SECONDS, bool(battery and battery.power_plugged is False)
        return self._power[1]

    @contextmanager
    def _charged(self) -> Iterator[None]:
        started = cpu_seconds()
        try:
            yield
        finally:
            self.budget.spend(cpu_seconds() - started)


def _is_layout_unchanged(before: list[Window] | None, after: list[Window] | None, rules: ExclusionRules) -> bool:
    """If a window moved while the pixels were taken, its mask could miss it."""
    one, other = ([(w.id, w.area, rules.excludes_window(w)) for w in listed or ()] for listed in (before, after))
    return before is after or one == other


def _is_blank(shot: Screenshot) -> bool:
    first = shot.pixels[0, 0, :3]
    return bool((shot.pixels[::16, ::16, :3] == first).all() and (shot.pixels[::3, :, :3] == first).all())
