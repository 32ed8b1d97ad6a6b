"""A small blocking D-Bus client, for method calls and signals."""

from collections import deque
from typing import Any

import jeepney
from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from stilltrue.capture.displays import DisplayError

CALL_TIMEOUT_SECONDS = 25  # D-Bus's own default, which leaves time for a service to be started.
QUERY_TIMEOUT_SECONDS = 2


class BusConnection:
    def __init__(self, kind: str) -> None:
        try:
            self._connection = open_dbus_connection(kind, enable_fds=True)
        except (KeyError, ValueError, RuntimeError, OSError, jeepney.AuthenticationError) as error:
            raise DisplayError(
                "The desktop's D-Bus cannot be reached. Start stilltrue from within your desktop session, "
                "where DBUS_SESSION_BUS_ADDRESS is set."
            ) from error

    def call(self, address: DBusAddress, method: str, signature: str, *arguments: object) -> Any:
        """Call a method and return its first result. Raises `DBusErrorResponse` or `OSError`."""
        message = new_method_call(address, method, signature, arguments)
        return unwrap_msg(self._connection.send_and_get_reply(message, timeout=CALL_TIMEOUT_SECONDS))[0]

    def query(self, address: DBusAddress, method: str, signature: str | None = None, *arguments: object) -> Any:
        """Call an optional service without starting it. Return `None` if it does not answer, as desktops differ."""
        message = new_method_call(address, method, signature, arguments)
        message.header.flags |= jeepney.MessageFlag.no_auto_start
        try:
            reply = self._connection.send_and_get_reply(message, timeout=QUERY_TIMEOUT_SECONDS)
            return next(iter(unwrap_msg(reply)), None)
        except (DBusErrorResponse, TimeoutError):
            return None
        except OSError as error:
            raise _connection_lost_error() from error

    def subscribe(self, **rule: str) -> deque[Any]:
        """Return a queue of the matching signals. It is filled whenever the connection is used."""
        match = jeepney.MatchRule(type="signal", **rule)
        signals: deque[Any] = self._connection.filter(match, bufsize=8).queue
        try:
            self._connection.send_and_get_reply(jeepney.message_bus.AddMatch(match), timeout=CALL_TIMEOUT_SECONDS)
        except OSError as error:
            raise _connection_lost_error() from error
        return signals

    def wait_for_signal(self, signals: deque[Any], seconds: float) -> Any:
        """Return the body of the next of these signals, or `None` if none comes in time."""
        try:
            return self._connection.recv_until_filtered(signals, timeout=seconds).body
        except TimeoutError:
            return None
        except OSError as error:
            raise _connection_lost_error() from error

    def close(self) -> None:
        self._connection.close()


def _connection_lost_error() -> DisplayError:
    return DisplayError("The connection to the desktop's D-Bus was lost. Check that you are still logged in.")
