"""Decide which polls of the screen become frames. A change is captured one poll later, when it has mostly settled."""

import zlib

import numpy as np
from numpy.typing import NDArray

from stilltrue.capture.displays import Pixels
from stilltrue.capture.scenes import MaskedScene

TILE_PIXELS = 16
# A change within this many tiles may be a blinking caret, which keeps returning to the same few states.
_MAX_CARET_TILES = 8
_MAX_STATES = 64


def differing_tiles(first: Pixels, second: Pixels) -> NDArray[np.bool_]:
    """Mark the tiles in which any pixel differs."""
    return mask_to_tiles(first.view(np.uint32)[..., 0] != second.view(np.uint32)[..., 0])


def mask_to_tiles(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    height, width = mask.shape
    if not mask.any():
        return np.zeros((-(-height // TILE_PIXELS), -(-width // TILE_PIXELS)), bool)
    padded = np.pad(mask, ((0, -height % TILE_PIXELS), (0, -width % TILE_PIXELS)))
    rows = np.asarray(padded.reshape(-1, TILE_PIXELS, padded.shape[1]).any(axis=1))
    return np.asarray(rows.reshape(len(rows), -1, TILE_PIXELS).any(axis=2))


class ChangeDetector:
    """Detects changes on one monitor. Whatever stays for two polls in a row is captured."""

    def __init__(self) -> None:
        self._captured: MaskedScene | None = None
        self._caret_states: dict[bytes, set[int]] = {}
        self._is_due = False
        self._hidden = frozenset[int]()

    def should_capture(self, scene: MaskedScene) -> bool:
        # An excluded window that has just gone may still be fading, and a new tab's title comes before its page.
        may_be_fading, self._hidden = bool(self._hidden - scene.hidden), scene.hidden
        if not self._is_due:
            self._is_due = self._differs(scene)
            return False
        if may_be_fading:
            return False
        self._is_due = False
        if not self._differs(scene, remember=True):
            return False
        self._captured = scene
        return True

    def _differs(self, scene: MaskedScene, *, remember: bool = False) -> bool:
        old = self._captured
        if old is None or old.pixels.shape != scene.pixels.shape or old.windows != scene.windows:
            self._caret_states.clear()
            return True
        tiles = np.argwhere(differing_tiles(old.pixels, scene.pixels))
        if not 0 < len(tiles) <= _MAX_CARET_TILES:
            if len(tiles) and remember:
                self._caret_states.clear()
            return bool(len(tiles))
        place = tiles.tobytes()
        before, now = (_digest(frame.pixels, tiles) for frame in (old, scene))
        if now in (states := self._caret_states.get(place, set())):
            return False
        if remember:
            self._caret_states = {place: {before, now} | (states if len(states) < _MAX_STATES else set())}
        return True


def _digest(pixels: Pixels, tiles: NDArray[np.intp]) -> int:
    contents = (pixels[y : y + TILE_PIXELS, x : x + TILE_PIXELS].tobytes() for y, x in tiles * TILE_PIXELS)
    return zlib.crc32(b"".join(contents))
