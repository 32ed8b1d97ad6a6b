"""Check every request's host, origin, token and size, and add security headers to every response."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stilltrue.server.responses import error_response

MB = 2**20
MAX_BODY_MB = 1
MAX_BODY_MB_BY_PATH = {"/api/files": 256, "/api/add": 16, "/api/folder": 16, "/api/forget": 64, "/api/destinations": 64}
# Against DNS rebinding: a foreign page can point its name at 127.0.0.1, but cannot make the browser send this Host.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    # The browser's cache is not encrypted, and `forget` cannot reach it.
    "cache-control": "no-store",
}


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        limit_mb, size = MAX_BODY_MB_BY_PATH.get(scope["path"], MAX_BODY_MB), 0

        async def receive_limited() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit_mb * MB:
                raise _too_large(limit_mb)
            return message

        if refusal := self._refusal(scope["path"], Headers(scope=scope), limit_mb):
            await error_response(refusal.status_code, refusal.detail, refusal.headers)(
                scope, receive, send_with_headers
            )
        else:
            await self._app(scope, receive_limited, send_with_headers)

    def _refusal(self, path: str, headers: Headers, limit_mb: int) -> HTTPException | None:
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return HTTPException(403, "This server answers only to 127.0.0.1 and localhost.")
        if headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
            return HTTPException(403, "A page from elsewhere may not call this server.")
        # `/mcp` takes only the clients' tokens, and checks them itself.
        if path.startswith("/api") and not secrets.compare_digest(bearer_token(headers).encode(), self._token):
            advice = "Send `Authorization: Bearer TOKEN`, with the token that `stilltrue serve` printed."
            return HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        return _too_large(limit_mb) if int(headers.get("content-length", 0)) > limit_mb * MB else None


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _too_large(limit_mb: int) -> HTTPException:
    return HTTPException(413, f"It is over {limit_mb} MB. Add a large file by its path, which has no such limit.")
