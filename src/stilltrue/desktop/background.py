"""Ask whether a server has work that should outlast the window."""

from stilltrue.net import loopback_client
from stilltrue.server.discovery import ServerAddress

# The window is frozen during the request.
_WAIT_SECONDS = 5


def has_background_work(address: ServerAddress) -> bool:
    """A server that does not answer counts as working: hiding the window can be undone, and quitting cannot."""
    import httpx2

    try:
        with loopback_client(address.url, address.token, _WAIT_SECONDS) as client:
            status = client.get("/api/status").json()
        return bool(status["watches"] or status["recording"]["state"] != "off")
    except (httpx2.HTTPError, ValueError, KeyError):
        return True
