"""Detect idleness, a locked screen and monitor changes, through whichever D-Bus services the desktop has."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from jeepney import DBusAddress

from stilltrue.capture.displays import DisplayError
from stilltrue.capture.displays.wayland.dbus import BusConnection

SCREENSAVER_ADDRESSES = [
    DBusAddress("/" + name.replace(".", "/"), name, name)
    for name in ("org.gnome.ScreenSaver", "org.freedesktop.ScreenSaver")
]
# ScreenSaver's GetSessionIdleTime is left alone: GNOME and KDE both refuse it under Wayland.
MUTTER_IDLE_ADDRESS = DBusAddress(
    "/org/gnome/Mutter/IdleMonitor/Core", "org.gnome.Mutter.IdleMonitor", "org.gnome.Mutter.IdleMonitor"
)
LOGIND_ADDRESS = DBusAddress(
    "/org/freedesktop/login1/session/auto", "org.freedesktop.login1", "org.freedesktop.DBus.Properties"
)
DRM_CONNECTORS_DIR = Path("/sys/class/drm")


class PresenceMonitor:
    def __init__(self) -> None:
        self._session = BusConnection("SESSION")
        signals = [(saver.interface, "ActiveChanged") for saver in SCREENSAVER_ADDRESSES]
        signals.append(("org.gnome.Mutter.DisplayConfig", "MonitorsChanged"))
        self._changes = [self._session.subscribe(interface=interface, member=member) for interface, member in signals]
        self._connectors = _enabled_connectors()
        self._system: BusConnection | None = None
        with suppress(DisplayError):  # A container has no system bus.
            self._system = BusConnection("SYSTEM")
        self._was_locked = False

    def idle_seconds(self) -> float:
        if (milliseconds := self._session.query(MUTTER_IDLE_ADDRESS, "GetIdletime")) is not None:
            return float(milliseconds) / 1000
        login = self._login_properties()
        since = login.get("IdleSinceHintMonotonic") if login.get("IdleHint") else None
        return max(0.0, time.monotonic() - float(since) / 1e6) if since else 0

    def is_locked(self) -> bool:
        login = self._login_properties()
        is_away = login.get("LockedHint") or not login.get("Active", True)  # Another user may have the screen.
        is_locked = bool(is_away) or any(self._session.query(saver, "GetActive") for saver in SCREENSAVER_ADDRESSES)
        self._was_locked |= is_locked
        return is_locked

    def had_lock_or_monitor_change(self) -> bool:
        """Return whether the screen was locked or the monitors changed since the last call, however briefly."""
        before, self._connectors = self._connectors, _enabled_connectors()
        has_changed = self.is_locked() or self._was_locked or any(self._changes) or before != self._connectors
        self._was_locked = False
        for changes in self._changes:
            changes.clear()
        return has_changed

    def close(self) -> None:
        self._session.close()
        if self._system:
            self._system.close()

    def _login_properties(self) -> dict[str, Any]:
        found = self._system and self._system.query(LOGIND_ADDRESS, "GetAll", "s", "org.freedesktop.login1.Session")
        return {name: value for name, (_, value) in (found or {}).items()}


def _enabled_connectors() -> list[str]:
    """List the connectors whose monitor is in use, according to the kernel."""
    found = []
    for state in sorted(DRM_CONNECTORS_DIR.glob("*/enabled")):
        with suppress(OSError):  # A dock takes its connectors with it.
            if state.read_text().strip() == "enabled":
                found.append(state.parent.name)
    return found
