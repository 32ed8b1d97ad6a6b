"""Serve the built web app, and log in the browser that `serve` opens."""

import mimetypes
import secrets
import time
from pathlib import Path

from fastapi import APIRouter, Request, Response

from stilltrue.server.responses import error_response, json_response
from stilltrue.server.routes import StrictBody

STATIC_DIR = Path(__file__).with_name("static")
APP_NOT_BUILT_MESSAGE = (
    "The web app was not built, so only the API is served. Install Node.js 20.19 or later, and then install "
    "stilltrue again; in a clone, `scripts/run serve` does that."
)
_CODE_SECONDS = 120
# On Windows `mimetypes` reads these from the registry, where they are often wrong.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

router = APIRouter(include_in_schema=False)


class OneTimeLoginCodes:
    """Codes that log in once, since the link is on the browser's command line, where other users can see it."""

    def __init__(self, token: str) -> None:
        self._token, self._codes = token, dict[str, float]()

    def issue(self) -> str:
        self._codes[code := secrets.token_urlsafe(32)] = time.monotonic() + _CODE_SECONDS
        return code

    def redeem(self, code: str) -> str | None:
        return self._token if time.monotonic() < self._codes.pop(code, 0) else None


class LoginBody(StrictBody):
    code: str


def is_app_built() -> bool:
    return (STATIC_DIR / "index.html").is_file()


@router.post("/api/login-code")
async def login_code(request: Request) -> Response:
    return json_response(request.app.state.logins.issue())


@router.post("/login")
async def login(request: Request, body: LoginBody) -> Response:
    if token := request.app.state.logins.redeem(body.code):
        return json_response(token)
    return error_response(401, "That link was used, or is too old. Run `stilltrue serve` again.")


@router.get("/{path:path}")
def page(path: str) -> Response:
    """Serve a static file, or else `index.html`, since the app routes its views itself."""
    files = {file.relative_to(STATIC_DIR).as_posix(): file for file in STATIC_DIR.rglob("*") if file.is_file()}
    # An MCP client whose token is refused looks for OAuth under /.well-known, and fails obscurely on a page.
    if path.partition("/")[0] in ("api", "assets", ".well-known") and path not in files:
        return error_response(404, "There is nothing at that address. /api/openapi.json lists the routes.")
    if not is_app_built():
        return Response(APP_NOT_BUILT_MESSAGE, 404, media_type="text/plain")
    file = files.get(path, STATIC_DIR / "index.html")
    return Response(file.read_bytes(), media_type=_TYPES.get(file.suffix) or mimetypes.guess_type(file)[0])
