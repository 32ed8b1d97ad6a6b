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
_BASES_BYTES = 36 * 2**20
# Scrolling back, a video or a drawing brings no new text. It gets a frame this often, if this share of it changed.
_WITHOUT_TEXT, _MIN_CHANGED_SHARE = 30 * MICROS_PER_SECOND, 0.02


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
        self, scene: MaskedScene, tombstones: int, *, with_photos: bool = True, with_picture: bool = True
    ) -> int | None:
        """Returns the frame's number, if it was worth one. `erasures` is their count when the scene was taken."""
        with self._database.read() as tx:
            if _has_new_erasure_or_exclusion(tx, scene, tombstones):
                return None
        # What was on the screen at an erasure may not have been read by then, and must not be stored after it.
        erased = {pane.stretch for pane in scene.panes if pane.stretch.was_shown_at_erasure}
        texts = self._reader.read(scene, with_photos=with_photos)
        lines = (line_text(line) for text in texts for row in text.rows for line in row.lines)
        if not scene.has_windows and (scene.rules.excludes_text(lines) or _shows_private_window(scene)):
            return None
        with self._database.read() as tx:
            ordered = [
                (text, self._classify_lines(tx, text, scene, tombstones, text.pane.stretch in erased)) for text in texts
            ]
            there = frames.ids_with_pictures(tx, [base.frame for base in self._bases])
        self._bases = [base for base in self._bases if base.frame in there]
        for stretch in erased:
            stretch.was_shown_at_erasure = False
        for box in (box for _, lines_of in ordered for box in lines_of.kept_out):
            mask_rect(scene.pixels, box._replace(left=box.left - 8, right=box.right + 8))
        ordered = [(text, its) for text, its in ordered if its.new or its.chunks or not text.pane.is_wallpaper]
        for text in (text for text, _ in ordered if text.pane.stretch in erased):
            for part in text.pane.parts:
                mask_rect(scene.pixels, part)
        ordered = [(text, its) for text, its in ordered if text.pane.stretch not in erased]
        shown = tuple(text.pane.stretch for text, _ in ordered)
        if not shown or not (any(its.new for _, its in ordered) or self._is_new_sight(scene, shown)):
            return None
        base = self._base_for(scene)
        photos = [photo for text in texts for photo in text.photos]
        picture = picture_codec.encode(scene.pixels, base.pixels if base else None, photos) if with_picture else None
        with self._database.write() as tx:
            if _has_new_erasure_or_exclusion(tx, scene, tombstones) or (frame := _store(tx, scene, ordered)) is None:
                return None
            if picture:
                frames.put_picture(tx, frame, base.frame if base else None, picture)
        self._shown[scene.monitor] = shown
        layers, started = (base.layers + 1, base.started) if base else (1, scene.time)
        self._add_base(
            _ReferenceFrame(frame, scene.monitor, shown[0].transcript, scene.pixels, scene.time, layers, started)
        )
        return frame

    def _classify_lines(
        self, tx: Transaction, text: WindowText, scene: MaskedScene, tombstones: int, follows_erasure: bool
    ) -> ClassifiedLines:
        stretch, is_erased = text.pane.stretch, _erased_line_test(tx)
        transcript, app = stretch.transcript, stretch.heading.app
        if transcript.tombstones != tombstones:
            transcript.block_erased_chunks(frames.existing_chunks(tx, transcript.chunk_numbers()))
            transcript.tombstones = tombstones
        if _drop_erased_names(tx, stretch):
            top = text.pane.top + max(text.pane.toolbar, round(TITLE_BAR_HEIGHT * scene.scale))
            for part in (part for part in text.pane.parts if part.top < top):
                mask_rect(scene.pixels, part._replace(bottom=min(part.bottom, top)))
        own: set[int] = set()
        if not app_names.is_in_category("browser", app):
            known = {index for index, row in enumerate(text.rows) if transcript.is_blocked(row)}
            own = find_own_output_rows(
                [row.text for row in text.rows], known, is_terminal=app_names.is_in_category("terminal", app)
            )

        def keeps_out(row: int, line: OcrLine, is_new: bool) -> bool:
            return row in own or (is_new and (follows_erasure or is_erased(line_text(line))))

        day = from_micros(scene.time, tx.clock.zone).toordinal()
        return transcript.classify_lines(text.rows, scene.time, day, keeps_out, text.is_partly_covered)

    def _is_new_sight(self, scene: MaskedScene, shown: tuple[WindowSession, ...]) -> bool:
        last = next((base for base in reversed(self._bases) if base.monitor == scene.monitor), None)
        if last is None or shown != self._shown.get(scene.monitor) or last.pixels.shape != scene.pixels.shape:
            return True
        is_time = scene.time - last.time >= _WITHOUT_TEXT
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
            if sum(one.pixels.nbytes for one in self._bases) > _BASES_BYTES and all(base is not one for one in latest):
                self._bases = [one for one in self._bases if one is not base]


def ensure_session_document(
    tx: Transaction, writer: ScreenDocumentWriter, stretch: WindowSession, news_at: int | None = None
) -> ScreenDocumentIds | None:
    """`None` if it was erased, unless it has new text."""
    found = screen_documents.find(tx, stretch.gid)
    if found is None and (news_at or not stretch.was_stored):
        _drop_erased_names(tx, stretch)
        found = writer.create_document(
            stretch.gid, stretch.heading, news_at if news_at and stretch.was_stored else stretch.started
        )
    stretch.was_stored = True
    return found


def _drop_erased_names(tx: Transaction, stretch: WindowSession) -> bool:
    """Returns whether its title or its address is one that was erased."""
    is_erased, heading = _erased_line_test(tx), stretch.heading
    title, url = (None if one and is_erased(one) else one for one in (heading.title, heading.url))
    if (title, url) != (heading.title, heading.url):
        stretch.heading, stretch.is_unnamed = WindowLabel(heading.app, title, url), True
    return stretch.is_unnamed


def _shows_private_window(scene: MaskedScene) -> bool:
    return shows_incognito_icon(np.ascontiguousarray(scene.pixels[:, :, 1]), scene.scale)


def _erased_line_test(tx: Transaction) -> Callable[[str], bool]:
    """Whether a line was erased, or has a phrase that was forgotten."""
    tombstones = Tombstones(tx)
    blocklist = Blocklist(tombstones, tx.scope)
    return lambda line: tombstones.has(screen_line_fingerprint(line)) or blocklist.has(line)


def _has_new_erasure_or_exclusion(tx: Transaction, scene: MaskedScene, tombstones: int) -> bool:
    """Since it was taken, the user has erased or excluded something that it may show."""
    return recorder_state.erasure_count(tx) != tombstones or not set(recorder_state.exclusions(tx)) <= set(
        scene.rules.own
    )


def _store(tx: Transaction, scene: MaskedScene, ordered: list[tuple[WindowText, ClassifiedLines]]) -> int | None:
    writer, front = ScreenDocumentWriter(tx, build_index_entry), None
    seen, placed = set[int](), dict[int, list[OcrLine]]()
    for text, its in ordered:
        stretch = text.pane.stretch
        seen |= its.chunks
        if found := ensure_session_document(tx, writer, stretch, scene.time if its.new else None):
            front = front or found.document
            seen.add(found.opening)
            for chunk, lines in stretch.transcript.write_new_lines(
                writer, found.document, stretch.heading, its.new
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
