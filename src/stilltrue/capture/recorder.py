"""Record the screen in two steps: quick, regular polls queue frames, and slow OCR reads them within a CPU budget."""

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
# A longer gap between two polls means that the machine was asleep or the recorder was held up.
_MAX_POLL_GAP_MICROS = 10 * MICROS_PER_SECOND
_POWER_SECONDS, _EMBED_INTERVAL_SECONDS, _EMBED_BATCH = 20, 60, 64
_BLANK_NOTE = (
    "A monitor shows one plain colour, and is skipped. If it is on, check the permission to record the screen."
)
_NO_WINDOWS_NOTE = (
    "This desktop does not tell its windows. So there are no apps or titles, and a frame is left out only if "
    "the name of something excluded can be read in it. Pause before you open anything secret."
)
_FIREFOX_NOTE = "Firefox is set to never remember history, so all its windows are private, and are not recorded."
_FIREFOX_ANYWHERE_NOTE = (
    "Firefox is set to never remember history, and this desktop does not tell where its windows are. "
    "Nothing is recorded until you quit Firefox or change that setting."
)
_BATTERY_NOTE = "On battery, new frames wait in memory and cannot be found yet. Set capture.on_battery to read them."
_DISK_NOTE = f"Less than {MIN_FREE_DISK_MB} MB of disk are free, so text is kept without pictures."
FRAMES_DROPPED_MESSAGE = "Some frames were dropped unread."


@dataclass
class _PendingFocusSpan:
    session: WindowSession
    start: int
    end: int


class Recorder:
    """One thread may poll the screen while another processes the queued frames."""

    def __init__(self, database: Database, settings: Settings, embedding: EmbeddingIndexer) -> None:
        cv2.setNumThreads(1)
        self._database, self._settings, self._embedding = database, settings, embedding
        reader = CachedLineRecognizer(ocr.create_engine(settings))
        self._scene_builder, self._saver = SceneBuilder(reader, self._visited_urls), FrameSaver(database, reader)
        self.backlog, self.budget = FrameBacklog(), CpuBudget(int(settings.get("capture.cpu_percent")) / 100)
        self._always_private = firefox.AlwaysPrivateWindows()
        self.notes: dict[str, bool] = {}
        self.dropped: list[int] = []
        self._detectors: dict[str, ChangeDetector] = {}
        self._focus_spans: list[_PendingFocusSpan] = []
        self._rules, self._erasure_count, self._last_poll = ExclusionRules([]), -1, 0
        self._erased_until: int | None = None
        self._power, self._last_embedded = (0.0, False), time.monotonic() - 0.8 * _EMBED_INTERVAL_SECONDS

    def poll_screen(self, display: Display, now: int) -> RecorderActivity:
        with self._charge_cpu():
            settings = self._settings.list()
            self.budget.share = int(settings["capture.cpu_percent"]) / 100
            self.notes[_BATTERY_NOTE] = settings["capture.on_battery"] == "wait" and self._is_on_battery()
            if display.is_locked():
                return "locked"
            if display.idle_seconds() > 60 * int(settings["capture.idle_minutes"]):
                return "idle"
            for scene in self._capture_scenes(display, now) or ():
                if self._detectors.setdefault(scene.monitor, ChangeDetector()).should_capture(scene):
                    self.dropped += self.backlog.put(scene, self._erasure_count)
            return "recording"

    def record_once(self, display: Display, now: int) -> list[int]:
        """Capture and read every monitor now. Return the numbers of the stored frames."""
        scenes = next(filter(None, (self._capture_scenes(display, now) for _ in range(5))), [])
        return [frame for scene in scenes if (frame := self._save(scene, self._erasure_count))]

    def may_process(self) -> bool:
        """Return whether the budget allows OCR now. On battery, allow it only to keep a frame from being dropped."""
        return (not self.notes.get(_BATTERY_NOTE) or self.backlog.is_nearly_full()) and self.budget.spend() > 0

    def process_next_frame(self) -> bool:
        """Read and store the oldest queued frame. Return whether there was one."""
        with self._charge_cpu():
            if waiting := self.backlog.pop_oldest():
                self._save(*waiting)
            return bool(waiting)

    def embed_new_chunks(self, *, now: bool = False) -> None:
        """Embed at intervals and not for each frame, since a growing chunk would be embedded again and again."""
        if now or time.monotonic() > self._last_embedded + _EMBED_INTERVAL_SECONDS:
            started, self._last_embedded = time.process_time(), time.monotonic()
            with suppress(EmbedderError):  # `status` reports the chunks that wait, and why.
                self._embedding.embed_pending(lambda _: None, newest=_EMBED_BATCH, may_download=False)
            self.budget.spend(time.process_time() - started)

    def save_focus_spans(self, tx: Transaction) -> None:
        if recorder_state.erasure_count(tx) != self._erasure_count:
            self._focus_spans.clear()
        writer = ScreenDocumentWriter(tx, build_index_entry)
        for span in self._focus_spans:
            # A title that was there for a single poll is usually that of a page being loaded.
            if span.end <= span.start or span.session.seen <= span.session.started:
                continue
            if found := ensure_session_document(tx, writer, span.session):
                screen_documents.put_focus_span(tx, found.document, span.start, span.end)
        writer.save()
        del self._focus_spans[:-1]

    def _capture_scenes(self, display: Display, now: int) -> list[MaskedScene] | None:
        """Return a masked scene for each monitor, or `None` if the windows changed during the screenshots."""
        self._reload_rules(now)
        windows_before, shots, windows = display.windows(), display.take_screenshots(), display.windows()
        if not _is_layout_unchanged(windows_before, windows, self._rules):
            return None
        self._detectors = {shot.monitor: self._detectors.get(shot.monitor) or ChangeDetector() for shot in shots}
        lit = [shot for shot in shots if not _is_blank(shot)]
        self.notes |= {_BLANK_NOTE: len(lit) < len(shots), _NO_WINDOWS_NOTE: windows_before is None}
        windows = None if windows is None else self._always_private.flag_private_windows(windows)
        # Without a list of windows, any frame may show an always-private Firefox.
        is_unsafe = windows is None and firefox.is_always_private_running()
        self.notes |= {_FIREFOX_NOTE: self._always_private.any_open, _FIREFOX_ANYWHERE_NOTE: is_unsafe}
        scenes, focused = self._scene_builder.build_scenes([] if is_unsafe else lit, windows, self._rules, now)
        if self._erased_until is not None:  # After a pause, a window that has been opened since is not affected.
            for session in (window.session for scene in scenes for window in scene.windows):
                if session.started <= self._erased_until:
                    session.was_shown_at_erasure = session.was_stored = True
        self._erased_until, self._last_poll = None, now
        self._track_focus(focused if lit else None, now)
        return scenes

    def _reload_rules(self, now: int) -> None:
        """After an erasure or a change of the exclusions, drop the queued frames, which may show what must stay out."""
        with self._database.read() as tx:
            user_rules, erasure_count = recorder_state.exclusions(tx), recorder_state.erasure_count(tx)
            erased_at, has_titles = recorder_state.last_erase_until_now_time(tx), recorder_state.has_erased_titles(tx)
        if erasure_count == self._erasure_count and user_rules == self._rules.user_rules:
            return
        self.dropped += [time for time in self.backlog.clear() if now - time > 60 * MICROS_PER_SECOND]
        self._detectors.clear()
        if erasure_count != self._erasure_count:
            self._focus_spans = []
            self._erased_until = self._last_poll + _MAX_POLL_GAP_MICROS
        if self._erasure_count < 0:  # What was erased just before a restart is likely to be on the screen still.
            self._erased_until = now + _MAX_POLL_GAP_MICROS if 0 <= now - erased_at < REVISIT_TIMEOUT_MICROS else None
        self._rules, self._erasure_count = ExclusionRules(user_rules, has_erased_titles=has_titles), erasure_count

    def _track_focus(self, focused: WindowSession | None, now: int) -> None:
        spans = self._focus_spans
        last = spans[-1] if spans and now - spans[-1].end < _MAX_POLL_GAP_MICROS else None
        if last and last.session.seen >= last.end:
            last.end = now
        if focused and not (last and last.session is focused):
            spans.append(_PendingFocusSpan(focused, now, now))

    def _save(self, scene: MaskedScene, erasure_count: int) -> int | None:
        is_full = self.notes[_DISK_NOTE] = shutil.disk_usage(self._database.home).free < MIN_FREE_DISK_MB * 2**20
        has_time = not self.backlog and self.budget.spend() > 0.5
        return self._saver.save(scene, erasure_count, with_photos=has_time, with_picture=not is_full)

    def _visited_urls(self, title: str, time: int) -> list[str]:
        with self._database.read() as tx:
            return screen_documents.visited_urls_with_title(tx, title, time)

    def _is_on_battery(self) -> bool:
        if time.monotonic() >= self._power[0]:
            battery = psutil.sensors_battery()
            self._power = time.monotonic() + _POWER_SECONDS, bool(battery and battery.power_plugged is False)
        return self._power[1]

    @contextmanager
    def _charge_cpu(self) -> Iterator[None]:
        started = cpu_seconds()
        try:
            yield
        finally:
            self.budget.spend(cpu_seconds() - started)


def _is_layout_unchanged(before: list[Window] | None, after: list[Window] | None, rules: ExclusionRules) -> bool:
    """A window that moved while the screenshot was taken could be missed by its mask."""
    old, new = ([(w.id, w.area, rules.excludes_window(w)) for w in listed or ()] for listed in (before, after))
    return before is after or old == new


def _is_blank(shot: Screenshot) -> bool:
    first = shot.pixels[0, 0, :3]
    return bool((shot.pixels[::16, ::16, :3] == first).all() and (shot.pixels[::3, :, :3] == first).all())
