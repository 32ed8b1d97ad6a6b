"""Assemble the routes, the web app and the security checks into one ASGI application."""

from collections.abc import AsyncIterator
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.messages import worded_for
from stilltrue.server import web_app
from stilltrue.server.context import ServerState
from stilltrue.server.openapi import ERROR_RESPONSE, PreciselyDescribedApi
from stilltrue.server.responses import error_response, response_for_error
from stilltrue.server.routes import changes, chats, facts, projects, screen, search, sources, sync, tasks, trips, upkeep
from stilltrue.server.security import SecurityMiddleware

# The web app sends this header, so that messages name its controls and not commands.
_APP_HEADER = "x-stilltrue-app"


def create_app(state: ServerState, token: str, logins: web_app.OneTimeLoginCodes) -> ASGIApp:
    api = create_api()
    api.state.server, api.state.logins = state, logins
    return SecurityMiddleware(api, token)


def create_api() -> FastAPI:
    """Build the routes alone, with no memory and no security checks."""
    api = PreciselyDescribedApi(
        title="stilltrue",
        version=version("stilltrue"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # The docs pages would load scripts from the internet.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": ERROR_RESPONSE},
        exception_handlers=dict.fromkeys(
            (StilltrueError, RequestValidationError, HTTPException, ClientDisconnect), _handle_error
        ),
    )
    # `HTTPBearer` only puts the token in the OpenAPI description. `SecurityMiddleware` checks the token.
    dependencies = [Depends(HTTPBearer(auto_error=False)), Depends(_refuse_query_arguments), Depends(_choose_wording)]
    for routes in (search, chats, facts, changes, projects, sources, screen, trips, tasks, sync, upkeep):
        api.include_router(routes.router, prefix="/api", dependencies=dependencies)
    for path in ("/mcp", "/mcp/"):
        api.add_route(path, _serve_mcp, ["GET", "POST", "DELETE"], include_in_schema=False)
    api.include_router(web_app.router)
    return api


async def _serve_mcp(request: Request) -> Response:
    state: ServerState = request.app.state.server
    return await state.mcp.respond(request)


async def _refuse_query_arguments(request: Request) -> None:
    """Refuse arguments in the URL that a route would ignore: `/forget?dry_run=true` would erase.

    `/files` is the exception, because its body is the file.
    """
    if request.query_params and request.method != "GET" and request.url.path != "/api/files":
        raise UsageError("Give the arguments as JSON in the body, and not in the address.")


async def _choose_wording(request: Request) -> AsyncIterator[None]:
    with worded_for("app" if _APP_HEADER in request.headers else "terminal"):
        yield


async def _handle_error(_: Request, error: Exception) -> Response:
    if isinstance(error, StilltrueError):
        return response_for_error(error)
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):  # Leave out the values, since one may be a passphrase.
        faults = (f"{'.'.join(map(str, fault['loc']))[:100]}: {fault['msg']}." for fault in error.errors()[:3])
        return error_response(400, " ".join(faults))
    return error_response(400, "The request was cut short.")
