"""Detect a Firefox that is set to never remember history. All its windows are private, and none shows it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from stilltrue.capture.displays import Window

_FIREFOX_FAMILY = re.compile(r"firefox|^navigator$|librewolf|waterfox|floorp|icecat|\bzen\b", re.IGNORECASE)
_PREFERENCE = "browser.privatebrowsing.autostart"
_SETTING = re.compile(rf"""^\s*(\w+)\(\s*["']{re.escape(_PREFERENCE)}["']\s*,\s*(true|false)\s*(,\s*locked)?""", re.M)
# The value of the policy PrivateBrowsingModeAvailability that forces private browsing.
_FORCED = 2
# Firefox keeps these open in its profile while it runs.
_PROFILE_FILES = {".parentlock", "parent.lock", "places.sqlite", "cert9.db"}
_USUAL_PROFILES = (
    ".mozilla/firefox/*",
    ".config/mozilla/firefox/*",
    ".librewolf/*",
    ".var/app/*/.mozilla/firefox/*",
    ".var/app/*/config/mozilla/firefox/*",
    ".var/app/*/.librewolf/*",
    "snap/firefox/common/.mozilla/firefox/*",
    "Library/Application Support/Firefox/Profiles/*",
    "AppData/Roaming/Mozilla/Firefox/Profiles/*",
)
_SYSTEM_POLICIES = Path("/etc/firefox/policies/policies.json")


class AlwaysPrivateWindows:
    def __init__(self) -> None:
        self._is_private: dict[tuple[int, int, str], bool] = {}

    @property
    def any_open(self) -> bool:
        return any(self._is_private.values())

    def flag_private_windows(self, windows: list[Window]) -> list[Window]:
        """Settings are read again for each new title, as Firefox can restart with the same process and window ids."""
        keys = {window: (window.id, window.process, window.title) for window in windows if is_firefox(window.app)}
        cached, self._is_private = self._is_private, {}
        for window, key in keys.items():
            self._is_private[key] = cached[key] if key in cached else is_always_private(window.process)
        private = {window for window, key in keys.items() if self._is_private[key]}
        return [replace(window, may_be_private=True) if window in private else window for window in windows]


def is_firefox(program: str) -> bool:
    """Match Firefox and the browsers that are built on it."""
    return bool(_FIREFOX_FAMILY.search(program))


def is_always_private_running() -> bool:
    """Search the processes, for a desktop that does not list its windows."""
    named = (process for process in psutil.process_iter(["name"]) if is_firefox(process.info["name"] or ""))
    return any(is_always_private(process.pid) for process in named if _may_have_windows(process))


def is_always_private(pid: int) -> bool:
    """Check the process's settings. If its profile cannot be found, as in a Flatpak, any of the user's counts."""
    profiles: set[Path] = set()
    installations: list[Path] = []
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if {"-private", "--private"} & set(process.cmdline()):
            return True
        folder = Path(process.exe()).parent
        installations = [folder, folder.parent / "Resources"]
        open_files = (Path(file.path) for file in process.open_files())
        profiles = {path.parent for path in open_files if path.name in _PROFILE_FILES}
    profiles = profiles or {file.parent for where in _USUAL_PROFILES for file in Path.home().glob(f"{where}/prefs.js")}
    installed = [*_installed_settings(installations)]
    if locked := [is_on for is_on, is_locked in installed if is_locked]:
        return locked[-1]
    default = bool(installed and installed[-1][0])
    return any(_in_profile(profile, default) for profile in profiles) if profiles else default


def _may_have_windows(process: psutil.Process) -> bool:
    """Rule out other users' processes and tab content processes. A Snap's home is inside the user's."""
    try:
        if process.username() != psutil.Process().username() or process.status() == psutil.STATUS_ZOMBIE:
            return False
        with suppress(psutil.AccessDenied):
            if not Path(process.environ().get("HOME") or Path.home()).is_relative_to(Path.home()):
                return False
        return "-contentproc" not in process.cmdline()
    except psutil.Error:
        return False


def _in_profile(profile: Path, default: bool) -> bool:
    settings = [*_settings_in(profile / "prefs.js"), *_settings_in(profile / "user.js")]
    return settings[-1][0] if settings else default


def _installed_settings(folders: list[Path]) -> Iterator[tuple[bool, bool]]:
    """Yield each value that a distribution or an administrator has set, and whether it is locked."""
    for folder in folders:
        for pattern in ("defaults/pref/*.js", "browser/defaults/*pref*/*.js", "*.cfg"):
            for path in sorted(folder.glob(pattern)):
                yield from _settings_in(path)
    for path in (*(folder / "distribution/policies.json" for folder in folders), _SYSTEM_POLICIES):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            policies = json.loads(_text(path))["policies"]
            if policies.get("PrivateBrowsingModeAvailability") == _FORCED:
                yield True, True
            preference = policies["Preferences"][_PREFERENCE]
            if isinstance(preference, dict):
                yield bool(preference["Value"]), preference.get("Status") == "locked"
            else:
                yield preference, True


def _settings_in(path: Path) -> Iterator[tuple[bool, bool]]:
    for call, value, locked in _SETTING.findall(re.sub(r"(?ms)^\s*/\*.*?\*/", "", _text(path))):
        yield value == "true", bool(locked) or call == "lockPref"


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
