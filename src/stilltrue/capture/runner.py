"""Run the recorder for as long as recording is turned on. A file lock lets only one process record."""

import logging
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from stilltrue.capture import displays
from stilltrue.capture.displays import CaptureDeclinedError, Display, DisplayError
from stilltrue.clock import to_micros
from stilltrue.errors import StilltrueError
from stilltrue.results.screen import RecorderActivity
from stilltrue.search.embedding import EmbeddingIndexer
from stilltrue.settings import Settings
from stilltrue.store.database import Database
from stilltrue.store.screen import frames, recorder_state
from stilltrue.store.screen.recorder_state import RecordingPreference

if TYPE_CHECKING:
    from stilltrue.capture.recorder import Recorder

HEARTBEAT_SECONDS = 10
HEARTBEAT_TIMEOUT_MICROS = 60 * 10**6
"""With no heartbeat for this long, the recording has a gap."""
NOT_RUNNING_MESSAGE = "The recorder was not running, or the machine was asleep."
_LOCK_FILE = "capture.lock"
_TICK_SECONDS, _MAX_RETRY_SECONDS, _EXPIRY_SECONDS, _FINISH_SECONDS = 0.5, 30, 60, 10
_DAY = 86_400 * 10**6


def is_running(home: Path) -> bool:
    try:
        with FileLock(home / _LOCK_FILE, timeout=0):
            return False
    except Timeout:
        return True


def expire_pictures(database: Database, settings: Settings, now: int) -> None:
    days, max_bytes = settings.get("capture.picture_days"), int(settings.get("capture.picture_mb")) * 10**6
    before = None if days == "never" else now - int(float(days) * _DAY)
    with database.read() as tx:
        more = bool(frames.picture_bytes(tx))
    while more:
        with database.write() as tx:
            more = frames.expire_pictures(tx, before, max_bytes, at_once=50)


class RecorderSupervisor:
    def __init__(self, database: Database, settings: Settings, embedding: EmbeddingIndexer) -> None:
        self._database, self._settings, self._embedding = database, settings, embedding
        self._recorder: Recorder | None = None
        self._display: Display | None = None
        self._worker, self._lock = ExitStack(), FileLock(database.home / _LOCK_FILE, thread_local=False)
        self._worker_error: Exception | None = None
        self._last_heartbeat: tuple[float, object] = 0, None
        self._last_poll: int | None = None
        self._scope: str | None = None
        self._failures = 0
        self._started = time.monotonic()

    def run(self, stop: threading.Event, *, until_off: bool) -> None:
        due = expires = 0.0
        try:
            while not stop.wait(min(max(due - time.monotonic(), 0), _TICK_SECONDS)):
                if (started := time.monotonic()) < due:
                    continue
                try:
                    if started >= expires:
                        expires = started + _EXPIRY_SECONDS
                        expire_pictures(self._database, self._settings, self._now())
                    with self._database.read() as tx:
                        preference = recorder_state.get_preference(tx)
                    if not preference.is_on and until_off:
                        return
                    due = started + self._step(preference)
                except Exception as error:
                    due = time.monotonic() + self._handle_failure(error)
        finally:
            self._finish()

    def _step(self, preference: RecordingPreference) -> float:
        """Poll the screen once, if this process should. Return the seconds until the next step."""
        should_run = preference.is_on and self._database.scope in (None, preference.scope)
        if not should_run or self._scope != preference.scope:
            self._finish()
            self._scope = preference.scope
        if not should_run:
            return 1
        if not self._lock.is_locked:
            try:
                self._lock.acquire(timeout=0.1)
            except Timeout:
                return 1
        if self._worker_error:
            raise self._worker_error
        from stilltrue.capture.recorder import POLL_INTERVAL_SECONDS

        recorder = self._recorder or self._start_recorder()
        if preference.is_recording_at(self._now()):
            self._display = self._display or displays.open_display(self._database.home)
            with self._database.read() as tx:  # Opening it may have waited for the user.
                is_wanted = recorder_state.get_preference(tx).is_recording_at(now := self._now())
            activity = recorder.poll_screen(self._display, now) if is_wanted else None
            self._last_poll = now if activity == "recording" else self._last_poll
        else:
            self._close_display()
            activity = None
        self._write_heartbeat(activity, [note for note, applies in list(recorder.notes.items()) if applies])
        self._failures = 0
        return POLL_INTERVAL_SECONDS if activity else _TICK_SECONDS

    def _start_recorder(self) -> "Recorder":
        from stilltrue.capture.recorder import Recorder

        recorder = self._recorder = Recorder(self._scoped(), self._settings, self._embedding)
        done = threading.Event()
        worker = threading.Thread(target=self._process_frames, args=(recorder, done), daemon=True)
        worker.start()
        self._worker.callback(worker.join)
        self._worker.callback(done.set)
        return recorder

    def _process_frames(self, recorder: "Recorder", done: threading.Event) -> None:
        try:
            while not done.wait(0 if recorder.may_process() and recorder.process_next_frame() else _TICK_SECONDS):
                if recorder.may_process() and not recorder.backlog:
                    recorder.embed_new_chunks()
            deadline = time.monotonic() + _FINISH_SECONDS
            while time.monotonic() < deadline and recorder.process_next_frame():
                pass
            if time.monotonic() < deadline:
                recorder.embed_new_chunks(now=True)
        except Exception as error:
            self._worker_error = error

    def _write_heartbeat(self, activity: RecorderActivity | None, notes: list[str], *, now: bool = False) -> None:
        recorder = self._recorder
        state = activity, notes, bool(recorder and recorder.backlog)
        last_time, last_state = self._last_heartbeat
        if not now and state == last_state and time.monotonic() < last_time + HEARTBEAT_SECONDS:
            return
        with self._scoped().write() as tx:
            heartbeat, preference = recorder_state.get_heartbeat(tx), recorder_state.get_preference(tx)
            current = self._now()
            since = max(heartbeat.time, preference.since, preference.paused_until)
            if preference.is_on and current - since > HEARTBEAT_TIMEOUT_MICROS:
                heartbeat.add_gap(since, current, NOT_RUNNING_MESSAGE, joined_within=0)
            if activity == "failing":
                start = max(since, current - HEARTBEAT_TIMEOUT_MICROS)
                heartbeat.add_gap(start, current, notes[0], joined_within=HEARTBEAT_TIMEOUT_MICROS)
            if recorder:
                from stilltrue.capture.recorder import FRAMES_DROPPED_MESSAGE

                recorder.save_focus_spans(tx)
                for at in sorted(recorder.dropped):
                    heartbeat.add_gap(at, at, FRAMES_DROPPED_MESSAGE, joined_within=60 * HEARTBEAT_TIMEOUT_MICROS)
                recorder.dropped.clear()
            heartbeat.doing, heartbeat.time, heartbeat.notes = activity, current, notes
            heartbeat.looked = self._last_poll or heartbeat.looked
            heartbeat.waiting = len(recorder.backlog) if recorder else 0
            recorder_state.set_heartbeat(tx, heartbeat)
        self._last_heartbeat = time.monotonic(), state

    def _handle_failure(self, error: Exception) -> float:
        """Log and record the error. Return the seconds until the next try."""
        is_expected = isinstance(error, StilltrueError)
        reason = str(error) if is_expected else f"The recorder failed ({type(error).__name__}), and starts again."
        level = logging.DEBUG if self._failures else logging.ERROR
        logging.getLogger(__name__).log(level, reason, exc_info=not is_expected)
        self._close_display()
        with suppress(StilltrueError):  # The disk may be full. The missing heartbeats then show as a gap.
            if not isinstance(error, DisplayError):  # The recorder's state may no longer match the database.
                self._finish()
            self._write_heartbeat("failing", [reason], now=True)
            if isinstance(error, CaptureDeclinedError):
                with self._database.write() as tx:
                    recorder_state.set_preference(tx, RecordingPreference())
        self._lock.release()  # Another process may have a display.
        self._failures += 1
        return float(min(2 ** min(self._failures, 8), _MAX_RETRY_SECONDS))

    def _finish(self) -> None:
        """Stop the recorder, after reading as many queued frames as a few seconds allow."""
        self._close_display()
        try:
            if recorder := self._recorder:
                self._worker.close()
                recorder.dropped += recorder.backlog.clear()
                self._write_heartbeat(None, [], now=True)
        finally:
            self._recorder = self._worker_error = None
            self._lock.release()

    def _close_display(self) -> None:
        if closing := self._display:
            self._display = None
            closing.close()

    def _scoped(self) -> Database:
        return self._database.with_scope(self._scope) if self._scope else self._database

    def _now(self) -> int:
        """Let a fixed clock advance from its time, or nothing would have a duration."""
        clock = self._database.clock
        return to_micros(clock.now()) + (int((time.monotonic() - self._started) * 10**6) if clock.is_fixed else 0)
