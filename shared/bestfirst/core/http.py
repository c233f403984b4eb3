"""What every HTTP service does alike: errors as JSON with a `detail`, and a check of `Host`."""

from collections.abc import Sequence
from fnmatch import fnmatch
from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from bestfirst.core.errors import BestfirstError, OverLimitError
from bestfirst.core.settings import Settings
from bestfirst.core.wire import explain

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class KnownHosts:
    """A web page can point its own name at 127.0.0.1, and submitted Lean is code."""

    def __init__(self, app: ASGIApp, patterns: Sequence[str]) -> None:
        self._app = app
        self._patterns = patterns

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._known(Headers(scope=scope).get("host", "")):
            detail = "The Host header is not one of this service's names (allowed_hosts)."
            await _error(400, detail)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _known(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return any(fnmatch(name, pattern) for pattern in self._patterns)


def _error(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


def base_app(settings: Settings) -> FastAPI:
    # The interactive documentation pages would load scripts from outside.
    app = FastAPI(
        title="bestfirst",
        version=version("bestfirst"),
        max_body_size=settings.max_body_bytes,
        docs_url=None,
        redoc_url=None,
    )
    patterns = [*LOOPBACK_NAMES, settings.host, *settings.allowed_hosts]
    app.add_middleware(KnownHosts, patterns=patterns)

    @app.exception_handler(BestfirstError)
    async def ours(_: Request, error: BestfirstError) -> JSONResponse:
        retry = {"Retry-After": "1"} if isinstance(error, OverLimitError) else None
        return _error(error.status, str(error), retry)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        if request.method == "POST" and "json" not in request.headers.get("content-type", ""):
            return _error(422, "Send JSON, with the header `Content-Type: application/json`.")
        return _error(422, explain(error.errors()))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 413:
            return _error(
                413, f"The body is over {settings.max_body_bytes} bytes (max_body_bytes)."
            )
        if error.status_code == 400:  # FastAPI's answer to bad UTF-8 and to deep nesting
            return _error(422, "The body cannot be read as JSON.")
        return _error(error.status_code, error.detail, dict(error.headers or {}))

    return app
