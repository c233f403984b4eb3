"""What every HTTP service does alike: access control, health, metrics, and errors as JSON."""

import asyncio
from collections.abc import Callable, Coroutine
from importlib.metadata import version
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from bestfirst.core.contracts.errors import (
    BestfirstError,
    CallerLeftError,
    OverLimitError,
    UnavailableError,
)
from bestfirst.core.contracts.wire import explain
from bestfirst.core.runtime.access import AccessControl, Credentials, refusal, too_large
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings

T = TypeVar("T")


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Runs the work for a request whose body has been read. A caller that hangs up cancels it."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    async with background(work) as task, background(hang_up()) as left:
        await asyncio.wait([task, left], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise CallerLeftError("The caller has left.")
        return task.result()


def base_app(
    settings: Settings,
    credentials: Credentials,
    not_ready: Callable[[], str | None] = lambda: None,
    registry: CollectorRegistry = REGISTRY,
) -> FastAPI:
    """`not_ready` says what the service is still waiting for.

    The server sets `app.state.draining` when it stops taking requests. A service that runs Lean
    keeps the state of each environment in `app.state.environments`.
    """
    # The interactive documentation pages would load scripts from outside.
    app = FastAPI(title="bestfirst", version=version("bestfirst"), docs_url=None, redoc_url=None)
    app.state.draining = asyncio.Event()
    app.state.environments = {}
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=settings.max_body_bytes)
    app.add_middleware(AccessControl, settings=settings, credentials=credentials)

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "alive"}

    @app.get("/readyz")
    async def ready() -> dict[str, str]:
        if reason := not_ready():
            raise UnavailableError(reason)
        return {"status": "ready", **app.state.environments}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(BestfirstError)
    async def ours(_: Request, error: BestfirstError) -> JSONResponse:
        retry = {"Retry-After": "1"} if isinstance(error, OverLimitError) else None
        return refusal(error.status, str(error), retry)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        if request.method == "POST" and "json" not in request.headers.get("content-type", ""):
            return refusal(422, "Send JSON, with the header `Content-Type: application/json`.")
        return refusal(422, explain(error.errors()))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 413:
            return too_large(settings)
        if error.status_code == 400:  # FastAPI's answer to bad UTF-8 and to deep nesting
            return refusal(422, "The body cannot be read as JSON.")
        return refusal(error.status_code, error.detail, error.headers)

    return app
