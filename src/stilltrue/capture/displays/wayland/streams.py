"""Read a monitor's pixels from PipeWire, through GStreamer and a pipe, so that they never touch a file."""

import ctypes
import fcntl
import os
import re
import select
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import numpy as np

from stilltrue.capture.displays import DisplayError, Pixels

FRAMES_PER_SECOND = 5
# A change can be held back for one frame, and then needs some time to get here.
MAX_LAG_SECONDS = 1 / FRAMES_PER_SECOND + 0.15
NEXT_FRAME_WAIT_SECONDS = 0.2  # Far longer than a busy machine takes to wake a thread.
STALL_TIMEOUT_SECONDS = 10
PIPE_BUFFER_BYTES = 1 << 20  # The most that Linux gives by default.
# Matches a frame's size as it enters the queue, since the queue may drop the frame before the sink reports it.
FRAME_SIZE_PATTERN = re.compile(rb"GstQueue.*caps = .*\bwidth=\(int\)(\d+).*\bheight=\(int\)(\d+)")
GSTREAMER_ERROR_PATTERN = re.compile(
    rb"^(?:ERROR|WARNING: erroneous pipeline): (?:from element \S+ )?(.*)", re.MULTILINE
)

INSTALL_HINT = (
    "Install gstreamer1.0-tools, gstreamer1.0-plugins-base and gstreamer1.0-pipewire "
    "(on Fedora: gstreamer1, gstreamer1-plugins-base and pipewire-gstreamer)."
)


class MonitorResizedError(DisplayError):
    """Frames have no delimiters, so frames of a new size need a new stream."""


def check_gstreamer() -> None:
    for program in ("gst-launch-1.0", "gst-inspect-1.0"):
        if not shutil.which(program):
            raise DisplayError(f"Recording under Wayland needs {program}. {INSTALL_HINT}")
    for element in ("pipewiresrc", "videoconvert"):
        if subprocess.run(["gst-inspect-1.0", element], capture_output=True).returncode:
            raise DisplayError(f"Recording under Wayland needs GStreamer's {element}. {INSTALL_HINT}")


class PipeWireStream:
    def __init__(self, pipewire_fd: int, node: int) -> None:
        """Takes ownership of `pipewire_fd`."""
        read_fd, write_fd = os.pipe()
        self._frames = os.fdopen(read_fd, "rb", buffering=0)
        with suppress(OSError):  # It only saves system calls.
            fcntl.fcntl(write_fd, fcntl.F_SETPIPE_SZ, PIPE_BUFFER_BYTES)
        pipeline = (
            f"pipewiresrc fd={pipewire_fd} path={node} ! video/x-raw,max-framerate={FRAMES_PER_SECOND}/1 "
            # No desktop gives ARGB, so each frame is copied, which drops its padding and frees the desktop's buffer.
            "! videoconvert ! video/x-raw,format=ARGB "
            # While nobody reads, only the newest frame waits.
            "! queue leaky=downstream max-size-buffers=1 max-size-bytes=0 max-size-time=0 silent=true "
            f"! fdsink fd={write_fd} sync=false enable-last-sample=false"
        )
        prctl = ctypes.CDLL(None).prctl
        try:
            self._child = subprocess.Popen(
                ["gst-launch-1.0", "--verbose", "--no-fault", "--no-position", *pipeline.split()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=(pipewire_fd, write_fd),
                env={**os.environ, "LC_ALL": "C"},
                start_new_session=True,  # Ctrl-C is for us to handle.
                preexec_fn=lambda: prctl(1, signal.SIGKILL),  # PR_SET_PDEATHSIG: it dies with this thread.
            )
        except OSError as error:
            self._frames.close()
            raise DisplayError(f"GStreamer cannot be started ({error.strerror}). {INSTALL_HINT}") from error
        finally:
            os.close(pipewire_fd)
            os.close(write_fd)
        assert self._child.stdout
        self._log = self._child.stdout
        self._log_tail = b""
        self._shape: tuple[int, int, int] | None = None
        self._frame: Pixels | None = None

    def latest_frame(self, until: float) -> Pixels | None:
        """Return a frame at most `MAX_LAG_SECONDS` older than `until`. Some monitors send none until they change."""
        deadline = time.monotonic() + STALL_TIMEOUT_SECONDS
        while not self._shape:
            if not select.select([self._log], [], [], max(0, deadline - time.monotonic()))[0]:
                raise self._failure()
            self._read_log()
            until = max(until, time.monotonic() + MAX_LAG_SECONDS)
        # The frame in the pipe may be minutes old. The newest follows it at once.
        for wait in (0, NEXT_FRAME_WAIT_SECONDS):
            if not self._wait_for_data(max(until, time.monotonic() + wait)):
                break
            self._frame = self._read_frame()
        while time.monotonic() < until and self._wait_for_data(until):
            self._frame = self._read_frame()
        self._wait_for_data(0)  # The log may have reported a new size meanwhile.
        return None if self._frame is None else self._frame.view(np.uint32).byteswap().view(np.uint8)

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._log.close()
        self._frames.close()

    def _read_frame(self) -> Pixels:
        deadline = time.monotonic() + STALL_TIMEOUT_SECONDS
        assert self._shape
        frame = np.empty(self._shape, np.uint8)
        rest = frame.data.cast("B")
        while rest:
            if not self._wait_for_data(deadline) or not (count := self._frames.readinto(rest)):
                raise self._failure()
            rest = rest[count:]
        return frame

    def _wait_for_data(self, until: float) -> bool:
        while True:
            ready = select.select([self._log, self._frames], [], [], max(0, until - time.monotonic()))[0]
            if self._log not in ready:
                return bool(ready)
            self._read_log()

    def _read_log(self) -> None:
        if not (more := os.read(self._log.fileno(), 4096)):
            raise self._failure()
        self._log_tail = self._log_tail[-4096:] + more
        for width, height in FRAME_SIZE_PATTERN.findall(self._log_tail.rpartition(b"\n")[0]):
            if self._shape not in (None, shape := (int(height), int(width), 4)):
                raise MonitorResizedError("A screen changed its size. Start recording again.")
            self._shape = shape

    def _failure(self) -> DisplayError:
        match = GSTREAMER_ERROR_PATTERN.search(self._log_tail)
        reason = f" ({match[1].decode(errors='replace').rstrip('.')})" if match else ""
        return DisplayError(f"The shared screen sends no pictures{reason}. Check that PipeWire and WirePlumber run.")
