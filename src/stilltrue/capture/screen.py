"""`Memory.screen`: control the screen recorder, and read what it has recorded."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta

from stilltrue.capture import displays, runner, screen_time
from stilltrue.capture.privacy import exclusions
from stilltrue.clock import from_micros, parse_duration_seconds, to_micros
from stilltrue.context import Context
from stilltrue.errors import NotFoundError, StilltrueError, UsageError
from stilltrue.ids import Id, parse_id
from stilltrue.models import ocr
from stilltrue.results.screen import Frame, FrameDetails, RecordingGap, RecordingStatus, ScreenTime, WordBox
from stilltrue.search.filters import SearchFilters, time_bounds
from stilltrue.search.highlights import highlight_spans
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.screen import frames, recorder_state, screen_documents
from stilltrue.store.screen.recorder_state import FOREVER_MICROS, RecordingPreference
from stilltrue.text.terms import stem

TimeInput = datetime | date | str

MAX_FRAMES = 50_000
_MAX_PAUSE_SECONDS = 366 * 86_400


class ScreenService:
    def __init__(self, context: Context) -> None:
        self._context, self._database, self._embedding = context, context.database, context.embedding

    def start(self) -> RecordingStatus:
        """Turn recording on, until `stop`. The recorder itself is `run`, which `capture` and `serve` call."""
        self._open_display().close()

        def turn_on(old: RecordingPreference, now: int) -> RecordingPreference:
            return RecordingPreference(True, 0, old.since if old.is_recording_at(now) else now, self._database.scope)

        return self._update_preference(turn_on)

    def stop(self) -> RecordingStatus:
        return self._update_preference(lambda *_: RecordingPreference())

    def pause(self, duration: str | float | timedelta | None = None) -> RecordingStatus:
        """Pause for a duration such as "15m", or else until `resume`."""
        seconds = None if duration is None else parse_duration_seconds(duration)
        if seconds is not None and not 0 < seconds <= _MAX_PAUSE_SECONDS:
            raise UsageError("A pause is from a second to a year. With no time, it lasts until you resume.")
        return self._update_preference(
            lambda old, now: replace(old, paused_until=now + int(seconds * 10**6) if seconds else FOREVER_MICROS)
        )

    def resume(self) -> RecordingStatus:
        """End a pause. This does not turn recording on if it is off."""
        return self._update_preference(lambda old, now: replace(old, paused_until=min(old.paused_until, now)))

    def exclude(self, kind: str, pattern: str, *, remove: bool = False) -> RecordingStatus:
        """Never record an `app`, a `site`, or windows with some text in their `title`."""
        self._context.require_owner("change what is recorded")
        rule = exclusions.parse_exclusion(kind, pattern)
        with self._database.write() as tx:
            if not remove:
                if len(recorder_state.exclusions(tx)) >= exclusions.MAX_RULES:
                    raise UsageError(f"There are {exclusions.MAX_RULES:,} exclusions already. Remove some.")
                recorder_state.add_exclusion(tx, rule)
            elif not recorder_state.remove_exclusion(tx, rule):
                hint = "`stilltrue capture exclude` lists what you have."
                raise NotFoundError(f"You have not excluded that {kind}. {hint}")
        return self.status()

    def run(self, stop: threading.Event | None = None) -> None:
        """Record whenever recording is on, until `stop` is set. With no `stop`, until recording is turned off."""
        self._context.require_owner("record the screen")
        supervisor = runner.RecorderSupervisor(self._database, self._context.settings, self._embedding)
        supervisor.run(stop or threading.Event(), until_off=not stop)

    def once(self) -> list[Frame]:
        """Record each monitor now, whether recording is on or off."""
        if self.status().state == "paused":
            raise StilltrueError("Recording is paused. Run `stilltrue capture resume` first.")
        with closing(self._open_display()) as display:
            from stilltrue.capture.recorder import Recorder

            if display.is_locked():
                raise StilltrueError("The screen is locked or asleep. Wake it first.")
            recorder, now = Recorder(self._database, self._context.settings, self._embedding), self._now()
            numbers = recorder.record_once(display, now)
        if not numbers and (notes := [note for note, applies in recorder.notes.items() if applies]):
            raise StilltrueError(f"Nothing was recorded. {notes[0]}")
        recorder.embed_new_chunks(now=True)
        runner.expire_pictures(self._database, self._context.settings, now)
        with self._database.read() as tx:
            return [frame for number in numbers if (frame := frames.by_number(tx, number))]

    def status(self) -> RecordingStatus:
        with self._database.read() as tx:
            preference, heartbeat = recorder_state.get_preference(tx), recorder_state.get_heartbeat(tx)
            (count, last, size), rules, now = frames.totals(tx), recorder_state.exclusions(tx), tx.now

        def at(time: int) -> datetime:
            return from_micros(time, self._database.clock.zone)

        is_paused = preference.is_on and not preference.is_recording_at(now)
        is_alive = now - heartbeat.time < runner.HEARTBEAT_TIMEOUT_MICROS
        is_failing = is_alive and heartbeat.doing == "failing"
        is_running = preference.is_on and (is_failing or (is_alive and runner.is_running(self._database.home)))
        notes = list(heartbeat.notes) if not is_paused and (is_running or is_failing) else []
        if not is_running:
            notes += _report_missing_recorder(preference, heartbeat, now)
        return RecordingStatus(
            "paused" if is_paused else "on" if preference.is_on else "off",
            at(preference.paused_until) if is_paused and preference.paused_until < FOREVER_MICROS else None,
            heartbeat.doing if is_running and not is_paused else None,
            at(heartbeat.looked) if heartbeat.looked else None,
            at(last) if last else None,
            heartbeat.waiting if is_running else 0,
            [RecordingGap(at(start), at(end), reason) for start, end, reason in heartbeat.gaps],
            *(count, size, rules, notes, at(now)),
        )

    def frames(self, since: TimeInput | None = None, until: TimeInput | None = None) -> list[Frame]:
        """List the frames of a period in order of time. The default period is today."""
        with self._database.read() as tx:
            found = frames.list_in_period(tx, *self._period(since, until), MAX_FRAMES + 1)
        if len(found) > MAX_FRAMES:
            raise UsageError(f"That period has over {MAX_FRAMES:,} frames. Ask for a shorter one.")
        return found

    def frame(self, id: str, words: str | None = None) -> FrameDetails:
        """Return a frame, or the frame that best shows a chunk, with boxes around the `words` that it shows.

        With no `words`, or none that match, all of a chunk's words are boxed.
        """
        with self._database.read() as tx:
            number, boxes = self._locate(tx, id, str(words or "")[:4000])
            if not (frame := frames.by_number(tx, number)):
                raise NotFoundError("There is no such frame here. It was erased, or the id is wrong.")
            shown = [Id("chunk", chunk) for chunk in frames.chunks_in_frame(tx, number)]
            return FrameDetails(**vars(frame), boxes=boxes, chunks=shown)

    def picture(self, id: str, boxes: Iterable[WordBox] = ()) -> bytes:
        """Return the picture of a frame or a chunk as PNG, with the boxes drawn on it."""
        frame = self.frame(id)
        with self._database.read() as tx:
            layers = frames.picture_layers(tx, frame.id.number)
        if not layers:
            raise NotFoundError("The picture of that frame has expired or was erased. Its text is kept.")
        if not ocr.is_installed():
            raise StilltrueError(f"Pictures cannot be shown. {ocr.INSTALL_HINT}")
        from stilltrue.capture import picture_codec

        return picture_codec.render_png(layers, boxes)

    def time(self, since: TimeInput | None = None, until: TimeInput | None = None) -> ScreenTime:
        """Return the screen time of a period, by app and window. The default period is today."""
        with self._database.read() as tx:
            spans = screen_documents.focus_spans(tx, *self._period(since, until), None)
            return screen_time.total_screen_time(spans, tx.clock.zone)

    def _locate(self, tx: Transaction, name: str, words: str) -> tuple[int, list[WordBox]]:
        def matching(boxes: list[WordBox]) -> list[WordBox]:
            return [box for box in boxes if words and highlight_spans(words, box.text)]

        if (id := parse_id(name, "frame", "chunk")).kind == "frame":
            number = id.number
            return number, matching([box for _, line in frames.word_boxes(tx, frame=number) for box in line])
        chunk = chunks.fetch_with_neighbours(tx, number := id.number, 0)
        if chunk.frame is None:
            raise NotFoundError("That passage has no frame. Only what was read from the screen has one.")
        boxes_by_frame, first = defaultdict[int, list[WordBox]](list), chunk.frame.number
        for frame, line in frames.word_boxes(tx, chunk=number):
            boxes_by_frame[frame] += line
        if not boxes_by_frame:  # The chunk is a window's title, which the page usually repeats.
            return self._locate(tx, chunk.frame, words or chunk.text)
        pictured = frames.ids_with_pictures(tx, boxes_by_frame)

        def rank(frame: int) -> tuple[bool, int, int]:
            boxes = boxes_by_frame[frame]
            return frame in pictured, len({stem(box.text.lower()) for box in matching(boxes)}), len(boxes)

        best = max(boxes_by_frame, key=rank, default=first)
        return best, matching(boxes_by_frame[best]) or boxes_by_frame[best]

    def _open_display(self) -> displays.Display:
        self._context.require_owner("record the screen")
        if not ocr.is_installed():
            raise StilltrueError(f"Recording the screen needs more packages. {ocr.INSTALL_HINT}")
        ocr.create_engine(self._context.settings)
        return displays.open_display(self._database.home)

    def _update_preference(self, change: Callable[[RecordingPreference, int], RecordingPreference]) -> RecordingStatus:
        self._context.require_owner("start or stop recording")
        with self._database.write() as tx:
            recorder_state.set_preference(tx, change(recorder_state.get_preference(tx), tx.now))
        return self.status()

    def _period(self, since: TimeInput | None, until: TimeInput | None) -> tuple[int, int]:
        filters = SearchFilters("today", "today") if since is None and until is None else SearchFilters(since, until)
        start, end = time_bounds(filters, self._context.calendar())
        return -FOREVER_MICROS if start is None else start, FOREVER_MICROS if end is None else end

    def _now(self) -> int:
        return to_micros(self._database.clock.now())


def _report_missing_recorder(
    preference: RecordingPreference, heartbeat: recorder_state.RecorderHeartbeat, now: int
) -> list[str]:
    """If something should be recording, add the silence to the heartbeat's gaps and return a note for the user."""
    if not preference.is_recording_at(now):
        return []
    expected_since = max(preference.since, preference.paused_until)
    if now - (since := max(heartbeat.time, expected_since)) > runner.HEARTBEAT_TIMEOUT_MICROS:
        heartbeat.add_gap(since, now, runner.NOT_RUNNING_MESSAGE, joined_within=0)
    note = "Recording is on, but nothing is recording. Run `stilltrue capture` or `stilltrue serve`."
    return [note] if now - expected_since > 5 * 10**6 else []
