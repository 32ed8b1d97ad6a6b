"""Run a relay server."""

import socket
from collections.abc import Callable

import uvicorn

from stilltrue.errors import StilltrueError
from stilltrue.sync.relay.app import create_app
from stilltrue.sync.remotes.protocol import Remote

_GRACE_SECONDS = 10


def run_relay(store: Remote, host: str, port: int, certificate: str | None, on_ready: Callable[[str], None]) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    store.get("accounts/-")  # Report an unusable store now, and not to the first user.
    config = uvicorn.Config(
        create_app(store),
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        ssl_certfile=certificate,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    try:
        config.load()
    except OSError as error:
        raise StilltrueError(f"Cannot use {certificate}. Give a PEM file with the certificate and its key.") from error
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        raise StilltrueError(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another.") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        scheme, url_host = "https" if certificate else "http", f"[{host}]" if is_ipv6 else host
        on_ready(f"{scheme}://{url_host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])
