"""Request a screen cast from the desktop portal: https://flatpak.github.io/xdg-desktop-portal/docs/"""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse

from stilltrue.capture.displays import CaptureDeclinedError, DisplayError
from stilltrue.capture.displays.wayland.dbus import BusConnection
from stilltrue.disk import write_private_file

PORTAL_ADDRESS = DBusAddress(
    "/org/freedesktop/portal/desktop", "org.freedesktop.portal.Desktop", "org.freedesktop.portal.ScreenCast"
)
REQUEST_INTERFACE = "org.freedesktop.portal.Request"
MONITOR_SOURCE_TYPE = 1
PERSIST_UNTIL_REVOKED = 2
RESPONSE_GRANTED, RESPONSE_CANCELLED = 0, 1
PROMPT_TIMEOUT_SECONDS = 120

INSTALL_HINT = (
    "Check that PipeWire runs, and that xdg-desktop-portal is installed with your desktop's part of it, "
    "such as xdg-desktop-portal-gnome, -kde or -wlr."
)
RETRY_HINT = "Start recording again, and choose the screens to share."


@dataclass(frozen=True)
class SharedMonitor:
    """A monitor that the user shared. The portal may report nothing but its PipeWire node."""

    node: int
    position: tuple[int, int] | None = None
    size: tuple[int, int] | None = None
    output: str = ""


class ScreencastSession:
    """A screen cast with its own D-Bus connection, since the portal ends the cast when that connection closes."""

    def __init__(self, home: Path) -> None:
        self._bus = BusConnection("SESSION")
        self._has_token = False
        try:
            self._responses = self._bus.subscribe(interface=REQUEST_INTERFACE, member="Response")
            created = self._request("CreateSession", "", session_handle_token=("s", _token()))
            self._session = created["session_handle"]
            interface = "org.freedesktop.portal.Session"
            self._closed = self._bus.subscribe(interface=interface, member="Closed", path=self._session)
            self.sources = self._start(home / "screencast-token")
        except BaseException:
            self.close()
            raise

    def open_pipewire_fd(self) -> int:
        """Open a connection to PipeWire that can see only the shared monitors. The caller closes it."""
        return int(self._call("OpenPipeWireRemote", "oa{sv}", self._session, {}).to_raw_fd())

    def has_ended(self, seconds: float = 0) -> bool:
        return self._bus.wait_for_signal(self._closed, seconds) is not None

    def close(self) -> None:
        self._bus.close()

    def _start(self, token_file: Path) -> list[SharedMonitor]:
        options: dict[str, tuple[str, object]] = {
            "types": ("u", MONITOR_SOURCE_TYPE),
            "multiple": ("b", True),
            "persist_mode": ("u", PERSIST_UNTIL_REVOKED),
        }
        if token_file.exists():
            token = token_file.read_text("ascii", "replace").replace("\0", "")  # D-Bus hangs up on a NUL.
            options["restore_token"] = ("s", token)
            self._has_token = True
            token_file.unlink()  # A token is valid once, and a damaged one would fail every time.
        self._request("SelectSources", "o", self._session, **options)
        started = self._request("Start", "os", self._session, "")
        if "restore_token" in started:
            write_private_file(token_file, started["restore_token"])
        if not started.get("streams"):
            raise CaptureDeclinedError(f"No screen was shared. {RETRY_HINT}")
        streams = [(node, _unwrap_variants(variants)) for node, variants in started["streams"]]
        return [
            SharedMonitor(node, info.get("position"), info.get("size"), info.get("mapping_id", ""))
            for node, info in streams
        ]

    def _request(self, method: str, signature: str, *arguments: str, **options: tuple[str, object]) -> dict[str, Any]:
        request = self._call(method, signature + "a{sv}", *arguments, {"handle_token": ("s", _token()), **options})
        # The portal sends a response to its caller alone, and only one request is open at a time.
        code, results = self._bus.wait_for_signal(self._responses, PROMPT_TIMEOUT_SECONDS) or (None, {})
        if code == RESPONSE_GRANTED:
            return _unwrap_variants(results)
        if code == RESPONSE_CANCELLED:
            raise CaptureDeclinedError(f"Sharing the screen was declined. {RETRY_HINT}")
        if method == "CreateSession" or (self._has_token and code is not None):
            raise DisplayError(f"The desktop could not share the screen. {INSTALL_HINT}")
        if code is None:
            # Dismiss the prompt.
            self._bus.query(DBusAddress(request, PORTAL_ADDRESS.bus_name, REQUEST_INTERFACE), "Close")
            raise CaptureDeclinedError(f"The request to share the screen was not answered. {RETRY_HINT}")
        # Some desktops report a declined prompt as a failure, and to try again would be to nag.
        raise CaptureDeclinedError(f"The screen was not shared. {RETRY_HINT} If nothing asked you: {INSTALL_HINT}")

    def _call(self, method: str, signature: str, *arguments: object) -> Any:
        try:
            return self._bus.call(PORTAL_ADDRESS, method, signature, *arguments)
        except (DBusErrorResponse, OSError) as error:
            reason = error.name if isinstance(error, DBusErrorResponse) else "no answer"
            raise DisplayError(f"The desktop cannot share the screen ({reason}). {INSTALL_HINT}") from error


def _token() -> str:
    return f"stilltrue_{secrets.token_hex(8)}"


def _unwrap_variants(variants: dict[str, tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, (_, value) in variants.items()}
