"""Store a scene in one transaction: its new lines, their positions, the chunks that it shows, and its picture."""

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
from stilltrue.sources.pictures.line_detection import Rect
from stilltrue.sources.pictures.line_recognition import CachedLineRecognizer
from stilltrue.store.blocklist import Blocklist
from stilltrue.store.database import Database, Transaction
from stilltrue.store.screen import frames, recorder_state, screen_documents
from stilltrue.store.screen.screen_documents import ScreenDocumentIds, ScreenDocumentWriter, WindowLabel
from stilltrue.store.tombstones import Tombstones, screen_line_fingerprint

# Showing a picture decodes all the layers under it, and it is erased with any of them, so chains are kept short.
_MAX_LAYERS = 24
_MAX_BASES_BYTES = 36 * 2**20
# Scrolling back, a video or a drawing brings no new text. It gets a frame this often, if this share of it changed.
_TEXTLESS_INTERVAL_MICROS, _MIN_CHANGED_SHARE = 30 * MICROS_PER_SECOND, 0.02

_WindowLines = list[tuple[WindowText, ClassifiedLines]]


@dataclass(frozen=True)
class _ReferenceFrame:
    """A recent picture, against which a new one can be encoded. `started` is the time of its chain's first layer."""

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
        """Return the stored frame's number, if it was worth storing. `erasure_count` is from when it was captured."""
        with self._database.read() as tx:
            if _has_new_erasure_or_exclusion(tx, scene, erasure_count):
                return None
        # What was on the screen at an erasure may not have been read by then, and must not be stored after it.
        erased = {window.session for window in scene.windows if window.session.was_shown_at_erasure}
        texts = self._reader.read(scene, with_photos=with_photos)
        if not scene.has_windows and _shows_excluded_content(scene, texts):
            return None
        with self._database.read() as tx:
            windows = [
                (text, self._classify_lines(tx, text, scene, erasure_count, text.window.session in erased))
                for text in texts
            ]
            with_pictures = frames.ids_with_pictures(tx, [base.frame for base in self._bases])
        self._bases = [base for base in self._bases if base.frame in with_pictures]
        for session in erased:
            session.was_shown_at_erasure = False
        windows = _mask_blocked(scene, windows, erased)
        if not windows or not self._has_changed_enough(scene, windows):
            return None
        photos = [photo for text in texts for photo in text.photos]
        return self._write(scene, erasure_count, windows, photos, with_picture)

    def _write(
        self, scene: MaskedScene, erasure_count: int, windows: _WindowLines, photos: list[Rect], with_picture: bool
    ) -> int | None:
        base = self._base_for(scene)
        picture = picture_codec.encode(scene.pixels, base.pixels if base else None, photos) if with_picture else None
        with self._database.write() as tx:
            if _has_new_erasure_or_exclusion(tx, scene, erasure_count) or (frame := _store(tx, scene, windows)) is None:
                return None
            if picture:
                frames.put_picture(tx, frame, base.frame if base else None, picture)
        self._shown[scene.monitor] = sessions = tuple(text.window.session for text, _ in windows)
        layers, started = (base.layers + 1, base.started) if base else (1, scene.time)
        front = sessions[0].seen_lines
        self._add_base(_ReferenceFrame(frame, scene.monitor, front, scene.pixels, scene.time, layers, started))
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
            is_terminal = app_names.is_in_category("terminal", app)
            own_rows = find_own_output_rows([row.text for row in text.rows], blocked_rows, is_terminal=is_terminal)

        def should_block(row: int, line: OcrLine, is_new: bool) -> bool:
            return row in own_rows or (is_new and (follows_erasure or is_erased(line_text(line))))

        day = from_micros(scene.time, tx.clock.zone).toordinal()
        return seen_lines.classify_lines(text.rows, scene.time, day, should_block, text.is_partly_covered)

    def _has_changed_enough(self, scene: MaskedScene, windows: _WindowLines) -> bool:
        if any(lines.new for _, lines in windows):
            return True
        shown = tuple(text.window.session for text, _ in windows)
        last = next((base for base in reversed(self._bases) if base.monitor == scene.monitor), None)
        if last is None or shown != self._shown.get(scene.monitor) or last.pixels.shape != scene.pixels.shape:
            return True
        is_time = scene.time - last.time >= _TEXTLESS_INTERVAL_MICROS
        return bool(is_time and differing_tiles(last.pixels, scene.pixels).mean() >= _MIN_CHANGED_SHARE)

    def _base_for(self, scene: MaskedScene) -> _ReferenceFrame | None:
        """Return the recent picture that is most like the scene."""
        fitting = [
            base
            for base in self._bases
            if (base.monitor, base.pixels.shape) == (scene.monitor, scene.pixels.shape)
            and (base.layers < _MAX_LAYERS and scene.time - base.started < REVISIT_TIMEOUT_MICROS)
        ]
        if len(fitting) < 2:  # Comparing pictures is slow.
            return next(iter(fitting), None)
        return min(reversed(fitting), key=lambda base: differing_tiles(base.pixels, scene.pixels).sum())

    def _add_base(self, new: _ReferenceFrame) -> None:
        """Keep the last picture of each window that was in front, for when the user goes back to it."""
        self._bases = [*(base for base in self._bases if (base.monitor, base.front) != (new.monitor, new.front)), new]
        latest = {base.monitor: base for base in self._bases}
        for old in self._bases[:-1]:
            if old is not latest[old.monitor] and sum(base.pixels.nbytes for base in self._bases) > _MAX_BASES_BYTES:
                self._bases = [base for base in self._bases if base is not old]


def ensure_session_document(
    tx: Transaction, writer: ScreenDocumentWriter, session: WindowSession, new_text_time: int | None = None
) -> ScreenDocumentIds | None:
    """Find or create the session's document. One that was erased is created again only for new text."""
    found = screen_documents.find(tx, session.gid)
    if found is None and (new_text_time or not session.was_stored):
        _drop_erased_label(tx, session)
        time = new_text_time if new_text_time and session.was_stored else session.started
        found = writer.create_document(session.gid, session.label, time)
    session.was_stored = True
    return found


def _drop_erased_label(tx: Transaction, session: WindowSession) -> bool:
    """Remove an erased title or address from the session's label. Return whether one was ever removed."""
    is_erased, label = _erased_line_test(tx), session.label
    title, url = (None if text and is_erased(text) else text for text in (label.title, label.url))
    if (title, url) != (label.title, label.url):
        session.label, session.has_erased_label = WindowLabel(label.app, title, url), True
    return session.has_erased_label


def _shows_excluded_content(scene: MaskedScene, texts: list[WindowText]) -> bool:
    lines = (line_text(line) for text in texts for row in text.rows for line in row.lines)
    if scene.rules.excludes_text(lines):
        return True
    return shows_incognito_icon(np.ascontiguousarray(scene.pixels[:, :, 1]), scene.scale)


def _mask_blocked(scene: MaskedScene, windows: _WindowLines, erased: set[WindowSession]) -> _WindowLines:
    """Paint over blocked lines and the windows of `erased` sessions. Return the windows that are left to store."""
    remaining = []
    for text, lines in windows:
        for box in lines.blocked:
            mask_rect(scene.pixels, box._replace(left=box.left - 8, right=box.right + 8))
        if text.window.is_wallpaper and not (lines.new or lines.chunks):
            continue
        if text.window.session in erased:
            for part in text.window.parts:
                mask_rect(scene.pixels, part)
        else:
            remaining.append((text, lines))
    return remaining


def _erased_line_test(tx: Transaction) -> Callable[[str], bool]:
    """Return a test of whether a line was erased, or contains a phrase that was forgotten."""
    tombstones = Tombstones(tx)
    blocklist = Blocklist(tombstones, tx.scope)
    return lambda line: tombstones.has(screen_line_fingerprint(line)) or blocklist.has(line)


def _has_new_erasure_or_exclusion(tx: Transaction, scene: MaskedScene, erasure_count: int) -> bool:
    """Return whether the user has erased or excluded anything since the scene was captured."""
    if recorder_state.erasure_count(tx) != erasure_count:
        return True
    return not set(recorder_state.exclusions(tx)) <= set(scene.rules.user_rules)


def _store(tx: Transaction, scene: MaskedScene, windows: _WindowLines) -> int | None:
    writer, front = ScreenDocumentWriter(tx, build_index_entry), None
    seen, placed = set[int](), dict[int, list[OcrLine]]()
    for text, classified in windows:
        session = text.window.session
        seen |= classified.chunks
        if found := ensure_session_document(tx, writer, session, scene.time if classified.new else None):
            front = front or found.document
            seen.add(found.title_chunk)
            written = session.seen_lines.write_new_lines(writer, found.document, session.label, classified.new)
            for chunk, lines in written.items():
                placed.setdefault(chunk, []).extend(lines)
    writer.save()
    if front is None:
        return None
    frame = frames.put(tx, scene.time, scene.monitor, scene.pixels.shape[1], scene.pixels.shape[0], front)
    frames.link_chunks(tx, frame, seen | placed.keys())
    for chunk, lines in placed.items():
        frames.put_word_boxes(tx, frame, chunk, lines)
    return frame
