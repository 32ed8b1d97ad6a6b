"""The screen recorder's part of `forget`: erase frames, pictures, focus spans, and the recorder's queued frames."""

from collections.abc import Callable, Collection

from stilltrue.documents import SCREEN_KIND
from stilltrue.forget.eraser import ErasedRows, Eraser
from stilltrue.forget.select import ForgetConditions
from stilltrue.forget.selection import ErasureSelection
from stilltrue.store.database import Transaction
from stilltrue.store.screen import frames, recorder_state, screen_documents
from stilltrue.store.tombstones import Tombstones, screen_line_fingerprint

# A shorter line is mostly a menu or a label, which would be blanked in every later picture.
_MIN_BLOCKED_LENGTH = 20


class ScreenEraser(Eraser):
    def __init__(self) -> None:
        self._period: tuple[int, int] | None = None
        """The period to erase, for all apps or only for `_app`."""
        self._app: str | None = None

    def find_rows(self, tx: Transaction, conditions: ForgetConditions) -> dict[str, set[int]]:
        """Only note the period, since frames are counted and not listed for the user."""
        if not conditions.phrase and conditions.location in (None, SCREEN_KIND):
            since = -recorder_state.FOREVER_MICROS if conditions.since is None else conditions.since
            self._period, self._app = (since, conditions.until or recorder_state.FOREVER_MICROS), conditions.app
        return {}

    def chunks_in_period(self, tx: Transaction, since: int | None, until: int | None) -> set[int]:
        """Find chunks by their frames, since a chunk of screen text grows for up to a minute after its own time."""
        if since is None:
            return set()
        in_period = frames.ids_in_period(tx, since, until or recorder_state.FOREVER_MICROS)
        return frames.chunks_read_from_frames(tx, in_period)

    def erase(
        self, tx: Transaction, selection: ErasureSelection, observations: Collection[bytes], feeds: set[bytes]
    ) -> ErasedRows:
        period, app, chunks = self._period, self._app, selection.chunks
        in_period = frames.ids_in_period(tx, *period) if period else set()
        whole_frames = in_period if app is None else set()
        shown = in_period if app is None else frames.frames_showing_app(tx, in_period, app)
        pictures = frames.dependent_pictures(tx, shown | frames.frames_showing_chunks(tx, chunks))
        spans = screen_documents.erase_focus_period(tx, *period, app) if period else 0
        if not period:
            _block_lines(tx, chunks, selection.phrase)
        if period or selection.phrase or (chunks and not chunks.isdisjoint(screen_documents.chunk_ids(tx))):
            recorder_state.increment_erasure_count(tx, is_of_the_present=bool(period and period[1] >= tx.now))
        frames.erase(tx, whole_frames, pictures)
        return ErasedRows(
            {"pictures": len(pictures), "spans": spans}, {"spans": "time span"}, needs_vacuum=bool(whole_frames)
        )

    def clean_up(self, tx: Transaction) -> None:
        frames.delete_empty(tx)


def _block_lines(tx: Transaction, chunks: Collection[int], matches: Callable[[str], bool] | None) -> None:
    """Keep lines that were erased by id or by their words from being recorded when they are seen again."""
    blocked: list[str] = []
    for chunk in chunks:
        lines = [" ".join(word.text for word in line) for _, line in frames.word_boxes(tx, chunk=chunk)]
        matching = list(filter(matches, lines)) if matches else []
        blocked += matching or [line for line in lines if len(line) >= _MIN_BLOCKED_LENGTH]
    # Window titles and addresses are stored beside the picture, and not found in it.
    headings = [text for label in screen_documents.titles_and_urls(tx, chunks) for text in label if text]
    if titles := [text for text in headings if (matches(text) if matches else len(text) >= _MIN_BLOCKED_LENGTH)]:
        recorder_state.mark_title_erased(tx)
    Tombstones(tx).add(map(screen_line_fingerprint, blocked + titles))
