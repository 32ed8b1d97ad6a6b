"""The relay's HTTP app: token-protected blob storage. It is stateless, so several relays can share one store."""

import hashlib
import logging
import re
import secrets
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stilltrue.errors import NotFoundError, StilltrueError, UsageError
from stilltrue.sync.batches import MAX_BATCH_BYTES
from stilltrue.sync.remotes.connect import normalize_address, open_remote, resolve_credentials
from stilltrue.sync.remotes.protocol import Remote
from stilltrue.sync.remotes.relay_client import RELAY_HEADER

_ACCOUNT = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_PART = r"[a-z0-9][a-z0-9.-]{0,63}"
_NAME = re.compile(rf"{_PART}(/{_PART}){{0,2}}")
_CLOSED = b"closed"
_HEADERS = {RELAY_HEADER: "1", "cache-control": "no-store", "x-content-type-options": "nosniff"}

AccountRouteHandler = Callable[[Request, str], Awaitable[Response]]
"""Handles a request, given the folder of the authenticated account."""


def open_store(location: str) -> Remote:
    address = normalize_address(location)
    if address.startswith(("http:", "https:")):
        raise UsageError("A relay's store is a folder or s3://BUCKET/FOLDER.")
    return open_remote(address, resolve_credentials(address, None, {}), lambda _: None)


class RelayAccounts:
    """The relay's accounts. The store has only a hash of each token."""

    def __init__(self, store: Remote) -> None:
        self._store = store

    def add(self, name: str, *, renew: bool = False) -> str:
        """Create an account, or with `renew` replace its token. Return the token."""
        if not _ACCOUNT.fullmatch(name):
            raise UsageError("An account's name has up to 64 small letters, figures, - and _.")
        token = f"{name}.{secrets.token_urlsafe(32)}"
        if not self._store.put(f"accounts/{name}", _hash_token(token), replace=renew):
            raise StilltrueError(
                f"The name {name} is taken. --renew gives that account a new token in place of its old."
            )
        return token

    def remove(self, name: str) -> None:
        """Close an account. Its blobs stay, so its name stays taken."""
        if name not in self.names():
            raise NotFoundError(f"There is no account {name[:64]!r}. `stilltrue relay list` names them.")
        self._store.put(f"accounts/{name}", _CLOSED, replace=True)

    def names(self) -> list[str]:
        return [name for name in self._store.files("accounts") if self._store.get(f"accounts/{name}") != _CLOSED]

    def authenticate(self, token: str) -> str | None:
        name = token.partition(".")[0]
        stored = self._store.get(f"accounts/{name}") if _ACCOUNT.fullmatch(name) else None
        return name if secrets.compare_digest(stored or b"", _hash_token(token)) else None


def create_app(store: Remote) -> Starlette:
    accounts = RelayAccounts(store)

    async def blob(request: Request, account_folder: str) -> Response:
        name = _account_path(account_folder, request.path_params["name"] or "/")
        if request.method != "PUT":
            data = await run_in_threadpool(store.get, name)
            return Response(data, 404 if data is None else 200, media_type="application/octet-stream")
        replace = request.headers.get("if-none-match") != "*"
        was_stored = await run_in_threadpool(store.put, name, await _read_body(request), replace=replace)
        return Response(status_code=204 if was_stored else 412)

    async def folders(request: Request, account_folder: str) -> Response:
        under = _account_path(account_folder, request.query_params.get("under", ""))
        return JSONResponse(await run_in_threadpool(store.folders, under))

    async def files(request: Request, account_folder: str) -> Response:
        under, after = (request.query_params.get(name, "") for name in ("under", "after"))
        _account_path(account_folder, after)  # Validates the name.
        names = await run_in_threadpool(store.files, _account_path(account_folder, under), after)
        return JSONResponse([name for name in names if _NAME.fullmatch(name)])

    return Starlette(
        routes=[
            Route("/v1/blobs/{name:path}", _authenticated(accounts, blob), methods=["GET", "PUT"]),
            Route("/v1/folders", _authenticated(accounts, folders), methods=["GET"]),
            Route("/v1/files", _authenticated(accounts, files), methods=["GET"]),
            Route("/health", lambda _: JSONResponse({"ok": True}, headers=_HEADERS)),
        ]
    )


def _authenticated(accounts: RelayAccounts, handler: AccountRouteHandler) -> Callable[[Request], Awaitable[Response]]:
    """Wrap a handler in an endpoint that checks the bearer token and turns errors into responses."""

    async def endpoint(request: Request) -> Response:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        try:
            name = await run_in_threadpool(accounts.authenticate, token.strip()) if scheme.lower() == "bearer" else None
            if not name:
                raise HTTPException(401, "Send `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
            reply = await handler(request, f"blobs/{name}")
        except HTTPException as error:
            reply = JSONResponse({"error": error.detail}, error.status_code, error.headers)
        except ClientDisconnect:
            reply = Response(status_code=400)
        except StilltrueError as error:
            logging.getLogger(__name__).error("%s", error)
            reply = JSONResponse({"error": "The relay cannot use its store."}, 503)
        reply.headers.update(_HEADERS)
        return reply

    return endpoint


def _account_path(account_folder: str, name: str) -> str:
    if name and not _NAME.fullmatch(name):
        raise HTTPException(400, "A name has up to three parts, of small letters, figures, dots and hyphens.")
    return f"{account_folder}/{name}" if name else account_folder


async def _read_body(request: Request) -> bytes:
    body, declared_length = bytearray(), int(request.headers.get("content-length", 0))
    too_large = HTTPException(413, f"A blob has at most {MAX_BATCH_BYTES // 2**20} MB.")
    if declared_length > MAX_BATCH_BYTES:
        raise too_large
    async for part in request.stream():
        body += part
        if len(body) > MAX_BATCH_BYTES:
            raise too_large
    return bytes(body)


def _hash_token(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest().encode()
