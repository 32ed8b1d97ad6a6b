"""A program that runs another and stops it when our own parent asks, or dies in any way.

`watchdog.py PARENT SECONDS PROGRAM [ARGUMENT...]`. The system closes the parent's end of our standard input even
after `kill -9`. It runs without site-packages, as the leader of a new process group.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable


def main(parent: int, seconds: float, command: list[str]) -> None:
    done = threading.Event()
    try:
        child = _start(command)
    except OSError as error:
        print(f"{command[0]} cannot be run: {error.strerror}", flush=True)
        return

    def end_after(wait: Callable[[], object]) -> None:
        wait()
        done.set()

    for wait in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=end_after, args=(wait,), daemon=True).start()
    try:
        # A fork of the parent would hold the pipe open. On Windows a launcher may stand between us.
        while not done.wait(1) and (sys.platform == "win32" or os.getppid() == parent):
            pass
        if (status := child.returncode) is not None:
            print(
                f"It ended with status {status}." if status >= 0 else f"It was ended by signal {-status}.", flush=True
            )
        else:
            _stop(child, seconds)
    finally:
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)  # The whole group, since the program may be a script around the real one.


def _stop(child: subprocess.Popen[bytes], seconds: float) -> None:
    if sys.platform == "win32":
        child.terminate()
    else:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    child.kill()
    child.wait()


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    """Start the child so that the system kills it when the watchdog dies, even by `kill -9` along with the parent."""
    die_with_parent = None
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose class is 9.
        limits[4] = 0x2000  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))  # This process, and so its children.
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would put prompts on the disk.
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl

        def die_with_parent() -> None:
            prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG follows the thread, and this is our main one.

    return subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=die_with_parent)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
