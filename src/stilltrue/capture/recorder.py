"""The recorder's two steps. A look is quick and regular. Reading what it took is slow, and keeps to a budget."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import cv2
import psutil

from stilltrue.capture import firefox
from stilltrue.capture.backlog import Backlog, Budget, cpu_seconds
from stilltrue.capture.change_detection import Changes
from stilltrue.capture.displays import Display, Shot, Window
from stilltrue.capture.privacy.exclusions import Rules
from stilltrue.capture.save_frame import Keeper, stored
from stilltrue.capture.scenes import Scene, Viewer
from stilltrue.capture.seen_lines import RETURN, SECOND
from stilltrue.capture.window_state import Stretch
from stilltrue.errors import EmbedderError
from stilltrue.models import ocr
from stilltrue.results.screen import Doing
from stilltrue.search.embedding import Embedding
from stilltrue.search.indexing import describe
from stilltrue.settings import Settings
from stilltrue.sources.pictures.line_recognition import LineReader
from stilltrue.store.database import Database, Transaction
from stilltrue.store.screen import recorder_state, screen_documents
from stilltrue.store.screen.screen_documents import StretchWriter

LOOK_SECONDS = 2
LEAST_FREE_MB = 500
# After longer than this between two looks, the machine was asleep or the recorder held up.
_UNBROKEN = 10 * SECOND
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
_DISK = f"Less than {LEAST_FREE_MB} MB of disk are free, so text is kept without pictures."
DROPPED = "Some frames were dropped unread."


@dataclass
class _Focus:
    stretch: Stretch
    start: int
    end: int


class Recorder:
    """One thread may look while another works."""

    def __init__(self, database: Database, settings: Settings, embedding: Embedding) -> None:
        cv2.setNumThreads(1)
        self._database, self._settings, self._embedding = database, settings, embedding
        reader = LineReader(ocr.engine(settings))
        self._viewer, self._keeper = Viewer(reader, self._visited), Keeper(database, reader)
        self.backlog, self.budget = Backlog(), Budget(int(settings.get("capture.cpu_percent")) / 100)
        self._always_private = firefox.AlwaysPrivateWindows()
        self.notes: dict[str, bool] = {}
        self.dropped: list[int] = []
        self._changes: dict[str, Changes] = {}
        self._focus: list[_Focus] = []
        self._rules, self._tombstones, self._looked = Rules([]), -1, 0
        self._erased_until: int | None = None
        self._power, self._embedded = (0.0, False), time.monotonic() - 0.8 * _EMBEDS_SECONDS

    def look(self, display: Display, now: int) -> Doing:
        with self._charged():
            settings = self._settings.list()
            self.budget.share = int(settings["capture.cpu_percent"]) / 100
            self.notes[_ON_BATTERY] = settings["capture.on_battery"] == "wait" and self._is_on_battery()
            if display.is_locked():
                return "locked"
            if display.idle_seconds() > 60 * int(settings["capture.idle_minutes"]):
                return "idle"
            for scene in self._scenes(display, now) or ():
                if self._changes.setdefault(scene.monitor, Changes()).takes(scene):
                    self.dropped += self.backlog.put(scene, self._tombstones)
            return "recording"

    def once(self, display: Display, now: int) -> list[int]:
        """Takes every monitor as it is, and reads it."""
        scenes = next(filter(None, (self._scenes(display, now) for _ in range(5))), [])
        return [frame for scene in scenes if (frame := self._keep(scene, self._tombstones))]

    def may_work(self) -> bool:
        """On battery, only to keep a frame from being dropped."""
        return (not self.notes.get(_ON_BATTERY) or self.backlog.is_nearly_full()) and self.budget.spend() > 0

    def work(self) -> bool:
        """Reads the oldest frame. Returns whether there was one."""
        with self._charged():
            if waiting := self.backlog.take():
                self._keep(*waiting)
            return bool(waiting)

    def embed(self, *, now: bool = False) -> None:
        """Not at each frame, since a chunk that is still growing would be embedded again and again."""
        if now or time.monotonic() > self._embedded + _EMBEDS_SECONDS:
            started, self._embedded = time.process_time(), time.monotonic()
            with suppress(EmbedderError):  # `status` tells of what waits, and why.
                self._embedding.catch_up(lambda _: None, newest=_EMBEDDED_AT_ONCE)
            self.budget.spend(time.process_time() - started)

    def save_focus(self, tx: Transaction) -> None:
        if recorder_state.erasure_count(tx) != self._tombstones:
            self._focus.clear()
        writer = StretchWriter(tx, describe)
        for focus in self._focus:
            # A title that was there for a single look is mostly that of a page being loaded.
            is_lasting = focus.stretch.seen > focus.stretch.started
            if focus.end > focus.start and is_lasting and (found := stored(tx, writer, focus.stretch)):
                screen_documents.put_span(tx, found.document, focus.start, focus.end)
        writer.save()
        del self._focus[:-1]

    def _scenes(self, display: Display, now: int) -> list[Scene] | None:
        with self._database.read() as tx:
            own, tombstones = recorder_state.exclusions(tx), recorder_state.erasure_count(tx)
            erased_at, has_titles = recorder_state.present_erased_at(tx), recorder_state.has_erased_titles(tx)
        if tombstones != self._tombstones or own != self._rules.own:  # What waits may be of what is now to be left out.
            self.dropped += [time for time in self.backlog.clear() if now - time > 60 * SECOND]
            self._changes.clear()
            self._focus = self._focus if tombstones == self._tombstones else []
            if self._tombstones < 0:  # What was erased just before a restart is likely to be showing still.
                self._erased_until = now + _UNBROKEN if 0 <= now - erased_at < RETURN else None
            elif tombstones != self._tombstones:
                self._erased_until = self._looked + _UNBROKEN
            self._rules, self._tombstones = Rules(own, has_erased_titles=has_titles), tombstones
        windows, shots = display.windows(), display.shots()
        if not _same_places(windows, later := display.windows(), self._rules):
            return None
        self._changes = {shot.monitor: self._changes.get(shot.monitor) or Changes() for shot in shots}
        lit = [shot for shot in shots if not _is_blank(shot)]
        self.notes |= {_BLANK: len(lit) < len(shots), _NO_WINDOWS: windows is None}
        later = None if later is None else self._always_private.marked(later)
        # Without a list of windows, any frame may show that Firefox.
        is_unsafe = later is None and firefox.is_always_private_running()
        self.notes |= {_FIREFOX: self._always_private.are_shown, _FIREFOX_ANYWHERE: is_unsafe}
        scenes, focused = self._viewer.view([] if is_unsafe else lit, later, self._rules, now)
        if self._erased_until is not None:  # After a pause, a window that has been opened since is not meant.
            for stretch in (pane.stretch for scene in scenes for pane in scene.panes):
                if stretch.started <= self._erased_until:
                    stretch.was_shown_at_erasure = stretch.was_stored = True
        self._erased_until, self._looked = None, now
        last = self._focus[-1] if self._focus and now - self._focus[-1].end < _UNBROKEN else None
        if last and last.stretch.seen >= last.end:
            last.end = now
        if focused and lit and not (last and last.stretch is focused):
            self._focus.append(_Focus(focused, now, now))
        return scenes

    def _keep(self, scene: Scene, tombstones: int) -> int | None:
        is_full = self.notes[_DISK] = shutil.disk_usage(self._database.home).free < LEAST_FREE_MB * 2**20
        has_time = not self.backlog and self.budget.spend() > 0.5
        return self._keeper.keep(scene, tombstones, with_photos=has_time, with_picture=not is_full)

    def _visited(self, title: str, time: int) -> list[str]:
        with self._database.read() as tx:
            return screen_documents.visited(tx, title, time)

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


def _same_places(before: list[Window] | None, after: list[Window] | None, rules: Rules) -> bool:
    """If a window moved while the pixels were taken, its mask could miss it."""
    one, other = ([(w.id, w.area, rules.hides(w)) for w in listed or ()] for listed in (before, after))
    return before is after or one == other


def _is_blank(shot: Shot) -> bool:
    first = shot.pixels[0, 0, :3]
    return bool((shot.pixels[::16, ::16, :3] == first).all() and (shot.pixels[::3, :, :3] == first).all())
