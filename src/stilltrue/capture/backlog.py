"""The queue of frames that wait for OCR, and the CPU budget for reading them.

Queued frames are never written to disk, since their secrets have not been masked yet.
"""

import os
import threading
import time
import zlib
from dataclasses import dataclass, replace

import numpy as np

from stilltrue.capture.scenes import MaskedScene

MAX_BYTES, MAX_FRAMES = 96 * 2**20, 1000
# Up to this many seconds' worth of budget can be saved, so that a few new pages in a row are read at once.
_BURST_SECONDS = 240


@dataclass(frozen=True)
class _QueuedFrame:
    scene: MaskedScene
    erasure_count: int
    compressed: bytes | None
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return len(self.compressed) if self.compressed else self.scene.pixels.nbytes


class FrameBacklog:
    def __init__(self) -> None:
        self._frames: list[_QueuedFrame] = []
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._frames)

    def is_nearly_full(self) -> bool:
        with self._lock:
            return max(len(self._frames) / MAX_FRAMES, sum(frame.size for frame in self._frames) / MAX_BYTES) > 0.8

    def put(self, scene: MaskedScene, erasure_count: int) -> list[int]:
        """Queue a frame. To make room, drop the frames that were on screen most briefly, and return their times."""
        shape, compressed, dropped = scene.pixels.shape, None, []
        if self._frames:
            scene, compressed = replace(scene, pixels=np.empty(0, np.uint8)), zlib.compress(scene.pixels.data, 1)
        with self._lock:
            frames = self._frames
            frames.append(_QueuedFrame(scene, erasure_count, compressed, shape))
            while len(frames) > MAX_FRAMES or (len(frames) > 1 and sum(frame.size for frame in frames) > MAX_BYTES):
                durations, next_times = {}, dict[str, int]()
                for index, frame in reversed(list(enumerate(frames))):
                    durations[index] = next_times.get(frame.scene.monitor, 2**62) - frame.scene.time
                    next_times[frame.scene.monitor] = frame.scene.time
                dropped.append(frames.pop(min(durations, key=durations.__getitem__)).scene.time)
        return dropped

    def pop_oldest(self) -> tuple[MaskedScene, int] | None:
        """Remove and return the oldest frame, with the erasure count at the time it was captured."""
        with self._lock:
            if not self._frames:
                return None
            first = self._frames.pop(0)
        if first.compressed is None:
            return replace(first.scene, pixels=first.scene.pixels.copy()), first.erasure_count
        pixels = np.frombuffer(bytearray(zlib.decompress(first.compressed)), np.uint8).reshape(first.shape)
        return replace(first.scene, pixels=pixels), first.erasure_count

    def clear(self) -> list[int]:
        with self._lock:
            dropped, self._frames = self._frames, []
        return [frame.scene.time for frame in dropped]


class CpuBudget:
    """A token bucket of CPU seconds, which fills at `share` seconds for each second of real time."""

    def __init__(self, share: float) -> None:
        self.share = share
        self._balance, self._updated = share * _BURST_SECONDS, time.monotonic()
        self._lock = threading.Lock()

    def spend(self, seconds: float = 0) -> float:
        """Return the balance as a fraction of the most that can be saved. It is negative if overspent."""
        with self._lock:
            now, limit = time.monotonic(), self.share * _BURST_SECONDS
            self._balance, self._updated = min(self._balance + (now - self._updated) * self.share, limit) - seconds, now
            return self._balance / limit


def cpu_seconds() -> float:
    """Return the CPU time of this thread, plus that of the child processes that have ended."""
    return time.thread_time() + sum(os.times()[2:4])
