"""Whether a server has work that should outlast the window."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from stilltrue.server.discovery import ServerAddress

# The window stands still meanwhile.
_WAIT_SECONDS = 5


def has_background_work(address: ServerAddress) -> bool:
    """A server that cannot say counts as working: hiding can be undone, and quitting cannot."""
    # http.client heeds no proxy variable, so the token stays on this machine.
    with closing(HTTPConnection(urlsplit(address.url).netloc, timeout=_WAIT_SECONDS)) as connection:
        try:
            connection.request("GET", "/api/status", headers={"Authorization": f"Bearer {address.token}"})
            status = json.load(connection.getresponse())
            return bool(status["watches"] or status["recording"]["state"] != "off")
        except (OSError, HTTPException, ValueError, KeyError):
            return True
