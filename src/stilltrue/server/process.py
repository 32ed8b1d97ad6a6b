"""One process: the server on loopback, with the watches, the embedding, the recorder and sync behind it."""

import logging
import secrets
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import uvicorn

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.server.app import create_app
from stilltrue.server.context import ServerState
from stilltrue.server.discovery import ServerAddress, publish_address
from stilltrue.server.web_app import OneTimeLoginCodes

DEFAULT_PORT = 7847
_RETRY_SECONDS = 30
_GRACE_SECONDS, _LAST_FRAMES_SECONDS = 2, 15
# A search hands the interpreter over some hundred times. Beside an import, each would cost it the usual 5 ms.
_SWITCH_SECONDS = 0.0002


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, closing: threading.Event) -> None:
        super().__init__(config)
        self._closing = closing

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """It waits for each reply to end, so the streams are told first."""
        self._closing.set()
        await super().shutdown(sockets)


class AppServer:
    """It listens from the start, and answers once `run` is called. With no `port`, the usual one or else a free one."""

    def __init__(self, context: ServerState, port: int | None) -> None:
        self._context, self._socket = context, _listen(port)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms for its body.
        self.address = ServerAddress(f"http://127.0.0.1:{self._socket.getsockname()[1]}", secrets.token_urlsafe(32))
        self.logins = OneTimeLoginCodes(self.address.token)
        config = uvicorn.Config(
            create_app(context, self.address.token, self.logins),
            log_level="warning",
            access_log=False,  # An address holds the words of a search.
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        self._server = _Uvicorn(config, context.closing)

    def run(self, home: Path | None = None, on_ready: Callable[[], None] = lambda: None) -> None:
        """Until `stop`, Ctrl-C or SIGTERM. With `home`, other processes can find it there."""
        sys.setswitchinterval(_SWITCH_SECONDS)
        background = threading.Thread(target=self._keep_watching, daemon=True)
        with ExitStack() as running:
            running.enter_context(self._socket)
            if home:
                running.enter_context(publish_address(home, self.address))
            background.start()
            running.callback(background.join, _GRACE_SECONDS)
            if not self._context.is_example:
                stop = self._context.closing
                recorder = threading.Thread(target=self._context.memory.screen.run, args=(stop,), daemon=True)
                recorder.start()
                running.callback(recorder.join, _LAST_FRAMES_SECONDS)
                syncing = threading.Thread(target=self._keep_syncing, daemon=True)
                syncing.start()
                running.callback(syncing.join, _GRACE_SECONDS)
            running.callback(self._context.close)
            on_ready()
            self._server.run([self._socket])

    def stop(self) -> None:
        self._context.closing.set()
        self._server.should_exit = True

    def _keep_syncing(self) -> None:
        with suppress(UsageError):  # A server that is confined to one scope does not sync.
            self._context.memory.syncing.run(self._context.closing)

    def _keep_watching(self) -> None:
        """A full disk must not end the watches for good."""
        stop = self._context.closing
        while not stop.is_set():
            try:
                with closing(self._context.memory.keep_watching(stop)) as checks:
                    for _ in checks:
                        pass
            except Exception as error:
                if not stop.is_set():
                    is_expected = isinstance(error, StilltrueError)
                    logging.getLogger(__name__).error("Watching will start again. %s", error, exc_info=not is_expected)
                    stop.wait(_RETRY_SECONDS)


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port), backlog=512)
    except OSError as error:
        if port is None:
            return _listen(0)
        raise StilltrueError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port; 0 picks a free one."
        ) from error
