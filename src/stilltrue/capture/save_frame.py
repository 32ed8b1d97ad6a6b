"""Stores a scene: its new lines, where they are, what else it shows, and its picture. All of that, or nothing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stilltrue.capture import picture_codec
from stilltrue.capture.change_detection import differing_tiles
from stilltrue.capture.displays import Pixels
from stilltrue.capture.privacy.own_output import find_own_output_rows
from stilltrue.capture.privacy.private_windows import shows_incognito_icon
from stilltrue.capture.read_text import TITLE_BAR_HEIGHT, SceneTextReader, WindowText
from stilltrue.capture.scenes import MaskedScene, mask_rect
from stilltrue.capture.seen_lines import MICROS_PER_SECOND, REVISIT_TIMEOUT_MICROS, ClassifiedLines
from stilltrue.capture.window_state import WindowSession
from stilltrue.clock import from_micros
from stilltrue.models.ocr import OcrLine
from stilltrue.search.indexing import build_index_entry
from stilltrue.sources import app_names
from stilltrue.sources.pictures.layout import line_text
from stilltrue.sources.pictures.line_recognition import CachedLineRecognizer
from stilltrue.store.blocklist import Blocklist
from stilltrue.store.database import Database, Transaction
from stilltrue.store.screen import frames, recorder_state, screen_documents
from stilltrue.store.screen.screen_documents import ScreenDocumentIds, ScreenDocumentWriter, WindowLabel
from stilltrue.store.tombstones import Tombstones, screen_line_fingerprint

# To show a picture, all that it rests on is decoded. And it goes when any of those does.
_MAX_LAYERS = 24
_MAX_BASES_BYTES = 36 * 2**20
# Scrolling back, a video or a drawing brings no new text. It gets a frame this often, if this share of it changed.
_TEXTLESS_INTERVAL_MICROS, _MIN_CHANGED_SHARE = 30 * MICROS_PER_SECOND, 0.02


@dataclass(frozen=True)
class _ReferenceFrame:
    frame: int
    monitor: str
    front: object
    pixels: Pixels
    time: int
    layers: int
    started: int


class FrameSaver:
    def __init__(self, database: Database, reader: CachedLineRecognizer) -> None:
        self._database, self._reader = database, SceneTextReader(reader)
        self._bases: list[_ReferenceFrame] = []
        self._shown: dict[str, tuple[WindowSession, ...]] = {}

    def save(
        self, scene: MaskedScene, erasure_count: int, *, with_photos: bool = True, with_picture: bool = True
    ) -> int | None:
        """Returns the frame's number, if it was worth one. `erasures` is their count when the scene was taken."""
        with self._database.read() as tx:
            if _has_new_erasure_or_exclusion(tx, scene, erasure_count):
                return None
        # What was on the screen at an erasure may not have been read by then, and must not be stored after it.
        erased = {window.session for window in scene.windows if window.session.was_shown_at_erasure}
        texts = self._reader.read(scene, with_photos=with_photos)
        lines = (line_text(line) for text in texts for row in text.rows for line in row.lines)
        if not scene.has_windows and (scene.rules.excludes_text(lines) or _shows_private_window(scene)):
            return None
        with self._database.read() as tx:
            windows = [
                (text, self._classify_lines(tx, text, scene, erasure_count, text.window.session in erased))
                for text in texts
            ]
            there = frames.ids_with_pictures(tx, [base.frame for base in self._bases])
        self._bases = [base for base in self._bases if base.frame in there]
        for session in erased:
            session.was_shown_at_erasure = False
        for box in (box for _, lines_of in windows for box in lines_of.blocked):
            mask_rect(scene.pixels, box._replace(left=box.left - 8, right=box.right + 8))
        windows = [
            (text, classified)
            for text, classified in windows
            if classified.new or classified.chunks or not text.window.is_wallpaper
        ]
        for text in (text for text, _ in windows if text.window.session in erased):
            for part in text.window.parts:
                mask_rect(scene.pixels, part)
        windows = [(text, classified) for text, classified in windows if text.window.session not in erased]
        shown = tuple(text.window.session for text, _ in windows)
        if not shown or not (
            any(classified.new for _, classified in windows) or self._has_changed_enough(scene, shown)
        ):
            return None
        base = self._base_for(scene)
        photos = [photo for text in texts for photo in text.photos]
        picture = picture_codec.encode(scene.pixels, base.pixels if base else None, photos) if with_picture else None
        with self._database.write() as tx:
            if _has_new_erasure_or_exclusion(tx, scene, erasure_count) or (frame := _store(tx, scene, windows)) is None:
                return None
            if picture:
                frames.put_picture(tx, frame, base.frame if base else None, picture)
        self._shown[scene.monitor] = shown
        layers, started = (base.layers + 1, base.started) if base else (1, scene.time)
        self._add_base(
            _ReferenceFrame(frame, scene.monitor, shown[0].seen_lines, scene.pixels, scene.time, layers, started)
        )
        return frame

    def _classify_lines(
        self, tx: Transaction, text: WindowText, scene: MaskedScene, erasure_count: int, follows_erasure: bool
    ) -> ClassifiedLines:
        session, is_erased = text.window.session, _erased_line_test(tx)
        seen_lines, app = session.seen_lines, session.label.app
        if seen_lines.erasure_count != erasure_count:
            seen_lines.block_erased_chunks(frames.existing_chunks(tx, seen_lines.chunk_numbers()))
            seen_lines.erasure_count = erasure_count
        if _drop_erased_label(tx, session):
            top = text.window.top + max(text.window.toolbar, round(TITLE_BAR_HEIGHT * scene.scale))
            for part in (part for part in text.window.parts if part.top < top):
                mask_rect(scene.pixels, part._replace(bottom=min(part.bottom, top)))
        own_rows: set[int] = set()
        if not app_names.is_in_category("browser", app):
            blocked_rows = {index for index, row in enumerate(text.rows) if seen_lines.is_blocked(row)}
            own_rows = find_own_output_rows(
                [row.text for row in text.rows], blocked_rows, is_terminal=app_names.is_in_category("terminal", app)
            )

        def should_block(row: int, line: OcrLine, is_new: bool) -> bool:
            return row in own_rows or (is_new and (follows_erasure or is_erased(line_text(line))))

        day = from_micros(scene.time, tx.clock.zone).toordinal()
        return seen_lines.classify_lines(text.rows, scene.time, day, should_block, text.is_partly_covered)

    def _has_changed_enough(self, scene: MaskedScene, shown: tuple[WindowSession, ...]) -> bool:
        last = next((base for base in reversed(self._bases) if base.monitor == scene.monitor), None)
        if last is None or shown != self._shown.get(scene.monitor) or last.pixels.shape != scene.pixels.shape:
            return True
        is_time = scene.time - last.time >= _TEXTLESS_INTERVAL_MICROS
        return bool(is_time and differing_tiles(last.pixels, scene.pixels).mean() >= _MIN_CHANGED_SHARE)

    def _base_for(self, scene: MaskedScene) -> _ReferenceFrame | None:
        """The recent picture that is most like it."""
        fitting = [
            base
            for base in self._bases
            if (base.monitor, base.pixels.shape) == (scene.monitor, scene.pixels.shape)
            and (base.layers < _MAX_LAYERS and scene.time - base.started < REVISIT_TIMEOUT_MICROS)
        ]
        if len(fitting) < 2:
            return next(iter(fitting), None)
        return min(reversed(fitting), key=lambda base: differing_tiles(base.pixels, scene.pixels).sum())

    def _add_base(self, new: _ReferenceFrame) -> None:
        """The last of each window that was in front, for when the user goes back to it."""
        self._bases = [*(base for base in self._bases if (base.monitor, base.front) != (new.monitor, new.front)), new]
        latest = {base.monitor: base for base in self._bases}.values()
        for base in self._bases[:-1]:
            if sum(other.pixels.nbytes for other in self._bases) > _MAX_BASES_BYTES and all(
                base is not other for other in latest
            ):
                self._bases = [other for other in self._bases if other is not base]


def ensure_session_document(
    tx: Transaction, writer: ScreenDocumentWriter, session: WindowSession, new_text_time: int | None = None
) -> ScreenDocumentIds | None:
    """`None` if it was erased, unless it has new text."""
    found = screen_documents.find(tx, session.gid)
    if found is None and (new_text_time or not session.was_stored):
        _drop_erased_label(tx, session)
        found = writer.create_document(
            session.gid, session.label, new_text_time if new_text_time and session.was_stored else session.started
        )
    session.was_stored = True
    return found


def _drop_erased_label(tx: Transaction, session: WindowSession) -> bool:
    """Returns whether its title or its address is one that was erased."""
    is_erased, label = _erased_line_test(tx), session.label
    title, url = (None if text and is_erased(text) else text for text in (label.title, label.url))
    if (title, url) != (label.title, label.url):
        session.label, session.has_erased_label = WindowLabel(label.app, title, url), True
    return session.has_erased_label


def _shows_private_window(scene: MaskedScene) -> bool:
    return shows_incognito_icon(np.ascontiguousarray(scene.pixels[:, :, 1]), scene.scale)


def _erased_line_test(tx: Transaction) -> Callable[[str], bool]:
    """Whether a line was erased, or has a phrase that was forgotten."""
    tombstones = Tombstones(tx)
    blocklist = Blocklist(tombstones, tx.scope)
    return lambda line: tombstones.has(screen_line_fingerprint(line)) or blocklist.has(line)


def _has_new_erasure_or_exclusion(tx: Transaction, scene: MaskedScene, erasure_count: int) -> bool:
    """Since it was taken, the user has erased or excluded something that it may show."""
    return recorder_state.erasure_count(tx) != erasure_count or not set(recorder_state.exclusions(tx)) <= set(
        scene.rules.user_rules
    )


def _store(tx: Transaction, scene: MaskedScene, windows: list[tuple[WindowText, ClassifiedLines]]) -> int | None:
    writer, front = ScreenDocumentWriter(tx, build_index_entry), None
    seen, placed = set[int](), dict[int, list[OcrLine]]()
    for text, classified in windows:
        session = text.window.session
        seen |= classified.chunks
        if found := ensure_session_document(tx, writer, session, scene.time if classified.new else None):
            front = front or found.document
            seen.add(found.opening)
            for chunk, lines in session.seen_lines.write_new_lines(
                writer, found.document, session.label, classified.new
            ).items():
                placed.setdefault(chunk, []).extend(lines)
    writer.save()
    if front is None:
        return None
    frame = frames.put(tx, scene.time, scene.monitor, scene.pixels.shape[1], scene.pixels.shape[0], front)
    frames.link_chunks(tx, frame, seen | placed.keys())
    for chunk, lines in placed.items():
        frames.put_word_boxes(tx, frame, chunk, lines)
    return frame
