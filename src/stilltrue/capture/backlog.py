"""Frames that wait to be read, and the share of a core that reading may take.

They wait in memory alone, since their secrets have not been found yet.
"""

import os
import threading
import time
import zlib
from dataclasses import dataclass, replace

import numpy as np

from stilltrue.capture.scenes import MaskedScene

MAX_BYTES, MAX_FRAMES = 96 * 2**20, 1000
# The budget of this long can be saved up, so that a few new pages in a row are read at once.
_SAVED_SECONDS = 240


@dataclass(frozen=True)
class _QueuedFrame:
    scene: MaskedScene
    tombstones: int
    packed: bytes | None
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return len(self.packed) if self.packed else self.scene.pixels.nbytes


class FrameBacklog:
    def __init__(self) -> None:
        self._waiting: list[_QueuedFrame] = []
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def is_nearly_full(self) -> bool:
        with self._lock:
            return max(len(self._waiting) / MAX_FRAMES, sum(one.size for one in self._waiting) / MAX_BYTES) > 0.8

    def put(self, scene: MaskedScene, tombstones: int) -> list[int]:
        """Returns the times of those that made room: each time, the one that was on the screen most briefly."""
        shape, packed, dropped = scene.pixels.shape, None, []
        if self._waiting:
            scene, packed = replace(scene, pixels=np.empty(0, np.uint8)), zlib.compress(scene.pixels.data, 1)
        with self._lock:
            waiting = self._waiting
            waiting.append(_QueuedFrame(scene, tombstones, packed, shape))
            while len(waiting) > MAX_FRAMES or (len(waiting) > 1 and sum(one.size for one in waiting) > MAX_BYTES):
                lasted, following = {}, dict[str, int]()
                for index, one in reversed(list(enumerate(waiting))):
                    lasted[index] = following.get(one.scene.monitor, 2**62) - one.scene.time
                    following[one.scene.monitor] = one.scene.time
                dropped.append(waiting.pop(min(lasted, key=lasted.__getitem__)).scene.time)
        return dropped

    def pop_oldest(self) -> tuple[MaskedScene, int] | None:
        """The oldest, with the count of erasures at its time."""
        with self._lock:
            if not self._waiting:
                return None
            first = self._waiting.pop(0)
        if first.packed is None:
            return replace(first.scene, pixels=first.scene.pixels.copy()), first.tombstones
        pixels = np.frombuffer(bytearray(zlib.decompress(first.packed)), np.uint8).reshape(first.shape)
        return replace(first.scene, pixels=pixels), first.tombstones

    def clear(self) -> list[int]:
        with self._lock:
            dropped, self._waiting = self._waiting, []
        return [one.scene.time for one in dropped]


class CpuBudget:
    """Seconds of CPU. They accrue at `share` of the clock's."""

    def __init__(self, share: float) -> None:
        self.share = share
        self._saved, self._at = share * _SAVED_SECONDS, time.monotonic()
        self._lock = threading.Lock()

    def spend(self, seconds: float = 0) -> float:
        """Returns what is left, as a share of the most that can be saved. Below 0 it is a debt."""
        with self._lock:
            now, most = time.monotonic(), self.share * _SAVED_SECONDS
            self._saved, self._at = min(self._saved + (now - self._at) * self.share, most) - seconds, now
            return self._saved / most


def cpu_seconds() -> float:
    """Of this thread, and of the programs that the process has waited for."""
    return time.thread_time() + sum(os.times()[2:4])
