"""Run the server on loopback, with threads for the watches, embedding, the screen recorder and sync."""

import logging
import secrets
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import uvicorn

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.server.app import create_app
from stilltrue.server.context import ServerState
from stilltrue.server.discovery import ServerAddress, publish_address
from stilltrue.server.web_app import OneTimeLoginCodes

_RETRY_SECONDS, _TAKE_IN_SECONDS = 30, 5
_GRACE_SECONDS, _LAST_FRAMES_SECONDS = 2, 15
# A search releases the GIL some hundred times. During an import, each release would cost the default 5 ms.
_SWITCH_SECONDS = 0.0002


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, closing: threading.Event) -> None:
        super().__init__(config)
        self._closing = closing

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Tell the streams to end first, since uvicorn waits for every response to finish."""
        self._closing.set()
        await super().shutdown(sockets)


class AppServer:
    """Listens at once, and answers after `run`. With no `port`, it takes `server.port` or else a free one."""

    def __init__(self, state: ServerState, port: int | None) -> None:
        self._state, self._socket = state, _listen_on_usual_port(state) if port is None else _listen(port)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each body is delayed by 40 ms.
        self.address = ServerAddress(f"http://127.0.0.1:{self._socket.getsockname()[1]}", secrets.token_urlsafe(32))
        self.logins = OneTimeLoginCodes(self.address.token)
        config = uvicorn.Config(
            create_app(state, self.address.token, self.logins),
            log_level="warning",
            access_log=False,  # A URL holds the words of a search.
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        self._server = _Uvicorn(config, state.closing)

    def run(self, home: Path | None = None, on_ready: Callable[[], None] = lambda: None) -> None:
        """Serve until `stop`, Ctrl-C or SIGTERM. With `home`, publish the address there for other processes."""
        sys.setswitchinterval(_SWITCH_SECONDS)
        with ExitStack() as running:
            running.enter_context(self._socket)
            if home:
                running.enter_context(publish_address(home, self.address))
            _start_thread(running, self._keep_watching, _GRACE_SECONDS)
            if not self._state.is_example:
                _start_thread(running, self._keep_taking_in, _GRACE_SECONDS)
                _start_thread(
                    running, partial(self._state.memory.screen.run, self._state.closing), _LAST_FRAMES_SECONDS
                )
                _start_thread(running, self._keep_syncing, _GRACE_SECONDS)
            running.callback(self._state.close)
            on_ready()
            self._server.run([self._socket])

    def stop(self) -> None:
        self._state.closing.set()
        self._server.should_exit = True

    def _keep_syncing(self) -> None:
        with suppress(UsageError):  # A server that is confined to one scope does not sync.
            self._state.memory.syncing.run(self._state.closing)

    def _keep_taking_in(self) -> None:
        """Store the conversations that hooks could not, since a hook has no passphrase."""
        self._state.memory._take_in_if_free()
        while not self._state.closing.wait(_TAKE_IN_SECONDS):
            self._state.memory._take_in_if_free()

    def _keep_watching(self) -> None:
        """Run the watches, and restart them after a failure such as a full disk."""
        stop = self._state.closing
        while not stop.is_set():
            try:
                with closing(self._state.memory.keep_watching(stop)) as checks:
                    for _ in checks:
                        pass
            except Exception as error:
                if not stop.is_set():
                    is_expected = isinstance(error, StilltrueError)
                    logging.getLogger(__name__).error("Watching will start again. %s", error, exc_info=not is_expected)
                    stop.wait(_RETRY_SECONDS)


def _start_thread(running: ExitStack, work: Callable[[], object], join_seconds: float) -> None:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    running.callback(thread.join, join_seconds)


def _listen_on_usual_port(state: ServerState) -> socket.socket:
    port = int(state.memory.config.get("server.port"))
    try:
        return _listen(port)
    except StilltrueError:
        if state.mcp.has_clients():
            logging.getLogger(__name__).warning(
                "Port %s is in use, so MCP clients cannot reach this server, and may send their tokens to another "
                "program. Free the port and start again, or run `stilltrue config set server.port N`.",
                port,
            )
        return _listen(0)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=512)
    except OSError as error:
        raise StilltrueError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port; 0 picks a free one."
        ) from error
