"""The shell tool, run under bubblewrap: the workspace is writable, the system read-only, and the rest is absent."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, Field

from stilltrue.agent.workspace import Workspace
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError
from stilltrue.tools.contract import BlockedError, PlannedAction, Tool, ToolResult

MAX_OUTPUT_BYTES = 10 * 2**20
_HEAD, _TAIL = 2000, 3500
# Kept on either side of the cut until secrets have been masked, since half a key is no longer recognised.
_MARGIN = 8000
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# The rest of /etc may hold passwords and keys.
_OF_ETC = ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "passwd", "group", "fonts")
_TMP_BYTES = 512 * 2**20
# No core dump, no file over 2 GB, and no process that takes over 8 GB.
_LIMITS = "ulimit -c 0; ulimit -f 2097152; ulimit -d 8388608; ulimit -u 4096"
_OPT_OUT = "`stilltrue config set agent.sandbox none` runs commands with all your rights instead."


class ShellArguments(BaseModel):
    """Run a bash command in the workspace. There is no network, and nothing outside the workspace can be changed."""

    command: str = Field(max_length=30_000)


def make_tool(
    workspace: Workspace, settings: Mapping[str, str], seconds_left: Callable[[], float], mask: Callable[[str], str]
) -> Tool[Any]:
    def prepare(arguments: ShellArguments) -> PlannedAction:
        if "\0" in arguments.command or arguments.command != arguments.command.encode(errors="replace").decode():
            raise StilltrueError("The command has a character that no command can have.")
        is_bare = settings["agent.sandbox"] == "none"
        program = None if is_bare else _bubblewrap()

        def do() -> ToolResult:
            with workspace.lock():
                folders = [Path(name).expanduser() for name in settings["agent.readable"].split(os.pathsep) if name]
                sandbox = [program, *_sandbox_arguments(workspace, folders), "--"] if program else []
                seconds = min(float(settings["agent.shell_seconds"]), seconds_left())
                command = [*sandbox, *_shell_command(arguments.command)]
                return _run(command, _environment(folders, is_bare), workspace, seconds, _TruncatedOutput(mask))

        return PlannedAction(arguments.command, do, "It runs with no sandbox." if is_bare else "")

    return Tool("shell", ShellArguments, prepare, "shell")


def sandbox_error() -> str | None:
    """Return why the sandbox is unavailable, or `None` if it works."""
    try:
        _bubblewrap()
    except BlockedError as error:
        return str(error)
    return None


def _bubblewrap() -> str:
    if not (program := shutil.which("bwrap")):
        fix = "Install bubblewrap." if sys.platform == "linux" else "It exists only on Linux."
        raise BlockedError(f"There is no sandbox, so no command is run. {fix} {_OPT_OUT}")
    command = [program, *_isolation_arguments(), "--", "/bin/sh", "-c", ":"]
    trial = subprocess.run(command, capture_output=True, env={}, check=False)
    if trial.returncode:
        why = sanitize_text(trial.stderr.decode(errors="replace")).strip()[:200]
        raise BlockedError(f"The sandbox does not start here ({why}). Allow bubblewrap user namespaces. {_OPT_OUT}")
    return program


def _isolation_arguments() -> Iterator[str]:
    yield from ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--hostname", "sandbox")
    for name in (*_SYSTEM, *(f"/etc/{name}" for name in _OF_ETC)):
        yield from ("--ro-bind-try", name, name)
    yield from ("--dev", "/dev", "--size", str(_TMP_BYTES), "--tmpfs", "/dev/shm", "--remount-ro", "/dev")
    # To a user who is root outside, some of the kernel's settings in /proc would be writable.
    yield from ("--proc", "/proc", "--remount-ro", "/proc", "--size", str(_TMP_BYTES), "--tmpfs", "/tmp")


def _sandbox_arguments(workspace: Workspace, folders: list[Path]) -> Iterator[str]:
    root = workspace.root
    yield from _isolation_arguments()
    for folder in folders:
        yield from ("--ro-bind-try", str(folder), str(folder))
    shown = [*map(Path, _SYSTEM), *(folder.resolve() for folder in folders)]
    if any(Path.home().is_relative_to(folder) for folder in shown):
        yield from ("--tmpfs", str(Path.home()))
    yield from ("--bind", str(root), str(root))
    # Git would run a hook or a setting that is put there, later and outside the sandbox.
    paths = [path for path in workspace.walk(root) if not path.is_symlink()]
    for git in (path for path in paths if path.name == ".git"):
        yield from ("--ro-bind", str(git), str(git))
    hidden = _hidden_paths(workspace, shown, paths)
    # A folder that is a mount cannot be renamed, which would carry what is hidden out from under its rule.
    parents = {parent for path in hidden for parent in path.parents}
    for folder in sorted(parent for parent in parents if root in parent.parents and ".git" not in parent.parts):
        yield from ("--bind", str(folder), str(folder))
    for path in hidden:
        if path.is_dir():
            yield from ("--tmpfs", str(path), "--remount-ro", str(path))
        else:
            yield from ("--ro-bind", os.devnull, str(path))
    yield from ("--remount-ro", "/", "--chdir", str(root))


def _hidden_paths(workspace: Workspace, shown: list[Path], paths: list[Path]) -> list[Path]:
    """Return what the sandbox must cover: stilltrue's home, what the user's rules hide, and files of keys."""
    root, home = workspace.root, workspace.home
    hidden = [home] if any(home.is_relative_to(folder) for folder in (root, *shown)) else []
    if workspace.has_hidden:
        if not os.access(root, os.R_OK | os.X_OK):
            raise BlockedError("The workspace cannot be listed, so what the user's rules hide cannot be found.")
        for path in workspace.walk(root, wholly=True):
            if not (path.is_symlink() or any(map(path.is_relative_to, hidden))):
                # A folder that cannot be listed is hidden whole, since its files cannot be checked.
                is_closed = path.is_dir() and not os.access(path, os.R_OK | os.X_OK)
                if is_closed or workspace.is_hidden(workspace.relative_name(path)):
                    hidden.append(path)
    key_files = filter(workspace.is_protected_key_file, paths)
    return hidden + [path for path in key_files if not any(map(path.is_relative_to, hidden))]


def _shell_command(command: str) -> list[str]:
    if os.name != "posix":
        return [os.environ.get("COMSPEC", "cmd.exe"), "/c", command]
    shell = "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"
    return [shell, "-c", f'{{ {_LIMITS}; }} 2>/dev/null; exec "$0" -c "$1"', shell, command]


def _environment(folders: list[Path], is_bare: bool) -> dict[str, str]:
    base = {"LANG": "C.UTF-8", "TERM": "dumb"}
    if is_bare:
        return base | {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TEMP") if name in os.environ}
    programs = [*(str(folder / "bin") for folder in folders), "/usr/local/bin", "/usr/bin", "/bin"]
    return base | {"PATH": ":".join(programs), "HOME": "/tmp"}


class _TruncatedOutput:
    """Keeps the start and the end of a command's output."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self.size, self._head, self._tail, self._mask = 0, b"", b"", mask

    def read(self, stream: IO[bytes]) -> None:
        while data := os.read(stream.fileno(), 2**16):
            room = _HEAD + _MARGIN - len(self._head)
            self._head, self._tail = self._head + data[:room], (self._tail + data[room:])[-_TAIL - _MARGIN :]
            self.size += len(data)

    def __str__(self) -> str:
        unread = self.size - len(self._head) - len(self._tail)
        gap = b"\n" if unread else b""
        kept = self._mask(sanitize_text((self._head + gap + self._tail).decode(errors="replace"))).encode()
        cut = unread + len(kept) - len(gap) - _HEAD - _TAIL
        middle = f"\n({cut:,} bytes are cut here.)\n".encode()
        return (kept[:_HEAD] + middle + kept[-_TAIL:] if cut > 0 else kept).decode(errors="replace").strip()


def _run(
    command: list[str], environment: dict[str, str], workspace: Workspace, seconds: float, output: _TruncatedOutput
) -> ToolResult:
    deadline, why = time.monotonic() + seconds, None
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=workspace.root, env=environment, start_new_session=True, **pipes) as process:
        reader = threading.Thread(target=output.read, args=(process.stdout,), daemon=True)
        reader.start()
        try:
            while process.poll() is None and not why:
                if workspace.stop.wait(0.01):
                    why = "The task was stopped"
                elif time.monotonic() > deadline:
                    why = f"It ran for over {seconds:.0f} s (agent.shell_seconds)"
                elif output.size > MAX_OUTPUT_BYTES:
                    why = f"It printed over {MAX_OUTPUT_BYTES // 2**20} MB"
        finally:
            # Every process in the sandbox dies with the first.
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            reader.join(5)
    if why:
        raise StilltrueError(f"{why}, so it was ended with all that it had started.\n{output}".strip())
    return ToolResult(f"Exit status {process.returncode}.\n{output}".strip())
