"""What every HTTP service does alike: errors as JSON with a `detail`, and a check of `Host`."""

from collections.abc import Callable
from fnmatch import fnmatch
from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from bestfirst.core.errors import BestfirstError, OverLimitError, UnavailableError
from bestfirst.core.settings import Settings
from bestfirst.core.wire import explain

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Gate:
    """Refuses a request by its headers alone.

    A web page can point its own name at 127.0.0.1, and submitted Lean is code: hence `Host`.
    Starlette's own answer to a large `Content-Length` is not JSON.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._patterns = [*LOOPBACK_NAMES, settings.host, *settings.allowed_hosts]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            if not self._known(headers.get("host", "")):
                answer = _error(400, "The Host header is not a name of ours (allowed_hosts).")
            elif int(headers.get("content-length", 0)) > self._settings.max_body_bytes:
                answer = _too_large(self._settings)
        await answer(scope, receive, send)

    def _known(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return any(fnmatch(name, pattern) for pattern in self._patterns)


def _error(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


def _too_large(settings: Settings) -> JSONResponse:
    return _error(413, f"The body is over {settings.max_body_bytes} bytes (max_body_bytes).")


def base_app(settings: Settings, not_ready: Callable[[], str | None] = lambda: None) -> FastAPI:
    """`not_ready` says what the service is still waiting for."""
    # The interactive documentation pages would load scripts from outside.
    app = FastAPI(
        title="bestfirst",
        version=version("bestfirst"),
        docs_url=None,
        redoc_url=None,
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=settings.max_body_bytes)
    app.add_middleware(Gate, settings=settings)

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "alive"}

    @app.get("/readyz")
    async def ready() -> dict[str, str]:
        if reason := not_ready():
            raise UnavailableError(reason)
        return {"status": "ready"}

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
            return _too_large(settings)
        if error.status_code == 400:  # FastAPI's answer to bad UTF-8 and to deep nesting
            return _error(422, "The body cannot be read as JSON.")
        return _error(error.status_code, error.detail, dict(error.headers or {}))

    return app
