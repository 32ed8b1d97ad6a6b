"""A relay as a remote. The server is in `sync.relay`."""

import json
import time
from typing import Any

import httpx2

from stilltrue.errors import StilltrueError
from stilltrue.net import READ_TIMEOUT_SECONDS, TOTAL_TIMEOUT_SECONDS, is_loopback, ssl_context
from stilltrue.sync.batches import MAX_BATCH_BYTES
from stilltrue.sync.remotes.protocol import TOKEN_VARIABLE, RequestLogger

RELAY_HEADER = "stilltrue-relay"
"""A relay sets this on every response, so that another server's 404 is not mistaken for an empty remote."""
# Seconds between retries. Behind a load balancer, the next try may reach another relay.
_PAUSES = (0.2, 1.0)


class RelayRemote:
    def __init__(self, address: str, token: str, log: RequestLogger) -> None:
        self._address, self._log = address, log
        self._client = httpx2.Client(
            headers={"User-Agent": "stilltrue", "Authorization": f"Bearer {token}", "Accept-Encoding": "identity"},
            verify=ssl_context() if address.startswith("https") else True,
            trust_env=not is_loopback(address),
            timeout=READ_TIMEOUT_SECONDS,
        )

    def get(self, name: str) -> bytes | None:
        status, body = self._request("GET", f"blobs/{name}", (200, 404))
        return body if status == 200 else None

    def put(self, name: str, data: bytes, *, replace: bool) -> bool:
        headers = {} if replace else {"If-None-Match": "*"}
        return self._request("PUT", f"blobs/{name}", (204, 412), content=data, headers=headers)[0] == 204

    def folders(self, under: str) -> list[str]:
        return self._names("folders", under=under)

    def files(self, under: str, after: str = "") -> list[str]:
        return self._names("files", under=under, after=after)

    def close(self) -> None:
        self._client.close()

    def _names(self, route: str, **query: str) -> list[str]:
        try:
            return sorted(map(str, json.loads(self._request("GET", route, (200,), params=query)[1])))
        except (ValueError, TypeError, RecursionError):
            raise StilltrueError(f"The relay {self._address} sent a broken list. Try again later.") from None

    def _request(self, method: str, route: str, expected: tuple[int, ...], **options: Any) -> tuple[int, bytes]:
        for pause in (*_PAUSES, 0):
            self._log(self._address)
            try:
                status, is_relay, body = self._send(method, f"{self._address}/v1/{route}", options)
            except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
                cause = str(error)[:200] if isinstance(error, httpx2.ConnectError) else type(error).__name__
                problem = f"could not be reached ({cause}). Check the address and your connection."
                if "certificate" in cause.lower():
                    problem = "has a certificate that is not trusted here. If it is your own, name it in SSL_CERT_FILE."
            else:
                if is_relay and status in expected:
                    return status, body
                if status < 500 and status != 429:
                    raise StilltrueError(f"{self._address} {_error_message(status, is_relay)}")
                problem = f"answered {status}. That is likely to pass, so try again later."
            time.sleep(pause)
        raise StilltrueError(f"The relay {self._address} {problem}")

    def _send(self, method: str, url: str, options: dict[str, Any]) -> tuple[int, bool, bytes]:
        deadline, body = time.monotonic() + TOTAL_TIMEOUT_SECONDS, bytearray()
        with self._client.stream(method, url, **options) as reply:
            for part in reply.iter_raw():
                body += part
                if len(body) > MAX_BATCH_BYTES or time.monotonic() > deadline:
                    raise StilltrueError(f"The relay {self._address} sent too much, or too slowly. Try again later.")
            return reply.status_code, RELAY_HEADER in reply.headers, bytes(body)


def _error_message(status: int, is_relay: bool) -> str:
    if not is_relay:
        return f"answered {status}, and is not a stilltrue relay. Check the address."
    if status == 401:
        return f"does not know that token. Set {TOKEN_VARIABLE} to the right one, and give --remote again."
    return f"refused the request ({status}). Upgrade stilltrue here and on the relay."
