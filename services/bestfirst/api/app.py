"""Puts the routes together."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI, Request

from bestfirst.api.jobs import job_routes
from bestfirst.api.kimina import kimina_routes
from bestfirst.api.pages import add_page
from bestfirst.api.session_store import SessionStore
from bestfirst.api.sessions import session_routes
from bestfirst.api.tools import tool_routes
from bestfirst.core.contracts.verifier import Source, Verification, Verifier, VerifyRequest
from bestfirst.core.runtime.access import api_credentials, owner_of
from bestfirst.core.runtime.http import base_app, while_connected
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.upkeep import upkeep


@asynccontextmanager
async def open_api(
    settings: Settings,
    store: JobStore,
    verifier: Verifier,
    sessions: SessionStore,
    not_ready: Callable[[], str | None],
) -> AsyncIterator[FastAPI]:
    app = base_app(settings, api_credentials(settings), not_ready)
    app.include_router(session_routes(sessions, verifier))
    app.include_router(tool_routes(verifier))
    app.include_router(job_routes(store))
    app.include_router(kimina_routes(verifier, settings.workers))
    add_page(app)

    @app.post("/verify")
    async def verify(body: VerifyRequest, request: Request) -> Verification:
        """Put a proof, or a whole file, through the final check."""
        owner, allowed = owner_of(request), tuple(body.allow_axioms)
        source = Source(body.source, body.environment, owner=owner, allow_axioms=allowed)
        return await while_connected(request, verifier.verify(source, body.proof))

    async def end_waits() -> None:
        await app.state.draining.wait()
        store.signals.close()

    async with AsyncExitStack() as stack:
        await stack.enter_async_context(background(upkeep(store, settings)))
        await stack.enter_async_context(background(end_waits()))
        yield app
