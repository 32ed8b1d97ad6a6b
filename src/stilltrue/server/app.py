"""The routes, the pages and the guards, as one application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.server import web_app
from stilltrue.server.context import ServerState
from stilltrue.server.responses import ErrorBody, error_response, response_for_error
from stilltrue.server.routes import changes, chats, facts, screen, search, sources, sync, tasks, trips, upkeep
from stilltrue.server.security import SecurityMiddleware


def create_app(context: ServerState, token: str, logins: web_app.OneTimeLoginCodes) -> ASGIApp:
    app = FastAPI(
        title="stilltrue",
        version=version("stilltrue"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # Its page would load scripts from the internet.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": ErrorBody, "description": "What went wrong, and how to mend it."}},
        exception_handlers=dict.fromkeys(
            (StilltrueError, RequestValidationError, HTTPException, ClientDisconnect), _handle_error
        ),
    )
    app.state.context, app.state.logins = context, logins
    described = Depends(HTTPBearer(auto_error=False))  # `Guards` checks it.
    for routes in (search, chats, facts, changes, sources, screen, trips, tasks, sync, upkeep):
        app.include_router(routes.router, prefix="/api", dependencies=[described, Depends(_refuse_stray_arguments)])
    app.include_router(web_app.router)
    return SecurityMiddleware(app, token)


async def _refuse_stray_arguments(request: Request) -> None:
    """Or `/forget?dry_run=true` would erase. Only the body of `/files` is no place for them."""
    if request.query_params and request.method != "GET" and request.url.path != "/api/files":
        raise UsageError("Give the arguments as JSON in the body, and not in the address.")


async def _handle_error(_: Request, error: Exception) -> Response:
    if isinstance(error, StilltrueError):
        return response_for_error(error)
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):  # Without the values, one of which may be a passphrase.
        faults = (f"{'.'.join(map(str, one['loc']))[:100]}: {one['msg']}." for one in error.errors()[:3])
        return error_response(400, " ".join(faults))
    return error_response(400, "The request was cut short.")
