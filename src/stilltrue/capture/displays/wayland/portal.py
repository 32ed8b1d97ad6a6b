"""A screen cast, asked of the desktop portal: https://flatpak.github.io/xdg-desktop-portal/docs/"""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse

from stilltrue.capture.displays import DisplayError, RefusedError
from stilltrue.capture.displays.wayland.bus import Bus
from stilltrue.disk import write_private

PORTAL = DBusAddress(
    "/org/freedesktop/portal/desktop", "org.freedesktop.portal.Desktop", "org.freedesktop.portal.ScreenCast"
)
REQUEST = "org.freedesktop.portal.Request"
MONITORS = 1
UNTIL_REVOKED = 2
GRANTED, CANCELLED = 0, 1
PROMPT_SECONDS = 120

INSTALL = (
    "Check that PipeWire runs, and that xdg-desktop-portal is installed with your desktop's part of it, "
    "such as xdg-desktop-portal-gnome, -kde or -wlr."
)
AGAIN = "Start recording again, and choose the screens to share."


@dataclass(frozen=True)
class Source:
    """A shared monitor. The portal need tell nothing but its node."""

    node: int
    position: tuple[int, int] | None = None
    size: tuple[int, int] | None = None
    output: str = ""


class Cast:
    """It has a connection of its own, since the portal ends a cast when its connection goes."""

    def __init__(self, home: Path) -> None:
        self._bus = Bus("SESSION")
        self._has_token = False
        try:
            self._responses = self._bus.listen(interface=REQUEST, member="Response")
            created = self._request("CreateSession", "", session_handle_token=("s", _token()))
            self._session = created["session_handle"]
            self._closed = self._bus.listen(
                interface="org.freedesktop.portal.Session", member="Closed", path=self._session
            )
            self.sources = self._start(home / "screencast-token")
        except BaseException:
            self.close()
            raise

    def remote(self) -> int:
        """A new connection to PipeWire, on which only the sources can be seen. The caller closes it."""
        return int(self._call("OpenPipeWireRemote", "oa{sv}", self._session, {}).to_raw_fd())

    def has_ended(self, seconds: float = 0) -> bool:
        return self._bus.wait(self._closed, seconds) is not None

    def close(self) -> None:
        self._bus.close()

    def _start(self, kept: Path) -> list[Source]:
        options: dict[str, tuple[str, object]] = {
            "types": ("u", MONITORS),
            "multiple": ("b", True),
            "persist_mode": ("u", UNTIL_REVOKED),
        }
        if kept.exists():
            token = kept.read_text("ascii", "replace").replace("\0", "")  # D-Bus hangs up on a NUL.
            options["restore_token"] = ("s", token)
            self._has_token = True
            kept.unlink()  # It serves once, and a damaged one would fail every time.
        self._request("SelectSources", "o", self._session, **options)
        started = self._request("Start", "os", self._session, "")
        if "restore_token" in started:
            write_private(kept, started["restore_token"])
        if not started.get("streams"):
            raise RefusedError(f"No screen was shared. {AGAIN}")
        streams = [(node, _plain(about)) for node, about in started["streams"]]
        return [
            Source(node, told.get("position"), told.get("size"), told.get("mapping_id", "")) for node, told in streams
        ]

    def _request(self, method: str, signature: str, *arguments: str, **options: tuple[str, object]) -> dict[str, Any]:
        request = self._call(method, signature + "a{sv}", *arguments, {"handle_token": ("s", _token()), **options})
        # The portal sends a response to its caller alone, and only one request is open at a time.
        code, results = self._bus.wait(self._responses, PROMPT_SECONDS) or (None, {})
        if code == GRANTED:
            return _plain(results)
        if code == CANCELLED:
            raise RefusedError(f"Sharing the screen was declined. {AGAIN}")
        if method == "CreateSession" or (self._has_token and code is not None):
            raise DisplayError(f"The desktop could not share the screen. {INSTALL}")
        if code is None:
            self._bus.query(DBusAddress(request, PORTAL.bus_name, REQUEST), "Close")  # Takes the prompt away.
            raise RefusedError(f"The request to share the screen was not answered. {AGAIN}")
        # Some desktops report a declined prompt as a failure, and to try again would be to nag.
        raise RefusedError(f"The screen was not shared. {AGAIN} If nothing asked you: {INSTALL}")

    def _call(self, method: str, signature: str, *arguments: object) -> Any:
        try:
            return self._bus.call(PORTAL, method, signature, *arguments)
        except (DBusErrorResponse, OSError) as error:
            reason = error.name if isinstance(error, DBusErrorResponse) else "no answer"
            raise DisplayError(f"The desktop cannot share the screen ({reason}). {INSTALL}") from error


def _token() -> str:
    return f"stilltrue_{secrets.token_hex(8)}"


def _plain(variants: dict[str, tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, (_, value) in variants.items()}
